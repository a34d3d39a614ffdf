"""What is known of a picture's contours before they are completed."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.angles import to_steps
from ..core.keypoints import Keypoints
from .images import sample

CURVE_KINDS = ("faint", "illusory", "hidden")
SECTION = 2.76  # px; the sum of the chances across a sure contour, whose band is a Gaussian
_LEAST_WEIGHT = 0.01  # of an inducer at which the network sees no contour start
_HAZE = 0.05  # the chance that says nothing
SURE = 0.5  # the chance of what is plain to see
LINKED = 0.3  # A visible edge is likelier than this all along, and than `SURE` somewhere.
COVERED = 0.15  # An occluder is likelier than this all over, and than `SURE` somewhere.
_AHEAD = np.array([2, 4, 7, 11])  # px from a keypoint at which its contour is looked for


@dataclass(frozen=True, eq=False)
class ContourEvidence:
    """The contours of one picture.

    Attributes
    ----------
    chances : (3, row, col) array
        That a contour passes within about a pixel: one in view, however faint, an illusory and a hidden one.
    courses : (2, row / 2, col / 2) complex array
        The orientation of the first of those, and of the other two, as in `mean_course`.
    visible, covered : bool arrays
        The contours that are plain to see, and the pixels that hide the scene.
    ends : Keypoints
        Where visible contours stop.
    """

    chances: np.ndarray
    courses: np.ndarray
    visible: np.ndarray
    covered: np.ndarray
    ends: Keypoints


def seeded(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The pieces of a mask that hold a seed."""
    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    return (np.bincount(pieces[seeds & mask], minlength=count + 1) > 0)[pieces]


def chance_ahead(chances: np.ndarray, ends: Keypoints, turn: float) -> np.ndarray:
    """The second highest chance ahead of each keypoint, if it is turned by so many degrees."""
    way = ends.positions + _AHEAD[:, None, None] * to_steps(ends.angles + turn)
    return np.sort(sample(chances, way), axis=0)[-2]


def weighted(ends: Keypoints, weights: np.ndarray) -> Keypoints:
    weights = np.where(weights > _HAZE, np.minimum(weights, 1), _LEAST_WEIGHT * ends.weights)
    return Keypoints(ends.positions, ends.angles, ends.roles, weights)
