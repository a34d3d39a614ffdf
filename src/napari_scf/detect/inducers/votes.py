"""One sighting for each inducer that the level lines agree on."""

import numpy as np
from scipy.spatial import KDTree

from ..images import border_distance
from ..tangents import left_of, unit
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
    """From the steepest down, let each candidate stand for its like. A line's end replaces its corners."""
    positions, directions, slopes, convex, widths = found = found.take(
        np.lexsort([-found.slopes, found.widths == 0])
    )
    crossed = evidence.height(slopes) / interval  # levels
    tree, free, kept = KDTree(positions.copy()), np.ones(len(slopes), bool), []
    for best, width in enumerate(widths):
        if not free[best]:
            continue
        near = np.array(tree.query_ball_point(positions[best], _NEAR * evidence.step + 0.6 * width))
        near = near[free[near]]
        same = near[directions[near] @ directions[best] > np.cos(LEAST_TURN)]
        if width:  # The next line's end may be near, but it is not within this line.
            aside = np.abs((positions[same] - positions[best]) @ left_of(directions[best]))
            same = same[(widths[same] > 0) & (aside < 0.6 * width)]
        free[best] = False
        if len(same) >= (_LINE_QUORUM if width else _CORNER_QUORUM) * crossed[best]:
            kept.append(best)
            free[same] = False
            free[near] &= (widths[near] > 0) | (width == 0)
            trust = (slopes[same] / slopes[best]) ** 4
            positions[best] = np.average(positions[same], 0, trust)
            directions[best] = unit(np.average(directions[same], 0, trust))
            convex[best] = convex[same].mean() >= 0.5
    return found.take(np.array(kept, int))


def _shared(positions: np.ndarray, reach: float, corners: np.ndarray) -> np.ndarray:
    """Give a corner's two keypoints one position, so that they do not complete with each other."""
    positions = positions.copy()
    for one, other in KDTree(positions).query_pairs(reach, output_type="ndarray"):
        if corners[one] and corners[other]:
            positions[other] = positions[one]
    return positions
