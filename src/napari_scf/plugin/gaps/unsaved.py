"""Offers to save verdicts that would be lost with their layer, or with the window."""

from collections.abc import Callable

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QMessageBox, QWidget

from ... import io
from ..common.bridge_layer import SAVED
from ..fields.request import counted
from ..files.dialogs import PROJECT_FILES, path_to_save
from ..files.layers import project_of
from .controller import GapController
from .folder import Folder
from .reviewer import Reviewer

_BUTTON = QMessageBox.StandardButton


class UnsavedGuard(QObject):
    """Its questions never block, so a script that clears the layers or closes the viewer runs on."""

    def __init__(self, controller: GapController, folder: Folder) -> None:
        super().__init__(controller)
        self._controller, self._folder = controller, folder
        self._window: QWidget | None = None
        controller.choice.dropped.connect(self._on_dropped)

    def watch(self, window: QWidget | None) -> None:
        """Ask before this window closes."""
        if window:
            self._window = window
            window.installEventFilter(self)

    def eventFilter(self, window: QWidget, event: QEvent) -> bool:  # type: ignore[override]
        if event.type() != QEvent.Type.Close:
            return False
        with self._controller.jobs.explaining():
            self._folder.save()
        reviewer = next((one for one in self._controller.choice.reviewers.values() if one.unsaved), None)
        if reviewer:
            event.ignore()
            self._ask(reviewer, window.close)
        return reviewer is not None

    def _on_dropped(self, reviewer: Reviewer) -> None:
        if reviewer.unsaved and self._window:
            self._ask(reviewer, None)

    def _ask(self, reviewer: Reviewer, go_on: Callable[[], object] | None, problem: str = "") -> None:
        """With `go_on`, what was interrupted can also be called off."""
        layer = reviewer.layer
        project = project_of(self._controller.workspace.settings, bridges=layer)
        text = f"{problem}Save the {counted(len(reviewer.review.judged), 'verdict')} in “{layer.name}”?"
        answers = _BUTTON.Save | _BUTTON.Discard | (_BUTTON.Cancel if go_on else _BUTTON.NoButton)
        box = QMessageBox(QMessageBox.Icon.Question, "Unsaved verdicts", text, answers, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        def answered(_: int) -> None:
            answer = box.standardButton(box.clickedButton())
            if answer == _BUTTON.Save:
                try:
                    path = path_to_save(
                        self._window, "Save the work", "work", PROJECT_FILES, project.mask_path
                    )
                    if path is None:
                        return self._ask(reviewer, go_on)
                    io.save(path, project)
                except (ValueError, OSError) as error:
                    return self._ask(reviewer, go_on, f"{error}\n\n")
            if go_on and answer in (_BUTTON.Save, _BUTTON.Discard):
                layer.metadata[SAVED] = reviewer.review
                go_on()
            return None

        box.finished.connect(answered)
        box.open()
