"""Telling an image's spatial axes from its channel and time axes."""

from collections.abc import Sequence

import numpy as np

from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid

ChannelAxis = int | Sequence[int] | None

_MOST_CHANNELS_IF_UNSTATED = 8


def spatial_axes(shape: tuple[int, ...], ndim: int, channel_axis: ChannelAxis, grid: Grid | None) -> tuple[int, ...]:
    """The `ndim` axes of `shape` that are space.

    With axes to spare once `channel_axis` is set aside, a grid decides by its shape. Otherwise napari's rule
    holds: a last axis of 3 or 4 is colour, and leading axes are time or channels.
    """
    named = [] if channel_axis is None else np.atleast_1d(channel_axis).tolist()
    for axis in named:
        check_integer(f"For an image of shape {shape}, channel_axis", axis, -len(shape), len(shape) - 1)
    axes = tuple(axis for axis in range(len(shape)) if axis not in named and axis - len(shape) not in named)
    if len(axes) < ndim:
        raise InputError(
            f"A {ndim}D transform needs {ndim} spatial axes, but an image of shape {shape} "
            f"with channel_axis={channel_axis} has {len(axes)}."
        )
    runs = [axes[start : start + ndim] for start in range(len(axes) - ndim + 1)]
    if grid is not None:
        runs = [run for run in runs if tuple(shape[axis] for axis in run) == grid.shape]
        if not runs:
            raise InputError(
                f"An image of shape {shape} does not fit its grid, of shape {grid.shape}. Give the grid of "
                "this image (for another level of a pyramid, grid.resized(shape)), or set channel_axis."
            )
    if len(runs) == 1 or runs[-1][-1] != len(shape) - 1 or shape[-1] > _MOST_CHANNELS_IF_UNSTATED:
        return runs[-1]
    if shape[-1] in (3, 4) and min(shape[axis] for axis in runs[-2]) > 4:
        return runs[-2]
    if named:
        return runs[-1]
    raise InputError(
        f"It is not clear which {ndim} axes of an image of shape {shape} are space. "
        "Name the others, as in channel_axis=0 or channel_axis=(0, -1)."
    )
