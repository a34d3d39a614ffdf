"""The joins worth judging: cheapest paths through the evidence, and the walk's likeliest from tips."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..contours.bridge import curve_length
from ..contours.likelihood import Join, join_steps, paths_of_steps
from ..core.rows import Rows
from ..core.vectors import dot, length, unit
from ..skeleton.graph import ways_round
from .curves import Curves
from .sight import Sight

POINTS = 25  # on each path
ANY_HEADING = 1.75  # radians of uncertainty
BORDER, FREE = -1, -2  # in place of a node: the path stops at the image's border, or nowhere
_NEAREST = 5  # tips that are tried around each point ahead of a tip
_PARTNERS = 3  # of those, the likeliest are kept
_MOST_BENDING = 40  # squared deviations from a straight walk
_FURTHEST_ROUND = 4  # times a path's length; a longer way round counts as none
WIDEST_LOOP = 40  # scales round a loop, up to which its size is measured
_CLOSE = 3  # scales within which two tips are tried whatever their headings, as at an open cusp
_START = 3  # steps through a cell of the mask that it costs to start there
_UNSEEN = 3  # times the reach, at most, where pixels are hidden
_BRANCH_EVIDENCE = 0.35  # A free branch goes on while its evidence is above this on the whole.
_BRANCH_GAIN = 1.2  # the least that it gathers above that
_SHORTEST_BRANCH = 4  # cells
_BATCH = 5000  # paths at a time, to bound the memory


@dataclass(frozen=True)
class Candidates(Rows):
    """One row for each possible bridge. `nodes` and `tips` have a column for each of its ends."""

    paths: np.ndarray
    nodes: np.ndarray  # the skeleton's; the last may be BORDER or FREE
    tips: np.ndarray  # the row in `Curves.tips`, or -1
    walked: np.ndarray  # whether the path is the walk's, not the evidence's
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


def list_candidates(curves: Curves, sight: Sight, reach: float) -> Candidates:
    """Those across gaps of at most `reach`."""
    furthest = reach * (1 if sight.hidden is None else _UNSEEN)
    found = Candidates.joined([_through_evidence(curves, *slab, reach) for slab in sight.slabs(reach / 2)])
    if len(curves.tips):
        found += _between_tips(curves, furthest) + _ahead_of_tips(curves, furthest)
    unseen = sight.unseen(found.paths)
    found.unseen[:] = unseen.mean(axis=1)
    found = found[(found.gaps <= reach) & ~(unseen[:, -1] & (found.nodes[:, 1] == FREE))]
    found.ways[:] = _ways(
        curves, found.nodes, np.maximum(_FURTHEST_ROUND * length(found.chords), WIDEST_LOOP * curves.scale)
    )
    found = found[found.ways > _least_way(curves, found.nodes)]
    found.covered[:] = curves.covers(found.paths)
    # Between two curves that run side by side there is evidence too, but not of a curve across.
    return found[~found.covered.all(axis=1) & ~(found.between_sides(curves) & (found.alignment(sight) < 0))]


def _ways(curves: Curves, nodes: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """The way along the lines between each two nodes, if it is within about its limit."""
    ways, number = np.full(len(nodes), np.inf), curves.pieces.number
    doublings = np.ceil(np.log2(limits))
    together = (nodes[:, 1] >= 0) & (number[nodes[:, 0]] == number[nodes[:, 1].clip(0)])
    for doubling in np.unique(doublings[together]):
        rows = np.flatnonzero(together & (doublings == doubling))
        rows = rows[np.argsort(nodes[rows, 0], kind="stable")]
        ways[rows] = ways_round(
            *curves.skeleton.links, *nodes[rows].T.astype(np.int64, order="C"), 2.0**doubling
        )
    return np.where(ways <= limits, ways, np.inf)


def _least_way(curves: Curves, nodes: np.ndarray) -> np.ndarray:
    """A bridge that is hardly shorter than the way round joins nothing."""
    points, radii = curves.skeleton.points[nodes.clip(0)], curves.skeleton.radii[nodes.clip(0)]
    return 1.7 * length(points[:, 0] - points[:, 1]) + radii.sum(axis=1) + curves.scale


def _plain(paths: np.ndarray, nodes: np.ndarray, tips: np.ndarray, walked: bool) -> Candidates:
    count, covered = len(paths), np.zeros(paths.shape[:2], bool)
    return Candidates(
        paths, nodes, tips, np.full(count, walked), np.full(count, np.inf), covered, np.zeros(count)
    )


def _through_evidence(curves: Curves, sight: Sight, own: np.ndarray, reach: float) -> Candidates:
    """Spread from the mask through the evidence. Where two fronts meet, the cheapest meeting is a candidate.

    In a picture, a front that runs far along strong evidence and meets nothing is a free branch. Only
    the meetings and the ends in the `own` rows are listed.
    """
    shore = _shores(curves, sight)
    if not (shore >= 0).any():
        pairs = np.empty((0, 2), int)
        return _plain(np.empty((0, POINTS, sight.cells.shape[1])), pairs, pairs, False)
    costs, before, node_of = _spread(curves, sight, shore)
    first, second, steps = sight.steps
    met = np.flatnonzero(node_of[first] != node_of[second])
    cells, totals = (
        np.column_stack([first[met], second[met]]),
        steps[met] + costs[first[met]] + costs[second[met]],
    )
    pairs, pair_of = np.unique(np.sort(node_of[cells]) @ [len(curves.skeleton), 1], return_inverse=True)
    nodes = np.column_stack(np.divmod(pairs, len(curves.skeleton)))
    new = np.isinf(_ways(curves, nodes, _least_way(curves, nodes)))[pair_of]
    cells, totals = cells[new], totals[new]
    cheapest = np.full(len(costs), np.inf)
    np.minimum.at(cheapest, cells, totals[:, None])
    cells = cells[totals <= _least_around(sight, cheapest)[cells].min(axis=1)]

    found = []
    for some in _batches(cells, own):
        trails = _trails(before, some)
        paths = _smoothed(sight.crests[np.hstack([trails[:, 0, ::-1], trails[:, 1]])])
        found.append(_attached(curves, sight, paths, node_of[some]))
    for some in _batches(_branch_ends(sight, before, node_of), own) if sight.guided else ():
        paths = _smoothed(sight.crests[_trails(before, some)[:, ::-1]], 0.9 * reach)
        nodes = np.column_stack([node_of[some], np.full(len(some), FREE)])
        found.append(
            _attached(curves, sight, paths, nodes)[curve_length(paths) >= _SHORTEST_BRANCH * sight.grid.zoom]
        )
    return Candidates.joined(found)


def _batches(cells: np.ndarray, own: np.ndarray) -> list[np.ndarray]:
    cells = cells[own[cells if cells.ndim == 1 else cells[:, 0]]]
    return np.array_split(cells, len(cells) // _BATCH + 1)


def _shores(curves: Curves, sight: Sight) -> np.ndarray:
    """For each cell of the mask or of a bridge, the node that it belongs to. The others get -1."""
    skeleton, shore = curves.skeleton, np.full(len(sight.cells) + 1, -1)
    if len(shown := np.flatnonzero(sight.shown)):
        away, near = curves.tree.query(
            sight.grid.points(sight.cells[shown]), np.arange(min(4, len(skeleton))) + 1
        )
        shore[shown] = near[np.arange(len(near)), (away - skeleton.radii[near]).argmin(axis=1)]
    shore[sight.rows(skeleton.points)] = np.arange(len(skeleton))
    return shore[:-1]


def _spread(curves: Curves, sight: Sight, shore: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each cell: the cost of the cheapest path from the mask, the cell before it, and its first node.

    A path pays to start where there is little evidence, so it leaves a ragged end by the middle.
    """
    (first, second, steps), starts, count = sight.steps, np.flatnonzero(shore >= 0), len(shore)
    fees = 1e-6 - _START * np.log(sight.centre[starts]) * (curves.certainties[shore[starts]] == 1)
    links = np.r_[first, starts].astype(np.int32), np.r_[second, np.full(len(starts), count)].astype(np.int32)
    costs, before = dijkstra(csr_array((np.r_[steps, fees], links), (count + 1,) * 2), False, count, True)
    before = roots = np.where((before < 0) | (before == count), np.arange(count + 1), before)[:-1]
    while (roots != roots[roots]).any():
        roots = roots[roots]
    return costs[:-1], before, shore[roots]


