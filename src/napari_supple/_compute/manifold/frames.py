"""A stack as a table with a row for each frame."""

import math

import numpy as np

from napari_supple._compute.core.arrays import ImageLike, Pixels, as_image, check_fits_in_memory, is_lazy
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import split, thread_count

_PIXELS_PER_BLOCK = 4096
_VALUES_PER_BLOCK = 2**19
_BYTES_PER_READ = 2**27


def as_stack(stack: ImageLike) -> ImageLike:
    stack = as_image("stack", stack)
    if stack.ndim < 2 or len(stack) < 2:
        raise InputError(f"stack must hold at least 2 frames, along axis 0; got shape {stack.shape}.")
    return stack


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


def as_rows(stack: Pixels, mask: ImageLike | None = None) -> Pixels:
    """(T, P): the pixels of each frame that lie in `mask`, whose axes are a frame's first ones."""
    if mask is not None:
        chosen = np.asarray(as_image("mask", mask)) != 0
        if not chosen.ndim or chosen.shape != stack.shape[1 : 1 + chosen.ndim]:
            raise InputError(f"mask must have the shape of a frame, {stack.shape[1:]}; got {chosen.shape}.")
        if not chosen.any():
            raise InputError("mask selects no pixel.")
        stack = stack[:, chosen]
    return stack.reshape(len(stack), -1)


def pixel_blocks(rows: Pixels) -> list[slice]:
    """Ranges of pixels, to be taken over all frames at once, that keep every thread busy."""
    width, threads = max(_PIXELS_PER_BLOCK, _VALUES_PER_BLOCK // len(rows)), thread_count()
    if rows.size <= _VALUES_PER_BLOCK:
        return [slice(0, rows.shape[1])]
    return split(rows.shape[1], threads * math.ceil(rows.shape[1] / width / threads))
