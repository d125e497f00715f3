"""What the two docks share: a form, a job, a summary and plots, in a panel that scrolls."""

from collections.abc import Sequence

from magicgui.widgets import CheckBox, Widget
from napari.viewer import ViewerModel
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import QFormLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from napari_supple._compute.core.errors import Cancelled, InputError
from napari_supple._gui.background import JobControls
from napari_supple._gui.layer_choice import LayerChoice
from napari_supple._gui.plots import Plot


def form(widgets: Sequence[Widget]) -> QWidget:
    """A magicgui Container would line its labels up before napari sets their font, and so leave them ragged."""
    panel = QWidget()
    layout = QFormLayout(panel)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    for widget in widgets:
        layout.addRow("" if isinstance(widget, CheckBox) else widget.label, widget.native)
    return panel


def _text(style: str = "") -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)  # Layer names appear here, and must not be read as HTML.
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setStyleSheet(style)
    label.setMinimumWidth(1)
    return label


class Dock(QScrollArea):
    """Subclasses call `arrange` once, and implement `start`."""

    def __init__(self, viewer: ViewerModel, action: str) -> None:
        super().__init__()
        self.viewer = viewer
        self.job = JobControls(action, self._report_failure)
        self.job.run_button.clicked.connect(self.run)
        self.headline, self.details = _text("font-weight: bold"), _text()
        self._choices: Sequence[LayerChoice] = ()
        self._plots: Sequence[Plot] = ()

    def arrange(self, controls: Sequence[QWidget], choices: Sequence[LayerChoice], plots: Sequence[Plot]) -> None:
        self._choices, self._plots = choices, plots
        panel = QWidget()
        layout = QVBoxLayout(panel)
        layout.setSpacing(5)
        for widget in (*controls, self.job.native, self.headline, self.details):
            layout.addWidget(widget)
        for plot in plots:
            layout.addWidget(plot, stretch=plot.minimumHeight())
        layout.addStretch(1)
        self.setWidget(panel)
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(330)
        # napari holds these weakly, so a closed dock is not kept alive.
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.reordered, events.renamed):
            event.connect(self._refresh_choices)
        self.viewer.events.theme.connect(self._follow_theme)
        self._follow_theme()

    def changeEvent(self, event: QEvent) -> None:
        # napari closes a dock by taking its parent away, and may never delete it.
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.job.cancel()
        super().changeEvent(event)

    def sizeHint(self) -> QSize:
        return QSize(350, 700)

    def run(self) -> None:
        """What the run button does."""
        try:
            self.start()
        except InputError as error:
            self._report_failure(error)
            return
        for choice in self._choices:
            choice.settle()

    def start(self) -> None:
        raise NotImplementedError

    def say(self, headline: str, *details: str) -> None:
        self.headline.setText(headline)
        self.details.setText("\n".join(details))

    def _report_failure(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            self.say("Cancelled. No layer was changed.")
        elif isinstance(error, InputError):
            self.say("Cannot run.", str(error))
        else:
            self.say("Failed. No layer was changed.", f"{type(error).__name__}: {error}")
            raise error  # napari shows the traceback.

    def _refresh_choices(self, _: object = None) -> None:
        for choice in self._choices:
            choice.refresh()

    def _follow_theme(self, _: object = None) -> None:
        for plot in self._plots:
            plot.set_theme(self.viewer.theme)
