"""What a batch remembers of each job, so that it can be taken up again."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from napari_supple.io.stored import Stored


class Receipt(Stored):
    """Written as a job starts, and again when it is whole. Files are named from the table's folder."""

    KIND = "receipt"
    VERSION = 1

    finished: bool
    settings: str
    inputs: dict[str, str] = {}  # noqa: RUF012
    outputs: dict[str, str] = {}  # noqa: RUF012
    summary: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def stamps(paths: Iterable[Path], folder: Path) -> dict[str, str]:
    """For each path that exists, a text that changes when the file, or any file in the folder, does."""
    return {name_from(folder, path): _stamp(path) for path in paths if path.exists()}


def name_from(folder: Path, path: Path) -> str:
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()


def _stamp(path: Path) -> str:
    # A header may keep its pixels in a file beside it.
    beside = [path.with_suffix(".raw")] if path.suffix.lower() in (".mhd", ".nhdr") else []
    files = sorted(filter(Path.is_file, path.rglob("*") if path.is_dir() else [path, *beside]))
    facts = ((file.relative_to(path.parent).as_posix(), file.stat()) for file in files)
    return digest(repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in facts]))
