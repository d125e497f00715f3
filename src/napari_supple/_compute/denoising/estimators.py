"""The denoiser itself, on frames whose noise has been made equally strong everywhere."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.denoising.cosine_filter import filter_along_time
from napari_supple._compute.denoising.drift import frame_shifts
from napari_supple._compute.denoising.events import restore_events
from napari_supple._compute.denoising.frame_order import order_and_neighbors
from napari_supple._compute.denoising.groups import filter_alike_patches
from napari_supple._compute.denoising.low_rank import low_rank
from napari_supple._compute.denoising.mixing import Mixer, independent_copies
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.tiling import Workers

_SMALLEST_SIDE_FOR_BEST = 24
_FOCUS_REACH = 8
_FOCUS_NEIGHBORS = 3


def denoise_frames(
    frames: Floats, spectrum: Spectrum, quality: str, preferred: Indices, focus: Indices | None, workers: Workers
) -> Floats:
    """`preferred` holds each frame's neighbours, or -1. With a `focus`, only those frames get the full treatment."""
    shifts = frame_shifts(frames)
    if quality == "fast" or min(frames.shape[1:]) < _SMALLEST_SIDE_FOR_BEST:
        estimate = low_rank(frames, shifts, spectrum, workers.part(0, 0.7), side=48, step=36)
        return restore_events(frames, estimate, spectrum, workers.part(0.7, 1))

    recorrupted, held_out = independent_copies(frames, spectrum)
    estimate = low_rank(recorrupted, shifts, spectrum, workers.part(0, 0.15), side=40, step=20)
    order, neighbors = order_and_neighbors(estimate, preferred)
    if focus is not None:
        is_near = ndimage.maximum_filter1d(np.isin(order, focus), 2 * _FOCUS_REACH + 1)
        others = [row[(row >= 0) & ~np.isin(row, order[is_near])][:_FOCUS_NEIGHBORS] for row in neighbors[focus]]
        order = np.r_[order[is_near], np.unique(np.concatenate(others))]
    places = np.full(len(frames) + 1, -1)
    places[order] = np.arange(len(order))
    recorrupted, held_out = recorrupted[order], held_out[order]
    mixer = Mixer(recorrupted, held_out, spectrum)
    mixer.add(estimate[order])
    estimate[order] = _refine(mixer, spectrum, places[neighbors[order]], shifts[order], workers)
    return restore_events(frames, estimate, spectrum, workers.part(0.97, 1))


def _refine(mixer: Mixer, spectrum: Spectrum, neighbors: Indices, shifts: Indices, workers: Workers) -> Floats:
    """Each estimator is guided by the mix of those before it."""
    noisy = mixer.frames

    def by_groups(pilot: Floats, share: Workers, depth: int, side: int) -> Floats:
        return filter_alike_patches(noisy, pilot, spectrum, neighbors, shifts, share, depth=depth, side=side)

    mixer.add(filter_along_time(noisy, spectrum, workers.part(0.15, 0.22), side=12, step=4))
    mixer.add(by_groups(mixer.mix((0.6, 0.4)), workers.part(0.22, 0.5), depth=1, side=8))
    mixer.add(by_groups(mixer.mix((0.3, 0.05, 0.65)), workers.part(0.5, 0.9), depth=3, side=6))
    pilot = mixer.mix((0.25, 0, 0.3, 0.45))
    mixer.add(filter_along_time(noisy, spectrum, workers.part(0.9, 0.97), side=16, step=6, pilot=pilot))
    return mixer.mix((0.2, 0, 0.25, 0.35, 0.2))
