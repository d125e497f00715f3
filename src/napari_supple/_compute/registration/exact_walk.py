"""Constant Flow Sampling with the flow measured, not linearised."""

import math

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.registration.path import Path

_AIM = 0.9
_MOST = 0.95
"""Of the flow step. The margin covers the difference between the probes and all pixels."""
_MOST_SPLITS = 40


def exact_walk(path: Path, backbone: Floats, flow_step: float, most_flow: float) -> tuple[Floats, bool]:
    """Descending regularizations at most `flow_step` apart, and whether they reach the end of the `backbone`."""
    arc = np.concatenate([[0], np.cumsum(path.flows(backbone))])
    length = min(arc[-1], most_flow)
    stops = np.linspace(0, length, max(2, math.ceil(length / (_AIM * flow_step)) + 1))
    walk = np.exp(np.interp(stops, arc, np.log(backbone)))
    walk[0] = backbone[0]
    complete = bool(arc[-1] <= most_flow)
    if complete:
        walk[-1] = backbone[-1]
    for _ in range(_MOST_SPLITS):
        long = np.flatnonzero(path.flows(walk) > _MOST * flow_step)
        if not long.size:
            break
        walk = np.insert(walk, long + 1, np.sqrt(walk[long]) * np.sqrt(walk[long + 1]))
    return walk, complete
