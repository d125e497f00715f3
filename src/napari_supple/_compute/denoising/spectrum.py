"""Noise that is correlated within a frame and independent between frames, as the estimators need to see it."""

from functools import cache

import numpy as np
from scipy import fft

from napari_supple._compute.core.arrays import Floats

REACH = 7
"""Pixels further apart than this along an axis count as uncorrelated."""
_FLOOR = 2e-3


@cache
def cosine_basis(length: int) -> Floats:
    """Orthonormal, with a row for each frequency."""
    return np.ascontiguousarray(fft.dct(np.eye(length), axis=0, norm="ortho"), np.float32)


class Spectrum:
    """Built from the covariance at each offset, a square of side `2 * REACH + 1` with the variance in its middle."""

    def __init__(self, covariance: Floats) -> None:
        self.covariance = covariance
        self.is_white = np.count_nonzero(covariance) == 1
        # A patch of coarse noise holds few independent values, so patches have to be larger.
        self.is_coarse = covariance.sum() > 2 * covariance[REACH, REACH]

    def power(self, rows: Floats, columns: Floats) -> Floats:
        """At each pair of frequencies, in cycles a pixel."""
        down, across = (np.exp(2j * np.pi * np.outer(f, np.arange(-REACH, REACH + 1))) for f in (rows, columns))
        return np.asarray(np.maximum((down @ self.covariance @ across.T).real, _FLOOR), np.float32)

    def of_cosines(self, height: int, width: int) -> Floats:
        """The variance of each coefficient of a patch's cosine transform."""
        return np.asarray(np.maximum(_overlaps(height) @ self.covariance @ _overlaps(width).T, _FLOOR), np.float32)

    def of_patch(self, side: int) -> Floats:
        """The covariance between the pixels of a square."""
        y, x = np.indices((side, side)).reshape(2, -1)
        padded = np.pad(self.covariance, side)
        values, vectors = np.linalg.eigh(padded[y[:, None] - y + REACH + side, x[:, None] - x + REACH + side])
        return np.asarray((vectors * np.maximum(values, _FLOOR)) @ vectors.T, np.float32)

    def after(self, taps: Floats) -> float:
        """The standard deviation after filtering both axes with `taps`."""
        overlap = _self_overlap(taps)
        return float(np.sqrt(max(overlap @ self.covariance @ overlap, _FLOOR * overlap[REACH] ** 2)))

    def sample(self, shape: tuple[int, ...], seed: int) -> Floats:
        """Such noise."""
        rng = np.random.default_rng([0x5A991E, seed])  # Not a seed that simulated input is likely to share.
        if self.is_white:
            return rng.standard_normal(shape, np.float32) * np.float32(self.covariance[REACH, REACH] ** 0.5)
        size = [fft.next_fast_len(length, real=True) for length in shape[1:]]
        gains = np.sqrt(self.power(fft.fftfreq(size[0]), fft.rfftfreq(size[1])))
        noise = np.empty(shape, np.float32)
        for frame in noise:
            frame[:] = fft.irfft2(fft.rfft2(rng.standard_normal(size, np.float32)) * gains, size)[
                : shape[1], : shape[2]
            ]
        return noise


def _self_overlap(taps: Floats) -> Floats:
    return np.correlate(np.pad(taps.astype(np.float64), REACH), taps, "valid")


@cache
def _overlaps(length: int) -> Floats:
    return np.array([_self_overlap(wave) for wave in cosine_basis(length)])
