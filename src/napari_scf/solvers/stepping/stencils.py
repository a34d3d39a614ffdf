"""The kernels of every method that steps a density through time.

A density is (θ, cell): each plane is a flattened image with a frame of zeros. A shift in the
image is then an offset along one long line, and every loop vectorises whatever the image's width.
"""

import numpy as np

from ...core.compiled import compiled

TINY = np.float32(1e-25)  # Less than this is dropped, before it can become denormal and slow.
FAINT = 1e-12  # The same for weights, so that a weight times a density is never denormal.
BLOCK = 512  # cells of every plane that are mixed at a time, within the cache

# (counts, places, weights): line k of a result is the sum, over t < counts[k], of weights[k, t]
# times the input at places[k, t]. Numba takes ten times longer to recognise a named tuple.
Taps = tuple[np.ndarray, np.ndarray, np.ndarray]
# (start, stop, width, cols): the cells to work on, in whole rows of `width`, of which `cols` are image.
Span = tuple[int, int, int, int]


def blocks(span: Span) -> int:
    """The number of blocks that cover the span."""
    return -((span[0] - span[1]) // BLOCK)


def taps(table: np.ndarray) -> Taps:
    """The weights that matter in each row of a table. Their places are their columns."""
    kept = table > FAINT
    counts = np.maximum(kept.sum(1), 1)
    slots = np.arange(counts.max() + 3)  # `_weigh` reads four at a time.
    places = np.argsort(~kept, axis=1, kind="stable")[:, np.minimum(slots, counts.max() - 1)]
    weights = np.take_along_axis(table * kept, places, axis=1) * (slots < counts[:, None])
    return counts, np.ascontiguousarray(places), np.ascontiguousarray(weights, np.float32)


@compiled(fastmath=True)
def _weigh(out: np.ndarray, line: np.ndarray, start: int, table: Taps, k: int) -> None:
    """Row k of the taps, applied to `line` from `start` on."""
    counts, places, weights = table
    for t in range(0, counts[k], 4):
        a, b = line[start + places[k, t] :], line[start + places[k, t + 1] :]
        c, d = line[start + places[k, t + 2] :], line[start + places[k, t + 3] :]
        wa, wb, wc, wd = weights[k, t], weights[k, t + 1], weights[k, t + 2], weights[k, t + 3]
        if t == 0:
            for i in range(len(out)):
                value = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
                out[i] = value if value > TINY else np.float32(0)
        else:
            for i in range(len(out)):
                value = out[i] + wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
                out[i] = value if value > TINY else np.float32(0)


@compiled(fastmath=True)
def move(density: np.ndarray, first: Taps, second: Taps, span: Span, low: int, high: int) -> None:
    """Apply two stencils in turn to planes `low` to `high`. Only the second may cross rows."""
    start, stop, width, cols = span
    between = np.zeros(density.shape[1], np.float32)
    for k in range(low, high):
        plane = density[k]
        _weigh(between[start:stop], plane, start, first, k)
        _weigh(plane[start:stop], between, start, second, k)
        for edge in range(start + cols, start + width):  # What lands on the frame has left the image.
            for i in range(edge, stop, width):
                plane[i] = 0


@compiled(fastmath=True)
def turn(density: np.ndarray, table: Taps, span: Span, low: int, high: int) -> None:
    """Mix the planes, in blocks `low` to `high`. The taps' places are plane numbers times BLOCK."""
    before = np.empty(len(density) * BLOCK, np.float32)
    for block in range(low, high):
        start = span[0] + block * BLOCK
        stop = min(start + BLOCK, span[1])
        for k in range(len(density)):
            old, copy = density[k, start:stop], before[k * BLOCK :]
            for i in range(len(old)):
                copy[i] = old[i]
        for k in range(len(density)):
            _weigh(density[k, start:stop], before, 0, table, k)


@compiled(fastmath=True)
def add(
    total: np.ndarray, top: int, density: np.ndarray, weight: float, span: Span, low: int, high: int
) -> None:
    """Add a weighted density to a (θ, row, col) total from row `top` on, in planes `low` to `high`."""
    start, stop, width, cols = span
    for k in range(low, high):
        for row in range((stop - start) // width):
            sums, line = total[k, top + row], density[k, start + row * width :]
            for i in range(cols):
                sums[i] += np.float32(weight) * line[i]
