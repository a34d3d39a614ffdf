"""The walk's likeliest routes through evidence, by Dijkstra's search over places and headings.

Each block of cells has one node, which lies on the crest of the evidence. A walk is a chain of chords between
nodes, so its turns are exact, where steps on a grid would zigzag. Costs are negative log likelihoods.
"""

import copy
import heapq
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ..core.compiled import compiled, helper
from ..core.vectors import length

BLOCK = 3  # cells along a block: the width of a centre line's evidence
REACH = {2: 3.2, 3: 1.8}  # blocks along the longest chord
RIVALRY = 5.0  # A route that costs this much more than the best is under 1% as likely, and is left out.
SURE = 0.7  # Evidence above this is all alike, so that a brighter neighbour is no better.
_UNSEEN = 0.02  # the chance that a curve leaves no evidence
_GRAIN = 4  # cells along a curve that count as one observation
_SHARED = 0.25  # Two curves that cross, each between two orientations, leave this much to each orientation.
_ASKEW = 0.4  # Evidence of another orientation still counts this much, since a curve may pass under it.
_TAIL = 4.0  # Turns have Student's distribution, so that a fork or a corner is rare but possible.


@dataclass(frozen=True)
class Terrain:
    """The evidence in a window, and its (*blocks, axes) `nodes`. All places are in cells from its corner."""

    seen: np.ndarray  # the network's chance of a centre line
    centre: np.ndarray  # the same, with what else the picture hints at
    brightness: np.ndarray  # of the curves over their background, or of a mask
    orientations: np.ndarray  # (rows / 2, columns / 2, orientations), and empty in a volume
    nodes: np.ndarray

    def node_at(self, place: np.ndarray) -> int:
        """The number of the node in the block that holds a place."""
        return int(np.ravel_multi_index(((place + 0.5) // BLOCK).astype(int), self.nodes.shape[:-1], "clip"))


def crests(centre: np.ndarray) -> np.ndarray:
    """The node of each block: where its evidence peaks, or its middle. `centre` has a rim of one cell."""
    axes, inner = centre.ndim, centre[(slice(1, -1),) * centre.ndim]
    blocks, corners = [size // BLOCK for size in inner.shape], np.array(list(np.ndindex((BLOCK,) * axes)))
    split = inner.reshape([size for count in blocks for size in (count, BLOCK)])
    values = split.transpose(*range(0, 2 * axes, 2), *range(1, 2 * axes, 2)).reshape(*blocks, -1)
    best = (values - np.float32(_UNSEEN / 2 * length(corners - BLOCK // 2))).argmax(axis=-1)
    peaks = np.moveaxis(np.indices(blocks), 0, -1) * BLOCK + corners[best]
    beside = np.moveaxis(peaks, -1, 0)[..., None] + 1  # in `centre`, with a last axis for each direction
    steps = np.eye(axes, dtype=int).reshape(axes, *[1] * axes, axes)
    before, after = centre[*beside - steps], centre[*beside + steps]
    # Across a Gaussian band, the slope of the logarithm gives the way to its crest.
    shifts = 0.75 * np.log((after + _UNSEEN) / (before + _UNSEEN))
    return np.asarray(peaks + shifts.clip(-1, 1), np.float32)


class Routes:
    """The likeliest routes from one node. The search goes only as far as it is asked to, and can go on.

    `sigma2` and `tau` are the walk's, in cells. A `heading` is the one that it arrives with.
    """

    def __init__(
        self, terrain: Terrain, start: int, sigma2: float, tau: float, heading: ArrayLike | None = None
    ) -> None:
        self.terrain, self.start, self._walk = terrain, start, (sigma2, tau)
        blocks = terrain.nodes.shape[:-1]
        self.places = terrain.nodes.reshape(-1, len(blocks))
        # The kernel takes a plane for a volume of one slice.
        self._lacking = 3 - len(blocks)
        self._blocks, self._offsets = np.array((1,) * self._lacking + blocks), _offsets(len(blocks))
        self._strides = self._offsets @ [self._blocks[1] * self._blocks[2], self._blocks[2], 1]
        self._places = np.pad(self.places, ((0, 0), (self._lacking, 0)))
        # The cost of each chord from each node, or 0 until it is needed.
        self._chords = np.zeros((len(self.places), len(self._offsets)), np.float32)
        self._heading = np.zeros(3, np.float32)  # as a chord
        self._heading[self._lacking :] = 0 if heading is None else np.multiply(heading, 3 * BLOCK)
        self._front, self._level = self._new_front(), 0.0

    def with_sigma2(self, sigma2: float) -> "Routes":
        """Those of another walk. The two share the costs of their chords."""
        other = copy.copy(self)
        other._walk, other._front, other._level = (sigma2, self._walk[1]), self._new_front(), 0.0
        return other

    def reaches(self, stop: int, most: float = np.inf) -> bool:
        """Whether a route to a node costs at most this. The search goes on until its rivals are known."""
        front, least = self._front, self._front[2]
        if self._level < min(least[stop], most) + RIVALRY:
            self._level = self._spread(front, self.start, self._heading, self._level, stop, most + RIVALRY)
        return bool(least[stop] <= most)

    def to(self, stop: int) -> np.ndarray:
        """The places along the likeliest route to a node."""
        self.reaches(stop)
        _, earlier, _, arrivals = self._front
        nodes, chord = [stop], arrivals[stop]
        while chord >= 0:
            nodes.append(chord // len(self._offsets))
            chord = earlier[chord]
        return self.places[nodes[::-1]].astype(float)

    def rivals(self, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The completion field: the ends of chords, and the best route's odds through each, up to 1."""
        self.reaches(stop)
        (onward, _, least, _), back = self._front, self._new_front()
        self._spread(back, stop, 0 * self._heading, 0.0, self.start, least[stop] + RIVALRY, least)
        count, reached = len(self._offsets), np.flatnonzero(back[2] < np.inf)
        rows, steps = np.nonzero(back[0].reshape(-1, count)[reached])
        last, first = reached[rows], reached[rows] + self._strides[steps]
        there = onward[first * count + count - 1 - steps]  # The offsets in reverse order are their opposites.
        excess = there + back[0][last * count + steps] - self._chords[last, steps] - least[stop]
        kept = (there > 0) & (excess < RIVALRY)
        return self.places[np.c_[first, last][kept]], np.exp(-excess[kept].clip(0))

    def _new_front(self) -> tuple[np.ndarray, ...]:
        """For each chord, its best route's cost (0 if none) and the chord before. For each node, the same."""
        by_chord = np.zeros(self._chords.size, np.float32), np.empty(self._chords.size, np.int32)
        by_node = np.full(len(self.places), np.inf, np.float32), np.full(len(self.places), -1, np.int32)
        return *by_chord, *by_node

    def _spread(
        self,
        front: tuple[np.ndarray, ...],
        start: int,
        heading: np.ndarray,
        level: float,
        stop: int,
        most: float,
        rest: np.ndarray | None = None,
    ) -> float:
        centre = self.terrain.centre[(None,) * self._lacking]
        ground = centre, self.terrain.orientations, self._places, self._blocks, self._offsets, self._strides
        rest = np.empty(0, np.float32) if rest is None else rest
        waiting = np.flatnonzero(front[0] >= level) if level else np.empty(0, np.int64)
        search = front, waiting, start, heading, stop, rest, float(most)
        return _spread(ground, self._chords, *self._walk, *search)


@cache
def _offsets(dimensions: int) -> np.ndarray:
    """From a block to those that its chords lead to, along three axes."""
    reach = int(REACH[dimensions])
    offsets = np.array(list(np.ndindex((2 * reach + 1,) * dimensions))) - reach
    offsets = offsets[offsets.any(axis=1) & (length(offsets) <= REACH[dimensions])]
    return np.pad(offsets, ((0, 0), (3 - dimensions, 0)))


@compiled()
def _spread(ground, chords, sigma2, tau, front, waiting, start, heading, stop, rest, most):  # type: ignore[no-untyped-def]
    """Go on from the `waiting` chords until `stop` has no more rivals, or up to `most`. Return the cost.

    Given the least cost of the `rest` from each node, a route that cannot keep within `most` is dropped.
    """
    places, strides, count = ground[2], ground[5], len(ground[5])
    costs, earlier, least, arrivals = front
    heap = [(costs[chord], chord) for chord in waiting]
    if least[start] > 0:
        heap.append((np.float32(0), -1))
    heapq.heapify(heap)
    while heap:
        cost, chord = heapq.heappop(heap)
        if cost > min(least[stop] + RIVALRY, most):
            return cost
        node, step = start, (heading[0], heading[1], heading[2])
        if chord >= 0:
            if cost > costs[chord]:
                continue
            node = chord // count + strides[chord % count]
            step = _step(places, chord // count, node)
        if cost < least[node]:
            least[node], arrivals[node] = cost, chord
        elif cost > least[node] + 1 + _turn(_step(places, arrivals[node] // count, node), step, sigma2):
            continue  # It is cheaper to come the best way, and turn here.
        if chords[node, 0] == 0:
            _chord_costs(ground, tau, node, chords[node])
        for way in range(count):
            onward, total = node * count + way, cost + chords[node, way]
            known = costs[onward] or np.inf
            if total < known and (len(rest) == 0 or total + rest[node + strides[way]] <= most):
                total = np.float32(total + _turn(step, _step(places, node, node + strides[way]), sigma2))
                if total < known:
                    costs[onward], earlier[onward] = total, chord
                    heapq.heappush(heap, (total, onward))
    return np.inf


@helper(inline="always")
def _step(places, first, last):  # type: ignore[no-untyped-def]
    dz, dy = places[last, 0] - places[first, 0], places[last, 1] - places[first, 1]
    return dz, dy, places[last, 2] - places[first, 2]


@helper(inline="always")
def _turn(one, other, sigma2):  # type: ignore[no-untyped-def]
    """The cost of the turn between two chords."""
    first = np.sqrt(one[0] * one[0] + one[1] * one[1] + one[2] * one[2])
    second = np.sqrt(other[0] * other[0] + other[1] * other[1] + other[2] * other[2])
    if first * second == 0:
        return 0.0
    cosine = (one[0] * other[0] + one[1] * other[1] + one[2] * other[2]) / (first * second)
    return _TAIL * np.log(1 + max(2 - 2 * cosine, 0) / (_TAIL * sigma2 * (first + second)))


@helper()
def _chord_costs(ground, tau, node, costs):  # type: ignore[no-untyped-def]
    """Fill in the cost of each chord from a node: the walk's decay, and the lack of evidence along it."""
    centre, orientations, places, blocks, offsets, strides = ground
    block = node // (blocks[1] * blocks[2]), node // blocks[2] % blocks[1], node % blocks[2]
    bins = orientations.shape[2]
    for way in range(len(offsets)):
        costs[way], inside = np.inf, True
        for axis in range(3):
            inside &= 0 <= block[axis] + offsets[way, axis] < blocks[axis]
        if not inside:
            continue
        dz, dy, dx = _step(places, node, node + strides[way])
        span = max(np.sqrt(dz * dz + dy * dy + dx * dx), 0.5)
        angle, samples, likelihood = np.arctan2(dy, dx) / np.pi % 1 * bins, int(span / 1.5) + 1, 1.0
        for sample in range(samples):
            along = (sample + 0.5) / samples
            z = min(max(places[node, 0] + along * dz, 0), centre.shape[0] - 1)
            y = min(max(places[node, 1] + along * dy, 0), centre.shape[1] - 1.001)
            x = min(max(places[node, 2] + along * dx, 0), centre.shape[2] - 1.001)
            row, column, chance = int(y), int(x), 0.0
            for plane in range(int(z), int(np.ceil(z)) + 1):
                for down in range(2):
                    left, right = centre[plane, row + down, column], centre[plane, row + down, column + 1]
                    nearness = (1 - abs(z - plane)) * (1 - abs(y - row - down))
                    chance += nearness * (left + (x - column) * (right - left))
            chance = min(chance / SURE, 1)
            if bins:
                shares = orientations[int(y + 0.5) // 2, int(x + 0.5) // 2]
                below, above = shares[int(angle) % bins], shares[(int(angle) + 1) % bins]
                share = below * (1 - angle % 1) + above * (angle % 1)
                chance *= min(max(share / _SHARED, _ASKEW), 1)
            likelihood *= _UNSEEN + (1 - _UNSEEN) * chance
        costs[way] = span * (1 / tau - np.log(likelihood) / (samples * _GRAIN))
