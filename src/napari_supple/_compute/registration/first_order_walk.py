"""Constant Flow Sampling as published: each step from a first-order estimate of the flow."""

import math
from collections.abc import Callable

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.registration.path import Path

_MOST_BISECTIONS = 60


def first_order_walk(
    path: Path, high: float, low: float, flow_step: float, pooling: str, most_steps: int
) -> tuple[Floats, bool] | None:
    """Descending regularizations and whether the walk ended by itself, or None if it has no upper bound.

    `pooling` is "min", "mean" or "max": how the decreases that the probes ask for become one.
    """
    pool = getattr(np, pooling)

    def decrease(regularization: float) -> float:
        with np.errstate(divide="ignore", over="ignore"):
            return float(pool(flow_step / path.rates(regularization)))

    start = _upper_bound(decrease, high, low)
    if start is None:
        return None
    walk = [start]
    while len(walk) < most_steps:
        following = walk[-1] - decrease(walk[-1])
        if following <= low:
            return np.array(walk), True
        if following == walk[-1]:
            break
        walk.append(following)
    return np.array(walk), False


def _upper_bound(decrease: Callable[[float], float], high: float, low: float) -> float | None:
    """A regularization whose decrease lies between a third and a half of it."""
    below = high
    while decrease(below) >= below / 2:
        below /= 10
        if below < low:
            return None
    above = 10 * below
    for _ in range(_MOST_BISECTIONS):
        if decrease(below) > below / 3:
            break
        middle = math.sqrt(below) * math.sqrt(above)
        if decrease(middle) < middle / 2:
            below = middle
        else:
            above = middle
    return below
