"""The joins worth weighing: from each tip to the ends, the sides and the border ahead of it."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from ..contours.likelihood import Join, join_steps, paths_of_steps
from ..core.compiled import compiled
from ..core.rows import Rows
from ..core.vectors import dot, length, unit
from ..skeleton.graph import MOST_NODES, distance, search, ways_round
from ..skeleton.thinning import THICKEST
from .curves import Curves

POINTS = 17  # on each path
ANY_HEADING = 1.75  # radians of uncertainty
_LOOKS = (
    (0, 4),
    (2.5, 8),
    (7, 3),
)  # A tip seeks partners around points ahead: how far in scales, and how many.
_SIDES = 4  # candidates for each tip
_SIDE_REACH = 0.7  # of the reach. A side has no heading to vouch for a long bridge.
_FURTHEST_ROUND = 3  # reaches; a longer way round counts as none
_BATCH = 1024  # tips at a time, to bound the memory
_PARALLEL = 0.97  # cosine, about 15°
_ARC = 5  # px; a trail that has turned as much as the gap would over this length is an arc, not a leg
_HOOK = 8  # scales
_KINK = 0.85  # cosine of the least turn that may be a corner, about 30°


@dataclass(frozen=True)
class Candidates(Rows):
    """One row for each possible bridge."""

    first: np.ndarray  # index of the end that it leaves
    second: np.ndarray  # index of the end that it reaches, or -1
    nodes: np.ndarray  # the skeleton's node where it arrives, or -1 on the border
    stops: np.ndarray  # the point where it arrives
    kinks: np.ndarray  # the point where it turns a corner, or NaN if it is smooth
    ways: np.ndarray  # the way round along the lines, or infinity

    @property
    def kinked(self) -> np.ndarray:
        return ~np.isnan(self.kinks[:, 0])

    def offsets(self, curves: Curves) -> np.ndarray:
        """From where each leaves to where it arrives."""
        return self.stops - curves.ends.positions[self.first]

    def far_widths(self, curves: Curves) -> np.ndarray:
        """The width of what each arrives at."""
        ends, sides = curves.ends.widths, curves.skeleton.widths[self.nodes]
        return np.where(
            self.second >= 0, ends[self.second], np.where(self.nodes >= 0, sides, ends[self.first])
        )

    def widths(self, curves: Curves) -> np.ndarray:
        """The width of each bridge. It is that of the thinner end, or a little more between two tips."""
        near, far = curves.ends.widths[self.first], self.far_widths(curves)
        thinner, to_tip = np.minimum(near, far), (self.second >= 0) & curves.ends.free[self.second]
        return thinner + to_tip * np.minimum(np.abs(near - far), thinner) / 4

    def walks(self, curves: Curves) -> Join:
        """The random walk along each. It may reach a side at any heading."""
        ends, offsets, paired = curves.ends, self.offsets(curves), self.second >= 0
        return join_steps(
            offsets,
            ends.steps[self.first],
            np.where(paired[:, None], -ends.steps[self.second], unit(offsets)),
            curves.sigma2,
            0.7 + (ends.widths[self.first] + self.far_widths(curves)) / 20,
            ends.sds[self.first],
            np.where(paired, ends.sds[self.second], ANY_HEADING),
        )

    def paths(self, curves: Curves) -> np.ndarray:
        """Each one's most likely path: a smooth one, or two straight legs."""
        walks, starts, kinked = self.walks(curves), curves.ends.positions[self.first], self.kinked
        paths = starts[:, None] + paths_of_steps(self.offsets(curves), walks.leaving, walks.arriving, POINTS)
        along = np.linspace(-1, 1, POINTS)[:, None]
        legs = np.where(along < 0, starts[kinked, None], self.stops[kinked, None])
        paths[kinked] = legs + (1 - np.abs(along)) * (self.kinks[kinked, None] - legs)
        return paths


def sources(curves: Curves) -> np.ndarray:
    """Which ends a bridge may leave: the tips, and the corners of earlier bridges."""
    return curves.ends.free | (curves.certainties[curves.ends.nodes] < 1)


def list_candidates(curves: Curves, tips: np.ndarray, reach: float) -> Candidates:
    """The candidates that leave some of the `sources`, in the order of those."""
    ends, skeleton = curves.ends, curves.skeleton
    found = Candidates.joined(
        [_to_ends(curves, tips, reach), _to_sides(curves, tips, reach), _to_border(curves, tips)]
    )
    found = found[np.argsort(found.first, kind="stable")]
    offsets = found.offsets(curves)
    inside = curves.bitmap.run(ends.positions[found.first], unit(offsets), reach, inside=True)
    found = found[(inside < length(offsets)) & (length(offsets) <= reach)]
    starts = ends.nodes[found.first]
    found.ways[:] = ways_round(*skeleton.links, starts, found.nodes, _FURTHEST_ROUND * float(reach))
    # A bridge that is hardly shorter than the way round joins nothing.
    direct = length(skeleton.points[found.nodes] - skeleton.points[starts])
    return found[found.ways > 1.7 * direct + ends.widths[found.first] + 3]


