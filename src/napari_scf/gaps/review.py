"""Bridges with the user's verdicts: which ones to ask about, and how verdicts outlast a new search."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..contours.bridge import CUT, KINDS, TRACED, Bridge
from ..core import checks

VERDICTS = ("open", "accepted", "rejected", "added")
OPEN, ACCEPTED, REJECTED, ADDED = VERDICTS
SURE = 0.9  # A bridge that is at least this confident is not in doubt.
LARGEST_EFFECT = 400  # px; a bridge that connects more curve than this matters no more for it
LEAST_STAKE = 10  # px; nor is a bridge in doubt if its effect, times the chance that it is wrong, is less
NEAR = 3  # px; how far the same end may move from one search to the next
SLIDE = 0.2  # of a bridge's length; how much further it may move along the side that it meets

# New verdicts. None takes a bridge away.
Changes = Mapping[Bridge, str | None]


def checked_verdicts(verdicts: Sequence[str] | None, count: int) -> tuple[str, ...]:
    """One verdict for each of `count` bridges. With none given, all are open."""
    if verdicts is None or len(verdicts) == 0:
        return (VERDICTS[0],) * count
    if len(verdicts) != count:
        raise ValueError(f"verdicts must have one entry for each of {count} bridges, not {len(verdicts)}.")
    return tuple(checks.choice("verdicts", verdict, VERDICTS) for verdict in verdicts)


def chances_of(bridges: Sequence[Bridge]) -> np.ndarray:
    """What a threshold is compared with: the confidences, and NaN for a cut, which only the user can make."""
    return np.array([np.nan if bridge.kind == CUT else bridge.confidence for bridge in bridges], float)


def are_kept(verdicts: np.ndarray, chances: np.ndarray, threshold: float) -> np.ndarray:
    """Which bridges are drawn. The threshold decides only where the verdict is open."""
    return np.where(verdicts == "open", chances >= threshold, verdicts != "rejected")


@dataclass(frozen=True)
class Filter:
    """Narrows what is shown and stepped through. It has no say in what is kept."""

    kind: str | None = None
    shortest: float = 0
    longest: float | None = None
    sure_too: bool = False  # Step through the open bridges that are not in doubt as well.

    def passes(self, bridge: Bridge) -> bool:
        return self.kind in (None, bridge.kind) and self.shortest <= bridge.length <= (self.longest or np.inf)


class Review(Mapping[Bridge, str]):
    """The verdict on each bridge. It never changes, so layers, their copies and jobs can share it.

    `effects` are from `network_effects`. A bridge with none counts as having the largest.
    A `threshold` is the confidence that an open bridge needs to be kept.

    Examples
    --------
    >>> bridge = Bridge(np.array([[5.0, 10], [5, 30]]), 20, "end-to-end", 0.6, 3)
    >>> review = Review({bridge: "open"})
    >>> review.in_doubt(0.5) == [bridge], review.changed({bridge: "rejected"}).kept(0.5).tolist()
    (True, [False])
    """

    def __init__(self, verdicts: Mapping[Bridge, str], effects: Mapping[Bridge, float] | None = None) -> None:
        self._verdicts, self.effects = dict(verdicts), effects or {}
        self.bridges = list(self._verdicts)
        self.verdicts = np.array(list(self._verdicts.values()), str)
        self.confidences = np.array([bridge.confidence for bridge in self.bridges], float)
        self._chances = chances_of(self.bridges)

    def __getitem__(self, bridge: Bridge) -> str:
        return self._verdicts[bridge]

    def __iter__(self) -> Iterator[Bridge]:
        return iter(self._verdicts)

    def __len__(self) -> int:
        return len(self._verdicts)

    @property
    def judged(self) -> dict[Bridge, str]:
        """The verdicts that the user has given."""
        return {bridge: verdict for bridge, verdict in self._verdicts.items() if verdict != OPEN}

    def kept(self, threshold: float) -> np.ndarray:
        """Which bridges are to be painted."""
        return are_kept(self.verdicts, self._chances, threshold)

    def shown(self, threshold: float) -> np.ndarray:
        """Which bridges can be seen: a rejected one stays in sight, so that it can be taken back."""
        return (self.verdicts != OPEN) | ~(self._chances < threshold)

    def stake(self, bridge: Bridge) -> float:
        """How much of the network one should expect this bridge to connect wrongly, in pixels."""
        return (1 - bridge.confidence) * self.effects.get(bridge, LARGEST_EFFECT)

    def rank(self, bridge: Bridge) -> tuple[float, ...]:
        """Sorts the highest stake first."""
        return -self.stake(bridge), *bridge.plane, *bridge.ends.ravel().tolist()

    def in_doubt(self, threshold: float) -> list[Bridge]:
        """The kept bridges and the proposed cuts whose verdict is missing and matters, by their `rank`."""
        unsure = (self.verdicts == OPEN) & self.shown(threshold) & (self.confidences < SURE)
        return sorted((one for one in self.select(unsure) if self.stake(one) >= LEAST_STAKE), key=self.rank)

    def select(self, chosen: np.ndarray) -> list[Bridge]:
        """The bridges where `chosen` is true."""
        return list(compress(self.bridges, chosen.tolist()))

    def changed(self, changes: Changes) -> "Review":
        """A review with these changes made."""
        verdicts = self._verdicts.copy()
        for bridge, verdict in changes.items():
            if verdict is None:
                verdicts.pop(bridge, None)
            else:
                verdicts[bridge] = verdict
        return Review(verdicts, self.effects)

    def judging(self, bridges: Iterable[Bridge], keep: bool) -> Changes:
        """The changes that accept or reject these bridges."""
        return {one: (ADDED if self[one] == ADDED else ACCEPTED) if keep else REJECTED for one in bridges}

    def adding(self, bridge: Bridge) -> Changes:
        """The changes that add a bridge of the user's. It overrules the found ones with its ends."""
        ends = _Ends(self.bridges)
        replaced = dict.fromkeys(self.select(ends.same_as(bridge) & (self.verdicts != ADDED)))
        rivals = self.select(ends.rivals_of(bridge) & (self.verdicts == OPEN))
        return {**dict.fromkeys(rivals, REJECTED), **replaced, bridge: ADDED}

    def updated(self, proposals: Sequence[Bridge], searched: Callable[[Bridge], bool]) -> "Review":
        """The review after a new search, whose proposals replace the open bridges that it `searched`.

        A bridge with a verdict stays as it is, and is not proposed again. If it is kept and the search
        has found other bridges for its ends, those are dropped.
        """
        ends, fresh = _Ends(proposals), np.ones(len(proposals), bool)
        stay = {
            bridge: verdict for bridge, verdict in self.items() if verdict != OPEN or not searched(bridge)
        }
        for bridge, verdict in stay.items():
            if verdict != OPEN:
                same = ends.same_as(bridge)
                fresh &= ~(same if same.any() or verdict == REJECTED else ends.rivals_of(bridge))
        return Review(dict.fromkeys(compress(proposals, fresh), OPEN) | stay, self.effects)


