"""From frames to the shapes in them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Flags, Floats, Pixels
from napari_supple._compute.manifold.metrics.filters import USUAL_SMOOTHING, noise_level

_MOST_LABELS = 32
_SAFE_GAP = 6
"""A threshold this many standard deviations of noise from the background leaves no specks."""


@dataclass(frozen=True, eq=False)
class Silhouettes:
    """Called on a block of frames, it gives their shapes as booleans with spatial axes alone."""

    colour: int | None
    mask: Flags | None
    smoothing: float = 0
    threshold: float = 0
    dark: bool = False
    background: Floats | None = None

    @classmethod
    def fit(
        cls, sample: Pixels, colour: int | None, mask: Flags | None, smoothing: float | None, threshold: float | None
    ) -> "Silhouettes":
        """The shape is on the side of the threshold that is rarer at the frames' border."""
        from skimage.filters import threshold_otsu

        if mask is not None and colour is not None:
            mask = np.asarray(mask.any(axis=colour - 1))
        finder = cls(colour, mask, smoothing or 0, 0.5 if smoothing and sample.dtype == bool else 0)
        if sample.dtype == bool:
            return finder
        if colour is not None and threshold is None:
            colours = np.moveaxis(sample, colour, -1)
            finder = replace(finder, background=np.median(colours[:, finder._border(colours.shape[1:-1])], axis=(0, 1)))
        grey = finder._grey(sample)
        border, inside = finder._border(grey.shape[1:]), slice(None) if mask is None else mask
        if threshold is None and colour is None and sample.dtype.kind in "ui" and not smoothing:
            values = np.unique(sample)
            if values[0] == 0 and len(values) <= _MOST_LABELS and (grey[:, border] == 0).mean() > 0.9:
                return finder
        level = float(threshold_otsu(grey[:, inside].ravel())) if threshold is None else threshold
        if smoothing is None and threshold is None:
            # Otsu's level can lie anywhere in an empty gap, so take the middle of the two sides.
            values = grey[:, inside]
            if (values > level).any():
                level = float(values[values > level].mean() + values[values <= level].mean()) / 2
            if abs(level - np.median(grey[:, border])) < _SAFE_GAP * noise_level(grey[:2], -1):
                return cls.fit(sample, colour, finder._full_mask(), USUAL_SMOOTHING, None)
        return replace(finder, threshold=level, dark=threshold != 0 and bool((grey[:, border] > level).mean() > 0.5))

    def __call__(self, block: Pixels) -> Flags:
        plain = self.colour is None and not self.smoothing
        grey: Pixels = block if plain else self._grey(block)
        shapes = grey if grey.dtype == bool else grey <= self.threshold if self.dark else grey > self.threshold
        return np.ascontiguousarray(shapes if self.mask is None else shapes & self.mask)

    def _grey(self, block: Pixels) -> Floats:
        grey = np.nan_to_num(block.astype(np.float64 if block.dtype.itemsize == 8 else np.float32), copy=False)
        if self.colour is not None:
            grey = np.moveaxis(grey, self.colour, -1)
        if self.smoothing:
            axes = range(1, grey.ndim - (self.colour is not None))
            grey = ndimage.gaussian_filter(grey, self.smoothing, truncate=3, axes=tuple(axes))
        if self.colour is None:
            return np.asarray(grey)
        return np.asarray(
            grey.mean(axis=-1) if self.background is None else np.linalg.norm(grey - self.background, axis=-1)
        )

    def _border(self, shape: tuple[int, ...]) -> Flags:
        return np.asarray(outlines((np.ones(shape, bool) if self.mask is None else self.mask)[None])[0])

    def _full_mask(self) -> Flags | None:
        return self.mask if self.mask is None or self.colour is None else np.expand_dims(self.mask, self.colour - 1)


def outlines(shapes: Flags) -> Flags:
    """The pixels of each shape that share a face with its outside, or with the frame's edge."""
    inner = shapes & (shapes[0].size > 1)
    for axis in range(1, shapes.ndim):
        if shapes.shape[axis] > 1:
            kept, whole = np.moveaxis(inner, axis, 0), np.moveaxis(shapes, axis, 0)
            kept[1:] &= whole[:-1]
            kept[:-1] &= whole[1:]
            kept[0] = kept[-1] = False
    return np.asarray(shapes ^ inner)


def are_filled(shapes: Flags) -> Flags:
    return np.asarray(shapes.reshape(len(shapes), -1).any(axis=1))


def bounding_box(shape: Flags) -> tuple[slice, ...]:
    spans = (np.flatnonzero(shape.any(axis=tuple(set(range(shape.ndim)) - {axis}))) for axis in range(shape.ndim))
    return tuple(slice(span[0], span[-1] + 1) for span in spans)
