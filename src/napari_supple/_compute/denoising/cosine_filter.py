"""Denoising by shrinking local cosine transforms."""

from functools import lru_cache

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.denoising.spectrum import Spectrum, cosine_basis
from napari_supple._compute.denoising.tiling import Workers, add_overlapping, starts, taper

_THRESHOLD = 2.7**2
_DEPTH = 16
_PEDESTAL = np.float32(100)


def shrink_images(
    images: Floats, spectrum: Spectrum, side: int, step: int, pilot: Floats | None = None, *, leniency: float = 0
) -> Floats:
    """Wiener-filter each of `images` (count, height, width).

    The default `pilot` comes from hard thresholding, which spares local means as `leniency` goes from 0 to 1.
    """
    from napari_supple._compute.denoising.cosine_kernels import shrink_squares
    from napari_supple._compute.denoising.lanes import LANES

    height, width = images.shape[1:]
    if min(height, width) < side:
        padding = (0, 0), (0, max(side - height, 0)), (0, max(side - width, 0))
        padded = [None if some is None else np.pad(some, padding, "symmetric") for some in (images, pilot)]
        return shrink_images(np.asarray(padded[0]), spectrum, side, step, padded[1], leniency=leniency)[
            :, :height, :width
        ].copy()
    basis, shape = cosine_basis(side), images.shape[1:]
    constants = _corners(shape, side, step), basis, basis.T.copy(), spectrum.of_cosines(side, side).ravel()
    window = np.outer(*[np.kaiser(side, 2.5).astype(np.float32)] * 2).ravel()
    scratch = _aligned_zeros((3, side * side * LANES))

    def interleaved(some: Floats) -> Floats:
        lanes = _aligned_zeros((*shape, LANES))
        lanes[..., : len(some)] = some.transpose(1, 2, 0)
        return lanes

    def shrunk(noisy: Floats, guide: Floats, threshold: float) -> Floats:
        total, weight = _aligned_zeros(noisy.shape), _aligned_zeros(noisy.shape)
        shrink_squares(noisy, guide, threshold, threshold * (1 - leniency), *constants, window, total, weight, scratch)
        total /= weight
        return total

    result = np.empty_like(images)
    for first in range(0, len(images), LANES):
        some = slice(first, first + LANES)
        noisy = interleaved(images[some])
        guide = shrunk(noisy, noisy, _THRESHOLD) if pilot is None else interleaved(pilot[some])
        result[some] = shrunk(noisy, guide, 0.0).transpose(2, 0, 1)[: len(result[some])]
    return result


def filter_along_time(
    frames: Floats, spectrum: Spectrum, workers: Workers, *, side: int, step: int, pilot: Floats | None = None
) -> Floats:
    """`shrink_images` on the cosine transform of each run of frames."""
    depth = min(_DEPTH, len(frames))
    basis = cosine_basis(depth)

    def transformed(run: Floats) -> Floats:
        images = (basis @ run.reshape(depth, -1)).reshape(run.shape)
        images[0] += _PEDESTAL  # So that brightness is never shrunk towards zero.
        return images

    def filtered(box: tuple[slice, ...]) -> Floats:
        guide = None if pilot is None else transformed(pilot[box])
        images = shrink_images(transformed(frames[box]), spectrum, side, step, guide)
        images[0] -= _PEDESTAL
        return (basis.T @ images.reshape(depth, -1)).reshape(images.shape)

    runs = [taper(len(frames), depth, depth // 2), *(taper(n, n, n) for n in frames.shape[1:])]
    return add_overlapping(filtered, runs, frames.shape, workers)


def _aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Sixteen lanes then fill one cache line instead of straddling two."""
    size = int(np.prod(shape))
    spacious = np.zeros(size + 16, np.float32)
    skip = -spacious.ctypes.data % 64 // 4
    return spacious[skip : skip + size].reshape(shape)


@lru_cache(16)
def _corners(shape: tuple[int, ...], side: int, step: int) -> Indices:
    """Every row of squares is shifted against the last, so that their edges do not line up."""
    last = shape[1] - side
    return np.array(
        [
            (y, x)
            for row, y in enumerate(starts(shape[0], side, step))
            for x in sorted({0, *range(row * max(step // 2, 1) % step, last, step), last})
        ]
    )
