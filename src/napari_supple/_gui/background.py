"""Running work off the UI thread: a job with a progress bar and Cancel, or whatever was last asked for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from magicgui.widgets import Container, ProgressBar, PushButton
from qtpy.QtCore import QCoreApplication, QObject, Qt, QTimer

from napari_supple._compute.core.errors import Cancelled
from napari_supple._compute.core.progress import Progress
from napari_supple._gui.courtesy import considerately

Result = TypeVar("Result")
_POLL_MILLISECONDS = 30


@dataclass
class _Channel:
    """All that a worker shares with the UI. It holds no Qt object, so the dock may go away in mid-run."""

    stop: threading.Event = field(default_factory=threading.Event)
    latest: tuple[int, int, str] = (0, 1, "Starting")

    def report(self, done: int, total: int, stage: str) -> None:
        if self.stop.is_set():
            raise Cancelled
        self.latest = done, total, stage

    def begin(self, work: Callable[[Progress], Result]) -> Future[Result]:
        pool = ThreadPoolExecutor(1, "supple")
        future = pool.submit(considerately, work, self.report)
        pool.shutdown(wait=False)
        return future


class Latest(QObject):
    """Does one piece of work at a time. Of those asked for meanwhile, only the last is done."""

    def __init__(self, parent: QObject, on_failure: Callable[[BaseException], None]) -> None:
        super().__init__(parent)
        self._on_failure = on_failure
        self._running: tuple[Future[Any], _Channel, Callable[[Any], None]] | None = None
        self._next: tuple[Callable[[Progress], Any], Callable[[Any], None]] | None = None
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return self._running is not None

    def ask(self, work: Callable[[Progress], Result], on_result: Callable[[Result], None]) -> None:
        """Work under way still delivers, so that a steady stream of requests gets answers. `drop` prevents that."""
        self._next = work, on_result
        if self._running is None:
            self._begin_next()

    def drop(self) -> None:
        self._next = None
        if self._running is not None:
            self._running[1].stop.set()

    def _begin_next(self) -> None:
        self._running = None
        self._timer.stop()
        if self._next is not None:
            (work, on_result), self._next, channel = self._next, None, _Channel()
            self._running = channel.begin(work), channel, on_result
            self._timer.start(1)

    def _poll(self) -> None:
        if self._running is None or not self._running[0].done():
            return
        future, channel, on_result = self._running
        self._begin_next()
        if channel.stop.is_set():
            return
        if error := future.exception():
            self._on_failure(error)
        else:
            on_result(future.result())


class JobControls(Container[Any]):
    """A run button, which gives way to a bar and Cancel while a job runs."""

    def __init__(self, text: str, on_failure: Callable[[BaseException], None]) -> None:
        self.run_button = PushButton(text=text)
        self.bar = ProgressBar(min=0, max=100, visible=False)
        self.cancel_button = PushButton(text="Cancel", visible=False)
        super().__init__(widgets=[self.run_button, self.bar, self.cancel_button], layout="horizontal", labels=False)
        self.margins = (0, 0, 0, 0)
        self._on_failure = on_failure
        self._job: tuple[Future[Any], _Channel, Callable[[Any], None]] | None = None
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._poll)
        self.cancel_button.clicked.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def start(self, work: Callable[[Progress], Result], on_result: Callable[[Result], None]) -> None:
        self.cancel()
        channel = _Channel()
        self._job = channel.begin(work), channel, on_result
        self._endings = [self.native.destroyed, QCoreApplication.instance().aboutToQuit]  # type: ignore[union-attr]
        self._stop: Callable[..., None] = lambda *_: channel.stop.set()
        for ending in self._endings:
            ending.connect(self._stop)
        self._show_busy(True)
        self._poll_bar(channel)
        self._timer.start(_POLL_MILLISECONDS)

    def cancel(self) -> None:
        """Free the controls at once. The worker stops at its next report, and a late result is dropped."""
        if self._job is not None:
            self._finish()
            self._on_failure(Cancelled())

    def _poll(self) -> None:
        if self._job is None:
            return
        future, channel, on_result = self._job
        if not future.done():
            self._poll_bar(channel)
            return
        self._finish()
        if error := future.exception():
            self._on_failure(error)
        else:
            on_result(future.result())

    def _poll_bar(self, channel: _Channel) -> None:
        done, total, stage = channel.latest
        self.bar.value = round(100 * done / max(total, 1))
        self.bar.native.setFormat(stage)

    def _finish(self) -> None:
        self._stop()
        for ending in self._endings:
            ending.disconnect(self._stop)
        self._job = None
        self._timer.stop()
        self._show_busy(False)

    def _show_busy(self, busy: bool) -> None:
        self.run_button.visible = not busy
        self.bar.visible = self.cancel_button.visible = busy
