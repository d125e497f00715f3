"""Classical multidimensional scaling, and how much of the distances it misses."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from napari_supple._compute.core.arrays import Floats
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
    # The sign of an axis is arbitrary, so let each rise with time. The power settles axes that are symmetric in it.
    return np.asarray(coordinates * np.where(np.arange(count) ** 1.5 @ coordinates < 0, -1, 1))


def residual_variance(distances: Floats, coordinates: Floats) -> Floats:
    """One minus the squared correlation of `distances` with those along the first 1, 2, ... axes."""
    count, unit = len(distances), distances.max()
    if count * (count - 1) // 2 <= _MOST_PAIRS_FOR_RESIDUAL:
        first, second = np.triu_indices(count, 1)
    else:
        first = np.sort(np.arange(_MOST_PAIRS_FOR_RESIDUAL) % count)
        second = (first + np.random.default_rng(0).integers(1, count, len(first))) % count
    wanted = distances[first, second] / unit
    centred = wanted - wanted.mean()
    squares, curve = np.zeros(len(first)), []
    for axis in coordinates.T / unit:
        squares += (axis[first] - axis[second]) ** 2
        shown = np.sqrt(squares)
        if np.ptp(wanted) < 1e-9:  # Equal distances have no correlation: report the share that is missed.
            curve.append(np.mean((shown - wanted) ** 2))
            continue
        shown -= shown.mean()
        curve.append(1 - (shown @ centred) ** 2 / max((shown @ shown) * (centred @ centred), 1e-300))
    return np.clip(curve, 0, 1)
