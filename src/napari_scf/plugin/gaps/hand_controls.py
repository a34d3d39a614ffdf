"""The controls for tracing and cutting by hand."""

from functools import partial

from ...measures.cuts import PARTS, Cutter
from ..common.widgets import Dock, Fold, Number, choice, row
from .graph import MeasuredGraph
from .interaction import KeysAndClicks


class HandControls:
    """The fold of `tools`, and the row of buttons `deleting` what is selected among the measured branches."""

    def __init__(self, dock: Dock, keys: KeysAndClicks, graph: MeasuredGraph) -> None:
        self._graph, self._scissors = graph, keys.scissors
        pen, scissors, button = keys.pen, keys.scissors, dock.button
        kind = choice("Trace along", "What a trace follows", {"ridges": "Lines", "edges": "Edges"})
        part = choice("A click cuts", "What the Cut tool takes away", {name: f"The {name}" for name in PARTS})
        dock.bind(kind, lambda: pen.kind, partial(setattr, pen, "kind"))
        dock.bind(part, lambda: scissors.part, partial(setattr, scissors, "part"))
        spurs = Number("Spurs under", "The length from a junction to a tip", unit="px")
        largest = Number("Largest", "How many pieces to keep")
        spurs.value, largest.value = 10, 1
        paint = button("Traces to mask", "A new layer with a label for each trace", pen.paint)
        prune = button("Prune", "Cut these spurs", lambda: scissors.cut(Cutter.spurs, spurs.value))
        keep = button("Keep", "Cut all others", lambda: scissors.cut(Cutter.all_but_largest, largest.value))
        self.tools = Fold("Trace and cut", kind, paint, part, (spurs, prune), (largest, keep))
        deletes = (button(f"Delete {name}", "Of the selected row", self._delete, name) for name in PARTS[1:])
        self.deleting = row(*deletes)

    def _delete(self, part: str) -> None:
        if self._graph.selected is None:
            raise ValueError("Select a branch in the table first.")
        curve = self._graph.curves[self._graph.selected]
        self._scissors.click(curve[[len(curve) // 2]], part)
