"""Between napari layers and placed arrays. Nothing else reads or sets scale, translate, affine or units.

napari lines layers up by their last axes, so the last two or three are space. `data_to_world` converts no units,
though the canvas does, so they are converted here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Layer, Points

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._workflows.placed_image import PlacedImage

_LONG_STEP = 2.0**20


def _data_to_world(layer: Layer) -> Floats:
    # The public method maps one point at a time. A long step keeps a far origin from rounding the scale.
    origin, *ends = (np.array(layer.data_to_world(point)) for point in _LONG_STEP * np.eye(layer.ndim + 1)[:, 1:])
    return affine_from((np.array(ends) - origin).T / _LONG_STEP, origin)


def _measures(unit: Any, dimension: str) -> bool:
    return dict(unit.dimensionality) == {dimension: 1}


def length_unit(layer: Layer, ndim: int) -> str | None:
    """The unit of the layer's last calibrated spatial axis."""
    lengths = [unit for unit in layer.units[-ndim:] if _measures(unit, "[length]")]
    # Versions of pint spell "micro" with different characters.
    return f"{lengths[-1]:~P}".replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}") if lengths else None


def _factors(units: Sequence[Any], targets: Sequence[Any]) -> Floats:
    """From each of `units` to its target; 1 where there is no target, or it measures something else."""
    pairs = zip(units, targets, strict=True)
    return np.array([(1 * own).m_as(to) if to is not None and own.is_compatible_with(to) else 1.0 for own, to in pairs])


def _spatial_affine(layer: Layer, ndim: int, factors: Floats) -> Floats:
    matrix, n_leading = _data_to_world(layer), layer.ndim - ndim
    if np.abs(matrix[n_leading:-1, :n_leading]).max(initial=0) > 1e-9 * np.abs(matrix[:-1, :-1]).max():
        raise InputError(f"Layer '{layer.name}' is turned out of the plane of its last {ndim} axes. Register it in 3D.")
    return np.asarray(np.diag([*factors, 1]) @ matrix[n_leading:, n_leading:])


def levels_of(layer: Image) -> tuple[Any, ...]:
    """Finest first. `np.asarray` of a multiscale layer's data would give the coarsest."""
    return tuple(layer.data) if layer.multiscale else (layer.data,)


def read_image(layer: Image, ndim: int, unit: str | None = None) -> PlacedImage:
    """The layer with its last `ndim` axes as space, in `unit` if it is calibrated, or else in its own."""
    unit = (unit or own) if (own := length_unit(layer, ndim)) else None
    affine = _spatial_affine(layer, ndim, _factors(layer.units[-ndim:], [unit] * ndim))
    levels = levels_of(layer)
    return PlacedImage(levels, Grid(levels[0].shape[: layer.ndim][-ndim:], affine=affine, unit=unit), layer.rgb)


def read_points(layer: Points, on: Image, grid: Grid) -> Floats:
    """The points in the world of `grid`, which was read from `on`.

    Where either layer has no unit napari draws bare numbers, so there the points take the image's unit.
    """
    ndim = grid.ndim
    units = [
        own if _measures(own, "[length]") and _measures(images, "[length]") else images
        for own, images in zip(layer.units[-ndim:], on.units[-ndim:], strict=True)
    ]
    world = apply_affine(_data_to_world(layer), np.asarray(layer.data, np.float64))
    return np.asarray(world[:, -ndim:] * _factors(units, [grid.unit] * ndim))


def most_spatial_axes(layer: Layer) -> int:
    """3, unless the layer has two axes or its third from last is time."""
    return 3 if layer.ndim > 2 and not _measures(layer.units[-3], "[time]") else 2


def _placement(affine: Floats, units: Any) -> dict[str, Any]:
    linear = affine[:-1, :-1]
    if np.count_nonzero(linear) == np.count_nonzero(np.diag(linear)):
        return {"scale": np.diag(linear).copy(), "translate": affine[:-1, -1], "units": tuple(units)}
    spacing = np.linalg.norm(linear, axis=0)
    return {"scale": spacing, "affine": affine_from(linear / spacing, affine[:-1, -1]), "units": tuple(units)}


