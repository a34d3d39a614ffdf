"""The review of one bridge layer: its verdicts, their history, and the bridge under review."""

import numpy as np
from napari import Viewer
from napari.layers import Layer, Shapes
from qtpy.QtCore import QObject, QTimer, Signal

from ...contours.bridge import Bridge
from ...gaps.review import ACCEPTED, ADDED, REJECTED, Changes, Review, rank
from ..common.bridge_layer import MOST_DRAWN, REVIEW, Drawing
from ..common.placement import Placement, move_layer
from ..common.workspace import Workspace
from .search import Search
from .view import View, in_sight, look_at, screen_pixel

POLL = 250  # ms, for the Features table and the camera
THINNEST = 4  # screen pixels, so that bridges show when the whole image is in view


class Reviewer(QObject):
    """Keeps a bridge layer and its `Review` in step, and moves the view from bridge to bridge.

    Attributes
    ----------
    changed : Signal
        The review, or the bridge under review, has changed.
    source : Layer or None
        The mask or keypoints that the bridges belong to, if that layer is open.
    search : Search or None
        What last proposed bridges. A layer that was loaded from a file has none.
    current : Bridge or None
        The bridge under review.
    """

    changed = Signal()

    def __init__(self, workspace: Workspace, layer: Shapes) -> None:
        super().__init__()
        self._workspace, self.layer = workspace, layer
        self.viewer: Viewer = workspace.viewer
        self.review: Review = layer.metadata[REVIEW]
        self.source: Layer | None = None
        self.search: Search | None = None
        self.current: Bridge | None = None
        self._undo: list[Changes] = []
        self._redo: list[Changes] = []
        self._home: View | None = None  # the view from before stepping began
        self._stepping = False
        self._drawing = Drawing(layer)
        self._drawn_for: View | None = None
        self._reshaped = False
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.sync)
        self._timer.start(POLL)
        self._draw()
        layer.events.data.connect(self._note_edit)
        workspace.settings_changed.connect(self._draw)

    def close(self) -> None:
        """Let go of the layer."""
        self._timer.stop()
        self.layer.events.data.disconnect(self._note_edit)
        self._workspace.settings_changed.disconnect(self._draw)

    @property
    def threshold(self) -> float:
        return self._workspace.settings.min_confidence

    def sync(self) -> None:
        """Catch up with what was done by napari's own tools, and with the view."""
        self._timer.start(POLL)
        if self.source is not None:
            move_layer(self.layer, Placement.of(self.source).layer_options())
        moved = self._drawn_for != View.of(self.viewer)
        if self._reshaped or self._drawing.verdicts_edited:
            self._reshaped = False
            self.change(self._drawing.edits())
        elif self._drawing.behind or (moved and len(self.review) > MOST_DRAWN):
            self._draw()
        elif moved:
            self._thicken()

    def show(self, review: Review) -> None:
        """Show another review, such as the one after a new search."""
        self.review = review
        if self.current not in review:
            self.current = None
        self._draw()
        self.changed.emit()

    def change(self, changes: Changes) -> None:
        """Change some verdicts, as one step to undo."""
        if before := self._replaced_by(changes):
            self._undo.append(before)
            self._redo.clear()
        self.show(self.review.changed(changes))

    def add(self, bridge: Bridge) -> None:
        """Add a bridge of the user's."""
        self.change(self.review.adding(bridge))
        self.select(bridge)

    def judge(self, keep: bool) -> None:
        """Accept or reject the bridge under review. If stepping led to it, go on to the next."""
        if self.current is None:
            self.step(1)
            return
        kept = ADDED if self.review[self.current] == ADDED else ACCEPTED
        self.change({self.current: kept if keep else REJECTED})
        if self._stepping:
            self.step(1)

    def select(self, bridge: Bridge | None) -> None:
        """Put a bridge under review, and leave the view alone."""
        self.current, self._stepping = bridge, False
        self.changed.emit()

    def step(self, direction: int) -> None:
        """Go to the next (1) or previous (-1) doubtful bridge. With none left, go back to the first view."""
        doubtful = sorted(self.review.select(self.review.doubtful(self.threshold)), key=rank)[::direction]
        if doubtful:
            here = rank(self.current) if self.current else None
            ahead = (
                one
                for one in doubtful
                if here and rank(one) != here and (rank(one) > here) == (direction > 0)
            )
            self._visit(next(ahead, doubtful[0]))
            self._stepping = True
        elif self._home:
            self._home.restore(self.viewer)
            self._home = self.current = None
            self.changed.emit()

    def undo(self) -> None:
        self._travel(self._undo, self._redo)

    def redo(self) -> None:
        self._travel(self._redo, self._undo)

    def _travel(self, ahead: list[Changes], behind: list[Changes]) -> None:
        self.sync()
        if ahead:
            changes = ahead.pop()
            behind.append(self._replaced_by(changes))
            self.show(self.review.changed(changes))
            if (last := list(changes)[-1]) in self.review:
                (self._visit if self._stepping else self.select)(last)

    def _replaced_by(self, changes: Changes) -> Changes:
        return {bridge: old for bridge, new in changes.items() if (old := self.review.get(bridge)) != new}

    def _visit(self, bridge: Bridge) -> None:
        self._home = self._home or View.of(self.viewer)
        self.current = bridge
        look_at(self.viewer, self.layer, bridge)
        self.sync()
        self.changed.emit()

    def _draw(self) -> None:
        drawn = np.arange(len(self.review))
        if len(drawn) > MOST_DRAWN:
            drawn = drawn[in_sight(self.viewer, self.layer, self.review.bridges)][:MOST_DRAWN]
        self._drawing.draw(self.review, drawn, self.threshold, self.viewer.dims.ndisplay)
        self._reshaped = False
        self._thicken()

    def _thicken(self) -> None:
        self._drawn_for = View.of(self.viewer)
        self._drawing.thicken(THINNEST * screen_pixel(self.viewer, self.layer))

    def _note_edit(self, event: object) -> None:
        if str(getattr(event, "action", "")) in ("added", "changed", "removed"):  # and not still under way
            self._reshaped = True
            self._timer.start(0)
