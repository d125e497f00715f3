"""Resampling an array that is in memory."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from napari_supple._compute.core.arrays import Floats, Indices, Pixels, float_limits, working_dtype
from napari_supple._compute.core.grid import apply_affine
from napari_supple._compute.core.progress import Progress, silent
from napari_supple._compute.core.threads import run_tasks, split, thread_count
from napari_supple._compute.resampling import kernels
from napari_supple._compute.resampling.pixel_map import PixelMap
from napari_supple._compute.resampling.prefilter import cubic_coefficients
from napari_supple._compute.transforms.lattice import DEGREE

_VALUES_PER_TASK = 2**20
_FEWEST_VALUES_PER_THREAD = 2**17
_POSITIONS_PER_STRIP = 2**15

Work = Callable[[slice], None]
"""Fills a range of the rows of the output."""


def resample(
    image: Pixels,
    axes: tuple[int, ...],
    pixel_map: PixelMap,
    order: int,
    fill: Any,
    *,
    limits: tuple[Pixels, Pixels] | None = None,
    progress: Progress = silent,
    threads: int | None = None,
) -> Pixels:
    """`image` with its spatial `axes` resampled. Cubic output is kept within `limits`, from `value_range`."""
    ndim, dtype = len(axes), _kernel_dtype(image.dtype, order)
    out = np.empty(shape_with(image.shape, axes, pixel_map.grid.shape), dtype)
    last = range(-ndim, 0)
    source, target = np.moveaxis(image, axes, last), np.moveaxis(out, axes, last)
    n_channels = math.prod(source.shape[:-ndim])
    bounds = np.tile(float_limits(dtype), (n_channels, 1))
    if order == 3:
        ends = np.stack([np.ravel(end) for end in limits or value_range(image, axes)], axis=1)
        bounds = np.clip(ends.astype(np.float64), *float_limits(dtype))
        pixels = cubic_coefficients(source, ndim, progress, threads)
    elif order == 1:
        pixels = source.astype(dtype, copy=False)
    else:
        pixels, fill = source.view(dtype), np.array(fill, image.dtype).view(dtype)
    job = source_of(pixels, source.shape[-ndim:], bounds), order, target_of(target, ndim, fill), pixel_map
    work = _fused(*job) or _by_strips(*job)
    threads = max(1, min(threads or thread_count(), out.size // _FEWEST_VALUES_PER_THREAD))
    tasks = threads * math.ceil(out.size / _VALUES_PER_TASK / threads)
    run_tasks(work, split(math.prod(pixel_map.grid.shape[:-1]), tasks), progress, "Warping", threads=threads)
    return out.view(image.dtype) if order == 0 else out.astype(image.dtype, copy=False)


def shape_with(shape: tuple[Any, ...], axes: tuple[int, ...], lengths: tuple[Any, ...]) -> tuple[Any, ...]:
    """`shape` with the entries at `axes` replaced by `lengths`."""
    replaced = dict(zip(axes, lengths, strict=True))
    return tuple(replaced.get(axis, length) for axis, length in enumerate(shape))


def value_range(image: Pixels, axes: tuple[int, ...]) -> tuple[Pixels, Pixels]:
    """Each channel's lowest and highest value, NaN aside."""
    return np.fmin.reduce(image, axes, keepdims=True), np.fmax.reduce(image, axes, keepdims=True)


def _kernel_dtype(dtype: np.dtype[Any], order: int) -> np.dtype[Any]:
    if order == 0:  # Copying bits is exact for every dtype, and needs one kernel for each size.
        return np.dtype(f"u{dtype.itemsize}")
    return working_dtype(dtype) if dtype.kind == "f" else dtype.newbyteorder("=")


def _flatten(array: Pixels, ndim: int) -> tuple[Pixels, Indices, tuple[int, ...]]:
    """The array's memory in a line, where each channel starts, and the strides of the last `ndim` axes."""
    memory_order = np.argsort(array.strides)[::-1]
    dense = np.require(array.transpose(memory_order), requirements=["C", "A"])
    steps = np.cumprod([1, *dense.shape[:0:-1]])[::-1][np.argsort(memory_order)]
    channels = [step * np.arange(length) for step, length in zip(steps[:-ndim], array.shape, strict=False)]
    starts = reduce(np.add.outer, channels, np.zeros(1, np.intp)).ravel()
    return dense.reshape(-1), starts, tuple(steps[-ndim:].tolist())


