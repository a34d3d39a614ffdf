"""Paint overlapping surfaces, and work out which parts of their outlines are visible, illusory or hidden.

Points are complex, col + i·row. A polygon is an array of them, and a shape is a list of polygons.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.ndimage import uniform_filter1d

SIZE = 256  # px
THIN = 5  # px. A narrower stroke is one contour, and a wider one has two.
VISIBLE, ILLUSORY, HIDDEN = range(3)
_BAND = 1.1  # px; the deviation of the Gaussian band that marks a contour
_PLAIN = 0.05  # the least contrast of a visible contour
_EDGE = 7  # px of even contrast that make an edge, and not just a line's end

Shape = Sequence[np.ndarray] | np.ndarray


@dataclass(frozen=True)
class Seen:
    """How people see an outline where it has no contrast.

    Attributes
    ----------
    strength
        Of its illusory stretches. Those longer than `reach` are not seen.
    ghost
        Whether the surface looks like the ground, and shows only by the marks that it cuts off.
    under_ghosts
        Whether it is seen to go on behind such a surface, as it is behind any other.
    """

    strength: float = 0
    reach: float = np.inf
    ghost: bool = False
    under_ghosts: bool = False


PLAIN = Seen()


@dataclass(frozen=True)
class Contours:
    """Points a pixel apart on all outlines, seen or not. A stroke's centre line has a negative `width`."""

    points: np.ndarray
    tangents: np.ndarray
    kinds: np.ndarray
    strengths: np.ndarray
    widths: np.ndarray

    def bands(self, zoom: int, corner: complex, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Each kind's band and its angle in radians, in a square of cells of `zoom` pixels."""
        kept = np.where(self.widths < 0, -self.widths < THIN * zoom, self.widths >= THIN * zoom)
        kept &= (self.strengths > 0) & (np.arange(len(kept)) % max(zoom // 2, 1) == 0)
        points = (self.points[kept] + 0.5 + 0.5j) / zoom - 0.5 - 0.5j - corner
        return _bands(points, self.tangents[kept], self.kinds[kept], self.strengths[kept], size)


class Canvas:
    """A picture that is painted from back to front. A `crisp` one has no half-covered pixels."""

    def __init__(self, ground: np.ndarray, crisp: bool = False) -> None:
        self.ground = np.broadcast_to(np.float32(ground), (SIZE, SIZE, 3))
        self.picture, self.crisp = self.ground.copy(), crisp
        self.cover = np.zeros((SIZE, SIZE), np.float32)  # what was laid over the scene
        self.known = np.ones((SIZE, SIZE), bool)
        self._depth = np.zeros((SIZE, SIZE), np.int64)
        self._layers = [PLAIN]
        self._outlines: list[tuple[np.ndarray, int, float]] = []

    def coverage(self, shape: Shape) -> np.ndarray:
        """The share of each pixel that a shape covers."""
        if isinstance(shape, np.ndarray):
            starts, stops = shape.ravel(), np.roll(shape, 1, axis=-1).ravel()
        else:
            starts = np.concatenate([np.zeros(0, complex), *shape])
            stops = np.concatenate(
                [np.zeros(0, complex), *(one[np.arange(-1, len(one) - 1)] for one in shape)]
            )
        return _coverage(starts, stops)

    def ink(self, share: np.ndarray, paint: np.ndarray, opacity: float = 1) -> None:
        """Marks that have no contours of their own, such as a pattern."""
        share = np.float32(share > 0.5 if self.crisp else share) * np.float32(opacity)
        _blend(self.picture, share, np.broadcast_to(np.float32(paint), self.picture.shape))

    def surface(self, shape: Shape, paint: np.ndarray, seen: Seen = PLAIN, opacity: float = 1) -> np.ndarray:
        """Paint a shape, and return its coverage."""
        share = self.coverage(shape)
        self.ink(share, paint, opacity)
        self.outline([np.r_[polygon, polygon[0]] for polygon in shape], seen)
        if opacity == 1:
            self._depth[share > 0.5] = len(self._layers) - 1
        return share

    def strokes(
        self, lines: Shape, widths: float | Sequence[float], paint: np.ndarray, seen: Seen = PLAIN
    ) -> np.ndarray:
        """Paint lines, and return their coverage."""
        widths = np.full(len(lines), widths, float)
        sides = [ribbon(line, width) for line, width in zip(lines, widths, strict=True)]
        self.ink(share := self.coverage(sides), paint)
        self._layers.append(seen)
        for line, side, width in zip(lines, sides, widths, strict=True):
            self._outlines.append((line, len(self._layers) - 1, -width))
            if width >= THIN:
                self._outlines.append((np.r_[side, side[0]], len(self._layers) - 1, width))
        if widths.min(initial=np.inf) >= THIN:
            self._depth[share > 0.5] = len(self._layers) - 1
        return share

    def outline(self, lines: Shape, seen: Seen) -> None:
        """Contours at the front, with no paint."""
        self._layers.append(seen)
        self._outlines += [(line, len(self._layers) - 1, np.inf) for line in lines]

    def contours(self) -> Contours:
        """What is seen of every outline."""
        lines = [evenly(line) for line, _, _ in self._outlines] or [np.array([-9, -8 + 0j])]
        counts = np.array([len(line) for line in lines])
        layers, widths = np.repeat([one[1:] for one in self._outlines] or [(0, 0)], counts, axis=0).T
        points, layers, stops = np.concatenate(lines), layers.astype(int), counts.cumsum()
        index, first, last = (
            np.arange(len(points)),
            np.repeat(stops - counts, counts),
            np.repeat(stops - 1, counts),
        )
        tangents = np.exp(
            1j * np.angle(points[np.minimum(index + 1, last)] - points[np.maximum(index - 1, first)])
        )
        strength, reach, ghost, under_ghosts = np.array([list(vars(one).values()) for one in self._layers]).T

        across = 1j * tangents * np.where(widths < 0, 1.2 - widths / 2, 1.2)
        probes = points + np.outer([-1, 0, 1], across)
        rows, cols = (np.rint(part).astype(int).clip(0, SIZE - 1) for part in (probes.imag, probes.real))
        values = self.picture[rows, cols] - self.ground[rows, cols] * ghost[layers, None]
        step = np.where((widths < 0)[:, None], values[1] - (values[0] + values[2]) / 2, values[0] - values[2])
        even = np.abs(uniform_filter1d(step, _EDGE, axis=0)).max(1)
        edge = np.where(
            ghost[layers] > 0, np.maximum(0.7 * uniform_filter1d(np.abs(step).max(1), _EDGE), 0), 0
        )
        contrast = np.abs(step).max(1) > _PLAIN
        visible = (even > np.maximum(edge, _PLAIN)) & (contrast | (ghost[layers] == 0))
        touched = np.where(ghost[layers] > 0, np.abs(values).max((0, 2)) > _PLAIN, visible)

        above = self._depth[rows[::2], cols[::2]].min(0)
        covered = (above > layers) | ~self.known[rows[1], cols[1]]
        showing = (above < layers) & ~covered & (np.abs(probes[1] - (cols[1] + 1j * rows[1])) < 1)
        behind = np.where(ghost[above] * (above > layers) > 0, strength[above] * under_ghosts[layers], 1)
        kinds, strengths = _stretches(
            stops,
            points,
            showing & visible,
            showing & touched,
            showing,
            covered,
            behind,
            layers,
            strength,
            reach,
            ghost,
        )
        return Contours(points, tangents, kinds, strengths, widths)


def evenly(line: np.ndarray, step: float = 1) -> np.ndarray:
    """Points at equal steps along a line."""
    arc = np.concatenate([[0], np.abs(np.diff(line)).cumsum()])
    return np.interp(np.linspace(0, arc[-1], max(round(arc[-1] / step), 1) + 1), arc, line)


def ribbon(line: np.ndarray, width: float | np.ndarray) -> np.ndarray:
    """The polygon of a stroke, or of each in an array of them."""
    across = 0.5j * width * np.exp(1j * np.angle(np.gradient(line, axis=-1)))
    return np.concatenate([line - across, (line + across)[..., ::-1]], axis=-1)


@njit(cache=True)
def _stretches(stops, points, visible, touched, showing, covered, behind, layers, strength, reach, ghost):
    """Each point's kind and strength. An unseen stretch counts only if the outline shows at both its ends."""
    kinds, strengths, start = np.zeros(len(points), np.int64), np.zeros(len(points)), 0
    for stop in stops:
        count, layer = stop - start, layers[start]
        closed = abs(points[start] - points[stop - 1]) < 0.1
        order = start + np.arange(count * (1 + closed)) % count
        strengths[start:stop] = visible[start:stop]
        if not closed:  # A line is seen to go on behind a surface, where it may meet others.
            kinds[start:stop] = HIDDEN * covered[start:stop]
            strengths[start:stop] += behind[start:stop] * covered[start:stop] * visible[start:stop].any()
        before = -1
        for at in np.flatnonzero(touched[order]):
            between = order[before + 1 : at]
            if before >= 0 and len(between) < (0.6 if closed else 1) * count:
                if covered[between].sum() > 0.6 * len(between):
                    kinds[between], strengths[between] = HIDDEN, behind[between].min() * covered[between]
                elif len(between) <= reach[layer]:
                    kinds[between], strengths[between] = ILLUSORY, strength[layer] * showing[between]
            before = at
        if ghost[layer]:  # It runs on through the ends of lines, and through a texture's edge.
            for at in range(len(order)):
                near = visible[order[max(at - _EDGE + 1, 0) : at + _EDGE]]
                if (
                    touched[order[at]]
                    and (at >= count) == closed
                    and not (visible[order[at]] and near.sum() >= _EDGE)
                ):
                    kinds[order[at]], strengths[order[at]] = ILLUSORY, strength[layer]
        start = stop
    return kinds, strengths


@njit(cache=True)
def _bands(points, tangents, kinds, strengths, size):
    bands, angles = np.zeros((3, size, size), np.float32), np.zeros((3, size, size), np.float32)
    for point, tangent, kind, strength in zip(points, tangents, kinds, strengths):  # noqa: B905
        top, left = round(point.imag), round(point.real)
        for row in range(max(top - 3, 0), min(top + 4, size)):
            for col in range(max(left - 3, 0), min(left + 4, size)):
                offset = (col + 1j * row - point) * tangent.conjugate()
                squared = offset.imag**2 + max(abs(offset.real) - 0.5, 0) ** 2
                value = strength * np.exp(-squared / (2 * _BAND**2))
                if value > bands[kind, row, col]:
                    bands[kind, row, col], angles[kind, row, col] = value, np.angle(tangent)
    return bands, angles


@njit(cache=True)
def _coverage(starts, stops):
    """The winding number, summed along four scan lines in each row."""
    changes = np.zeros((SIZE, SIZE + 2), np.float32)
    for start, stop in zip(starts, stops):  # noqa: B905
        low, high = min(start.imag, stop.imag), max(start.imag, stop.imag)
        for line in range(max(int(np.ceil(4 * low + 1.5)), 0), min(int(np.ceil(4 * high + 1.5)), 4 * SIZE)):
            share = ((line - 1.5) / 4 - start.imag) / (stop.imag - start.imag)
            col = min(max(start.real + share * (stop.real - start.real) + 0.5, 0), SIZE)
            sign = 0.25 if stop.imag > start.imag else -0.25
            changes[line // 4, int(col)] += sign * (1 - col % 1)
            changes[line // 4, int(col) + 1] += sign * (col % 1)
    shares = np.empty((SIZE, SIZE), np.float32)
    for row in range(SIZE):
        winding = 0.0
        for col in range(SIZE):
            winding += changes[row, col]
            shares[row, col] = min(abs(winding), 1)
    return shares


@njit(cache=True)
def _blend(picture, share, paint):
    for row in range(SIZE):
        for col in range(SIZE):
            if share[row, col] > 1e-3:
                for colour in range(3):
                    picture[row, col, colour] += share[row, col] * (
                        paint[row, col, colour] - picture[row, col, colour]
                    )
