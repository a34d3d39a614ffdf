"""Generated curves to fit the gap closer on: tangles in planes and volumes, and small drawings.

A stroke is an array of points with a width. A drawing gives its strokes, and the holes that break them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from scipy.spatial import Voronoi

from napari_scf.core.vectors import length, unit
from napari_scf.gaps.draw import paint

Stroke = tuple[np.ndarray, float]


def drawn(strokes: list[Stroke], size: tuple[int, ...], aspect: np.ndarray) -> np.ndarray:
    """The strokes as a mask. `size` is in pixels of the finest axis."""
    mask = np.zeros(np.ceil(size / aspect).astype(int), bool)
    if strokes:
        paint(
            mask,
            [points / aspect for points, _ in strokes],
            np.array([width for _, width in strokes]),
            aspect,
        )
    return mask


def walk(start: np.ndarray, step: np.ndarray, span: float, sigma2: float, random: Generator) -> np.ndarray:
    """A path of the model's own random walk, in strides of 2 px."""
    points = [start]
    for kick in random.normal(0, np.sqrt(2 * sigma2), (int(span / 2) + 1, len(start))):
        step = unit(step + kick)
        points.append(points[-1] + 2 * step)
    return np.array(points)


def log_uniform(low: float, high: float, random: Generator) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _anywhere(size: tuple[int, ...], random: Generator) -> tuple[np.ndarray, np.ndarray]:
    return random.uniform(0, size), unit(random.normal(size=len(size)))


def fibres(size: tuple[int, ...], random: Generator) -> list[Stroke]:
    """Smooth walks that cross one another, as filaments do."""
    sigma2, width, strokes = log_uniform(2e-4, 6e-3, random), log_uniform(1, 7, random), []
    for _ in range(random.integers(8, 30)):
        points = walk(*_anywhere(size, random), random.uniform(0.3, 1.5) * max(size), sigma2, random)
        strokes.append(
            (points - points.mean(axis=0) + random.uniform(0, size), width * random.uniform(0.7, 1.4))
        )
    return strokes


def trees(size: tuple[int, ...], random: Generator, roots: int = 0) -> list[Stroke]:
    """Branches that get thinner and more winding at each fork, as vessels and roots do."""
    winding, span, thinnest = (
        log_uniform(0.004, 0.03, random),
        random.uniform(0.1, 0.2) * max(size),
        random.uniform(1, 3),
    )
    buds, strokes = [(*_anywhere(size, random), 5.0) for _ in range(roots or random.integers(2, 5))], []
    for start, _, width in buds:
        strokes.append(
            (walk(start, unit(start - np.divide(size, 2)), max(size), 1e-3, random), width + thinnest)
        )
    buds = [(start, unit(np.divide(size, 2) - start + 20 * step), width) for start, step, width in buds]
    while buds:
        start, step, width = buds.pop()
        points = walk(start, step, span * random.uniform(0.4, 1.4), winding / width, random)
        strokes.append((points, width + thinnest - 1))
        if width > 1.2:
            step, kick = unit(points[-1] - points[-2]), random.normal(size=len(size))
            aside = unit(kick - kick @ step * step)
            for turn, share in (random.uniform(0, 0.5), 0.8), (-random.uniform(0.5, 1.4), 0.5):
                buds.append((points[-1], np.cos(turn) * step + np.sin(turn) * aside, max(width * share, 1)))
    return strokes


def mesh(size: tuple[int, ...], random: Generator, kept: float = 1) -> list[Stroke]:
    """The bowed edges of cells, which never end: walls in a plane, and capillaries in a volume."""
    cell, width, bow = random.uniform(30, 80), log_uniform(1, 6, random), random.uniform(0, 0.08)
    room = np.add(size, 3 * cell)
    cells = Voronoi(random.uniform(0, room, (int(np.prod(room / cell)), len(size))) - 1.5 * cell)
    edges = {
        tuple(sorted(pair))
        for ridge in cells.ridge_vertices
        for pair in zip(ridge, np.roll(ridge, 1), strict=True)
    }
    along, strokes = np.linspace(0, 1, 12)[:, None], []
    for edge in sorted(edges):
        start, stop = cells.vertices[list(edge)]
        if -1 not in edge and length(stop - start) < 3 * cell and random.random() < kept / (len(size) - 1):
            bows = (
                np.sin(np.pi * along * [1, 2])
                / [1, 2]
                @ random.normal(0, bow * length(stop - start), (2, len(size)))
            )
            strokes.append((start + along * (stop - start) + bows, width * random.uniform(0.8, 1.3)))
    return strokes


def streets(size: tuple[int, ...], random: Generator) -> list[Stroke]:
    """A mesh with many edges left out, and with dead ends."""
    strokes = mesh(size, random, 0.75)
    return [
        (points[: random.integers(4, 10)] if random.random() < 0.15 else points, width)
        for points, width in strokes
    ]


TANGLES = {"fibres": fibres, "tree": trees, "regions": mesh, "network": streets}  # by their structure


