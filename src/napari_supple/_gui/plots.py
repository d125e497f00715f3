"""The live plots."""

import pyqtgraph as pg
from napari.utils.theme import get_theme
from qtpy.QtCore import QSize, Signal  # type: ignore[attr-defined]

from napari_supple._workflows.summaries import ScoreCurve

GREY, BLUE, ORANGE = "#8a8f98", "#2f9be0", "#f28e2b"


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
        self.line = self.plot(pen=GREY)
        self.samples = self.plot(pen=None, symbol="o", symbolSize=5, symbolPen=None, symbolBrush=BLUE)
        self.chosen = self.plot(pen=None, symbol="star", symbolSize=17, symbolPen=None, symbolBrush=ORANGE)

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
