"""Cutting a stack into overlapping blocks of bounded size, and blending their results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, product

import numpy as np
from numpy.typing import DTypeLike

from napari_supple._compute.core.arrays import Floats, Pixels, float_limits
from napari_supple._compute.denoising.tiling import Box, Workers

_MOST_FRAMES = 184
_FRAME_OVERLAP = 8
_LONGEST_SIDE = 288
_SIDE_OVERLAP = 24
_FRAMES_ENOUGH_ALONE = 48

Place = tuple[int, ...]


@dataclass(frozen=True)
class Cuts:
    """One axis. Its cells alternate: the part of a block that is its own, then the part it shares with the next."""

    blocks: list[slice]
    cells: list[slice]

    @classmethod
    def of(cls, length: int, most: int, overlap: int) -> "Cuts":
        count = max(-(-(length - overlap) // (most - overlap)), 1)
        firsts = [(length - overlap) * block // count for block in range(count + 1)]
        edges = [0, *(edge for first in firsts[1:-1] for edge in (first, first + overlap)), length]
        return cls(
            [slice(first, following + overlap) for first, following in pairwise(firsts)],
            [slice(*ends) for ends in pairwise(edges)],
        )

    def share(self, block: int, cell: int) -> tuple[slice, Floats]:
        """Where `cell` lies in `block`, and the block's weight there."""
        start, length = (
            self.cells[cell].start - self.blocks[block].start,
            self.cells[cell].stop - self.cells[cell].start,
        )
        rise = np.sin(np.pi / 2 * (np.arange(length) + 0.5) / max(length, 1)) ** 2
        weights = np.ones(1) if cell == 2 * block else rise if cell < 2 * block else 1 - rise
        return slice(start, start + length), weights


class Blocks:
    """For a stack with the five axes of `Layout`."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        length, depth, height, width, channels = shape
        planes = 1 if length >= _FRAMES_ENOUGH_ALONE else _MOST_FRAMES // length
        self.axes = (
            Cuts.of(length, _MOST_FRAMES, _FRAME_OVERLAP),
            Cuts.of(depth, planes, 0),
            Cuts.of(height, _LONGEST_SIDE, _SIDE_OVERLAP),
            Cuts.of(width, _LONGEST_SIDE, _SIDE_OVERLAP),
            Cuts.of(channels, 1, 0),
        )

    def blocks(self) -> list[Place]:
        return list(product(*(range(len(axis.blocks)) for axis in self.axes)))

    def box(self, block: Place) -> Box:
        return tuple(axis.blocks[number] for axis, number in zip(self.axes, block, strict=True))

    def cell_numbers(self) -> list[list[int]]:
        """Along each axis, leaving out the empty ones."""
        return [[n for n, cell in enumerate(axis.cells) if cell.stop > cell.start] for axis in self.axes]

    def cell_box(self, cell: Place) -> Box:
        return tuple(axis.cells[number] for axis, number in zip(self.axes, cell, strict=True))

    def sources(self, cell: Place) -> list[Place]:
        return list(product(*(sorted({number // 2, (number + 1) // 2}) for number in cell)))

    def cells(self, block: Place) -> Iterator[Place]:
        numbers = zip(self.cell_numbers(), block, strict=True)
        return product(*([cell for cell in cells if abs(cell - 2 * number) <= 1] for cells, number in numbers))

    def context(self, box: Box) -> Box:
        """What is needed to denoise `box` as the blocks would: a block's frames and planes, and a margin."""
        time, depth, *plane, _ = self.axes
        frames = min(time.blocks, key=lambda block: abs(block.start + block.stop - box[0].start - box[0].stop))
        shift = min(box[0].start - frames.start, 0) + max(box[0].stop - frames.stop, 0)
        planes = [block for block in depth.blocks if block.start < box[1].stop and box[1].start < block.stop]
        margins = (
            slice(max(part.start - _SIDE_OVERLAP, 0), min(part.stop + _SIDE_OVERLAP, axis.blocks[-1].stop))
            for part, axis in zip(box[2:4], plane, strict=True)
        )
        return (
            slice(frames.start + shift, frames.stop + shift),
            slice(planes[0].start, planes[-1].stop),
            *margins,
            box[4],
        )

    def share(self, block: Place, cell: Place) -> "Share":
        box, weights = zip(*(axis.share(*at) for axis, *at in zip(self.axes, block, cell, strict=True)), strict=True)
        return Share(box, weights)

    def blend(self, work: Callable[[Box, Workers], Floats], result: Pixels, workers: Workers) -> Pixels:
        """Fill `result` block by block. Only the overlaps that still wait for a block are kept meanwhile."""
        waiting: dict[Place, list[Floats]] = {}
        blocks = self.blocks()
        for number, block in enumerate(blocks):
            values = work(self.box(block), workers.part(number / len(blocks), (number + 1) / len(blocks)))
            for cell in self.cells(block):
                sources, share = self.sources(cell), self.share(block, cell)
                waiting.setdefault(cell, []).append(values[share.box].copy() if len(sources) > 1 else values[share.box])
                if block == sources[-1]:
                    shares = [self.share(source, cell) for source in sources]
                    result[self.cell_box(cell)] = blended(shares, waiting.pop(cell), result.dtype)
            del values
        return result


@dataclass(frozen=True)
class Share:
    """A block's part in a cell, and its weights along each axis."""

    box: Box
    weights: tuple[Floats, ...]


def blended(shares: list[Share], parts: list[Floats], dtype: DTypeLike) -> Pixels:
    """Where the parts agree, as on NaN and padding, the value stays exactly as it is."""
    result = parts[0].copy() if len(parts) > 1 else parts[0]
    for share, part in zip(shares[1:], parts[1:], strict=True):
        change = np.subtract(part, parts[0], out=np.zeros_like(part), where=np.isfinite(part))
        result += change * reduce(np.multiply.outer, share.weights)
    return _as_dtype(result, dtype)


def _as_dtype(values: Floats, dtype: DTypeLike) -> Pixels:
    if np.dtype(dtype).kind != "f":
        values = np.rint(values)
        np.clip(values, *float_limits(dtype), out=values)
    return values.astype(dtype, copy=False)
