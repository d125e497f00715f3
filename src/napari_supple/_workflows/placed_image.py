"""An image that knows where it lies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, as_image, is_lazy
from napari_supple._compute.core.grid import Grid


@dataclass(frozen=True, eq=False)
class PlacedImage:
    """One array, or a pyramid with the finest first. If `rgb`, the last axis is colour.

    `grid` places the spatial `axes` of the finest level. All other axes are time or channels.
    """

    levels: tuple[ImageLike, ...]
    grid: Grid
    axes: tuple[int, ...]
    rgb: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the finest level, without the colour axis."""
        return tuple(self.levels[0].shape[: len(self.levels[0].shape) - self.rgb])

    @property
    def channel_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(len(self.levels[0].shape)) if axis not in self.axes)

    def level_grid(self, level: int) -> Grid:
        return self.grid.resized([self.levels[level].shape[axis] for axis in self.axes]) if level else self.grid

    def finest_level_within(self, n_pixels: float) -> int:
        """The finest level of at most `n_pixels` in space, or else the coarsest."""
        fitting = (level for level in range(len(self.levels)) if math.prod(self.level_grid(level).shape) <= n_pixels)
        return next(fitting, len(self.levels) - 1)

    def read(self, level: int, window: Sequence[slice], position: Sequence[float] | None = None) -> ImageLike:
        """A spatial `window` of a level, at the time and channel of `position`, an index into the finest level."""
        pixels = self.levels[level]
        index: list[int | slice] = [
            int(np.clip(round(at * length / finest), 0, length - 1))
            for at, length, finest in zip(position or (0,) * len(self.shape), pixels.shape, self.shape, strict=False)
        ]
        for axis, part in zip(self.axes, window, strict=True):
            index[axis] = part
        return pixels[tuple(index)]

    def channels_first(self, position: Sequence[float] | None = None) -> list[ImageLike]:
        """Each level at one time point, unread, with its colours or its one channel along axis 0."""
        lazy = PlacedImage(tuple(as_image("image", level) for level in self.levels), self.grid, self.axes, self.rgb)
        planes = (lazy.read(level, [slice(None)] * self.grid.ndim, position) for level in range(len(self.levels)))
        return [np.moveaxis(plane, -1, 0) if self.rgb else plane[None] for plane in planes]

    def background(self) -> float:
        """Zero, unless the image goes below it: in CT zero is water, and would frame a warped image in grey."""
        pixels = as_image("The image", self.levels[-1])
        if pixels.dtype.kind in "bu":
            return 0
        if is_lazy(pixels):
            pixels = np.asarray(pixels.blocks[tuple(count // 2 for count in pixels.numblocks)])
        return float(np.min(pixels, initial=0, where=np.isfinite(pixels)))
