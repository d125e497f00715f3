"""How alike two described pictures are, cell by cell, under each small shift."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Literal

import numpy as np

from napari_supple._compute.core.arrays import Indices, Pixels
from napari_supple._compute.core.threads import run_tasks, split, thread_count

Way = Literal["forward", "backward", "halfway"]
"""What a shift moves: the second picture, the first one the other way, or each by half."""

_PRODUCTS_PER_THREAD = 2**24
_VALUES_PER_THREAD = 2**19


@dataclass(frozen=True, eq=False)
class Box:
    """Every whole shift up to `reach` pixels along each axis."""

    reach: tuple[int, ...]

    @cached_property
    def shifts(self) -> Indices:
        return np.array(list(product(*(range(-reach, reach + 1) for reach in self.reach))))

    def pulls(self, odds: Pixels, centres: Pixels, spread: float) -> tuple[Pixels, Pixels]:
        """How (N, shifts) `odds` move the mean of Gaussians about (D, N) `centres`, and cut their covariance."""
        from napari_supple._compute.matching.kernels import shift_pulls

        ndim, shifts = len(self.reach), self.shifts.T
        terms = np.vstack([np.ones(shifts.shape[1]), shifts, *(shifts * row for row in shifts)]).astype(np.float32, "C")
        out = np.empty((len(terms) - 1, len(odds)), np.float32)
        reach = np.array([0] * (3 - ndim) + list(self.reach))
        shift_pulls(odds, terms, reach, np.ascontiguousarray(centres, np.float32), float(spread), out)
        return out[:ndim], out[ndim:].reshape(ndim, ndim, -1)


def _padded(first: Pixels, second: Pixels, reach: tuple[int, ...]) -> Pixels:
    padded = np.zeros((2, len(first), *np.add(first.shape[1:], np.multiply(reach, 2))), np.float32)
    inner = padded[tuple(map(slice, (0, 0, *reach), np.add((0, 0, *reach), (2, *first.shape))))]
    threads = None if first.size > _VALUES_PER_THREAD else 1
    run_tasks(lambda side: np.copyto(inner[side], (first, second)[side]), (0, 1), threads=threads)
    return padded


def cell_scores(first: Pixels, second: Pixels, cell: tuple[int, ...], box: Box, way: Way = "halfway") -> Pixels:
    """The mean product of two (channels, *shape) arrays in each whole cell, as (*cells, shifts).

    Halfway, a picture compared with itself scores opposite shifts exactly alike, so no match is biased.
    """
    from napari_supple._compute.matching.kernels import correlate_cells

    counts = [length // size for length, size in zip(first.shape[1:], cell, strict=True)]
    if any(box.reach):
        first, second = _padded(first, second, box.reach)
    channel, *strides = (math.prod(first.shape[axis + 1 :]) for axis in range(first.ndim))
    shifts = box.shifts
    halves = np.where((shifts @ strides > 0)[:, None], shifts // 2, shifts + -shifts // 2)
    ahead = {"forward": shifts, "backward": 0 * shifts, "halfway": halves}[way]
    offsets = np.stack([(ahead - shifts) @ strides, ahead @ strides], axis=1)
    rows = [np.arange(count) * size * stride for count, size, stride in zip(counts[:-1], cell, strides, strict=False)]
    starts = reduce(np.add.outer, rows).ravel() + np.dot(box.reach, strides)
    planes = np.add.outer(np.arange(len(first)) * channel, np.arange(math.prod(cell[:-2])) * strides[0]).ravel()
    row = np.array([cell[-2], strides[-2], cell[-1]])
    out = np.empty((len(starts), counts[-1], len(shifts)), np.float32)

    def work(part: slice) -> None:
        correlate_cells(first.ravel(), second.ravel(), starts[part], planes, offsets, row, out[part])

    run_tasks(work, split(len(starts), min(thread_count(), first.size * len(shifts) // _PRODUCTS_PER_THREAD)))
    out /= math.prod(cell)
    return out.reshape(*counts, -1)
