"""From a mask to its centre lines, in any dimension and with unequal pixels.

Pixels go in order of their depth, so that the lines end up in the middle. They go one side at a time,
and only where there is more behind them, so that no tube is eaten from its end. A pixel stays if it is a
tip, or if removing it would change the number of pieces, loops or cavities (Bertrand and Malandain 1994).
The mask is first turned by its `Bitmap.lean`, so a flipped or transposed mask has the very same lines.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ..core.compiled import compiled, helper
from ..core.rows import Rows
from ..core.vectors import length
from .graph import Skeleton, graph_of

THICKEST = 64  # px of radius, beyond which a curve's cross-section is not looked at
_LEVELS = 2  # of depth in each pixel; more only add spurs

# A neighbourhood is the 27 bits of a 3 × 3 × 3 cube. That of a plane fills the middle layer.
_CUBE = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
_FACES, _EDGES = (int((np.abs(_CUBE).sum(axis=1) == order) @ 2 ** np.arange(27)) for order in (1, 2))
_NOT_FIRST, _NOT_LAST = (tuple((2 ** np.arange(27) @ (side != _CUBE)).tolist()) for side in (-1, 1))


@dataclass(frozen=True)
class Centres(Rows):
    """The pixels that thinning leaves. `shifts` lead to the very middle of the curve."""

    pixels: np.ndarray
    shifts: np.ndarray
    radii: np.ndarray
    widths: np.ndarray

    def skeleton(self, aspect: np.ndarray, lean: np.ndarray) -> Skeleton:
        """The same pixels, in the order of the turned mask, and joined where they touch."""
        turned = (self.pixels * np.sign(lean).astype(np.int32))[:, np.argsort(np.abs(lean))]
        turned -= turned.min(axis=0, initial=0)
        strides = np.cumprod([1, *turned.max(axis=0, initial=0)[:0:-1] + 2])[::-1]
        order = np.argsort(keys := turned @ strides)
        steps = _steps(len(lean))[3 ** len(lean) // 2 :]
        offsets = steps[np.argsort(np.abs(steps).sum(axis=1), kind="stable")] @ strides
        rows = self[order]
        points = (rows.pixels + rows.shifts) * aspect
        graph = graph_of(points, *_link(keys[order], offsets).T)
        return Skeleton(rows.pixels, points, rows.radii, rows.widths, graph)


def thin(mask: np.ndarray, aspect: np.ndarray, lean: np.ndarray) -> Centres:
    """The centre lines of a bool mask. Time is linear in the number of its set pixels."""
    turn, signs = np.argsort(np.abs(lean)), np.sign(lean).astype(np.int32)
    padded = np.zeros(np.add(mask.shape, 2)[turn], np.uint8)
    padded[(slice(1, -1),) * mask.ndim] = np.flip(mask, tuple(np.flatnonzero(signs < 0))).transpose(turn)
    flat, steps = padded.ravel(), _steps(mask.ndim)
    around, pixels = steps @ padded.strides, np.flatnonzero(flat.view(bool))

    depths = np.zeros(flat.shape, np.float32)
    depths[pixels] = np.sum((aspect * mask.shape) ** 2)  # Nothing is deeper, even with no background.
    for size, stride, step in zip(padded.shape[::-1], padded.strides[::-1], aspect[turn][::-1], strict=True):
        _nearest_along(depths, pixels, size, stride, step)
    depths[pixels] = np.sqrt(depths[pixels])

    levels = np.minimum(depths[pixels] * _LEVELS, 2**16 - 1).astype(np.uint16)  # These sort in linear time.
    bits = (steps + 1) @ 3 ** np.arange(mask.ndim)[::-1] + 9 * (mask.ndim == 2)
    sides = around[np.argsort(np.abs(steps).sum(axis=1) + np.abs(steps) @ np.arange(mask.ndim) / 9)]
    by_depth = pixels[np.argsort(levels, kind="stable")]
    _peel(flat, by_depth, np.cumsum(np.bincount(levels)), around, bits, np.append(sides, 0))

    pixels = pixels[flat[pixels] > 0]
    shifts = np.zeros((len(pixels), mask.ndim), np.float32)
    widths = _cross_sections(depths, pixels, around, steps, length(steps * aspect[turn]), shifts)
    back = np.argsort(turn)
    places = np.column_stack(np.unravel_index(pixels, padded.shape))[:, back] - 1
    places = np.where(signs < 0, np.subtract(mask.shape, 1) - places, places).astype(np.int32)
    return Centres(places, shifts[:, back] * np.float32(signs), depths[pixels], widths)


def _steps(axes: int) -> np.ndarray:
    """To a pixel's neighbours, in raster order."""
    return np.array([step for step in itertools.product((-1, 0, 1), repeat=axes) if any(step)])


