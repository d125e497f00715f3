"""Weighing estimates against each other without knowing the truth.

Adding a little made-up noise to the data, and subtracting much more of the same, gives two copies whose noise is
independent. The estimates are made from the first, so how well they predict the second is a fair score.
"""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.denoising.spectrum import Spectrum

_PRIOR_VARIANCE = 0.1
_LOWEST_WEIGHT = -0.4


def independent_copies(frames: Floats, spectrum: Spectrum) -> tuple[Floats, Floats]:
    """One that is barely noisier than `frames`, and one that is far noisier."""
    share, noise = _share(frames.size, spectrum), spectrum.sample(frames.shape, 0)
    first = frames + share * noise
    noise /= -share
    noise += frames
    return first, noise


def _share(n_pixels: int, spectrum: Spectrum) -> float:
    """Balances the noise that is added against the noise in the weights, which more pixels average away."""
    return float(np.clip((250 * np.sum(spectrum.covariance**2) / n_pixels) ** 0.25, 0.07, 0.2))


class Mixer:
    """Takes the `independent_copies`. Make estimates from `frames`, and `add` each in turn."""

    def __init__(self, frames: Floats, held_out: Floats, spectrum: Spectrum) -> None:
        self.frames, self._held_out = frames, held_out
        self._doubt = float(np.sum(spectrum.covariance**2) * np.var(held_out[0] - frames[0])) / _PRIOR_VARIANCE
        self._estimates: list[Floats] = []
        self._removed = np.zeros(frames.shape[1:], np.float32)

    def add(self, estimate: Floats) -> None:
        self._estimates.append(estimate)
        if len(self._estimates) <= 2:
            removed = sum((noisy - clean) ** 2 for noisy, clean in zip(self.frames, estimate, strict=True))
            np.maximum(self._removed, removed / len(estimate), out=self._removed)

    def mix(self, expected: tuple[float, ...]) -> Floats:
        """The best weighted mean so far. Few pixels leave the weights near those `expected`."""
        *others, last = self._estimates
        # The score is fair only where the noise is about as strong as its model says.
        counts = (ndimage.uniform_filter(self._removed, 7) > 0.45).ravel()
        products = np.zeros((len(others) + 1,) * 2)
        rows = np.empty((len(others) + 1, *last.shape[1:]), np.float32)
        for frame, base in enumerate(last):
            for row, other in zip(rows, (*others, self._held_out), strict=True):
                np.subtract(other[frame], base, out=row)
            flat = rows.reshape(len(rows), -1)
            flat *= counts
            products += [flat @ row for row in flat]
        # The last estimate takes what the others leave, so the doubt about it falls on their sum.
        ridge = self._doubt * (np.eye(len(others)) + 1) / 2
        while True:
            weights = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1] + ridge @ expected[:-1])
            if not min(*weights, 1 - weights.sum()) < _LOWEST_WEIGHT:
                break
            ridge *= 2
        mixed = last.copy()
        for frame, base in enumerate(last):
            for weight, other in zip(weights.astype(np.float32), others, strict=True):
                mixed[frame] += weight * (other[frame] - base)
        return mixed
