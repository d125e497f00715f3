"""Compiled loops for long stacks."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, Pixels
from napari_supple._compute.core.jit import inner_kernel, kernel, summing_kernel


@summing_kernel
def squared_differences(rows: Pixels, first: Indices, second: Indices, out: Floats) -> None:
    for pair in range(len(out)):
        one, other, total = rows[first[pair]], rows[second[pair]], 0.0
        for pixel in range(len(one)):
            difference = np.float64(one[pixel] - other[pixel])
            total += difference * difference
        out[pair] = total


@kernel
def shortest_paths(starts: Indices, ends: Indices, lengths: Floats, sources: Indices, out: Floats) -> None:
    """Dijkstra's algorithm on a CSR graph, from one of `sources` for each row of `out`."""
    keys, nodes = np.empty(len(ends) + 2), np.empty(len(ends) + 2, np.uint32)
    for row in range(len(out)):
        reached = out[row]
        reached[:] = np.inf
        reached[sources[row]] = keys[1] = 0.0
        nodes[1], size = sources[row], 1
        while size:
            distance, node = keys[1], nodes[1]
            key, moved, hole = keys[size], nodes[size], 1
            keys[size] = np.inf
            size -= 1
            while 2 * hole <= size:
                child = 2 * hole + (keys[np.uint64(2 * hole + 1)] < keys[np.uint64(2 * hole)])
                if keys[np.uint64(child)] >= key:
                    break
                keys[np.uint64(hole)], nodes[np.uint64(hole)] = (
                    keys[np.uint64(child)],
                    nodes[np.uint64(child)],
                )
                hole = child
            keys[hole], nodes[hole] = key, moved
            if distance > reached[node]:
                continue
            for edge in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                end, key = np.uint64(ends[edge]), distance + lengths[edge]
                if key < reached[end]:
                    reached[end] = key
                    size += 1
                    hole = size
                    while hole > 1 and keys[hole >> 1] > key:
                        keys[hole], nodes[hole] = keys[hole >> 1], nodes[hole >> 1]
                        hole >>= 1
                    keys[hole], nodes[hole] = key, end


@inner_kernel
def _insert(distances: Floats, frames: Indices, row: int, distance: float, frame: int) -> None:
    place = frames.shape[1]
    while place and (distance, frame) < (distances[row, place - 1], frames[row, place - 1]):
        place -= 1
    if place < frames.shape[1]:
        for later in range(frames.shape[1] - 1, place, -1):
            distances[row, later], frames[row, later] = distances[row, later - 1], frames[row, later - 1]
        distances[row, place], frames[row, place] = distance, frame


@kernel
def keep_nearest(tile: Floats, top: int, left: int, distances: Floats, frames: Indices) -> None:
    """Merge a tile of the distance matrix into each frame's sorted nearest. Ties go to the earlier frame."""
    bounds = distances[left : left + tile.shape[1], -1].copy()
    for row in range(len(tile)):
        bound = distances[top + row, -1]
        for column in range(row + 1 if top == left else 0, tile.shape[1]):
            distance = np.float64(tile[row, column])
            if distance <= bound:
                _insert(distances, frames, top + row, distance, left + column)
                bound = distances[top + row, -1]
            if distance <= bounds[column]:
                _insert(distances, frames, left + column, distance, top + row)
                bounds[column] = distances[left + column, -1]
