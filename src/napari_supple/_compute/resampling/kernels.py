"""Compiled resampling. Arrays are flat and addressed by strides, so every axis layout takes the same path.

Positions are computed for one short run of a row at a time and used for all its channels. Fetching pixels cannot
vectorise, so it has loops of its own and the arithmetic around it can. The number of axes and the interpolation
reach the kernels as lengths of tuples, which numba knows while compiling, so only the branch in use is compiled.
Offsets are unsigned to spare the checks for negative indices.
"""

from typing import Any, NamedTuple

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels
from napari_supple._compute.core.jit import exact_inner_kernel, inner_kernel, kernel, prefetch
from napari_supple._compute.resampling.pixel_map import SNAP

RUN = 544  # Not a power of two, so that the rows of the scratch space do not collide in the cache.
WORD = 8

Axes = tuple[int, ...]


class Source(NamedTuple):
    pixels: Pixels
    words: Pixels  # The same memory, as the WORD bytes that start at each pixel.
    channels: Indices
    limits: Floats  # The lowest and highest output of each channel.
    shape: Axes
    strides: Axes


class Target(NamedTuple):
    pixels: Pixels
    channels: Indices
    fill: Any
    strides: tuple[int, int, int]


class Scratch(NamedTuple):
    """One thread's working space for a run."""

    offsets: Indices
    inside: Flags
    fractions: Pixels
    corners: Pixels
    blended: Pixels
    values: Pixels


@inner_kernel
def _locate(positions: Floats, count: int, shape: Axes, strides: Axes, taps: Axes, scratch: Scratch) -> None:
    """The offset of the pixel at or before each position, and how far beyond that pixel the position lies."""
    offsets, inside, fractions = scratch.offsets, scratch.inside, scratch.fractions
    lead = SNAP + (0.5 if len(taps) == 1 else 0.0)
    for x in range(count):
        offset, within = 0.0, True
        for axis in range(len(shape)):
            position, last = positions[axis, x], shape[axis] - 1.0
            within &= (position >= -0.5 - SNAP) & (position < last + (0.5 - SNAP))
            position = position if position > 0.0 else 0.0
            position = position if position < last else last
            first, last_first = np.floor(position + lead), last if len(taps) == 1 else max(last - 1.0, 0.0)
            first = first if first < last_first else last_first
            fraction = position - first
            fractions[axis, x] = 0.0 if fraction < SNAP else 1.0 if fraction > 1 - SNAP else fraction
            offset += first * strides[axis]
        offsets[x], inside[x] = np.int64(offset if within else 0.0), within


@exact_inner_kernel
def _mix(first: Any, second: Any, fraction: Any, rounds: bool | None) -> Any:
    mixed = first + fraction * (second - first)
    if rounds is None:
        # Floats: an exact hit stays exact even beside a NaN, and an infinity does not turn into one.
        mixed = mixed if np.isfinite(mixed) else first + second
        return first if fraction == 0 else second if fraction == 1 else mixed
    return mixed


@inner_kernel
def _fetch(source: Source, start: int, down: int, offsets: Indices, count: int, top: Pixels, bottom: Pixels) -> None:
    """The words at `start` plus each offset, and those a line below."""
    words, last, furthest = source.words, len(source.words) - 1, 0
    for x in range(count):
        furthest = max(furthest, offsets[x])
    if start + furthest + down <= last:
        upper, lower = words[start:], words[start + down :]
        for x in range(count):
            at = np.uint64(offsets[x])
            top[x], bottom[x] = upper[at], lower[at]
        for x in range(0, count, 8):  # The next rows mostly want the lines below, which the CPU cannot foresee.
            prefetch(source.pixels, start + offsets[x] + 3 * down)
        return
    for line, fetched in enumerate((top, bottom)):  # At the end of the image a whole word is not left to read.
        for x in range(count):
            wanted = start + offsets[x] + line * down
            fetched[x] = words[min(wanted, last)] >> np.uint64(8 * source.pixels.itemsize * max(wanted - last, 0))


@inner_kernel
def _unpack(bits: Any, like: Any, kind: Any) -> Any:
    """The pixel in the low end of `bits`, for an image of `kind` pixels of which `like` is one."""
    if isinstance(like, np.float32):
        return np.uint32(bits).view(np.float32)
    if isinstance(like, np.float64):
        return np.uint64(bits).view(np.float64)
    return kind(bits)