def source_of(pixels: Pixels, shape: tuple[int, ...], limits: Floats) -> kernels.Source:
    flat, channels, strides = _flatten(pixels, len(shape))
    per_word = kernels.WORD // flat.itemsize
    if flat.size <= per_word:
        flat = np.pad(flat, (0, per_word))
    flat.flags.writeable = False  # Otherwise read-only input would compile a second kernel.
    words = np.ndarray(flat.size - per_word + 1, np.uint64, flat, strides=(flat.itemsize,))
    return kernels.Source(flat, words, channels, limits, shape, strides)


def target_of(out: Pixels, ndim: int, fill: Any) -> kernels.Target:
    flat, channels, strides = _flatten(out, ndim)
    return kernels.Target(flat, channels, out.dtype.type(fill), (strides[0] * (ndim == 3), strides[-2], strides[-1]))


def kernel_arguments(
    source: kernels.Source, order: int, target: kernels.Target, width: int
) -> tuple[kernels.Source, kernels.Axes, bool | None, kernels.Scratch, kernels.Target]:
    """The leading arguments of both kernels, for one thread."""
    real = working_dtype(source.pixels.dtype)
    scratch = kernels.Scratch(
        offsets=np.empty(width, np.intp),
        inside=np.empty(width, bool),
        fractions=np.empty((len(source.shape), width), real),
        corners=np.empty((4, 2, width), np.uint64),
        blended=np.empty(width, real),
        values=np.empty((3, width), target.pixels.dtype),
    )
    return source, (0,) * (order + 1), None if target.pixels.dtype.kind == "f" else True, scratch, target


def _fused(source: kernels.Source, order: int, target: kernels.Target, pixel_map: PixelMap) -> Work | None:
    separated = pixel_map.separated()
    if separated is None:
        return None
    return lambda rows: kernels.sample_spline(
        *kernel_arguments(source, order, target, kernels.RUN), *separated, rows.start, rows.stop
    )


def _by_strips(source: kernels.Source, order: int, target: kernels.Target, pixel_map: PixelMap) -> Work:
    """For output that lies oblique to the lattice, whose coefficients are then sampled like a cubic image."""
    grid, lattice, ndim = pixel_map.grid, pixel_map.lattice, pixel_map.grid.ndim
    width = grid.shape[-1]
    nodes = tuple(count + 1 for count in lattice.cells)
    spline = source_of(np.moveaxis(pixel_map.coefficients, -1, 0), nodes, np.tile(float_limits(np.float64), (ndim, 1)))

    def along_rows(matrix: Floats, firsts: Floats) -> Floats:
        return apply_affine(matrix, firsts)[:, :, None] + np.outer(matrix[:-1, -2], np.arange(width))

    def work(rows: slice) -> None:
        count = rows.stop - rows.start
        for strip in split(count, count * width // _POSITIONS_PER_STRIP):
            pixels = (rows.start + np.arange(strip.start, strip.stop)) * width
            firsts = np.stack(np.unravel_index(pixels, grid.shape), axis=1)
            in_lattice = along_rows(lattice.from_world @ grid.affine, firsts)
            np.clip(in_lattice, 0, np.array(lattice.cells, np.float64)[:, None], out=in_lattice)
            positions = np.empty_like(in_lattice)
            shifts = target_of(positions.transpose(1, 0, 2), 2, 0)
            shift_starts = np.arange(len(firsts)) * ndim * width
            kernels.sample_points(*kernel_arguments(spline, DEGREE, shifts, width), in_lattice, shift_starts)
            positions += along_rows(pixel_map.affine, firsts)
            row_starts = firsts @ target.strides[-ndim:]
            kernels.sample_points(*kernel_arguments(source, order, target, width), positions, row_starts)

    return work
