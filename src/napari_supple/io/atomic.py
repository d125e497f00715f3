"""Writing so that a kill or a full disk leaves no half file and harms no earlier one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Gives a path of the same name in a hidden folder. What is written there replaces `path` once it is whole."""
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(".partial", ".supple-", path.parent))
    try:
        yield (draft := folder / path.name)
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
