"""The front of a sweep, and the span of headings that holds walks in each set of its lanes.

Stiff walks reach a place with few headings, and short-lived ones reach few places.
A step passes over the rest.
"""

from typing import NamedTuple

import numpy as np

from .headings import core
from .kernel import inlined, kernel
from .lanes import LANES, all_below, larger, load, store
from .memory import PAD, empty, padded

FRESH, HANDED = 2, 3


class Front(NamedTuple):
    """Working arrays for one step."""

    # Over (part, heading, PAD + pixel). Parts 0 and 1 hold w, by the parity of the line that it enters.
    # FRESH is s, which is zero between steps. The first two rows of HANDED are z at -30° and 30°.
    rows: np.ndarray
    # For one set of lanes: r, z and what was passed on sideways, for each heading. Flat, for fixed offsets.
    lanes: np.ndarray
    spans: np.ndarray  # of w, as in `Spanned`, over (parity, 1 + pixel // LANES)


class Spanned(NamedTuple):
    """Values in a sector's core, which are zero but for a span of headings in each set of lanes."""

    values: np.ndarray  # over (..., heading, pixel)
    spans: np.ndarray  # the first heading and the last, over (..., pixel // LANES)


def new_front(headings: int, pixels: int) -> Front:
    """Room for a front, which must be cleared before use."""
    spans = np.empty((2, padded(pixels) // LANES + 2, 2), np.int64)
    return Front(empty((4, headings, PAD + padded(pixels) + PAD)), empty((3 * headings * LANES,)), spans)


def new_spanned(*shape: int) -> Spanned:
    """Room for such values. Until they are written, the whole core counts as held."""
    *outer, headings, pixels = shape
    spans = np.empty((*outer, padded(pixels) // LANES, 2), np.int64)
    spans[..., 0], spans[..., 1] = core.py_func(headings)
    return Spanned(empty(shape), spans)


@kernel
def clear(front: Front) -> None:
    """Leave nothing in a front."""
    front.rows[:], front.lanes[:] = 0, 0
    front.spans[:, :, 0], front.spans[:, :, 1] = front.rows.shape[1], 0


@kernel
def save(front: Front, line: int, start: int, saved: np.ndarray, offset: int, size: int) -> None:
    """Keep `size` pixels of the front that enters a line, from `start` on."""
    for j in range(len(saved)):
        for i in range(0, size, LANES):
            store(saved, (j, offset + i), load(front.rows, (line % 2, j, PAD + start + i)))


@kernel
def restore(front: Front, line: int, saved: np.ndarray, offset: int, size: int) -> None:
    """The inverse of `save`, to the start of a front."""
    front.spans[:, 1:-1, 0], front.spans[:, 1:-1, 1] = 1, len(saved) - 2
    for j in range(len(saved)):
        for i in range(0, size, LANES):
            store(front.rows, (line % 2, j, PAD + i), load(saved, (j, offset + i)))


@inlined
def next_span(
    front: Front,
    parity: int,
    moves: np.ndarray,
    rims: np.ndarray,
    i: int,
    least: np.float32,
    starting: bool,
    fast: bool,
) -> tuple[int, int]:
    """The headings that may hold more than `least` after a step, in the lanes from pixel `i` on.

    Walks turn by at most one heading in a step, unless they turn `fast`. New ones may be `starting` here.
    """
    rim, near = len(moves) - 1, front.spans[parity, i // LANES :]
    low = 1 if starting else min(near[0, 0], near[1, 0], near[2, 0])
    high = rim - 1 if starting else max(near[0, 1], near[1, 1], near[2, 1])
    from_low, from_high = not all_below(load(rims, (0, i)), least), not all_below(load(rims, (1, i)), least)
    while not from_low and low <= high and _holds_less(front, parity, moves, low, i, least, starting):
        low += 1
    while not from_high and low <= high and _holds_less(front, parity, moves, high, i, least, starting):
        high -= 1
    if low > high:
        if not (from_low or from_high):
            return rim, rim - 1
        low, high = rim, 0
    low = 1 if from_low or fast else max(low - 1, 1)
    return low, rim - 1 if from_high or fast else min(high + 1, rim - 1)


@inlined
def _holds_less(
    front: Front, parity: int, moves: np.ndarray, j: int, i: int, least: np.float32, starting: bool
) -> bool:
    start = PAD + i - moves[j].whole
    most = larger(load(front.rows, (parity, j, start - 1)), load(front.rows, (parity, j, start)))
    return all_below(larger(most, load(front.rows, (FRESH, j, PAD + i))) if starting else most, least)


@inlined
def set_span(rows: np.ndarray, pixel: int, span: np.ndarray, low: int, high: int) -> None:
    """Give a set of lanes a new span, and clear the headings that leave it."""
    clear_outside(rows, pixel, span[0], span[1], low, high)
    span[0], span[1] = (low, high) if low <= high else (len(rows), 0)


@inlined
def clear_outside(rows: np.ndarray, pixel: int, first: int, last: int, low: int, high: int) -> None:
    """Clear a set of lanes in the headings from `first` to `last`, but not in those from `low` to `high`."""
    for j in range(first, min(low, last + 1)):
        store(rows, (j, pixel), 0)
    for j in range(max(high + 1, first), last + 1):
        store(rows, (j, pixel), 0)
