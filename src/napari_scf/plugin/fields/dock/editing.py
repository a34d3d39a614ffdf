"""Controls for the selected keypoints."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari.layers import Points

from ....core import checks
from ....core.keypoints import ROLES
from ...common.widgets import Dock, Fold, Number, buttons, choice, note
from ..keypoints import Editor
from ..keypoints.layer import DEFAULTS
from .section import Section

ROLE_TITLES = {
    "end": "End (green)",
    "source": "Source (blue)",
    "sink": "Sink (magenta)",
    "through": "Through (cyan)",
}
HELP = "Keys: F flips, [ and ] turn, R changes the role, Ctrl+C and Ctrl+V copy and paste. Hold Space to pan."


class Editing(Section):
    """Role, heading and weight, and the edits that also have keys."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self._layer: Points | None = None
        controls = {
            "role": choice(
                "Role",
                "An end points into a gap in a curve. Contours only leave a source and only reach a sink. "
                "They pass a through point both ways. With none selected, the role of the next one drawn.",
                {role: ROLE_TITLES[role] for role in ROLES},
            ),
            "angle": Number("Heading", "Counter-clockwise: 0 is right and 90 is up.", unit="°"),
            "weight": Number("Weight", "The strength of the selected keypoints, or of the next.", 0.1, 10),
        }
        for feature, control in controls.items():
            dock.bind(control, partial(self._read, feature), partial(self._write, feature))
        edits = {
            "Draw": (lambda editor: editor.use_mode("add"), "Place keypoints with the mouse (P)."),
            "Select": (lambda editor: editor.use_mode("select"), "Select keypoints by click or box (S)."),
            "Flip": (lambda editor: editor.turn(180), "Turn the selected keypoints round (F)."),
            "Delete": (Editor.delete, "Delete the selected keypoints (Delete)."),
            "Undo": (Editor.undo, "Take back the last edit (Ctrl+Z)."),
            "Redo": (Editor.redo, "Make it again (Ctrl+Shift+Z)."),
        }
        actions = {text: (partial(self._edit, edit), tooltip) for text, (edit, tooltip) in edits.items()}
        self.fold = Fold("Edit keypoints", buttons(actions), *controls.values(), note(HELP))
        self.keypoints.selection_changed.connect(dock.refresh)
        self.workspace.keypoints_edited.connect(self._follow_edit)
        dock.refreshed.connect(self._open_for_drawing)

    def _follow_edit(self) -> None:
        if self.fold.content.isVisible() or not (self.keypoints.editor and self.keypoints.editor.dragged):
            self.dock.refresh()

    def _open_for_drawing(self) -> None:
        layer, before = self.workspace.keypoints, self._layer
        self._layer = layer
        if layer is not before and layer is not None and len(layer.data) == 0:
            self.fold.header.setChecked(True)

    def _read(self, feature: str) -> Any:
        editor = self.keypoints.editor
        return DEFAULTS[feature] if editor is None else editor.get(feature)

    def _write(self, feature: str, value: Any) -> None:
        if feature == "weight":
            checks.number("The weight", value)
        self._edit(lambda editor: editor.set(feature, value))

    def _edit(self, edit: Callable[[Editor], None]) -> None:
        with self.jobs.explaining():
            if (editor := self.keypoints.editor) is None:
                raise ValueError("There is no keypoint layer to edit. Press New or Detect.")
            edit(editor)
