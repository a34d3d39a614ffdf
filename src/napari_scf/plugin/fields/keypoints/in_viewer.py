"""The keypoint layers of one viewer: adding them, making them editable, and reading the chosen one."""

from typing import Any

from napari.layers import Layer, Points
from qtpy.QtCore import QObject, QTimer, Signal

from ....core.keypoints import Keypoints
from ...common.placement import Placement, current_plane, is_huge, shows_planes
from ...common.workspace import CANVAS, Workspace, canvas_layer_data, is_keypoint_layer
from .editor import Editor
from .layer import keypoint_layer_data, read_layer
from .mouse import Mouse

ROLLED = (
    "The viewer is rolled, but contours are completed in an image's last two axes. "
    "Roll it back, or press Detect to work on a copy that is turned this way."
)


def keypoint_layers(workspace: Workspace) -> "KeypointLayers":
    """The one `KeypointLayers` of a viewer."""
    return workspace.findChild(KeypointLayers) or KeypointLayers(workspace)


class KeypointLayers(QObject):
    """Gives each keypoint layer an `Editor` and a `Mouse`."""

    selection_changed = Signal()  # among the keypoints

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._viewer = workspace, workspace.viewer
        self._mice: dict[Points, Mouse] = {}
        for layer in self._viewer.layers:
            self._on_added(layer)
        # First, so that whoever hears that a layer is chosen finds its editor.
        self._viewer.layers.events.inserted.connect(lambda e: self._on_added(e.value), position="first")
        self._viewer.layers.events.removed.connect(lambda e: self._on_removed(e.value))

    @property
    def editor(self) -> Editor | None:
        """The editor of the chosen keypoint layer."""
        mouse = self._mice.get(self._workspace.keypoints)
        return mouse.editor if mouse else None

    def placement(self) -> Placement:
        """Where to solve: on the chosen image or, with none, on a margin around the keypoints."""
        image, layer = self._workspace.image, self._workspace.keypoints
        if self._viewer.dims.ndisplay == 2 and not shows_planes(self._viewer):
            raise ValueError(ROLLED)
        if image is not None:
            return Placement.in_view(self._viewer, image)
        if layer is None:
            raise ValueError("Open an image, or press New to draw keypoints.")
        flat = Placement.of(layer, current_plane(self._viewer, layer))
        return flat.around(read_layer(layer, flat).positions)

    def gather(self) -> tuple[Keypoints, Placement]:
        """The chosen keypoints of the current plane, in the pixels of `placement`, and that placement."""
        placement, layer = self.placement(), self._workspace.keypoints
        if layer is None:
            raise ValueError("There are no keypoints. Press Detect to find some, or New to draw them.")
        if self._workspace.settings.variant == "picture":  # Its contours show with no keypoints too.
            return read_layer(layer, placement), placement
        if len(layer.data) == 0:
            raise ValueError("There are no keypoints yet. To draw one: press, drag to aim, and release.")
        keypoints = read_layer(layer, placement)
        if len(keypoints) == 0:
            raise ValueError("There are no keypoints in this plane. Detect some, or draw them.")
        if not keypoints.inside(placement.shape).any():
            where = "out of view" if is_huge(self._workspace.image) else "off the image"
            raise ValueError(f"All the keypoints are {where}.")
        return keypoints, placement

    def add(self, keypoints: Keypoints, placement: Placement | None, **options: Any) -> Points:
        """Add a keypoint layer for the chosen image, ready to be edited with the mouse."""
        return self.add_layer(keypoint_layer_data(keypoints, placement, **options))

    def add_layer(self, layer_data: tuple[Any, dict[str, Any], str]) -> Points:
        """The same, from what `keypoint_layer_data` or `adopt` gives."""
        image = self._workspace.image
        layer = self._viewer.add_layer(Layer.create(*layer_data))
        self._workspace.choose(image, layer)
        return layer

    def new(self) -> Points:
        """Add an empty keypoint layer. With no image to draw on, add a blank one too."""
        if self._workspace.image is None:
            self._viewer.add_layer(Layer.create(*canvas_layer_data(CANVAS, "Canvas")))
            if self._workspace.settings.variant == "picture":
                self._workspace.change(variant="plain")
        return self.add(Keypoints([], []), Placement.of(self._workspace.image))

    def _on_added(self, layer: Layer) -> None:
        if is_keypoint_layer(layer):
            editor = Editor(self._viewer, layer)
            editor.changed.connect(self._workspace.keypoints_edited)
            editor.selection_changed.connect(self.selection_changed)
            self._mice[layer] = Mouse(editor)
            layer.mode = "add" if len(layer.data) == 0 else "select"

    def _on_removed(self, layer: Layer) -> None:
        if mouse := self._mice.pop(layer, None):
            mouse.release()
            mouse.editor.close()
            QTimer.singleShot(0, lambda: mouse.editor.arrows.remove())  # Not while napari walks the list.
