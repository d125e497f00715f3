"""The memory of long and of streamed stacks. Each runs in a process of its own, on Linux."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import zarr
from scipy.stats import spearmanr

from benchmarks.timing import row, table
from napari_supple import data, embed_stack

_COLUMNS = "Stack", "Size", "Cap", "Peak resident memory", "Time", "Rank correlation of the fast axis with the truth"


def _apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _embed(stack, truth):
    start = time.perf_counter()
    fast = embed_stack(stack).values("fast")
    took, status = time.perf_counter() - start, Path("/proc/self/status").read_text().split()
    peak = int(status[status.index("VmHWM:") + 1]) / 2**10
    return f"{peak:,.0f} MiB", f"{took:.0f} s", f"{abs(spearmanr(fast, truth)[0]):.3f}"


def _long(count):
    movies = (data.heart(seed, n_frames=count // 50, size=64) for seed in range(50))
    stack, truth = np.empty((50, count // 50, 64, 64), np.float32), []
    for part, movie in zip(stack, movies, strict=True):
        part[:] = movie.stack
        truth.extend(movie.contraction)
    return f"{stack.nbytes / 2**20:,.0f} MiB", "none", *_embed(stack.reshape(-1, 64, 64), truth)


def _capped(path, truth, cap):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    return _embed(zarr.open_array(path), truth)


def long_stack(count=50_000):
    table("A long stack, which is itself in memory; the target is 2 GB", *_COLUMNS)
    row(f"{count:,} x 64² float32", *_apart(_long, count))


def streamed_stack(cap=3 * 2**29, size=2048):
    """The cap is on address space, of which Python, its libraries and their threads take about half."""
    table("A zarr stack four times the memory cap", *_COLUMNS)
    movie = data.heart(n_frames=cap // size**2, size=size // 16)
    with tempfile.TemporaryDirectory() as folder:
        shape = len(movie.stack), size, size
        stored = zarr.create_array(folder, shape=shape, chunks=(1, size, size), dtype=np.float32)
        for index, frame in enumerate(movie.stack):
            stored[index] = np.tile(frame, (16, 16))
        sizes = (f"{n_bytes / 2**20:,.0f} MiB" for n_bytes in (stored.nbytes, cap))
        row(f"{shape[0]} x {size}² float32", *sizes, *_apart(_capped, folder, movie.contraction, cap))
