"""Rows, folds and buttons, compact enough for a small screen."""

from collections.abc import Callable, Mapping
from typing import cast

from magicgui.widgets import CheckBox, PushButton, Widget
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSlider,
    QVBoxLayout,
    QWidget,
)

Part = Widget | QWidget

SPACING = 4  # px
LABEL_WIDTH = 92  # px; the same in every form, so that their controls line up


def form(*rows: Part | tuple[Part, ...]) -> QWidget:
    """A row for each widget, or tuple of widgets. A magicgui widget's label goes in front."""
    panel = QWidget()
    layout = QFormLayout(panel)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(SPACING)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for parts in rows:
        first, *rest = parts if isinstance(parts, tuple) else (parts,)
        field = row(first, *rest, stretch=1) if rest else _native(first)
        if isinstance(first, Widget) and not isinstance(first, CheckBox | PushButton):
            label = QLabel(first.label)
            label.setToolTip(first.tooltip or "")
            label.setMinimumWidth(LABEL_WIDTH)
            label.setBuddy(field)
            layout.addRow(label, field)
        else:
            layout.addRow(field)
    guard = _WheelGuard(panel)
    for control in panel.findChildren(QWidget):
        if isinstance(control, QComboBox):  # Or a long layer name would widen the dock.
            control.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        if isinstance(control, QComboBox | QSlider | QAbstractSpinBox):
            control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            control.installEventFilter(guard)
    return panel


def button(text: str, tooltip: str, callback: Callable[[], object]) -> QPushButton:
    """A button whose callback gets none of the signal's arguments."""
    widget = QPushButton(text)
    widget.setToolTip(tooltip)
    widget.clicked.connect(lambda *_: callback())
    return widget


def buttons(actions: Mapping[str, tuple[Callable[[], object], str]]) -> QWidget:
    """A row of buttons, from their texts to their callbacks and tooltips."""
    made = [button(text, tooltip, callback) for text, (callback, tooltip) in actions.items()]
    if len(made) == 1:  # It stands beside a control, and lines up with those above and below.
        made[0].setStyleSheet("min-width: 44px;")
    return row(*made)


def note(text: str = "", html: bool = False) -> QLabel:
    """Wrapped text. By default it is not read as HTML, since it may quote the names of files and layers."""
    label = QLabel(text)
    label.setWordWrap(True)
    label.setTextFormat(Qt.TextFormat.RichText if html else Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)  # Or a long path would widen the dock.
    return label


class Fold(QWidget):
    """A title that shows or hides a `form` of these rows when clicked."""

    def __init__(self, title: str, *rows: Part | tuple[Part, ...]) -> None:
        super().__init__()
        self.title = title
        self.header = QPushButton()
        self.header.setCheckable(True)
        self.header.setStyleSheet("text-align: left; padding: 2px 0; background: none; font-weight: bold;")
        self.content = form(*rows)
        fill(QVBoxLayout(self), self.header, self.content)
        self.header.toggled.connect(self._show_content)
        self._show_content(False)

    def add(self, widget: QWidget) -> None:
        """Add a row."""
        cast(QFormLayout, self.content.layout()).addRow(widget)

    def _show_content(self, shown: bool) -> None:
        self.header.setText(f"{'▾' if shown else '▸'} {self.title}")
        self.content.setVisible(shown)


class _WheelGuard(QObject):
    """Lets the wheel scroll the dock, where it would change each control that passes under the mouse."""

    def eventFilter(self, control: QWidget, event: QEvent) -> bool:  # type: ignore[override]
        if event.type() == QEvent.Type.Wheel and not control.hasFocus():
            event.ignore()
            return True
        return False


def _native(part: Part) -> QWidget:
    return part.native if isinstance(part, Widget) else part


def row(*parts: Part, stretch: int = 0) -> QWidget:
    """These side by side. With `stretch`, the first takes the room that is left."""
    panel = QWidget()
    fill(QHBoxLayout(panel), *parts).setStretch(0, stretch)
    return panel


def fill(layout: QBoxLayout, *parts: Part, margin: int = 0) -> QBoxLayout:
    """Put these in a layout, with the docks' spacing."""
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(SPACING)
    for part in parts:
        layout.addWidget(_native(part))
    return layout
