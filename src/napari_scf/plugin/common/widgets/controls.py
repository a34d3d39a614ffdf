"""The magicgui controls that magicgui lacks."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, ComboBox, LineEdit, Slider, Widget
from magicgui.widgets.bases import ValuedContainerWidget
from napari.layers import Layer
from qtpy.QtCore import QSignalBlocker

from ..workspace import Workspace

NOTCHES = 200


class Choice(ComboBox):
    """A list that also reports the choice of None, as magicgui's does not."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.native.currentIndexChanged.connect(self._report_none)

    def _report_none(self, index: int) -> None:
        if index >= 0 and self.native.itemData(index) is None:
            self.changed.emit(None)


def choice(label: str, tooltip: str, titles: Mapping[Any, str]) -> ComboBox:
    """A list of values, each shown by its title."""
    return Choice(label=label, tooltip=tooltip, choices=[(title, value) for value, title in titles.items()])


class Number(ValuedContainerWidget[float | None]):
    """A box for a number of any size, which keeps every digit that it is given.

    With `low` and `high` it has a slider between them, logarithmic unless `low` is 0.
    Other values can still be typed.
    With `automatic` it has an "auto" tick, and its value is None while that is set.
    With `blank` it can be left empty: it then shows that word, and its value is None.
    With `names` it also takes a name in place of a number.
    """

    def __init__(
        self,
        label: str,
        tooltip: str,
        low: float | None = None,
        high: float | None = None,
        *,
        unit: str = "",
        automatic: bool = False,
        blank: str = "",
        names: bool = False,
    ) -> None:
        self._span = None if low is None or high is None else (low, high)
        self._spaced = np.geomspace if low else np.linspace
        self._number: float | None = None
        self.slider = Slider(max=NOTCHES, readout=False)
        self.box = LineEdit()
        self.auto = CheckBox(text="auto", value=automatic)
        parts: list[Widget] = [self.slider] * bool(self._span) + [self.box] + [self.auto] * automatic
        label = f"{label} ({unit})" if unit else label
        super().__init__(widgets=parts, layout="horizontal", labels=False, label=label, tooltip=tooltip)
        self.margins = 0, 0, 0, 0
        self.native.layout().setSpacing(4)
        if self._span:
            self.box.native.setFixedWidth(72)
        self._automatic, self._blank, self._names = automatic, blank, names
        self.box.native.setPlaceholderText(blank)
        self.slider.changed.connect(self._slid)
        self.box.native.editingFinished.connect(self._typed)
        self.auto.changed.connect(self._ticked)

    def get_value(self) -> float | None:
        return None if self.auto.value else self._number

    def set_value(self, value: float | None) -> None:
        before = self.value
        with self.auto.changed.blocked():
            self.auto.value = self._automatic and value is None
        if value is not None or not self._automatic:
            self._display(value)
        if value != before:
            self.changed.emit(value)

    def suggest(self, value: float | None) -> None:
        """Show the value that "auto" stands for. Clearing the tick starts from it."""
        if self.auto.value and not self.box.native.isModified():
            self._display(value)

    def set_span(self, low: float, high: float) -> None:
        """Move the ends of the slider."""
        if (low, high) != self._span:
            self._span = low, high
            self._display(self._number)

    def _display(self, value: float | None) -> None:
        self._number = value
        if value is None or isinstance(value, str):
            self.box.value = value or ""
        else:
            self.box.value = f"{value:.0f}" if 1000 <= value < 1e7 else f"{value:.3g}"
        self.box.native.setCursorPosition(0)
        if self._span and value is not None:
            with self.slider.changed.blocked():
                self.slider.value = round(np.interp(value, self._notches, range(NOTCHES + 1)))

    @property
    def _notches(self) -> np.ndarray:
        assert self._span
        return self._spaced(*self._span, NOTCHES + 1)

    def _slid(self, notch: int) -> None:
        self.value = float(f"{self._notches[notch]:.3g}")

    def _typed(self) -> None:
        if not self.box.native.isModified():
            return
        self.box.native.setModified(False)
        try:
            typed = float(self.box.value.replace(",", "."))
        except ValueError:
            typed = math.nan
        if math.isfinite(typed):
            self.value = typed
        elif self._blank and not self.box.value.strip():
            self.value = None
        elif self._names:
            self.value = self.box.value.strip()  # type: ignore[assignment]
        else:
            self._display(self._number)

    def _ticked(self, automatic: bool) -> None:
        if automatic or self._number is not None:
            self.changed.emit(self.value)
        else:
            self.box.native.setFocus()


class LayerPicker(Choice):
    """A list of the viewer's layers that `accepts` passes, which follows their names and order.

    With `nothing`, the first entry has that title and the value None.
    """

    def __init__(
        self,
        workspace: Workspace,
        accepts: Callable[[Layer], bool],
        *,
        label: str,
        tooltip: str,
        nothing: str | None = None,
    ) -> None:
        self._layers, self._accepts, self._nothing = workspace.viewer.layers, accepts, nothing
        super().__init__(label=label, tooltip=tooltip)
        events = self._layers.events
        for event in events.inserted, events.removed, events.reordered, events.renamed:
            event.connect(self.reset_choices)

    @ComboBox.value.setter  # type: ignore[attr-defined, untyped-decorator]
    def value(self, layer: Layer | None) -> None:
        if layer not in self.choices:  # The list may not have had the event of a new layer yet.
            self.reset_choices()
        ComboBox.value.fset(self, layer)  # type: ignore[attr-defined]

    def reset_choices(self, *_: Any) -> None:
        # magicgui knows a choice by its title, so it would lose a layer that is renamed.
        entries = [(layer.name, layer) for layer in reversed(self._layers) if self._accepts(layer)]
        entries = [(self._nothing, None)] * (self._nothing is not None) + entries
        before, box = self.value, self.native
        with QSignalBlocker(box):
            box.clear()
            for title, layer in entries:
                box.addItem(title, layer)
            box.setCurrentIndex(next((i for i, entry in enumerate(entries) if entry[1] is before), 0))
        if self.value is not before:
            self.changed.emit(self.value)
