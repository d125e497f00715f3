"""A beat in time, however large the drift beneath it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats

_LONGEST_PERIOD = 1500
_MOST_TIMES = 300
_SHALLOWEST_DIP = 0.8
_BAND_IN_OCTAVES = 0.45


@dataclass(frozen=True, eq=False)
class Rhythm:
    period: float
    beat: Floats
    phase: Floats


def find_rhythm(components: Floats, trusted: Flags) -> Rhythm | None:
    """From (T, n) linear components of evenly timed frames, of which those not `trusted` are bridged."""
    times, known = np.arange(len(components)), ~np.isnan(components[:, 0])
    series = np.column_stack([np.interp(times, times[trusted], column[trusted]) for column in components.T])
    if (period := _period(series, 2) or _period(series, 4)) is None:
        return None
    # An odd reflection carries a drift on past the ends.
    width = round(4 * period)
    swings = np.pad(series, ((width, width), (0, 0)), "reflect", reflect_type="odd")
    for _ in range(2):
        swings -= ndimage.gaussian_filter1d(swings, period / 2, axis=0)
    swings = swings[width:-width]
    frequencies = np.fft.fftfreq(2 * len(series))
    band = np.exp(-0.5 * (np.log2(np.maximum(frequencies * period, 1e-9)) / _BAND_IN_OCTAVES) ** 2)
    analytic = np.fft.ifft(np.fft.fft(swings, len(band), axis=0) * band[:, None], axis=0)[: len(series)]
    direction = np.linalg.eigh((analytic.T @ analytic.conj()).real)[1][:, -1]
    direction *= 1 if np.mean((swings @ direction) ** 3) >= 0 else -1
    phase = np.angle(analytic @ direction)
    turns = np.ptp(np.unwrap(phase)) / (2 * np.pi)
    return Rhythm(
        (len(series) - 1) / turns,
        np.where(known, swings @ direction, np.nan),
        np.where(known, phase % (2 * np.pi), np.nan),
    )


def _period(series: Floats, order: int) -> float | None:
    """The lag at which differences of this order dip. A steady drift cancels in order 2, and a bending one in 4."""
    lags = np.arange(1, min(len(series) // (order + 1), _LONGEST_PERIOD) + 1)
    if len(lags) < 4:
        return None
    counts, bends = np.minimum(_MOST_TIMES, len(series) - order * lags), np.empty(len(lags))
    for lag, count in zip(lags, counts, strict=True):
        starts = np.linspace(0, len(series) - 1 - order * lag, count).astype(np.intp)
        bend = np.diff(series[starts + lag * np.arange(order + 1)[:, None]], order, axis=0)[0]
        bends[lag - 1] = np.linalg.norm(bend, axis=1).mean()
    rounding = 1e-5 * np.abs(series).max()
    depths = (bends + rounding) / (np.cumsum(bends) / lags + rounding)
    # A dip is deeper than chance would make it, and the lowest within a quarter of its lag.
    deep = depths < np.minimum(_SHALLOWEST_DIP, np.exp(-4.5 / np.sqrt(counts)))
    dips = [
        lag for lag in lags[2:-1][deep[2:-1]] if bends[lag - 1] <= bends[lag - 2 - lag // 4 : lag + 1 + lag // 4].min()
    ]
    if not dips:
        return None
    # Half a stride dips less than a whole one. Two whole ones may dip more, if they are nearer a whole frame.
    deepest = min(depths[lag - 1] for lag in dips)
    return float(next(lag for lag in dips if depths[lag - 1] < deepest + 0.1 + 3 / lag))
