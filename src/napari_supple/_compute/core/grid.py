"""Where the pixels of an array lie in the world."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.checks import as_floats, check_integer
from napari_supple._compute.core.errors import InputError


def apply_affine(matrix: Floats, points: Floats) -> Floats:
    """Map (..., D) points by a (D+1, D+1) homogeneous matrix."""
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def affine_from(linear: Floats, offset: Floats) -> Floats:
    matrix = np.eye(len(offset) + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = linear, offset
    return matrix


def as_affine(name: str, matrix: ArrayLike, ndim: int) -> Floats:
    """A read-only homogeneous matrix that can be inverted."""
    matrix = as_floats(name, matrix)
    if matrix.shape != (ndim + 1, ndim + 1):
        raise InputError(f"{name} must have shape {(ndim + 1, ndim + 1)}; got {matrix.shape}.")
    if not np.isfinite(matrix).all() or np.abs(matrix[-1] - np.eye(ndim + 1)[-1]).max() > 1e-8:
        raise InputError(f"{name} must be finite, with a last row of (0, ..., 0, 1); got {matrix.tolist()}.")
    if np.linalg.matrix_rank(matrix[:-1, :-1]) < ndim:
        raise InputError(f"{name} flattens space, so it cannot be inverted: {matrix.tolist()}.")
    matrix.flags.writeable = False
    return matrix


def _per_axis(name: str, values: ArrayLike, ndim: int) -> Floats:
    values = as_floats(name, values)
    if values.shape not in ((), (ndim,)) or not np.isfinite(values).all():
        raise InputError(f"{name} must be one finite number, or {ndim} of them; got {values.tolist()}.")
    return np.broadcast_to(values, ndim)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Grid:
    """The spatial axes of an image, placed in world coordinates.

    Parameters
    ----------
    shape : sequence of int
        Pixels along each spatial axis, in array order: (z,) y, x.
    spacing : float or (D,) array, optional
        World distance between pixel centres; 1 by default. A negative value flips the axis.
    origin : float or (D,) array, optional
        World position of the centre of the first pixel; 0 by default.
    affine : (D+1, D+1) array, optional
        The full map from index to world, in place of `spacing` and `origin`.
    unit : str, optional
        Name of the world unit, such as "mm". None means pixels.

    Examples
    --------
    >>> Grid((100, 200), spacing=(2.0, 0.5), origin=(10, 0), unit="mm").to_world([[1, 4]]).tolist()
    [[12.0, 2.0]]
    """

    shape: tuple[int, ...]
    affine: Floats
    unit: str | None

    def __init__(
        self,
        shape: Sequence[int],
        spacing: ArrayLike | None = None,
        origin: ArrayLike | None = None,
        *,
        affine: ArrayLike | None = None,
        unit: str | None = None,
    ) -> None:
        if np.ndim(shape) != 1 or not len(shape):
            raise InputError(f"shape must give the length of each axis, such as (512, 512); got {shape!r}.")
        for length in shape:
            check_integer(f"Each length in shape {tuple(shape)}", length, 1)
        if affine is None:
            steps = _per_axis("spacing", 1 if spacing is None else spacing, len(shape))
            if not steps.all():
                raise InputError(f"spacing must not be zero; got {steps.tolist()}.")
            first = _per_axis("origin", 0 if origin is None else origin, len(shape))
            affine = affine_from(np.diag(steps), first)
        elif spacing is not None or origin is not None:
            raise InputError("Give either affine, or spacing and origin, not both.")
        object.__setattr__(self, "shape", tuple(int(length) for length in shape))
        object.__setattr__(self, "affine", as_affine("affine", affine, len(shape)))
        object.__setattr__(self, "unit", unit)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def spacing(self) -> Floats:
        """Distance between pixel centres along each array axis. Always positive; flips are in `direction`."""
        return np.asarray(np.linalg.norm(self.affine[:-1, :-1], axis=0))

    @property
    def origin(self) -> Floats:
        return self.affine[:-1, -1]

    @property
    def direction(self) -> Floats:
        """Column k is the world direction of array axis k."""
        return self.affine[:-1, :-1] / self.spacing

    @property
    def frame(self) -> Floats:
        """The perpendicular directions nearest to `direction`, which a shear may have skewed."""
        left, _, right = np.linalg.svd(self.direction)
        return np.asarray(left @ right)

    def to_world(self, indices: ArrayLike) -> Floats:
        return apply_affine(self.affine, np.asarray(indices, dtype=np.float64))

    def to_index(self, points: ArrayLike) -> Floats:
        return apply_affine(np.linalg.inv(self.affine), np.asarray(points, dtype=np.float64))

    def corners(self) -> Floats:
        """World positions of the outer corners of the corner pixels."""
        return self.to_world(list(product(*((-0.5, length - 0.5) for length in self.shape))))

    def contains(self, points: ArrayLike) -> Flags:
        indices = self.to_index(points)
        return np.asarray(((indices >= -0.5) & (indices <= np.subtract(self.shape, 0.5))).all(axis=-1))

    def points(self) -> Floats:
        """World position of every pixel, as (*shape, D)."""
        return self.to_world(np.moveaxis(np.indices(self.shape), 0, -1))

    def region(self, slices: Sequence[slice]) -> "Grid":
        """The grid of `image[slices]`."""
        ranges = [range(length)[part] for part, length in zip(slices, self.shape, strict=True)]
        steps, starts = np.array([(part.step, part.start) for part in ranges], dtype=np.float64).T
        affine = self.affine @ affine_from(np.diag(steps), starts)
        return Grid([len(part) for part in ranges], affine=affine, unit=self.unit)

    def resized(self, shape: Sequence[int]) -> "Grid":
        """The same field of view in `shape` pixels, as for a level of a pyramid."""
        factors = np.divide(self.shape, shape)
        affine = self.affine @ affine_from(np.diag(factors), (factors - 1) / 2)
        return Grid(shape, affine=affine, unit=self.unit)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Grid)
            and (self.shape, self.unit) == (other.shape, other.unit)
            and np.array_equal(self.affine, other.affine)
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.unit))

    def __repr__(self) -> str:
        return f"Grid({self.shape}, affine={self.affine.tolist()}, unit={self.unit!r})"


def check_grid(name: str, grid: object, ndim: int) -> None:
    if grid is not None and not (isinstance(grid, Grid) and grid.ndim == ndim):
        got = f"one of shape {grid.shape}" if isinstance(grid, Grid) else type(grid).__name__
        raise InputError(f"{name} must be a Grid of the {ndim} spatial axes alone; got {got}.")
