"""The controls for tracing and cutting by hand."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QPushButton

from ...io import write_bridges
from ...measures.cuts import PARTS
from ...tracing.tracer import CURVE_KINDS
from ..common.bridge_layer import ORIGIN
from ..common.widgets import Dock, Fold, Number, button, choice, row
from ..files import FileButtons
from .controller import GapController
from .graph import MeasuredGraph
from .interaction import KeysAndClicks
from .tracing import kept_traces


class HandControls:
    """The fold of `tools`, and the row of buttons `deleting` what is selected among the measured branches."""

    def __init__(
        self, dock: Dock, controller: GapController, keys: KeysAndClicks, graph: MeasuredGraph
    ) -> None:
        self._controller, self._graph, self._scissors = controller, graph, keys.scissors
        pen, scissors = keys.pen, keys.scissors

        def acting(text: str, tooltip: str, action: Callable[[], None]) -> QPushButton:
            return button(text, tooltip, dock.jobs.explaining()(action))

        kind = choice(
            "Trace along", "What a trace follows", dict(zip(CURVE_KINDS, ("Lines", "Edges"), strict=True))
        )
        part = choice("A click cuts", "What the Cut tool takes away", {name: f"The {name}" for name in PARTS})
        dock.bind(kind, lambda: pen.kind, partial(setattr, pen, "kind"))
        dock.bind(part, lambda: scissors.part, partial(setattr, scissors, "part"))
        spurs = Number("Spurs under", "The length from a junction to a tip", unit="px")
        largest = Number("Largest", "How many pieces to keep")
        spurs.value, largest.value = 10, 1
        self.tools = Fold(
            "Trace and cut",
            kind,
            acting("Traces to mask", "A new layer with a label for each trace", pen.paint),
            part,
            (spurs, acting("Prune", "Cut these spurs", lambda: scissors.prune(spurs.value or 0))),
            (
                largest,
                acting(
                    "Keep", "Cut all other pieces", lambda: scissors.keep_largest(round(largest.value or 0))
                ),
            ),
        )
        self.deleting = row(
            *(
                acting(f"Delete {name}", "Of the selected row", partial(self._delete, name))
                for name in PARTS[1:]
            )
        )

    def export(self, files: FileButtons, title: str, suffix: str) -> None:
        reviewer = self._controller.choice.reviewer
        traces = kept_traces(reviewer)
        assert reviewer
        verdicts, frame = [reviewer.review[trace] for trace in traces], reviewer.layer.metadata[ORIGIN].frame
        write = partial(write_bridges, bridges=traces, verdicts=verdicts, frame=frame)
        files.write("the traces", "traces", {title: (suffix,)}, write, files.mask_path)

    def _delete(self, part: str) -> None:
        if self._graph.selected is None:
            raise ValueError("Select a branch in the table first.")
        curve = self._graph.curves[self._graph.selected]
        self._scissors.click(curve[[len(curve) // 2]], part)
