"""The public `warp_stack` and `warp_stack_points`: one transform for each frame."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats, ImageLike, Pixels, as_image, check_fits_in_memory, is_lazy
from napari_supple._compute.core.checks import as_floats, check_choice
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import run_tasks, serial_blas
from napari_supple._compute.core.wording import counted, numbered
from napari_supple._compute.resampling.axes import ChannelAxis, spatial_axes
from napari_supple._compute.resampling.pixel_map import PixelMap
from napari_supple._compute.resampling.warp import ORDERS, as_fill, grid_to_use
from napari_supple._compute.transforms.transform import Transform

_BYTES_PER_CHUNK = 2**25


def frame_axes(shape: tuple[int, ...], ndim: int, channel_axis: ChannelAxis, grid: Grid | None) -> tuple[int, ...]:
    """The spatial axes of a stack, whose axis 0 is the frame."""
    named = [] if channel_axis is None else np.atleast_1d(channel_axis).tolist()
    if 0 in named or -len(shape) in named:
        raise InputError(f"Axis 0 of a stack counts the frames, so channel_axis cannot be {channel_axis}.")
    return spatial_axes(shape, ndim, [0, *named], grid)


def check_result_fits(stack: ImageLike) -> None:
    if not is_lazy(stack):
        check_fits_in_memory("The aligned stack", stack.nbytes, "Pass a dask or zarr array to get a lazy one.")


def warp_stack(
    stack: ImageLike,
    transforms: Sequence[Transform],
    *,
    grid: Grid | None = None,
    order: int = 1,
    cval: float = 0,
    channel_axis: ChannelAxis = None,
    progress: Progress | None = None,
) -> ImageLike:
    """Warp each frame by its own transform, as for another channel or the labels of an aligned stack.

    Parameters
    ----------
    stack : array
        NumPy, dask or zarr, with the frames along axis 0.
    transforms : sequence of Transform
        One for each frame, such as `alignment.transforms`.
    grid : Grid, optional
        Where a frame's pixels lie, before and after. It defaults to the transforms' own, and then to pixels.
    order, cval, channel_axis, progress
        As in `warp`. Use order 0 for labels. `channel_axis` counts the axes of the whole stack.

    Returns
    -------
    array
        Of the same shape and dtype. A lazy dask array when the input is dask or zarr.

    Examples
    --------
    >>> steps = [Transform([[1, 0, 0], [0, 1, shift], [0, 0, 1]]) for shift in (0, 1)]
    >>> warp_stack(np.array([[[7, 0, 0]], [[0, 7, 0]]]), steps).tolist()
    [[[7, 0, 0]], [[7, 0, 0]]]
    """
    stack, transforms = as_image("stack", stack), _as_transforms(transforms)
    if stack.shape[:1] != (len(transforms),):
        raise InputError(
            f"A stack of shape {stack.shape} needs one transform for each frame along axis 0; got {len(transforms)}."
        )
    check_choice("order", order, ORDERS.values())
    ndim = transforms[0].ndim
    grid = grid_to_use("grid", grid, transforms[0].moving_grid, ndim)
    axes = frame_axes(stack.shape, ndim, channel_axis, grid)
    grid = grid or Grid([stack.shape[axis] for axis in axes])
    work = partial(_warp_frames, axes, grid, 0 if stack.dtype == bool else int(order), as_fill(cval, stack.dtype))
    check_result_fits(stack)
    if not is_lazy(stack):
        with serial_blas():
            return work(transforms, None, stack, progress or silent)

    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph

    most = max(1, _BYTES_PER_CHUNK * len(stack) // stack.nbytes)
    whole = stack.rechunk({0: min(max(stack.chunks[0]), most), **dict.fromkeys(axes, -1)})
    name, edges = f"warp-stack-{uuid4().hex}", np.cumsum((0, *whole.chunks[0]))
    tasks: dict[Any, Any] = {
        (name, *block): (partial(work, transforms[edges[block[0]] : edges[block[0] + 1]], 1), (whole.name, *block))
        for block in np.ndindex(whole.numblocks)
    }
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[whole])
    return da.Array(graph, name, whole.chunks, meta=np.empty((0,) * stack.ndim, stack.dtype))


def _warp_frames(
    axes: tuple[int, ...],
    grid: Grid,
    order: int,
    fill: Any,
    transforms: Sequence[Transform],
    threads: int | None,
    frames: Pixels,
    progress: Progress = silent,
) -> Pixels:
    from napari_supple._compute.resampling.resample import resample

    out, within, identity = np.empty(frames.shape, frames.dtype), tuple(a - 1 for a in axes), np.eye(len(axes) + 1)

    def warp_frame(frame: int) -> None:
        transform = transforms[frame]
        bends = transform.spline is not None and transform.spline.coefficients.any()
        if bends or not np.array_equal(transform.matrix, identity):
            out[frame] = resample(frames[frame], within, PixelMap.of(transform, grid, grid), order, fill, threads=1)
        else:
            out[frame] = frames[frame]

    run_tasks(warp_frame, range(len(frames)), progress, "Warping frames", threads=threads)
    return out


def warp_stack_points(points: ArrayLike, transforms: Sequence[Transform], *, to: str = "aligned") -> Floats:
    """Carry points between the frames as they were recorded and the aligned stack.

    Parameters
    ----------
    points : (N, 1 + D) array
        The frame number, then world coordinates.
    transforms : sequence of Transform
        One for each frame, such as `alignment.transforms`.
    to : {"aligned", "original"}
        Where to take them.

    Returns
    -------
    (N, 1 + D) array
        With the frame column unchanged. A point that cannot be taken out of a fold has NaN coordinates.

    Examples
    --------
    >>> steps = [Transform([[1, 0, 0], [0, 1, shift], [0, 0, 1]]) for shift in (0, 1)]
    >>> warp_stack_points([[1, 5, 5]], steps).tolist(), warp_stack_points([[1, 5, 5]], steps, to="original").tolist()
    ([[1.0, 5.0, 4.0]], [[1.0, 5.0, 6.0]])
    """
    points, transforms = as_floats("points", points), _as_transforms(transforms)
    check_choice("to", to, ("aligned", "original"))
    if points.shape[1:] != (width := transforms[0].ndim + 1,):
        raise InputError(f"points must have shape (N, {width}): the frame, then the coordinates; got {points.shape}.")
    if (bad := np.flatnonzero(~np.isin(points[:, 0], np.arange(len(transforms))))).size:
        raise InputError(
            f"The first column of points must be a frame number from 0 to {len(transforms) - 1}, "
            f"but is {points[bad[0], 0]:g} in {numbered('row', bad[:1])} ({counted(len(bad), 'such row')})."
        )
    order = np.argsort(points[:, 0], kind="stable")
    frames, starts = np.unique(points[order, 0].astype(int), return_index=True)
    for frame, rows in zip(frames, np.split(order, starts[1:]), strict=False):
        transform, own = transforms[frame], points[rows, 1:]
        points[rows, 1:] = transform(own) if to == "original" else transform.inverse(own, strict=False)
    return points


def _as_transforms(transforms: Sequence[Transform]) -> tuple[Transform, ...]:
    if not isinstance(transforms, Sequence) or not transforms or not all(isinstance(t, Transform) for t in transforms):
        raise InputError(
            "transforms must be a sequence with a Transform for each frame, such as alignment.transforms; "
            f"got {type(transforms).__name__}."
        )
    if len({transform.ndim for transform in transforms}) > 1:
        raise InputError("transforms mixes 2D and 3D transforms. Give those of one stack.")
    return tuple(transforms)
