"""What the two docks share: layout helpers, a job, messages, and following the viewer."""

from collections.abc import Callable, Iterable, Sequence

from magicgui.widgets import CheckBox, Widget
from napari.viewer import ViewerModel
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMenu,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from napari_supple._compute.core.errors import Cancelled, InputError
from napari_supple._gui.background import JobControls, Latest
from napari_supple._gui.courtesy import considerately
from napari_supple._gui.gl_guard import guard_removals
from napari_supple._gui.layer_choice import LayerChoice
from napari_supple._gui.plots import Plot


def labelled(rows: Iterable[tuple[str, QWidget]]) -> QWidget:
    panel = QWidget()
    layout = QFormLayout(panel)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    for label, widget in rows:
        layout.addRow(label, widget)
    return panel


def form(widgets: Sequence[Widget]) -> QWidget:
    """A magicgui Container would line its labels up before napari sets their font, and so leave them ragged."""
    return labelled(("" if isinstance(widget, CheckBox) else widget.label, widget.native) for widget in widgets)


def _boxed(layout: QBoxLayout, widgets: Sequence[QWidget], stretch: int | None, margin: int) -> QWidget:
    panel = QWidget()
    panel.setLayout(layout)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(3)
    for number, widget in enumerate(widgets):
        layout.addWidget(widget, stretch=int(number == stretch))
    return panel


def row(*widgets: QWidget, stretch: int | None = None) -> QWidget:
    """`stretch` is the number of the widget that takes the spare room."""
    return _boxed(QHBoxLayout(), widgets, stretch, 0)


def even_row(*widgets: QWidget) -> QWidget:
    """The widgets share the width, however long their texts."""
    for widget in widgets:
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return row(*widgets)


def column(*widgets: QWidget, stretch: int | None = None) -> QWidget:
    return _boxed(QVBoxLayout(), widgets, stretch, 3)


def folded(title: str, content: QWidget) -> QCollapsible:
    section = QCollapsible(title)
    section.layout().setContentsMargins(0, 0, 0, 0)  # type: ignore[union-attr]
    section.addWidget(content)
    return section


def scrolling(page: QWidget, area: QScrollArea | None = None) -> QScrollArea:
    area = QScrollArea() if area is None else area
    area.setWidget(page)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def text_label(style: str = "") -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)  # Layer names appear here, and must not be read as HTML.
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setStyleSheet(style)
    label.setMinimumWidth(1)
    return label


class Dock(QScrollArea):
    """Subclasses call `fill` once, and implement `start`."""

    def __init__(self, viewer: ViewerModel, action: str) -> None:
        super().__init__()
        self.viewer = getattr(viewer, "__wrapped__", viewer)  # Layers seen through napari's proxy fail `is`.
        guard_removals(self.viewer)
        self.viewer.layers.events.removing.connect(considerately.thaw)
        self.job = JobControls(action, self.complain)
        self.job.run_button.clicked.connect(self.run)
        self.headline, self.details = text_label("font-weight: bold"), text_label()
        self._choices: Sequence[LayerChoice] = ()
        self._plots: Sequence[Plot] = ()

    def fill(self, panel: QWidget, choices: Sequence[LayerChoice], plots: Sequence[Plot]) -> None:
        self._choices, self._plots = choices, plots
        scrolling(panel, self)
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
            self.shut()
            self.deleteLater()
            considerately.thaw()
        super().changeEvent(event)

    def shut(self) -> None:
        """Called when the dock is closed."""
        self.job.cancel()
        for runner in self.findChildren(Latest):
            runner.drop()
        for emitter in (self.viewer.layers.events, self.viewer.events, self.viewer.dims.events):
            for event in emitter.emitters.values():
                event.disconnect(self)

    def sizeHint(self) -> QSize:
        return QSize(350, 700)

    def run(self) -> None:
        """What the run button does."""
        self.attempt(self.start)

    def start(self) -> None:
        raise NotImplementedError

    def say(self, headline: str, *details: str) -> None:
        self.headline.setText(headline)
        self.details.setText("\n".join(details))

    def attempt(self, run: Callable[[], object]) -> None:
        """Show the message that `run` returns, if any, or the error that it raises."""
        try:
            if isinstance(message := run(), str):
                self.say(message)
        except (InputError, OSError) as error:
            self.complain(error)

    def add_entry(self, menu: QMenu, text: str, run: Callable[[], str | None]) -> None:
        menu.addAction(text).triggered.connect(lambda *_: self.attempt(run))

    def complain(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            self.say("Cancelled. No layer was changed.")
        elif isinstance(error, InputError | OSError):
            self.say("That cannot be done.", str(error))
        else:
            self.say("Failed. No layer was changed.", f"{type(error).__name__}: {error}")
            raise error  # napari shows the traceback.

    def _refresh_choices(self, _: object = None) -> None:
        for choice in self._choices:
            choice.refresh()

    def _follow_theme(self, _: object = None) -> None:
        for plot in self._plots:
            plot.set_theme(self.viewer.theme)
