"""napari's canvas and, when it is open, the side-by-side window."""

from collections.abc import Callable

from qtpy.QtCore import QPoint, QRect, QTimer

from napari_supple._gui.dock import Dock
from napari_supple._gui.workbench.main_view import MainView
from napari_supple._gui.workbench.side_by_side import SideBySide
from napari_supple._gui.workbench.view import View
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.guidance import obstacle
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE, SIDES, Point

_NARROWEST_WINDOW = 600


class Canvases:
    def __init__(self, dock: Dock, bench: Workbench, on_move: Callable[[], None]) -> None:
        self._dock, self._bench, self._on_move = dock, bench, on_move
        self.main = MainView(dock, bench, dock.viewer, dock.complain)
        self.main.moved.connect(on_move)
        self.window: SideBySide | None = None
        self._in_window: object = None

    def view(self, side: int) -> View:
        """Where the user works on this side."""
        return self.window.panes[side].view if self.window else self.main

    def position(self, side: int) -> Point:
        """The slices that are shown, with 0 along the axes of the canvas."""
        sight = self.view(side).sight(side)
        return tuple(round(at) * (axis in sight.sliced) for axis, at in enumerate(sight.centre)) if sight else ()

    def refresh(self, guide: str, mode: str, order: int) -> None:
        bench = self._bench
        self.main.refresh(picking=bench.picking and self.window is None)
        if self.window:
            self.window.refresh(guide, self._dock.viewer.theme)
            self.main.preview.hide()
        reference, moving = self.view(REFERENCE), self.view(MOVING)
        in_the_way = not self.window and bench.picking and bench.focus == MOVING and not self.main.apart()
        if mode != "off" and (sight := reference.sight(REFERENCE)) and MOVING in moving.images and not in_the_way:
            layers = reference.images[REFERENCE], moving.images[MOVING]
            reference.preview.update(layers, sight.viewport(self.position(MOVING)), mode, order)
        else:
            reference.preview.hide()

    def toggle_window(self) -> None:
        if self.window:
            self.window.close()
        else:
            self._bench.picking |= not self._bench.pairs
            self._open(self._beside_the_dock())

    def follow_images(self) -> None:
        if self.window and self._in_window != self._images():
            place = self.window.geometry()
            self.window.close()
            if obstacle(self._bench) is None:
                self._open(place)

    def _images(self) -> object:
        levels = [image and [id(level) for level in image.levels] for image in self._bench.images]
        return list(self._bench.geometries), levels

    def _beside_the_dock(self) -> QRect:
        """So that the table stays in view."""
        main = self._dock.window().geometry()
        free = self._dock.mapToGlobal(QPoint(0, 0)).x() - main.x() - 12
        return QRect(main.x(), main.y() + 24, free if free > _NARROWEST_WINDOW else main.width(), main.height() - 24)

    def _open(self, place: QRect) -> None:
        for side in SIDES:
            self.main.add_landmarks(side)
        dock, layers = self._dock, [self.main.images[side] for side in SIDES]
        self.window = SideBySide(dock.window(), self._bench, layers, dock.actions(), dock.complain, self._closed)
        self._in_window = self._images()
        self.window.setGeometry(place)
        self.window.show()
        for pane in self.window.panes:
            pane.view.moved.connect(self._on_move)
            QTimer.singleShot(0, pane.frame)
        self._bench.restyled.emit()

    def _closed(self) -> None:
        self.window = None
        self._bench.restyled.emit()
