"""Whether two fibres that meet at a shallow angle cross, or only touch.

Their headings agree either way, so the walk cannot tell. But a fibre also keeps its curvature: the two
swap tails wherever that makes them smoother over a longer stretch. Lengths are as in `fibres`.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solveh_banded
from scipy.spatial import KDTree

from ..core.vectors import dot, evenly, length, unit

TOUCH = 2.2  # px between two centre lines, within which neither is seen for itself
STIFFNESS = 8  # px over which a fibre's curvature holds
WINDOW = 60  # px on either side of a meeting
LEAST_GAIN = 0.5  # px² of roughness
_STEP = 2  # px between points
_SHALLOW = np.cos(np.radians(45))
_ROUNDS = 5  # A fibre swaps once in each.


def untangled(curves: list[np.ndarray]) -> list[np.ndarray]:
    """The curves, with their tails swapped where they meet and are smoother so."""
    for _ in range(_ROUNDS if len(curves) > 1 else 0):
        curves, swapped = [evenly(curve, _STEP) for curve in curves], set[int]()
        for _, one, other, *new in sorted(_swaps(curves), key=lambda swap: -swap[0]):
            if not swapped & {one, other}:
                swapped |= {one, other}
                curves[one], curves[other] = new
        if not swapped:
            break
    return curves


def _swaps(curves: list[np.ndarray]) -> Iterator[tuple[float, int, int, np.ndarray, np.ndarray]]:
    """The gain of each swap that helps, the indices of its two curves, and what they would become."""
    points, counts = np.concatenate(curves), list(map(len, curves))
    owners, starts = np.repeat(np.arange(len(curves)), counts), np.cumsum([0, *counts])
    headings = np.concatenate([unit(np.gradient(curve, axis=0)) for curve in curves])
    pairs = KDTree(points).query_pairs(TOUCH, output_type="ndarray")
    pairs = pairs[owners[pairs[:, 0]] != owners[pairs[:, 1]]]
    alone = np.isin(np.arange(len(points)), pairs, invert=True)
    marked = np.split(np.column_stack([points, alone]), starts[1:-1])

    pairs = pairs[np.abs(dot(*headings[pairs.T])) > _SHALLOW]
    pairs = pairs[np.lexsort((pairs[:, 0], *owners[pairs.T]))]
    breaks = np.diff(owners[pairs], axis=0).any(axis=1) | (np.diff(pairs[:, 0]) > 3)
    for meeting in np.split(pairs, np.flatnonzero(breaks) + 1) if len(pairs) else ():
        nearest = meeting[length(np.subtract(*points[meeting.T])).argmin()]
        (one, other), (i, j) = owners[nearest], nearest - starts[owners[nearest]]
        first, second, heading = marked[one], marked[other], headings[nearest[0]]
        if heading @ headings[nearest[1]] < 0:
            second, j = second[::-1], len(second) - 1 - j
        back, on = np.abs(meeting[[0, -1], 0] - nearest[0]) + int(WINDOW / _STEP)
        abreast = second - np.append(heading * (heading @ (second[j] - first[i])[:-1]), 0)
        heads = first[max(i - back, 0) : i], abreast[max(j - back, 0) : j]
        tails = first[i : i + on], abreast[j : j + on]
        if min(map(len, heads + tails)) > 2:
            costs = np.array([[_roughness(np.r_[head, tail]) for tail in tails] for head in heads])
            if (gain := 2 * costs.trace() - costs.sum()) > LEAST_GAIN:
                swapped = np.r_[first[:i], second[j:]], np.r_[second[:j], first[i:]]
                yield gain, one, other, swapped[0][:, :-1], swapped[1][:, :-1]


def _roughness(marked: np.ndarray) -> float:
    """How far the points that are alone, as their last column says, lie from a curve of steady curvature."""
    points, precisions = marked[:, :-1] - marked[0, :-1], marked[:, -1:] + 1e-4
    third = (STIFFNESS / _STEP) ** 3 * np.array([-1, 3, -3, 1])  # The penalty is this difference, squared.
    rows = np.ones(len(points) - 3)
    bands = np.array([np.convolve(rows, np.r_[third[: 4 - k] * third[k:], [0] * k]) for k in range(4)])
    bands[0] += precisions[:, 0]
    smooth = solveh_banded(bands, precisions * points, lower=True)
    return float((precisions * points * (points - smooth)).sum())