def tangents(curves: Curves, nodes: np.ndarray) -> np.ndarray:
    """The direction of the line at each node, to either side."""
    skeleton, (starts, others, _) = curves.skeleton, curves.skeleton.links
    if not len(others):
        return np.zeros((len(nodes), skeleton.points.shape[1]))
    reached = []
    for side in (starts[nodes], starts[nodes + 1] - 1):
        previous, here = nodes, others[side % len(others)]
        for _ in range(round(curves.scale / 2)):
            onward = others[(starts[here] + (others[starts[here] % len(others)] == previous)) % len(others)]
            previous, here = here, np.where(skeleton.degrees[here] == 2, onward, here)
        reached.append(skeleton.points[here])
    return unit(reached[0] - reached[1]) * (skeleton.degrees[nodes] > 1)[:, None]


def _plain(first: np.ndarray, second: np.ndarray, nodes: np.ndarray, stops: np.ndarray) -> Candidates:
    return Candidates(first, second, nodes, stops, np.full(stops.shape, np.nan), np.full(len(first), np.inf))


def _to_ends(curves: Curves, tips: np.ndarray, reach: float) -> Candidates:
    """Each tip with the ends around it and ahead of it, smoothly and, where their rays meet, by a corner."""
    ends, tree = curves.ends, KDTree(curves.ends.positions, balanced_tree=False)
    looks = [(ahead * curves.scale, count) for ahead, count in _LOOKS]
    looks += [(ahead, 1) for ahead in np.arange(12, 0.9 * reach / curves.scale, 4) * curves.scale]
    near = np.hstack(
        [
            tree.query(
                ends.positions[tips] + ahead * ends.steps[tips],
                np.arange(count) + 1,
                distance_upper_bound=reach,
            )[1]
            for ahead, count in looks
        ]
    )
    tip, rank = np.nonzero(near < len(ends))
    first, second = tips[tip], near[tip, rank]
    # Two tips may list each other. The one with the surer heading comes first.
    swap = sources(curves)[second] & (
        ends.sds[second] + 1e-9 * (second - first) / len(ends) < ends.sds[first]
    )
    first, second = np.divmod(
        np.unique(np.where(swap, second * len(ends) + first, first * len(ends) + second)), max(len(ends), 1)
    )
    found = _plain(first, second, ends.nodes[second], ends.positions[second])
    offsets, one, other = found.offsets(curves), ends.steps[first], ends.steps[second]
    gaps, turn = length(offsets), dot(one, other)
    ahead, back = dot(offsets, one), -dot(offsets, other)
    # Unless they almost touch, they must not both face away.
    facing = (ahead + back > -0.2 * gaps) | (gaps < 3 * curves.scale)
    legs = np.stack([ahead + turn * back, back + turn * ahead]) / np.maximum(1 - turn**2, 1e-9)
    meets = ends.positions[first] + legs[0, :, None] * one, found.stops + legs[1, :, None] * other
    kinked = (-turn < _KINK) & (legs.min(axis=0) > 0.15 * gaps) & (legs.max(axis=0) < 3 * gaps + 3)
    kinked &= (length(meets[0] - meets[1]) < 0.5 * gaps) & ends.free[second] & ends.free[first]
    kinked &= np.all(
        [
            (kink >= 0) & (kink <= (np.array(curves.bitmap.shape) - 1) * curves.bitmap.aspect)
            for kink in meets
        ],
        axis=(0, 2),
    )
    inwards = (
        unit(side * offsets - along[:, None] * step)
        for side, along, step in ((1, ahead, one), (-1, back, other))
    )
    bends = [
        dot(ends.steps[end] - ends.far_steps[end], inward)
        for end, inward in zip((first, second), inwards, strict=True)
    ]
    kinked &= np.minimum(*bends) * gaps < _ARC * np.arccos(np.clip(-turn, -1, 1))
    corners = found[kinked]
    corners.kinks[:] = np.mean(meets, axis=0)[kinked]
    # Hooks mislead, so tips that are near but do not face each other may also join straight.
    straight = found[
        (np.minimum(ahead, back) < 0.3 * gaps)
        & (gaps < _HOOK * curves.scale)
        & ends.free[first]
        & ends.free[second]
        & (gaps > curves.scale)
    ]
    straight.kinks[:] = straight.stops - straight.offsets(curves) / 2
    return found[facing] + corners + straight


