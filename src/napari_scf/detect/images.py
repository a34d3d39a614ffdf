"""Any picture as planes of brightness or colour."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..arrays.stacks import MOST_COLOURS
from ..core import checks

LUMINANCE = (0.2125, 0.7154, 0.0721)  # of red, green and blue, as in scikit-image
SMALLEST = 3  # px; every pixel of a narrower image lies on its border
_GREYS = 2**14  # Coarse enough to drop rounding errors, which would break ties between neighbours.
_HIDDEN = 0.08  # of the energy of the detail; brightness has a third of that of a grey picture


def as_picture(image: Any, bytes_per_pixel: float, hidden: np.ndarray | None = None) -> np.ndarray:
    """A checked (row, col, channel) array, if there is memory for work of this size on it.

    The `hidden` pixels get the median of the others.
    """
    given = shape = np.shape(image)
    if len(shape) == 2:
        shape = (*shape, 1)
    if len(shape) != 3 or shape[2] > MOST_COLOURS or 0 in shape:
        raise ValueError(
            f"image must be one plane, (rows, cols) or RGB(A) (rows, cols, 3 or 4), not of shape {given}. "
            "Pick one plane or channel of a stack."
        )
    # Before converting, so that a lazy array is refused without being read.
    checks.require_memory(bytes_per_pixel * shape[0] * shape[1], f"An image of shape {given}", "Crop it.")
    picture = np.asarray(image).reshape(shape)
    if picture.dtype.kind not in "buif":
        raise ValueError(f"image must hold real numbers or booleans, not {picture.dtype}.")
    if hidden is not None and hidden.any():
        picture = picture.copy()
        picture[hidden] = 0 if hidden.all() else np.median(picture[~hidden], axis=0)
    if picture.dtype.kind == "f" and not np.isfinite(picture).all():
        raise ValueError("image has NaN or infinity. Replace those pixels, as numpy.nan_to_num does.")
    return picture


def to_grey(image: ArrayLike) -> np.ndarray:
    """Brightness as a float64 plane, on the image's own scale.

    Parameters
    ----------
    image : (rows, cols) or (rows, cols, channels) array
        Grey or RGB, with or without alpha, of any real type. Transparent parts become black or
        white, whichever sets off the visible parts more.

    Examples
    --------
    >>> to_grey(np.full((1, 2, 3), 200, np.uint8)).round()
    array([[200., 200.]])
    """
    return _brightness(_opaque(as_picture(image, bytes_per_pixel=64)))


def normalized(image: ArrayLike) -> np.ndarray:
    """Brightness from 0 to 1 as float32, so that a picture is the same array in any number type.

    Hot and dead pixels are evened out: none stays brighter, or darker, than all its neighbours.
    """
    return evened(to_grey(image))


def colour_planes(picture: np.ndarray) -> np.ndarray:
    """Like `normalized`, but over (channel, row, col). A grey picture has one channel, and others three."""
    planes = _opaque(picture)
    return evened(planes[:1] if (planes == planes[0]).all() else planes)


def main_colour(planes: np.ndarray) -> np.ndarray:
    """The brightness of `colour_planes` or, if that hides most of their detail, the colour that shows it."""
    if len(planes) == 1:
        return planes[0]
    few = planes[:, ::2, ::2]
    detail = (few - ndimage.gaussian_filter(few, (0, 1.5, 1.5))).reshape(3, -1)
    spread = detail @ detail.T
    energies, colours = np.linalg.eigh(spread)
    mix = np.array(LUMINANCE)
    if mix @ spread @ mix < _HIDDEN * energies[-1]:
        mix = colours[:, -1] * np.copysign(1, colours[:, -1].sum())
    return np.tensordot(mix.astype(np.float32), planes, 1)


def evened(planes: np.ndarray) -> np.ndarray:
    """(..., row, col) values without their hot and dead pixels, from 0 to 1."""
    planes = planes / 2  # Halved, so that the range cannot overflow.
    rows, cols = planes.shape[-2:]
    for outer, inner in (np.maximum, np.minimum), (np.minimum, np.maximum):
        padded = np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(1, 1)] * 2, "reflect")
        ring = (padded[..., r : r + rows, c : c + cols] for r, c in np.ndindex(3, 3) if (r, c) != (1, 1))
        inner(planes, reduce(outer, ring), out=planes)
    planes -= planes.min()
    planes /= planes.max() or 1
    return (np.round(planes * _GREYS) / _GREYS).astype(np.float32)


def _opaque(picture: np.ndarray) -> np.ndarray:
    """One or three float64 planes, laid over the backdrop that sets them off."""
    channels = picture.shape[2]
    planes = np.moveaxis(picture[..., : 1 if channels < 3 else 3], -1, 0).astype(float, order="C")
    alpha = picture[..., -1]
    if channels % 2 or alpha.min() == alpha.max():
        return planes
    white = float(picture.max())
    opacity = alpha / float(alpha.max())
    backdrop = white if np.average(_brightness(planes), weights=opacity) < white / 2 else 0
    return backdrop + opacity * (planes - backdrop)


def _brightness(planes: np.ndarray) -> np.ndarray:
    return planes[0] if len(planes) == 1 else np.einsum("krc,k->rc", planes, LUMINANCE)


def sample(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Values at the (row, col) points in the last axis, interpolated. The border extends outwards."""
    coordinates = points.reshape(-1, 2).T
    values = ndimage.map_coordinates(plane, coordinates, np.float32, order=1, mode="nearest")
    return values.reshape(points.shape[:-1])


def border_distance(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How far each point lies inside the outermost pixel centres."""
    return np.minimum(points, np.subtract(shape, 1) - points).min(axis=-1)
