"""The pieces of a mask, and its holes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..skeleton.masks import checked_mask

PINHOLE = 8  # px; so small that each of its pixels touches the mask


def count_pieces(mask: ArrayLike) -> int:
    """The number of connected pieces in a 2D mask, whatever their labels. Diagonal neighbours connect."""
    return int(ndimage.label(checked_mask(mask) != 0, np.ones((3, 3)))[1])


def without_pinholes(values: np.ndarray) -> np.ndarray:
    """A copy of an array of labels with its tiny holes filled, which thinning would turn into loops."""
    holes, count = ndimage.label(np.pad(values == 0, 1, constant_values=True))
    holes, sizes = holes[1:-1, 1:-1], np.zeros(count + 2, int)
    for band in np.array_split(holes, 16):  # In bands, because bincount makes a 64-bit copy.
        sizes += np.bincount(band.ravel(), minlength=len(sizes))
    small = sizes <= PINHOLE
    small[:2] = False  # The mask, and the background that reaches the border.
    rows, cols = np.nonzero(small[holes])
    filled = values.copy()
    for down, right in np.ndindex(3, 3):
        beside = values[rows + down - 1, cols + right - 1]
        filled[rows, cols] = np.where(beside != 0, beside, filled[rows, cols])
    return filled
