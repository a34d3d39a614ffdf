"""What becomes of a completion when its keypoints are not the detected ones.

A detected keypoint stands for the evidence along its curves, as far as the next keypoint. Deleting or
moving it withdraws that evidence. A moved or added keypoint starts walks of its own.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..core.angles import to_steps
from ..core.keypoints import Keypoints
from ..core.vectors import dot, length, unit
from ..detect.images import sample
from ..solvers.march import March
from ..solvers.solve import solve
from .bridge import Bridge, curve_length
from .trace import paired

_SAME = 1.0, 5.0  # px and degrees within which a given keypoint is a detected one
_RAISED = 1.5  # times its detected weight, from which it starts walks of its own
_ON_CURVE = 8  # px from a curve within which a keypoint may stand for it
_ALONG = np.cos(np.radians(50))  # between the curve and an end that does
_PARTNERS = 32  # keypoints round a new one that it may join
_SHORTEST = 4  # points of a curve's remains


@dataclass(frozen=True)
class KeypointEdits:
    """The share of its weight that each detected keypoint has `kept`, and which given ones are `new`."""

    kept: np.ndarray
    new: np.ndarray

    @classmethod
    def between(cls, detected: Keypoints, given: Keypoints) -> "KeypointEdits":
        kept, new = np.zeros(len(detected)), given.weights > 0
        if len(detected) and len(given):
            distances, nearest = KDTree(_states(detected)).query(_states(given), distance_upper_bound=1)
            same = np.flatnonzero(np.isfinite(distances))
            shares = (given.weights[same] + 1e-9) / (detected.weights[nearest[same]] + 1e-9)
            kept[nearest[same]], new[same] = np.minimum(shares.round(3), 1), shares > _RAISED
        return cls(kept, new)

    @property
    def count(self) -> int:
        return int(self.new.sum() + (self.kept < 1).sum())


def _states(keypoints: Keypoints) -> np.ndarray:
    """Points that are within 1 of each other for keypoints that are the same."""
    folds = np.where(keypoints.roles == "through", 2, 1)
    headings = to_steps(folds * keypoints.angles) / np.radians(folds * _SAME[1])[:, None]
    return np.c_[keypoints.positions / _SAME[0], headings, 2 * (keypoints.roles != "end")]


class Owners:
    """For each point of the curves, the keypoints before and after it. One past the last means none."""

    def __init__(self, curves: list[Bridge], detected: Keypoints) -> None:
        self.curves, self._stops = curves, np.cumsum([len(one.curve) for one in curves], dtype=int)
        self.points = np.concatenate([np.zeros((0, 2)), *(one.curve for one in curves)])
        self._owners = np.full((2, len(self.points)), len(detected))
        tree, headings = KDTree(detected.positions), to_steps(detected.angles)
        for bridge, stop in zip(curves, self._stops, strict=True):
            curve, owners = bridge.curve, self._owners[:, stop - len(bridge.curve) : stop]
            near = np.unique(np.concatenate(tree.query_ball_point(curve, _ON_CURVE))).astype(int)
            at = length(curve - detected.positions[near, None]).argmin(1)
            tangents = unit(curve[np.minimum(at + 6, len(curve) - 1)] - curve[np.maximum(at - 6, 0)])
            along = np.where(detected.roles[near] == "through", [[1], [-1]], dot(tangents, headings[near]))
            for index in np.argsort(at):  # Each owns what lies ahead of it, until the next takes over.
                if along[0, index] > _ALONG:
                    owners[0, at[index] * (at[index] > _SHORTEST) :] = near[index]
            for index in np.argsort(-at):
                if along[1, index] < -_ALONG:
                    owners[1, : at[index] if at[index] < len(curve) - _SHORTEST else None] = near[index]

    def shares(self, kept: np.ndarray) -> np.ndarray:
        """Of the evidence at each point, what is left. With no detected keypoint left, none is."""
        return np.r_[kept, kept.any() or not len(kept)][self._owners].min(0)

    def remains(self, shares: np.ndarray) -> list[Bridge]:
        """The curves, without the stretches that were withdrawn."""
        curves = []
        for bridge, left in zip(self.curves, np.split(shares, self._stops)[:-1], strict=True):
            if left.min() == 1:
                curves.append(bridge)
                continue
            for part in np.split(np.arange(len(left)), np.flatnonzero(np.diff(left)) + 1):
                if left[part[0]] and len(part) > _SHORTEST:
                    curve, confidence = bridge.curve[part], bridge.confidence * float(left[part[0]])
                    curves.append(
                        replace(bridge, curve=curve, length=float(curve_length(curve)), confidence=confidence)
                    )
        return curves


def joined(
    keypoints: Keypoints, new: np.ndarray, sigma2: float | None, tau: float | None
) -> tuple[list[Bridge], Keypoints]:
    """The curves of the `new` keypoints, and those keypoints with their partners."""
    ranks = np.arange(min(_PARTNERS, len(keypoints))) + 1
    nearest = KDTree(keypoints.positions).query(keypoints.positions[new], ranks)[1]
    near = np.union1d(nearest, np.flatnonzero(new))
    curves, pairs = paired(keypoints[near], sigma2, tau)
    own = new[near[pairs]].any(0)
    walkers = np.union1d(near[pairs[:, own]], np.flatnonzero(new))
    return [curves[index] for index in np.flatnonzero(own)], keypoints[walkers]


def add_walks(
    fields: np.ndarray,
    keypoints: Keypoints,
    curves: list[Bridge],
    size: int,
    sigma2: float | None,
    tau: float | None,
) -> None:
    """Add the fields of `solve`, in blocks of `size` pixels, with crests as high as the curves are sure."""
    shape, small = (fields.shape[2], fields.shape[3]), keypoints[:]
    small.positions = (small.positions - (size - 1) / 2) / size
    if not len(small := small[small.inside(shape) & (small.weights > 0)]):
        return
    small.weights /= small.weights.max()
    walks = solve(
        small,
        shape,
        March(draft=True),
        sigma2 and sigma2 * size,
        tau and tau / size,
        volumes=fields.shape[1] > 1,
    )
    total = walks.completion.sum(0)
    crests = [
        np.median(sample(total, (one.curve - (size - 1) / 2) / size)) / one.confidence for one in curves
    ]
    scale = 1 / max(float(np.median(crests)), 1e-12) if curves else 1
    fields += scale**0.5 * walks.source, scale**0.5 * walks.sink, scale * walks.completion
    fields[2] /= np.maximum(fields[2].sum(0), 1)
