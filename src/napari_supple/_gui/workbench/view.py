"""A viewer that shows one or both sides of the workbench."""

from collections.abc import Callable
from typing import Any

from napari.layers import Image, Points
from napari.viewer import ViewerModel
from psygnal import Signal
from qtpy.QtCore import QObject

from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.sight import Sight
from napari_supple._gui.workbench.points_link import PointsLink, landmark_arguments
from napari_supple._gui.workbench.preview_layer import PreviewLayer
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import MOVING, Point


class View:
    """Holds an Image layer and a linked Points layer for each of its sides."""

    moved = Signal()
    """The camera or a slider has."""

    def __init__(
        self, parent: QObject, bench: Workbench, viewer: ViewerModel, on_failure: Callable[[BaseException], None]
    ) -> None:
        self.bench, self.viewer = bench, viewer
        self.images: dict[int, Image] = {}
        self.links: dict[int, PointsLink] = {}
        self.preview = PreviewLayer(parent, bench, viewer, on_failure)
        for event in self._movements():
            event.connect(self._on_move)

    def sight(self, side: int) -> Sight | None:
        image = self.images.get(side)
        return Sight(self.viewer, image) if image is not None and image in self.viewer.layers else None

    def link(self, side: int, layer: Points, *, owned: bool) -> PointsLink:
        self.links[side] = link = PointsLink(self.bench, side, layer, owned=owned)
        return link

    def add_landmarks(self, side: int) -> None:
        if side not in self.links and side in self.images:
            layer = Points(**landmark_arguments(side, Place.of(self.images[side]).in_viewer(self.viewer)))
            self.viewer.add_layer(layer)
            self.link(side, layer, owned=True)

    def write(self) -> None:
        for side, link in self.links.items():
            if not self.bench.dragging:
                link.sight = self.sight(side)
                if link.owned and link.sight:
                    Place.of(self.images[side]).in_viewer(self.viewer).put(link.layer)
            link.write()

    def close(self) -> None:
        for event in self._movements():
            event.disconnect(self._on_move)
        while self.links:
            self.links.popitem()[1].release()
        self.preview.hide()

    def _movements(self) -> list[Any]:
        camera, dims = self.viewer.scene.camera.events, self.viewer.dims.events
        return [camera.center, camera.zoom, dims.point, dims.order, dims.ndisplay, self.viewer.canvas.events.size]

    def _on_move(self, _: object = None) -> None:
        self.moved.emit()


def matching_zoom(bench: Workbench, side: int, other_zoom: float) -> float | None:
    """The zoom at which `side` shows tissue as large as the other side does at `other_zoom`."""
    if bench.solution is None or bench.solution.registration.model == "translation":
        return None
    steps = [geometry.grid.spacing[-1] for geometry in bench.solution.problem.geometries]
    scale = bench.solution.scale if side == MOVING else 1 / bench.solution.scale
    return float(other_zoom * steps[side] / steps[1 - side] / scale)


Target = tuple[Point, float | None]
"""Where to look, and at which zoom."""
