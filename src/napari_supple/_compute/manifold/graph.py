"""The neighbour graph of the frames, and distances along it."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, split

_VALUES_PER_TASK = 2**18
_MOST_FRAMES_WITHOUT_NUMBA = 400


def first_copies(distances: Floats) -> Indices:
    """For each frame, the first frame at no distance from it: itself, unless it is a duplicate."""
    first = np.argmax(distances == 0, axis=1)
    while (first[first] != first).any():  # A user's metric need not be transitive.
        first = first[first]
    return np.asarray(first)


def nearest(distances: Floats, count: int) -> Indices:
    """Each of the distinct frames' `count` nearest others, nearest first."""
    found = np.empty((len(distances), count), np.intp)

    def find(part: slice) -> None:
        some = np.sort(np.argpartition(distances[part], count, axis=1)[:, : count + 1], axis=1)
        order = np.argsort(np.take_along_axis(distances[part], some, axis=1), axis=1, kind="stable")
        found[part] = np.take_along_axis(some, order[:, 1:], axis=1)

    run_tasks(find, split(len(distances), distances.size // _VALUES_PER_TASK))
    return found


def connected_graph(distances: Floats, neighbors: Indices) -> tuple[csr_array, int]:
    """The neighbour graph, and how many pieces it had before the shortest possible bridges joined them."""
    starts, ends = np.repeat(np.arange(len(neighbors)), neighbors.shape[1]), neighbors.ravel()
    graph = _undirected(distances, starts, ends)
    n_pieces, pieces = connected_components(graph, directed=False)
    if n_pieces > 1:
        bridge_starts, bridge_ends = _bridges(distances, pieces)
        graph = _undirected(distances, np.append(starts, bridge_starts), np.append(ends, bridge_ends))
    return graph, n_pieces


def _undirected(distances: Floats, starts: Indices, ends: Indices) -> csr_array:
    graph = csr_array((distances[starts, ends], (starts, ends)), shape=distances.shape)
    return graph.maximum(graph.T)


def _bridges(distances: Floats, pieces: Indices) -> tuple[list[int], list[int]]:
    """Prim's algorithm, adding a whole piece at a time."""
    joined = np.zeros(len(pieces), bool)
    gaps, partners = np.full(len(pieces), np.inf), np.zeros(len(pieces), np.intp)
    starts: list[int] = []
    ends: list[int] = []
    frame = 0
    while True:
        for member in np.flatnonzero(pieces == pieces[frame]):
            closer = distances[member] < gaps
            gaps[closer], partners[closer], joined[member] = distances[member, closer], member, True
        if joined.all():
            return starts, ends
        frame = int(np.argmin(np.where(joined, np.inf, gaps)))
        starts.append(int(partners[frame]))
        ends.append(frame)


def geodesics(graph: csr_array, progress: Progress) -> Floats:
    count = graph.shape[0]
    if count <= _MOST_FRAMES_WITHOUT_NUMBA:
        return np.asarray(dijkstra(graph))
    from napari_supple._compute.manifold.kernels import shortest_paths

    paths = np.empty(graph.shape)
    starts, ends = graph.indptr.astype(np.intp), graph.indices.astype(np.intp)
    run_tasks(
        lambda part: shortest_paths(starts, ends, graph.data, part.start, paths[part]),
        split(count, 2 + 2 * (paths.size // _VALUES_PER_TASK)),
        progress,
        "Following the graph",
    )
    return paths
