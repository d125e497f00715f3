"""The "Embed and denoise stack" dock."""

from functools import partial

import numpy as np
from magicgui.widgets import ComboBox, SpinBox
from napari.layers import Image, Points
from napari.utils.colormaps import AVAILABLE_COLORMAPS
from napari.viewer import Viewer

from napari_supple._compute.core.errors import InputError
from napari_supple._gui.dock import Dock, form
from napari_supple._gui.layer_adapter import frame_at, levels_of, position_of_frame
from napari_supple._gui.layer_choice import LayerChoice, as_stack
from napari_supple._gui.plots import EmbeddingPlot, ResidualPlot
from napari_supple._gui.result_layers import Source, show_result
from napari_supple._workflows.embed_and_average import EmbeddedStack, embed_and_average
from napari_supple._workflows.summaries import describe_embedding


class StackWidget(Dock):
    """Takes an Image layer; gives plots, a Points layer of the embedding and an averaged Image layer."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "Embed and average")
        self.stack = LayerChoice(
            napari_viewer, Image, as_stack, label="Stack", tooltip="A movie, or any series of frames."
        )
        self.frame_axis = ComboBox(
            choices=self._frame_axes, label="Frame axis", tooltip="The axis that counts the frames."
        )
        self.n_neighbors = SpinBox(
            value=8,
            min=1,
            max=200,
            label="Neighbours",
            tooltip="Each frame is linked to this many nearest frames.",
        )
        self.n_components = SpinBox(
            value=2,
            min=2,
            max=10,
            label="Axes",
            tooltip="Axes of the embedding. The plot shows the first two.",
        )
        self.n_average = SpinBox(
            value=10,
            min=1,
            max=1000,
            label="Frames to average",
            tooltip="More frames leave less noise and more blur.",
        )
        self.along = ComboBox(
            choices=self._directions,
            label="Nearest along",
            tooltip="Along one axis, what the others show is averaged away.",
        )
        self.plot, self.residual_plot = EmbeddingPlot(), ResidualPlot()
        self.result: EmbeddedStack | None = None
        self._shown: Source | None = None

        self.stack.changed.connect(self.frame_axis.reset_choices)
        self.n_components.changed.connect(self.along.reset_choices)
        self.plot.frame_clicked.connect(self._go_to_frame)
        napari_viewer.dims.events.point.connect(self._mark_frame)
        controls = form([self.stack, self.frame_axis, self.n_neighbors, self.n_components, self.n_average, self.along])
        self.arrange([controls], [self.stack], [self.plot, self.residual_plot])
        self.say("Choose a stack and press Embed and average.")

    def _frame_axes(self, _: object) -> list[tuple[str, int]]:
        layer = self.stack.value
        shape = () if layer is None or layer.ndim < 3 else levels_of(layer)[0].shape[: layer.ndim]
        return [(f"{axis} ({length} frames)", axis) for axis, length in enumerate(shape)]

    def _directions(self, _: object) -> list[tuple[str, int]]:
        return [("all axes", -1), *((f"axis {axis}", axis) for axis in range(self.n_components.value))]

    def start(self) -> None:
        layer = self.stack.layer()
        if layer.ndim < 3:
            raise InputError(
                f"Layer '{layer.name}' is a single {'RGB ' * layer.rgb}image. Choose a layer with a frame axis."
            )
        work = partial(
            embed_and_average,
            levels_of(layer)[0],
            frame_axis=self.frame_axis.value,
            n_components=self.n_components.value,
            n_neighbors=self.n_neighbors.value,
            n_average=self.n_average.value,
            along=None if self.along.value < 0 else self.along.value,
        )
        self.job.start(work, partial(self._show, Source.of(layer)))

    def _show(self, source: Source, result: EmbeddedStack) -> None:
        averaged = Image(result.averaged, name=f"{source.name} averaged", **source.place.arguments(), **source.display)
        coordinates = result.embedding.coordinates
        place, size = source.place.beside(result.averaged.shape[: averaged.ndim], coordinates[:, 1::-1])
        points = Points(
            coordinates[:, 1::-1].copy(),
            name=f"{source.name} embedding",
            features={"frame": np.arange(len(coordinates))}
            | {f"axis_{k}": axis for k, axis in enumerate(coordinates.T)},
            face_color=AVAILABLE_COLORMAPS["viridis"].map(np.linspace(0, 1, len(coordinates))),
            border_width=0,
            size=size / 50,
            metadata={"embedding": result.embedding},
            **place.arguments(),
        )
        show_result(self.viewer, averaged, [source.layer], above=[source.layer])
        show_result(self.viewer, points, [source.layer])
        if self._shown is None or self._shown.layer != source.layer:
            self.viewer.fit_to_view()
        self.result, self._shown = result, source
        self.plot.show_frames(coordinates)
        self.residual_plot.show_curve(result.embedding.residual_variance)
        self._mark_frame()
        self.say(*describe_embedding(result))

    def _mark_frame(self, _: object = None) -> None:
        if self.result and self._shown and self._shown.layer in self.viewer.layers:
            units = self.viewer.layers.extent.units
            self.plot.mark(frame_at(self._shown.layer, self.viewer.dims.point, units, self.result.frame_axis))

    def _go_to_frame(self, frame: int) -> None:
        if self.result and self._shown and self._shown.layer in self.viewer.layers:
            layer, axis = self._shown.layer, self.result.frame_axis
            position = position_of_frame(layer, self.viewer.layers.extent.units, axis, frame)
            self.viewer.dims.set_point(self.viewer.dims.ndim - layer.ndim + axis, position)
