"""Running a dask graph with progress, on whichever scheduler is current."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import dask
import dask.threaded
import numpy as np
from dask.base import get_scheduler

from napari_supple._compute.core.arrays import ImageLike, Pixels
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import serial_blas, thread_count


def computed(array: ImageLike, progress: Progress, stage: str) -> Pixels:
    if client := _client(array):
        held = client.persist(array)
        _await(held, progress, stage, lambda future: None)
        return np.asarray(held.compute())
    return _compute_here(array, progress, stage)


def run_for_effect(array: ImageLike, progress: Progress, stage: str) -> None:
    """For blocks that write themselves."""
    if client := _client(array):
        # A result that nobody holds is not computed again when its worker dies.
        _await(client.persist(array), progress, stage, lambda future: future.release())
    else:
        _compute_here(array, progress, stage)


def _client(array: ImageLike) -> Any:
    owner = getattr(get_scheduler(collections=[array]), "__self__", None)
    return owner if hasattr(owner, "persist") else None


def _await(held: ImageLike, progress: Progress, stage: str, when_done: Callable[[Any], None]) -> None:
    from dask.distributed import as_completed, futures_of

    futures = futures_of(held)
    try:
        progress(0, len(futures), stage)
        for done, future in enumerate(as_completed(futures), 1):
            if future.status in ("error", "cancelled"):
                future.result()
            when_done(future)
            progress(done, len(futures), stage)
    except BaseException:
        futures[0].client.cancel(futures)
        raise


def _row_by_row(array: ImageLike, graph: Any, state: dict[str, Any]) -> None:
    """Start the reads in the order that the output's rows need them.

    Where neighbouring blocks share chunks, dask's own order wanders over the image and holds a long front of them.
    """
    rank: dict[Any, int] = {}
    stack = [(array.name, *block) for block in np.ndindex(*array.numblocks)][::-1]
    while stack:
        if (key := stack.pop()) not in rank:
            rank[key] = len(rank)
            stack.extend(state["dependencies"].get(key, ()))
    state["ready"].sort(key=lambda key: rank.get(key, 0), reverse=True)


def _compute_here(array: ImageLike, progress: Progress, stage: str) -> Pixels:
    def after_task(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        done = len(state["finished"])
        progress(done, done + sum(len(state[name]) for name in ("ready", "waiting", "running")), stage)

    options: dict[str, Any] = {"callbacks": [(None, partial(_row_by_row, array), None, after_task, None)]}
    progress(0, array.npartitions, stage)
    # With a pool of our own, no task is still writing after an error or a cancel.
    with serial_blas(), ThreadPoolExecutor(dask.config.get("num_workers", None) or thread_count()) as pool:
        if get_scheduler(collections=[array]) is dask.threaded.get:
            options["pool"] = pool
        return np.asarray(array.compute(**options))
