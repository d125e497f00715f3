"""Between napari layers and placed arrays. Nothing else reads or sets scale, translate, affine or units.

napari lines layers up by their last axes. `data_to_world` converts no units, though the canvas does, so they are
converted here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pint
from napari.layers import Image, Layer
from napari.viewer import ViewerModel
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple._workflows.placed_image import PlacedImage

_LONG_STEP = 2.0**20
PLACEMENT = "scale", "translate", "rotate", "shear", "affine", "units", "axis_labels"
"""Both the attributes that place a layer, and the events that say so."""


def _data_to_world(layer: Layer) -> Floats:
    # The public method maps one point at a time. A long step keeps a far origin from rounding the scale.
    origin, *ends = (np.array(layer.data_to_world(point)) for point in _LONG_STEP * np.eye(layer.ndim + 1)[:, 1:])
    return affine_from((np.array(ends) - origin).T / _LONG_STEP, origin)


def _measures(unit: Any, dimension: str) -> bool:
    return dict(unit.dimensionality) == {dimension: 1}


def _factors(units: Sequence[Any], targets: Sequence[Any]) -> Floats:
    """From each of `units` to its target; 1 where there is no target, or it measures something else."""
    return np.array([_factor(own, to) for own, to in zip(units, targets, strict=True)])


@cache
def _factor(own: Any, to: Any) -> float:
    return float((1 * own).m_as(to)) if to is not None and own.is_compatible_with(to) else 1.0


def levels_of(layer: Image) -> tuple[Any, ...]:
    """Finest first. `np.asarray` of a multiscale layer's data would give the coarsest."""
    return tuple(layer.data) if layer.multiscale else (layer.data,)


