"""The likeliest walks between keypoints that face each other, as evidence.

Across a long gap a network is vague, or sees nothing. The walk between two ends is exact at any scale.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import find_objects, label, maximum_filter, uniform_filter1d
from scipy.spatial import KDTree

from ..core.vectors import dot, evenly, unit
from ..detect.evidence import CURVE_KINDS, SECTION, ContourEvidence
from ..detect.images import sample
from ..detect.tangents import cross
from .trace import GAP_VARIANCE, paired

_FEW = 10  # ends. Among more, some face each other by chance, so their walks must be stiffer.
_STIFFEST = 0.08  # rad² across a gap
_SUREST = 0.95  # evidence
_BAND = 3  # px to either side of a walk
_SPREAD = 0.45  # px to either side, for each px from an end, within which a network's evidence is its
_NEAR = 15  # px across the square in which a pairing looks for that evidence
_SKEW = np.radians(36)  # the deviation of the S-bend between two edges that still line up
_SUPPORTED = 0.7  # the visible share of a contour from which it is as strong as it gets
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
    def along(cls, curve: np.ndarray, shape: tuple[int, ...], reach: float, spread: float = 0) -> "Span":
        """The pixels within `reach`, or within `spread` times the way to the nearer end."""
        points = evenly(curve)
        most = max(reach, spread * len(points) / 2)
        start, stop = np.clip([points.min(0) - most, points.max(0) + most + 1], 0, shape).astype(int)
        pixels = np.argwhere(np.ones(stop - start)) + start
        distances, nearest = KDTree(points).query(pixels, distance_upper_bound=most)
        inward = np.minimum(nearest, len(points) - 1 - nearest)
        beside = distances < np.where(inward > 0, np.maximum(reach, spread * inward), _BAND / 2)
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
    variance = max(GAP_VARIANCE * _FEW / max(len(evidence.ends), _FEW), _STIFFEST)
    bridges, pairs = paired(evidence.ends, None, None, variance)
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
    """Walks between inducers. Each takes over the evidence beside it, if that runs from end to end.

    The network says whether there is a contour. How strong it is also follows from the geometry of its ends.
    """
    unseen = evidence.chances.sum(0)
    guide = np.minimum(maximum_filter(unseen, _NEAR) / _AGREED, 1) ** 4
    bridges = paired(evidence.ends[evidence.ends.roles == "end"], None, None, guide=guide)[0]
    walks = [(bridge, _cornered(bridge.curve, evidence.visible)) for bridge in bridges]
    walks.sort(key=lambda walk: walk[0].confidence * sample(unseen, evenly(walk[1])).mean())
    # A corner has two keypoints, but two corners have one contour between them.
    for bridge, curve in {frozenset(map(tuple, walk[0].ends.round(3))): walk for walk in walks}.values():
        chord, headings = unit(curve[-1] - curve[0]), unit(curve[[1, -2]] - curve[[0, -1]])
        bulge = np.abs(cross(curve - curve[0], chord)).max()  # A network cuts corners.
        span = Span.along(curve, evidence.visible.shape, _BAND + bulge, _SPREAD)
        beside = evidence.chances[:, span.rows, span.cols]
        sums = np.bincount(span.nearest, beside.sum(0), len(span.points)) / SECTION
        sections = uniform_filter1d(sums, max(len(sums) // 2 if len(curve) == 3 else 0, 7))
        if sections.min() < _AGREED:
            continue
        layer = (beside @ np.exp(-span.distances)).argmax()
        chances[:, span.rows, span.cols] *= span.distances > _BAND
        chances[layer, span.rows, span.cols] = 0
        skew = np.arcsin(np.clip(cross(chord, headings), -1, 1)) @ [1, -1]
        height = min(np.median(sections), 1) * np.exp(-((skew / _SKEW) ** 2) / 2)
        if CURVE_KINDS[layer] == "illusory":
            arms = _arms(curve[[0, -1]], headings, evidence.ends.positions).clip(0, 2 * bridge.length).sum()
            height *= min(arms / (arms + bridge.length) / _SUPPORTED, 1) ** 0.75
        yield span, np.full(len(span.rows), layer), height


def _arms(ends: np.ndarray, headings: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """The length of the edge that leads up to each end: as far back as the next keypoint on it, if any."""
    offsets = ends[:, None] - keypoints
    back, aside = dot(offsets, headings[:, None]), np.abs(cross(offsets, headings[:, None]))
    return np.where((back > _BAND) & (aside < 0.4 * back), back, np.inf).min(1)


def _cornered(curve: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """The walk or, if straight edges lead up to both its ends, the corner at which those meet."""
    ends, headings = curve[[0, -1]], unit(curve[[1, -2]] - curve[[0, -1]])
    if abs(sine := cross(headings[0], headings[1])) < _CORNER:
        return curve
    legs = cross(ends[1] - ends[0], headings[::-1]) / sine
    behind = ends - np.linspace(0.2, 1, 9)[:, None, None] * legs[:, None] * headings
    straight = legs.min() > 0 and (sample(visible.view(np.uint8), behind) > 0).mean() > _STRAIGHT
    return np.array([ends[0], ends[0] + legs[0] * headings[0], ends[1]]) if straight else curve
