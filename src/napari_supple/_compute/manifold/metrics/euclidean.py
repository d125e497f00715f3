"""L2 distances between frames: a single-precision matrix product, made exact where that is not enough."""

import threading
from contextlib import nullcontext
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, Pixels, working_dtype
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks, serial_blas, split
from napari_supple._compute.manifold.frames import as_rows, pixel_blocks

_ROUNDING = 1e-6
"""A bound on the product's error in a squared distance, as a share of the two frames' squared sizes."""
_TOO_CLOSE = 3e-4
"""Below this share the error would show in the distance, so the two frames are subtracted instead."""
_MOST_FRAMES_FOR_A_PRODUCT_PER_THREAD = 4000
_VALUES_PER_TASK = 2**18
_PIXELS_PER_PRODUCT = 4096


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
            wide = block - block.mean(axis=0, dtype=np.float64)
            product = wide @ wide.T
        with lock:
            np.add(total, product, out=total)

    ours = len(rows) <= _MOST_FRAMES_FOR_A_PRODUCT_PER_THREAD
    with serial_blas() if ours else nullcontext():
        run_tasks(add, pixel_blocks(rows), progress, "Comparing frames", threads=None if ours else 1)
    return total


def euclidean_between(first: Pixels, second: Pixels | None, progress: Progress) -> Floats:
    """From each frame of one block to each of another, or of the same. It runs on one thread."""
    left, right = as_rows(first), as_rows(first if second is None else second)
    with np.errstate(all="ignore"):
        squares, both = _squares_by_product(left, None if second is None else right, np.float32)
        if not 1e-20 < both.max() < 1e30:
            squares, both = _squares_by_product(left, None if second is None else right, np.float64)
    both *= _TOO_CLOSE
    close = np.flatnonzero(squares < both)
    for part in split(len(close), len(close) * left.shape[1] // _VALUES_PER_TASK):
        rows, columns = np.divmod(close[part], len(right))
        differences = np.subtract(left[rows], right[columns], dtype=working_dtype(left.dtype)).astype(squares.dtype)
        squares[rows, columns] = np.einsum("ij,ij->i", differences, differences)
    return np.sqrt(squares, out=squares)


def _squares_by_product(left: Pixels, right: Pixels | None, real: type[np.floating[Any]]) -> tuple[Floats, Floats]:
    """Squared distances, and the sums of the squared sizes that they were taken from."""
    width = max(_PIXELS_PER_PRODUCT, _VALUES_PER_TASK // max(len(left), 0 if right is None else len(right)))
    blocks = split(left.shape[1], -(-left.shape[1] // width))
    products: Any = None
    sizes = [np.zeros(len(left)), np.zeros(len(left if right is None else right))]
    for pixels in blocks:
        mean = left[:: -(-len(left) // 32), pixels].mean(axis=0, dtype=np.result_type(working_dtype(left.dtype), real))
        one = np.subtract(left[:, pixels], mean, out=np.empty(left[:, pixels].shape, real))
        other = (
            one if right is None else np.subtract(right[:, pixels], mean, out=np.empty(right[:, pixels].shape, real))
        )
        for size, centred in zip(sizes, (one, other), strict=True):
            size += np.vecdot(centred, centred)
        if products is None:
            products = (one @ other.T).astype(real if len(blocks) == 1 else np.float64, copy=False)
        else:
            products += one @ other.T
    both = np.add.outer(*(size.astype(products.dtype) for size in sizes))
    products *= -2
    products += both
    return products, both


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
