"""The layer that was embedded, and the layers made from it."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points
from napari.utils.colormaps import AVAILABLE_COLORMAPS
from napari.viewer import ViewerModel
from psygnal import Signal

from napari_supple._compute.core.arrays import Floats, Indices
from napari_supple._compute.core.grid import apply_affine
from napari_supple._gui.layer_adapter import Place, frame_at, position_of_frame
from napari_supple._gui.result_layers import look_of, show_result
from napari_supple._gui.stack.scatter import THUMBNAIL_SIZE
from napari_supple._workflows.derived_stacks import Derived
from napari_supple._workflows.exploration import Exploration, thumbnail
from napari_supple.io.embedding_file import feature_table

_MOST_POINTS_SHOWN = 2000
"""napari draws a Points layer again at every frame, so a larger one starts hidden."""


class StackLayers:
    selected = Signal(object)
    """The frames of the points that the user has selected in the embedding's layer."""

    def __init__(self, viewer: ViewerModel, layer: Layer, frame_axis: int) -> None:
        self.viewer, self.layer, self.frame_axis = viewer, layer, frame_axis
        self.is_labels = isinstance(layer, Labels)
        self.points: Layer | None = None
        self._results: dict[Layer, bool] = {}
        """For each image made, whether its frames are in step with the stack's."""
        self._series: tuple[Layer, Indices | None] | None = None
        """The result that the slider runs over, if its frames are not the stack's, and which of those they are."""
        self._ranges: tuple[Any, Any] | None = None
        """The slider's range before and after it was fitted to that result."""

    @property
    def is_open(self) -> bool:
        return self.layer in self.viewer.layers

    def current_frame(self) -> int:
        """The frame of the stack that is on show, or -1."""
        index = self._index(self.frame_axis) if self.is_open else -1
        if self._series and self._series[0] in self.viewer.layers:
            series, frames = self._series
            if 0 <= index < series.data.shape[self.frame_axis]:
                return -1 if frames is None else int(frames[index])
        return index

    def step_aside(self) -> None:
        """For another stack, whose points would lie on these."""
        self.release_slider()
        if self.points is not None and self.points.visible:
            self.points.visible = False

    def release_slider(self, _: object = None) -> None:
        if self._series:
            self._series[0].events.visible.disconnect(self.release_slider)
        ranges, self._series, self._ranges = self._ranges, None, None
        if ranges and self.is_open and self.viewer.dims.range[self._slider] == ranges[1]:
            self.viewer.dims.set_range(self._slider, ranges[0])

    def go_to(self, frame: int) -> None:
        """Also hides the results that would cover that frame with another."""
        for result, in_step in self._results.items():
            if result.visible and not in_step:
                result.visible = False
        self._set_slider(frame)

    def thumbnail_reader(self, found: Exploration, frame: int) -> Any:
        """Work that reads the frame, at the viewer's position along any other slider."""
        shape, others = found.stack.shape, [axis for axis in range(self.layer.ndim) if axis != self.frame_axis][:-2]
        index: list[int | slice] = [slice(None)] * self.layer.ndim
        for axis in others:
            index[axis] = int(np.clip(self._index(axis), 0, shape[axis] - 1)) if self.is_open else shape[axis] // 2
        index[self.frame_axis] = frame
        limits = (0, 1) if self.is_labels else tuple(self.layer.contrast_limits)
        return partial(thumbnail, found.stack, tuple(index), limits, THUMBNAIL_SIZE)

    def show_points(self, found: Exploration) -> None:
        embedding, used = found.embedding, found.embedding.used
        positions: Floats = embedding.coordinates[used, 1::-1] * [-1, 1]  # Rows run down, and the plot's axis up.
        stack = Place.of(self.layer)
        beside, size = stack.beside(found.stack.shape[: self.layer.ndim], positions)
        # In steps of the stack's pixels: napari gives sliders and new layers the finest step of any layer.
        steps = np.linalg.norm(stack.affine[:-1, -3:-1], axis=0)
        place = Place(np.diag([*steps, 1]), beside.units, beside.axis_labels)
        size *= beside.affine[1, 1] / steps[1]
        points = Points(
            apply_affine(beside.into(place), positions),
            name=f"{self.layer.name} embedding",
            features={name: column[used] for name, column in feature_table(embedding).items()},
            face_color=AVAILABLE_COLORMAPS["viridis"].map(np.linspace(0.15, 1, len(positions))),
            border_width=0,
            size=size / (50 if len(positions) <= _MOST_POINTS_SHOWN else 150),
            metadata={"embedding": embedding},
            visible=len(positions) <= _MOST_POINTS_SHOWN,
            **place.arguments(),
        )
        earlier = self.points
        wanted = earlier.visible if earlier is not None and earlier in self.viewer.layers else points.visible
        with self.selected.blocked():
            self.points = show_result(self.viewer, points, [self.layer])
        self.points.selected_data.events.items_changed.connect(self._read_selection, unique=True)
        if self.points.visible != wanted:
            self.points.visible = wanted
        if self.points is points and wanted:
            self.viewer.fit_to_view()

    def select(self, frames: Indices) -> None:
        if self.points is not None and "frame" in self.points.features:
            with self.selected.blocked():
                self.points.selected_data = set(np.flatnonzero(np.isin(self.points.features["frame"], frames)).tolist())

    def _read_selection(self) -> None:
        if self.points is not None and "frame" in self.points.features:
            frames = self.points.features["frame"]
            self.selected.emit(np.unique(frames[frames.index.isin(self.points.selected_data)]).astype(np.intp))

    def show_derived(self, derived: Derived) -> None:
        """Above the stack, in place of the results that were on show."""
        image, place, name = derived.image, Place.of(self.layer), f"{self.layer.name} {derived.name}"
        if image.shape[0] == 1 and self.frame_axis == 0:  # Without a frame axis it shows at every frame.
            image, place = image[0], place.only(range(1, place.ndim))
        arguments = {"name": name, "metadata": derived.metadata, **place.arguments()}
        if not self.is_labels:
            display = look_of(self.layer)
            layer = Image(image, **arguments, **display)
        else:
            layer = (
                Image(image, rgb=False, contrast_limits=(0, 1), **arguments)
                if derived.blended
                else Labels(image, **arguments)
            )
        self.release_slider()
        shown = show_result(self.viewer, layer, [self.layer], above=[self.layer])
        self._results = {old: in_step for old, in_step in self._results.items() if old in self.viewer.layers}
        for old in self._results:
            if old.visible and old is not shown:
                old.visible = False
        self._results[shown] = derived.in_step
        if not derived.in_step and shown.ndim == self.layer.ndim and self.is_open:
            self._series = shown, None if derived.blended else np.asarray(derived.metadata["frames"])
            shown.events.visible.connect(self.release_slider)
            self._set_slider(0)
            # So that playback loops over this result alone.
            dims, ends = self.viewer.dims, sorted(map(self._position, (0, image.shape[self.frame_axis] - 1)))
            if ends[0] < ends[1]:
                before = dims.range[self._slider]
                dims.set_range(self._slider, (*ends, before.step))
                self._ranges = before, dims.range[self._slider]

    @property
    def _slider(self) -> int:
        return int(self.viewer.dims.ndim - self.layer.ndim + self.frame_axis)

    def _position(self, frame: int) -> float:
        return position_of_frame(self.layer, self.viewer.layers.extent.units, self.frame_axis, frame)

    def _index(self, axis: int) -> int:
        return frame_at(self.layer, self.viewer.dims.point, self.viewer.layers.extent.units, axis)

    def _set_slider(self, frame: int) -> None:
        if self.is_open:
            self.viewer.dims.set_point(self._slider, self._position(frame))
