"""Refine, Find landmarks and Snap."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QCheckBox, QHBoxLayout, QPushButton, QWidget

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.wording import counted
from napari_supple._compute.registration.result import Registration
from napari_supple._gui.background import Latest
from napari_supple._gui.dock import Dock
from napari_supple._workflows.workbench.assistance import Assistant
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.guidance import obstacle
from napari_supple._workflows.workbench.pair import MOVING, Pair, Point


class AssistanceBar(QWidget):
    def __init__(self, dock: Dock, bench: Workbench, position: Callable[[int], Point]) -> None:
        """`position` gives the place, and so the time and channel, that a side is viewed at."""
        super().__init__()
        self._dock, self._bench, self._position = dock, bench, position
        self._snapper = Latest(self, dock.complain)
        self.refine, self.find_all, self.unmatch = QPushButton("Refine"), QPushButton("Find"), QPushButton("Unmatch")
        self.snap = QCheckBox("Snap")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for button, run, tip in (
            (self.refine, self._refine, "Start from your pairs, and add many matches found in the images."),
            (self.find_all, self._find, "Find landmarks with no clicks, at any rotation, mirrored too."),
            (self.unmatch, self._unmatch, "Remove all automatic pairs."),
        ):
            button.setToolTip(tip)
            button.clicked.connect(lambda *_, run=run: dock.attempt(run))
            layout.addWidget(button)
        self.snap.setToolTip("Move each new pair's moving point to the best match nearby. Undo takes it back.")
        layout.addWidget(self.snap)
        bench.completed.connect(self._snap)

    def refresh(self) -> None:
        ready = obstacle(self._bench) is None
        self.refine.setEnabled(ready and self._bench.solution is not None)
        self.find_all.setEnabled(ready)
        self.unmatch.setEnabled(any(pair.automatic for pair in self._bench.pairs))

    def _assistant(self) -> Assistant:
        if reason := obstacle(self._bench):
            raise InputError(reason)
        images, geometries = list(filter(None, self._bench.images)), list(filter(None, self._bench.geometries))
        return Assistant(images, geometries, [self._position(0), self._position(1)])

    def _refine(self) -> None:
        if problem := self._bench.problem():
            assistant = self._assistant()
            self._dock.job.start(partial(assistant.refine, problem), partial(self._add, assistant, self._bench.history))

    def _find(self) -> None:
        assistant = self._assistant()
        self._dock.job.start(assistant.find, partial(self._add, assistant, self._bench.history))

    def _add(self, assistant: Assistant, history: object, found: Registration | str) -> None:
        if history is not self._bench.history or assistant.geometries != self._bench.geometries:
            self._dock.say("The images or the session changed meanwhile, so no match was added.")
        elif isinstance(found, str):
            self._dock.say(found)
        else:
            n_matches = assistant.add_matches(self._bench, found)
            self._dock.say(f"Added {counted(n_matches, 'automatic pair')}. Undo or Unmatch removes them.")
            self._bench.show(picking=False)

    def _unmatch(self) -> None:
        self._bench.delete({pair.id for pair in self._bench.pairs if pair.automatic})

    def _snap(self, id_: int) -> None:
        if self.snap.isChecked() and obstacle(self._bench) is None:
            assistant, solution = self._assistant(), self._bench.solution
            pair = next(pair for pair in self._bench.pairs if pair.id == id_)
            self._snapper.ask(lambda _: assistant.snap(pair, solution), partial(self._move, pair))

    def _move(self, pair: Pair, point: Point | None) -> None:
        if point is None:
            self._dock.say(f"No clear match lies near pair {pair.name}, so it stays where you put it.")
        elif pair in self._bench.pairs:
            self._bench.update([pair.id], points=pair.with_point(MOVING, point).points)
