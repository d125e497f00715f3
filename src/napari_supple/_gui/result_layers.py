"""Putting results in the viewer without harming the user's layers."""

from typing import Any

from napari.layers import Image, Layer
from napari.viewer import ViewerModel

_MARK = "supple_result"
_KEPT_ON_REPLACING = ("opacity", "blending")


def is_result(layer: Layer) -> bool:
    return _MARK in layer.metadata


def display_settings(layer: Image) -> dict[str, Any]:
    """Arguments that make a new layer look like this one."""
    settings = {name: getattr(layer, name) for name in ("rgb", "contrast_limits", "gamma", "blending", "opacity")}
    return settings if layer.rgb else settings | {"colormap": layer.colormap}


class ResultSlot:
    """One result of a widget. A new run replaces the last, unless that was renamed, edited, or is in use as input."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer

    def clear(self, name: str, inputs: list[Layer]) -> Layer | None:
        """Remove the replaceable result called `name`, and return it."""
        for layer in list(self._viewer.layers):
            if layer.metadata.get(_MARK) == (name, layer.name) and layer not in inputs:
                self._viewer.layers.remove(layer)
                return layer
        return None

    def show(self, layer: Layer, inputs: list[Layer], *, above: list[Layer] | None = None) -> None:
        """Insert just `above` the given layers, or on top. The selection stays, and so does its tool."""
        layers, name = self._viewer.layers, layer.name
        selected = list(layers.selection)
        if (old := self.clear(name, inputs)) is not None:
            for setting in _KEPT_ON_REPLACING:
                setattr(layer, setting, getattr(old, setting))
        below = [layers.index(other) for other in above or [] if other in layers]
        layers.insert(max(below) + 1 if below else len(layers), layer)
        layer.metadata[_MARK] = (name, layer.name)
        layer.events.data.connect(_keep)
        if selected := [other for other in selected if other in layers]:
            layers.selection.active = selected[0]


def _keep(event: Any) -> None:
    event.source.metadata[_MARK] = None
