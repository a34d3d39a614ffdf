"""Centre lines of a mask. Each pixel's fate depends only on the mask within `REACH` of it."""

from dataclasses import dataclass

import numpy as np

from ..core.compiled import compiled

THICKEST = 32  # px of radius. Anything thicker is a region, and keeps a solid core.
_LONGEST_SPUR = THICKEST
REACH = 2 * THICKEST + 2 * (_LONGEST_SPUR + 4) + 4
# Neighbours, counter-clockwise from the right.
_AROUND = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])


def _removal_tables() -> tuple[np.ndarray, np.ndarray]:
    """For each pass and each of the 256 neighbourhoods, whether its centre pixel goes."""
    x = (np.arange(256) >> np.arange(8)[:, None]) & 1 == 1
    sides, corners, next_sides = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    simple = (~sides & (corners | next_sides)).sum(0) == 1
    # Guo and Hall (1989), algorithm A1.
    filled = np.minimum((sides | corners).sum(0), (corners | next_sides).sum(0))
    facing = [~((x[k + 1] | x[k + 2] | ~x[k - 1]) & x[k]) for k in (0, 4)]
    peel = simple & (filled >= 2) & (filled <= 3) & np.array(facing)
    # Then every pixel that a line can do without, so that each has just two neighbours.
    return peel, simple & (x.sum(0) >= 2) & ~sides


_PEEL, _TIDY = _removal_tables()


