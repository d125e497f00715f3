"""The Denoise tab."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox
from napari.layers import Image, Labels, Layer, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMenu, QPushButton, QSlider, QVBoxLayout, QWidget

from napari_supple import io
from napari_supple._compute.core.arrays import Floats, ImageLike, working_dtype
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import affine_from
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.denoising.denoise import denoise_stack
from napari_supple._compute.denoising.estimate import estimate_noise
from napari_supple._compute.denoising.noise_model import Noise
from napari_supple._compute.denoising.preview import preview_denoising
from napari_supple._gui.background import Latest
from napari_supple._gui.dialogs import ask_to_save
from napari_supple._gui.dock import form, labelled, row, text_label
from napari_supple._gui.file_layers import layer_image
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.layer_choice import LayerChoice
from napari_supple._gui.result_layers import show_result
from napari_supple._gui.sight import Sight
from napari_supple._gui.stack.frames import Frames
from napari_supple._gui.stack.plots import Curves
from napari_supple._gui.stack.repeating import Run
from napari_supple._workflows.time_curves import time_curve

if TYPE_CHECKING:
    from napari_supple._gui.stack.widget import StackWidget

_STEPS_PER_DOUBLING = 4
_PREVIEW_SIDE = 192
_PREVIEW_DEPTH = 8


@dataclass(frozen=True, eq=False)
class Denoised:
    """Frames before and after, and where they lie: all of the stack, or a preview's part of it."""

    source: Frames
    before: ImageLike
    after: ImageLike
    noise: Noise
    part: Place | None = None


