"""Chunked arrays as dask arrays."""

import math
from typing import Any

import dask.array as da
import numpy as np

from ..core import checks
from .stacks import grey_shape, has_colours, is_chunked

MOST_CHUNKS = 1_000_000
_CHUNK = 1024  # px; smaller tasks cost more than their work


def as_lazy(array: Any) -> Any:
    """An optional picture as a dask array, with its colours in one chunk."""
    if array is None:
        return None
    lazy = array if isinstance(array, da.Array) else _in_chunks(array)
    return lazy.rechunk({-1: -1}) if has_colours(lazy.shape) else lazy


def _in_chunks(array: Any) -> da.Array:
    """A dask array that reads whole chunks of the array's own, several at a time if they are small."""
    shape = grey_shape(array.shape)
    *planes, rows, cols = (array.chunks if is_chunked(array) else [1] * len(shape))[: len(shape)]
    side = _CHUNK // math.isqrt(math.prod(planes))  # Deep chunks are large enough as they are.
    chunks = (*planes, *(size * max(side // size, 1) for size in (rows, cols)), *array.shape[len(shape) :])
    if math.prod(-(-size // chunk) for size, chunk in zip(array.shape, chunks, strict=True)) > MOST_CHUNKS:
        raise checks.TooLargeError(f"shape {array.shape} makes more than {MOST_CHUNKS:,} chunks. Crop it.")
    needed = 2 * math.prod(map(min, chunks, array.shape)) * array.dtype.itemsize
    checks.require_memory(needed, "Reading one chunk or strip", "Save the image in smaller tiles.")
    # Unnamed, because naming reads all of a NumPy array.
    return da.from_array(array, chunks, name=False, meta=np.empty(0, array.dtype))
