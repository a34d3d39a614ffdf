"""Which of the judged candidates become bridges: the best at each end, by the rules of the structure."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree
from scipy.special import logit

from ..core.rows import Rows
from ..core.vectors import length
from ..skeleton.masks import euler_number
from .candidates import Candidates
from .curves import Curves
from .draw import paint
from .options import Options

_SMOOTHER = 1.0  # log odds by which a corner must beat a smooth bridge, as the simpler shape


@dataclass(frozen=True)
class Weighed(Rows):
    """Candidates with their paths, and what was made of them."""

    found: Candidates
    paths: np.ndarray
    widths: np.ndarray
    confidences: np.ndarray
    notes: np.ndarray  # the `summary` of each one's cues


class Chooser:
    """Chooses the bridges of one search, pass by pass."""

    def __init__(self, curves: Curves, options: Options, limit: float) -> None:
        self._options, self._limit, self._mask = options, limit, curves.bitmap
        self._drawn: np.ndarray | None = None  # For a tree: the bits of the mask and its bridges.

    def choose(self, curves: Curves, weighed: Weighed, structure: str, least: float) -> Weighed:
        """The bridges of at least this confidence that can be drawn together."""
        found, starts = weighed.found, curves.ends.nodes[weighed.found.first]
        stops = np.where(found.nodes < 0, starts, found.nodes)
        # A fork must not outlast the bridge that it meets when doubtful ones are dropped.
        held = np.minimum(curves.certainties[starts], curves.certainties[stops])
        capped = replace(
            weighed, confidences=np.minimum(weighed.confidences, held).astype(np.float32).astype(float)
        )
        allowed = (capped.confidences >= least) & (length(found.offsets(curves)) <= self._limit)
        allowed &= (found.nodes >= 0) | (structure == "regions")
        if self._options.labels == "equal":
            allowed &= curves.labels[starts] == curves.labels[stops]
        if structure == "fibres":
            allowed &= (found.second >= 0) & curves.ends.free[found.first] & curves.ends.free[found.second]
        merits = logit(weighed.confidences) - _SMOOTHER * found.kinked
        order = np.flatnonzero(allowed)[np.argsort(-merits[allowed], kind="stable")]
        ranked = capped[order]
        groups = DisjointSet(curves.piece_of[np.r_[starts[order], stops[order]]].tolist())
        twins, taken, chosen = _twins(ranked), set(), {}
        columns = found.first, found.second, curves.piece_of[starts], curves.piece_of[stops]
        for row, (first, second, one, other) in enumerate(
            zip(*(column[order].tolist() for column in columns), strict=True)
        ):
            if first in taken or second in taken or any(twin in chosen for twin in twins[row]):
                continue
            if structure == "tree":
                if groups.connected(one, other) or not self._draw_without_loop(ranked, row):
                    continue
                groups.merge(one, other)
            taken |= {first, second} - {-1}
            chosen[row] = True
        return ranked[np.array(list(chosen), int)]

    def _draw_without_loop(self, ranked: Weighed, row: int) -> bool:
        """Whether a bridge touches just its two ends, if need be as a thin line. If so, it is noted."""
        if self._drawn is None:
            self._drawn = self._mask.bits.copy()
        mask, path = self._mask, ranked.paths[row]
        room = ranked.widths[row] / 2 + 2 * mask.aspect
        start, stop = mask.pixels(path.min(axis=0) - room), mask.pixels(path.max(axis=0) + room) + 1
        start[-1] -= start[-1] % 8
        window = (*map(slice, start[:-1], stop[:-1]), slice(start[-1] // 8, -(-stop[-1] // 8)))
        before = np.unpackbits(self._drawn[window], axis=-1).view(bool)
        for width in (ranked.widths[row], 1.0):
            after = before.copy()
            paint(after, [path / mask.aspect - start], np.array([width]), mask.aspect)
            if euler_number(after) == euler_number(before) - 1:
                self._drawn[window], ranked.widths[row] = np.packbits(after, axis=-1), width
                return True
        return False


def _twins(weighed: Weighed) -> list[list[int]]:
    """For each candidate, those that run beside it from end to end. Of two such, one is enough for now."""
    ends = weighed.paths[:, [0, -1]]
    middles, apart = ends.mean(axis=1), weighed.widths + 1.5
    near = KDTree(middles, balanced_tree=False).query_ball_point(middles, apart)
    return [
        [
            other
            for other in others
            if min(length(ends[other] - way).max() for way in (ends[row], ends[row, ::-1])) < apart[row]
        ]
        if len(others) > 1
        else []
        for row, others in enumerate(near)
    ]