class DenoiseTab(QWidget):
    def __init__(self, dock: "StackWidget") -> None:
        super().__init__()
        self._dock, self._viewer = dock, dock.viewer
        self.quality = ComboBox(choices=("best", "fast"), label="Quality", tooltip="Fast suits a first look.")
        self.strength = QSlider(Qt.Orientation.Horizontal)
        self.strength.setRange(-2 * _STEPS_PER_DOUBLING, 2 * _STEPS_PER_DOUBLING)
        self.strength.setTracking(False)
        self.strength.setToolTip("The middle is automatic. Left puts some noise back; right smooths more.")
        self.strength_text, self.noise_text = text_label(), text_label()
        self.strength_text.setFixedWidth(44)
        self.rician = CheckBox(text="Remove Rician bias", tooltip="For magnitude MRI, where noise brightens the dark.")
        self.showing = ComboBox(
            choices=("after", "before", "removed"), label="Show", tooltip="What was removed should show no anatomy."
        )
        self.region = LayerChoice(
            dock.viewer,
            (Shapes, Labels),
            lambda layers: layers[-1] if isinstance(layers[-1], Shapes) else None,
            nullable=True,
            label="Time curve of",
            tooltip="Draw a shape or paint labels, to compare their mean brightness before and after.",
        )
        self.curves = Curves("mean", "The region's mean before, in grey, and after, in blue.")
        self.preview, more = QPushButton("Preview"), QPushButton("More")
        self.preview.setToolTip("Denoise a few frames around this one, in the middle of the view.")
        self.job = dock.new_job("Denoise", self._denoise)
        self.menu = QMenu(more)
        more.setMenu(self.menu)
        self.result: Denoised | None = None
        self._layers: dict[str, Layer] = {}
        self._curve_runner = Latest(self, dock.complain)

        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 0)
        strength = row(self.strength, self.strength_text, stretch=0)
        layout.addWidget(labelled([("Quality", self.quality.native), ("Strength", strength), ("", self.rician.native)]))
        for widget in (row(self.preview, more), self.job.native, form([self.showing, self.region]), self.noise_text):
            layout.addWidget(widget)
        layout.addWidget(self.curves)
        layout.addStretch(1)
        self.preview.clicked.connect(self._ask_for_preview)
        for changed in (self.strength.valueChanged, self.quality.changed, self.rician.changed):
            changed.connect(self._follow_options)
        self.showing.changed.connect(self._show)
        self.region.changed.connect(self._follow_region)
        self._watched: Layer | None = None
        self._follow_options()

    def _options(self) -> dict[str, Any]:
        strength = round(2 ** (self.strength.value() / _STEPS_PER_DOUBLING), 2)
        return {"quality": self.quality.value, "strength": strength, "rician": self.rician.value}

    def run(self) -> Run:
        source, metric = self._source(), self._dock.choice.metric.value
        known = {"frame_axis": source.axis, "metric": metric, "embedding": self._dock.embedding is not None}
        return source.layer, self._options() | known | {"channel_axis": self._dock.choice.stated_channel_axis}

    def _source(self) -> Frames:
        source = self._dock.choice.frames()
        if not isinstance(source.layer, Image):
            raise InputError(f"Layer '{source.name}' holds labels, which have no noise. Choose an Image layer.")
        if len(source.channels) > 1:
            raise InputError(f"Layer '{source.name}' has {len(source.channels)} axes of channels; denoising takes 1.")
        return source

    def _keywords(self, source: Frames) -> dict[str, Any]:
        neighbours = {"embedding": self._dock.embedding, "metric": self._dock.choice.metric.value}
        return self._options() | neighbours | {"channel_axis": next(iter(source.channel_axes), False)}

    def _known_noise(self, source: Frames) -> Noise | None:
        last = self.result and self.result.source
        same = last and last.array is source.array and (last.axis, last.channels) == (source.axis, source.channels)
        return self.result.noise if self.result and same else None

    def _follow_options(self, _: object = None) -> None:
        strength = self._options()["strength"]
        self.strength_text.setText("auto" if strength == 1 else f"{strength:g}x")
        if self.result and self.result.part:
            self._ask_for_preview()

    def _ask_for_preview(self) -> None:
        self._dock.attempt(self._preview)

    def _preview(self) -> None:
        source = self._source()
        keywords, noise = self._keywords(source), self._known_noise(source)
        sight, shape = Sight(self._viewer, source.layer), source.array.shape
        centre = np.clip(np.rint(sight.centre), 0, np.subtract(shape[: source.layer.ndim], 1)).astype(int).tolist()
        region = []
        for axis in source.space:
            side = _PREVIEW_SIDE if axis in sight.shown else _PREVIEW_DEPTH
            start = max(min(centre[axis] - side // 2, shape[axis] - side), 0)
            region.append(slice(start, min(start + side, shape[axis])))

        def work(progress: Progress) -> Denoised:
            found = preview_denoising(
                source.unread(), centre[source.axis], region=region, noise=noise, progress=progress, **keywords
            )
            starts = [part.start or 0 for part in found.box[1 : source.place.ndim]]
            starts.insert(source.axis, found.box[0].start)
            part = source.place.through(affine_from(np.eye(len(starts)), np.array(starts, float)))
            return Denoised(source, found.noisy, found.denoised, found.noise, part)

        self.job.start(work, self._take)

    def _denoise(self) -> None:
        source = self._source()
        keywords, known = self._keywords(source), self._known_noise(source)
        path, like = None, None
        if not source.fits:  # Shown lazily, each frame would be denoised again whenever it is looked at.
            chosen = ask_to_save(
                self, "The stack is too large for memory: save the result", {"OME-Zarr (*.zarr)": None}
            )
            if chosen is None:
                return
            path, like = chosen[0], layer_image(source.layer)

        def work(progress: Progress) -> Denoised:
            frames = source.read(progress)
            noise = known or estimate_noise(frames, channel_axis=keywords["channel_axis"], progress=progress)
            after = denoise_stack(frames, noise=noise, progress=progress, **keywords)
            if path and like:
                io.write_image(path, replace(like, levels=(np.moveaxis(after, 0, source.axis),)), progress=progress)
                after = np.moveaxis(io.read_image(path).transposed(like.axes).data, source.axis, 0)
            return Denoised(source, frames, after, noise)

        self.job.start(work, self._take)

    def _take(self, result: Denoised) -> None:
        for layer in self._layers.values():
            layer.visible = False
        self.result, self._layers = result, {}
        suffix = "denoising preview" if result.part else "denoised"
        self._add("after", result.source.result(result.after, suffix, result.part))
        self.noise_text.setText(str(result.noise))
        self._show()
        self._follow_region()
        count = len(result.after)
        self._dock.say(
            f"This previews {count} frames. Press Denoise for all." if result.part else f"Denoised {count} frames."
        )

    def _add(self, key: str, layer: Layer) -> None:
        assert self.result is not None
        source = self.result.source.layer
        self._layers[key] = show_result(self._viewer, layer, [source], above=[source, *self._layers.values()])

    def _show(self) -> None:
        if (result := self.result) is None:
            return
        if self.showing.value == "removed" and self._layers.get("removed") not in self._viewer.layers:
            import dask.array as da

            real, reach = working_dtype(result.after.dtype), 3 * result.noise.sigma or 1
            before, after = (
                x if isinstance(x, da.Array) else da.from_array(x, (1, *x.shape[1:]), name=False)
                for x in (result.before, result.after)
            )
            removed, look = before.astype(real) - after.astype(real), {"contrast_limits": (-reach, reach), "gamma": 1}
            self._add("removed", result.source.result(removed, "removed", result.part, **look))
        for key, layer in self._layers.items():
            layer.visible = key == self.showing.value

    def watch(self, region: Layer | None) -> None:
        for layer, verb in ((self._watched, "disconnect"), (region, "connect")):
            if layer is not None:
                getattr(layer.events["data" if isinstance(layer, Shapes) else "paint"], verb)(self._follow_region)
        self._watched = region

    def _follow_region(self, _: object = None) -> None:
        region, result = self.region.value, self.result
        if region is not self._watched:
            self.watch(region)
        self._curve_runner.drop()
        self.curves.hide()
        if region is None or result is None or result.part or not len(region.data):
            return
        try:
            mask = self._dock.choice.mask_of(region, result.source.layer, result.source.axis)
        except InputError as error:
            self._dock.complain(error)
            return

        def work(progress: Progress) -> Floats:
            return np.column_stack([time_curve(frames, mask, progress) for frames in (result.before, result.after)])

        self._curve_runner.ask(work, partial(self.curves.show_curves, names=("before", "after")))
