"""The smooth warp that all cells agree on best, so that a doubtful cell follows its neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.matching.scores import Box
from napari_supple._compute.registration.bending import bending_modes
from napari_supple._compute.registration.domain import lattice_for
from napari_supple._compute.transforms.lattice import Lattice, Spline, apply_per_axis, basis
from napari_supple._compute.transforms.transform import Transform

_CELLS = {2: 32, 3: 24}
_SOLVER_STEPS = 10
_DAMPING = 0.1
_TETHER = 1e-4
"""Holds the affine part still where nothing else does."""


@dataclass(frozen=True, eq=False)
class Anchors:
    """Clicks, as the cell that each lies in and its (D, K) shift in pixels, trusted to about `spread` pixels."""

    cells: Pixels
    shifts: Pixels
    spread: float
    weight: float


@dataclass(frozen=True, eq=False)
class Field:
    """A starting transform plus (D, *modes) amplitudes of bending modes, in moving world units."""

    start: Transform
    lattice: Lattice
    amplitudes: Floats

    @classmethod
    def over(cls, window: Grid, start: Transform) -> "Field":
        lattice = lattice_for(window.corners(), window, _CELLS[window.ndim])
        coefficients: Floats = np.zeros((*lattice.shape, window.ndim))
        if start.spline is not None:
            samples = lattice.cell_grid.resized([2 * count + 4 for count in lattice.cells])
            solvers = [np.linalg.pinv(matrix) for matrix in _bases(lattice, samples)]
            coefficients = apply_per_axis(solvers, start.spline.lattice.field_on(start.spline.coefficients, samples))
        start = Transform(start.matrix, Spline(lattice, coefficients))
        return cls(start, lattice, np.zeros((window.ndim, *lattice.shape)))

    @property
    def transform(self) -> Transform:
        assert self.start.spline is not None
        change = apply_per_axis(bending_modes(self.lattice.cells)[0], np.moveaxis(self.amplitudes, 0, -1))
        return Transform(self.start.matrix, Spline(self.lattice, self.start.spline.coefficients + change))

    def improved(
        self,
        odds: Pixels,
        box: Box,
        pixels: Grid,
        cells: Grid,
        spreads: tuple[float, ...],
        stiffness: float,
        anchors: Anchors,
    ) -> "Field":
        """A Newton step for each of `spreads`, on the log of the cells' `odds` blurred by it, less the bending.

        Wide spreads come first and see distant peaks. A cell on a plain edge is sure only across it, and pulls so.
        """
        ndim = pixels.ndim
        modes, energy = bending_modes(self.lattice.cells)
        bases = [
            (values @ mix).astype(np.float32) for values, mix in zip(_bases(self.lattice, cells), modes, strict=True)
        ]
        backs = [values.T for values in bases]
        density = float(np.prod(self.lattice.cell_grid.spacing / cells.spacing))
        penalty = (stiffness * density ** (1 - 4 / ndim) * energy + _TETHER).astype(np.float32)
        to_world = self.start.matrix[:-1, :-1] @ pixels.affine[:-1, :-1]
        amplitudes = np.tensordot(np.linalg.inv(to_world), self.amplitudes, 1).astype(np.float32)

        def at_cells(values: Pixels) -> Pixels:
            return _per_axis(bases, values).reshape(ndim, -1)

        def to_modes(values: Pixels) -> Pixels:
            return _per_axis(backs, values.reshape(ndim, *cells.shape))

        first = at_cells(amplitudes)
        for spread in spreads:
            centres = at_cells(amplitudes) - first
            slopes, curvatures = _pulls(odds, box, centres, spread, anchors)
            residual = to_modes(slopes) - penalty * amplitudes
            ease = 1 / (penalty + np.float32(density * np.trace(curvatures.mean(axis=2)) / ndim))
            direction, size = np.zeros_like(residual), 1.0
            for _ in range(_SOLVER_STEPS):  # Conjugate gradients.
                previous, size = size, float(np.vdot(residual, ease * residual))
                if size < 1e-12:
                    break
                direction = ease * residual + size / previous * direction
                response = to_modes(np.einsum("ijn,jn->in", curvatures, at_cells(direction))) + penalty * direction
                step = size / float(np.vdot(direction, response))
                amplitudes += step * direction
                residual -= step * response
        return replace(self, amplitudes=np.tensordot(to_world, amplitudes, 1))


def _pulls(odds: Pixels, box: Box, centres: Pixels, spread: float, anchors: Anchors) -> tuple[Pixels, Pixels]:
    """The (D, N) slope of each cell's log odds, and a (D, D, N) curvature that is never negative."""
    slopes, curvatures = box.pulls(odds, centres, spread)
    slopes /= spread**2
    curvatures /= spread**4
    damping = np.abs(slopes).sum(axis=0) * (_DAMPING / spread)
    for axis, row in enumerate(curvatures):
        row[axis] = np.maximum(row[axis], np.abs(np.delete(row, axis, axis=0)).sum(axis=0)) + damping
    misses = anchors.shifts - centres[:, anchors.cells]
    weights = anchors.weight / (anchors.spread**2 + np.sum(misses**2, axis=0) / 4)
    for axis, miss in enumerate(misses):
        np.add.at(slopes[axis], anchors.cells, weights * miss)
        np.add.at(curvatures[axis, axis], anchors.cells, weights)
    return slopes, curvatures


def _bases(lattice: Lattice, grid: Grid) -> list[Floats]:
    """Exact where the grid is not sheared, and otherwise along its middle lines."""
    matrix = lattice.from_world @ grid.affine
    middle = (np.array(grid.shape) - 1) / 2
    centres = matrix[:-1] @ [*middle, 1]
    return [
        basis(count, centres[axis] + matrix[axis, axis] * (np.arange(grid.shape[axis]) - middle[axis]))
        for axis, count in enumerate(lattice.cells)
    ]


def _per_axis(matrices: list[Pixels], values: Pixels) -> Pixels:
    """Like `apply_per_axis`, for values whose components come first. Each step is one large product."""
    for matrix in matrices:
        values = (values.reshape(len(values), values.shape[1], -1).mT @ matrix.T).reshape(
            len(values), *values.shape[2:], -1
        )
    return values
