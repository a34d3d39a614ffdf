"""The smooth part of each branch of a skeleton, its width, and where its free ends stop.

A chain of pixels is up to 8% longer than its line, and bends towards every junction and into a tip's corners.
So each branch is taken only between the balls at its ends, and smoothed. Lengths are as in `Skeleton`.
"""

from dataclasses import dataclass

import numpy as np

from ..core.compiled import compiled
from ..core.rows import ranges
from ..core.vectors import dot, length, points_at, unit
from .bitmap import STRIDE, Bitmap
from .graph import Skeleton

ARM = 12  # px of a branch that give its heading at a junction or a tip
_SMOOTHING = 5  # pixels of each axis, on either side of a point
_FLATTEST = 5  # inscribed radii from the middle of a tube to its wall. A longer ray is in a side branch.
_FLAT = 1.5  # inscribed radii to the farthest wall, from which a tube is flat
_STRAIGHTENING = 6  # times the usual smoothing
_AS_DEEP = 0.6  # of the distance to the nearest wall
_SHOULDER = 0.75  # radii from the axis. There a round end has fallen back by 0.34 radii, and a flat one not.
_FALL = 0.17  # radii; half of that
_CLIPPED = 0.85  # of its radius. A curve that is narrower at the image's border ends there.
_BULB = 1.5  # times the radius of its stalk, which need not point at its centre
_BATCH = 2**16  # points at a time, to bound the memory of their rays


