"""An image file as a stack of frames."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from napari_supple import io
from napari_supple._compute.core.arrays import ImageLike
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._workflows.jobs.images import ready, sub_grid, with_channels
from napari_supple._workflows.jobs.kinds import kind_of
from napari_supple._workflows.jobs.settings import Job

_MOST_BYTES_READ_WHOLE = 2**28


@dataclass(frozen=True, eq=False)
class Stack:
    """`image` has its axes as napari shows them. `channel_axes` count the axes of `frames`, and `grid` is a frame's."""

    image: io.Image
    file_axes: str
    frame_axis: int
    channel_axes: tuple[int, ...]
    grid: Grid

    @classmethod
    def open(
        cls, path: Path, job: Job, frame_axis: int | str | None, spacing: tuple[float, ...] | None = None
    ) -> "Stack":
        if (kind := kind_of(path)) != "image":
            raise InputError(f"{path.name} is not an image: by its name and content it holds {kind} data.")
        stored = io.read_image(path, axes=job.axes, series=job.series)
        shown = stored.transposed()
        image = with_channels(shown, job.channel_axis)
        file_axes = "".join(image.axes[shown.axes.index(name)] for name in stored.axes)
        axis = _frame_axis(image, frame_axis, path.name)
        rest = image.axes[:axis] + image.axes[axis + 1 :]
        space = [name for name in rest if name in "zyx"]
        if len(space) > 1:
            names = "zyx"[-image.grid.ndim :]
            grid = image.grid if len(space) == len(names) else sub_grid(image.grid, [names.index(n) for n in space])
        else:  # The frames lie along y or x, so the axes were not what their names say.
            space = [name for name in rest if name != "c"]
            grid = Grid([image.length(name) for name in space])
        channels = tuple(number for number, name in enumerate(rest, 1) if name not in space)
        grid = grid if spacing is None else respaced(grid, spacing, grid.unit)
        return cls(image, file_axes, axis, channels, grid)

    @property
    def channel_axis(self) -> int | None:
        if len(self.channel_axes) > 1:
            raise InputError(f"An image with axes {self.image.axes} must have its frames along t for this job.")
        return self.channel_axes[0] if self.channel_axes else None

    def frames(self) -> ImageLike:
        """With the frames along axis 0."""
        return np.moveaxis(ready(self.image.data, _MOST_BYTES_READ_WHOLE), self.frame_axis, 0)

    def like(self, frames: ImageLike) -> io.Image:
        """`frames` with the file's axes and calibration."""
        image = replace(self.image, levels=(np.moveaxis(frames, 0, self.frame_axis),))
        return image.transposed(self.file_axes)


def respaced(grid: Grid, spacing: tuple[float, ...], unit: str | None) -> Grid:
    if len(spacing) not in (1, grid.ndim):
        raise InputError(f"--spacing needs one number, or one for each of {grid.ndim} axes; got {spacing}.")
    scale = np.diag([*np.divide(spacing, grid.spacing), 1])
    return Grid(grid.shape, affine=grid.affine @ scale, unit=unit)


def _frame_axis(image: io.Image, chosen: int | str | None, name: str) -> int:
    count = len(image.axes)
    if isinstance(chosen, int):
        check_integer(f"With axes {image.axes}, frame_axis", chosen, -count, count - 1)
        return chosen % count
    if chosen is not None:
        if chosen not in list(image.axes):
            raise InputError(f"--frame-axis must be a number or a letter of {image.axes}; got {chosen!r}.")
        return image.axes.index(chosen)
    for axis in "tz" if image.rgb else "tzc":
        if image.length(axis) > 1:
            return image.axes.index(axis)
    if image.axes[0] != "y":
        return 0
    raise InputError(f"{name} is one picture of shape {image.data.shape}, and this job needs a stack of frames.")
