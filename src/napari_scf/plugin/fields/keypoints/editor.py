"""What keeps a keypoint layer's arrows and history up to date, and the edits that napari lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from napari import Viewer
from napari.layers import Points
from qtpy.QtCore import QObject, QTimer, Signal

from ....core.keypoints import ROLES
from ...common.history import History
from .arrows import Arrows
from .layer import DEFAULTS, read_flat, set_rows

NUDGE = 5  # degrees
LAG = 100  # ms that a dragged keypoint waits for its field, so that one repaint shows both
POLL = 250  # ms; edits in the Features table or from the console fire no event


class Snapshot(NamedTuple):
    """A copy of a layer's points and features."""

    data: np.ndarray
    features: pd.DataFrame

    @classmethod
    def of(cls, layer: Points) -> "Snapshot":
        return cls(layer.data.copy(), layer.features.copy())

    def matches(self, layer: Points) -> bool:
        return np.array_equal(self.data, layer.data, equal_nan=True) and self.features.equals(layer.features)


class Editor(QObject):
    """Equips a keypoint layer with arrows, keys and undo.

    Attributes
    ----------
    changed : Signal
        The keypoints have changed, in whatever way.
    dragged : bool
        Whether a step has changed them and is not over, so that a preview will do.
    new : dict
        The features of the next keypoint drawn.
    """

    changed = Signal()
    selection_changed = Signal()

    def __init__(self, viewer: Viewer, layer: Points) -> None:
        super().__init__()
        self.viewer, self.layer = viewer, layer
        self.arrows = Arrows(viewer, layer)
        self.new = dict(DEFAULTS)
        self._history = History(self._restore)
        self._seen = self._recorded = Snapshot.of(layer)
        self._seen_selected = self.selected
        self._in_step = self.dragged = False
        self._timer, self._draw_timer = QTimer(self), QTimer(self)
        for timer, action in (self._timer, self.sync), (self._draw_timer, self.draw):
            timer.timeout.connect(action)
            timer.start(0)

        events = layer.events
        self._edits = events.highlight, events.data, events.features, events.set_data  # Paste fires the last.
        moves = events.scale, events.translate, events.rotate, events.shear, events.affine, events.units
        self._looks = *moves, events.visible, events.opacity, viewer.scene.camera.events.zoom
        for event in self._edits:
            event.connect(self._sync_soon)
        for event in self._looks:
            event.connect(self._redraw_soon)
        self._keys = {
            "F": lambda _: self.turn(180),
            "[": lambda _: self.turn(NUDGE),
            "]": lambda _: self.turn(-NUDGE),
            "R": lambda _: self.next_role(),
            "Control-Z": lambda _: self.undo(),
            "Control-Shift-Z": lambda _: self.redo(),
        }
        for key, edit in self._keys.items():
            layer.bind_key(key, edit, overwrite=True)

    def close(self) -> None:
        """Let go of the layer."""
        self._timer.stop()
        self._draw_timer.stop()
        for event in *self._edits, *self._looks:
            event.disconnect(self)
        for key in self._keys:
            self.layer.bind_key(key, None, overwrite=True)

    @property
    def selected(self) -> list[int]:
        return sorted(self.layer.selected_data)

    def sync(self) -> None:
        """Catch up with the layer."""
        if self.layer not in self.viewer.layers:
            return
        self._timer.start(POLL)
        edited = not self._seen.matches(self.layer)
        if edited:
            self._seen = Snapshot.of(self.layer)
            self.dragged = self._in_step
            if not self._in_step:
                self._record()
            self.changed.emit()
        if self.selected != self._seen_selected:
            self._seen_selected = self.selected
            self.selection_changed.emit()
        if edited and not self._draw_timer.isActive():
            self._draw_timer.start(LAG if self._in_step else 0)

    def draw(self) -> None:
        """Draw the arrows now, if that is still to be done."""
        if not self._draw_timer.isActive() or self.layer not in self.viewer.layers:
            return
        self._draw_timer.stop()
        try:
            self.arrows.draw(read_flat(self.layer))
        except ValueError:  # The dock explains a bad cell when it reads the layer.
            self.arrows.remove()

    @contextmanager
    def step(self) -> Iterator[None]:
        """Make all the edits within it one step to undo."""
        self._record()
        self._in_step = True
        try:
            yield
        finally:
            self._in_step = False
            self._record()
            self.sync()
            if self.dragged:
                self.dragged = False
                self.changed.emit()

    def add(self, position: np.ndarray) -> None:
        """Add a keypoint at the layer's data coordinates, and select it."""
        self.layer.add(position)
        self._assign(self.new)

    def get(self, feature: str) -> Any:
        """The ``angle``, ``role`` or ``weight`` of the first selected keypoint, or else of the next drawn."""
        try:
            return getattr(read_flat(self.layer), f"{feature}s")[self.selected[0]].item()
        except (IndexError, ValueError):
            return self.new[feature]

    def set(self, feature: str, value: Any) -> None:
        """Set that feature of the selected keypoints, and of the next drawn."""
        self.new[feature] = value
        self._assign({feature: value})

    def use_mode(self, mode: str) -> None:
        """Point the mouse and the keys at this layer, in one of napari's modes."""
        self.viewer.layers.selection.active = self.layer
        self.layer.mode = mode

    def delete(self) -> None:
        """Remove the selected keypoints."""
        self.layer.remove_selected()
        self.sync()

    def turn(self, degrees: float) -> None:
        """Turn the selected keypoints counter-clockwise."""
        self._assign({"angle": (read_flat(self.layer).angles[self.selected] + degrees) % 360})

    def next_role(self) -> None:
        """Give the selected keypoints the role that follows the first one's."""
        if self.selected:
            role = read_flat(self.layer).roles[self.selected[0]]
            self.set("role", ROLES[(ROLES.index(role) + 1) % len(ROLES)])

    def undo(self) -> None:
        self._record()
        self._history.undo()
        self.sync()

    def redo(self) -> None:
        self._record()
        self._history.redo()
        self.sync()

    def _record(self) -> None:
        if not self._recorded.matches(self.layer):
            self._history.record(self._recorded)
            self._recorded = Snapshot.of(self.layer)

    def _restore(self, state: Snapshot) -> Snapshot:
        set_rows(self.layer, *state)
        replaced, self._recorded = self._recorded, Snapshot.of(self.layer)
        return replaced

    def _assign(self, values: dict[str, Any]) -> None:
        features = self.layer.features
        for name, value in values.items():
            if name not in features:
                features[name] = DEFAULTS[name]
            column = features[name].copy() if name == "role" else features[name].astype(float)
            column.iloc[self.selected] = value
            features[name] = column
        self.layer.events.features()
        self.sync()

    def _sync_soon(self) -> None:
        self._timer.start(0)

    def _redraw_soon(self) -> None:
        self._draw_timer.start(0)
