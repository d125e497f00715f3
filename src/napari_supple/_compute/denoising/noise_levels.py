"""How the noise's variance depends on brightness, and where it is clipped."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats
from napari_supple._compute.denoising.noise_samples import Sample

_CELL = 4
_BINS = 8
_FEWEST_CELLS = 24


def _cells(images: Floats) -> Floats:
    """The means of small squares of each image, flat."""
    down, across = (min(_CELL, length) for length in images.shape[1:])
    count, rows, columns = len(images), images.shape[1] // down, images.shape[2] // across
    return np.asarray(
        images[:, : rows * down, : columns * across].reshape(count, rows, down, -1, across).mean((2, 4)).ravel()
    )


def variance_curve(samples: list[Sample]) -> tuple[Floats, Floats, tuple[bool, bool], float]:
    """Levels from 0 to 1 and the variance at each; whether it is clipped at 0 and at 1; and the typical level."""
    noise = [sample.noise(sample.patch) for sample in samples]
    # What signal is left is mostly smooth, so the curve's shape is taken from the fine part of the noise.
    fine = np.array([np.mean((part - ndimage.uniform_filter(part, (1, 3, 3))) ** 2, axis=0) for part in noise])
    whole = _cells(np.array([np.mean(part**2, axis=0) for part in noise]))
    levels, variances = _cells(np.array([sample.brightness() for sample in samples])), _cells(fine)
    typical = float(np.median(levels))

    def fitted(used: Flags) -> tuple[Floats, Floats]:
        knots, shape = _fit(levels[used], variances[used] if variances.any() else whole[used])
        ratios = whole[used] / np.interp(levels[used], knots, shape)
        return knots, shape * (np.minimum(ratios, np.quantile(ratios, 0.85)).mean() or 1)

    piles = [_cells(np.array([np.mean(sample.patch == end, axis=0) for sample in samples])) for end in (0, 1)]
    # Values pile up at zero photons too, but there the noise dies away and the next value is a whole photon off.
    clipped = [np.count_nonzero((pile > 0.1) & (pile < 0.7)) >= 4 for pile in piles]
    if any(clipped) and (spared := piles[0] * clipped[0] + piles[1] * clipped[1] < 0.06).sum() >= _FEWEST_CELLS:
        knots, curve = fitted(spared)
        for end, (last, inner) in enumerate((curve[:2], curve[:-3:-1])):
            gap = min(np.abs(sample.patch - end).min(where=sample.patch != end, initial=1) for sample in samples)
            clipped[end] = clipped[end] and last > 0.3 * inner and gap**2 < 0.15 * last
        if any(clipped):
            return knots, curve, (bool(clipped[0]), bool(clipped[1])), typical
    return *fitted(np.ones(len(levels), bool)), (False, False), typical


def _fit(levels: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """A constant if that will do, else a line, else a broken line."""
    order = np.argsort(levels)
    levels, variances = levels[order], variances[order]
    # Bins lie halfway between equal in width and equal in count, so that a few bright cells get their own.
    rank = np.linspace(0, 0.5, len(levels)) + (levels - levels[0]) / (2 * np.ptp(levels) or 1)
    cuts = [0]
    for cut in np.searchsorted(rank, np.arange(1, _BINS) / _BINS):
        if cuts[-1] + _FEWEST_CELLS <= cut <= len(levels) - _FEWEST_CELLS:
            cuts.append(int(cut))
    bins = list(zip(np.split(levels, cuts[1:]), np.split(variances, cuts[1:]), strict=True))
    x = np.array([level.mean() for level, _ in bins])
    # Signal that leaks in only ever adds, so the high values of a bin are capped.
    capped = [np.minimum(variance, np.quantile(variance, 0.4) or np.inf) for _, variance in bins]
    y = np.array([variance.mean() for variance in capped])
    y = np.maximum(y, 1e-4 * y.max() + 1e-30)
    slack = 0.12 + 4 * np.array([variance.std() / len(variance) ** 0.5 for variance in capped]) / y

    if np.all(np.abs(np.log(y / np.median(y))) < slack) or np.ptp(x) ** 2 < 0.02 * np.median(y):
        return np.array([0.0, 1.0]), np.full(2, np.median(y))
    slope, offset = np.polyfit(x, y, 1, w=1 / (y * slack))
    if np.all(np.abs(slope * x + offset - y) < slack * y):
        y = slope * x + offset
    slope = max(slope, 0)
    ends = max(y[0] - slope * x[0], 0.05 * y[0]), y[-1] + slope * (1 - x[-1])
    x, first = np.unique(np.r_[0, x, 1], return_index=True)
    return x, np.r_[ends[0], y, ends[1]][first]
