"""Which frames of a stack can be compared, and in what form."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.core.arrays import Flags, ImageLike, Indices
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted, numbered
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.metrics.silhouettes import Silhouettes, are_filled
from napari_supple._compute.manifold.settings import SHAPE_METRICS, DistanceSettings
from napari_supple._compute.manifold.survey import survey

_FEWEST_PIXELS_TO_BE_BLANK = 16


@dataclass(frozen=True, eq=False)
class Screened:
    """`frames` are the usable ones, as silhouettes for a metric of shapes, and `numbers` their places in the stack.

    `first_copy` is an index into `frames`.
    """

    frames: Frames
    numbers: Indices
    first_copy: Indices
    mask: Flags | None
    silhouettes: Silhouettes | None
    notes: tuple[str, ...]


def screen(stack: ImageLike, settings: DistanceSettings, progress: Progress, *, keep_blank: bool = False) -> Screened:
    frames, mask, notes = Frames.of(stack), settings.region(stack.shape), []
    colour = settings.colour_axis(stack.shape)
    found = survey(frames, mask, progress)
    if found.broken.all():
        known = np.asarray(np.isfinite(frames.sample(16)).any(axis=0))
        if (inside := known if mask is None else known & mask).any() and not known.all():
            notes.append(f"Ignored: {counted(int((~known).sum()), 'pixel')} with no value.")
            mask, found = inside, survey(frames, inside, progress)
    if found.broken.any():
        notes.append(f"Left out for NaN or infinity: {numbered('frame', np.flatnonzero(found.broken))}.")
    usable, first_copy, silhouettes = ~found.broken, found.first_copy, None
    n_pixels = frames.frame_bytes // stack.dtype.itemsize if mask is None else mask.sum()
    blank = found.flat & usable
    is_shape = settings.metric in SHAPE_METRICS
    # Where no frame has any structure, their levels are what there is to compare.
    can_be_blank = n_pixels >= _FEWEST_PIXELS_TO_BE_BLANK and (usable & ~blank).sum() >= 2
    if blank.any() and can_be_blank and (is_shape or not keep_blank):
        notes.append(f"Left out as blank: {numbered('frame', np.flatnonzero(blank))}.")
        usable &= ~blank
    numbers = _at_least_two(np.flatnonzero(usable), notes)
    frames, first_copy = frames.subset(numbers), np.searchsorted(numbers, first_copy[numbers])
    if is_shape:
        silhouettes = Silhouettes.fit(frames.sample(16), colour, mask, settings.smoothing, settings.threshold)
        if silhouettes.threshold and settings.threshold is None and stack.dtype != bool:
            side = "at or below" if silhouettes.dark else "above"
            what = "pixels" if silhouettes.background is None else "differences from the background colour"
            notes.append(f"The silhouettes are the {what} {side} {silhouettes.threshold:.4g}.")
        frames = frames.mapped(silhouettes, progress, "Finding silhouettes")
        filled = frames.gathered(are_filled, progress, "Finding silhouettes")
        if not filled.all():
            notes.append(f"Left out for an empty silhouette: {numbered('frame', numbers[~filled])}.")
            numbers, frames = _at_least_two(numbers[filled], notes), frames.subset(filled)
        if stack.dtype != bool or not filled.all():
            first_copy = survey(frames, None, progress).first_copy
    return Screened(frames, numbers, first_copy, mask, silhouettes, tuple(notes))


def _at_least_two(numbers: Indices, notes: list[str]) -> Indices:
    if len(numbers) < 2:
        raise InputError(
            f"Only {counted(len(numbers), 'frame')} can be compared. {' '.join(notes)} "
            "Fill or mask pixels with no value, or change the threshold of silhouettes."
        )
    return numbers
