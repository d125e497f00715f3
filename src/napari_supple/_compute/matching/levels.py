"""Two pictures at one resolution, and one round of comparing them."""

import math
from functools import cached_property

import numpy as np

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.matching.descriptors import describe
from napari_supple._compute.matching.filters import blur, shape_at, shrink
from napari_supple._compute.matching.scores import Box, cell_scores
from napari_supple._compute.matching.sources import Picture
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform

_CELL = 4
_MOST_CELLS = {2: 16_000, 3: 24_000}
_WINDOW = {2: 0.8, 3: 0.6}
"""Scores are pooled over this many cells."""
_SHARPNESS = 6.0
_DOUBT = 0.001
"""The odds left to every shift, since a cell may show something else in each picture."""


class Level:
    """The reference picture, described, and the moving one at a like resolution."""

    def __init__(self, reference: Picture, moving: Picture, mask: Picture | None, spacing: float, zoom: float) -> None:
        """`zoom` is a moving length over the reference length that it shows."""
        reference = shrink(reference, shape_at(reference.grid, spacing))
        self.moving = shrink(moving, shape_at(moving.grid, spacing * zoom))
        self.grid, self.spacing = reference.grid, spacing
        self._hidden = np.isnan(reference.pixels)
        if mask is not None:
            self._hidden |= ~(shrink(mask, self.grid.shape).pixels > 0.5)
        self.described = describe(np.where(self._hidden, np.float32(np.nan), reference.pixels))
        ndim = self.grid.ndim
        side = max(_CELL, math.ceil((reference.pixels.size / _MOST_CELLS[ndim]) ** (1 / ndim)))
        self.cell = tuple(min(side, length) for length in self.grid.shape)
        counts = np.floor_divide(self.grid.shape, self.cell)
        self.cells = self.grid.region([slice(0, end) for end in counts * self.cell]).resized(counts.tolist())

    def box(self, reach: int) -> Box:
        return Box(tuple(min(reach, (length - 1) // 2) for length in self.grid.shape))

    def laid_over(self, transform: Transform) -> Pixels:
        """The moving picture on the reference's pixels, described."""
        pixels = warp(
            self.moving.pixels, transform, reference_grid=self.grid, moving_grid=self.moving.grid, cval=np.nan
        )
        pixels[self._hidden] = np.nan
        return describe(pixels)

    def pooled(self, scores: Pixels, widen: float = 1) -> Pixels:
        """(N, shifts), from (*cells, shifts)."""
        return blur(scores, _WINDOW[self.grid.ndim] * widen, self.grid.ndim).reshape(-1, scores.shape[-1])

    def likeness(self, moved: Pixels, widen: float) -> Pixels:
        """Around each cell, about the correlation with the described moving picture."""
        both, own = (cell_scores(side, moved, self.cell, self.box(0)) for side in (self.described, moved))
        both, power = (self.pooled(scores, widen)[:, 0] for scores in (both, (own + self._power) / 2))
        return np.asarray(both / (power + 0.02 * power.mean() + 1e-12))

    @cached_property
    def _power(self) -> Pixels:
        return cell_scores(self.described, self.described, self.cell, self.box(0))


def odds_of(scores: Pixels) -> Pixels:
    odds = scores - scores.max(axis=1, keepdims=True)
    odds *= _SHARPNESS
    np.exp(odds, out=odds)
    odds += _DOUBT
    return np.asarray(odds)


def correlations(first: Pixels, second: Pixels) -> Floats:
    """Of each channel, where both pictures are present."""
    first, second = (side.reshape(len(side), -1) for side in (first, second))
    first = first * (second[0] != 0)
    products = (
        np.vecdot(left, right).astype(np.float64) for left, right in ((first, second), (first, first), (second, second))
    )
    return np.asarray(next(products) / np.sqrt(next(products) * next(products) + 1e-30))
