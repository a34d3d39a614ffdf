"""The base of the main dock's sections."""

from qtpy.QtCore import QObject

from ...common.widgets import Dock
from ..keypoints import keypoint_layers
from ..live import live_fields


class Section(QObject):
    """Some controls and what they do. It lives as long as its dock."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self.dock, self.workspace, self.jobs = dock, dock.workspace, dock.jobs
        self.live, self.keypoints = live_fields(dock.workspace), keypoint_layers(dock.workspace)
