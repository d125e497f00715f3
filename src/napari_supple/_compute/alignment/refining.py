"""Removing drift: every frame is fitted to the mean of the aligned frames, from coarse to fine."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.frames import Frames
from napari_supple._compute.alignment.level import Level, Measurement
from napari_supple._compute.alignment.motion import MODELS, MotionSpace
from napari_supple._compute.alignment.shrinking import shrink, stands_out
from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.core.progress import Progress

_MOST_ROUNDS = 6
# In pixels of the level. An affine step leaves only a small share of its length undone; bends settle more slowly.
_SETTLED, _SETTLED_BENDS = 0.1, 0.03
_BENDS_TO_PROBE = 24
_NEGLIGIBLE_PIXELS = 0.03
# The mean square of scores, of which noise gives 1, that a model needs; and that bends need on a coarse level.
_LEAST_POWER = {"translation": 1.0, "rigid": 1.0, "affine": 1.8, "ffd": 1.8}
_HINT_OF_BENDS, _PROOF_OF_BENDS = 1.2, 8.0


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
    """Improve on `start`, with frame `root` held still.

    Coarse levels cannot tell slight bends from uptake in one tissue of several, and the finest is blind to large ones.
    So frames stay affine until bends are beyond doubt. If they were only hinted at, they must prove to fit better.
    """
    levels = [Level(frames, space, number) for number in range(len(frames.grids))]
    affine = "affine" if model == "ffd" else model
    probing = min(space.sizes[model], space.sizes["affine"] + _BENDS_TO_PROBE * len(space.axes))
    fit, found, number, hinted = start, None, len(levels) - 1, False
    while number >= 0:
        fit, found, settled = _settle(levels[number], fit, root, affine, probing, progress)
        if found is not None and model == "ffd":
            if _surely_bends(found, levels[number]):
                return _bend(levels if hinted or number else levels[:2], fit, root, progress)[0]
            hinted |= found.restless or _holds("ffd", found, space, _HINT_OF_BENDS)
        number -= 2 if settled and number >= 2 else 1
    if hinted and found is not None:
        if _holds("ffd", found, space, _HINT_OF_BENDS):  # Faint, but on the finest level too.
            return _bend(levels, fit, root, progress)[0]
        if found.unexplained < 2 * _NEGLIGIBLE_PIXELS:
            return fit
        bent, after = _bend(levels, fit, root, progress)
        if after is not None and after.unexplained**2 < 0.8 * found.unexplained**2 - _NEGLIGIBLE_PIXELS**2:
            return bent
    return fit


def _bend(levels: list[Level], fit: Fit, root: int, progress: Progress) -> tuple[Fit, Measurement | None]:
    found = None
    for level in reversed(levels):
        fit, found, _ = _settle(level, fit, root, "ffd", level.space.width, progress)
    return fit, found


def _settle(
    level: Level, fit: Fit, root: int, model: str, width: int, progress: Progress
) -> tuple[Fit, Measurement | None, bool]:
    """Step until the frames stop moving. Also returns the last measurement, and whether they did stop."""
    found = None
    for _ in range(_MOST_ROUNDS):
        if (found := level.measure(fit.rows, fit.matched, width, model != "ffd", progress)) is None:
            break
        fit, change = _updated(fit, found, level, root, model)
        if change < level.pixel * (_SETTLED_BENDS if fit.model == "ffd" else _SETTLED):
            return fit, found, True
        if model != "ffd" and change < level.pixel / 2 and _surely_bends(found, level):
            break
    return fit, found, False


def _surely_bends(found: Measurement, level: Level) -> bool:
    return _holds("ffd", found, level.space, _PROOF_OF_BENDS if level.number else _LEAST_POWER["ffd"])


def _updated(fit: Fit, found: Measurement, level: Level, root: int, most: str) -> tuple[Fit, float]:
    """`fit` with the motion that `found` supports, and how far that moved the frames."""
    space, stepper, precision, matched = level.space, found.stepper, found.precision, found.precision > 0
    model: str | None = most
    if most != "ffd" or not level.number:  # Once bends are being fitted, the finest level alone judges them.
        held = (m for m in MODELS[MODELS.index(most) :: -1] if _holds(m, found, space, _LEAST_POWER[m]))
        model = next(held, None)
    scores = found.scores.copy()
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


def _holds(model: str, found: Measurement, space: MotionSpace, least_power: float) -> bool:
    """Whether the columns that `model` adds hold motion that is both certain and large enough to matter."""
    rank, matched = MODELS.index(model), found.precision > 0
    own = found.scores[matched, space.sizes[MODELS[rank - 1]] if rank else 0 : space.sizes[model]]
    certain = stands_out(own, found.precision[matched], least_power)
    return certain and found.stepper.pixels(own).max() > _NEGLIGIBLE_PIXELS
