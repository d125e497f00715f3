"""Compiled loops for long stacks."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, Pixels
from napari_supple._compute.core.jit import kernel, summing_kernel


@summing_kernel
def squared_differences(rows: Pixels, first: Indices, second: Indices, out: Floats) -> None:
    for pair in range(len(out)):
        one, other, total = rows[first[pair]], rows[second[pair]], 0.0
        for pixel in range(len(one)):
            difference = np.float64(one[pixel] - other[pixel])
            total += difference * difference
        out[pair] = total


@kernel
def shortest_paths(starts: Indices, ends: Indices, lengths: Floats, first_source: int, out: Floats) -> None:
    """Dijkstra's algorithm on a CSR graph, from `first_source` and the nodes after it, one for each row of `out`."""
    keys, nodes = np.empty(len(ends) + 2), np.empty(len(ends) + 2, np.uint32)
    for row in range(len(out)):
        reached = out[row]
        reached[:] = np.inf
        reached[first_source + row] = keys[1] = 0.0
        nodes[1], size = first_source + row, 1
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
