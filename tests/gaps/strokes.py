"""Masks of strokes around the middle of a small image. Points are complex numbers, col + i·row."""

import numpy as np
from scipy.spatial import KDTree

SIDE = 200
MIDDLE = 100 + 100j
_PIXELS = np.indices((SIDE, SIDE)).reshape(2, -1).T


def line(start, stop):
    return np.linspace(start, stop, int(3 * abs(stop - start)) + 2)


def arc(radius, start=0, stop=2 * np.pi):
    return radius * np.exp(1j * np.linspace(start, stop, 1200))


def rows_and_cols(points, turn=0):
    placed = MIDDLE + np.asarray(points) * np.exp(1j * turn)
    return np.stack([placed.imag, placed.real], axis=-1)


def stroke(*curves, width=3, turn=0):
    """The pixels within half the width of the curves, which are turned by `turn` radians."""
    tree = KDTree(rows_and_cols(np.concatenate(curves), turn))
    return np.isfinite(tree.query(_PIXELS, distance_upper_bound=max(width / 2, 0.6))[0]).reshape(SIDE, SIDE)


def broken_line(gap, width, row=0, shift=0):
    """Two strokes that leave this gap between their rounded tips."""
    half = (gap + width) / 2
    return line(-85, shift - half) + 1j * row, line(shift + half, 85) + 1j * row


def distances(curve, points, turn=0):
    """From each vertex of a bridge's curve to the nearest of the points."""
    return KDTree(rows_and_cols(points, turn)).query(curve)[0]
