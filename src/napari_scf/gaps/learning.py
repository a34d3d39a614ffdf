"""Learn from a user's truths or verdicts, starting from the built-in weights."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..contours.bridge import Bridge, curve_length
from ..skeleton.graph import ways_round
from .curves import Curves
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
        self.curves, self.tolerance = Curves.of(mask, aspect), tolerance

    def holds(self, paths: np.ndarray) -> np.ndarray:
        """Whether each path, in pixels of the finest axis, follows one true curve from end to end."""
        return np.isfinite(self.ways(paths))

    def ways(self, paths: np.ndarray) -> np.ndarray:
        """The distance between each path's ends along the true curve, or infinity if it does not hold."""
        skeleton, tree, result = self.curves.skeleton, self.curves.tree, np.full(len(paths), np.inf)
        if not len(skeleton) or not len(paths):
            return result
        near = self._near(paths[:, paths.shape[1] // 2])  # Most are wrong, and this is quick.
        near[near] = self._near(paths[near]).mean(axis=1) >= _MOSTLY
        nodes, spans = tree.query(paths[near][:, [0, -1]])[1], curve_length(paths[near])
        limits = 1.5 * spans + 2 * skeleton.widths[nodes].sum(axis=1) + 2 * self.tolerance
        ways = ways_round(
            *skeleton.links, nodes[:, 0].copy(), nodes[:, 1].copy(), float(limits.max(initial=0))
        )
        within = self.curves.bitmap.covers(paths[near]).all(axis=1)
        result[near] = np.where(ways <= limits, ways, np.where(within, 2 * spans, np.inf))
        return result

    def _near(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies on a true curve, give or take the tolerance."""
        skeleton = self.curves.skeleton
        away, nodes = self.curves.tree.query(points)
        return (away <= skeleton.widths[nodes] / 2 + self.tolerance) | self.curves.bitmap.covers(points)

    def verdicts(self, bridges: Sequence[Bridge]) -> list[str]:
        """What a careful review would say."""
        aspect = self.curves.bitmap.aspect
        return [ACCEPTED if self.holds(bridge.curve[None] * aspect)[0] else REJECTED for bridge in bridges]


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

    # As in the built-in fit, a wrong bridge counts for more the longer it is.
    lengths = notes[:, SUMMARY.index("log length")]
    counts = np.where(signs > 0, 1, np.exp(np.clip(lengths - np.median(lengths), -2, 2) * _HARM))

    def surprise(corrections: np.ndarray) -> float:
        chances = expit(signs * (notes[:, 0] + notes @ corrections))
        return float(
            2 * np.log1p((corrections / sds) ** 2 / 4).sum()
            - counts @ np.log(_SLIPS / 2 + (1 - _SLIPS) * chances)
        )

    corrections = minimize(surprise, np.zeros(len(sds))).x / (1 + (_FEW / len(signs)) ** 3)
    return Weights(dict(zip(SUMMARY, corrections.round(4).tolist(), strict=True)))
