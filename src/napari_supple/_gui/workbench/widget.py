"""The dock. It wires the workbench to its views, and refreshes them once napari has finished an event."""

from functools import partial

from napari.layers import Layer, Points
from napari.viewer import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtGui import QHideEvent
from qtpy.QtWidgets import QTabWidget, QWidget

from napari_supple._compute.core.errors import InputError
from napari_supple._gui.background import Latest
from napari_supple._gui.dialogs import OpenButton
from napari_supple._gui.dock import Dock, column, folded, form, labelled, row, scrolling, text_label
from napari_supple._gui.workbench.actions import bind_keys
from napari_supple._gui.workbench.adopt_panel import AdoptPanel
from napari_supple._gui.workbench.apply_panel import ApplyPanel
from napari_supple._gui.workbench.assistance_bar import AssistanceBar
from napari_supple._gui.workbench.canvases import Canvases
from napari_supple._gui.workbench.controls import Controls
from napari_supple._gui.workbench.file_menu import FileMenu
from napari_supple._gui.workbench.fitter import Fitter
from napari_supple._gui.workbench.images import Images
from napari_supple._gui.workbench.judge_panel import JudgePanel
from napari_supple._gui.workbench.options_panel import OptionsPanel
from napari_supple._gui.workbench.pair_table import PairTable
from napari_supple._gui.workbench.sessions import Sessions
from napari_supple._workflows.summaries import describe_registration
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.guidance import next_step, obstacle
from napari_supple._workflows.workbench.inspection import suggestion
from napari_supple._workflows.workbench.pair import REFERENCE

_SETTLE_MILLISECONDS = 40


