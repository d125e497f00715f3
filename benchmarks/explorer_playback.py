"""What the explorer adds to each step of napari's slider. Needs a display."""

import time

import napari
import numpy as np
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from benchmarks.timing import milliseconds, row, table
from napari_supple import data
from napari_supple._gui.stack.widget import StackWidget


def playback(count=10_000):
    table(f"Playback of {count:,} frames", "Shown", "Median step", "Slowest of 100")
    viewer = napari.Viewer()
    viewer.add_image(data.heart(n_frames=count, size=32).stack)
    widget = StackWidget(viewer)
    viewer.window.add_dock_widget(widget)

    def play(name):
        QTest.qWait(500)
        times = []
        for frame in range(100):
            start = time.perf_counter()
            viewer.dims.set_current_step(0, frame)
            QApplication.processEvents()
            times.append(time.perf_counter() - start)
        row(name, milliseconds(np.median(times)), milliseconds(max(times)))

    play("napari alone")
    widget.run()
    while widget.job.busy:
        QTest.qWait(50)
    for name in ("Residual", "Time", "Matrix"):
        widget.explorer.views.beneath.setCurrentText(name)
        play(f"{count:,} dots, and the {name.lower()} plot")
    viewer.close()
