"""The public `average_frames`."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import ImageLike, Indices, Pixels, check_fits_in_memory, working_dtype
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import run_tasks
from napari_supple._compute.manifold.frames import as_rows, as_stack, load, pixel_blocks, to_dtype
from napari_supple._compute.manifold.result import Along, Embedding


def average_frames(
    stack: ImageLike,
    embedding: Embedding,
    *,
    n_average: int = 10,
    along: Along | None = None,
    progress: Progress | None = None,
) -> Pixels:
    """Replace each frame by the mean of the frames that lie nearest to it in the embedding.

    This is a way to view a stack. It flattens whatever the embedding, or the chosen axis, does not tell apart.

    Parameters
    ----------
    stack : array
        The embedded stack, or another with as many frames, such as a second channel.
    embedding : Embedding
    n_average : int
        Frames in each mean, the frame itself included. Duplicates share their noise, so they count once.
    along : str, int or (n_components,) array, optional
        Judge nearness on this feature, axis or direction alone, as the paper does with the axis of position.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    array
        Of the stack's shape and dtype. A boolean stack gives float32 shares. Frames left out stay as they are.

    Examples
    --------
    >>> from napari_supple import embed_stack
    >>> stack = np.array([[0.0], [10.0], [1.0], [12.0]])
    >>> average_frames(stack, embed_stack(stack), n_average=2).ravel().tolist()
    [0.5, 11.0, 0.5, 11.0]
    """
    stack, progress = embedded_frames(stack, embedding), progress or silent
    distinct = len(embedding.distinct)
    check_integer(f"With {distinct} distinct frames, n_average", n_average, 1, distinct)
    check_fits_in_memory(f"Averaging a stack of shape {stack.shape}", 2 * stack.nbytes, "Crop or bin it first.")
    members = _members(embedding, along, n_average)
    real = np.dtype(np.float64) if n_average > 256 else working_dtype(stack.dtype)
    row_starts = np.arange(len(stack) + 1) * n_average
    summing = csr_array((np.ones(members.size, real), members.ravel(), row_starts), shape=(len(stack),) * 2)
    rows = as_rows(load(stack, progress))
    out = np.empty(rows.shape, np.float32 if stack.dtype == bool else stack.dtype)

    def average(pixels: slice) -> None:
        means = summing @ np.ascontiguousarray(rows[:, pixels], real)
        means /= n_average
        out[:, pixels] = to_dtype(means, stack.dtype)

    run_tasks(average, pixel_blocks(rows), progress, "Averaging frames")
    return np.moveaxis(out.reshape(stack.shape), 0, embedding.settings.frame_axis)


def embedded_frames(stack: ImageLike, embedding: Embedding) -> ImageLike:
    """`stack` with its frames along axis 0, checked against the embedding."""
    if not isinstance(embedding, Embedding):
        raise InputError(f"embedding must be the result of embed_stack; got {type(embedding).__name__}.")
    stack = as_stack(stack, embedding.settings.frame_axis)
    if len(stack) != len(embedding.coordinates):
        raise InputError(f"The stack has {len(stack)} frames and the embedding {len(embedding.coordinates)}.")
    return stack


def _members(embedding: Embedding, along: Along | None, count: int) -> Indices:
    """(T, count): each frame, then the nearest distinct frames that are not copies of it."""
    positions = embedding.coordinates if along is None else embedding.values(along)[:, None]
    if isinstance(along, str) and along == "phase":
        positions = np.hstack([np.cos(positions), np.sin(positions)])
    used, distinct = np.flatnonzero(embedding.used), embedding.distinct
    if not np.ptp(positions[used], axis=0).any():
        raise InputError(f"The frames do not differ along {along!r}, so it cannot tell which are alike.")
    near = distinct[KDTree(positions[distinct]).query(positions[used], range(1, count + 1))[1]]
    others = np.take_along_axis(near, np.argsort(near == embedding.first_copy[used, None], 1, kind="stable"), axis=1)
    members = np.repeat(np.arange(len(positions))[:, None], count, axis=1)
    members[used, 1:] = others[:, : count - 1]
    return members
