"""Putting results in the viewer without harming the user's layers."""

from collections.abc import Sequence
from typing import Any

from napari.layers import Image, Labels, Layer, Points, Shapes
from napari.viewer import ViewerModel

from napari_supple._gui.layer_adapter import PLACEMENT, Place, levels_of

_MARK = "supple_result"


_NOT_LOOKS = {
    *PLACEMENT,
    *("name", "metadata", "visible", "multiscale", "locked_data_level", "properties", "property_choices"),
    *("plane", "depiction", "experimental_clipping_planes"),
}
_EDITS = "data", "paint", "features", *PLACEMENT[:-1]


def mark_as_result(layer: Layer) -> None:
    layer.metadata[_MARK] = None


def is_result(layer: Layer) -> bool:
    return _MARK in layer.metadata


def look_of(layer: Layer) -> dict[str, Any]:
    """The display settings and features that a result made from `layer` should start with."""
    return {name: value for name, value in layer.as_layer_data_tuple()[1].items() if name not in _NOT_LOOKS}


def insert_above(viewer: ViewerModel, layer: Layer, others: Sequence[Layer | None]) -> None:
    """Just above the `others`, or on top, leaving the selection and its tool as they are."""
    layers, selected = viewer.layers, viewer.layers.selection.active
    below = [layers.index(other) for other in others if other is not None and other in layers]
    layers.insert(max(below) + 1 if below else len(layers), layer)
    if selected is not None:
        layers.selection.active = selected


def show_result(viewer: ViewerModel, layer: Layer, inputs: Sequence[Layer], *, above: Sequence[Layer] = ()) -> Layer:
    """Add `layer` just `above` the given ones, or on top, and return the layer that shows it.

    The last result of that name is updated instead, unless it was renamed or edited, or is one of the `inputs`.
    It is never removed: removing a layer stalls napari.
    """
    name = layer.name
    for old in viewer.layers:
        if old.metadata.get(_MARK) == (name, old.name) and old not in inputs and _layout(old) == _layout(layer):
            _update(old, layer)
            old.metadata[_MARK] = (name, old.name)  # The update counted as an edit.
            return old
    insert_above(viewer, layer, above)
    layer.metadata[_MARK] = (name, layer.name)
    for edit in set(_EDITS) & set(layer.events):
        layer.events[edit].connect(_keep)
    return layer


def _layout(layer: Layer) -> object:
    """What must agree for one layer to take another's data."""
    if isinstance(layer, Image | Labels):
        return type(layer), layer.ndim, layer.multiscale, [(level.shape, level.dtype) for level in levels_of(layer)]
    return type(layer), layer.ndim, isinstance(layer, Shapes) and tuple(layer.shape_type)


def _update(old: Layer, new: Layer) -> None:
    """Display settings stay as the user left them."""
    old.data = list(new.data) if new.multiscale else new.data
    if not old.visible:
        old.visible = True
    old.metadata.update(new.metadata)
    Place.of(new).put(old)
    if isinstance(new, Points | Shapes) and len(new.data):
        old.selected_data = set()
        old.features, old.face_color = new.features, new.face_color
        if isinstance(new, Points):
            old.size = new.size


def _keep(event: Any) -> None:
    mark_as_result(event.source)
