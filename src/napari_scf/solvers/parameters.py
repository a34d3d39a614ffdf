"""The walk's parameters where the caller leaves them out."""

import numpy as np

from ..core.keypoints import Keypoints, States
from .canvas import distances_beyond
from .partners import NEGLIGIBLE, SAMPLE, candidate_pairs

ORIENTATIONS, MOST_ORIENTATIONS = 36, 3600
POSITION_SD = 1.0  # px
ANGLE_SD = 3.0  # degrees
MOST_CORNERS = 3.0  # per τ; more are no longer rare, and σ² describes them better
TURN_VARIANCE = 0.06  # rad² gained across a typical gap, or a turn of about 14°

_MOST_TURN_VARIANCE = 0.5
_MOST_DEVIATIONS = 6  # that a typical gap's bend may take; a rarer one drowns in the rest of the field
_SHORTEST_GAP = 8.0  # px; below this the keypoints' own blur spans the gap
_LONGEST_GAP = 1.5  # spacings; partners further apart than this line up by chance
_BEND_SCALE = 0.3  # rad² of bending that count against a partner as much as e times the distance


def default_parameters(keypoints: Keypoints, shape: tuple[int, ...]) -> tuple[float, float]:
    """(σ², τ) such that a walk lives across the keypoints' typical gap, and can take its typical bend.

    A figure that is enlarged gives the same contours, enlarged. Keypoints beyond the image count
    only if the walks from those on it can reach them.
    """
    beyond = distances_beyond(keypoints.positions, shape)
    walk = _fitting_walk(keypoints[beyond == 0] if beyond.any() else keypoints, shape)
    near = beyond <= NEGLIGIBLE * walk[1]
    return _fitting_walk(keypoints[near], shape) if beyond[near].any() else walk


def _fitting_walk(keypoints: Keypoints, shape: tuple[int, ...]) -> tuple[float, float]:
    sources, sinks = keypoints.states()
    gap, bend = _typical_gap(sources or sinks, sinks or sources) or (max(shape) / 4, 0.0)
    places = keypoints.positions[np.union1d(sources.places, sinks.places)]
    gap = max(min(gap, _LONGEST_GAP * _spacing(places)), _SHORTEST_GAP)
    return float(np.clip(bend / _MOST_DEVIATIONS**2, TURN_VARIANCE, _MOST_TURN_VARIANCE)) / gap, gap


def _spacing(places: np.ndarray) -> float:
    """The usual distance from a place to the third nearest, which is infinite if there is none."""
    if len(places) < 4:
        return np.inf
    from scipy.spatial import KDTree  # Slow to import, and the settings need only the constants above.

    return float(np.median(KDTree(places).query(places[:: len(places) // SAMPLE + 1], [4])[0]))


def _typical_gap(sources: States, sinks: States) -> tuple[float, float] | None:
    """The mean distance and bend from a source to its best partner, counting the straighter pairs more.

    The nearest keypoint is a poor guide: it is often the other end of the same line.
    """
    pairs = candidate_pairs(sources, sinks)
    rows = np.flatnonzero(pairs.apart.any(1))
    if not len(rows):
        return None
    logs, bends = np.log(np.maximum(pairs.distances, 1)), pairs.bends
    best = rows, np.where(pairs.apart, logs + bends / _BEND_SCALE, np.inf).argmin(1)[rows]
    strengths = np.log(pairs.weights[best] + 1e-300) - bends[best] / _BEND_SCALE
    trust = np.exp(strengths - strengths.max())
    return float(np.exp(np.average(logs[best], weights=trust))), float(np.average(bends[best], weights=trust))
