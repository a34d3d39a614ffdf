"""Closed shapes amid clutter: each keypoint's saliency, and the best closed contours."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer, Points, Shapes

from ....core.keypoints import Keypoints
from ...common.placement import Placement
from ...common.tags import KIND, replace_layer
from ...common.widgets import Dock, Fold, Number, buttons, note
from ..request import counted
from .section import Section

HELP = "Detect “All along edges” first. To see the shapes' field, set Contours to “Closed shapes”."
NOTHING_CLOSES = "No closed contour passes through these keypoints."
FAINTEST = 0.01  # of the highest saliency


class ClosedShapes(Section):
    """A fold with two buttons, each of which replaces the layer that it made before."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self._count = Number(
            "At most", "How many contours to trace. Auto stops when they become weak.", automatic=True
        )
        actions = {
            "Trace contours": (self.trace, "Draw the most salient closed contours, best first."),
            "Show saliency": (self.mark, "Ring the keypoints that closed walks pass, brighter for more."),
        }
        self.fold = Fold("Closed shapes", self._count, buttons(actions), note(HELP))

    def trace(self) -> None:
        """Add the contours as a Shapes layer."""
        self._run(partial(_contour_layer, count=self._count.value))

    def mark(self) -> None:
        """Add the saliencies as a Points layer."""
        self._run(_saliency_layer)

    def _run(self, make: Callable[..., tuple[Layer, str]]) -> None:
        with self.jobs.explaining():
            (keypoints, placement), settings = self.keypoints.gather(), self.workspace.settings

            def done(result: tuple[Layer, str]) -> None:
                if self.keypoints.gather()[0] != keypoints:
                    raise ValueError("The keypoints changed meanwhile. Try again.")
                replace_layer(self.workspace.viewer, result[0], len(self.workspace.viewer.layers))
                self.jobs.say(result[1])

            # The layer is made in the job too, because napari compiles code for its first Shapes.
            work = partial(make, keypoints, placement, sigma2=settings.sigma2, tau=settings.tau)
            self.jobs.submit(lambda progress: work(progress=progress), done, "Finding closed shapes")


def _contour_layer(keypoints: Keypoints, placement: Placement, **options: Any) -> tuple[Layer, str]:
    from ....contours.chains import salient_contours

    if not (curves := salient_contours(keypoints, **options)):
        raise ValueError(NOTHING_CLOSES)
    layer = Shapes(
        [placement.to_layer(curve) for curve in curves],
        shape_type="path",
        features={"rank": np.arange(len(curves)) + 1},
        edge_color="lime",
        edge_width=max(placement.shape) / 250,
        **_placed("Closed contours", placement),
    )
    return layer, f"Traced {counted(len(curves), 'closed contour')}."


def _saliency_layer(keypoints: Keypoints, placement: Placement, **options: Any) -> tuple[Layer, str]:
    from ....contours.saliency import saliency

    if not (shares := saliency(keypoints, **options)).any():
        raise ValueError(NOTHING_CLOSES)
    strengths = shares / shares.max()
    layer = Points(
        placement.to_layer(keypoints.positions),
        features={"saliency": shares},
        shown=strengths > FAINTEST,
        size=max(placement.shape) / 30,
        canvas_size_limits=(10, 14),
        face_color="transparent",
        border_color=[(0, 1, 0, opacity) for opacity in np.sqrt(strengths)],
        border_width=0.15,
        **_placed("Saliency", placement),
    )
    return layer, f"Ringed {counted(int(layer.shown.sum()), 'salient keypoint')}."


def _placed(name: str, placement: Placement) -> dict[str, Any]:
    return {"name": name, "metadata": {KIND: name.lower()}, "opacity": 1, **placement.layer_options()}
