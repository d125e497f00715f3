"""The "Embed and denoise stack" dock: one choice of stack, and a tab for each thing to do with it."""

from collections.abc import Callable

from napari.viewer import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTabWidget

from napari_supple._compute.manifold.result import Embedding
from napari_supple._gui.background import JobControls, Latest
from napari_supple._gui.dialogs import OpenButton, save_layer
from napari_supple._gui.dock import Dock, column, labelled, row
from napari_supple._gui.stack.align_tab import AlignTab
from napari_supple._gui.stack.choice import StackChoice
from napari_supple._gui.stack.denoise_tab import DenoiseTab
from napari_supple._gui.stack.explorer import Explorer
from napari_supple._gui.stack.layers import StackLayers
from napari_supple._gui.stack.repeating import Run, add_copy_entries


class StackWidget(Dock):
    """Takes an Image or Labels layer. A tab asks `choice` for the layer, its frame axis and the metric."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Embed")
        self.choice = choice = StackChoice(self.viewer)
        self._jobs = [self.job]
        self.explorer = Explorer(self.viewer, choice, self.job, self.say, self.attempt)
        self.denoising, self.aligning = DenoiseTab(self), AlignTab(self)
        self.open_button = OpenButton(self, choice.stack)
        self.tabs = QTabWidget()
        for title, tab in (("Explore", self.explorer), ("Denoise", self.denoising), ("Align", self.aligning)):
            self.tabs.addTab(tab, title)
        for verb, menu, run in (
            ("embed", self.explorer.commands.menu, self._embedding_run),
            ("denoise", self.denoising.menu, self.denoising.run),
            ("align", self.aligning.menu, self.aligning.run),
        ):
            self.add_entry(menu, "Save selected layer with its spacing…", lambda: save_layer(self))
            add_copy_entries(self, menu, verb, run)

        picker = row(choice.stack.native, self.open_button, stretch=0)
        top = labelled([("Stack", picker), *((box.label, box.native) for box in (choice.frame_axis, choice.metric))])
        self.details.setMinimumHeight(2 * self.details.fontMetrics().lineSpacing() + 4)  # So that buttons stay put.
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._curves = self.denoising.curves, self.aligning.motion
        others = choice.region, self.explorer.options.other, self.denoising.region, self.aligning.other
        panel = column(top, self.tabs, self.headline, self.details, stretch=1)
        self.fill(panel, [choice.stack, *others], [*self.explorer.plots, *self._curves])
        self.viewer.dims.events.point.connect(self._mark_frame)
        for plot in self._curves:
            plot.drawn.connect(self._mark_frame)
            plot.frame_clicked.connect(self._go_to_frame)
        self.say("Choose a stack, then press Embed, Denoise or Align.")

    @property
    def embedding(self) -> Embedding | None:
        """The embedding on show, if it is of the chosen layer and frame axis."""
        return self.explorer.found.embedding if self.explorer.is_current and self.explorer.found else None

    @property
    def idle(self) -> bool:
        return not (any(job.busy for job in self._jobs) or any(runner.busy for runner in self.findChildren(Latest)))

    def new_job(self, text: str, start: Callable[[], object]) -> JobControls:
        """A run button and bar for another tab. `start` may raise `InputError`, and closing the dock cancels."""
        job = JobControls(text, self.complain)
        job.run_button.clicked.connect(lambda: self.attempt(start))
        self._jobs.append(job)
        return job

    def attempt(self, run: Callable[[], object]) -> None:
        super().attempt(run)
        if self.choice.stack.value is not None and self.choice.stack.value.ndim > 2:
            self.choice.stack.settle()

    def start(self) -> None:
        self.explorer.embed()

    def shut(self) -> None:
        for job in self._jobs:
            job.cancel()
        self.viewer.dims.events.point.disconnect(self.explorer)
        self.denoising.watch(None)
        super().shut()

    def _embedding_run(self) -> Run:
        options = self.choice.distance_options() | self.explorer.options.layout()
        return self.choice.layer(), options | {"mask": options["mask"] is not None}

    def _slider(self) -> StackLayers | None:
        layer, axis = self.choice.stack.value, self.choice.frame_axis.value
        return None if layer is None or axis is None else StackLayers(self.viewer, layer, axis)

    def _mark_frame(self, _: object = None) -> None:
        for plot in self._curves:
            if plot.lines and (slider := self._slider()):
                plot.mark(slider.current_frame())

    def _go_to_frame(self, frame: int) -> None:
        if slider := self._slider():
            slider.go_to(frame)
