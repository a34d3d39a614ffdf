"""The measured graph as layers: its centre lines, its junctions and tips, and the branch that is selected."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize
from qtpy.QtCore import QObject, QTimer, Signal

from ...arrays.planes import Plane
from ...contours.bridge import Bridge
from ...core.plotting import BRANCH_COLOURS, NODE_STYLES, branch_shades
from ...measures import Measurements
from ..common.placement import Placement
from ..common.tags import KIND, tagged
from ..fields.output import place_layer
from .controller import GapController
from .results import Results, mark_outdated

LINES, NODES, SELECTED, ERRORS = (
    "Centre lines",
    "Junctions and tips",
    "Selected branch",
    "Missed and invented",
)
_COLUMNS = ["length", "width", "tortuosity", "tips", "piece"]
_STRIDE = 3  # points of a centre line for each straight stroke


class MeasuredGraph(QObject):
    """Shows what the latest Apply measured. Each layer's name is also its kind.

    Attributes
    ----------
    table : DataFrame
        A row for each branch of each plane.
    curves : list of (n, axes) arrays
        Their centre lines, along t, z, y and x of the whole layer.
    colour_by : str or None
        The column that colours them. With None there are no layers.
    selected : int or None
        A row.
    """

    changed = Signal()

    def __init__(self, controller: GapController, results: Results) -> None:
        super().__init__(controller)
        self._controller, self._results, self._viewer = controller, results, controller.viewer
        self.table = pd.DataFrame(columns=_COLUMNS)
        self.curves: list[np.ndarray] = []
        self.colour_by: str | None = "width"
        self.selected: int | None = None
        self._numbers: dict[Plane, Measurements] | None = None
        self._timer = QTimer(self)  # Layers must not be added while napari walks the list.
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._update)
        for signal in controller.changed, results.changed:
            signal.connect(self._update_soon)

    def colour(self, column: str | None) -> None:
        self.colour_by = column
        self._draw()

    def select(self, row: int | None) -> None:
        """Mark a branch, and bring it into view."""
        self.selected, reviewer, applied = row, self._controller.choice.reviewer, self._results.latest
        if row is None or reviewer is None or applied is None:
            self.remove(SELECTED)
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
        layer = self._place(name, np.concatenate(points), {"border_width": 0}, "points")
        if len(layer.data):
            layer.face_color, layer.size = np.repeat(colours, list(map(len, points))).tolist(), size

    def remove(self, *names: str) -> None:
        for layer in [layer for name in names for layer in tagged(self._viewer, name)]:
            self._viewer.layers.remove(layer)

    def _update_soon(self) -> None:
        self._timer.start(0)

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
            self.remove(LINES, NODES)
        else:
            shades, limits = branch_shades(self.table, self.colour_by)
            self._strokes(
                LINES, self.curves, colormaps[BRANCH_COLOURS[self.colour_by]](Normalize(*limits)(shades)), 1.2
            )
            groups = [
                (
                    self.in_layer(
                        plane, one.nodes[one.nodes["kind"] == kind].filter(list("zyx")) / list(one.spacing)
                    ),
                    colour,
                )
                for plane, one in self._numbers.items()
                for kind, (colour, _) in NODE_STYLES.items()
            ]
            self.dots(NODES, groups, 4)
        self.changed.emit()

    def _strokes(self, name: str, curves: list[np.ndarray], colours: np.ndarray, width: float) -> None:
        assert self._results.latest
        corners = [np.r_[curve[:1], curve[1:-1:_STRIDE], curve[-1:]] for curve in curves]
        blank = np.empty((0, 2, len(self._results.latest.request.crop.shape)))
        ends = np.concatenate([blank, *(np.stack([one[:-1], one[1:]], axis=1) for one in corners)])
        layer = self._place(name, ends, {"vector_style": "line", "edge_width": width}, "vectors")
        if curves:
            layer.edge_color = np.repeat(colours, [len(one) - 1 for one in corners], axis=0)

    def _place(self, name: str, points: np.ndarray, options: dict[str, Any], kind: str) -> Any:
        reviewer, applied = self._controller.choice.reviewer, self._results.latest
        assert reviewer and applied
        data = reviewer.view.to_layer(points)
        if kind == "vectors":
            data[:, 1] -= data[:, 0]
        named = {"name": name, "metadata": {KIND: name}, "blending": "translucent_no_depth", "opacity": 1.0}
        options = (
            Placement.of(reviewer.layer).layer_options() | named | options | {"ndim": reviewer.layer.ndim}
        )
        lines = next(iter(tagged(self._viewer, LINES)), applied.layers[0])
        above = {LINES: applied.layers[0], ERRORS: reviewer.layer}.get(
            name, lines
        )  # A bridge may be an error.
        layer = place_layer(self._viewer, (data, options, kind), above)
        layer.editable = False
        return layer
