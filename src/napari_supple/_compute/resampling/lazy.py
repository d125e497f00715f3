"""Resampling a chunked array: each block of the output depends only on the chunks it comes from."""

import math
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.array.core import normalize_chunks, slices_from_chunks
from dask.highlevelgraph import HighLevelGraph

from napari_supple._compute.core.arrays import Indices, Pixels
from napari_supple._compute.resampling.pixel_map import PixelMap
from napari_supple._compute.resampling.resample import resample, shape_with, value_range

_BLOCK_SIDE = {2: 2048, 3: 128}
_SMALLEST_BLOCK_SIDE = 16


def resample_lazily(image: da.Array, axes: tuple[int, ...], pixel_map: PixelMap, order: int, fill: Any) -> da.Array:
    # Shrinking output takes smaller blocks, so that the source behind each stays the same size.
    zooms = np.maximum(np.abs(pixel_map.affine[:-1, :-1]).max(axis=0), 1)
    sides = np.maximum(np.round(_BLOCK_SIDE[len(axes)] / zooms), _SMALLEST_BLOCK_SIDE).astype(int)
    spatial_chunks = normalize_chunks(tuple(sides.tolist()), pixel_map.grid.shape)
    chunks = shape_with(image.chunks, axes, spatial_chunks)
    edges = [np.cumsum((0, *image.chunks[axis])) for axis in axes]
    shape = tuple(image.shape[axis] for axis in axes)
    limits = _lazy_value_range(image, axes) if order == 3 else []
    channel_blocks = list(np.ndindex(shape_with(image.numblocks, axes, (1,) * len(axes))))

    # A large chunk would be held whole until the last of its blocks is done. Cut up, it is let go piece by piece.
    cut_first = math.prod(image.chunksize[axis] for axis in axes) > 2 * _BLOCK_SIDE[len(axes)] ** len(axes)
    everything = (slice(None),) * image.ndim

    name = f"warp-{uuid4().hex}"
    tasks: dict[Any, Any] = {}
    blocks = np.ndindex(*map(len, spatial_chunks))
    for block, region in zip(blocks, slices_from_chunks(spatial_chunks), strict=True):
        block_map = pixel_map.region(list(region))
        window = block_map.source_window(shape, order)
        overlaps = [_overlaps(along, part.start, part.stop) for along, part in zip(edges, window, strict=True)]
        sources = list(product(*([number for number, _, _ in axis] for axis in overlaps)))
        parts = list(product(*([taken for _, taken, _ in axis] for axis in overlaps)))
        if cut_first:
            overlaps = [[(number, slice(None), placed) for number, _, placed in axis] for axis in overlaps]
        work = partial(_warp_block, axes, overlaps, block_map.into_crop(window), order, fill)
        for channel in channel_blocks:
            pieces = [(image.name, *shape_with(channel, axes, source)) for source in sources]
            for number, part in enumerate(parts if cut_first else ()):
                key = (f"cut-{name}", number, *shape_with(channel, axes, block))
                tasks[key], pieces[number] = (partial(_cut, shape_with(everything, axes, part)), pieces[number]), key
            ends = [(limit.name, *channel) for limit in limits]
            tasks[(name, *shape_with(channel, axes, block))] = (work, pieces, ends)
    inputs: list[Any] = [image, *limits]
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=inputs)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * image.ndim, image.dtype))


Overlap = tuple[int, slice, slice]
"""A chunk's number along an axis, the part of it that is needed, and where that lies in the crop."""


def _overlaps(edges: Indices, start: int, stop: int) -> list[Overlap]:
    found = []
    for number in range(np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop)):
        low, high = max(start, edges[number]), min(stop, edges[number + 1])
        found.append((number, slice(low - edges[number], high - edges[number]), slice(low - start, high - start)))
    return found


def _cut(part: tuple[slice, ...], chunk: Pixels) -> Pixels:
    return chunk[part].copy()


def _lazy_value_range(image: da.Array, axes: tuple[int, ...]) -> list[da.Array]:
    def end(which: int) -> da.Array:
        def of_chunk(chunk: Pixels, axis: tuple[int, ...], keepdims: bool) -> Pixels:
            return value_range(chunk, axis)[which]

        meta = np.empty((0,) * image.ndim, image.dtype)
        return da.reduction(image, of_chunk, of_chunk, axes, keepdims=True, dtype=image.dtype, meta=meta)  # type: ignore[no-any-return]

    return [end(0), end(1)]


def _warp_block(
    axes: tuple[int, ...],
    overlaps: list[list[Overlap]],
    pixel_map: PixelMap,
    order: int,
    fill: Any,
    pieces: list[Pixels],
    ends: list[Pixels],
) -> Pixels:
    crop = np.empty(shape_with(pieces[0].shape, axes, tuple(axis[-1][2].stop for axis in overlaps)), pieces[0].dtype)
    everything = (slice(None),) * crop.ndim
    for piece, overlap in zip(pieces, product(*overlaps), strict=True):
        _, taken, placed = zip(*overlap, strict=True)
        crop[shape_with(everything, axes, placed)] = piece[shape_with(everything, axes, taken)]
    limits = (ends[0], ends[1]) if ends else None
    return resample(crop, axes, pixel_map, order, fill, limits=limits, threads=1)
