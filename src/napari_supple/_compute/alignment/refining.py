"""Removing drift: every frame is fitted to the mean of the aligned frames, from coarse to fine."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.evidence import Weigher
from napari_supple._compute.alignment.frames import Frames
from napari_supple._compute.alignment.motion import MODELS, MotionSpace
from napari_supple._compute.alignment.sampling import Sampler
from napari_supple._compute.alignment.shrinking import shrink, stands_out
from napari_supple._compute.alignment.steps import Stepper
from napari_supple._compute.alignment.template import Patches, Template
from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks

_MOST_ROUNDS = 6
_MOST_SAMPLE_FRAMES = 200
_MOST_SAMPLE_VALUES = 2**25
_SETTLED = {"finest": 0.015, "coarser": 0.06}  # In pixels of the level.
_NEGLIGIBLE_PIXELS = 0.02
_LEAST_LIKENESS = 0.3
_LEAST_CLARITY = 0.1
_LEAST_IN_VIEW = 0.2


@dataclass(frozen=True)
class Fit:
    """Each frame's row of motion, whether it was matched, and the simplest model that holds it; None if still.

    `measured` is false for a rough start that nothing could be done with.
    """

    rows: Floats
    matched: Flags
    model: str | None
    measured: bool = False


class Level:
    """What stays the same at one level of the pyramid."""

    def __init__(self, frames: Frames, space: MotionSpace, number: int, model: str) -> None:
        grid = frames.grids[number]
        self.frames, self.number, self.pixel = frames, number, float(grid.spacing[space.axes].min())
        self.sampler = Sampler(space, grid, cubic=frames.is_sharp(number))
        self.patches = Patches(grid, space.axes, sharp=frames.is_sharp(number))
        self.n_global = min(space.sizes[model], space.sizes["affine"])
        most = self.n_global + len(space.axes) * len(self.patches.centres)
        self.design = space.design(self.patches.centres, min(space.sizes[model], most))

    def warped(self, numbers: Indices, rows: Floats) -> Pixels:
        return self.sampler(self.frames.read(self.number, numbers), rows[numbers])


def fit_to_mean(frames: Frames, space: MotionSpace, start: Fit, root: int, model: str, progress: Progress) -> Fit:
    """Improve on `start`, with frame `root` held still."""
    fit = start
    for number in reversed(range(len(frames.grids))):
        level = Level(frames, space, number, model)
        for _ in range(_MOST_ROUNDS):
            fit, change = _improve(level, space, fit, root, model, progress)
            if change < level.pixel * _SETTLED["coarser" if number else "finest"]:
                break
    return fit


def _improve(
    level: Level, space: MotionSpace, fit: Fit, root: int, model: str, progress: Progress
) -> tuple[Fit, float]:
    """One step for every frame, and how far it took them."""
    frames = level.frames
    stage = f"Aligning at {' x '.join(map(str, level.sampler.grid.shape))}"
    size = min(_MOST_SAMPLE_FRAMES, max(4, _MOST_SAMPLE_VALUES // frames.values_per_frame(level.number)))
    sample = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(fit.matched))[:size])
    warped = np.empty((len(sample), frames.n_channels, *level.sampler.grid.shape), np.float32)

    def pull(places: Indices) -> None:
        warped[places] = level.warped(sample[places], fit.rows)

    run_tasks(pull, frames.blocks(level.number, np.arange(len(sample))), progress, stage)
    template = Template(warped, level.patches)
    if template.clarity < _LEAST_CLARITY:
        return fit, 0.0
    readings = template.read(warped)
    weigher = Weigher(template, readings)
    evidence = weigher(readings)
    stepper = Stepper(level.design, level.n_global, weigher.stiffness, evidence, 2 * level.pixel)

    scores = np.zeros((len(frames), level.n_global + len(stepper.ease)))
    precision, likeness, in_view = np.zeros((3, len(frames)))
    robust = fit.model != "ffd"
    scores[sample], precision[sample] = stepper(fit.rows[sample], evidence, robust=robust)
    likeness[sample], in_view[sample] = evidence.likeness, readings.seen.mean(axis=(1, 2))

    def measure(numbers: Indices) -> None:
        read = template.read(level.warped(numbers, fit.rows))
        found = weigher(read)
        scores[numbers], precision[numbers] = stepper(fit.rows[numbers], found, robust=robust)
        likeness[numbers], in_view[numbers] = found.likeness, read.seen.mean(axis=(1, 2))

    others = np.setdiff1d(np.flatnonzero(~frames.blank), sample)
    run_tasks(measure, frames.blocks(level.number, others), progress, stage)
    matched = (likeness > _LEAST_LIKENESS * np.median(likeness[sample])) & (precision > 0)
    matched &= in_view > _LEAST_IN_VIEW * in_view.max()
    if matched.sum() < 2:
        return fit, 0.0
    # The noise was measured against a mean that holds a share of it.
    precision *= matched * (1 - 1 / max(len(sample), 2))

    scores -= precision @ scores / precision.sum()
    found = _simplest_model(scores, precision, space, model, stepper)
    width = 0 if found is None else min(space.sizes[found], scores.shape[1])
    scores[:, width:] = 0
    if found is not None:
        ease = stepper.ease if found == "ffd" else stepper.ease[:0]
        scores[:, :width] = shrink(scores[:, :width], precision, ease, in_time=level.number == 0)
    rows, better = fit.rows.copy(), stepper.rows(scores)
    better -= better[root] if matched[root] else (better - rows[:, : better.shape[1]])[matched].mean(axis=0)
    rows[matched] = 0
    rows[matched, : better.shape[1]] = stepper.unfolded(better[matched], space)
    moved = (rows - fit.rows)[matched, : better.shape[1]]
    change = stepper.pixels(stepper.scores(moved - moved.mean(axis=0)))
    return Fit(rows, matched, found, measured=True), float(np.quantile(change, 0.9))


def _simplest_model(scores: Floats, precision: Floats, space: MotionSpace, most: str, stepper: Stepper) -> str | None:
    """The richest model up to `most` whose own columns hold motion that is both certain and large enough to matter."""
    for rank in reversed(range(MODELS.index(most) + 1)):
        own = scores[precision > 0, space.sizes[MODELS[rank - 1]] if rank else 0 : space.sizes[MODELS[rank]]]
        if stands_out(own, precision[precision > 0]) and stepper.pixels(own).max() > _NEGLIGIBLE_PIXELS:
            return MODELS[rank]
    return None
