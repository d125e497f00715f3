"""Warp a placed image, level by level."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, as_image, is_lazy
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.placed_image import PlacedImage

_MOST_BYTES_AT_ONCE = 2**30


def warp_image(
    image: PlacedImage, transform: Transform, grids: Sequence[Grid], progress: Progress, *, order: int, fill: float
) -> PlacedImage:
    """A level on each of `grids`, finest first. Lazy if the input is, or if the output is large."""

    def onto(grid: Grid) -> ImageLike:
        level = source_level(image, transform, grid)
        pixels, source_grid = as_image("The image", image.levels[level]), image.level_grid(level)
        n_bytes = pixels.nbytes / math.prod(source_grid.shape) * math.prod(grid.shape)
        if not is_lazy(pixels) and n_bytes > _MOST_BYTES_AT_ONCE:
            import dask.array as da

            whole = (*image.axes, len(image.shape))
            pixels = da.from_array(pixels, tuple(-1 if axis in whole else 1 for axis in range(pixels.ndim)), name=False)
        return warp(
            pixels,
            transform,
            reference_grid=grid,
            moving_grid=source_grid,
            order=order,
            cval=fill,
            channel_axis=image.channel_axes,
            progress=progress,
        )

    return replace(image, levels=tuple(map(onto, grids)), grid=grids[0])


def source_level(image: PlacedImage, transform: Transform, grid: Grid) -> int:
    """The coarsest level of `image` that is fine enough to be warped onto `grid`."""
    pixel_volume = abs(np.linalg.det(transform.matrix @ grid.affine))
    levels = reversed(range(len(image.levels)))
    return next((k for k in levels if abs(np.linalg.det(image.level_grid(k).affine)) <= 1.5 * pixel_volume), 0)
