"""Describing a picture so that two stains or modalities of one object look alike.

Channel 0 is the detail, scaled by the contrast around it. The others give the direction of edges without their
sign, so they hold where bright and dark are exchanged. All are 0 on flat or missing parts.
"""

from itertools import combinations

import numpy as np

from napari_supple._compute.core.arrays import Pixels
from napari_supple._compute.matching.filters import blur

_GRAIN = 0.7
_BACKGROUND = {2: 5.0, 3: 2.5}
"""Detail lies between these two widths, in pixels."""
_SURROUNDINGS = {2: 7.0, 3: 2.5}
_FAINT = {2: 1.0, 3: 0.3}
"""Detail below this share of the picture's usual contrast counts for less."""
_EDGE_WEIGHT = 3.5
_ROUNDING = 1e-9


def describe(pixels: Pixels, faint: float | None = None) -> Pixels:
    """(channels, *shape) float32, for pixels of about unit spread with NaN where there are none."""
    ndim, present = pixels.ndim, ~np.isnan(pixels)
    inside, filled = present.astype(np.float32), np.where(present, pixels, np.float32(0))
    cover = np.maximum(blur(inside, _BACKGROUND[ndim], ndim), 1e-3)
    detail = blur((filled - blur(filled, _BACKGROUND[ndim], ndim) / cover) * inside, _GRAIN, ndim) * inside

    def usual(power: Pixels) -> Pixels:
        floor = (faint or _FAINT[ndim]) ** 2 * float(power.sum()) / max(1, np.count_nonzero(present)) + _ROUNDING
        return np.asarray(blur(power, _SURROUNDINGS[ndim], ndim) / cover + np.float32(floor))

    slopes = [_slope(detail, axis) for axis in range(ndim)]
    squares = [slope * slope for slope in slopes]
    steepness = sum(squares[1:], squares[0])
    scale = inside * (_EDGE_WEIGHT * 2**0.5) / (steepness + usual(steepness))
    # An orthonormal basis of the part of slope x slope that has no trace.
    edges = [(squares[0] - squares[1]) * 0.5, *(first * second for first, second in combinations(slopes, 2))]
    if ndim == 3:
        edges.append((steepness - 3 * squares[2]) * 12**-0.5)
    channels = np.empty((1 + len(edges), *pixels.shape), np.float32)
    np.divide(detail, np.sqrt(usual(detail * detail)), out=channels[0])
    for channel, edge in zip(channels[1:], edges, strict=True):
        np.multiply(edge, scale, out=channel)
    return channels


def _slope(values: Pixels, axis: int) -> Pixels:
    slope = np.zeros_like(values)
    along = np.moveaxis(values, axis, 0)
    np.subtract(along[2:], along[:-2], out=np.moveaxis(slope, axis, 0)[1:-1])
    return slope
