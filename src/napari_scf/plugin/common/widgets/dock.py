"""What the docks have in common."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from magicgui.widgets.bases import BaseValueWidget
from napari import Viewer
from qtpy.QtCore import QEvent, QSize, Qt, QTimer, Signal
from qtpy.QtWidgets import QApplication, QFrame, QProgressBar, QPushButton, QScrollArea, QVBoxLayout, QWidget

from ..jobs import Jobs
from ..workspace import workspace_of
from .layout import SPACING, Fold, button, fill, form, note

WIDTH = 336  # px


class Dock(QWidget):
    """A scrolling column of controls, with the progress and messages of `jobs` pinned below."""

    refreshed = Signal()

    def __init__(self, viewer: Viewer, jobs: Jobs) -> None:
        super().__init__()
        self.workspace, self.jobs = workspace_of(viewer), jobs
        self.viewer = self.workspace.viewer
        self._bound: dict[BaseValueWidget, Callable[[], Any]] = {}
        self._followed: list[Jobs] = []
        self.is_closed = False
        column = QWidget()
        self._column = fill(QVBoxLayout(column))
        self._column.setContentsMargins(2, 0, 2, 0)
        self._column.addStretch()
        self.scroller = QScrollArea()
        self.scroller.setWidget(column)
        self.scroller.setWidgetResizable(True)
        self.scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self._frame = fill(QVBoxLayout(self), self.scroller, margin=SPACING)
        self.follow(jobs)
        self.workspace.settings_changed.connect(self.refresh)
        self.workspace.layers_changed.connect(self.refresh)

    def add(self, widget: QWidget) -> None:
        """Add to the column."""
        self._column.insertWidget(self._column.count() - 1, widget)
        if isinstance(widget, Fold):
            widget.header.clicked.connect(lambda *_: self.reveal(widget))

    def reveal(self, widget: QWidget) -> None:
        """Scroll to a widget of the column that has just grown."""
        for _ in range(6):  # It, what holds it, the column and the scroller each grow in turn.
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        for edge in widget.geometry().bottom(), widget.y():
            self.scroller.ensureVisible(0, edge, 0, SPACING)

    def follow(self, *queues: Jobs) -> None:
        """Pin the progress and messages of these jobs too. They stop when no open dock follows them."""
        for jobs in queues:
            self._frame.addWidget(JobBar(jobs, self._followed.copy()))
            self._followed.append(jobs)

    def button(self, text: str, tooltip: str, action: Callable[..., object], *arguments: Any) -> QPushButton:
        """A button that calls ``action(*arguments)``. If that refuses, the dock says why."""
        return button(text, tooltip, self.jobs.explaining()(partial(action, *arguments)))

    def bind(self, control: BaseValueWidget, read: Callable[[], Any], write: Callable[[Any], object]) -> Any:
        """Make a control show ``read()``, and ``write(value)`` its changes. A refused one is explained."""
        self._bound[control] = read
        control.changed.connect(partial(self._write, write))
        return control

    def setting(self, name: str, control: BaseValueWidget) -> Any:
        """Bind a control to one of the `Settings`."""
        workspace = self.workspace
        return self.bind(
            control, lambda: getattr(workspace.settings, name), lambda new: workspace.change(**{name: new})
        )

    def refresh(self) -> None:
        """Bring the bound controls up to date."""
        for control, read in self._bound.items():
            if (value := read()) != control.value:
                with control.changed.blocked():
                    control.value = value
        self.refreshed.emit()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, super().sizeHint().height())

    def changeEvent(self, event: QEvent) -> None:  # type: ignore[override]
        # napari sends no close event: it takes the widget out of its dock.
        if event.type() == QEvent.Type.ParentChange:
            self.is_closed = self.parent() is None
            for jobs in self._followed:
                jobs.show_in(id(self), not self.is_closed)
        super().changeEvent(event)

    def _write(self, write: Callable[[Any], object], value: Any) -> None:
        if self.is_closed:  # Its lists still follow the layers.
            return
        with self.jobs.explaining():
            write(value)
        self.refresh()


class JobBar(QWidget):
    """The message of some `Jobs`, and a progress bar with a Cancel button while one runs long.

    It does not repeat a message of the jobs that are shown `above` it.
    """

    def __init__(self, jobs: Jobs, above: Sequence[Jobs] = ()) -> None:
        super().__init__()
        self.jobs, self._above = jobs, above
        self.text, self.bar = note(), QProgressBar()
        self.cancel = button("Cancel", "Stop this work", self._cancel)
        self._progress = form((self.bar, self.cancel))
        fill(QVBoxLayout(self), self.text, self._progress)
        jobs.message_changed.connect(self._refresh)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._refresh)
        self._timer.start(100)
        self._refresh()

    def _cancel(self) -> None:
        self.jobs.cancel()
        self.jobs.say("Cancelled.")

    def _refresh(self) -> None:
        job, text = self.jobs.running, self.jobs.message
        text = "" if any(text == other.message for other in self._above) else text
        shown = job is not None and job.slow and not job.cancelled
        if job and shown:
            self.bar.setMaximum(100 if job.share else 0)  # With no range it just shows activity.
            self.bar.setValue(round(100 * job.share))
            text = f"{job.label}…"
        self.text.setText(text)
        self.text.setVisible(bool(text))
        self._progress.setVisible(shown)
        if self.parent():  # An empty bar would still take a row's spacing.
            self.setVisible(bool(text))
