"""Controls for the selected keypoints."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ... import checks
from ...keypoints import ROLES
from ..keypoints import Editor
from ..keypoints.layer import DEFAULTS
from ..widgets import Dock, Fold, Number, buttons, choice, note

ROLE_TITLES = {
    "end": "End (green)",
    "source": "Source (blue)",
    "sink": "Sink (magenta)",
    "through": "Through (cyan)",
}
HELP = (
    "Draw: press, drag to aim, release. Drag a dot to move it, or an arrow's tip to turn it. "
    "Keys: F flips, [ and ] turn, R changes the role, Ctrl+C and Ctrl+V copy and paste."
)


class Editing:
    """Role, heading and weight, and the edits that also have keys."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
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
        self.fold.header.setChecked(True)
        self._workspace.selection_changed.connect(dock.refresh)
        self._workspace.keypoints_edited.connect(dock.refresh)

    def _read(self, feature: str) -> Any:
        editor = self._workspace.editor
        return DEFAULTS[feature] if editor is None else editor.get(feature)

    def _write(self, feature: str, value: Any) -> None:
        if feature == "weight":
            checks.number("The weight", value)
        self._edit(lambda editor: editor.set(feature, value))

    def _edit(self, edit: Callable[[Editor], None]) -> None:
        with self._dock.jobs.explaining():
            if (editor := self._workspace.editor) is None:
                raise ValueError("There is no keypoint layer to edit. Press New or Detect.")
            edit(editor)
