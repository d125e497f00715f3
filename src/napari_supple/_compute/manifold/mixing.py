"""Weighted sums of frames, read a block at a time."""

import math

import numpy as np
from scipy.sparse import csc_array

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, check_fits_in_memory
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.frames import as_rows

_VALUES_PER_READ = 2**22


def mixed_frames(
    stack: ImageLike, images: Indices, frames: Indices, weights: Floats, count: int, progress: Progress
) -> Floats:
    """`count` images. Entry k of the three lists adds `weights[k]` times frame `frames[k]` to image `images[k]`."""
    n_pixels = math.prod(stack.shape[1:])
    check_fits_in_memory(f"Making {count} images of shape {stack.shape[1:]}", 20 * count * n_pixels, "Ask for fewer.")
    numbers, columns = np.unique(frames, return_inverse=True)
    mixing = csc_array((weights, (images, columns)), shape=(count, len(numbers)))
    needed, total = Frames(stack, numbers), np.zeros((count, n_pixels))
    for part in needed.parts(len(needed), _VALUES_PER_READ * stack.dtype.itemsize):
        progress(part.start, len(needed), "Averaging frames")
        shares = mixing[:, part].tocsr()
        touched = np.flatnonzero(np.diff(shares.indptr))
        total[touched] += shares[touched] @ as_rows(np.asarray(needed.block(part))).astype(np.float64)
    return total.reshape(count, *stack.shape[1:])
