"""What `estimate_noise` finds."""

from dataclasses import dataclass, field

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.denoising.spectrum import REACH


@dataclass(frozen=True, eq=False, kw_only=True)
class ChannelNoise:
    """The noise of one channel, in the stack's own units.

    Attributes
    ----------
    sigma, level : float
        The standard deviation at a typical brightness, and that brightness. `sigma` is 0 if the channel has no noise.
    levels, sigmas : arrays
        The standard deviation at rising brightnesses. The variance is linear between them.
    correlation : (15, 15) array
        Between a pixel's noise and that of the pixels around it.
    clipped : (float, float)
        The values at which the noise is cut off, or -inf and inf.
    """

    sigma: float
    level: float
    levels: Floats = field(repr=False)
    sigmas: Floats = field(repr=False)
    correlation: Floats = field(repr=False)
    clipped: tuple[float, float] = (-np.inf, np.inf)

    def sigma_at(self, level: float | Floats) -> Floats:
        """The standard deviation at a brightness within `levels`."""
        return np.asarray(self.sigma * np.sqrt(np.interp(level, self.levels, (self.sigmas / (self.sigma or 1)) ** 2)))

    @property
    def neighbor_correlation(self) -> float:
        """Along the axis where it is higher."""
        return float(max(self.correlation[REACH, REACH + 1], self.correlation[REACH + 1, REACH]))

    def _phrase(self) -> str:
        if not self.sigma:
            return "no noise"
        traits = []
        if not 0.8 < (rise := self.sigmas[-1] / self.sigmas[0]) < 1.25:
            traits.append(f"{'stronger' if rise > 1 else 'weaker'} where the image is bright")
        if self.neighbor_correlation >= 0.1:
            traits.append(f"{self.neighbor_correlation:.0%} correlated between neighbouring pixels")
        else:
            traits.append("independent from pixel to pixel")
        if limits := [f"{limit:g}" for limit in self.clipped if np.isfinite(limit)]:
            traits.append(f"clipped at {' and '.join(limits)}")
        return f"noise of standard deviation {float(f'{self.sigma:.3g}'):g}, {', '.join(traits)}"


@dataclass(frozen=True, eq=False)
class Noise:
    """The noise of a stack, with an entry in `channels` for each channel. `str(noise)` is one plain sentence."""

    channels: tuple[ChannelNoise, ...]

    @property
    def sigma(self) -> float:
        """The standard deviation at a typical brightness, averaged over the channels."""
        return float(np.mean([channel.sigma for channel in self.channels]))

    def __str__(self) -> str:
        if len(self.channels) == 1:
            return f"The stack has {self.channels[0]._phrase()}."
        return "C" + "; c".join(f"hannel {n} has {channel._phrase()}" for n, channel in enumerate(self.channels)) + "."
