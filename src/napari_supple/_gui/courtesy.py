"""Keeping the UI thread alive while a worker runs Python, as it does for seconds when numba compiles."""

import gc
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from napari_supple._compute.core.progress import Progress

Result = TypeVar("Result")

_SWITCH_SECONDS = 1e-4
"""A redraw gives the interpreter up at each of hundreds of GL calls, and waits this long to get it back."""

_lock = threading.Lock()
_workers: list[tuple[float, tuple[int, int, int]]] = []
"""For each running worker, the settings from before the first of them."""


def considerately(work: Callable[[Progress], Result], progress: Progress) -> Result:
    """Do `work` with quick thread switches, and without full garbage collections, which stop napari for 0.3 s."""
    with _lock:
        interval, thresholds = _workers[0] if _workers else (sys.getswitchinterval(), gc.get_threshold())
        _workers.append((interval, thresholds))
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.set_threshold(*thresholds[:2], 2**30)
    try:
        return work(progress)
    finally:
        with _lock:
            _workers.pop()
            if not _workers:
                sys.setswitchinterval(interval)
                gc.set_threshold(*thresholds)
