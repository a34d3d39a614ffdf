"""What the measures take: one plane or one volume, and the size of its pixels."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of
from ..arrays.looks import looks_grey
from ..core import checks
from ..skeleton.thinning import pinholes

_BYTES_PER_PIXEL = 16  # for copies of the mask, its labels and its depths


def solid_mask(mask: Any, spacing: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """A bool copy of the mask with its pinholes filled, and the pixel's size along each axis."""
    shape = np.shape(mask)
    if len(shape) not in (2, 3):
        raise ValueError(f"mask must be one plane or one volume, not of shape {shape}. Take each in turn.")
    aspect_of(spacing, len(shape))
    checks.require_memory(_BYTES_PER_PIXEL * math.prod(shape), f"A mask of shape {shape}", "Crop it.")
    values = np.asarray(mask)
    if values.dtype.kind not in "buif" or (values.dtype.kind == "f" and not np.isfinite(values).all()):
        raise ValueError("mask must hold booleans or numbers, with no NaN or infinity.")
    if looks_grey(values):
        raise ValueError("mask looks like a grey image. Threshold it first, as to_mask does.")
    solid = values != 0
    solid[pinholes(solid)[0]] = True
    return solid, np.ones(len(shape)) * np.asarray(1 if spacing is None else spacing, float)


def by_axis(points: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    """The columns of (n, axes) points, named z, y and x."""
    return {prefix + name: column for name, column in zip("zyx"[-points.shape[1] :], points.T, strict=True)}
