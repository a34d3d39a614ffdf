"""How likely it is that something is hidden at an inducer, and that the shape does not just end there."""

import numpy as np
from scipy.spatial import KDTree

from ...core.angles import to_angles, to_steps
from ...core.keypoints import Keypoints
from ...core.vectors import dot, unit
from ..images import sample
from ..tangents import left_of
from .arms import Arms, read_arms
from .evidence import PARALLEL, Evidence, Sightings

_FULL_CONTRAST = 0.5  # share of the strongest edges' gradient
# Steps of an arm that is only texture, and of one that is plainly an edge. Both grow with the
# number of inducers, as the square of its logarithm, since more of them line up by chance.
_SPECK = np.array([0.36, 0.76])
_CURLED = 0.3  # the weight of an edge that curls far round its shape
_CURL = np.radians(120)
_BESIDE = np.geomspace(0.01, 0.35, 24)  # widths of a line, in lengths of its arm
_BEYOND = np.linspace(1.25, 3, 10)  # arms' lengths from a corner, at which an edge may come out again
_THIN = 8  # steps
_NEIGHBOURS = 8


def weighed(inducers: Sightings, evidence: Evidence) -> Keypoints:
    """Keypoints, with less weight where they are faint or small, or the picture has a simpler explanation."""
    lines = inducers.widths > 0
    angles = to_angles(inducers.directions) + 90 * lines
    found = Keypoints(inducers.positions, angles % 360, np.where(lines, "through", "end"))
    if not len(found):
        return found
    arms, places = read_arms(evidence, found), found.places()
    shortest = np.full(len(found), np.inf)
    np.minimum.at(shortest, places, np.where(arms.lengths > 0, arms.lengths, np.inf))
    drawn = _drawn(evidence, arms, np.minimum(shortest[places], arms.lengths))
    crossed = np.bincount(places, _resumes(evidence, found, arms))[places] > 0
    curl = np.maximum(np.exp(-((arms.turns() / _CURL) ** 2)), _CURLED)
    weights = np.where(lines | arms.stems, 1, inducers.convex * (arms.bodies != 0) * ~drawn * ~crossed * curl)
    weights *= np.minimum(inducers.slopes / (_FULL_CONTRAST * evidence.gradient.strong), 1) ** 2
    weights *= np.interp(arms.lengths / evidence.step, _SPECK * np.log(2 * len(found)) ** 2, [0, 1])
    # Both sides of a thin line may be found where it ends on an edge. One will do.
    twins = KDTree(found.positions).query_pairs(_THIN * evidence.step, output_type="ndarray").T
    weights[twins[1, arms.stems[twins].all(0) & (dot(*inducers.directions[twins]) > PARALLEL)]] = 0
    used = np.flatnonzero(weights)
    weights[used] *= np.where(lines[used], _convexity(found[used]), 1)
    return Keypoints(found.positions, found.angles, found.roles, weights)


def _drawn(evidence: Evidence, arms: Arms, reach: np.ndarray) -> np.ndarray:
    """Whether each arm is one side of a drawn line, with the other side close by all along it."""
    points = np.array([arms.at(np.arange(len(reach)), share * reach) for share in (0.2, 0.4, 0.6)])
    slopes = evidence.gradient.at(points)
    beside = points + np.multiply.outer(np.r_[_BESIDE, -_BESIDE], reach[:, None] * unit(slopes))
    return (-dot(evidence.gradient.at(beside), slopes) > dot(slopes, slopes) / 2).all(1).any(0)


def _resumes(evidence: Evidence, found: Keypoints, arms: Arms) -> np.ndarray:
    """Whether each arm runs back into its shape and comes out again, as the side of a bar in a cross does."""
    backs = -to_steps(found.angles)
    line = found.positions + np.multiply.outer(np.r_[0.5, _BEYOND], arms.lengths[:, None] * backs)
    slopes = evidence.profile(line, backs)
    own = slopes[0, np.arange(len(found)), np.abs(slopes[0]).argmax(1)]
    alike = (slopes[1:] * np.sign(own)[:, None]).max(2) > np.maximum(0.6 * np.abs(own), evidence.faintest)
    # Past a concave corner, the shape goes on to either side of the edge's line.
    body = arms.bodies[:, None] * left_of(backs) * 4 * evidence.step
    inside, outside, beyond = sample(
        evidence.gradient.smooth, np.array([line[0] - body, line[0] + body, line[1] + body])
    )
    return (alike.sum(0) >= 3) & (np.abs(beyond - inside) < np.abs(beyond - outside))


def _convexity(inducers: Keypoints) -> np.ndarray:
    """1 for a line's end with other inducers ahead or beside it, and towards 0 where all lie behind.

    A surface that hid those outer ends would have a concave outline, as the rim of a hole has.
    """
    positions, axes = inducers.positions, to_steps(inducers.angles - 90)
    if len(positions) < 3:
        return np.ones(len(positions))
    nearest = KDTree(positions).query(positions, min(_NEIGHBOURS + 1, len(positions)))[1][:, 1:]
    ahead = dot(axes[:, None], unit(positions[nearest] - positions[:, None])).max(1)
    return np.exp(-((np.minimum(ahead, 0) / 0.25) ** 2))
