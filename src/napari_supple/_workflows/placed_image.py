"""An image that knows where it lies."""

import math
from dataclasses import dataclass

from napari_supple._compute.core.arrays import ImageLike
from napari_supple._compute.core.grid import Grid


@dataclass(frozen=True, eq=False)
class PlacedImage:
    """One array, or a pyramid with the finest first. The axes are time or channels, then space, then colour if `rgb`.

    `grid` places the spatial axes of the finest level.
    """

    levels: tuple[ImageLike, ...]
    grid: Grid
    rgb: bool = False

    @property
    def n_leading(self) -> int:
        return len(self.levels[0].shape) - self.grid.ndim - self.rgb

    @property
    def channel_axes(self) -> tuple[int, ...]:
        return (*range(self.n_leading), *[-1] * self.rgb)

    def level_grid(self, level: int) -> Grid:
        return self.grid.resized(self.levels[level].shape[self.n_leading :][: self.grid.ndim])

    def finest_level_within(self, n_pixels: float) -> int:
        """The finest level of at most `n_pixels` in space, or else the coarsest."""
        fitting = (level for level in range(len(self.levels)) if math.prod(self.level_grid(level).shape) <= n_pixels)
        return next(fitting, len(self.levels) - 1)
