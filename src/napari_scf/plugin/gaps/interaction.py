"""The keys and clicks of a review, in slices and in 3D."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, Signal

from ...gaps.review import REJECTED
from ..common.bridge_layer import vertices
from .controller import GapController
from .cutting import Scissors
from .reviewer import Reviewer
from .tracing import Pen

TRACING, CUTTING, LASSO = "tracing", "cutting", "lasso"
USING = {
    TRACING: "Click along the curve. Enter ends it.\nBackspace undoes a click, and Esc stops.",
    CUTTING: "Click on what to cut.\nEsc stops.",
    LASSO: "Drag around the bridges to select.\nEsc cancels.",
}
REACH = 8  # screen pixels
SLIP = 4  # screen pixels that the mouse may move within a click
HELP = "<N> next, <P> previous, <A> accept, <R> reject, <B> trace, <X> cut, <L> lasso, <F> field, <M> mask"


class KeysAndClicks(QObject):
    """Binds keys on the bridge layer, and takes the mouse on the canvas while a dock is open."""

    changed = Signal()

    def __init__(self, controller: GapController) -> None:
        super().__init__(controller)
        self._controller, self._viewer = controller, controller.viewer
        self.pen, self.scissors = Pen(controller), Scissors(controller)
        self.tool: str | None = None  # With None, the mouse selects bridges and moves the view.
        self.points: list[np.ndarray] = []  # the lasso so far
        self.field_shown = self.mask_hidden = False
        self._reviewer: Reviewer | None = None
        self._double_click = [self._end_trace]  # the callbacks that are not in use
        self._keys: dict[str, Callable[[Layer], None]] = {
            "N": lambda _: self.act(Reviewer.step, 1),
            "P": lambda _: self.act(Reviewer.step, -1),
            "A": lambda _: self.act(Reviewer.judge, True),
            "R": lambda _: self.act(Reviewer.judge, False),
            "Control-Z": lambda _: self.act(Reviewer.undo),
            "Control-Shift-Z": lambda _: self.act(Reviewer.redo),
            "B": lambda _: self.toggle(TRACING),
            "X": lambda _: self.toggle(CUTTING),
            "L": lambda _: self.toggle(LASSO),
            "F": lambda _: self.show_field(not self.field_shown),
            "M": lambda _: self.hide_mask(not self.mask_hidden),
        }
        self._viewer.mouse_drag_callbacks.append(self._on_press)
        self._viewer.mouse_move_callbacks.append(self._on_move)
        controller.choice.changed.connect(self._follow)
        controller.changed.connect(self._follow)
        self._follow()

    def act(self, action: Callable[..., None], *arguments: Any) -> None:
        """Call a method of the reviewer, and select its layer so that the keys reach it."""
        if self._reviewer:
            self._reviewer.sync()
            if not self._reviewer.layer.visible:
                self._reviewer.layer.visible = True
            self._viewer.layers.selection.active = self._reviewer.layer
            action(self._reviewer, *arguments)

    def toggle(self, tool: str | None) -> None:
        """Take up a tool, or put it down if it is in use. None puts any down."""
        self.tool, self.points = tool if self._reviewer and tool != self.tool else None, []
        self.pen.take_up() if self.tool == TRACING else self.pen.drop()
        self._bind_pen()
        if self._reviewer and self.tool:
            self._reviewer.layer.mode = "pan_zoom"
            self.act(Reviewer.select, self._reviewer.selected if self._reviewer.stepping else [])
        self.changed.emit()

    def show_field(self, shown: bool) -> None:
        self.field_shown = shown
        self.changed.emit()

    def hide_mask(self, hidden: bool) -> None:
        self.mask_hidden = hidden
        self.changed.emit()

    def _follow(self) -> None:
        if self._controller.choice.reviewer is not self._reviewer:
            self.toggle(None)
            self._bind(False)
            self._reviewer = self._controller.choice.reviewer
            self._bind(True)
        if layer := self._reviewer and self._reviewer.layer:
            free = layer.mode == "pan_zoom"  # In other modes, Escape finishes a shape.
            layer.bind_key("Escape", self._escape if free else None, overwrite=True)
            if self.tool and not free:
                self.toggle(None)
            if free:
                layer.help = HELP  # napari's own names the tools that these keys no longer pick.
                if self._viewer.layers.selection.active is layer:
                    self._viewer.help = HELP

    def _bind_pen(self) -> None:
        """Only while tracing, since napari has its own uses for these keys and for a double click."""
        tracing, double_click = self.tool == TRACING, self._viewer.mouse_double_click_callbacks
        if tracing != (self._end_trace in double_click):
            double_click[:], self._double_click = self._double_click, double_click[:]
        if self._reviewer:
            layer = self._reviewer.layer
            layer.bind_key("Enter", self._end_trace if tracing else None, overwrite=True)
            layer.bind_key("Backspace", (lambda _: self.pen.back()) if tracing else None, overwrite=True)

    def _end_trace(self, *_: Any) -> None:
        self.pen.end()

    def _escape(self, _: Layer) -> None:
        self.toggle(None) if self.tool else self.act(Reviewer.select)

    def _bind(self, bound: bool) -> None:
        if self._reviewer:
            mode = self._reviewer.layer.events.mode
            (mode.connect if bound else mode.disconnect)(self._follow)
            for key, action in self._keys.items():
                self._reviewer.layer.bind_key(key, action if bound else None, overwrite=True)

    def _on_move(self, _: Any, event: Any) -> None:
        if self.tool == TRACING and (reviewer := self._reviewer) and self._clickable(reviewer):
            view = reviewer.view
            self.pen.hover(_ray(reviewer, view.from_world(event.position)), SLIP * view.screen_pixel)

    def _on_press(self, _: Any, event: Any) -> Iterator[None]:
        reviewer, pressed = self._reviewer, np.array(event.pos)
        if reviewer is None or event.button != 1 or not self._clickable(reviewer):
            return
        view = reviewer.view
        point = view.from_world(event.position)
        event.handled = self.tool == LASSO
        yield
        while event.type == "mouse_move":
            if self.tool == LASSO:
                event.handled = True  # Or the view would move.
                self.points.append(view.from_world(event.position))
                self.changed.emit()
            elif np.hypot(*(event.pos - pressed)) > SLIP:
                return  # The view is being moved.
            yield
        visible = [bridge for bridge in reviewer.shown if view.in_slice(bridge)]
        if box := reviewer.box:
            visible = [bridge for bridge in visible if box.holds(view.to_world(vertices(bridge))).any()]
        with self._controller.jobs.explaining():
            if self.tool == LASSO:
                caught = view.inside(visible, np.array([point, *self.points]))
                self.toggle(None)
                self.act(Reviewer.select, caught)
            elif self.tool == TRACING:
                self._viewer.layers.selection.active = reviewer.layer  # for Enter and Backspace
                self.pen.click(_ray(reviewer, point), SLIP * view.screen_pixel)
            elif self.tool == CUTTING:
                self.scissors.click(_ray(reviewer, point))
            elif (bridge := view.nearest(visible, point, REACH)) is None:
                reviewer.select(reviewer.selected if reviewer.current else [])
            elif bridge == reviewer.current:
                keep = reviewer.review[bridge] == REJECTED
                self.act(Reviewer.change, reviewer.review.judging([bridge], keep))
            else:
                self.act(Reviewer.select, [bridge])

    def _clickable(self, reviewer: Reviewer) -> bool:
        """Whether a dock and the bridges are in sight, and no tool such as the paint brush has the mouse."""
        active, layer = self._viewer.layers.selection.active, reviewer.layer
        free = active is None or active.mode == "pan_zoom"
        in_sight = layer.visible and self._viewer.dims.ndisplay <= layer.ndim
        return self._controller.jobs.watched and in_sight and free


def _ray(reviewer: Reviewer, point: np.ndarray) -> np.ndarray:
    """The points under the mouse that are not clipped away, if there are any."""
    view, box = reviewer.view, reviewer.box
    ray = view.ray(point)
    return ray[inside] if box and (inside := box.holds(view.to_world(ray))).any() else ray
