"""Checks of masks, and their topology."""

import math
from typing import Any

import numpy as np

from ..arrays.looks import looks_grey
from ..core import checks

_BYTES_PER_PIXEL = 16  # to thin a mask of curves


def checked_mask(mask: Any, name: str = "mask") -> np.ndarray:
    """A plane or a volume of labels with 0 as the background, in its own dtype."""
    if np.ndim(mask) not in (2, 3):
        raise ValueError(f"{name} must be 2D or 3D, not of shape {np.shape(mask)}. Pick a frame or channel.")
    require_room(np.shape(mask), name)
    values = np.asarray(mask)
    if values.dtype.kind not in "buif":
        raise ValueError(f"{name} must hold booleans or numbers, not {values.dtype}.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError(f"{name} has NaN or infinity. Replace them with 0, as numpy.nan_to_num does NaN.")
    return values


def require_room(shape: tuple[int, ...], name: str) -> None:
    """Refuse what is too large to thin at once."""
    advice = "Crop it. A dask or zarr array is read in tiles, which need only hold its widest curve."
    checks.require_memory(_BYTES_PER_PIXEL * math.prod(shape), f"A {name} of shape {shape}", advice)


def require_labels(values: np.ndarray, name: str = "mask") -> None:
    """Refuse a grey image, whose values change from pixel to pixel as labels do not."""
    if looks_grey(values):
        raise ValueError(
            f"{name} looks like a grey image, not labels on a background of 0. "
            "Threshold it first, as to_mask does."
        )


def euler_number(mask: np.ndarray) -> int:
    """Pieces less loops plus cavities, where diagonal neighbours connect: corners less edges plus faces."""
    cells = [(np.pad(mask, 1), 1)]
    for axis in range(mask.ndim):
        before, after = (((slice(None),) * axis + (span,)) for span in (slice(-1), slice(1, None)))
        faces = [(cell[before] | cell[after], sign) for cell, sign in cells]
        cells = [(cell, -sign) for cell, sign in cells] + faces
    return sum(sign * int(np.count_nonzero(cell)) for cell, sign in cells)
