"""The public `place_frames` and `image_at`: from an image to a point of an embedding, and back."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, Pixels, as_image
from napari_supple._compute.core.checks import as_floats, check_finite_rows, check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import split
from napari_supple._compute.manifold.averaging import embedded_frames
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.comparison import Comparison
from napari_supple._compute.manifold.frames import to_dtype
from napari_supple._compute.manifold.locally_linear import mixing_weights
from napari_supple._compute.manifold.mixing import mixed_frames
from napari_supple._compute.manifold.remapping import maps_from, warped
from napari_supple._compute.manifold.result import Embedding
from napari_supple._compute.manifold.screening import screen
from napari_supple._compute.manifold.settings import SAVED_FUNCTION

_DISTANCES_AT_ONCE = 2**23


def place_frames(stack: ImageLike, embedding: Embedding, new: ImageLike, *, progress: Progress | None = None) -> Floats:
    """Where new frames lie in an embedding, which does not move.

    Each goes to the mix of its nearest frames' points that best matches its distances to them.

    Parameters
    ----------
    stack : array
        The embedded stack.
    embedding : Embedding
    new : array
        One frame, or a stack of them with the same frame axis. For precomputed distances, their rows.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    (n_components,) or (N, n_components) array
        NaN for a frame with NaN or an empty silhouette.

    Examples
    --------
    >>> from napari_supple import embed_stack
    >>> stack = np.arange(11.0)[:, None]
    >>> place_frames(stack, embed_stack(stack, n_components=1), [6.5]).round(1).tolist()
    [1.5]
    """
    stack, new, progress = embedded_frames(stack, embedding), as_image("new", new), progress or silent
    settings, single = embedding.settings, new.ndim == stack.ndim - 1
    frames = new[None] if single or new.ndim != stack.ndim else np.moveaxis(new, settings.frame_axis, 0)
    if frames.shape[1:] != stack.shape[1:]:
        raise InputError(f"new must be a frame of shape {stack.shape[1:]}, or a stack of them; got {new.shape}.")
    if settings.metric == SAVED_FUNCTION:
        raise InputError("This embedding was made with a function as its metric, which a file cannot hold.")
    # Noise adds alike to a new frame's distances from all others, which leaves the mix as it is.
    plain = replace(settings, metric="euclidean") if settings.metric == "noise-robust" else settings
    comparison = Comparison(stack, plain, progress)
    points = np.full((len(frames), embedding.coordinates.shape[1]), np.nan)
    count = min(embedding.neighbors.shape[1], len(comparison))
    for part in split(len(frames), len(frames) * len(comparison) // _DISTANCES_AT_ONCE):
        if settings.metric == "precomputed":
            distances = np.abs(as_floats("new", frames[part])[:, comparison.numbers])
        else:
            distances = comparison.from_new(Frames.of(frames[part]), progress)
        for row in np.flatnonzero(np.isfinite(distances).all(axis=1)):
            progress(part.start + int(row), len(frames), "Placing frames")
            nodes = np.sort(np.argpartition(distances[row], count - 1)[:count])
            to_nodes = distances[row, nodes]
            if to_nodes.min() <= 1e-3 * to_nodes.max():
                weights = np.eye(count)[np.argmin(to_nodes)]
            else:
                weights = mixing_weights(to_nodes[None], comparison.among(nodes, silent)[None])[0]
            points[part.start + row] = weights @ embedding.coordinates[comparison.numbers[nodes]]
    return points[0] if single else points


def image_at(
    stack: ImageLike,
    embedding: Embedding,
    points: ArrayLike,
    *,
    n_average: int = 8,
    progress: Progress | None = None,
) -> Pixels:
    """An image for any point of an embedding: a mean of the nearest frames, weighted by nearness.

    With the affine metric, the frames are first warped to their mean pose by the fitted maps, so that two shapes
    blend into one between them, not into a double exposure.

    Parameters
    ----------
    stack : array
        The embedded stack. Unless the metric is "affine", another with as many frames will do.
    embedding : Embedding
    points : (n_components,) or (N, n_components) array
    n_average : int
        Frames in each mean. Their weights fall to 0 at the next one, so the image changes smoothly with the point.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    array
        A frame, or for N points a stack with the same frame axis. It has the stack's dtype; booleans give shares.
    """
    stack, progress = embedded_frames(stack, embedding), progress or silent
    given, n_axes, distinct = as_floats("points", points), embedding.coordinates.shape[1], embedding.distinct
    if given.ndim not in (1, 2) or given.shape[-1] != n_axes or not given.size:
        raise InputError(f"points must have shape ({n_axes},) or (N, {n_axes}); got {given.shape}.")
    check_finite_rows("points", where := np.atleast_2d(given))
    check_integer("n_average", n_average, 1)
    count = min(n_average, len(distinct))
    gaps, nodes = KDTree(embedding.coordinates[distinct]).query(where, range(1, count + 2))
    reach = np.where(np.isfinite(gaps[:, -1:]), gaps[:, -1:], 2 * gaps[:, -2:-1])
    weights = 1 - (gaps[:, :-1] / np.maximum(reach, np.finfo(float).tiny)) ** 2 + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    frames = distinct[nodes[:, :-1]]
    if embedding.settings.metric == "affine":
        images = _posed_means(stack, embedding, frames, weights, progress)
    else:
        rows = np.repeat(np.arange(len(where)), count)
        images = mixed_frames(stack, rows, frames.ravel(), weights.ravel(), len(where), progress)
    images = to_dtype(images, stack.dtype)
    return images[0] if given.ndim == 1 else np.moveaxis(images, 0, embedding.settings.frame_axis)


def _posed_means(
    stack: ImageLike, embedding: Embedding, frames: Indices, weights: Floats, progress: Progress
) -> Floats:
    settings = embedding.settings
    screened, colour = screen(stack, settings, progress), settings.colour_axis(stack.shape)
    if not np.isin(frames, screened.numbers).all():
        raise InputError(f"With the affine metric, stack must be the embedded one. {' '.join(screened.notes)}")
    images = np.zeros((len(frames), *stack.shape[1:]))
    for index, (numbers, shares) in enumerate(zip(frames, weights, strict=True)):
        progress(index, len(frames), "Blending frames")
        places, order = np.searchsorted(screened.numbers, numbers), np.argsort(numbers)
        maps = maps_from(screened, places[0], places[order], settings, silent)
        from_mean = np.linalg.inv(_mean_map(maps, shares[order], screened.frames.subset(places[:1]).sample(1)[0]))
        for number, share, matrix in zip(numbers[order], shares[order], maps, strict=True):
            images[index] += share * warped(np.asarray(stack[number]), matrix @ from_mean, colour)
    return images


def _mean_map(maps: Floats, weights: Floats, shape: Pixels) -> Floats:
    """Turns, stretches and the paths of the shape's centre are averaged apart: a mean of matrices would shrink it."""
    linear, centre = (
        maps[:, :2, :2],
        np.append(np.argwhere(np.squeeze(shape) if shape.ndim > 2 else shape).mean(axis=0), 1),
    )
    turns = np.arctan2(linear[:, 1, 0] - linear[:, 0, 1], linear[:, 0, 0] + linear[:, 1, 1])

    def rotation(angle: float) -> Floats:
        return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

    stretches = [rotation(-turn) @ matrix for turn, matrix in zip(turns, linear, strict=True)]
    mean = rotation(float(weights @ turns)) @ np.average(stretches, axis=0, weights=weights)
    return affine_from(mean, (weights @ (maps @ centre))[:2] - mean @ centre[:2])
