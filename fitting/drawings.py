"""Small line drawings with one right repair, on which the judge learns about clean figures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from napari_scf.gaps.draw import paint
from napari_scf.gaps.learning import TOLERANCE

from .shapes import log_uniform

PLANE = np.ones(2)
Stroke = tuple[np.ndarray, float]  # points, and a width


@dataclass(frozen=True)
class Trial:
    """A broken mask, and the truth."""

    name: str  # of its set
    kind: str
    truth: np.ndarray
    mask: np.ndarray
    aspect: np.ndarray
    image: np.ndarray | None = None
    structure: str = "auto"
    zoom: float = 1

    @property
    def tolerance(self) -> float:
        """How far from the truth a right bridge may stray. A drawing is exact."""
        return self.zoom * (TOLERANCE / 2 if self.name == "drawings" else TOLERANCE)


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
    return width / 2 + log_uniform(random, 1, 25)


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
            (curve[place] - way, curve[place] + way, log_uniform(random, 3, 20))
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


def scalloped(width: float, random: Generator) -> Drawing:
    """An outline of concave arcs, open at its cusps, where two strokes stop nearly side by side."""
    count, sag = random.integers(3, 10), random.uniform(0.05, 0.8)
    corners, along = (
        random.uniform(70, 99) * _turn(np.arange(count) * 2 * np.pi / count),
        np.linspace(0, 1, 150),
    )
    lines = [
        (1 - along) ** 2 * one + along * (1 - along) * sag * (one + other) + along**2 * other
        for one, other in zip(corners, np.roll(corners, -1), strict=True)
    ]
    trim = np.argmax(np.abs(lines[0][::-1] - lines[1])[:50] >= width + random.uniform(2, 8)) or 10
    return Drawing(lines, shown=[line[trim:-trim] for line in lines])


def pen_stroke(width: float, random: Generator) -> Drawing:
    """An outline whose two ends almost meet: in a point, or with the hooks that a lifting pen leaves."""
    half, t = (width + log_uniform(random, 2, 12)) / 2, np.linspace(0, 1, 40)
    if random.random() < 0.4:
        side = random.uniform(60, 90) * (1 - t) + 1j * (half + (25 - half) * t ** random.uniform(1, 2.5))
        line = np.r_[side, _line(25j, -40 + 45j, -80, -40 - 45j, -25j), side[::-1].conj()]
    else:
        radii, sweeps = (
            random.uniform(3, 9) * random.uniform(0.8, 1.2, 2) + width / 2,
            random.uniform(0.8, 3) + random.normal(0, 0.2, 2),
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
    apart, along, style = width + log_uniform(random, 2.5, 25), np.linspace(-160, 160, 321), random.random()
    slope = np.tan(random.uniform(0, 0.75)) * (random.random() < 0.6)
    curve = along + 1j * slope * np.hypot(along, log_uniform(random, 1, 40))
    count = random.choice([2, 2, 2, 3, 4, 6, 7])
    lines = [curve + 1j * apart * np.hypot(1, slope) * (number - count / 2) for number in range(count)]
    if style < 0.4:
        shift = random.normal(0, 3)
        return Drawing(lines, strips=[(shift - 200j, shift + 200j, log_uniform(random, 3, 30))])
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
    step = dash + width + log_uniform(random, 2, 8 + 3 * min(width, 4))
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
    radius, gap = random.uniform(70, 95) - width / 2, log_uniform(random, 3, 14)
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
    scalloped,
    pen_stroke,
    parallels,
    dotted,
    junction,
    junction,
    junction,
    partition,
    scattered,
]


def speckled(mask: np.ndarray, random: Generator) -> np.ndarray:
    """With specks everywhere, or with a ragged outline."""
    if random.random() < 0.4:
        return mask | ndimage.binary_dilation(mask) & (random.random(mask.shape) < random.uniform(0.05, 0.3))
    specks = random.random(mask.shape, np.float32) < log_uniform(random, 3e-4, 0.012) / 30 ** (mask.ndim - 2)
    return mask | (
        ndimage.binary_dilation(specks & (random.random(mask.shape) < 0.4))
        if random.random() < 0.5
        else specks
    )


def inset(trial: Trial, random: Generator) -> Trial:
    """With walls that stop short of the border."""
    rim = random.integers(2, 10)
    return replace(trial, mask=np.pad(trial.mask[rim:-rim, rim:-rim], rim), structure="regions")


def drawings(random: Generator, count: int) -> Iterator[Trial]:
    """Small drawings at any width, size and turn."""
    for number in range(count):
        make = DRAWINGS[number % len(DRAWINGS)]
        thickest = (
            36 if make in (lone_curve, partition) else 13 if make in (junction, parallels, scattered) else 7
        )
        width = max(log_uniform(random, 0.6, thickest), 1)
        zoom = random.choice([1, 1, 1, log_uniform(random, 0.7, 2.5)])
        drawing, side = make(width, random), int(200 * zoom)
        turn = zoom * np.exp(
            1j * random.choice([0, random.uniform(0, 7), random.uniform(0, 7), random.uniform(0, 7)])
        )
        middle, width = side / 2 + complex(*random.uniform(-1, 1, 2)), max(width * zoom, 1)
        middle += 1j * side / 2

        def mask_of(lines: list[np.ndarray]) -> np.ndarray:
            points = [middle + turn * line for line in lines]  # noqa: B023
            return drawn([(np.c_[line.imag, line.real], width) for line in points], (side, side), PLANE)  # noqa: B023

        truth = mask_of(drawing.lines)
        mask = truth.copy() if drawing.shown is None else mask_of(drawing.shown)
        places = (np.arange(side) + 1j * np.arange(side)[:, None] - middle) / turn
        for centre, radius in drawing.holes:
            mask &= np.abs(places - centre) > radius
        for start, stop, gap in drawing.strips:
            along = (places - start) / (stop - start)
            mask &= (np.abs(along.real - 0.5) > 0.5) | (np.abs(along.imag * (stop - start)) > gap / 2)
        trial = Trial(
            "drawings",
            make.__name__,
            truth,
            mask,
            PLANE,
            zoom=max(zoom, 1) * (2.5 if make is scalloped else 2 if make in (pen_stroke, frayed) else 1),
        )
        if (style := random.random()) < 0.1:
            trial = replace(trial, mask=speckled(mask, random))
        elif style < 0.16:
            trial = replace(
                trial,
                image=ndimage.gaussian_filter(np.maximum(mask, truth * random.choice([0, 0.2, 0.5])), 0.7)
                + random.normal(0, 0.03, mask.shape),
            )
        elif style < 0.4 and truth.sum() > truth[1:-1, 1:-1].sum():
            trial = inset(replace(trial, mask=truth if style < 0.3 else mask), random)
        yield trial
