"""What all the plugin's docks, hooks and samples share within one viewer."""

from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Points
from qtpy.QtCore import QObject, QTimer, Signal

from ...core.keypoints import Keypoints
from ...io.settings import Settings
from ..fields.keypoints import Editor, is_keypoint_layer, keypoint_layer_data, read_layer
from .placement import Placement, current_plane, is_huge
from .tags import KIND, SAMPLE, SETTINGS, SOLVED

SET_ASIDE = 0.3  # opacity of the keypoints that are not being solved
CANVAS = 256, 256

_workspaces: WeakValueDictionary[int, "Workspace"] = WeakValueDictionary()


def workspace_of(viewer: Viewer) -> "Workspace":
    """The one `Workspace` of a viewer."""
    viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins a proxy, which is slow.
    return _workspaces.get(id(viewer)) or _workspaces.setdefault(id(viewer), Workspace(viewer))


def is_picture(layer: Layer) -> bool:
    """Whether a layer holds pixels of the user's, as opposed to a field."""
    return isinstance(layer, Image | Labels) and KIND not in layer.metadata


def canvas_layer_data(shape: tuple[int, ...], name: str) -> tuple[np.ndarray, dict[str, Any], str]:
    """A dark image that only marks out where to solve."""
    return (
        np.broadcast_to(np.uint8(1), shape),
        {"name": name, "contrast_limits": (0, 16), "rgb": False},
        "image",
    )


