"""Register two placed images and warp one onto the other."""

import math
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, as_image, is_lazy
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.register import register_landmarks
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.registration.settings import PHOTOMETRIC_CRITERIA
from napari_supple._compute.resampling.warp import warp
from napari_supple._compute.transforms.transform import Transform
from napari_supple._workflows.placed_image import PlacedImage

_MOST_BYTES_AT_ONCE = 2**30
_MOST_PHOTOMETRIC_PIXELS = 2**23


@dataclass(frozen=True, eq=False)
class RegisteredPair:
    registration: Registration
    warped: PlacedImage


def register_images(
    reference: PlacedImage,
    moving: PlacedImage,
    points: tuple[Floats, Floats],
    progress: Progress,
    *,
    order: int = 1,
    **options: Any,
) -> RegisteredPair:
    """`options` are those of `register_landmarks`."""
    options |= {"reference_grid": reference.grid, "moving_grid": moving.grid}
    if options.get("criterion") in PHOTOMETRIC_CRITERIA:
        options.setdefault("flow_step", float(moving.grid.spacing.min()))
        for side, image in (("reference", reference), ("moving", moving)):
            level = image.finest_level_within(_MOST_PHOTOMETRIC_PIXELS)
            options[f"{side}_grid"], options[f"{side}_image"] = (
                image.level_grid(level),
                _channels_first(image, level),
            )
        options["channel_axis"] = 0
    registration = register_landmarks(*points, progress=progress, **options)
    fill = _background(moving)
    levels = tuple(
        _warp_onto(reference.level_grid(level), moving, registration.transform, order, fill, progress)
        for level in range(len(reference.levels))
    )
    return RegisteredPair(registration, PlacedImage(levels, reference.grid, moving.rgb))


def _background(image: PlacedImage) -> float:
    """Zero, unless the image goes below it: in CT zero is water, and would frame the result in grey."""
    pixels = as_image("The moving image", image.levels[-1])
    if pixels.dtype.kind in "bu":
        return 0
    sample = np.asarray(pixels.blocks[tuple(count // 2 for count in pixels.numblocks)]) if is_lazy(pixels) else pixels
    return float(np.min(sample, initial=0, where=np.isfinite(sample)))


def _channels_first(image: PlacedImage, level: int) -> ImageLike:
    """The colours of the first time point, or its one channel, along axis 0."""
    pixels = as_image("image", image.levels[level])[(0,) * image.n_leading]
    return np.moveaxis(pixels, -1, 0) if image.rgb else pixels[None]


def _warp_onto(
    grid: Grid, moving: PlacedImage, transform: Transform, order: int, fill: float, progress: Progress
) -> ImageLike:
    """From the coarsest level of `moving` that is fine enough. Lazy if the input is, or if the output is large."""
    pixel_volume = abs(np.linalg.det(transform.matrix @ grid.affine))
    fine_enough = (
        level
        for level in reversed(range(len(moving.levels)))
        if abs(np.linalg.det(moving.level_grid(level).affine)) <= 1.5 * pixel_volume
    )
    level = next(fine_enough, 0)
    pixels, source_grid = as_image("The moving image", moving.levels[level]), moving.level_grid(level)
    if (
        not is_lazy(pixels)
        and pixels.nbytes / math.prod(source_grid.shape) * math.prod(grid.shape) > _MOST_BYTES_AT_ONCE
    ):
        pixels = da.from_array(pixels, (1,) * moving.n_leading + pixels.shape[moving.n_leading :], name=False)
    return warp(
        pixels,
        transform,
        reference_grid=grid,
        moving_grid=source_grid,
        order=order,
        cval=fill,
        channel_axis=moving.channel_axes,
        progress=progress,
    )
