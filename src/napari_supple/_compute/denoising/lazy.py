"""Denoising a chunked stack: each chunk of the result depends only on the blocks that cover it."""

from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import DTypeLike

from napari_supple._compute.core.arrays import Floats, Pixels
from napari_supple._compute.denoising.block import BlockJob
from napari_supple._compute.denoising.blocks import Blocks, Share, blended
from napari_supple._compute.denoising.plan import Plan
from napari_supple._compute.denoising.tiling import Workers


def denoise_lazily(stack: da.Array, plan: Plan) -> da.Array:
    blocks, name = Blocks(stack.shape), f"denoise-{uuid4().hex}"
    # The blocks side by side, each as one chunk.
    spread = stack
    for number, axis in enumerate(blocks.axes):
        pieces = [spread[*[slice(None)] * number, block].rechunk({number: -1}) for block in axis.blocks]
        spread = da.concatenate(pieces, number)

    tasks: dict[Any, Any] = {}
    for block in blocks.blocks():
        tasks[(f"block-{name}", *block)] = (partial(_denoise, plan.job(blocks.box(block))), (spread.name, *block))
    numbers = blocks.cell_numbers()
    for chunk, cell in zip(np.ndindex(*map(len, numbers)), product(*numbers), strict=True):
        sources = blocks.sources(cell)
        shares = [blocks.share(source, cell) for source in sources]
        tasks[(name, *chunk)] = (partial(_blend, shares, stack.dtype), [(f"block-{name}", *at) for at in sources])
    chunks = [
        [axis.cells[n].stop - axis.cells[n].start for n in some]
        for axis, some in zip(blocks.axes, numbers, strict=True)
    ]
    inputs: list[Any] = [spread]
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=inputs)
    return da.Array(graph, name, tuple(map(tuple, chunks)), meta=np.empty((0,) * stack.ndim, stack.dtype))


def _denoise(job: BlockJob, block: Pixels) -> Floats:
    return job(np.asarray(block), Workers())


def _blend(shares: list[Share], dtype: DTypeLike, blocks: list[Floats]) -> Pixels:
    return blended(shares, [block[share.box].copy() for share, block in zip(shares, blocks, strict=True)], dtype)