class _Ends:
    """The ends of many bridges, to compare with those of one."""

    def __init__(self, bridges: Sequence[Bridge]) -> None:
        vertices = np.array([bridge.curve[[0, -1, 1, -2]] for bridge in bridges] or np.empty((0, 4, 1)))
        self.positions, self.steps = vertices[:, :2], vertices[:, 2:] - vertices[:, :2]
        # The last end of any other kind lies on a side, which has room for many bridges.
        self.free = np.array([(True, one.kind in (KINDS[0], TRACED)) for one in bridges], bool).reshape(-1, 2)
        # A cut is no rival of a bridge in the same place, so it counts as in another plane.
        self.planes = np.array([(*bridge.plane, bridge.kind == CUT) for bridge in bridges], int)

    def same_as(self, bridge: Bridge) -> np.ndarray:
        """Which bridges join the same two places."""
        one = _Ends([bridge])
        slides = ~(self.free[:, :, None] & one.free[:, None])
        near = self._distances(one) <= NEAR + SLIDE * bridge.length * slides
        return (near[:, 0, 0] & near[:, 1, 1]) | (near[:, 0, 1] & near[:, 1, 0])

    def rivals_of(self, bridge: Bridge) -> np.ndarray:
        """Which bridges leave one of its free ends. A dot has two, which face opposite ways."""
        one = _Ends([bridge])
        facing = (self.steps[:, :, None] * one.steps[:, None]).sum(axis=-1) > 0
        alike = self.free[:, :, None] & one.free[:, None] & facing
        return (alike & (self._distances(one) <= NEAR)).any(axis=(1, 2))

    def _distances(self, one: "_Ends") -> np.ndarray:
        """From each end here to each end of `one`, of shape (n, 2, 2). Other planes are infinitely far."""
        distances = np.linalg.norm(self.positions[:, :, None] - one.positions[:, None], axis=-1)
        if len(distances):
            distances[(self.planes != one.planes).any(axis=1)] = np.inf
        return distances
