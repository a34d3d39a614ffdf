"""The joint choice among candidates that compete for ends."""

import numpy as np


def beliefs(first: np.ndarray, second: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Each candidate's log odds once its rivals are counted, by belief propagation.

    A candidate uses the ends `first` and `second`, which is -1 if it needs only one. An end serves
    at most one candidate, and may stay unused. A rival counts for less if its other end is wanted
    elsewhere, which is what keeps parallel curves apart when their gaps are staggered.
    """
    paired, count = second >= 0, max(first.max(initial=0), second.max(initial=0)) + 1
    strengths = np.exp(np.clip(odds, -30, 30))
    at_first, at_second = np.ones((2, len(first)))
    for _ in range(2):
        to_first, to_second = strengths / at_second, strengths / at_first
        totals = np.bincount(first, to_first, count) + np.bincount(second[paired], to_second[paired], count)
        at_first = 1 + np.maximum(totals[first] - to_first, 0)
        at_second = 1 + paired * np.maximum(totals[second] - to_second, 0)
    return odds - np.log(at_first * at_second)


def winners(first: np.ndarray, second: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Indices of the candidates that have the most merit at both their ends."""
    order = np.argsort(-merits, kind="stable")
    ends = np.array([first, np.where(second < 0, first, second)])[:, order]
    best, ranks = np.full(ends.max(initial=0) + 1, len(order)), np.arange(len(order))
    for side in ends:
        np.minimum.at(best, side, ranks)
    return order[(best[ends] == ranks).all(axis=0)]
