"""The levels of a pyramid, and halving a block."""

import math

import numpy as np

from napari_supple._compute.core.arrays import Pixels
from napari_supple.io.images.image import Image

Factors = tuple[int, ...]
"""1 or 2 for each axis of the array."""

_LARGE_PLANE, _LARGE_VOLUME = 4096**2, 512**3
_SMALL_SIDE, _SMALL_VOLUME = 1024, 256**3
_SIDE_IF_ASKED = 256


def halvings(image: Image, wanted: bool | None, space: str = "zyx") -> list[Factors]:
    """From each level to the next, along the axes in `space`. An axis much coarser than the others waits for them."""
    lengths = {axis: image.length(axis) for axis in image.axes if axis in space}
    spacing = dict(zip("zyx"[-image.grid.ndim :], image.grid.spacing, strict=True))
    large = lengths["y"] * lengths["x"] > _LARGE_PLANE or math.prod(lengths.values()) > _LARGE_VOLUME
    side, steps = _SMALL_SIDE if large else _SIDE_IF_ASKED, []
    while (large if wanted is None else wanted) and (
        max(lengths.values()) > side or math.prod(lengths.values()) > _SMALL_VOLUME
    ):
        finest = min(spacing[axis] for axis in lengths if lengths[axis] > 1)
        halved = [axis for axis in lengths if lengths[axis] > 1 and (axis != "z" or spacing[axis] < 1.5 * finest)]
        for axis in halved:
            lengths[axis], spacing[axis] = -(-lengths[axis] // 2), 2 * spacing[axis]
        steps.append(tuple(2 if axis in halved else 1 for axis in image.axes))
    return steps


def halved_shape(shape: tuple[int, ...], factors: Factors) -> tuple[int, ...]:
    return tuple(-(-length // factor) for length, factor in zip(shape, factors, strict=True))


def halve(block: Pixels, factors: Factors, labels: bool) -> Pixels:
    """The mean of each pair of pixels along the axes to halve, or for labels the first of the two."""
    if labels:
        return np.ascontiguousarray(block[tuple(slice(None, None, factor) for factor in factors)])
    whole = block.dtype.kind in "ui" and block.itemsize <= 2
    sums, wide = block, np.int32 if whole else np.result_type(block.dtype, np.float32)
    for axis in np.flatnonzero(np.equal(factors, 2)):
        if sums.shape[axis] % 2:
            sums = np.concatenate([sums, sums.take([-1], axis)], axis)
        before = (slice(None),) * axis
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.add(sums[(*before, slice(0, None, 2))], sums[(*before, slice(1, None, 2))], dtype=wide)
    count = math.prod(factors)
    if whole:
        sums += count // 2
        sums >>= count.bit_length() - 1
        return sums.astype(block.dtype)
    return (sums / count if block.dtype.kind == "f" else np.rint(sums / count)).astype(block.dtype)
