"""Arrays laid out for whole sets of lanes."""

import ctypes
import math

import numpy as np

from .lanes import CACHE_LINE, LANES

PAD = LANES + 16  # pixels before and after a line, for the taps of a move


def padded(pixels: int) -> int:
    """The least whole number of lane sets that holds these pixels, in pixels."""
    return -(-pixels // LANES) * LANES


def empty(shape: tuple[int, ...]) -> np.ndarray:
    """A float32 array that starts on a cache line."""
    size = math.prod(shape)
    room = np.empty(size + LANES, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) % CACHE_LINE // 4
    return room[start : start + size].reshape(shape)


def zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Like `empty`, filled with zeros."""
    array = empty(shape)
    array.fill(0)
    return array
