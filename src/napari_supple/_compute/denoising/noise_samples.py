"""Patches of almost pure noise, cut from a stack whatever moves in it.

Noise is new in every frame and signal is not. So around each patch we find the mixtures of frames in which the
signal cancels, and then apply them to the patch. The patch has no say in the choice, so its noise is unbiased.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.denoising.drift import frame_shifts, rolled
from napari_supple._compute.denoising.held import distinct_frames, fill_in, held_pixels
from napari_supple._compute.denoising.spectrum import cosine_basis
from napari_supple._compute.denoising.tiling import starts

SIDE = 16
CONTEXT = 32
_GAP = 2
_MOST_PATCHES = 144
_MOST_MIXTURES = 12


@dataclass(frozen=True)
class Sample:
    """A patch (frames, height, width), and orthonormal `mixtures` of its frames, as rows, that cancel its signal.

    `doubt` is how many times more is left of the patch's blurred detail by the next best mixtures: 1 if signal is gone.
    """

    patch: Floats
    mixtures: Floats
    doubt: float

    def noise(self, patch: Floats) -> Floats:
        """`patch` is ours, perhaps with its brightness remapped. A lone frame has only its own mean to lose."""
        return np.tensordot(self.mixtures, patch - (patch.mean(axis=0) if len(patch) > 1 else patch.mean()), 1)

    def brightness(self) -> Floats:
        return np.tensordot(np.mean(self.mixtures**2, axis=0), self.patch, 1)


def noise_samples(runs: list[Pixels]) -> tuple[list[Sample], float, float]:
    """From runs of frames. The patches are in a unit of their own: multiply by the last number and add the other."""
    usable = [(frames, held_pixels(frames)) for run in runs if len(frames := run[distinct_frames(run)[0]])]
    usable = [(frames, held) for frames, held in usable if not held.all()]
    # A frame that only repeats is a still picture, with no noise to remove. One that stands alone may have some.
    if not usable or (len(runs[0]) > 1 and not (usable := [run for run in usable if len(run[0]) > 1])):
        return [], 0.0, 1.0
    low = min(float(frames[~held].min()) for frames, held in usable)
    unit = max(float(frames[~held].max()) for frames, held in usable) - low or 1.0
    samples = []
    for number, (frames, held) in enumerate(usable):
        scaled = (np.where(held, low, frames.astype(np.float64)) - low) / unit
        if held.any():
            fill_in(scaled, held)
        shifts = frame_shifts((scaled / (scaled.std() or 1)).astype(np.float32))
        scaled, missing = rolled(scaled, -shifts), rolled(held, -shifts).mean(axis=0)
        boxes = [(outer, inner) for outer, inner in _boxes(*frames.shape[1:]) if missing[outer][inner].mean() < 0.9]
        whole = [(outer, inner) for outer, inner in boxes if missing[outer][inner].mean() < 0.03]
        boxes = whole or sorted(boxes, key=lambda box: missing[box[0]][box[1]].mean())[:16]
        for choice in np.random.default_rng(number).permutation(len(boxes))[: _MOST_PATCHES // len(usable)]:
            outer, inner = boxes[choice]
            context = scaled[:, *outer]
            samples.append(_sample(context, inner))
    return samples, low, unit


def _boxes(height: int, width: int) -> list[tuple[tuple[slice, slice], tuple[slice, slice]]]:
    """Each context, and its patch within it."""
    axes: list[list[tuple[slice, slice]]] = []
    for length in (height, width):
        outer, inner = min(CONTEXT, length), min(SIDE, length)
        axes.append([])
        for start in starts(length, inner, 8):
            first = min(max(start - (outer - inner) // 2, 0), length - outer)
            axes[-1].append((slice(first, first + outer), slice(start - first, start - first + inner)))
    return [((down[0], across[0]), (down[1], across[1])) for down in axes[0] for across in axes[1]]


def _sample(context: Floats, inner: tuple[slice, slice]) -> Sample:
    count, patch = len(context), context[:, *inner].copy()
    if count == 1:
        return Sample(patch, np.ones((1, 1)), 1.0)
    is_ring = np.ones(context.shape[1:], bool)
    is_ring[tuple(slice(max(part.start - _GAP, 0), part.stop + _GAP) for part in inner)] = False
    waves = cosine_basis(count)[1:].astype(np.float64)
    # Signal is smoother than noise, so a blur shows more of it.
    blur = [ndimage.gaussian_filter1d(np.eye(length), 0.7, axis=0) for length in context.shape[1:]]
    smooth = blur[0] @ context @ blur[1].T
    ring = waves @ smooth[:, is_ring]
    products = ring @ ring.T
    # Where the ring cannot tell, prefer mixtures that alternate quickly: faint signal is mostly slow. Among frames
    # that have no order, the preference must not outweigh more than the noise.
    slow, quick = (half.mean() for half in np.array_split(np.diag(products).repeat(2), 2))
    weight = np.median(np.diag(products)) if slow > 2 * quick else 2 * np.quantile(np.linalg.eigvalsh(products), 0.1)
    weight = max(weight, 1e-3 * np.median(np.diag(products)))  # Or rounding would choose, where the ring is small.
    slowness = (weight if ring.any() else 1) * np.linspace(1, 0, count - 1) ** 2
    mixtures, best = np.linalg.eigh(products + np.diag(slowness))[1].T @ waves, min(max(count // 3, 1), _MOST_MIXTURES)
    mixed = np.tensordot(mixtures[: 2 * best], smooth[:, *inner], 1)
    left = np.sum(np.diff(mixed, axis=1) ** 2, axis=(1, 2)) + np.sum(np.diff(mixed, axis=2) ** 2, axis=(1, 2))
    return Sample(patch, mixtures[:best], left[-best:].sum() / (left[:best].sum() or 1))
