"""The curves that go on from a picture's keypoints, and the chance that each is a real contour.

A curve either follows the field until it meets a visible contour, or spans a gap in which the picture
need show nothing. A logistic model weighs both, and each keypoint then takes its best curve, or none.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit, logit

from ..core.angles import to_angles, to_steps, turn
from ..core.keypoints import Keypoints, States
from ..detect.evidence import OrientedEvidence, oriented_at
from ..detect.images import border_distance, sample
from .bridge import Bridge, curve_length
from .follow import follow
from .trace import trace_curves

# Log odds for a unit of each cue, from `python -m benchmarks.tune_pictures`.
WEIGHTS = {
    "followed": {
        "one": -0.49,
        "shown": 4.19,
        "least shown": 3.33,
        "crossed": 0.0,
        "length": -0.18,
        "turning": -0.98,
        "meets an end": 1.94,
        "abrupt": 0.87,
    },
    "span": {
        "one": 0.0,
        "shown": 3.96,
        "least shown": 2.45,
        "crossed": -0.83,
        "alignment": 1.0,
        "support": 3.34,
        "length if fading": -0.68,
    },
}

# Lengths are multiples of the evidence's scale.
_STEP = 1.5
_MOST_STEPS = 48
_MEETING = 6  # A curve that stops this near a keypoint that faces it has met that keypoint.
_WIDEST_TURN = 120  # degrees
_POINTS = 33  # on each curve
_TELLING = 0.05  # difference in certainty
_FAINTEST = 0.1  # confidence


class Guesses(NamedTuple):
    """(n, points, 2) curves, the (2, n) exits that they use (-1 for none), and what speaks for them."""

    curves: np.ndarray
    exits: np.ndarray
    cues: dict[str, np.ndarray]


class _Rival(NamedTuple):
    chance: float
    way: str
    curve: np.ndarray
    exits: frozenset[int]
    shown: float


class FaintCurves:
    """Finds curves in one picture, given the sink field of the walks that see it."""

    def __init__(self, evidence: OrientedEvidence, sink: np.ndarray, sigma2: float) -> None:
        self._evidence, self._sink, self._sigma2 = evidence, sink, sigma2
        self._step = _STEP * evidence.scale
        # Thick enough that no step can jump over a contour.
        self._solid = ndimage.maximum_filter(evidence.visible, 2 * round(self._step / 2) + 1)
        self._pieces = ndimage.label(self._solid)[0]
        boxes = ndimage.find_objects(self._pieces)
        self._extents = np.array([0] + [np.hypot(r.stop - r.start, c.stop - c.start) for r, c in boxes])

    def chosen(self, keypoints: Keypoints) -> tuple[list[Bridge], list[Bridge]]:
        """The winning curves that follow the field, and those that span gaps."""
        rivals = []
        for way, (curves, exits, cues) in self.guesses(keypoints).items():
            chances = expit(sum(weight * cues[name] for name, weight in WEIGHTS[way].items()))
            for i in np.flatnonzero(chances >= _FAINTEST):
                rivals.append(
                    _Rival(chances[i], way, curves[i], frozenset(exits[:, i]), cues["least shown"][i])
                )
        followed = {rival.exits: rival for rival in rivals if rival.way == "followed"}
        won: dict[str, list[Bridge]] = {way: [] for way in WEIGHTS}
        taken: set[int] = set()
        for best in sorted(rivals, key=lambda rival: -rival.chance):
            if not best.exits & taken:
                taken |= best.exits - {-1}
                # Where the picture shows a way between the same ends, that way is the curve.
                seen = followed.get(best.exits, best)
                _, way, curve, *_ = seen if seen.shown > best.shown + _TELLING else best
                won[way].append(Bridge(curve, float(curve_length(curve)), "faint", float(best.chance), 1.0))
        return won["followed"], won["span"]

    def guesses(self, keypoints: Keypoints) -> dict[str, Guesses]:
        """All the curves worth weighing, of both ways."""
        keypoints = keypoints[(keypoints.weights > 0) & keypoints.inside(self._solid.shape)]
        if not len(keypoints):
            return {}
        keypoints.weights /= keypoints.weights.max(initial=1)
        outward = keypoints.angles + 180 * (keypoints.roles == "sink")
        roles = np.where(keypoints.roles == "through", "through", "source")
        exits = Keypoints(keypoints.positions, outward, roles, keypoints.weights).states()[0]
        return {"followed": self._followed(exits), "span": self._spans(keypoints, exits)}

    def _followed(self, exits: States) -> Guesses:
        walks = follow(self._sink, exits.positions, exits.angles, self._sigma2, self._step)
        paths = np.stack([exits.positions, *(points for points, _ in islice(walks, _MOST_STEPS))], axis=1)
        outside = border_distance(paths, self._solid.shape) < 0
        solid = self._at(self._solid, paths)
        # A path first leaves its own contour, and then stops at the next, or at the border.
        stops = (solid & np.maximum.accumulate(~solid, axis=1)) | outside
        first = np.flatnonzero(stops[:, 1:].any(1) & ~solid[:, :5].all(1) & ~outside[:, :3].any(1))
        steps = stops[first].argmax(1)
        paths, rows = paths[first], np.arange(len(first))
        shares = np.linspace(0, 1, _POINTS)
        along = np.multiply.outer(steps, shares)
        where = np.stack(np.broadcast_arrays(rows[:, None], along), axis=-1)
        curves = np.stack([sample(paths[..., axis], where) for axis in (0, 1)], axis=-1).astype(float)

        second = self._met(exits, curves[:, ::-1], _MEETING * self._evidence.scale)
        second[second == first] = -1
        misses = (exits.positions[second] - curves[:, -1]) * (second >= 0)[:, None]
        curves += shares[:, None] ** 2 * misses[:, None]
        curves = curves.clip(-0.5, np.subtract(self._solid.shape, 0.5))
        headings = to_angles(np.diff(curves, axis=1))
        cues = self._cues(curves) | {
            "length": np.log(steps),
            "turning": np.radians(np.abs(turn(headings[:, :-4:4], headings[:, 4::4]))).sum(1),
            "meets an end": 1.0 * (second >= 0),
            "abrupt": exits.weights[first],
        }
        # Only the picture can speak for a curve that ends at the border, or that turns back.
        onward = np.abs(turn(headings[:, 0], headings[:, -1])) < _WIDEST_TURN
        kept = (onward & ~outside[first, steps]) | (cues["least shown"] > _TELLING)
        return Guesses(
            curves[kept], np.array([first, second])[:, kept], {k: v[kept] for k, v in cues.items()}
        )

    def _spans(self, keypoints: Keypoints, exits: States) -> Guesses:
        spans = trace_curves(keypoints)
        curves = np.reshape([span.curve for span in spans], (len(spans), -1 if spans else _POINTS, 2))
        ends = np.array([self._met(exits, side, np.inf) for side in (curves, curves[:, ::-1])])
        # A keypoint on no visible contour is taken at its word.
        gaps = curve_length(curves)
        behind = exits.positions - self._step * to_steps(exits.angles)
        extents = self._extents[self._at(self._pieces, behind)][ends]
        cues = self._cues(curves) | {
            "alignment": logit(np.clip([span.confidence for span in spans], 0.01, 0.99)),
            "support": np.log(np.minimum(np.where(extents > 0, extents / gaps, 1), 2)).mean(0),
            # A contour that stops abruptly was cut. One that fades has ended, unless its gap is short.
            "length if fading": (1 - exits.weights[ends].min(0) ** 2) * np.log1p(gaps / self._step),
        }
        return Guesses(curves, ends, cues)

    def _cues(self, curves: np.ndarray) -> dict[str, np.ndarray]:
        """What the picture shows along the curves, and across them."""
        middles, headings = (curves[:, 1:] + curves[:, :-1]) / 2, to_angles(np.diff(curves, axis=1))
        along, across = (oriented_at(self._evidence.certainty, middles, headings + side) for side in (0, 90))
        clear = (
            np.linalg.norm(middles[:, :, None] - curves[:, None, [0, -1]], axis=-1).min(-1) > 3 * self._step
        )
        return {
            "one": np.ones(len(curves)),
            "shown": along.mean(1),
            "least shown": np.quantile(along, 0.25, axis=1),
            "crossed": (np.maximum(across - along, 0) * clear).max(1),
        }

    def _met(self, exits: States, curves: np.ndarray, reach: float) -> np.ndarray:
        """The exit along which each curve starts, within `reach` px, or -1."""
        lever = 2 * self._step  # A turn by a radian counts as this far.
        places = KDTree(np.hstack([exits.positions, lever * to_steps(exits.angles)]))
        starts = np.hstack([curves[:, 0], lever * to_steps(to_angles(curves[:, 2] - curves[:, 0]))])
        distances, nearest = places.query(starts)
        return np.where(distances <= reach, nearest, -1)

    @staticmethod
    def _at(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
        return plane[*np.moveaxis(np.rint(points).astype(int).clip(0, np.subtract(plane.shape, 1)), -1, 0)]
