"""Closed shapes amid clutter: each keypoint's saliency, and the best closed contours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Layer

from ...keypoints import Keypoints
from ...tasks import Progress
from ..placement import Placement
from ..request import counted
from ..tags import KIND, insert_quietly, tagged
from ..widgets import Dock, Fold, Number, buttons, note
from .part import Part

HELP = "Detect “All along edges” first. For the field of these shapes, set Contours to “Closed shapes”."
FAINTEST = 0.01  # of the highest saliency


class ClosedShapes(Part):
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
        from ...contours.closed import salient_contours

        count = self._count.value
        self._run(lambda keypoints, **walk: salient_contours(keypoints, count, **walk), self._show_contours)

    def mark(self) -> None:
        """Add the saliencies as a Points layer."""
        from ...contours.saliency import saliency

        self._run(saliency, self._show_saliency)

    def _run(self, compute: Callable[..., Any], show: Callable[[Any, Keypoints, Placement], str]) -> None:
        with self.jobs.explaining():
            (keypoints, placement), settings = self.workspace.gather(), self.workspace.settings

            def work(progress: Progress) -> Any:
                result = compute(keypoints, sigma2=settings.sigma2, tau=settings.tau, progress=progress)
                if not any(map(np.any, result)):
                    raise ValueError("No closed contour passes through these keypoints.")
                return result

            def done(result: Any) -> None:
                if self.workspace.gather()[0] != keypoints:
                    raise ValueError("The keypoints changed meanwhile. Try again.")
                self.jobs.say(show(result, keypoints, placement))

            self.jobs.submit(work, done, "Finding closed shapes")

    def _show_contours(self, curves: list[np.ndarray], keypoints: Keypoints, placement: Placement) -> str:
        options = {"shape_type": "path", "edge_color": "cyan", "edge_width": max(placement.shape) / 250}
        options["features"] = {"rank": np.arange(len(curves)) + 1}
        self._replace("Closed contours", "shapes", list(map(placement.to_layer, curves)), placement, options)
        return f"Traced {counted(len(curves), 'closed contour')}."

    def _show_saliency(self, shares: np.ndarray, keypoints: Keypoints, placement: Placement) -> str:
        strengths = shares / shares.max()
        options = {
            "features": {"saliency": shares},
            "shown": strengths > FAINTEST,
            "size": max(placement.shape) / 30,
            "face_color": "transparent",
            "border_color": np.column_stack([np.ones((len(shares), 3)) * (1, 0.2, 0.2), strengths**0.5]),
            "border_width": 0.2,
        }
        self._replace("Saliency", "points", placement.to_layer(keypoints.positions), placement, options)
        return f"Ringed {counted(int((strengths > FAINTEST).sum()), 'salient keypoint')}."

    def _replace(
        self, name: str, kind: str, data: Any, placement: Placement, options: dict[str, Any]
    ) -> None:
        viewer = self.workspace.viewer
        outdated = tagged(viewer, name.lower())
        options |= {"metadata": {KIND: name.lower()}, "opacity": 1, **placement.layer_options()}
        layer = Layer.create(data, options, kind)
        insert_quietly(viewer, layer, len(viewer.layers))
        for old in outdated:
            viewer.layers.remove(old)
        layer.name = name
