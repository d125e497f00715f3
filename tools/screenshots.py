"""Remake the pictures of the workbench and of the Denoise and Align tabs. Needs a 1366x768 display."""

import os
import tempfile
from pathlib import Path

import napari
import numpy as np
from qtpy.QtGui import QPainter
from qtpy.QtTest import QTest
from scipy import ndimage

from napari_supple import data
from napari_supple._gui.launch import open_demo

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
os.environ["SUPPLE_AUTOSAVE"] = tempfile.mkdtemp()


def wait():
    QTest.qWait(400)
    while not dock.idle:
        QTest.qWait(50)
    QTest.qWait(400)


def shoot(name):
    wait()
    picture = dock.window().grab()
    if hasattr(dock, "canvases") and (window := dock.canvases.window):
        painter = QPainter(picture)
        painter.drawPixmap(0, 0, window.grab())
        painter.end()
    picture.save(str(IMAGES / f"{name}.png"))


viewer = napari.Viewer()
viewer.window.resize(1366, 745)
dock = open_demo(viewer, "sections")
wait()
viewer.fit_to_view()
dock.table.sortByColumn(3, dock.table.horizontalHeader().sortIndicatorOrder().DescendingOrder)
shoot("sections")

dock.tabs.setCurrentIndex(1)
dock.controls.preview_mode.value = "warped"
for name in ("expected error", "deformation grid"):
    dock.judge.boxes[name].setChecked(True)
    wait()
viewer.fit_to_view(layers=[viewer.layers["reference section"]])
shoot("workbench-judging")

dock.tabs.setCurrentIndex(0)
dock.table.sortByColumn(0, dock.table.horizontalHeader().sortIndicatorOrder().AscendingOrder)
following = dock.bench.pairs[9].points[0]
dock.bench.delete(range(9, 40))
dock.controls.pick.trigger()
dock.controls.two_views.trigger()
dock.canvases.window.resize(dock.canvases.window.width(), 745)
wait()
dock.bench.edit(0, added=[following])
shoot("workbench-picking")
dock.shut()
viewer.close()

viewer = napari.Viewer()
viewer.window.resize(1366, 745)
frames, steps = data.heart(n_frames=120).stack, np.arange(120)
drift = 4 * np.column_stack([np.sin(steps / 15), steps / 60 - 1])
viewer.add_image(
    np.array([ndimage.shift(*both, order=0, mode="nearest") for both in zip(frames, drift, strict=True)]), name="heart"
)
dock = viewer.window.add_plugin_dock_widget("napari-supple", "Embed and denoise stack")[1]
dock.tabs.setCurrentWidget(dock.aligning)
dock.aligning.model.value = "rigid"
dock.aligning.job.run_button.native.click()
viewer.fit_to_view()
shoot("align-tab")

dock.aligning.denoise.click()
dock.denoising.job.run_button.native.click()
wait()
viewer.add_shapes([[[102, 60], [105, 63]]], face_color="transparent", edge_color="orange", name="region")
shoot("denoise-tab")
viewer.close()
