"""Each tile's own manifold: the few time courses that its pixels share, and a denoised image for each."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.denoising.cosine_filter import shrink_images
from napari_supple._compute.denoising.drift import rolled
from napari_supple._compute.denoising.spectrum import Spectrum, cosine_basis
from napari_supple._compute.denoising.tiling import Workers, add_overlapping, taper

_SQUARE = 12
_SQUARE_STEP = 4


def low_rank(frames: Floats, shifts: Indices, spectrum: Spectrum, workers: Workers, *, side: int, step: int) -> Floats:
    """The tiles follow `shifts`."""
    still = rolled(frames, -shifts)
    axes = [taper(len(frames), len(frames), 1), *(taper(length, side, step) for length in frames.shape[1:])]
    return rolled(add_overlapping(lambda box: _denoise_tile(still[box], spectrum), axes, frames.shape, workers), shifts)


def _denoise_tile(tile: Floats, spectrum: Spectrum) -> Floats:
    count, height, width = tile.shape
    down, across, variances = cosine_basis(height), cosine_basis(width), spectrum.of_cosines(height, width)
    mean = tile.mean(axis=0)
    changes = (tile - mean).reshape(count, -1)
    waves = (down @ (changes.reshape(-1, width) @ across.T).reshape(tile.shape)).reshape(count, -1)
    energy = np.einsum("tk,tk->k", waves, waves).reshape(height, width)
    courses = _time_courses(waves, energy / max(count - 1, 1), variances)

    brightness, root = mean.mean(), np.float32(count**0.5)
    images = np.concatenate([(mean - brightness)[None] * root, (courses.T @ changes).reshape(-1, height, width)])
    # Where much changes, local means are seldom empty, and dropping the faint ones would bend time curves.
    leniency = min(max(8 * len(images) / count - 0.5, 0.0), 1.0)
    clean = shrink_images(images, spectrum, _SQUARE, _SQUARE_STEP, leniency=leniency)
    clean[0] += brightness * root
    result = (np.c_[np.full(count, 1 / root), courses] @ clean.reshape(len(clean), -1)).reshape(tile.shape)

    # Correlated noise leaves fine detail almost untouched, and that need not follow the shared time courses.
    if (spare := count - len(images)) > 0:
        explained = courses.T @ waves
        left = (energy - np.einsum("tk,tk->k", explained, explained).reshape(height, width)) / (spare * variances)
        chance = 1.15 + 4 * (2 / (25 * spare)) ** 0.5
        gains = 1 - chance / np.maximum(ndimage.uniform_filter(left, 5), chance)
        if np.mean(gains**2 * left * variances) > 1e-3:
            rest = (waves - courses @ explained).reshape(tile.shape) * gains
            result += down.T @ (rest.reshape(-1, width) @ across).reshape(tile.shape)
    return np.asarray(result)


def _time_courses(waves: Floats, power: Floats, variances: Floats) -> Floats:
    """The principal components that stand out of the noise, found from the spatial frequencies that hold signal."""
    signal = np.maximum(ndimage.uniform_filter(power / variances, 5) - 1, 0)
    # Frequencies with almost no noise count less: they need no help, and would drown out those that do.
    weights = (signal / (signal + 0.3) * variances / (variances + 0.1)).ravel()
    used = np.flatnonzero(weights > 0.05 * weights.max())
    if not used.size:
        return np.empty((len(waves), 0), np.float32)
    weights = weights[used]
    rows = waves.take(used, axis=1) * np.sqrt(weights / variances.ravel()[used])
    values, vectors = np.linalg.eigh(rows @ rows.T)
    # The Marchenko-Pastur edge, for columns of unequal variance.
    first, second, third = (np.sum(weights**order, dtype=np.float64) for order in (1, 2, 3))
    edge = first + 2 * np.sqrt(len(waves) * second) + len(waves) * third / second
    return np.asarray(vectors[:, 1:][:, values[1:] > max(edge, 1e-6 * values[-1])])
