"""The controls that say how to read the input: a stack's axes and voxel size, and how grey becomes a mask."""

import re
from contextlib import suppress

from magicgui.widgets import CheckBox, LineEdit
from napari.layers import Image
from qtpy.QtCore import QObject

from ...io import Raster
from ...io.raster import UNKNOWN
from ..common.bridge_layer import MASK_CHOICES
from ..common.rasters import raster_of
from ..common.widgets import Dock, Fold, Number, choice, form
from . import messages
from .controller import GapController
from .overlays import Overlays

CERTAINTIES = 0.02, 0.98  # the ends of the threshold's slider, for ridges
INVERSIONS = {None: "Ask if in doubt", False: "No: the curves are bright", True: "Yes: the curves are dark"}


class InputControls(QObject):
    """`stack` and `grey` show only for an input that needs them."""

    def __init__(self, dock: Dock, controller: GapController, overlays: Overlays) -> None:
        super().__init__(dock)
        self._controller, self._overlays, self._workspace = controller, overlays, dock.workspace
        self.axes = choice("Axes", "Whether the slices are parts of one volume", {None: ""})
        self._titles: dict[str | None, str] = {}
        self.voxel = LineEdit(label="Voxel size", tooltip="Along z, y and x. It sets the layers' scale.")
        self.voxel.native.editingFinished.connect(dock.jobs.explaining()(self._set_voxel_size))
        self._voxel_row = form(self.voxel)
        self.stack = form(dock.setting("axes", self.axes), self._voxel_row)

        tooltip = "Divides the curves from the background. For ridges, a certainty"
        self.threshold = Number("Threshold", tooltip, 0, 1, automatic=True)
        invert = choice("Invert", "Whether the curves are the dark parts", INVERSIONS)
        specks = Number("Specks", "Remove the pieces of at most this many pixels", unit="px")
        tooltip = "The curves' channel, from 0, their label, or a segment's name"
        mask_class = Number("Class", tooltip, blank="any", names=True)
        ridges = CheckBox(text="Find ridges, for a raw picture", tooltip="A network finds lines by shape")
        # A grey level is no certainty, nor the other way round.
        ridges.native.pressed.connect(lambda: self._workspace.change(threshold=None))
        controls = {"threshold": self.threshold, "invert": invert, "specks": specks, "mask_class": mask_class}
        rows = map(dock.setting, controls, controls.values())
        self.grey = Fold("Make a mask of it", *rows, dock.setting("ridges", ridges))
        self._opened_for = 0, False  # the id of the source, and whether its mask was still to be made
        for jobs in controller.jobs, overlays.masking:
            jobs.message_changed.connect(self._reveal)

    def refresh(self) -> None:
        source, wanted = self._controller.choice.source, self._controller.wanted
        pictured = source is not None and not source.tracing
        titles: dict[str | None, str] = {None: ""}
        with suppress(ValueError):  # The controller says what is wrong with it.
            if source and pictured and source.layer.ndim > 2:
                raster = raster_of(source.layer)
                own = "".join(raster.stored.axis_labels)
                titles[None] = "Choose…" if UNKNOWN in raster.letters else messages.axes_title(raster.letters)
                titles |= {axes: messages.axes_title(axes) for axes in source.axes_options() if axes != own}
        if (chosen := self._workspace.settings.axes) and chosen not in titles:
            titles[chosen] = messages.axes_title(chosen)
        if titles != self._titles:
            self._titles = titles
            with self.axes.changed.blocked():
                self.axes.choices = [(title, axes) for axes, title in titles.items()]
        self.stack.setVisible(bool(source and pictured and source.layer.ndim > 2))
        self._voxel_row.setVisible((volume := self._volume()) is not None)
        if volume and not self.voxel.native.isModified():
            sizes = wanted.crop.spacing if wanted else volume.frame.scale[-3:]
            self.voxel.value = ", ".join(f"{size:.4g}" for size in sizes)

        self.grey.setVisible(pictured)
        if self._workspace.settings.ridges:
            self.threshold.set_span(*CERTAINTIES)
        elif source and isinstance(source.layer, Image):
            self.threshold.set_span(*source.layer.contrast_limits_range)
        self.threshold.suggest(self._overlays.threshold)
        # Once there are bridges it folds away, so that the review and Apply fit in the dock.
        to_do = id(source), bool(source and source.grey and not self._controller.choice.reviewer)
        if to_do != self._opened_for:
            self._opened_for = to_do
            self.grey.header.setChecked(to_do[1])

    def _volume(self) -> Raster | None:
        """The input, if it is taken as a volume."""
        if (source := self._controller.choice.source) and not source.tracing:
            with suppress(ValueError):
                raster = raster_of(source.layer, self._workspace.settings.axes)
                return raster if "z" in raster.axes else None
        return None

    def _reveal(self, message: str) -> None:
        if any(f"“{title}”" in message for name, title in messages.CONTROLS.items() if name in MASK_CHOICES):
            self.grey.header.setChecked(True)

    def _set_voxel_size(self) -> None:
        source, volume = self._controller.choice.source, self._volume()
        if not (self.voxel.native.isModified() and source and volume):
            return
        self.voxel.native.setModified(False)
        parts = re.split(r",\s+|[\s;x×]+", self.voxel.value.strip())
        parts = parts if len(parts) > 1 else parts[0].split(",")
        sizes = [part.replace(",", ".") for part in parts]
        valid = all(re.fullmatch(r"\d*\.?\d+(e-?\d+)?", size) and float(size) for size in sizes)
        if len(sizes) != 3 or not valid:
            raise ValueError("The voxel size must be three numbers above 0, for z, y and x: 2, 0.5, 0.5.")
        source.resize(list(map(float, sizes)))
