"""Scoring a transform by how well it lays one image on the other."""

import math
from collections.abc import Callable

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, Pixels, as_image
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.resampling.axes import ChannelAxis, spatial_axes
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform

_MOST_COMPARED_PIXELS = 2**18
_MOST_LOADED_PIXELS = 2**25
_FEWEST_PIXELS = 16


def image_grid(name: str, image: ImageLike, grid: Grid | None, ndim: int, channel_axis: ChannelAxis) -> Grid:
    """`grid`, once it is known to fit `image`, or else the image's own pixels."""
    shape = as_image(name, image).shape
    axes = spatial_axes(shape, ndim, channel_axis, grid)
    return grid or Grid([shape[axis] for axis in axes])


def photometric_score(
    images: tuple[ImageLike, ImageLike],
    grids: tuple[Grid, Grid],
    mask: ImageLike | None,
    channel_axis: ChannelAxis,
    *,
    correlation: bool,
    squared: bool,
) -> Callable[[Transform], float]:
    """The mean difference over the overlap inside `mask`, or one minus the size of the correlation there."""
    window = [slice(0, length) for length in grids[0].shape]
    if mask is not None:
        mask = _as_mask(mask, grids[0])
        window = _bounding_box(mask)
    compared = _thinned(window, _MOST_COMPARED_PIXELS)
    reference, grid = _load(images[0], grids[0], compared, channel_axis)
    loaded = _thinned([slice(0, length) for length in grids[1].shape], _MOST_LOADED_PIXELS)
    moving, moving_grid = _load(images[1], grids[1], loaded, channel_axis)
    if correlation or len(reference) != len(moving):
        reference, moving = reference.mean(axis=0, keepdims=True), moving.mean(axis=0, keepdims=True)
    if mask is not None:
        reference[:, ~mask[tuple(compared)]] = np.nan

    def score(transform: Transform) -> float:
        warped = warp(moving, transform, reference_grid=grid, moving_grid=moving_grid, cval=np.nan, channel_axis=0)
        overlap = np.isfinite(reference) & np.isfinite(warped)
        if np.count_nonzero(overlap) < _FEWEST_PIXELS:
            return math.inf
        fixed, moved = reference[overlap].astype(np.float64), warped[overlap].astype(np.float64)
        if not correlation:
            return float(np.mean(np.abs(fixed - moved) ** (2 if squared else 1)))
        fixed, moved = fixed - fixed.mean(), moved - moved.mean()
        size = np.linalg.norm(fixed) * np.linalg.norm(moved)
        return 1 - abs(float(fixed @ moved / size)) if size > 0 else 1.0

    return score


def _as_mask(mask: ImageLike, grid: Grid) -> Pixels:
    mask = as_image("mask", mask)
    if mask.shape != grid.shape:
        raise InputError(f"mask must have the reference image's spatial shape, {grid.shape}; got {mask.shape}.")
    chosen = np.asarray(mask != 0)
    if np.count_nonzero(chosen) < _FEWEST_PIXELS:
        raise InputError(f"mask selects {np.count_nonzero(chosen)} pixels; at least {_FEWEST_PIXELS} are needed.")
    return chosen


def _bounding_box(mask: Pixels) -> list[slice]:
    others = [tuple(set(range(mask.ndim)) - {axis}) for axis in range(mask.ndim)]
    return [slice(hit[0], hit[-1] + 1) for hit in (np.flatnonzero(mask.any(axis=axes)) for axes in others)]


def _thinned(window: list[slice], most_pixels: int) -> list[slice]:
    step = 1
    while math.prod(len(range(part.start, part.stop, step)) for part in window) > most_pixels:
        step += 1
    return [slice(part.start, part.stop, step) for part in window]


def _load(image: ImageLike, grid: Grid, window: list[slice], channel_axis: ChannelAxis) -> tuple[Pixels, Grid]:
    """The window as float32 (channels, *space), and its grid."""
    image = as_image("image", image)
    axes = spatial_axes(image.shape, grid.ndim, channel_axis, grid)
    cropped = np.moveaxis(image, axes, tuple(range(-grid.ndim, 0)))[(..., *window)]
    region = grid.region(window)
    return np.asarray(cropped).astype(np.float32, order="C").reshape(-1, *region.shape), region
