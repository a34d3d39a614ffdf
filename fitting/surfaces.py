"""Scenes of overlapping surfaces, from textbook figures to cluttered photographs.

What the contour network should see, or should not, is a kind of scene here. Strengths are model-labelled,
after the textbook percepts.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from . import shapes
from .canvas import SIZE, Canvas, Contours, Seen, evenly, ribbon
from .props import (
    CIRCLE,
    MIDDLE,
    SQUARE,
    anywhere,
    blob,
    closed,
    corners,
    curve,
    ellipse,
    form,
    heading,
    lettering,
    pattern,
    pick,
    shading,
    silhouette,
    spokes,
    sticks,
    texture,
    turned,
)
from .shapes import log_uniform

GHOST = Seen(1, ghost=True)
DISC = Seen(under_ghosts=True)
SOLID = Seen(1, reach=40)
_KINK = np.radians(13)  # the misalignment of two edges at which a contour has 1/e of its strength


@dataclass(frozen=True)
class Scene:
    kind: str
    picture: np.ndarray
    cover: np.ndarray
    known: np.ndarray
    contours: Contours


class Studio(Canvas):
    """A canvas with a palette, and a place and a radius for the figure."""

    def __init__(self, rng: Generator, natural: bool) -> None:
        self.rng, self.saturation = (
            rng,
            pick(rng, 0, 0.04, 0.1, 0.2) if natural else pick(rng, 0, 0, 0, 0.3, 0.6),
        )
        self.grain = log_uniform(rng, 0.01, 0.14) if natural else pick(rng, *[0] * 7, 0.04)
        self.paper = self.colour() if natural or rng.random() < 0.4 else np.ones(3)
        super().__init__(self.material(self.paper), not natural and rng.random() < 0.3)
        self.pen = self.colour(self.paper) if self.paper.min() < 1 or rng.random() < 0.4 else np.zeros(3)
        self.radius = pick(rng, log_uniform(rng, 18, 110), rng.uniform(45, 105))
        self.centre = anywhere(rng, max(0.4 - self.radius / 220, 0.03))

    def colour(self, *unlike: np.ndarray) -> np.ndarray:
        while True:
            colour = np.clip(self.rng.uniform(-0.1, 1.1) + self.saturation * self.rng.normal(size=3), 0, 1)
            if all(np.abs(colour - other).max() > 0.17 for other in unlike):
                return colour

    def material(self, colour: np.ndarray) -> np.ndarray:
        """The colour with shading and texture, if the scene has any."""
        if not self.grain:
            return colour
        rng, paint = self.rng, np.float32(colour)
        plane = shading(rng) * np.float32(rng.uniform(0, 0.09))
        for _ in range(pick(rng, 0, 1, 1, 1, 2)):
            plane += texture(rng) * np.float32(self.grain * rng.uniform(0.1, 1.4))
        tint = np.float32(1 + self.saturation * rng.normal(0, 1.5, 3))
        return np.moveaxis(paint[:, None, None] + tint[:, None, None] * plane, 0, -1)

    def placed(self, points: np.ndarray) -> np.ndarray:
        return self.centre + self.radius * points

    def thickness(self) -> float:
        return log_uniform(self.rng, 1, 4.5)

    def ghost(self, shape: list[np.ndarray], seen: Seen = GHOST, neon: float = 0.2) -> None:
        """A surface like the ground or, by the chance `neon`, a veil that tints only the marks under it."""
        if self.rng.random() >= neon:
            self.surface(shape, self.ground, seen)
            return
        marks = np.abs(self.picture - self.ground).max(-1)
        marks = np.minimum(marks / max(marks.max(), 0.01), 1)[..., None]
        tint = pick(self.rng, self.paper + self.rng.uniform(0.3, 0.7) * (self.pen - self.paper), None)
        tint = self.colour(self.paper, self.pen) if tint is None else tint
        self.ink(self.coverage(shape), self.ground + marks * np.float32(tint - self.paper))
        self.outline([np.r_[one, one[0]] for one in shape], seen)

    def inducers(self, places: np.ndarray, radius: float) -> None:
        """Discs, rings or other small shapes. Squares often lie along the row of places."""
        rng = self.rng
        style = pick(rng, *["disc"] * 7, "rings", "rings", "square", "square", "form")
        mixed, uneven, width = rng.random() < 0.25, pick(rng, 0, 0, 0.15), self.thickness()
        rings, turn = rng.integers(2, 6), heading(rng)
        turn = pick(rng, turn, np.exp(1j * np.angle(places[1] - places[0])))
        for place in places:
            paint, size = (
                self.colour(self.paper) if mixed else self.pen,
                radius * np.exp(rng.normal(0, uneven)),
            )
            if style == "rings" and radius > 3.5 * rings:
                circles = place + np.linspace(size, size / rings, rings)[:, None] * np.r_[CIRCLE, 1]
                self.ink(self.coverage(ribbon(circles, min(width, size / rings / 2))), paint)
            elif style in ("square", "form"):
                self.surface(
                    [place + size * (0.85 * SQUARE * turn if style == "square" else blob(rng))], paint
                )
            else:
                self.surface([place + size * CIRCLE], paint, DISC)


def bitten_corners(studio: Studio) -> None:
    """Kanizsa's and Varin's figures: a polygon over an inducer at each corner."""
    rng = studio.rng
    points = studio.placed(corners(rng) * heading(rng) * 0.85)
    chords = np.roll(points, -1) - points
    support = pick(rng, rng.uniform(0.15, 0.8), rng.uniform(0.35, 0.7))
    radius = min(support * np.abs(chords).mean(), 0.85 * np.abs(chords).min()) / 2
    bows = (
        pick(rng, 0, 0, 0, 1, (-1) ** np.arange(len(points)))
        * rng.uniform(-0.33, 0.33)
        * np.ones(len(points))
    )
    kink = pick(rng, 0, 0, 0, rng.normal(0, 0.15), rng.uniform(-0.6, 0.6))
    # Each side leaves its corners straight, and bends in the gap.
    t, sides = np.linspace(0, 1, 24), []
    for start, chord, bow in zip(points, chords, bows, strict=True):
        leaving, arriving = chord / abs(chord) * np.exp(1j * (kink + np.array([bow, -bow])))
        a, b = start + radius * leaving, start + chord - radius * arriving
        bend = abs(b - a) * t * (1 - t) * ((1 - t) * leaving - t * arriving)
        sides += [start, *(a + (b - a) * t**2 * (3 - 2 * t) + bend)]
    if extra := rng.random() < 0.3:  # a line drawing behind, or dots along the sides
        behind = pick(
            rng, (points - studio.centre) * np.exp(1j * np.pi / len(points)), studio.radius * form(rng)
        )
        if rng.random() < 0.75:
            studio.strokes(
                [closed(studio.centre + behind * rng.uniform(0.85, 1.1))], studio.thickness(), studio.pen
            )
        else:
            studio.inducers(points + chords / 2, min(radius, np.abs(chords).min() / 2 - radius) / 2.5)
    studio.inducers(points, radius)
    strength = np.interp(support + 0.15 * extra, [0.1, 0.2, 0.35, 0.5, 0.7], [0.2, 0.5, 0.8, 0.93, 1])
    studio.ghost([np.array(sides)], Seen(strength * np.exp(-((kink / _KINK) ** 2)), ghost=True))


def bitten_rim(studio: Studio) -> None:
    """A smooth shape, a bar or a wire frame over inducers along its outline."""
    rng, style = studio.rng, pick(studio.rng, "round", "round", "round", "bar", "frame", "stripes", "stripes")
    if style == "frame":
        front = corners(rng) * heading(rng) * 0.6
        shift = pick(rng, 0, 0.3 * np.exp(7j * rng.random()))
        places = studio.placed(np.r_[front + shift, front - shift] if shift else 1.4 * front)
        starts = places.reshape(-1, len(front))
        pairs = np.c_[places, np.roll(starts, 1, axis=1).ravel()]
        pairs = np.r_[pairs, starts.T] if shift else pairs
        studio.inducers(places, studio.radius * rng.uniform(0.14, 0.22))
        studio.ghost(list(ribbon(pairs, max(studio.radius * rng.uniform(0.05, 0.13), 3))), neon=0.1)
        return
    if style == "stripes":
        way, count, step = heading(rng), rng.integers(3, 8), studio.radius * rng.uniform(0.22, 0.4)
        places = studio.centre + way * step * (np.arange(count) - (count - 1) / 2)
        halves = 1j * way * studio.radius * (0.9 + pick(rng, 0, 0.15) * rng.normal(size=count))
        studio.surface(list(sticks(places, halves, step * rng.uniform(0.1, 0.55))), studio.pen)
        line = studio.placed(1.5 * curve(rng) * way * np.exp(1j * pick(rng, 0, rng.uniform(-0.5, 0.5))))
        studio.ghost([ribbon(line, studio.radius * rng.uniform(0.15, 0.6))], Seen(1, 1.3 * step, ghost=True))
        return
    if style == "bar":
        line, width = studio.placed(curve(rng) * heading(rng)), studio.radius * rng.uniform(0.12, 0.5)
        places, shape = line[np.linspace(2, 61, rng.integers(2, 5)).astype(int)], ribbon(line, width)
        radius = min(width * rng.uniform(0.8, 1.4), 0.45 * abs(places[1] - places[0]))
    else:
        shape = studio.placed(pick(rng, ellipse, blob)(rng) * heading(rng) * 0.8)
        rim, count = closed(shape), rng.integers(4, 11)
        places = rim[
            ((np.arange(count) + rng.normal(0, pick(rng, 0, 0.1), count)) * len(rim) / count).astype(int)
        ]
        radius = 1.5 * len(rim) / count * rng.uniform(0.17, 0.38)
    studio.inducers(places, radius)
    studio.ghost([shape])


def line_ends(studio: Studio) -> None:
    """Ehrenstein's, Koffka's and Kennedy's figures: rays that stop at a shape, once or in a lattice."""
    rng, way = studio.rng, heading(studio.rng)
    if rng.random() < 0.3:
        period, count = rng.uniform(24, 75), rng.integers(2, 9)
        steps = period * (np.arange(count) - (count - 1) / 2)
        half, across = steps[-1] + period * rng.uniform(0.5, 0.9), way * np.array([[1], [1j]])
        lines = sticks(
            (MIDDLE + across * steps).ravel(), np.repeat(half * 1j * across, count), studio.thickness()
        )
        studio.ink(studio.coverage(lines), studio.pen)
        nodes = (MIDDLE + way * (steps + 1j * steps[:, None])).ravel()
        nodes = nodes[rng.random(len(nodes)) < pick(rng, 1, 1, 0.6)]
        studio.ghost(list(nodes[:, None] + period * rng.uniform(0.14, 0.33) * CIRCLE), neon=0.45)
        return
    count = pick(rng, 4, 4, 4, 4, 4, 5, 6, 8, 8, 12, 16, rng.integers(5, 40))
    inner = studio.radius * rng.uniform(0.28, 0.65)
    ways = way * spokes(count) * np.exp(1j * rng.normal(0, pick(rng, 0, 0, 0.6) / count, count))
    outer = 1.2 * studio.radius * (1 + pick(rng, 0, 0, 0.15) * rng.normal(size=count)) * pick(rng, 1, 1, 1, 3)
    width = min(pick(rng, studio.thickness(), inner * rng.uniform(0.05, 0.4)), 3 * inner / count)
    shape, start, slant = inner * CIRCLE, inner, pick(rng, *[0] * 7, rng.uniform(-1.3, 1.3))
    if count == 4 and rng.random() < 0.5:  # Wide ends are straight edges, which go on straight.
        ways, width, shape, slant = way * spokes(4), inner * rng.uniform(0.8, 1.6), inner * way * SQUARE, 0
    elif count > 7 and rng.random() < 0.4:
        shape, start, slant = 1.2 * inner * pick(rng, corners, ellipse, blob)(rng) * heading(rng), 0, 0
    tips = studio.centre + (start - 0.3) * ways
    rays = np.stack([tips, tips + np.maximum(outer - start, 6) * ways * np.exp(1j * slant)], -1)
    taper = pick(rng, 1, 1, 1, 1, np.array([1, 0.1]), np.array([1, 3])) if width < inner / 2 else 1
    studio.ink(studio.coverage(ribbon(rays, width * taper)), studio.pen)
    strength = np.exp(-((slant / 0.7) ** 2)) * (0.9 if count < 6 else 1)
    if start and rng.random() < 0.2:  # The rays go on inside, in another colour.
        inside = ribbon(np.stack([np.full(count, studio.centre), tips], -1), width)
        studio.ink(studio.coverage(inside), studio.colour(studio.paper, studio.pen))
    if start:
        studio.outline([closed(studio.centre + shape)], Seen(strength, ghost=True))
    else:
        studio.ghost([studio.centre + shape])


