"""The neighbour graph of the frames, and distances along it."""

from collections.abc import Callable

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


def connected_graph(
    neighbors: Indices, lengths: Floats, among: Callable[[Indices], Floats], most_compared: int
) -> tuple[csr_array, int]:
    """The neighbour graph, and how many pieces it had before the shortest bridges joined them.

    `among(frames)` gives the distances between some frames. Bridges end on about `most_compared` of them.
    """
    count = len(neighbors)
    starts, ends = np.repeat(np.arange(count), neighbors.shape[1]), neighbors.ravel()
    graph = _undirected(starts, ends, lengths.ravel(), count)
    n_pieces, pieces = connected_components(graph, directed=False)
    if n_pieces > 1:
        spread = np.random.default_rng(0).permutation(count)[:most_compared]
        frames = np.union1d(spread, np.unique(pieces, return_index=True)[1])
        distances = among(frames)
        near, far = _bridges(distances, pieces[frames])
        graph = graph.maximum(_undirected(frames[near], frames[far], distances[near, far], count))
    return graph, n_pieces


def _undirected(starts: Indices, ends: Indices, lengths: Floats, count: int) -> csr_array:
    # A sparse matrix would take a length of 0 for no link.
    graph = csr_array((np.maximum(lengths, np.finfo(float).tiny, dtype=float), (starts, ends)), shape=(count, count))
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


def geodesics(graph: csr_array, sources: Indices, progress: Progress) -> Floats:
    """The shortest paths from each of `sources` to every frame."""
    count = graph.shape[0]
    if count <= _MOST_FRAMES_WITHOUT_NUMBA:
        return np.asarray(dijkstra(graph, indices=sources))
    from napari_supple._compute.manifold.kernels import shortest_paths

    paths = np.empty((len(sources), count))
    starts, ends = graph.indptr.astype(np.intp), graph.indices.astype(np.intp)
    run_tasks(
        lambda part: shortest_paths(starts, ends, graph.data, sources[part], paths[part]),
        split(len(sources), 2 + 2 * (paths.size // _VALUES_PER_TASK)),
        progress,
        "Following the graph",
    )
    return paths