@dataclass(frozen=True)
class Skeleton:
    """The pixels of a mask's centre lines, in raster order, as a graph.

    Attributes
    ----------
    pixels : (n, 2) int array
        (row, col).
    radii : (n,) array
        Distance to the nearest background pixel, at most `THICKEST`.
    neighbours : (n, 8) int array
        Indices of the adjacent pixels, padded with -1.
    degrees : (n,) int array
        The number of neighbours: 0 for a dot, 1 for a tip, 2 on a line and more at a junction.
    """

    pixels: np.ndarray
    radii: np.ndarray
    neighbours: np.ndarray
    degrees: np.ndarray

    def trails(self, tips: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Follow the line from each tip to a junction or another tip, for at most `steps` pixels.

        Returns the indices, of shape (tips, steps) with the last one repeated, and their number.
        """
        return _trails(self.neighbours, self.degrees, tips, steps)

    def branches(self) -> list[np.ndarray]:
        """The indices along each line between tips or junctions, and around each plain loop."""
        indices, starts = self.joined_branches()
        return np.split(indices, starts[1:]) if len(starts) else []

    def joined_branches(self) -> tuple[np.ndarray, np.ndarray]:
        """The `branches` in one array, and where each starts in it."""
        return _branches(self.neighbours, self.degrees)


def skeletonize(mask: np.ndarray, pruning: float = 1) -> Skeleton:
    """Thin a 2D bool mask, and prune the spurs that a ragged outline leaves. Time is linear in area.

    `pruning` scales how far a branch must stick out to be kept.
    """
    padded = np.zeros(np.add(mask.shape, 2), bool)
    padded[1:-1, 1:-1] = mask
    flat, width = padded.ravel(), mask.shape[1] + 2
    around = _AROUND @ (width, 1)
    kept = _thin(flat, np.flatnonzero(flat), around, _PEEL, THICKEST)
    kept = _thin(flat, kept, around, _TIDY, 1)
    kept = kept[~_is_core(flat, kept, around)]
    pixels = np.column_stack(np.divmod(kept, width)) - 1
    skeleton = Skeleton(pixels, _radii(np.ascontiguousarray(mask), pixels), *_link(kept, around))
    for _ in range(2):  # Pruning a forked spur leaves its stem.
        flat[kept[_spurs(skeleton, pruning)]] = False
        alive = np.isin(kept, _thin(flat, kept[flat[kept]], around, _TIDY, 1), kind="table")
        kept = kept[alive]
        skeleton = Skeleton(skeleton.pixels[alive], skeleton.radii[alive], *_link(kept, around))
    return skeleton


def _spurs(skeleton: Skeleton, pruning: float) -> np.ndarray:
    """The pixels of the branches that hardly stick out of the curve that they leave."""
    trails, counts = skeleton.trails(np.flatnonzero(skeleton.degrees == 1), _LONGEST_SPUR)
    tips, roots = trails[:, 0], trails[:, -1]
    length = np.linalg.norm(skeleton.pixels[tips] - skeleton.pixels[roots], axis=1)
    protrusion = length + skeleton.radii[tips] - skeleton.radii[roots]
    short = (skeleton.degrees[roots] > 2) & (protrusion < pruning * (1 + 0.6 * skeleton.radii[roots]))
    return trails[short[:, None] & (np.arange(_LONGEST_SPUR) < counts[:, None] - 1)]


@compiled()
def _code(flat: np.ndarray, pixel: int, around: np.ndarray) -> int:
    code = 0
    for k in range(8):
        code |= flat[pixel + around[k]] << k
    return code


@compiled()
def _is_core(flat: np.ndarray, pixels: np.ndarray, around: np.ndarray) -> np.ndarray:
    return np.array([_code(flat, pixel, around) == 255 for pixel in pixels], np.bool_)


@compiled()
def _thin(
    flat: np.ndarray, pixels: np.ndarray, around: np.ndarray, tables: np.ndarray, rounds: int
) -> np.ndarray:
    """Remove pixels from `flat` by each table in turn, and return those that are left."""
    pixels, count = pixels.copy(), len(pixels)
    goes = np.empty(count, np.bool_)
    for _ in range(rounds):
        before = count
        for table in tables:
            for i in range(count):
                goes[i] = table[_code(flat, pixels[i], around)]
            left = 0
            for i in range(count):
                flat[pixels[i]] = not goes[i]
                pixels[left] = pixels[i]
                left += not goes[i]
            count = left
        if count == before:
            break
    return pixels[:count]


@compiled()
def _radii(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    radii = np.empty(len(pixels))
    for i in range(len(pixels)):
        nearest, ring = THICKEST**2, 1
        while ring**2 < nearest:
            for along in range(-ring, ring + 1):
                for down, right in ((ring, along), (-ring, along), (along, ring), (along, -ring)):
                    row, col = pixels[i, 0] + down, pixels[i, 1] + right
                    if 0 <= row < mask.shape[0] and 0 <= col < mask.shape[1] and not mask[row, col]:
                        nearest = min(nearest, ring**2 + along**2)
            ring += 1
        radii[i] = np.sqrt(nearest)
    return radii


@compiled()
def _link(pixels: np.ndarray, around: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    neighbours = np.full((len(pixels), 8), -1, np.int32)
    degrees = np.zeros(len(pixels), np.int32)
    for step in around:
        j = 0
        for i in range(len(pixels)):
            while j < len(pixels) - 1 and pixels[j] < pixels[i] + step:
                j += 1
            if pixels[j] == pixels[i] + step:
                neighbours[i, degrees[i]] = j
                degrees[i] += 1
    return neighbours, degrees


@compiled()
def _trails(
    neighbours: np.ndarray, degrees: np.ndarray, tips: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    trails, counts = np.empty((len(tips), steps), np.int32), np.ones(len(tips), np.int64)
    for i in range(len(tips)):
        previous, here = -1, tips[i]
        for step in range(steps):
            trails[i, step] = here
            if step < steps - 1 and degrees[here] == (2 if step else 1):
                previous, here = here, neighbours[here, int(neighbours[here, 0] == previous)]
                counts[i] += 1
    return trails, counts


@compiled()
def _branches(neighbours: np.ndarray, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    seen = np.zeros(len(degrees), np.bool_)
    indices, starts = [0][:0], [0][:0]
    for loops in (False, True):
        for start in range(len(degrees)):
            if (degrees[start] == 2) != loops or seen[start]:
                continue
            for k in range(degrees[start]):
                previous, here = start, int(neighbours[start, k])
                if seen[here] or (degrees[here] != 2 and here < start):
                    continue
                starts.append(len(indices))
                indices.append(start)
                while degrees[here] == 2 and here != start:
                    seen[here] = True
                    indices.append(here)
                    previous, here = here, neighbours[here, int(neighbours[here, 0] == previous)]
                indices.append(here)
    return np.array(indices), np.array(starts)
