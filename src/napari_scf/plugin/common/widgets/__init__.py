"""The parts that the docks are built from."""

from .controls import LayerPicker, Number, choice
from .dock import Dock, JobBar
from .layout import Fold, buttons, form, note, row

__all__ = ["Dock", "Fold", "JobBar", "LayerPicker", "Number", "buttons", "choice", "form", "note", "row"]