def grid_placement(grid: Grid) -> dict[str, Any]:
    """Arguments that put a new Image layer on `grid`."""
    return _placement(grid.affine, [grid.unit] * grid.ndim)


def world_placement(grid: Grid) -> dict[str, Any]:
    """Arguments for a new Points layer whose data are world coordinates of `grid`."""
    return {"units": (grid.unit,) * grid.ndim}


@dataclass(frozen=True, eq=False)
class Place:
    """Where a layer lay when a job started, for placing its results after the layer has moved or gone."""

    affine: Floats
    units: tuple[Any, ...]
    axis_labels: tuple[str, ...]

    @classmethod
    def of(cls, layer: Layer) -> "Place":
        return cls(_data_to_world(layer), tuple(layer.units), tuple(layer.axis_labels))

    def space(self, ndim: int) -> "Place":
        return Place(self.affine[-ndim - 1 :, -ndim - 1 :], self.units[-ndim:], self.axis_labels[-ndim:])

    def with_space_of(self, other: "Place", ndim: int) -> "Place":
        """This place's time and channel axes, before the last `ndim` axes of `other`."""
        n_leading, space = len(self.units) - ndim, other.space(ndim)
        affine = self.affine.copy()
        affine[n_leading:, :n_leading], affine[:n_leading, n_leading:-1] = 0, 0
        affine[n_leading:, n_leading:] = space.affine
        return Place(affine, self.units[:n_leading] + space.units, self.axis_labels[:n_leading] + space.axis_labels)

    def beside(self, shape: tuple[int, ...], points: Floats) -> tuple["Place", float]:
        """A 2D place that shows `points` right of an image of `shape` and as large, and their own extent."""
        factors = _factors(self.units[-2:], [self.units[-1]] * 2)
        corners = Grid(shape, affine=self.affine).corners()[:, -2:] * factors
        low, high = corners.min(axis=0), corners.max(axis=0)
        size = float(np.ptp(points, axis=0).max())
        scale = 0.9 * (high[0] - low[0]) / size
        top_left = np.array([(low[0] + high[0] - scale * np.ptp(points[:, 0])) / 2, high[1] + 0.1 * scale * size])
        affine = affine_from(np.diag(scale / factors), (top_left - scale * points.min(axis=0)) / factors)
        return Place(affine, self.units[-2:], self.axis_labels[-2:]), size

    def arguments(self) -> dict[str, Any]:
        """For the constructor of a layer."""
        return _placement(self.affine, self.units) | {"axis_labels": self.axis_labels}


def copy_place(source: Layer, target: Layer) -> None:
    """For layers with as many axes. Each assignment redraws, so it is skipped when they agree."""
    new, old = Place.of(source), Place.of(target)
    if not np.array_equal(new.affine, old.affine) or (new.units, new.axis_labels) != (old.units, old.axis_labels):
        for name in ("units", "axis_labels", "scale", "translate", "rotate", "shear"):
            setattr(target, name, getattr(source, name))
        target.affine = source.affine.affine_matrix


def frame_at(layer: Layer, viewer_point: tuple[float, ...], viewer_units: Any, axis: int) -> int:
    """The index along `axis` of the layer that the viewer's sliders show."""
    point = np.array(viewer_point[-layer.ndim :]) / _to_viewer(layer, viewer_units)
    return round(float(layer.world_to_data(point)[axis]))


def position_of_frame(layer: Layer, viewer_units: Any, axis: int, frame: int) -> float:
    """The slider position that shows this index along `axis`."""
    return float((layer.data_to_world(frame * np.eye(layer.ndim)[axis]) * _to_viewer(layer, viewer_units))[axis])


def _to_viewer(layer: Layer, viewer_units: Any) -> Floats:
    return np.ones(layer.ndim) if viewer_units is None else _factors(layer.units, viewer_units[-layer.ndim :])
