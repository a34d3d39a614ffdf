"""One sighting for each inducer that the level lines agree on."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ...core.vectors import unit
from ..images import border_distance
from ..tangents import left_of
from .corners import LEAST_TURN
from .evidence import Evidence, Sightings

_CORNER_QUORUM, _LINE_QUORUM = 0.15, 0.1  # shares of the levels that an edge crosses
_NEAR = 7  # steps within which candidates are one inducer


def elect(found: Sightings, evidence: Evidence, interval: float) -> Sightings:
    """The inducers among those sighted on levels that are `interval` apart."""
    inland = border_distance(found.positions, evidence.gradient.smooth.shape) > 4 * evidence.step
    elected = _merged(found.take(inland), evidence, interval)
    return elected._replace(
        positions=_shared(elected.positions, _NEAR * evidence.step / 2, elected.widths == 0)
    )


def _merged(found: Sightings, evidence: Evidence, interval: float) -> Sightings:
    """From the steepest down, let each sighting stand for its like. A line's end replaces its corners."""
    positions, directions, slopes, convex, widths = found = found.take(
        np.lexsort([-found.slopes, found.widths == 0])
    )
    quorums = np.where(widths, _LINE_QUORUM, _CORNER_QUORUM) * evidence.height(slopes) / interval
    around = KDTree(positions).query_ball_point(positions, _NEAR * evidence.step + 0.6 * widths)
    free, leaders, normals = np.ones(len(slopes), bool), np.full(len(slopes), -1), left_of(directions)
    for best, width in enumerate(widths.tolist()):
        if not free[best]:
            continue
        near = np.array(around[best])
        near = near[free[near]]
        same = near[directions[near] @ directions[best] > np.cos(LEAST_TURN)]
        if width:  # The next line's end may be near, but it is not within this line.
            aside = np.abs((positions[same] - positions[best]) @ normals[best])
            same = same[(widths[same] > 0) & (aside < 0.6 * width)]
        free[best] = False
        if len(same) >= quorums[best]:
            leaders[same], free[same] = best, False
            if width:
                free[near] &= widths[near] > 0
    voters = np.flatnonzero(leaders >= 0)
    kept, groups = np.unique(leaders[voters], return_inverse=True)
    trust = csr_array((slopes[voters] ** 4, (groups, voters)), (len(kept), len(slopes)))
    return Sightings(
        trust @ positions / trust.sum(1)[:, None],
        unit(trust @ directions),
        slopes[kept],
        np.bincount(groups, convex[voters] - 0.5) >= 0,
        widths[kept],
    )


def _shared(positions: np.ndarray, reach: float, corners: np.ndarray) -> np.ndarray:
    """Give a corner's two keypoints one position, so that they do not complete with each other."""
    positions = positions.copy()
    for one, other in KDTree(positions).query_pairs(reach, output_type="ndarray"):
        if corners[one] and corners[other]:
            positions[other] = positions[one]
    return positions
