"""Hausdorff and chamfer distances, read from one exact distance transform of each shape."""

import math

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, memory_limit
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, split, thread_count
from napari_supple._compute.manifold.metrics.silhouettes import bounding_box

_LANES = 32
"""Shapes whose distance transforms lie side by side, so that one pass over a shape's pixels serves them all."""


def shape_distances(
    first: Flags, second: Flags | None, progress: Progress, *, spacing: tuple[float, ...], chamfer: bool
) -> Floats:
    there = _directed(first, first if second is None else second, spacing, chamfer, progress)
    back = there if second is None else _directed(second, first, spacing, chamfer, progress)
    return np.asarray((there + back.T) / 2 if chamfer else np.sqrt(np.maximum(there, back.T)))


def _directed(sources: Flags, targets: Flags, spacing: tuple[float, ...], chamfer: bool, progress: Progress) -> Floats:
    """From the pixels of each source to each target: the mean distance for `chamfer`, else the largest squared one."""
    from napari_supple._compute.manifold.metrics import hausdorff_kernels as kernels

    used = np.asarray(sources.any(axis=0))
    box = bounding_box(used if targets is sources else used | targets.any(axis=0))
    shape, pixels = used[box].shape, np.flatnonzero(used[box])
    row_of_pixel = (np.cumsum(used.ravel()) - 1).astype(np.uint32)
    points = [row_of_pixel[np.flatnonzero(source)] for source in sources]
    starts, rows = np.cumsum([0, *map(len, points)]), np.concatenate(points)
    unit = min(spacing)
    out = np.empty((len(sources), len(targets)))

    def measure(part: slice) -> None:
        table = np.zeros((len(pixels), lanes), np.float32)
        found = np.empty((len(sources), lanes))
        fields = np.empty((part.stop - part.start, len(pixels)), np.float32)
        squares = np.empty(shape, np.float32)
        for field, target in zip(fields, targets[part], strict=True):
            cropped = np.array(target[box], order="C").reshape(shape[0], -1)
            kernels.squares_down_columns(cropped, (spacing[0] / unit) ** 2, squares.reshape(cropped.shape))
            for axis in range(1, len(shape)):
                lines = squares.reshape(-1, shape[axis], math.prod(shape[axis + 1 :]))
                kernels.spread_squares(lines, (spacing[axis] / unit) ** 2)
            np.take(squares, pixels, out=field, mode="clip")
        kernels.interleave(np.sqrt(fields, out=fields) if chamfer else fields, table)
        (kernels.mean_over_points if chamfer else kernels.largest_over_points)(table, starts, rows, found)
        out[:, part] = found[:, : len(fields)] * (unit if chamfer else unit**2)

    lanes = int(np.clip(memory_limit() // (64 * len(pixels) * thread_count()), 1, min(_LANES, len(targets))))
    run_tasks(measure, split(len(targets), -(-len(targets) // lanes)), progress, "Comparing frames")
    return out
