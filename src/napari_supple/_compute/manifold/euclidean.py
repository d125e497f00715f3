"""L2 distances between frames: a single-precision matrix product, made exact where that is not enough."""

import threading
from contextlib import nullcontext

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, Pixels, working_dtype
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, serial_blas, split
from napari_supple._compute.core.wording import numbered
from napari_supple._compute.manifold.frames import pixel_blocks

_ROUNDING = 1e-6
"""A bound on the product's error in a squared distance, as a share of the two frames' squared sizes."""
_TOO_CLOSE = 3e-4
"""Below this share the error would show in the distance, so the two frames are subtracted instead."""
_MOST_FRAMES_FOR_A_PRODUCT_PER_THREAD = 4000
_VALUES_PER_TASK = 2**18


def euclidean_distances(rows: Pixels, progress: Progress, exact_rank: int | None = None) -> Floats:
    """(T, T) distances. Rounding does not decide which frames are a frame's `exact_rank` nearest."""
    squares = _centred_products(rows, progress)
    sizes = squares.diagonal().copy()
    doubtful: list[Indices] = []

    def to_squared_distances(part: slice) -> None:
        both, block = sizes[part, None] + sizes, squares[part]
        block *= -2
        block += both
        doubts = block < _TOO_CLOSE * both
        if exact_rank is not None and exact_rank + 1 < len(rows):
            ranked = np.partition(block, exact_rank + 1, axis=1)
            last_in, first_out = (
                ranked[:, : exact_rank + 1].max(axis=1)[:, None],
                ranked[:, exact_rank + 1, None],
            )
            margin = 2 * _ROUNDING * both
            doubts |= (block > first_out - margin) & (block < last_in + margin)
        doubtful.append(np.argwhere(doubts) + np.array([part.start, 0]))

    run_tasks(to_squared_distances, split(len(rows), squares.size // _VALUES_PER_TASK))
    ends = np.sort(np.concatenate(doubtful), axis=1)
    first, second = np.divmod(np.unique(ends[ends[:, 0] < ends[:, 1]] @ [len(rows), 1]), len(rows))
    squares[first, second] = squares[second, first] = _subtract(rows, first, second, progress)
    np.fill_diagonal(squares, 0)
    return np.sqrt(squares, out=squares)


def _centred_products(rows: Pixels, progress: Progress) -> Floats:
    total, lock = np.zeros((len(rows), len(rows))), threading.Lock()

    def add(pixels: slice) -> None:
        block = rows[:, pixels]
        with np.errstate(all="ignore"):
            # Without the mean image, an offset would swamp the differences.
            mean = block.mean(axis=0, dtype=working_dtype(rows.dtype))
            centred = np.subtract(block, mean, out=np.empty(block.shape, np.float32))
            product = centred @ centred.T
        if not 1e-20 < product.diagonal().max() < 1e30 and rows.dtype.kind == "f":
            if _unusable_frames(block):
                raise InputError(
                    f"There is NaN, infinity or a value beyond 1e100 in {numbered('frame', _unusable_frames(rows))}. "
                    "Fill those pixels, leave them out with a mask, or drop the frames."
                )
            wide = block - block.mean(axis=0, dtype=np.float64)
            product = wide @ wide.T
        with lock:
            np.add(total, product, out=total)

    ours = len(rows) <= _MOST_FRAMES_FOR_A_PRODUCT_PER_THREAD
    with serial_blas() if ours else nullcontext():
        run_tasks(add, pixel_blocks(rows), progress, "Comparing frames", threads=None if ours else 1)
    return total


def _unusable_frames(rows: Pixels) -> list[int]:
    return [index for index, row in enumerate(rows) if not float(np.abs(row).max()) < 1e100]


def _subtract(rows: Pixels, first: Indices, second: Indices, progress: Progress) -> Floats:
    """Exact squared distances between the given frames."""
    squares = np.zeros(len(first))
    if len(first) * rows.shape[1] <= 50 * _VALUES_PER_TASK:  # Less work than loading numba.
        for part in split(len(first), len(first) * rows.shape[1] // _VALUES_PER_TASK):
            differences = np.subtract(rows[first[part]], rows[second[part]], dtype=np.float64)
            squares[part] = np.einsum("ij,ij->i", differences, differences)
        return squares
    from napari_supple._compute.manifold.kernels import squared_differences

    blocks = pixel_blocks(rows)
    sums = np.empty((len(blocks), len(first)))
    frames, (first, second) = (
        np.unique([first, second]),
        np.searchsorted(np.unique([first, second]), [first, second]),
    )

    def add(index: int) -> None:
        block = np.ascontiguousarray(rows[frames, blocks[index]], working_dtype(rows.dtype))
        squared_differences(block, first, second, sums[index])

    run_tasks(add, range(len(blocks)), progress, "Comparing close frames")
    return np.asarray(sums.sum(axis=0))
