"""The explorer's buttons and menu: layers and files made from the embedding."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QMenu, QPushButton

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._compute.manifold.placing import place_frames
from napari_supple._gui.dialogs import Filters, ask_to_open, ask_to_save
from napari_supple._gui.layer_adapter import levels_of
from napari_supple._gui.stack.options import AUTOMATIC
from napari_supple._workflows import derived_stacks
from napari_supple._workflows.derived_stacks import Derived
from napari_supple.io.embedding_file import SUFFIX, read_embedding, write_embedding

if TYPE_CHECKING:
    from napari_supple._gui.stack.explorer import Explorer

_OPEN = "Open embedding…"


class Commands(QObject):
    def __init__(self, explorer: "Explorer") -> None:
        super().__init__(explorer)
        self._explorer, self._options, self._views = explorer, explorer.options, explorer.views
        self.buttons: dict[str, QPushButton] = {}
        for text, action, tooltip in (
            ("Mean", self.mean, "The mean of the lassoed frames."),
            ("Sub-stack", self.sub_stack, "The lassoed frames, as a stack."),
            ("Gate", self.gate, "One clean cycle from many: the frames binned by phase, and each bin averaged."),
        ):
            self.buttons[text] = button = QPushButton(text)
            button.setToolTip(tooltip)
            button.clicked.connect(self._attempting(action))
        self.buttons["More"] = more = QPushButton("More")
        self.menu = QMenu(more)
        self.menu.setToolTipsVisible(True)
        more.setMenu(self.menu)
        for text, action, tooltip in (
            ("Average alike frames", self.average, "Each frame replaced by the mean of its nearest in the embedding."),
            ("Sort frames", self.sort, "All frames in order of phase, or of Advanced > Along."),
            ("Match to this frame", self.match, "Undo each frame's gamma or affine map, with those distances."),
            ("Place new frames", self.place, "Find the frames of Advanced > New frames in the embedding."),
            ("Export table…", partial(self.save, ".csv"), "Each frame's coordinates and features, as CSV."),
            ("Save embedding…", partial(self.save, SUFFIX), "To reopen later, with the same stack."),
            (_OPEN, self.open, "Show a saved embedding of the chosen stack."),
        ):
            entry = self.menu.addAction(text)
            assert entry is not None
            entry.setToolTip(tooltip)
            entry.triggered.connect(self._attempting(action))
        self._views.scatter.line_drawn.connect(self._line_drawn)
        self._views.scatter.point_clicked.connect(self._point_clicked)

    def enable(self, *, embedded: bool, chosen: bool) -> None:
        for text, enabled in (("Mean", chosen), ("Sub-stack", chosen), ("Gate", embedded)):
            self.buttons[text].setEnabled(enabled)
        for entry in self.menu.actions():
            entry.setEnabled(embedded or entry.text().startswith((_OPEN, "Copy", "Save selected")))

    def mean(self) -> None:
        self._blend(derived_stacks.mean_of, self._views.selection)

    def sub_stack(self) -> None:
        self._make(derived_stacks.chosen_frames, np.sort(self._views.selection), "sub-stack")

    def gate(self) -> None:
        frames = self._views.selection if len(self._views.selection) else None
        self._blend(
            derived_stacks.cycle,
            self._along(),
            self._options.n_bins.value or None,
            self._options.n_average.value,
            frames,
        )

    def average(self) -> None:
        along = None if self._options.along.value == AUTOMATIC else self._along()
        self._blend(derived_stacks.averaged, self._options.n_average.value, along)

    def sort(self) -> None:
        self._make(
            derived_stacks.chosen_frames,
            self._explorer.shown()[0].embedding.order(self._along()),
            f"sorted by {self._along()}",
        )

    def match(self) -> None:
        if (frame := self._explorer.shown()[1].current_frame()) < 0:
            raise InputError("Click the dot of the frame to match to.")
        self._make(derived_stacks.matched, frame)

    def place(self) -> None:
        found, other = self._explorer.shown()[0], self._options.other.value
        if other is None:
            raise InputError("Choose the layer to place under Advanced > New frames.")

        def show(points: Floats) -> None:
            points = np.atleast_2d(points)
            if self._views.directions() is None:
                self._views.show_first_axes()
            self._views.show_placed(points)
            self._explorer.say(f"Placed {counted(int(np.isfinite(points[:, 0]).sum()), 'frame')}, as white diamonds.")

        new = levels_of(other)[0]
        self._explorer.job.start(
            lambda progress: place_frames(found.stack, found.embedding, new, progress=progress), show
        )

    def save(self, suffix: str) -> None:
        found, layers = self._explorer.shown()
        filters: Filters = {f"Embedding (*{suffix})": None}
        if chosen := ask_to_save(self._explorer, "Save", filters, layers.layer.name + suffix):
            write_embedding(chosen[0], found.embedding)
            self._explorer.say(f"Saved {chosen[0].name}.")

    def open(self) -> None:
        self._explorer.choice.layer()
        if path := ask_to_open(self._explorer, "Open embedding", {"Embedding (*.json)": None}):
            self._explorer.adopt(read_embedding(path))

    def _line_drawn(self, frames: Indices) -> None:
        self._views.select(frames)
        self.enable(embedded=True, chosen=bool(len(frames)))
        if len(frames):
            self._make(derived_stacks.chosen_frames, frames, "along line")
        else:
            self._explorer.say("No frame lies on that line.")

    def _point_clicked(self, x: float, y: float) -> None:
        if (directions := self._views.directions()) is None:
            self._explorer.say("Points of this view have no image.", "Show two axes, or slow and fast.")
            return
        # Along the axes that are not plotted, take the place of the nearest frame.
        coordinates = self._explorer.shown()[0].embedding.coordinates
        nearest = coordinates[np.nanargmin(np.linalg.norm(coordinates @ directions.T - [x, y], axis=1))]
        point = nearest + (np.array([x, y]) - directions @ nearest) @ directions
        self._blend(derived_stacks.at_point, point, self._options.n_average.value)

    def _along(self) -> str:
        usual = "phase" if "phase" in self._options.features else "fast"
        return usual if self._options.along.value == AUTOMATIC else str(self._options.along.value)

    def _attempting(self, action: Callable[[], object]) -> Callable[..., None]:
        return lambda *_: self._explorer.attempt(action)

    def _blend(self, maker: Callable[..., Derived], *arguments: object) -> None:
        self._make(partial(maker, labels=self._explorer.shown()[1].is_labels), *arguments)

    def _make(self, maker: Callable[..., Derived], *arguments: object) -> None:
        found, layers = self._explorer.shown()

        def show(derived: Derived) -> None:
            layers.show_derived(derived)
            self._views.mark(layers.current_frame())
            self._explorer.say(*derived.summary)

        work: Callable[[Progress], Derived] = partial(maker, found, *arguments)
        self._explorer.job.start(work, show)