def abutting_patterns(studio: Studio) -> None:
    """A pattern that shifts, turns, changes its colour or stops at an outline."""
    rng, period = studio.rng, log_uniform(studio.rng, 3.5, pick(studio.rng, 14, 22, 45))
    if rng.random() < 0.3:  # a border across the whole picture
        border = 200 * curve(rng, pick(rng, 0, 0.4, 1))
        shape = anywhere(rng, 0.15) + heading(rng) * np.r_[border, 200 + 400j, -200 + 400j]
    else:
        shape = pick(rng, form, silhouette)(rng) * max(studio.radius, 3.5 * period) + studio.centre
    change = pick(rng, "shift", "shift", "shift", "shift", "turn", "turn", "other", "hole", "patch", "tint")
    drawn = pattern(rng, period, "grating" if change == "shift" and rng.random() < 0.6 else None)
    seen = Seen(1, 8 * period, ghost=True)
    if change != "patch":
        studio.ink(drawn(studio.coverage), studio.pen)
    if change in ("hole", "tint"):
        studio.ghost([shape], seen, neon=change == "tint")
        return
    if change == "other":
        drawn = pattern(rng, period * pick(rng, 1, 0.6, 1.6))
    shift = pick(rng, 0.5, 0.5, rng.uniform(0.3, 0.7))
    inside = drawn(studio.coverage, shift, (change == "turn") * pick(rng, np.pi / 2, rng.uniform(0.6, 2.5)))
    inside = np.float32(inside > 0.5 if studio.crisp else inside)[..., None]
    studio.surface([shape], studio.ground + inside * (np.float32(studio.pen) - studio.ground), seen)


