"""Running one job at a time off the UI thread, with a progress bar and Cancel."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from magicgui.widgets import Container, ProgressBar, PushButton
from qtpy.QtCore import QCoreApplication, QTimer

from napari_supple._compute.core.errors import Cancelled
from napari_supple._compute.core.progress import Progress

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
        channel, pool = _Channel(), ThreadPoolExecutor(1, "supple")
        self._job = pool.submit(work, channel.report), channel, on_result
        pool.shutdown(wait=False)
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
