"""Draws a review in its Shapes layer, and reads back what the user changes there with napari's tools."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from napari.layers import Shapes

from ...contours.bridge import CUT, TRACED, Bridge, curve_length
from ...gaps.review import ADDED, REJECTED, VERDICTS, Changes, Review
from ..common.bridge_layer import REVIEW, VERDICT_COLOURS, looks


class Drawing:
    """The shapes of a layer, and the `bridges` that they stand for."""

    def __init__(self, layer: Shapes) -> None:
        self.layer = layer
        self.bridges: list[Bridge] = []
        self._shapes: list[bytes] = []
        self._verdicts: list[str] = []
        layer.current_edge_color, layer.current_edge_width = VERDICT_COLOURS[ADDED], 3  # for the path tools

    def draw(
        self,
        review: Review,
        paths: dict[Bridge, np.ndarray],
        threshold: float,
        opacity: Callable[[Bridge], float],
    ) -> None:
        """Show some of the bridges along these paths, in the layer's coordinates."""
        layer, self.bridges, self._shapes = self.layer, list(paths), list(map(_key, paths.values()))
        if self._shapes != self._shapes_now():
            layer.selected_data = set()
            layer.data = [(path, "path") for path in paths.values()]
        look = looks(review, self.bridges, threshold)
        if not look["features"].equals(layer.features):  # napari takes longer over them than over the shapes.
            layer.features = look["features"]
        if paths:
            look["edge_color"][:, 3] *= list(map(opacity, paths))
            layer.edge_color = look["edge_color"]
        layer.metadata[REVIEW], self._verdicts = review, [review[bridge] for bridge in paths]

    def set_widths(self, widths: list[float]) -> None:
        if len(widths) == self.layer.nshapes and widths != self.layer.edge_width:
            self.layer.edge_width = widths
            self.layer.refresh(thumbnail=False, extent=False)

    @property
    def verdicts_edited(self) -> bool:
        """Whether a verdict was changed in the Features table, which fires no event."""
        verdicts = self._verdicts_now()
        return len(verdicts) == len(self._verdicts) and verdicts != self._verdicts

    def edits(self, order: list[int], dimensions: int) -> Changes:
        """What the user has done since `draw`: deleting rejects, and drawing or reshaping adds.

        `order` is where the layer has t, z, y and x, of which the last `dimensions` are space.
        """
        layer, shapes = self.layer, self._shapes_now()
        if shapes == self._shapes:
            rows = zip(self.bridges, self._verdicts, self._verdicts_now(), strict=False)
            return {bridge: new for bridge, old, new in rows if new != old and new in VERDICTS}
        before, now = set(self._shapes), set(shapes)
        gone = [bridge for bridge, key in zip(self.bridges, self._shapes, strict=True) if key not in now]
        rows_now = zip(shapes, layer.data, layer.edge_width, layer.shape_type, strict=True)
        new = [
            _drawn_by_hand(path[:, order], width, dimensions)
            for key, path, width, kind in rows_now
            if key not in before and kind in ("path", "line")
        ]
        if len(gone) == len(new):  # They were reshaped.
            pairs = zip(new, gone, strict=True)
            if any(old.kind == CUT for old in gone):  # Its pixels would not follow.
                return {}
            new = [replace(old, curve=one.curve, length=one.length, cues={}) for one, old in pairs]
            return {**dict.fromkeys(gone), **dict.fromkeys(new, ADDED)}
        return {**dict.fromkeys(gone, REJECTED), **dict.fromkeys(new, ADDED)}

    def _shapes_now(self) -> list[bytes]:
        return list(map(_key, self.layer.data))

    def _verdicts_now(self) -> list[str]:
        return list(self.layer.features.get("verdict", self._verdicts))


def _key(path: np.ndarray) -> bytes:
    return np.asarray(path, np.float32).tobytes()


def _drawn_by_hand(path: np.ndarray, width: float, dimensions: int) -> Bridge:
    curve, plane = np.array(path[:, -dimensions:], float), tuple(map(round, path[0, :-dimensions].tolist()))
    return Bridge(curve, float(curve_length(curve)), TRACED, 1.0, float(width), plane=plane)
