"""The joins worth judging: the cheapest through the evidence, the walk's likeliest, and the shortest."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..contours.bridge import curve_length
from ..contours.likelihood import Join, join_steps, paths_of_steps
from ..core.rows import Rows
from ..core.vectors import dot, length, unit
from .curves import Curves
from .fronts import Fronts
from .sight import Sight

POINTS = 25  # on each path
ANY_HEADING = 1.75  # radians of uncertainty
BORDER, FREE = -1, -2  # in place of a node: the path stops at the image's border, or nowhere
EVIDENCE, WALK, STRAIGHT = range(3)  # what shaped a path
_NEAREST = 5  # tips that are tried around each point ahead of a tip
_PARTNERS = 3  # of those, the likeliest are kept
_MOST_BENDING = 40  # squared deviations from a straight walk
_FURTHEST_ROUND = 4  # times a path's length; a longer way round counts as none
WIDEST_LOOP = 40  # scales round a loop, up to which its size is measured
_CLOSE = 5  # scales within which two tips are tried whatever their headings, as at an open cusp
_AROUND = 24  # nodes around a tip or a dot, among which it looks for another piece
_UNSEEN = 3  # times the reach, at most, where pixels are hidden
_SHORTEST_BRANCH = 4  # cells
_BATCH = 5000  # paths at a time, to bound the memory


@dataclass(frozen=True)
class Candidates(Rows):
    """One row for each possible bridge. `nodes` and `tips` have a column for each of its ends."""

    paths: np.ndarray
    nodes: np.ndarray  # the skeleton's; the last may be BORDER or FREE
    tips: np.ndarray  # the row in `Curves.tips`, or -1
    shapes: np.ndarray  # EVIDENCE, WALK or STRAIGHT
    ways: np.ndarray  # the way round along the lines, or infinity
    covered: np.ndarray  # whether each point of the path lies on the mask or on a bridge
    unseen: np.ndarray  # the share of the path that is hidden

    @property
    def joined_nodes(self) -> np.ndarray:
        """The `nodes`, with the first one again where a path meets none."""
        return np.where(self.nodes < 0, self.nodes[:, :1], self.nodes)

    @property
    def chords(self) -> np.ndarray:
        return self.paths[:, -1] - self.paths[:, 0]

    @property
    def gaps(self) -> np.ndarray:
        """The distance between each one's ends, without what is hidden."""
        return length(self.chords) * (1 - self.unseen)

    @property
    def shares(self) -> np.ndarray:
        """Weights for a mean along each path, which leave out what is covered."""
        return (1.001 - self.covered) / (1.001 - self.covered).sum(axis=1, keepdims=True)

    @property
    def tangents(self) -> np.ndarray:
        return unit(np.gradient(self.paths, axis=1))

    def alignment(self, sight: Sight) -> np.ndarray:
        """1 where a path runs along the orientation that the network sees, and -1 where it runs across."""
        backwards = self.tangents[..., -2:] @ [-1j, 1]
        return ((sight.at(sight.courses, sight.rows(self.paths)) * backwards**2).real * self.shares).sum(
            axis=1
        )

    def between_sides(self, curves: Curves) -> np.ndarray:
        """Whether each has neither a tip nor a speck at an end."""
        return (self.tips < 0).all(axis=1) & curves.pieces.solid[self.nodes.clip(0)].all(axis=1)

    def end_widths(self, curves: Curves) -> np.ndarray:
        """The width of what each end meets."""
        widths = np.where(self.nodes >= 0, curves.skeleton.widths[self.nodes.clip(0)], curves.thin)
        widths[self.tips >= 0] = curves.tips.widths[self.tips[self.tips >= 0]]
        return np.where(self.nodes == BORDER, widths[:, ::-1], widths)

    def widths(self, curves: Curves) -> np.ndarray:
        """The width of each bridge. It is that of the thinner end, or a little more between two tips."""
        thinner, thicker = np.sort(self.end_widths(curves), axis=1).T
        thinner = np.where((self.tips < 0).all(axis=1), np.minimum(thinner, curves.width), thinner)
        return thinner + (self.tips >= 0).all(axis=1) * np.minimum(thicker - thinner, thinner) / 4

    def walks(self, curves: Curves) -> Join:
        return _walks(curves, self.chords, self.tips)


