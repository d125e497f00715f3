"""Removing drift: every frame is fitted to the mean of the aligned frames, from coarse to fine."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.frames import Frames
from napari_supple._compute.alignment.level import Level, Measurement
from napari_supple._compute.alignment.motion import MODELS, MotionSpace
from napari_supple._compute.alignment.shrinking import shrink, stands_out
from napari_supple._compute.alignment.steps import Stepper
from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.progress import Progress

_MOST_ROUNDS = 6
# In pixels of the level. An affine step leaves only a small share of its length undone; bends settle more slowly.
_SETTLED, _SETTLED_BENDS = 0.1, 0.03
_BENDS_TO_PROBE = 24
_NEGLIGIBLE_PIXELS = 0.03


@dataclass(frozen=True)
class Fit:
    """Each frame's row of motion, whether it was matched, and the simplest model that holds it; None if still.

    `measured` is false for a rough start that nothing could be done with.
    """

    rows: Floats
    matched: Flags
    model: str | None
    measured: bool = False


def fit_to_mean(frames: Frames, space: MotionSpace, start: Fit, root: int, model: str, progress: Progress) -> Fit:
    """Improve on `start`, with frame `root` held still."""
    fit, number = start, len(frames.grids) - 1
    probing = min(space.sizes[model], space.sizes["affine"] + _BENDS_TO_PROBE * len(space.axes))
    while number >= 0:
        level, settled = Level(frames, space, number), False
        for _ in range(_MOST_ROUNDS):
            # Until the broadest bends show, the many fine ones are not worth their cost.
            bending = fit.model == "ffd"
            found = level.measure(fit.rows, fit.matched, space.width if bending else probing, not bending, progress)
            if found is None:
                break
            fit, change = _updated(fit, found, level, root, model)
            if settled := change < level.pixel * (_SETTLED_BENDS * bending if fit.model == "ffd" else _SETTLED):
                break
        number -= 2 if settled and number >= 2 and fit.model != "ffd" else 1
    return fit


def _updated(fit: Fit, found: Measurement, level: Level, root: int, most: str) -> tuple[Fit, float]:
    """`fit` with the motion that `found` supports, and how far that moved the frames."""
    space, stepper, precision, matched = level.space, found.stepper, found.precision, found.precision > 0
    scores = found.scores - precision @ found.scores / precision.sum()
    model = _simplest_model(scores, precision, space, most, stepper)
    width = 0 if model is None else min(space.sizes[model], stepper.width)
    scores[:, width:] = 0
    if model is not None:
        ease = stepper.ease if model == "ffd" else stepper.ease[:0]
        scores[:, :width] = shrink(scores[:, :width], precision, ease, in_time=level.number == 0)
    rows, better = fit.rows.copy(), stepper.rows(scores)
    better -= better[root] if matched[root] else (better - rows[:, : better.shape[1]])[matched].mean(axis=0)
    rows[matched] = 0
    rows[matched, : better.shape[1]] = stepper.unfolded(better[matched], space)
    moved = (rows - fit.rows)[matched]
    change = stepper.pixels(stepper.scores(moved - moved.mean(axis=0)))
    return Fit(rows, matched, model, measured=True), float(np.quantile(change, 0.9))


def _simplest_model(scores: Floats, precision: Floats, space: MotionSpace, most: str, stepper: Stepper) -> str | None:
    """The richest model up to `most` whose own columns hold motion that is both certain and large enough to matter."""
    for rank in reversed(range(MODELS.index(most) + 1)):
        own = scores[precision > 0, space.sizes[MODELS[rank - 1]] if rank else 0 : space.sizes[MODELS[rank]]]
        if stands_out(own, precision[precision > 0]) and stepper.pixels(own).max() > _NEGLIGIBLE_PIXELS:
            return MODELS[rank]
    return None
