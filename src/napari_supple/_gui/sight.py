"""What a viewer shows of an image, in that image's indices."""

from itertools import product

import numpy as np
from napari.layers import Layer
from napari.viewer import ViewerModel

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import apply_affine
from napari_supple._gui.layer_adapter import Place
from napari_supple._workflows.workbench.pair import Point
from napari_supple._workflows.workbench.preview import Viewport

_SMALLEST_SHARE = 0.15
"""An image that fills less of the canvas than this is too small to click on."""


class Sight:
    """Of the moment at which it is made: layers and units may change later."""

    def __init__(self, viewer: ViewerModel, layer: Layer) -> None:
        self._viewer, self._layer, self._offset = viewer, layer, viewer.dims.ndim - layer.ndim
        self._to_viewer = Place.of(layer).in_viewer(viewer).affine
        self.shown = [axis - self._offset for axis in viewer.dims.displayed if axis >= self._offset]
        self.sliced = [axis for axis in range(layer.ndim) if axis not in self.shown]

    @property
    def centre(self) -> Point:
        return tuple(self._on_canvas([(0, 0)])[0].tolist())

    @property
    def zoom(self) -> float:
        """Screen pixels for one step along the image's last axis."""
        return float(self._viewer.scene.camera.zoom * np.linalg.norm(self._to_viewer[:-1, -2]))

    def box(self) -> Floats:
        """The lowest and highest displayed world coordinates of the image."""
        corners = list(product(*((-0.5, length - 0.5) for length in self._layer.level_shapes[0])))
        world = apply_affine(self._to_viewer, np.array(corners))[:, self.shown]
        return np.array([world.min(axis=0), world.max(axis=0)])

    def index_of(self, position: Floats) -> Floats:
        return apply_affine(np.linalg.inv(self._to_viewer), np.asarray(position)[..., self._offset :])

    def shows(self, point: Point) -> bool:
        """Whether `point` is well within the canvas, on whichever slice."""
        world, centre = (apply_affine(self._to_viewer, np.array(at))[self.shown] for at in (point, self.centre))
        return len(self.shown) == 2 and bool((np.abs(world - centre) < 0.45 * self._span).all())

    def is_workable(self) -> bool:
        """Whether the image is in view, and large enough."""
        if len(self.shown) != 2:
            return False
        (low, high), centre = self.box(), np.array(self._viewer.scene.camera.center[-2:])
        covered = np.minimum(high, centre + self._span / 2) - np.maximum(low, centre - self._span / 2)
        return bool((covered > 0).all() and (covered > _SMALLEST_SHARE * self._span).any())

    def look_at(self, point: Point, zoom: float | None = None, *, pan: bool = True) -> None:
        index = np.array(point)
        index[self.sliced] = np.rint(index[self.sliced])
        world, camera = apply_affine(self._to_viewer, index), self._viewer.scene.camera
        if self.sliced:
            self._viewer.dims.set_point([axis + self._offset for axis in self.sliced], world[self.sliced].tolist())
        if pan and len(self.shown) == self._viewer.dims.ndisplay:
            camera.center = tuple(world[self.shown].tolist())
            if zoom is not None:
                camera.zoom *= zoom / self.zoom

    def frame(self) -> None:
        """Show the whole image, on its middle slice if the sliders have left it."""
        shape, centre = np.array(self._layer.level_shapes[0]), np.array(self.centre)
        stays = np.isin(range(len(shape)), self.sliced) & (centre > -0.5) & (centre < shape - 0.5)
        self.look_at(tuple(np.where(stays, centre, (shape - 1) / 2)))
        if len(self.shown) == self._viewer.dims.ndisplay == 2:
            self._viewer.scene.camera.zoom *= 0.95 * np.min(self._span / np.ptp(self.box(), axis=0))

    def viewport(self, moving_position: Point) -> Viewport | None:
        if len(self.shown) != 2 or self._viewer.dims.ndisplay != 2:
            return None
        corners = self._on_canvas(list(product((-0.5, 0.5), repeat=2)))
        # napari cuts an oblique volume along its own axes, at the index of the sliders' point.
        corners[:, self.sliced] = np.rint(self.index_of(np.array(self._viewer.dims.point))[self.sliced])
        low, high = (tuple(end.tolist()) for end in (corners.min(axis=0), corners.max(axis=0)))
        return Viewport(low, high, tuple(self.shown), float(np.prod(self._viewer.canvas.size)), moving_position)

    @property
    def _span(self) -> Floats:
        return np.asarray(np.maximum(self._viewer.canvas.size, 1) / self._viewer.scene.camera.zoom)

    def _on_canvas(self, shares: list[tuple[float, ...]]) -> Floats:
        """The indices at offsets from the centre of the canvas, given as shares of its size."""
        dims, world = self._viewer.dims, np.tile(np.array(self._viewer.dims.point, float), (len(shares), 1))
        world[:, list(dims.displayed)] = self._viewer.scene.camera.center[-len(dims.displayed) :]
        world[:, list(dims.displayed[-2:])] += np.array(shares) * self._span
        return self.index_of(world)
