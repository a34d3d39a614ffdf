"""From a mask to its centre lines, in any dimension and with unequal pixels.

Pixels go in order of their depth, so that the lines end up in the middle. They go one side at a time,
and only where there is more behind them, so that no tube is eaten from its end. A pixel stays if it is a
tip, or if removing it would change the number of pieces, loops or cavities (Bertrand and Malandain 1994).
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of
from ..core.compiled import compiled
from ..core.rows import Rows
from .graph import Skeleton, linked, pruned

THICKEST = 64  # px of radius. Anything thicker is a region, and keeps a solid core.
_LEVELS = 2  # of depth in each pixel; more only add spurs

# A neighbourhood is the 27 bits of a 3 × 3 × 3 cube. That of a plane fills the middle layer.
_CUBE = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
_FACES, _EDGES = (int((np.abs(_CUBE).sum(axis=1) == order) @ 2 ** np.arange(27)) for order in (1, 2))
_NOT_FIRST, _NOT_LAST = (tuple((2 ** np.arange(27) @ (side != _CUBE)).tolist()) for side in (-1, 1))


@dataclass(frozen=True)
class Centres(Rows):
    """The pixels that thinning leaves, in raster order. `shifts` lead to the very middle of the curve."""

    pixels: np.ndarray
    shifts: np.ndarray
    radii: np.ndarray
    widths: np.ndarray

    def skeleton(self, aspect: np.ndarray) -> Skeleton:
        """The same pixels, joined into a graph."""
        return linked(self.pixels, (self.pixels + self.shifts) * aspect, self.radii, self.widths)


def skeletonize(mask: np.ndarray, spacing: ArrayLike | None = None, pruning: float = 1) -> Skeleton:
    """Thin a 2D or 3D mask, and prune the spurs that a ragged outline leaves.

    `pruning` scales how far a branch must stick out to be kept.
    """
    aspect = aspect_of(spacing, mask.ndim)
    if mask.ndim == 3:  # A cavity would leave a shell around it, not a line.
        mask = mask != 0
        mask[pinholes(mask)[0]] = True
    return pruned(thin(mask, aspect).skeleton(aspect), pruning)


def thin(mask: np.ndarray, aspect: np.ndarray) -> Centres:
    """The centre lines of the non-zero pixels. Time is linear in their number."""
    padded, steps, around = _padded(mask)
    flat, sizes, strides = padded.ravel(), np.array(padded.shape), np.array(padded.strides)
    pixels, depths = np.flatnonzero(flat), np.zeros(flat.shape, np.float32)
    depths[pixels] = THICKEST**2
    for size, stride, step in zip(sizes[::-1], strides[::-1], aspect[::-1], strict=True):
        depths[pixels] = _nearest_along(depths, pixels, size, stride, step)
    depths[pixels] = np.sqrt(depths[pixels])

    levels = (depths[pixels] * _LEVELS).astype(np.uint8)
    order = np.argsort(levels, kind="stable")[: np.count_nonzero(levels < THICKEST * _LEVELS)]
    bits = (steps + 1) @ 3 ** np.arange(mask.ndim)[::-1] + 9 * (mask.ndim == 2)
    sides = around[np.argsort(np.abs(steps).sum(axis=1) + np.abs(steps) @ np.arange(mask.ndim) / 9)]
    _peel(flat, pixels[order], np.cumsum(np.bincount(levels[order])), around, bits, sides)

    pixels = pixels[(flat[pixels] > 0) & (levels < THICKEST * _LEVELS)]
    shifts, widths = _cross_sections(depths, pixels, around, steps, np.linalg.norm(steps * aspect, axis=1))
    places = np.column_stack(np.unravel_index(pixels, padded.shape)).astype(np.int32) - 1
    return Centres(places, shifts, depths[pixels], widths)


def pinholes(mask: np.ndarray) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """The indices of the tiny holes that thinning would turn into loops, and of a set pixel beside each."""
    padded = np.pad((mask != 0).view(np.uint8), 1, constant_values=2)
    pairs = _pinholes(padded.ravel(), np.array(padded.strides))
    holes, rims = (tuple(axis - 1 for axis in np.unravel_index(flat, padded.shape)) for flat in pairs.T)
    return holes, rims


def _padded(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mask as bytes with a blank rim, the steps to a pixel's neighbours, and those as flat offsets."""
    padded = np.zeros(np.add(mask.shape, 2), np.uint8)
    np.not_equal(mask, 0, out=padded[(slice(1, -1),) * mask.ndim].view(bool))
    steps = np.array([step for step in itertools.product((-1, 0, 1), repeat=mask.ndim) if any(step)])
    return padded, steps, steps @ padded.strides


@compiled()
def _nearest_along(
    squares: np.ndarray, pixels: np.ndarray, size: int, stride: int, step: float
) -> np.ndarray:
    """One axis of the squared distance to the background. What lies beyond the image is not background."""
    nearest = np.empty(len(pixels), np.float32)
    for i in range(len(pixels)):
        pixel = pixels[i]
        place, best, k = pixel // stride % size, float(squares[pixel]), 1
        while (k * step) ** 2 < best:
            if place - k > 0:
                best = min(best, squares[pixel - k * stride] + (k * step) ** 2)
            if place + k < size - 1:
                best = min(best, squares[pixel + k * stride] + (k * step) ** 2)
            k += 1
        nearest[i] = best
    return nearest


