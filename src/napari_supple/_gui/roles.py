"""Which axes of a layer are space, time and channel."""

from collections.abc import Sequence

from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QWidget

from napari_supple._gui.layer_adapter import Place
from napari_supple._workflows.workbench.geometry import ROLES

_LABELS = {"t": "time", "time": "time", "frame": "time", "c": "channel", "ch": "channel", "channel": "channel"}
_LABELS |= dict.fromkeys("zyx", "space")
_MOST_CHANNELS = 4


def guess_roles(place: Place, shape: Sequence[int], most_space: int = 3) -> tuple[str, ...]:
    """Labels and units decide. Of the other axes a short one is channels, and the last few are space."""
    roles = [
        "time" if place.is_time(axis) else _LABELS.get(label.lower()) for axis, label in enumerate(place.axis_labels)
    ]
    if sum(role in (None, "space") for role in roles) < 2:
        roles = [None] * place.ndim
    wanted = 2 if any(role == "time" for role in roles[-3:]) and "space" not in roles[:-3] else most_space
    open_axes = [axis for axis, role in enumerate(roles) if role in (None, "space")]
    long_axes = [axis for axis in open_axes if roles[axis] or shape[axis] > _MOST_CHANNELS]
    space = (long_axes if len(long_axes) >= 2 else open_axes[-2:])[-wanted:]
    return tuple(
        "space" if axis in space else role if role in ROLES[1:] else "time" if axis in long_axes else "channel"
        for axis, role in enumerate(roles)
    )


class RolesEditor(QWidget):
    """A drop-down list for each axis."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[QComboBox] = []
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(box.currentText() for box in self.boxes)

    def set_roles(self, roles: Sequence[str], shape: Sequence[int] = ()) -> None:
        while len(self.boxes) > len(roles):
            self.boxes.pop().deleteLater()
        while len(self.boxes) < len(roles):
            self.boxes.append(box := QComboBox())
            box.addItems(ROLES)
            box.setMinimumWidth(40)
            box.activated.connect(self.edited)
            self._layout.addWidget(box)
        for axis, (box, role) in enumerate(zip(self.boxes, roles, strict=True)):
            box.setCurrentText(role)
            length = f", of length {shape[axis]}" if shape else ""
            box.setToolTip(f"Axis {axis}{length}. Every time point and channel is warped alike.")
