"""The File button of the workbench."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from napari.layers import Layer
from qtpy.QtWidgets import QMenu

from napari_supple import io
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._gui.dialogs import ask_to_open, ask_to_save, copy_text, read_asking, save_layer
from napari_supple._gui.dock import Dock
from napari_supple._gui.workbench.images import Images
from napari_supple._gui.workbench.main_view import MainView
from napari_supple._gui.workbench.reader import session_layers
from napari_supple._gui.workbench.sessions import Sessions
from napari_supple._workflows.workbench.exchange import export_pairs, import_pairs
from napari_supple._workflows.workbench.geometry import Geometry
from napari_supple._workflows.workbench.pair import SIDE_NAMES, SIDES, Pair
from napari_supple.io.session_file import SUFFIX, Session

_SESSIONS: dict[str, str | None] = {f"Supple session (*{SUFFIX})": None}


class FileMenu(QMenu):
    def __init__(self, dock: Dock, view: MainView, images: Images, sessions: Sessions) -> None:
        super().__init__(dock)
        self._dock, self._view, self._images, self._sessions = dock, view, images, sessions
        self.add("New session", sessions.start_over)
        self.add("Open session…", self._ask_to_open)
        self.add("Save session", self.save)
        self.add("Save session as…", self._ask_to_save)
        self.recoveries = QMenu("Recover unsaved work", self)
        self.addMenu(self.recoveries)
        self.addSeparator()
        self.add("Import pairs…", self._import_pairs)
        self.add("Import two files of points…", self._import_points)
        self.add("Export pairs…", self._export_pairs)
        self.add("Export transform…", partial(self._export_transform, inverse=False))
        self.add("Export inverse transform…", partial(self._export_transform, inverse=True))
        self.add("Save selected layer with its spacing…", partial(save_layer, dock))
        self.addSeparator()
        self.add("Copy the command", partial(self._copy, python=False))
        self.add("Copy the Python", partial(self._copy, python=True))
        self.aboutToShow.connect(self.list_recoveries)

    def add(self, text: str, run: Callable[[], str | None], menu: QMenu | None = None) -> None:
        self._dock.add_entry(menu or self, text, run)

    def save(self) -> str | None:
        return self._save_to(self._sessions.path) if self._sessions.path else self._ask_to_save()

    def open(self, path: Path) -> None:
        viewer = self._dock.viewer
        for layer_data in session_layers(path, list(viewer.layers)):
            viewer.add_layer(Layer.create(*layer_data))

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
        if path := ask_to_open(self._dock, "Open session", _SESSIONS):
            self.open(path)

    def _ask_to_save(self) -> str | None:
        chosen = ask_to_save(self._dock, "Save session", _SESSIONS, str(self._sessions.path or f"landmarks{SUFFIX}"))
        return chosen and self._save_to(chosen[0])

    def _save_to(self, path: Path) -> str:
        self._sessions.save(path)
        return f"Saved {path.name}."

    def _own_geometries(self) -> list[Geometry]:
        """The workbench measures both images in the reference's unit, but files hold each in its own."""
        spaces, geometries = [self._images.space(side) for side in SIDES], filter(None, self._view.bench.geometries)
        return [
            replace(geometry, grid=space.grid(geometry.grid.shape, range(space.ndim), None))
            for space, geometry in zip(spaces, geometries, strict=True)
        ]

    def _import_pairs(self) -> None:
        geometries = self._own_geometries()
        if path := ask_to_open(self._dock, "Import pairs", io.file_filters("landmarks")):
            read_asking(self._dock, partial(import_pairs, [path], geometries), self._take)

    def _import_points(self) -> None:
        geometries, paths = self._own_geometries(), []
        for name in SIDE_NAMES:
            if (path := ask_to_open(self._dock, f"Points on the {name} image", io.file_filters("points"))) is None:
                return
            paths.append(path)
        read_asking(self._dock, partial(import_pairs, paths, geometries), self._take)

    def _take(self, imported: tuple[list[Pair], list[str]]) -> None:
        self._sessions.start_over(imported[0])
        for side in SIDES:
            self._view.add_landmarks(side)
        self._dock.say(*imported[1])

    def _export_pairs(self) -> str | None:
        geometries = self._own_geometries()
        if not (chosen := ask_to_save(self._dock, "Export pairs", io.file_filters("landmarks", writing=True))):
            return None
        export_pairs(*chosen, self._view.bench.pairs, geometries)
        return f"Saved {chosen[0].name}."

    def _export_transform(self, *, inverse: bool) -> None:
        if (problem := self._view.bench.problem()) is None:
            raise InputError("There is no pair to fit yet.")
        if chosen := ask_to_save(self._dock, "Export transform", io.file_filters("transform", writing=True)):
            path, key = chosen

            def work(progress: Progress) -> tuple[str, ...]:
                transform = problem.solve(progress).registration.transform
                return io.write_transform(path, transform, inverse, format=key, progress=progress)

            self._dock.job.start(work, lambda notes: self._dock.say(f"Saved {path.name}.", *notes))

    def _copy(self, *, python: bool) -> str | None:
        """The run is repeated from the session file, so that is saved first."""
        from napari_supple._workflows.jobs import repeat

        if (saved := self.save()) is None or self._sessions.path is None:
            return None
        write = repeat.script if python else repeat.command
        text = write("register", [self._sessions.path], {"output": ["warp.json", "warped.ome.tif"]})
        return f"{saved} {copy_text(text)}"