@compiled()
def _reached(seed: int, within: int, diagonally: bool) -> int:
    """The bits of a cube that connect to `seed`."""
    while True:
        grown = seed
        for axis in range(3):
            source, shift = grown if diagonally else seed, 9 // 3**axis
            grown |= (source & _NOT_LAST[axis]) << shift | (source & _NOT_FIRST[axis]) >> shift
        if grown & within == seed:
            return seed
        seed = grown & within


@compiled()
def _is_spare(flat: np.ndarray, pixel: int, around: np.ndarray, bits: np.ndarray) -> bool:
    """Whether a pixel is no tip, and has just one piece of mask and one of background around it."""
    inside = 0
    for k in range(len(around)):
        inside |= (flat[pixel + around[k]] & 1) << bits[k]
    faces = ~inside & _FACES
    if inside & (inside - 1) == 0 or faces == 0 or _reached(inside & -inside, inside, True) != inside:
        return False
    return _reached(faces & -faces, ~inside & (_FACES | _EDGES), False) & faces == faces


@compiled()
def _peel(
    flat: np.ndarray,
    pixels: np.ndarray,
    stops: np.ndarray,
    around: np.ndarray,
    bits: np.ndarray,
    sides: np.ndarray,
) -> None:
    """Remove `pixels` from `flat` level by level. A level ends at each of the `stops`."""
    waiting, settled, queued, start = 1, 3, 5, 0  # the states of a pixel of the mask
    queue, exposed, count = np.empty_like(pixels), np.empty_like(pixels), 0
    faces = 4 if len(sides) == 8 else 6
    for stop in stops:
        for pixel in pixels[start:stop]:
            flat[pixel], queue[count] = queued, pixel
            count += 1
        start, stage = stop, 0
        # First across the faces. What they leave is taken across the corners, and then in any order.
        while count:
            left = 0
            for i in range(count):
                flat[queue[i]] = queued if _is_spare(flat, queue[i], around, bits) else settled
                queue[left] = queue[i]
                left += flat[queue[i]] == queued
            count, gone = left, 0
            for side in sides[:faces] if stage == 0 else sides[faces:] if stage == 1 else sides[:1] * 0:
                before = 0
                for i in range(count):
                    pixel = queue[i]
                    if flat[pixel] and (side == 0 or (flat[pixel + side] == 0 and flat[pixel - side])):
                        exposed[before] = pixel
                        before += 1
                for pixel in exposed[:before]:
                    if _is_spare(flat, pixel, around, bits):
                        flat[pixel], gone = 0, gone + 1
                        for step in around:
                            if flat[pixel + step] == settled:
                                flat[pixel + step], queue[count] = queued, pixel + step
                                count += 1
            left = 0
            for i in range(count):
                queue[left] = queue[i]
                left += flat[queue[i]] > waiting
            count, stage = left, 0 if gone else stage + 1


@compiled()
def _cross_sections(
    depths: np.ndarray, pixels: np.ndarray, around: np.ndarray, steps: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The shift from each pixel to the ridge of depth, and the shortest chord of the mask through it."""
    shifts, widths = np.zeros((len(pixels), steps.shape[1]), np.float32), np.empty(len(pixels), np.float32)
    for i in range(len(pixels)):
        pixel, total, width = pixels[i], 1.0, 2.0 * depths[pixels[i]] + 1
        for k in range(len(around)):
            weight = min(max(depths[pixel + around[k]] - depths[pixel] + 1, 0), 1)
            total += weight
            for axis in range(steps.shape[1]):
                shifts[i, axis] += weight * steps[k, axis]
            chord = lengths[k]
            for step in (around[k], -around[k]):
                here = pixel + step
                while depths[here] and chord < width:
                    here, chord = here + step, chord + lengths[k]
            width = min(width, chord)
        for axis in range(steps.shape[1]):
            shifts[i, axis] = round(64 * shifts[i, axis] / total) / 64
        widths[i] = max(width, 2 * depths[pixel] - 2)  # A chord may have left the image.
    return shifts, widths


@compiled()
def _pinholes(flat: np.ndarray, strides: np.ndarray) -> np.ndarray:
    """Pairs of a pixel in a pinhole and a set pixel before it. In `flat`, 2 is beyond the image."""
    largest = 3 ** len(strides) - 2  # Too small to hold an island, or a pixel that does not touch the mask.
    pairs, hole = [0][:0], np.empty(largest + 2 * len(strides), np.int64)
    for first in range(strides[0], len(flat)):
        if flat[first - 1] != 1 or flat[first] or flat[first - strides[0]] != 1:
            continue
        hole[0], done, count = first, 0, 1
        while done < count <= largest:
            for k in range(2 * len(strides)):
                pixel = hole[done] + strides[k // 2] * (1 - k % 2 * 2)
                new = flat[pixel] != 1
                for j in range(count):
                    new &= hole[j] != pixel
                if new:
                    hole[count], count = pixel, count + 1
                    if flat[pixel] == 2 or pixel < first:
                        count = largest + 1
                        break
            done += 1
        for j in range(count * (count <= largest)):
            pairs.append(hole[j])
            pairs.append(first - 1)
    return np.array(pairs).reshape(-1, 2)
