"""Inverting a smooth map, point by point."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from napari_supple._compute.core.arrays import Floats

Map = Callable[[Floats], Floats]

_NEWTON_STEPS = 60
_SMALLEST_DAMPING = 1e-4
_RESTARTS = 8


def invert(
    forward: Map,
    jacobian: Map,
    targets: Floats,
    guesses: Floats,
    seeds: Callable[[], Floats],
    tolerance: float,
) -> Floats:
    """Points that `forward` takes to within `tolerance` of `targets`; NaN where none was found.

    Newton's method stalls on the crease of a fold. Those points start again from the `seeds` that land nearest.
    """
    found = _newton(forward, jacobian, targets, guesses, tolerance)
    lost = np.flatnonzero(np.isnan(found[:, 0]) & np.isfinite(targets).all(axis=1))
    if lost.size:
        starts = seeds()
        _, nearest = KDTree(forward(starts)).query(targets[lost], _RESTARTS)
        for column in nearest.T:
            again = np.isnan(found[lost, 0])
            found[lost[again]] = _newton(forward, jacobian, targets[lost[again]], starts[column[again]], tolerance)
    return found


def _newton(forward: Map, jacobian: Map, targets: Floats, guesses: Floats, tolerance: float) -> Floats:
    points = guesses.copy()
    misses = forward(points) - targets
    distances = np.linalg.norm(misses, axis=1)
    damping = np.ones(len(points))
    for _ in range(_NEWTON_STEPS):
        rows = np.flatnonzero((distances > tolerance) & (damping > _SMALLEST_DAMPING))
        if not rows.size:
            break
        slopes = jacobian(points[rows])
        slopes[np.linalg.det(slopes) == 0] = np.eye(points.shape[1])
        trial = points[rows] - damping[rows, None] * np.linalg.solve(slopes, misses[rows, :, None])[..., 0]
        trial_misses = forward(trial) - targets[rows]
        trial_distances = np.linalg.norm(trial_misses, axis=1)
        closer = trial_distances < distances[rows]
        moved = rows[closer]
        points[moved], misses[moved], distances[moved] = (
            trial[closer],
            trial_misses[closer],
            trial_distances[closer],
        )
        damping[rows] = np.where(closer, np.minimum(1, 2 * damping[rows]), damping[rows] / 4)
    points[~(distances <= tolerance)] = np.nan
    return points
