"""What a picture shows behind and beside keypoints, whether they were detected or drawn."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...core.angles import to_angles, to_steps, turn
from ...core.keypoints import Keypoints
from ...core.vectors import dot, length, unit
from ..tangents import cross, left_of
from .evidence import ACROSS, Evidence

_ROUNDED = 5  # steps behind a keypoint at which its edge is clear of the corner's blur
_STRIDE, _GROWTH, _STRIDES = 3, 1.025, 110  # Strides start at 3 steps, and add up to 1,700.
_TIGHTEST = 46  # degrees that an edge may turn in two strides
_CORNER, _SCATTER = 22, 4  # It has ended too if that turn jumps by so many degrees and noise deviations.
_STRAIGHT = 0.18  # strides by which a straight edge may seem to bulge
_BRANCHES = np.arange(30, 151, 7.5)  # degrees from a heading at which other edges may leave a keypoint
_BENT_TOP = 38  # degrees by which the top of a T may bend
_FLANKS = np.geomspace(1, 64, 28)  # steps from a line's axis at which its sides are looked for
_THIN = 5  # steps of width, below which blur hides how a line's end is cut


@dataclass(frozen=True)
class Arms:
    """The visible edge or line that leads up to each keypoint.

    Attributes
    ----------
    trails : (n, k, 2) array
        Points along it, back from the keypoint. The last one is repeated.
    lengths
        In px, or 0 if there is none.
    bodies
        1 if the shape that stops here lies to the left of the keypoint's heading, -1 if to the right, or 0.
    stems
        Whether it is the stem of a T-junction.
    partners, far_ends
        The index of the other keypoint at its corner, and of the one at the other end of its edge, or -1.
    widths, cuts, bluntness
        A line's width, the degrees by which it is cut off its normal, and how plainly, from 0 to 1.
    """

    trails: np.ndarray
    lengths: np.ndarray
    bodies: np.ndarray
    stems: np.ndarray
    partners: np.ndarray
    far_ends: np.ndarray
    widths: np.ndarray
    cuts: np.ndarray
    bluntness: np.ndarray

    @classmethod
    def unknown(cls, keypoints: Keypoints) -> "Arms":
        """The arms of keypoints that have no picture."""
        none = np.zeros(len(keypoints), int)
        return cls(keypoints.positions[:, None], none, none, none > 0, none - 1, none - 1, none, none, none)

    def at(self, index: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """The points about so many px along these arms' trails."""
        travelled = length(np.diff(self.trails, axis=1)).cumsum(1)[index]
        return self.trails[index, (travelled <= distances[:, None]).sum(1)]

    def curvatures(self, index: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """How these arms turn left towards their keypoints, in rad/px, over their last `spans` px."""
        strides = length(np.diff(self.trails[:, :2], axis=1)).sum(1)[index]
        spans = np.minimum(spans, self.lengths[index] - 4 * strides)  # Blur has rounded both ends.
        near, middle, far = (self.at(index, share * spans) for share in (0, 0.5, 1))
        one, other = middle - far, near - middle
        curvatures = 2 * cross(unit(one), unit(other)) / np.maximum(length(one + other), 1)
        bulges = (curvatures * spans**2 / 8) ** 4  # What pixels and noise could cause counts as straight.
        return curvatures * bulges / (bulges + (_STRAIGHT * strides) ** 4 + 1e-12)

    def turns(self) -> np.ndarray:
        """How far each arm turns left on its whole way to the keypoint, in radians."""
        strides = unit(np.diff(self.trails, axis=1))
        return np.arcsin(cross(strides[:, 1:], strides[:, :-1])).sum(1)


def read_arms(evidence: Evidence, keypoints: Keypoints) -> Arms:
    """Follow the edge or line behind each keypoint, and see what else meets it there."""
    positions, lines = keypoints.positions, keypoints.roles == "through"
    headings = keypoints.angles + 180 * (keypoints.roles == "sink")
    bodies, flanks, widths, cuts = np.zeros((4, len(keypoints)))
    bodies[lines], flanks[lines], widths[lines], cuts[lines] = _lines(
        evidence, positions[lines], headings[lines]
    )
    backs = to_steps(headings + np.where(lines, 90 * bodies, 180))
    starts = positions + _ROUNDED * evidence.step * backs + flanks[:, None] * to_steps(headings)
    slopes = evidence.profile(starts, backs)
    slopes = slopes[np.arange(len(slopes)), np.abs(slopes).argmax(1)]
    seen = (keypoints.weights > 0) & (np.abs(slopes) > evidence.faintest / 2) & (~lines | (bodies != 0))
    trails, arrivals, overshoots = _follow(evidence, starts, backs, slopes, np.flatnonzero(seen))
    lengths = seen * (length(np.diff(trails, axis=1)).sum(1) + _ROUNDED * evidence.step + overshoots)

    edges, stems = seen & ~lines, np.zeros(len(seen), bool)
    bodies[edges], stems[edges] = _junctions(evidence, positions[edges], headings[edges], slopes[edges])
    # Two ends at one place are a corner, even where blur has hidden that.
    partners = _partners(keypoints)
    sides = np.sign(turn(headings[partners], headings))
    bodies = np.where((partners >= 0) & (bodies == 0) & ~stems, sides, bodies)

    # The far end lies where the trail stops, and points the way that the trail went.
    reach, own = 4 * _ROUNDED * evidence.step, np.arange(len(seen))
    tree = KDTree(np.c_[positions, -reach * backs])
    misses, far = tree.query(np.c_[trails[:, -1] + overshoots[:, None] * arrivals, reach * arrivals])
    found = edges & ~stems & (misses < reach / 2 + 2 * overshoots) & (far != own)
    far = np.where(found & found[far] & (far[far] == own), far, -1)
    bluntness = np.clip(widths / (_THIN * evidence.step) - 1, 0, 1)
    return Arms(trails, lengths, bodies, stems, partners, far, widths, cuts * bluntness, bluntness)


def _partners(keypoints: Keypoints) -> np.ndarray:
    """For each end, the other end at its corner, or -1."""
    partners, ends = np.full(len(keypoints), -1), np.flatnonzero(keypoints.roles != "through")
    places = keypoints.places()[ends]
    partners[ends] = np.where(np.bincount(places)[places] == 2, np.bincount(places, ends)[places] - ends, -1)
    return partners


def _lines(evidence: Evidence, tips: np.ndarray, headings: np.ndarray) -> tuple[np.ndarray, ...]:
    """The side on which each line lies, the way along the heading to one flank, its width and its cut.

    In a grating there are edges on both sides of a tip. The line's own are the nearer, or the stronger.
    """
    along, own = to_steps(headings), np.arange(len(tips))
    aside = evidence.step * np.multiply.outer([1, -1], _FLANKS)
    tip_slopes = length(evidence.gradient.at(tips))
    depths = np.multiply.outer([1, -1], _ROUNDED * evidence.step + np.abs(aside) / 2)
    offsets = np.multiply.outer(depths, left_of(along)) + np.multiply.outer(aside, along)
    slopes = np.abs(dot(evidence.gradient.at(tips + offsets), along))  # side, flank, distance, tip
    crests = (slopes > np.maximum(tip_slopes, evidence.faintest) / 2) & (
        np.diff(slopes, axis=2, append=0) < 0
    )
    first = crests.argmax(2)
    flanks = aside[0, first]
    merits = np.take_along_axis(slopes * crests, first[:, :, None], 2)[:, :, 0].min(1) / flanks.sum(1)
    side, found = merits.argmax(0), merits.max(0) > 0
    flank, width = found * flanks[side, 0, own], found * flanks.sum(1)[side, own]
    face = tips[:, None] + np.outer(width, np.linspace(-0.2, 0.2, 5))[..., None] * along[:, None]
    cuts = turn(2 * headings, 2 * to_angles(left_of(evidence.gradient.at(face).sum(1)))) / 2
    return found * (1 - 2 * side), flank, width, cuts


def _junctions(
    evidence: Evidence, ends: np.ndarray, headings: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The side to which the other edge of a corner leaves each end, and whether one runs past it instead."""
    rays = to_steps(headings[:, None] + np.multiply.outer([1, -1], _BRANCHES)[:, None])
    branches = evidence.runs_on(ends[:, None], rays, range(5, 14, 2), strict=2)
    left, right = branches.max(2) > np.maximum(np.abs(slopes) / 5, evidence.faintest / 2)
    to_left, to_right = _BRANCHES[branches.argmax(2)]
    straight = np.abs(to_left + to_right - 180) <= _BENT_TOP  # Otherwise it is a Y.
    # Shading may all but match two surfaces at a T. Half of its top then shows only on a longer look.
    onward = headings + 180 + np.where(right, -to_right, to_left)
    fan = to_steps(onward[:, None] + np.arange(-12, 13, 6))
    near, far = (evidence.runs_on(ends[:, None], fan, steps) for steps in (range(5, 13), range(6, 30, 2)))
    faint = np.minimum(2 * near, far).max(1) > np.maximum(np.abs(slopes) / 16, 2 * evidence.gradient.noise)
    stems = np.where(left == right, left & straight, faint)
    return (left.astype(int) - right) * ~stems, stems


def _follow(
    evidence: Evidence, starts: np.ndarray, directions: np.ndarray, slopes: np.ndarray, going: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stride along edges until they turn or fade: the trails, their last headings, and how far they miss."""
    points, headings = starts.copy(), np.tile(to_angles(directions), (4, 1))  # the last four, latest first
    trails, strides, stride = [], np.zeros(len(starts)), 0.0
    for count in range(_STRIDES):
        forward, signs = to_steps(headings[0, going]), np.sign(slopes[going])[:, None]
        ahead = points[going] + stride * forward
        pull = np.maximum(evidence.profile(ahead, forward) * signs, 1e-9) ** 3
        ahead += evidence.step * (pull @ ACROSS / pull.sum(1))[:, None] * left_of(forward)
        found = -left_of(evidence.gradient.at(ahead) * signs)
        angles = to_angles(found)
        turned, before = turn(headings[1, going], angles), turn(headings[3, going], headings[1, going])
        holds = length(found) > np.minimum(np.abs(slopes[going]) / 3, evidence.faintest)
        scatter = np.degrees(_SCATTER * evidence.gradient.noise / np.abs(slopes[going]))
        holds &= (np.abs(turned) < _TIGHTEST) & ((np.abs(turned - before) < _CORNER + scatter) | (count < 5))
        going, angles = going[holds], angles[holds]
        points[going] = ahead[holds]
        headings[:, going] = np.vstack([angles, headings[:3, going]]) if count else angles
        strides[going] = stride = _STRIDE * evidence.step * _GROWTH**count
        trails.append(points.copy())
        if not len(going):
            break
    return np.stack(trails, axis=1), to_steps(headings[1]), strides / 2 + 2 * evidence.step
