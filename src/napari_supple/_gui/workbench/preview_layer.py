"""The live preview, as an Image layer over the reference."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np
from napari.layers import Image
from napari.viewer import ViewerModel
from qtpy.QtCore import QObject, QTimer

from napari_supple._compute.core.arrays import Pixels
from napari_supple._compute.core.progress import Progress
from napari_supple._gui.background import Latest
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.result_layers import insert_above, mark_as_result
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.composite import Look, pictures
from napari_supple._workflows.workbench.pair import REFERENCE
from napari_supple._workflows.workbench.preview import Preview, Previewer, Viewport

_FLICKER_MILLISECONDS = 450


def _look(layer: Image) -> Look:
    colours = None if layer.rgb else np.rint(255 * layer.colormap.map(np.linspace(0, 1, 256))[:, :3]).astype(np.uint8)
    return Look(tuple(layer.contrast_limits), layer.gamma, colours)


class PreviewLayer(QObject):
    def __init__(
        self, parent: QObject, bench: Workbench, viewer: ViewerModel, on_failure: Callable[[BaseException], None]
    ) -> None:
        super().__init__(parent)
        self._bench, self._viewer = bench, viewer
        self.runner = Latest(self, on_failure)
        self.layer: Image | None = None
        self.shown: Preview | None = None
        self._previewer: Previewer | None = None
        self._asked: object = None
        self._looks: tuple[object, tuple[Look, Look]] | None = None
        self._turns: Iterator[Pixels] = iter(())
        self._flicker = QTimer(self)
        self._flicker.timeout.connect(self._turn)

    def update(self, images: tuple[Image, Image], viewport: Viewport | None, mode: str, order: int) -> None:
        """`images` lend their contrast and colours, and the first is the reference in this viewer."""
        solution, (reference, moving) = self._bench.solution, self._bench.images
        if not (solution and reference and moving and viewport) or mode == "off":
            self.hide()
            return
        if self._bench.dragging:
            viewport = replace(viewport, screen_pixels=viewport.screen_pixels / 2)
        display = [(image.contrast_limits, image.gamma, image.colormap.name, image.rgb) for image in images]
        if (asked := (solution, reference, moving, viewport, mode, order, display)) == self._asked:
            return
        if self._previewer is None or self._previewer.images != (reference, moving):
            self._previewer = Previewer(reference, moving)
        if self._looks is None or self._looks[0] != display:
            self._looks = display, (_look(images[0]), _look(images[1]))
        self._asked, previewer, looks = asked, self._previewer, self._looks[1]
        geometry, place = solution.problem.geometries[REFERENCE], Place.of(images[REFERENCE])

        def work(_: Progress) -> tuple[Preview | None, list[Pixels]]:
            preview = previewer(solution.registration.transform, viewport, order)
            return preview, pictures(mode, preview.reference, preview.warped, looks) if preview else []

        def show(result: tuple[Preview | None, list[Pixels]]) -> None:
            preview, turns = result
            if preview is None:
                self._clear()
                return
            thin = [axis for axis in geometry.axes if axis not in viewport.shown]
            self.shown, self._turns = preview, cycle([geometry.with_all_axes(picture) for picture in turns])
            self._show(place.through(geometry.spread(preview.grid, thin)), images)
            if len(turns) > 1:
                self._flicker.start(_FLICKER_MILLISECONDS)

        self.runner.ask(work, show)

    def hide(self) -> None:
        self.runner.drop()
        self._asked = None
        self._clear()

    def remove(self) -> None:
        self.hide()
        layer, self.layer = self.layer, None
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _clear(self) -> None:
        self._flicker.stop()
        if self.shown is not None and self.layer is not None:
            self.layer.visible = False
        self.shown = None

    def _show(self, place: Place, above: tuple[Image, Image]) -> None:
        self._flicker.stop()
        if self.layer is None or self.layer not in self._viewer.layers or self.layer.ndim != place.ndim:
            arguments = place.arguments() | {"name": "warp preview", "rgb": True, "contrast_limits": (0, 255)}
            stale, self.layer = self.layer, Image(next(self._turns), **arguments)
            mark_as_result(self.layer)
            insert_above(self._viewer, self.layer, above)
            if stale is not None and stale in self._viewer.layers:
                self._viewer.layers.remove(stale)
        else:
            self._turn()
            place.put(self.layer)
            if not self.layer.visible:
                self.layer.visible = True

    def _turn(self) -> None:
        if self.layer is not None:
            self.layer.data = next(self._turns)
