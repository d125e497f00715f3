"""Frames as their principal components above the noise, between which L2 ignores most of it."""

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.metrics.measure import Measure
from napari_supple._compute.manifold.tiles import for_each_tile, tiled_matrix

_MOST_ANCHORS = 1500
_MOST_COMPONENTS = 200
_FEWEST_FOR_A_NOISE_LEVEL = 6


def signal_components(frames: Frames, euclidean: Measure, progress: Progress) -> Floats:
    """(T, components). In a long stack the components are those of a sample, the anchors."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(frames))[:_MOST_ANCHORS])
    squares = tiled_matrix(euclidean, frames.subset(chosen), None, progress) ** 2
    means = squares.mean(axis=0)
    variances, axes = np.linalg.eigh((means[:, None] + means - means.mean() - squares) / 2)
    n_pixels = frames.frame_bytes // frames.stack.dtype.itemsize
    rank, breadth = sorted((len(chosen) - 1, n_pixels))
    variances, axes = variances[::-1][:rank], axes[:, ::-1][:, :rank]
    # Noise alone gives the Marchenko-Pastur spectrum, whose median is close to this.
    noise = np.median(variances) / (breadth - rank / 3) if rank >= _FEWEST_FOR_A_NOISE_LEVEL else 0
    edge = noise * (rank**0.5 + breadth**0.5) ** 2 * (1 + 2 * rank ** (-1 / 6) * breadth**-0.5)
    count = np.clip(np.count_nonzero(variances > max(edge, 1e-9 * variances[0])), 1, _MOST_COMPONENTS)
    variances, axes = variances[:count], axes[:, :count]
    if len(chosen) == len(frames):
        return np.asarray(axes * np.sqrt(variances))
    projection = axes / (-2 * np.sqrt(variances))
    scores = np.tile(-means @ projection, (len(frames), 1))

    def take(rows: slice, columns: slice, tile: Floats) -> None:
        # An anchor's noise cancels against itself alone, which would set it apart from the other frames.
        is_self = chosen[rows, None] == np.arange(columns.start, columns.stop)
        scores[columns] += np.where(is_self, 2 * noise * n_pixels, np.square(tile, dtype=float)).T @ projection[rows]

    for_each_tile(euclidean, frames.subset(chosen), frames, take, progress)
    return scores
