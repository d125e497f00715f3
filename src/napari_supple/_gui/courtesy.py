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
_MANY_OBJECTS = 200_000


class _Courtesy:
    """A full garbage collection of napari and numba stops every thread for 0.3 s.

    So none runs during a job, and what a job adds in bulk, by importing or compiling, is frozen out of later ones.
    """

    def __init__(self) -> None:
        self._lock, self._workers, self._frozen = threading.Lock(), 0, 0

    def __call__(self, work: Callable[[Progress], Result], progress: Progress) -> Result:
        with self._lock:
            if not self._workers:
                self._interval, self._thresholds = sys.getswitchinterval(), gc.get_threshold()
                sys.setswitchinterval(_SWITCH_SECONDS)
                gc.set_threshold(*self._thresholds[:2], 2**30)
            self._workers += 1
        try:
            return work(progress)
        finally:
            with self._lock:
                self._workers -= 1
                if not self._workers:
                    if (objects := sys.getallocatedblocks()) > self._frozen + _MANY_OBJECTS:
                        gc.freeze()
                        self._frozen = objects
                    sys.setswitchinterval(self._interval)
                    gc.set_threshold(*self._thresholds)

    def thaw(self, _: object = None) -> None:
        """Call this when a layer or a dock goes, so that its memory can be collected."""
        gc.unfreeze()
        self._frozen = 0


considerately = _Courtesy()
