"""Points and pairs of points, as files hold them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple.io.errors import AmbiguousFile
from napari_supple.io.units import length_factor

Space = Literal["pixel", "world"]
SPACES = ("pixel", "world")


@dataclass(frozen=True, eq=False)
class Points:
    """One set of points. `in_world(grid)` puts them on their image.

    Attributes
    ----------
    coordinates : (N, D) array
        The file's numbers in array order, (z,) y, x; medical files in LPS. An unplaced point is NaN.
    names : tuple of str
        One for each point, empty where it has none.
    space : "pixel", "world" or None
        Whether these are pixel indices or world positions. None if the file does not say.
    unit : str or None
        Of world positions. None means the image's own.
    notes : tuple of str
    z_is_slice : bool
        z counts slices whatever y and x measure, as in ImageJ's results.
    """

    coordinates: Floats
    names: tuple[str, ...] = ()
    space: Space | None = None
    unit: str | None = None
    notes: tuple[str, ...] = ()
    z_is_slice: bool = False

    def __post_init__(self) -> None:
        coordinates = np.array(self.coordinates, np.float64)
        if coordinates.ndim != 2 or coordinates.shape[1] not in (2, 3):
            raise InputError(f"Points must have shape (N, 2) or (N, 3); got {coordinates.shape}.")
        if len(self.names) not in (0, len(coordinates)):
            raise InputError(f"There are {len(coordinates)} points but {len(self.names)} names.")
        coordinates[~np.isfinite(coordinates).all(axis=1)] = np.nan
        object.__setattr__(self, "coordinates", coordinates + 0.0)
        object.__setattr__(self, "names", tuple(map(str, self.names)) or ("",) * len(coordinates))

    def __len__(self) -> int:
        return len(self.coordinates)

    @property
    def placed(self) -> Flags:
        return np.asarray(~np.isnan(self.coordinates[:, 0]))

    def in_world(self, grid: Grid | None) -> "Points":
        """In the world of the image on `grid`, and in its unit. With no grid the numbers stay.

        Raises `AmbiguousFile` if the file does not say whether these are pixels and it makes a difference.
        """
        if grid is None:
            return self
        world = self._with_axes_of(grid)
        if self.space is None and not np.array_equal(grid.affine, np.eye(grid.ndim + 1)):
            raise AmbiguousFile(
                f"The image is calibrated, and the file does not say whether its points are pixels "
                f"or world positions{f' in {grid.unit}' if grid.unit else ''}.",
                "space",
                SPACES,
            )
        if self.space == "pixel":
            world = grid.to_world(world)
        else:
            world = world * length_factor(self.unit, grid.unit)
            if self.z_is_slice and grid.ndim == 3:
                world[:, 0] = grid.origin[0] + self.coordinates[:, 0] * grid.affine[0, 0]
        return Points(world, self.names, "world", grid.unit or self.unit, self.notes)

    def in_pixels(self, grid: Grid | None) -> "Points":
        """As indices into the image on `grid`, which is needed if these are positions in a stated unit."""
        if grid is None and self.space == "world" and self.unit:
            raise InputError(f"These points are in {self.unit} and pixels are needed, so give their image's grid.")
        if self.space == "pixel" or grid is None:
            return replace(self, space="pixel")
        return Points(grid.to_index(self.in_world(grid).coordinates), self.names, "pixel", None, self.notes)

    def _with_axes_of(self, grid: Grid) -> Floats:
        ndim = self.coordinates.shape[1]
        # Slicer, MITK and ANTs give the points of a plane a z too.
        if ndim > grid.ndim and len(np.unique(self.coordinates[self.placed, 0].round(6))) <= 1:
            return self.coordinates[:, 1:]
        if ndim != grid.ndim:
            raise InputError(f"The points are {ndim}D, but their image is {grid.ndim}D, of shape {grid.shape}.")
        return self.coordinates


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Pairs of points. `in_world(reference_grid, moving_grid)` puts them on their images.

    Attributes
    ----------
    reference, moving : (N, D) array
        NaN where a point is unplaced.
    active : (N,) bool array
        The pairs to fit: switched on, and placed in both images.
    names, notes : tuple of str
    reference_points, moving_points : Points
        Each side with its space and unit.
    """

    reference_points: Points
    moving_points: Points
    active: Flags
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.reference.shape != self.moving.shape or np.shape(self.active) != (len(self.reference),):
            raise InputError(
                f"Pairs need as many reference as moving points and flags, with as many axes; "
                f"got shapes {self.reference.shape}, {self.moving.shape} and {np.shape(self.active)}."
            )
        placed = self.reference_points.placed & self.moving_points.placed
        object.__setattr__(self, "active", np.asarray(self.active, bool) & placed)

    @property
    def reference(self) -> Floats:
        return self.reference_points.coordinates

    @property
    def moving(self) -> Floats:
        return self.moving_points.coordinates

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(a or b for a, b in zip(self.reference_points.names, self.moving_points.names, strict=True))

    def in_world(self, reference_grid: Grid | None, moving_grid: Grid | None) -> "Landmarks":
        """Each side in the world of its image, as `Points.in_world`."""
        sides = self.reference_points.in_world(reference_grid), self.moving_points.in_world(moving_grid)
        return Landmarks(*sides, self.active, self.notes)


def from_xyz(rows: object, names: Sequence[str], space: Space | None, unit: str | None = None) -> Points:
    if not np.size(rows):  # type: ignore[arg-type]
        raise ValueError("it holds no points")
    return Points(np.array(rows, np.float64)[..., ::-1], tuple(names), space, unit)


def to_xyz(points: Points, grid: Grid | None, *, medical: bool = False) -> Floats:
    """World positions, x first. For medical files, three of them in millimetres."""
    world = points.in_world(grid)
    xyz = world.coordinates[:, ::-1]
    return np.pad(xyz * length_factor(world.unit, "mm"), [(0, 0), (0, 3 - xyz.shape[1])]) if medical else xyz


def check_placed(points: Points, format_name: str) -> None:
    if not points.placed.all():
        raise InputError(
            f"{format_name} cannot hold unplaced points, and point {np.argmin(points.placed)} is one. "
            "Leave them out, or use a table or .mrk.json."
        )


@dataclass(frozen=True)
class Answers:
    """The caller's answers to what a table may leave open."""

    axis_order: str | None = None
    decimal: str | None = None
    reference: str | None = None
