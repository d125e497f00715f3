"""Reading just enough of an image: a part of it, at a coarse level, as one grey channel."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, Pixels, as_image
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid, check_grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.resampling.axes import ChannelAxis, spatial_axes
from napari_supple._compute.resampling.warp import grid_to_use
from napari_supple._compute.transforms.transform import Transform

_PIXELS_PER_TILE = 2**22
_EVENED = 0.7
"""The share of a grey value that is its rank, which is read from a table of so many steps between quantiles."""
_KNOTS, _STEPS = 17, 2**14
_FAINTEST_CHANNEL = 0.2
"""Of the strongest. A fainter one may be only noise, and is not raised to equal it."""


@dataclass(frozen=True, eq=False)
class Picture:
    """Grey float32 pixels of about unit spread, NaN where there are none."""

    pixels: Pixels
    grid: Grid


@dataclass(frozen=True, eq=False)
class Source:
    """The levels of an image, finest first, each as (*channels, *space)."""

    levels: tuple[ImageLike, ...]
    grid: Grid

    @classmethod
    def of(cls, side: str, image: ImageLike, grid: Grid | None, ndim: int, channel_axis: ChannelAxis) -> "Source":
        check_grid(f"{side}_grid", grid, ndim)
        levels = as_levels(f"{side}_image", image)
        shape = levels[0].shape
        if len(shape) == ndim:  # The channel axis is the other image's.
            channel_axis = None
        axes = spatial_axes(shape, ndim, channel_axis, grid)
        moved = tuple(np.moveaxis(level, axes, tuple(range(-ndim, 0))) for level in levels)
        return cls(moved, grid or Grid([shape[axis] for axis in axes]))

    @cached_property
    def grids(self) -> list[Grid]:
        return [self.grid.resized(level.shape[-self.grid.ndim :]) for level in self.levels]

    def read(self, window: Grid, spacing: float, progress: Progress = silent, *, raw: bool = False) -> Picture:
        """`window`, with pixels merged as long as they stay within `spacing`. `raw` is for masks: plain means."""
        allowed = 1.02 * np.maximum(spacing, self.grid.spacing)
        placed = zip(self.levels, self.grids, strict=True)
        level, grid = [entry for entry in placed if (entry[1].spacing <= allowed).all()][-1]
        box = _box(grid, window.corners())
        assert box is not None
        lengths = np.array([part.stop - part.start for part in box])
        factors = np.clip((allowed / grid.spacing).astype(int), 1, lengths)
        shape = lengths // factors
        box = [slice(part.start, part.start + int(length)) for part, length in zip(box, shape * factors, strict=True)]
        channels = _block_sums(level[(..., *box)], factors.tolist(), progress)
        return Picture(
            channels[0] / math.prod(factors.tolist()) if raw else _grey(channels),
            grid.region(box).resized(shape.tolist()),
        )


def as_levels(name: str, image: ImageLike) -> list[ImageLike]:
    """A pyramid is a list of arrays that shrink. Any other list is one array."""
    listed = not hasattr(image, "__array__") or hasattr(image, "shapes")  # napari's own list also acts as an array.
    if not (listed and hasattr(image, "__len__") and len(image) and np.ndim(image[0]) >= 2):
        return [as_image(name, image)]
    levels = [as_image(name, level) for level in image]
    shapes = [level.shape for level in levels]
    if len(levels) > 1 and len(set(shapes)) == 1:
        return [as_image(name, np.stack(levels))]
    if len(set(map(len, shapes))) > 1 or (np.diff(shapes, axis=0) > 0).any():
        raise InputError(f"The levels of {name} must have the same axes, and go from fine to coarse; got {shapes}.")
    return levels


def window_of(grid: Grid, points: Floats) -> Grid | None:
    """The box of pixels that holds `points`, as far as it is in the image."""
    box = _box(grid, points)
    return None if box is None else grid.region(box)


def _box(grid: Grid, points: Floats) -> list[slice] | None:
    indices = grid.to_index(points)
    starts = np.clip(np.floor(indices.min(axis=0) + 0.501), 0, grid.shape).astype(int)
    stops = np.clip(np.ceil(indices.max(axis=0) + 0.499), 0, grid.shape).astype(int)
    return list(map(slice, starts.tolist(), stops.tolist())) if (stops > starts).all() else None


def _block_sums(image: ImageLike, factors: list[int], progress: Progress) -> Pixels:
    """As (channels, *space). One tile is held at a time."""
    ndim = len(factors)
    shape = [length // factor for length, factor in zip(image.shape[-ndim:], factors, strict=True)]
    sums = np.empty((math.prod(image.shape[:-ndim]), *shape), np.float32)
    side = 2 ** int(math.log2(_PIXELS_PER_TILE) / ndim)
    steps = [max(1, side // factor) for factor in factors]
    tiles = list(
        product(*([slice(a, a + step) for a in range(0, n, step)] for n, step in zip(shape, steps, strict=True)))
    )
    for done, tile in enumerate(tiles):
        progress(done, len(tiles), "Reading the images")
        taken = [slice(part.start * factor, part.stop * factor) for part, factor in zip(tile, factors, strict=True)]
        block = np.asarray(image[(..., *taken)])
        for axis, factor in enumerate(factors, block.ndim - ndim):
            if factor > 1:
                phases = [block[(*[slice(None)] * axis, slice(first, None, factor))] for first in range(factor)]
                block = phases[0].astype(np.float32)
                with np.errstate(invalid="ignore"):
                    for phase in phases[1:]:
                        block += phase
        sums[(slice(None), *tile)] = block.reshape(-1, *block.shape[-ndim:])
    return sums


def _grey(channels: Pixels) -> Pixels:
    """The mean of the channels, each brought to a like spread."""
    channels[~np.isfinite(channels)] = np.nan
    sample = _sample(channels)
    if not sample.size:
        return np.full(channels.shape[1:], np.nan, np.float32)
    spreads = sample.std(axis=1)
    spreads = np.maximum(spreads, _FAINTEST_CHANNEL * spreads.max() or 1) * len(channels)
    grey = np.zeros(channels.shape[1:], np.float32)
    for channel, mean, spread in zip(channels, sample.mean(axis=1), spreads, strict=True):
        channel -= np.float32(mean)
        channel /= np.float32(spread)
        grey += channel
    return _evened(grey) if grey.ndim == 2 else grey


def _evened(grey: Pixels) -> Pixels:
    """Partly equalised, so that a dark stain does not drown the fainter structure. Volumes do better without."""
    sample = np.sort(_sample(grey[None])[0])
    knots = np.unique(sample[(np.linspace(0.005, 0.995, _KNOTS) * len(sample)).astype(int)])
    ranks = (np.searchsorted(sample, knots) + np.searchsorted(sample, knots, "right")) / len(sample) - 1
    if len(knots) == 1:
        return grey
    table = np.interp(np.linspace(knots[0], knots[-1], _STEPS + 1), knots, _EVENED * 3**0.5 * ranks).astype(np.float32)
    steps = (np.fmin(np.fmax(grey, float(knots[0])), float(knots[-1])) - float(knots[0])) * float(
        _STEPS / np.ptp(knots)
    )
    return np.asarray((1 - _EVENED) * grey + table.take(steps.astype(np.intp), mode="clip"))


def _sample(channels: Pixels) -> Floats:
    """As (channels, N), without missing pixels."""
    flat = channels.reshape(len(channels), -1)
    sample = flat[:, np.random.default_rng(0).integers(flat.shape[1], size=min(flat.shape[1], 20_000))]
    return np.asarray(sample[:, ~np.isnan(sample).any(axis=0)], np.float64)


def sources_for(
    transform: Transform,
    images: tuple[ImageLike, ImageLike],
    grids: tuple[Grid | None, Grid | None],
    channel_axis: ChannelAxis,
) -> tuple[Source, Source]:
    """The reference and the moving image, on the transform's grids unless others are given."""
    ndim, fitted = transform.ndim, (transform.reference_grid, transform.moving_grid)
    reference, moving = (
        Source.of(side, image, grid_to_use(f"{side}_grid", given, own, ndim), ndim, channel_axis)
        for side, image, given, own in zip(("reference", "moving"), images, grids, fitted, strict=True)
    )
    return reference, moving
