"""How the noise of neighbouring pixels is correlated."""

import numpy as np
from scipy import fft, ndimage

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.denoising.spectrum import REACH

_SIZE = 32
_TRUSTED_FREQUENCY = 0.16
_WIDEST_BLUR = 1.15
_WINDOW_WIDENING = 2.25


def white(variance: float) -> Floats:
    return np.pad([[variance]], REACH)


def noise_covariance(patches: list[Floats], doubt: float, *, from_one_frame: bool) -> Floats:
    """The covariance at each offset, from patches (count, height, width) of noise, some with signal left in them.

    `doubt` is as in `Sample`.
    """
    window = np.outer(*(np.sin(np.pi * (np.arange(length) + 0.5) / length) for length in patches[0].shape[1:]))
    window /= np.linalg.norm(window)
    powers = [np.abs(fft.rfft2(patch * window, (_SIZE, _SIZE))) ** 2 for patch in patches]
    frequencies = np.meshgrid(fft.fftfreq(_SIZE), fft.rfftfreq(_SIZE), indexing="ij")
    radius = np.hypot(*frequencies)
    if from_one_frame:
        return white(float(np.median([power[0, radius > 0.35].mean() for power in powers])))
    power, n_patches = _of_quiet_patches(powers, radius, _WINDOW_WIDENING * _SIZE**2 / window.size)
    power = _without_smooth_signal(power, frequencies)
    # Signal that fades slowly from mixture to mixture, as speckle does, is not gone from the best ones either.
    leak = 1 + np.clip(2 * (doubt - 1.05), 0, 1) * np.clip(1.5 - 5 * radius, 0, 1)
    power = np.maximum(power / leak, np.minimum(power, power[(radius > 0.3) & (radius < 0.4)].mean()))

    def around_zero(spectrum: Floats) -> Floats:
        offsets = np.arange(-REACH, REACH + 1)
        return np.asarray(fft.irfft2(spectrum)[np.ix_(offsets, offsets)])

    overlap = around_zero(np.abs(fft.rfft2(window, (_SIZE, _SIZE))) ** 2)
    covariance = around_zero(power) / np.maximum(overlap, 0.3)
    if not (variance := covariance[REACH, REACH]) > 0:
        return white(0.0)
    # Offsets whose covariance chance could explain are faded out.
    chance = np.linalg.norm(covariance) * np.sqrt(2 / (n_patches * window.size))
    covariance *= np.clip(np.abs(covariance) / (2 * chance) - 0.5, 0, 1)
    covariance[REACH, REACH] = 0
    return white(variance) + (covariance if np.abs(covariance).max() > max(0.05 * variance, 4 * chance) else 0)


def _of_quiet_patches(powers: list[Floats], radius: Floats, bins_per_freedom: float) -> tuple[Floats, int]:
    """Half of each patch's samples say whether it is quiet and the other half are kept, so the choice is fair.

    Padding and the window make `bins_per_freedom` bins of a spectrum vary as one.
    """
    is_smooth, kept = radius < 0.25, []
    for half in (0, 1) if len(powers[0]) > 1 else ():
        judges = np.array([power[half % len(power) :: 2].mean(axis=0) for power in powers])
        smooth = judges[:, is_smooth].mean(axis=1)
        kept += [powers[patch][1 - half :: 2] for patch in np.flatnonzero(smooth <= np.quantile(smooth, 0.4))]
    samples = np.concatenate(kept or powers)
    # Noise is equally strong in all samples and signal is not, so keep the weakest that chance could make so unlike.
    smooth = samples[:, is_smooth].mean(axis=1)
    quiet = smooth <= np.quantile(smooth, 0.1)
    for _ in range(12):
        shape = samples[quiet].mean(axis=0)[is_smooth]
        spread = np.sqrt(bins_per_freedom * np.sum(shape**2)) / (shape.sum() or 1)
        quiet = smooth <= shape.mean() * (1 + 2.5 * spread)
    return samples[quiet].mean(axis=0), int(quiet.sum())


def _without_smooth_signal(power: Floats, frequencies: tuple[Floats, ...]) -> Floats:
    """Towards zero frequency, noise rises as a small blur would make it. The excess is signal."""
    radius, angle = np.hypot(*frequencies), np.arctan2(*frequencies)
    ring = _TRUSTED_FREQUENCY * _SIZE * np.array([np.sin(angle), np.cos(angle)])
    inner, outer = (ndimage.map_coordinates(power, ring * f, order=1, mode="grid-wrap") + 1e-30 for f in (1, 1.5))
    # A Gaussian through the two rings.
    steepness = np.clip(np.log(inner / outer) / 1.25, 0, (2 * np.pi * _WIDEST_BLUR * _TRUSTED_FREQUENCY) ** 2)
    inwards = np.maximum(1 - (radius / _TRUSTED_FREQUENCY) ** 2, 0)
    return np.where(inwards > 0, np.minimum(power, 1.1 * inner * np.exp(steepness * inwards)), power)
