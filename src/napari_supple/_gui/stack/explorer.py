"""The Explore tab: it embeds the chosen stack, and links the plots to the viewer."""

from collections.abc import Callable
from functools import partial

import numpy as np
from napari.viewer import ViewerModel
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from napari_supple._compute.core.arrays import Indices
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.wording import counted
from napari_supple._compute.manifold.result import Embedding
from napari_supple._gui.background import JobControls, Latest
from napari_supple._gui.dock import even_row, folded, form
from napari_supple._gui.stack.choice import StackChoice
from napari_supple._gui.stack.commands import Commands
from napari_supple._gui.stack.layers import StackLayers
from napari_supple._gui.stack.options import Options
from napari_supple._gui.stack.views import Views
from napari_supple._workflows.exploration import Exploration

_PAUSE_MILLISECONDS = 150


class Explorer(QWidget):
    """`found` is what is on show, turned as the user has turned it, and `layers` are those of its stack."""

    def __init__(
        self,
        viewer: ViewerModel,
        choice: StackChoice,
        job: JobControls,
        say: Callable[..., None],
        attempt: Callable[[Callable[[], object]], None],
    ) -> None:
        super().__init__()
        self.viewer, self.choice, self.job, self.say, self.attempt = viewer, choice, job, say, attempt
        self.found: Exploration | None = None
        self.layers: StackLayers | None = None
        self._unturned: Exploration | None = None
        self._laid_out: dict[str, object] = {}
        self.options, self.views = options, views = Options(viewer), Views()
        self.plots = views.scatter, views.residual, views.course, views.matrix
        self.commands = Commands(self)
        self._thumbnails = Latest(self, lambda _: views.scatter.thumbnail.hide())
        self.refit_timer = QTimer(self)
        self.refit_timer.setSingleShot(True)
        self.refit_timer.setInterval(_PAUSE_MILLISECONDS)

        distances = choice.region, choice.threshold, choice.channel_axis
        results = options.along, options.n_average, options.n_bins, options.other
        self.advanced = folded("Advanced", form([*distances, options.n_components, options.degrees, *results]))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 0)
        layout.setSpacing(3)
        layout.addWidget(even_row(options.method.native, QLabel("  Neighbours"), options.n_neighbors.native))
        layout.addWidget(job.native)
        layout.addWidget(views, stretch=1)
        layout.addWidget(even_row(*self.commands.buttons.values()))
        layout.addWidget(self.advanced)

        for box in (options.method, options.n_neighbors, options.n_components):
            box.changed.connect(self._refit_soon)
        self.refit_timer.timeout.connect(self._refit)
        options.degrees.changed.connect(self._turn)
        for plot in self.plots:
            plot.frame_clicked.connect(self._go_to_frame)
        views.scatter.frame_hovered.connect(self._fetch_thumbnail)
        views.scatter.lassoed.connect(self._follow_lasso)
        views.scatter.turned.connect(self._turn_by)
        viewer.dims.events.point.connect(self._mark_frame)
        self._enable()

    @property
    def is_current(self) -> bool:
        """Whether what is on show is of the chosen layer and frame axis."""
        chosen = self.choice.stack.value, self.choice.frame_axis.value
        return self.layers is not None and (self.layers.layer, self.layers.frame_axis) == chosen

    def embed(self) -> None:
        options, layout = self.choice.distance_options(), self.options.layout()
        work = partial(Exploration.embed, self.choice.array(), **options, **layout)
        self.refit_timer.stop()
        self.job.start(work, partial(self._show, self._layers_for(options["frame_axis"]), layout, afresh=True))

    def adopt(self, embedding: Embedding) -> None:
        """Show an embedding that was made earlier, of the chosen stack."""
        if embedding.coordinates.shape[1] < 2:
            raise InputError("The explorer needs an embedding with at least 2 axes; this one has 1.")
        layer, stack = self.choice.layer(), self.choice.array()

        def show(found: Exploration) -> None:
            self.options.adopt(embedding.settings)
            if self.choice.stack.value is layer:
                self.choice.adopt(embedding.settings)
            self._show(layers, self.options.layout(), found, afresh=True)

        if (axis := embedding.settings.frame_axis % len(stack.shape)) >= layer.ndim:
            raise InputError(f"The embedding's frames run along axis {axis}, which layer '{layer.name}' lacks.")
        layers = self._layers_for(axis)
        self.job.start(partial(Exploration.of, stack, embedding), show)

    def shown(self) -> tuple[Exploration, StackLayers]:
        if self.found is None or self.layers is None:
            raise InputError("Embed a stack first.")
        return self.found, self.layers

    def _layers_for(self, frame_axis: int) -> StackLayers:
        layer, old = self.choice.layer(), self.layers
        return (
            old
            if old and (old.layer, old.frame_axis) == (layer, frame_axis)
            else StackLayers(self.viewer, layer, frame_axis)
        )

    def _show(self, layers: StackLayers, layout: dict[str, object], found: Exploration, *, afresh: bool) -> None:
        if self.layers and self.layers is not layers:
            self.layers.step_aside()
            self.layers.selected.disconnect(self._follow_layer)
        self.found = self._unturned = found
        self.layers, self._laid_out = layers, layout
        with self.options.degrees.changed.blocked():
            self.options.degrees.value = 0
        self.options.features = [name for name in found.embedding.features if name != "frame"]
        self.options.along.reset_choices()
        self.views.show_exploration(found, afresh=afresh)
        layers.show_points(found)
        layers.select(self.views.selection)
        layers.selected.connect(self._follow_layer, unique=True)
        self._mark_frame()
        self._enable()
        self.say(*found.summary())
        if layout != self.options.layout():
            self._refit_soon()

    def _refit_soon(self) -> None:
        self.refit_timer.start()

    def _refit(self) -> None:
        layout = self.options.layout()
        if not self.is_current or self._unturned is None or self.layers is None or layout == self._laid_out:
            return
        if self.job.busy:
            self._refit_soon()
        elif self._unturned.embedding.comparison is None:
            self.say("Press Embed to use these settings.", "A reopened embedding does not hold its distances.")
        else:
            self.job.start(
                partial(self._unturned.refit, **layout), partial(self._show, self.layers, layout, afresh=False)
            )

    def _turn_by(self, degrees: float, finished: bool) -> None:
        box = self.options.degrees
        with box.changed.blocked():
            box.value = (box.value + degrees + 180) % 360 - 180
        self._turn(box.value, finished=finished)

    def _turn(self, degrees: float, *, finished: bool = True) -> None:
        if self._unturned is not None and self.layers is not None:
            self.found = self._unturned.rotated(degrees)
            self.views.show_exploration(self.found, afresh=False)
            if finished:
                self.layers.show_points(self.found)
                self.layers.select(self.views.selection)

    def _follow_lasso(self, frames: Indices) -> None:
        self._select(frames)
        if self.layers:
            self.layers.select(frames)

    def _follow_layer(self, frames: Indices) -> None:
        self._select(frames)
        if len(frames) == 1:
            self._go_to_frame(int(frames[0]))

    def _select(self, frames: Indices) -> None:
        had = len(self.views.selection)
        self.views.select(frames)
        self._enable()
        if len(frames):
            self.say(f"{counted(len(frames), 'frame')} chosen.", "Press Mean, Sub-stack or Gate to use them.")
        elif had and self.found:
            self.say(*self.found.summary())

    def _enable(self) -> None:
        self.views.setEnabled(self.found is not None)
        self.commands.enable(embedded=self.found is not None, chosen=bool(len(self.views.selection)))

    def _mark_frame(self, _: object = None) -> None:
        if self.layers:
            self.views.mark(self.layers.current_frame())

    def _go_to_frame(self, frame: int) -> None:
        if self.found and self.layers:
            self.layers.go_to(int(np.clip(frame, 0, len(self.found.embedding.used) - 1)))

    def _fetch_thumbnail(self, frame: int) -> None:
        if self.found and self.layers:
            read = self.layers.thumbnail_reader(self.found, frame)
            self._thumbnails.ask(lambda _: read(), partial(self.views.scatter.show_thumbnail, frame))
