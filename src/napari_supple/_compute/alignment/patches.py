"""Equal boxes that tile a level of the pyramid, with at most a pixel between them."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage
from scipy.linalg import toeplitz

from napari_supple._compute.core.arrays import Floats, Indices, Pixels
from napari_supple._compute.core.grid import Grid

_USUAL_SIDE = {2: 8, 3: 6}
_MOST_PATCHES = {2: 1024, 3: 1500}
_MARGIN = 3  # A stack that was moved before has a hard edge there, which snaps to whole pixels.
# The correlation of white noise 0, 1, 2 and 3 pixels apart: after cubic sampling, and after a blur and linear sampling.
_SHARP_NOISE, _BLURRED_NOISE = (1, 0.49, 0.05, 0), (1, 0.73, 0.26, 0.03)


class Patches:
    """Patch n is the pixels `starts[n] + offsets` of a flattened frame.

    Attributes
    ----------
    shadings : (count, pixels) array
        Ramps along the moving `axes`. The finest level, which has detail to spare, also has their products.
    blur : float
        The variance, in pixels, of the blur that a warped frame has had.
    """

    def __init__(self, grid: Grid, axes: list[int], *, sharp: bool, finest: bool) -> None:
        self.grid, self.axes, self.finest, self.pixel = grid, axes, finest, float(grid.spacing[axes].min())
        self.blur, shape = 1 / 3 if sharp else 0.8, np.array(grid.shape)
        self.interior = np.zeros(grid.shape, bool)
        self.interior[*map(slice, margins := np.minimum(_MARGIN, shape // 32), shape - margins)] = True
        self.counts = _counts(shape, grid.spacing / self.pixel, len(axes))
        sides = shape // self.counts
        numbers, within = (np.indices(lengths).reshape(grid.ndim, -1).T for lengths in (self.counts, sides))
        corners = np.clip((numbers * shape + shape // 2) // self.counts - sides // 2, 0, shape - sides)
        self.starts: Indices = np.asarray(np.ravel_multi_index(tuple(corners.T), grid.shape))
        self.offsets: Indices = np.asarray(np.ravel_multi_index(tuple(within.T), grid.shape))
        self.centres = grid.to_world(corners + (sides - 1) / 2)
        self._pixels = self.starts[:, None] + self.offsets

        ramps = (within - (sides - 1) / 2).T[axes]
        bowls = [a * b for a, b in combinations_with_replacement(ramps, 2)] if finest else []
        self.shadings = np.array([*ramps, *bowls], np.float32)
        lags = np.pad(_SHARP_NOISE if sharp else _BLURRED_NOISE, (0, sides.max())).astype(np.float32)
        self._correlations = [toeplitz(lags[:n]) if a in axes else np.eye(n, dtype="f4") for a, n in enumerate(sides)]

    def cut(self, image: Pixels) -> Pixels:
        """A (C, *shape) image as (C, patches, pixels)."""
        return np.asarray(image.reshape(len(image), -1).take(self._pixels, axis=1))

    def noise_in(self, patterns: Pixels) -> Pixels:
        """The variance that a frame's white noise gives (..., M, pixels) patterns, over the mean square they leave."""
        (count, size), spread = patterns.shape[-2:], patterns
        for matrix in self._correlations:  # Each product takes the first axis of a patch and leaves it last.
            lines = spread.reshape(-1, len(matrix), size // len(matrix))
            spread = lines.swapaxes(1, 2).reshape(-1, len(matrix)) @ matrix
        variances = np.einsum("...p,...p->...", spread.reshape(patterns.shape), patterns)
        left = np.maximum(size - variances.sum(axis=-1, keepdims=True), 0.02 * size) / max(size - count, 1)
        return np.asarray(np.maximum(variances, 0.5) / left)

    def pooled(self, values: Floats) -> Floats:
        """(C, patches, ...) values averaged over adjacent patches."""
        laid_out = values.reshape(len(values), *self.counts, -1)
        size = (1, *[3] * len(self.counts), 1)
        return np.asarray(ndimage.uniform_filter(laid_out, size, mode="nearest").reshape(values.shape))


def _counts(shape: Indices, spacing: Floats, n_axes: int) -> tuple[int, ...]:
    """Patches along each axis: 6 to 8 pixels a side, fewer across thick slices, and more in a large frame."""
    side = float(np.clip(shape.max() // 6, 6, _USUAL_SIDE[n_axes]))
    most = _MOST_PATCHES[n_axes]
    while (counts := np.maximum(np.round(shape / np.maximum(side / spacing, 4)), 1)).prod() > most:
        side += 1
    if n_axes == 2:  # A patch is read only if it has over twice as many pixels as patterns.
        counts = np.minimum(counts, np.maximum(shape // 5, 1))
    return tuple(counts.astype(int).tolist())
