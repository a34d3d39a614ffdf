"""The keys and clicks of a review."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ...arrays.planes import Plane
from ...gaps.review import REJECTED
from ..common.placement import current_plane, data_position, shows_planes
from .closer import Closer
from .reviewer import Reviewer
from .view import nearest_bridge, screen_pixel

REACH = 8  # screen pixels
SLIP = 4  # screen pixels that the mouse may move within a click
HELP = "<N> next, <P> previous, <A> accept, <R> reject, <B> add a bridge, <F> show its field"


class Hands(QObject):
    """Binds keys on the bridge layer, and takes clicks on the canvas while a dock is open.

    Attributes
    ----------
    picking : bool
        Whether clicks pick the ends of a new bridge.
    picked : (plane, position) or None
        The first of those ends.
    field_shown : bool
        Whether the user wants to see the field behind the bridge under review.
    """

    changed = Signal()

    def __init__(self, closer: Closer) -> None:
        super().__init__(closer)
        self._closer, self._viewer = closer, closer.viewer
        self.picking = self.field_shown = False
        self.picked: tuple[Plane, np.ndarray] | None = None
        self._reviewer: Reviewer | None = None
        self._keys: dict[str, Callable[[Layer], None]] = {
            "N": lambda _: self.act(Reviewer.step, 1),
            "P": lambda _: self.act(Reviewer.step, -1),
            "A": lambda _: self.act(Reviewer.judge, True),
            "R": lambda _: self.act(Reviewer.judge, False),
            "Control-Z": lambda _: self.act(Reviewer.undo),
            "Control-Shift-Z": lambda _: self.act(Reviewer.redo),
            "B": lambda _: self.pick(not self.picking),
            "F": lambda _: self.show_field(not self.field_shown),
        }
        self._viewer.mouse_drag_callbacks.append(self._click)
        closer.changed.connect(self._follow)
        self._follow()

    def act(self, action: Callable[..., None], *arguments: Any) -> None:
        """Call a method of the reviewer, and select its layer so that the keys reach it."""
        if self._reviewer:
            self._reviewer.sync()
            self._reviewer.layer.visible = True
            self._viewer.layers.selection.active = self._reviewer.layer
            action(self._reviewer, *arguments)

    def pick(self, picking: bool) -> None:
        """Start or stop picking the ends of a new bridge."""
        self.picking, self.picked = picking and self._reviewer is not None, None
        if self._reviewer:
            layer = self._reviewer.layer
            layer.bind_key("Escape", (lambda _: self.stop_picking()) if picking else None, overwrite=True)
            if picking:
                layer.mode = "pan_zoom"
                self.act(Reviewer.select, None)
        self.changed.emit()

    def stop_picking(self) -> None:
        self.pick(False)

    def show_field(self, shown: bool) -> None:
        self.field_shown = shown
        self.changed.emit()

    def _follow(self) -> None:
        if self._closer.chosen.reviewer is not self._reviewer:
            self.stop_picking()
            self._bind(False)
            self._reviewer = self._closer.chosen.reviewer
            self._bind(True)
        if self._reviewer and self._reviewer.layer.mode == "pan_zoom":
            self._reviewer.layer.help = HELP  # napari's own names the tools that these keys no longer pick.
            if self._viewer.layers.selection.active is self._reviewer.layer:
                self._viewer.help = HELP

    def _bind(self, bound: bool) -> None:
        if self._reviewer:
            for key, action in self._keys.items():
                self._reviewer.layer.bind_key(key, action if bound else None, overwrite=True)

    def _click(self, _: Any, event: Any) -> Iterator[None]:
        reviewer, pressed = self._reviewer, np.array(event.pos)
        if reviewer is None or event.button != 1 or not self._clickable(reviewer.layer):
            return
        position = data_position(self._viewer, reviewer.layer, event.position)[-2:]
        yield
        while event.type == "mouse_move":
            if np.hypot(*(event.pos - pressed)) > SLIP:
                return  # The view is being panned.
            yield
        plane = current_plane(self._viewer, reviewer.layer)
        with self._closer.jobs.explaining():
            if self.picking:
                self._pick_end(plane, position)
            else:
                self._click_bridge(reviewer, plane, position)

    def _clickable(self, layer: Layer) -> bool:
        """Whether a dock and the bridges are in sight, and no tool such as the paint brush has the mouse."""
        active = self._viewer.layers.selection.active
        free = active is None or active.mode == "pan_zoom"
        return self._closer.jobs.watched and shows_planes(self._viewer) and layer.visible and free

    def _click_bridge(self, reviewer: Reviewer, plane: Plane, position: np.ndarray) -> None:
        review = reviewer.review
        shown = [one for one in review.select(review.shown(reviewer.threshold)) if one.plane == plane]
        bridge = nearest_bridge(shown, position, REACH * screen_pixel(self._viewer, reviewer.layer))
        if bridge is not None:
            again = bridge == reviewer.current
            self.act(Reviewer.select, bridge)
            if again:
                reviewer.judge(keep=review[bridge] == REJECTED)

    def _pick_end(self, plane: Plane, position: np.ndarray) -> None:
        if self.picked is None or self.picked[0] != plane:
            self.picked = plane, position
            self.changed.emit()
        else:
            start = self.picked[1]
            self.stop_picking()
            self._closer.join(plane, start, position)
