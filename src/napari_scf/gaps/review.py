"""Bridges with the user's verdicts, and the rules by which those carry over to a new search."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from ..contours.bridge import KINDS, Bridge
from ..core import checks

VERDICTS = ("open", "accepted", "rejected", "added")
OPEN, ACCEPTED, REJECTED, ADDED = VERDICTS
SURE = 0.9  # Stepping passes over bridges that are at least this confident.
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


def are_kept(verdicts: np.ndarray, confidences: np.ndarray, threshold: float) -> np.ndarray:
    """Which bridges are drawn. The threshold decides only where the verdict is open."""
    return np.where(verdicts == "open", confidences >= threshold, verdicts != "rejected")


class Review(Mapping[Bridge, str]):
    """The verdict on each bridge. It never changes, so layers, their copies and jobs can share it."""

    def __init__(self, verdicts: Mapping[Bridge, str]) -> None:
        self._verdicts = dict(verdicts)
        self.bridges = list(self._verdicts)
        self.verdicts = np.array(list(self._verdicts.values()), str)
        self.confidences = np.array([bridge.confidence for bridge in self.bridges], float)

    def __getitem__(self, bridge: Bridge) -> str:
        return self._verdicts[bridge]

    def __iter__(self) -> Iterator[Bridge]:
        return iter(self._verdicts)

    def __len__(self) -> int:
        return len(self._verdicts)

    def kept(self, threshold: float) -> np.ndarray:
        """Which bridges Apply paints."""
        return are_kept(self.verdicts, self.confidences, threshold)

    def shown(self, threshold: float) -> np.ndarray:
        """Which bridges can be seen: a rejected one stays in sight, so that it can be taken back."""
        return (self.verdicts != OPEN) | (self.confidences >= threshold)

    def doubtful(self, threshold: float) -> np.ndarray:
        """Which bridges are kept with neither a verdict nor much confidence."""
        return (self.verdicts == OPEN) & (self.confidences >= threshold) & (self.confidences < SURE)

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
        return Review(verdicts)

    def adding(self, bridge: Bridge) -> Changes:
        """The changes that add a bridge of the user's. It overrules the open ones that leave its ends."""
        ends = _Ends(self.bridges)
        replaced = dict.fromkeys(self.select(ends.same_as(bridge)))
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
        return Review(dict.fromkeys(compress(proposals, fresh), OPEN) | stay)


def rank(bridge: Bridge) -> tuple[float, ...]:
    """Orders bridges for stepping: plane by plane, the least confident first."""
    return *bridge.plane, bridge.confidence, *bridge.curve[0].tolist(), *bridge.curve[-1].tolist()


class _Ends:
    """The ends of many bridges, to compare with those of one."""

    def __init__(self, bridges: Sequence[Bridge]) -> None:
        vertices = np.reshape([bridge.curve[[0, -1, 1, -2]] for bridge in bridges], (-1, 4, 2))
        self.positions, self.steps = vertices[:, :2], vertices[:, 2:] - vertices[:, :2]
        # The last end of any other kind lies on a side, which has room for many bridges.
        self.free = np.array([(True, bridge.kind == KINDS[0]) for bridge in bridges], bool).reshape(-1, 2)
        self.planes = np.array([bridge.plane for bridge in bridges], int)

    def same_as(self, bridge: Bridge) -> np.ndarray:
        """Which bridges join the same two places."""
        one = _Ends([bridge])
        slides = ~(self.free[:, :, None] & one.free[:, None])
        near = self._distances(one) <= NEAR + SLIDE * bridge.length * slides
        return (near[:, 0, 0] & near[:, 1, 1]) | (near[:, 0, 1] & near[:, 1, 0])

    def rivals_of(self, bridge: Bridge) -> np.ndarray:
        """Which bridges leave one of its free ends. A dot has two, which face opposite ways."""
        one = _Ends([bridge])
        alike = self.free[:, :, None] & one.free[:, None] & (self.steps @ one.steps[0].T > 0)
        return (alike & (self._distances(one) <= NEAR)).any(axis=(1, 2))

    def _distances(self, one: "_Ends") -> np.ndarray:
        """From each end here to each end of `one`, of shape (n, 2, 2). Other planes are infinitely far."""
        distances = np.linalg.norm(self.positions[:, :, None] - one.positions[:, None], axis=-1)
        if len(distances):
            distances[(self.planes != one.planes).any(axis=1)] = np.inf
        return distances
