import numpy as np
import pytest
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication

from napari_supple._gui.stack.widget import StackWidget

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


class User:
    """Qt mouse events on the dock. Each action waits for its work, and returns what the dock then says."""

    def __init__(self, viewer, qtbot):
        self.dock, self.qtbot = StackWidget(viewer), qtbot
        viewer.window.add_dock_widget(self.dock)
        self.explorer, self.choice = self.dock.explorer, self.dock.choice
        self.options, self.views, self.scatter = self.explorer.options, self.explorer.views, self.explorer.views.scatter

    def wait(self):
        self.qtbot.waitUntil(
            lambda: not self.dock.job.busy and not self.explorer.refit_timer.isActive(), timeout=120_000
        )
        self.qtbot.wait(30)
        return f"{self.dock.headline.text()} {self.dock.details.text()}"

    def press(self, text):
        buttons = {"Embed": self.dock.job.run_button.native} | self.explorer.commands.buttons | self.views.tools
        if text in buttons:
            self.qtbot.mouseClick(buttons[text], LEFT)
        else:
            next(entry for entry in self.explorer.commands.menu.actions() if entry.text().startswith(text)).trigger()
        return self.wait()

    def spots(self, points):
        """Where points of the plot are on screen, by pyqtgraph's own reckoning."""
        box = self.scatter.getViewBox()
        spots = [box.mapViewToScene(QPointF(*point)) for point in points]
        return np.array([(spot.x(), spot.y()) for spot in spots])

    def send(self, kind, spot, button=NONE, buttons=NONE, keys=Qt.KeyboardModifier.NoModifier):
        target, spot = self.scatter.viewport(), QPointF(*map(float, spot))
        QApplication.sendEvent(target, QMouseEvent(kind, spot, target.mapToGlobal(spot), button, buttons, keys))

    def drag(self, spots, **keys):
        self.send(QEvent.Type.MouseButtonPress, spots[0], LEFT, LEFT)
        for spot in spots[1:]:
            self.send(QEvent.Type.MouseMove, spot, NONE, LEFT, **keys)
        self.send(QEvent.Type.MouseButtonRelease, spots[-1], LEFT)
        return self.wait()

    def hover(self, spot):
        self.send(QEvent.Type.MouseMove, spot)

    def double_click(self, spot):
        self.send(QEvent.Type.MouseButtonDblClick, spot, LEFT, LEFT)
        self.send(QEvent.Type.MouseButtonRelease, spot, LEFT)
        return self.wait()


@pytest.fixture
def user(viewer, qtbot):
    return User(viewer, qtbot)