@dataclass(frozen=True)
class Branches:
    """Branch i has the arms 2i and 2i + 1, which index the flattened `ends` and `spans`."""

    ends: np.ndarray  # (branches, 2) nodes of the skeleton
    spans: np.ndarray  # (branches, 2) indices of the first and the last point
    points: np.ndarray  # about a pixel apart
    radii: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, skeleton: Skeleton, bitmap: Bitmap, centres: np.ndarray) -> "Branches":
        """`centres` has the centre of the body that each node lies in, or -1."""
        ends, counts, points, radii = _resampled(skeleton, centres)
        spans = np.c_[np.cumsum(counts) - counts, np.cumsum(counts) - 1]
        owners = np.repeat(np.arange(len(counts)), counts)
        usual, bounds = np.bincount(owners, radii) / counts - 0.5, spans[owners].T
        reaches = np.add.outer(_SMOOTHING * bitmap.aspect, usual)
        points = _smoothed(points, spans, reaches)
        across = len(bitmap.shape) - 1  # the dimensions of a cross-section
        if across > 1:
            # A flat tube is equally deep all across, so its line wanders. A straighter one as deep is better.
            straight = _smoothed(points, spans, _STRAIGHTENING * reaches)
            tangents = _tangents(straight, bounds)
            own, other = (_rays(bitmap, one, tangents, radii) for one in (points, straight))
            better = (other.min(axis=0) > _AS_DEEP * own.min(axis=0)) & bitmap.covers(straight)
            flat = _running_mean(own.max(axis=0) > _FLAT * radii, bounds, ARM) > 0.1
            shares = _running_mean(better & flat, bounds, ARM // 2) ** 2
            points = points + shares[:, None] * (straight - points)
        sections = (_rays(bitmap, points, _tangents(points, bounds), radii) ** across).mean(axis=0)
        reach = 0.75 * (_SMOOTHING * bitmap.aspect.max() + 2 * usual[owners])
        halves = _running_mean(sections, bounds, reach.astype(int)) ** (1 / across)
        return cls(ends, spans, points, radii, 2 * halves)

    @property
    def counts(self) -> np.ndarray:
        """The number of points of each."""
        return self.spans[:, 1] - self.spans[:, 0] + 1

    def headings(self, arms: np.ndarray, spans: np.ndarray | int) -> np.ndarray:
        """The unit vector along so many of the last points of some arms."""
        last, other = self.spans.ravel()[arms], self.spans.ravel()[arms ^ 1]
        return unit(self.points[last] - self.points[last + np.clip(other - last, -spans, spans)])

    def with_tips(self, skeleton: Skeleton, bitmap: Bitmap) -> np.ndarray:
        """The skeleton's points, with each tip where a round or a flat pen would have stopped."""
        arms = np.flatnonzero(skeleton.degrees[self.ends.ravel()] == 1)
        tips, last = self.ends.ravel()[arms], self.spans.ravel()[arms]
        starts, onwards = self.points[last], self.headings(arms, ARM)
        pixels = skeleton.pixels[tips] * bitmap.aspect
        least = np.maximum(skeleton.radii[tips] - bitmap.aspect.max() / 2, 0.5)  # A depth overshoots.
        radii = np.clip(self.widths[last] / 2, least, skeleton.radii[tips] + 0.5)
        grain = 1 / np.abs(onwards / bitmap.aspect).max(axis=1).clip(1e-3)  # the way across one pixel
        thinned = dot(pixels - starts, onwards)
        farthest = thinned + 2 * radii + 2 * grain

        # The smooth line may miss a thin curve's pixels, and the last pixel may lie off the axis.
        rays = bitmap.run(np.stack([starts, pixels]), onwards, farthest, inside=True) + STRIDE / 2
        outline, sides = np.maximum(rays[0], thinned + rays[1]), _across(onwards, bitmap.lean, 4)
        shoulders = bitmap.run(starts + _SHOULDER * radii[:, None] * sides, onwards, farthest, inside=True)
        too_thin = _SHOULDER * radii < length(sides * bitmap.aspect).min(axis=0) / 2
        flat = too_thin | (shoulders.mean(axis=0) + STRIDE / 2 > outline - _FALL * radii)
        inland = outline - np.maximum(radii * ~flat, grain / 2)

        room = np.minimum(bitmap.room(starts, onwards), farthest)
        half = _rays(bitmap, starts + onwards * room[:, None], onwards, radii + 0.5).mean(axis=0)
        leaves = (room < farthest) & (half > _CLIPPED * radii - 1)
        ahead = np.select([np.isfinite(outline), leaves], [inland, room], thinned).clip(0)
        places, plain = skeleton.points.copy(), least <= _BULB * self.radii[last]
        places[tips[plain]] = (starts + onwards * ahead[:, None])[plain]
        return places


def _resampled(skeleton: Skeleton, centres: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each branch's ends and number of points, and the points and radii at even steps between its balls."""
    path, starts = skeleton.joined_branches()
    counts, places = np.diff(starts, append=len(path)), skeleton.points[path]
    bounds, owners = np.c_[starts, starts + counts - 1], np.repeat(np.arange(len(starts)), counts)
    if not len(path):
        return bounds, counts, places.astype(float), np.zeros(0)
    steps = length(np.diff(places, axis=0, prepend=places[:1])).clip(1e-3)
    steps[starts] = 1
    ends, along = path[bounds], np.cumsum(steps)
    totals, balls = np.diff(along[bounds]), skeleton.radii[ends] * (skeleton.degrees[ends] != 2)
    margins = np.repeat(totals, 2, axis=1)
    for side in (0, 1):
        body = np.where(skeleton.degrees[ends[:, side]] > 2, centres[ends[:, side]], -1)[owners]
        outside = length(places - places[bounds[owners, side]]) - balls[owners, side]
        ways = np.abs(along - along[bounds[owners, side]]) - outside * (body < 0)
        free = (outside >= 0) & ((body < 0) | (centres[path] != body))
        np.minimum.at(margins[:, side], owners[free], ways[free])
    spare = totals - np.minimum(totals / 3, 3)  # Some of even the shortest branch is left.
    margins *= np.minimum(spare / (margins.sum(axis=1, keepdims=True) + 1e-9), 1)

    first, last = (along[bounds] + margins * [1, -1]).T
    counts = (last - first + 1e-6).astype(int) + 2
    owners, numbers = ranges(0 * counts, counts)
    at = first[owners] + numbers * ((last - first) / (counts - 1))[owners]
    return ends, counts, points_at(at, along, places), np.interp(at, along, skeleton.radii[path])


def _across(headings: np.ndarray, lean: np.ndarray, count: int) -> np.ndarray:
    """Unit vectors across each heading, in a new first axis: 2 in a plane, and `count` around a tube."""
    slant = lean * np.sqrt(np.abs(lean))  # No line of pixels runs this way.
    first = unit(slant - dot(headings, slant)[:, None] * headings)
    if len(lean) == 2:
        return np.stack([first, -first])
    turns = 2 * np.pi * np.arange(count)[:, None, None] / count
    return np.cos(turns) * first + np.sin(turns) * np.cross(headings, first)


def _tangents(points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """`bounds` has the first and the last index of each point's branch."""
    index = np.arange(len(points))
    return unit(points[np.minimum(index + 2, bounds[1])] - points[np.maximum(index - 2, bounds[0])])


def _running_mean(values: np.ndarray, bounds: np.ndarray, reach: np.ndarray | int) -> np.ndarray:
    index, sums = np.arange(len(values)), np.r_[0, values.cumsum(dtype=float)]
    first, stop = np.maximum(index - reach, bounds[0]), np.minimum(index + reach, bounds[1]) + 1
    return (sums[stop] - sums[first]) / (stop - first)


def _rays(bitmap: Bitmap, points: np.ndarray, headings: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The distances from each point to the outline, across its heading, in a new first axis."""
    limits, parts = radii * _FLATTEST ** (len(bitmap.shape) - 2) + bitmap.aspect.max(), []
    for batch in np.array_split(np.arange(len(points)), len(points) // _BATCH + 1):
        rays = bitmap.run(points[batch], _across(headings[batch], bitmap.lean, 8), limits[batch], inside=True)
        parts.append(np.where(np.isfinite(rays) & (rays >= 0), rays + STRIDE / 2, radii[batch] - 0.5))
    return np.concatenate(parts, axis=1)


def _smoothed(points: np.ndarray, spans: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """`reaches` has a row for each axis, and a column for each branch."""
    axes = zip(points.T.copy(), reaches.astype(int), strict=True)
    return points + np.column_stack([_savitzky_golay(values, spans, far) for values, far in axes])


@compiled()
def _savitzky_golay(values: np.ndarray, spans: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """The change to each value that fits it to a parabola, which keeps a bend. scipy's takes one span."""
    changes = np.zeros(len(values))
    for branch in range(len(spans)):
        first, stop = spans[branch, 0], spans[branch, 1] + 1
        size = min(2 * reaches[branch] + 1, stop - first)
        middle, spread = (size - 1) / 2, (size * size - 1) / 12
        for i in range(first, stop if size > 3 else first):
            start, mean, slope, bend = min(max(i - reaches[branch], first), stop - size), 0.0, 0.0, 0.0
            for k in range(size):  # These three polynomials are orthogonal.
                value = (values[start + k] - values[i]) / size
                mean += value
                slope += value * (k - middle)
                bend += value * ((k - middle) ** 2 - spread)
            at = i - start - middle
            parabola = bend * (at * at - spread) * 15 / (spread * (size * size - 4))
            changes[i] = mean + slope * at / spread + parabola
    return changes
