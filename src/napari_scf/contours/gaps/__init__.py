"""Close the gaps in a mask of curves. `close_gaps` does it all, and the other names are its steps."""

from ..masks import count_pieces
from .bridge import KINDS, Bridge, Repair
from .close import close_gaps
from .draw import draw_bridges, merged_labels, relabel
from .field import bridge_field
from .model import GapModel, estimate_model
from .options import LABEL_MODES, LONGEST_GAP, MAX_GAP, MIN_CONFIDENCE
from .propose import propose_bridges, reach
from .trace import bridge_between, trace_curves

__all__ = [
    "KINDS",
    "LABEL_MODES",
    "LONGEST_GAP",
    "MAX_GAP",
    "MIN_CONFIDENCE",
    "Bridge",
    "GapModel",
    "Repair",
    "bridge_between",
    "bridge_field",
    "close_gaps",
    "count_pieces",
    "draw_bridges",
    "estimate_model",
    "merged_labels",
    "propose_bridges",
    "reach",
    "relabel",
    "trace_curves",
]
