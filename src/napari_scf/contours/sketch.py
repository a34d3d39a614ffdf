"""A quick look at a completion while keypoints are being moved."""

import numpy as np
from scipy.spatial import KDTree

from ..core.keypoints import Keypoints
from .bridge import Bridge

_PAIRED = 32  # keypoints round each moved one that are paired again
_TRUSTED = 16  # of those, the ones whose rivals are all among them


def changed(before: Keypoints, after: Keypoints) -> np.ndarray:
    """The old and the new positions of the keypoints that differ. New ones come last."""
    count = min(len(before), len(after))
    same = (before.positions[:count] == after.positions[:count]).all(1)
    for name in "angles", "roles", "weights":
        same &= getattr(before, name)[:count] == getattr(after, name)[:count]
    kept = np.flatnonzero(same)
    return np.concatenate([np.delete(keypoints.positions, kept, axis=0) for keypoints in (before, after)])


def near(keypoints: Keypoints, places: np.ndarray) -> tuple[Keypoints, np.ndarray]:
    """The keypoints to pair again, and the distance from each place within which their curves hold."""
    if len(keypoints) <= _PAIRED:
        return keypoints, np.full(len(places), np.inf)
    distances, nearest = KDTree(keypoints.positions).query(places, _PAIRED)
    return keypoints[np.unique(nearest)], distances[:, _TRUSTED]


def mended(old: list[Bridge], new: list[Bridge], places: np.ndarray, radii: np.ndarray) -> list[Bridge]:
    """The new curves that have an end near the places, and the old ones that have none."""
    curves = old + new
    ends = np.reshape([(curve.curve[0], curve.curve[-1]) for curve in curves], (-1, 2, 2))
    distances, nearest = KDTree(places).query(ends)
    within = (distances <= radii[nearest]).any(1)
    return [curves[index] for index in np.flatnonzero(within == (np.arange(len(curves)) >= len(old)))]
