"""Whole-frame motion, in whole pixels: a pan, a drift or a shaking stage."""

import numpy as np
from scipy import fft

from napari_supple._compute.core.arrays import Floats, Indices, Pixels

_TRIALS = 6
_MEMORY = 0.7


def frame_shifts(frames: Floats) -> Indices:
    """How far the scene has moved since the first frame. All zero unless following it makes frames much more alike."""
    count, shape = len(frames), frames.shape[1:]
    shifts = np.zeros((count, 2), np.intp)
    if min(shape) < 24 or count < 2:
        return shifts
    size = [fft.next_fast_len(length, real=True) for length in shape]
    down, across = fft.fftfreq(size[0])[:, None], fft.rfftfreq(size[1])
    squared = down**2 + across**2
    band = (np.exp(-30 * squared) - np.exp(-700 * squared)).astype(np.float32)
    window = np.outer(*(np.hanning(length) ** 0.5 for length in shape)).astype(np.float32)

    def detail(frame: Floats) -> Floats:
        return np.asarray(fft.rfft2((frame - frame.mean()) * window, size) * band)

    def match(moved: Floats, still: Floats) -> tuple[Indices, float, float]:
        """The best shift, and the correlation with it and without."""
        scores = fft.irfft2(moved * still.conj(), size)
        norm = 2 * np.linalg.norm(moved) * np.linalg.norm(still) / scores.size + 1e-20
        best = np.array(np.unravel_index(scores.argmax(), size))
        return (best + np.array(size) // 2) % size - np.array(size) // 2, scores.max() / norm, scores[0, 0] / norm

    lag = min(6, count - 1)
    firsts = np.unique(np.linspace(0, count - 1 - lag, _TRIALS).astype(int))
    _, moved, unmoved = zip(
        *(match(detail(frames[first + lag]), detail(frames[first])) for first in firsts), strict=True
    )
    if np.median(moved) < 0.45 or np.mean(np.subtract(moved, unmoved)) < max(0.3 * (1 - np.mean(unmoved)), 0.02):
        return shifts

    recent = detail(frames[0])
    for frame in range(1, count):
        current = detail(frames[frame])
        step, _, _ = match(current, recent)
        shifts[frame] = shifts[frame - 1] + step
        ramp = np.exp(-2j * np.pi * down * step[0]) * np.exp(-2j * np.pi * across * step[1])
        recent = (_MEMORY * recent * ramp + current).astype(np.complex64)
    return shifts


def rolled(frames: Pixels, shifts: Indices) -> Pixels:
    """What leaves one side comes back on the other, so no pixel is lost, repeated or interpolated."""
    if not shifts.any():
        return frames
    return np.array([np.roll(frame, shift, (0, 1)) for frame, shift in zip(frames, shifts, strict=True)])
