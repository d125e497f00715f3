"""Starting napari for `supple demo`."""

import os
import sys
from typing import Any

from napari_supple._compute.core.errors import InputError

_PLUGIN = "napari-supple"


def open_demo(viewer: Any, sample: str) -> Any:
    """Load a sample into `viewer`, dock the widget that goes with it, and return that."""
    viewer.open_sample(_PLUGIN, sample)
    name = "Register with landmarks" if sample in ("sections", "volumes") else "Embed and denoise stack"
    widget = viewer.window.add_plugin_dock_widget(_PLUGIN, name)[1]
    if name == "Register with landmarks":
        widget.adopt()
    return widget


def run_demo(sample: str) -> None:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise InputError("There is no display for napari. `supple demo -o DIR` runs both jobs without one.")
    try:
        from qtpy.QtCore import QTimer
    except ImportError:
        raise InputError('napari needs Qt, which is not installed. Run: pip install "napari[pyside6]"') from None
    import napari

    viewer = napari.Viewer(title="Supple demo")
    open_demo(viewer, str(sample))
    QTimer.singleShot(200, viewer.fit_to_view)  # Once the dock has taken its share of the window.
    napari.run()
