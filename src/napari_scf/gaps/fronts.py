"""The cheapest paths from the mask through the evidence, by Dijkstra's algorithm on the kept cells."""

import heapq
import itertools

import numpy as np

from ..core.compiled import compiled
from ..core.vectors import length
from .curves import Curves
from .sight import Sight

_STEP_COST = 0.15  # of a cell with full evidence; it keeps paths from wandering
_START = 3  # steps through a cell of the mask that it costs to start there
_BRANCH_EVIDENCE = 0.35  # A free branch goes on while its evidence is above this on the whole.
_BRANCH_GAIN = 1.2  # the least that it gathers above that
_BATCH = 100_000  # cells at a time, to bound the memory


class Fronts:
    """A front spreads from each node of the lines. Cells are given as rows of the `sight`.

    Attributes
    ----------
    nodes
        For each cell, the node whose front took it, or -1.
    """

    def __init__(self, sight: Sight) -> None:
        self.sight, self._sown, (count, axes) = sight, 0, sight.cells.shape
        offsets = np.array(list(itertools.product((-1, 0, 1), repeat=axes)))
        shifts, self._spans = offsets[::3] @ sight.strides, length(offsets * 1.0)
        # A cell's neighbours lie in a few runs of three, so only where each run starts is kept.
        runs = np.empty((count, len(shifts)), np.int32)
        for run, shift in enumerate(shifts):
            runs[:, run] = np.searchsorted(sight.keys, sight.keys + shift)
        self._grid, self._tolls = (sight.keys, shifts, runs), _STEP_COST - np.log(sight.centre)
        self.nodes, self._before = np.full(count, -1, np.int32), np.arange(count, dtype=np.int32)
        self._costs, self._gains = np.full(count, np.inf), np.zeros(count, np.float32)
        self._meetings = np.empty((0, 2), np.int32)

    def spread(self, curves: Curves) -> None:
        """Start fronts from the nodes that are new, and note where fronts meet across a gap."""
        centre, shore = self.sight.centre, self._shore(curves)
        starts = np.flatnonzero(shore >= 0)
        # A path pays to start where there is little evidence, so it leaves a ragged end by the middle.
        fees = 1e-6 - _START * np.log(centre[starts], dtype=float) * (self._sown == 0)
        cheaper = fees < self._costs[starts]
        starts, self._sown = starts[cheaper], len(curves.skeleton)
        self._costs[starts], self.nodes[starts] = fees[cheaper], shore[starts]
        self._before[starts], self._gains[starts] = starts, 0
        state = self._costs, self._before, self.nodes, self._gains
        taken = _spread(self._grid, self._spans, self._tolls, centre, starts, *state)

        found = [self._across_gaps(curves, self._meetings[~taken[self._meetings].any(axis=1)])]
        for start in range(0, len(taken), _BATCH):
            rows = start + np.flatnonzero(taken[start : start + _BATCH])
            found.append(self._across_gaps(curves, _borders(self._grid, self.nodes, taken, rows)))
        self._meetings = np.concatenate(found)

    def meetings(self) -> np.ndarray:
        """The pairs of cells at which two fronts meet more cheaply than at any next to them."""
        cells, cheapest = self._meetings, np.full(len(self.nodes) + 1, np.inf)
        steps = length(np.diff(self.sight.cells[cells], axis=1)[:, 0] * 1.0) * self._tolls[cells].mean(axis=1)
        totals = steps + self._costs[cells].sum(axis=1)
        np.minimum.at(cheapest, cells, totals[:, None])
        cells = cells[totals <= cheapest[cells].min(axis=1)]  # Few are left to look around.
        around = cheapest[_neighbours(self._grid, cells.ravel())].min(axis=1).reshape(-1, 2)
        return cells[cheapest[cells[:, 0]] <= around.min(axis=1)]

    def branch_ends(self) -> np.ndarray:
        """The cells at which a path has gathered more evidence than at any next to them."""
        rows, gains = np.flatnonzero(self._gains > _BRANCH_GAIN), np.append(self._gains, 0)
        return rows[gains[rows] >= gains[_neighbours(self._grid, rows)].max(axis=1)]

    def trails(self, cells: np.ndarray) -> np.ndarray:
        """The points on the way back to the mask from each cell, along the crest. The last is repeated."""
        trails = [cells]
        while len(trails) < 2 or (trails[-1] != trails[-2]).any():
            trails.append(self._before[trails[-1]])
        rows, places = np.unique(np.stack(trails, axis=-1), return_inverse=True)
        around = _neighbours(self._grid, rows)
        weights = np.where(around >= 0, self.sight.centre[around], 0).astype(float) ** 2
        crests = np.einsum("nk,nka->na", weights / weights.sum(axis=1)[:, None], self.sight.cells[around])
        return self.sight.grid.points(crests)[places]

    def _shore(self, curves: Curves) -> np.ndarray:
        """For each cell of the mask, or later of a new bridge, the node that it belongs to. Others get -1."""
        sight, skeleton, shore = self.sight, curves.skeleton, np.full(len(self.nodes) + 1, -1, np.int32)
        shown, ranks = np.flatnonzero(sight.shown), np.arange(min(4, len(skeleton))) + 1
        for start in range(0, 0 if self._sown else len(shown), _BATCH):
            rows = shown[start : start + _BATCH]
            away, near = curves.tree.query(sight.grid.points(sight.cells[rows]), ranks)
            shore[rows] = near[np.arange(len(near)), (away - skeleton.radii[near]).argmin(axis=1)]
        shore[sight.rows(skeleton.points[self._sown :])] = np.arange(self._sown, len(skeleton))
        return shore[:-1]

    def _across_gaps(self, curves: Curves, cells: np.ndarray) -> np.ndarray:
        """Those pairs of cells whose nodes are not close along the lines."""
        (one, other), count = self.nodes[cells].T.astype(np.int64), len(curves.skeleton)
        pairs, pair_of = np.unique(
            np.minimum(one, other) * count + np.maximum(one, other), return_inverse=True
        )
        nodes = np.column_stack(np.divmod(pairs, count))
        return cells[np.isinf(curves.ways(nodes, curves.least_ways(nodes)))[pair_of]]


