"""The base of the main dock's parts."""

from qtpy.QtCore import QObject

from ...common.widgets import Dock
from ..live import live_fields


class Part(QObject):
    """Some controls and what they do. It lives as long as its dock."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self.dock, self.workspace, self.jobs = dock, dock.workspace, dock.jobs
        self.live = live_fields(dock.workspace)
