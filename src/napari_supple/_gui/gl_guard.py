"""Making it safe to remove a layer.

napari then runs its canvas's waiting GL commands without making that canvas's context current. They land in the
context that drew last, such as a side-by-side canvas's, and the next draw can crash the process.
"""

from typing import Any

from napari.qt import QtViewer
from napari.viewer import ViewerModel
from qtpy.QtWidgets import QApplication


def guard_removals(viewer: ViewerModel) -> None:
    """Connecting again does nothing. The guard holds no widget, so it may stay when a dock is closed."""
    viewer.layers.events.removing.connect(_make_context_current)


def _make_context_current(event: Any) -> None:
    for widget in QApplication.allWidgets():
        if isinstance(widget, QtViewer) and widget.viewer.layers is event.source:
            widget.canvas.native.makeCurrent()
