"""Smoothing blocks of frames in space, and the local-contrast image."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats, Pixels

USUAL_SMOOTHING = 1.5
_SHORTEST_HALVED_AXIS = 16
_FAINTEST_CONTRAST = 0.01


def spatial_axes(ndim: int, colour: int | None) -> tuple[int, ...]:
    return tuple(axis for axis in range(1, ndim) if axis != colour)


def noise_level(frames: Pixels, axis: int) -> float:
    """The standard deviation of white noise, from second differences along `axis`. Fine texture counts too."""
    if frames.shape[axis] < 3:
        return 0.0
    return float(np.median(np.abs(np.diff(frames.astype(np.float64), 2, axis=axis)))) / (0.6745 * 6**0.5)


def scaled(block: Pixels, low: float, high: float, mask: Flags | None) -> Floats:
    """float32, with `low` and what is outside the mask at 0, and `high` at 1."""
    real = np.float64 if block.dtype.itemsize == 8 else np.float32
    values = np.subtract(block if mask is None else np.where(mask, block, low), low, dtype=real)
    values /= high - low
    return values.astype(np.float32, copy=False)


def reduced(values: Floats, mask: Flags | None, smoothing: float, axes: tuple[int, ...]) -> tuple[Floats, Flags | None]:
    """Blurred within the mask, then halved in size if that loses nothing. Also gives the mask at that size."""
    if not smoothing:
        return values, mask
    halves = [slice(None)] * values.ndim
    for axis in axes:
        values = ndimage.gaussian_filter1d(values, smoothing, axis, truncate=3)
        if smoothing >= USUAL_SMOOTHING and values.shape[axis] >= _SHORTEST_HALVED_AXIS:
            halves[axis] = slice(None, None, 2)
            values = values[(slice(None),) * axis + (halves[axis],)]
    if mask is None:
        return values, None
    cover, inside = reduced(mask[None].astype(np.float32), None, smoothing, axes)[0], mask[tuple(halves[1:])]
    return values / np.maximum(cover, 1e-6), inside if inside.any() else cover[0] > cover.max() / 2


def local_contrast(
    block: Pixels, low: float, high: float, mask: Flags | None, smoothing: float, axes: tuple[int, ...]
) -> Floats:
    """Rows of each pixel's difference from its surroundings, as a share of the contrast there."""
    values, mask = reduced(scaled(block, low, high, mask), mask, smoothing, axes)

    def blurred(image: Floats, sigma: float) -> Floats:
        if mask is None:
            return np.asarray(ndimage.gaussian_filter(image, sigma, truncate=3, axes=axes))
        cover = ndimage.gaussian_filter(mask[None].astype(np.float32), sigma, truncate=3, axes=axes)
        return np.asarray(ndimage.gaussian_filter(image * mask, sigma, truncate=3, axes=axes) / np.maximum(cover, 1e-6))

    detail = values - blurred(values, 2)
    detail /= np.sqrt(blurred(detail * detail, 3) + _FAINTEST_CONTRAST**2)
    return detail.reshape(len(block), -1) if mask is None else detail[:, mask]
