"""The dock. It wires the workbench to its views, and refreshes them once napari has finished an event."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from magicgui.widgets import ComboBox
from napari.layers import Layer, Points
from napari.viewer import Viewer
from qtpy.QtCore import QPoint, QRect, Qt, QTimer
from qtpy.QtGui import QHideEvent
from qtpy.QtWidgets import QFormLayout, QHBoxLayout, QPushButton, QScrollArea, QTabWidget, QVBoxLayout, QWidget
from superqt import QCollapsible

from napari_supple._compute.core.errors import InputError
from napari_supple._gui.background import Latest
from napari_supple._gui.dock import Dock, form, text_label
from napari_supple._gui.workbench.actions import bind_keys, button_for, command
from napari_supple._gui.workbench.adopt_panel import AdoptPanel
from napari_supple._gui.workbench.apply_panel import ApplyPanel
from napari_supple._gui.workbench.file_menu import FileMenu
from napari_supple._gui.workbench.images import Images
from napari_supple._gui.workbench.judge_panel import JudgePanel
from napari_supple._gui.workbench.main_view import MainView
from napari_supple._gui.workbench.options_panel import OptionsPanel
from napari_supple._gui.workbench.pair_table import PairTable
from napari_supple._gui.workbench.sessions import Sessions
from napari_supple._gui.workbench.side_by_side import SideBySide
from napari_supple._gui.workbench.view import View
from napari_supple._workflows.summaries import describe_registration
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.composite import MODES
from napari_supple._workflows.workbench.guidance import next_step, obstacle
from napari_supple._workflows.workbench.inspection import suggestion
from napari_supple._workflows.workbench.pair import MOVING, REFERENCE, SIDES
from napari_supple._workflows.workbench.solution import Problem, Solution

_SETTLE_MILLISECONDS = 40


def _row(*widgets: QWidget) -> QWidget:
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for widget in widgets:
        layout.addWidget(widget)
    return row


def _scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(page)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


class RegisterWidget(Dock):
    """The landmark workbench."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Apply")
        self.bench = bench = Workbench()
        self.main = MainView(self, bench, self.viewer, self._complain)
        self.images = Images(self.main)
        self.side_by_side: SideBySide | None = None
        self.fitter, self.helper = Latest(self, self._fit_failed), Latest(self, self._complain)
        self.table = PairTable(bench, self._complain)
        self.judge = JudgePanel(self.viewer, bench, self.images, self._complain)
        self.apply_panel = ApplyPanel(self.viewer, bench, self.images)
        self.options = OptionsPanel(self.viewer, bench, self.images)
        self.sessions = Sessions(self, self.main, self.images, (self.apply_panel, self.options), self._complain)
        self.adoption = AdoptPanel(self.main, self.images, self.sessions.start_over)
        self.file_menu = FileMenu(self, self.viewer, self.sessions, self.attempt)
        self.preview_mode = ComboBox(
            choices=MODES,
            label="Preview (O)",
            tooltip="In the overlay the reference is magenta and the warped image green.",
        )
        self.guide = text_label("font-weight: bold; padding: 4px; border: 1px solid #f28e2b; border-radius: 3px")
        self.spacing = text_label()
        self._asked: Problem | None = None
        self._fit_problem, self._paused_mode, self._closed = "", "", False
        self._keyed: list[Points] = []
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.refresh)
        self._make_commands()
        self._lay_out()
        self._connect()
        if self.sessions.autosave.others():
            self.details.setText("Unsaved work from an earlier time is under File > Recover.")
        self.refresh()

    @property
    def idle(self) -> bool:
        """Whether everything that is shown is up to date."""
        runners = [self.fitter, self.helper, *self.judge.runners.values(), *(v.preview.runner for v in self.views)]
        return not (self._timer.isActive() or self.job.busy or any(runner.busy for runner in runners))

    @property
    def views(self) -> list[View]:
        return [self.main, *(pane.view for pane in (self.side_by_side.panes if self.side_by_side else ()))]

    def adopt(self) -> None:
        self.attempt(self.adoption.adopt)

    def attempt(self, run: Callable[[], str | None]) -> None:
        try:
            self.details.setText(run() or "")
        except (InputError, OSError) as error:
            self._complain(error)

    def start(self) -> None:
        self.refresh()
        work, show = self.apply_panel.prepare()
        self.job.start(work, lambda result: self._applied(show(result)))

    def say(self, headline: str, *details: str) -> None:
        self.details.setText(" ".join((headline, *details)))

    def refresh(self) -> None:
        bench = self.bench
        if self._closed:
            return
        if not bench.dragging:
            self._refresh_inputs()
        self.main.refresh(picking=bench.picking and self.side_by_side is None)
        guide = self.images.problem or self._fit_problem or next_step(bench, can_adopt=self.adoption.has_offer)
        if self.side_by_side:
            self.side_by_side.refresh(guide, self.viewer.theme)
        self._refresh_previews()
        self._timer.stop()  # What was written above has nothing new to show.
        if not bench.dragging:
            self._refresh_controls(guide)

    def hideEvent(self, event: QHideEvent) -> None:
        self.sessions.keep()  # napari may be quitting.
        super().hideEvent(event)

    def shut(self) -> None:
        if self._closed:
            return
        self._closed = True
        super().shut()
        for runner in self.findChildren(Latest):
            runner.drop()
        if self.side_by_side:
            self.side_by_side.close()
        self.sessions.close()
        self.main.close()
        self.images.close()
        self._bind_keys([])
        self.main.preview.remove()

    def _make_commands(self) -> None:
        bench, add = self.bench, partial(command, self)
        self.pick = add(
            "Pick", "L", "Place landmarks, on each image in turn. Off, points can be dragged.", self._toggle_pick
        )
        self.undo = add("Undo", "Ctrl+Z", "Take back the last change to the pairs.", partial(bench.step, -1))
        self.redo = add("Redo", "Ctrl+Shift+Z", "Make that change again.", partial(bench.step, 1))
        self.two_views = add("Side by side", "B", "Give each image a canvas of its own.", self._toggle_side_by_side)
        self.switch = add("Switch", "W", "Go to the other image.", lambda: bench.show(focus=1 - bench.focus))
        self.suggest = add(
            "Suggest", "N", "Show where one more pair would help most.", partial(self.attempt, self._suggest)
        )
        self.delete = add("Delete", "", "Delete the selected pairs.", lambda: bench.delete(bench.selected))
        add("Accept", "Enter", "Accept the ring.", bench.accept)
        add("Preview", "O", "The next kind of preview.", self._next_preview_mode)
        add("Save", "Ctrl+Alt+S", "Save the session.", partial(self.attempt, self.file_menu.save))
        self.pick.setCheckable(True)
        self.two_views.setCheckable(True)

    def _lay_out(self) -> None:
        self.axes = QCollapsible("Axes")
        self.axes.layout().setContentsMargins(0, 0, 0, 0)  # type: ignore[union-attr]
        editors = QWidget()
        rows = QFormLayout(editors)
        rows.setContentsMargins(0, 0, 0, 0)
        for choice, editor in zip(self.images.choices, self.images.editors, strict=True):
            rows.addRow(choice.label, editor)
        self.axes.addWidget(editors)

        file_button, self.adopt_toggle = QPushButton("File"), QPushButton("Adopt…")
        file_button.setMenu(self.file_menu)
        file_button.setToolTip("Save, open or recover a session.")
        self.adopt_toggle.setCheckable(True)
        self.adopt_toggle.setToolTip("Use Points layers that you already have.")
        self.buttons = {action: button_for(action) for action in self.actions()[:7]}
        pick, undo, redo, two_views, switch, suggest, delete = self.buttons.values()
        pairs = QWidget()
        page = QVBoxLayout(pairs)
        page.setContentsMargins(2, 4, 2, 2)
        for widget in (self.adoption, self.table, _row(suggest, delete, self.adopt_toggle)):
            page.addWidget(widget)
        self.tabs = QTabWidget()
        self.tabs.addTab(pairs, "Pairs")
        for title, tab in (("Judge", self.judge), ("Apply", self.apply_panel), ("Advanced", self.options)):
            self.tabs.addTab(_scrolling(tab), title)

        panel = QWidget()
        layout = QVBoxLayout(panel)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(4)
        top = (
            form(self.images.choices),
            self.spacing,
            self.axes,
            _row(pick, switch, two_views),
            _row(undo, redo, file_button),
        )
        for widget in (
            *top,
            self.guide,
            self.headline,
            form([self.preview_mode]),
            self.tabs,
            self.details,
            self.job.native,
        ):
            layout.addWidget(widget, stretch=int(widget is self.tabs))
        choices = [*self.images.choices, *self.adoption.choices, self.apply_panel.layer, self.options.region]
        self.fill(panel, choices, [self.judge.plot])

    def _connect(self) -> None:
        self.bench.changed.connect(self._refit)
        for signal in (self.bench.restyled, self.images.restyled, self.preview_mode.changed):
            signal.connect(self._refresh_soon)
        for choice in self.adoption.choices:
            choice.changed.connect(self._refresh_soon)
        self.images.changed.connect(self._reopen_side_by_side)
        self.main.moved.connect(self._refresh_when_still)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed, self.viewer.events.theme):
            event.connect(self._on_viewer_event)
        self.adoption.button.clicked.connect(self._adopt_and_fold)
        self.adopt_toggle.clicked.connect(self._refresh_soon)

    def _on_viewer_event(self, _: object) -> None:
        with suppress(RuntimeError):  # Qt may have deleted the dock with its window.
            self._refresh_soon()

    def _refresh_soon(self) -> None:
        if not self._closed:
            self._timer.start(0)

    def _refresh_when_still(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_SETTLE_MILLISECONDS)

    def _refresh_inputs(self) -> None:
        bench = self.bench
        for side in [side for side, link in self.main.links.items() if link.layer not in self.viewer.layers]:
            self.main.let_go(side)
            bench.picking = False
        if self.main.preview.layer is not None and self.main.preview.layer not in self.viewer.layers:
            self.main.preview.layer, self.preview_mode.value = None, "off"
        self.attempt_quietly(self.sessions.resume)
        self.images.refresh()
        if bench.pairs or bench.picking:
            self.images.settle()
        bench.picking &= not (obstacle(bench) or (self.viewer.dims.ndisplay == 3 and self.side_by_side is None))
        if bench.picking and not self._paused_mode:  # An overlay would hide what is to be clicked.
            self._paused_mode, self.preview_mode.value = self.preview_mode.value, "off"
        elif self._paused_mode and not bench.picking:
            if self.preview_mode.value == "off":
                self.preview_mode.value = self._paused_mode
            self._paused_mode, bench.proposal = "", None

    def attempt_quietly(self, run: Callable[[], None]) -> None:
        try:
            run()
        except InputError as error:
            self._complain(error)

    def _refresh_previews(self) -> None:
        reference, moving = self.views[1:] or [self.main, self.main]
        covers_moving = self.side_by_side is None and self.bench.picking and self.bench.focus == MOVING
        sights = reference.sight(REFERENCE), moving.sight(MOVING)
        for view in self.views:
            if view is reference and sights[0] and sights[1] and not (covers_moving and not self.main.apart()):
                viewport = sights[0].viewport(
                    tuple(round(at) if k in sights[1].sliced else 0 for k, at in enumerate(sights[1].centre))
                )
                layers = reference.images[REFERENCE], moving.images[MOVING]
                view.preview.update(layers, viewport, self.preview_mode.value, self.apply_panel.interpolation.value)
            else:
                view.preview.hide()

    def _refresh_controls(self, guide: str) -> None:
        bench, solution = self.bench, self.bench.solution
        headline, *notes = describe_registration(solution.registration, solution.names) if solution else [""]
        for label, text in ((self.guide, guide), (self.headline, headline), (self.spacing, self.images.spacing())):
            label.setText(text)
            label.setVisible(bool(text))
        self.judge.notes.setText("\n".join(notes))
        self.tabs.setTabText(1, f"Judge ({len(notes) - 1})" if len(notes) > 1 else "Judge")
        self.axes.setVisible(any(len(editor.roles) > 2 for editor in self.images.editors))
        offered = self.adoption.has_offer and not bench.pairs and not bench.picking
        self.adoption.setVisible(offered or self.adopt_toggle.isChecked())
        ready = obstacle(bench) is None
        for action, enabled in (
            *((action, ready) for action in (self.pick, self.two_views)),
            (self.switch, bench.picking),
            (self.undo, bench.history.can_step(-1)),
            (self.redo, bench.history.can_step(1)),
            (self.suggest, ready and solution is not None),
            (self.delete, any(pair.id in bench.selected for pair in bench.pairs)),
        ):
            action.setEnabled(enabled)
        self.pick.setChecked(bench.picking)
        self.two_views.setChecked(self.side_by_side is not None)
        target = self.apply_panel.layer.value
        self.job.run_button.text = "Apply" if target is None else f"Apply to {target.name[:32]}".replace("&", "&&")
        self._bind_keys([link.layer for link in self.main.links.values()])
        for part in (self.table, self.judge, self.options):
            part.refresh()

    def _bind_keys(self, layers: list[Points]) -> None:
        for layer in set(self._keyed) ^ set(layers):
            bind_keys(layer, self.actions(), bound=layer in layers)
        self._keyed = layers

    def _refit(self) -> None:
        problem = self.bench.problem()
        if problem and self.bench.dragging:
            problem = problem.drafted(self.bench.solution)
        if self._closed or (problem == self._asked and (self.bench.solution or self.fitter.busy)):
            return
        if not self.bench.dragging:
            self.fitter.drop()
        self._asked, self._fit_problem = problem, ""
        if problem is None:
            self.bench.solution = None
        else:
            self.fitter.ask(problem.solve, self._fitted)

    def _fitted(self, solution: Solution) -> None:
        self.bench.solution = solution
        self._refresh_previews()
        self._refresh_soon()

    def _fit_failed(self, error: BaseException) -> None:
        self._fit_problem = str(error)
        self.bench.show(solution=None)
        if not isinstance(error, InputError):
            raise error

    def _complain(self, error: BaseException) -> None:
        self.details.setText(str(error))
        if not isinstance(error, InputError | OSError):
            raise error  # napari shows the traceback.

    def _applied(self, layer: Layer) -> None:
        self.details.setText(f"The result is the layer '{layer.name}'.")
        self.preview_mode.value = self._paused_mode = "off"
        self.bench.show(picking=False)

    def _adopt_and_fold(self) -> None:
        self.adopt_toggle.setChecked(False)
        self.adopt()

    def _toggle_pick(self) -> None:
        if not self.bench.picking and self.side_by_side is None:
            self.viewer.dims.ndisplay = 2
        waiting = next((pair for pair in self.bench.pairs if not pair.complete), None)
        self.details.clear()
        self.bench.show(picking=not self.bench.picking, focus=waiting.points.index(None) if waiting else REFERENCE)

    def _next_preview_mode(self) -> None:
        self.preview_mode.value = MODES[(MODES.index(self.preview_mode.value) + 1) % len(MODES)]

    def _suggest(self) -> None:
        solution, image = self.bench.solution, self.bench.images[REFERENCE]
        if solution and image and (sight := (self.views[1:] or self.views)[0].sight(REFERENCE)):
            position = sight.centre
            self.bench.show(picking=True, focus=REFERENCE)
            self.helper.ask(lambda _: suggestion(solution, image, position), partial(self.bench.propose, REFERENCE))

    def _toggle_side_by_side(self) -> None:
        if self.side_by_side:
            self.side_by_side.close()
        else:
            self.bench.picking |= not self.bench.pairs
            self._open_side_by_side(None)

    def _open_side_by_side(self, place: QRect | None) -> None:
        for side in SIDES:
            self.main.add_landmarks(side)
        layers = [self.main.images[side] for side in SIDES]
        window = SideBySide(
            self.window(), self.bench, layers, self.actions(), self._complain, self._side_by_side_closed
        )
        self.side_by_side, self._shown_images = window, self._image_facts()
        for pane in window.panes:
            pane.view.moved.connect(self._refresh_when_still)
        main = self.window().geometry()
        free = self.mapToGlobal(QPoint(0, 0)).x() - main.x() - 12  # Beside the dock, so that the table stays in view.
        window.setGeometry(
            place or QRect(main.x(), main.y() + 24, free if free > 600 else main.width(), main.height() - 24)
        )
        window.show()
        for pane in window.panes:
            QTimer.singleShot(0, pane.frame)
        self._refresh_soon()

    def _image_facts(self) -> list[Any]:
        return [
            (g, image and [id(level) for level in image.levels])
            for g, image in zip(self.bench.geometries, self.bench.images, strict=True)
        ]

    def _reopen_side_by_side(self) -> None:
        if self.side_by_side and self._shown_images != self._image_facts():
            place = self.side_by_side.geometry()
            self.side_by_side.close()
            if obstacle(self.bench) is None:
                self._open_side_by_side(place)

    def _side_by_side_closed(self) -> None:
        self.side_by_side = None
        self._refresh_soon()
