"""Level lines of a picture. Unlike chains of edge pixels, they never break at a corner or a tip."""

from dataclasses import dataclass

import numpy as np
from contourpy import LineType, contour_generator

from ...core.vectors import length, points_at
from ..tangents import cross


@dataclass(frozen=True)
class Outlines:
    """Curves of one grey level, end to end, in even steps. Each attribute has one entry per point.

    Every curve runs counter-clockwise round what it encloses, so a convex corner turns left.
    """

    points: np.ndarray
    starts: np.ndarray  # index of the curve's first point
    sizes: np.ndarray
    closed: np.ndarray  # False where the curve runs off the image

    def moved(self, index: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """The index `steps` further along the curve, round a closed one or up to an open one's end."""
        start, size = self.starts[index], self.sizes[index]
        place = index - start + steps
        return start + np.where(self.closed[index], place % size, np.clip(place, 0, size - 1))

    def at(self, index: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """The point `steps` further along the curve."""
        return self.points[self.moved(index, steps)]

    def room(self, index: np.ndarray, side: int) -> np.ndarray:
        """How many steps there are ahead (1) or behind (-1): up to the end, or halfway round."""
        place, size = index - self.starts[index], self.sizes[index]
        return np.where(self.closed[index], size // 2, place if side < 0 else size - 1 - place)

    def least_room(self, index: np.ndarray) -> np.ndarray:
        """How many steps there are both ahead and behind."""
        return np.minimum(self.room(index, 1), self.room(index, -1))


def level_lines(plane: np.ndarray, level: float, step: float, fewest: int) -> Outlines | None:
    """The curves of at least `fewest` steps on which `plane` equals `level`, if there are any."""
    tracer = contour_generator(z=plane, line_type=LineType.ChunkCombinedOffset)
    vertices, offsets = (chunks[0] for chunks in tracer.lines(level))
    if vertices is None:
        return None
    vertices = np.asarray(vertices)[:, ::-1]
    first, last = np.asarray(offsets, int)[:-1], np.asarray(offsets, int)[1:] - 1
    travelled = np.r_[0, length(np.diff(vertices, axis=0)).cumsum()]
    swept = np.r_[0, cross(vertices[:-1], vertices[1:]).cumsum()]
    sizes = np.round((travelled[last] - travelled[first]) / step).astype(int)
    first, last, sizes = (values[sizes >= fewest] for values in (first, last, sizes))
    if not len(sizes):
        return None

    closed = (vertices[first] == vertices[last]).all(1)
    clockwise = swept[last] - swept[first] + cross(vertices[last], vertices[first]) < 0
    first, last = np.where(clockwise, [last, first], [first, last])
    curve = np.repeat(np.arange(len(sizes)), sizes)
    starts = (sizes.cumsum() - sizes)[curve]
    share = (np.arange(len(curve)) - starts + 0.5) / sizes[curve]
    distances = travelled[first][curve] + share * (travelled[last] - travelled[first])[curve]
    points = points_at(distances, travelled, vertices)
    return Outlines(points, starts, sizes[curve], closed[curve])
