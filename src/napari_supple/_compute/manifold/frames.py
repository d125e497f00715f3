"""A stack as a table with a row for each frame."""

import math

import numpy as np
from numpy.typing import DTypeLike

from napari_supple._compute.core.arrays import (
    Flags,
    Floats,
    ImageLike,
    Pixels,
    as_image,
    check_fits_in_memory,
    float_limits,
    is_lazy,
)
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import split, thread_count

_PIXELS_PER_BLOCK = 4096
_VALUES_PER_BLOCK = 2**19
_BYTES_PER_READ = 2**27


def as_stack(stack: ImageLike, frame_axis: int = 0) -> ImageLike:
    """The stack with its frames along axis 0."""
    stack = as_image("stack", stack)
    if stack.ndim >= 2:
        check_integer(f"With shape {stack.shape}, frame_axis", frame_axis, -stack.ndim, stack.ndim - 1)
    if stack.ndim < 2 or stack.shape[frame_axis] < 2:
        raise InputError(f"stack must hold at least 2 frames, along axis {frame_axis}; got shape {stack.shape}.")
    return np.moveaxis(stack, frame_axis, 0)


def load(stack: ImageLike, progress: Progress) -> Pixels:
    """The stack in memory, in its own dtype."""
    if not is_lazy(stack):
        return np.asarray(stack)
    check_fits_in_memory(f"A stack of shape {stack.shape}", stack.nbytes, "Crop or bin it first.")
    loaded = np.empty(stack.shape, stack.dtype)
    edges = np.cumsum((0, *stack.chunks[0]))
    for chunks in split(len(edges) - 1, math.ceil(stack.nbytes / _BYTES_PER_READ)):
        frames = slice(edges[chunks.start], edges[chunks.stop])
        progress(int(frames.start), len(stack), "Reading frames")
        loaded[frames] = stack[frames].compute()
    return loaded


def as_rows(stack: Pixels, mask: Flags | None = None) -> Pixels:
    """(T, P): the pixels of each frame that lie in `mask`, which has a frame's shape."""
    rows = stack.reshape(len(stack), -1)
    return rows if mask is None else np.compress(mask.ravel(), rows, axis=1)


def to_dtype(values: Floats, dtype: DTypeLike) -> Pixels:
    """Computed values in a stack's dtype, or as float32 shares for a boolean one. `values` may be overwritten."""
    if np.dtype(dtype).kind in "ui":
        values = np.clip(np.rint(values, out=values), *float_limits(dtype), out=values)
    return values.astype(np.float32 if np.dtype(dtype).kind == "b" else dtype, copy=False)


def pixel_blocks(rows: Pixels) -> list[slice]:
    """Ranges of pixels, to be taken over all frames at once, that keep every thread busy."""
    width, threads = max(_PIXELS_PER_BLOCK, _VALUES_PER_BLOCK // len(rows)), thread_count()
    if rows.size <= _VALUES_PER_BLOCK:
        return [slice(0, rows.shape[1])]
    return split(rows.shape[1], threads * math.ceil(rows.shape[1] / width / threads))
