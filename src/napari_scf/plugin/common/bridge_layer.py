"""A `Review` as a Shapes layer. The review is in its metadata, since Shapes rounds curves to float32."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer, Shapes
from napari.utils import Colormap
from napari.utils.color import ColorValue

from ...contours.bridge import KINDS, Bridge, curve_length
from ...gaps.review import ACCEPTED, ADDED, REJECTED, VERDICTS, Changes, Review
from .tags import KIND

REVIEW = "scf_review"  # metadata
MOST_DRAWN = 3000  # Shapes takes time for each shape at every change. Of more, only those in view are drawn.
# From 0 to 1. They are cool, because napari draws the labels 1 and 255 in brown and red.
CONFIDENCE_COLOURS = ("#ff2fd2", "#6a5cff", "#00e5ff")
VERDICT_COLOURS = {ACCEPTED: "#22f06a", ADDED: "#ffe600", REJECTED: "#8a8a8ab0"}


def is_bridge_layer(layer: Layer) -> bool:
    """Whether this is a Shapes layer that shows a `Review`."""
    return isinstance(layer, Shapes) and REVIEW in layer.metadata


def bridge_layer_data(review: Review, threshold: float, **options: Any) -> tuple[Any, dict[str, Any], str]:
    """A bridge layer as napari's (data, keywords, type). `options` are keywords, and include ``scale``."""
    drawn = np.arange(min(len(review), MOST_DRAWN))
    bridges = review.bridges[:MOST_DRAWN]
    keywords = {
        "name": "Bridges",
        "ndim": len(options["scale"]),
        "shape_type": "path",
        "opacity": 1,
        "blending": "translucent_no_depth",  # Or a filtered bridge would hide one that it crosses.
        "metadata": {KIND: "bridges", REVIEW: review},
        **(_looks(review, drawn, threshold) if bridges else {}),
        **options,
    }
    return list(map(vertices, bridges)), keywords, "shapes"


def vertices(bridge: Bridge) -> np.ndarray:
    """A bridge's curve in the data coordinates of its layer."""
    return np.column_stack([np.tile(bridge.plane, (len(bridge.curve), 1)), bridge.curve])


class Drawing:
    """Draws a review in a layer, and reads back what the user changes there with napari's own tools."""

    def __init__(self, layer: Shapes) -> None:
        self.layer = layer
        self.behind = False  # The last `draw` had to wait.
        self._bridges: list[Bridge] = []
        self._shapes: list[bytes] = []
        self._verdicts: list[str] = []
        layer.current_edge_color, layer.current_edge_width = VERDICT_COLOURS[ADDED], 3  # for the path tools

    def draw(self, review: Review, drawn: np.ndarray, threshold: float, ndisplay: int) -> None:
        """Show the bridges at the indices `drawn`, in a viewer that displays `ndisplay` axes."""
        layer, bridges = self.layer, [review.bridges[index] for index in drawn]
        layer.metadata[REVIEW], self.behind = review, False
        if bridges != self._bridges or self._shapes_now() != self._shapes:
            paths = list(map(vertices, bridges))
            shapes = list(map(_key, paths))
            if shapes != self._shapes_now():
                if ndisplay > layer.ndim:  # napari fails to make 2D shapes while it shows 3D.
                    self.behind = True
                    return
                layer.data = [(path, "path") for path in paths]
            self._bridges, self._shapes = bridges, shapes
        for name, value in _looks(review, drawn, threshold).items():
            if bridges or name == "features":
                setattr(layer, name, value)
        self._verdicts = review.verdicts[drawn].tolist()

    def thicken(self, thinnest: float) -> None:
        """Give each shape its bridge's width, or this one if it is more."""
        widths = [max(bridge.width, thinnest) for bridge in self._bridges]
        if len(widths) == self.layer.nshapes and widths != self.layer.edge_width:
            self.layer.edge_width = widths
            self.layer.refresh(thumbnail=False, extent=False)

    @property
    def verdicts_edited(self) -> bool:
        """Whether a verdict was changed in the Features table, which fires no event."""
        verdicts = self._verdicts_now()
        return len(verdicts) == len(self._verdicts) and verdicts != self._verdicts

    def edits(self) -> Changes:
        """What the user has done since `draw`: deleting rejects, and drawing or reshaping adds."""
        layer, shapes = self.layer, self._shapes_now()
        if shapes == self._shapes:
            rows = zip(self._bridges, self._verdicts, self._verdicts_now(), strict=False)
            return {bridge: new for bridge, old, new in rows if new != old and new in VERDICTS}
        before, now = set(self._shapes), set(shapes)
        gone = [bridge for bridge, key in zip(self._bridges, self._shapes, strict=True) if key not in now]
        new = [
            _drawn_by_hand(path, width)
            for key, path, width, kind in zip(
                shapes, layer.data, layer.edge_width, layer.shape_type, strict=True
            )
            if key not in before and kind in ("path", "line")
        ]
        if len(gone) == len(new):  # They were reshaped.
            new = [
                replace(old, curve=one.curve, length=one.length) for one, old in zip(new, gone, strict=True)
            ]
            return {**dict.fromkeys(gone), **dict.fromkeys(new, ADDED)}
        return {**dict.fromkeys(gone, REJECTED), **dict.fromkeys(new, ADDED)}

    def _shapes_now(self) -> list[bytes]:
        return list(map(_key, self.layer.data))

    def _verdicts_now(self) -> list[str]:
        return list(self.layer.features.get("verdict", self._verdicts))


def _key(path: np.ndarray) -> bytes:
    return np.asarray(path, np.float32).tobytes()


def _looks(review: Review, drawn: np.ndarray, threshold: float) -> dict[str, Any]:
    """The colours and features of the shapes."""
    bridges, verdicts = [review.bridges[index] for index in drawn], review.verdicts[drawn]
    colours = Colormap(list(CONFIDENCE_COLOURS)).map(review.confidences[drawn])
    for verdict, colour in VERDICT_COLOURS.items():
        colours[verdicts == verdict] = ColorValue(colour)
    colours[~review.shown(threshold)[drawn], 3] = 0
    features = {
        "confidence": review.confidences[drawn],
        "verdict": pd.Categorical(verdicts, VERDICTS),
        "kept": review.kept(threshold)[drawn],
        "kind": pd.Categorical([bridge.kind for bridge in bridges], KINDS),
        "length": np.array([bridge.length for bridge in bridges], float),
        "first_label": [bridge.labels[0] for bridge in bridges],
        "last_label": [bridge.labels[1] for bridge in bridges],
    }
    return {"features": pd.DataFrame(features), "edge_color": colours}


def _drawn_by_hand(path: np.ndarray, width: float) -> Bridge:
    curve = np.array(path[:, -2:], float)
    length = float(curve_length(curve))
    return Bridge(curve, length, KINDS[0], 1.0, float(width), plane=tuple(map(round, path[0, :-2].tolist())))
