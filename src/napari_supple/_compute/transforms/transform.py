"""An affine map plus a B-spline displacement."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats, check_fits_in_memory
from napari_supple._compute.core.checks import as_floats, check_positive
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, apply_affine, as_affine, check_grid
from napari_supple._compute.core.threads import run_tasks, serial_blas, split
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.transforms.inverse import invert
from napari_supple._compute.transforms.inverse_spline import inverse_spline
from napari_supple._compute.transforms.lattice import Lattice
from napari_supple._compute.transforms.lattice import Spline as Spline

_PIXELS_PER_SLAB = 2**17
_SAMPLES_PER_CELL = {2: 4, 3: 2}


@dataclass(frozen=True, eq=False)
class Transform:
    """A map from reference to moving world coordinates, the direction resampling needs.

    Attributes
    ----------
    matrix : (D+1, D+1) array
        The affine part.
    spline : Spline or None
        The non-affine part, added to it. Beyond its lattice it keeps the value at the border.
    reference_grid, moving_grid : Grid or None
        The images it was fitted for. `warp` uses them unless it is given others.

    Examples
    --------
    >>> shift = Transform([[1, 0, 5], [0, 1, -2], [0, 0, 1]])
    >>> shift([[0, 0]]).tolist(), shift.inverse([[5, -2]]).tolist()
    ([[5.0, -2.0]], [[0.0, 0.0]])
    """

    matrix: Floats
    spline: Spline | None = None
    reference_grid: Grid | None = None
    moving_grid: Grid | None = None

    def __post_init__(self) -> None:
        ndim = 3 if np.shape(self.matrix)[:1] == (4,) else 2
        object.__setattr__(self, "matrix", as_affine("matrix", self.matrix, ndim))

    @property
    def ndim(self) -> int:
        return len(self.matrix) - 1

    @property
    def mirrors(self) -> bool:
        return bool(np.linalg.det(self.matrix) < 0)

    def __call__(self, points: ArrayLike) -> Floats:
        """Where (..., D) reference points lie in the moving image."""
        points = self._as_points(points)
        mapped = apply_affine(self.matrix, points)
        if self.spline is not None and points.size:
            mapped += self.spline.lattice.field_at(self.spline.coefficients, points)
        return mapped

    def inverse(self, points: ArrayLike, *, strict: bool = True) -> Floats:
        """Where (..., D) moving points lie in the reference image.

        Every answer is checked by mapping it forward again. A point with no answer raises `InputError`, or is
        NaN if `strict` is false. Inside a fold a point has several answers, and one of them is returned.
        """
        points = self._as_points(points)
        found = apply_affine(np.linalg.inv(self.matrix), points)
        if self.spline is None or not points.size:
            return found
        samples = self._sample_grid(self.spline.lattice)
        corners = apply_affine(self.matrix, samples.corners())
        tolerance = 1e-10 * np.ptp(corners, axis=0).max() + 1e-14 * np.abs(corners).max()
        targets, guesses = points.reshape(-1, self.ndim), found.reshape(-1, self.ndim)
        found = invert(
            self, self.jacobian, targets, guesses, lambda: samples.points().reshape(-1, self.ndim), tolerance
        )
        lost = np.flatnonzero(np.isnan(found[:, 0]) & np.isfinite(targets).all(axis=1))
        if strict and lost.size:
            raise InputError(
                f"No inverse was found for {numbered('point', lost)}, where the warp folds. "
                "Correct the landmarks there, or pass strict=False to get NaN for these points."
            )
        return found.reshape(points.shape)

    def inverted(self, *, tolerance: float = 0.01) -> "Transform":
        """The transform from moving to reference, with the grids exchanged: for warping the reference image.

        The inverse of a spline is no spline, so it is followed to `tolerance` reference pixels over the reference
        image. For points, `inverse` is exact everywhere. A warp that folds raises `InputError`.
        """
        check_positive("tolerance", tolerance)
        with serial_blas():
            spline = self.spline and inverse_spline(self, self.spline, tolerance)
        return Transform(np.linalg.inv(self.matrix), spline, self.moving_grid, self.reference_grid)

    def jacobian(self, points: ArrayLike) -> Floats:
        """The (..., D, D) derivative at (..., D) reference points; entry [i, j] is d moving_i / d reference_j."""
        at = self._as_points(points)
        return self._jacobian(at.shape[:-1], lambda s, axis: s.lattice.field_at(s.coefficients, at, axis))

    def jacobian_determinant(self, grid: Grid | None = None) -> Floats:
        """Moving area (or volume) per reference area, at each pixel of `grid` or the reference grid.

        It is negative throughout for a mirrored image. A fold is where its sign is not the affine part's.
        """

        def determinant(slab: Grid) -> Floats:
            return determinants_of(
                self._jacobian(slab.shape, lambda s, axis: s.lattice.field_on(s.coefficients, slab, axis))
            )

        return self._tabulate(determinant, grid, ())

    def displacement_field(self, grid: Grid | None = None) -> Floats:
        """`transform(p) - p` in world units at each pixel of `grid` or the reference grid: (*shape, D)."""

        def displacement(slab: Grid) -> Floats:
            values = apply_affine(self.matrix - np.eye(self.ndim + 1), slab.points())
            if self.spline is not None:
                values += self.spline.lattice.field_on(self.spline.coefficients, slab)
            return values

        return self._tabulate(displacement, grid, (self.ndim,))

    def folded_fraction(self) -> float:
        """The share of the reference image (or, with none, of the lattice) that the warp turns inside out."""
        if self.spline is None or self._steepest_slope(self.spline) < 1:
            return 0.0
        determinants = self.jacobian_determinant(self._sample_grid(self.spline.lattice, self.reference_grid))
        return float(np.mean(determinants * np.linalg.det(self.matrix) <= 0))

    def _steepest_slope(self, spline: Spline) -> float:
        """A bound on the spline's slope relative to the affine part's. Below 1, nothing can fold."""
        in_cells = spline.coefficients @ (spline.lattice.from_world @ np.linalg.inv(self.matrix))[:-1, :-1].T
        steps = (np.diff(in_cells, axis=axis) for axis in range(self.ndim))
        return math.sqrt(sum(np.einsum("...d,...d->...", step, step).max() for step in steps))

    def _sample_grid(self, lattice: Lattice, over: Grid | None = None) -> Grid:
        shape = [count * _SAMPLES_PER_CELL[self.ndim] for count in lattice.cells]
        return (over or lattice.cell_grid).resized(shape)

    def _jacobian(self, shape: tuple[int, ...], slope: Callable[[Spline, int], Floats]) -> Floats:
        jacobian = np.tile(self.matrix[:-1, :-1], (*shape, 1, 1))
        if self.spline is not None and jacobian.size:
            slopes = np.stack([slope(self.spline, axis) for axis in range(self.ndim)], axis=-1)
            jacobian += np.tensordot(slopes, self.spline.lattice.from_world[:-1, :-1], axes=1)
        return jacobian

    def _tabulate(self, evaluate: Callable[[Grid], Floats], grid: Grid | None, tail: tuple[int, ...]) -> Floats:
        check_grid("grid", grid, self.ndim)
        whole = grid or self.reference_grid
        if whole is None:
            raise InputError("This transform was fitted without a reference_grid, so give the grid to use.")
        shape = (*whole.shape, *tail)
        check_fits_in_memory(f"A field of shape {shape}", 8 * math.prod(shape), "Use grid.resized(shape).")
        table = np.empty(shape)

        def fill(rows: slice) -> None:
            table[rows] = evaluate(whole.region([rows, *[slice(None)] * (self.ndim - 1)]))

        with serial_blas():
            run_tasks(fill, split(shape[0], math.prod(whole.shape) // _PIXELS_PER_SLAB))
        return table

    def _as_points(self, points: ArrayLike) -> Floats:
        points = as_floats("points", points)
        if points.shape[-1:] != (self.ndim,):
            raise InputError(f"This transform takes points of shape (N, {self.ndim}); got {points.shape}.")
        return points


def determinants_of(m: Floats) -> Floats:
    # Written out, because LAPACK takes ten times as long on millions of tiny matrices.
    if m.shape[-1] == 2:
        return m[..., 0, 0] * m[..., 1, 1] - m[..., 0, 1] * m[..., 1, 0]
    return np.asarray(np.einsum("...i,...i->...", m[..., 0, :], np.cross(m[..., 1, :], m[..., 2, :])))
