"""Commands with a shortcut that works in the dock, beside it, and on the landmark layers in napari's canvas."""

from collections.abc import Callable, Sequence

from napari.layers import Points
from qtpy.QtCore import Qt
from qtpy.QtGui import QAction, QKeySequence  # type: ignore[attr-defined]
from qtpy.QtWidgets import QPushButton, QWidget

_KEY = "supple_key"


def command(owner: QWidget, text: str, key: str, tip: str, run: Callable[[], object]) -> QAction:
    """A single key is shown in the text, and every key in the tooltip."""
    action = QAction(f"{text} ({key})" if len(key) == 1 else text, owner)
    action.setShortcut(QKeySequence(key.replace("Enter", "Return")))
    action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    action.setProperty(_KEY, key)
    shown = QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(f"{tip} ({shown})" if key else tip)
    action.triggered.connect(lambda *_: run())
    owner.addAction(action)
    return action


class _ActionButton(QPushButton):
    """napari's theme styles push buttons, which take no default action."""

    def __init__(self, action: QAction) -> None:
        super().__init__(action.text())
        self._action = action
        self.setToolTip(action.toolTip())
        self.setCheckable(action.isCheckable())
        self.clicked.connect(self._trigger)
        action.changed.connect(self._follow)
        self._follow()

    def _trigger(self) -> None:
        self._action.trigger()
        self._follow()

    def _follow(self) -> None:
        self.setEnabled(self._action.isEnabled())
        self.setChecked(self._action.isChecked())


def button_for(action: QAction) -> QPushButton:
    return _ActionButton(action)


def bind_keys(layer: Points, actions: Sequence[QAction], *, bound: bool = True) -> None:
    for action in actions:
        if key := action.property(_KEY):
            layer.bind_key(key, (lambda _, action=action: action.trigger()) if bound else None, overwrite=True)
