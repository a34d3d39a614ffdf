"""Brightness of a picture or a stack, computed as it is needed."""

from typing import Any

import dask.array as da
import numpy as np

from ..arrays.chunks import as_lazy
from ..arrays.stacks import has_colours
from .images import LUMINANCE


def lazy_grey(image: Any) -> da.Array:
    """Like `to_grey`, but transparent parts are black, since no tile can tell which backdrop suits all."""
    image = as_lazy(image)
    if not has_colours(image.shape):
        return image
    colours = image.shape[-1]
    grey = image[..., 0] if colours < 3 else (image[..., :3] * np.array(LUMINANCE)).sum(axis=-1)
    return grey if colours % 2 else grey * (image[..., -1] != 0)
