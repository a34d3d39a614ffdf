"""The points where one surface probably hides the outline of another.

A line's end gives one keypoint along its normal. A corner gives two, which carry each of its edges
on. Where one of those edges does run on, the corner is half of a T-junction, and only the stem counts.
Lengths here are in steps, each half as long as the picture's edges are wide.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..angles import to_angles
from ..keypoints import Keypoints
from ..tasks import Progress
from .gradient import Gradient, measure_gradient
from .images import border_distance, sample
from .outlines import Outlines, level_lines
from .tangents import cross, dot, end_tangents, left_of, length, unit

CONCAVE_WEIGHT = 0.01  # An occluder leaves convex corners. Concave ones lead into the figure's own body.
_LEVELS = 16
_STRONG = 0.15  # share of the strongest edges' gradient that an arm needs
_ROUNDED = 4  # steps on either side of a corner that blur has bent
_SHORTEST_ARM = 9
_LONGEST_ARM = 96
_LEAST_TURN = np.radians(30)
_PARALLEL = np.cos(np.radians(22))  # between the sides of a line
_WIDEST_CAP = 128  # steps from a line's tip to where its sides are tested


class _Found(NamedTuple):
    """Candidates, of which the best in each place are kept."""

    positions: np.ndarray
    directions: np.ndarray
    scores: np.ndarray
    weights: np.ndarray
    widths: np.ndarray  # of a line, in px; 0 for a corner


class _Picture(NamedTuple):
    gradient: Gradient
    step: float  # px
    tolerance: float  # px of scatter in a smooth outline

    def edge(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The slope across edges that run along `directions` through (n, k, 2) points."""
        return cross(directions[:, None], self.gradient.at(points))

    def arm(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edge's slope along (n, k, 2) points, and whether they lie near its crest."""
        slopes = self.gradient.at(points)
        across = 2.5 * self.step * unit(slopes)
        beside = np.maximum(*(sample(self.gradient.magnitude, points + side * across) for side in (-1, 1)))
        strength = length(slopes).mean(1)
        return strength, strength > beside.mean(1)

    def runs_on(self, starts: np.ndarray, directions: np.ndarray, steps: range) -> np.ndarray:
        """The slope of a visible edge that carries on from `starts`."""
        ahead = starts[:, None] + self.step * np.array(steps)[:, None] * directions[:, None]
        slopes = self.gradient.at(ahead)
        across, along = np.abs(cross(directions[:, None], slopes)), np.abs(dot(directions[:, None], slopes))
        return np.median(across - along, axis=1)


def find_inducers(grey: np.ndarray, scale: float | None, progress: Progress) -> Keypoints:
    """Corners, line ends and T-junctions of a picture that runs from 0 to 1."""
    gradient = measure_gradient(grey, scale)
    if not gradient.strong:
        return Keypoints([], [])
    width = gradient.edge_width()
    picture = _Picture(gradient, width / 2, 0.2 + 2 * width * gradient.noise / gradient.strong)
    on_edges = gradient.smooth[gradient.magnitude > gradient.threshold(_STRONG)]
    found = []
    for done, level in enumerate(np.linspace(on_edges.min(), on_edges.max(), _LEVELS + 2)[1:-1]):
        progress(done / _LEVELS)
        if outlines := level_lines(gradient.smooth, level, picture.step, 3 * _SHORTEST_ARM):
            visible = sample(gradient.magnitude, outlines.points) > gradient.threshold(_STRONG) / 2
            tips, caps = _line_tips(outlines, np.flatnonzero(visible))
            found.append(_line_ends(picture, outlines, tips, caps))
            found.extend(_corners(picture, outlines, visible))
    if not found:
        return Keypoints([], [])
    return _best(_Found(*map(np.concatenate, zip(*found, strict=True))), picture)


def _line_tips(outlines: Outlines, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points where an outline turns back beside itself, and the steps that it takes to do so."""
    tips, caps = [np.empty(0, int)], [np.empty(0, int)]
    claimed = np.zeros(len(outlines.points), bool)
    for cap in np.geomspace(6, _WIDEST_CAP, 14).round().astype(int):
        index = index[np.minimum(outlines.room(index, 1), outlines.room(index, -1)) > 2 * cap]
        tip = index[~claimed[index]]
        step = length(outlines.at(tip, 1) - outlines.points[tip])
        tip = tip[length(outlines.at(tip, cap) - outlines.at(tip, -cap)) < 0.9 * cap * step]
        steps = cap * np.arange(1, 9) // 4
        one, other = outlines.at(tip[:, None], steps), outlines.at(tip[:, None], -steps)
        sides = [side[:, -1] - side[:, 3] for side in (one, other)]
        widths = length(one - other)
        # At the tip itself, and nowhere else on the cap, the two sides are level with each other.
        skew = np.abs(dot(one[:, 3] - other[:, 3], unit(sides[0] + sides[1])))
        good = dot(*map(unit, sides)) > _PARALLEL
        good &= widths[:, :3].max(1) < 1.3 * widths[:, 3]  # A line that ends in a blob has no tip.
        good &= skew < 1.2 * length(outlines.at(tip, 1) - outlines.points[tip])
        claimed[outlines.moved(tip[good, None], np.arange(-cap, cap + 1))] = True
        tips.append(tip[good])
        caps.append(np.full(good.sum(), cap))
    return np.concatenate(tips), np.concatenate(caps)


def _line_ends(picture: _Picture, outlines: Outlines, tips: np.ndarray, caps: np.ndarray) -> _Found:
    stride = np.maximum(caps // 12, 1)[:, None]
    steps = caps[:, None] * 3 // 4 + stride * np.arange(_LONGEST_ARM)
    one, other = outlines.at(tips[:, None], steps), outlines.at(tips[:, None], -steps)
    widths = length(one - other)
    width = np.median(widths[:, :8], axis=1)
    room = np.minimum(outlines.room(tips, 1), outlines.room(tips, -1)) - caps * 3 // 4
    alongside = (np.abs(widths / width[:, None] - 1) < 0.5) & (steps <= room[:, None])
    counts = np.maximum(np.cumprod(alongside, axis=1).sum(1), 4)
    points, axes = end_tangents((one + other) / 2, counts, outlines.points[tips], picture.tolerance)

    (strength, crested), (other_strength, other_crested) = picture.arm(one[:, :8]), picture.arm(other[:, :8])
    strength = np.minimum(strength, other_strength)
    good = crested & other_crested & (strength > picture.gradient.threshold(_STRONG))
    for side in (-0.5, 0.5):
        flank = points + side * width[:, None] * left_of(axes)
        good &= picture.runs_on(flank, axes, range(2, 9)) < 0.35 * strength
    found = _Found(points, left_of(axes), strength, np.ones(len(tips)), width)
    return _Found(*(values[good] for values in found))


def _corners(picture: _Picture, outlines: Outlines, visible: np.ndarray) -> list[_Found]:
    every = np.arange(len(outlines.points))
    before, after = outlines.points - outlines.at(every, -6), outlines.at(every, 6) - outlines.points
    turn = np.abs(np.arctan2(cross(before, after), dot(before, after)))
    index = np.flatnonzero(visible & (turn > 0.8 * _LEAST_TURN))
    index = index[turn[index] >= turn[outlines.moved(index[:, None], np.arange(-5, 6))].max(1)]
    # An arm stops at the next corner, or where its edge fades.
    stops = ~visible
    stops[outlines.moved(index[:, None], np.arange(-_ROUNDED + 1, _ROUNDED))] = True
    # An outline that bends as much further on is a small circle, or ragged.
    flanks = turn[outlines.moved(index[:, None], np.array([-9, 9]))].min(1)
    index = index[turn[index] > 1.5 * flanks]

    arms = []
    for side in (-1, 1):
        steps = np.arange(_ROUNDED, _LONGEST_ARM)
        along = outlines.moved(index[:, None], side * steps)
        counts = np.cumprod(~stops[along] & (steps <= outlines.room(index, side)[:, None]), axis=1).sum(1)
        chains = outlines.points[along]
        tangent = end_tangents(chains, np.maximum(counts, 4), outlines.points[index], picture.tolerance)
        arms.append((*tangent, *picture.arm(chains[:, :6]), counts + _ROUNDED >= _SHORTEST_ARM))
    points, directions, strength, crested, long = map(np.array, zip(*arms, strict=True))

    sine = cross(directions[0], -directions[1])
    advance = cross(points[1] - points[0], -directions[1]) / np.where(np.abs(sine) < 1e-6, 1, sine)
    corners = points[0] + advance[:, None] * directions[0]
    cosine = dot(directions[0], -directions[1])
    sharp = (cosine < np.cos(_LEAST_TURN)) & (cosine > -_PARALLEL)
    sharp &= length(corners - outlines.points[index]) < picture.step * (2 + 2.5 / np.sqrt(1.01 + cosine))
    sharp &= strength.min(0) > picture.gradient.threshold(_STRONG) / 2
    onward = np.array([picture.runs_on(corners, direction, range(4, 17)) for direction in directions])
    seen = onward > np.maximum(0.25 * strength, picture.gradient.threshold(_STRONG) / 2)
    found = []
    for arm in (0, 1):
        good = sharp & crested[arm] & long[arm] & ~seen[arm]
        good &= strength[arm] > picture.gradient.threshold(_STRONG)
        weights = np.where((sine > 0) | seen[1 - arm], 1, CONCAVE_WEIGHT)
        values = corners, directions[arm], strength[arm] * weights, weights, np.zeros(len(index))
        found.append(_Found(*(value[good] for value in values)))
    return found


def _best(found: _Found, picture: _Picture) -> Keypoints:
    """Keep one of each inducer, which was found on many levels. A line's end replaces its corners."""
    order = np.lexsort([-found.scores, found.widths == 0])
    positions, directions, _, weights, widths = (values[order] for values in found)
    reach = 7 * picture.step + 0.6 * widths
    tree = KDTree(positions)
    kept = border_distance(positions, picture.gradient.smooth.shape) > 4 * picture.step
    places, settled = positions.copy(), np.zeros(len(kept), bool)
    for best in range(len(kept)):
        if kept[best]:
            near = np.array(tree.query_ball_point(positions[best], reach[best]))
            near = near[near > best]
            if widths[best]:  # The next line's end may be near, but it is not within this line.
                aside = np.abs((positions[near] - positions[best]) @ directions[best])
                kept[near[(widths[near] == 0) | (aside < 0.6 * widths[best])]] = False
            else:
                kept[near[directions[near] @ directions[best] > np.cos(_LEAST_TURN)]] = False
                places[near[~settled[near]]] = places[best]
                settled[near] = True
    roles = np.where(widths > 0, "through", "end")
    return Keypoints(places[kept], to_angles(directions[kept]), roles[kept], weights[kept])