def _least_around(sight: Sight, values: np.ndarray) -> np.ndarray:
    """The least value among each cell and its neighbours."""
    (first, second, _), least = sight.steps, values.copy()
    np.minimum.at(least, first, values[second])
    np.minimum.at(least, second, values[first])
    return least


def _trails(before: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The way back to the mask from each cell, in a new last axis. Its last cell is repeated."""
    trails = [cells]
    while len(trails) < 2 or (trails[-1] != trails[-2]).any():
        trails.append(before[trails[-1]])
    return np.stack(trails, axis=-1)


def _smoothed(paths: np.ndarray, longest: float = np.inf) -> np.ndarray:
    """Polylines without their staircases, as `POINTS` even points along at most the `longest` length."""
    paths[:, 1:-1] = (paths[:, :-2] + 2 * paths[:, 1:-1] + paths[:, 2:]) / 4
    along = np.pad(length(np.diff(paths, axis=1)).cumsum(axis=1), ((0, 0), (1, 0)))
    places = np.minimum(along[:, -1:], longest) * np.linspace(0, 1, POINTS)
    after = (along[:, None, :-1] <= places[..., None]).sum(axis=-1)
    rows = np.arange(len(paths))[:, None]
    share = (places - along[rows, after - 1]) / np.maximum(along[rows, after] - along[rows, after - 1], 1e-9)
    return paths[rows, after - 1] + share[..., None] * (paths[rows, after] - paths[rows, after - 1])


def _branch_ends(sight: Sight, before: np.ndarray, node_of: np.ndarray) -> np.ndarray:
    """The cells at which a path from the mask has gathered more evidence than at any next to them."""
    gains, back = np.where(before == np.arange(len(before)), 0, sight.centre - _BRANCH_EVIDENCE), before
    while (back != back[back]).any():  # Each round sums twice as far back.
        gains, back = gains + gains[back], back[back]
    return np.flatnonzero((node_of >= 0) & (gains > _BRANCH_GAIN) & (-gains <= _least_around(sight, -gains)))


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
    return _plain(paths, nodes, tips, False)


def _walks(curves: Curves, chords: np.ndarray, tips: np.ndarray) -> Join:
    """The random walk along each chord. It may leave and reach anything but a tip at any heading."""
    at_tip, rows = tips >= 0, tips[tips >= 0]
    tangents, sds, widths = (
        np.stack([unit(chords)] * 2, axis=1),
        np.full(tips.shape, ANY_HEADING),
        np.zeros(tips.shape),
    )
    tangents[at_tip] = curves.tips.steps[rows] * np.broadcast_to([[1], [-1]], (*tips.shape, 1))[at_tip]
    sds[at_tip], widths[at_tip] = curves.tips.sds[rows], curves.tips.widths[rows]
    return join_steps(
        chords, tangents[:, 0], tangents[:, 1], curves.sigma2, 0.7 + widths.sum(axis=1) / 20, *sds.T
    )


def _walked(curves: Curves, tips: np.ndarray, stops: np.ndarray, nodes: np.ndarray) -> Candidates:
    """The walk's likeliest path from each of the first tips."""
    starts = curves.tips.positions[tips[:, 0]]
    walks = _walks(curves, stops - starts, tips)
    paths = starts[:, None] + paths_of_steps(stops - starts, walks.leaving, walks.arriving, POINTS)
    return _plain(paths, np.column_stack([curves.tips.nodes[tips[:, 0]], nodes]), tips, True)


def _between_tips(curves: Curves, reach: float) -> Candidates:
    """Each tip with the few that a walk from it is likeliest to reach."""
    tips, tree = curves.tips, KDTree(curves.tips.positions, balanced_tree=False)
    aheads = np.r_[0, np.arange(2, 0.9 * reach / curves.scale, 4)] * curves.scale
    looks = tips.positions[:, None] + aheads[:, None] * tips.steps[:, None]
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
    away, near = curves.tree.query(tips.positions[:, None] + aheads[:, None] * tips.steps[:, None])
    forward = dot(skeleton.points[near] - tips.positions[:, None], tips.steps[:, None])
    hit = (away <= skeleton.radii[near] + 0.35 * curves.scale + 0.1 * aheads) & (forward > 0.3 * aheads)
    rows = np.flatnonzero(hit.any(axis=1))
    onto = tips.positions[rows] + tips.steps[rows] * forward[rows, hit[rows].argmax(axis=1), None]
    nodes = curves.tree.query(onto)[1]
    rows, nodes = rows[skeleton.degrees[nodes] != 1], nodes[skeleton.degrees[nodes] != 1]
    room = curves.bitmap.room(tips.positions, tips.steps)
    edge = np.flatnonzero((room > 0) & (room < 6 * curves.scale))
    stops = (
        curves.outline(nodes, tips.positions[rows]),
        (tips.positions + room.clip(0, reach)[:, None] * tips.steps)[edge],
    )
    pairs = np.column_stack([np.r_[rows, edge], np.full(len(rows) + len(edge), -1)])
    return _walked(curves, pairs, np.concatenate(stops), np.r_[nodes, np.full(len(edge), BORDER)])
