"""Which keypoints could be joined, by what shape of curve, and at what odds against chance.

The odds are the walk's likelihood, with its σ² set by each gap's own length. That leaves only angles
and ratios, so an enlarged figure has the same odds.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..core.angles import to_angles, to_steps, turn
from ..core.keypoints import SAME_PLACE, Keypoints
from ..detect.inducers.arms import Arms
from ..detect.tangents import cross
from ..solvers.march.corners import GENTLEST, SHARPEST
from ..solvers.parameters import TURN_VARIANCE
from .likelihood import likely_paths

_ALIGNED = 12.0  # odds of a straight join whose visible edges are together as long as its gap
_MOST_SUPPORT = 2.5  # gaps; longer edges add nothing
_UNSEEN_SUPPORT = 1.0  # gaps, for an end that is taken at its word, with no edge to measure
_LINE_SUPPORT = 0.8  # gaps, for the end of a line as long as the gap
_LONGEST_LINE = 1.6  # times that, for the longest
_FACE = 0.75  # share of a blunt line's width that shows as a straight edge
_SKEW_SD = np.radians(16)  # of the S-bend between offset edges: the sum of their angles to the chord
_ARC_SD = np.radians(62)  # of a steady turn across a gap, where no visible edge tells the curvature
_CURVATURE_SD = 0.25  # share by which a visible edge's curvature changes across the gap
_CONCAVE_SD = np.radians(45)  # Surfaces are mostly convex.
_CORNER = 0.03  # likelihood of a right-angled corner, beside that of a straight join
_CORNER_SD = np.radians(30)  # about a right angle
_SHORTEST_LEG = 0.2  # gaps from either end to a corner
_OTHER_SIDE = 0.02  # likelihood that the surface changes sides on the way

_SLANTS = np.arange(-80, 81, 10)  # degrees by which a contour may cross a line's end off its normal
_ALONG_CUT = 0.4, 0.9  # shares of contours that follow the cut, square if unseen, of a thin and a blunt line
_CUT_SD = 7  # degrees
# Odds that a contour stops at a thin line's end, so that two alone are not enough, and at a blunt one
# or a whole side of a shape, which is more simply that shape's own.
_STOPS = 0.15, 0.07

_NEIGHBOURS = 32
_MOST_BETWEEN = 6  # other inducers in a gap
_WIDEST, _WIDEST_AT_LINE = 100, 70  # degrees between a heading and the chord
_HEAVIEST = 1e4  # weight; more would only cost precision
_FAINTEST = 1e-3  # odds


@dataclass(frozen=True)
class Exits:
    """The ways in which a contour can leave keypoints: one for an end, two for each slant of a line's end.

    `sides` number the keypoints' two sides. A contour that comes in by one exit goes on by the `opposite`
    one, if that is not -1, or `stops` at those odds.
    """

    owners: np.ndarray
    sides: np.ndarray
    slants: np.ndarray
    headings: np.ndarray
    priors: np.ndarray
    stops: np.ndarray
    opposite: np.ndarray


def exits_of(keypoints: Keypoints, arms: Arms) -> Exits:
    """The exits of keypoints. Those of the two ends of one visible edge are opposite."""
    through = keypoints.roles == "through"
    counts = np.where(through, 2 * len(_SLANTS), 1)
    owners, firsts = np.repeat(np.arange(len(counts)), counts), counts.cumsum() - counts
    slant, back = np.divmod(np.arange(len(owners)) - firsts[owners], 2)
    slants = _SLANTS[slant] * through[owners]
    # The rest cross at random, and a contour meets the more lines the more squarely it runs.
    cut, random = _bell(_SLANTS - arms.cuts[:, None], _CUT_SD**2), np.cos(np.radians(_SLANTS))
    share = np.interp(arms.bluntness, [0, 1], _ALONG_CUT)[:, None]
    priors = share * cut / cut.sum(1, keepdims=True) + (1 - share) * random / random.sum()
    priors = np.where(through[owners], priors[owners, slant], 1)
    headings = keypoints.angles[owners] + slants + 180 * (back + (keypoints.roles[owners] == "sink"))
    far = np.where(arms.far_ends < 0, -1, firsts[arms.far_ends])[owners]
    opposite = np.where(through[owners], np.arange(len(owners)) + 1 - 2 * back, far)
    stops = np.interp(np.where(through, arms.bluntness, 1), [0, 1], _STOPS)[owners]
    stops[opposite < 0] = 1
    return Exits(owners, 2 * owners + back, slants, headings, priors, stops, opposite)


@dataclass(frozen=True)
class Joins:
    """Possible curves. `exits` is (2, n), and joins between the same two keypoints share one of `pairs`."""

    exits: np.ndarray
    pairs: np.ndarray
    odds: np.ndarray
    cornered: np.ndarray
    convex: np.ndarray  # radians that it turns round its surface

    def __getitem__(self, index: Any) -> "Joins":
        return Joins(*(values[..., index] for values in vars(self).values()))


def possible_joins(
    keypoints: Keypoints,
    exits: Exits,
    arms: Arms,
    sigma2: float | None = None,
    tau: float | None = None,
) -> Joins:
    """All joins worth weighing, each at its odds with no rival and no contour beyond it."""
    pairs, between = _neighbours(keypoints)
    offsets = keypoints.positions[pairs[1]] - keypoints.positions[pairs[0]]
    chords, gaps = to_angles(offsets), np.hypot(*offsets.T)
    through = keypoints.roles[pairs] == "through"
    spans = arms.lengths[pairs] / gaps
    visible = np.where(through, _FACE * (arms.widths * arms.bluntness)[pairs] / gaps, spans)
    support = np.where(through, np.minimum(np.sqrt(spans), _LONGEST_LINE) * _LINE_SUPPORT, spans)
    support = np.where(spans > 0, support, np.where(through, _LINE_SUPPORT, _UNSEEN_SUPPORT))
    leaving, arriving = np.array([arms.curvatures(ends, gaps) for ends in pairs]) * gaps * ~through
    # Chance alignments are rarer between large inducers, and commoner where others lie between.
    odds = _ALIGNED * (np.minimum(support.sum(0), _MOST_SUPPORT) / (1 + between)) ** 2
    odds *= np.sqrt(np.minimum(keypoints.weights, _HEAVIEST)[pairs].prod(0)) * np.exp(-gaps / (tau or np.inf))
    # Parallel lines that end from either side are two gratings, and either may be in front.
    slant = np.sin(np.radians(np.subtract(*keypoints.angles[pairs])))
    other_side = np.maximum(through.all(0) * _bell(slant, TURN_VARIANCE), _OTHER_SIDE)

    pair, ends = _facing(exits, pairs, chords, np.where(through, _WIDEST_AT_LINE, _WIDEST))
    first, last = np.radians(turn(chords[pair], exits.headings[ends] + [[0], [180]]))
    # The surface in front lies away from the shapes that stop at it: to the left, if this is 1.
    inside = arms.bodies[exits.owners[ends]] * (2 * (exits.sides[ends] % 2) - 1) * [[1], [-1]]
    convex = np.sign(inside.sum(0)) * (last - first)
    variances = np.full(len(gaps), TURN_VARIANCE) if sigma2 is None else np.maximum(sigma2 * gaps, 1e-3)
    smooth = _smooth(first, last, variances[pair], (leaving - arriving)[pair] / 2, visible.sum(0)[pair])
    smooth *= _bell(np.minimum(convex, 0), _CONCAVE_SD**2)
    corner = _corner(first, last, (np.abs(leaving) + np.abs(arriving))[pair])
    corner *= (convex >= 0) & (visible > 0).all(0)[pair]
    odds = odds[pair] * np.where(inside.prod(0) < 0, other_side[pair], 1) * (smooth + corner)
    return Joins(ends, pair, odds, corner > smooth, convex)[odds > _FAINTEST]


def paths(ends: np.ndarray, headings: np.ndarray, cornered: np.ndarray, points: int) -> np.ndarray:
    """The (n, points, 2) curves that leave their (2, n, 2) ends along (2, n) headings. `points` is odd."""
    offsets, (one, other) = ends[1] - ends[0], to_steps(headings)
    curves = likely_paths(offsets, headings[0], headings[1] + 180, points)
    sharp = cornered & (np.abs(cross(one, other)) > 0.5)
    legs = cross(offsets, other)[sharp] / cross(one, other)[sharp]
    shares = np.linspace(-1, 1, points)[:, None]
    curves[sharp] = (legs[:, None] * one[sharp])[:, None] * (1 - np.abs(shares))
    curves[sharp] += offsets[sharp, None] * np.maximum(shares, 0)
    return ends[0, :, None] + curves


def _neighbours(keypoints: Keypoints) -> tuple[np.ndarray, np.ndarray]:
    """The (2, n) pairs of keypoints that are near, and the number of other places in each gap."""
    used = np.flatnonzero(keypoints.weights > 0)
    if len(used) < 2:
        return np.zeros((2, 0), int), np.zeros(0)
    points, roles = keypoints.positions[used], keypoints.roles[used]
    nearest = KDTree(points).query(points, min(_NEIGHBOURS, len(used)))[1]
    own, count = np.arange(len(used))[:, None], len(used)
    one, other = np.divmod(np.unique(np.minimum(own, nearest) * count + np.maximum(own, nearest)), count)
    gaps = np.hypot(*(points[one] - points[other]).T)
    places = KDTree(keypoints.positions[np.unique(keypoints.places())])  # Even weightless ones are clutter.
    between = places.query_ball_point((points[one] + points[other]) / 2, 0.45 * gaps, return_length=True)
    clash = (roles[one] == roles[other]) & np.isin(roles[one], ("source", "sink"))
    kept = (gaps > SAME_PLACE) & (between <= _MOST_BETWEEN) & ~clash
    backwards = (roles[one] == "sink") | (roles[other] == "source")
    return used[np.where(backwards, [other, one], [one, other])[:, kept]], between[kept]


def _facing(
    exits: Exits, pairs: np.ndarray, chords: np.ndarray, widest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each two exits that face each other across a pair: that pair's index, and the (2, n) exits."""
    owned = sparse.csr_array((np.ones(len(exits.owners)), (exits.owners, np.arange(len(exits.owners)))))
    found = []
    for end in (0, 1):
        pair, exit = owned[pairs[end]].nonzero()
        faces = np.abs(turn(chords[pair] + 180 * end, exits.headings[exit])) <= widest[end, pair]
        found.append((pair[faces], exit[faces]))
    (pair, first), (later, second) = found
    by_pair = sparse.csr_array(
        (np.ones(len(later)), (later, np.arange(len(later)))), (len(chords), len(later))
    )
    one, other = by_pair[pair].nonzero()
    return pair[one], np.array([first[one], second[other]])


