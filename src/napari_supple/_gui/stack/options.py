"""The explorer's settings."""

from typing import Any

from magicgui.widgets import ComboBox, FloatSpinBox, SpinBox
from napari.layers import Image, Labels
from napari.viewer import ViewerModel

from napari_supple._compute.manifold.settings import EmbeddingSettings
from napari_supple._gui.layer_choice import LayerChoice

AUTOMATIC = "automatic"
_METHODS = {"Isomap": "isomap", "PCA": "pca", "LLE": "lle"}


class Options:
    def __init__(self, viewer: ViewerModel) -> None:
        self.features: list[str] = []
        self.method = ComboBox(
            choices=list(_METHODS.items()), tooltip="Isomap follows curves. PCA and LLE are for comparison."
        )
        self.n_neighbors = SpinBox(
            value=8,
            min=1,
            max=200,
            tooltip="Each frame is linked to this many nearest frames. Too few tear a loop; too many cut across it.",
        )
        self.n_components = SpinBox(value=2, min=2, max=10, label="Axes", tooltip="Axes of the embedding.")
        self.degrees = FloatSpinBox(
            min=-180, max=180, step=5, label="Turn (°)", tooltip="Turns axes 0 and 1, as the Turn tool does."
        )
        self.n_average = SpinBox(
            value=10, min=1, max=1000, label="Frames to average", tooltip="More frames leave less noise and more blur."
        )
        self.along = ComboBox(
            choices=lambda _: [AUTOMATIC, *self.features],
            label="Along",
            tooltip="What to gate, sort or average by.\nAutomatic gates and sorts by phase, or by the fast axis if "
            "there is none, and averages in the whole embedding.",
        )
        self.n_bins = SpinBox(min=0, max=500, label="Bins", tooltip="Frames in the gated stack. 0 is automatic.")
        self.other = LayerChoice(
            viewer,
            (Image, Labels),
            lambda _: None,
            nullable=True,
            label="New frames",
            tooltip="A frame or a stack to find in the embedding, with More > Place new frames.",
        )
        for box in (self.n_neighbors, self.n_components, self.degrees):
            box.native.setKeyboardTracking(False)

    def layout(self) -> dict[str, Any]:
        """The keywords of `Embedding.refit`."""
        return {name: getattr(self, name).value for name in ("n_components", "n_neighbors", "method")}

    def adopt(self, settings: EmbeddingSettings) -> None:
        for box, count in ((self.n_components, settings.n_components), (self.n_neighbors, settings.n_neighbors)):
            with box.changed.blocked():
                box.value = int(min(max(count, box.min), box.max))
        with self.method.changed.blocked():
            self.method.value = settings.method.removeprefix("landmark-")
