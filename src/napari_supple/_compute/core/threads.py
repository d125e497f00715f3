"""Threads for kernels that release the GIL.

Plain threads, unlike numba's own pool, are safe when two jobs run at once.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from napari_supple._compute.core.progress import Progress, silent

Task = TypeVar("Task")


def thread_count() -> int:
    """`NUMBA_NUM_THREADS` if it is set, else the cores this process may use."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(os.environ.get("NUMBA_NUM_THREADS", usable)))


def split(length: int, parts: int) -> list[slice]:
    """`range(length)` in at most `parts` nearly equal slices."""
    parts = max(1, min(parts, length))
    return [slice(*ends) for ends in pairwise(length * part // parts for part in range(parts + 1))]


def run_tasks(
    work: Callable[[Task], object],
    tasks: Sequence[Task],
    progress: Progress = silent,
    stage: str = "",
    *,
    threads: int | None = None,
) -> None:
    """Do `work` on every task. An error, or `Cancelled` from `progress`, drops the tasks not yet begun."""
    waiting = deque(tasks)

    def drain(report: Progress) -> None:
        try:
            while True:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                work(task)
                report(len(tasks) - len(waiting), len(tasks), stage)
        finally:
            waiting.clear()

    progress(0, len(tasks), stage)
    n_helpers = min(threads or thread_count(), len(tasks)) - 1
    # The caller works too. If it only waited, its helpers would often start on one core.
    with ThreadPoolExecutor(max(n_helpers, 1)) as pool:
        helpers = [pool.submit(drain, silent) for _ in range(n_helpers)]
        drain(progress)
    for helper in helpers:
        helper.result()
    progress(len(tasks), len(tasks), stage)


_blas_lock = threading.Lock()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy ships a second BLAS, which must be loaded to be found.

    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on the calling thread: its idle workers spin, and starve our own threads.

    The limit is process-wide and only its setter can lift it, so a job that finds it set leaves it alone.
    """
    if not _blas_lock.acquire(blocking=False):
        yield
        return
    try:
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _blas_lock.release()
