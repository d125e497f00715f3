"""Putting results in the viewer without harming the user's layers."""

from collections.abc import Sequence
from typing import Any

from napari.layers import Image, Layer, Points
from napari.viewer import ViewerModel

from napari_supple._gui.layer_adapter import copy_place, levels_of

_MARK = "supple_result"


def is_result(layer: Layer) -> bool:
    return _MARK in layer.metadata


def display_settings(layer: Image) -> dict[str, Any]:
    """Arguments that make a new layer look like this one."""
    settings = {name: getattr(layer, name) for name in ("rgb", "contrast_limits", "gamma", "blending", "opacity")}
    return settings if layer.rgb else settings | {"colormap": layer.colormap}


def show_result(viewer: ViewerModel, layer: Layer, inputs: list[Layer], *, above: Sequence[Layer] = ()) -> None:
    """Add `layer` just `above` the given ones, or on top, leaving the selection and its tool as they are.

    The last result of that name is updated instead, unless it was renamed or edited, or is one of the `inputs`.
    It is never removed: removing layers makes napari stall, and with some GL drivers crash.
    """
    layers, name = viewer.layers, layer.name
    for old in layers:
        if old.metadata.get(_MARK) == (name, old.name) and old not in inputs and _can_hold(old, layer):
            _update(old, layer)
            layer = old
            break
    else:
        if not len(layer.data):
            return
        selected = layers.selection.active
        below = [layers.index(other) for other in above if other in layers]
        layers.insert(max(below) + 1 if below else len(layers), layer)
        layer.events.data.connect(_keep)
        if selected is not None:
            layers.selection.active = selected
    layer.metadata[_MARK] = (name, layer.name)


def _can_hold(old: Layer, new: Layer) -> bool:
    if isinstance(new, Image):
        return [(level.shape, level.dtype) for level in levels_of(old)] == [
            (level.shape, level.dtype) for level in levels_of(new)
        ] and (old.rgb, old.multiscale) == (new.rgb, new.multiscale)
    return bool(old.ndim == new.ndim)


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
