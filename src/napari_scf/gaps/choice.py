"""Which of the judged candidates become bridges: the best at each place, by the rules of the structure."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree
from scipy.special import logit

from ..core.rows import Rows
from ..core.vectors import dot, length, unit
from ..skeleton.masks import euler_number
from .candidates import BORDER, FREE, POINTS, WALK, Candidates
from .curves import Curves
from .draw import paint
from .weights import SUMMARY

_SURE = 1.5  # log odds above which the simpler bridge is taken, not the surer
_SMOOTHER = 0.8  # log odds by which a path through the evidence must beat the walk's, as the simpler shape
_SAME_WAY = 0.3  # cosine; two bridges that leave one place within this are rivals


@dataclass(frozen=True)
class Judged(Rows):
    """Candidates, and what was made of them."""

    found: Candidates
    widths: np.ndarray
    confidences: np.ndarray
    notes: np.ndarray  # the `summary` of each one's cues


class Chooser:
    """Chooses the bridges of one search, pass by pass."""

    def __init__(self, curves: Curves, equal_labels: bool, zoom: float) -> None:
        self._mask, self._equal_labels, self._zoom = curves.bitmap, equal_labels, zoom
        self._drawn: np.ndarray | None = None  # For a tree: the bits of the mask and its bridges.

    def choose(self, curves: Curves, judged: Judged, structure: str, least: float) -> Judged:
        """The bridges of at least this confidence that can be drawn together."""
        found = judged.found
        nodes, tips = found.joined_nodes, found.tips >= 0
        # A fork must not outlast the bridge that it meets when doubtful ones are dropped.
        held = np.minimum(judged.confidences, curves.certainties[nodes].min(axis=1))
        allowed = (held >= least) & ((found.nodes[:, 1] != BORDER) | (structure == "regions"))
        if self._equal_labels:
            allowed &= curves.labels[nodes[:, 0]] == curves.labels[nodes[:, 1]]
        if structure == "fibres":
            free = tips | (curves.skeleton.degrees[nodes] <= 1) | (found.nodes == FREE)
            allowed &= free.all(axis=1)
        # Of sure bridges, a smooth one from tip to tip goes first. So a curve keeps its course at a crossing.
        odds = logit(judged.confidences) + _SMOOTHER * (found.shapes == WALK)
        bending = np.expm1(judged.notes[:, SUMMARY.index("bending")])
        merits = (
            np.minimum(odds, _SURE)
            + 0.1 * odds
            + tips.all(axis=1) * 2 / (1 + bending / 8)
            - 3 * (found.nodes[:, 1] == FREE)
        )
        order = np.flatnonzero(allowed)[np.argsort(-merits[allowed], kind="stable")]
        ranked = replace(judged, confidences=held.astype(np.float32).astype(float))[order]
        pieces = curves.pieces.number[nodes[order]].tolist()
        groups, rivals, chosen = DisjointSet(np.ravel(pieces).tolist()), self._rivals(ranked), set[int]()
        specks = ~curves.pieces.solid[nodes[order]].all(axis=1)
        for row, (one, other) in enumerate(pieces):
            # A second way to a speck would be a loop, and must be judged as one in the next pass.
            if not chosen.isdisjoint(rivals[row]) or (
                specks[row] and one != other and groups.connected(one, other)
            ):
                continue
            if structure == "tree":
                joins = ranked.found.nodes[row, 1] >= 0
                if (joins and groups.connected(one, other)) or not self._draw_without_loop(
                    ranked, row, joins
                ):
                    continue
            chosen.add(row)
            groups.merge(one, other)
        return ranked[np.array(sorted(chosen), int)]

    def _rivals(self, judged: Judged) -> list[list[int]]:
        """For each candidate, those that share a tip or a stretch with it. They wait for the next pass."""
        paths, tips = (
            judged.found.paths,
            np.pad(judged.found.tips, ((0, 0), (0, 1)), constant_values=-1).ravel(),
        )
        places = paths[:, [0, -1, POINTS // 2]].reshape(-1, paths.shape[-1])
        ways = unit(paths[:, [POINTS // 3, -1 - POINTS // 3, -1]] - paths[:, [0, -1, 0]]).reshape(
            places.shape
        )
        room = np.repeat(judged.widths / 2 + 1.5 * self._zoom, 3)
        one, other = (
            KDTree(places, balanced_tree=False).query_pairs(room.max(initial=0), output_type="ndarray").T
        )
        along, middle = dot(ways[one], ways[other]), (one % 3 == 2) | (other % 3 == 2)
        rival = np.where(middle, np.abs(along) > 0.85, along > _SAME_WAY) & (
            (one % 3 == 2) == (other % 3 == 2)
        )
        rival &= length(places[one] - places[other]) <= np.minimum(room[one], room[other])
        rival |= (tips[one] >= 0) & (tips[one] == tips[other])
        rivals: list[list[int]] = [[] for _ in paths]
        for earlier, later in zip((one[rival] // 3).tolist(), (other[rival] // 3).tolist(), strict=True):
            rivals[later].append(earlier)
        return rivals

    def _draw_without_loop(self, ranked: Judged, row: int, joins: bool) -> bool:
        """Whether a bridge touches nothing but its ends, if need be as a thin line. If so, it is noted."""
        if self._drawn is None:
            self._drawn = self._mask.bits.copy()
        mask, path = self._mask, ranked.found.paths[row]
        room = ranked.widths[row] / 2 + 2 * mask.aspect
        start, stop = mask.pixels(path.min(axis=0) - room), mask.pixels(path.max(axis=0) + room) + 1
        start[-1] -= start[-1] % 8
        window = (*map(slice, start[:-1], stop[:-1]), slice(start[-1] // 8, -(-stop[-1] // 8)))
        before = np.unpackbits(self._drawn[window], axis=-1).view(bool)
        for width in (ranked.widths[row], 1.0):
            after = before.copy()
            paint(after, [path / mask.aspect - start], np.array([width]), mask.aspect)
            if euler_number(after) == euler_number(before) - joins:
                self._drawn[window], ranked.widths[row] = np.packbits(after, axis=-1), width
                return True
        return False
