"""Blurring and shrinking."""

import math
from collections.abc import Sequence

import numpy as np

from napari_supple._compute.core.arrays import Pixels
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.threads import run_tasks, split, thread_count
from napari_supple._compute.matching.sources import Picture

_FEWEST_VALUES_FOR_THREADS = 2**20


def blur(values: Pixels, sigma: float, ndim: int) -> Pixels:
    """A Gaussian along the first `ndim` axes, with zeros beyond the border."""
    taps = np.exp(-0.5 * (np.arange(3 * max(1, round(0.75 * sigma)) + 1) / sigma) ** 2)
    taps = (taps / (2 * taps.sum() - 1)).astype(np.float32)
    values = np.ascontiguousarray(values, np.float32)
    for axis in range(ndim):
        values = _blur_along(values, axis, taps)
    return values


def _blur_along(values: Pixels, axis: int, taps: Pixels) -> Pixels:
    from napari_supple._compute.matching.kernels import blur_lines

    lines, step = values.reshape(math.prod(values.shape[:axis]), -1), math.prod(values.shape[axis + 1 :])
    out = np.empty_like(lines)
    if values.size < _FEWEST_VALUES_FOR_THREADS:
        blur_lines(lines, step, taps, out)
    else:
        run_tasks(lambda part: blur_lines(lines[part], step, taps, out[part]), split(len(lines), thread_count()))
    return out.reshape(values.shape)


def shape_at(grid: Grid, spacing: float) -> list[int]:
    """The shape of `grid` with pixels of about `spacing`, or its own where they are larger."""
    return [max(1, round(n * min(1, own / spacing))) for n, own in zip(grid.shape, grid.spacing, strict=True)]


def spacing_for(grid: Grid, most_pixels: int) -> float:
    """The finest spacing at which `grid` has no more than so many pixels."""
    spacing = float(grid.spacing.min())
    while (count := math.prod(shape_at(grid, spacing))) > most_pixels:
        spacing *= max(1.01, (count / most_pixels) ** (1 / grid.ndim))
    return spacing


def shrink(picture: Picture, shape: Sequence[int]) -> Picture:
    """The same view in fewer pixels."""
    if tuple(shape) == picture.grid.shape:
        return picture
    missing = np.isnan(picture.pixels)
    if missing.any():
        shares = _resize((~missing).astype(np.float32), shape)
        pixels = _resize(np.where(missing, 0, picture.pixels), shape) / np.where(shares > 0.5, shares, np.nan)
    else:
        pixels = _resize(picture.pixels, shape)
    return Picture(pixels, picture.grid.resized(shape))


def _resize(pixels: Pixels, shape: Sequence[int]) -> Pixels:
    """With a tent as wide as two new pixels."""
    from scipy.sparse import csr_array

    for axis, (old, new) in enumerate(zip(pixels.shape, shape, strict=True)):
        if new != old:
            factor = old / new
            centres = (np.arange(new)[:, None] + 0.5) * factor - 0.5
            near = np.floor(centres).astype(np.intp) + np.arange(1 - math.ceil(factor), 1 + math.ceil(factor))
            weights = np.maximum(1 - np.abs(near - centres) / factor, 0)
            weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
            starts = np.arange(new + 1) * near.shape[1]
            matrix = csr_array((weights.ravel(), np.clip(near, 0, old - 1).ravel(), starts), shape=(new, old))
            moved = np.moveaxis(pixels, axis, 0)
            pixels = np.moveaxis((matrix @ moved.reshape(old, -1)).reshape(new, *moved.shape[1:]), 0, axis)
    return np.ascontiguousarray(pixels)
