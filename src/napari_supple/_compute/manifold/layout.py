"""From the distances between frames to their coordinates."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, check_fits_in_memory, memory_limit
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import serial_blas, split
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.comparison import BYTES_PER_FRAME_PAIR, Comparison
from napari_supple._compute.manifold.graph import connected_graph, geodesics
from napari_supple._compute.manifold.locally_linear import locally_linear, mixing_weights
from napari_supple._compute.manifold.scaling import landmark_scaling, residual_variance
from napari_supple._compute.manifold.settings import EmbeddingSettings

MOST_FRAMES = 250_000
MOST_FRAMES_FOR_EXACT = 5000
_LANDMARKS = 256
_AXES_IN_CURVE = 10
_PRINCIPAL_COMPONENTS = 16
_AXES_FOR_LONG_LLE = 64
_MOST_BRIDGE_ENDS = 2000
_FEWEST_FRAMES_FOR_THREADED_BLAS = 1500


@dataclass(frozen=True, eq=False)
class Layout:
    """With a row for each node of the comparison."""

    axes: Floats
    principal_components: Floats
    residual_variance: Floats
    neighbors: Indices
    neighbor_distances: Floats
    notes: list[str]


def check_size(n_frames: int, settings: EmbeddingSettings) -> None:
    if n_frames > MOST_FRAMES:
        raise InputError(
            f"At most {MOST_FRAMES} frames can be embedded; got {n_frames}. Check the frame axis, or embed every "
            f"{-(-n_frames // MOST_FRAMES)}th and place the rest."
        )
    per_frame = 32 * _n_landmarks(settings) + 100 * min(settings.n_neighbors, n_frames)
    advice = "Use fewer frames, such as stack[::2], or fewer neighbours or axes."
    check_fits_in_memory(f"Embedding {n_frames} frames", n_frames * per_frame, advice)


def _n_landmarks(settings: EmbeddingSettings) -> int:
    return max(_LANDMARKS, 4 * settings.n_components)


def lay_out(comparison: Comparison, settings: EmbeddingSettings, progress: Progress) -> Layout:
    count, method = len(comparison), settings.method
    exact = count <= MOST_FRAMES_FOR_EXACT and BYTES_PER_FRAME_PAIR * count**2 < memory_limit() / 2
    exact = (exact and method != "landmark-isomap") or count <= _n_landmarks(settings)
    if exact:
        comparison.compare_all(progress, settings.n_neighbors)
    comparison.merge_copies()
    count, nodes, notes = len(comparison), comparison.nodes, list(comparison.notes)
    if count == 1:
        raise InputError(f"All {np.count_nonzero(nodes >= 0)} frames are identical, so there is nothing to embed.")
    if (repeats := np.flatnonzero((nodes >= 0) & (comparison.numbers[nodes] != np.arange(len(nodes))))).size:
        notes.append(f"Duplicates of earlier frames, placed with them: {numbered('frame', repeats)}.")
    if settings.n_neighbors >= count:
        notes.append(f"With {count} distinct frames, n_neighbors is {count - 1}, not {settings.n_neighbors}.")
    landmarks = np.sort(np.random.default_rng(0).permutation(count)[: _n_landmarks(settings)])
    neighbors, lengths, direct = comparison.nearest(min(settings.n_neighbors, count - 1), landmarks, progress)
    n_linear = _AXES_FOR_LONG_LLE if method == "lle" and not exact else _PRINCIPAL_COMPONENTS
    with serial_blas():
        linear = landmark_scaling(direct, landmarks, n_linear, progress)
    if exact:
        landmarks = np.arange(count)
    else:
        notes.append(f"The layout rests on {len(landmarks)} landmark frames.")
    n_axes, bridged = max(settings.n_components, _AXES_IN_CURVE), None
    if method == "pca":
        distances = comparison.compare_all(progress) if exact else direct
    else:
        among = partial(comparison.among, progress=progress)
        graph, n_pieces = connected_graph(neighbors, lengths, among, count if exact else _MOST_BRIDGE_ENDS)
        if n_pieces > 1:
            bridged = graph
            notes.append(
                f"The neighbour graph was split into {n_pieces} disconnected pieces, which were joined by their "
                "shortest links. Distances between pieces mean little; more neighbours may join them."
            )
        distances = geodesics(graph, landmarks, progress)
    weights = _weights(comparison.matrix, linear, neighbors, progress) if method == "lle" else None
    progress(0, 1, "Laying out the frames")
    with serial_blas() if len(landmarks) < _FEWEST_FRAMES_FOR_THREADED_BLAS else nullcontext():
        if weights is None:
            axes = landmark_scaling(distances, landmarks, n_axes, progress)
        else:
            axes = locally_linear(neighbors, weights, bridged, n_axes)
        # The sign of an axis is arbitrary, so let each rise with time. The power settles axes that are symmetric in it.
        axes *= np.where(np.arange(count) ** 1.5 @ axes < 0, -1, 1)
        curve = residual_variance(distances, landmarks, axes)
    if method != "pca" and (cuts := _cuts(axes[:, 0], linear)).size > 1:
        notes.append(
            f"The layout is torn after {numbered('frame', comparison.numbers[cuts])}, though the next frame is alike. "
            "More neighbours may close it into a loop."
        )
    if (filled := np.count_nonzero(axes.any(axis=0))) < settings.n_components:
        notes.append(f"The frames fill {filled} of the {settings.n_components} axes; the rest are zero.")
    progress(1, 1, "Laying out the frames")
    return Layout(axes, linear[:, :_PRINCIPAL_COMPONENTS], curve, neighbors, lengths, notes)


def _cuts(widest: Floats, linear: Floats) -> Indices:
    """The steps in time that cross the whole layout, though the image changes little more than usual."""
    jumps, changes = np.abs(np.diff(widest)) / np.ptp(widest), np.linalg.norm(np.diff(linear, axis=0), axis=1)
    return np.flatnonzero((jumps > 0.75) & (changes < 3 * np.median(changes)) & (np.median(jumps) < 0.15))


def _weights(matrix: Floats | None, scores: Floats, neighbors: Indices, progress: Progress) -> Floats:
    """A long stack has no matrix of all distances, so there they are taken between principal components."""
    weights = np.empty(neighbors.shape)
    for part in split(len(neighbors), neighbors.size * neighbors.shape[1] // 2**18):
        progress(part.start, len(neighbors), "Weighing neighbours")
        groups = np.column_stack([np.arange(part.start, part.stop), neighbors[part]])
        if matrix is None:
            offsets = scores[groups] - scores[part, None]
            sizes = np.vecdot(offsets, offsets)
            among = np.sqrt(np.maximum(sizes[:, None] + sizes[..., None] - 2 * offsets @ offsets.mT, 0))
        else:
            among = matrix[groups[:, :, None], groups[:, None]]
        weights[part] = mixing_weights(among[:, 0, 1:], among[:, 1:, 1:])
    return weights
