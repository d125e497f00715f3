"""A user at the workbench: Qt mouse and key events, aimed at image pixels."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_supple._gui.layer_adapter import Place

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def settle(dock, seconds=120):
    deadline, calm = time.monotonic() + seconds, 0
    while calm < 3:
        QApplication.processEvents()
        time.sleep(0.002)
        calm = calm + 1 if dock.idle else 0
        assert time.monotonic() < deadline, "The dock never came to rest."


class User:
    def __init__(self, dock):
        self.dock, self.bench = dock, dock.bench
        settle(dock)

    def view(self, side):
        return self.dock.canvases.view(side)

    def canvas(self, side):
        window = self.dock.canvases.window
        return (window.panes[side].canvas if window else self.dock.viewer.window._qt_viewer).canvas.native

    def bring_into_view(self, side, point):
        sight = self.view(side).sight(side)
        sight.look_at(tuple(point), pan=not sight.shows(tuple(point)))
        settle(self.dock)

    def spot(self, side, point):
        viewer = self.view(side).viewer
        affine = Place.of(self.view(side).images[side]).in_viewer(viewer).affine
        world = (affine @ [*point, 1])[:-1][[axis - viewer.dims.ndim for axis in viewer.dims.displayed]]
        y, x = (world - viewer.scene.camera.center[-2:]) * viewer.scene.camera.zoom + np.divide(viewer.canvas.size, 2)
        return QPointF(round(x), round(y))

    def send(self, side, kind, spot, button, buttons):
        canvas = self.canvas(side)
        event = QMouseEvent(kind, spot, canvas.mapToGlobal(spot), button, buttons, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(canvas, event)

    def drag(self, side, start, *stops, on_the_way=lambda: None):
        self.bring_into_view(side, start)
        spots = [self.spot(side, point) for point in (start, *stops)]
        self.send(side, QEvent.Type.MouseMove, spots[0], NONE, NONE)
        self.send(side, QEvent.Type.MouseButtonPress, spots[0], LEFT, LEFT)
        for spot in spots[1:]:
            QTest.qWait(30)  # napari drops moves that follow too closely.
            self.send(side, QEvent.Type.MouseMove, spot, NONE, LEFT)
            QTest.qWait(30)
            settle(self.dock)
            on_the_way()
        self.send(side, QEvent.Type.MouseButtonRelease, spots[-1], LEFT, NONE)
        settle(self.dock)

    def click(self, side, point):
        self.drag(side, point)

    def key(self, side, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.canvas(side), key, modifier)
        settle(self.dock)

    def press(self, what):
        button = self.dock.controls.buttons.get(what, getattr(what, "native", what))
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT, pos=button.rect().center())
        settle(self.dock)
        return self.dock.details.text()

    def apply(self, layer=None):
        if layer is not None:
            self.dock.apply_panel.layer.value = layer
        return self.press(self.dock.job.run_button)

    def click_cell(self, name, column=0):
        table = self.dock.table
        index = table.pairs.index([pair.name for pair in table.pairs.rows].index(name), column)
        table.scrollTo(index)
        cell = table.visualRect(index)
        spot = cell.center()
        spot.setX(cell.left() + 10)
        QTest.mouseClick(table.viewport(), LEFT, pos=spot)
        settle(self.dock)

    def points(self, side):
        return {pair.name: pair.points[side] for pair in self.bench.pairs}
