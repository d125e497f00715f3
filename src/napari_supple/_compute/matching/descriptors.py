"""Describing a picture so that two stains or modalities of one object look alike.

Channel 0 is the detail, scaled by the contrast around it. The others hold where bright and dark are exchanged: how
busy a place is beside its surroundings, and the direction of edges without their sign. All are 0 on flat or missing
parts.
"""

from itertools import combinations

import numpy as np

from napari_supple._compute.core.arrays import Pixels
from napari_supple._compute.core.threads import run_tasks
from napari_supple._compute.matching.filters import blur

_GRAIN = {2: 0.9, 3: 0.7}
_BACKGROUND = {2: 8.0, 3: 2.5}
"""Detail lies between these two widths, in pixels."""
_FAINT = {2: 1.0, 3: 0.3}
"""Detail below this share of the picture's usual contrast counts for less."""
_EDGE_WEIGHT = {2: 5.0, 3: 3.5}
_BUSY_WEIGHT = 0.7
_ROUNDING = 1e-9
_PIXELS_PER_THREAD = 2**17


def describe(pixels: Pixels, *, faint: float | None = None, background: float | None = None) -> Pixels:
    """(channels, *shape) float32, for pixels of about unit spread with NaN where there are none."""
    ndim, present = pixels.ndim, ~np.isnan(pixels)
    faint, width = faint or _FAINT[ndim], background or _BACKGROUND[ndim]
    inside, count = present.astype(np.float32), max(1, int(np.count_nonzero(present)))
    cover = np.maximum(blur(inside, width, ndim), 1e-3)

    def around(values: Pixels) -> Pixels:
        blurred = blur(values, width, ndim)
        blurred /= cover
        return blurred

    def usual(power: Pixels) -> Pixels:
        return np.asarray(around(power) + np.float32(faint**2 * float(power.sum()) / count + _ROUNDING))

    def scaled(values: Pixels) -> Pixels:
        return np.asarray(values / np.sqrt(usual(values * values)))

    sharp = np.where(present, pixels, np.float32(0))
    sharp -= around(sharp)
    sharp *= inside
    detail = blur(sharp, _GRAIN[ndim], ndim)
    detail *= inside
    channels = np.empty((4 if ndim == 2 else 6, *pixels.shape), np.float32)

    def describe_detail() -> None:
        channels[0] = scaled(detail)
        if ndim == 2:
            power = blur((_slope(sharp, 0) ** 2 + _slope(sharp, 1) ** 2) * inside, _GRAIN[ndim], ndim)
            busy = np.log(power + np.float32(0.1 * float(power.sum()) / count + _ROUNDING))
            busy = (busy - np.float32(busy.min())) * inside
            channels[-1] = _BUSY_WEIGHT * scaled((busy - around(busy)) * inside)

    def describe_edges() -> None:
        slopes = [_slope(detail, axis) for axis in range(ndim)]
        for slope in slopes:
            slope *= inside
        squares = [slope * slope for slope in slopes]
        steepness = sum(squares[1:], squares[0])
        # An orthonormal basis of the part of slope x slope that has no trace.
        np.multiply(squares[0] - squares[1], 0.5, out=channels[1])
        for channel, (first, second) in zip(channels[2:], combinations(slopes, 2), strict=False):
            np.multiply(first, second, out=channel)
        if ndim == 3:
            np.multiply(steepness - 3 * squares[2], 12**-0.5, out=channels[-1])
        channels[1 : 3 if ndim == 2 else None] *= _EDGE_WEIGHT[ndim] / (steepness + usual(steepness))

    threads = None if pixels.size > _PIXELS_PER_THREAD else 1
    run_tasks(lambda part: part(), (describe_edges, describe_detail), threads=threads)
    return channels


def _slope(values: Pixels, axis: int) -> Pixels:
    slope = np.zeros_like(values)
    along = np.moveaxis(values, axis, 0)
    np.subtract(along[2:], along[:-2], out=np.moveaxis(slope, axis, 0)[1:-1])
    return slope
