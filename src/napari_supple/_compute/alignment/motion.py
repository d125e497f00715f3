"""A frame's motion as a row of numbers: a shift, a turn, a strain and the amplitudes of smooth bends."""

import math
from functools import cached_property, reduce
from itertools import combinations, combinations_with_replacement

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from napari_supple._compute.alignment.frames import SHORTEST_MOVING_AXIS
from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid, affine_from
from napari_supple._compute.transforms.lattice import Lattice, apply_per_axis, basis
from napari_supple._compute.transforms.transform import Spline, Transform, determinants_of

MODELS = ("translation", "rigid", "affine", "ffd")
_MOST_CELLS = {2: 16, 3: 7}
_PIXELS_PER_CELL = 12
_MOST_BENDS = {2: 200, 3: 160}


class MotionSpace:
    """A row takes the point x of `grid`, whose centre is 0, to `turn @ (x + shift + strain @ x + bends(x))`.

    The turn comes last so that a small step measured in the template simply adds to the row. Turn and strain are
    scaled to the pixels they move. Each model is a run of leading columns, `sizes[model]` long.
    """

    def __init__(self, grid: Grid, model: str) -> None:
        self.grid, self.ndim = grid, grid.ndim
        self.axes = [axis for axis, length in enumerate(grid.shape) if length >= SHORTEST_MOVING_AXIS]
        extent, unit = grid.spacing * grid.shape, np.eye(self.ndim)
        self.radius = float(np.linalg.norm(extent[self.axes]) / math.sqrt(12))
        pairs = np.einsum("ai,bj->abij", unit, unit) / self.radius
        self._turns = np.array([pairs[b, a] - pairs[a, b] for a, b in combinations(self.axes, 2)])
        self._strains = np.array([pairs[a, b] + pairs[b, a] for a, b in combinations_with_replacement(self.axes, 2)])
        count = min(_MOST_CELLS[len(self.axes)], max(3, round(extent.max() / _PIXELS_PER_CELL)))
        cells = [math.ceil(count * extent[a] / extent.max() - 1e-6) if a in self.axes else 1 for a in range(self.ndim)]
        self.lattice = Lattice(tuple(cells), affine_from(np.diag(cells / extent), np.divide(cells, 2)))
        nodes = math.prod(self.lattice.shape[axis] for axis in self.axes)
        self._n_bends = min(_MOST_BENDS[len(self.axes)], nodes * 3 // 4) if model == "ffd" else 0
        widths = [len(self.axes), len(self._turns), len(self._strains), self._n_bends * len(self.axes)]
        self.sizes = dict(zip(MODELS, np.cumsum(widths).tolist(), strict=True))
        self.width = self.sizes["ffd"]

    @cached_property
    def _bends(self) -> Floats:
        """Control values, (nodes, bends), of a smooth random field's modes, each at its usual size, largest first."""
        extent = self.grid.spacing * self.grid.shape
        steps = (extent / self.lattice.cells / extent.max())[self.axes]
        counts = [self.lattice.shape[axis] for axis in self.axes]
        nodes = np.indices(counts).reshape(len(counts), -1).T * steps
        # Slightly unequal axes keep a square's modes from coming in pairs that the solver may mix at will.
        apart = 3 * cdist(*[nodes * (1 + 0.01 * np.arange(len(counts)))] * 2)
        variances, modes = eigh((1 + apart) * np.exp(-apart), driver="evd")
        modes = (modes * np.sqrt(np.abs(variances)))[:, ::-1][:, : self._n_bends]
        shape = [length if axis in self.axes else 1 for axis, length in enumerate(self.lattice.shape)]
        spread = np.broadcast_to(modes.reshape(*shape, -1), (*self.lattice.shape, self._n_bends))
        return spread.reshape(-1, self._n_bends)

    def design(self, points: Floats, width: int) -> Floats:
        """How far each of the first `width` columns moves (N, D) points along the moving axes: (N, axes, width)."""
        n_axes, n_global = len(self.axes), self.sizes["affine"]
        design = np.zeros((len(points), n_axes, max(width, n_global)))
        design[:, :, :n_axes] = np.eye(n_axes)
        linear = np.concatenate([self._turns, self._strains])[:, self.axes]
        design[:, :, n_axes:n_global] = np.einsum("kij,nj->nik", linear, points)
        if width > n_global:
            bases = self.lattice.bases_at(points)
            weights = reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(points), -1), bases)
            bends = weights @ self._bends[:, : (width - n_global) // n_axes]
            for axis in range(n_axes):
                design[:, axis, n_global + axis :: n_axes] = bends
        return design[:, :, :width]

    def matrices(self, rows: Floats) -> Floats:
        """The affine part of each row: (B, D+1, D+1)."""
        shifts, rigid, affine = (self.sizes[model] for model in MODELS[:3])
        inner = np.tile(np.eye(self.ndim + 1), (len(rows), 1, 1))
        inner[:, self.axes, -1] = rows[:, :shifts]
        inner[:, :-1, :-1] += np.tensordot(rows[:, rigid:affine], self._strains, axes=1)
        inner[:, :-1] = self._rotations(rows) @ inner[:, :-1]
        return inner

    def coefficients(self, rows: Floats) -> Floats | None:
        """The spline of each row, (B, *lattice.shape, D), or None if no row bends."""
        amplitudes = rows[:, self.sizes["affine"] :]
        if not amplitudes.any():
            return None
        bends = self._bends @ amplitudes.reshape(len(rows), self._n_bends, -1)
        turned = bends @ self._rotations(rows)[:, :, self.axes].transpose(0, 2, 1)
        return np.asarray(turned.reshape(len(rows), *self.lattice.shape, self.ndim))

    def least_determinants(self, rows: Floats) -> Floats:
        """For rows that may lack the last bends: the least area ratio at the corners and centres of the cells."""
        n_axes, n_global = len(self.axes), self.sizes["affine"]
        if rows.shape[1] <= n_global or not rows[:, n_global:].any():
            return np.ones(len(rows))
        amplitudes = (
            rows[:, n_global:].reshape(len(rows), -1, n_axes).transpose(1, 0, 2).reshape(-1, len(rows) * n_axes)
        )
        nodes = (self._bends[:, : len(amplitudes)] @ amplitudes).reshape(*self.lattice.shape, -1)
        slopes = np.stack([apply_per_axis(bases, nodes) for bases in self._slope_bases], axis=-1)
        jacobians = slopes.reshape(-1, len(rows), n_axes, n_axes) + np.eye(n_axes)
        return np.asarray(determinants_of(jacobians).min(axis=0))

    @cached_property
    def _slope_bases(self) -> list[list[Floats]]:
        def along(axis: int, derivative: bool) -> Floats:
            cells = self.lattice.cells[axis]
            places = np.linspace(0, cells, 2 * cells + 1 if axis in self.axes else 1)
            return np.asarray(basis(cells, places, derivative) * self.lattice.from_world[axis, axis] ** derivative)

        return [[along(axis, axis == sloping) for axis in range(self.ndim)] for sloping in self.axes]

    def rigid_rows(self, matrices: Floats) -> Floats:
        """The rows of (B, D+1, D+1) rigid maps."""
        shifts, rigid = self.sizes["translation"], self.sizes["rigid"]
        rows, turns = np.zeros((len(matrices), self.width)), np.tile(np.eye(3), (len(matrices), 1, 1))
        turns[:, -self.ndim :, -self.ndim :] = matrices[:, :-1, :-1]
        rows[:, :shifts] = np.einsum("bij,bi->bj", matrices[:, :-1, :-1], matrices[:, :-1, -1])[:, self.axes]
        rows[:, shifts:rigid] = Rotation.from_matrix(turns).as_rotvec() @ self._spins.T * self.radius**2
        return rows

    def transforms(self, rows: Floats, world: Grid) -> tuple[Transform, ...]:
        """The rows as transforms of the grid `world`, which has the same pixels."""
        to_world = world.affine @ np.linalg.inv(self.grid.affine)
        from_world, identity = np.linalg.inv(to_world), np.eye(self.ndim + 1)
        lattice = Lattice(self.lattice.cells, self.lattice.from_world @ from_world)
        matrices = identity + to_world @ (self.matrices(rows) - identity) @ from_world
        bends = self.coefficients(rows)
        splines = [None] * len(rows) if bends is None else [Spline(lattice, b @ to_world[:-1, :-1].T) for b in bends]
        return tuple(Transform(m, spline, world, world) for m, spline in zip(matrices, splines, strict=True))

    @cached_property
    def _spins(self) -> Floats:
        """The rotation vector of each turn column, with a plane taken as the last two axes of space."""
        turns = np.zeros((len(self._turns), 3, 3))
        turns[:, -self.ndim :, -self.ndim :] = self._turns
        return turns[:, [2, 0, 1], [1, 2, 0]]

    def _rotations(self, rows: Floats) -> Floats:
        vectors = rows[:, self.sizes["translation"] : self.sizes["rigid"]] @ self._spins
        return np.asarray(Rotation.from_rotvec(vectors).as_matrix()[:, -self.ndim :, -self.ndim :])
