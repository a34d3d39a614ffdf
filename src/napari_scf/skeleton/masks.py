"""Checks of masks and of their pixel spacing."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks

_MOST_UNEQUAL = 20  # ratio of the two spacings
_BYTES_PER_PIXEL = 24  # for a full mask, whose every pixel is listed for thinning


def checked_mask(mask: Any, name: str = "mask") -> np.ndarray:
    """A 2D array of labels with 0 as the background, in its own dtype."""
    if np.ndim(mask) != 2:
        raise ValueError(f"{name} must be 2D, not of shape {np.shape(mask)}. Pick one plane or channel.")
    checks.require_memory(
        _BYTES_PER_PIXEL * math.prod(np.shape(mask)),
        f"A {name} of shape {np.shape(mask)}",
        "Crop it, or give close_gaps a dask array.",
    )
    values = np.asarray(mask)
    if values.dtype.kind not in "buif":
        raise ValueError(f"{name} must hold booleans or numbers, not {values.dtype}.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ValueError(
            f"{name} has NaN or infinity. Replace them with 0, as numpy.nan_to_num does for NaN."
        )
    return values


def require_labels(values: np.ndarray, name: str = "mask") -> None:
    """Refuse a grey image, whose values change from pixel to pixel as labels do not."""
    if values.dtype == bool or values.size == 0:
        return
    touching = unequal = 0
    for one, other in ((values[1:], values[:-1]), (values[:, 1:], values[:, :-1])):
        both = (one != 0) & (other != 0)
        touching += int(np.count_nonzero(both))
        unequal += int(np.count_nonzero(both & (one != other)))
    fractional = values.dtype.kind == "f" and unequal > 0 and (values % 1).any()
    if fractional or unequal > 0.25 * touching + 8 or (unequal > 0 and values.all()):
        raise ValueError(
            f"{name} looks like a grey image, not labels on a background of 0. Threshold it first, "
            "as in close_gaps(picture > threshold, image=picture)."
        )


def aspect_of(spacing: ArrayLike) -> np.ndarray:
    """The pixel's (row, col) size in units of its shorter side."""
    sizes = checks.finite_array("spacing", spacing)
    if sizes.shape not in ((), (2,)) or sizes.min() <= 0 or sizes.max() > _MOST_UNEQUAL * sizes.min():
        raise ValueError(
            f"spacing must be a pixel's (row, col) size: two numbers above 0, within {_MOST_UNEQUAL} "
            f"times of each other, not {spacing!r}."
        )
    # A binary fraction, so that scaled positions are exact wherever the origin lies.
    return np.round(np.broadcast_to(sizes / sizes.min(), 2) * 256) / 256