@inner_kernel
def _linear(
    source: Source, base: int, held: int, shape: Axes, rounds: bool | None, count: int, scratch: Scratch
) -> int:
    """Blend the channel at offset `base`. `held` is the offset whose words are in the scratch, before and after.

    Pixels are fetched eight bytes at a time, which often brings the right-hand neighbour and the next channels too.
    """
    fractions, corners, blended, size = (
        scratch.fractions,
        scratch.corners,
        scratch.blended,
        source.pixels.itemsize,
    )
    like, kind, real = source.pixels[0], source.pixels.dtype.type, blended.dtype.type
    right = source.strides[-1] if shape[-1] > 1 else 0
    down = source.strides[-2] if shape[-2] > 1 else 0
    deeper = source.strides[0] if shape[0] > 1 else 0
    shared = right * size < WORD
    beside, apart = (right, 0) if shared else (0, 1)
    if held < 0 or base < held or (base - held + beside) * size >= WORD:
        held = base
        for plane in range(len(shape) - 1):
            for side in range(1 + apart):
                top, bottom = corners[2 * plane, side], corners[2 * plane + 1, side]
                _fetch(source, base + plane * deeper + side * right, down, scratch.offsets, count, top, bottom)
    left_shift, right_shift = (
        np.uint64(8 * size * (base - held)),
        np.uint64(8 * size * (base - held + beside)),
    )
    for plane in range(len(shape) - 1):
        top_left, top_right = corners[2 * plane, 0], corners[2 * plane, apart]
        bottom_left, bottom_right = corners[2 * plane + 1, 0], corners[2 * plane + 1, apart]
        for x in range(count):
            a = real(_unpack(top_left[x] >> left_shift, like, kind))
            b = real(_unpack(top_right[x] >> right_shift, like, kind))
            c = real(_unpack(bottom_left[x] >> left_shift, like, kind))
            d = real(_unpack(bottom_right[x] >> right_shift, like, kind))
            across = fractions[len(shape) - 1, x]
            value = _mix(_mix(a, b, across, rounds), _mix(c, d, across, rounds), fractions[len(shape) - 2, x], rounds)
            blended[x] = _mix(blended[x], value, fractions[0, x], rounds) if plane else value
    return held


@inner_kernel
def _cubic_weights(t: Any, real: Any) -> tuple[Any, Any, Any, Any]:
    s, sixth, half, two_thirds = real(1) - t, real(1 / 6), real(0.5), real(2 / 3)
    return (
        s * s * s * sixth,
        two_thirds + t * t * (half * t - real(1)),
        two_thirds + s * s * (half * s - real(1)),
        t * t * t * sixth,
    )


@inner_kernel
def _cubic(source: Source, base: int, shape: Axes, count: int, scratch: Scratch) -> None:
    """The pixels are B-spline coefficients, padded so that an offset is that of the first of four."""
    pixels, offsets, fractions, blended = source.pixels, scratch.offsets, scratch.fractions, scratch.blended
    strides, real = source.strides, blended.dtype.type
    right = np.uint64(strides[-1])
    for x in range(count):
        wx, wy = (
            _cubic_weights(fractions[len(shape) - 1, x], real),
            _cubic_weights(fractions[len(shape) - 2, x], real),
        )
        wz, value = _cubic_weights(fractions[0, x], real), real(0)
        for k in range(4 if len(shape) == 3 else 1):
            plane = real(0)
            for j in range(4):
                near = np.uint64(base + offsets[x] + k * strides[0] + j * strides[-2])
                far = near + right + right
                near_half = wx[0] * pixels[near] + wx[1] * pixels[near + right]
                plane += wy[j] * (near_half + wx[2] * pixels[far] + wx[3] * pixels[far + right])
            value += wz[k] * plane if len(shape) == 3 else plane
        blended[x] = value


