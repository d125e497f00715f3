"""Serial sections: each frame is fitted to the aligned frames just before it, outwards from the reference."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.alignment.frames import Frames
from napari_supple._compute.alignment.level import Level
from napari_supple._compute.alignment.motion import MotionSpace
from napari_supple._compute.alignment.refining import Fit
from napari_supple._compute.alignment.shrinking import bend_gains
from napari_supple._compute.alignment.template import Template
from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks

_STEPS = 4
_SETTLED = 0.15
_SECTIONS_IN_TREND = 4


def fit_to_neighbours(frames: Frames, space: MotionSpace, start: Fit, root: int, model: str, progress: Progress) -> Fit:
    """Improve on the rigid `start`. A `model` of "auto" is rigid, or affine if each section has a strain of its own."""
    numbers = np.flatnonzero(start.matched)
    place = int(np.searchsorted(numbers, root))
    fitted = "affine" if model == "auto" else model
    steps = _steps(frames, space, start.rows, numbers, fitted, progress)
    rigid, affine = space.sizes["rigid"], space.sizes["affine"]
    if model == "auto" and not _is_jitter(steps[:, rigid:affine]):
        fitted = "rigid"
        steps = _steps(frames, space, start.rows, numbers, fitted, progress)
    # Each step was measured between roughly aligned frames, so the small corrections add up.
    corrections = np.vstack([np.zeros(space.width), steps.cumsum(axis=0)])
    # A shape that changes steadily is the specimen's. Undoing it would turn a cone into a cylinder.
    own = slice(rigid if model == "auto" else affine, None)
    corrections[:, own] -= ndimage.gaussian_filter1d(corrections[:, own], _SECTIONS_IN_TREND, axis=0)
    rows = start.rows.copy()
    rows[numbers] += corrections - corrections[place]
    return Fit(rows, start.matched, fitted, measured=True)


def _is_jitter(steps: Floats) -> bool:
    """Whether steps tend to undo the one before, as they do between sections that are distorted one by one."""
    return bool(np.vdot(steps[1:], steps[:-1]) < -0.3 * np.vdot(steps, steps) and np.square(steps).mean() > 0.1**2)


def _steps(
    frames: Frames, space: MotionSpace, rows: Floats, numbers: Indices, model: str, progress: Progress
) -> Floats:
    """What must be added to each frame's row to bring it onto the frame before."""
    levels = [Level(frames, space, number) for number in reversed(range(len(frames.grids)))]
    steps = np.zeros((len(numbers) - 1, space.width))

    def fit_pair(pair: int) -> None:
        before, frame = numbers[pair : pair + 1], numbers[pair + 1 : pair + 2]
        step = steps[pair : pair + 1]
        for level in levels:
            template = Template(level.warped(before, rows), level.patches)
            image = frames.read(level.number, frame)
            for _ in range(_STEPS):
                warped = level.sampler(image, rows[frame] + step)
                weigher, stepper = level.stepper(template, warped, space.sizes[model])
                scores, _ = stepper(step, weigher(template.read(warped)), robust=model != "ffd")
                bends = scores[:, stepper.n_global :]
                bends *= bend_gains(np.square(bends), stepper.ease)
                change, better = stepper.pixels(scores - stepper.scores(step)), stepper.rows(scores)
                step[:, : better.shape[1]] = stepper.unfolded(better, space)
                if change < _SETTLED * level.pixel:
                    break

    run_tasks(fit_pair, range(len(steps)), progress, "Aligning sections")
    return steps
