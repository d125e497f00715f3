"""Pictures of a warp, on the reference image, and where to click next."""

import math

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.registration.uncertainty import ErrorMap
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE, Point
from napari_supple._workflows.workbench.solution import Solution

_GRID_LINES = 20
_BLOCKS = 600


def _at_most(grid: Grid, n_pixels: float) -> Grid:
    """With pixels as nearly square as the image allows."""
    sides = grid.spacing * grid.shape
    size = (np.prod(sides) / n_pixels) ** (1 / grid.ndim)
    return grid.resized(np.clip(np.round(sides / size), 1, grid.shape).astype(int).tolist())


def deformation_grid(solution: Solution) -> tuple[Floats, Grid]:
    """Squares ruled on the moving image, as the warp lays them on the reference. In 3D they run through the slices."""
    reference, moving = (geometry.grid for geometry in solution.problem.geometries)
    grid = _at_most(reference, 2**20)
    landed = moving.to_index(grid.points() + solution.registration.transform.displacement_field(grid))[..., -2:]
    in_squares = landed * moving.spacing[-2:] * _GRID_LINES / np.max((moving.spacing * moving.shape)[-2:])
    steps = np.sqrt(sum(np.gradient(in_squares, axis=axis) ** 2 for axis in (-3, -2)))
    pixels_off = np.abs(in_squares - np.rint(in_squares)) / np.maximum(steps, 1e-9)
    return np.clip(1.2 - pixels_off.min(axis=-1), 0, 1).astype(np.float32), grid


def jacobian(solution: Solution) -> tuple[Floats, Grid]:
    """Relative to the affine part: 1 is no local change, and below 0 is a fold."""
    grid, transform = _at_most(solution.problem.geometries[REFERENCE].grid, 2**18), solution.registration.transform
    return (transform.jacobian_determinant(grid) / np.linalg.det(transform.matrix)).astype(np.float32), grid


def expected_error(solution: Solution) -> tuple[Floats, Grid]:
    grid = _at_most(solution.problem.geometries[REFERENCE].grid, 2**15)
    return ErrorMap(solution.registration)(grid.points()).astype(np.float32), grid


def residuals(solution: Solution) -> Floats:
    """(N, 2, D) in reference indices: each reference point, and the step to where the warp lays its partner."""
    registration, grid = solution.registration, solution.problem.geometries[REFERENCE].grid
    starts = grid.to_index(registration.reference_points)
    ends = grid.to_index(registration.transform.inverse(registration.moving_points, strict=False))
    return np.stack([starts, np.nan_to_num(ends - starts)], axis=1)


def suggestion(solution: Solution, reference: PlacedImage, position: Point) -> Point:
    """The textured place, seen in both images, where a pair would lower the expected error most."""
    errors, candidates = ErrorMap(solution.registration), _textured_places(reference, position)
    candidates = candidates[
        solution.problem.geometries[MOVING].grid.contains(solution.registration.transform(candidates))
    ]
    if not len(candidates):
        raise InputError("Where the images overlap, the reference shows nothing to click on.")
    geometry = solution.problem.geometries[REFERENCE]
    return tuple(map(float, np.rint(geometry.to_point(candidates[errors.suggest(candidates)], position))))


def _textured_places(image: PlacedImage, position: Point) -> Floats:
    """The strongest edge in each block of the image that is not background."""
    level = image.finest_level_within(2**22)
    whole = image.level_grid(level)
    window = [
        slice(None, None, math.ceil(n / k)) for n, k in zip(whole.shape, _at_most(whole, 2**19).shape, strict=True)
    ]
    pixels, grid = np.nan_to_num(np.asarray(image.read(level, window, position), np.float32)), whole.region(window)
    edges = ndimage.gaussian_gradient_magnitude(pixels.mean(axis=-1) if image.rgb else pixels, 1.5)
    counts = _at_most(grid, _BLOCKS).shape
    along = np.ix_(*(np.arange(length) * count // length for length, count in zip(grid.shape, counts, strict=True)))
    blocks = np.ravel_multi_index(along, counts)
    textured = np.flatnonzero(ndimage.mean(edges, blocks, range(math.prod(counts))) > 0.6 * edges.mean())[: 3 * _BLOCKS]
    return grid.to_world(np.reshape(ndimage.maximum_position(edges, blocks, textured), (-1, grid.ndim)))
