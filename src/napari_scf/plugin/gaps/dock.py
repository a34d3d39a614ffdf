"""The controls of the Close gaps dock."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from magicgui.widgets import CheckBox, FloatSlider, PushButton
from napari.layers import Points
from qtpy.QtWidgets import QAbstractSpinBox, QLabel, QPushButton

from ...gaps import LABEL_MODES
from ..common.app import PLUGIN
from ..common.bridge_layer import CONFIDENCE_COLOURS
from ..common.widgets import Dock, Fold, LayerPicker, Number, button, buttons, choice, form, note
from ..common.workspace import is_picture, workspace_of
from ..fields.keypoints import keypoint_layers
from ..files import FileButtons
from . import words
from .closer import closer_of
from .hands import Hands
from .overlays import Overlays
from .reviewer import Reviewer
from .sources import is_source

if TYPE_CHECKING:
    import napari

SAMPLE = "broken_vessels"
LABEL_TITLES = dict(
    zip(LABEL_MODES, ("Keep both labels", "Merge joined labels", "Join only equal labels"), strict=True)
)


class GapsDock(Dock):
    """Proposes bridges for a mask, steps through the doubtful ones, and paints those that are kept."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        self.closer = closer = closer_of(workspace_of(viewer))
        super().__init__(viewer, closer.jobs)
        self.hands = closer.findChild(Hands) or Hands(closer)
        self.overlays = closer.findChild(Overlays) or Overlays(closer, self.hands)
        self.follow(self.overlays.jobs)
        self._add_search()
        self._add_review()
        self.apply = self._button("Apply", closer.apply, "Paint the kept bridges into a new Labels layer")
        self.pieces = note()
        self.add(form(_heading("3. Apply"), self.apply, self.pieces))
        self._add_keypoints()
        self.add(Fold("Files", FileButtons(self.workspace, self.jobs)))
        closer.changed.connect(self.refresh)
        self.hands.changed.connect(self.refresh)
        self.closed.connect(self.hands.stop_picking)  # That also takes the overlays away with the last dock.
        self.overlays.update_soon()
        self.refresh()

    def _add_search(self) -> None:
        closer, workspace = self.closer, self.workspace
        self.source = LayerPicker(
            workspace, is_source, label="Input", tooltip="A mask of curves, or keypoints", nothing="none"
        )
        self.image = LayerPicker(
            workspace,
            is_picture,
            label="Steer by",
            tooltip="The picture, or a network's probability map. It steers and weighs each bridge.",
            nothing="none",
        )
        self.max_gap = Number("Max gap", "The longest gap to close", 5, 200, unit="px")
        self.labels = choice("Labels", "What to do where a bridge joins two labels", LABEL_TITLES)
        self.one_plane = CheckBox(
            text="This plane only", tooltip="Find and Apply leave the other planes alone"
        )
        self.bind(self.source, lambda: closer.chosen.source, closer.chosen.choose)
        self.bind(self.image, lambda: closer.chosen.image, closer.steer_by)
        self.bind(self.one_plane, lambda: closer.one_plane, partial(setattr, closer, "one_plane"))
        self.setting("max_gap", self.max_gap)
        self.setting("labels", self.labels)
        self.search = self._button("Find bridges", closer.find, "Propose bridges. Your verdicts stay.")
        self.sample = self._button("Try the sample", self._open_sample, "Vessels of a retina, thresholded")
        self.add(_heading("1. Find"))
        choices = self.source, self.image, self.max_gap, self.labels, self.one_plane
        self.add(form(*choices, (self.search, self.sample)))
        lists = (control.native.activated for control in (self.source, self.image, self.labels))
        for finished in *lists, self.max_gap.box.native.returnPressed:
            finished.connect(lambda *_: self.setFocus())  # Or the control would take the review's keys.

    def _add_review(self) -> None:
        hands, workspace = self.hands, self.workspace
        self.threshold, self.tally, self.details = _confidence_slider(), note(), note()
        for text in self.tally, self.details:
            text.setWordWrap(False)  # One line and two, so that the buttons stay put under the mouse.
        self.adding = PushButton(text="Add bridge (B)", tooltip="Click the two ends that it should join")
        self.adding.native.setCheckable(True)
        self.adding.clicked.connect(lambda: hands.pick(not hands.picking))
        self.field = CheckBox(
            text="Show field (F)", tooltip="The completion field behind the bridge under review"
        )
        self.bind(self.threshold, lambda: workspace.settings.min_confidence, self._set_threshold)
        self.bind(self.field, lambda: hands.field_shown, hands.show_field)
        steps = {
            "Previous (P)": (lambda: hands.act(Reviewer.step, -1), "Go to the previous doubtful bridge"),
            "Next (N)": (lambda: hands.act(Reviewer.step, 1), "Go to the next doubtful bridge"),
        }
        verdicts = {
            "Accept (A)": (lambda: hands.act(Reviewer.judge, True), "Keep it, whatever the threshold"),
            "Reject (R)": (lambda: hands.act(Reviewer.judge, False), "Leave it out, whatever the threshold"),
        }
        history = {
            "Undo": (lambda: hands.act(Reviewer.undo), "Ctrl+Z"),
            "Redo": (lambda: hands.act(Reviewer.redo), "Ctrl+Shift+Z"),
        }
        rows = map(buttons, (steps, verdicts, history))
        self.review = form(self.tally, self.details, *rows, (self.adding, self.field))
        self.add(_heading("2. Review"))
        self.add(form(self.threshold))
        self.add(self.review)

    def _add_keypoints(self) -> None:
        actions = {
            "Draw keypoints": (self._explained(self._draw_keypoints), "Press, drag to aim, release"),
            "Trace curves": (self._explained(self._trace), "Join them in pairs, by the likeliest curves"),
        }
        self.add(Fold("Curves without a mask", buttons(actions)))

    def refresh(self) -> None:
        source, reviewer, hands = self.closer.chosen.source, self.closer.chosen.reviewer, self.hands
        self.source.reset_choices()
        self.image.reset_choices()
        super().refresh()
        tracing = isinstance(source, Points)
        for control in self.image, self.max_gap, self.labels, self.adding:
            control.enabled = not tracing
        self.search.setText("Trace curves" if tracing else "Find bridges")
        self.sample.setVisible(reviewer is None)
        self.one_plane.native.setVisible(source is not None and source.ndim > 2 and not tracing)
        self.review.setEnabled(reviewer is not None)
        self.adding.native.setChecked(hands.picking)
        self.tally.setText(words.tally(reviewer))
        self.details.setText(
            words.picking(hands.picked is None) if hands.picking else words.details(reviewer)
        )
        self.pieces.setText(words.pieces(self.closer.pieces))

    def _set_threshold(self, value: float) -> None:
        self.workspace.change(min_confidence=round(value, 2))  # As the box beside the slider shows it.

    def _open_sample(self) -> None:
        self.viewer.open_sample(PLUGIN, SAMPLE)

    def _draw_keypoints(self) -> None:
        self.closer.chosen.choose(keypoint_layers(self.workspace).new())
        self.jobs.say("Press where a curve ends, drag the way it was going, and release.")

    def _trace(self) -> None:
        if self.workspace.keypoints is None:
            raise ValueError("Draw some keypoints first.")
        self.closer.chosen.choose(self.workspace.keypoints)
        self.closer.find()

    def _button(self, text: str, action: Callable[[], None], tooltip: str) -> QPushButton:
        return button(text, tooltip, self._explained(action))

    def _explained(self, action: Callable[[], None]) -> Callable[[], None]:
        return self.jobs.explaining()(action)


def _confidence_slider() -> FloatSlider:
    """A slider whose groove is the key to the bridges' colours."""
    slider = FloatSlider(label="Threshold", max=1, step=0.01, tooltip="Less confident bridges are left out")
    stops = ", ".join(f"stop:{i / 2} {colour}" for i, colour in enumerate(CONFIDENCE_COLOURS))
    slider.native.setStyleSheet(
        f"QSlider::groove {{ background: qlineargradient(x1:0, x2:1, {stops}) }}"
        "QSlider::add-page { background: none } QSlider::sub-page { background: #b0262930 }"
    )
    slider.native.findChild(QAbstractSpinBox).setStyleSheet("min-width: 44px; max-width: 44px; padding: 0")
    return slider


def _heading(text: str) -> QLabel:
    label = QLabel(text)
    label.setStyleSheet("font-weight: bold; padding: 4px 0 0 0")
    return label
