"""From cues to confidences, and the joint choice among rivals."""

import numpy as np
from scipy.special import expit

from .candidates import Candidates

# The log odds that each cue adds to a bridge: end to end, and end to side.
WEIGHTS = {
    "base": (7.0, 3.5),
    "bending": (-2.5, -2.0),
    "loglength": (-1.5, -1.5),
    "mismatch": (-2.0, -2.0),
    "detour": (-6.0, -6.0),
    "crosses": (-2.0, -2.0),
    "g_mean": (1.0, 1.0),
    "rivals": (-0.3, -0.3),
}
ROUNDS = 2


def weigh(found: Candidates, cues: dict[str, np.ndarray], count: int) -> np.ndarray:
    """The confidence of each candidate among `count` ends."""
    kind = (found.second < 0).astype(int)
    odds = sum(np.array(WEIGHTS[name])[kind] * cue for name, cue in cues.items() if name in WEIGHTS)
    cues["rivals"] = _rivals(found, odds, count)
    return np.round(expit(odds + np.array(WEIGHTS["rivals"])[kind] * cues["rivals"]), 9)


def _rivals(found: Candidates, odds: np.ndarray, count: int) -> np.ndarray:
    """Log of the odds that a candidate's ends have other uses, by belief propagation over the pairing."""
    paired = found.second >= 0
    strength = np.exp(np.clip(odds, -15, 15))
    at_first, at_second = np.ones((2, len(found)))
    for _ in range(2):
        # What each candidate offers to each of its ends, given the other end's alternatives.
        to_first, to_second = strength / at_second, strength / at_first * paired
        totals = 1 + np.bincount(found.first, to_first * paired, count) + np.bincount(found.second[paired], to_second[paired], count)
        sides = np.zeros(count)
        np.maximum.at(sides, found.first[~paired], strength[~paired])
        at_first = totals[found.first] + paired * (sides[found.first] - to_first)
        at_second = np.where(paired, totals[found.second] + sides[found.second] - to_second, 1)
    return np.log(at_first * at_second)


def choose(found: Candidates, confidences: np.ndarray, count: int) -> np.ndarray:
    """Indices of the candidates that are the best at both their ends, in a few rounds."""
    second = np.where(found.second < 0, found.first, found.second)
    left = np.argsort(-confidences, kind="stable")
    chosen = []
    for _ in range(ROUNDS):
        best, ranks = np.full(count, len(left)), np.arange(len(left))
        np.minimum.at(best, found.first[left], ranks)
        np.minimum.at(best, second[left], ranks)
        chosen.append(left[(best[found.first[left]] == ranks) & (best[second[left]] == ranks)])
        used = np.zeros(count, bool)
        used[found.first[chosen[-1]]] = used[second[chosen[-1]]] = True
        left = left[~used[found.first[left]] & ~used[second[left]]]
    return np.concatenate(chosen)
