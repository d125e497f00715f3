"""Denoising each patch together with those most like it, wherever motion has taken them."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.threads import split
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.tiling import Workers, starts

_GROUP = 64
_ESTIMATES_ENOUGH = 3.0
_REACH = 9
_NEIGHBORS = 8
_FRAMES_IN_TASK = 24


def filter_alike_patches(
    frames: Floats,
    pilot: Floats,
    spectrum: Spectrum,
    neighbors: Indices,
    shifts: Indices,
    workers: Workers,
    *,
    depth: int,
    side: int,
) -> Floats:
    """Patches are grouped by `pilot`, and Wiener-filtered with its covariance within the group.

    `shifts` holds each frame's drift. Frames are C-ordered, and at least `side + 15` pixels on each side.
    """
    from napari_supple._compute.denoising.group_kernels import filter_groups

    length, height, width = frames.shape
    depth = min(depth, length)
    offsets = np.array([height * width, width, 1]) @ np.indices((depth, side, side)).reshape(3, -1)
    routes = _routes(neighbors, shifts, length - depth + 1)
    settings = routes, offsets, side, spectrum.of_patch(side), spectrum.is_white, _GROUP, _ESTIMATES_ENOUGH
    firsts = starts(length, depth, depth)
    total = np.zeros((*frames.shape, 2), np.float32)

    def filtered(part: slice) -> Floats:
        corners = np.concatenate([_corners(first, height, width, side) for first in firsts[part]])
        sums = np.zeros(total.shape, np.float32)
        filter_groups(frames, pilot, corners, *settings, 0.5 * spectrum.is_coarse, sums.reshape(-1, 2))
        return sums

    def add(part: slice, sums: Floats) -> None:
        searched = routes[firsts[part], :, 0]
        for frame in np.unique(searched[searched >= 0][:, None] + np.arange(depth)):
            total[frame] += sums[frame]

    workers.fold(filtered, split(len(firsts), 2 * -(-length // (2 * _FRAMES_IN_TASK))), add)
    # A few pixels of skipped patches are in no group.
    return np.divide(total[..., 0], total[..., 1], out=pilot.copy(), where=total[..., 1] > 0)


def _corners(frame: int, height: int, width: int, side: int) -> Indices:
    """A grid that is shifted from frame to frame."""
    down, across = (
        np.unique(np.r_[0, np.arange(shift % side, length - side, side), length - side])
        for length, shift in ((height, frame * 7 // 4), (width, frame * 11 // 4))
    )
    return np.stack(np.meshgrid([frame], down, across, indexing="ij"), axis=-1).reshape(-1, 3)


def _routes(neighbors: Indices, shifts: Indices, length: int) -> Indices:
    """For each frame, where to search: step by step forwards and backwards, then in its manifold neighbours."""
    routes = np.full((length, 1 + 2 * _REACH + _NEIGHBORS, 4), -1)
    for frame, route in enumerate(routes):
        first = max(0, min(frame - _REACH, length - 1 - 2 * _REACH))
        near = sorted(range(first, min(first + 2 * _REACH + 1, length)), key=lambda other: abs(other - frame))
        alike = [
            other for other in dict.fromkeys(neighbors[frame].tolist()) if 0 <= other < length and other not in near
        ]
        for stop, other in enumerate(near + alike[:_NEIGHBORS]):
            origin = frame if other == frame or other not in near else other - 1 if other > frame else other + 1
            route[stop] = other, near.index(origin), *(shifts[other] - shifts[origin])
    return routes
