"""What the measures take: one plane or one volume, and the size of its pixels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of
from ..skeleton.masks import checked_mask, require_labels


def pixel_sizes(mask: Any, spacing: ArrayLike | None) -> np.ndarray:
    """The pixel's size along each axis of the mask."""
    if len(shape := np.shape(mask)) not in (2, 3):
        raise ValueError(f"mask must be one plane or one volume, not of shape {shape}. Take each in turn.")
    aspect_of(spacing, len(shape))
    return np.ones(len(shape)) * np.asarray(1 if spacing is None else spacing, float)


def set_pixels(mask: Any, name: str = "mask") -> np.ndarray:
    """Where a mask, or a part of one, is not zero."""
    require_labels(values := checked_mask(mask, name), name)
    return np.not_equal(values, 0, order="C")


def by_axis(points: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    """The columns of (n, axes) points, named z, y and x."""
    return {prefix + name: column for name, column in zip("zyx"[-points.shape[1] :], points.T, strict=True)}
