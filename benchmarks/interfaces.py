"""The same jobs through the widgets, and the cost of starting."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.registration_speed import GREY, RGB, SMALL, VOLUME, landmarks, texture
from benchmarks.timing import milliseconds, row, seconds, table
from napari_supple import data


def widgets():
    import napari
    from qtpy.QtWidgets import QApplication

    table("Button to result layers, drawing included", "Widget", "Input", "Time")

    def press(widget):
        widget.run()
        while widget.job.busy:
            QApplication.processEvents()
            time.sleep(0.001)
        assert widget.result is not None, widget.details.text()

    def measure(viewer, title, name):
        _, widget = viewer.window.add_plugin_dock_widget("napari-supple", title)
        row(title, name, milliseconds(seconds(partial(press, widget), 3)))
        viewer.close()

    for name, shape, *kind in (SMALL, RGB, GREY, VOLUME):
        viewer = napari.Viewer()
        for points in landmarks(shape, 50):
            viewer.add_image(texture(shape, *kind))
            viewer.add_points(points)
        measure(viewer, "Register with landmarks", name)
    for n_frames in (180, 2000):
        viewer = napari.Viewer()
        viewer.add_image(data.heart(n_frames=n_frames, size=256).stack)
        measure(viewer, "Embed and denoise stack", f"{n_frames} x 256² uint16")


def starting():
    table("Starting, in a new process", "Command", "Time")
    supple = Path(sys.executable).with_stem("supple")
    with tempfile.TemporaryDirectory() as folder:
        demo = [supple, "demo", "-o", folder, "--overwrite"]
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": folder}
        for name, command, environment in (
            ("`import napari_supple`", [sys.executable, "-c", "import napari_supple"], None),
            ("`import scipy.ndimage`, for scale", [sys.executable, "-c", "import scipy.ndimage"], None),
            ("`supple --help`", [supple, "--help"], None),
            ("`supple demo -o DIR`", demo, None),
            ("the same, first ever run (compiles a kernel)", demo, empty_cache),
        ):
            start = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
            row(name, milliseconds(seconds(start, 1 if environment else 3, warm=not environment)))