def list_candidates(curves: Curves, fronts: Fronts, reach: float) -> Candidates:
    """Those across gaps of at most `reach`."""
    sight, found = fronts.sight, _through_evidence(curves, fronts, reach)
    furthest = reach * (1 if sight.hidden is None else _UNSEEN)
    if len(curves.tips):
        found += _between_tips(curves, furthest) + _ahead_of_tips(curves, furthest)
    if len(curves.skeleton):
        found += _to_nearest_pieces(curves)
    unseen = sight.unseen(found.paths)
    found.unseen[:] = unseen.mean(axis=1)
    found = found[(found.gaps <= reach) & ~(unseen[:, -1] & (found.nodes[:, 1] == FREE))]
    longest = np.maximum(_FURTHEST_ROUND * length(found.chords), WIDEST_LOOP * curves.scale)
    found.ways[:] = curves.ways(found.nodes, longest)
    found = found[found.ways > curves.least_ways(found.nodes)]
    found.covered[:] = curves.covers(found.paths)
    # Between two curves that run side by side there is evidence too, but not of a curve across.
    rungs = found.between_sides(curves)
    rungs[rungs] = found[rungs].alignment(sight) < 0
    return found[~found.covered.all(axis=1) & ~rungs]


def _plain(paths: np.ndarray, nodes: np.ndarray, tips: np.ndarray, shape: int) -> Candidates:
    count, covered = len(paths), np.zeros(paths.shape[:2], bool)
    return Candidates(
        paths, nodes, tips, np.full(count, shape), np.full(count, np.inf), covered, np.zeros(count)
    )


def _through_evidence(curves: Curves, fronts: Fronts, reach: float) -> Candidates:
    """The cheapest meetings of fronts. In a picture, also free branches along strong evidence."""
    fronts.spread(curves)
    sight, found = fronts.sight, []
    for some in _batches(fronts.meetings()):
        trails = fronts.trails(some)
        paths = _smoothed(np.hstack([trails[:, 0, ::-1], trails[:, 1]]))
        found.append(_attached(curves, sight, paths, fronts.nodes[some]))
    for some in _batches(fronts.branch_ends()) if sight.guided else ():
        paths = _smoothed(fronts.trails(some)[:, ::-1], 0.9 * reach)
        nodes = np.column_stack([fronts.nodes[some], np.full(len(some), FREE)])
        found.append(
            _attached(curves, sight, paths, nodes)[curve_length(paths) >= _SHORTEST_BRANCH * sight.grid.zoom]
        )
    return Candidates.joined(found)


