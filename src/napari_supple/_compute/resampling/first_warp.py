"""The kernels' arithmetic in NumPy, operation for operation, so that a first small warp need not wait for numba."""

import math
from itertools import count
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import Floats, Pixels, float_limits, working_dtype
from napari_supple._compute.resampling.pixel_map import SNAP, PixelMap, Weights

_MOST_VALUES = 2**22
_warps = count()


def first_warp(image: Pixels, axes: tuple[int, ...], pixel_map: PixelMap, order: int, fill: Any) -> Pixels | None:
    """None unless this is the first warp of the process, and small. For repeated warps a kernel pays off."""
    n_channels = image.size // math.prod(image.shape[axis] for axis in axes)
    if next(_warps) or max(n_channels * math.prod(pixel_map.grid.shape), image.size // 8) > _MOST_VALUES:
        return None
    return resample_plainly(image, axes, pixel_map, order, fill)


def resample_plainly(image: Pixels, axes: tuple[int, ...], pixel_map: PixelMap, order: int, fill: Any) -> Pixels | None:
    if order == 3 or (separated := pixel_map.separated()) is None:
        return None
    last, real = range(-len(axes), 0), working_dtype(image.dtype)
    source = np.moveaxis(image, axes, last)
    shape, flat = source.shape[-len(axes) :], source.reshape(*source.shape[: -len(axes)], -1)
    offsets, inside, fractions = np.intp(0), np.True_, []
    for position, length in zip(_positions(*separated), shape, strict=True):
        inside = inside & (position >= -0.5 - SNAP) & (position < length - 1 + (0.5 - SNAP))
        position = np.clip(position, 0, length - 1)
        first = np.minimum(np.floor(position + (SNAP + 0.5 * (order == 0))), max(length - 1 - order, 0))
        fraction = position - first
        fractions.append(np.where(fraction < SNAP, 0, np.where(fraction > 1 - SNAP, 1, fraction)).astype(real))
        offsets = offsets * length + first.astype(np.intp)

    def blend(axis: int, start: int) -> Pixels:
        if axis == len(shape):
            return np.asarray(flat.take(offsets + start, axis=-1).astype(real))
        step, share = math.prod(shape[axis + 1 :]) * (shape[axis] > 1), fractions[axis]
        near, far = blend(axis + 1, start), blend(axis + 1, start + step)
        mixed = near + share * (far - near)
        if image.dtype.kind == "f":
            mixed = np.where(
                share == 0, near, np.where(share == 1, far, np.where(np.isfinite(mixed), mixed, near + far))
            )
        return np.asarray(mixed)

    with np.errstate(all="ignore"):
        values = blend(0, 0) if order else flat.take(offsets, axis=-1)
    if order and image.dtype.kind != "f":
        values = np.rint(np.clip(values, *float_limits(image.dtype)))
    values = np.where(inside, values.astype(image.dtype), fill).reshape(*flat.shape[:-1], *pixel_map.grid.shape)
    return np.ascontiguousarray(np.moveaxis(values, last, axes), image.dtype)


def _positions(affine: Floats, expanded: Floats, slabs: Weights, rows: Weights) -> list[Floats]:
    """For each source axis, (z, y, x) positions."""
    z, y, deeper = np.arange(len(slabs[0])), np.arange(len(rows[0])), len(affine) == 3
    positions = []
    for axis, (per_slab, per_row, constant) in enumerate(affine):
        slab = (per_slab * z + constant)[:, None, None]
        for k in range(4):
            slab = slab + slabs[1][:, k, None, None] * expanded[slabs[0] + k * deeper, :, axis]
        position = (per_row * y)[:, None]
        for k in range(4):
            position = position + rows[1][:, k, None] * slab[:, rows[0] + k]
        positions.append(position)
    return positions
