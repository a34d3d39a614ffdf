"""The Completion fields dock: its sections in order, and what makes it solve again."""

from napari import Viewer
from qtpy.QtCore import QTimer

import napari_scf

from ...common.jobs import Jobs
from ...common.widgets import Dock, Fold
from ..keypoints import keypoint_layers
from ..live import live_fields
from .closed import ClosedShapes
from .detection import Detection
from .display import Display
from .editing import Editing
from .fit import FitAndScore
from .generator import Generator
from .options import MethodOptions
from .walk import WalkControls

POLL = 200  # ms, for what sends no signal here: the camera, layers' transforms, and paint on a Labels layer


class FieldsDock(Dock):
    """Detect or draw keypoints, and watch their fields."""

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer, Jobs())
        workspace = self.workspace
        self.live = live = live_fields(workspace)
        self.follow(live.jobs)
        self.keypoints = keypoint_layers(workspace)
        detection, walk, display = Detection(self), WalkControls(self), Display(self)
        self._detection, self._files = detection, Fold("Files")
        self._files.header.toggled.connect(self._fill_files)
        walk.fold.add(MethodOptions(self).panel)
        for widget in (
            detection.basics,
            walk.basics,
            display.basics,
            Editing(self).fold,
            walk.fold,
            Fold("More settings", *detection.extras, *display.extras),
            ClosedShapes(self).fold,
            FitAndScore(self).fold,
            Generator(self).fold,
            self._files,
        ):
            self.add(widget)

        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)
        self._timer.start(0)
        self._open = False
        workspace.keypoints_edited.connect(self._poll)  # At once, so that the solver keeps up with the mouse.
        workspace.settings_changed.connect(self._poll_soon)
        workspace.layers_changed.connect(self._poll_soon)
        self.viewer.dims.events.point.connect(self._poll_soon)
        for signal in workspace.keypoints_edited, workspace.settings_changed, workspace.layers_changed:
            signal.connect(self._forget_message)
        live.changed.connect(self.refresh)
        self.viewer.update_console({"scf": napari_scf})
        self.refresh()

    def _fill_files(self) -> None:
        from ...files import FileButtons  # Only now, because it loads dask and zarr, which takes seconds.

        if self._files.findChild(FileButtons) is None:
            self._files.add(FileButtons(self.workspace, self.jobs))

    def _poll(self) -> None:
        self._timer.start(POLL)
        was_open, self._open = self._open, self.parent() is not None
        if self._open:
            self._detection.follow_image()
            if was_open:
                self.live.refresh()
            else:
                self.live.resume()

    def _poll_soon(self) -> None:
        self._timer.start(0)

    def _forget_message(self) -> None:
        self.jobs.say("")
