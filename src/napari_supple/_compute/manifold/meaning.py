"""Reading an embedding: its fast and slow directions, a loop, and frames that do not belong."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats, Indices

_LEAST_HOLE = 0.3
"""A loop's least radius, as a share of its usual one."""
_WIDEST_GAP = np.pi / 3
_FEWEST_FRAMES_IN_A_LOOP = 16


def fast_and_slow(coordinates: Floats) -> Floats:
    """Two unit vectors: along which steps in time are largest, and the widest at right angles, rising with time.

    With one axis, the second is zero.
    """
    steps, centred = np.diff(coordinates, axis=0), coordinates - coordinates.mean(axis=0)
    directions = np.linalg.eigh(steps.T @ steps)[1]
    fast, rest = directions[:, -1], directions[:, :-1]
    slow = rest @ np.linalg.eigh(rest.T @ (centred.T @ centred) @ rest)[1][:, -1] if rest.size else np.zeros(1)
    rises = np.arange(len(centred)) @ centred @ slow >= 0
    return np.array([fast * np.sign(fast[np.argmax(np.abs(fast))]), slow if rises else -slow])


def loop(coordinates: Floats, trusted: Flags) -> tuple[Floats, Floats] | None:
    """Angle and radius, if the `trusted` points ring a hole, in the first two axes or the two fastest."""
    if coordinates.shape[1] < 2 or trusted.sum() < _FEWEST_FRAMES_IN_A_LOOP:
        return None
    steps = np.diff(coordinates[trusted], axis=0)
    for plane in (coordinates[:, :2], coordinates @ np.linalg.eigh(steps.T @ steps)[1][:, :-3:-1]):
        variances, axes = np.linalg.eigh(np.cov(plane[trusted].T))
        if variances[0] <= variances[1] / 25:
            continue
        # Made round first, so that an ellipse counts, then centred on the circle that fits best.
        points = (plane - plane[trusted].mean(axis=0)) @ (axes / np.sqrt(variances) @ axes.T)
        design = np.column_stack([2 * points, np.ones(len(points))])
        points -= np.linalg.lstsq(design[trusted], np.vecdot(points, points)[trusted])[0][:2]
        angles, radii = np.arctan2(points[:, 1], points[:, 0]), np.hypot(*points.T)
        order = np.flatnonzero(trusted)[np.argsort(angles[trusted])]
        gap = np.diff(angles[order], append=angles[order[0]] + 2 * np.pi).max()
        # A ring need not be round, but at each angle it is thin.
        ring = ndimage.median_filter(radii[order], np.clip(len(order) // 15, 9, 201), mode="wrap")
        innermost, inner = np.quantile(radii[order] / np.maximum(ring, 1e-9), [0.01, 0.1])
        usual = np.median(ring)
        if gap < _WIDEST_GAP and ring.min() > _LEAST_HOLE * usual and innermost > 0.5 and inner > 0.8:
            forwards = np.sin(np.diff(angles)).sum() >= 0
            return (angles - angles[0]) * (1 if forwards else -1) % (2 * np.pi), radii / usual
    return None


def isolation(neighbors: Indices, distances: Floats) -> Floats:
    """The distance to each frame's second neighbour, over the usual length of its neighbours' links. Mostly under 1."""
    usual = np.median(distances.mean(axis=1)[neighbors], axis=1)
    return np.asarray(distances[:, min(1, distances.shape[1] - 1)] / np.maximum(usual, np.finfo(float).tiny))


def stand_out(scores: Floats) -> Flags:
    """Scores eight robust standard deviations above the usual one. Under 1.2 none does, and over 3 all do."""
    middle = np.median(scores)
    spread = 1.4826 * np.median(np.abs(scores - middle))
    return np.asarray(scores > np.clip(middle + 8 * spread, 1.2, 3))
