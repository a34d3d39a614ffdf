"""Steps through the .scf files of a batch, each with its mask and picture."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ... import io
from ...gaps.review import Review
from ..common.app import PLUGIN
from ..common.bridge_layer import SAVED
from ..files.layers import project_of
from .controller import GapController
from .reviewer import Reviewer
from .sources import RESULT

_REVIEWED = "bridges", "verdicts", "settings", "mask_shape", "edits"


class Folder(QObject):
    """The files, and the `index` of the open one. Its review is saved on the way to another."""

    changed = Signal()

    def __init__(self, controller: GapController) -> None:
        super().__init__(controller)
        self._controller, self._viewer = controller, controller.viewer
        self.paths: list[Path] = []
        self.index = 0
        self._layers: list[Layer] = []  # that came with the open file
        controller.choice.dropped.connect(self._on_dropped)

    def open(self, folder: Path) -> None:
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() == ".scf")
        if not paths:
            raise ValueError(f"{folder.name} has no .scf files. napari-scf close-gaps --review makes them.")
        self._leave()
        self.paths = paths
        self._enter(0)

    def step(self, direction: int) -> None:
        """Save the review, and open the next (1) or previous (-1) file if there is one."""
        self._controller.after_search(partial(self._step, direction))

    def _step(self, direction: int) -> None:
        if 0 <= self.index + direction < len(self.paths):
            self._leave()
            self._enter(self.index + direction)
        else:
            self.save()
            which = "last" if direction > 0 else "first"
            self._controller.jobs.say(f"This is the {which} file. It is saved.")

    def save(self) -> None:
        """Write the open file's verdicts, edits and settings back, if they have changed."""
        for layer, reviewer in self._controller.choice.reviewers.items():
            if layer in self._layers:
                reviewer.sync()
                path = self.paths[self.index]
                saved, now = io.load(path), project_of(self._controller.workspace.settings, bridges=layer)
                parts = {name: getattr(now, name) for name in _REVIEWED}
                frames = {**saved.frames, **{role: now.frames[role] for role in {"mask"} & set(now.frames)}}
                if (new := replace(saved, **parts, frames=frames)) != saved:
                    io.save(path, new)
                layer.metadata[SAVED] = reviewer.review

    def other_reviews(self) -> list[Review]:
        """Those in the files that are not open."""
        return [io.load(path).review for index, path in enumerate(self.paths) if index != self.index]

    def _enter(self, index: int) -> None:
        workspace, self.index = self._controller.workspace, index
        learned = workspace.settings.weights
        self.changed.emit()
        self._layers = self._viewer.open(str(self.paths[index]), plugin=PLUGIN)
        self._viewer.reset_view()
        self._controller.adopt()
        workspace.change(weights=learned or workspace.settings.weights)

    def _leave(self) -> None:
        self.save()
        layers, self._layers = self._layers, []
        for layer in reversed(layers):
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)
        for layer in self._viewer.layers:
            if RESULT in layer.metadata:  # It would seem to belong to the next file.
                layer.visible = False

    def _on_dropped(self, reviewer: Reviewer) -> None:
        if reviewer.layer in self._layers:  # Deleting the open file's bridges ends the round.
            self.paths, self._layers = [], []
            self.changed.emit()
