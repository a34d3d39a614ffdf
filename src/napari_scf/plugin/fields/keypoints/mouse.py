"""Mouse gestures on a keypoint layer: place and aim, move, and turn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Points

from ....core.angles import to_angles
from ...common.placement import current_plane, data_position, shows_planes
from .editor import Editor
from .layer import read_flat

REACH = 9  # screen pixels
SNAP = 15  # degrees, with Shift held


@contextmanager
def _status_held(viewer: Viewer) -> Iterator[None]:
    """Keep the status bar as it is. Each change repaints the window, and the fields would wait for that."""
    over, viewer.mouse_over_canvas = viewer.mouse_over_canvas, False
    try:
        yield
    finally:
        viewer.mouse_over_canvas = over


class Mouse:
    """In the add and select modes, drag a keypoint to move it and its arrow's tip to turn it.

    Anywhere else, the add mode places a keypoint and aims it, and the select mode is napari's.
    """

    def __init__(self, editor: Editor) -> None:
        self.editor, self._viewer, self._layer = editor, editor.viewer, editor.layer
        self._native: list[Callable[..., Any]] = []
        self._layer.mouse_drag_callbacks.append(self._drag)
        self._layer.events.mode.connect(self._take_over)
        self._take_over()

    def release(self) -> None:
        """Give the mouse back to napari."""
        callbacks = self._layer.mouse_drag_callbacks
        callbacks.remove(self._drag)
        callbacks.extend(self._native)
        self._layer.events.mode.disconnect(self._take_over)

    def _take_over(self) -> None:
        # napari's own handler would add a second point, or drop the selection, on the same press.
        callbacks = self._layer.mouse_drag_callbacks
        self._native = [call for call in callbacks if call.__module__.startswith("napari.")]
        callbacks[:] = [call for call in callbacks if call not in self._native]

    def _drag(self, layer: Points, event: Any) -> Iterator[None]:
        with self.editor.step():
            gesture = self._gesture(event)
            if gesture is None:
                for native in self._native:
                    yield from native(layer, event) or ()
                return
            with _status_held(self._viewer):
                # The release counts as a last move, because napari drops moves that come too fast.
                while event.type != "mouse_release":
                    yield
                    event.handled = event.type == "mouse_move"  # Or the view would pan.
                    if layer.selected_data:
                        gesture(event)
            layer.shown = True
            layer.refresh()

    def _gesture(self, event: Any) -> Callable[[Any], None] | None:
        """Act on the press, and return what each move then does. None leaves the drag to napari."""
        layer = self._layer
        if not shows_planes(self._viewer) or layer.mode not in ("add", "select") or event.button != 1:
            return None
        if layer.mode == "select" and event.modifiers:
            return None
        pressed, plane = self._position(event), current_plane(self._viewer, layer)
        index, on_tip = self._grabbed(pressed, plane)
        if index is None:
            if layer.mode == "select":
                return None
            self.editor.add(np.r_[plane, pressed])
            return self._aimer(pressed)
        if on_tip or index not in layer.selected_data:
            layer.selected_data = {index}
        return self._aimer(pressed) if on_tip else self._mover(pressed)

    def _grabbed(self, pressed: np.ndarray, plane: tuple[int, ...]) -> tuple[int | None, bool]:
        """The keypoint under the mouse, and whether by the tip of its arrow."""
        arrows, keypoints = self.editor.arrows, read_flat(self._layer)
        # Of those at one place, the heaviest is picked, or else the last, which may have been pasted there.
        shown = np.flatnonzero((np.round(self._layer.data[:, :-2]) == plane).all(axis=1))[::-1]
        shown = shown[np.argsort(-keypoints.weights[shown], kind="stable")]
        bases, steps = keypoints.positions[shown], 0.9 * arrows.steps(keypoints)[shown]
        back = np.where(keypoints.roles[shown, None] == "through", bases - steps, np.inf)
        distances = np.linalg.norm(np.concatenate([bases, bases + steps, back]) - pressed, axis=1)
        if len(shown) == 0 or distances.min() > REACH * arrows.screen_pixel:
            return None, False
        handle, nearest = divmod(int(distances.argmin()), len(shown))
        return int(shown[nearest]), handle > 0

    def _aimer(self, pressed: np.ndarray) -> Callable[[Any], None]:
        def aim(event: Any) -> None:
            position = self._position(event)
            step = position - self._layer.data[self.editor.selected[0], -2:]
            if (position != pressed).any() and np.hypot(*step) > REACH / 2 * self.editor.arrows.screen_pixel:
                unit = SNAP if "Shift" in event.modifiers else 0.1
                self.editor.set("angle", round(round(float(to_angles(step)) / unit) * unit % 360, 1))

        return aim

    def _mover(self, pressed: np.ndarray) -> Callable[[Any], None]:
        def move(event: Any) -> None:
            nonlocal pressed
            before, pressed = pressed, self._position(event)
            if self._layer.shown.all() and (pressed != before).any():
                # Points are slow to redraw, so only the arrows move until the release.
                self._layer.shown = ~np.isin(np.arange(len(self._layer.data)), self.editor.selected)
            self._layer.data[self.editor.selected, -2:] += pressed - before
            self.editor.sync()

        return move

    def _position(self, event: Any) -> np.ndarray:
        return data_position(self._viewer, self._layer, event.position)[-2:]
