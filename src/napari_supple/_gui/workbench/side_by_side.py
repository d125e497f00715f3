"""A window with a canvas for each image. It is no dock, because floating a docked canvas breaks its GL context."""

from collections.abc import Callable, Sequence
from functools import partial

from napari.components import ViewerModel
from napari.layers import Image
from napari.qt import QtViewer
from qtpy.QtCore import Qt
from qtpy.QtGui import QAction, QCloseEvent  # type: ignore[attr-defined]
from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QSplitter, QVBoxLayout, QWidget
from superqt import QDoubleRangeSlider, QElidingLabel

from napari_supple._gui.dock import text_label
from napari_supple._gui.gl_guard import guard_removals
from napari_supple._gui.layer_adapter import Place, levels_of
from napari_supple._gui.result_layers import look_of
from napari_supple._gui.workbench.actions import button_for
from napari_supple._gui.workbench.view import View, matching_zoom
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import SIDE_NAMES, SIDES, Point


class Pane(QWidget):
    """One image with its own camera, sliders and contrast. It shares the pixels of the user's layer, and no more."""

    def __init__(self, bench: Workbench, side: int, source: Image, on_failure: Callable[[BaseException], None]) -> None:
        super().__init__()
        self.side, self.viewer = side, ViewerModel()
        self.canvas = QtViewer(self.viewer)
        guard_removals(self.viewer)
        levels = levels_of(source)
        self.image = self.viewer.add_image(
            list(levels) if source.multiscale else levels[0],
            multiscale=source.multiscale,
            **look_of(source) | {"opacity": 1},
            **Place.of(source).arguments(),
        )
        self.view = View(self, bench, self.viewer, on_failure)
        self.view.images[side] = self.image
        self.view.add_landmarks(side)

        self.title = QElidingLabel(f"{SIDE_NAMES[side].capitalize()}: {source.name}")
        self.title.setTextFormat(Qt.TextFormat.PlainText)
        self.contrast = QDoubleRangeSlider(Qt.Orientation.Horizontal)
        self.contrast.setRange(*source.contrast_limits_range)
        self.contrast.setValue(tuple(source.contrast_limits))
        self.contrast.setToolTip("Contrast in this canvas.")
        self.contrast.valueChanged.connect(self._set_contrast)
        self.fit_button, self.axis_button = QPushButton("Fit"), QPushButton("Turn")
        self.fit_button.setToolTip("Show the whole image.")
        self.fit_button.clicked.connect(self.frame)
        self.axis_button.setToolTip("Slice along the next axis.")
        self.axis_button.clicked.connect(partial(self._turn, bench))
        controls = QHBoxLayout()
        for widget in (self.contrast, self.fit_button, self.axis_button):
            controls.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 0, 2, 0)
        layout.addWidget(self.title)
        layout.addWidget(self.canvas, stretch=1)
        layout.addLayout(controls)
        if geometry := bench.geometries[side]:
            others = [axis for axis in range(source.ndim) if axis not in geometry.axes]
            self.viewer.dims.order = (*others, *geometry.axes)
            self.axis_button.setVisible(len(geometry.axes) == 3)

    def frame(self) -> None:
        if sight := self.view.sight(self.side):
            sight.frame()

    def _set_contrast(self, limits: tuple[float, float]) -> None:
        if limits[0] < limits[1]:
            self.image.contrast_limits = limits
            self.view.moved.emit()

    def _turn(self, bench: Workbench, _: object = None) -> None:
        """About the selected landmark, so that it can be checked in all three planes."""
        *others, depth, down, across = self.viewer.dims.order
        space = sorted((depth, down, across))
        following = space[(space.index(depth) + 1) % 3]
        self.viewer.dims.order = (*others, following, *(axis for axis in space if axis != following))
        self.frame()
        bench.select(bench.selected, seek=[self.side])


class SideBySide(QWidget):
    def __init__(
        self,
        parent: QWidget,
        bench: Workbench,
        images: Sequence[Image],
        actions: Sequence[QAction],
        on_failure: Callable[[BaseException], None],
        on_close: Callable[[], None],
    ) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Supple: side by side")
        self._bench, self._on_close = bench, on_close
        self.panes = [Pane(bench, side, images[side], on_failure) for side in SIDES]
        self.guide, self.linked = text_label("font-weight: bold"), QCheckBox("Link views")
        self.linked.setToolTip("Moving one view takes the other to the same place, through the current warp.")
        self._sought: dict[int, Point] = {}
        self._leader: int | None = None
        self._picking: bool | None = None
        self._steering = False
        bench.sought.connect(self._seek)
        self.linked.toggled.connect(self._link_now)

        top, splitter, layout = QHBoxLayout(), QSplitter(), QVBoxLayout(self)
        top.addWidget(self.guide, stretch=1)
        for action in actions[:3]:
            top.addWidget(button_for(action))
        top.addWidget(self.linked)
        self.addActions(list(actions))
        for pane in self.panes:
            splitter.addWidget(pane)
            pane.view.moved.connect(partial(self._lead, pane.side))
        splitter.setSizes([1000, 1000])
        layout.addLayout(top)
        layout.addWidget(splitter, stretch=1)

    def refresh(self, guide: str, theme: str) -> None:
        self.guide.setText(guide)
        self._steering = True
        if not self._bench.dragging:
            self._steer()
        for pane in self.panes:
            pane.viewer.theme = theme
            pane.view.write()
            in_focus = self._bench.picking and pane.side == self._bench.focus
            if (style := "background: #f28e2b; color: black" * in_focus) != pane.title.styleSheet():
                pane.title.setStyleSheet(style)
            if self._picking != self._bench.picking:
                pane.view.links[pane.side].layer.mode = "add" if self._bench.picking else "select"
        self._picking, self._steering = self._bench.picking, False

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self._bench.sought.disconnect(self._seek)
        for pane in self.panes:
            pane.view.close()
            pane.canvas.close()
        self.deleteLater()
        self._on_close()

    def _seek(self, side: int, point: Point) -> None:
        self._sought[side] = point

    def _lead(self, side: int) -> None:
        if not self._steering:
            self._leader = side

    def _link_now(self) -> None:
        self.panes[0].view.moved.emit()

    def _steer(self) -> None:
        sights = [sight for pane in self.panes if (sight := pane.view.sight(pane.side))]
        leader, solution = self._leader, self._bench.solution
        if leader is not None and solution and self.linked.isChecked():
            follower = sights[1 - leader]
            if centre := solution.partner(leader, sights[leader].centre, follower.centre):
                follower.look_at(centre, matching_zoom(self._bench, 1 - leader, sights[leader].zoom))
        for side, point in self._sought.items():
            alike = matching_zoom(self._bench, side, sights[1 - side].zoom) if len(self._sought) == 1 else None
            sights[side].look_at(point, alike)
        self._sought, self._leader = {}, None
