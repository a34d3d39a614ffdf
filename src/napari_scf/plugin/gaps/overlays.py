"""What is drawn for the bridge under review: rings at its ends, and the completion field behind it."""

import numpy as np
from napari.layers import Layer
from napari.utils import Colormap
from qtpy.QtCore import QObject, QTimer

from ...contours.gaps import Bridge
from ..jobs import Jobs
from ..output import place_layer
from ..placement import Placement
from ..tags import KIND, tagged
from .closer import Closer
from .hands import Hands
from .layer import vertices

RINGS, FIELD = "bridge ends", "bridge field"
GLOW = Colormap([[0, 0.3, 1, 0], [0, 0.45, 1, 0.75], [0.6, 1, 1, 1]], name="scf bridge field")


class Overlays(QObject):
    """Keeps the two layers up to date while a dock is open. `jobs` solves the fields."""

    def __init__(self, closer: Closer, hands: Hands) -> None:
        super().__init__(closer)
        self._closer, self._hands, self._viewer = closer, hands, closer.viewer
        self.jobs = Jobs()
        self._solved: Bridge | None = None
        self._timer = QTimer(self, singleShot=True)  # Layers must not be added while napari walks the list.
        self._timer.timeout.connect(self._update)
        closer.changed.connect(self.update_soon)
        hands.changed.connect(self.update_soon)

    def update_soon(self) -> None:
        self._timer.start(0)

    def _update(self) -> None:
        reviewer, hands = self._closer.reviewer, self._hands
        if reviewer is None or not self._closer.jobs.watched:
            self._solved = None
            self.jobs.cancel()
            for layer in *tagged(self._viewer, RINGS), *tagged(self._viewer, FIELD):
                self._viewer.layers.remove(layer)
            return
        ends = vertices(reviewer.current)[[0, -1]] if reviewer.current else np.empty((0, reviewer.layer.ndim))
        self._draw_rings(np.r_[hands.picked][None] if hands.picked else ends, reviewer.layer)
        self._draw_field(reviewer.current if hands.field_shown else None, reviewer.layer)

    def _draw_rings(self, ends: np.ndarray, bridges: Layer) -> None:
        drawn = tagged(self._viewer, RINGS)
        if np.array_equal(ends, drawn[-1].data) if drawn else len(ends) == 0:
            return
        options = Placement.of(bridges).layer_options() | {
            "name": "Bridge under review",
            "metadata": {KIND: RINGS},
            "size": 8,
            "canvas_size_limits": (18, 24),
            "face_color": "transparent",
            "border_color": "white",
            "border_width": 0.08,
            "blending": "translucent_no_depth",
        }
        place_layer(self._viewer, (ends, options, "points"), bridges)

    def _draw_field(self, bridge: Bridge | None, bridges: Layer) -> None:
        if bridge == self._solved:
            return
        self._solved = bridge
        self.jobs.cancel()
        self.jobs.say("")
        for layer in tagged(self._viewer, FIELD):
            layer.visible = False
        if bridge is not None:
            with self.jobs.explaining():
                search = self._closer.search_around(bridge.curve)
                self.jobs.submit(lambda _: search.field_behind(bridge), self._show_field, "Solving the field")

    def _show_field(self, solved: tuple[np.ndarray, Placement]) -> None:
        (values, placement), reviewer = solved, self._closer.reviewer
        if reviewer is None:
            return
        options = placement.patch_options() | {
            "name": "Field behind the bridge",
            "metadata": {KIND: FIELD},
            "colormap": GLOW,
            "contrast_limits": (0, 1),
            "blending": "translucent_no_depth",
            "rgb": False,
        }
        # The field spreads far wider than the bridge that hides its ridge, but only faintly.
        pixels = placement.patch(np.sqrt(values / max(values.max(), np.finfo(np.float32).tiny)))
        index = self._viewer.layers.index(reviewer.layer)
        below = [layer for layer in self._viewer.layers[:index] if layer.metadata.get(KIND) != FIELD]
        place_layer(self._viewer, (pixels, options, "image"), below[-1] if below else None).visible = True
