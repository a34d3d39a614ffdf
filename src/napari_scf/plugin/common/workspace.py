"""What all the plugin's docks, hooks and samples share within one viewer."""

from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Points, Shapes
from qtpy.QtCore import QObject, Signal

from ...io.settings import Settings
from .placement import bring_into_view
from .private_api import make_canvas_current, unwrapped
from .rasters import line_up
from .tags import BLANK, DETECTED, KIND, SAMPLE, SETTINGS, SOLVED

SET_ASIDE = 0.3  # opacity of an image's keypoints that are not being solved
CANVAS = 256, 256
_CHOICES = "kind", "scale", "polarity", "variant", "guided", "method", "options", "corners"

_workspaces: WeakValueDictionary[int, "Workspace"] = WeakValueDictionary()


def workspace_of(viewer: Viewer) -> "Workspace":
    """The one `Workspace` of a viewer."""
    viewer = unwrapped(viewer)
    return _workspaces.get(id(viewer)) or _workspaces.setdefault(id(viewer), Workspace(viewer))


def is_picture(layer: Layer) -> bool:
    """Whether a layer holds pixels of the user's, as opposed to a field."""
    return isinstance(layer, Image | Labels) and KIND not in layer.metadata


def is_keypoint_layer(layer: Layer) -> bool:
    """Whether the plugin made or adopted this layer as keypoints."""
    return isinstance(layer, Points) and layer.metadata.get(KIND) == "keypoints"


def canvas_layer_data(shape: tuple[int, ...], name: str) -> tuple[np.ndarray, dict[str, Any], str]:
    """A dark image that only marks out where to solve."""
    options = {"name": name, "contrast_limits": (0, 16), "rgb": False, "metadata": {BLANK: True}}
    return np.broadcast_to(np.uint8(1), shape), options, "image"


class Workspace(QObject):
    """The settings, and the chosen image, keypoints and bridges.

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
        self.bridges: Shapes | None = None
        self._settings = Settings()
        self._sample: Settings | None = None  # those that the newest image brought, if it is a sample
        self._images: dict[Points, Image | Labels | None] = {}  # the one last used with each keypoint layer
        for layer in list(viewer.layers):
            self._on_added(layer)
        # Closures, because napari holds methods weakly, and this must live as long as the viewer.
        viewer.layers.events.inserted.connect(lambda event: self._on_added(event.value))
        viewer.layers.events.removed.connect(lambda event: self._on_removed(event.value))
        viewer.layers.selection.events.active.connect(lambda event: self._on_selected(event.value))
        for event in viewer.layers.events.removing, viewer.layers.events.begin_batch:
            event.connect(lambda: make_canvas_current(viewer))

    @property
    def settings(self) -> Settings:
        return self._settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if settings != self._settings:
            self._settings = settings
            self.settings_changed.emit()

    def change(self, **values: Any) -> None:
        """Change some of the settings."""
        self.settings = replace(self._settings, **values)

    def choose(self, image: Image | Labels | None, keypoints: Points | None) -> None:
        """Work on these layers."""
        if image is not self.image or keypoints is not self.keypoints:
            self.image, self.keypoints = image, keypoints
            if keypoints is not None:
                self._images[keypoints] = image
            for layer in self._images:
                layer.opacity = 1 if layer is keypoints else SET_ASIDE
                if layer.visible and image is not None and self._images[layer] not in (image, None):
                    layer.visible = False
            self.layers_changed.emit()

    def choose_image(self, image: Image | Labels | None) -> None:
        """Work on this image, with the keypoints last used on it or else with the chosen ones."""
        used = [layer for layer in self._images if self._images[layer] is image]
        self._bring_back(image, used[-1] if used and self.keypoints not in used else self.keypoints)

    def choose_keypoints(self, layer: Points | None) -> None:
        """Work on these keypoints, and on the image last used with them."""
        self._bring_back(self._images.get(layer, self.image), layer)

    def _bring_back(self, image: Image | Labels | None, keypoints: Points | None) -> None:
        if image is not None and image is not self.image:
            # Or the fields would seem to belong to the picture on top.
            for layer in self.viewer.layers[self.viewer.layers.index(image) + 1 :]:
                if isinstance(layer, Image) and is_picture(layer) and layer.blending != "additive":
                    layer.visible = False
        for layer in filter(None, {image, keypoints} - {self.image, self.keypoints}):
            if not layer.visible:  # Any assignment resets the layer's mode.
                layer.visible = True
        if keypoints is not None and keypoints is not self.keypoints:
            self.change(**keypoints.metadata.get(DETECTED, {}))
        self.choose(image, keypoints)
        if keypoints is not None:  # Or the mouse and the keys would go to another layer.
            self.viewer.layers.selection.active = keypoints

    def _on_added(self, layer: Layer) -> None:
        if is_picture(layer):
            line_up(self.viewer, layer)
        if isinstance(layer, Image) and is_picture(layer):
            self._swap_sample(layer)
        if SETTINGS in layer.metadata:
            self.settings = layer.metadata.pop(SETTINGS)
            if SAMPLE not in layer.metadata:  # A file's settings stay, even if a sample had the same.
                self._sample = None
        if SOLVED in layer.metadata and layer.source.parent is not None:
            layer.metadata[KIND] = "copy of a field"  # Duplicated to be kept, so no later result replaces it.
        elif is_keypoint_layer(layer):
            below = self.viewer.layers[: self.viewer.layers.index(layer)]
            self.choose(next(filter(is_picture, reversed(below)), self.image), layer)
        elif is_picture(layer) and (self.image is None or isinstance(layer, Image)):
            # Keypoints found in one image mean nothing in the next, but saved ones may wait for theirs.
            self.choose(layer, self.keypoints if _awaits(self.image, layer) else None)

    def _swap_sample(self, new: Image) -> None:
        """Put a sample away, with its settings, when another image comes. Bring a new one into view."""
        old, self._sample = self._sample, new.metadata.get(SAMPLE)
        if self.image is not None and SAMPLE in self.image.metadata:
            self.image.visible = False
        if self._sample or (old and field_settings(old) == field_settings(self.settings)):
            self.change(**field_settings(self._sample or Settings()))
        if old or self._sample:
            bring_into_view(self.viewer, new)

    def _on_selected(self, layer: Layer | None) -> None:
        if layer in self._images and layer in self.viewer.layers:
            self.choose_keypoints(layer)

    def _on_removed(self, layer: Layer) -> None:
        self._images.pop(layer, None)
        self._images |= {points: None for points, image in self._images.items() if image is layer}
        self.choose(*(None if chosen is layer else chosen for chosen in (self.image, self.keypoints)))


def _awaits(old: Layer | None, new: Layer) -> bool:
    """Whether the old image was missing, or a blank that stood in for the new one."""
    if old is None:
        return True
    stand_in = BLANK in old.metadata and SAMPLE not in old.metadata and BLANK not in new.metadata
    return stand_in and np.array_equal(old.level_shapes[0], new.level_shapes[0])


def field_settings(settings: Settings) -> dict[str, Any]:
    """The settings of the Completion fields dock, without those of gap closing."""
    return {name: getattr(settings, name) for name in (*_CHOICES, *settings.walk)}
