"""The measured graph as layers: its centre lines, its junctions and tips, and the branch that is selected."""

from collections.abc import Iterable
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize
from qtpy.QtCore import QObject, Signal

from ...arrays.planes import Plane
from ...contours.bridge import Bridge
from ...core.plotting import BRANCH_COLOURS, NODE_STYLES, branch_shades
from ...measures import Measurements
from ..common.jobs import Deferred
from ..common.tags import remove_tagged, tagged
from .controller import GapController
from .results import Results, mark_outdated
from .reviewer import Reviewer

LINES, NODES = "Centre lines", "Junctions and tips"
SELECTED, ERRORS = "Selected branch", "Missed and invented"
_COLUMNS = ["length", "width", "tortuosity", "tips", "piece"]
_STRIDE = 3  # points of a centre line for each straight stroke


class MeasuredGraph(QObject):
    """Shows what the latest Apply measured. Each layer's name is also its kind."""

    changed = Signal()

    def __init__(self, controller: GapController, results: Results) -> None:
        super().__init__(controller)
        self._controller, self._results, self._viewer = controller, results, controller.viewer
        self.table = pd.DataFrame(columns=_COLUMNS)  # a row for each branch of each plane
        self.curves: list[np.ndarray] = []  # their centre lines, along t, z, y and x of the whole layer
        self.colour_by: str | None = "width"  # a column. With None there are no layers.
        self.selected: int | None = None  # a row
        self._numbers: dict[Plane, Measurements] | None = None
        Deferred(self, self._update, controller.changed, results.changed)

    def colour(self, column: str | None) -> None:
        self.colour_by = column
        self._draw()

    def select(self, row: int | None) -> None:
        """Mark a branch, and bring it into view."""
        self.selected, reviewer, applied = row, self._controller.choice.reviewer, self._results.latest
        if row is None or reviewer is None or applied is None:
            remove_tagged(self._viewer, SELECTED)
            return
        curve, crop = self.curves[row], applied.request.crop
        self._strokes(SELECTED, [curve], np.ones((1, 4)), 2.5)
        length, width = self.table.loc[row, ["length", "width"]] / min(crop.spacing)
        plane = tuple(curve[0, : crop.depth].astype(int).tolist())
        reviewer.view.look_at(Bridge(curve[:, crop.depth :], length, "branch", 1, width, plane=plane))

    def in_layer(self, plane: Plane, points: np.ndarray) -> np.ndarray:
        """Pixel coordinates in a measured plane, along t, z, y and x of the whole layer."""
        assert self._results.latest
        return np.c_[np.tile(plane, (len(points), 1)), points] + self._results.latest.request.crop.origin

    def dots(self, name: str, groups: Iterable[tuple[np.ndarray, str]], size: float) -> None:
        """Show groups of points, each in its colour."""
        points, colours = zip(*groups, strict=True)
        data = self._reviewer.view.to_layer(np.concatenate(points))
        layer = self._place(name, data, "points", border_width=0)
        if len(layer.data):
            layer.face_color, layer.size = np.repeat(colours, list(map(len, points))).tolist(), size

    @property
    def _reviewer(self) -> Reviewer:
        return cast(Reviewer, self._controller.choice.reviewer)  # Whatever was applied has one.

    def _update(self) -> None:
        applied = self._results.latest
        if (numbers := applied.numbers if applied else None) is not self._numbers:
            self._numbers, planes = numbers, (numbers or {}).items()
            self.curves = [self.in_layer(plane, curve) for plane, one in planes for curve in one.curves]
            tables = [one.table[_COLUMNS] for _, one in planes]
            if applied and applied.request.crop.depth:
                first = applied.request.crop.origin[0]
                tables = [one.table[_COLUMNS].assign(plane=first + plane[0]) for plane, one in planes]
            self.table = pd.concat(tables or [self.table[:0]], ignore_index=True)
            self.select(None)
            self._draw()
        shown = [layer for name in (LINES, NODES, ERRORS) for layer in tagged(self._viewer, name)]
        mark_outdated(shown, self._results.outdated)

    def _draw(self) -> None:
        if not self._numbers or self.colour_by is None:
            remove_tagged(self._viewer, LINES, NODES)
        else:
            shades, limits = branch_shades(self.table, self.colour_by)
            colours = colormaps[BRANCH_COLOURS[self.colour_by]](Normalize(*limits)(shades))
            self._strokes(LINES, self.curves, colours, 1.2)
            groups = []
            for (plane, one), (kind, (colour, _)) in product(self._numbers.items(), NODE_STYLES.items()):
                points = one.nodes[one.nodes["kind"] == kind].filter(list("zyx")) / list(one.spacing)
                groups.append((self.in_layer(plane, points), colour))
            self.dots(NODES, groups, 4)
        self.changed.emit()

    def _strokes(self, name: str, curves: list[np.ndarray], colours: np.ndarray, width: float) -> None:
        corners = [np.r_[curve[:1], curve[1:-1:_STRIDE], curve[-1:]] for curve in curves]
        data = self._reviewer.view.strokes(corners)
        layer = self._place(name, data, "vectors", vector_style="line", edge_width=width)
        if curves:
            layer.edge_color = np.repeat(colours, [len(one) - 1 for one in corners], axis=0)

    def _place(self, name: str, data: np.ndarray, type_: str, **options: Any) -> Any:
        assert self._results.latest
        reviewer, closed = self._reviewer, self._results.latest.layers[0]
        lines = next(iter(tagged(self._viewer, LINES)), closed)
        above = {LINES: closed, ERRORS: reviewer.layer}.get(name, lines)  # A bridge may be an error.
        return reviewer.mark(name, data, type_, above, opacity=1.0, ndim=reviewer.layer.ndim, **options)
