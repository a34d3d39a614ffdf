"""What each end is already connected to, within a bounded distance."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import ndimage

from ..masks import checked_mask

DEPTH = 100  # px along the centre lines
MOST_PIXELS = 300


@njit(cache=True, nogil=True)
def explore(neighbours: np.ndarray, starts: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Search a skeleton breadth first from each of `starts`, of which equal ones should be adjacent.

    Returns the extent of each start's piece, and the steps from it to its goal. Both are at most `DEPTH`.
    """
    extents, routes = np.empty(len(starts)), np.empty(len(starts))
    depths = np.full(len(neighbours), DEPTH)
    queue, count = np.empty(MOST_PIXELS + 8, np.int64), 0
    for i in range(len(starts)):
        if i == 0 or starts[i] != starts[i - 1]:
            for j in range(count):
                depths[queue[j]] = DEPTH
            queue[0], depths[starts[i]], done, count = starts[i], 0, 0, 1
            while done < count < MOST_PIXELS and depths[queue[done]] < DEPTH - 1:
                for k in range(8):
                    node = neighbours[queue[done], k]
                    if node < 0:
                        break
                    if depths[node] == DEPTH:
                        queue[count], depths[node] = node, depths[queue[done]] + 1
                        count += 1
                done += 1
        extents[i] = min(count, DEPTH) if done == count else DEPTH
        routes[i] = depths[goals[i]]
    return extents, routes


def count_pieces(mask: ArrayLike) -> int:
    """The number of connected pieces in a 2D mask, whatever their labels. Diagonal neighbours connect."""
    return int(ndimage.label(checked_mask(mask) != 0, np.ones((3, 3)))[1])
