"""The explorer's plots, and the lists that choose what they show."""

import numpy as np
from qtpy.QtWidgets import QButtonGroup, QComboBox, QPushButton, QVBoxLayout, QWidget

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._gui.dock import even_row
from napari_supple._gui.stack.plots import DistanceMatrix, ResidualCurve, TimeCourse
from napari_supple._gui.stack.scatter import TOOLS, Scatter
from napari_supple._workflows.exploration import Exploration


class Views(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.scatter, self.residual, self.course, self.matrix = (
            Scatter(),
            ResidualCurve(),
            TimeCourse(),
            DistanceMatrix(),
        )
        self.view, self.colour, self.beneath = QComboBox(), QComboBox(), QComboBox()
        self.view.setToolTip("What is plotted across and up. Fast is the direction of motion, and slow that of drift.")
        self.colour.setToolTip("What colours the dots. Outliers are crossed.")
        self.beneath.setToolTip("What the lower plot shows.")
        self.beneath.addItems(["Residual", "Time", "Matrix"])
        self.tools, group = {name: QPushButton(name) for name in TOOLS}, QButtonGroup(self)
        for name, button in self.tools.items():
            button.setToolTip(TOOLS[name])
            button.setCheckable(True)
            button.setChecked(name == self.scatter.tool)
            group.addButton(button)
        group.buttonClicked.connect(self._choose_tool)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        layout.addWidget(lists := even_row(self.view, self.colour, self.beneath))
        for index, width in enumerate((8, 7, 7)):
            lists.layout().setStretch(index, width)  # type: ignore[union-attr]
        layout.addWidget(self.scatter, stretch=4)
        for plot in (self.residual, self.course, self.matrix):
            layout.addWidget(plot, stretch=1)
        layout.addWidget(even_row(*self.tools.values()))
        self.selection: Indices = np.empty(0, np.intp)
        self._found: Exploration | None = None
        self._placed: Floats | None = None
        self._frame = -1
        for box in (self.view, self.colour):
            box.activated.connect(self.redraw)
        self.beneath.currentIndexChanged.connect(self._choose_lower)

    @property
    def names(self) -> tuple[str, str]:
        """The features plotted across and up."""
        assert self._found is not None
        return self._found.views()[self.view.currentText()]

    def show_exploration(self, found: Exploration, *, afresh: bool) -> None:
        """`afresh` for other distances; else what the user has chosen stays."""
        self._found, self._placed, embedding = found, None, found.embedding
        colours = ["by time" if name == "frame" else f"by {name}" for name in embedding.features]
        for box, items, usual in ((self.view, [*found.views()], found.best_view()), (self.colour, colours, "by time")):
            kept = box.currentText() if box.currentText() in items and not (afresh and box is self.view) else usual
            box.clear()
            box.addItems(items)
            box.setCurrentText(kept)
        if afresh:
            self.selection = self.selection[:0]
            self.matrix.show_matrix(found.matrix, len(embedding.used))
        self.residual.show_curve(embedding.residual_variance, embedding.suggested_dimension)
        self._choose_lower()
        self.redraw()

    def redraw(self) -> None:
        if self._found is None:
            return
        embedding, names = self._found.embedding, self.names
        points = np.column_stack([embedding.features[name] for name in names])
        colour = list(embedding.features)[self.colour.currentIndex()]
        self.scatter.show_frames(
            points, names, embedding.features[colour], embedding.outliers, cyclic=colour == "phase"
        )
        self.course.show_courses(points, names)
        self.select(self.selection)
        self.mark(self._frame)
        self.show_placed(self._placed)

    def select(self, frames: Indices) -> None:
        self.selection = frames
        self.scatter.ring(frames)

    def mark(self, frame: int) -> None:
        self._frame = frame
        for plot in (self.scatter, self.course, self.matrix):
            plot.mark(frame)

    def show_placed(self, points: Floats | None) -> None:
        self._placed, directions = points, self.directions()
        if points is None or directions is None:
            self.scatter.placed.clear()
        else:
            self.scatter.placed.setData(*directions @ points[~np.isnan(points[:, 0])].T)

    def directions(self) -> Floats | None:
        """The directions of the embedding that are plotted across and up. None if a phase or beat is plotted."""
        assert self._found is not None
        embedding = self._found.embedding
        known = {f"axis_{axis}": row for axis, row in enumerate(np.eye(embedding.coordinates.shape[1]))}
        known |= dict(zip(("fast", "slow"), embedding.directions, strict=True))
        return np.array([known[name] for name in self.names]) if set(self.names) <= set(known) else None

    def show_first_axes(self) -> None:
        if self.view.currentIndex() > 0:
            self.view.setCurrentIndex(0)
            self.redraw()

    def _choose_tool(self, button: QPushButton) -> None:
        self.scatter.tool = next(name for name, other in self.tools.items() if other is button)
        if self.scatter.tool == "Turn":
            self.show_first_axes()

    def _choose_lower(self) -> None:
        for index, plot in enumerate((self.residual, self.course, self.matrix)):
            plot.setVisible(index == self.beneath.currentIndex() and self._found is not None)
