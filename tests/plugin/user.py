"""Works a viewer as a person does: with Qt mouse and key events, and controls found by their text."""

import time
from contextlib import suppress

import numpy as np
import psutil
from qtpy.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QComboBox, QLabel, QLineEdit

from napari_scf.plugin.common.widgets import Fold, JobBar

LEFT, NO_BUTTON, NO_KEY = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
POLLS = 10_000  # between two looks at whether anything is still at work; they take 20 s at least
LEAST_WORK, MOST_WORK = 0.2, 600  # seconds of CPU time: between two looks, and in all


def wait(milliseconds):
    """Run the event loop. `QTest.qWait` would keep the interpreter's lock from the jobs."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def background_work():
    """The CPU time of this process's other threads, and of the processes that compile for it."""
    process = psutil.Process()
    seconds = time.process_time() - time.thread_time() + sum(process.cpu_times()[2:4])
    for child in process.children():
        with suppress(psutil.NoSuchProcess):
            seconds += sum(child.cpu_times()[:2])
    return seconds


def wait_until(condition):
    """Give up once nothing is at work, or after too much work. A clock would depend on the load."""
    polls, work = 0, []
    while not condition():
        polls += 1
        if polls % POLLS == 0:
            work.append(background_work())
            stalled = len(work) > 1 and work[-1] - work[-2] < LEAST_WORK
            assert not stalled and work[-1] - work[0] < MOST_WORK, "The window never got there."
        wait(2)


class User:
    """Someone at one of the plugin's docks. Positions are in world coordinates."""

    def __init__(self, dock):
        self.dock, self.viewer = dock, dock.viewer
        self.canvas = self.viewer.window._qt_viewer.canvas.native

    def settle(self):
        """Wait until the dock has nothing left to do."""
        bars = self.dock.findChildren(JobBar)
        for _ in range(3):  # One job's result may start the next.
            wait(2)
            wait_until(lambda: not any(bar.jobs.busy for bar in bars))

    def until(self, condition):
        wait_until(condition)

    @property
    def reads(self):
        """The dock's messages."""
        return " ".join(bar.jobs.message for bar in self.dock.findChildren(JobBar)).strip()

    def control(self, label, kind, within=None):
        """The control of this kind beside a label."""
        [text] = self._find(QLabel, label, within)
        field = text.buddy()
        return field if isinstance(field, kind) else field.findChild(kind)

    def unfold(self, title, shown=True):
        [fold] = [fold for fold in self.dock.findChildren(Fold) if fold.title == title]
        fold.header.setChecked(shown)
        return fold

    def click(self, text, within=None):
        [button] = self._find(QAbstractButton, text, within)
        button.click()
        self.settle()

    def choose(self, label, title):
        box = self.control(label, QComboBox)
        assert box.findText(title) >= 0, f"{label} does not offer {title}."
        box.setCurrentText(title)
        self.settle()

    def type(self, label, text, within=None):
        box = self.control(label, QLineEdit, within)
        box.selectAll()
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)
        self.settle()

    def key(self, key, modifiers=NO_KEY):
        QTest.keyClick(self.canvas, key, modifiers)
        self.settle()

    def press(self, position, modifiers=NO_KEY):
        self._mouse(QEvent.Type.MouseButtonPress, position, LEFT, LEFT, modifiers)

    def move(self, position, modifiers=NO_KEY):
        self._mouse(QEvent.Type.MouseMove, position, NO_BUTTON, LEFT, modifiers)

    def release(self, position, modifiers=NO_KEY):
        self._mouse(QEvent.Type.MouseButtonRelease, position, LEFT, NO_BUTTON, modifiers)

    def drag(self, start, stop, modifiers=NO_KEY):
        self.press(start, modifiers)
        for position in np.linspace(start, stop, 3)[1:]:
            wait(12)  # vispy and napari drop moves that come sooner.
            self.move(position, modifiers)
        wait(12)
        self.release(stop, modifiers)
        self.settle()

    def _find(self, kind, text, within):
        found = (within or self.dock).findChildren(kind)
        return [widget for widget in found if widget.text() == text and widget.isVisibleTo(self.dock)]

    def _mouse(self, kind, position, button, buttons, modifiers):
        corner = self.viewer.canvas_to_world((0, 0))[-2:]
        row, col = (np.asarray(position)[-2:] - corner) * self.viewer.scene.camera.zoom
        at = QPointF(round(col), round(row))
        event = QMouseEvent(kind, at, self.canvas.mapToGlobal(at), button, buttons, modifiers)
        QApplication.sendEvent(self.canvas, event)
