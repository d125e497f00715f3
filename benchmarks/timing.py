"""Timing and printing."""

import time
import tracemalloc

import numpy as np


def seconds(work, repeats=7, *, warm=True):
    """The median time. The pause lets a peer's idle threads stop spinning."""
    if warm:
        work()
    time.sleep(0.3)
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_mebibytes(work):
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 2**20


def milliseconds(value):
    return f"{value * 1e3:,.{int(value < 0.1)}f} ms"


def table(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