def _smooth(
    first: np.ndarray, last: np.ndarray, variance: np.ndarray, bend: np.ndarray, visible: np.ndarray
) -> np.ndarray:
    """The likelihood of headings at these angles to the chord, beside that of a straight join.

    The walk wanders about the curvature of the visible edges, which would turn it by `bend` along the
    chord. Half of all contours also have a steady curvature of their own, which long edges rule out.
    """
    turned = last - first
    expected = bend / np.sinc(turned / (2 * np.pi))  # An arc is longer than its chord.
    wander = variance + (_CURVATURE_SD * expected) ** 2
    arc = wander + (_ARC_SD / (1 + visible)) ** 2
    density = sum(_bell(turned - expected, spread) / np.sqrt(spread) for spread in (wander, arc))
    straight = variance**-0.5 + (variance + _ARC_SD**2) ** -0.5
    return density / straight * _bell(first + last, _SKEW_SD**2 * wander / TURN_VARIANCE)


def _corner(first: np.ndarray, last: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """The same for two straight legs that meet at a corner."""
    turned = np.abs(last - first)
    meet = (first * last < 0) & (np.sin(np.abs([first, last])).min(0) > _SHORTEST_LEG * np.sin(turned))
    meet &= (np.degrees(turned) > GENTLEST) & (np.degrees(turned) < SHARPEST)
    return _CORNER * meet * _bell(turned - np.pi / 2, _CORNER_SD**2) * _bell(bend, 4 * TURN_VARIANCE)


def _bell(offset: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    return np.exp(-(offset**2) / (2 * variance))
