"""The Align tab."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import ComboBox, SpinBox
from napari.layers import Image, Labels, Layer, Points
from qtpy.QtWidgets import QMenu, QPushButton, QVBoxLayout, QWidget

from napari_supple import io
from napari_supple._compute.alignment.align import align_stack
from napari_supple._compute.alignment.apply import warp_stack, warp_stack_points
from napari_supple._compute.alignment.result import MODEL_CHOICES, TEMPLATE_CHOICES, Alignment
from napari_supple._compute.alignment.summary import summarise
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import apply_affine
from napari_supple._compute.transforms.transform import Transform
from napari_supple._gui.dialogs import ask_to_open, ask_to_save
from napari_supple._gui.dock import form, row
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.layer_choice import LayerChoice
from napari_supple._gui.result_layers import look_of, show_result
from napari_supple._gui.stack.frames import Frames
from napari_supple._gui.stack.plots import Curves
from napari_supple._gui.stack.repeating import Run
from napari_supple._workflows.summaries import describe_alignment, unit_of

if TYPE_CHECKING:
    from napari_supple._gui.stack.widget import StackWidget

_TRANSFORMS: dict[str, str | None] = {"Supple transforms (*.json)": None}
_CENTRAL = -1


class AlignTab(QWidget):
    """`transforms` are those of `source`, one a frame."""

    def __init__(self, dock: "StackWidget") -> None:
        super().__init__()
        self._dock, self._viewer = dock, dock.viewer
        self.model = ComboBox(
            choices=MODEL_CHOICES,
            label="Model",
            tooltip="The most freedom that a frame gets. auto also stills a heartbeat; rigid keeps it.",
        )
        self.template = ComboBox(
            choices=TEMPLATE_CHOICES,
            label="Match to",
            tooltip="The mean suits a movie, and neighbours serial sections.",
        )
        self.reference = SpinBox(
            value=_CENTRAL, min=_CENTRAL, max=10**7, label="Reference", tooltip="The frame that stays as it is."
        )
        self.reference.native.setSpecialValueText("central frame")
        self.other = LayerChoice(
            dock.viewer,
            (Image, Labels, Points),
            lambda _: None,
            nullable=True,
            label="Also move",
            tooltip="Another channel, labels or points of the same frames.",
        )
        self.job = dock.new_job("Align", self._align)
        self.motion = Curves("motion", "How far each frame had moved. Bend is what shift and turn do not explain.")
        self.apply, self.denoise, more = QPushButton("Move it"), QPushButton("Denoise…"), QPushButton("More")
        self.apply.setToolTip("Give that layer's frames the same transforms.")
        self.denoise.setToolTip("Go on to denoise the aligned stack.")
        self.menu = menu = QMenu(more)
        more.setMenu(menu)
        dock.add_entry(menu, "Save transforms…", self._save)
        dock.add_entry(menu, "Open transforms…", self._open)
        self.source: Frames | None = None
        self.transforms: Sequence[Transform] = ()
        self._aligned: Layer | None = None

        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 4, 2, 0)
        options, buttons = form([self.model, self.template, self.reference]), row(self.apply, self.denoise, more)
        for widget in (options, self.job.native, self.motion, form([self.other]), buttons):
            layout.addWidget(widget)
        layout.addStretch(1)
        self.apply.clicked.connect(self._ask_to_apply)
        self.denoise.clicked.connect(self._go_to_denoising)
        self.apply.setEnabled(False)
        self.denoise.setEnabled(False)

    def _options(self) -> dict[str, Any]:
        reference = None if self.reference.value == _CENTRAL else self.reference.value
        return {"model": self.model.value, "template": self.template.value, "reference": reference}

    def run(self) -> Run:
        choice = self._dock.choice
        source, axes = choice.frames(), {"channel_axis": choice.stated_channel_axis}
        return source.layer, self._options() | axes | {
            "frame_axis": source.axis,
            "mask": choice.region.value is not None,
        }

    def _align(self) -> None:
        choice = self._dock.choice
        source, keywords = choice.frames(), self._options()
        if choice.region.value is not None:
            mask, others = choice.mask_of(choice.region.value, source.layer, source.axis), source.channel_axes
            keywords["mask"] = mask.any(axis=tuple(k - 1 for k in others if k <= mask.ndim))
        keywords |= {"grid": source.grid, "channel_axis": source.channel_axes or None}
        keywords["order"] = int(not isinstance(source.layer, Labels))

        def show(alignment: Alignment) -> None:
            self._take(source, alignment.transforms, alignment.stack)
            self._dock.say(*describe_alignment(alignment))

        self.job.start(lambda progress: align_stack(source.read(progress), progress=progress, **keywords), show)

    def _take(self, source: Frames, transforms: Sequence[Transform], aligned: Any) -> None:
        self.source, self.transforms = source, transforms
        self._aligned = self._add(source, aligned)
        grid = source.grid
        shifts, turns, bends = summarise(transforms, grid)
        columns = dict(zip("zyx"[-grid.ndim :], shifts.T, strict=True)) | {"turn (°)": turns, "bend": bends}
        moved = {name: values for name, values in columns.items() if len(name) == 1 or np.abs(values).max() > 1e-6}
        self.motion.show_curves(np.column_stack(list(moved.values())), list(moved), f"motion ({unit_of(grid)})")
        self.apply.setEnabled(True)
        self.denoise.setEnabled(isinstance(source.layer, Image))

    def _add(self, source: Frames, aligned: Any) -> Layer:
        return show_result(self._viewer, source.result(aligned, "aligned"), [source.layer], above=[source.layer])

    def _warp(self, frames: Frames, transforms: Sequence[Transform], progress: Any) -> Any:
        options = {"channel_axis": frames.channel_axes or None, "order": int(not isinstance(frames.layer, Labels))}
        grid = frames.grid if frames.grid.shape != getattr(transforms[0].moving_grid, "shape", None) else None
        return warp_stack(frames.read(progress), transforms, grid=grid, progress=progress, **options)  # type: ignore[arg-type]

    def _ask_to_apply(self) -> None:
        self._dock.attempt(self._apply)

    def _apply(self) -> None:
        layer, source = self.other.layer(), self.source
        assert source is not None
        if isinstance(layer, Points):
            show_result(self._viewer, self._moved_points(layer, source), [layer])
            return
        if layer.ndim <= len(source.space):
            raise InputError(f"Layer '{layer.name}' has no frame axis.")
        frames = Frames.of(layer, source.axis if layer.ndim == source.place.ndim else 0)
        self.job.start(partial(self._warp, frames, self.transforms), partial(self._add, frames))

    def _moved_points(self, layer: Points, source: Frames) -> Points:
        if layer.ndim < source.place.ndim - source.axis or not len(layer.data):
            raise InputError(f"Layer '{layer.name}' has no points with a frame number.")
        to_stack, space = Place.of(layer).into(source.place), list(source.space)
        grid, indices = self.transforms[0].moving_grid or source.grid, apply_affine(to_stack, layer.data)
        rows = np.column_stack([np.rint(indices[:, source.axis]), grid.to_world(indices[:, space])])
        steps = np.zeros_like(indices)
        steps[:, space] = grid.to_index(warp_stack_points(rows, self.transforms)[:, 1:]) - indices[:, space]
        moved = layer.data + steps @ np.linalg.pinv(to_stack[:-1, :-1]).T
        return Points(moved, name=f"{layer.name} aligned", **look_of(layer) | Place.of(layer).arguments())

    def _go_to_denoising(self) -> None:
        if self.source and self._aligned in self._viewer.layers:
            self._dock.choice.stack.value = self._aligned
            self._dock.choice.frame_axis.value = self.source.axis
            self._dock.tabs.setCurrentWidget(self._dock.denoising)

    def _save(self) -> str | None:
        if not self.transforms:
            raise InputError("Align a stack first.")
        if not (chosen := ask_to_save(self, "Save transforms", _TRANSFORMS)):
            return None
        io.write_transform(chosen[0], self.transforms)
        return f"Saved {chosen[0].name}."

    def _open(self) -> None:
        source = self._dock.choice.frames()
        if path := ask_to_open(self, "Open transforms", _TRANSFORMS):
            transforms = io.read_transforms(path)
            self.job.start(partial(self._warp, source, transforms), partial(self._take, source, transforms))