class Workspace(QObject):
    """The settings, the chosen image and keypoint layers, and an `Editor` for each keypoint layer.

    A new keypoint layer becomes the chosen one, along with the nearest image below it.
    """

    settings_changed = Signal()
    layers_changed = Signal()  # Another layer is chosen.
    keypoints_edited = Signal()
    selection_changed = Signal()  # among the keypoints

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.image: Image | Labels | None = None
        self.keypoints: Points | None = None
        self._settings = Settings()
        self._editors: dict[Points, Editor] = {}
        self._images: dict[Points, Image | Labels | None] = {}  # the one last used with each keypoint layer
        for layer in list(viewer.layers):
            self._welcome(layer)
        # Closures, because napari holds methods weakly, and this must live as long as the viewer.
        viewer.layers.events.inserted.connect(lambda event: self._welcome(event.value))
        viewer.layers.events.removed.connect(lambda event: self._forget(event.value))
        # napari frees a removed layer's OpenGL objects in whichever context is current. If that is not
        # the canvas's, the process crashes at a later repaint.
        canvas = viewer.window._qt_viewer.canvas.native
        for event in viewer.layers.events.removing, viewer.layers.events.begin_batch:
            event.connect(lambda: canvas.makeCurrent())
        viewer.layers.selection.events.active.connect(lambda event: self._take_up(event.value))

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
            if keypoints is not None:
                self._images[keypoints] = image
            for layer in self._editors:
                layer.opacity = 1 if layer is keypoints else SET_ASIDE
            self.layers_changed.emit()

    def choose_image(self, image: Image | Labels | None) -> None:
        """Work on this image, with the keypoints last used on it or else with the chosen ones."""
        used = [layer for layer in self._images if self._images[layer] is image]
        self._bring_back(image, used[-1] if used and self.keypoints not in used else self.keypoints)

    def choose_keypoints(self, layer: Points | None) -> None:
        """Work on these keypoints, and on the image last used with them."""
        self._bring_back(self._images.get(layer, self.image), layer)

    def placement(self) -> Placement:
        """Where to solve: on the chosen image or, with none, on a margin around the keypoints."""
        if self.image is not None:
            return Placement.in_view(self.viewer, self.image)
        if self.keypoints is None:
            raise ValueError("Open an image, or press New to draw keypoints.")
        flat = Placement.of(self.keypoints, current_plane(self.viewer, self.keypoints))
        return flat.around(read_layer(self.keypoints, flat).positions)

    def gather(self) -> tuple[Keypoints, Placement]:
        """The chosen keypoints of the current plane, in the pixels of `placement`, and that placement."""
        placement = self.placement()
        if self.keypoints is None:
            raise ValueError("There are no keypoints. Press Detect to find some, or New to draw them.")
        if len(self.keypoints.data) == 0:
            raise ValueError("There are no keypoints yet. To draw one: press, drag to aim, and release.")
        keypoints = read_layer(self.keypoints, placement)
        if len(keypoints) == 0:
            raise ValueError("There are no keypoints in this plane. Detect some, or draw them.")
        if not keypoints.inside(placement.shape).any():
            where = "out of view" if is_huge(self.image) else "off the image"
            raise ValueError(f"All the keypoints are {where}.")
        return keypoints, placement

    def add_keypoints(self, keypoints: Keypoints, placement: Placement | None, **options: Any) -> Points:
        """Add a keypoint layer for the chosen image, ready to be edited with the mouse."""
        return self.add_keypoint_layer(keypoint_layer_data(keypoints, placement, **options))

    def add_keypoint_layer(self, layer_data: tuple[Any, dict[str, Any], str]) -> Points:
        """The same, from what `keypoint_layer_data` or `adopt` gives."""
        image = self.image
        layer = self.viewer.add_layer(Layer.create(*layer_data))
        self.choose(image, layer)
        return layer

    def new_keypoints(self) -> Points:
        """Add an empty keypoint layer. With no image to draw on, add a blank one too."""
        if self.image is None:
            self.viewer.add_layer(Layer.create(*canvas_layer_data(CANVAS, "Canvas")))
        return self.add_keypoints(Keypoints([], []), Placement.of(self.image))

    def _bring_back(self, image: Image | Labels | None, keypoints: Points | None) -> None:
        for layer in {image, keypoints} - {self.image, self.keypoints, None}:
            layer.visible = True  # type: ignore[union-attr]
        self.choose(image, keypoints)

    def _welcome(self, layer: Layer) -> None:
        if isinstance(layer, Image) and is_picture(layer):
            self._swap_sample(layer)
        if SETTINGS in layer.metadata:
            self.settings = layer.metadata.pop(SETTINGS)
        if SOLVED in layer.metadata and layer.source.parent is not None:
            layer.metadata[KIND] = "copy of a field"  # Duplicated to be kept, so no later result replaces it.
        elif is_keypoint_layer(layer):
            self._editors[layer] = editor = Editor(self.viewer, layer)
            editor.changed.connect(self.keypoints_edited)
            editor.selection_changed.connect(self.selection_changed)
            layer.mode = "add" if len(layer.data) == 0 else "select"
            below = self.viewer.layers[: self.viewer.layers.index(layer)]
            self.choose(next(filter(is_picture, reversed(below)), self.image), layer)
        elif is_picture(layer) and (self.image is None or isinstance(layer, Image)):
            # Keypoints found in one image mean nothing in the next.
            self.choose(layer, self.keypoints if self.image is None else None)

    def _swap_sample(self, new: Image) -> None:
        """Put a sample away, with its settings, when another image comes. Bring a new one into view."""
        old = None if self.image is None else self.image.metadata.get(SAMPLE)
        if old:
            for layer in filter(None, (self.image, self.keypoints)):
                layer.visible = False
        if old or SAMPLE in new.metadata:
            self.settings = new.metadata.get(SAMPLE, Settings() if self.settings == old else self.settings)
            self.viewer.fit_to_view(layers=[new])

    def _take_up(self, selected: Layer | None) -> None:
        if selected in self._editors and selected in self.viewer.layers:
            self.choose_keypoints(selected)

    def _forget(self, layer: Layer) -> None:
        self._images = {
            points: None if image is layer else image
            for points, image in self._images.items()
            if points is not layer
        }
        if editor := self._editors.pop(layer, None):
            editor.close()
            QTimer.singleShot(0, lambda: editor.arrows.remove())  # Not while napari walks the list.
        self.choose(*(None if chosen is layer else chosen for chosen in (self.image, self.keypoints)))
