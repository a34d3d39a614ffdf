"""The controls of the Close gaps dock."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, FloatSlider
from qtpy.QtCore import QEvent, QTimer
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QDockWidget, QLabel, QLineEdit

from ...contours.bridge import CUT, GAP_KINDS, TRACED
from ...gaps.review import Filter
from ..common.app import PLUGIN
from ..common.bridge_layer import CONFIDENCE_COLOURS
from ..common.widgets import Dock, Fold, LayerPicker, Number, choice, form, note, row
from ..common.workspace import is_picture, workspace_of
from ..fields.keypoints import keypoint_layers
from ..files import FileButtons
from ..files.buttons import Actions
from ..files.dialogs import folder_to_open
from . import messages
from .controller import GapController
from .folder import Folder
from .hand_controls import HandControls
from .input_controls import InputControls
from .interaction import CUTTING, LASSO, TRACING, USING, KeysAndClicks
from .number_controls import NumberControls
from .overlays import Overlays
from .results import Results
from .reviewer import Reviewer
from .sources import is_source
from .surroundings import Projections, Surroundings
from .tracing import kept_traces
from .unsaved import UnsavedGuard

if TYPE_CHECKING:
    import napari

SAMPLE = "broken_vessels"
LABEL_TITLES = {"keep": "Keep both labels", "merge": "Merge joined labels", "equal": "Join only equal labels"}
EXPORTS = {
    "Repaired mask": ("mask", (".tif", ".tiff", ".png", ".zarr", ".nii", ".nii.gz", ".nrrd")),
    "Branches as CSV": ("branches", (".csv",)),
    "Regions as CSV": ("regions", (".csv",)),
    "Fibres as CSV": ("fibres", (".csv",)),
    "Network as GraphML": ("network", (".graphml",)),
    "Tree as SWC": ("network", (".swc",)),
}
TRACE_EXPORTS = {"Traces as CSV": ".csv", "Traces as SWC": ".swc", "Traces as Fiji ROIs": ".zip"}


class GapsDock(Dock):
    """Proposes bridges for a mask, steps through the doubtful ones, and paints those that are kept.

    The parts behind the controls belong to the viewer, so that any number of docks show the same work.
    """

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        workspace = workspace_of(viewer)
        self.controller = controller = workspace.findChild(GapController) or GapController(workspace)
        super().__init__(viewer, controller.jobs)
        self.keys = controller.findChild(KeysAndClicks) or KeysAndClicks(controller)
        self.results = controller.findChild(Results) or Results(controller)
        self.folder = controller.findChild(Folder) or Folder(controller)
        self.guard = controller.findChild(UnsavedGuard) or UnsavedGuard(controller, self.folder)
        self.overlays = controller.findChild(Overlays) or Overlays(controller, self.keys)
        self.surroundings = controller.findChild(Surroundings) or Surroundings(controller)
        overlays, results, keys = self.overlays, self.results, self.keys
        self.follow(overlays.masking, controller.ranking, overlays.solving, results.jobs, results.measuring)
        self.follow(keys.pen.jobs, keys.scissors.jobs, self.surroundings.jobs)
        self.checks = NumberControls(self, controller, results)
        self.by_hand = HandControls(self, keys, self.checks.graph)
        self.checks.branches.add(self.by_hand.deleting)
        self._add_find()
        self._add_review()
        self._add_apply()
        self._add_folds()
        for part in controller, self.keys, self.results, self.folder, self.surroundings:
            part.changed.connect(self.refresh)
        controller.choice.switched.connect(self.refresh)
        self.results.changed.connect(lambda: self.reveal(self._apply_section))
        # Or a control that was just used would take the review's keys.
        for box in self.findChildren(QComboBox):
            box.activated.connect(lambda *_: self.setFocus())
        for line in self.findChildren(QLineEdit):
            line.returnPressed.connect(self.setFocus)
        self.refresh()

    def _add_find(self) -> None:
        workspace, layers = self.workspace, self.controller.choice
        tooltip = "A mask, a probability map or a picture"
        self.source = LayerPicker(workspace, is_source, label="Input", tooltip=tooltip, nothing="none")
        tooltip = "The picture, or a network's probability map. It steers and weighs each bridge."
        self.image = LayerPicker(workspace, is_picture, label="Steer by", tooltip=tooltip, nothing="none")
        self.structure = choice("Structure", "What the curves are", messages.STRUCTURES)
        self.bind(self.source, lambda: layers.source and layers.source.layer, layers.choose)
        self.bind(self.image, lambda: layers.source and layers.source.image, layers.steer_by)
        self.setting("structure", self.structure)
        self.inputs = InputControls(self, self.controller, self.overlays)
        self.search = self.button("Find bridges", "Propose bridges. Verdicts stay.", self.controller.find)
        self.sample = self.button("Try the sample", "Vessels of a retina, thresholded", self._open_sample)
        self.trace = self.button("Trace", "Trace curves by hand, with a few clicks", self._start_tracing)
        self.file = note()
        previous = self.button("◀", "Save, and open the previous file", self.folder.step, -1)
        following = self.button("▶", "Save, and open the next file", self.folder.step, 1)
        self._files = form((self.file, previous, following))
        self.add(form(self._files, _heading("1. Find"), self.source, self.inputs.stack, self.inputs.grey))
        self.add(form(self.image, self.structure, (self.search, self.trace, self.sample)))

    def _add_review(self) -> None:
        keys, button = self.keys, self.button
        self.confidence, self.tally, self.details = _confidence_slider(), note(), note()
        for text in self.tally, self.details:
            text.setWordWrap(False)  # One line and two, so that the buttons stay put under the mouse.
        self.bind(self.confidence, lambda: self.workspace.settings.min_confidence, self._set_confidence)
        self.tools = {
            TRACING: button("Trace (B)", "Click along a curve or across a gap", keys.toggle, TRACING),
            CUTTING: button("Cut (X)", "Click on a wrong link", keys.toggle, CUTTING),
            LASSO: button("Lasso (L)", "Drag around bridges to select them", keys.toggle, LASSO),
        }
        for tool in self.tools.values():
            tool.setCheckable(True)
        field = CheckBox(text="Show field (F)", tooltip="The completion field behind the bridge under review")
        hidden = CheckBox(text="Hide mask (M)", tooltip="See the picture alone")
        self.bind(field, lambda: keys.field_shown, keys.show_field)
        self.bind(hidden, lambda: keys.mask_hidden, keys.hide_mask)
        steps = (
            button("Previous (P)", "Go to the previous bridge in doubt", keys.act, Reviewer.step, -1),
            button("Next (N)", "Go to the next bridge in doubt", keys.act, Reviewer.step, 1),
            button("Undo", "Ctrl+Z", keys.act, Reviewer.undo),
        )
        verdicts = (
            button("Accept (A)", "Keep it, whatever its confidence", keys.act, Reviewer.judge, True),
            button("Reject (R)", "Leave it out, whatever its confidence", keys.act, Reviewer.judge, False),
            button("Redo", "Ctrl+Shift+Z", keys.act, Reviewer.redo),
        )
        kinds = {None: "Any"} | {kind: kind for kind in (*GAP_KINDS, TRACED, CUT)}
        filters: dict[str, Any] = {
            "kind": choice("Kind", "Show only these", kinds),
            "shortest": Number("From", "Show only bridges that are at least this long", unit="px"),
            "longest": Number("Up to", "Show only those that are at most this long", unit="px", blank="any"),
            "sure_too": CheckBox(text="Step through all unjudged ones", tooltip="Not only those in doubt"),
        }
        for name, control in filters.items():
            self.bind(control, partial(self._filter, name), partial(self._narrow, name))
        everything = button("Select all shown", "Then judge them at once", keys.act, Reviewer.select_shown)
        learn = button("Learn from verdicts", "Refit the confidences to your verdicts", self._learn)
        self.forget = button("Forget", "Drop what was learned", lambda: self.workspace.change(weights=None))
        more = Fold("Filter and learn", *filters.values(), everything, (learn, self.forget))
        rows = row(*steps), row(*verdicts), row(*self.tools.values()), row(field, hidden)
        self.projections = Projections()
        folds = self.projections, self.by_hand.tools, more
        self.review = form(_heading("2. Review"), self.confidence, self.tally, self.details, *rows, *folds)
        self.add(self.review)
        self.add(self.checks.trend)

    def _add_apply(self) -> None:
        results, self.numbers = self.results, note(html=True)
        self.apply = self.button("Apply", "Paint the kept bridges in a new layer, and measure", results.apply)
        regions = self.button("Label regions", "Cells or grains, with areas", results.label, "regions")
        fibres = self.button("Label fibres", "Each through its crossings", results.label, "fibres")
        self._applying = _heading("3. Apply")
        self._measured = form(self.numbers, row(regions, fibres))
        self._apply_section = form(self._applying, self.checks.region, self.apply, self._measured)
        for section in self._apply_section, self.checks.branches, self.checks.comparison:
            self.add(section)

    def _add_folds(self) -> None:
        controller = self.controller
        self.max_gap = Number("Max gap", "The longest gap to close", 5, 200, unit="px", automatic=True)
        labels = choice("Labels", "What to do where a bridge joins two labels", LABEL_TITLES)
        self.one_plane = CheckBox(text="This plane only", tooltip="Leave the rest of a series alone")
        self.setting("max_gap", self.max_gap)
        self.setting("labels", labels)
        self.bind(self.one_plane, lambda: controller.one_plane, partial(setattr, controller, "one_plane"))
        draw = self.button("Draw keypoints", "For curves without a mask", self._draw_keypoints)
        self.add(Fold("More settings", self.max_gap, labels, self.one_plane, draw))
        exports: Actions = {title: partial(self._export, title) for title in EXPORTS}
        exports |= {title: partial(self._export_traces, title) for title in TRACE_EXPORTS}
        self._buttons = FileButtons(self.workspace, self.jobs, exports)
        folder = self.button("Review a folder…", "Step through the .scf files of a batch", self._open_folder)
        self.add(Fold("Files", self._buttons, folder))

    def refresh(self) -> None:
        if self.is_closed:
            return
        controller, keys, applied = self.controller, self.keys, self.results.latest
        source, reviewer, paths = controller.choice.source, controller.choice.reviewer, self.folder.paths
        self.source.reset_choices()
        self.image.reset_choices()
        self.inputs.refresh()
        super().refresh()
        tracing = bool(source and source.tracing)
        for control in self.image, self.structure, self.max_gap:
            control.enabled = not tracing
        proposals = reviewer.proposals if reviewer else []
        self.max_gap.suggest(max((proposal.max_gap for proposal in proposals), default=None))
        self.search.setText("Trace curves" if tracing else "Find bridges")
        self.sample.setVisible(reviewer is None)
        series = controller.wanted is not None and controller.wanted.crop.depth > 0
        self.one_plane.native.setVisible(series and not tracing)
        self._files.setVisible(bool(paths))
        if paths:
            self.file.setText(f"{self.folder.index + 1} of {len(paths)}: {paths[self.folder.index].name}")
        self.review.setVisible(reviewer is not None)
        self._applying.setVisible(reviewer is not None)
        self.forget.setVisible(self.workspace.settings.weights is not None)
        self.trace.setVisible(reviewer is None and source is not None and not tracing)
        for widget in self.tools[TRACING], self.tools[CUTTING], self.by_hand.tools:
            widget.setEnabled(not tracing)
        self.projections.show_patch(self.surroundings.patch)
        for tool, toggle in self.tools.items():
            toggle.setChecked(keys.tool == tool)
        if reviewer:
            self.tally.setText(messages.tally(reviewer, controller.outdated))
            self.details.setText(USING[keys.tool] if keys.tool else messages.details(reviewer))
        self._measured.setVisible(applied is not None)
        if applied:
            columns = {"Before": applied.before, "After": applied.after}
            outdated = self.results.outdated or not applied.measured
            self.numbers.setText(messages.numbers(columns, applied.request.crop, outdated))
        self.checks.refresh()

    def changeEvent(self, event: QEvent) -> None:  # type: ignore[override]
        super().changeEvent(event)
        if event.type() == QEvent.Type.ParentChange:
            self.keys.toggle(None)
            self.controller.update_soon()  # That also takes the overlays away with the last dock.
            if isinstance(holder := self.parent(), QDockWidget):
                holder.visibilityChanged.connect(self.overlays.set_in_front)
                QTimer.singleShot(0, lambda: self.guard.watch(holder.parentWidget()))

    def _set_confidence(self, value: float) -> None:
        self.workspace.change(min_confidence=round(value, 2))  # As the box beside the slider shows it.

    def _filter(self, name: str) -> Any:
        reviewer = self.controller.choice.reviewer
        return getattr(reviewer.filter if reviewer else Filter(), name)

    def _narrow(self, name: str, value: Any) -> None:
        if reviewer := self.controller.choice.reviewer:
            reviewer.narrow(replace(reviewer.filter, **{name: value}))

    def _learn(self) -> None:
        self.controller.learn(self.folder.other_reviews)

    def _export(self, title: str) -> None:
        what, suffixes = EXPORTS[title]
        stem, write = "closed" if what == "mask" else what, self.results.writer(what)
        self._buttons.write(f"the {what}", stem, {title: suffixes}, write, self._buttons.mask_path)

    def _export_traces(self, title: str) -> None:
        traces = kept_traces(self.controller.choice.reviewer)
        self._buttons.write_bridges("the traces", "traces", {title: (TRACE_EXPORTS[title],)}, traces)

    def _start_tracing(self) -> None:
        self.controller.start_review()
        self.keys.toggle(TRACING)

    def _open_sample(self) -> None:
        self.viewer.open_sample(PLUGIN, SAMPLE)

    def _open_folder(self) -> None:
        if folder := folder_to_open(self, "Review a folder"):
            self.folder.open(folder)

    def _draw_keypoints(self) -> None:
        self.controller.choice.choose(keypoint_layers(self.workspace).new())
        self.jobs.say("Press where a curve ends, drag the way it was going, and release.")


def _confidence_slider() -> FloatSlider:
    """A slider whose groove is the key to the bridges' colours."""
    slider = FloatSlider(label="Confidence", max=1, step=0.01, tooltip="Less confident bridges are left out")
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
