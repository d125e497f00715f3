"""The public `estimate_noise`."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, ImageLike, Indices, Pixels
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import serial_blas
from napari_supple._compute.denoising.layout import Layout
from napari_supple._compute.denoising.noise_correlation import noise_covariance, white
from napari_supple._compute.denoising.noise_levels import variance_curve
from napari_supple._compute.denoising.noise_model import ChannelNoise, Noise
from napari_supple._compute.denoising.noise_samples import Sample, noise_samples
from napari_supple._compute.denoising.spectrum import REACH
from napari_supple._compute.denoising.stabilizer import Stabilizer

_RUN = 40
_RUNS = 3
_BAND = 64
_BANDS = 4
_STAGE = "Measuring the noise"


def estimate_noise(stack: ImageLike, *, channel_axis: int | None = None, progress: Progress | None = None) -> Noise:
    """Measure a stack's noise from a sample of it: its strength at each brightness, its correlation and its clipping.

    Noise is what is new in every frame. A pattern that stays the same in all of them counts as signal.

    Parameters
    ----------
    stack, channel_axis, progress
        As in `denoise_stack`.

    Examples
    --------
    >>> print(estimate_noise(np.random.default_rng(0).normal(500, 20, (60, 64, 64))))  # doctest: +ELLIPSIS
    The stack has noise of standard deviation ..., independent from pixel to pixel.
    """
    return measure(Layout(stack, channel_axis), progress or silent)


def measure(layout: Layout, progress: Progress) -> Noise:
    length, depth, height, width, n_channels = layout.stack.shape
    run = min(_RUN, length)
    # Few frames leave room for more planes.
    count = min(_RUNS * min(_RUN // run, 4), max(length // run, 1) * depth)
    middles = (np.arange(count) + 0.5) / count
    runs: list[Pixels] = []
    for first, plane in zip((middles * (length - run + 1)).astype(int), (middles * depth).astype(int), strict=True):
        progress(len(runs), count + n_channels, _STAGE)
        runs.append(_read(layout.stack[first : first + run, plane], height, width))
    channels = []
    with serial_blas():
        for channel in range(n_channels):
            progress(count + channel, count + n_channels, _STAGE)
            channels.append(_channel_noise([run[..., channel] for run in runs]))
    return Noise(tuple(channels))


def _read(frames: ImageLike, height: int, width: int) -> Pixels:
    """A large frame is sampled as a mosaic of squares from all over it."""

    def bands(length: int) -> Indices | slice:
        if length <= _BANDS * _BAND:
            return slice(None)
        middles = (2 * np.arange(_BANDS) + 1) * length // (2 * _BANDS)
        return np.add.outer(middles, np.arange(_BAND) - _BAND // 2).ravel()

    return np.asarray(frames[:, bands(height)][:, :, bands(width)])


def _channel_noise(runs: list[Pixels]) -> ChannelNoise:
    samples, low, unit = noise_samples(runs)
    none = ChannelNoise(
        sigma=0.0, level=low, levels=np.array([low, low + unit]), sigmas=np.zeros(2), correlation=white(1.0)
    )
    if not samples or runs[0].dtype == bool:
        return none
    levels, variances, clipped, typical = variance_curve(samples)
    stabilizer = Stabilizer(levels, np.sqrt(variances))
    spared = [s for s in samples if np.mean((s.patch == 0) * clipped[0] | (s.patch == 1) * clipped[1]) < 0.06]
    patches = [_stable_noise(sample, stabilizer) for sample in (spared if len(spared) > 3 else samples)]
    covariance = noise_covariance(
        patches, float(np.quantile([s.doubt for s in samples], 0.25)), from_one_frame=len(runs[0]) == 1
    )
    variances = variances * covariance[REACH, REACH]
    if variances.max() < 1e-11:  # float32 could not hold so little beside the signal.
        return none
    return ChannelNoise(
        sigma=float(np.interp(typical, levels, variances) ** 0.5 * unit),
        level=low + typical * unit,
        levels=low + levels * unit,
        sigmas=np.sqrt(variances) * unit,
        correlation=covariance / covariance[REACH, REACH],
        clipped=(low if clipped[0] else -np.inf, low + unit if clipped[1] else np.inf),
    )


def _stable_noise(sample: Sample, stabilizer: Stabilizer) -> Floats:
    stable = stabilizer.forward(sample.patch)
    spread = stabilizer.spread(stable)
    return sample.noise(stable if spread is None else stable / spread)
