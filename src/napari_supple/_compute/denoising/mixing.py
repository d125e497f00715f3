"""Weighing estimates against each other without knowing the truth.

Adding a little made-up noise to the data, and subtracting much more of the same, gives two copies whose noise is
independent. The estimates are made from the first, so how well they predict the second is a fair score.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats, Indices
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.tiling import Workers

Estimator = Callable[[Floats, Floats, Workers], Floats]
"""From noisy frames and a pilot."""

_PIXELS_FOR_ONE_TRIAL = 1_200_000
_MOST_PIXELS_FOR_TWO_TRIALS = 4_000_000
_PRIOR_VARIANCE = 0.1
_LOWEST_WEIGHT = -0.4


@dataclass
class _Trial:
    noisy: Floats
    held_out: Floats
    estimates: list[Floats]
    pilot: Floats


class Mixer:
    """Runs estimators one after another, each guided by the best mix of those before it at the `scored` pixels."""

    def __init__(self, frames: Floats, spectrum: Spectrum, scored: Flags) -> None:
        self._scored = scored
        pixels_per_sample, made_up = float(np.sum(spectrum.covariance**2)), spectrum.sample(frames.shape, 0)
        # Few pixels give a noisy score. A second trial with the opposite sign cancels that, and the made-up noise too.
        if frames.size < min(_PIXELS_FOR_ONE_TRIAL * pixels_per_sample, _MOST_PIXELS_FOR_TWO_TRIALS):
            shares, score_noise = [0.15, -0.15], 4.0
        else:
            share = max((250 * pixels_per_sample / frames.size) ** 0.25, 0.07)
            shares, score_noise = [share], share**-2
        self._doubt = pixels_per_sample * score_noise / _PRIOR_VARIANCE
        self._trials = [_Trial(frames + share * made_up, frames - made_up / share, [], frames) for share in shares]
        self._removed = np.zeros(frames.shape[1:], np.float32)

    def result(self) -> Floats:
        first, *others = (trial.pilot for trial in self._trials)
        return np.asarray((first + others[0]) / 2) if others else first

    def select(self, frames: Indices) -> None:
        """Go on with only these frames, in this order. For use after the first estimator."""
        for trial in self._trials:
            trial.noisy, trial.held_out, trial.pilot = trial.noisy[frames], trial.held_out[frames], trial.pilot[frames]
            trial.estimates = [trial.pilot]

    def add(self, estimator: Estimator, expected: tuple[float, ...], workers: Workers) -> None:
        """`expected` has a weight for each estimator so far. The weights stay near these if the score says little."""
        for number, trial in enumerate(self._trials):
            share = workers.part(number / len(self._trials), (number + 1) / len(self._trials))
            trial.pilot = estimator(trial.noisy, trial.pilot, share)
            trial.estimates.append(trial.pilot)
        if len(expected) <= 2:
            removed = sum((noisy - clean) ** 2 for noisy, clean in zip(trial.noisy, trial.pilot, strict=True))
            np.maximum(self._removed, removed / len(trial.noisy), out=self._removed)
        if len(expected) == 1:
            return
        weights = self._weights(expected).astype(np.float32)
        for trial in self._trials:
            *others, last = trial.estimates
            trial.pilot = last.copy()
            for frame, base in enumerate(last):
                for weight, other in zip(weights, others, strict=True):
                    trial.pilot[frame] += weight * (other[frame] - base)

    def _weights(self, expected: tuple[float, ...]) -> Floats:
        """Of all but the last estimate, which takes what they leave."""
        # The score is fair only where the noise is about as strong as its model says.
        counts = self._scored & (ndimage.uniform_filter(self._removed, 7) > 0.45)
        products, rows = np.zeros((len(expected),) * 2), np.empty((len(expected), *counts.shape), np.float32)
        flat = rows.reshape(len(rows), -1)
        for trial in self._trials:
            *others, last = trial.estimates
            for frame, base in enumerate(last):
                for row, other in zip(rows, (*others, trial.held_out), strict=True):
                    np.subtract(other[frame], base, out=row)
                rows *= counts
                products += [flat @ row for row in flat]
        ridge = self._doubt * (np.eye(len(expected) - 1) + 1) / 2
        while True:
            weights = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1] + ridge @ expected[:-1])
            if not min(*weights, 1 - weights.sum()) < _LOWEST_WEIGHT:
                return np.asarray(weights)
            ridge *= 2
