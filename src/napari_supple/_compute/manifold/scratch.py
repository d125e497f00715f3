"""A copy on disk of a stack that is too large for memory, so that it is decoded once and can be read by pixels."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import platformdirs

from napari_supple._compute.core.arrays import Pixels, is_lazy, memory_limit
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.blocks import Frames
from napari_supple._compute.manifold.frames import as_rows

_BYTES_PER_CHUNK = 2**22


class ScratchRows:
    """A (T, P) table in a file. A memory map would count against a cap on address space."""

    ndim = 2

    def __init__(self, file: IO[bytes], shape: tuple[int, int], dtype: np.dtype[Any]) -> None:
        self.shape, self.size, self.dtype = shape, shape[0] * shape[1], dtype
        self._file, self._lock = file, threading.Lock()

    def __len__(self) -> int:
        return self.shape[0]

    def __setitem__(self, frames: slice, rows: Pixels) -> None:
        with self._lock:
            self._file.seek(frames.start * self.shape[1] * self.dtype.itemsize)
            self._file.write(np.ascontiguousarray(rows, self.dtype).view(np.uint8).data)

    def __getitem__(self, index: Any) -> Pixels:
        frames, pixels = index if isinstance(index, tuple) else (index, slice(None))
        numbers, span = np.arange(len(self))[frames].tolist(), range(*pixels.indices(self.shape[1]))
        rows = np.empty((len(numbers), len(span)), self.dtype)
        with self._lock:
            for number, row in zip(numbers, rows.view(np.uint8), strict=True):
                self._file.seek((number * self.shape[1] + span.start) * self.dtype.itemsize)
                self._file.readinto(row)  # type: ignore[attr-defined]
        return rows

    def as_frames(self) -> Frames:
        import dask.array as da

        height = max(1, _BYTES_PER_CHUNK // (self.shape[1] * self.dtype.itemsize))
        return Frames.of(da.from_array(self, (height, -1), name=False, meta=np.empty((0, 0), self.dtype)))


@contextmanager
def on_disk(frames: Frames, progress: Progress) -> Iterator[ScratchRows | None]:
    """None where a copy would not help, where there is no room for it, or where dask's workers could not reach it."""
    n_bytes = len(frames) * frames.frame_bytes
    if not is_lazy(frames.stack) or n_bytes < memory_limit():
        yield None
        return
    import dask.config

    # The system's temporary folder often lies in memory.
    folder = Path(dask.config.get("temporary-directory", None) or platformdirs.user_cache_dir("napari-supple"))
    if dask.config.get("scheduler", None) not in (None, "threads", "synchronous") or not _has_room(folder, 2 * n_bytes):
        yield None
        return
    with tempfile.TemporaryFile(dir=folder) as file:
        dtype = frames.stack.dtype
        rows = ScratchRows(file, (len(frames), frames.frame_bytes // dtype.itemsize), dtype)
        frames.for_each_block(as_rows, rows.__setitem__, progress, "Copying frames to disk")
        yield rows


def _has_room(folder: Path, n_bytes: int) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return shutil.disk_usage(folder).free > n_bytes
