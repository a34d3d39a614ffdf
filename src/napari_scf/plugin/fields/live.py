"""Keeps a viewer's field layers in step with its keypoints and settings."""

import time
from dataclasses import replace
from typing import Any

from napari.layers import Labels, Layer
from qtpy.QtCore import QObject, Signal

from ...core.tasks import Progress
from ...io.settings import Settings
from ..common.jobs import Jobs
from ..common.placement import Placement, current_plane, full_resolution
from ..common.tags import BLANK, LOOK
from ..common.workspace import Workspace, field_settings
from .keypoints import keypoint_layers
from .output import Look, Solved, blank_fields, field_layer_data, shown_result
from .output.in_viewer import FieldLayers
from .output.layer_data import LayerData, movie_layer_data, preview_layer_data
from .request import BARE_DETECTORS, Pixels, Request

OUT_OF_DATE = "Press Solve to bring the fields up to date."
PLAY = " Press ▶ under the image to play the walks."
NO_PICTURE = "There is no picture to be true to. Open it, or set Contours to “All completions”."
NO_IMAGE = " With no image, the fields cover the keypoints and a margin."


def live_fields(workspace: Workspace) -> "LiveFields":
    """The one `LiveFields` of a viewer. Any number of docks show and steer it."""
    return workspace.findChild(LiveFields) or LiveFields(workspace)


