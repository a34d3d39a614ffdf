"""The buttons that save, import and export."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QHBoxLayout, QMenu, QPushButton, QVBoxLayout, QWidget

from ... import io
from ...arrays.planes import planes_of
from ...io.formats import KEYPOINT_SUFFIXES
from ...io.settings import Settings
from ..common.bridge_layer import is_bridge_layer
from ..common.jobs import Jobs
from ..common.placement import Placement, current_plane
from ..common.widgets.layout import SPACING, button
from ..common.workspace import Workspace, is_keypoint_layer
from ..fields.keypoints import keypoint_layers, read_layer
from ..fields.output import shown_result
from ..fields.request import counted
from ..gaps.closer import closer_of
from .dialogs import Kinds, path_to_open, path_to_save
from .layers import project_of

Actions = dict[str, Callable[[], None]]

_SETTINGS_FILES = {"Settings": (".json",)}


class FileButtons(QWidget):
    """Works on the layers that the docks have chosen, and reports through `jobs`."""

    def __init__(self, workspace: Workspace, jobs: Jobs) -> None:
        super().__init__()
        self._workspace, self._jobs = workspace, jobs
        self._writing = Jobs()  # Its own, so that neither a new solve nor closing the dock drops a write.
        self._writing.said.connect(jobs.say)
        saves: Actions = {
            "Keypoints, bridges and settings": partial(self.save_project, False),
            "The same, with the fields": partial(self.save_project, True),
        }
        exports: Actions = {
            "Keypoints as CSV": self.export_keypoints,
            "Kept bridges as CSV": partial(self.export_bridges, {"CSV table": (".csv",)}),
            "Kept bridges as Fiji ROIs": partial(self.export_bridges, {"Fiji ROI set": (".zip",)}),
            "Fields as OME-TIFF": partial(self.export_fields, {"OME-TIFF": (".ome.tif", ".tif", ".tiff")}),
            "Fields as OME-Zarr": partial(self.export_fields, {"OME-Zarr": (".ome.zarr", ".zarr")}),
        }
        files = (
            self._menu("Save work", "To a .scf file. Drop it on napari to go on later.", saves),
            self._button("Import…", "Keypoints, from a table or from Fiji's ROIs", self.import_keypoints),
            self._menu("Export", "For spreadsheets, Fiji and other viewers", exports),
        )
        settings = (
            self._button("Save settings…", "For napari-scf --settings, or for later", self.save_settings),
            self._button("Load settings…", "Set both docks from a settings file", self.load_settings),
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(SPACING)
        for row in files, settings:
            column.addLayout(layout := QHBoxLayout())
            for widget in row:
                layout.addWidget(widget)

    def save_project(self, with_fields: bool) -> None:
        workspace, reviewer = self._workspace, closer_of(self._workspace).chosen.reviewer
        solved = shown_result(workspace.viewer) if with_fields else None
        if reviewer:
            reviewer.sync()
        saved = workspace.keypoints, reviewer.layer if reviewer else None
        project = project_of(workspace.settings, *saved, solved, workspace.image)
        parts = [
            *([counted(len(project.keypoints), "keypoint")] if project.keypoints is not None else []),
            *([counted(len(project.bridges), "bridge")] if reviewer else []),
            *(["the fields"] if solved else []),
        ]
        if not parts:
            raise ValueError("There are no keypoints or bridges to save yet.")
        what = f"{', '.join(parts)} and the settings"
        work = (
            layer for layer in workspace.viewer.layers if is_keypoint_layer(layer) or is_bridge_layer(layer)
        )
        if others := [layer.name for layer in work if layer not in saved]:
            what += f" (not {', '.join(others)}: a file holds the chosen layers only)"
        self._write(what, "work", {"napari-scf": (".scf",)}, lambda path: io.save(path, project))

    def import_keypoints(self) -> None:
        workspace, image = self._workspace, self._workspace.image
        kinds = {"Keypoints, in pixels": KEYPOINT_SUFFIXES}
        if image is not None and (image.scale[-2:] != 1).any():
            kinds["Keypoints, in the image's units"] = KEYPOINT_SUFFIXES
        if (chosen := path_to_open(self, "Import keypoints", kinds)) is None:
            return
        path, kind = chosen
        with warnings.catch_warnings(record=True, action="always") as skipped:
            keypoints = io.read_keypoints(path, np.abs(image.scale[-2:]) if image and kind else None)
        placement = None if image is None else Placement.of(image, current_plane(workspace.viewer, image))
        if placement and (ndim := planes_of(keypoints).shape[1] + 2) > 2:
            placement = Placement.from_frame(placement, ndim)
        keypoint_layers(workspace).add(keypoints, placement, name=path.stem)
        self._jobs.say(f"Imported {counted(len(keypoints), 'keypoint')}.")
        for warning in skipped:
            show_warning(str(warning.message))

    def export_keypoints(self) -> None:
        if (layer := self._workspace.keypoints) is None:
            raise ValueError("There are no keypoints to export.")
        write = partial(io.write_keypoints, keypoints=read_layer(layer))
        self._write(counted(len(layer.data), "keypoint"), "keypoints", {"CSV table": (".csv",)}, write)

    def export_bridges(self, kinds: Kinds) -> None:
        if (reviewer := closer_of(self._workspace).chosen.reviewer) is None:
            raise ValueError("There are no bridges to export. Find some in the Close gaps dock.")
        reviewer.sync()
        kept = reviewer.review.select(reviewer.review.kept(reviewer.threshold))
        write = partial(io.write_bridges, bridges=kept, verdicts=[reviewer.review[bridge] for bridge in kept])
        self._write(counted(len(kept), "kept bridge"), "bridges", kinds, write)

    def export_fields(self, kinds: Kinds) -> None:
        if (solved := shown_result(self._workspace.viewer)) is None:
            raise ValueError("There are no fields to export. Solve first.")
        headings = len(solved.fields.angles)
        what = f"the fields at {headings} headings" if headings > 1 else "the fields' sums over θ"
        write = partial(io.write_fields, fields=solved.fields, frame=solved.placement)
        self._write(what, "fields", kinds, write)

    def save_settings(self) -> None:
        closer_of(self._workspace).note_spacing()
        self._write("the settings", "settings", _SETTINGS_FILES, self._workspace.settings.write)

    def load_settings(self) -> None:
        if chosen := path_to_open(self, "Load settings", _SETTINGS_FILES):
            self._workspace.settings = Settings.read(chosen[0])
            self._jobs.say(f"Loaded the settings from {chosen[0].name}.")

    def _write(self, what: str, stem: str, kinds: Kinds, write: Callable[[Path], None]) -> None:
        if self._writing.busy:
            raise ValueError("The last file is still being written.")
        if path := path_to_save(self, f"Save {what}", stem, kinds):
            say = self._writing.say
            say(f"Writing {path.name}…")
            self._writing.submit(lambda _: write(path), lambda _: say(f"Saved {what} to {path.name}."))

    def _button(self, text: str, tooltip: str, action: Callable[[], None]) -> QPushButton:
        return button(text, tooltip, self._slot(action))

    def _menu(self, text: str, tooltip: str, actions: Actions) -> QPushButton:
        opener = QPushButton(text)
        opener.setToolTip(tooltip)
        opener.setMenu(menu := QMenu(opener))
        for title, action in actions.items():
            menu.addAction(f"{title}…", self._slot(action))
        return opener

    def _slot(self, action: Callable[[], None]) -> Callable[..., None]:
        explained = self._jobs.explaining()(action)
        return lambda *_: explained()
