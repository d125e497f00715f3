"""Writing so that a kill or a full disk leaves no half file and harms no earlier one."""

import ctypes
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from napari_supple._compute.core.errors import InputError

PathLike = str | os.PathLike[str]

_CURRENT_FOLDER, _EXCHANGE = -100, 2


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden folder on the same disk as `path`, which is removed afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(".partial", ".supple-", path.parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Gives a path of the same name in a hidden folder. What is written there replaces `path` once it is whole.

    It may be a file or a folder. Files written beside it are side files, and arrive first. Name them with
    `free_name`, so that the earlier file keeps its own until the last step.
    """
    path = Path(path).resolve()
    with scratch_beside(path) as folder:
        yield (draft := folder / path.name)
        if path.exists() and path.is_dir() != draft.is_dir():
            raise InputError(f"{path} is a {'folder' if path.is_dir() else 'file'}. Choose another name.")
        # Flushing thousands of chunks is slow, and matters only before an earlier folder is given up.
        if draft.is_file() or path.exists():
            for file in filter(Path.is_file, folder.rglob("*")):
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        for side in set(folder.iterdir()) - {draft}:
            side.replace(path.with_name(side.name))
        if path.is_dir():
            _swap_folders(draft, path)
        else:
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)


class CheckedFile(io.BufferedWriter):
    """For libraries that, given a descriptor, write past Python and miss that the disk is full."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path, "w"))

    def fileno(self) -> int:
        raise io.UnsupportedOperation


def free_name(path: Path) -> str:
    """The name of `path`, numbered if it is taken."""
    names = (f"{path.stem}-{number}{path.suffix}" if number else path.name for number in count())
    return next(name for name in names if not path.with_name(name).exists())


def _swap_folders(draft: Path, path: Path) -> None:
    if sys.platform == "linux":
        swap = getattr(ctypes.CDLL(None), "renameat2", None)
        if swap and not swap(_CURRENT_FOLDER, bytes(draft), _CURRENT_FOLDER, bytes(path), _EXCHANGE):
            return
    # It takes two steps here. A kill between them leaves the earlier folder whole and in sight.
    earlier = path.rename(path.with_name(free_name(path.with_name(f"earlier-{path.name}"))))
    try:
        draft.rename(path)
    except OSError:
        earlier.rename(path)
        raise
    earlier.rename(draft)
