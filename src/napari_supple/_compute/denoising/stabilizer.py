"""Remapping brightness so that the noise has variance 1 everywhere, and back without bias."""

import numpy as np
from scipy import ndimage, special

from napari_supple._compute.core.arrays import Flags, Floats, Pixels, working_dtype
from napari_supple._compute.denoising.noise_model import ChannelNoise

_FARTHEST = 1e7
"""In standard deviations. Squares and sums of more would overflow float32."""
_BIAS_BINS = 24


class Stabilizer:
    """The integral of 1 / sigma, for a variance that is linear between `levels`: a piecewise Anscombe transform."""

    def __init__(self, levels: Floats, sigmas: Floats) -> None:
        self._origin, self._unit = float(levels[0]), float(sigmas.max())
        self.is_linear = sigmas.min() == sigmas.max()
        knots, variances = (levels - self._origin) / self._unit, (sigmas / self._unit) ** 2
        slopes = np.diff(variances) / np.diff(knots)
        # Anscombe's 3/8 of a photon, which tames the lowest counts.
        photon = min(max(slopes[0], 0), max(np.median(slopes), 0))
        self._photons_at_origin = variances[0] / photon**2 if photon else np.inf
        variances = variances + 3 / 8 * photon**2
        roots = np.sqrt(variances)
        mapped = np.r_[0, np.cumsum(2 * np.diff(knots) / (roots[1:] + roots[:-1]))]
        self._pieces = np.array([knots, mapped, roots, np.r_[slopes, max(slopes[-1], 0)]], np.float32)

    def forward(self, values: Pixels) -> Floats:
        """C-ordered float32."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.subtract(values, self._origin, dtype=working_dtype(values.dtype), order="C")
            scaled /= self._unit
        result = np.clip(scaled, -_FARTHEST, _FARTHEST, out=scaled).astype(np.float32, copy=False)
        return result if self.is_linear else self._bend(result, back=False)

    def is_cut_off(self, stable: Floats) -> Flags:
        low, high = self._bend(np.array([-_FARTHEST, _FARTHEST], np.float32), back=False) * 0.999
        return np.asarray((stable <= low) | (stable >= high))

    def spread(self, stable: Floats) -> Floats | None:
        """The standard deviation at each pixel of `stable` frames, if it is not 1.

        With about one photon a pixel or less, most values are 0 or 1 and no map of brightness can even out the noise.
        """
        if self._photons_at_origin > 3:
            return None
        photons = self._photons_at_origin + 0.9 * ndimage.gaussian_filter(stable.mean(axis=0), 1.5).clip(0)
        return None if photons.min() > 3 else np.sqrt(1 - np.exp(-1.3 * photons.clip(0.02, 20))).astype(np.float32)

    def backward(self, estimate: Floats, noisy: Floats, dtype: np.dtype[np.floating]) -> Floats:
        """The mean of a curved function of noise is not that function of the mean. `noisy` shows by how much."""
        if not self.is_linear:
            step = estimate.size // 200_000 | 1
            near, seen = estimate.ravel()[::step], noisy.ravel()[::step]
            low, high = np.quantile(near, [0, 0.999])
            at, above, below, truth = (
                self._bend(np.array(z), back=True) for z in (near, near + 0.25, near - 0.25, seen)
            )
            bend = truth - at - 2 * (above - below) * (seen - near)
            bins = np.minimum((near - low) * (_BIAS_BINS / (high - low + 1e-3)), _BIAS_BINS).astype(int)
            counts, sums, places = (np.bincount(bins, weights) for weights in (None, bend, near))
            used = counts >= min(30, counts.max())
            table = np.interp(
                np.linspace(low, high + 1e-3, 256), places[used] / counts[used], sums[used] / counts[used]
            )
            estimate = self._bend(estimate, back=True, bias=table, span=(low, high + 1e-3))
        with np.errstate(over="ignore"):
            result = np.multiply(estimate, self._unit, dtype=dtype)
            result += self._origin
        return np.asarray(result)

    def _bend(
        self, values: Floats, *, back: bool, bias: Floats | None = None, span: tuple[float, float] = (0, 1)
    ) -> Floats:
        from napari_supple._compute.denoising.stabilizer_kernels import bend

        table = np.zeros(1, np.float32) if bias is None else bias.astype(np.float32)
        bend(values.reshape(-1), self._pieces, back, table, float(span[0]), float(span[1]))
        return values


def without_clipping_bias(means: Floats, noise: ChannelNoise) -> Floats:
    """Noise that is cut off at a limit pushes the mean away from that limit."""
    excess = np.linspace(0, 4, 65)
    seen = excess * special.ndtr(excess) + np.exp(-(excess**2) / 2) / np.sqrt(2 * np.pi)
    for limit, inwards in zip(noise.clipped, (1, -1), strict=True):
        if np.isfinite(limit):
            sigma = inwards * float(noise.sigma_at(limit))
            distance = (means - limit) / sigma
            near = (distance > 0) & (distance < seen[-1])
            means[near] = limit + sigma * np.interp(distance[near], seen, excess)
    return means


def without_rician_bias(means: Floats, noise: ChannelNoise) -> Floats:
    """The mean of a magnitude lies above the true signal, by 1.25 sigma where there is none."""
    ratios = np.r_[np.linspace(0, 6, 97)[:-1], np.geomspace(6, 1000, 40)]
    seen = np.sqrt(np.pi / 2) * special.hyp1f1(-0.5, 1, -(ratios**2) / 2)
    # The magnitude's own spread is below sigma in the dark, so solve for sigma at each level of the noise curve.
    spreads = np.sqrt(2 + ratios**2 - seen**2)
    levels = noise.levels[1:-1] if len(noise.levels) > 2 else np.array([noise.level])
    sigmas = noise.sigma_at(levels)
    sigma = float(np.median(sigmas / np.interp(levels / sigmas, seen / spreads, spreads)))
    return np.asarray(means - sigma * np.interp(means / sigma, seen, seen - ratios), means.dtype).clip(0)
