"""Look along rays and curves in a mask.

Positions are in pixels, and are binary fractions. Offsets from them are in units of the pixel's shorter
side. The two are never added in floating point, so no result depends on where the origin lies.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..core.compiled import compiled
from .plane_thinning import THICKEST

_GRAIN = 64  # positions are multiples of 1/64 px
_HALF = 0.500001  # so that rounding errors cannot tip a point on a pixel's edge either way
_NUDGE = np.array([2.0**-11, 2.0**-17])  # breaks ties between equally near points


@dataclass(frozen=True)
class Canvas:
    """A C-contiguous bool mask, and the (row, col) size of its pixels."""

    mask: np.ndarray
    aspect: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, aspect: np.ndarray) -> "Canvas":
        """The foreground of an array of labels."""
        return cls(np.ascontiguousarray(values != 0), aspect)

    def moved(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The positions at these offsets."""
        return positions + np.round(offsets / self.aspect * _GRAIN) / _GRAIN

    def nearest(self, points: np.ndarray, positions: np.ndarray, count: int, reach: float) -> np.ndarray:
        """Indices of the `count` points nearest to each position, or ``len(points)`` beyond `reach`."""
        tree = KDTree(points * self.aspect, balanced_tree=False)
        return tree.query(positions * self.aspect + _NUDGE, range(1, count + 1), distance_upper_bound=reach)[
            1
        ]

    def run(self, positions: np.ndarray, steps: np.ndarray, limit: float, inside: bool) -> np.ndarray:
        """How far each ray stays inside the mask, or outside it. If it leaves the image, that is `limit`."""
        positions, steps = np.broadcast_arrays(positions, steps / self.aspect)
        starts, moves = (np.array(values, float).reshape(-1, 2) for values in (positions, steps))
        return _run(self.mask, starts, moves, float(limit), inside).reshape(steps.shape[:-1])

    def widths(self, pixels: np.ndarray) -> np.ndarray:
        """The shortest of the mask's chords through each pixel, along the axes and the diagonals."""
        return _widths(self.mask, pixels, self.aspect)

    def covers(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Whether the mask is set at each of the offsets, (n, ..., 2), from each of the n positions."""
        return self.read(self.mask, positions, offsets)

    def read(self, values: np.ndarray, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The nearest of `values`, an array of the mask's shape, at those offsets."""
        flat = np.ascontiguousarray(offsets).reshape(len(positions), math.prod(offsets.shape[1:-1]), 2)
        indices = _indices(np.array(positions, float), flat, 1 / self.aspect, *self.mask.shape)
        return values.ravel()[indices].reshape(offsets.shape[:-1])


@compiled()
def _run(
    mask: np.ndarray, positions: np.ndarray, steps: np.ndarray, limit: float, inside: bool
) -> np.ndarray:
    lengths = np.full(len(positions), limit)
    for i in range(len(positions)):
        row, col = int(np.floor(positions[i, 0] + 0.5)), int(np.floor(positions[i, 1] + 0.5))
        down, right = 1 if steps[i, 0] > 0 else -1, 1 if steps[i, 1] > 0 else -1
        per_row, per_col = 1 / max(abs(steps[i, 0]), 1e-9), 1 / max(abs(steps[i, 1]), 1e-9)
        next_row = (0.5 - down * (positions[i, 0] - row)) * per_row
        next_col = (0.5 - right * (positions[i, 1] - col)) * per_col
        length = 0.0
        # From pixel to pixel through their sides, so that no ray slips through a diagonal line.
        while length < limit and 0 <= row < mask.shape[0] and 0 <= col < mask.shape[1]:
            if mask[row, col] != inside:
                lengths[i] = length
                break
            if next_row < next_col:
                length, next_row, row = next_row, next_row + per_row, row + down
            else:
                length, next_col, col = next_col, next_col + per_col, col + right
    return lengths


@compiled()
def _widths(mask: np.ndarray, pixels: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    widths = np.full(len(pixels), 2.0 * THICKEST)
    for i in range(len(pixels)):
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            length = step = np.sqrt((down * aspect[0]) ** 2 + (right * aspect[1]) ** 2)
            for sign in (1, -1):
                row, col = pixels[i, 0] + sign * down, pixels[i, 1] + sign * right
                while 0 <= row < mask.shape[0] and 0 <= col < mask.shape[1] and mask[row, col]:
                    row, col, length = row + sign * down, col + sign * right, length + step
                    if length >= widths[i]:
                        break
            widths[i] = min(widths[i], length)
    return widths


@compiled()
def nearest_pixel(position: float, offset: float, size: int) -> int:
    """The index along one axis at an offset in pixels. The border extends outwards."""
    whole = np.floor(position)
    return min(max(int(whole + np.floor(position - whole + offset + _HALF)), 0), size - 1)


@compiled()
def _indices(
    positions: np.ndarray, offsets: np.ndarray, scale: np.ndarray, rows: int, cols: int
) -> np.ndarray:
    indices = np.empty(offsets.shape[:2], np.int64)
    for i in range(len(positions)):
        for j in range(offsets.shape[1]):
            row = nearest_pixel(positions[i, 0], offsets[i, j, 0] * scale[0], rows)
            indices[i, j] = row * cols + nearest_pixel(positions[i, 1], offsets[i, j, 1] * scale[1], cols)
    return indices
