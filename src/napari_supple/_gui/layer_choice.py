"""Drop-down lists of layers."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import ComboBox
from napari.layers import Layer
from napari.viewer import ViewerModel
from qtpy.QtWidgets import QComboBox

from napari_supple._compute.core.errors import InputError
from napari_supple._gui.result_layers import is_result

_REFERENCE_NAME = re.compile(r"(?<![a-z])(ref|reference|fixed|target|baseline)(?![a-z])", re.IGNORECASE)
_MOVING_NAME = re.compile(r"(?<![a-z])(mov|moving|source|follow-?up)(?![a-z])", re.IGNORECASE)


def as_reference(layers: Sequence[Layer]) -> Layer:
    """By name if the names tell, or else the lowest."""
    return max(
        layers,
        key=lambda layer: bool(_REFERENCE_NAME.search(layer.name)) - bool(_MOVING_NAME.search(layer.name)),
    )


def as_moving(layers: Sequence[Layer]) -> Layer:
    reference = as_reference(layers)
    others = [layer for layer in layers if layer != reference] or layers
    return max(others, key=lambda layer: bool(_MOVING_NAME.search(layer.name)))


def as_stack(layers: Sequence[Layer]) -> Layer:
    """The topmost that has frames."""
    return max(reversed(layers), key=lambda layer: layer.ndim > 2)


class LayerChoice(ComboBox):
    """The viewer's layers of some kinds. It follows `guess` until the user has chosen.

    If it is `nullable`, a chosen layer that is removed leaves it empty: guessing again could misplace work.
    """

    def __init__(
        self,
        viewer: ViewerModel,
        kind: type[Layer] | tuple[type[Layer], ...],
        guess: Callable[[Sequence[Layer]], Layer | None],
        **options: Any,
    ) -> None:
        self._viewer, self._kind, self._guess, self._settled = viewer, kind, guess, False
        self.nullable = options.get("nullable", False)
        super().__init__(choices=lambda _: [(layer.name, layer) for layer in self._layers()], **options)
        # A long layer name must not widen the dock.
        self.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.native.setMinimumContentsLength(10)
        self.changed.connect(self.settle)
        self.refresh()

    def refresh(self) -> None:
        layers, previous = self._layers(), self.value
        self._settled &= previous in layers or self.nullable
        candidates = [layer for layer in layers if not is_result(layer)]
        with self.changed.blocked():
            self.reset_choices()
            if self._settled:  # magicgui tells choices apart by name, and so loses a renamed one.
                self.value = previous if previous in layers else None
            elif candidates:
                self.value = self._guess(candidates)
        if self.value != previous:
            settled = self._settled
            self.changed.emit(self.value)
            self._settled = settled

    def layer(self) -> Layer:
        if self.value is None:
            kind = f"{self._kind.__name__} layer" if isinstance(self._kind, type) else "layer"
            raise InputError(f"{self.label}: no {kind} is chosen. Add or choose one first.")
        return self.value

    def settle(self) -> None:
        """Stop guessing, as if the user had chosen."""
        self._settled = True

    def unsettle(self) -> None:
        self._settled = False

    def _layers(self) -> list[Layer]:
        return [layer for layer in self._viewer.layers if isinstance(layer, self._kind)]
