"""Rough rigid matches between thumbnails, from any distance."""

import math
from functools import reduce

import numpy as np
from scipy import fft, ndimage

from napari_supple._compute.alignment.frames import Frames, bordered, within_border
from napari_supple._compute.alignment.motion import MotionSpace
from napari_supple._compute.alignment.sampling import Sampler
from napari_supple._compute.core.arrays import Floats, Indices, Pixels
from napari_supple._compute.core.threads import run_tasks

_BACKGROUND_WIDTH = 4
_BYTES_OF_SPECTRA = 2**28
_CONVINCING = 0.45
_TURNS_TRIED = 45
_POLISHING_STEPS = 3


class Thumbnails:
    """Small frames that keep only local detail, evened out and of unit norm: a dot product is a correlation.

    `images` is (frames, channels, *shape), and `chance` is the spread of the correlation between two of noise.
    """

    def __init__(self, frames: Frames, space: MotionSpace) -> None:
        self.space, self._frames, self._grid = space, frames, frames.grids[frames.thumbnail_level]
        self._sampler, shape = Sampler(space, self._grid), self._grid.shape
        self._axes = tuple(axis + 2 for axis in space.axes)
        self._blurs = [
            ndimage.gaussian_filter1d(np.eye(shape[axis], dtype=np.float32), _BACKGROUND_WIDTH, axis=0)
            for axis in space.axes
        ]
        self.images = np.empty((len(frames), frames.n_channels, *shape), np.float32)
        # Shifts of up to half the frame do not wrap round.
        self._padded = [fft.next_fast_len(shape[axis] * 3 // 2, real=True) for axis in space.axes]
        # A frame takes part in about seven searches, so its spectrum is kept while there is room.
        one = self.spectra(np.zeros_like(self.images[:1]))
        room = len(frames) * one.nbytes <= _BYTES_OF_SPECTRA
        self._spectra = np.empty((len(frames), *one.shape[1:]), one.dtype) if room else None
        run_tasks(self._describe, self.blocks(np.arange(len(frames))))
        self._lags = [fft.fftfreq(length, 1 / length) for length in self._padded]
        self._near = np.flatnonzero(reduce(np.maximum.outer, map(np.abs, self._lags)) <= 2)
        self.chance = math.sqrt(2.5 ** len(space.axes) / math.prod(shape))
        self._design = space.design(self._grid.points().reshape(-1, space.ndim), space.sizes["rigid"])
        self._design = np.ascontiguousarray(self._design.transpose(1, 2, 0), np.float32)

    def blocks(self, numbers: Indices) -> list[Indices]:
        return self._frames.blocks(self._frames.thumbnail_level, numbers)

    def moved(self, images: Pixels, rows: Floats) -> Pixels:
        """`images` pulled through `rows`, and 0 outside."""
        return np.nan_to_num(self._pulled(images, rows), copy=False)

    def spectra(self, images: Pixels) -> Pixels:
        return np.asarray(fft.rfftn(images, self._padded, self._axes))

    def spectra_of(self, frames: Indices) -> Pixels:
        return self.spectra(self.images[frames]) if self._spectra is None else self._spectra[frames]

    def shifts(self, fixed: Pixels, moving: Pixels) -> tuple[Floats, Floats]:
        """From spectra, the rows that bring each `moving` onto `fixed` by whole pixels, and the correlations there.

        A far match must beat the best near one by more than chance, or noise and repeating patterns would jump.
        """
        spectra = moving * fixed.conj()
        others = tuple(axis for axis in range(1, spectra.ndim) if axis not in self._axes)
        maps = fft.irfftn(spectra.sum(axis=others), self._padded).reshape(len(spectra), -1)
        each, far, near = np.arange(len(maps)), maps.argmax(axis=1), self._near[maps[:, self._near].argmax(axis=1)]
        # Smooth images agree by luck far more than noise does, and the spread of the whole map shows by how much.
        luck = np.sqrt(np.einsum("bp,bp->b", maps, maps) / math.prod(self._grid.shape))
        needed = np.maximum(maps[each, near] + 2 * self.chance, np.minimum(5.5 * luck, _CONVINCING))
        best = np.where(maps[each, far] > needed, far, near)
        rows = np.zeros((len(maps), self.space.width))
        for column, place in enumerate(np.unravel_index(best, self._padded)):
            rows[:, column] = self._lags[column][place] * self._grid.spacing[self.space.axes[column]]
        return rows, maps[each, best].astype(np.float64)

    def turned(self, fixed: Pixels, moving: Pixels) -> tuple[Floats, float]:
        """The best row and correlation for one pair over all turns in the plane of the last two moving axes."""
        rows = np.zeros((_TURNS_TRIED, self.space.width))
        rows[:, self.space.sizes["rigid"] - 1] = 2 * np.pi * self.space.radius * fft.fftfreq(_TURNS_TRIED)
        turned = self.moved(np.repeat(moving[None], _TURNS_TRIED, axis=0), rows)
        shifts, scores = self.shifts(self.spectra(fixed[None]), self.spectra(turned))
        best = np.argsort(-scores)[:3]
        three = [np.repeat(image[None], 3, axis=0) for image in (fixed, moving)]
        rows, scores = self.polished(three[0], three[1], (rows + shifts)[best], self.space.sizes["rigid"])
        return rows[scores.argmax()], float(scores.max())

    def polished(self, fixed: Pixels, moving: Pixels, rows: Floats, width: int) -> tuple[Floats, Floats]:
        """`rows` after Gauss-Newton steps in their first `width` columns, and the correlations before the last."""
        count, rows, spacing = len(moving), rows.copy(), self._grid.spacing
        slopes = (np.gradient(fixed, np.float32(spacing[axis - 2]), axis=axis) for axis in self._axes)
        parts = (
            slope.reshape(count, 1, fixed.shape[1], -1) * design[:width, None]
            for slope, design in zip(slopes, self._design, strict=True)
        )
        jacobian, fixed = reduce(np.add, parts).reshape(count, width, -1), fixed.reshape(count, -1)
        normal = (jacobian @ jacobian.swapaxes(1, 2)).astype(np.float64)
        normal += (1e-2 / width * np.trace(normal, axis1=1, axis2=2)[:, None, None] + 1e-12) * np.eye(width)
        for _ in range(_POLISHING_STEPS):
            pulled = self._pulled(moving, rows).reshape(count, -1)
            outside = np.isnan(pulled)
            pulled[outside] = 0
            scores = np.einsum("bp,bp->b", pulled, fixed)
            pulled -= scores[:, None] * fixed
            pulled[outside] = 0
            steps = np.linalg.solve(normal, jacobian @ pulled[..., None])[..., 0]
            rows[:, :width] -= steps / np.maximum(scores, 0.6)[:, None]
        return rows, scores.astype(np.float64)

    def _pulled(self, images: Pixels, rows: Floats) -> Pixels:
        return self._sampler(bordered(images), rows)

    def _describe(self, numbers: Indices) -> None:
        values = within_border(self._frames.read(self._frames.thumbnail_level, numbers))
        known = ~np.isnan(values)
        cover = np.float32(1) if known.all() else self._blurred(known.astype(np.float32)) + np.float32(1e-6)
        values = np.where(known, values, np.float32(0))
        detail = (values - self._blurred(values) / cover) * known
        energy = self._blurred(np.square(detail)) / cover
        detail /= np.sqrt(energy + energy.mean(axis=tuple(range(2, energy.ndim)), keepdims=True) + np.float32(1e-12))
        self.images[numbers] = unit_norm(detail)
        if self._spectra is not None:
            self._spectra[numbers] = self.spectra(self.images[numbers])

    def _blurred(self, values: Pixels) -> Pixels:
        for axis, blur in zip(self._axes, self._blurs, strict=True):
            last = axis == values.ndim - 1
            values = values @ blur.T if last else (blur @ values.swapaxes(axis, -2)).swapaxes(axis, -2)
        return values


def unit_norm(images: Pixels) -> Pixels:
    norms = np.sqrt(np.square(images).sum(axis=tuple(range(1, images.ndim)), keepdims=True))
    return np.asarray(images / np.maximum(norms, np.float32(1e-12)))
