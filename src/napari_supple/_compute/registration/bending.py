"""Bending energy, in a basis where it is diagonal.

Along each axis the modes are the generalised eigenvectors of the second-derivative Gram matrix against the plain
one. Their tensor products diagonalise every term of the thin-plate energy but the mixed derivatives, of which only
the diagonal is kept. Lengths are in units of the lattice's longest side, so the energy has no unit.
"""

from functools import cache, reduce
from itertools import combinations

import numpy as np
from scipy.linalg import eigh

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.threads import split
from napari_supple._compute.transforms.lattice import Lattice, apply_per_axis, basis

_VALUES_PER_CHUNK = 2**23


@cache
def _axis_modes(cells: int) -> tuple[Floats, Floats, Floats]:
    """Modes as columns of control values, and the integrals of their squared first and second derivatives."""
    nodes, weights = np.polynomial.legendre.leggauss(4)
    positions = (np.arange(cells)[:, None] + (nodes + 1) / 2).ravel()
    root_weights = np.sqrt(np.tile(weights / 2, cells))[:, None]
    plain, slope, bend = ((b := root_weights * basis(cells, positions, order)).T @ b for order in range(3))
    bends, modes = eigh(bend, plain)
    # The solver may return any mix of the two modes that do not bend.
    modes[:, 0], modes[:, 1], bends[:2] = 1, np.linspace(-1, 1, len(modes)), 0
    modes /= np.sqrt(np.sum(modes * (plain @ modes), axis=0))
    slopes = np.sum(modes * (slope @ modes), axis=0)
    slopes[0] = 0  # Exactly, or rounding would give the affine modes a tiny energy.
    return modes, slopes, bends


def bending_modes(cells: tuple[int, ...]) -> tuple[tuple[Floats, ...], Floats]:
    """The modes along each axis, and the energy of each of their products, with lengths in cells."""
    modes, slopes, bends = zip(*map(_axis_modes, cells), strict=True)
    energy = reduce(np.add.outer, bends)
    for first, second in combinations(np.ix_(*slopes), 2):
        energy = energy + 2 * first * second
    return modes, energy


def _row_products(first: Floats, second: Floats) -> Floats:
    return np.reshape(first[:, :, None] * second[:, None], (len(first), -1))


class Bending:
    """The splines of least bending energy through given forces at `points`."""

    def __init__(self, lattice: Lattice, points: Floats) -> None:
        self.lattice = lattice
        self._modes, energy = bending_modes(lattice.cells)
        energy = energy * max(lattice.cells) ** (4 - len(lattice.cells))
        self._ease = np.divide(1, np.sqrt(energy), out=np.zeros_like(energy), where=energy > 0)
        self._at_points = [b @ modes for b, modes in zip(lattice.bases_at(points), self._modes, strict=True)]
        self._chunks = split(lattice.shape[0], -(-len(points) * energy.size // _VALUES_PER_CHUNK))
        self._whole = self._build_features(slice(None)) if len(self._chunks) == 1 else None

    @property
    def unresolved(self) -> float:
        """What modes finer than the cells would add to the kernel's diagonal: the integral of 1 / k^4 beyond them."""
        ndim, finest = len(self.lattice.cells), np.pi * max(self.lattice.cells)
        return float(1 / (4 * np.pi * finest**2) if ndim == 2 else 1 / (2 * np.pi**2 * finest))

    def kernel(self) -> Floats:
        """Entry [i, j] is the displacement at point i from a unit force at point j."""
        return reduce(np.add, (features.T @ features for features in map(self._features, self._chunks)))

    def features(self) -> Floats:
        """The (modes, N) square root of `kernel`."""
        return np.concatenate([self._features(chunk) for chunk in self._chunks])

    def coefficients(self, forces: Floats) -> Floats:
        """Control values, (*lattice.shape, K), for (N, K) forces."""
        *leading, last = self._at_points
        left = leading[0] if len(leading) == 1 else _row_products(*leading)
        amplitudes = (left.T @ _row_products(last, forces)).reshape(*self.lattice.shape, -1)
        return apply_per_axis(self._modes, amplitudes * self._ease[..., None] ** 2)

    def kernel_on(self, grid: Grid) -> Floats:
        """Like `kernel`, with a row for each pixel of a `grid` that lies along the lattice's axes."""
        positions = self.lattice.positions_along(grid)
        assert positions is not None
        bases = map(basis, self.lattice.cells, positions)
        first, *others = (b @ modes for b, modes in zip(bases, self._modes, strict=True))

        def part(chunk: slice) -> Floats:
            ease = self._ease[chunk]
            return apply_per_axis(
                [first[:, chunk], *others], self._features(chunk).reshape(*ease.shape, -1) * ease[..., None]
            )

        return reduce(np.add, map(part, self._chunks)).reshape(np.prod(grid.shape), -1)

    def _features(self, chunk: slice) -> Floats:
        return self._build_features(chunk) if self._whole is None else self._whole

    def _build_features(self, chunk: slice) -> Floats:
        """The value at each point of the modes of unit energy whose first index is in `chunk`: (modes, N)."""
        first, *others = (np.ascontiguousarray(values.T) for values in self._at_points)
        features = reduce(lambda product, values: product[..., None, :] * values, others, first[chunk])
        features *= self._ease[chunk][..., None]
        return features.reshape(-1, features.shape[-1])
