"""The public `gate_frames`."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, Pixels
from napari_supple._compute.core.checks import check_integer
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.averaging import embedded_frames
from napari_supple._compute.manifold.frames import to_dtype
from napari_supple._compute.manifold.mixing import mixed_frames
from napari_supple._compute.manifold.result import Along, Embedding

_USUAL_BINS, _MOST_USUAL_BINS = 12, 50


@dataclass(frozen=True, eq=False)
class Gated:
    """One image for each bin of an axis or of the phase.

    Attributes
    ----------
    stack : array
        With the axes and dtype of the input, and the bins along its frame axis.
    centres : (n_bins,) array
        The value at the middle of each bin.
    members : tuple of int arrays
        The frames averaged in each bin.
    notes : tuple of str
    """

    stack: Pixels = field(repr=False)
    centres: Floats = field(repr=False)
    members: tuple[Indices, ...] = field(repr=False)
    notes: tuple[str, ...]


def gate_frames(
    stack: ImageLike,
    embedding: Embedding,
    *,
    along: Along = "phase",
    n_bins: int | None = None,
    n_average: int | None = 10,
    near: int | None = None,
    frames: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Gated:
    """Bin the frames by phase, or along an axis, and average each bin: one clean cycle from many.

    Outliers and duplicates are not used.

    Parameters
    ----------
    stack : array
        The embedded stack, or another with as many frames.
    embedding : Embedding
    along : str, int or (n_components,) array
        The name of one of `embedding.features`, an axis or a direction.
    n_bins : int, optional
        By default as many as a cycle has frames, up to 50, or else 12.
    n_average : int or None
        The most frames in a bin. Those closest in time to `near` are taken, since a drift would blur the mean of
        all. None takes all.
    near : int, optional
        A frame. By default the middle of the steadiest stretch.
    frames : int array, optional
        Use only these frames.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.
    """
    stack = embedded_frames(stack, embedding)
    values, is_phase = embedding.values(along), isinstance(along, str) and along == "phase"
    if n_bins is None:
        n_bins = min(round(embedding.period), _MOST_USUAL_BINS) if is_phase and embedding.period else _USUAL_BINS
    check_integer("n_bins", n_bins, 1, max(len(stack), _MOST_USUAL_BINS))
    if n_average is not None:
        check_integer("n_average", n_average, 1)
    if near is not None:
        check_integer(f"With {len(stack)} frames, near", near, 0, len(stack) - 1)
    usable = embedding.distinct[~embedding.outliers[embedding.distinct]]
    if frames is not None:
        usable = np.intersect1d(usable, embedding.first_copy[frame_numbers(frames, len(stack))])
    if len(usable) < 2 or not np.ptp(values[usable]):
        raise InputError(f"The {len(usable)} usable frames do not differ along {along!r}, so they cannot be binned.")
    low, high = (0, 2 * np.pi) if is_phase else (values[usable].min(), values[usable].max())
    places = (values[usable] - low) / (high - low) * n_bins
    bins = np.minimum(places.astype(np.intp), n_bins - 1)
    if near is None:
        near = _steadiest(embedding, usable, n_bins * (n_average or len(usable)))
    members, empty = [], []
    for index in range(n_bins):
        inside = usable[bins == index]
        if not inside.size:
            gaps = np.abs(places - index - 0.5)
            inside = usable[[np.argmin(np.minimum(gaps, n_bins - gaps) if is_phase else gaps)]]
            empty.append(index)
        members.append(np.sort(inside[np.argsort(np.abs(inside - near), kind="stable")[:n_average]]))
    counts = np.array([len(inside) for inside in members])
    images, weights = np.repeat(np.arange(n_bins), counts), np.repeat(1 / counts, counts)
    means = mixed_frames(stack, images, np.concatenate(members), weights, n_bins, progress or silent)
    return Gated(
        np.moveaxis(to_dtype(means, stack.dtype), 0, embedding.settings.frame_axis),
        low + (np.arange(n_bins) + 0.5) * (high - low) / n_bins,
        tuple(members),
        (f"No frame falls in {numbered('bin', empty)}, so the nearest is shown. Use fewer bins.",) if empty else (),
    )


def frame_numbers(frames: ArrayLike, count: int) -> Indices:
    numbers = np.asarray(frames)
    if numbers.dtype == bool and numbers.shape == (count,):
        return np.flatnonzero(numbers)
    if numbers.ndim != 1 or numbers.dtype.kind not in "ui" or not ((numbers >= 0) & (numbers < count)).all():
        raise InputError(f"frames must list whole numbers from 0 to {count - 1}; got {numbers!r}.")
    return numbers.astype(np.intp)


def _steadiest(embedding: Embedding, usable: Indices, length: int) -> int:
    """The middle of the run of `length` frames that spreads least."""
    length, points = min(length, len(usable)), embedding.principal_components[usable]
    sums = np.cumsum(np.pad(np.column_stack([points, np.vecdot(points, points)]), ((1, 0), (0, 0))), axis=0)
    means = (sums[length:] - sums[:-length]) / length
    return int(usable[np.argmin(means[:, -1] - np.vecdot(means[:, :-1], means[:, :-1])) + length // 2])
