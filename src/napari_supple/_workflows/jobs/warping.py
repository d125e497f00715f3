"""Warping an image that came from a file, as the workbench warps a layer."""

import math
from dataclasses import replace
from pathlib import Path

import dask

from napari_supple import io
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import thread_count
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.jobs.images import like, ready
from napari_supple._workflows.jobs.outputs import save_image
from napari_supple._workflows.jobs.settings import Job
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.warp_images import source_level, warp_image

MOST_BYTES_READ_WHOLE = 2**26
_MOST_THREADS = 8


def warped_file(
    file: io.Image,
    image: PlacedImage,
    transform: Transform,
    grid: Grid,
    progress: Progress,
    order: int,
    cval: float | None,
) -> io.Image:
    """`image` is `file` in its place."""
    fill = image.background() if cval is None else cval
    level, levels = source_level(image, transform, grid), list(image.levels)
    growth = math.prod(grid.shape) / math.prod(image.level_grid(level).shape)
    levels[level] = ready(levels[level], MOST_BYTES_READ_WHOLE / max(growth, 1))
    warped = warp_image(replace(image, levels=tuple(levels)), transform, [grid], progress, order=order, fill=fill)
    return like(file, warped.levels[0], grid)


def save_warped(path: Path, warped: io.Image, job: Job, progress: Progress, order: int) -> None:
    """Each thread holds a block and its source, so on a machine with many cores their number sets the memory."""
    with dask.config.set(num_workers=dask.config.get("num_workers", None) or min(thread_count(), _MOST_THREADS)):
        save_image(path, warped, job, progress, labels=order == 0)
