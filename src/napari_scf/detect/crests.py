"""The crests of a plane of chances, to a fraction of a pixel (Steger 1998)."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

_SMOOTHING = 1.0  # px
_FLATTEST = 1 / 12**2  # curvature of the logarithm: that of a Gaussian band with a deviation of 12 px


@dataclass(frozen=True)
class Crests:
    """The pixels within one pixel of a crest. Each has its flat index, and the crest's point and normal."""

    logs: np.ndarray  # of the smoothed values
    indices: np.ndarray
    points: np.ndarray
    normals: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, floor: float) -> "Crests":
        """Those above a floor. A parabola across the logarithm places each."""
        logs = np.pad(np.log(gaussian_filter(values, _SMOOTHING, truncate=2.5) + floor / 4), 1, "edge")
        indices = np.flatnonzero(values > floor)
        rows, cols = np.unravel_index(indices, values.shape)
        near = np.array([[logs[rows + row, cols + col] for col in range(3)] for row in range(3)])
        down, across = near[0, 1] + near[2, 1] - 2 * near[1, 1], near[1, 0] + near[1, 2] - 2 * near[1, 1]
        twist = (near[0, 0] + near[2, 2] - near[0, 2] - near[2, 0]) / 2
        curvature = (np.hypot(down - across, twist) - down - across) / 2
        angles = np.arctan2(-twist, across - down) / 2
        normals = np.array([np.cos(angles), np.sin(angles)])
        slopes = (normals * [near[2, 1] - near[0, 1], near[1, 2] - near[1, 0]]).sum(0) / 2
        # A saddle between two crests bends more across them than along, and is no crest.
        kept = (curvature > _FLATTEST) & (down + across < 0) & (np.abs(slopes) <= curvature)
        points = np.array([rows[kept], cols[kept]]) + normals[:, kept] * slopes[kept] / curvature[kept]
        return cls(logs[1:-1, 1:-1], indices[kept], points.T, normals[:, kept].T)

    @property
    def mask(self) -> np.ndarray:
        mask = np.zeros(self.logs.shape, bool)
        mask.flat[self.indices] = True
        return mask

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """The crest's point beside each of (n, 2) pixels of the `mask`."""
        return self.points[np.searchsorted(self.indices, np.ravel_multi_index(pixels.T, self.logs.shape))]
