"""The mean of aligned frames, as patterns that tell motion from a change of brightness."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from napari_supple._compute.alignment.kernels import add_frames, read_patches
from napari_supple._compute.alignment.patches import Patches
from napari_supple._compute.core.arrays import Pixels

_LEVELLING_PIXELS = 4096


@dataclass(frozen=True)
class Readings:
    """For (frames, channels, patches): each pattern's amount, the mean square left over, and the share in view."""

    amounts: Pixels
    misfit: Pixels
    seen: Pixels


def mean_and_noise(frames: Pixels) -> tuple[Pixels, Pixels]:
    """The mean of (B, C, *shape) frames, and half the difference of two halves of them, which is noise like its own.

    The frames are first brought to one brightness, or there would be a seam where each one's view ends.
    """
    rows = frames.reshape(*frames.shape[:2], -1)
    few = rows[:, :, :: max(1, rows.shape[2] // _LEVELLING_PIXELS) | 1]
    known = ~np.isnan(few)
    shared = known.sum(axis=0)
    known &= shared >= np.quantile(shared, 0.6, axis=1, keepdims=True)
    few, count = np.where(known, few, 0), np.maximum(known.sum(axis=2), 1).astype(np.float32)
    offsets = few.sum(axis=2) / count
    spreads = np.sqrt((np.square(few - offsets[..., None]) * known).sum(axis=2) / count)
    gains = 1 / np.maximum(spreads, 0.2 * np.median(spreads, axis=0) + np.float32(1e-6))
    sums, counts = np.zeros((2, 2, *rows.shape[1:]), np.float32)
    halves = np.random.default_rng(0).permutation(len(rows)) % 2
    for frame, half in enumerate(halves):
        one = slice(frame, frame + 1)
        add_frames(rows[one], offsets[one], gains[one], sums[half], counts[half])
    with np.errstate(invalid="ignore"):
        mean, (first, second) = sums.sum(axis=0) / counts.sum(axis=0), sums / counts
    noise = np.nan_to_num((first - second) * np.sqrt(counts.prod(axis=0)) / np.maximum(counts.sum(axis=0), 1))
    return mean.reshape(frames.shape[1:]), noise.reshape(frames.shape[1:])


class Template:
    """Each patch has orthonormal patterns, in this order: constant, the template, the patches' shadings, the
    template's slope along each moving axis, and a decoy.

    Local brightening shows in the first `n_lighting` patterns and leaves the slopes' patterns alone. The decoy has a
    slope's spectrum but answers neither to motion nor to light, so it measures the noise that the slopes see.

    Attributes
    ----------
    slopes : (C, N, patterns, axes) array
        The change in each amount for a unit of motion.
    clarity : float
        The share of the slopes' energy that is not noise, in the best channel.
    steepness : (C, N) array
        The mean square of the difference between adjacent pixels.
    noise : (C, N, patterns) array
        The variance of each amount under white noise, in units of a reading's misfit.
    tones : (C, N, patterns, tones) array
        The change in each amount for each term of a tone curve of the whole frame: offset, gain and three bends.
    """

    def __init__(self, frames: Pixels, patches: Patches) -> None:
        self.patches, n_axes = patches, len(patches.axes)
        self.n_lighting = 2 + len(patches.shadings)
        self.moving = slice(self.n_lighting, self.n_lighting + n_axes)
        mean, noise = mean_and_noise(frames)
        gradients = _slopes(mean, patches)
        known = ~np.isnan(reduce(np.add, gradients, mean)) & patches.interior

        def cut(*images: Pixels) -> Pixels:
            return np.stack([patches.cut(np.where(known, image, np.float32(0))) for image in images], axis=2)

        flat, values, *_ = np.moveaxis(own := cut(np.ones_like(mean), mean, *gradients), 2, 0)
        slopes, flat = own[:, :, 2:], flat[:, :, None]
        size = np.maximum(flat.sum(axis=3), 1)
        centred = (values - values.sum(axis=2, keepdims=True) / size)[:, :, None] * flat
        decoy = np.roll(slopes[:, :, :, ::-1], len(patches.offsets) // 3, axis=3).sum(axis=2, keepdims=True) * flat
        raw = np.concatenate([flat, centred, patches.shadings * flat, slopes, decoy], axis=2, dtype=np.float64)
        gram = raw @ raw.swapaxes(2, 3)
        diagonal = np.arange(raw.shape[2])
        gram[..., diagonal, diagonal] = gram[..., diagonal, diagonal] * (1 + 1e-9) + 1e-8
        unmix = np.linalg.inv(np.linalg.cholesky(gram))
        self._patterns = (unmix @ raw).astype(np.float32)

        self.noise = patches.noise_in(self._patterns)
        self.slopes = self._patterns @ slopes.swapaxes(2, 3)
        self.contrast = np.einsum("cnp,cnp->cn", self._patterns[:, :, 1], centred[:, :, 0])
        self.steepness = np.square(slopes).mean(axis=(2, 3)) * patches.pixel**2
        # The template's own noise looks like slope, but no frame's motion shows in it.
        rough = cut(*_slopes(noise, patches))
        false = unmix[:, :, self.moving, self.moving] @ rough
        shares, directions = np.linalg.eigh(false @ false.swapaxes(2, 3))
        energy = np.square(slopes).sum(axis=(1, 2, 3))
        clear = 1 - np.square(rough).sum(axis=(1, 2, 3)) / np.maximum(energy, 1e-20)
        self.clarity = float(np.max(clear, where=energy > 0, initial=0))
        true = (directions * np.clip(1 - shares, 0, 1)[:, :, None]) @ directions.swapaxes(2, 3)
        self.slopes[:, :, self.moving] = true @ self.slopes[:, :, self.moving]
        self.tones = self._patterns @ cut(np.ones_like(mean), mean, *_curves(mean, gradients, patches)).swapaxes(2, 3)

    def read(self, frames: Pixels) -> Readings:
        """Compare (B, C, *shape) warped frames with the template."""
        n_channels, n_patches, n_patterns, _ = self._patterns.shape
        out = np.empty((len(frames), n_channels, n_patches, n_patterns + 2), np.float32)
        rows = frames.reshape(len(frames), n_channels, math.prod(frames.shape[2:]))
        read_patches(rows, self.patches.starts, self.patches.offsets, self._patterns, out)
        return Readings(out[..., :-2], out[..., -2], out[..., -1])


def _curves(mean: Pixels, gradients: list[Pixels], patches: Patches) -> list[Pixels]:
    """What a tone curve that is not straight can add to the template. Gamma bends one most near black."""
    low, high = np.quantile(np.nan_to_num(mean).reshape(len(mean), -1), [0.002, 0.998], axis=1).astype(np.float32)
    span = (high - low + np.float32(1e-6)).reshape(-1, *[1] * patches.grid.ndim)
    grey = np.clip((mean - low.reshape(span.shape)) / span, 0, 1)
    # The curve acted before the blur, so it also saw the spread of the greys about a pixel.
    spread = reduce(np.add, map(np.square, gradients)) * (patches.blur * patches.pixel**2 / np.square(span))
    dark = grey + np.float32(0.03)
    return [grey**2 + spread, grey * (grey**2 + 3 * spread), np.log(dark) - np.log1p(spread / dark**2) / 2]


def _slopes(image: Pixels, patches: Patches) -> list[Pixels]:
    """The derivative along each moving axis, to fourth order where enough pixels are known."""
    slopes = []
    for axis in patches.axes:
        slope = np.gradient(image, np.float32(patches.grid.spacing[axis]), axis=axis + 1)
        bend = np.diff(slope, 2, axis + 1)
        bend[np.isnan(bend)] = 0
        slope[*[slice(None)] * (axis + 1), 1:-1] -= bend / 6
        slopes.append(slope)
    return slopes
