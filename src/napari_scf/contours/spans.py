"""The likeliest walks between keypoints that face each other, as evidence.

Across a long gap a network is vague, or sees nothing. The walk between two ends is exact at any scale.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import find_objects, label, uniform_filter1d
from scipy.spatial import KDTree

from ..core.vectors import evenly, unit
from ..detect.contours import SECTION, ContourEvidence
from ..detect.images import sample
from ..detect.tangents import cross
from .trace import GAP_VARIANCE, paired

_STIFF = 0.08  # rad² across a gap in view. Many ends there face each other by chance.
_SUREST = 0.8  # evidence
_BAND, _SPREAD = 3, 0.1  # px to either side of a walk, and more for each px of it where a network is vague
_AGREED = 0.12  # the least evidence beside a walk, all along it
_CORNER = np.sin(np.radians(60))  # Two ends that cross more squarely than this may meet at a corner.
_STRAIGHT = 0.85  # of the way back from it, as far again, must then lie on visible edges


@dataclass(frozen=True)
class Span:
    """A walk's points, and the pixels beside it: their distances from it, and its nearest point to each."""

    points: np.ndarray
    rows: np.ndarray
    cols: np.ndarray
    distances: np.ndarray
    nearest: np.ndarray

    @classmethod
    def along(cls, curve: np.ndarray, shape: tuple[int, ...], reach: float) -> "Span":
        points = evenly(curve)
        start, stop = np.clip([points.min(0) - reach, points.max(0) + reach + 1], 0, shape).astype(int)
        pixels = np.argwhere(np.ones(stop - start)) + start
        distances, nearest = KDTree(points).query(pixels, distance_upper_bound=reach)
        inner = (nearest > 0) & (nearest < len(points) - 1)
        beside = inner | (distances < _BAND / 2)
        return cls(points, pixels[beside, 0], pixels[beside, 1], distances[beside], nearest[beside])


def spanned(evidence: ContourEvidence) -> ContourEvidence:
    """The evidence with those walks."""
    chances, courses = evidence.chances.copy(), evidence.courses.copy()
    for span, layers, height in list((_in_view if chances[0].any() else _gathered)(evidence, chances)):
        band = _SUREST * height * np.exp(-np.pi * (span.distances / SECTION) ** 2)
        new = band > chances[layers, span.rows, span.cols]
        layers, rows, cols = layers[new], span.rows[new], span.cols[new]
        chances[layers, rows, cols] = band[new]
        tangents = np.gradient(span.points @ [1j, 1])[span.nearest[new]]
        courses[np.sign(layers), rows // 2, cols // 2] = np.exp(2j * np.angle(tangents))
    return replace(evidence, chances=chances, courses=courses)


def _in_view(evidence: ContourEvidence, chances: np.ndarray) -> Iterator[tuple[Span, np.ndarray, float]]:
    """Walks across clear gaps between visible contours, which count as far as those are long."""
    bridges, pairs = paired(evidence.ends, None, None, _STIFF)
    if not bridges:
        return
    pieces, pixels = label(evidence.visible, np.ones((3, 3)))[0], np.argwhere(evidence.visible)
    extents = np.array([np.hypot(*(side.stop - side.start for side in box)) for box in find_objects(pieces)])
    supports = extents[pieces[*pixels[KDTree(pixels).query(evidence.ends.positions)[1]].T] - 1]
    for bridge, support in zip(bridges, supports[pairs].min(0), strict=True):
        if (
            bridge.cues["clutter"]
            or sample(evidence.visible.view(np.uint8), evenly(bridge.curve)[4:-4]).any()
        ):
            continue
        span = Span.along(bridge.curve, pieces.shape, _BAND)
        yield (
            span,
            2 * evidence.covered[span.rows, span.cols],
            bridge.confidence * min(support / bridge.length, 1),
        )


def _gathered(evidence: ContourEvidence, chances: np.ndarray) -> Iterator[tuple[Span, np.ndarray, float]]:
    """Walks between inducers. Each takes over the evidence beside it, if that runs from end to end."""
    for bridge in paired(evidence.ends[evidence.ends.roles == "end"], None, None, GAP_VARIANCE)[0]:
        curve = _cornered(bridge.curve, evidence.visible)
        bulge = np.abs(cross(curve - curve[0], unit(curve[-1] - curve[0]))).max()  # A network cuts corners.
        span = Span.along(curve, evidence.visible.shape, _BAND + max(_SPREAD * bridge.length, bulge))
        sums = [
            np.bincount(span.nearest, one[span.rows, span.cols], len(span.points)) for one in evidence.chances
        ]
        sections = uniform_filter1d(np.sum(sums, axis=0), 7) / SECTION
        if sections.min() >= _AGREED:
            chances[:, span.rows, span.cols] *= span.distances > _BAND
            chances[layer := np.sum(sums, axis=1).argmax(), span.rows, span.cols] = 0
            yield span, np.full(len(span.rows), layer), np.minimum(sections, 1).mean()


def _cornered(curve: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """The walk or, if straight edges lead up to both its ends, the corner at which those meet."""
    ends, headings = curve[[0, -1]], unit(curve[[1, -2]] - curve[[0, -1]])
    if abs(sine := cross(headings[0], headings[1])) < _CORNER:
        return curve
    legs = cross(ends[1] - ends[0], headings[::-1]) / sine
    behind = ends - np.linspace(0.2, 1, 9)[:, None, None] * legs[:, None] * headings
    straight = legs.min() > 0 and (sample(visible.view(np.uint8), behind) > 0).mean() > _STRAIGHT
    return np.array([ends[0], ends[0] + legs[0] * headings[0], ends[1]]) if straight else curve
