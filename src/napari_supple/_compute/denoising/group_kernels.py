"""The Bayes estimate of groups of alike patches, each taken to be drawn from one Gaussian."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.jit import inner_kernel, kernel
from napari_supple._compute.denoising.lanes import LANES, load, minus, plus, spread, store, times
from napari_supple._compute.denoising.search_kernels import WINDOW_ROWS, find_alike

PANEL = 4 * LANES
"""Rows are worked on in pieces of this length, so patches and groups are padded to a multiple of it."""


@inner_kernel
def _combine(
    target: Floats,
    at: int,
    keep: float | np.float32,
    factors: Floats,
    factor_at: int,
    factor_step: int,
    rows: Floats,
    row_at: int,
    count: int,
    scale: float | np.float32,
) -> None:
    """One panel of `target = keep * target + scale * factors @ rows`, over `count` rows. `factors` is flat."""
    a = b = c = d = spread(0)
    for row in range(count):
        factor = spread(factors[np.uint64(factor_at + row * factor_step)])
        start = row_at + row * rows.shape[1]
        a = plus(a, times(factor, load(rows, start)))
        b = plus(b, times(factor, load(rows, start + LANES)))
        c = plus(c, times(factor, load(rows, start + 2 * LANES)))
        d = plus(d, times(factor, load(rows, start + 3 * LANES)))
    old, new = spread(keep), spread(scale)
    store(target, at, plus(times(old, load(target, at)), times(new, a)))
    store(target, at + LANES, plus(times(old, load(target, at + LANES)), times(new, b)))
    store(target, at + 2 * LANES, plus(times(old, load(target, at + 2 * LANES)), times(new, c)))
    store(target, at + 3 * LANES, plus(times(old, load(target, at + 3 * LANES)), times(new, d)))


@inner_kernel
def _solve(system: Floats, flat: Floats, size: int, padded: int, end: int) -> None:
    """In `[A | B]`, where B is columns `padded` to `end`, replace B by `inv(A) @ B`. Reads A's upper half."""
    step = system.shape[1]
    for row in range(size):
        scale = np.float32(1)
        for column in range(row // PANEL * PANEL, end, PANEL):
            _combine(system, row * step + column, scale, flat, row, step, system, column, row, -scale)
            if column <= row:
                scale = np.float32(1) / np.sqrt(max(system[row, row], np.float32(1e-3)))
                for lane in range(row * step + column, row * step + column + PANEL, LANES):
                    store(system, lane, times(load(system, lane), spread(scale)))
    for column in range(padded, end, PANEL):
        for row in range(size - 1, -1, -1):
            scale, at = np.float32(1) / system[row, row], row * step + column
            _combine(system, at, scale, flat, row * step + row + 1, 1, system, at + step, size - 1 - row, -scale)


@kernel
def filter_groups(
    noisy: Floats,
    pilot: Floats,
    corners: Indices,
    routes: Indices,
    offsets: Indices,
    side: int,
    noise: Floats,
    is_white: bool,
    count: int,
    enough: float,
    trust: float,
    total: Floats,
) -> None:
    """Gather `count` patches like the one at each (frame, y, x) of `corners`, and add their estimates to `total`.

    `total` is flat, with (sum, count) for each pixel. `noise` is the covariance of one frame of a patch.
    A patch is skipped if nearly all its pixels already have `enough` estimates.
    `trust` is the pilot's share in the mean of a group.
    """
    size, area = len(offsets), side * side
    padded = -(-size // PANEL) * PANEL
    step = padded + count + LANES  # Rows a power of two apart would fight over the same cache sets.
    flat = np.zeros(size * step, np.float32)
    system = flat.reshape(size, step)
    flat_guides = np.zeros(count * (padded + LANES), np.float32)
    guides = flat_guides.reshape(count, padded + LANES)
    estimates = np.zeros((size, count + LANES), np.float32)
    patch = np.zeros(size, np.float32)
    pilot_mean, noisy_mean = np.zeros(padded, np.float32), np.zeros(size, np.float32)
    scores, members = np.zeros(count, np.float32), np.zeros(count, np.int64)
    found, distances = np.zeros((routes.shape[1], 2), np.int64), np.zeros(WINDOW_ROWS * LANES, np.float32)
    noisy_pixels, pilot_pixels, flat_noise = noisy.reshape(-1), pilot.reshape(-1), noise.reshape(-1)
    share = np.float32(1 / count)
    for corner in range(len(corners)):
        frame, y, x = corners[corner, 0], corners[corner, 1], corners[corner, 2]
        start = (frame * pilot.shape[1] + y) * pilot.shape[2] + x
        lacking = 0
        for pixel in range(size):
            patch[pixel] = pilot_pixels[start + offsets[pixel]]
            lacking += total[start + offsets[pixel], 1] < enough
        if lacking <= size // 8:
            continue
        find_alike(pilot, patch, offsets, side, y, x, routes[frame], found, distances, scores, members)

        for pixel in range(size):
            pilot_mean[pixel] = noisy_mean[pixel] = 0
        for member in range(count):
            for pixel in range(size):
                at = np.uint64(members[member] + offsets[pixel])
                guide, value = pilot_pixels[at], noisy_pixels[at]
                guides[member, pixel], estimates[pixel, member] = guide, value
                pilot_mean[pixel] += share * guide
                noisy_mean[pixel] += share * value
        for member in range(count):
            for pixel in range(0, padded, LANES):
                place = member * (padded + LANES) + pixel
                store(guides, place, minus(load(guides, place), load(pilot_mean, pixel)))
        for pixel in range(size):
            mean = noisy_mean[pixel] + trust * (pilot_mean[pixel] - noisy_mean[pixel])
            for member in range(0, count, LANES):
                centred = minus(load(estimates, pixel * (count + LANES) + member), spread(mean))
                store(system, pixel * step + padded + member, centred)

        # With C the pilot's covariance and N the noise's, the noise in a centred patch p is N inv(C + N) p.
        for column in range(0, padded, PANEL):
            for row in range(min(size, column + PANEL)):
                _combine(system, row * step + column, 0, flat_guides, row, padded + LANES, guides, column, count, share)
        for row in range(size):
            system[row, row] *= np.float32(1 + 2e-5)  # Outweighs rounding, where there is hardly any noise.
            within = row % area
            for other in range(within, within + 1 if is_white else area):
                system[row, row - within + other] += noise[within, other]
        _solve(system, flat, size, padded, padded + count)
        for member in range(0, count, PANEL):
            for row in range(size):
                within = row % area
                first, length = (within, 1) if is_white else (0, area)
                place, rows_at = row * (count + LANES) + member, (row - within + first) * step + padded + member
                _combine(estimates, place, 1, flat_noise, within * area + first, 1, system, rows_at, length, -1)

        for member in range(count):
            for pixel in range(size):
                at = np.uint64(members[member] + offsets[pixel])
                total[at, 0] += estimates[pixel, member]
                total[at, 1] += np.float32(1)
