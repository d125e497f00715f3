"""Shrinking the cosine transform of every small square of an image, sixteen images at a time."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.jit import inner_kernel, kernel
from napari_supple._compute.denoising.lanes import LANES, exceeds, load, minus, over, plus, spread, store, times


@inner_kernel
def _transform_columns(matrix: Floats, source: Floats, start: int, row_step: int, target: Floats) -> None:
    """`target = (matrix @ square).T`, so that two calls transform both axes. The side is a multiple of 4."""
    side = len(matrix)
    for column in range(side):
        for first in range(0, side, 4):
            a = b = c = d = spread(0)
            for row in range(side):
                value = load(source, start + row * row_step + column * LANES)
                a = plus(a, times(spread(matrix[first, row]), value))
                b = plus(b, times(spread(matrix[first + 1, row]), value))
                c = plus(c, times(spread(matrix[first + 2, row]), value))
                d = plus(d, times(spread(matrix[first + 3, row]), value))
            at = (column * side + first) * LANES
            store(target, at, a)
            store(target, at + LANES, b)
            store(target, at + 2 * LANES, c)
            store(target, at + 3 * LANES, d)


@inner_kernel
def _transform(matrix: Floats, source: Floats, start: int, row_step: int, spare: Floats, target: Floats) -> None:
    _transform_columns(matrix, source, start, row_step, spare)
    _transform_columns(matrix, spare, np.int64(0), len(matrix) * LANES, target)  # type: ignore[arg-type]


@kernel
def shrink_squares(
    images: Floats,
    pilot: Floats,
    threshold: float,
    mean_threshold: float,
    corners: Indices,
    basis: Floats,
    inverse: Floats,
    variances: Floats,
    window: Floats,
    total: Floats,
    weight: Floats,
    scratch: Floats,
) -> None:
    """Add each shrunk square of `images` (height, width, 16) to `total`, and how much it counts to `weight`.

    A coefficient is kept if its square exceeds `threshold` variances, or `mean_threshold` for the square's mean. At a
    `threshold` of 0 it takes the Wiener gain of `pilot` instead. `variances` and `window` are flat, and `scratch` has
    three rows of a square's size.
    """
    side, row_step, zero = len(basis), images.shape[1] * LANES, np.int64(0)
    spare, coefficients, guide = scratch[0], scratch[1], scratch[2]
    for corner in range(len(corners)):
        start = corners[corner, 0] * row_step + corners[corner, 1] * LANES
        _transform(basis, images, start, row_step, spare, coefficients)
        if threshold == 0:
            _transform(basis, pilot, start, row_step, spare, guide)
        noise_left = spread(0.5)
        for k in range(side * side):
            value, variance = load(coefficients, k * LANES), spread(variances[k])
            if threshold == 0:
                power = times(load(guide, k * LANES), load(guide, k * LANES))
                gain = over(power, plus(power, variance))
            else:
                gain = exceeds(times(value, value), times(spread(threshold if k else mean_threshold), variance))
            # This rounds tiny gains to zero: they would make subnormal numbers, which are slow.
            gain = minus(plus(gain, spread(1)), spread(1))
            store(coefficients, k * LANES, times(gain, value))
            noise_left = plus(noise_left, times(times(gain, gain), variance))
        _transform(inverse, coefficients, zero, side * LANES, spare, guide)  # type: ignore[arg-type]
        trust = over(spread(1), noise_left)
        for row in range(side):
            for column in range(side):
                k, at = row * side + column, start + row * row_step + column * LANES
                share = times(trust, spread(window[k]))
                store(total, at, plus(load(total, at), times(share, load(guide, k * LANES))))
                store(weight, at, plus(load(weight, at), share))
