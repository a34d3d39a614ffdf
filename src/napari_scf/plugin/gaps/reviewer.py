"""The review of one bridge layer: its verdicts, their history, and the bridges under review."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer, Shapes
from qtpy.QtCore import QObject, QTimer, Signal

from ...contours.bridge import Bridge
from ...gaps.repair import Proposal
from ...gaps.review import OPEN, Changes, Filter, Review
from ..common.bridge_layer import MOST_DRAWN, REVIEW, SAVED
from ..common.history import History
from ..common.placement import Placement, move_layer
from ..common.tags import KIND
from ..common.workspace import Workspace
from ..fields.output import place_layer
from .drawing import Drawing
from .request import GapRequest
from .sources import Source
from .view import BridgeView, ClipBox, Pose

POLL = 250  # ms, for the Features table and the camera
THINNEST = 4  # screen pixels, so that bridges show when the whole image is in view
SEE_THROUGH = 0.35  # opacity of the bridge under review, so that one can see what lies under it
ASIDE = 0.2  # that of the others meanwhile


class Reviewer(QObject):
    """Keeps a bridge layer and its `Review` in step, and moves the view from bridge to bridge."""

    changed = Signal()  # for the review, or what is selected

    def __init__(self, workspace: Workspace, layer: Shapes, order: Sequence[int] = ()) -> None:
        super().__init__()
        self._workspace, self.layer = workspace, layer
        self.viewer: Viewer = workspace.viewer
        self.review: Review = layer.metadata[REVIEW]
        self.source: Source | None = None  # the mask or keypoints that it belongs to, if that layer is open
        self.order = list(order or range(layer.ndim))  # where the layer has t, z, y and x
        self.request: GapRequest | None = None  # what the bridges were found for
        self.proposals: list[Proposal] = []  # of the last search. Bridges from a file have none.
        self.selected: list[Bridge] = []  # what the next verdict is for
        self.filter = Filter()
        self.stepping = False  # whether `step` led to the selected bridge
        self._history = History(self._restore)
        self._home: Pose | None = None  # the view from before stepping began
        self._drawing = Drawing(layer)
        self._drawn_for: Pose | None = None
        self._reshaped = False
        self._timer = QTimer(self)
        self._timer.timeout.connect(self.sync)
        self._timer.start(0)
        layer.events.data.connect(self._note_edit)
        self.viewer.dims.events.connect(self._sync_soon)
        workspace.settings_changed.connect(self.draw)

    def close(self) -> None:
        """Let go of the layer."""
        self._timer.stop()
        self.layer.events.data.disconnect(self._note_edit)
        self.viewer.dims.events.disconnect(self._sync_soon)
        self._workspace.settings_changed.disconnect(self.draw)

    @property
    def threshold(self) -> float:
        return self._workspace.settings.min_confidence

    @property
    def view(self) -> BridgeView:
        return BridgeView(self.viewer, self.layer, self.order)

    @property
    def dimensions(self) -> int:
        """The number of axes of space."""
        if self.review:
            return self.review.bridges[0].curve.shape[1]
        return len(self.request.crop.spacing) if self.request else 2

    @property
    def current(self) -> Bridge | None:
        """The bridge under review, if just one is selected."""
        return self.selected[0] if len(self.selected) == 1 else None

    @property
    def box(self) -> ClipBox | None:
        """What is to be seen of a volume in 3D. From the first step to the last, the rest is clipped away."""
        inside = self._home and self.current and self.dimensions == self.viewer.dims.ndisplay == 3
        return self.view.box_around(self.selected[0]) if inside else None

    @property
    def unsaved(self) -> bool:
        """Whether there are verdicts that no file holds."""
        return bool(self.review.judged) and self.review.judged != self.layer.metadata[SAVED].judged

    @property
    def kept(self) -> list[Bridge]:
        return self.review.select(self.review.kept(self.threshold))

    @property
    def shown(self) -> list[Bridge]:
        """The bridges that neither the confidence nor the filter hides."""
        return list(filter(self.filter.passes, self.review.select(self.review.shown(self.threshold))))

    @property
    def in_doubt(self) -> list[Bridge]:
        """Those of the `shown` bridges whose verdict matters most."""
        return list(filter(self.filter.passes, self.review.in_doubt(self.threshold)))

    def sync(self) -> None:
        """Catch up with what was done by napari's own tools, and with the view."""
        if self.layer not in self.viewer.layers:
            return
        self._timer.start(POLL)
        if self.source is not None and self.source.layer.ndim == self.layer.ndim:
            move_layer(self.layer, Placement.of(self.source.layer).layer_options())
        if self._reshaped or self._drawing.verdicts_edited:
            self._reshaped = False
            self.change(self._drawing.edits(self.order, self.dimensions))
        elif (last := self._drawn_for) != (pose := Pose.of(self.viewer)):
            turned = last is None or last.displayed != pose.displayed
            has_slices = self.dimensions == 3 or len(self.order) < self.layer.ndim
            sliced = last and last.point != pose.point and has_slices
            self.show(self.review) if turned or sliced or len(self.review) > MOST_DRAWN else self._thicken()

    def show(self, review: Review) -> None:
        """Show another review, such as the one after a new search."""
        self.review, self.selected = review, [bridge for bridge in self.selected if bridge in review]
        self.draw()
        self.changed.emit()

    def narrow(self, wanted: Filter) -> None:
        self.filter = wanted
        self.select([bridge for bridge in self.selected if wanted.passes(bridge)])

    def change(self, changes: Changes) -> None:
        """Change some verdicts, as one step to undo."""
        self._record(changes)
        self.show(self.review)

    def add(self, bridge: Bridge) -> None:
        """Add a bridge of the user's."""
        self.sync()
        self.change(self.review.adding(bridge))

    def judge(self, keep: bool) -> None:
        """Accept or reject the selected bridges. If stepping led to one, go on to the next."""
        if picked := {self._drawing.bridges[row] for row in self.layer.selected_data}:  # with napari's tool
            self.layer.selected_data = set()
            self.select([bridge for bridge in self.shown if bridge in picked])
        self._record(self.review.judging(self.selected, keep))
        self.step(1) if self.stepping or not self.selected else self.show(self.review)

    def select(self, bridges: Sequence[Bridge] = ()) -> None:
        """Put these bridges under review, and leave the view alone."""
        self.selected, self.stepping = list(bridges), False
        self.show(self.review)

    def select_shown(self) -> None:
        self.select(self.shown)

    def step(self, direction: int) -> None:
        """Go to the next (1) or previous (-1) bridge in doubt. With none left, go back to the first view."""
        if not (self._home or self.in_doubt):  # The user asks for more.
            self.filter = replace(self.filter, sure_too=True)
        unjudged = (bridge for bridge in self.shown if self.review[bridge] == OPEN)
        queue = sorted(unjudged, key=self.review.rank) if self.filter.sure_too else self.in_doubt
        if doubtful := queue[::direction]:
            rank, here = self.review.rank, self.current
            others = [one for one in doubtful if one != here]
            ahead = (one for one in others if here and (rank(one) > rank(here)) == (direction > 0))
            self._visit(next(ahead, doubtful[0]))
        else:
            if self._home:
                self._home.restore(self.viewer)
            self._home, self.selected = None, []
            self.show(self.review)

    def undo(self) -> None:
        self._history.undo()

    def redo(self) -> None:
        self._history.redo()

    def draw(self) -> None:
        """Bring the shapes up to date."""
        self.layer.metadata[REVIEW] = self.review
        if self.viewer.dims.ndisplay > self.layer.ndim:  # napari fails to make 2D shapes while it shows 3D.
            self._drawn_for = Pose.of(self.viewer)
            return
        view, bridges = self.view, self.review.bridges
        if len(bridges) > MOST_DRAWN:
            bridges = view.in_sight(self.shown)[:MOST_DRAWN]
        elif bridges and view.cuts(bridges[0]):
            bridges = list(filter(view.in_slice, bridges))
        paths = {bridge: view.to_layer(view.path(bridge)) for bridge in bridges}
        self._drawing.draw(self.review, paths, self.threshold, self._opacity)
        self._reshaped = False
        self._thicken()

    def mark(self, kind: str, data: Any, type_: str, above: Layer | None = None, **options: Any) -> Any:
        """Add or update the layer of this kind, with the bridges' geometry, over them or over another."""
        named = {"name": kind, "metadata": {KIND: kind}, "blending": "translucent_no_depth"}
        options = Placement.of(self.layer).layer_options() | named | options
        layer = place_layer(self.viewer, (data, options, type_), above or self.layer)
        if layer.editable:  # Each assignment redraws it.
            layer.editable = False
        return layer

    def _opacity(self, bridge: Bridge) -> float:
        if bridge is self.current:
            return SEE_THROUGH
        return self.filter.passes(bridge) * (1 if self.current is None else ASIDE)

    def _record(self, changes: Changes) -> None:
        if before := self._replaced_by(changes):
            self._history.record(before)
            self.review = self.review.changed(changes)

    def _restore(self, changes: Changes) -> Changes:
        replaced = self._replaced_by(changes)
        self.show(self.review.changed(changes))
        present = [bridge for bridge in changes if bridge in self.review]
        self._visit(present[0]) if self.stepping and len(present) == 1 else self.select(present)
        return replaced

    def _replaced_by(self, changes: Changes) -> Changes:
        return {bridge: old for bridge, new in changes.items() if (old := self.review.get(bridge)) != new}

    def _visit(self, bridge: Bridge) -> None:
        self._home = self._home or Pose.of(self.viewer)
        self.view.look_at(bridge)
        self.selected, self.stepping = [bridge], True
        self.show(self.review)

    def _thicken(self) -> None:
        self._drawn_for, view = Pose.of(self.viewer), self.view
        if self.viewer.dims.ndisplay > self.layer.ndim:
            return
        thinnest = THINNEST * view.screen_pixel
        widths = np.array([bridge.width for bridge in self._drawing.bridges])
        if view.in_3d:  # Tubes are slow to make, so only a large change of zoom makes them again.
            widths, thinnest = widths / 2, 2.0 ** np.floor(np.log2(thinnest))
        self._drawing.set_widths(np.maximum(widths, thinnest).tolist())

    def _note_edit(self, event: object) -> None:
        if str(getattr(event, "action", "")) in ("added", "changed", "removed"):  # and not still under way
            self._reshaped = True
            self._sync_soon()

    def _sync_soon(self) -> None:
        self._timer.start(0)
