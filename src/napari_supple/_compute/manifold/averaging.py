"""The public `average_frames`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, Pixels, float_limits, working_dtype
from napari_supple._compute.core.checks import as_floats, check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import run_tasks
from napari_supple._compute.manifold.embedding import Embedding
from napari_supple._compute.manifold.frames import as_rows, as_stack, load, pixel_blocks


def average_frames(
    stack: ImageLike,
    embedding: Embedding,
    *,
    n_average: int = 10,
    along: int | ArrayLike | None = None,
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
    along : int or (n_components,) array, optional
        Judge nearness on this one axis or direction alone, as the paper does with the axis of position.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    array
        Of the stack's shape and dtype. A boolean stack gives float32 shares.

    Examples
    --------
    >>> from napari_supple import embed_stack
    >>> stack = np.array([[0.0], [10.0], [1.0], [12.0]])
    >>> average_frames(stack, embed_stack(stack), n_average=2).ravel().tolist()
    [0.5, 11.0, 0.5, 11.0]
    """
    stack, progress = as_stack(stack), progress or silent
    if not isinstance(embedding, Embedding):
        raise InputError(f"embedding must be the result of embed_stack; got {type(embedding).__name__}.")
    if len(stack) != len(embedding.coordinates):
        raise InputError(f"The stack has {len(stack)} frames and the embedding {len(embedding.coordinates)}.")
    distinct = len(np.unique(embedding.first_copy))
    check_integer(f"With {distinct} distinct frames, n_average", n_average, 1, distinct)

    members = _members(_positions(embedding.coordinates, along), embedding.first_copy, n_average)
    real = np.dtype(np.float64) if n_average > 256 else working_dtype(stack.dtype)
    row_starts = np.arange(len(stack) + 1) * n_average
    summing = csr_array((np.ones(members.size, real), members.ravel(), row_starts), shape=(len(stack),) * 2)
    rows = as_rows(load(stack, progress))
    out = np.empty(rows.shape, np.float32 if stack.dtype == bool else stack.dtype)

    def average(pixels: slice) -> None:
        means = summing @ np.ascontiguousarray(rows[:, pixels], real)
        means /= n_average
        out[:, pixels] = (
            means if out.dtype.kind == "f" else np.clip(np.rint(means, out=means), *float_limits(out.dtype), out=means)
        )

    run_tasks(average, pixel_blocks(rows), progress, "Averaging frames")
    return out.reshape(stack.shape)


def _positions(coordinates: Floats, along: int | ArrayLike | None) -> Floats:
    n_axes = coordinates.shape[1]
    if along is None:
        return coordinates
    if np.ndim(along) == 0:
        check_integer(f"With {n_axes} axes, along", along, -n_axes, n_axes - 1)
        direction = np.eye(n_axes)[np.asarray(along)]
    else:
        direction = as_floats("along", along)
        if direction.shape != (n_axes,) or not np.isfinite(direction).all() or not direction.any():
            raise InputError(f"along must be an axis, or a direction of {n_axes} numbers; got {direction.tolist()}.")
    positions = coordinates @ direction[:, None]
    if not np.ptp(positions):
        raise InputError(f"The frames do not differ along {along!r}, so it cannot tell which are alike.")
    return np.asarray(positions)


def _members(positions: Floats, first_copy: Indices, count: int) -> Indices:
    """(T, count): each frame, then the nearest distinct frames that are not copies of it."""
    distinct = np.unique(first_copy)
    near = distinct[KDTree(positions[distinct]).query(positions, range(1, count + 1))[1]]
    others = np.take_along_axis(near, np.argsort(near == first_copy[:, None], axis=1, kind="stable"), axis=1)
    return np.column_stack([np.arange(len(positions)), others[:, : count - 1]])
