"""The lattice of control points under a cubic B-spline, and fields on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline, NdBSpline

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.grid import Grid, apply_affine

DEGREE = 3


def knots(cells: int) -> Floats:
    return np.arange(-DEGREE, cells + DEGREE + 1, dtype=np.float64)


_ONE_CELL = BSpline(knots(1), np.eye(DEGREE + 1), DEGREE)


def local_basis(cells: int, positions: Floats, derivative: int = 0) -> tuple[Indices, Floats]:
    """The first control point that counts at each position, and its and the next three's weights.

    Positions are clamped to [0, cells], so derivatives are zero beyond.
    """
    clamped = np.clip(positions, 0, cells)
    first = np.minimum(clamped, cells - 1).astype(np.intp)
    weights = _ONE_CELL(clamped - first, derivative)
    return first, weights * (clamped == positions)[:, None] if derivative else weights


def basis(cells: int, positions: Floats, derivative: int = 0) -> Floats:
    """`local_basis` as a matrix, with a column for each of the `cells + 3` control points."""
    first, weights = local_basis(cells, positions, derivative)
    matrix = np.zeros((len(positions), cells + DEGREE))
    np.put_along_axis(matrix, first[:, None] + np.arange(DEGREE + 1), weights, axis=1)
    return matrix


def apply_per_axis(matrices: Sequence[Floats], values: Floats) -> Floats:
    """Multiply leading axis k of `values` by `matrices[k]`: a Kronecker product that is never formed."""
    for axis, matrix in enumerate(matrices):
        before, after = values.shape[:axis], values.shape[axis + 1 :]
        values = (matrix @ values.reshape(*before, matrix.shape[1], -1)).reshape(*before, len(matrix), *after)
    return values


@dataclass(frozen=True, eq=False)
class Lattice:
    """A box of cubic cells. Lattice coordinates run from 0 to `cells` along each axis.

    Outside the box a field keeps the value it has at the nearest point of the box.
    """

    cells: tuple[int, ...]
    from_world: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        """Control points along each axis."""
        return tuple(count + DEGREE for count in self.cells)

    @cached_property
    def cell_grid(self) -> Grid:
        """The box as an image with one pixel a cell."""
        affine = np.linalg.inv(self.from_world)
        affine[:-1, -1] += affine[:-1, :-1].sum(axis=1) / 2
        return Grid(self.cells, affine=affine)

    def bases_at(self, points: Floats) -> list[Floats]:
        positions = apply_affine(self.from_world, points)
        return [basis(count, positions[:, axis]) for axis, count in enumerate(self.cells)]

    def positions_along(self, grid: Grid) -> list[Floats] | None:
        """Lattice coordinates along each axis of `grid`, or None if its axes are not the lattice's."""
        matrix = self.from_world @ grid.affine
        steps = np.diag(matrix)[:-1]
        if (np.abs(matrix[:-1, :-1] - np.diag(steps)) @ grid.shape).max() > 1e-9:
            return None
        return [matrix[axis, -1] + steps[axis] * np.arange(length) for axis, length in enumerate(grid.shape)]

    def field_at(self, coefficients: Floats, points: Floats, along: int | None = None) -> Floats:
        """The field at (..., D) world points, or its derivative `along` a lattice axis."""
        positions = apply_affine(self.from_world, points)
        clamped = np.clip(positions, 0, self.cells)
        spline = NdBSpline(tuple(knots(count) for count in self.cells), coefficients, DEGREE)
        values: Floats = spline(clamped, nu=[int(axis == along) for axis in range(len(self.cells))])
        return values if along is None else values * (clamped == positions)[..., along, None]

    def field_on(self, coefficients: Floats, grid: Grid, along: int | None = None) -> Floats:
        """Like `field_at`, for every pixel of `grid`, and much faster where the axes agree."""
        positions = self.positions_along(grid)
        if positions is None:
            return self.field_at(coefficients, grid.points(), along)
        bases = [basis(count, positions[axis], int(axis == along)) for axis, count in enumerate(self.cells)]
        return apply_per_axis(bases, coefficients)


@dataclass(frozen=True, eq=False)
class Spline:
    """A displacement in moving coordinates: one (D,) coefficient for each control point of `lattice`."""

    lattice: Lattice
    coefficients: Floats = field(repr=False)
