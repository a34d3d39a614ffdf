"""The walk's parameters where the caller leaves them out."""

import numpy as np
from scipy.spatial import KDTree

from ..keypoints import Keypoints

ORIENTATIONS = 36
POSITION_SD = 1.5  # px
ANGLE_SD = 3.0  # degrees
TURN_VARIANCE = 0.1  # rad² gained across a typical gap, or a turn of about 18°
SHORTEST_GAP = 8.0  # px; below this the keypoints' own blur spans the gap


def default_parameters(keypoints: Keypoints, shape: tuple[int, ...]) -> tuple[float, float]:
    """(σ², τ) such that a walk lives, and turns moderately, across the keypoints' typical gap.

    The gap is the median distance from a place to its nearest neighbour, so a figure that is
    enlarged gives the same contours, enlarged.
    """
    places = keypoints.positions[np.unique(keypoints.places())]
    gap = np.median(KDTree(places).query(places, [2])[0]) if len(places) > 1 else max(shape) / 4
    gap = max(float(gap), SHORTEST_GAP)
    return TURN_VARIANCE / gap, gap
