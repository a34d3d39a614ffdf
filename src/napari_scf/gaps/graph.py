"""Short searches along a skeleton, whose `neighbours` are those of `Skeleton`."""

import numpy as np

from ..core.compiled import compiled

DEPTH = 64  # steps; no search goes further
_MOST_PIXELS = 200
_CORNER = 0.4  # how lopsided a corner is: 0 on a straight line, 0.5 on a bend of 60°, 1 at a tip


@compiled()
def _search(neighbours: np.ndarray, start: int, depth: int, found: np.ndarray, steps: np.ndarray) -> int:
    """List the pixels within `depth` steps, nearest first, as far as `found` has room. Returns their number.

    Each row of `found` gets a pixel, and the row that it was reached from. `steps` gets each pixel's
    distance, and must be -1 beforehand.
    """
    found[0, 0], found[0, 1], steps[start], done, count = start, 0, 0, 0, 1
    while done < count < len(found) - 8 and steps[found[done, 0]] < depth:
        for k in range(8):
            node = neighbours[found[done, 0], k]
            if node < 0:
                break
            if steps[node] < 0:
                found[count, 0], found[count, 1], steps[node] = node, done, steps[found[done, 0]] + 1
                count += 1
        done += 1
    return count


@compiled()
def routes(neighbours: np.ndarray, starts: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """The steps from each start to its goal, or `DEPTH` if it is out of reach."""
    lengths, steps = np.empty(len(starts)), np.full(len(neighbours), -1)
    found, count = np.full((_MOST_PIXELS, 2), -1), 0
    for i in range(len(starts)):
        if starts[i] != found[0, 0]:
            for j in range(count):
                steps[found[j, 0]] = -1
            count = _search(neighbours, starts[i], int(DEPTH), found, steps)
        lengths[i] = steps[goals[i]] if steps[goals[i]] >= 0 else DEPTH
    return lengths


@compiled()
def surroundings(
    neighbours: np.ndarray, points: np.ndarray, starts: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `size` pixels nearest to each start, how far along the lines, and whether past a junction.

    In a smaller piece, the rest of the row repeats the start at a distance of -1.
    """
    shape = len(starts), size
    nodes, distances, beyond = np.empty(shape, np.int64), np.full(shape, -1.0), np.zeros(shape, np.bool_)
    steps, found = np.full(len(neighbours), -1), np.empty((size + 8, 2), np.int64)
    for i in range(len(starts)):
        count = _search(neighbours, starts[i], size, found, steps)
        for j in range(size):
            nodes[i, j] = found[j, 0] if j < count else starts[i]
        distances[i, 0] = 0
        for j in range(1, min(count, size)):
            node, last = found[j, 0], found[j, 1]
            parent = found[last, 0]
            step = np.hypot(points[node, 0] - points[parent, 0], points[node, 1] - points[parent, 1])
            distances[i, j] = distances[i, last] + step
            beyond[i, j] = beyond[i, last] or (last > 0 and neighbours[parent, 2] >= 0)
        for j in range(count):
            steps[found[j, 0]] = -1
    return nodes, distances, beyond


@compiled()
def corners(neighbours: np.ndarray, points: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Whether the mask around each pixel lies well to one side of it, more so than for any pixel near it."""
    lopsided, steps = np.full(len(points), 2.0), np.full(len(points), -1)
    found = np.empty((96, 2), np.int64)
    for i in range(len(points)):
        if neighbours[i, 1] < 0:  # A tip, which outdoes any corner.
            continue
        down = right = total = 0.0
        for j in range(_search(neighbours, i, int(min(6 + 1.5 * widths[i], 20)), found, steps)):
            node = found[j, 0]
            dy, dx = points[node, 0] - points[i, 0], points[node, 1] - points[i, 1]
            down, right = down + widths[node] * dy, right + widths[node] * dx
            total += widths[node] * np.sqrt(dy**2 + dx**2)
            steps[node] = -1
        lopsided[i] = np.sqrt(down**2 + right**2) / total
    peaks = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        if _CORNER < lopsided[i] < 2:
            peaks[i] = True
            for j in range(_search(neighbours, i, int(min(4 + widths[i], 12)), found, steps)):
                node = found[j, 0]
                peaks[i] &= lopsided[node] < lopsided[i] or (lopsided[node] == lopsided[i] and node >= i)
                steps[node] = -1
    return peaks