@inner_kernel
def _sample_run(
    source: Source,
    taps: Axes,
    rounds: bool | None,
    scratch: Scratch,
    positions: Floats,
    count: int,
    target: Target,
    start: int,
) -> None:
    _locate(positions, count, source.shape, source.strides, taps, scratch)
    pixels, out, fill, step = source.pixels, target.pixels, target.fill, target.strides[2]
    offsets, inside, blended = scratch.offsets, scratch.inside, scratch.blended
    # Three interleaved channels are stored together, since a store of every third value cannot vectorise.
    together = len(taps) > 1 and step == 3 and len(target.channels) == 3 and target.channels[1] == 1
    held = -1
    for channel in range(len(source.channels)):
        base, first = source.channels[channel], start + target.channels[channel]
        if len(taps) == 1:
            for x in range(count):
                out[np.uint64(first + x * step)] = pixels[np.uint64(base + offsets[x])] if inside[x] else fill
            continue
        if len(taps) == 2:
            held = _linear(source, base, held, source.shape, rounds, count, scratch)
        else:
            _cubic(source, base, source.shape, count, scratch)
        values = scratch.values[channel if together else 0]
        lowest, highest = (
            blended.dtype.type(source.limits[channel, 0]),
            blended.dtype.type(source.limits[channel, 1]),
        )
        for x in range(count):
            value = lowest if blended[x] < lowest else highest if blended[x] > highest else blended[x]
            if rounds is not None:
                value = np.rint(value)
            values[x] = values.dtype.type(value) if inside[x] else fill
        if not together:
            for x in range(count):
                out[np.uint64(first + x * step)] = values[x]
    if together:
        run, red, green, blue = out[start:], scratch.values[0], scratch.values[1], scratch.values[2]
        for x in range(count):
            run[3 * x], run[3 * x + 1], run[3 * x + 2] = red[x], green[x], blue[x]


@kernel
def sample_points(
    source: Source,
    taps: Axes,
    rounds: bool | None,
    scratch: Scratch,
    target: Target,
    positions: Floats,
    row_starts: Indices,
) -> None:
    """Sample at given (rows, D, width) positions."""
    for row in range(len(positions)):
        _sample_run(source, taps, rounds, scratch, positions[row], positions.shape[2], target, row_starts[row])


@exact_inner_kernel
def _on_line(slope: float, at: int, constant: float) -> float:
    return slope * at + constant


@exact_inner_kernel
def _combine(
    weights: Floats, a: Floats, b: Floats, c: Floats, d: Floats, constant: float, count: int, out: Floats
) -> None:
    w0, w1, w2, w3 = weights[0], weights[1], weights[2], weights[3]
    for x in range(count):
        out[x] = constant + w0 * a[x] + w1 * b[x] + w2 * c[x] + w3 * d[x]


@kernel
def sample_spline(
    source: Source,
    taps: Axes,
    rounds: bool | None,
    scratch: Scratch,
    target: Target,
    affine: Floats,
    expanded: Floats,
    slabs: tuple[Indices, Floats],
    rows: tuple[Indices, Floats],
    first_row: int,
    end_row: int,
) -> None:
    """Sample at `affine @ (z, y, 1)` plus a spline, for a range of the rows of all (z, y).

    `expanded` is the spline, and the affine part, already evaluated along x: (nodes in z, nodes in y, D, width).
    `slabs` and `rows` give the first node and the four weights for each z and y. A 2D image is one slab.
    """
    ndim, height, width = len(source.shape), len(rows[0]), expanded.shape[3]
    slab, positions = np.empty((expanded.shape[1], ndim, RUN)), np.empty((ndim, RUN))
    deeper = 1 if ndim == 3 else 0
    for z in range(first_row // height, (end_row - 1) // height + 1):
        top, bottom = max(first_row - z * height, 0), min(end_row - z * height, height)
        k, ends = slabs[0][z], (rows[0][top], rows[0][bottom - 1])
        for left in range(0, width, RUN):
            count = min(RUN, width - left)
            for j in range(min(ends), max(ends) + 4):
                for axis in range(ndim):
                    a, b = expanded[k, j, axis][left:], expanded[k + deeper, j, axis][left:]
                    c, d = expanded[k + 2 * deeper, j, axis][left:], expanded[k + 3 * deeper, j, axis][left:]
                    _combine(
                        slabs[1][z], a, b, c, d, _on_line(affine[axis, 0], z, affine[axis, 2]), count, slab[j, axis]
                    )
            for y in range(top, bottom):
                j = rows[0][y]
                for axis in range(ndim):
                    a, b, c, d = slab[j, axis], slab[j + 1, axis], slab[j + 2, axis], slab[j + 3, axis]
                    _combine(rows[1][y], a, b, c, d, _on_line(affine[axis, 1], y, 0.0), count, positions[axis])
                start = z * target.strides[0] + y * target.strides[1] + left * target.strides[2]
                _sample_run(source, taps, rounds, scratch, positions, count, target, start)
