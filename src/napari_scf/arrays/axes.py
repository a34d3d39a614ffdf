"""Which axes of an array are space, and the size of a pixel along them. Neither is ever guessed."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks

MOST_UNEQUAL = 50  # ratio of the coarsest spacing to the finest; serial sections reach about 20
_GRAIN = 256  # Ratios are rounded to binary fractions, so that a change of units changes no result.


def checked_axes(shape: Sequence[int], axes: str | None = None, spacing: ArrayLike | None = None) -> str:
    """A letter for each axis: a t for each that counts separate images, and then yx or zyx.

    Examples
    --------
    >>> checked_axes((5, 64, 64), spacing=(2, 1, 1))
    'zyx'
    """
    if axes is None:
        if len(shape) == 2:
            return "yx"
        if len(shape) > 2 and np.shape(spacing) == (3,):  # type: ignore[arg-type]
            return "zyx".rjust(len(shape), "t")
        if len(shape) < 2:
            raise ValueError(f"mask must be an image or a volume, not of shape {tuple(shape)}.")
        volume, planes = "zyx".rjust(len(shape), "t"), "yx".rjust(len(shape), "t")
        raise ValueError(
            f"Shape {tuple(shape)} may hold a volume or separate planes. Give axes={volume!r} for a volume, "
            f"with its spacing, or axes={planes!r} for planes, such as the frames of a film."
        )
    letters = str(axes).strip().lower()
    if not re.fullmatch("t*z?yx", letters) or len(letters) != len(shape):
        raise ValueError(
            f"axes must be 'yx', 'zyx', 'tyx' or 'tzyx', a letter for each axis of shape {tuple(shape)}, "
            f"not {axes!r}."
        )
    return letters


def aspect_of(spacing: ArrayLike | None, dimensions: int = 2) -> np.ndarray:
    """The pixel's size along each axis of space, in units of its shortest side."""
    sizes = checks.finite_array("spacing", 1 if spacing is None else spacing)
    if sizes.shape not in ((), (dimensions,)) or sizes.min() <= 0 or sizes.max() > MOST_UNEQUAL * sizes.min():
        raise ValueError(
            f"spacing must be a pixel's size along {', '.join('zyx'[-dimensions:])}: {dimensions} numbers "
            f"above 0, within {MOST_UNEQUAL} times of each other, not {spacing!r}."
        )
    return np.round(np.broadcast_to(sizes / sizes.min(), dimensions) * _GRAIN) / _GRAIN
