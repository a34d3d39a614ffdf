"""Any picture as one grey plane."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..arrays.stacks import MOST_COLOURS
from ..core import checks

LUMINANCE = (0.2125, 0.7154, 0.0721)  # of red, green and blue, as in scikit-image
_RING = np.arange(9).reshape(3, 3) != 4
_GREYS = 2**14  # Coarse enough to drop rounding errors, which would break ties between neighbours.


def as_picture(image: ArrayLike, bytes_per_pixel: float) -> np.ndarray:
    """A checked (row, col, channel) array, if there is memory for work of this size on it."""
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
    picture = as_picture(image, bytes_per_pixel=40)
    channels = picture.shape[2]
    if channels < 3:
        grey = picture[..., 0].astype(float)
    else:
        grey = np.einsum("rck,k->rc", picture[..., :3], LUMINANCE)
    alpha = picture[..., -1]
    if channels % 2 or alpha.min() == alpha.max():
        return grey
    white = float(picture.max())
    opacity = alpha / float(alpha.max())
    backdrop = white if np.average(grey, weights=opacity) < white / 2 else 0
    return backdrop + opacity * (grey - backdrop)


def normalized(image: ArrayLike) -> np.ndarray:
    """Brightness from 0 to 1 as float32, so that a picture is the same array in any number type.

    Hot and dead pixels are evened out: none stays brighter, or darker, than all its neighbours.
    """
    grey = to_grey(image) / 2  # Halved, so that the range cannot overflow.
    np.minimum(grey, ndimage.maximum_filter(grey, footprint=_RING, mode="mirror"), out=grey)
    np.maximum(grey, ndimage.minimum_filter(grey, footprint=_RING, mode="mirror"), out=grey)
    grey -= grey.min()
    grey /= grey.max() or 1
    return (np.round(grey * _GREYS) / _GREYS).astype(np.float32)


def sample(plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Values at the (row, col) points in the last axis, interpolated. The border extends outwards."""
    coordinates = points.reshape(-1, 2).T
    values = ndimage.map_coordinates(plane, coordinates, np.float32, order=1, mode="nearest")
    return values.reshape(points.shape[:-1])


def border_distance(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How far each point lies inside the outermost pixel centres."""
    return np.minimum(points, np.subtract(shape, 1) - points).min(axis=-1)