class LiveFields(QObject):
    """Solves off the GUI thread. An open dock calls `refresh` whenever something may have changed.

    Attributes
    ----------
    look, live, barrier, hidden, sliding
        The choices that are not `Settings`. Set them with `steer`.
    solved : Solved or None
        The result on show.
    """

    changed = Signal()  # any of those

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace, self.viewer = workspace, workspace.viewer
        self._keypoints, self.jobs = keypoint_layers(workspace), Jobs()
        self.look = Look()
        self.live, self.sliding = True, False
        self.barrier: Labels | None = None
        self.hidden: Labels | None = None
        self.solved: Solved | None = None
        self._layers = FieldLayers(self.viewer)
        # Each is a request, or the reason that there was nothing to solve.
        self._asked: Request | str | None = None
        self._answered: Request | str | None = None
        self._inputs: tuple[Layer | None, ...] = None, None
        self._revision = 0
        workspace.layers_changed.connect(self._start_afresh)

    def steer(self, **choices: Any) -> None:
        """Set `look`, `live`, `barrier`, `hidden`, or `sliding` while a slider is held."""
        vars(self).update(choices)
        self.changed.emit()
        if "look" in choices:
            request = self._request()
            self._submit(request, self.solved if request == self._answered else None)
        else:
            self.resume()

    def resume(self) -> None:
        """`refresh`, and take up again a solve that was cancelled."""
        if self._asked != self._answered:
            self._asked = None
        self.refresh()

    def refresh(self) -> None:
        """Solve, if live and if anything has changed."""
        if self._layers.make_way():
            self.steer(look=self.look)
        request, shown = self._request(), shown_result(self.viewer)
        if self.workspace.image is not None:
            self.look = self.workspace.image.metadata.pop(LOOK, self.look)
        if shown is not None and shown is not self.solved:
            pictured = self.workspace.settings.variant == "picture"
            opened = replace(shown, crowded=pictured, absolute=pictured)
            self.present(opened, "These fields were opened from a file.")
        elif request == self._asked:
            return
        elif self.live or isinstance(request, str):
            self._submit(request)
        else:
            self._asked = request
            self.jobs.say(OUT_OF_DATE)

    def solve(self) -> None:
        """Solve now."""
        self._submit(self._request())

    def present(self, solved: Solved, message: str) -> None:
        """Show fields from elsewhere. They stay until the keypoints or the settings change."""
        self.jobs.cancel()
        if self.look.view == "time" or not self.look.can_show(solved):
            self.look = Look(log=self.look.log)
        self._asked = self._answered = self._request()
        beside = self._layers.beside_stacks(solved.placement, self.look)
        self._show(solved, field_layer_data(solved, self.look, beside), message)

    def _submit(self, request: Request | str, known: Solved | None = None) -> None:
        self._asked, look = request, self.look
        if known and not look.can_show(known):
            known = None
        if isinstance(request, str):
            if known:  # A script's fields, which came with no keypoints.
                self.present(known, self.jobs.message)
            else:
                self.jobs.cancel()
                self._fail(request)
            return
        hint = NO_IMAGE * (self.workspace.image is None) + PLAY * (look.view == "time")
        beside = self._layers.beside_stacks(request.placement, look)
        earlier = (
            (self._answered, self.solved) if isinstance(self._answered, Request) and self.solved else None
        )

        def work(progress: Progress) -> tuple[Solved, list[LayerData], str]:
            start = time.perf_counter()
            solved = known or request.solve(look.needs_volumes, progress, earlier)
            if look.view == "time":
                layers = [movie_layer_data(request.density(progress), solved, look, beside)]
            elif request.preview:
                layers = preview_layer_data(solved, look)
            else:
                layers = field_layer_data(solved, look, beside)
            return solved, layers, request.summary(solved, time.perf_counter() - start) + hint

        def done(result: tuple[Solved, list[LayerData], str]) -> None:
            self._answered = request
            self._show(*result, request.preview)
            if not self.live and self._asked != request:
                self.jobs.say(OUT_OF_DATE)

        first = self.solved is None or self.solved.fields.method != request.settings.method
        label = "Solving (a method is compiled the first time it is used)" if first else "Solving"
        self.jobs.submit(work, done, label, preview=True, failed=self._fail)

    def _show(self, solved: Solved, layers: list[LayerData], message: str, preview: bool = False) -> None:
        self.solved = solved
        self._layers.show(layers, self.workspace.image, self.look, preview)
        if editor := self._keypoints.editor:
            editor.draw()
        if not preview:  # Redrawing the dock takes as long as a small solve.
            self.jobs.say(message)
            self.changed.emit()

    def _fail(self, reason: str) -> None:
        self.solved = self._answered = None
        blank_fields(self.viewer)
        self.jobs.say(reason)
        self.changed.emit()

    def _request(self) -> Request | str:
        # Only this dock's settings, so that those of gap closing start no solve.
        workspace, settings = self.workspace, Settings(**field_settings(self.workspace.settings))
        self.barrier, self.hidden = (
            one if one in self.viewer.layers else None for one in (self.barrier, self.hidden)
        )
        pictured = settings.variant == "picture"
        self._watch(
            workspace.image if pictured or settings.guided else None,
            self.hidden if pictured else self.barrier,
        )
        try:
            keypoints, placement = self._keypoints.gather()
            if pictured and (workspace.image is None or BLANK in workspace.image.metadata):
                raise ValueError(NO_PICTURE)
            if pictured and settings.kind in BARE_DETECTORS:
                raise ValueError("To be true to the picture, detect Edges, Lines or Illusory inducers.")
            image, painted = (self._pixels(layer, placement) for layer in self._inputs)
        except ValueError as error:
            return str(error)
        editor = self._keypoints.editor
        preview = bool(editor and editor.dragged and self.look.view == "sums" and not self.look.grouped)
        return Request(
            keypoints,
            placement,
            settings,
            self._revision,
            preview,
            self.sliding and self.live,
            image,
            painted,
        )

    def _pixels(self, layer: Layer | None, placement: Placement) -> Pixels | None:
        if layer is None:
            return None
        image = self.workspace.image
        if image is None or Placement.of(layer).shape != Placement.of(image).shape:
            raise ValueError(f"{layer.name} must have the same size as the image.")
        return full_resolution(layer), replace(placement, plane=current_plane(self.viewer, layer)).index

    def _watch(self, *inputs: Layer | None) -> None:
        if inputs != self._inputs:
            for event in _pixel_events(self._inputs):
                event.disconnect(self._revise)
            for event in _pixel_events(inputs):
                event.connect(self._revise)
            self._inputs = inputs
            self._revise()

    def _start_afresh(self) -> None:
        self.look = replace(self.look, held=False)
        self._revise()

    def _revise(self) -> None:
        self._revision += 1


def _pixel_events(layers: tuple[Layer | None, ...]) -> list[Any]:
    names = "data", "paint", "labels_update"  # The last comes during a stroke.
    return [layer.events[name] for layer in layers if layer for name in names if name in layer.events]
