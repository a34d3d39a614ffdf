"""What is drawn for the bridge under review: a ring around it, and the completion field behind it."""

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer

from ...contours.bridge import Bridge
from ..common.bridge_layer import vertices
from ..common.jobs import Jobs
from ..common.placement import Placement
from ..common.tags import KIND, tagged
from ..fields.output import place_layer
from ..fields.output.layer_data import PAINT
from .closer import Closer
from .hands import Hands

RING, FIELD = "bridge ring", "bridge field"
MARGIN = 12  # px that a ring is wider than what it marks


class Overlays(QObject):
    """Keeps the two layers up to date while a dock is open. `jobs` solves the fields."""

    def __init__(self, closer: Closer, hands: Hands) -> None:
        super().__init__(closer)
        self._closer, self._hands, self._viewer = closer, hands, closer.viewer
        self.jobs = Jobs()
        self._solved: Bridge | None = None
        self._timer = QTimer(self)  # Layers must not be added while napari walks the list.
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._update)
        closer.changed.connect(self.update_soon)
        hands.changed.connect(self.update_soon)

    def update_soon(self) -> None:
        self._timer.start(0)

    def _update(self) -> None:
        reviewer, hands = self._closer.chosen.reviewer, self._hands
        if reviewer is None or not self._closer.jobs.watched:
            self._solved = None
            self.jobs.cancel()
            for layer in *tagged(self._viewer, RING), *tagged(self._viewer, FIELD):
                self._viewer.layers.remove(layer)
            return
        self._lift(reviewer.layer)
        if hands.picked:
            self._draw_ring(np.r_[hands.picked][None], reviewer.layer)
        elif reviewer.current:
            self._draw_ring(vertices(reviewer.current), reviewer.layer)
        else:
            self._hide(RING)
        self._solve_field(reviewer.current if hands.field_shown else None)

    def _lift(self, bridges: Layer) -> None:
        """Keep the bridges over their mask and image, which may have been opened later."""
        layers, chosen = self._viewer.layers, self._closer.chosen
        top = max(layers.index(layer) for layer in (bridges, chosen.source, chosen.image) if layer)
        layers.move(layers.index(bridges), top + 1)

    def _draw_ring(self, points: np.ndarray, bridges: Layer) -> None:
        low, high = points.min(axis=0), points.max(axis=0)
        options = Placement.of(bridges).layer_options() | {
            "name": "Bridge under review",
            "metadata": {KIND: RING},
            "canvas_size_limits": (24, 10_000),
            "face_color": "transparent",
            "border_color": "#ffe600",
            "blending": "translucent_no_depth",
        }
        ring = place_layer(self._viewer, ((low + high)[None] / 2, options, "points"), bridges)
        scale = np.abs(bridges.scale)  # A point's size is in pixels along the last axis.
        size = np.linalg.norm((high - low) * scale) / scale[-1] + MARGIN
        ring.size, ring.border_width = size, 0.5 / size
        ring.editable, ring.visible = False, True

    def _solve_field(self, bridge: Bridge | None) -> None:
        if bridge == self._solved:
            return
        self._solved = bridge
        self.jobs.cancel()
        self.jobs.say("")
        self._hide(FIELD)
        if bridge is not None:
            with self.jobs.explaining():
                search = self._closer.search_around(bridge.curve)
                self.jobs.submit(lambda _: search.field_behind(bridge), self._draw_field, "Solving the field")

    def _draw_field(self, solved: tuple[np.ndarray, Placement]) -> None:
        (values, placement), reviewer = solved, self._closer.chosen.reviewer
        options = placement.patch_options() | {
            "name": "Field behind the bridge",
            "metadata": {KIND: FIELD},
            "colormap": PAINT,
            "contrast_limits": (0, 1),
            "opacity": 0.8,
            "gamma": 0.5,  # Or only the peaks at its ends would show.
            "blending": "translucent_no_depth",
            "rgb": False,
        }
        pixels = placement.patch(values / max(values.max(), np.finfo(np.float32).tiny))
        if reviewer:
            place_layer(self._viewer, (pixels, options, "image"), reviewer.layer).visible = True

    def _hide(self, kind: str) -> None:
        for layer in tagged(self._viewer, kind):
            layer.visible = False
