"""Keeping the motion that the stack as a whole supports, and dropping the noise of single frames.

Scores are (frames, columns), and those of frame t have a noise variance of `1 / precision[t]`.
"""

import numpy as np
from scipy.fft import dct
from scipy.linalg import eigh
from scipy.special import chdtri

from napari_supple._compute.alignment.smoothing import smooth_in_time
from napari_supple._compute.core.arrays import Floats, Indices

_FALSE_ALARMS = 1e-4
_NOISE_ALLOWANCE = 1.4  # The noise level is itself an estimate.
_MOST_PATTERNS = 24


def stands_out(scores: Floats, precision: Floats, least_power: float) -> bool:
    """Whether centred scores hold more than noise: in their first columns, their slow changes or any one frame.

    Errors that come from changes of light are slow too, so the mean square of those columns must reach `least_power`.
    """
    white = scores * np.sqrt(precision)[:, None]
    if not white.size:
        return False
    bands = np.square(dct(white, norm="ortho", axis=0)[1:]).cumsum(axis=0).cumsum(axis=1)
    n_rows, n_columns = _doubling(len(bands), 2), _doubling(bands.shape[1], 4)
    limits = chdtri(np.outer(n_rows, n_columns), _FALSE_ALARMS)
    strong = bands[-1, n_columns - 1] > least_power * len(bands) * n_columns
    singles = np.square(white).cumsum(axis=1)[:, n_columns - 1].max(axis=0)
    return bool(
        ((bands[np.ix_(n_rows - 1, n_columns - 1)] > _NOISE_ALLOWANCE * limits) & strong).any()
        or (singles > 2 * _NOISE_ALLOWANCE * chdtri(n_columns, _FALSE_ALARMS / len(white))).any()
    )


def _doubling(length: int, first: int) -> Indices:
    return np.unique(np.minimum(first * 2 ** np.arange(length.bit_length() + 1), length))


def bend_gains(powers: Floats, ease: Floats) -> Floats:
    """Wiener gains for (sets, bends) mean squares, under the likeliest of priors that grow with a power of `ease`."""
    if not len(ease):
        return powers
    relative = np.log(ease / ease[0])
    sizes = np.arange(-3, 36, 0.7)
    priors = np.exp((np.multiply.outer([1, 1.4, 2, 3], relative)[:, None] + sizes[:, None]).reshape(-1, len(ease)))
    best = priors[np.argmin(powers @ (1 / (1 + priors)).T + np.log1p(priors).sum(axis=1), axis=1)]
    return np.asarray(best / (1 + best))


def shrink(scores: Floats, precision: Floats, ease: Floats, *, in_time: bool) -> Floats:
    """Centred scores without their noise. The last `len(ease)` columns are bends.

    Real motion is mostly a few patterns, such as a drift and a breath, whose sizes change smoothly. A pattern is
    measured on all frames at once, and its size on all of a frame. Whatever else stands out is kept as well.
    """
    root, n_global = np.sqrt(precision)[:, None], scores.shape[1] - len(ease)
    white, n_frames = scores * root, np.count_nonzero(precision)

    def gains_for(powers: Floats, least: float) -> Floats:
        # A direction that the image hardly shows, such as along stripes, turns a little noise into many pixels.
        own = 1 - np.square(least / np.maximum(powers[:, :n_global], least + 1e-9))
        return np.hstack([own, bend_gains(powers[:, n_global:], ease)])

    mean_squares = np.square(white).sum(axis=0, keepdims=True) / max(n_frames - 1, 1)
    if not in_time:
        return np.asarray(scores * gains_for(mean_squares, 1.5))
    gains = gains_for(mean_squares, 0)[0]
    used = np.flatnonzero(gains > 1e-3)
    weighted = white[:, used] * np.sqrt(gains[used])
    powers, patterns = eigh(weighted.T @ weighted, driver="evd")
    strong = np.flatnonzero(powers > 1.2 * (np.sqrt(gains.sum()) + np.sqrt(n_frames)) ** 2)[-_MOST_PATTERNS:]
    courses = weighted @ patterns[:, strong] / np.sqrt(powers[strong])
    loadings = courses.T @ white
    units = np.sqrt(powers[strong] / (gains[used] @ np.square(patterns[:, strong])))
    rest = (white - courses @ loadings)[:, used]

    bands = n_global + np.floor(2 * np.log2(1 + np.maximum(used - n_global, 0) / 4))
    groups = np.concatenate([-1 - np.arange(len(strong)), np.where(used < n_global, used, bands)])
    series = np.divide(np.hstack([courses * units, rest]), root, out=np.zeros((len(root), len(groups))), where=root > 0)
    smooth = smooth_in_time(series, precision, np.unique(groups, return_inverse=True)[1], len(strong))
    result = smooth[:, : len(strong)] / units @ (loadings * gains_for(np.square(loadings), 4))
    result[:, used] += smooth[:, len(strong) :] * np.minimum(1, 3 * gains[used])
    return np.asarray(result)
