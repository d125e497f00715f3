"""The Advanced tab."""

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, SpinBox
from napari.layers import Labels, Layer, Shapes
from napari.viewer import ViewerModel
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.registration.domain import MOST_CELLS
from napari_supple._compute.registration.settings import CRITERIA, MODELS, PHOTOMETRIC_CRITERIA
from napari_supple._gui.dock import form
from napari_supple._gui.layer_adapter import PLACEMENT
from napari_supple._gui.layer_choice import LayerChoice
from napari_supple._gui.region import read_region
from napari_supple._gui.workbench.images import Images
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import REFERENCE


class OptionsPanel(QWidget):
    """Each control is named after its field of `FitOptions`. A number at 0 is automatic."""

    def __init__(self, viewer: ViewerModel, bench: Workbench, images: Images) -> None:
        super().__init__()
        self._bench, self._images = bench, images
        self.model = ComboBox(choices=MODELS, label="Model", tooltip="ffd is an affine map plus a smooth B-spline.")
        self.criterion = ComboBox(choices=CRITERIA, label="Criterion", tooltip="What the smoothness minimises.")
        self.region = LayerChoice(
            viewer,
            (Shapes, Labels),
            lambda _: None,
            nullable=True,
            label="Region",
            tooltip="The part of the reference that the photometric criteria compare. Empty for all of it.",
        )
        self.flow_step = FloatSpinBox(
            max=1e6,
            step=0.01,
            label="Tau",
            tooltip="How far the warp moves between two samples of the search, in the table's unit. One pixel if auto.",
        )
        self.cells = SpinBox(max=MOST_CELLS[2], label="Grid cells", tooltip="Spline cells along the longest side.")
        self.robust = CheckBox(text="Leave out suspect pairs", tooltip="Suspects are marked either way.")
        self._fields = "model", "criterion", "flow_step", "cells", "robust"
        self._region_layer: Layer | None = None
        for box in (self.flow_step, self.cells):
            box.native.setSpecialValueText("auto")
            box.native.setKeyboardTracking(False)
        self.refresh()
        for name in self._fields:
            getattr(self, name).changed.connect(self._read)
        self.region.changed.connect(self._read_region)
        images.changed.connect(self._read_region)
        layout = QVBoxLayout(self)
        layout.addWidget(form([self.model, self.criterion, self.region, self.flow_step, self.cells, self.robust]))
        layout.addStretch(1)

    def refresh(self) -> None:
        for name in self._fields:
            control, value = getattr(self, name), getattr(self._bench.options, name) or 0
            if control.value != value:
                with control.changed.blocked():
                    control.value = min(value, control.max) if hasattr(control, "max") else value
        self.region.enabled = self.criterion.value in PHOTOMETRIC_CRITERIA

    def _read(self) -> None:
        options = {name: getattr(self, name).value for name in self._fields}
        self._bench.set_options(**options | {name: options[name] or None for name in ("flow_step", "cells")})

    def _read_region(self, _: object = None) -> None:
        layer, geometry = self.region.value, self._bench.geometries[REFERENCE]
        for watched, verb in ((self._region_layer, "disconnect"), (layer, "connect")):
            if watched is not None:
                for name in {"data", "paint", *PLACEMENT} & set(watched.events):
                    getattr(watched.events[name], verb)(self._read_region)
        self._region_layer, self._bench.region = layer, None
        if layer is not None and geometry:
            try:
                self._bench.region = read_region(layer, self._images.space(REFERENCE), geometry.grid.unit)
            except InputError as error:
                self._images.problem, self.region.value = str(error), None
        self._bench.set_options()
