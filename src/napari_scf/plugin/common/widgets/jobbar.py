"""A dock's progress bar and message."""

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QPushButton, QVBoxLayout, QWidget

from ..jobs import Jobs
from .layout import form, note


class JobBar(QWidget):
    """The message of some `Jobs`, and a progress bar with a Cancel button while one runs long."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.jobs = jobs
        self.text, self.bar, self.cancel = note(), QProgressBar(), QPushButton("Cancel")
        self._progress = form((self.bar, self.cancel))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.text)
        layout.addWidget(self._progress)
        self.cancel.clicked.connect(self._cancel)
        jobs.said.connect(self._refresh)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._refresh)
        self._timer.start(100)
        self._refresh()

    def _cancel(self) -> None:
        self.jobs.cancel()
        self.jobs.say("Cancelled.")

    def _refresh(self) -> None:
        job, text = self.jobs.running, self.jobs.message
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