@compiled()
def _nearest_along(squares: np.ndarray, pixels: np.ndarray, size: int, stride: int, step: float) -> None:
    """One axis of the squared distance to the background. What lies beyond the image is not background.

    Each run of set pixels takes the lower envelope of its parabolas (Felzenszwalb and Huttenlocher 2012).
    """
    places, heights, froms = np.empty(size), np.empty(size), np.empty(size)
    for first in pixels:
        if squares[first - stride]:
            continue
        start, count, run = first // stride % size, 0, 0
        while squares[first + run * stride]:
            run += 1
        for k in range(-1 if start > 1 else 0, run + (start + run < size - 1)):
            place, height, beyond = k * step, squares[first + k * stride] + (k * step) ** 2, -np.inf
            while count:
                beyond = (height - heights[count - 1]) / (2 * (place - places[count - 1]))
                if beyond > froms[count - 1]:
                    break
                count -= 1
            places[count], heights[count], froms[count] = place, height, beyond
            count += 1
        for k in range(run - 1, -1, -1):
            while froms[count - 1] > k * step:
                count -= 1
            squares[first + k * stride] = heights[count - 1] + k * step * (k * step - 2 * places[count - 1])


@helper()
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


@helper()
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
    queue, exposed, count = np.empty(len(pixels), np.int64), np.empty(len(pixels), np.int64), 0
    stages = 0, 4 if len(around) == 8 else 6, len(around), len(sides)  # where their `sides` start
    for stop in stops:
        for pixel in pixels[start:stop]:
            flat[pixel], queue[count] = queued, pixel
            count += 1
        start, stage = stop, 0
        # First across the faces. What they leave is taken across the corners, and then from any side, 0.
        while count:
            left = 0
            for i in range(count):
                flat[queue[i]] = queued if _is_spare(flat, queue[i], around, bits) else settled
                queue[left] = queue[i]
                left += flat[queue[i]] == queued
            count, gone = left, 0
            for side in sides[stages[stage] : stages[stage + 1]]:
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
            count, stage = left, 0 if gone else min(stage + 1, 2)


@compiled()
def _cross_sections(
    depths: np.ndarray,
    pixels: np.ndarray,
    around: np.ndarray,
    steps: np.ndarray,
    lengths: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    """The shortest chord of the mask through each pixel. It fills in the `shifts` to the ridge of depth."""
    widths = np.empty(len(pixels), np.float32)
    for i in range(len(pixels)):
        pixel, total, width = pixels[i], 1.0, 2.0 * depths[pixels[i]] + 1
        for k in range(len(around)):
            pull = min(max(depths[pixel + around[k]] - depths[pixel] + 1, 0), 1)
            total += pull
            for axis in range(steps.shape[1]):
                shifts[i, axis] += pull * steps[k, axis]
            if around[k] > 0 and depths[pixel] < THICKEST:
                chord = lengths[k]
                for step in (around[k], -around[k]):
                    here = pixel + step
                    while depths[here] and chord < width:
                        here, chord = here + step, chord + lengths[k]
                width = min(width, chord)
        for axis in range(steps.shape[1]):
            shifts[i, axis] = round(64 * shifts[i, axis] / total) / 64
        widths[i] = max(width, 2 * depths[pixel] - 2)  # A chord may have left the image.
    return widths


@compiled()
def _link(keys: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Pairs of touching pixels, the shortest steps first. A step that closes a triangle is left out."""
    pairs, count = np.empty((2 * len(keys) + 16, 2), np.int32), 0
    last, earlier = np.full(len(keys), -1, np.int32), np.empty(pairs.shape, np.int32)  # each node's steps
    seen = np.full(len(keys), -1, np.int64)
    for offset in offsets:
        j = 0
        for i in range(len(keys)):
            while j < len(keys) - 1 and keys[j] < keys[i] + offset:
                j += 1
            if keys[j] != keys[i] + offset:
                continue
            shared, mark = False, offset * len(keys) + i
            for node in (i, j):
                step = last[node]
                while step >= 0:
                    side = int(pairs[step, 1] == node)
                    shared |= seen[pairs[step, 1 - side]] == mark
                    seen[pairs[step, 1 - side]], step = mark, earlier[step, side]
            if not shared:
                if count == len(pairs):
                    pairs, earlier = np.concatenate((pairs, pairs)), np.concatenate((earlier, earlier))
                pairs[count, 0], pairs[count, 1] = i, j
                earlier[count, 0], earlier[count, 1] = last[i], last[j]
                last[i] = last[j] = count
                count += 1
    return pairs[:count]
