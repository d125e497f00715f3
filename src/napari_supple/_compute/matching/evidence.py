"""Whether two pictures have anything in common, beyond what chance gives any two."""

import math

import numpy as np

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.matching.scores import Box

_BLOCKS = 100
_FEWEST_BLOCKS = 8
_NEIGHBOUR_SHARE = 0.6
"""Long edges cross several blocks, so neighbours agree a little by chance."""


def evidence(scores: Pixels, box: Box) -> float:
    """In standard errors, for the (*cells, shifts) scores of a warp that was not fitted to them.

    Either blocks of the picture score best unshifted, or neighbouring blocks favour the same shifts.
    """
    blocks = _block_sums(scores)
    blocks -= blocks.mean(axis=-1, keepdims=True)
    sizes = np.linalg.norm(blocks, axis=-1, keepdims=True)
    blocks /= np.maximum(sizes, 0.1 * sizes.mean() + 1e-30)
    near = np.exp(-np.sum(box.shifts**2, axis=1) / 2)
    lines = (np.moveaxis(blocks, axis, 0) for axis in range(blocks.ndim - 1))
    alike = np.concatenate([np.sum(line[1:] * line[:-1], axis=-1).ravel() for line in lines])
    return max(_t_value((blocks @ near).ravel()), _NEIGHBOUR_SHARE * _t_value(alike))


def _block_sums(scores: Pixels) -> Floats:
    counts = scores.shape[:-1]
    side = max(2, round((math.prod(counts) / _BLOCKS) ** (1 / len(counts))))
    for axis, count in enumerate(counts):
        scores = np.add.reduceat(scores, np.arange(max(1, count // side)) * side, axis=axis)
    return scores.astype(np.float64)


def _t_value(values: Floats) -> float:
    values = values[np.abs(values) > 1e-9]
    if len(values) < _FEWEST_BLOCKS:
        return 0.0
    return float(values.mean() * math.sqrt(len(values) - 1) / (values.std() + 1e-9))
