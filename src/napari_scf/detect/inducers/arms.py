"""What a picture shows behind and beside keypoints, whether they were detected or drawn."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...core.angles import to_steps
from ...core.keypoints import Keypoints
from ..tangents import cross, dot, left_of, length, unit
from .evidence import Evidence

_ROUNDED = 5  # steps behind a keypoint at which its edge is clear of the corner's blur
_ACROSS = np.linspace(-3, 3, 7)  # steps to either side at which an edge is looked for
_STRIDE, _GROWTH, _STRIDES = 3, 1.025, 110  # Strides start at 3 steps, and add up to 1,700.
_CORNER = np.cos(np.radians(33))  # An edge that turns this much in two strides has ended.
_BRANCHES = np.arange(30, 151, 7.5)  # degrees from a heading at which other edges may leave a keypoint


@dataclass(frozen=True)
class Arms:
    """The visible edge that leads up to each keypoint.

    Attributes
    ----------
    trails : (n, k, 2) array
        Points along the edge, back from the keypoint. The last one is repeated.
    lengths
        In px. 0 where there is no edge, as at a line's end.
    bodies
        1 if another edge leaves the keypoint to the left, as at a corner, -1 if to the right, or 0.
    stems
        Whether other edges leave to both sides, as at a T-junction.
    far_ends
        The index of the keypoint at the other end of the edge, or -1.
    """

    trails: np.ndarray
    lengths: np.ndarray
    bodies: np.ndarray
    stems: np.ndarray
    far_ends: np.ndarray

    @classmethod
    def unknown(cls, keypoints: Keypoints) -> "Arms":
        """The arms of keypoints that have no picture."""
        none = np.zeros(len(keypoints), int)
        return cls(keypoints.positions[:, None], none, none, none > 0, none - 1)

    def curvatures(self, index: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """How these edges turn left towards their keypoints, in rad/px, over their last `spans` px."""
        travelled = length(np.diff(self.trails, axis=1)).cumsum(1)[index]
        half = (travelled <= np.minimum(spans, self.lengths[index] - 1e-6)[:, None]).sum(1) // 2
        near, middle, far = (self.trails[index, half * multiple] for multiple in range(3))
        one, other = middle - far, near - middle
        return 2 * cross(unit(one), unit(other)) / np.maximum(length(one + other), 1)

    def turns(self) -> np.ndarray:
        """How far each edge turns left on its whole way to the keypoint, in radians."""
        strides = np.diff(self.trails, axis=1)
        return np.arcsin(cross(unit(strides[:, 1:]), unit(strides[:, :-1]))).sum(1)


def read_arms(evidence: Evidence, keypoints: Keypoints) -> Arms:
    """Follow the edge behind each keypoint, and see which other edges meet it there."""
    headings = keypoints.angles + 180 * (keypoints.roles == "sink")
    ends = (keypoints.roles != "through") & (keypoints.weights > 0)
    backs = -to_steps(headings)
    starts = keypoints.positions + _ROUNDED * evidence.step * backs
    slopes = _profile(evidence, starts, backs)
    slopes = slopes[np.arange(len(slopes)), np.abs(slopes).argmax(1)]
    seen = ends & (np.abs(slopes) > evidence.faintest / 2)
    trails, arrivals, overshoots = _follow(evidence, starts, backs, slopes, np.flatnonzero(seen))
    lengths = seen * (length(np.diff(trails, axis=1)).sum(1) + _ROUNDED * evidence.step + overshoots)

    rays = to_steps(headings[:, None, None] + np.outer([1, -1], _BRANCHES))
    origins = np.broadcast_to(keypoints.positions[:, None, None], rays.shape)
    branches = evidence.runs_on(origins.reshape(-1, 2), rays.reshape(-1, 2), range(5, 14, 2))
    least = np.maximum(np.abs(slopes) / 5, evidence.faintest / 2)
    left, right = seen & (least < branches.reshape(rays.shape[:3]).max(2).T)

    # The far end lies where the trail stops, and points the way that the trail went.
    reach = 4 * _ROUNDED * evidence.step
    tree = KDTree(np.c_[keypoints.positions, -reach * backs])
    misses, far = tree.query(np.c_[trails[:, -1] + overshoots[:, None] * arrivals, reach * arrivals])
    mutual = seen & seen[far] & (misses < reach / 2 + 2 * overshoots) & (far != np.arange(len(far)))
    mutual &= mutual[far] & (far[far] == np.arange(len(far)))
    return Arms(trails, lengths, left.astype(int) - right, left & right, np.where(mutual, far, -1))


def _profile(evidence: Evidence, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The slope towards the left of each direction, on a short line across it."""
    across = left_of(directions)[:, None]
    return dot(evidence.gradient.at(points[:, None] + evidence.step * _ACROSS[:, None] * across), across)


def _follow(
    evidence: Evidence, starts: np.ndarray, directions: np.ndarray, slopes: np.ndarray, going: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stride along edges until they turn or fade: the trails, their last headings, and how far they miss."""
    points, directions, before = starts.copy(), directions.copy(), directions.copy()
    trails, strides, stride = [], np.zeros(len(starts)), 0.0
    for count in range(_STRIDES):
        ahead, signs = points[going] + stride * directions[going], np.sign(slopes[going])[:, None]
        pull = np.maximum(_profile(evidence, ahead, directions[going]) * signs, 1e-9) ** 3
        ahead += evidence.step * (pull @ _ACROSS / pull.sum(1))[:, None] * left_of(directions[going])
        found = -left_of(evidence.gradient.at(ahead) * signs)
        strong = length(found) > np.minimum(np.abs(slopes[going]) / 3, evidence.faintest)
        holds = strong & (dot(unit(found), before[going]) > _CORNER)
        going = going[holds]
        points[going], before[going], directions[going] = ahead[holds], directions[going], unit(found[holds])
        strides[going] = stride = _STRIDE * evidence.step * _GROWTH**count
        trails.append(points.copy())
        if not len(going):
            break
    return np.stack(trails, axis=1), before, strides / 2 + 2 * evidence.step
