"""The buttons that save, import and export."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np
from napari.layers import Layer
from napari.utils.notifications import show_warning
from qtpy.QtWidgets import QMenu, QPushButton, QVBoxLayout, QWidget

from ... import io
from ...arrays.planes import planes_of
from ...contours.bridge import Bridge
from ...io.formats import KEYPOINT_SUFFIXES
from ...io.settings import Settings
from ..common.bridge_layer import ORIGIN, REVIEW, SAVED, is_bridge_layer
from ..common.jobs import Jobs
from ..common.placement import Placement, current_plane
from ..common.rasters import path_of, raster_of
from ..common.widgets.layout import button, fill, row
from ..common.workspace import Workspace, is_keypoint_layer
from ..fields.keypoints import keypoint_layers, read_layer
from ..fields.output import shown_result
from ..fields.request import counted
from .dialogs import PROJECT_FILES, Kinds, path_to_open, path_to_save
from .layers import project_of

Actions = dict[str, Callable[[], None]]

_SETTINGS_FILES = {"Settings": (".json",)}
_BRIDGE_FILES = {"CSV": (".csv",), "Fiji ROIs": (".zip",)}
_FIELD_FILES = {"OME-TIFF": (".ome.tif", ".tif", ".tiff"), "OME-Zarr": (".ome.zarr", ".zarr")}


class FileButtons(QWidget):
    """Works on the layers that the docks have chosen, and reports through `jobs`.

    `exports` are more entries for the Export menu, which can use `write`.
    """

    def __init__(self, workspace: Workspace, jobs: Jobs, exports: Actions | None = None) -> None:
        super().__init__()
        self._workspace, self._jobs = workspace, jobs
        self._writing = Jobs()  # Its own, so that neither a new solve nor closing the dock drops a write.
        self._writing.message_changed.connect(jobs.say)
        saves: Actions = {
            "Keypoints, bridges and settings": partial(self.save_project, False),
            "The same, with the fields": partial(self.save_project, True),
        }
        exports = (exports or {}) | {"Keypoints as CSV": self.export_keypoints}
        for (which, every), kind in product([("Kept", False), ("All", True)], _BRIDGE_FILES.items()):
            exports[f"{which} bridges as {kind[0]}"] = partial(self.export_bridges, dict([kind]), every)
        for title, suffixes in _FIELD_FILES.items():
            exports[f"Fields as {title}"] = partial(self.export_fields, {title: suffixes})
        files = row(
            self._menu("Save work", "To a .scf file. Drop it on napari to go on later.", saves),
            button("Import…", "Keypoints, from a table or Fiji's ROIs", self._slot(self.import_keypoints)),
            self._menu("Export", "For spreadsheets, Fiji and other viewers", exports),
        )
        settings = row(
            button("Save settings…", "For napari-scf --settings, or later", self._slot(self.save_settings)),
            button("Load settings…", "Set both docks from a settings file", self._slot(self.load_settings)),
        )
        fill(QVBoxLayout(self), files, settings)

    @property
    def mask_path(self) -> Path | None:
        """The file that the chosen bridges were found in."""
        return self._workspace.bridges and self._workspace.bridges.metadata[ORIGIN].mask_path

    def save_project(self, with_fields: bool) -> None:
        workspace, bridges = self._workspace, self._workspace.bridges
        solved = shown_result(workspace.viewer) if with_fields else None
        saved = workspace.keypoints, bridges
        project = project_of(workspace.settings, *saved, solved, workspace.image)
        parts = [
            *([counted(len(project.keypoints), "keypoint")] if project.keypoints is not None else []),
            *([counted(len(project.bridges), "bridge")] if bridges else []),
            *(["the fields"] if solved else []),
        ]
        if not parts:
            raise ValueError("There are no keypoints or bridges to save yet.")
        what = f"{', '.join(parts)} and the settings"
        work = (one for one in workspace.viewer.layers if is_keypoint_layer(one) or is_bridge_layer(one))
        if others := [layer.name for layer in work if layer not in saved]:
            what += f" (not {', '.join(others)}: a file holds the chosen layers only)"
        review = bridges and bridges.metadata[REVIEW]

        def save(path: Path) -> None:
            io.save(path, project)
            if bridges:
                bridges.metadata[SAVED] = review

        self.write(what, "work", PROJECT_FILES, save, self.mask_path or path_of(workspace.image))

    def import_keypoints(self) -> None:
        workspace, image = self._workspace, self._workspace.image
        kinds = {"Keypoints, in pixels": KEYPOINT_SUFFIXES}
        if image is not None and (image.scale[-2:] != 1).any():
            kinds["Keypoints, in the image's units"] = KEYPOINT_SUFFIXES
        if (chosen := path_to_open(self, "Import keypoints", kinds)) is None:
            return
        path, kind = chosen
        with warnings.catch_warnings(record=True, action="always") as skipped:
            size = np.abs(image.scale[-2:]) if image and kind else None
            keypoints = io.read_keypoints(path, size, image and raster_of(image))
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
        what, source = counted(len(layer.data), "keypoint"), path_of(self._workspace.image)
        self.write(what, "keypoints", {"CSV table": (".csv",)}, write, source)

    def export_bridges(self, kinds: Kinds, rejected_too: bool) -> None:
        if (layer := self._workspace.bridges) is None:
            raise ValueError("There are no bridges to export. Find some in the Close gaps dock.")
        review = layer.metadata[REVIEW]
        bridges = review.select(review.kept(self._workspace.settings.min_confidence) | rejected_too)
        what = counted(len(bridges), "bridge" if rejected_too else "kept bridge")
        self.write_bridges(what, "bridges", kinds, bridges)

    def write_bridges(self, what: str, stem: str, kinds: Kinds, bridges: list[Bridge]) -> None:
        """`write` some of the chosen layer's bridges, with their verdicts."""
        layer = cast(Layer, self._workspace.bridges)
        verdicts, frame = list(map(layer.metadata[REVIEW].get, bridges)), layer.metadata[ORIGIN].frame
        write = partial(io.write_bridges, bridges=bridges, verdicts=verdicts, frame=frame)
        self.write(what, stem, kinds, write, self.mask_path)

    def export_fields(self, kinds: Kinds) -> None:
        if (solved := shown_result(self._workspace.viewer)) is None:
            raise ValueError("There are no fields to export. Solve first.")
        headings = len(solved.fields.angles)
        what = f"the fields at {headings} headings" if headings > 1 else "the fields' sums over θ"
        write = partial(io.write_fields, fields=solved.fields, frame=solved.placement)
        self.write(what, "fields", kinds, write, path_of(self._workspace.image))

    def save_settings(self) -> None:
        self.write("the settings", "settings", _SETTINGS_FILES, self._workspace.settings.write)

    def load_settings(self) -> None:
        if chosen := path_to_open(self, "Load settings", _SETTINGS_FILES):
            self._workspace.settings = Settings.read(chosen[0])
            self._jobs.say(f"Loaded the settings from {chosen[0].name}.")

    def write(
        self, what: str, stem: str, kinds: Kinds, write: Callable[[Path], None], source: Path | None = None
    ) -> None:
        """Ask where to save `what`, by default beside its `source`, and call `write` in a job."""
        if self._writing.busy:
            raise ValueError("The last file is still being written.")
        if path := path_to_save(self, f"Save {what}", stem, kinds, source):
            say = self._writing.say
            say(f"Writing {path.name}…")
            self._writing.submit(lambda _: write(path), lambda _: say(f"Saved {what} to {path.name}."))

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
