"""Keeping unsaved sessions on disk, where they outlive a crash."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

from platformdirs import user_state_path

from napari_supple.io.session_file import SUFFIX, Session

_MOST_KEPT = 30


def folder() -> Path:
    return Path(os.environ.get("SUPPLE_AUTOSAVE") or user_state_path("napari-supple") / "autosave")


class Autosave:
    """One file for each piece of work, written off the caller's thread. It stays until the work is saved."""

    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1, "supple-autosave")
        self.last: Future[None] | None = None
        self.start_over()

    def start_over(self) -> None:
        self.path = folder() / f"{uuid4().hex}{SUFFIX}"

    def others(self) -> list[Path]:
        """Unsaved work of other times, newest first."""
        return [path for path in _newest_first() if path != self.path]

    def keep(self, session: Session) -> None:
        self.last = self._writer.submit(_write, session, self.path)

    def discard(self) -> None:
        self.last = self._writer.submit(self.path.unlink, missing_ok=True)

    def close(self) -> None:
        self._writer.shutdown()


def _newest_first() -> list[Path]:
    return sorted(folder().glob(f"*{SUFFIX}"), key=os.path.getmtime, reverse=True)


def _write(session: Session, path: Path) -> None:
    session.write(path)
    for old in _newest_first()[_MOST_KEPT:]:
        old.unlink(missing_ok=True)
