"""Compiled loops of the gamma-invariant distance."""

import numpy as np

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.core.jit import kernel


@kernel
def expand(levels: Pixels, start: int, terms: Floats, centre: Floats, out: Floats) -> None:
    """out[frame, term, pixel] is that term of the level at `start + pixel`, less `centre` for the first term."""
    width = out.shape[2]
    middle = centre[start : start + width]
    for frame in range(len(levels)):
        row = levels[frame, start : start + width]
        for term in range(terms.shape[1]):
            line = out[frame, term]
            for pixel in range(width):
                line[pixel] = terms[row[pixel], term]
        line = out[frame, 0]
        for pixel in range(width):
            line[pixel] -= middle[pixel]


@kernel
def count_levels(levels: Pixels, n_levels: int) -> Floats:
    counts = np.zeros((len(levels), n_levels), np.int64)
    for frame in range(len(levels)):
        histogram = counts[frame]
        for level in levels[frame]:
            histogram[level] += 1
    return counts.astype(np.float64)


@kernel
def least_errors(
    products: Floats,
    sizes: Floats,
    own: Floats,
    first: int,
    changes: Floats,
    weights: Floats,
    errors: Floats,
    steps: Floats,
) -> None:
    """For the sources from `first` on: the least error over the grid of gammas, refined by a quartic, and where."""
    n_gammas = weights.shape[1]
    curve = np.empty(n_gammas)
    for source in range(first, first + len(changes)):
        for target in range(len(sizes)):
            plain = sizes[target] + own[source, 0] - 2 * products[target, source, 0]
            for step in range(n_gammas):
                curve[step] = plain + changes[source - first, step]
            for term in range(len(weights)):
                factor = 2 * (products[target, source, term + 1] - own[source, term + 1])
                for step in range(n_gammas):
                    curve[step] -= factor * weights[term, step]
            lowest = n_gammas // 2
            for step in range(n_gammas):
                if curve[step] < curve[lowest]:
                    lowest = step
            at = min(max(lowest, 2), n_gammas - 3)
            odd, far_odd = curve[at + 1] - curve[at - 1], curve[at + 2] - curve[at - 2]
            even = curve[at + 1] + curve[at - 1] - 2 * curve[at]
            far_even = curve[at + 2] + curve[at - 2] - 2 * curve[at]
            a, b = (8 * odd - far_odd) / 12, (16 * even - far_even) / 24
            c, d = (far_odd - 2 * odd) / 12, (far_even - 4 * even) / 24
            t = float(lowest - at)
            for _ in range(3):
                bend = 2 * b + t * (6 * c + 12 * d * t)
                if bend > 0:
                    t = min(max(t - (a + t * (2 * b + t * (3 * c + 4 * d * t))) / bend, -2.0), 2.0)
            errors[source, target] = max(curve[at] + t * (a + t * (b + t * (c + t * d))), 0.0)
            steps[source, target] = at + t