@compiled()
def _neighbours(grid: tuple, rows: np.ndarray) -> np.ndarray:
    """For each cell, itself and those around it in raster order, or -1 where none was kept."""
    keys, shifts, runs = grid
    around = np.full((len(rows), 3 * len(shifts)), -1, np.int32)
    for i in range(len(rows)):
        for run in range(len(shifts)):
            other, first = runs[rows[i], run], keys[rows[i]] + shifts[run]
            while other < len(keys) and keys[other] < first + 3:
                around[i, 3 * run + keys[other] - first] = other
                other += 1
    return around


@compiled()
def _spread(
    grid: tuple,
    spans: np.ndarray,
    tolls: np.ndarray,
    centre: np.ndarray,
    starts: np.ndarray,
    costs: np.ndarray,
    before: np.ndarray,
    nodes: np.ndarray,
    gains: np.ndarray,
) -> np.ndarray:
    """Take each cell that is cheaper from the `starts` than it was, and return which those are."""
    taken, here = np.zeros(len(costs), np.bool_), np.zeros(1, np.int64)
    heap = [(costs[start], start) for start in starts]
    heapq.heapify(heap)
    while heap:
        row = heapq.heappop(heap)[1]
        if taken[row]:
            continue
        taken[row], here[0] = True, row
        for way, other in enumerate(_neighbours(grid, here)[0]):
            total = costs[row] + spans[way] * (tolls[row] + tolls[other]) / 2
            if other >= 0 and total < costs[other]:
                costs[other], before[other], nodes[other] = total, row, nodes[row]
                gains[other] = gains[row] + centre[other] - _BRANCH_EVIDENCE
                heapq.heappush(heap, (total, np.int64(other)))
    return taken


@compiled()
def _borders(grid: tuple, nodes: np.ndarray, taken: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each pair of neighbours in different fronts, once, of which one is among the `taken` rows."""
    around = _neighbours(grid, rows)
    pairs, count = np.empty((around.size, 2), np.int32), 0
    for i, row in enumerate(rows):
        for other in around[i]:
            if other >= 0 and nodes[other] != nodes[row] and (other > row or not taken[other]):
                pairs[count, 0], pairs[count, 1] = row, other
                count += 1
    return pairs[:count]