def _to_sides(curves: Curves, tips: np.ndarray, reach: float) -> Candidates:
    """The likeliest few places where each tip meets the side of a line."""
    ends, skeleton, picks = curves.ends, curves.skeleton, []
    at_tip = np.zeros(len(skeleton), bool)  # To land there would repeat a pair of ends.
    at_tip[skeleton.trails(ends.nodes[skeleton.degrees[ends.nodes] < 2], 3)[0]] = True
    at_tip &= skeleton.degrees < 3
    for batch in np.array_split(tips, len(tips) // _BATCH + 1):
        some, radius = ends[batch], _SIDE_REACH * reach
        near = curves.tree.query_ball_point(
            some.positions + 0.3 * radius * some.steps, 0.7 * radius + curves.width, return_sorted=False
        )
        bounds = np.cumsum([0, *map(len, near)])
        nodes = np.fromiter(chain.from_iterable(near), np.int32, bounds[-1])
        lines = skeleton.points, skeleton.radii, curves.piece_of, at_tip
        aims = some.nodes, some.positions, some.steps, some.sds, some.widths
        picks.append(_best_sides(*skeleton.links, *lines, *aims, nodes, bounds, curves.sigma2, 1.5 * radius))
    tip, rank = np.nonzero((nodes := np.concatenate(picks)) >= 0)
    first, nodes = tips[tip], nodes[tip, rank]
    centres = skeleton.points[nodes]
    back = unit(ends.positions[first] - centres)
    depths = np.where(
        curves.certainties[nodes] < 1, 0, curves.bitmap.run(centres, back, 2 * THICKEST, inside=True)
    )
    apart = depths < length(ends.positions[first] - centres)
    stops = centres + back * np.where(apart, depths, 0)[:, None]
    # A curve that ends close beside another, which it has run along, does not turn aside into it.
    steps = ends.steps[first]
    beside = (np.abs(dot(steps, tangents(curves, nodes))) > _PARALLEL) & (-dot(steps, back) < _PARALLEL)
    beside &= (
        length(ends.positions[first] - centres) ** 2 * (1 - dot(steps, back) ** 2) < (1.3 * curves.scale) ** 2
    )
    apart &= ~(beside & (ends.stems[first] > 3 * curves.scale) & (curves.certainties[nodes] == 1))
    return _plain(first, np.full(len(first), -1), nodes, stops)[apart]


def _to_border(curves: Curves, tips: np.ndarray) -> Candidates:
    ends, none = curves.ends[tips], np.full(len(tips), -1)
    room = curves.bitmap.room(ends.positions, ends.steps)
    kept = (room > 0) & (room < 6 * curves.scale) & ends.free
    return _plain(tips, none, none, ends.positions + np.where(kept, room, 0)[:, None] * ends.steps)[kept]


@compiled()
def _best_sides(
    starts: np.ndarray,
    others: np.ndarray,
    lengths: np.ndarray,
    points: np.ndarray,
    radii: np.ndarray,
    piece_of: np.ndarray,
    at_tip: np.ndarray,
    tips: np.ndarray,
    positions: np.ndarray,
    steps: np.ndarray,
    sds: np.ndarray,
    widths: np.ndarray,
    near: np.ndarray,
    bounds: np.ndarray,
    sigma2: float,
    reach: float,
) -> np.ndarray:
    """Of the nodes `near` each tip: the likeliest, the nearest, the runner-up, and one of another piece."""
    picks = np.full((len(tips), _SIDES), -1)
    found, travelled = np.empty(MOST_NODES, np.int32), np.full(len(points), np.inf, np.float32)
    gaps, costs = np.empty(len(near)), np.empty(len(near))
    for i, tip in enumerate(tips):
        count = search(starts, others, lengths, tip, reach, found, travelled)
        for k in range(bounds[i], bounds[i + 1]):
            node, square, ahead = near[k], 1e-9, 0.0
            for axis in range(points.shape[1]):
                offset = points[node, axis] - positions[i, axis]
                square, ahead = square + offset**2, ahead + offset * steps[i, axis]
            far = np.sqrt(square)
            gaps[k] = max(far - radii[node], 0) + 1 + widths[i] / 2
            if at_tip[node] or travelled[node] < 1.5 * distance(points, tip, node) + widths[i] + 3:
                gaps[k] = np.inf
            variance = sds[i] ** 2 + sigma2 * far / 2 + (1 + widths[i] / 4) ** 2 / square
            costs[k] = (1 - ahead / far) / variance + 3 * np.log(gaps[k])
        for node in found[:count]:
            travelled[node] = np.inf
        for rank in range(_SIDES):
            best = np.inf
            for k in range(bounds[i], bounds[i + 1]):
                cost = gaps[k] + 0.01 * costs[k] if rank == 1 else costs[k]
                if cost < best and (rank < 3 or piece_of[near[k]] != piece_of[tip]):
                    # The next likeliest must lie elsewhere. The others are left out if they do not.
                    new = True
                    for pick in picks[i, :rank]:
                        new &= pick < 0 or distance(points, pick, near[k]) > 1.5 + gaps[k] / (
                            3 + 3 * (rank == 1)
                        )
                    if new or rank != 2:
                        best, picks[i, rank] = cost, near[k] if new else -1
    return picks
