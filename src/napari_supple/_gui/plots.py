"""The live plots."""

import numpy as np
import pyqtgraph as pg
from napari.utils.theme import get_theme
from qtpy.QtCore import QSize, Signal  # type: ignore[attr-defined]

from napari_supple._compute.core.arrays import Floats
from napari_supple._workflows.summaries import ScoreCurve

_LINE, _SAMPLE, _CHOSEN = "#8a8f98", "#2f9be0", "#f28e2b"


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Hidden until it has something to show."""

    def __init__(self, bottom: str, left: str, height: int) -> None:
        super().__init__(enableMenu=False)
        self.setMinimumHeight(height)
        self.setMaximumHeight(2 * height)
        for side, name in (("bottom", bottom), ("left", left)):
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setLabel(name)
        self.hide()

    def sizeHint(self) -> QSize:
        return QSize(300, self.minimumHeight())

    def set_theme(self, name: str) -> None:
        theme = get_theme(name)
        self.setBackground(theme.background.as_hex())
        for side in ("bottom", "left"):
            self.getAxis(side).setPen(theme.secondary.as_hex())
            self.getAxis(side).setTextPen(theme.text.as_hex())


class ScorePlot(Plot):
    clicked_at = Signal(float)

    def __init__(self) -> None:
        super().__init__("degrees of freedom (stiff to supple)", "score", 150)
        self.setToolTip("Dots are the constant-flow samples; the star is the smoothness in use. Click to set it.")
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.scene().sigMouseClicked.connect(self._pick)
        self.line = self.plot(pen=_LINE)
        self.samples = self.plot(pen=None, symbol="o", symbolSize=5, symbolPen=None, symbolBrush=_SAMPLE)
        self.chosen = self.plot(pen=None, symbol="star", symbolSize=17, symbolPen=None, symbolBrush=_CHOSEN)

    def show_curve(self, curve: ScoreCurve | None) -> None:
        self.setVisible(curve is not None)
        if curve is not None:
            for item, points in (
                (self.line, curve.line),
                (self.samples, curve.samples),
                (self.chosen, curve.chosen),
            ):
                item.setData(*points.T)
            self.getAxis("left").setLabel(curve.score_name)
            self.setXRange(curve.line[0, 0], curve.line[-1, 0], padding=0.05)
            self.setYRange(*curve.score_range, padding=0)

    def _pick(self, event: pg.GraphicsScene) -> None:
        self.clicked_at.emit(self.getViewBox().mapSceneToView(event.scenePos()).x())


class EmbeddingPlot(Plot):
    frame_clicked = Signal(int)

    def __init__(self) -> None:
        super().__init__("axis 0", "axis 1", 190)
        self.setToolTip("A dot for each frame, from purple to yellow, on stretched axes. Click one to show its frame.")
        self.invertY()  # As napari draws the Points layer.
        for side in ("bottom", "left"):
            self.getAxis(side).setStyle(showValues=False)
        self.path = self.plot(pen=pg.mkPen(_LINE + "60"))
        self.dots = pg.ScatterPlotItem(size=6, pen=None)
        self.marker = pg.ScatterPlotItem(size=15, pen=pg.mkPen(_CHOSEN, width=2), brush=None)
        self.addItem(self.marker)
        self.addItem(self.dots)
        self.dots.sigClicked.connect(self._pick)

    def show_frames(self, coordinates: Floats) -> None:
        x, y = coordinates.T[:2]
        brushes = [pg.mkBrush(colour) for colour in pg.colormap.get("viridis").getLookupTable(nPts=64)]
        self.path.setData(x, y)
        self.dots.setData(x, y, brush=[brushes[frame * len(brushes) // len(x)] for frame in range(len(x))])
        self.marker.clear()
        self.show()
        self.enableAutoRange()

    def mark(self, frame: int) -> None:
        x, y = self.dots.getData()
        shown = slice(frame, frame + 1) if frame >= 0 else slice(0)
        self.marker.setData(x[shown], y[shown])

    def _pick(self, _: object, spots: list[pg.SpotItem], event: pg.GraphicsScene) -> None:
        self.frame_clicked.emit(int(min(spots, key=lambda spot: (spot.pos() - event.pos()).manhattanLength()).index()))


class ResidualPlot(Plot):
    def __init__(self) -> None:
        super().__init__("number of axes", "residual", 110)
        self.setToolTip("The share of the distances' variance that so many axes miss. The elbow counts what varies.")
        self.getAxis("bottom").setTickSpacing(levels=[(1, 0)])
        self.line = self.plot(pen=_LINE, symbol="o", symbolSize=6, symbolPen=None, symbolBrush=_SAMPLE)

    def show_curve(self, residual_variance: Floats) -> None:
        self.line.setData(np.arange(1, len(residual_variance) + 1), residual_variance)
        self.setYRange(0, max(residual_variance.max(), 1e-6), padding=0.1)
        self.show()