@dataclass
class Drawing:
    """Strokes around the origin. Points are complex numbers."""

    lines: list[np.ndarray]
    holes: list[tuple[complex, float]] = field(
        default_factory=list
    )  # discs that are erased: centre and radius
    strips: list[tuple[complex, complex, float]] = field(
        default_factory=list
    )  # likewise: two ends and a width
    shown: list[np.ndarray] | None = None  # what is drawn of the lines, if not all of them


def _line(*corners: complex) -> np.ndarray:
    travelled = np.r_[0, np.abs(np.diff(corners)).cumsum()]
    return np.interp(
        np.linspace(0, travelled[-1], int(travelled[-1]) + 2), travelled, np.array(corners, complex)
    )


def _turn(angles: np.ndarray | float) -> np.ndarray:
    return np.exp(1j * np.asarray(angles))


def _curve(random: Generator) -> np.ndarray:
    """A line, a ring or a wave."""
    along = np.linspace(-1, 1, 400)
    wave = 95 * along + 1j * random.uniform(5, 40) * np.sin(
        random.uniform(1.5, 5) * along + random.uniform(0, 6)
    )
    ring = random.uniform(35, 90) * _turn(np.pi * along)
    return [random.choice([85, 150]) * along + 0j, ring, wave][random.integers(3)]


def _gap(width: float, random: Generator) -> float:
    """The radius of a hole that breaks a stroke of this width."""
    return width / 2 + log_uniform(1, 25, random)


def lone_curve(width: float, random: Generator) -> Drawing:
    curve = _curve(random)
    places = random.choice(np.arange(80, 330, 80), random.choice([1, 1, 2, 3]), replace=False)
    if random.random() < 0.5:
        return Drawing(
            [curve],
            [
                (curve[place], _gap(width, random) * (1 + 1.5 * (len(places) == 1 and random.random() < 0.2)))
                for place in places
            ],
        )
    across = 1j * (width + 3) * _turn(np.angle(curve[places + 1] - curve[places]) + random.normal(0, 0.25))
    return Drawing(
        [curve],
        strips=[
            (curve[place] - way, curve[place] + way, log_uniform(3, 20, random))
            for place, way in zip(places, across, strict=True)
        ],
    )


def frayed(width: float, random: Generator) -> Drawing:
    """A line whose tips are bent aside at a gap."""
    half = _gap(width, random) + 2
    hooks = [
        side * (half - _line(0, (random.uniform(0.5, 4) + width / 2) * _turn(random.uniform(-1.2, 1.2))))
        for side in (1, -1)
    ]
    return Drawing([_line(-88, 88), *hooks], shown=[_line(-88, -half), _line(half, 88), *hooks])


def polygon(width: float, random: Generator) -> Drawing:
    """A polygon or a star that is open at corners, perhaps inside another outline."""
    count = random.integers(3, 8)
    radii = np.tile([1, random.uniform(0.25, 0.7)], count) if random.random() < 0.5 else np.ones(count)
    nested = random.random() < 0.5
    corners = (
        radii
        * _turn(2 * np.pi * np.arange(len(radii)) / len(radii))
        * (random.uniform(30, 60) if nested else 88)
    )
    corners = corners.real + 1j * corners.imag * random.uniform(0.3 if len(radii) < 5 else 0.7, 1)
    lines = [_line(*corners, corners[0])]
    if nested:
        outer = (np.abs(corners).max() + width + random.uniform(6, 28)) * np.array(
            [1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j, 1 + 1j]
        )
        lines.append(_line(*outer))
    holes = [
        (corner, width + random.uniform(1.5, 10)) for corner in corners[radii == 1] if random.random() < 0.7
    ]
    return Drawing(lines, holes)


def pen_stroke(width: float, random: Generator) -> Drawing:
    """An outline whose two ends almost meet: in a point, or with the hooks that a lifting pen leaves."""
    half, t = (width + log_uniform(2, 12, random)) / 2, np.linspace(0, 1, 40)
    if random.random() < 0.4:
        side = random.uniform(60, 90) * (1 - t) + 1j * (half + (25 - half) * t ** random.uniform(1, 2.5))
        line = np.r_[side, _line(25j, -40 + 45j, -80, -40 - 45j, -25j), side[::-1].conj()]
    else:
        radii, sweeps = (
            random.uniform(3, 9) * random.uniform(0.8, 1.2, 2) + width / 2,
            random.uniform(0.8, 2.8) + random.normal(0, 0.2, 2),
        )
        left, right = (
            radius
            * (
                np.sin(sweep * t)
                - np.sin(min(sweep, np.pi / 2))
                + 1j * random.choice([-1, 1]) * (1 - np.cos(sweep * t))
            )
            - half
            for radius, sweep in zip(radii, sweeps, strict=True)
        )
        line = np.r_[left[::-1], _line(-60, -60 + 95j, 60 + 95j, 60), -right.conj()] - 45j
    return Drawing([line, _line(line[-1], line[0])], shown=[line])


