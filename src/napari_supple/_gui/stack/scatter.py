"""The scatter plot of the frames, and the gestures on it."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QEvent, QPointF, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QImage, QMouseEvent, QPixmap
from qtpy.QtWidgets import QGraphicsEllipseItem, QGraphicsItem, QLabel

from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels
from napari_supple._gui.plots import GREY, ORANGE, Plot
from napari_supple._gui.stack.plots import keep_drawn
from napari_supple._workflows.exploration import along_line, inside_lasso

TOOLS = {
    "Lasso": "Draw round frames to choose them. Click a dot to show its frame; double-click for an image of any point.",
    "Line": "Draw across a loop or round it, to get the frames on the way as a layer. Shift keeps the line straight.",
    "Turn": "Drag round the middle to turn axes 0 and 1.",
    "Pan": "Drag to move the plot. The wheel zooms.",
}
THUMBNAIL_SIZE = 96
_REACH, _LONGEST_CLICK = 8, 4
"""In screen pixels."""
_SHADES = 64


class Scatter(Plot):
    frame_clicked = Signal(int)
    frame_hovered = Signal(int)
    point_clicked = Signal(float, float)
    lassoed = Signal(object)
    line_drawn = Signal(object)
    turned = Signal(float, bool)
    """Degrees since the last report, and whether the drag is over."""

    def __init__(self) -> None:
        self.tool, self.hovered = "Lasso", -1
        self.points: Floats = np.empty((0, 2))
        self._stroke: list[QPointF] = []
        super().__init__("", "", 190)
        self.setMaximumHeight(900)
        for side in ("bottom", "left"):
            self.getAxis(side).setStyle(showValues=False, tickLength=0)
        self.path, self.dots = pg.PlotCurveItem(), pg.ScatterPlotItem(pen=None)
        self.crosses = pg.ScatterPlotItem(symbol="x", size=11, pen=None, brush="#e15759")
        self.chosen = pg.ScatterPlotItem(pen=pg.mkPen("#ff5fd2"), brush=None)
        self.placed = pg.ScatterPlotItem(symbol="d", size=10, pen="k", brush="w")
        self.drawn = pg.PlotCurveItem(pen=pg.mkPen(ORANGE, width=2))
        self.marker = QGraphicsEllipseItem(-8, -8, 16, 16)
        self.marker.setPen(pg.mkPen(ORANGE, width=2))
        self.marker.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
        for item in (self.path, self.dots, self.crosses, self.chosen, self.placed, self.drawn, self.marker):
            self.addItem(item, ignoreBounds=item not in (self.dots, self.placed))
        keep_drawn(self.path, self.dots, self.chosen)
        self.marker.hide()
        self.thumbnail = QLabel(self)
        self.thumbnail.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.caption = QLabel(self.thumbnail)
        self.thumbnail.hide()
        self.show()

    def show_frames(
        self, points: Floats, names: tuple[str, str], values: Floats, outliers: Flags, *, cyclic: bool
    ) -> None:
        """Rows of NaN are frames that were left out. `values` give the colours."""
        self.points, known = points, ~np.isnan(points[:, 0])
        (x, y), values, size = points[known].T, values[known], 6 if len(points) < 2000 else 3
        low, high = (0, 2 * np.pi) if cyclic else (values.min(), values.max())
        shades = ((values - low) / ((high - low) or 1) * (_SHADES - 1)).astype(int)
        colours = pg.colormap.get("CET-C6" if cyclic else "viridis").getLookupTable(0 if cyclic else 0.15, 1, _SHADES)
        brushes = [pg.mkBrush(colour) for colour in colours]
        self.dots.setData(x, y, size=size, brush=[brushes[shade] for shade in shades])
        # A line from a phase of 2 pi back to 0 would cross the whole plot.
        wraps = (
            np.abs(np.diff(points[known][:, [name == "phase" for name in names]], axis=0)).max(axis=1, initial=0)
            > np.pi
        )
        pen = pg.mkPen(f"{GREY}{int(np.clip(40_000 / len(points), 12, 110)):02x}")
        self.path.setData(x, y, pen=pen, connect=np.append(~wraps, False))
        self.crosses.setData(*points[outliers].T)
        self.drawn.clear()
        for side, name in zip(("bottom", "left"), names, strict=True):
            self.getAxis(side).setLabel(name.replace("_", " "))
        # True proportions, unless they would flatten the plot.
        self.setAspectLocked(names[0].startswith("axis") and np.ptp(x) / 3 < np.ptp(y) < 3 * np.ptp(x))
        self.enableAutoRange()

    def mark(self, frame: int) -> None:
        shown = 0 <= frame < len(self.points) and not np.isnan(self.points[frame, 0])
        self.marker.setVisible(bool(shown))
        if shown:
            self.marker.setPos(*self.points[frame])

    def ring(self, frames: Indices) -> None:
        self.chosen.setData(*self.points[frames].T, size=9 if len(self.points) < 2000 else 4)

    def show_thumbnail(self, frame: int, pixels: Pixels) -> None:
        """In the corner furthest from the frame's dot."""
        if frame != self.hovered:
            return
        image = QImage(
            pixels.tobytes(), pixels.shape[1], pixels.shape[0], pixels.strides[0], QImage.Format.Format_RGB888
        )
        keep_shape = Qt.AspectRatioMode.KeepAspectRatio
        self.thumbnail.setPixmap(QPixmap.fromImage(image.copy()).scaled(THUMBNAIL_SIZE, THUMBNAIL_SIZE, keep_shape))
        self.thumbnail.adjustSize()
        self.caption.setText(str(frame))
        self.caption.adjustSize()
        (x, y), room = self.on_screen()[frame], self.size() - self.thumbnail.size()
        self.thumbnail.move(0 if x > self.width() / 2 else room.width(), 0 if y > self.height() / 2 else room.height())
        self.thumbnail.show()

    def on_screen(self) -> Floats:
        """Each frame's place in the widget's pixels."""
        self.getViewBox().updateMatrix()
        to_screen = self.dots.sceneTransform() * self.viewportTransform()
        return np.asarray(self.points * [to_screen.m11(), to_screen.m22()] + [to_screen.dx(), to_screen.dy()])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        drawing = event.button() == Qt.MouseButton.LeftButton and len(self.points) and not self._on_reset_button(event)
        self._stroke = [event.position()] if drawing else []
        self._hover(-1)
        if not drawing or self.tool == "Pan":
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._stroke or self.tool == "Pan":
            super().mouseMoveEvent(event)
        if not self._stroke:
            self._hover(self._frame_near(event.position()))
            return
        if self.tool == "Line" and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            del self._stroke[1:]
        self._stroke.append(event.position())
        if self.tool == "Turn":
            self.turned.emit(self._angle(*self._stroke[-2:]), False)
        elif self.tool != "Pan":
            corners = self._stroke + self._stroke[:1] * (self.tool == "Lasso")
            self.drawn.setData(*np.array([self._in_view(corner) for corner in corners]).T)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        stroke, self._stroke = np.array([(spot.x(), spot.y()) for spot in self._stroke]), []
        if not len(stroke) or self.tool == "Pan":
            super().mouseReleaseEvent(event)
        if len(stroke) > 1 and self.tool == "Turn":
            self.turned.emit(0, True)
        if not len(stroke):
            return
        if np.ptp(stroke, axis=0).max() <= _LONGEST_CLICK:
            if (frame := self._frame_near(event.position())) >= 0:
                self.frame_clicked.emit(frame)
            else:
                self.drawn.clear()
                self.lassoed.emit(np.empty(0, np.intp))
        elif self.tool == "Lasso":
            self.lassoed.emit(inside_lasso(self.on_screen(), stroke))
        elif self.tool == "Line":
            self.line_drawn.emit(along_line(self.on_screen(), stroke, _REACH))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if len(self.points) and event.button() == Qt.MouseButton.LeftButton:
            self.point_clicked.emit(*self._in_view(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(-1)
        super().leaveEvent(event)

    def _hover(self, frame: int) -> None:
        if frame != self.hovered:
            self.hovered = frame
            if frame < 0:
                self.thumbnail.hide()
            else:
                self.frame_hovered.emit(frame)

    def _frame_near(self, spot: QPointF) -> int:
        gaps = np.nan_to_num(np.hypot(*(self.on_screen() - [spot.x(), spot.y()]).T), nan=np.inf)
        return int(np.argmin(gaps)) if gaps.min(initial=np.inf) <= _REACH else -1

    def _in_view(self, spot: QPointF) -> tuple[float, float]:
        point = self.getViewBox().mapSceneToView(self.mapToScene(spot.toPoint()))
        return point.x(), point.y()

    def _on_reset_button(self, event: QMouseEvent) -> bool:
        button: Any = self.getPlotItem().autoBtn
        return bool(
            button.isVisible() and button.sceneBoundingRect().contains(self.mapToScene(event.position().toPoint()))
        )

    def _angle(self, start: QPointF, end: QPointF) -> float:
        middle = QPointF(self.mapFromScene(self.getViewBox().sceneBoundingRect().center()))
        before, after = (complex((spot - middle).x(), -(spot - middle).y()) for spot in (start, end))
        return float(np.angle(after * before.conjugate(), deg=True))
