"""Smoothing in time, only as far as the data bear it out. Frame t has a noise variance of `1 / precision[t]`."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.linalg import solveh_banded
from scipy.special import comb

from napari_supple._compute.core.arrays import Floats, Indices

_COST_OF_FREEDOM = 1.3  # Above 1, since the best of many candidates looks better than it is.
_TEMPERATURE = 4
_MOST_RHYTHMS = 8
_TUNING_STEPS = 8

Candidates = Iterator[tuple[Floats, float]]
"""Smoothed copies of a series, each with the degrees of freedom it spent on a column."""


def smooth_in_time(series: Floats, precision: Floats, groups: Indices, n_strong: int) -> Floats:
    """Each group of columns as a blend of smoothers, weighted by their estimated errors. One of them does nothing.

    Rhythms, such as a breath, are sought in the first `n_strong` columns.
    """
    weighted, sizes = series * precision[:, None], np.bincount(groups)
    blend, total, least = np.zeros_like(series), np.ones(len(sizes)), np.zeros(len(sizes))
    untouched = [(series, float(np.count_nonzero(precision)))]
    for smooth, freedom in chain(untouched, _whittaker(series, precision), _rhythms(series, precision, n_strong)):
        agreement = np.bincount(groups, np.einsum("tk,tk->k", weighted, smooth))
        power = np.bincount(groups, precision @ np.square(smooth)) + 1e-30
        worth = agreement - _COST_OF_FREEDOM * sizes * freedom
        gain = np.clip(worth / power, 0, 1) * (worth > 2 * np.sqrt(2 * sizes * freedom))
        risk = gain * (gain * power - 2 * worth)
        lower = np.minimum(risk, least)
        old, new = np.exp((lower - least) / _TEMPERATURE), np.exp((lower - risk) / _TEMPERATURE)
        blend, total, least = blend * old[groups] + smooth * (gain * new)[groups], total * old + new, lower
    return np.asarray(blend / total[groups])


def _whittaker(series: Floats, precision: Floats) -> Candidates:
    """Fits with a penalty on differences. Unlike a blur, they do not flatten the ends, where frame 0 lies."""
    count, known = len(precision), int(np.count_nonzero(precision))
    weights = np.maximum(precision / precision[precision > 0].mean(), 1e-6)
    weighted = np.asfortranarray(series * weights[:, None])
    for order in (1, 2, 4):
        if known < 3 * order + 2:
            return
        stencil = (-1.0) ** np.arange(order + 1) * comb(order, np.arange(order + 1))
        penalty = np.zeros((order + 1, count))
        for lag in range(order + 1):
            products = stencil[lag:] * stencil[: order + 1 - lag]
            penalty[lag, : count - lag] = np.convolve(np.ones(count - order), products)
        roughness = (2 * np.sin(np.pi / 2 * np.arange(count) / count)) ** (2 * order)
        for width in 0.5 * 1.6 ** np.arange(13):
            if (strength := width ** (2 * order)) > 1e10 or width > count / 3:
                break
            banded = strength * penalty
            banded[0] += weights
            freedom = float(np.sum(1 / (1 + strength * roughness))) + (order - 1) / 2
            yield solveh_banded(banded, weighted, lower=True, check_finite=False), min(known, freedom)


def _rhythms(series: Floats, precision: Floats, n_strong: int) -> Candidates:
    """Fits of a straight line and ever more sinusoids, whose frequencies all columns share."""
    count, root = len(series), np.sqrt(precision)[:, None]
    time, white = np.linspace(-0.5, 0.5, count)[:, None], series * root
    strong, padded = white[:, :n_strong], next_fast_len(8 * count, real=True)

    def fit(rates: Floats) -> tuple[Floats, Floats, Floats]:
        waves = np.hstack([np.cos(time * rates), np.sin(time * rates), time, np.ones_like(time)])
        weighted = waves * root
        normal = weighted.T @ weighted
        solver = np.linalg.solve(normal + 1e-12 * normal[-1, -1] * np.eye(len(normal)), weighted.T)
        return waves, solver, strong - weighted @ (solver @ strong)

    rates = np.zeros(0)
    waves, solver, left = fit(rates)
    for number in range(1, 1 + min(_MOST_RHYTHMS, int(np.count_nonzero(precision)) // 5) * (n_strong > 0)):
        peak = 2 + np.square(np.abs(rfft(left * root, padded, axis=0))).sum(axis=1)[2:].argmax()
        rates, damping = np.append(rates, 2 * np.pi * (count - 1) * peak / padded), 1e-3
        waves, solver, left = fit(rates)
        for _ in range(_TUNING_STEPS):
            # Levenberg-Marquardt on the rates, with the amplitudes projected out.
            sizes = solver @ strong
            cosines, sines = (root * time * waves[:, part] for part in (slice(number), slice(number, -2)))
            slopes = cosines[:, None] * sizes[number:-2].T - sines[:, None] * sizes[:number].T
            slopes -= (waves * root @ (solver @ slopes.reshape(count, -1))).reshape(slopes.shape)
            slopes = slopes.reshape(-1, number)
            normal = slopes.T @ slopes
            normal += np.diag(damping * np.diag(normal) + 1e-9)
            tried = rates + np.clip(np.linalg.solve(normal, slopes.T @ left.ravel()), -2, 2)
            trial = fit(tried)
            gained = np.vdot(left, left) - np.vdot(trial[2], trial[2])
            if gained > 0:
                rates, (waves, solver, left) = tried, trial
            if abs(gained) < 0.2:
                break
            damping *= 0.1 if gained > 0 else 30
        yield waves @ (solver @ white), 2 + number * (2 + 1 / n_strong)
        if np.vdot(left, left) < 0.8 * n_strong * (count - waves.shape[1]):
            return
