"""The inner loops of matching. All work on flat float32 memory, so 2D and 3D share one compilation."""

import numpy as np

from napari_supple._compute.core.arrays import Indices, Pixels
from napari_supple._compute.core.jit import kernel, summing_kernel

_RUN = 1024
"""Values handled at a time, so that they stay in the nearest cache."""


@kernel
def blur_lines(lines: Pixels, step: int, taps: Pixels, out: Pixels) -> None:
    """Convolve each line with the even filter whose one side is `taps`, `step` values apart. Beyond it are zeros.

    The taps after the first come in threes, which share one pass over the result.
    """
    length, margin = lines.shape[1], (len(taps) - 1) * step
    padded = np.zeros(length + 2 * margin, np.float32)
    middle = padded[margin:]
    for row in range(len(lines)):
        line = lines[row]
        for i in range(length):
            middle[i] = line[i]
        for start in range(0, length, _RUN):
            source, target = line[start:], out[row, start : start + _RUN]
            own = taps[0]
            for i in range(len(target)):
                target[i] = own * source[i]
            for k in range(1, len(taps), 3):
                near, between, far = taps[k], taps[k + 1], taps[k + 2]
                left, right = margin + start - k * step, margin + start + k * step
                a, b, c = padded[left:], padded[left - step :], padded[left - 2 * step :]
                d, e, f = padded[right:], padded[right + step :], padded[right + 2 * step :]
                for i in range(len(target)):
                    target[i] += near * (a[i] + d[i]) + between * (b[i] + e[i]) + far * (c[i] + f[i])


@kernel
def correlate_cells(
    first: Pixels, second: Pixels, starts: Indices, planes: Indices, shifts: Indices, row: Indices, out: Pixels
) -> None:
    """`out[r, c, k]` sums `first * second` over cell c of row r, with the two moved by the pair `shifts[k]`.

    A row of cells begins at `starts[r] + planes[p]` in each plane (and channel) p. `row` holds its height in lines,
    the length of a line and the width of a cell.
    """
    height, line, width = row
    run = (height - 1) * line + out.shape[1] * width
    sums = np.empty(run, np.float32)
    for r in range(len(starts)):
        for k in range(len(shifts)):
            sums[:] = 0
            for plane in planes:
                at = starts[r] + plane
                left, right = first[at + shifts[k, 0] :], second[at + shifts[k, 1] :]
                for i in range(run):
                    sums[i] += left[i] * right[i]
            for y in range(1, height):
                below = sums[y * line :]
                for i in range(out.shape[1] * width):
                    sums[i] += below[i]
            for c in range(out.shape[1]):
                total, cell = np.float32(0), sums[c * width :]
                for i in range(width):
                    total += cell[i]
                out[r, c, k] = total


@summing_kernel
def shift_pulls(odds: Pixels, terms: Pixels, reach: Indices, centres: Pixels, spread: float, out: Pixels) -> None:
    """How `odds[n]` over a box of shifts changes the moments of a Gaussian about `centres[:, n]`.

    `terms` holds 1, the D shifts and their D x D products. `out[:, n]` gets the change in the mean, then the loss
    of covariance.
    """
    ndim = len(centres)
    bell = np.ones((3, 2 * reach.max() + 1), np.float32)
    weights, sums = np.empty(odds.shape[1], np.float32), np.empty(len(terms), np.float32)
    means, variances = np.empty(ndim), np.empty(ndim)
    change = np.exp(-1 / spread**2)
    for n in range(len(odds)):
        for d in range(ndim):
            axis = 3 - ndim + d
            # Each value of a Gaussian is the last times a ratio that itself changes by a constant factor.
            first = -reach[axis] - min(max(centres[d, n], -reach[axis]), reach[axis])
            value, ratio = 1.0, np.exp(-(first + 0.5) / spread**2)
            total = mean = square = 0.0
            for i in range(2 * reach[axis] + 1):
                bell[axis, i], shift = value, i - reach[axis]
                total, mean, square = total + value, mean + value * shift, square + value * shift**2
                value, ratio = value * ratio, ratio * change
            for i in range(2 * reach[axis] + 1):
                bell[axis, i] /= total
            means[d], variances[d] = mean / total, square / total - (mean / total) ** 2
        at, width = 0, 2 * reach[2] + 1
        for z in range(2 * reach[0] + 1):
            for y in range(2 * reach[1] + 1):
                outer = bell[0, z] * bell[1, y]
                for x in range(width):
                    weights[np.uintp(at + x)] = outer * bell[2, x] * odds[n, np.uintp(at + x)]
                at += width
        for t in range(len(terms)):
            part = np.float32(0)
            for k in range(len(weights)):
                part += weights[k] * terms[t, k]
            sums[t] = part / sums[0] if t else part
        for d in range(ndim):
            out[d, n] = sums[1 + d] - means[d]
            for e in range(ndim):
                covariance = sums[1 + ndim * (d + 1) + e] - sums[1 + d] * sums[1 + e]
                out[ndim * (d + 1) + e, n] = variances[d] * (d == e) - covariance
