"""The mean of aligned frames, cut into patches that tell motion from a change of brightness."""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage
from scipy.linalg import toeplitz

from napari_supple._compute.alignment.kernels import add_frames, read_patches
from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.core.grid import Grid

_MOST_PATCHES = {2: 1024, 3: 1500}
_MARGIN = 3
_LEVELLING_PIXELS = 4096
# The correlation of white noise 0, 1, 2 and 3 pixels apart: after cubic sampling, and after a blur and linear sampling.
_SHARP_NOISE, _BLURRED_NOISE = (1, 0.49, 0.05, 0), (1, 0.73, 0.26, 0.03)


class Patches:
    """Equal boxes that tile a level, with at most a pixel between them."""

    def __init__(self, grid: Grid, axes: list[int], *, sharp: bool, finest: bool) -> None:
        self.grid, self.axes, self.pixel = grid, axes, float(grid.spacing[axes].min())
        self.interior = np.zeros(grid.shape, bool)
        self.interior[tuple(slice(m, n - m) for n in grid.shape for m in [min(_MARGIN, n // 32)])] = True
        shape, relative = np.array(grid.shape), grid.spacing / grid.spacing[axes].min()
        side = float(np.clip(shape.max() // 6, 6, 8))
        while (counts := np.maximum(np.round(shape / np.maximum(side / relative, 4)), 1)).prod() > _MOST_PATCHES[
            len(axes)
        ]:
            side += 1
        self.counts = tuple(counts.astype(int).tolist())
        sides = shape // self.counts
        firsts = [
            (np.arange(n) * length + length // 2) // n - s // 2
            for n, length, s in zip(self.counts, shape, sides, strict=True)
        ]
        firsts = [np.clip(first, 0, length - s) for first, length, s in zip(firsts, shape, sides, strict=True)]
        corners = np.stack(np.meshgrid(*firsts, indexing="ij")).reshape(grid.ndim, -1)
        within = np.indices(sides).reshape(grid.ndim, -1)
        self.starts = np.ravel_multi_index(tuple(corners), grid.shape)
        self.offsets = np.ravel_multi_index(tuple(within), grid.shape)
        self.centres = grid.to_world(corners.T + (sides - 1) / 2)
        ramps = (within - (sides[:, None] - 1) / 2)[axes]
        bowls = [a * b for a, b in combinations_with_replacement(ramps, 2)] if finest else []
        self.finest, self.shadings = finest, np.array([*ramps, *bowls], np.float32)
        self.blur = 1 / 3 if sharp else 0.8
        lags = np.pad(_SHARP_NOISE if sharp else _BLURRED_NOISE, (0, sides.max()))
        self._correlations = [
            toeplitz(lags[:side]).astype(np.float32) if axis in axes else np.eye(side, dtype=np.float32)
            for axis, side in enumerate(sides)
        ]
        self._pixels = self.starts[:, None] + self.offsets

    def cut(self, image: Pixels) -> Pixels:
        """A (C, *shape) image as (C, patches, pixels)."""
        return image.reshape(len(image), -1).take(self._pixels, axis=1)

    def noise_in(self, patterns: Pixels) -> Pixels:
        """The variance that a frame's white noise gives (..., M, pixels) patterns, over the mean square they leave."""
        spread, after = patterns, patterns.shape[-1]
        for matrix in self._correlations:
            after //= len(matrix)
            spread = matrix @ spread.reshape(-1, len(matrix), after) if after > 1 else spread.reshape(-1, len(matrix)) @ matrix
        variances = np.einsum("...p,...p->...", spread.reshape(patterns.shape), patterns)
        size, count = patterns.shape[-1], patterns.shape[-2]
        left = np.maximum(size - variances.sum(axis=-1, keepdims=True), 0.02 * size) / max(size - count, 1)
        return np.asarray(np.maximum(variances, 0.5) / left)

    def pooled(self, values: Floats) -> Floats:
        """(C, patches, ...) values averaged over adjacent patches."""
        laid_out = values.reshape(len(values), *self.counts, -1)
        size = (1, *[3] * len(self.counts), 1)
        return np.asarray(ndimage.uniform_filter(laid_out, size, mode="nearest").reshape(values.shape))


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
    """Each patch has orthonormal patterns, in this order: constant, the template, linear and quadratic shadings, the
    template's slope along each moving axis, and a decoy.

    Local brightening shows in the first `n_lighting` patterns and leaves the slopes' patterns alone. The decoy has a
    slope's spectrum but answers neither to motion nor to light, so it measures the noise that the slopes see.

    Attributes
    ----------
    slopes : (C, N, patterns, axes) array
        The change in each amount for a unit of motion.
    clarity : float
        The share of the slopes' energy that is not noise, in the best channel.
    noise : (C, N, patterns) array
        The variance of each amount under white noise, in units of a reading's misfit.
    tones : (C, N, patterns, tones) array
        The same for changes of the whole frame's tone curve.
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
        self.steepness = np.square(slopes).mean(axis=(1, 2, 3)) * patches.pixel**2
        # The template's own noise looks like slope, but no frame's motion shows in it.
        rough = cut(*_slopes(noise, patches))
        false = unmix[:, :, self.moving, self.moving] @ rough
        shares, directions = np.linalg.eigh(false @ false.swapaxes(2, 3))
        energy = np.square(slopes).sum(axis=(1, 2, 3))
        self.clarity = float(np.max(1 - np.square(rough).sum(axis=(1, 2, 3)) / np.maximum(energy, 1e-20), where=energy > 0, initial=0))
        true = (directions * np.clip(1 - shares, 0, 1)[:, :, None]) @ directions.swapaxes(2, 3)
        self.slopes[:, :, self.moving] = true @ self.slopes[:, :, self.moving]
        # Gamma bends a tone curve most near black, and saturation near white.
        low, high = np.quantile(np.nan_to_num(mean).reshape(len(mean), -1), [0.002, 0.998], axis=1).astype(np.float32)
        span = (high - low + np.float32(1e-6)).reshape(-1, *[1] * patches.grid.ndim)
        grey = np.clip((mean - low.reshape(span.shape)) / span, 0, 1)
        # The curve acted before the blur, so it also saw the spread of the greys about a pixel.
        spread = reduce(np.add, map(np.square, gradients)) * (patches.blur * patches.pixel**2 / np.square(span))
        dark = grey + np.float32(0.03)
        curve = grey**2 + spread, grey * (grey**2 + 3 * spread), np.log(dark) - np.log1p(spread / dark**2) / 2
        tones = cut(np.ones_like(mean), mean, *curve)
        self.tones = self._patterns @ tones.swapaxes(2, 3)

    def read(self, frames: Pixels) -> Readings:
        """Compare (B, C, *shape) warped frames with the template."""
        n_channels, n_patches, n_patterns, _ = self._patterns.shape
        out = np.empty((len(frames), n_channels, n_patches, n_patterns + 2), np.float32)
        rows = frames.reshape(len(frames), n_channels, math.prod(frames.shape[2:]))
        read_patches(rows, self.patches.starts, self.patches.offsets, self._patterns, out)
        return Readings(out[..., :-2], out[..., -2], out[..., -1])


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