class RegisterWidget(Dock):
    """The landmark workbench."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Apply")
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self.refresh)
        self._closed = False
        self._keyed: list[Points] = []

        self.bench = bench = Workbench()
        self.canvases = Canvases(self, bench, self._refresh_when_still)
        self.main = self.canvases.main
        self.images = Images(self.main)
        self.fitter, self._suggester = Fitter(self, bench), Latest(self, self.complain)
        self.table = PairTable(bench, self.complain)
        self.assistance = AssistanceBar(self, bench, self.canvases.position)
        self.judge = JudgePanel(self.viewer, bench, self.images, self.complain)
        self.apply_panel = ApplyPanel(self.viewer, bench, self.images)
        self.options = OptionsPanel(self.viewer, bench, self.images)
        self.sessions = Sessions(self, self.main, self.images, (self.apply_panel, self.options), self.complain)
        self.adoption = AdoptPanel(self.main, self.images, self.sessions.start_over)
        self.file_menu = FileMenu(self, self.main, self.images, self.sessions)
        self.open_buttons = [OpenButton(self, choice) for choice in self.images.choices]
        self.controls = Controls(
            self,
            bench,
            pick=self._toggle_pick,
            two_views=self.canvases.toggle_window,
            suggest=self._suggest,
            save=partial(self.attempt, self.file_menu.save),
        )
        self.controls.file.setMenu(self.file_menu)
        self._lay_out()
        self._connect()
        if self.sessions.autosave.others():
            self.say("Unsaved work from an earlier time is under File > Recover.")
        self.refresh()

    @property
    def idle(self) -> bool:
        """Whether everything that is shown is up to date."""
        runners = [*self.findChildren(Latest), self.canvases.view(REFERENCE).preview.runner]
        return not (self._timer.isActive() or self.job.busy or any(runner.busy for runner in runners))

    def adopt(self) -> None:
        self.controls.adopt.setChecked(False)
        self.attempt(self.adoption.adopt)

    def start(self) -> None:
        self.refresh()
        work, show = self.apply_panel.prepare()
        self.job.start(work, lambda result: self._applied(show(result)))

    def say(self, headline: str, *details: str) -> None:
        """The headline is the fit's alone."""
        self.details.setText(" ".join((headline, *details)))

    def refresh(self) -> None:
        if self._closed:
            return
        if not self.bench.dragging:
            self._refresh_inputs()
        guide = self.images.problem or self.fitter.failure or next_step(self.bench, can_adopt=self.adoption.has_offer)
        self.canvases.refresh(guide, self.controls.preview_mode.value, self.apply_panel.interpolation.value)
        self._timer.stop()  # What was written above has nothing new to show.
        if not self.bench.dragging:
            self._refresh_controls(guide)

    def hideEvent(self, event: QHideEvent) -> None:
        if not self._closed:
            self.sessions.keep()  # napari may be quitting.
        super().hideEvent(event)

    def shut(self) -> None:
        if self._closed:
            return
        self._closed = True
        super().shut()
        if self.canvases.window:
            self.canvases.window.close()
        for part in (self.fitter, self.sessions, self.main, self.images):
            part.close()
        self._bind_keys([])
        self.main.preview.remove()

    def _lay_out(self) -> None:
        controls, choices = self.controls, self.images.choices
        pick, undo, redo, two_views, switch, suggest, delete = controls.buttons.values()
        self.guide = text_label("font-weight: bold; padding: 4px; border: 1px solid #f28e2b; border-radius: 3px")
        self.spacing = text_label()
        names = [choice.label for choice in choices]
        self.axes = folded("Axes", labelled(zip(names, self.images.editors, strict=True)))
        self.tabs = QTabWidget()
        self.tabs.addTab(
            column(self.adoption, self.table, row(suggest, delete, controls.adopt), self.assistance), "Pairs"
        )
        for title, tab in (("Judge", self.judge), ("Apply", self.apply_panel), ("Advanced", self.options)):
            self.tabs.addTab(scrolling(tab), title)
        pickers = (
            row(choice.native, button, stretch=0) for choice, button in zip(choices, self.open_buttons, strict=True)
        )
        parts: list[QWidget] = [
            *(labelled(zip(names, pickers, strict=True)), self.spacing, self.axes),
            *(row(pick, switch, two_views), row(undo, redo, controls.file)),
            *(self.guide, self.headline, form([controls.preview_mode]), self.tabs, self.details, self.job.native),
        ]
        others = [*self.adoption.choices, self.apply_panel.layer, self.options.region]
        self.fill(column(*parts, stretch=parts.index(self.tabs)), [*choices, *others], [self.judge.plot])

    def _connect(self) -> None:
        chosen = [choice.changed for choice in (self.controls.preview_mode, *self.adoption.choices)]
        for signal in (self.bench.restyled, self.images.restyled, *chosen):
            signal.connect(self._refresh_soon)
        self.images.changed.connect(self.canvases.follow_images)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed, self.viewer.events.theme):
            event.connect(self._refresh_soon)
        self.controls.adopt.clicked.connect(self._refresh_soon)
        self.adoption.button.clicked.connect(self.adopt)

    def _refresh_soon(self, _: object = None) -> None:
        self._timer.start(0)

    def _refresh_when_still(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_SETTLE_MILLISECONDS)

    def _refresh_inputs(self) -> None:
        bench, layers, preview = self.bench, self.viewer.layers, self.main.preview
        for side in [side for side, link in self.main.links.items() if link.layer not in layers]:
            self.main.let_go(side)
            bench.picking = False
        if preview.layer is not None and preview.layer not in layers:
            preview.layer = None
            self.controls.stop_preview()
        try:
            self.sessions.resume()
        except InputError as error:
            self.complain(error)
        self.images.refresh()
        if bench.pairs or bench.picking:
            self.images.settle()
        in_3d = self.viewer.dims.ndisplay == 3 and self.canvases.window is None  # A click there has no depth.
        if not bench.picking or in_3d or obstacle(bench):
            bench.picking, bench.proposal = False, None
        self.controls.pause_preview_while_picking()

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
        self.adoption.setVisible(offered or self.controls.adopt.isChecked())
        target = self.apply_panel.layer.value
        self.job.run_button.text = "Apply" if target is None else f"Apply to {target.name[:32]}".replace("&", "&&")
        self._bind_keys([link.layer for link in self.main.links.values()])
        self.controls.refresh(two_views=self.canvases.window is not None)
        for part in (self.table, self.assistance, self.judge, self.options):
            part.refresh()

    def _bind_keys(self, layers: list[Points]) -> None:
        for layer in set(self._keyed) ^ set(layers):
            bind_keys(layer, self.actions(), bound=layer in layers)
        self._keyed = layers

    def _applied(self, layer: Layer) -> None:
        self.say(f"The result is the layer '{layer.name}'.")
        self.controls.stop_preview()
        self.bench.show(picking=False)

    def _toggle_pick(self) -> None:
        if not self.bench.picking and self.canvases.window is None:
            self.viewer.dims.ndisplay = 2
        waiting = next((pair for pair in self.bench.pairs if not pair.complete), None)
        self.details.clear()
        self.bench.show(picking=not self.bench.picking, focus=waiting.points.index(None) if waiting else REFERENCE)

    def _suggest(self) -> None:
        solution, image, position = self.bench.solution, self.bench.images[REFERENCE], self.canvases.position(REFERENCE)
        if solution and image:
            self.bench.show(picking=True, focus=REFERENCE)
            self._suggester.ask(lambda _: suggestion(solution, image, position), partial(self.bench.propose, REFERENCE))
