"""A mask at one bit a pixel, read at points and along rays. So even a mask on disk is read only once."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.compiled import compiled
from ..core.rows import ranges
from .graph import parts_of

STRIDE = 0.25  # px along a ray; so short that it skips no pixel's worth of mask
_BATCH = 2048  # rows at a time, to bound the memory
_DIGITS = 5  # of the moments; a speck adds less
_NUDGE = 1e-6  # px; so that rounding errors cannot tip a point on a pixel's edge either way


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

    @cached_property
    def lean(self) -> np.ndarray:
        """The mask's own orientation, for breaking ties: a vector that flips and transposes with the mask.

        Its signs say which way each axis runs, and its sizes, 1, 2 and 3, give their order. It is chosen by
        the pieces' moments about their own centres, so neither padding nor a far speck changes it.
        """
        axes, moments = len(self.shape), self._moments()

        def rank(way: tuple[tuple[int, ...], tuple[int, ...]]) -> list[float]:
            order, signs = way
            flipped = moments * reduce(np.multiply.outer, np.power.outer(signs, np.arange(4)))
            return [*self.aspect[[*order]], *flipped.transpose(order).ravel().tolist()]

        ways = itertools.product(itertools.permutations(range(axes)), itertools.product((1, -1), repeat=axes))
        order, signs = max(ways, key=rank)
        return (np.argsort(order) + 1.0) * signs

    def _moments(self) -> np.ndarray:
        """The mean of z^a y^b x^c over the set pixels, for powers up to 3, in units of their spread."""
        axes, padded = len(self.shape), np.add(self.shape, 2)
        rows = self.bits.reshape(math.prod(self.shape[:-1]), self.bits.shape[-1])
        starts, stops = _runs(rows, self.shape[-2], padded[-1]).T
        offsets = [padded[-1], *padded[-1] * (padded[-2] + np.arange(-1, 2))][: 3 * axes - 5]
        pieces, counts = connected_runs(starts, stops, offsets, 1), stops - starts
        places = np.array(np.unravel_index(starts, padded), float)
        places[-1] += (counts - 1) / 2
        sizes = np.bincount(pieces, counts)
        places -= [(np.bincount(pieces, axis * counts) / sizes)[pieces] for axis in places]
        *others, x = places * self.aspect[:, None]
        variances = (counts**2 - 1) / 12 * self.aspect[-1] ** 2  # of each run
        along = np.array([x**0, x, x * x + variances, x * (x * x + 3 * variances)])
        along = along * counts / (counts.sum() or 1)
        first, *second = (np.vander(axis, 4, increasing=True) for axis in others)
        sums = np.array([(one * second[0].T) @ first for one in along]) if second else along @ first
        spread = np.sqrt(sums[*2 * np.eye(axes, dtype=int)].sum() + 1)
        return (sums.T / spread ** np.indices(sums.shape).sum(axis=0)).round(_DIGITS)

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        """The mask in a window, which has a slice for each axis."""
        start, stop, _ = window[-1].indices(self.shape[-1])
        bits = np.unpackbits(self.bits[*window[:-1], start // 8 : -(-stop // 8)], axis=-1)
        return bits[..., start % 8 : start % 8 + stop - start].view(bool)

    def lazy(self) -> Any:
        """The mask as a dask array."""
        import dask.array as da  # Slow to import.

        from ..arrays.tiling import Tiling

        side, axes = Tiling.for_work(self.shape).side, len(self.shape)
        bits = da.from_array(self.bits, (side,) * (axes - 1) + (side // 8,), name=False)
        chunks = *bits.chunks[:-1], tuple(8 * size for size in bits.chunks[-1])
        unpacked = bits.map_blocks(np.unpackbits, axis=-1, chunks=chunks, dtype=np.uint8)
        return unpacked[..., : self.shape[-1]] > 0

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """The indices of the pixel nearest to each point. The border extends outwards."""
        nearest = np.floor(points / self.aspect + 0.5 + _NUDGE * self.lean)
        return np.clip(nearest, 0, np.subtract(self.shape, 1)).astype(np.intp)

    def covers(self, points: np.ndarray) -> np.ndarray:
        """Whether the mask is set at each point."""
        return self.run(points, points * 0, 0, inside=True) > 0

    def run(self, points: np.ndarray, steps: np.ndarray, limit: ArrayLike, inside: bool) -> np.ndarray:
        """How far each ray stays inside the mask, or outside it. Infinite past `limit` or the image."""
        points, steps = np.broadcast_arrays(points / self.aspect + _NUDGE * self.lean, steps / self.aspect)
        rays = (np.array(values, order="C").reshape(-1, len(self.shape)) for values in (points, steps))
        limits = np.full(points.shape[:-1], limit, float)
        lengths = _run(self.bits.ravel(), np.array(self.shape), *rays, limits.ravel(), inside)
        return lengths.reshape(limits.shape)

    def room(self, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """How far each ray goes before it is within half a fine pixel of the image's edge."""
        ahead = np.where(steps > 0, np.subtract(self.shape, 1) * self.aspect - points, points)
        ahead += (self.aspect - 1) / 2
        return np.where(np.abs(steps) > 1e-6, ahead / np.maximum(np.abs(steps), 1e-6), np.inf).min(axis=-1)


def connected_runs(starts: np.ndarray, stops: np.ndarray, offsets: Sequence[int], slack: int) -> np.ndarray:
    """The connected part of each sorted run of flat indices.

    Two touch if one, moved by one of the `offsets` and grown by `slack` at both ends, overlaps the other.
    """
    pairs = []
    for offset in offsets:
        first = np.searchsorted(stops, starts + offset - slack, "right")
        pairs.append(ranges(first, np.searchsorted(starts, stops + offset + slack) - first))
    return parts_of(len(starts), *np.concatenate(pairs, axis=1))


@compiled()
def _run(
    bits: np.ndarray,
    sizes: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    limits: np.ndarray,
    inside: bool,
) -> np.ndarray:
    """The distance to the last stride on the right side of the outline, or -1 if even the start is not."""
    lengths, last = np.full(len(starts), np.inf), len(sizes) - 1
    for i in range(len(starts)):
        for stride in range(int(limits[i] / STRIDE) + 1):
            index, within = 0, True
            for axis in range(len(sizes)):
                place = math.floor(starts[i, axis] + stride * STRIDE * steps[i, axis] + 0.5)
                within &= 0 <= place < sizes[axis]
                index = index * (sizes[axis] if axis < last else (sizes[axis] + 7) // 8 * 8) + place
            if not within and stride:
                break
            if not within or (bits[index >> 3] >> (7 - (index & 7))) & 1 != inside:
                lengths[i] = (stride - 1) * STRIDE if stride else -1
                break
    return lengths


def _runs(rows: np.ndarray, height: int, width: int) -> np.ndarray:
    """Where each run of set bits starts and stops, as flat indices of planes padded by two."""
    edges = [np.empty(0, int)]
    for top in range(0, len(rows), _BATCH):
        padded = np.pad(rows[top : top + _BATCH], ((0, 0), (1, 1)))
        changes = padded[:, 1:] ^ (padded[:, 1:] >> 1 | padded[:, :-1] << 7)  # from the bit before
        row, byte = np.divmod(np.flatnonzero(changes != 0), changes.shape[1])
        index, bit = np.divmod(np.flatnonzero(np.unpackbits(changes[row, byte]).view(bool)), 8)
        edges.append(((top + row + 2 * ((top + row) // height)) * width + 8 * byte)[index] + bit)
    return np.concatenate(edges).reshape(-1, 2)
