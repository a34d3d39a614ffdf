"""What a picture shows of a contour at each place and orientation: the parts that edges and lines share."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.angles import to_steps
from ..core.keypoints import Keypoints
from .gradient import strongest

ORIENTATIONS = 12  # over 180°
ALONG = to_steps(np.arange(ORIENTATIONS) * 180 / ORIENTATIONS)
NEIGHBOURHOOD = 48  # scales; the side of the square within which texture is measured
DYNAMIC_RANGE = 30  # Texture counts as at least this many times fainter than the strongest contours.


@dataclass(frozen=True, eq=False)
class OrientedEvidence:
    """The contours of one picture.

    Attributes
    ----------
    contrast : (orientation, row, col) array
        In multiples of the contrast at which a contour is just seen against the texture around it.
        Plane k is the orientation 180·k/12.
    visible : bool array
        The contours that are plain to see.
    ends : Keypoints
        Where they stop.
    scale : float
        Of the finest detail, in px.
    """

    contrast: np.ndarray
    visible: np.ndarray
    ends: Keypoints
    scale: float


def blurred(planes: np.ndarray, scale: float) -> np.ndarray:
    """Smooth each plane. The border extends outwards, since mirroring would make lines of it."""
    return ndimage.gaussian_filter(planes, scale, mode="nearest", truncate=3, axes=(-2, -1))


def surroundings(values: np.ndarray, side: float | np.ndarray) -> np.ndarray:
    """A smooth mean of the values around each pixel."""
    size = np.round(side).astype(int) | 1
    return ndimage.uniform_filter(ndimage.uniform_filter(values, size), size)


def usual(texture: np.ndarray) -> float:
    """The usual level of a picture's texture. Padding, and the black around a lens, are left out."""
    some = texture[..., ::4, ::4]
    return float(np.median(some[some >= some.mean() / 3]))


def massive(contrast: np.ndarray, least: float) -> np.ndarray:
    """The patches with a contrast above 1 whose excess adds up to `least`: short and strong, or long."""
    patches = ndimage.label(contrast > 1, np.ones((3,) * contrast.ndim))[0]
    kept = np.bincount(patches.ravel(), contrast.ravel() - 1) >= least
    kept[0] = False
    return kept[patches]