def veils(studio: Studio) -> None:
    """Neon spreading: a grid, or another pattern of lines, that is tinted within an outline."""
    rng, period = studio.rng, log_uniform(studio.rng, 7, 32)
    drawn = pattern(rng, period, pick(rng, "grid", "grid", "grid", "grating", None))
    studio.ink(drawn(studio.coverage), studio.pen)
    shape = pick(rng, form, corners, corners, ellipse)(rng) * heading(rng) * max(studio.radius, 2.5 * period)
    studio.ghost([studio.centre + shape], Seen(1, 8 * period, ghost=True), neon=0.9)


def texture_edges(studio: Studio) -> None:
    """Whole marks that lean another way, or have another shape or size, within an outline."""
    rng, step = studio.rng, log_uniform(studio.rng, 6, 20)
    shape = studio.centre + max(studio.radius, 3.5 * step) * pick(
        rng, SQUARE * 0.8, ellipse(rng), corners(rng)
    )
    shape = pick(rng, shape, shape, shape, anywhere(rng, 0.15) + 300 * heading(rng) * (SQUARE + 1))
    steps = step * np.arange(-190 // step, 190 // step + 1)
    places = MIDDLE + heading(rng) * (steps + 1j * steps[:, None]).ravel()
    places = places + step * pick(rng, 0, 0.08, 0.2) * (rng.normal(size=(len(places), 2)) @ [1, 1j])
    rows, cols = (part.astype(int).clip(0, SIZE - 1) for part in (places.imag, places.real))
    inside = studio.coverage([shape])[rows, cols] > 0.5
    change = pick(rng, 1j, 1j, 1j, np.exp(1j * rng.uniform(0.7, 2.4)), 0.3)
    halves = step * rng.uniform(0.28, 0.48) * heading(rng) * np.where(inside, change, 1)
    halves = halves * np.exp(1j * rng.normal(0, pick(rng, 0, 0, 0.15), len(places)))
    studio.ink(studio.coverage(sticks(places, halves, max(step * rng.uniform(0.08, 0.22), 1))), studio.pen)
    studio.outline([closed(shape)], Seen(1, 6 * step, ghost=True))


def scattered_marks(studio: Studio) -> None:
    """A shape over lines and blots that were dropped at random."""
    rng, count = studio.rng, int(log_uniform(studio.rng, 10, 60))
    shape = studio.placed(form(rng) * 0.8)
    rim = closed(shape)
    places = pick(rng, rim[rng.integers(len(rim), size=count)], anywhere(rng, count=2 * count))
    if rng.random() < 0.55:
        size = studio.radius * log_uniform(rng, 0.3, 3)
        lines = [place + size * curve(rng)[::3] * np.exp(7j * rng.random()) for place in places]
        studio.ink(studio.coverage(ribbon(np.array(lines), studio.thickness())), studio.pen)
    else:
        size, mixed = max(studio.radius * rng.uniform(0.1, 0.28), 4), rng.random() < 0.4
        for place in places[:: 2 if len(places) > 24 else 1]:
            blot = pick(rng, ellipse, corners, blob)(rng) * heading(rng) * rng.uniform(0.6, 1.2)
            studio.surface(
                [place + size * (blot + rng.normal(0, 0.3))],
                studio.colour(studio.paper) if mixed else studio.pen,
            )
    studio.ghost([shape], Seen(1, 0.7 * studio.radius, ghost=True), neon=0.12)


def dashes(studio: Studio) -> None:
    """Dotted and dashed curves, alone or amid strays."""
    rng, width = studio.rng, studio.thickness()
    period = max(studio.radius * log_uniform(rng, 0.1, 0.5), 2 * width + 3)
    share = pick(rng, 0, 0, rng.uniform(0.3, 0.8), rng.uniform(0.4, 0.7))
    for number in range(pick(rng, 1, 1, 1, 2)):
        line = (
            closed(studio.radius * form(rng)) if rng.random() < 0.7 else 1.3 * studio.radius * curve(rng, 0.7)
        )
        line = evenly((anywhere(rng, 0.3) if number else studio.centre) + line * heading(rng), 0.5)
        count = max(round(len(line) / 2 / period), 5)
        starts = (np.arange(count) + rng.normal(0, pick(rng, 0, 0, 0.08), count)) * len(line) / count
        along = np.linspace(0, share * len(line) / count, 8)
        marks = line[(starts[:, None] + along).astype(int).clip(0, len(line) - 1)]
        dot = min(max(width, period * rng.uniform(0.05, 0.2)), period / 3) * spokes(12)
        studio.ink(studio.coverage(ribbon(marks, width) if share else marks[:, :1] + dot), studio.pen)
        studio.outline([line], Seen(1 if share else 0.9, 1.6 * period, ghost=True))
    strays = anywhere(rng, count=int(pick(rng, 0, 0, 0, 0.1, 0.4 if share else 0.2) * (SIZE / period) ** 2))
    halves = share * period / 2 * np.exp(7j * rng.random(len(strays)))
    studio.ink(studio.coverage(sticks(strays, halves, width) if share else strays[:, None] + dot), studio.pen)


def broken_lines(studio: Studio) -> None:
    """Lines and outlines that fade or vanish in places."""
    rng, width = studio.rng, log_uniform(studio.rng, 1.2, 7)
    lines = [
        anywhere(rng, 0.3) + pick(rng, 120 * curve(rng), closed(studio.radius * ellipse(rng))) * heading(rng)
        for _ in range(rng.integers(1, 5))
    ]
    studio.strokes(lines, width, studio.pen, Seen(1, 60))
    for line in map(evenly, lines):
        for place in rng.choice(line, rng.integers(1, 4)):
            gap = studio.coverage([place + max(min(log_uniform(rng, 3, 24), len(line) / 14), width) * CIRCLE])
            studio.ink(gap, studio.ground, pick(rng, 1, 1, 0.93))


def shadows(studio: Studio) -> None:
    """A shape like the ground that shows only by its shadow."""
    rng = studio.rng
    shape = studio.placed(pick(rng, corners, ellipse)(rng) * heading(rng) * 0.8)
    offsets = studio.radius * rng.uniform(0.06, 0.2) * np.exp(7j * rng.random()) * np.linspace(0.2, 1, 5)
    studio.ink(studio.coverage(shape + offsets[:, None]), studio.pen)
    studio.surface([shape], studio.ground, Seen(0.8, ghost=True))


def occlusions(studio: Studio) -> None:
    """Shapes, lines and letters that are partly behind others, painted or drawn in outline."""
    rng, style = studio.rng, pick(studio.rng, *["shapes"] * 5, *["lines"] * 3, "letters", "drawing")
    back = pick(rng, studio.pen, studio.colour(studio.paper))
    front = pick(rng, back, *[studio.colour(studio.paper, back)] * (2 if style == "lines" else 12))
    width, way = studio.thickness(), heading(rng)

    def solid(shape: list[np.ndarray], colour: np.ndarray, seen: Seen) -> None:
        if style == "drawing":
            studio.surface(shape, studio.ground)
            studio.strokes([closed(one) for one in shape], width, studio.pen)
        else:
            studio.surface(shape, studio.material(colour), seen)

    if style == "lines":
        lines = [
            anywhere(rng, 0.2)
            + pick(rng, 110 * curve(rng, 0), 110 * curve(rng), closed(studio.radius * ellipse(rng)))
            * pick(rng, heading(rng), np.exp(7j * rng.random()))
            for _ in range(pick(rng, 1, 1, 2, 4))
        ]
        studio.strokes(lines, pick(rng, log_uniform(rng, 1, 12), rng.uniform(3, 45 / len(lines))), back)
        studio.centre = lines[0][len(lines[0]) // 2]
    elif style == "letters":
        size = rng.uniform(50, 150)
        solid(lettering(rng, size, rng.uniform(0, 40) + 0.9j * size, SIZE, int(SIZE / size)), back, Seen())
    else:
        for number in range(pick(rng, 1, 1, 1, 2, 3)):
            shape = 0.75 * studio.radius * pick(rng, form, form, ellipse)(rng)
            shape = shape + (anywhere(rng, 0.3) if number else studio.centre)
            solid([shape], studio.colour(studio.paper, front) if number else back, Seen())
            rim = closed(shape) if number == 0 else rim  # noqa: F821
    if style == "letters" or rng.random() < 0.2:
        lay_over(studio, front)
    elif style == "lines" or rng.random() < 0.45:
        bar = ribbon(
            rng.uniform(0.8, 2) * max(studio.radius, 50) * curve(rng, pick(rng, 0, 0, 0, 0.4)),
            studio.radius * rng.uniform(0.15, 0.9),
        )
        solid(
            [bar := studio.centre + way * (bar + rng.normal(0, 0.12) * studio.radius * 1j)],
            front,
            Seen(0.7, 25),
        )
        studio.cover = studio.coverage([bar]) * (style != "drawing")
    else:
        size = studio.radius * rng.uniform(0.35, 0.8)
        shape = pick(rng, SQUARE, SQUARE, form(rng)) * size * way
        place = pick(rng, studio.centre + size * way * (1 + 1j) * rng.uniform(0.95, 1.3), *rng.choice(rim, 2))
        solid([place + shape], front, Seen(0.7, 25))


def lay_over(studio: Studio, colour: np.ndarray | None = None) -> None:
    """Bars, scribbles or blots in front of everything. Some are given as hidden."""
    rng, style = studio.rng, pick(studio.rng, "bars", "bars", "bars", "bars", "scribbles", "blots")
    way, width, given = np.exp(7j * rng.random()), log_uniform(rng, 7, 40), rng.random() < 0.3
    count, grain = rng.integers(1, max(min(int(110 / width), 6), 2)), studio.grain
    same = studio.colour() if colour is None and rng.random() < 0.4 else colour
    for number in range(count * (2 if style == "blots" else 1)):
        if style == "bars":
            aside = SIZE * ((number + rng.uniform(0.3, 0.7)) / count - 0.5) * 1j
            line = MIDDLE + way * np.exp(1j * rng.normal(0, 0.08)) * (
                190 * curve(rng, pick(rng, 0, 0.25)) + aside
            )
            shape = ribbon(line, width * rng.uniform(0.7, 1.3))
        elif style == "scribbles":
            shape = ribbon(
                anywhere(rng, 0.4) + rng.uniform(40, 130) * curve(rng, 1) * heading(rng), 0.7 * width
            )
        else:
            shape = anywhere(rng, 0.45) + width * rng.uniform(0.6, 1.3) * form(rng)
        if given:
            share = studio.coverage([shape])
            studio.known &= share < 0.5
        else:
            studio.grain, crisp, studio.crisp = grain * pick(rng, 0, 0.4, 1), studio.crisp, rng.random() < 0.5
            share = studio.surface([shape], studio.material(studio.colour() if same is None else same))
            studio.grain, studio.crisp = grain, crisp
        np.maximum(studio.cover, share, out=studio.cover)


def whole_shapes(studio: Studio) -> None:
    """Shapes that need nothing to explain them, though their edges line up."""
    rng, way = studio.rng, heading(studio.rng)
    style = pick(rng, "crosses", "crosses", *["outlined"] * 7, "turned", "turned", "tiles", "tiles", "any")
    points = studio.radius * 0.85 * corners(rng) * way
    radius = np.abs(np.diff(points)).min() * rng.uniform(0.15, 0.36)
    if style == "crosses":
        half, arm = studio.radius * rng.uniform(0.03, 0.14), studio.radius * rng.uniform(0.22, 0.42)
        cross = np.outer(spokes(4), [arm - 1j * half, arm + 1j * half, half + 1j * half]).ravel()
        shape = list(studio.centre + way * (0.6 * studio.radius * SQUARE[:, None] + cross))
    elif style == "tiles":
        rows, cols = rng.integers(1, pick(rng, 3, 4, 10), 2) + (1, 0)
        step, share = 2.2 * studio.radius / max(rows, cols), rng.uniform(0.25, 0.44)
        places = np.arange(cols) - (cols - 1) / 2 + 1j * (np.arange(rows)[:, None] - (rows - 1) / 2)
        tile = pick(rng, SQUARE, SQUARE, SQUARE, SQUARE.real + 0.6j * SQUARE.imag, CIRCLE, corners(rng))
        if rng.random() < 0.2:  # a chequerboard
            places, tile, share = places[np.indices(places.shape).sum(0) % 2 == 0], SQUARE, 0.5
        shape = list(studio.centre + way * step * (places.reshape(-1, 1) + share * tile))
    elif style == "any":
        places = rng.permutation((np.arange(-1, 2) + 1j * np.arange(-1, 2)[:, None]).ravel())[
            : rng.integers(1, 9)
        ]
        stars = (spokes(2 * count) * np.resize([1, 0.45], 2 * count) for count in rng.integers(4, 9, 9))
        size = 38 if len(places) > 1 else studio.radius
        shape = [
            MIDDLE + 82 * place * (size == 38) + size * pick(rng, form(rng), next(stars)) for place in places
        ]
    else:
        turn = pick(rng, np.pi, rng.uniform(0.6, 5.7), rng.uniform(0.6, 5.7, len(points))) * (
            style == "turned"
        )
        after, before = np.roll(points, -1) - points, np.roll(points, 1) - points
        mouths = np.abs(np.angle(before / after))
        angles = np.angle(after) + turn + np.linspace(mouths, 2 * np.pi, 48)
        shape = list(
            studio.centre + (points + radius * np.r_[np.zeros((1, len(points))), np.exp(1j * angles)]).T
        )
    if style == "outlined" or rng.random() < 0.12:
        width = min(studio.thickness(), max(radius / 7, 1))
        studio.strokes([closed(one) for one in shape], width, studio.pen)
    else:
        studio.surface(shape, studio.pen)


def plain_marks(studio: Studio) -> None:
    """Text, random sticks and dots, an unbroken pattern, or nothing at all."""
    rng, style = studio.rng, pick(studio.rng, *["text"] * 5, "sticks", "sticks", "dots", "pattern", "noise")
    places = anywhere(rng, count=int(log_uniform(rng, 3, 150)))
    if style == "text":
        size = log_uniform(rng, 9, 110)
        rows = pick(rng, 1, 2, 3, int(SIZE / size), int(SIZE / size))
        start = rng.uniform(-10, 40) + 1j * (size + rng.random() * max(SIZE - 1.4 * size * rows, 0))
        words = turned(rng, lettering(rng, size, start, rng.uniform(150, SIZE), rows))
        studio.surface(words, studio.pen) if size > 24 else studio.ink(studio.coverage(words), studio.pen)
    elif style == "sticks":
        halves = rng.uniform(0.4, 1, len(places)) * min(log_uniform(rng, 5, 60), 200 / len(places) ** 0.5)
        halves = halves * np.exp(7j * rng.random(len(places)))
        studio.strokes(np.stack([places - halves, places + halves], -1), studio.thickness(), studio.pen)
    elif style == "dots":
        studio.ink(studio.coverage(places[:, None] + log_uniform(rng, 1, 6) * spokes(12)), studio.pen)
    elif style == "pattern":
        studio.ink(pattern(rng, log_uniform(rng, 3.5, 40))(studio.coverage), studio.pen)
    else:
        studio.picture += (
            pick(rng, texture(rng)[..., None], rng.normal(size=(SIZE, SIZE, pick(rng, 1, 3)))) / 8
        )


def photograph(studio: Studio) -> None:
    """Shaded and textured things of all sizes, one in front of the other."""
    rng = studio.rng
    sizes = np.sort([log_uniform(rng, 14, 220) for _ in range(int(log_uniform(rng, 2, 14)))])[::-1]
    for size in sizes * pick(rng, 1, 1, 1.6):
        outline = pick(rng, form, silhouette, lambda rng: blob(rng, rng.uniform(0.1, 0.3), 24))(rng)
        place, colour = (
            anywhere(rng, 0.5 + size / 700),
            studio.paper + rng.uniform(0.2, 1) * (studio.colour() - studio.paper),
        )
        paint = studio.material(colour)
        if rng.random() < 0.12:  # Stripes and spots are no outlines.
            marks = pattern(rng, log_uniform(rng, 4, 16))(studio.coverage)
            paint = paint + (marks - marks.mean())[..., None] * np.float32(rng.normal(0, 0.2))
        studio.surface([place + size * outline], paint, SOLID)
        if rng.random() < 0.15:
            limbs = [place + size * (curve(rng, 0.4)[::4] + 1) * np.exp(7j * rng.random()) for _ in range(3)]
            studio.strokes(limbs, log_uniform(rng, 1.5, 10), colour)
    light = 1 + np.float32(rng.uniform(0, 0.15)) * shading(rng) + np.float32(studio.grain / 4) * texture(rng)
    studio.picture *= light[..., None]
    if rng.random() < 0.6:
        lay_over(studio)


@cache
def _network(index: int) -> tuple[list[np.ndarray], np.ndarray]:
    rng = np.random.default_rng([8, index])
    curves = list(
        pick(rng, shapes.trees, shapes.trees, shapes.walls, shapes.walls, shapes.fibres)(rng, 2, 220)
    )[:150]
    return [points @ [1j, 1] for points, _ in curves], np.array([2 * np.mean(radii) for _, radii in curves])


def micrograph(studio: Studio) -> None:
    """Vessels, membranes or cracks on an uneven ground with soft blots, mostly behind something."""
    rng = studio.rng
    for _ in range(pick(rng, 0, 2, 8)):
        blot = studio.coverage([anywhere(rng) + log_uniform(rng, 4, 35) * blob(rng)])
        studio.ink(
            gaussian_filter(blot, log_uniform(rng, 1, 6), truncate=2), studio.colour(), rng.uniform(0.1, 0.6)
        )
    (lines, widths), way = (
        _network(int(rng.integers(150))),
        np.exp(7j * rng.random()) * pick(rng, 1, 1.3, 1.7, 2.5),
    )
    before = studio.picture.copy()
    studio.strokes([MIDDLE + way * line for line in lines], widths * abs(way), studio.pen)
    ink = gaussian_filter(studio.picture - before, pick(rng, 0, 0.8, 1.5), truncate=2, axes=(0, 1))
    studio.picture = before + ink * np.float32(rng.uniform(0.3, 1))
    studio.picture += np.float32(studio.grain * rng.uniform(0, 0.8)) * texture(rng)[..., None]
    if rng.random() < 0.25:  # the round field of a lens
        field = anywhere(rng, 0.4) + rng.uniform(110, 300) * CIRCLE
        studio.surface([MIDDLE + 700 * SQUARE, field[::-1]], np.zeros(3))
    if rng.random() < 0.8:
        lay_over(studio)


KINDS = {
    bitten_corners: 0.16,
    bitten_rim: 0.07,
    line_ends: 0.11,
    abutting_patterns: 0.13,
    veils: 0.07,
    texture_edges: 0.04,
    scattered_marks: 0.04,
    dashes: 0.05,
    broken_lines: 0.025,
    shadows: 0.01,
    occlusions: 0.19,
    whole_shapes: 0.14,
    plain_marks: 0.08,
    photograph: 0.13,
    micrograph: 0.07,
}


def make_scene(rng: Generator, kind=None, without: tuple[str, ...] = ()) -> Scene:
    """A random scene, of any kind but those named."""
    shares = np.array([share * (one.__name__ not in without) for one, share in KINDS.items()])
    kind = kind or list(KINDS)[rng.choice(len(KINDS), p=shares / shares.sum())]
    natural = kind in (photograph, micrograph)
    studio = Studio(rng, natural)
    if not natural and rng.random() < 0.08:  # an unrelated shape, or a pattern, behind
        if rng.random() < 0.6:
            studio.surface([anywhere(rng) + log_uniform(rng, 8, 30) * form(rng)], studio.colour(studio.paper))
        elif kind in (bitten_corners, bitten_rim, occlusions):
            studio.ink(
                pattern(rng, log_uniform(rng, 4, 20))(studio.coverage), studio.pen, rng.uniform(0.1, 0.5)
            )
            studio.ground = studio.picture.copy()
    kind(studio)
    if not natural and rng.random() < 0.15:  # a caption
        size = log_uniform(rng, 9, 26)
        start = rng.uniform(0, 120) + 1j * pick(rng, size + 2, SIZE - 6, rng.uniform(0, SIZE))
        caption = studio.coverage(turned(rng, lettering(rng, size, start, rng.uniform(40, 200))))
    else:
        caption = None
    contours = studio.contours()
    if caption is not None:
        studio.ink(caption, pick(rng, studio.pen, studio.colour(studio.paper)))
    picture = studio.picture
    if rng.random() < (0.6 if natural else 0.25):
        picture = gaussian_filter(
            picture, log_uniform(rng, 0.4, 1.3 if natural else 2), truncate=2.5, axes=(0, 1)
        )
    return Scene(
        kind.__name__, picture.astype(np.float16), studio.cover.astype(np.float16), studio.known, contours
    )
