"""Putting back what was removed but cannot have been noise, such as a spark in one frame."""

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.threads import split
from napari_supple._compute.denoising.spectrum import Spectrum
from napari_supple._compute.denoising.tiling import Workers

_WIDTHS = (1.0, 2.0, 4.0, 8.0)
_SURE = 5.0
_SURE_PIXEL = 5.5
_LIKELY = 3.5


def restore_events(frames: Floats, estimate: Floats, spectrum: Spectrum, workers: Workers) -> Floats:
    """`estimate` is changed in place."""
    scales = [_Scale(width, frames.shape[1:], spectrum) for width in _WIDTHS]
    some = slice(None, None, max(len(frames) // 8, 1))
    removed = frames[some] - estimate[some]
    # If the noise is stronger than its model says, the bar rises with it.
    for scale in scales:
        scale.sigma = max(scale.sigma, _robust_sigma(scale.blur(removed)))
    pixel_bar = _SURE_PIXEL * max(spectrum.after(np.ones(1)), _robust_sigma(removed))

    def restored(part: slice) -> list[tuple[int, Floats]]:
        found = []
        for frame in range(part.start, part.stop):
            removed = frames[frame] - estimate[frame]
            left = np.where(np.abs(removed) > pixel_bar, 0, removed) if np.abs(removed).max() > pixel_bar else removed
            around = [estimate[other] for other in (frame - 1, frame + 1) if 0 <= other < len(frames)]
            for scale in scales:
                left = scale.without_events(left, frames[frame], around)
            if left is not removed:
                found.append((frame, removed - left))
        return found

    changes: list[tuple[int, Floats]] = []
    workers.fold(restored, split(len(frames), 8), lambda _, found: changes.extend(found))
    for frame, change in changes:
        estimate[frame] += change
    return estimate


def _robust_sigma(values: Floats) -> float:
    return float(np.quantile(np.abs(values.ravel()[:: values.size // 20_000 | 1]), 0.95) / 1.96)


class _Scale:
    """Looks for Gaussian spots of one width, on a grid as coarse as that allows."""

    def __init__(self, width: float, shape: tuple[int, ...], spectrum: Spectrum) -> None:
        self._width, self._step = width, round(0.8 * width)
        taps = np.exp(-(np.arange(-4 * width, 4 * width + 1) ** 2) / (2 * width**2))
        self.sigma = spectrum.after(taps / np.linalg.norm(taps))
        self._down, self._across = (self._spots(length) for length in shape)

    def _spots(self, length: int) -> Floats:
        distances = np.abs(np.arange(0, length, self._step)[:, None] - np.arange(length)) / self._width
        spots = np.exp(-(np.minimum(distances, 5) ** 2) / 2) * (distances <= 4)
        return np.asarray(spots / np.linalg.norm(spots, axis=1, keepdims=True), np.float32)

    def blur(self, images: Floats) -> Floats:
        return np.asarray(self._down @ images @ self._across.T)

    def without_events(self, left: Floats, frame: Floats, around: list[Floats]) -> Floats:
        """`left` itself if it holds none."""
        scores = self.blur(left) / self.sigma
        places = np.flatnonzero(np.abs(scores) > _LIKELY)
        if not places.size:
            return left
        rows, columns = np.unravel_index(places, scores.shape)
        found = scores[rows, columns]
        # A spot that was half kept leaves too little to be sure of, but it stands out from the frames on both sides.
        jumps = [np.sum((self._down[rows] @ (frame - other)) * self._across[columns], axis=1) for other in around]
        sudden = np.min(np.sign(found) * np.array(jumps), axis=0) > (_SURE + 0.5) * self.sigma if around else False
        if not (sure := (np.abs(found) > _SURE) | sudden).any():
            return left
        down, across = self._down[rows[sure]], self._across[columns[sure]]
        near = (down / down.max(axis=1, keepdims=True)).T @ (across / across.max(axis=1, keepdims=True))
        events = left if self._width == _WIDTHS[0] else ndimage.gaussian_filter(left, self._width / 2)
        return np.asarray(left - np.clip(2 * near - 0.15, 0, 1) * events)
