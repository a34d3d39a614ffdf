"""What all the plugin's docks, hooks and samples share within one viewer."""

from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from napari import Viewer
from napari.layers import Image, Labels, Layer, Points
from qtpy.QtCore import QObject, QTimer, Signal

from ..keypoints import Keypoints
from ..settings import Settings
from .keypoints import Editor, is_keypoint_layer, keypoint_layer_data
from .placement import Placement
from .tags import KIND, SETTINGS

_workspaces: WeakValueDictionary[int, "Workspace"] = WeakValueDictionary()


def workspace_of(viewer: Viewer) -> "Workspace":
    """The one `Workspace` of a viewer."""
    viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins a proxy, which is slow.
    return _workspaces.get(id(viewer)) or _workspaces.setdefault(id(viewer), Workspace(viewer))


def is_picture(layer: Layer) -> bool:
    """Whether a layer holds pixels of the user's, as opposed to a field."""
    return isinstance(layer, Image | Labels) and KIND not in layer.metadata


class Workspace(QObject):
    """The settings, the chosen image and keypoint layers, and an `Editor` for each keypoint layer.

    A new keypoint layer becomes the chosen one, along with the nearest image below it.
    """

    settings_changed = Signal()
    layers_changed = Signal()  # Another image or keypoint layer is chosen.
    keypoints_edited = Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.image: Image | Labels | None = None
        self.keypoints: Points | None = None
        self._settings = Settings()
        self._editors: dict[Points, Editor] = {}
        for layer in list(viewer.layers):
            self._welcome(layer)
        # Closures, because napari holds methods weakly, and this must live as long as the viewer.
        viewer.layers.events.inserted.connect(lambda event: self._welcome(event.value))
        viewer.layers.events.removed.connect(lambda event: self._forget(event.value))

    @property
    def settings(self) -> Settings:
        return self._settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if settings != self._settings:
            self._settings = settings
            self.settings_changed.emit()

    @property
    def editor(self) -> Editor | None:
        """The editor of the chosen keypoint layer."""
        return self._editors.get(self.keypoints)

    def change(self, **values: Any) -> None:
        """Change some of the settings."""
        self.settings = replace(self._settings, **values)

    def choose(self, image: Image | Labels | None, keypoints: Points | None) -> None:
        """Work on these layers."""
        if image is not self.image or keypoints is not self.keypoints:
            self.image, self.keypoints = image, keypoints
            self.layers_changed.emit()

    def add_keypoints(self, keypoints: Keypoints, placement: Placement | None, **options: Any) -> Points:
        """Add a keypoint layer for the chosen image, ready to be edited with the mouse."""
        image = self.image
        layer = self.viewer.add_layer(Layer.create(*keypoint_layer_data(keypoints, placement, **options)))
        self.choose(image, layer)
        return layer

    def _welcome(self, layer: Layer) -> None:
        if SETTINGS in layer.metadata:
            self.settings = layer.metadata.pop(SETTINGS)
        if is_keypoint_layer(layer):
            self._editors[layer] = editor = Editor(self.viewer, layer)
            editor.changed.connect(self.keypoints_edited)
            layer.mode = "add" if len(layer.data) == 0 else "select"
            below = self.viewer.layers[: self.viewer.layers.index(layer)]
            self.choose(next(filter(is_picture, reversed(below)), self.image), layer)
        elif is_picture(layer) and (self.image is None or isinstance(layer, Image)):
            # Keypoints found in one image mean nothing in the next.
            self.choose(layer, self.keypoints if self.image is None else None)

    def _forget(self, layer: Layer) -> None:
        if editor := self._editors.pop(layer, None):
            editor.close()
            QTimer.singleShot(0, lambda: editor.arrows.remove())  # Not while napari walks the list.
        self.choose(*(None if chosen is layer else chosen for chosen in (self.image, self.keypoints)))
