"""Follow a field's crests, the strongest first, through haze and across each other."""

import numpy as np

from ..core.compiled import compiled, helper

MET, LOST = 1, 0  # how a path ends: at a contour, another path or the border; or where the field fades
_TURNS = np.radians(np.arange(-24.0, 25, 4))  # towards which a step of 1 px may go
_TURNED, _STEERED = np.exp(1j * _TURNS), np.exp(0.6j * _TURNS)  # It turns only part of the way.
_AHEAD = np.array([1, 2, 3.5])  # px at which they are judged
_STIFFNESS = 1.5  # loss in the logarithm of the field for a turn of one radian
_FADED = 0.04  # of the field where a path began
_APART = 3  # px to either side of a path that no other may follow
_PARALLEL = np.cos(np.radians(35))


@compiled()
def follow_crests(
    logs: np.ndarray, floor: float, kinds: np.ndarray, seeds: np.ndarray, headings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points of all the paths, as col + i·row, and a row for each path.

    A path runs both ways from a seed that no earlier one has come near. It keeps to one of the `kinds`, and
    stops at -1, which marks the contours that are plain to see. Its row holds its number of points, its
    kind, how its two ends end, and how many of its points lie by an earlier path.
    """
    taken = np.zeros(logs.shape, np.complex64)  # the heading of a path nearby
    points, paths = np.zeros(4 * len(seeds) + 8, np.complex128), np.zeros((len(seeds), 5), np.int64)
    count = total = 0
    for index in range(len(seeds)):
        seed = seeds[index]
        row, col = _pixel(seed, logs)
        if taken[row, col] != 0 or kinds[row, col] < 0 or total == len(points):
            continue
        first, lowest = total, max(floor, logs[row, col] + np.log(_FADED))
        points[total], paths[count, 1] = seed, kinds[row, col]
        total += 1
        for way in range(2):
            for at in range((total - first) // 2):  # Turn the path round, and go on from its seed.
                points[first + at], points[total - 1 - at] = points[total - 1 - at], points[first + at]
            total, paths[count, 2 + way] = _extend(
                logs, lowest, kinds, taken, points, first, total, headings[index] * (1 - 2 * way)
            )
        for at in range(first, total):
            paths[count, 4] += taken[_pixel(points[at], logs)] != 0
        for at in range(first, total):
            row, col = _pixel(points[at], logs)
            heading = points[min(at + 1, total - 1)] - points[max(at - 1, first)] + 1e-9
            for near in range(max(row - _APART, 0), min(row + _APART + 1, len(logs))):
                for beside in range(max(col - _APART, 0), min(col + _APART + 1, logs.shape[1])):
                    taken[near, beside] = heading / abs(heading)
        paths[count, 0] = total - first
        count += 1
    return points[:total], paths[:count]


@helper()
def _extend(
    logs: np.ndarray,
    lowest: float,
    kinds: np.ndarray,
    taken: np.ndarray,
    points: np.ndarray,
    first: int,
    total: int,
    heading: complex,
) -> tuple[int, int]:
    """Lengthen the path from `first` to `total` among the points. Returns its new `total`, and its end."""
    here, kind = points[total - 1], kinds[_pixel(points[total - 1], logs)]
    while total < len(points):
        best, most = 0, -np.inf
        for turn in range(len(_TURNS)):
            merit = -_STIFFNESS * _TURNS[turn] ** 2
            for ahead in _AHEAD:
                merit += max(_value(logs, here + ahead * heading * _TURNED[turn]), lowest) / len(_AHEAD)
            if merit > most:
                best, most = turn, merit
        heading *= _STEERED[best]
        here += heading
        left, right = _value(logs, here - 1j * heading), _value(logs, here + 1j * heading)
        middle = _value(logs, here)
        aside = (right - left) / max(4 * middle - 2 * left - 2 * right, 0.4)  # to the top of a parabola
        here += 1j * heading * min(max(aside, -0.3), 0.3)
        row, col = _pixel(here, logs)
        outside = abs(here - (col + 1j * row)) > 0.75
        if outside or abs((taken[row, col] * heading.conjugate()).real) > _PARALLEL:
            return total, MET
        if middle < lowest:
            return total, LOST
        points[total] = here
        total += 1
        if kinds[row, col] != kind:
            return total, MET
        for at in range(first, total - 12, 2):  # A closed contour comes back to itself.
            if (points[at] - here).real ** 2 + (points[at] - here).imag ** 2 < 2:
                return total, MET
    return total, LOST


@helper()
def _pixel(point: complex, plane: np.ndarray) -> tuple[int, int]:
    row, col = max(int(point.imag + 0.5), 0), max(int(point.real + 0.5), 0)
    return min(row, len(plane) - 1), min(col, plane.shape[1] - 1)


@helper()
def _value(plane: np.ndarray, point: complex) -> float:
    """Interpolated. The border extends outwards."""
    down, right = min(max(point.imag, 0), len(plane) - 1.001), min(max(point.real, 0), plane.shape[1] - 1.001)
    row, col = int(down), int(right)
    above = plane[row, col] + (right - col) * (plane[row, col + 1] - plane[row, col])
    below = plane[row + 1, col] + (right - col) * (plane[row + 1, col + 1] - plane[row + 1, col])
    return above + (down - row) * (below - above)
