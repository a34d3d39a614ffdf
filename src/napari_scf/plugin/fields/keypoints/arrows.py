"""The Vectors layer that shows the keypoints' headings, roles and weights, since points cannot turn."""

import numpy as np
from napari import Viewer
from napari.layers import Points, Vectors
from napari.utils.color import ColorArray

from ....core.angles import to_steps
from ....core.keypoints import ROLES, Keypoints
from ...common.placement import Placement, move_layer, overwrite
from ...common.tags import KIND, insert_quietly

COLOURS = {"end": "#2ee66b", "source": "#2e9bff", "sink": "#e64bff", "through": "#00d5d5"}
LONGEST, SHORTEST = 36, 5  # screen pixels
FEW = 30  # keypoints that never hide a picture
ROOM_TAKEN = 0.25  # of the distance between keypoints, if they were spread evenly
WEIGHTED = 0.4, 2  # the least and the most that a weight scales an arrow by
THICKNESS = 0.1  # of the length


class Arrows:
    """Arrows sized for the screen, and longer for more weight. A ``through`` point has two."""

    def __init__(self, viewer: Viewer, points: Points) -> None:
        self._viewer, self._points = viewer, points
        self.layer: Vectors | None = None

    @property
    def screen_pixel(self) -> float:
        """The size of a pixel of the screen, in the keypoints' pixels."""
        return float(1 / (self._viewer.scene.camera.zoom * np.abs(self._points.extent.step[-2:]).mean()))

    def steps(self, keypoints: Keypoints) -> np.ndarray:
        """From each keypoint to the tip of its arrow, in the keypoints' pixels."""
        lengths = self._on_screen * self.screen_pixel * np.clip(np.sqrt(keypoints.weights), *WEIGHTED)
        return lengths[:, None] * to_steps(keypoints.angles)

    @property
    def _on_screen(self) -> int:
        """The length of an arrow of weight 1. In a crowd it is a share of the room that each keypoint has."""
        data = self._points.data
        count = (
            len(data) / len(np.unique(data[:, :-2], axis=0)) if data.shape[1] > 2 and len(data) else len(data)
        )
        if count <= FEW:
            return LONGEST
        room = np.ptp(data[:, -2:], axis=0).max() / self.screen_pixel / np.sqrt(count)
        return int(np.clip(ROOM_TAKEN * room, SHORTEST, LONGEST))

    def draw(self, keypoints: Keypoints) -> None:
        """Draw these, which are all of the layer's."""
        if len(keypoints) == 0:  # napari crashes on an empty 2D Vectors layer in its 3D view.
            self.remove()
            return
        both_ways = np.flatnonzero(keypoints.roles == "through")
        owners = np.r_[np.arange(len(keypoints)), both_ways]
        vectors = np.zeros((len(owners), 2, self._points.ndim))
        vectors[:, 0] = self._points.data[owners]
        steps = self.steps(keypoints)
        vectors[:, 1, -2:] = np.r_[steps, -steps[both_ways]]
        palette = ColorArray([COLOURS[role] for role in ROLES])
        colours = palette[(keypoints.roles[owners, None] == ROLES).argmax(axis=1)]

        layer = self._shown_layer()
        points, size = self._points, self._on_screen
        dots = size / 6, size / 4  # They are handles, much the same at any zoom.
        if tuple(points.canvas_size_limits) != dots:
            points.canvas_size_limits = dots
        width = max(THICKNESS * size, 1) * self.screen_pixel
        looks = {"visible": points.visible, "opacity": points.opacity, "edge_width": width}
        for name, value in looks.items():
            if getattr(layer, name) != value:  # Each assignment redraws the layer.
                setattr(layer, name, value)
        if np.array_equal(layer.data[:, 0, :-2], vectors[:, 0, :-2]):  # As in a drag, which must be quick.
            overwrite(self._viewer, layer, vectors)
        else:
            layer.data = vectors
        if not np.array_equal(layer.edge_color, colours):
            layer.edge_color = colours

    def remove(self) -> None:
        if self.layer in self._viewer.layers:
            self._viewer.layers.remove(self.layer)

    def _shown_layer(self) -> Vectors:
        options = Placement.of(self._points).layer_options()
        if self.layer is None or self.layer not in self._viewer.layers:
            self.layer = Vectors(
                ndim=self._points.ndim,
                name=f"{self._points.name} arrows",
                vector_style="arrow",
                metadata={KIND: "keypoint arrows"},
                **options,
            )
            insert_quietly(self._viewer, self.layer, self._viewer.layers.index(self._points))
        move_layer(self.layer, options)
        return self.layer
