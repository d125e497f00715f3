"""Remake the workbench's pictures from the generated samples. Needs a display of at least 1366x768."""

import os
import tempfile
from pathlib import Path

import napari
from qtpy.QtGui import QPainter
from qtpy.QtTest import QTest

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
    if window := dock.canvases.window:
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
