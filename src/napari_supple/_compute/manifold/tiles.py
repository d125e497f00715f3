"""The distance matrix a tile at a time, so that neither it nor the stack need fit in memory."""

import threading
from collections.abc import Callable

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, is_lazy, memory_limit
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import run_tasks, serial_blas, thread_count
from napari_supple._compute.manifold.blocks import BLOCKS_IN_MEMORY, Frames
from napari_supple._compute.manifold.metrics.measure import Measure

Take = Callable[[slice, slice, Floats], object]

_STAGE = "Comparing frames"
_MOST_BYTES_PER_BLOCK = 2**28


def for_each_tile(measure: Measure, first: Frames, second: Frames | None, take: Take, progress: Progress) -> None:
    """Call `take(rows, columns, tile)`, one call at a time. With no `second`, tiles below the diagonal are skipped."""
    other, limit = second or first, memory_limit()
    room = min(limit / BLOCKS_IN_MEMORY, _MOST_BYTES_PER_BLOCK)
    most_frames = measure.block_frames if limit > 2**31 else measure.block_frames // 2
    rows, columns = first.parts(most_frames, room), other.parts(most_frames, room)
    pairs = [(row, column) for row in range(len(rows)) for column in range(0 if second else row, len(columns))]
    if is_lazy(first.stack) or is_lazy(other.stack):
        n_held = int(max(1, limit / 3 // (-(-len(first) // len(rows)) * first.frame_bytes)))
        _as_dask_work(measure, first, second, rows, columns, pairs, n_held, take, progress)
        return
    lock = threading.Lock()

    def compare(index: int) -> None:
        def report(done: int, total: int, _: str) -> None:
            progress(index * total + done, len(pairs) * total, _STAGE)

        row, column = pairs[index]
        block = None if second is None and row == column else other.block(columns[column])
        tile = measure.between(first.block(rows[row]), block, report if measure.has_own_threads else silent)
        with lock:
            take(rows[row], columns[column], tile)

    with serial_blas():
        run_tasks(compare, range(len(pairs)), progress, _STAGE, threads=1 if measure.has_own_threads else None)


def _as_dask_work(
    measure: Measure,
    first: Frames,
    second: Frames | None,
    rows: list[slice],
    columns: list[slice],
    pairs: list[tuple[int, int]],
    n_held: int,
    take: Take,
    progress: Progress,
) -> None:
    """Hold `n_held` blocks of rows, and read each block of columns past them once."""
    from dask.base import compute, persist
    from dask.delayed import delayed

    def read(frames: Frames, part: slice) -> object:
        return persist(delayed(np.ascontiguousarray)(frames.block(part)))[0]

    between, width, done = delayed(measure.between), 2 * thread_count(), 0
    for start in range(0, len(rows), n_held):
        progress(done, len(pairs), _STAGE)
        held = {row: read(first, part) for row, part in enumerate(rows[start : start + n_held], start)}
        for column, part in enumerate(columns):
            wanted = [row for row in held if second or row <= column]
            if not wanted:
                continue
            block = held[column] if not second and column in held else read(second or first, part)
            for wave in (wanted[index : index + width] for index in range(0, len(wanted), width)):
                tasks = [between(held[row], None if not second and row == column else block, silent) for row in wave]
                with serial_blas():
                    tiles = compute(*tasks)
                for row, tile in zip(wave, tiles, strict=True):
                    take(rows[row], part, tile)
                progress(done := done + len(wave), len(pairs), _STAGE)
            del block, tasks
        held.clear()


def tiled_matrix(measure: Measure, first: Frames, second: Frames | None, progress: Progress) -> Floats:
    matrix = np.empty((len(first), len(second or first)))

    def take(rows: slice, columns: slice, tile: Floats) -> None:
        matrix[rows, columns] = tile
        if second is None:
            matrix[columns, rows] = np.minimum(tile, tile.T) if rows == columns else tile.T

    for_each_tile(measure, first, second, take, progress)
    if second is None:
        np.fill_diagonal(matrix, 0)
    return matrix


def tiled_nearest(
    measure: Measure, frames: Frames, count: int, landmarks: Indices, progress: Progress
) -> tuple[Indices, Floats, Floats]:
    """Each frame's `count` nearest others, nearest first, their distances, and the whole rows of `landmarks`."""
    from napari_supple._compute.manifold.kernels import keep_nearest

    distances, nearest = np.full((len(frames), count), np.inf), np.zeros((len(frames), count), np.intp)
    whole_rows = np.empty((len(landmarks), len(frames)))

    def take(rows: slice, columns: slice, tile: Floats) -> None:
        keep_nearest(np.require(tile, requirements=["C", "W"]), rows.start, columns.start, distances, nearest)
        for own, others, side in ((rows, columns, tile), (columns, rows, tile.T)):
            inside = slice(*np.searchsorted(landmarks, (own.start, own.stop)))
            whole_rows[inside, others] = side[landmarks[inside] - own.start]

    for_each_tile(measure, frames, None, take, progress)
    whole_rows[np.arange(len(landmarks)), landmarks] = 0
    return nearest, distances, whole_rows
