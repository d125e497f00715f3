"""Putting back what was removed but cannot have been noise, such as a spark in one frame."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.threads import split
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.tiling import Workers

_WIDTHS = (1.0, 2.0, 4.0, 8.0)
_SURE = 4.9
_SURE_PIXEL = 5.5
_LIKELY = 2.7
_SUDDEN = 5.3
_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))


def restore_events(frames: Floats, estimate: Floats, spectrum: Spectrum, workers: Workers) -> None:
    """`estimate` is changed in place."""
    some = np.arange(0, len(frames), max(len(frames) // 12, 1))
    removed, jumps = frames[some] - estimate[some], estimate[some] - estimate[np.abs(some - 1) % len(frames)]
    scales = [_Scale(width, spectrum, removed, jumps) for width in _WIDTHS]
    pixel_bar = _SURE_PIXEL * max(spectrum.after(np.ones(1)), _robust_sigma(removed))

    def restored(part: slice) -> list[tuple[int, Floats]]:
        found = []
        for frame in range(part.start, part.stop):
            left = removed = frames[frame] - estimate[frame]
            if (is_outlier := np.abs(removed) > pixel_bar).any():
                left = np.where(is_outlier, 0, removed)
            sides = [estimate[other] for other in (frame - 1, frame + 1) if 0 <= other < len(frames)]
            for scale in scales:
                left = scale.without_events(left, frames[frame], sides)
            if left is not removed:
                found.append((frame, removed - left))
        return found

    changes: list[tuple[int, Floats]] = []
    workers.fold(restored, split(len(frames), 8), lambda _, found: changes.extend(found))
    for frame, change in changes:
        estimate[frame] += change


def _robust_sigma(values: Floats) -> float:
    return float(np.quantile(np.abs(values.ravel()[:: values.size // 20_000 | 1]), 0.95) / 1.96)


class _Scale:
    """Looks for Gaussian spots of one width, on a grid as coarse as that allows.

    It learns what is usual from a sample of what was `removed`, and of the estimate's `jumps` between frames.
    """

    def __init__(self, width: float, spectrum: Spectrum, removed: Floats, jumps: Floats) -> None:
        self._width = width
        self._down, self._across = (self._spots(length) for length in removed.shape[1:])
        taps = np.exp(-(np.arange(-4 * width, 4 * width + 1) ** 2) / (2 * width**2))
        noise = spectrum.after(taps / np.linalg.norm(taps))
        self._sigma = max(0.8 * noise, _robust_sigma(self._blur(removed)))
        usual = np.sort(np.abs(self._blur(jumps)), axis=0)[(len(jumps) - 1) * 3 // 4]
        # Where large jumps are common, as at the edges in a shuffled stack, it takes a larger one.
        self._jump_bars = np.where(usual < _SUDDEN * noise / 1.5, _SUDDEN * noise, 3.5 * usual)

    def _spots(self, length: int) -> Floats:
        distances = np.abs(np.arange(0, length, round(0.8 * self._width))[:, None] - np.arange(length)) / self._width
        spots = np.exp(-(np.minimum(distances, 5) ** 2) / 2) * (distances <= 4)
        return np.asarray(spots / np.linalg.norm(spots, axis=1, keepdims=True), np.float32)

    def _blur(self, images: Floats) -> Floats:
        return np.asarray(self._down @ images @ self._across.T)

    def without_events(self, left: Floats, frame: Floats, sides: list[Floats]) -> Floats:
        """`left` itself if it holds none. `sides` are the estimates of the frames before and after `frame`."""
        scores = self._blur(left) / self._sigma
        sizes = np.abs(scores)
        rows, columns = np.divmod(np.flatnonzero(sizes > _LIKELY), sizes.shape[1])
        # A faint event counts only at its peak, so that little noise comes back with it.
        beside = [sizes.take(np.ravel_multi_index((rows + y, columns + x), sizes.shape, "clip")) for y, x in _SIDES]
        counts = sizes[rows, columns] >= np.minimum(np.max(beside, axis=0), _SURE + 1)
        rows, columns = rows[counts], columns[counts]
        found, bars = scores[rows, columns], self._jump_bars[rows, columns]
        down, across = self._down[rows], self._across[columns]
        # A spot that was half kept leaves too little to be sure of, but it stands out from the frames on both sides.
        sudden = np.arange(len(found) if sides else 0)
        for side in sides:
            jumps = np.sum(down[sudden] @ (frame - side) * across[sudden], axis=1)
            sudden = sudden[np.sign(found[sudden]) * jumps > bars[sudden]]
        is_event = np.abs(found) > _SURE
        is_event[sudden] = True
        if not is_event.any():
            return left
        down, across = down[is_event], across[is_event]
        near = (down / down.max(axis=1, keepdims=True)).T @ (across / across.max(axis=1, keepdims=True))
        events = left if self._width == _WIDTHS[0] else ndimage.gaussian_filter(left, self._width / 3)
        return np.asarray(left - np.clip(1.8 * near - 0.15, 0, 1) * events)
