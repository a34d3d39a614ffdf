"""The kernels of every method that steps a density through time.

A density is (θ, cell): each plane is a flattened image with a frame of zeros. A shift in the
image is then an offset along one long line, and every loop vectorises whatever the image's width.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

TINY = np.float32(1e-25)  # Less than this is dropped, before it can become denormal and slow.
FAINT = 1e-12  # The same for weights, so that a weight times a density is never denormal.
BLOCK = 256  # cells of every plane that are mixed at a time, within the cache


class Taps(NamedTuple):
    """Line k of a result is the sum, over t < counts[k], of weights[k, t] times the input at places[k, t]."""

    counts: np.ndarray
    places: np.ndarray
    weights: np.ndarray


def taps(weights: np.ndarray, places: np.ndarray) -> Taps:
    """The weights that matter in each row of a table, with the places of their columns."""
    kept = weights > FAINT
    counts = kept.sum(1)
    spare = ((0, 0), (0, 3))  # `_weigh` reads four at a time.
    order = np.argsort(~kept, axis=1, kind="stable")[:, : max(counts.max(), 1)]
    chosen = np.take_along_axis(np.where(kept, weights, 0), order, axis=1).astype(np.float32)
    return Taps(counts, np.pad(places[order], spare, "edge"), np.pad(chosen, spare))


@njit(cache=True, nogil=True, fastmath=True)
def _weigh(out: np.ndarray, line: np.ndarray, start: int, table: Taps, k: int) -> None:
    """Row k of the taps, applied to `line` from `start` on."""
    for t in range(0, max(table.counts[k], 1), 4):
        places, weights = table.places[k, t:], table.weights[k, t:]
        a, b = line[start + places[0] :], line[start + places[1] :]
        c, d = line[start + places[2] :], line[start + places[3] :]
        wa, wb, wc, wd = weights[0], weights[1], weights[2], weights[3]
        if t == 0:
            for i in range(len(out)):
                value = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
                out[i] = value if value > TINY else np.float32(0)
        else:
            for i in range(len(out)):
                value = out[i] + wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
                out[i] = value if value > TINY else np.float32(0)


@njit(cache=True, nogil=True, fastmath=True)
def move(density: np.ndarray, first: Taps, second: Taps, width: int, frame: int, low: int, high: int) -> None:
    """Apply two stencils in turn to planes `low` to `high`. Only the second may cross rows.

    Rows are `width` cells long, and end in `frame` zeros. As many rows of zeros, and one more,
    lie above and below the image. What lands on the frame has left the image.
    """
    start = (frame + 1) * width
    stop = density.shape[1] - start
    between = np.zeros(density.shape[1], np.float32)
    for k in range(low, high):
        plane = density[k]
        _weigh(between[start:stop], plane, start, first, k)
        _weigh(plane[start:stop], between, start, second, k)
        for end in range(start + width, stop + 1, width):
            for i in range(end - frame, end):
                plane[i] = 0


@njit(cache=True, nogil=True, fastmath=True)
def turn(density: np.ndarray, table: Taps, low: int, high: int) -> None:
    """Mix the planes, in cells `low` to `high`. The taps' places are plane numbers times BLOCK."""
    before = np.empty(len(density) * BLOCK, np.float32)
    for start in range(low, high, BLOCK):
        stop = min(start + BLOCK, high)
        for k in range(len(density)):
            old, copy = density[k, start:stop], before[k * BLOCK :]
            for i in range(len(old)):
                copy[i] = old[i]
        for k in range(len(density)):
            _weigh(density[k, start:stop], before, 0, table, k)


@njit(cache=True, nogil=True, fastmath=True)
def add(total: np.ndarray, density: np.ndarray, weight: np.float32, low: int, high: int) -> None:
    """Add a weighted density to a total, in planes `low` to `high`."""
    for k in range(low, high):
        sums, plane = total[k], density[k]
        for i in range(len(plane)):
            sums[i] += weight * plane[i]
