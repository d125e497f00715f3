"""Dask arrays over files, which can be sent to other processes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from napari_supple._compute.core.arrays import ImageLike, Pixels, check_fits_in_memory
from napari_supple.io.errors import reading

Region = tuple[slice, ...]

_SMALLEST_BLOCK_BYTES = 2**20
_LONGEST_SIDE = 2048
_MOST_BLOCKS = 2**23


@dataclass(frozen=True, eq=False)
class _Source:
    path: Path
    read: Callable[[Region], Any]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> Pixels:
        # Dask may fold any later slicing into this call. Readers get plain boxes.
        parts = [*(key if isinstance(key, tuple) else [key]), *[slice(None)] * self.ndim][: self.ndim]
        picks = [range(length)[part] for length, part in zip(self.shape, parts, strict=True)]
        ranges = [range(pick, pick + 1) if isinstance(pick, int) else pick for pick in picks]
        if not all(ranges):
            return np.empty([len(pick) for pick in picks if isinstance(pick, range)], self.dtype)
        box = tuple(slice(min(part[0], part[-1]), max(part[0], part[-1]) + 1) for part in ranges)
        with reading(self.path, "an image"):
            block = np.asarray(self.read(box), self.dtype)
        return block[tuple(0 if isinstance(pick, int) else slice(None, None, pick.step) for pick in picks)]


def lazy_array(
    path: Path, read: Callable[[Region], Any], shape: Sequence[int], dtype: DTypeLike, chunks: Sequence[int]
) -> ImageLike:
    """`chunks` is what the file reads at once. Small ones are grouped, to keep the graph small."""
    import dask.array as da

    dtype, shape = np.dtype(dtype).newbyteorder("="), tuple(map(int, shape))
    check_fits_in_memory(f"One chunk of {path.name}", math.prod(chunks) * dtype.itemsize, "It is probably damaged.")
    if min(shape, default=0) < 1:
        raise ValueError(f"it holds no pixels: its shape is {shape}")
    block = [min(int(chunk), length) for chunk, length in zip(chunks, shape, strict=True)]
    plane = range(len(shape))[-3:] if shape[-1] <= 4 else range(len(shape))[-2:]
    while math.prod(block) * dtype.itemsize < _SMALLEST_BLOCK_BYTES and tuple(block) != shape:
        growing = [axis for axis in range(len(shape)) if block[axis] < shape[axis]]
        axis = min([axis for axis in growing if axis in plane] or growing[-1:], key=block.__getitem__)
        block[axis] = min(2 * block[axis], shape[axis])
    if math.prod(-(-length // side) for length, side in zip(shape, block, strict=True)) > _MOST_BLOCKS:
        raise ValueError(f"its header claims a shape of {shape}, which is more than {_MOST_BLOCKS:,} blocks")
    source, meta = _Source(path, read, shape, dtype), np.empty((0,) * len(shape), dtype)
    return da.from_array(source, tuple(block), name=False, fancy=False, meta=meta)


def raw_chunks(shape: Sequence[int], axes: str) -> list[int]:
    """For uncompressed files, where any box can be read."""
    return [
        _LONGEST_SIDE if axis in "yx" or (shape[n] <= 4 and n == len(axes) - 1) else 1 for n, axis in enumerate(axes)
    ]


def read_raw(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any], box: Region) -> Pixels:
    """The map is dropped at once, so that its pages do not count as this process's memory."""
    return np.array(np.memmap(path, dtype, "r", offset, shape)[box])
