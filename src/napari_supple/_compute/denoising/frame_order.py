"""Which frames are alike, and an order in which each is like the next."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.manifold.distances import image_distances


def order_and_neighbors(pilot: Floats, preferred: Indices) -> tuple[Indices, Indices]:
    """The frames' own order, unless a far smoother one exists; and each frame's neighbours, the `preferred` first."""
    own = np.arange(len(pilot))
    if len(pilot) < 3:
        return own, np.tile(own, (len(pilot), 1))
    distances = image_distances(pilot[:, ::2, ::2])
    neighbors = np.c_[preferred, np.argsort(distances, axis=1, kind="stable")]
    path, remaining = [int(distances.sum(axis=1).argmax())], distances.copy()
    for _ in own[1:]:
        remaining[:, path[-1]] = np.inf
        path.append(int(remaining[path[-1]].argmin()))
    steps = [distances[order[:-1], order[1:]].sum() for order in (own, path)]
    is_shuffled = steps[0] / (len(own) - 1) > 0.75 * distances.mean() and steps[1] < 0.7 * steps[0]
    return np.array(path) if is_shuffled else own, neighbors
