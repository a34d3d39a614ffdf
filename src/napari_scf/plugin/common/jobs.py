"""Work off the GUI thread, where the newest request wins."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread, main_thread
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Qt, QTimer, Signal

from ...core.tasks import Progress

Result = TypeVar("Result")

PATIENCE = 0.5  # s; a job that ends sooner needs no progress bar, and is worth finishing as a preview


@dataclass
class _Job:
    work: Callable[[Progress], Any]
    done: Callable[[Any], None]
    label: str
    preview: bool
    failed: Callable[[str], None]
    started: float = 0
    share: float = 0
    cancelled: bool = False
    superseded: bool = False

    @property
    def slow(self) -> bool:
        return time.monotonic() - self.started > PATIENCE

    @property
    def unwanted(self) -> bool:
        # Were every preview dropped for a newer one, nothing would show until the mouse stopped.
        return self.cancelled or (self.superseded and (self.slow or not self.preview))

    def report(self, share: float) -> None:
        self.share = share
        if self.unwanted or not main_thread().is_alive():
            raise CancelledError


class Deferred(QTimer):
    """Calls back once the event loop runs again, after a `request` or any of some signals.

    Layers must not be added or removed within one of napari's events, and many changes need one update.
    """

    def __init__(self, parent: QObject, callback: Callable[[], None], *signals: Any) -> None:
        super().__init__(parent)
        self.setSingleShot(True)
        self.timeout.connect(callback)
        for signal in signals:
            signal.connect(self.request)

    def request(self) -> None:
        self.start(0)


class Jobs(QObject):
    """Runs one job at a time on a thread, and keeps the message that its dock shows."""

    message_changed = Signal(str)
    _ended = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.message = ""
        self.running: _Job | None = None
        self._waiting: _Job | None = None
        self._docks: set[int] = set()
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        """Whether a thread is still at work, be it on a cancelled job."""
        return self.running is not None

    @property
    def watched(self) -> bool:
        """Whether a dock that shows these jobs is open."""
        return bool(self._docks)

    def submit(
        self,
        work: Callable[[Progress], Result],
        done: Callable[[Result], None],
        label: str = "Working",
        *,
        preview: bool = False,
        failed: Callable[[str], None] | None = None,
    ) -> None:
        """Run ``work(progress)`` on a thread, in place of any earlier job, then ``done(result)`` here.

        `work` must not touch widgets or the viewer's layers. The result of a job that a newer one has
        replaced is dropped, unless it is a `preview` and came quickly. If `work` refuses its input,
        the reason goes to `failed`, or else to `say`.
        """
        self._waiting = _Job(work, done, label, preview, failed or self.say)
        if self.running:
            self.running.superseded = True
        else:
            self._start()

    def cancel(self) -> None:
        """Drop every job. The running one stops when it next reports progress."""
        self._waiting = None
        if self.running:
            self.running.cancelled = True

    def reset(self) -> None:
        """Drop every job, and the message."""
        self.cancel()
        self.say("")

    def show_in(self, dock: int, shown: bool) -> None:
        """Note whether the dock with this id is open. The jobs are cancelled when the last one closes."""
        self._docks = self._docks | {dock} if shown else self._docks - {dock}
        if not self._docks:
            self.cancel()

    def say(self, message: str) -> None:
        """Show a message in the dock."""
        self.message = message
        self.message_changed.emit(message)

    @contextmanager
    def explaining(self, say: Callable[[str], None] | None = None) -> Iterator[None]:
        """Turn bad input or a bad file into a plain message. Other errors are bugs, and propagate."""
        try:
            yield
        except (ValueError, OSError, MemoryError) as error:
            (say or self.say)(str(error) or "There is not enough memory.")

    def _start(self) -> None:
        self.running, self._waiting = self._waiting, None
        if self.running:
            self.running.started = time.monotonic()
            Thread(target=self._run, args=(self.running,), name="scf-job").start()

    def _run(self, job: _Job) -> None:
        try:
            outcome = job.work(job.report), None
        except Exception as error:
            outcome = None, error  # type: ignore[assignment]
        if main_thread().is_alive():
            self._ended.emit(job, outcome)

    def _deliver(self, job: _Job, outcome: tuple[Any, Exception | None]) -> None:
        result, error = outcome
        self._start()  # The next job runs while this one's result is drawn.
        if job.unwanted or isinstance(error, CancelledError):
            return
        with self.explaining(job.failed):
            if error:
                raise error
            job.done(result)
