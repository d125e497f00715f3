"""The two loops over every pixel of the warped frames. NaN marks an unknown pixel."""

import numpy as np

from napari_supple._compute.core.arrays import Indices, Pixels
from napari_supple._compute.core.jit import kernel, summing_kernel


@kernel
def add_frames(frames: Pixels, offsets: Pixels, gains: Pixels, sums: Pixels, counts: Pixels) -> None:
    """Add `(frames - offsets) * gains` to the (C, P) `sums`, and count the known pixels. `frames` is (B, C, P)."""
    for frame in range(frames.shape[0]):
        for channel in range(frames.shape[1]):
            offset, gain = offsets[frame, channel], gains[frame, channel]
            values, total, count = frames[frame, channel], sums[channel], counts[channel]
            for pixel in range(len(values)):
                known = values[pixel] == values[pixel]
                total[pixel] += (values[pixel] - offset) * gain if known else np.float32(0)
                count[pixel] += np.float32(known)


@summing_kernel
def read_patches(frames: Pixels, starts: Indices, offsets: Indices, patterns: Pixels, out: Pixels) -> None:
    """How much of each of its orthonormal patterns every patch of every frame holds.

    `frames` is (B, C, P), and patch n is its pixels `starts[n] + offsets`. `patterns` is (C, N, M, len(offsets)):
    pattern 0 is constant where the template is known and 0 elsewhere, and pattern 1 is the template. `out` is
    (B, C, N, M + 2): the M amounts, the mean square of what is left, and the share of the pixels that were known.
    Unknown pixels are filled from the best mix of patterns 0 and 1, so they hold no sign of motion.
    """
    size, n_patterns, zero = len(offsets), patterns.shape[2], np.float32(0)
    values = np.empty(size, np.float32)
    for channel in range(frames.shape[1]):
        for patch in range(len(starts)):
            own = patterns[channel, patch]
            flat, template, wanted = own[0], own[1], 0
            for p in range(size):
                wanted += flat[p] != 0
            for frame in range(frames.shape[0]):
                pixels, result = frames[frame, channel, starts[patch] :], out[frame, channel, patch]
                for p in range(size):
                    values[p] = pixels[np.uint64(offsets[p])]
                seen, total = 0, zero
                for p in range(size):
                    known = (flat[p] != 0) & (values[p] == values[p])
                    seen += known
                    total += values[p] if known else zero
                if 2 * seen <= wanted or seen <= 2 * n_patterns:
                    result[:] = 0
                    continue
                mean = total / np.float32(seen)
                if seen < size:
                    t, tt, tv = zero, zero, zero
                    for p in range(size):
                        if flat[p] != 0 and values[p] == values[p]:
                            t, tt, tv = t + template[p], tt + template[p] ** 2, tv + template[p] * (values[p] - mean)
                    t /= np.float32(seen)
                    gain = tv / (tt - np.float32(seen) * t * t + np.float32(1e-4))
                    mean -= gain * t
                    for p in range(size):
                        if flat[p] == 0:
                            values[p] = mean
                        elif values[p] != values[p]:
                            values[p] = mean + gain * template[p]
                left = zero
                for p in range(size):
                    values[p] -= mean
                    left += values[p] * values[p]
                for number in range(1, n_patterns):
                    pattern, amount = own[number], zero
                    for p in range(size):
                        amount += pattern[p] * values[p]
                    result[number] = amount
                    left -= amount * amount
                result[0] = mean * np.sqrt(wanted)
                result[n_patterns], result[n_patterns + 1] = max(left, zero) / (seen - n_patterns), seen / wanted
