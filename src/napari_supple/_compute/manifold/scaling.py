"""Classical multidimensional scaling, and how much of the distances it misses."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.progress import Progress

_MOST_FRAMES_FOR_DENSE = 300
_MOST_PAIRS_FOR_RESIDUAL = 500_000


def classical_scaling(distances: Floats, n_axes: int, progress: Progress) -> Floats:
    """(T, n_axes) coordinates, widest axis first. Axes that the distances do not fill are zero."""
    count, unit = len(distances), distances.max()
    squares = np.divide(distances, unit)
    np.square(squares, out=squares)
    wanted = min(n_axes, count - 1)

    def centred_product(vectors: Floats) -> Floats:
        progress(0, 1, "Laying out the frames")
        product = squares @ (vectors - vectors.mean(axis=0))
        return np.asarray((product.mean(axis=0) - product) / 2)

    if count <= max(_MOST_FRAMES_FOR_DENSE, 3 * wanted):
        variances, axes = eigh(centred_product(np.eye(count)), subset_by_index=(count - wanted, count - 1))
    else:
        start = np.random.default_rng(0).standard_normal(count)
        operator = LinearOperator(squares.shape, centred_product, dtype=np.float64)
        variances, axes = eigsh(operator, wanted, which="LA", v0=start, tol=1e-10)
    variances = np.where(variances > 1e-12 * variances[-1], variances, 0)
    coordinates = np.zeros((count, n_axes))
    coordinates[:, :wanted] = (axes * np.sqrt(variances) * unit)[:, ::-1]
    return coordinates


def landmark_scaling(distances: Floats, landmarks: Indices, n_axes: int, progress: Progress) -> Floats:
    """Like `classical_scaling`, from the (L, T) distances of some frames to all."""
    if len(landmarks) == distances.shape[1]:
        return classical_scaling(distances, n_axes, progress)
    among = distances[:, landmarks]
    anchors = classical_scaling((among + among.T) / 2, n_axes, progress)
    anchors = anchors[:, anchors.any(axis=0)]
    placed = np.square(distances).T @ (anchors / (-2 * np.square(anchors).sum(axis=0)))
    placed -= placed.mean(axis=0)
    coordinates = np.zeros((len(placed), n_axes))
    coordinates[:, : placed.shape[1]] = placed @ np.linalg.svd(placed, full_matrices=False)[2].T
    return coordinates


def residual_variance(distances: Floats, landmarks: Indices, coordinates: Floats) -> Floats:
    """One minus the squared correlation of the (L, T) `distances` with those along the first 1, 2, ... axes."""
    count, unit = len(coordinates), distances.max()
    if len(landmarks) == count and count * (count - 1) // 2 <= _MOST_PAIRS_FOR_RESIDUAL:
        rows, second = np.triu_indices(count, 1)
    else:
        n_pairs = _MOST_PAIRS_FOR_RESIDUAL // (1 if len(landmarks) == count else 5)
        rows = np.sort(np.arange(n_pairs) % len(landmarks))
        second = (landmarks[rows] + np.random.default_rng(0).integers(1, count, n_pairs)) % count
    first, wanted = landmarks[rows], distances[rows, second] / unit
    centred = wanted - wanted.mean()
    squares, curve = np.zeros(len(first)), []
    for axis in np.ascontiguousarray(coordinates.T / unit):
        squares += (axis[first] - axis[second]) ** 2
        shown = np.sqrt(squares)
        if np.ptp(wanted) < 1e-9:  # Equal distances have no correlation: report the share that is missed.
            curve.append(np.mean((shown - wanted) ** 2))
            continue
        shown -= shown.mean()
        curve.append(1 - (shown @ centred) ** 2 / max((shown @ shown) * (centred @ centred), 1e-300))
    return np.clip(curve, 0, 1)


def suggested_dimension(curve: Floats) -> int:
    """The elbow: the fewest axes after which more would gain under a tenth of the curve's fall, or under 0.02.

    >>> suggested_dimension(np.array([0.5, 0.03, 0.02, 0.02])), suggested_dimension(np.array([0.004, 0.001]))
    (2, 1)
    """
    left = curve - curve.min()
    return int(np.argmax(left <= max(left[0] / 10, 0.02))) + 1
