"""A mask at one bit a pixel, read at points and along rays. So even a mask on disk is read only once."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.compiled import compiled

_STRIDE = 0.25  # px along a ray; so short that it skips no pixel's worth of mask
_HALF = 0.500001  # so that rounding errors cannot tip a point on a pixel's edge either way


@dataclass(frozen=True)
class Bitmap:
    """Points are in pixels of the finest axis: indices times `aspect`."""

    bits: np.ndarray  # packed along the last axis
    shape: tuple[int, ...]
    aspect: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, aspect: np.ndarray) -> "Bitmap":
        """The non-zero pixels of an array."""
        return cls(np.packbits(mask != 0, axis=-1), mask.shape, aspect)

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        """The mask in a window, which has a slice for each axis."""
        start, stop, _ = window[-1].indices(self.shape[-1])
        bits = np.unpackbits(self.bits[*window[:-1], start // 8 : -(-stop // 8)], axis=-1)
        return bits[..., start % 8 : start % 8 + stop - start].view(bool)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """The indices of the pixel nearest to each point. The border extends outwards."""
        return np.clip(np.floor(points / self.aspect + _HALF), 0, np.subtract(self.shape, 1)).astype(np.intp)

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Whether the mask is set at each point."""
        return self.run(points, points * 0, 0, inside=True) > 0

    def run(self, points: np.ndarray, steps: np.ndarray, limit: float, inside: bool) -> np.ndarray:
        """How far each ray stays inside the mask, or outside it. Infinite past `limit` or the image."""
        points, steps = np.broadcast_arrays(points / self.aspect, steps / self.aspect)
        rays = (np.ascontiguousarray(values).reshape(-1, len(self.shape)) for values in (points, steps))
        sizes = np.array(self.shape)
        return _run(self.bits.ravel(), sizes, *rays, float(limit), inside).reshape(points.shape[:-1])

    def room(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """How far each ray goes before it is within half a fine pixel of the image's edge."""
        ahead = np.where(steps > 0, np.subtract(self.shape, 1) * self.aspect - points, points)
        ahead += (self.aspect - 1) / 2
        return np.where(np.abs(steps) > 1e-6, ahead / np.maximum(np.abs(steps), 1e-6), np.inf).min(axis=-1)


@compiled()
def _run(
    bits: np.ndarray, sizes: np.ndarray, starts: np.ndarray, steps: np.ndarray, limit: float, inside: bool
) -> np.ndarray:
    """The distance to the last stride on the right side of the outline, or -1 if even the start is not."""
    lengths, last = np.full(len(starts), np.inf), len(sizes) - 1
    for i in range(len(starts)):
        for stride in range(int(limit / _STRIDE) + 1):
            index, within = 0, True
            for axis in range(len(sizes)):
                place = math.floor(starts[i, axis] + stride * _STRIDE * steps[i, axis] + _HALF)
                within &= 0 <= place < sizes[axis]
                index = index * (sizes[axis] if axis < last else (sizes[axis] + 7) // 8 * 8) + place
            if not within and stride:
                break
            if not within or (bits[index >> 3] >> (7 - (index & 7))) & 1 != inside:
                lengths[i] = (stride - 1) * _STRIDE if stride else -1
                break
    return lengths
