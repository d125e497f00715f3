"""The small plots under the scatter plot."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QRectF, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QGraphicsItem

from napari_supple._compute.core.arrays import Floats
from napari_supple._gui.plots import BLUE, GREY, ORANGE, Plot

_HEIGHT = 96


def keep_drawn(*items: QGraphicsItem) -> None:
    """So that a marker that moves over thousands of points does not have them drawn again."""
    for item in items:
        item.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)


class _SmallPlot(Plot):
    frame_clicked = Signal(int)

    def __init__(self, bottom: str, left: str, tooltip: str) -> None:
        super().__init__(bottom, left, _HEIGHT)
        self.setMaximumHeight(3 * _HEIGHT // 2)
        self.setToolTip(tooltip)
        self.hideButtons()
        self.setMouseEnabled(False, False)
        self.getAxis("bottom").showLabel(False)


class ResidualCurve(_SmallPlot):
    def __init__(self) -> None:
        super().__init__("axes", "residual", "What 1, 2, ... axes miss of the distances. The star marks the elbow.")
        self.getAxis("bottom").setTickSpacing(levels=[(1, 0)])
        self.line = self.plot(pen=GREY, symbol="o", symbolSize=6, symbolPen=None, symbolBrush=BLUE)
        self.elbow = self.plot(pen=None, symbol="star", symbolSize=15, symbolPen=None, symbolBrush=ORANGE)

    def show_curve(self, curve: Floats, n_axes: int) -> None:
        self.line.setData(np.arange(1, len(curve) + 1), curve)
        self.elbow.setData([n_axes], [curve[n_axes - 1]])
        self.setYRange(0, max(curve.max(), 1e-6), padding=0.15)


class _FramePlot(_SmallPlot):
    """Frames run from left to right, a line marks the current one, and a click goes to another."""

    def __init__(self, left: str, tooltip: str) -> None:
        super().__init__("frame", left, f"{tooltip} Click to show a frame.")
        self.now = pg.InfiniteLine(pen=ORANGE)
        self.now.setZValue(1)
        self.addItem(self.now, ignoreBounds=True)
        self.scene().sigMouseClicked.connect(self._pick)

    def mark(self, frame: int) -> None:
        self.now.setValue(frame)

    def _pick(self, event: pg.GraphicsScene) -> None:
        self.frame_clicked.emit(round(self.getViewBox().mapSceneToView(event.scenePos()).x()))


class TimeCourse(_FramePlot):
    def __init__(self) -> None:
        super().__init__("", "The two plotted coordinates against time, each stretched to fit: across above, up below.")
        self.getAxis("left").showLabel(False)
        self.lines = [pg.PlotCurveItem(pen=colour, connect="finite") for colour in (GREY, BLUE)]
        for line in self.lines:
            self.addItem(line)
        keep_drawn(*self.lines)

    def show_courses(self, points: Floats, names: tuple[str, str]) -> None:
        for line, values, level in zip(self.lines, points.T, (1.1, 0), strict=True):
            low, high = np.nanmin(values), np.nanmax(values)
            line.setData((values - low) / ((high - low) or 1) + level)
        self.getAxis("left").setTicks([[(1.6, names[0]), (0.5, names[1])]])


class Curves(_FramePlot):
    """Named values against time."""

    drawn = Signal()

    def __init__(self, left: str, tooltip: str) -> None:
        super().__init__(left, tooltip)
        self.setMinimumHeight(2 * _HEIGHT)
        self.setMaximumHeight(3 * _HEIGHT)
        self.getAxis("bottom").showLabel(True)
        self.lines: list[pg.PlotCurveItem] = []
        self.addLegend(offset=(2, 2), colCount=3, verSpacing=-6, labelTextColor=GREY)

    def show_curves(self, columns: Floats, names: Sequence[str], left: str | None = None) -> None:
        while self.lines:
            self.removeItem(self.lines.pop())
        for values, name, colour in zip(columns.T, names, (GREY, BLUE, "#59a14f", "#b07aa1", "#e15759"), strict=False):
            self.lines.append(pg.PlotCurveItem(values, pen=colour, name=name, connect="finite"))
            self.addItem(self.lines[-1])
        keep_drawn(*self.lines)
        if left:
            self.getAxis("left").setLabel(left)
        self.show()
        self.drawn.emit()


class DistanceMatrix(_FramePlot):
    def __init__(self) -> None:
        super().__init__("frame", "The distance between every two frames; dark is alike. Stripes are a repeat.")
        self.invertY()
        self.picture = pg.ImageItem(colorMap=pg.colormap.get("viridis"), autoDownsample=True)
        self.addItem(self.picture)

    def show_matrix(self, matrix: Floats | None, n_frames: int) -> None:
        if matrix is None:
            self.picture.clear()
        else:
            levels = 0, float(np.nanmax(matrix)) or 1
            self.picture.setImage(matrix, levels=levels, rect=QRectF(-0.5, -0.5, n_frames, n_frames))
        self.setRange(xRange=(-0.5, n_frames - 0.5), yRange=(-0.5, n_frames - 0.5), padding=0)
