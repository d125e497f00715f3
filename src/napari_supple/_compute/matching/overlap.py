"""Reading the parts of two images that a warp lays on each other, at a resolution that stays quick."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, as_image
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.matching.descent import zoom_of
from napari_supple._compute.matching.filters import spacing_for
from napari_supple._compute.matching.sources import Picture, Source, window_of
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform

_MOST_PIXELS = {2: 2_000_000, 3: 2_500_000}
_LEEWAY = 1.4
"""A level so much coarser than wanted is taken in place of one with four or eight times the pixels."""
_SAMPLES = {2: 48, 3: 16}
_MARGIN = 0.06
"""Around the overlap, as a share of its size, since the warp is still rough."""


def read_overlap(
    transform: Transform, sources: tuple[Source, Source], mask: ImageLike | None, progress: Progress
) -> tuple[tuple[Picture, Picture, Picture | None], float] | None:
    """The reference picture, the moving one and the mask, and the finest spacing worth matching at."""
    reference, moving = sources
    ndim, zoom = transform.ndim, zoom_of(transform)
    masks = None if mask is None else _mask_source(mask, reference.grid)
    window = reference.grid if masks is None else _masked_window(masks, progress)
    for _ in range(2):  # A small moving image may fall between the first samples.
        points, landed = _samples(window), _landing(moving.grid, transform)
        points = np.vstack([points[moving.grid.contains(transform(points))], landed[window.contains(landed)]])
        if not len(points):
            return None
        window = window_of(window, _widened(points, window)) or window
    points = transform(_samples(window))
    moving_window = window_of(moving.grid, _widened(points, moving.grid))
    if moving_window is None:
        return None
    finest, moving_pixel = spacing_for(window, _MOST_PIXELS[ndim]), moving.grid.spacing.min() / zoom
    picture = reference.read(window, max(_LEEWAY * finest, moving_pixel), progress)
    finest = max(finest, moving_pixel, picture.grid.spacing.min())
    shown = None
    if masks is not None:
        read = masks.read(window, finest, progress, raw=True)
        pixels = warp(read.pixels, Transform(np.eye(ndim + 1)), reference_grid=picture.grid, moving_grid=read.grid)
        shown = Picture(pixels, picture.grid)
    return (picture, moving.read(moving_window, 1.2 * finest * zoom, progress), shown), finest


def _samples(grid: Grid) -> Floats:
    return grid.resized([_SAMPLES[grid.ndim]] * grid.ndim).points().reshape(-1, grid.ndim)


def _landing(moving_grid: Grid, transform: Transform) -> Floats:
    """Where, roughly, the middle and the corners of the moving image lie in the reference."""
    corners = moving_grid.corners()
    return Transform(transform.matrix).inverse(np.vstack([corners, corners.mean(axis=0)]))


def _widened(points: Floats, grid: Grid) -> Floats:
    """Opposite corners of the box along `grid` that holds the points and a margin."""
    indices = grid.to_index(points)
    margin = (_MARGIN + 1 / _SAMPLES[grid.ndim]) * np.ptp(indices, axis=0) + 2
    return grid.to_world([indices.min(axis=0) - margin, indices.max(axis=0) + margin])


def _mask_source(mask: ImageLike, grid: Grid) -> Source:
    mask = as_image("mask", mask)
    if mask.shape != grid.shape:
        raise InputError(f"mask must have the reference image's spatial shape, {grid.shape}; got {mask.shape}.")
    return Source((mask != 0,), grid)


def _masked_window(mask: Source, progress: Progress) -> Grid:
    coarse = mask.read(mask.grid, spacing_for(mask.grid, _MOST_PIXELS[mask.grid.ndim]), progress, raw=True)
    hits = np.nonzero(coarse.pixels)
    if not hits[0].size:
        raise InputError("mask selects no pixel. Mark the part of the reference image to match, or give no mask.")
    ends = coarse.grid.to_world([[axis.min() - 1 for axis in hits], [axis.max() + 1 for axis in hits]])
    return window_of(mask.grid, ends) or mask.grid
