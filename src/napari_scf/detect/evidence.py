"""What a picture shows of a contour at each place and orientation: the parts that edges and lines share."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.angles import to_steps
from ..core.keypoints import Keypoints
from .images import LUMINANCE, border_distance

ORIENTATIONS = 12  # over 180°
ALONG = to_steps(np.arange(ORIENTATIONS) * 180 / ORIENTATIONS)
_SURE = 3  # contrast behind an end, past which it is in little doubt
_HIDDEN = 0.08  # of the energy of the detail; brightness has a third of that of a grey picture


@dataclass(frozen=True, eq=False)
class OrientedEvidence:
    """The contours of one picture.

    Attributes
    ----------
    certainty : (orientation, row, col) array
        From 0 to 1, rising with a contour's contrast against the texture around it. Plane k is the
        orientation 180·k/12.
    visible : bool array
        The contours that are plain to see.
    ends : Keypoints
        Where they stop.
    scale : float
        Of the finest detail, in px.
    """

    certainty: np.ndarray
    visible: np.ndarray
    ends: Keypoints
    scale: float


def oriented_at(planes: np.ndarray, points: np.ndarray, angles: np.ndarray, period: int = 180) -> np.ndarray:
    """(θ, row, col) planes at (..., 2) points and their angles, interpolated. Off the picture, 0."""
    where = [angles * (len(planes) / period), *np.moveaxis(points, -1, 0)]
    values = ndimage.map_coordinates(planes, where, order=1, mode="grid-wrap")
    return values * (border_distance(points, planes.shape[1:]) >= 0)


def weighted(ends: Keypoints, contrast: np.ndarray, scale: float) -> Keypoints:
    """The ends, weighted from 0 to 1 by the contrast of the contour that leads up to each."""
    behind = ends.positions - np.arange(2, 9, 2)[:, None, None] * scale * to_steps(ends.angles)
    level = oriented_at(contrast, behind, np.broadcast_to(ends.angles, behind.shape[:-1])).max(0)
    return Keypoints(
        ends.positions, ends.angles, ends.roles, 1 - np.exp(-((np.maximum(level, 1) / _SURE) ** 2))
    )


def blurred(planes: np.ndarray, scale: float) -> np.ndarray:
    """Smooth each plane."""
    return ndimage.gaussian_filter(planes, scale, truncate=2.5, axes=(-2, -1))


def surroundings(values: np.ndarray, side: float | np.ndarray) -> np.ndarray:
    """A smooth mean of the values around each pixel."""
    size = np.round(side).astype(int) | 1
    return ndimage.uniform_filter(ndimage.uniform_filter(values, size), size)


def usual(texture: np.ndarray) -> float:
    """The usual level of a picture's texture. Padding, and the black around a lens, are left out."""
    some = texture[..., ::4, ::4]
    return float(np.median(some[some >= some.mean() / 3]))


def massive(patches: np.ndarray, contrast: np.ndarray, least: float) -> np.ndarray:
    """Those patches of a mask whose contrast above 1 adds up to `least`: short and strong, or long.

    The heaviest patch of pure noise grows with the logarithm of the picture's size, and so does the limit.
    """
    labels = ndimage.label(patches, np.ones((3,) * patches.ndim))[0]
    masses = np.bincount(labels[patches], np.maximum(contrast[patches] - 1, 0), 1)
    return (masses >= least * np.log(max(patches.size, 100)))[labels]


def main_colour(planes: np.ndarray) -> np.ndarray:
    """The brightness of `colour_planes` or, if that hides most of their detail, the colour that shows it."""
    if len(planes) == 1:
        return planes[0]
    few = planes[:, ::2, ::2]
    detail = (few - blurred(few, 1.5)).reshape(3, -1)
    spread = detail @ detail.T
    energies, colours = np.linalg.eigh(spread)
    mix = np.array(LUMINANCE)
    if mix @ spread @ mix < _HIDDEN * energies[-1]:
        mix = colours[:, -1] * np.copysign(1, colours[:, -1].sum())
    return np.tensordot(mix.astype(np.float32), planes, 1)
