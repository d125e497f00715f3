"""Between our splines and ITK's, which elastix shares: a displacement on a grid of control points, zero beyond it."""

from dataclasses import replace

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import Grid, affine_from, apply_affine
from napari_supple._compute.transforms.lattice import DEGREE, Lattice, Spline
from napari_supple._compute.transforms.transform import Transform
from napari_supple.io.axis_order import reversed_affine


def itk_geometry(grid: Grid) -> tuple[tuple[int, ...], Floats, Floats, Floats]:
    """Size, origin, spacing and direction, x first."""
    return grid.shape[::-1], grid.origin[::-1], grid.spacing[::-1], grid.direction[::-1, ::-1]


def grid_of_itk(size: Floats, origin: Floats, spacing: Floats, direction: Floats) -> Grid:
    return Grid([int(n) for n in size[::-1]], affine=reversed_affine(affine_from(direction * spacing, origin)))


def control_grid(lattice: Lattice) -> Grid:
    """Control point 1 lies at the start of the first cell."""
    ndim = len(lattice.cells)
    return Grid(lattice.shape, affine=np.linalg.inv(lattice.from_world) @ affine_from(np.eye(ndim), -np.ones(ndim)))


def spline_on(controls: Grid, coefficients: Floats) -> Spline:
    ndim = controls.ndim
    if min(controls.shape) <= DEGREE or not np.isfinite(coefficients).all():
        raise ValueError("its spline has too few control points, or some that are not finite")
    from_world = affine_from(np.eye(ndim), -np.ones(ndim)) @ np.linalg.inv(controls.affine)
    return Spline(Lattice(tuple(n - DEGREE for n in controls.shape), from_world), coefficients)


def widened(spline: Spline) -> tuple[Grid, Floats]:
    """Control points over a wider area. They give the same inside the lattice, and settle on its border value."""
    values, width = spline.coefficients, DEGREE + max(spline.lattice.cells) // 8
    for axis in range(values.ndim - 1):
        rows = np.moveaxis(values, axis, 0)
        first, last = ((end[0] + 4 * end[1] + end[2]) / 6 for end in (rows, rows[::-1]))
        values = np.moveaxis(np.array([*[first] * width, *rows, *[last] * width]), 0, axis)
    controls = control_grid(spline.lattice)
    shift = affine_from(np.eye(controls.ndim), np.full(controls.ndim, -float(width)))
    return Grid(values.shape[:-1], affine=controls.affine @ shift), values


def itk_parameters(coefficients: Floats) -> Floats:
    """Every x component, then every y, each with x running fastest."""
    return np.moveaxis(coefficients, -1, 0)[::-1].ravel()


def coefficients_of_itk(parameters: Floats, controls: Grid) -> Floats:
    return np.moveaxis(parameters.reshape(controls.ndim, *controls.shape)[::-1], 0, -1).copy()


def _check_one_spline(first: Transform, second: Transform) -> None:
    if first.spline and second.spline:
        raise ValueError("it chains several splines, and Supple holds one. Export it as a displacement field")


def chained(first: Transform, second: Transform) -> Transform:
    """`second(first(x))`."""
    _check_one_spline(first, second)
    spline = None
    if first.spline:
        spline = Spline(first.spline.lattice, first.spline.coefficients @ second.matrix[:-1, :-1].T)
    if second.spline:
        lattice = second.spline.lattice
        spline = Spline(Lattice(lattice.cells, lattice.from_world @ first.matrix), second.spline.coefficients)
    return Transform(second.matrix @ first.matrix, spline)


def added(first: Transform, second: Transform) -> Transform:
    """The sum of their displacements."""
    _check_one_spline(first, second)
    return Transform(first.matrix + second.matrix - np.eye(first.ndim + 1), first.spline or second.spline)


def with_affine_part(transform: Transform) -> Transform:
    """Moves the spline's overall trend into the matrix, from which inverses start and folds are judged."""
    if transform.spline is None:
        return transform
    places, values = control_grid(transform.spline.lattice).points(), transform.spline.coefficients
    few = (slice(None, None, max(len(places) // 32, 1)),) * transform.ndim if min(places.shape[:-1]) > 64 else ...
    at, shifts = (array[few].reshape(-1, transform.ndim) for array in (places, values))
    linear = np.linalg.lstsq(at - at.mean(axis=0), shifts - shifts.mean(axis=0))[0].T
    trend = affine_from(linear, shifts.mean(axis=0) - linear @ at.mean(axis=0))
    spline = Spline(transform.spline.lattice, values - apply_affine(trend, places))
    return replace(transform, matrix=transform.matrix + trend - np.diag([0] * transform.ndim + [1]), spline=spline)


def about(centre: Floats, linear: Floats, shift: Floats) -> Transform:
    """ITK's affine map, x first: `linear` about `centre`, then `shift`."""
    return Transform(reversed_affine(affine_from(linear, centre - linear @ centre + shift)))


def through(grid: Grid, field: Floats) -> Transform:
    """The spline that has the displacements `field`, of shape (*grid.shape, D), at the pixels of `grid`."""
    from scipy.linalg import solve_banded

    if min(grid.shape) < 2:
        raise ValueError(f"its field has shape {grid.shape}, and needs two pixels along each axis")
    values = np.asarray(field, np.float64)
    for axis, length in enumerate(grid.shape):
        # Natural ends: straight there, so the end control points are the end values.
        bands = np.outer([1, 4, 1], np.ones(length)) / 6
        bands[1, [0, -1]], bands[0, 1], bands[2, -2] = 1, 0, 0
        rows = np.moveaxis(values, axis, 0)
        rows = solve_banded((1, 1), bands, rows.reshape(length, -1)).reshape(rows.shape)
        values = np.moveaxis(np.concatenate([2 * rows[:1] - rows[1], rows, 2 * rows[-1:] - rows[-2]]), 0, axis)
    lattice = Lattice(tuple(length - 1 for length in grid.shape), np.linalg.inv(grid.affine))
    return with_affine_part(Transform(np.eye(grid.ndim + 1), Spline(lattice, values)))
