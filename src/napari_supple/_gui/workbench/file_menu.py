"""The File button of the workbench."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from napari.layers import Layer
from napari.viewer import ViewerModel
from qtpy.QtWidgets import QFileDialog, QMenu, QWidget

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.wording import counted
from napari_supple._gui.workbench.reader import session_layers
from napari_supple._gui.workbench.sessions import Sessions
from napari_supple.io.session_file import SUFFIX, Session

_FILTER = f"Supple session (*{SUFFIX})"

Attempt = Callable[[Callable[[], str | None]], None]
"""Runs something, and shows the message that it returns or the error that it raises."""


class FileMenu(QMenu):
    def __init__(self, parent: QWidget, viewer: ViewerModel, sessions: Sessions, attempt: Attempt) -> None:
        super().__init__(parent)
        self._viewer, self._sessions, self._attempt = viewer, sessions, attempt
        self.add("New session", sessions.start_over)
        self.add("Open session…", self._ask_to_open)
        self.add("Save session", self.save)
        self.add("Save session as…", self._ask_to_save)
        self.recoveries = QMenu("Recover unsaved work", self)
        self.addMenu(self.recoveries)
        self.aboutToShow.connect(self.list_recoveries)

    def add(self, text: str, run: Callable[[], str | None], menu: QMenu | None = None) -> None:
        (menu or self).addAction(text).triggered.connect(lambda *_: self._attempt(run))

    def save(self) -> str | None:
        return self._save_to(self._sessions.path) if self._sessions.path else self._ask_to_save()

    def open(self, path: Path) -> None:
        for data, arguments, kind in session_layers(path, list(self._viewer.layers)):
            self._viewer.add_layer(Layer.create(data, arguments, kind))

    def list_recoveries(self) -> None:
        self.recoveries.clear()
        for path in self._sessions.autosave.others():
            try:
                session, time = Session.read(path), datetime.fromtimestamp(path.stat().st_mtime)
            except (InputError, OSError):
                continue
            text = f"{time:%Y-%m-%d %H:%M}: {counted(len(session.pairs), 'pair')} on {session.moving.name}"
            self.add(text.replace("&", "&&"), partial(self.open, path), self.recoveries)
        self.recoveries.setEnabled(not self.recoveries.isEmpty())

    def _ask_to_open(self) -> None:
        if name := QFileDialog.getOpenFileName(self.parentWidget(), "Open session", "", _FILTER)[0]:
            self.open(Path(name))

    def _ask_to_save(self) -> str | None:
        start = str(self._sessions.path or f"landmarks{SUFFIX}")
        if not (name := QFileDialog.getSaveFileName(self.parentWidget(), "Save session", start, _FILTER)[0]):
            return None
        path = Path(name if name.endswith(SUFFIX) else name.removesuffix(".json") + SUFFIX)
        if path != Path(name) and path.exists():  # The dialog asked about another name.
            raise InputError(f"{path.name} exists. To replace it, choose it by its full name.")
        return self._save_to(path)

    def _save_to(self, path: Path) -> str:
        self._sessions.save(path)
        return f"Saved {path.name}."
