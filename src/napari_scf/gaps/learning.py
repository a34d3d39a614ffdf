"""Learn from a user's truths or verdicts, starting from the built-in weights."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import expit

from ..contours.bridge import Bridge, curve_length
from ..skeleton.graph import ways_round
from ..skeleton.lines import centre_lines
from .review import ACCEPTED, REJECTED, checked_verdicts
from .weights import SUMMARY, Weights

TOLERANCE = 3.0  # px from a true curve's edge
_MOSTLY = 0.85  # of a right bridge lies that near
_SLIPS = 0.1  # the share of verdicts that are taken to be wrong
_HARM = 0.5  # power of its length
_FEW = 35  # verdicts that are trusted by half. A handful may all be careless.
_PRIOR_SDS = dict.fromkeys(SUMMARY, 0.12) | {"odds": 0.1, "any": 0.4}  # so that a few slips change little


class Truth:
    """An unbroken mask, by which to judge bridges."""

    def __init__(self, mask: Any, aspect: np.ndarray, tolerance: float = TOLERANCE) -> None:
        self.bitmap, self.skeleton, _ = centre_lines(mask, aspect)
        self.tolerance, self._tree = tolerance, KDTree(self.skeleton.points)

    def holds(self, paths: np.ndarray, detours: ArrayLike = 0, share: float = _MOSTLY) -> np.ndarray:
        """Whether each path, in pixels of the finest axis, follows one true curve from end to end.

        At least a `share` of it must lie near. The curve may be longer by some `detours`, as round a cusp.
        """
        skeleton = self.skeleton
        if not len(skeleton) or not len(paths):
            return np.zeros(len(paths), bool)
        away, nodes = self._tree.query(paths)
        covered = self.bitmap.covers(paths)
        near = (away <= skeleton.widths[nodes] / 2 + self.tolerance) | covered
        held = near.mean(axis=1) >= share
        first, last = nodes[held, 0], nodes[held, -1]
        limits = (1.5 * curve_length(paths) + 2 * self.tolerance + detours)[held]
        limits += 2 * (skeleton.widths[first] + skeleton.widths[last])
        ways = ways_round(*skeleton.links, first, last, float(limits.max(initial=0)))
        held[held] = (ways <= limits) | covered[held].all(axis=1)
        return held

    def verdicts(self, bridges: Sequence[Bridge]) -> list[str]:
        """What a careful review would say."""
        paths = (bridge.curve[None] * self.bitmap.aspect for bridge in bridges)
        return [ACCEPTED if self.holds(path)[0] else REJECTED for path in paths]


def verdict_counts(right: np.ndarray, log_lengths: np.ndarray) -> np.ndarray:
    """How much each verdict counts in a fit. A wrong bridge counts more if it is longer than right ones."""
    usual = np.log(np.exp(log_lengths[right]).mean()) if right.any() else log_lengths
    return np.where(right, 1, np.exp(np.clip(log_lengths - usual, -2, 2) * _HARM))


def learn_from_verdicts(bridges: Iterable[Bridge], verdicts: Sequence[str]) -> Weights:
    """The weights that best explain which bridges were accepted and rejected. Other verdicts are passed over.

    It is a logistic regression on the bridges' `cues`, held near the built-in weights by a prior whose
    long tails give way to clear evidence.
    """
    bridges = list(bridges)
    judged = [
        ([bridge.cues[name] for name in SUMMARY], 1 if verdict == ACCEPTED else -1)
        for bridge, verdict in zip(bridges, checked_verdicts(verdicts, len(bridges)), strict=True)
        if verdict in (ACCEPTED, REJECTED) and set(SUMMARY) <= set(bridge.cues)
    ]
    if not judged:
        raise ValueError("There is nothing to learn from. Find bridges, and accept or reject some of them.")
    notes, signs = map(np.array, zip(*judged, strict=True))
    sds = np.array([_PRIOR_SDS[name] for name in SUMMARY])

    counts = verdict_counts(signs > 0, notes[:, SUMMARY.index("log length")])

    def surprise(corrections: np.ndarray) -> float:
        chances = expit(signs * (notes[:, 0] + notes @ corrections))
        return float(
            2 * np.log1p((corrections / sds) ** 2 / 4).sum()
            - counts @ np.log(_SLIPS / 2 + (1 - _SLIPS) * chances)
        )

    corrections = minimize(surprise, np.zeros(len(sds))).x / (1 + (_FEW / len(signs)) ** 3)
    return Weights(dict(zip(SUMMARY, corrections.round(4).tolist(), strict=True)))
