"""The choice among joins. Each side of a keypoint takes one curve or none, and contours like to go on."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..core.keypoints import Keypoints
from .bridge import Bridge, curve_length
from .relatability import Exits, Joins, paths

_CLOSED = 8  # factor in the odds of a contour that closes, and so bounds a surface
_HOLE = np.radians(150)  # A contour that turns this far away from its surface bounds only a hole in it.
_ROUNDS = 30
_POINTS = 65  # on each curve
_FAINTEST = 0.1  # confidence


@dataclass(frozen=True)
class Chosen:
    """Curves, with the (2, n) keypoints that they join."""

    curves: np.ndarray
    confidences: np.ndarray
    owners: np.ndarray

    def bridges(self, kind: str) -> list[Bridge]:
        """The curves that are worth showing."""
        found = zip(self.curves, curve_length(self.curves).tolist(), self.confidences.tolist(), strict=True)
        return [
            Bridge(curve, size, kind, sure, width=1.0) for curve, size, sure in found if sure >= _FAINTEST
        ]


def choose(keypoints: Keypoints, exits: Exits, joins: Joins, rivals: np.ndarray | None = None) -> Chosen:
    """The joins that win. `rivals` names for each keypoint one that cannot be joined as well, or -1."""
    rivals = np.full(len(keypoints), -1) if rivals is None else rivals
    # The two ends of a visible edge are one inducer, as the two sides of a line's end are.
    inducers = np.where(
        exits.opposite < 0, exits.owners, np.minimum(exits.owners, exits.owners[exits.opposite])
    )
    rival_exits = np.where(rivals < 0, -1, np.searchsorted(exits.owners, rivals))[exits.owners]
    shares = _beliefs(exits, joins, inducers, rival_exits)
    odds = np.bincount(joins.pairs, shares)

    taken, won = np.zeros(2 * len(keypoints), bool), []
    for index in sorted(best_of_pairs(joins.pairs, shares), key=lambda index: -odds[joins.pairs[index]]):
        sides = exits.sides[joins.exits[:, index]]
        if not taken[sides].any():
            others = rivals[sides // 2]
            taken[sides] = taken[2 * others[others >= 0]] = True
            won.append(index)
    winners = joins[np.array(won, int)]
    sure = _as_wholes(odds[winners.pairs], inducers[winners.exits], winners.convex)

    # The two curves at a line's end share one heading there: the mean of what they ask for.
    asking = np.isin(joins.pairs, winners.pairs) * shares / (1 + odds[joins.pairs])
    asked, votes = exits.owners[joins.exits].ravel(), np.tile(asking, 2)
    slants = np.bincount(asked, votes * exits.slants[joins.exits].ravel())
    slants = slants / (np.bincount(asked, votes) + 1e-99)
    kept = sure > _FAINTEST
    ends, owners = winners.exits[:, kept], exits.owners[winners.exits[:, kept]]
    headings = exits.headings[ends] - exits.slants[ends] + slants[owners]
    curves = paths(keypoints.positions[owners], headings, winners.cornered[kept], _POINTS)
    return Chosen(curves, (sure / (1 + sure))[kept], owners)


def best_of_pairs(pairs: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """The index of the join with the most merit, for each pair that has any."""
    order = np.lexsort([-merits, pairs])
    return order[np.diff(pairs[order], prepend=-1) > 0]


def _beliefs(exits: Exits, joins: Joins, inducers: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Each join's odds once its rivals and the contour beyond it are counted, by belief propagation."""
    count, stops = len(exits.owners), exits.stops
    # A message passes each way between an exit and each pair that it may serve.
    links, messages = np.unique(joins.pairs * count + joins.exits, return_inverse=True)
    pair, exit = np.divmod(links, max(count, 1))
    end = np.unique(pair * count + inducers[exit], return_inverse=True)[1]
    odds = sparse.csr_array((joins.odds, tuple(messages)), (len(links),) * 2)
    odds = odds + odds.T
    told, free = (exits.priors * stops)[exit], np.ones(count)
    for _ in range(_ROUNDS):
        heard = odds @ told
        wanted = np.bincount(exit, heard, count)
        offers = wanted * free
        beyond = np.append(offers, 0)[exits.opposite]
        totals = 1 + np.bincount(inducers, exits.priors * offers * (stops + beyond / 2))
        worth = (exits.priors * (stops + beyond) * free)[exit]
        without = np.maximum(totals[inducers[exit]] - np.bincount(end, heard * worth)[end], 1)
        told = np.sqrt(told * worth / without)  # Half steps keep rivals from swinging.
        free = np.sqrt(free / (1 + np.append(wanted * (stops + beyond) / (1 + stops * beyond), 0)[rivals]))
    return joins.odds * told[messages].prod(0)


def _as_wholes(odds: np.ndarray, ends: np.ndarray, convex: np.ndarray) -> np.ndarray:
    """The odds of each curve between (2, n) inducers, given the shape of its whole contour."""
    count = ends.max(initial=0) + 1
    joined = sparse.csr_array((np.ones(len(convex)), tuple(ends)), (count, count))
    contours = connected_components(joined, directed=False)[1]
    own = contours[ends[0]]
    closed = np.bincount(own)[own] == np.bincount(contours)[own]
    turned = np.bincount(own, convex)[own]
    weakest = np.full(count, np.inf)
    np.minimum.at(weakest, own, odds)
    # A loop is as good as its weakest curve. The root undoes the doubt that has gone round and round it.
    looped = np.maximum(odds, _CLOSED * np.sqrt(weakest[own]))
    opened = odds * np.exp(-((np.minimum(turned, 0) / _HOLE) ** 2))
    return np.where(closed & (turned > -np.pi), looped, opened)
