"""The parts that the docks are built from."""

from .controls import LayerPicker, Number, choice
from .dock import Dock
from .jobbar import JobBar
from .layout import Fold, button, buttons, form, note, row

__all__ = [
    "Dock",
    "Fold",
    "JobBar",
    "LayerPicker",
    "Number",
    "button",
    "buttons",
    "choice",
    "form",
    "note",
    "row",
]
