"""Keeping the workbench's fit up to date, off the UI thread."""

from qtpy.QtCore import QObject

from napari_supple._compute.core.errors import InputError
from napari_supple._gui.background import Latest
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.solution import Problem, Solution


class Fitter:
    """`failure` says why there is no fit, if the pairs or options allow none."""

    def __init__(self, parent: QObject, bench: Workbench) -> None:
        self._bench, self._runner = bench, Latest(parent, self._fail)
        self._asked: Problem | None = None
        self.failure = ""
        bench.changed.connect(self._refit)

    def close(self) -> None:
        self._bench.changed.disconnect(self._refit)

    def _refit(self) -> None:
        bench, problem = self._bench, self._bench.problem()
        if problem and bench.dragging:
            problem = problem.drafted(bench.solution)
        if problem == self._asked and (bench.solution or self._runner.busy):
            return
        if not bench.dragging:
            self._runner.drop()
        self._asked, self.failure = problem, ""
        if problem is None:
            bench.solution = None
        else:
            self._runner.ask(problem.solve, self._show)

    def _show(self, solution: Solution) -> None:
        self._bench.show(solution=solution)

    def _fail(self, error: BaseException) -> None:
        self.failure = str(error)
        self._bench.show(solution=None)
        if not isinstance(error, InputError):
            raise error
