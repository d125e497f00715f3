"""The public `refine_registration`."""

import math
from dataclasses import replace

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, ImageLike
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import Grid
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.matching.descent import descend
from napari_supple._compute.matching.overlap import read_overlap
from napari_supple._compute.matching.selection import select_matches
from napari_supple._compute.matching.sources import Source, sources_for
from napari_supple._compute.registration.match_fitting import FEWEST_MATCHES
from napari_supple._compute.registration.pairs import MOST_PAIRS, extent
from napari_supple._compute.registration.register import register_landmarks
from napari_supple._compute.registration.result import Registration
from napari_supple._compute.resampling.axes import ChannelAxis

_KEPT = "Kept the warp as it was: "
_SLACK = 0.0075
_SLACK_PIXELS = 5
"""A click may be this share of the image's diagonal off, or so many pixels, however well the clicks agree."""
_MANY_CLICKS = 15


def refine_registration(
    registration: Registration,
    reference_image: ImageLike,
    moving_image: ImageLike,
    *,
    reference_grid: Grid | None = None,
    moving_grid: Grid | None = None,
    channel_axis: ChannelAxis = None,
    mask: ImageLike | None = None,
    progress: Progress | None = None,
) -> Registration:
    """Add landmarks that are found in the images, starting from a rough registration, and fit again.

    Parameters
    ----------
    registration : Registration
        Its model, pins and other settings carry over. Its automatic pairs are replaced.
    reference_image, moving_image : array, or list of arrays
        NumPy, dask or zarr, or the levels of a pyramid, finest first. They may differ in stain, modality, channels,
        pixel size and extent. Large ones are read at a coarse level, or tile by tile.
    reference_grid, moving_grid : Grid, optional
        Where the (finest) pixels lie. They default to the transform's own, and then to pixels.
    channel_axis : int or sequence of int, optional
        Axes that are not space, as in `warp`. An image with no axis to spare is grey.
    mask : array, optional
        Of the reference image's spatial shape. Only its nonzero pixels are matched.
    progress : callable, optional
        `progress(done, total, stage)`; it may raise `Cancelled`.

    Returns
    -------
    Registration
        The clicked pairs, then the matches, which `automatic` marks. If the images hold nothing to match, or the
        clicks contradict the matches, it is `registration` with a first note that says so.

    Examples
    --------
    >>> from scipy.ndimage import gaussian_filter
    >>> image = gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 2)
    >>> rough = register_landmarks([[100, 100]], [[92, 99]])
    >>> refined = refine_registration(rough, image, -image[5:, 3:])
    >>> refined.transform([100, 100]).round().tolist()
    [95.0, 97.0]
    """
    if not isinstance(registration, Registration):
        raise InputError(
            f"registration must be a Registration, from register_landmarks; got {type(registration).__name__}."
        )
    start, progress = registration.transform, progress or silent
    sources = sources_for(start, (reference_image, moving_image), (reference_grid, moving_grid), channel_axis)
    clicked = ~registration.automatic
    trusted = clicked & (registration.weights > 0)
    clicks = registration.reference_points[trusted], registration.moving_points[trusted]
    with serial_blas():
        overlap = read_overlap(start, sources, mask, progress)
        if overlap is None:
            return _kept(registration, "under it the images do not overlap. Check the grids.")
        descent = descend(start, *overlap, clicks, progress)
        matches = None if descent is None else np.stack(select_matches(descent))
    if matches is None or matches.shape[1] < FEWEST_MATCHES:
        return _kept(registration, "near it the images hold nothing to match.")
    if np.count_nonzero(clicked) + matches.shape[1] > MOST_PAIRS:
        return _kept(registration, f"with the matches there would be more than {MOST_PAIRS} pairs.")
    refined = _refit(registration, clicked, matches, sources, progress)
    if reason := _objection(registration, refined, sources[1].grid):
        return _kept(registration, reason)
    return refined


def _kept(registration: Registration, reason: str) -> Registration:
    others = (note for note in registration.notes if not note.startswith(_KEPT))
    return replace(registration, notes=(_KEPT + reason, *others))


def _refit(
    registration: Registration, clicked: Flags, matches: Floats, sources: tuple[Source, Source], progress: Progress
) -> Registration:
    """With the same settings, but for a choice of smoothness that was made for the clicks alone."""
    settings, count = registration.settings, np.count_nonzero(clicked)
    pinned = np.isin(np.arange(len(clicked)), settings.pinned)[clicked]
    return register_landmarks(
        np.vstack([registration.reference_points[clicked], matches[0]]),
        np.vstack([registration.moving_points[clicked], matches[1]]),
        model=settings.model,
        squared=settings.squared,
        flow_step=settings.flow_step,
        walk=settings.walk,
        robust=settings.robust,
        cells=settings.cells,
        pinned=np.flatnonzero(pinned),
        automatic=count + np.arange(matches.shape[1]),
        reference_grid=sources[0].grid,
        moving_grid=sources[1].grid,
        progress=progress,
    )


def _objection(before: Registration, after: Registration, moving_grid: Grid) -> str | None:
    """The clicks are the only check that does not come from the images.

    They object to a miss far beyond their own scatter, and if they are many, to a smaller one that is no chance.
    """
    clicked = ~before.automatic
    judges = (before.weights[clicked] > 0) & np.isfinite(before.held_out_errors[clicked])
    if not judges.any():
        return None
    was, now = before.held_out_errors[clicked][judges], after.held_out_errors[: len(judges)][judges]
    pixel = moving_grid.spacing.max()
    slack = max(_SLACK * extent(moving_grid.corners()), _SLACK_PIXELS * pixel)
    losses = now - was
    chance = 2 * losses.std() / math.sqrt(len(losses)) if len(losses) >= _MANY_CLICKS else math.inf
    if np.median(now) <= 2 * np.median(was) + slack and losses.mean() <= max(chance, 0.05 * was.mean(), pixel / 4):
        return None
    unit = moving_grid.unit or "px"
    return (
        f"the clicks contradict the matches, which miss them by {now.mean():.3g} {unit} on average, "
        f"while they agree with each other to {was.mean():.3g} {unit}."
    )
