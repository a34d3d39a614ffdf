"""The controls that show and check the numbers: the region, the branches, the truth and the trend."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from napari.layers import Layer, Shapes
from napari.utils.theme import get_theme
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QHeaderView, QTableView

from ...core.plotting import BRANCH_COLOURS, ERROR_COLOURS, NODE_STYLES, branch_shades
from ...measures.comparison import SCORES
from ...measures.network import TOTALS
from ..common.bridge_layer import CONFIDENCE_COLOURS, is_bridge_layer
from ..common.widgets import Dock, Fold, LayerPicker, choice, form, note
from ..common.workspace import is_picture
from . import messages
from .controller import GapController
from .doubts import CONFIDENCES, Doubts
from .graph import MeasuredGraph
from .results import Results
from .sources import RESULT

_COMPARED = *SCORES, *TOTALS, "coverage"
_PLOTTED = "length", "pieces", "loops"
_HEIGHT = 220  # px of the table and of the plot


class NumberControls:
    """The `region` to measure in, and the folds of `branches`, of the `comparison` and of the `trend`."""

    def __init__(self, dock: Dock, controller: GapController, results: Results) -> None:
        self._dock, self._controller, self._results = dock, controller, results
        self.graph = graph = controller.findChild(MeasuredGraph) or MeasuredGraph(controller, results)
        self.doubts = doubts = controller.findChild(Doubts) or Doubts(controller, results, graph)
        dock.follow(doubts.comparing, doubts.sweeping)
        graph.changed.connect(dock.refresh)
        doubts.changed.connect(dock.refresh)

        tooltip = "Measure only there: a Shapes layer, or a mask such as the field of view"
        picker = partial(LayerPicker, dock.workspace)
        within = picker(_is_region, label="Within", tooltip=tooltip, nothing="everywhere")
        self.region = form(dock.bind(within, lambda: results.within, results.measure_within))

        titles = {name: name.capitalize() for name in BRANCH_COLOURS} | {None: "Hide the lines"}
        colours = choice("Colour by", "Of the centre lines", titles)
        dock.bind(colours, lambda: graph.colour_by, graph.colour)
        self.table: Any = QTableView()
        self.key, self._rows = note(html=True), _Rows(graph.table)
        self.table.setModel(self._rows)
        self.table.setFixedHeight(_HEIGHT)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        rows, columns = self.table.verticalHeader(), self.table.horizontalHeader()
        selection = self.table.selectionModel()
        assert rows is not None and columns is not None and selection is not None
        rows.hide()
        columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        columns.setStretchLastSection(True)
        columns.setSortIndicator(0, Qt.SortOrder.DescendingOrder)
        self.table.setSortingEnabled(True)
        selection.currentRowChanged.connect(self._select)
        self.branches = Fold("Branches", colours, self.key, self.table)

        tooltip = "A mask of the same shape that you know to be right"
        truth = picker(_is_mask, label="Truth", tooltip=tooltip, nothing="none")
        dock.bind(truth, lambda: doubts.truth, doubts.compare_with)
        self.scores = note(html=True)
        self.comparison = Fold("Compare", truth, self.scores)

        self.plot, self._plotted = FigureCanvasQTAgg(Figure(layout="constrained")), None
        self.plot.setFixedHeight(_HEIGHT)
        self.plot.setToolTip("What Apply would give at each confidence. Click to choose one.")
        self.plot.mpl_connect("button_press_event", self._pick_confidence)
        self.trend = Fold("Numbers by confidence", self.plot)
        self.trend.header.setChecked(doubts.plotting)
        self.trend.header.toggled.connect(doubts.plot)

    def refresh(self) -> None:
        applied, graph, scores = self._results.latest, self.graph, self.doubts.scores
        for part in self.region, self.comparison:  # Also while a mask that was just opened is the input.
            part.setVisible(bool(self._controller.choice.reviewers))
        self.trend.setVisible(self._controller.choice.reviewer is not None)
        self.branches.setVisible(applied is not None)
        if self._rows.source is not graph.table:
            self._rows.show(graph.table)
            header = self.table.horizontalHeader()
            self._rows.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.key.setText(_key(graph))
        if scores and applied:
            shown = [{name: one[name] for name in _COMPARED if name in one} for one in scores]
            columns = dict(zip(("Before", "After", "Truth"), shown, strict=True))
            table = messages.numbers(columns, applied.request.crop, self._results.outdated)
            self.scores.setText(table + _legend(ERROR_COLOURS))
        else:
            self.scores.setText("" if applied else "Press Apply to compare.")
        self._draw_trend()

    def _select(self, current: QModelIndex, *_: Any) -> None:
        self.graph.select(int(self._rows.rows.index[current.row()]) if current.isValid() else None)

    def _pick_confidence(self, event: Any) -> None:
        if event.xdata is not None:
            self._dock.workspace.change(min_confidence=round(float(np.clip(event.xdata, 0, 1)), 2))

    def _draw_trend(self) -> None:
        trend, confidence = self.doubts.trend, self._dock.workspace.settings.min_confidence
        shown = trend, confidence, self._dock.viewer.theme
        if not self.doubts.plotting or self._plotted == shown:
            return
        self._plotted, theme, figure = shown, get_theme(self._dock.viewer.theme), self.plot.figure  # type: ignore[assignment]
        ink, paper, line = (colour.as_hex() for colour in (theme.text, theme.background, theme.secondary))
        figure.clear()
        figure.set_facecolor(paper)
        for name, ax in zip(_PLOTTED, figure.subplots(len(_PLOTTED), sharex=True), strict=True):
            ax.plot(CONFIDENCES[: len(trend)], [one[name] for one in trend], ".-", color=ink, lw=1, ms=3)
            ax.axvline(confidence, color=CONFIDENCE_COLOURS[-1], lw=1)
            ax.set(facecolor=paper, xlim=(-0.02, 1.02))
            ax.set_ylabel(name.capitalize(), color=ink, size=8)
            ax.yaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
            ax.ticklabel_format(useOffset=False)
            ax.tick_params(colors=ink, labelsize=7)
            ax.spines[:].set_color(line)
        ax.set_xlabel("Confidence", color=ink, size=8)
        figure.align_ylabels()
        self.plot.draw_idle()


class _Rows(QAbstractTableModel):
    """A DataFrame for a view, which asks only for the cells in sight."""

    def __init__(self, table: pd.DataFrame) -> None:
        super().__init__()
        self.source = self.rows = table

    def show(self, table: pd.DataFrame) -> None:
        self.beginResetModel()
        self.source = self.rows = table
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        rising = order == Qt.SortOrder.AscendingOrder
        self.rows = self.source.sort_values(self.source.columns[column], ascending=rising, kind="stable")
        self.endResetModel()

    def rowCount(self, *_: Any) -> int:  # type: ignore[override]
        return len(self.rows)

    def columnCount(self, *_: Any) -> int:  # type: ignore[override]
        return len(self.rows.columns)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        shown = role == Qt.ItemDataRole.DisplayRole
        return messages.figure(self.rows.iat[index.row(), index.column()]) if shown else None

    def headerData(self, section: int, along: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        shown = role == Qt.ItemDataRole.DisplayRole and along == Qt.Orientation.Horizontal
        return self.rows.columns[section].capitalize() if shown else None


def _is_mask(layer: Layer) -> bool:
    return is_picture(layer) and RESULT not in layer.metadata


def _is_region(layer: Layer) -> bool:
    return _is_mask(layer) or (isinstance(layer, Shapes) and not is_bridge_layer(layer))


def _legend(colours: dict[str, str]) -> str:
    return " &nbsp; ".join(f"<font color={colour}>●</font>&nbsp;{name}" for name, colour in colours.items())


def _key(graph: MeasuredGraph) -> str:
    """What the layers' colours mean."""
    if graph.colour_by is None:
        return ""
    nodes = _legend({kind: NODE_STYLES[kind][0] for kind in ("junction", "tip")})
    if graph.colour_by == "piece":
        return nodes
    colours = colormaps[BRANCH_COLOURS[graph.colour_by]](np.linspace(0, 1, 8))
    scale = "".join(f"<font color={to_hex(colour)}>█</font>" for colour in colours)
    low, high = map(messages.figure, branch_shades(graph.table, graph.colour_by)[1])
    return f"{low} {scale} {high} &nbsp; {nodes}"
