"""Supple's own record inside an image file, for what the format has no field for: rotation, unit, axis order."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from napari_supple._compute.core.errors import InputError
from napari_supple.io.images.image import Image, check_axes
from napari_supple.io.stored import GridRecord, Stored


class Calibration(Stored):
    KIND: ClassVar[str] = "calibration"
    VERSION: ClassVar[int] = 1

    shape: tuple[int, ...]
    axes: str
    grid: GridRecord
    rgb: bool
    time_step: float | None

    @classmethod
    def of(cls, image: Image) -> Self:
        grid = GridRecord.of(image.grid)
        return cls(shape=image.data.shape, axes=image.axes, grid=grid, rgb=image.rgb, time_step=image.time_step)


def record_of(image: Image) -> str:
    return Calibration.of(image).to_json().strip()


def restored(image: Image, text: object, *, has_spacing: bool = True, has_position: bool = False) -> Image:
    """`image` as it was written. A record that the file's own fields contradict is from before an edit, and ignored."""
    if not isinstance(text, str) or '"supple-calibration"' not in text:
        return image
    try:
        record = Calibration.parse(text.encode(), "Its calibration")
        check_axes(record.axes, record.shape)
        grid, lengths = record.grid.grid(), dict(zip(record.axes, record.shape, strict=True))
    except InputError as error:
        return replace(image, notes=(*image.notes, f"{error} It is ignored."))
    if any(image.length(axis) != lengths.get(axis, 1) for axis in "tczyx"):
        return image
    shared = min(grid.ndim, image.grid.ndim)
    if has_spacing and not np.allclose(grid.spacing[-shared:], image.grid.spacing[-shared:], rtol=1e-4, atol=0):
        return image
    if has_position and grid.ndim == image.grid.ndim:
        slack = 1e-5 * (np.abs(grid.corners()).max() + grid.spacing.min())
        if np.abs(grid.corners() - image.grid.corners()).max() > slack:
            return image
    levels, axes = image.levels, image.axes
    # Formats add and drop axes of length 1.
    for axis in set(axes) - set(record.axes):
        levels = tuple(level.squeeze(axes.index(axis)) for level in levels)
        axes = axes.replace(axis, "")
    for axis in set(record.axes) - set(axes):
        levels, axes = tuple(level[None] for level in levels), axis + axes
    order = [axes.index(axis) for axis in record.axes]
    levels = levels if axes == record.axes else tuple(level.transpose(order) for level in levels)
    return Image(levels, grid, record.axes, record.rgb, record.time_step)


def plain_placement(image: Image) -> tuple[dict[str, float], dict[str, float]]:
    """Spacing and origin by axis, for formats that hold no directions."""
    space = "zyx"[-image.grid.ndim :]
    spacing, origin = image.grid.spacing.tolist(), image.grid.origin.tolist()
    return dict(zip(space, spacing, strict=True)), dict(zip(space, origin, strict=True))
