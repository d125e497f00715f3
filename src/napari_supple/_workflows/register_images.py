"""Register two placed images."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.registration.register import register_landmarks
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.registration.settings import PHOTOMETRIC_CRITERIA
from napari_supple._workflows.placed_image import PlacedImage

Region = Callable[[Grid], Flags]
"""Gives the mask of a region on any grid over the reference image."""

_MOST_PHOTOMETRIC_PIXELS = 2**23


def register_images(
    reference: PlacedImage,
    moving: PlacedImage,
    points: tuple[Floats, Floats],
    progress: Progress,
    *,
    region: Region | None = None,
    **options: Any,
) -> Registration:
    """`options` are those of `register_landmarks`. The photometric criteria compare `region`, on coarse levels."""
    options |= {"reference_grid": reference.grid, "moving_grid": moving.grid}
    if options.get("criterion") not in PHOTOMETRIC_CRITERIA:
        return register_landmarks(*points, progress=progress, **options)
    options["flow_step"] = options.get("flow_step") or float(moving.grid.spacing.min())
    for side, image in (("reference", reference), ("moving", moving)):
        level = image.finest_level_within(_MOST_PHOTOMETRIC_PIXELS)
        options[f"{side}_grid"], options[f"{side}_image"] = image.level_grid(level), image.channels_first()[level]
    mask = region and region(options["reference_grid"])
    found = register_landmarks(*points, progress=progress, channel_axis=0, mask=mask, **options)
    return replace(found, transform=replace(found.transform, reference_grid=reference.grid, moving_grid=moving.grid))
