"""Which stack, along which axis, and how its frames are compared."""

from typing import Any

import numpy as np
from magicgui.widgets import ComboBox, LineEdit
from napari.layers import Image, Labels, Layer, Shapes
from napari.viewer import ViewerModel

from napari_supple._compute.core.arrays import Flags, ImageLike
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.manifold.settings import SHAPE_METRICS, EmbeddingSettings
from napari_supple._gui.layer_adapter import Place, levels_of
from napari_supple._gui.layer_choice import LayerChoice, as_stack
from napari_supple._gui.region import read_region
from napari_supple._gui.stack.frames import Frames

_METRICS = {
    "Euclidean": "euclidean",
    "Euclidean, noise-robust": "noise-robust",
    "Gamma-invariant": "gamma",
    "Local contrast": "local-contrast",
    "Hausdorff, filled": "hausdorff",
    "Hausdorff, outline": "hausdorff-outline",
    "Chamfer, filled": "chamfer",
    "Chamfer, outline": "chamfer-outline",
    "Affine-invariant": "affine",
}
_NO_CHANNELS = -1


class StackChoice:
    """The controls that all tabs share. `region`, `threshold` and `channel_axis` are shown under Advanced."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.stack = LayerChoice(
            viewer, (Image, Labels), as_stack, label="Stack", tooltip="A movie, or any series of frames."
        )
        self.frame_axis = ComboBox(
            choices=self._frame_axes, label="Frame axis", tooltip="The axis that counts the frames."
        )
        self.metric = ComboBox(
            choices=list(_METRICS.items()),
            label="Distance",
            tooltip="Gamma-invariant and local contrast ignore changes of contrast.\n"
            "Hausdorff, chamfer and affine-invariant compare silhouettes; the last ignores position, size and tilt.",
        )
        self.region = LayerChoice(
            viewer,
            (Shapes, Labels),
            lambda _: None,
            nullable=True,
            label="Region",
            tooltip="Compare only these pixels. What is drawn on any frame holds for all.",
        )
        self.threshold = LineEdit(label="Threshold", tooltip="The grey value at which a silhouette ends.")
        self.threshold.native.setPlaceholderText("automatic")
        self.channel_axis = ComboBox(
            choices=self._channel_axes, label="Channel axis", tooltip="An axis that is not space. RGB needs none."
        )
        self._was_labels = False
        self.stack.changed.connect(self._follow_stack)
        self.metric.changed.connect(self._follow_metric)
        self._follow_stack()

    def layer(self) -> Layer:
        layer = self.stack.layer()
        if layer.ndim < 3:
            kind = "RGB " * getattr(layer, "rgb", False)
            raise InputError(f"Layer '{layer.name}' is a single {kind}image. Choose a layer with a frame axis.")
        for box in (self.frame_axis, self.channel_axis):  # Its data may have changed shape.
            box.reset_choices()
        return layer

    def array(self) -> ImageLike:
        """The layer's finest level, with its own order of axes."""
        return levels_of(self.layer())[0]

    @property
    def stated_channel_axis(self) -> int | None:
        return None if self.channel_axis.value == _NO_CHANNELS else int(self.channel_axis.value)

    def frames(self) -> Frames:
        return Frames.of(self.layer(), self.frame_axis.value, self.stated_channel_axis)

    def distance_options(self) -> dict[str, Any]:
        """The keywords of `image_distances`."""
        layer, metric = self.layer(), self.metric.value
        frames, channels = self.frame_axis.value, self.channel_axis.value
        options = {"metric": metric, "frame_axis": frames, "mask": None}
        if self.region.value is not None:
            options["mask"] = self.mask_of(self.region.value, layer, frames)
        if getattr(layer, "rgb", False) or channels != _NO_CHANNELS:
            options["channel_axis"] = channels = layer.ndim if getattr(layer, "rgb", False) else channels
        if metric in SHAPE_METRICS:
            options["threshold"] = 0 if isinstance(layer, Labels) else self._threshold()
            space = [axis for axis in range(layer.ndim) if axis not in (frames, channels)]
            options["spacing"] = tuple(
                Place.of(layer).only(space).grid([1] * len(space), range(len(space)), None).spacing
            )
        return options

    def adopt(self, settings: EmbeddingSettings) -> None:
        """Show the settings of an embedding that was reopened."""
        self.frame_axis.value = settings.frame_axis % len(self.array().shape)
        if settings.metric in _METRICS.values():
            self.metric.value = settings.metric

    def _threshold(self) -> float | None:
        try:
            return float(self.threshold.value) if self.threshold.value.strip() else None
        except ValueError:
            raise InputError(f"Threshold must be a number, or empty; got '{self.threshold.value}'.") from None

    @staticmethod
    def mask_of(region: Layer, layer: Layer, axis: int) -> Flags:
        """What `region` covers of a frame of `layer`, whose frames lie along `axis`."""
        whole, place = levels_of(layer)[0].shape[: layer.ndim], Place.of(layer)
        if (
            isinstance(region, Labels)
            and levels_of(region)[0].shape == whole
            and np.allclose(Place.of(region).into(place), np.eye(layer.ndim + 1))
        ):
            mask = np.asarray(np.any(levels_of(region)[0], axis=axis))
        elif axis < layer.ndim - 2:
            plane = layer.ndim - 2, layer.ndim - 1
            grid = place.grid(whole, plane, None)
            mask = np.broadcast_to(read_region(region, place.only(plane), grid.unit)(grid), np.delete(whole, axis))
        else:
            raise InputError("With frames along one of the last two axes, the region must be Labels of the same shape.")
        return mask

    def _shape(self) -> tuple[int, ...]:
        layer = self.stack.value
        return () if layer is None or layer.ndim < 3 else levels_of(layer)[0].shape[: layer.ndim]

    def _frame_axes(self, _: object) -> list[tuple[str, int]]:
        return [(f"{axis} ({length} frames)", axis) for axis, length in enumerate(self._shape())]

    def _channel_axes(self, _: object) -> list[tuple[str, int]]:
        axes = enumerate(self._shape()[:-2] if len(self._shape()) > 3 else ())
        return [("none", _NO_CHANNELS), *((f"{axis} ({length} channels)", axis) for axis, length in axes)]

    def _follow_stack(self) -> None:
        layer, leading = self.stack.value, self._shape()[:-2]
        self.frame_axis.reset_choices()
        self.channel_axis.reset_choices()
        if leading:
            place = Place.of(layer)
            self.frame_axis.value = max(range(len(leading)), key=lambda axis: (place.is_time(axis), leading[axis] > 4))
        if isinstance(layer, Labels) and self.metric.value not in SHAPE_METRICS:
            self.metric.value = "hausdorff"
        elif not isinstance(layer, Labels) and self._was_labels:
            self.metric.value = "euclidean"
        self._was_labels = isinstance(layer, Labels)
        self._follow_metric()

    def _follow_metric(self) -> None:
        self.threshold.enabled = self.metric.value in SHAPE_METRICS and not isinstance(self.stack.value, Labels)
