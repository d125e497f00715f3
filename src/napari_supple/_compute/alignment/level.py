"""One level of the pyramid, and one pass over its frames."""

from dataclasses import dataclass

import numpy as np

from napari_supple._compute.alignment.evidence import Weigher
from napari_supple._compute.alignment.frames import Frames
from napari_supple._compute.alignment.motion import MotionSpace
from napari_supple._compute.alignment.patches import Patches
from napari_supple._compute.alignment.sampling import Sampler
from napari_supple._compute.alignment.steps import Stepper
from napari_supple._compute.alignment.template import Template
from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks

_MOST_FRAMES_IN_MEAN = 200
_MOST_VALUES_IN_MEAN = 2**25
_FRAMES_TO_LEARN_NOISE = 24
_LEAST_CLARITY = 0.25
_LEAST_LIKENESS = 0.3
_LEAST_IN_VIEW = 0.2


@dataclass(frozen=True)
class Measurement:
    """Each frame's centred `scores` after a step, and one over their variance: 0 for a frame with no match."""

    stepper: Stepper
    scores: Floats
    precision: Floats
    unexplained: float
    restless: bool


class Level:
    def __init__(self, frames: Frames, space: MotionSpace, number: int) -> None:
        grid, sharp = frames.grids[number], frames.is_sharp(number)
        self.frames, self.space, self.number = frames, space, number
        self.pixel = float(grid.spacing[space.axes].min())
        self.sampler = Sampler(space, grid, cubic=sharp)
        self.patches = Patches(grid, space.axes, sharp=sharp, finest=number == 0)
        self._designs: dict[int, Floats] = {}

    def warped(self, numbers: Indices, rows: Floats) -> Pixels:
        return self.sampler(self.frames.read(self.number, numbers), rows[numbers])

    def stepper(self, template: Template, frames: Pixels, width: int) -> tuple[Weigher, Stepper]:
        """What it takes to fit the first `width` columns, or as many as the patches can tell, learnt from `frames`."""
        n_global = min(width, self.space.sizes["affine"])
        width = min(width, n_global + len(self.space.axes) * len(self.patches.centres))
        if width not in self._designs:
            self._designs[width] = self.space.design(self.patches.centres, width)
        readings = template.read(frames)
        weigher = Weigher(template, readings)
        return weigher, Stepper(self._designs[width], n_global, weigher.stiffness, weigher(readings), 2 * self.pixel)

    def measure(self, rows: Floats, trusted: Flags, width: int, robust: bool, progress: Progress) -> Measurement | None:
        """Compare every frame with the mean of `trusted` ones. None if that mean is little but noise."""
        frames, shape = self.frames, self.sampler.grid.shape
        stage = f"Aligning at {' x '.join(map(str, shape))}"
        size = min(_MOST_FRAMES_IN_MEAN, max(4, _MOST_VALUES_IN_MEAN // frames.values_per_frame(self.number)))
        sample = np.random.default_rng(0).permutation(np.flatnonzero(trusted))[:size]
        warped = np.empty((len(sample), frames.n_channels, *shape), np.float32)

        def pull(places: Indices) -> None:
            warped[places] = self.warped(sample[places], rows)

        run_tasks(pull, frames.blocks(self.number, np.argsort(sample)), progress, stage)
        template = Template(warped, self.patches)
        if len(sample) < 2 or template.clarity < _LEAST_CLARITY:
            return None
        weigher, stepper = self.stepper(template, warped[:_FRAMES_TO_LEARN_NOISE], width)
        scores, (precision, likeness, in_view) = np.zeros((len(frames), stepper.width)), np.zeros((3, len(frames)))

        def step(task: tuple[Indices, Pixels | None]) -> None:
            numbers, ready = task
            readings = template.read(self.warped(numbers, rows) if ready is None else ready)
            evidence = weigher(readings)
            scores[numbers], precision[numbers] = stepper(rows[numbers], evidence, robust=robust)
            likeness[numbers], in_view[numbers] = evidence.likeness, readings.seen.mean(axis=(1, 2))

        runs = [slice(run[0], run[-1] + 1) for run in frames.blocks(self.number, np.arange(len(sample)))]
        others = frames.blocks(self.number, np.setdiff1d(np.flatnonzero(~frames.blank), sample))
        run_tasks(step, [*((sample[run], warped[run]) for run in runs), *((n, None) for n in others)], progress, stage)
        matched = likeness > _LEAST_LIKENESS * np.median(likeness[sample])
        matched &= in_view > _LEAST_IN_VIEW * in_view.max()
        # The noise was measured against a mean that holds a share of it.
        precision *= matched * (1 - 1 / len(sample))
        if np.count_nonzero(precision) < 2:
            return None
        scores -= precision @ scores / precision.sum()
        return Measurement(stepper, scores, precision, weigher.unexplained, weigher.restless)
