"""Streaming an array, and the pyramid over it, into zarr arrays."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import zarr
from dask.array.core import slices_from_chunks
from dask.highlevelgraph import HighLevelGraph
from zarr.codecs import BloscCodec
from zarr.core.sync import sync
from zarr.storage import LocalStore

from napari_supple._compute.core.arrays import ImageLike, Pixels
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple.io.images.blocks import run_for_effect
from napari_supple.io.images.lazy import Region
from napari_supple.io.images.pyramid import Factors, halve, halved_shape

_CHUNK_PIXELS = 2**20
_DEEPEST_CHUNK = 64


def store_levels(
    folders: Sequence[Path],
    data: ImageLike,
    axes: str,
    steps: Sequence[Factors],
    labels: bool,
    progress: Progress,
) -> list[Any]:
    """One zarr array in each folder. `data` is computed once: each block writes itself and its half-size copy."""
    chunks, shape, levels = _chunks_for(data, axes, steps[0] if steps else (1,) * len(axes)), data.shape, []
    for folder, factors in zip(folders, [(1,) * len(axes), *steps], strict=True):
        shape = halved_shape(shape, factors)
        levels.append(
            zarr.create_array(
                LocalStore(folder),
                shape=shape,
                dtype=data.dtype.newbyteorder("="),
                chunks=tuple(map(min, chunks, shape)),
                compressors=BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"),
                dimension_names=list(axes),
                config={"write_empty_chunks": True},
            )
        )
    for number, factors in enumerate(steps or [(1,) * len(axes)]):
        source = levels[number] if number else data
        targets = [(levels[0], (1,) * len(axes))] * (number == 0) + [(levels[number + 1], factors)] if steps else []
        writer = _Writer(folders[0], targets or [(levels[0], factors)], labels)
        blocks = _in_whole_chunks(source, [side * factor for side, factor in zip(chunks, factors, strict=True)])
        try:
            run_for_effect(_writing(blocks, writer), progress, f"Writing level {number + 1}" if number else "Writing")
        except OSError:
            sync(_finish_other_writes())
            raise
    for folder in folders:
        for leftover in folder.rglob("*.partial"):  # From a worker that was killed.
            leftover.unlink(missing_ok=True)
    return levels


async def _finish_other_writes() -> None:
    """When one chunk fails, zarr goes on with the rest of its batch, into a folder that is about to be removed."""
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)


def _chunks_for(data: ImageLike, axes: str, factors: Factors) -> list[int]:
    """Powers of two that the blocks of `data` can fill without many of them being held at once."""
    blocks = dict(zip(axes, data.chunksize if isinstance(data, da.Array) else data.shape, strict=True))
    lengths, halved = dict(zip(axes, data.shape, strict=True)), dict(zip(axes, factors, strict=True))
    sides = {"t": 1, "c": lengths.get("c", 1) if axes[-1] == "c" else 1}
    sides["z"] = min(_power_of_two(blocks.get("z", 1) / halved.get("z", 1)), _DEEPEST_CHUNK)
    widest = _power_of_two(math.sqrt(_CHUNK_PIXELS / sides["z"]))
    for axis in "yx":
        fitting = widest if blocks[axis] == lengths[axis] else _power_of_two(blocks[axis] / halved[axis])
        sides[axis] = max(min(widest, fitting), widest // 2)
    return [sides[axis] for axis in axes]


def _power_of_two(value: float) -> int:
    return 1 << max(round(math.log2(value)), 0)


def _in_whole_chunks(data: ImageLike, unit: Sequence[int]) -> da.Array:
    """Blocks that share no chunk, so that tasks need no lock and can be run again."""
    if not isinstance(data, da.Array):
        return da.from_array(data, tuple(unit), name=False)  # type: ignore[no-any-return]
    chunks = [
        sizes if not any(size % side for size in sizes[:-1]) else side * max(round(max(sizes) / side), 1)
        for sizes, side in zip(data.chunks, unit, strict=True)
    ]
    return data.rechunk(tuple(chunks))  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class _Writer:
    folder: Path
    targets: list[tuple[Any, Factors]]
    labels: bool

    def __call__(self, region: Region, block: Pixels) -> Pixels:
        if not self.folder.exists():
            raise InputError(f"A worker cannot see {self.folder}. Write to a disk that all workers share.")
        for target, factors in self.targets:
            part = halve(block, factors, self.labels) if 2 in factors else block
            starts = [box.start // factor for box, factor in zip(region, factors, strict=True)]
            target[tuple(slice(start, start + n) for start, n in zip(starts, part.shape, strict=True))] = part
        return np.ones((1,) * block.ndim, bool)


def _writing(blocks: da.Array, writer: _Writer) -> da.Array:
    name = f"write-{uuid4().hex}"
    places = zip(np.ndindex(*blocks.numblocks), slices_from_chunks(blocks.chunks), strict=True)
    tasks: dict[Any, Any] = {(name, *at): (partial(writer, region), (blocks.name, *at)) for at, region in places}
    inputs: list[Any] = [blocks]
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=inputs)
    return da.Array(graph, name, [(1,) * count for count in blocks.numblocks], meta=np.empty((0,) * blocks.ndim, bool))
