"""Putting results in the viewer without harming the user's layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from napari.layers import Image, Layer, Points
from napari.viewer import ViewerModel

from napari_supple._gui.layer_adapter import Place, copy_place, levels_of

_MARK = "supple_result"


def is_result(layer: Layer) -> bool:
    return _MARK in layer.metadata


@dataclass(frozen=True, eq=False)
class Source:
    """An Image layer as it was when a job started. Its results are named, placed and displayed after this."""

    layer: Image
    name: str
    place: Place
    display: dict[str, Any]

    @classmethod
    def of(cls, layer: Image) -> "Source":
        settings = ["rgb", "contrast_limits", "gamma", "blending", "opacity", *["colormap"] * (not layer.rgb)]
        return cls(layer, layer.name, Place.of(layer), {name: getattr(layer, name) for name in settings})


def show_result(viewer: ViewerModel, layer: Layer, inputs: list[Layer], *, above: Sequence[Layer] = ()) -> None:
    """Add `layer` just `above` the given ones, or on top, leaving the selection and its tool as they are.

    The last result of that name is updated instead, unless it was renamed or edited, or is one of the `inputs`.
    It is never removed: removing layers makes napari stall, and with some GL drivers crash.
    """
    layers, name = viewer.layers, layer.name
    for old in layers:
        if old.metadata.get(_MARK) == (name, old.name) and old not in inputs and _layout(old) == _layout(layer):
            _update(old, layer)
            old.metadata[_MARK] = (name, old.name)  # The update counted as an edit.
            return
    if not len(layer.data):
        return
    selected = layers.selection.active
    below = [layers.index(other) for other in above if other in layers]
    layers.insert(max(below) + 1 if below else len(layers), layer)
    layer.metadata[_MARK] = (name, layer.name)
    layer.events.data.connect(_keep)
    if selected is not None:
        layers.selection.active = selected


def _layout(layer: Layer) -> object:
    """What must agree for one layer to take another's data."""
    if isinstance(layer, Image):
        return layer.rgb, layer.multiscale, [(level.shape, level.dtype) for level in levels_of(layer)]
    return layer.ndim


def _update(old: Layer, new: Layer) -> None:
    """Display settings stay as the user left them."""
    old.data, old.visible = list(new.data) if new.multiscale else new.data, True
    old.metadata.update(new.metadata)
    copy_place(new, old)
    if isinstance(new, Points) and len(new.data):
        old.features, old.size, old.face_color = new.features, new.size, new.face_color
        old.selected_data = set()


def _keep(event: Any) -> None:
    event.source.metadata[_MARK] = None
