"""The "Embed and denoise stack" dock: one choice of stack, and a tab for each thing to do with it."""

from collections.abc import Callable

from napari.viewer import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.manifold.result import Embedding
from napari_supple._gui.background import JobControls
from napari_supple._gui.dock import Dock, form
from napari_supple._gui.stack.choice import StackChoice
from napari_supple._gui.stack.explorer import Explorer


class StackWidget(Dock):
    """Takes an Image or Labels layer. A tab asks `choice` for the layer, its frame axis and the metric."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Embed")
        self.choice = StackChoice(self.viewer)
        self._jobs = [self.job]
        self.explorer = Explorer(self.viewer, self.choice, self.job, self.say, self._carry_out)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.explorer, "Explore")
        panel = QWidget()
        layout = QVBoxLayout(panel)
        layout.setSpacing(4)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.addWidget(form([self.choice.stack, self.choice.frame_axis, self.choice.metric]))
        layout.addWidget(self.tabs, stretch=1)
        layout.addWidget(self.headline)
        layout.addWidget(self.details)
        self.details.setMinimumHeight(2 * self.details.fontMetrics().lineSpacing() + 4)  # So that buttons stay put.
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.fill(panel, [self.choice.stack, self.choice.region, self.explorer.options.other], self.explorer.plots)
        self.say("Choose a stack and press Embed.")

    @property
    def embedding(self) -> Embedding | None:
        """The embedding on show, if it is of the chosen layer and frame axis."""
        return self.explorer.found.embedding if self.explorer.is_current and self.explorer.found else None

    def new_job(self, text: str, start: Callable[[], object]) -> JobControls:
        """A run button and bar for another tab. `start` may raise `InputError`, and closing the dock cancels."""
        job = JobControls(text, self._report_failure)
        job.run_button.clicked.connect(lambda: self._carry_out(start))
        self._jobs.append(job)
        return job

    def _carry_out(self, action: Callable[[], object]) -> None:
        """Do `action`, and explain in the dock if it refuses."""
        try:
            action()
        except InputError as error:
            self._report_failure(error)
        except OSError as error:
            self._report_failure(InputError(str(error)))
        else:
            self.choice.stack.settle()

    def start(self) -> None:
        self.explorer.embed()

    def shut(self) -> None:
        for job in self._jobs:
            job.cancel()
        if self.explorer.layers:
            self.explorer.layers.release_slider()
