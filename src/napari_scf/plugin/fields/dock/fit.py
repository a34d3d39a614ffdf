"""Drawn curves and masks: fit the walk to them, or score the field against them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Layer, Shapes

from ....core.angles import to_steps
from ....core.tasks import Progress
from ...common.placement import Placement, full_resolution
from ...common.widgets import Dock, Fold, LayerPicker, buttons
from ...common.workspace import is_picture
from .section import Section

ELLIPSE = to_steps(np.arange(361) % 360)


class FitAndScore(Section):
    """A fold with a layer of curves, and the two things to do with it."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self._layer = LayerPicker(
            dock.workspace,
            lambda layer: isinstance(layer, Shapes) or is_picture(layer),
            label="Curves",
            tooltip="A Shapes layer of curves that you have drawn or, for fitting, a mask of lines.",
            nothing="none",
        )
        actions = {
            "Draw": (self.draw, "Add a Shapes layer, and draw curves on it with the mouse."),
            "Fit σ² and τ": (self.fit, "Estimate σ² and τ from the curves, and use them."),
            "Score": (self.score, "Measure the completion's salience, sharpness and match to the curves."),
        }
        self.fold = Fold("Fit and score", self._layer, buttons(actions))

    def draw(self) -> None:
        """Add a Shapes layer over the image."""
        image = self.workspace.image
        options = {"ndim": image.ndim, **Placement.of(image).layer_options()} if image else {}

        def add(layer: Shapes) -> None:
            self._layer.value = self.workspace.viewer.add_layer(layer)
            layer.mode = "add_path"
            self.jobs.say("Draw along a contour with the mouse.")

        # In a job, because napari compiles code for its first Shapes layer.
        options |= {"name": "Curves", "edge_color": "lime", "face_color": "transparent"}
        self.jobs.submit(lambda _: Shapes(**options), add, "Preparing")

    def fit(self) -> None:
        """Set σ² and τ from a Shapes layer or a mask."""
        with self.jobs.explaining():
            examples, unit = self._examples(self._layer.value)

            def work(progress: Progress) -> tuple[float, float]:
                from ....contours.fit import fit_parameters

                fit = fit_parameters(examples())
                return fit.sigma2 / unit, fit.tau * unit

            self.jobs.submit(work, self._use, "Fitting")

    def score(self) -> None:
        """Say how good the completion on show is."""
        with self.jobs.explaining():
            layer, solved = self._layer.value, self.live.solved
            if solved is None:
                raise ValueError("There is no field to score.")
            if layer is not None and not isinstance(layer, Shapes):
                raise ValueError(f"Scoring needs a Shapes layer, and {layer.name} is not one. Press Draw.")
            contour = None if layer is None else shape_lines(layer, solved.placement)

            def work(progress: Progress) -> str:
                from ....contours.score import score_field

                return str(score_field(solved.fields, contour))

            self.jobs.submit(work, self.jobs.say, "Scoring")

    def _examples(self, layer: Layer | None) -> tuple[Callable[[], Any], float]:
        """What to fit, to be read in the job, and its unit of length in the pixels that are solved."""
        if layer is None:
            raise ValueError("Choose a Shapes layer or a mask as Curves, or press Draw.")
        grid = Placement.of(self.workspace.image or self.workspace.keypoints or layer)
        if isinstance(layer, Shapes):
            lines = shape_lines(layer, grid, every_plane=True)
            return lambda: lines, 1
        placement, array = Placement.in_view(self.workspace.viewer, layer), full_resolution(layer)
        area = abs(np.linalg.det(grid.matrix_from(layer)[-3:, -3:]))
        return lambda: placement.read(array), float(np.sqrt(area))

    def _use(self, fit: tuple[float, float]) -> None:
        self.workspace.change(sigma2=fit[0], tau=fit[1])
        self.jobs.say(f"Fitted σ² = {fit[0]:.3g} rad²/px and τ = {fit[1]:.0f} px.")


def shape_lines(layer: Shapes, placement: Placement, every_plane: bool = False) -> list[np.ndarray]:
    """The outlines of a layer's shapes in a placement's plane, as polylines in its pixels."""
    lines = []
    for vertices, kind in zip(layer.data, layer.shape_type, strict=True):
        if not (every_plane or placement.holds(layer, vertices).all()):
            continue
        line = placement.from_layer(layer, vertices)
        if kind == "ellipse":  # napari keeps the corners of its box.
            line = line.mean(0) + ELLIPSE @ (line[[1, 3]] - line[0]) / 2
        elif kind in ("polygon", "rectangle"):
            line = np.vstack([line, line[0]])
        lines.append(line)
    if not lines:
        raise ValueError(f"{layer.name} has no curves here. Draw one.")
    return lines
