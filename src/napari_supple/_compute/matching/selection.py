"""From a fitted warp to well-spread matches that hold both ways."""

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels
from napari_supple._compute.matching.descent import Descent
from napari_supple._compute.matching.levels import odds_of
from napari_supple._compute.matching.scores import cell_scores

_MOST_MATCHES = {2: 700, 3: 1400}
_REACH = {2: 2, 3: 1}
_SPREAD = 1.0
_AGREE = 0.35
"""In pixels, between the forward and the backward match."""
_NEAR = 0.7
_SURE = 0.15
"""The share of the variance along one axis that a cell's scores must remove."""
_REGION, _WIDE_REGION = 2.5, 9
_ALIKE = 0.45
"""Of the better regions' likeness. Below it, the pictures show different things there."""
_BEYOND_CHANCE = 0.5
_OWN = 1.5
"""Undoes the shrinking of a cell's own shift towards the warp."""


def select_matches(descent: Descent) -> tuple[Floats, Floats]:
    """Reference and moving points."""
    level, transform = descent.level, descent.transform
    ndim = transform.ndim
    box, moved = level.box(_REACH[ndim]), level.laid_over(transform)
    moved[0] *= descent.polarity
    shifts, sureness = [], []
    for way in ("forward", "backward"):
        odds = odds_of(level.pooled(cell_scores(level.described, moved, level.cell, box, way)))
        shift, gain = box.pulls(odds, np.zeros((ndim, len(odds))), _SPREAD)
        shifts.append(shift.T)
        sureness.append(np.trace(gain))
    shift, sure = np.mean(shifts, axis=0), np.min(sureness, axis=0)
    good = np.flatnonzero(
        (np.linalg.norm(shifts[0] - shifts[1], axis=1) < _AGREE)
        & (np.linalg.norm(shift, axis=1) < _NEAR)
        & (sure > _SURE)
        & _in_common(descent, moved)
    )
    good = good[np.argsort(-sure[good], kind="stable")]
    reference = level.cells.to_world(np.column_stack(np.unravel_index(good, level.cells.shape)))
    chosen = _spread_out(reference @ level.grid.frame, _MOST_MATCHES[ndim])
    reference = reference[chosen]
    moving = transform(reference + _OWN * shift[good[chosen]] @ level.grid.affine[:-1, :-1].T)
    inside = level.moving.grid.contains(moving)
    return reference[inside], moving[inside]


def _in_common(descent: Descent, moved: Pixels) -> Flags:
    """Cells whose region shows the same thing in both pictures.

    A supple warp finds chance matches anywhere, so a modest likeness counts only if it was there before the fit.
    """
    level = descent.level
    before, after = level.likeness(descent.unfitted, _WIDE_REGION), level.likeness(moved, _REGION)
    usual_before, usual_after = (np.median(values[values >= values.mean()]) for values in (before, after))
    middles = [size * np.arange(count) + size // 2 for size, count in zip(level.cell, level.cells.shape, strict=True)]
    shown = np.any([channel[np.ix_(*middles)] for channel in moved], axis=0).ravel()
    return np.asarray(
        shown & (after > _ALIKE * usual_after) & ((before > _ALIKE * usual_before) | (after > _BEYOND_CHANCE))
    )


def _spread_out(points: Floats, most: int) -> Indices:
    """The first of `points` in each box of a grid that is as fine as `most` allows."""
    if len(points) <= most:
        return np.arange(len(points))
    offsets, size = points - points.min(axis=0), np.ptp(points, axis=0)
    side = float(np.prod(size[size > 0]) / (4 * most)) ** (1 / np.count_nonzero(size))
    while True:
        boxes = (offsets / side).astype(np.intp)
        _, firsts = np.unique(np.ravel_multi_index(tuple(boxes.T), boxes.max(axis=0) + 1), return_index=True)
        if len(firsts) <= most:
            return firsts
        side *= max(1.01, (len(firsts) / most) ** (1 / points.shape[1]))
