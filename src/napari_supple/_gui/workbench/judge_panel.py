"""The Judge tab: the search for the smoothness, and layers that show the warp."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Layer, Vectors
from napari.viewer import ViewerModel
from qtpy.QtWidgets import QCheckBox, QGridLayout, QPushButton, QVBoxLayout, QWidget

from napari_supple._compute.core.errors import InputError
from napari_supple._gui.background import Latest
from napari_supple._gui.dock import text_label
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.plots import ScorePlot
from napari_supple._gui.result_layers import show_result
from napari_supple._gui.workbench.images import Images
from napari_supple._workflows.summaries import ScoreCurve, score_curve
from napari_supple._workflows.workbench import inspection
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import REFERENCE
from napari_supple._workflows.workbench.solution import Solution

_LAYERS: dict[str, tuple[Callable[[Solution], Any], str]] = {
    "deformation grid": (inspection.deformation_grid, "Squares ruled on the moving image, laid on the reference."),
    "residual vectors": (inspection.residuals, "From each reference point to where the warp lays its partner."),
    "Jacobian": (inspection.jacobian, "Local change of size: 1 is none, and below 0 is a fold."),
    "expected error": (inspection.expected_error, "The error to expect at each place, in the table's unit."),
}
_LOOKS: dict[str, dict[str, Any]] = {
    "deformation grid": {"colormap": {"name": "lines", "colors": [(1, 0.55, 0, 0), (1, 0.55, 0, 1)]}},
    "Jacobian": {"colormap": "PiYG", "opacity": 0.7},
    "expected error": {"colormap": "inferno", "opacity": 0.6},
}


def _layer(name: str, result: Any, solution: Solution, place: Place) -> Layer:
    geometry = solution.problem.geometries[REFERENCE]
    if name == "residual vectors":
        vectors = np.zeros((len(result), 2, place.ndim))
        vectors[..., geometry.axes] = result
        look = {"edge_color": "red", "edge_width": max(geometry.grid.shape) / 300, "vector_style": "line"}
        return Vectors(vectors, name=name, **look, **place.through(geometry.spread(geometry.grid)).arguments())
    values, grid = result
    reach = max(np.abs(values - 1).max(), 0.01)
    limits = {"Jacobian": (1 - reach, 1 + reach), "expected error": (values.min(), 1.001 * values.max() + 1e-9)}
    arguments = _LOOKS[name] | place.through(geometry.spread(grid)).arguments()
    arguments |= {"contrast_limits": limits.get(name, (0, 1)), "interpolation2d": "linear"}
    return Image(geometry.with_all_axes(values), name=name, rgb=False, **arguments)


class JudgePanel(QWidget):
    def __init__(
        self, viewer: ViewerModel, bench: Workbench, images: Images, on_failure: Callable[[BaseException], None]
    ) -> None:
        super().__init__()
        self._viewer, self._bench, self._images, self._on_failure = viewer, bench, images, on_failure
        self.notes, self.plot, self.automatic = text_label(), ScorePlot(), QPushButton("Back to automatic smoothness")
        self.automatic.setToolTip("Let Constant Flow Sampling choose again.")
        self.automatic.clicked.connect(self._go_automatic)
        self.plot.clicked_at.connect(self._override)
        self.boxes = {name: QCheckBox(name[0].upper() + name[1:]) for name in _LAYERS}
        self.runners = {name: Latest(self, partial(self._fail, name)) for name in _LAYERS}
        self._layers: dict[str, Layer] = {}
        self._drawn: dict[str, Solution | None] = {}
        self._curve: ScoreCurve | None = None
        grid, layout = QGridLayout(), QVBoxLayout(self)
        for number, (name, box) in enumerate(self.boxes.items()):
            box.setToolTip(_LAYERS[name][1])
            box.toggled.connect(self.refresh)
            grid.addWidget(box, *divmod(number, 2))
        layout.addLayout(grid)
        for widget in (self.plot, self.automatic, self.notes):
            layout.addWidget(widget)
        layout.addStretch(1)

    def refresh(self) -> None:
        solution = self._bench.solution
        self.automatic.setVisible(self._bench.options.regularization is not None)
        if self._drawn.get("plot", self) is not solution:
            self._drawn["plot"] = solution
            self._show_curve(solution)
        for name, box in self.boxes.items():
            if name in self._layers and self._layers[name] not in self._viewer.layers:
                del self._layers[name]
                box.setChecked(False)
            wanted = solution if box.isChecked() else None
            if self._drawn.get(name) is not wanted:
                self._drawn[name] = wanted
                self._draw(name, wanted)

    def _show_curve(self, solution: Solution | None) -> None:
        self._curve = curve = score_curve(solution.searched) if solution else None
        if curve and solution:
            at = solution.registration.degrees_of_freedom
            curve = replace(curve, chosen=np.array([[at, np.interp(at, *curve.line.T)]]))
        self.plot.show_curve(curve)

    def _draw(self, name: str, solution: Solution | None) -> None:
        self.runners[name].drop()
        known = self._images.known[REFERENCE]
        if solution is None or known is None:
            if name in self._layers:
                self._layers[name].visible = False
            return

        def show(result: Any) -> None:
            new = _layer(name, result, solution, known.place)
            images = [layer for layer in self._viewer.layers if isinstance(layer, Image)]
            self._layers[name] = shown = show_result(self._viewer, new, [], above=images)
            if shown is not new and isinstance(new, Image):
                shown.contrast_limits_range = shown.contrast_limits = new.contrast_limits

        self.runners[name].ask(lambda _: _LAYERS[name][0](solution), show)

    def _fail(self, name: str, error: BaseException) -> None:
        if isinstance(error, InputError):
            self.boxes[name].setChecked(False)
        self._on_failure(error)

    def _override(self, degrees_of_freedom: float) -> None:
        if self._curve:
            self._bench.set_options(regularization=self._curve.regularization_at(degrees_of_freedom))

    def _go_automatic(self) -> None:
        self._bench.set_options(regularization=None)