def _batches(cells: np.ndarray) -> list[np.ndarray]:
    return np.array_split(cells, len(cells) // _BATCH + 1)


def _smoothed(paths: np.ndarray, longest: float = np.inf) -> np.ndarray:
    """Polylines without their staircases, as `POINTS` even points along at most the `longest` length."""
    paths[:, 1:-1] = (paths[:, :-2] + 2 * paths[:, 1:-1] + paths[:, 2:]) / 4
    along = np.pad(length(np.diff(paths, axis=1)).cumsum(axis=1), ((0, 0), (1, 0)))
    places = np.minimum(along[:, -1:], longest) * np.linspace(0, 1, POINTS)
    after = (along[:, None, :-1] <= places[..., None]).sum(axis=-1)
    rows = np.arange(len(paths))[:, None]
    share = (places - along[rows, after - 1]) / np.maximum(along[rows, after] - along[rows, after - 1], 1e-9)
    return paths[rows, after - 1] + share[..., None] * (paths[rows, after] - paths[rows, after - 1])


def _attached(curves: Curves, sight: Sight, paths: np.ndarray, nodes: np.ndarray) -> Candidates:
    """Paths on the grid, with their ends moved to the mask's outline, or to a tip if they leave by one."""
    tips, ends, nodes = np.full(nodes.shape, -1), paths[:, [0, -1]], nodes.copy()
    held, zoom = nodes >= 0, sight.grid.zoom
    onward = unit(paths[:, [POINTS // 3, -1 - POINTS // 3]] - ends)
    # The last cell of the mask may lie a little inside its outline.
    ends[held] = curves.outline(nodes[held], (ends + zoom / 2 * onward)[held])
    if len(curves.tips):
        away, near = KDTree(curves.tips.positions).query(ends)
        same = curves.pieces.number[curves.tips.nodes[near]] == curves.pieces.number[nodes.clip(0)]
        at_tip = held & same & (away <= curves.tips.widths[near] / 2 + 1.5 * zoom)
        at_tip[:, 1] &= ~at_tip[:, 0] | (near[:, 0] != near[:, 1])
        tips[at_tip], nodes[at_tip], ends[at_tip] = (
            near[at_tip],
            curves.tips.nodes[near[at_tip]],
            curves.tips.positions[near[at_tip]],
        )
    # Each end takes the path along for a few cells.
    fading = np.linspace(0, 1, POINTS) * np.maximum(curve_length(paths) / (4 * zoom), 1)[:, None]
    pulls, moves = np.maximum(1 - fading, 0)[..., None], ends - paths[:, [0, -1]]
    paths = paths + pulls * moves[:, :1] + pulls[:, ::-1] * moves[:, 1:]
    backwards = (tips[:, 0] < 0) & (tips[:, 1] >= 0) | (curves.certainties[nodes[:, 0]] < 1) & held[:, 1]
    paths[backwards], nodes[backwards], tips[backwards] = (
        paths[backwards, ::-1],
        nodes[backwards, ::-1],
        tips[backwards, ::-1],
    )
    return _plain(paths, nodes, tips, EVIDENCE)


def _walks(curves: Curves, chords: np.ndarray, tips: np.ndarray) -> Join:
    """The random walk along each chord. It may leave and reach anything but a tip at any heading."""
    at_tip, rows = tips >= 0, tips[tips >= 0]
    tangents, sds, widths = (
        np.stack([unit(chords)] * 2, axis=1),
        np.full(tips.shape, ANY_HEADING),
        np.zeros(tips.shape),
    )
    tangents[at_tip] = curves.tips.tangents[rows] * np.broadcast_to([[1], [-1]], (*tips.shape, 1))[at_tip]
    sds[at_tip], widths[at_tip] = curves.tips.sds[rows], curves.tips.widths[rows]
    return join_steps(
        chords, tangents[:, 0], tangents[:, 1], curves.sigma2, 0.7 + widths.sum(axis=1) / 20, *sds.T
    )


def _walked(curves: Curves, tips: np.ndarray, stops: np.ndarray, nodes: np.ndarray) -> Candidates:
    """The walk's likeliest path from each of the first tips."""
    starts = curves.tips.positions[tips[:, 0]]
    walks = _walks(curves, stops - starts, tips)
    paths = starts[:, None] + paths_of_steps(stops - starts, walks.leaving, walks.arriving, POINTS)
    return _plain(paths, np.column_stack([curves.tips.nodes[tips[:, 0]], nodes]), tips, WALK)


def _between_tips(curves: Curves, reach: float) -> Candidates:
    """Each tip with the few that a walk from it is likeliest to reach."""
    tips, tree = curves.tips, KDTree(curves.tips.positions, balanced_tree=False)
    aheads = np.r_[0, np.arange(2, 0.9 * reach / curves.scale, 4)] * curves.scale
    looks = tips.positions[:, None] + aheads[:, None] * tips.tangents[:, None]
    near = tree.query(looks, np.arange(_NEAREST) + 1)[1].reshape(len(tips), -1)
    first, second = np.divmod(
        np.unique(near + np.arange(len(tips))[:, None] * (len(tips) + 1)), len(tips) + 1
    )
    pairs = np.column_stack([first, second])[(second < len(tips)) & (first != second)]
    chords = tips.positions[pairs[:, 1]] - tips.positions[pairs[:, 0]]
    walks = _walks(curves, chords, pairs)
    order = np.lexsort((walks.bending / 2 + walks.log_spread, pairs[:, 0]))
    likely = (walks.bending < _MOST_BENDING) | (length(chords) <= _CLOSE * curves.scale)
    order = order[(likely & (length(chords) <= reach))[order]]
    ranks = np.arange(len(order)) - np.searchsorted(pairs[order, 0], pairs[order, 0])
    pairs = np.unique(np.sort(pairs[order[ranks < _PARTNERS]], axis=1), axis=0)
    return _walked(curves, pairs, tips.positions[pairs[:, 1]], tips.nodes[pairs[:, 1]])


def _ahead_of_tips(curves: Curves, reach: float) -> Candidates:
    """Each tip with the first line that lies nearly straight ahead, and with the border if that is near."""
    tips, skeleton = curves.tips, curves.skeleton
    aheads = np.arange(0.5, reach / curves.scale, 0.7) * curves.scale
    away, near = curves.tree.query(tips.positions[:, None] + aheads[:, None] * tips.tangents[:, None])
    forward = dot(skeleton.points[near] - tips.positions[:, None], tips.tangents[:, None])
    hit = (away <= skeleton.radii[near] + 0.35 * curves.scale + 0.1 * aheads) & (forward > 0.3 * aheads)
    rows = np.flatnonzero(hit.any(axis=1))
    onto = tips.positions[rows] + tips.tangents[rows] * forward[rows, hit[rows].argmax(axis=1), None]
    nodes = curves.tree.query(onto)[1]
    rows, nodes = rows[skeleton.degrees[nodes] != 1], nodes[skeleton.degrees[nodes] != 1]
    room = curves.bitmap.room(tips.positions, tips.tangents)
    edge = np.flatnonzero((room > 0) & (room < 6 * curves.scale))
    stops = (
        curves.outline(nodes, tips.positions[rows]),
        (tips.positions + room.clip(0, reach)[:, None] * tips.tangents)[edge],
    )
    pairs = np.column_stack([np.r_[rows, edge], np.full(len(rows) + len(edge), -1)])
    return _walked(curves, pairs, np.concatenate(stops), np.r_[nodes, np.full(len(edge), BORDER)])


def _to_nearest_pieces(curves: Curves) -> Candidates:
    """Each tip and each dot with the nearest other piece. A threshold leaves crumbs that have no heading."""
    skeleton, number = curves.skeleton, curves.pieces.number
    ends = np.r_[curves.tips.nodes, np.flatnonzero(skeleton.degrees == 0)]
    near = curves.tree.query(skeleton.points[ends], np.arange(min(_AROUND, len(skeleton))) + 1)[1]
    foreign = number[near] != number[ends, None]
    nodes = np.column_stack([ends, near[np.arange(len(ends)), foreign.argmax(axis=1)]])[foreign.any(axis=1)]
    tip_of = np.full(len(skeleton), -1)
    tip_of[curves.tips.nodes] = np.arange(len(curves.tips))
    nodes = nodes[np.unique(np.sort(nodes) @ [len(skeleton), 1], return_index=True)[1]]
    nodes = np.where((tip_of[nodes[:, :1]] < 0) & (tip_of[nodes[:, 1:]] >= 0), nodes[:, ::-1], nodes)
    starts, stops = (curves.outline(nodes[:, end], skeleton.points[nodes[:, 1 - end]]) for end in (0, 1))
    return _plain(np.linspace(starts, stops, POINTS, axis=1), nodes, tip_of[nodes], STRAIGHT)