def parallels(width: float, random: Generator) -> Drawing:
    """Contour lines, with a strip erased where they bend, or with staggered gaps, or whole with free ends."""
    apart, along, style = width + log_uniform(2.5, 25, random), np.linspace(-160, 160, 321), random.random()
    slope = np.tan(random.uniform(0, 0.75)) * (random.random() < 0.6)
    curve = along + 1j * slope * np.hypot(along, log_uniform(1, 40, random))
    count = random.choice([2, 2, 2, 3, 4, 6, 7])
    lines = [curve + 1j * apart * np.hypot(1, slope) * (number - count / 2) for number in range(count)]
    if style < 0.4:
        shift = random.normal(0, 3)
        return Drawing(lines, strips=[(shift - 200j, shift + 200j, log_uniform(3, 30, random))])
    if style < 0.65:
        spans = (
            160
            + random.integers(-12, 13, (count, 1))
            + (random.integers(3, 16) + int(width / 2)) * np.array([-1, 1])
        )
        rim = random.choice([0, 80])
        parts = [
            (line[rim:start], line[stop : 321 - rim])
            for line, (start, stop) in zip(lines, spans, strict=True)
        ]
        return Drawing(
            [line[rim : 321 - rim] for line in lines], shown=[part for both in parts for part in both]
        )
    ragged = random.choice([1, 1, 8, 30])
    return Drawing([line[80 + random.integers(ragged) : 240 - random.integers(ragged)] for line in lines])


def dotted(width: float, random: Generator) -> Drawing:
    """Dots or dashes, along all of a curve or its middle."""
    curve = _line(*_curve(random))
    dash = random.choice([0, 0, random.integers(1, 15)])
    step = dash + width + log_uniform(2, 8 + 3 * min(width, 4), random)
    starts = np.linspace(0, len(curve) - 1, round(len(curve) / step) + 1)
    shown = [np.interp(start + np.linspace(0, dash, 3), np.arange(len(curve)), curve) for start in starts]
    if random.random() < 0.25:
        shown += [curve[: int(starts[len(starts) // 3]) + 2], curve[int(starts[-len(starts) // 3]) :]]
    return Drawing([curve], shown=shown)


def junction(width: float, random: Generator) -> Drawing:
    """A fork or a crossing that is lost, or that one arm stops short of."""
    reach, tilt, style = random.choice([88, 160]), random.uniform(0.3, np.pi / 2), random.integers(5)
    arms = [
        [0, np.pi, tilt, np.pi + tilt],
        [0, np.pi, max(tilt, 0.7)],
        [0, *(np.pi + np.array([-1, 1]) * random.uniform(0.4, 1.2, 2))],
        [0, np.pi, np.pi / 2 + random.normal(0, 0.2)],
        [0, random.uniform(0.8, 2.2)],
    ][style]
    lines = [_line(0, reach * way) for way in _turn(arms)]
    if style == 0 and random.random() < 0.5 or style in (1, 3) and random.random() < 0.7:
        start = int(width / np.sin(arms[2]) + random.uniform(2, 40))
        return Drawing(lines, shown=[*lines[:2], *(line[min(start, 60) :] for line in lines[2:])])
    return Drawing(lines, [(complex(*random.normal(0, 1.5, 2)), width + random.uniform(4, 20))])


def partition(width: float, random: Generator) -> Drawing:
    """A ring with a wall across it, cut off flush near one end or in its middle."""
    radius, gap = random.uniform(70, 95) - width / 2, log_uniform(3, 14, random)
    cut = radius - width / 2 - gap / 2 - 1 if random.random() < 0.7 else 0
    lines = [radius * _turn(np.linspace(0, 2 * np.pi, 300)), _line(-radius, radius)]
    return Drawing(lines, strips=[(cut - 1j * (width / 2 + 1), cut + 1j * (width / 2 + 1), gap)])


def scattered(width: float, random: Generator) -> Drawing:
    """A few whole strokes that have nothing to do with each other: none points straight at another nearby."""
    lines, rays = [], []
    for _ in range(random.integers(2, 8)):
        start, step, span = (
            complex(*random.uniform(-70, 70, 2)),
            _turn(random.uniform(0, 7)),
            random.uniform(30, 110),
        )
        line, ahead = (
            start + step * _line(0, span),
            start + step * np.r_[_line(-45, -1), _line(span + 1, span + 45)],
        )
        pairs = [(ahead, other) for other in lines] + [(line, ray) for ray in rays]
        if all(np.abs(one[:, None] - other).min() > width + 1 for one, other in pairs):
            lines.append(line)
            rays.append(ahead)
    return Drawing(lines)


DRAWINGS: list[Callable[[float, Generator], Drawing]] = [
    lone_curve,
    frayed,
    parallels,
    polygon,
    pen_stroke,
    parallels,
    dotted,
    junction,
    junction,
    junction,
    partition,
    scattered,
]
