"""Between an image as its file holds it and an image placed for a transform."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._compute.core.arrays import ImageLike, Pixels, is_lazy
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._workflows.jobs.cluster import on_cluster
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.settings import Job
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple.io.images.image import UNNAMED_AXES, named_axes
from napari_supple.io.units import length_factor, length_unit


def open_image(path: Path, job: Job) -> io.Image:
    """With its axes in the file's order."""
    stored = io.read_image(path, axes=job.axes, series=job.series)
    if job.channel_axis is None:
        return stored
    shown = stored.transposed()
    names = dict(zip(shown.axes, with_channels(shown, job.channel_axis).axes, strict=True))
    renamed = "".join(map(names.__getitem__, stored.axes))
    return stored if renamed == stored.axes else replace(stored.with_axes(renamed), axes_stated=len(renamed) < 4)


def with_channels(image: io.Image, channel_axis: int | None) -> io.Image:
    count = len(image.axes)
    if channel_axis is not None:
        check_integer(f"With axes {image.axes}, channel_axis", channel_axis, -count, count - 1)
    if channel_axis is None or image.axes[channel_axis] == "c":
        return image
    names = list("yx".rjust(count - 1, "?"))
    names.insert(channel_axis % count, "c")
    return image.with_axes(named_axes("".join(names)))


def note_image(outcome: Outcome, path: Path, image: io.Image) -> None:
    hints = (" Name them with --axes." * note.startswith(UNNAMED_AXES) for note in image.notes)
    outcome.note(f"{path.name}: {note}{hint}" for note, hint in zip(image.notes, hints, strict=True))


def open_mask(path: Path) -> Pixels:
    image = io.read_image(path)
    chosen = np.asarray(image.data) != 0
    return np.asarray(chosen[..., :3].any(axis=-1) if image.rgb else chosen)


def is_calibrated(grid: Grid) -> bool:
    return grid != Grid(grid.shape)


def in_unit(grid: Grid, unit: str | None) -> Grid:
    """A grid without a unit stays as it is."""
    if not (length_unit(grid.unit) and length_unit(unit)) or grid.unit == unit:
        return grid
    scale = np.diag([length_factor(grid.unit, unit)] * grid.ndim + [1])
    return Grid(grid.shape, affine=scale @ grid.affine, unit=unit)


def sub_grid(grid: Grid, axes: Sequence[int]) -> Grid:
    """Of some of its axes. Where the others are mixed into them, only their spacing is kept."""
    shape, rows = [grid.shape[axis] for axis in axes], [*axes, grid.ndim]
    if np.delete(grid.affine[:-1, list(axes)], axes, axis=0).any():
        return Grid(shape, grid.spacing[list(axes)], unit=grid.unit)
    return Grid(shape, affine=grid.affine[np.ix_(rows, rows)], unit=grid.unit)


def with_space(image: io.Image, axes: Sequence[int]) -> io.Image:
    """Renamed, if need be, so that `axes` are its last axes of space."""
    if [number for number, name in enumerate(image.axes) if name in "zyx"][-len(axes) :] == list(axes):
        return image
    space = dict(zip(axes, "zyx"[-len(axes) :], strict=True))
    kept = {number: name for number, name in enumerate(image.axes) if name in "tc" and number not in space}
    free = iter([name for name in "tc" if name not in kept.values()])
    return image.with_axes("".join((space | kept).get(number) or next(free, "?") for number in range(len(image.axes))))


def as_volume(image: io.Image, expected: Grid | None = None) -> io.Image:
    """With the axis before y as z, if the file leaves that open or the result has the shape of `expected`."""
    y, x = image.axes.index("y"), image.axes.index("x")
    if "z" in image.axes or y == 0:
        return image
    fits = expected and expected.shape == tuple(image.data.shape[axis] for axis in (y - 1, y, x))
    return with_space(image, (y - 1, y, x)) if fits or not image.axes_stated else image


def placed(image: io.Image, ndim: int, name: str) -> PlacedImage:
    """With `ndim` axes of space. For 2 of 3, each slice counts as a frame."""
    if image.grid.ndim < ndim:
        hint = " If one of them is z, name them with --axes." * (image.data.ndim - image.rgb > 2)
        raise InputError(f"A 3D image is needed, and {name} has axes {image.axes} of shape {image.data.shape}.{hint}")
    axes = [number for number, axis in enumerate(image.axes) if axis in "zyx"]
    grid = image.grid if image.grid.ndim == ndim else sub_grid(image.grid, (1, 2))
    return PlacedImage(image.levels, grid, tuple(axes[-ndim:]), image.rgb)


def like(image: io.Image, data: ImageLike, grid: Grid) -> io.Image:
    """`data` on `grid`, with the other axes of `image`."""
    if grid.ndim < image.grid.ndim:
        depth, affine = sub_grid(in_unit(image.grid, grid.unit), (0,)), np.eye(4)
        affine[0, [0, 3]], affine[1:, 1:] = depth.affine[0], grid.affine
        grid = Grid((*depth.shape, *grid.shape), affine=affine, unit=grid.unit)
    return replace(image, levels=(data,), grid=grid)


def ready(pixels: ImageLike, most_bytes: float) -> ImageLike:
    """In blocks for a cluster. Otherwise read whole if it is small, which saves building a graph."""
    if on_cluster() and not is_lazy(pixels):
        import dask.array as da

        return da.from_array(pixels, chunks="16MiB", name=False)
    return np.asarray(pixels) if not on_cluster() and pixels.nbytes <= most_bytes else pixels
