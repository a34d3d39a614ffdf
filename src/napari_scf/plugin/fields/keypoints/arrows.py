"""The Vectors layer that shows the keypoints' headings and roles, since point symbols cannot turn."""

import numpy as np
from napari import Viewer
from napari.layers import Points, Vectors
from napari.utils.color import ColorArray

from ....core.angles import to_steps
from ....core.keypoints import ROLES, Keypoints
from ...common.placement import Placement, move_layer
from ...common.tags import KIND, insert_quietly

COLOURS = {"end": "#2ee66b", "source": "#2e9bff", "sink": "#e64bff", "through": "#00d5d5"}
LONGEST, SHORTEST = 36, 14  # screen pixels; arrows shrink as they grow in number
THICKNESS = 0.1  # of the length


class Arrows:
    """Arrows of the same length on screen at any zoom. A ``through`` point has two."""

    def __init__(self, viewer: Viewer, points: Points) -> None:
        self._viewer, self._points = viewer, points
        self.layer: Vectors | None = None

    @property
    def screen_pixel(self) -> float:
        """The size of a pixel of the screen, in the keypoints' pixels."""
        return float(1 / (self._viewer.scene.camera.zoom * np.abs(self._points.extent.step[-2:]).mean()))

    @property
    def length(self) -> float:
        """The length of an arrow, in the keypoints' pixels."""
        return self._on_screen * self.screen_pixel

    @property
    def _on_screen(self) -> int:
        return max(SHORTEST, round(LONGEST / (1 + len(self._points.data) / 200)))

    def draw(self, keypoints: Keypoints) -> None:
        """Draw these, which are all of the layer's."""
        if len(keypoints) == 0:  # napari crashes on an empty 2D Vectors layer in its 3D view.
            self.remove()
            return
        both_ways = np.flatnonzero(keypoints.roles == "through")
        owners = np.r_[np.arange(len(keypoints)), both_ways]
        vectors = np.zeros((len(owners), 2, self._points.ndim))
        vectors[:, 0] = self._points.data[owners]
        vectors[:, 1, -2:] = self.length * to_steps(
            np.r_[keypoints.angles, keypoints.angles[both_ways] + 180]
        )
        palette = ColorArray([COLOURS[role] for role in ROLES])
        colours = palette[(keypoints.roles[owners, None] == ROLES).argmax(axis=1)]

        layer = self._shown_layer()
        points = self._points
        dots = self._on_screen / 6, self._on_screen / 4  # They are handles, much the same at any zoom.
        if tuple(points.canvas_size_limits) != dots:
            points.canvas_size_limits = dots
        looks = {"visible": points.visible, "opacity": points.opacity, "edge_width": self.length * THICKNESS}
        for name, value in looks.items():
            if getattr(layer, name) != value:  # Each assignment redraws the layer.
                setattr(layer, name, value)
        if np.array_equal(layer.data[:, 0, :-2], vectors[:, 0, :-2]):  # As in a drag, which must be quick.
            layer.data[:] = vectors
            layer.refresh(thumbnail=False, extent=False)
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
