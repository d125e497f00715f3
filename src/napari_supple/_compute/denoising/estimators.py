"""The denoiser itself, on frames whose noise has been made equally strong everywhere."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.denoising.cosine_filter import filter_along_time
from napari_supple._compute.denoising.drift import frame_shifts
from napari_supple._compute.denoising.frame_order import order_and_neighbors
from napari_supple._compute.denoising.groups import filter_alike_patches
from napari_supple._compute.denoising.low_rank import low_rank
from napari_supple._compute.denoising.mixing import Estimator, Mixer
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.tiling import Workers

_SMALLEST_SIDE_FOR_BEST = 24
_FOCUS_REACH = 8
_FOCUS_NEIGHBORS = 3


def denoise_frames(
    frames: Floats,
    spectrum: Spectrum,
    sparse: Floats,
    quality: str,
    preferred: Indices,
    focus: Indices | None,
    workers: Workers,
) -> Floats:
    """`preferred` holds each frame's neighbours, or -1. With a `focus`, only those frames get the full treatment.

    `sparse` rises to 1 at pixels where photons are so rare that all estimators but the first take them for detail.
    """
    shifts = frame_shifts(frames)
    if quality == "fast" or min(frames.shape[1:]) < _SMALLEST_SIDE_FOR_BEST:
        return low_rank(frames, shifts, spectrum, workers, side=48, step=36)

    mixer = Mixer(frames, spectrum, sparse == 0)

    def by_tiles(noisy: Floats, _: Floats, share: Workers) -> Floats:
        return low_rank(noisy, shifts, spectrum, share, side=48, step=24)

    mixer.add(by_tiles, (1,), workers.part(0, 0.15))
    estimate = mixer.result()
    order, neighbors = order_and_neighbors(estimate, preferred)
    if focus is not None:
        is_near = ndimage.maximum_filter1d(np.isin(order, focus), 2 * _FOCUS_REACH + 1)
        others = [row[(row >= 0) & ~np.isin(row, order[is_near])][:_FOCUS_NEIGHBORS] for row in neighbors[focus]]
        order = np.r_[order[is_near], np.unique(np.concatenate(others))]
    places = np.full(len(frames) + 1, -1)
    places[order] = np.arange(len(order))
    mixer.select(order)
    refined = _refine(mixer, spectrum, places[neighbors[order]], shifts[order], workers)
    for frame, better in zip(order, refined, strict=True):
        estimate[frame] = better + sparse * (estimate[frame] - better)
    return estimate


def _refine(mixer: Mixer, spectrum: Spectrum, neighbors: Indices, shifts: Indices, workers: Workers) -> Floats:
    def by_cosines(noisy: Floats, _: Floats, share: Workers) -> Floats:
        return filter_along_time(noisy, spectrum, share, side=12, step=4)

    def by_groups(depth: int, side: int) -> Estimator:
        return lambda noisy, pilot, share: filter_alike_patches(
            noisy, pilot, spectrum, neighbors, shifts, share, depth=depth, side=side
        )

    def by_guided_cosines(noisy: Floats, pilot: Floats, share: Workers) -> Floats:
        return filter_along_time(noisy, spectrum, share, side=16, step=6, pilot=pilot)

    mixer.add(by_cosines, (0.6, 0.4), workers.part(0.15, 0.22))
    mixer.add(by_groups(depth=1, side=8), (0.3, 0.05, 0.65), workers.part(0.22, 0.5))
    mixer.add(
        by_groups(depth=2, side=8) if spectrum.is_coarse else by_groups(depth=3, side=6),
        (0.25, 0, 0.3, 0.45),
        workers.part(0.5, 0.9),
    )
    mixer.add(by_guided_cosines, (0.2, 0, 0.25, 0.35, 0.2), workers.part(0.9, 1))
    return mixer.result()