def read_image(layer: Image, axes: Sequence[int], unit: str | None = None, on: "Place | None" = None) -> PlacedImage:
    """An Image or Labels layer with `axes` as space. See `Place.grid`."""
    levels = levels_of(layer)
    try:
        grid = Place.of(layer).grid(levels[0].shape, axes, unit, on)
    except InputError as error:
        raise InputError(f"Layer '{layer.name}': {error}") from None
    return PlacedImage(levels, grid, tuple(axes), getattr(layer, "rgb", False))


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

    @classmethod
    def named(cls, affine: ArrayLike, units: Sequence[str], axis_labels: Sequence[str]) -> "Place":
        registry = pint.get_application_registry()  # type: ignore[no-untyped-call]
        if unknown := [unit for unit in units if unit not in registry]:
            raise InputError(f"'{unknown[0]}' is not a unit that napari knows.")
        return cls(np.array(affine, np.float64), tuple(map(registry.Unit, units)), tuple(axis_labels))

    @classmethod
    def on(cls, grid: Grid) -> "Place":
        return cls.named(grid.affine, [grid.unit or "pixel"] * grid.ndim, [str(k) for k in range(-grid.ndim, 0)])

    @property
    def ndim(self) -> int:
        return len(self.units)

    def is_time(self, axis: int) -> bool:
        return _measures(self.units[axis], "[time]")

    def seconds(self, axis: int) -> float | None:
        """Between the frames of an axis, if it is calibrated as time."""
        return (
            float(abs(self.affine[axis, axis]) * _factors([self.units[axis]], ["s"])[0]) if self.is_time(axis) else None
        )

    def only(self, axes: Sequence[int]) -> "Place":
        rows = [*axes, self.ndim]
        units, labels = (tuple(values[axis] for axis in axes) for values in (self.units, self.axis_labels))
        return Place(self.affine[np.ix_(rows, rows)], units, labels)

    def grid(self, shape: Sequence[int], axes: Sequence[int], unit: str | None, on: "Place | None" = None) -> Grid:
        """Of the spatial `axes`, in `unit` if it is calibrated, or else in its own.

        `on` is the space of the image that this layer lies on. Where either has no unit napari draws bare numbers,
        so there the layer takes the image's unit.
        """
        mixed = np.delete(self.affine[list(axes), :-1], axes, axis=1)
        if np.abs(mixed).max(initial=0) > 1e-9 * np.abs(self.affine[:-1, :-1]).max():
            raise InputError("it is turned out of the plane of its axes of space. Under Axes, call all three space.")
        space = self.only(axes)
        units = space.units
        if on is not None:
            units = tuple(a if a.is_compatible_with(b) else b for a, b in zip(units, on.units, strict=True))
        lengths = [f"{own:~P}" for own in units if _measures(own, "[length]")]
        # Versions of pint spell "micro" with different characters.
        unit = (unit or lengths[-1].replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}")) if lengths else None
        affine = np.diag([*_factors(units, [unit] * len(axes)), 1]) @ space.affine
        return Grid([shape[axis] for axis in axes], affine=affine, unit=unit)

    def with_space_of(self, space: "Place", axes: Sequence[int]) -> "Place":
        """This place's time and channel axes, with `space` for its spatial `axes`."""
        rows, affine, units, labels = [*axes, self.ndim], self.affine.copy(), [*self.units], [*self.axis_labels]
        affine[rows], affine[:, list(axes)] = 0, 0
        affine[np.ix_(rows, rows)] = space.affine
        for axis, unit, label in zip(axes, space.units, space.axis_labels, strict=True):
            units[axis], labels[axis] = unit, labels[axis] if label.lstrip("-").isdigit() else label
        return Place(affine, tuple(units), tuple(labels))

    def through(self, matrix: Floats) -> "Place":
        """Of a layer whose indices `matrix` takes to those of this one."""
        return Place(self.affine @ matrix, self.units, self.axis_labels)

    def into(self, other: "Place") -> Floats:
        """From this layer's indices to those of `other`, as napari draws them. Axes that this one lacks become 0."""
        shared = min(self.ndim, other.ndim)
        own, theirs = (place.only(range(place.ndim - shared, place.ndim)) for place in (self, other))
        matrix = np.zeros((other.ndim + 1, self.ndim + 1))
        converted = np.diag([*_factors(own.units, theirs.units), 1]) @ own.affine
        matrix[-shared - 1 :, -shared - 1 :] = np.linalg.solve(theirs.affine, converted)
        return matrix

    def in_viewer(self, viewer: ViewerModel) -> "Place":
        """In the units of the viewer's camera and sliders. napari misplaces clicks into a layer in any others."""
        if (units := viewer.layers.extent.units) is None or len(units) < self.ndim:
            return self
        units = tuple(units[-self.ndim :])
        return Place(np.diag([*_factors(self.units, units), 1]) @ self.affine, units, self.axis_labels)

    def put(self, layer: Layer) -> None:
        """Each assignment redraws, so only what differs is assigned."""
        plain = {"translate": np.zeros(self.ndim), "rotate": np.eye(self.ndim), "affine": np.eye(self.ndim + 1)}
        for name, value in (plain | self.arguments()).items():
            if not np.array_equal(layer.affine.affine_matrix if name == "affine" else getattr(layer, name), value):
                setattr(layer, name, value)
        if np.any(layer.shear):
            layer.shear = np.zeros_like(layer.shear)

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


def frame_at(layer: Layer, viewer_point: tuple[float, ...], viewer_units: Any, axis: int) -> int:
    """The index along `axis` of the layer that the viewer's sliders show."""
    point = np.array(viewer_point[-layer.ndim :]) / _to_viewer(layer, viewer_units)
    return round(float(layer.world_to_data(point)[axis]))


def position_of_frame(layer: Layer, viewer_units: Any, axis: int, frame: int) -> float:
    """The slider position that shows this index along `axis`."""
    return float((layer.data_to_world(frame * np.eye(layer.ndim)[axis]) * _to_viewer(layer, viewer_units))[axis])


def _to_viewer(layer: Layer, viewer_units: Any) -> Floats:
    return np.ones(layer.ndim) if viewer_units is None else _factors(layer.units, viewer_units[-layer.ndim :])
