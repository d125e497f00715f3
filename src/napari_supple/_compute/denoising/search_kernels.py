"""Finding the patches that look most like a given one, in the frames around it and in its manifold neighbours.

A patch is named by the flat index of its first pixel. It spans `depth` frames, and `offsets` lead to its pixels.
"""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.jit import inner_kernel
from napari_supple._compute.denoising.lanes import LANES, load, minus, plus, spread, store, times

WINDOW_ROWS = 12


@inner_kernel
def _window_distances(pilot: Floats, patch: Floats, offsets: Indices, corner: int, distances: Floats) -> None:
    """From `patch` to the patches of the window that starts at `corner`."""
    width = pilot.shape[2]
    for row in range(0, WINDOW_ROWS, 4):
        a = b = c = d = spread(0)
        for pixel in range(len(offsets)):
            value, at = spread(patch[pixel]), corner + row * width + offsets[pixel]
            first, second = minus(load(pilot, at), value), minus(load(pilot, at + width), value)
            third, fourth = minus(load(pilot, at + 2 * width), value), minus(load(pilot, at + 3 * width), value)
            a, b = plus(a, times(first, first)), plus(b, times(second, second))
            c, d = plus(c, times(third, third)), plus(d, times(fourth, fourth))
        store(distances, row * LANES, a)
        store(distances, (row + 1) * LANES, b)
        store(distances, (row + 2) * LANES, c)
        store(distances, (row + 3) * LANES, d)


@inner_kernel
def _replace_worst(scores: Floats, members: Indices, score: float, member: int) -> None:
    """`scores` is a heap with the largest first."""
    parent, child = 0, 1
    while child < len(scores):
        if child + 1 < len(scores):
            child += scores[child + 1] > scores[child]
        if scores[child] <= score:
            break
        scores[parent], members[parent] = scores[child], members[child]
        parent, child = child, 2 * child + 1
    scores[parent], members[parent] = score, member


@inner_kernel
def find_alike(
    pilot: Floats,
    patch: Floats,
    offsets: Indices,
    side: int,
    y: int,
    x: int,
    route: Indices,
    found: Indices,
    distances: Floats,
    scores: Floats,
    members: Indices,
) -> None:
    """Fill `members` with the patches nearest to `patch`, which lies at (y, x) in the first frame of `route`.

    Each row of `route` is (frame, an earlier row, dy, dx): the frame is searched around that row's best match, moved
    by (dy, dx), which follows motion. `found` and `distances` are scratch.
    """
    _, height, width = pilot.shape
    for member in range(len(scores)):
        scores[member] = np.inf
    found[0, 0], found[0, 1] = y, x
    for stop in range(len(route)):
        frame, origin = route[stop, 0], route[stop, 1]
        if frame < 0:
            break
        top = max(0, min(found[origin, 0] + route[stop, 2] - WINDOW_ROWS // 2, height - side + 1 - WINDOW_ROWS))
        left = max(0, min(found[origin, 1] + route[stop, 3] - LANES // 2, width - side + 1 - LANES))
        corner = (frame * height + top) * width + left
        _window_distances(pilot, patch, offsets, corner, distances)
        if stop == 0:
            distances[(y - top) * LANES + x - left] = -1  # No tie may push the patch itself out.
        best, least = 0, np.float32(np.inf)
        for place in range(WINDOW_ROWS * LANES):
            distance = distances[place]
            if distance < least:
                best, least = place, distance
            if distance < scores[0]:
                _replace_worst(scores, members, distance, corner + place // LANES * width + place % LANES)
        found[stop, 0], found[stop, 1] = top + best // LANES, left + best % LANES
