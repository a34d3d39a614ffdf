"""More of the classic figures, drawn as in figures.py. Most have a like kind among the training scenes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath

from .drawings import bar
from .figures import CIRCLE, SQUARE, Percept, Random, around, kanizsa, spokes


def letters(words: str, size: float, start: complex, grey: float = 0.0) -> list[tuple[np.ndarray, float]]:
    """Bold letters, and then the holes in them."""
    path = TextPath((0, 0), words, 100, FontProperties(family="DejaVu Sans", weight="bold"))
    polygons = [start + polygon @ [size / 100, -1j * size / 100] for polygon in path.to_polygons()]
    outer = [(polygon[:-1].conj() * polygon[1:]).imag.sum() > 0 for polygon in polygons]
    layers = [(polygon, grey if solid else 1.0) for polygon, solid in zip(polygons, outer, strict=True)]
    return sorted(layers, key=lambda layer: layer[1])


def ring(centre: complex, radius: float, width: float, arc: np.ndarray = CIRCLE) -> np.ndarray:
    return centre + np.r_[(radius + width / 2) * arc, (radius - width / 2) * arc[::-1]]


def captioned(random: Random) -> Percept:
    figure = kanizsa(random, 3, 0.45)
    return replace(figure, layers=figure.layers + letters("Figure 1. Kanizsa", 0.11, -0.55 + 0.92j))


def gregory(random: Random) -> Percept:
    """A triangle over discs, with a dot against the middle of each side."""
    figure = kanizsa(random, 3, 0.35)
    return replace(
        figure, layers=figure.layers + [(point * 1.13 + 0.035 * CIRCLE, 0.0) for point in figure.seen]
    )


def on_squares(random: Random) -> Percept:
    """A square over the corners of four others."""
    half = random.uniform(0.18, 0.25)
    layers = [(0.42 * corner + half * SQUARE, 0.0) for corner in SQUARE]
    return Percept([*layers, (0.42 * SQUARE, 1.0)], 0.42 * spokes(4), around(0.42 * SQUARE))


def schumann(random: Random) -> Percept:
    """Half rings on both sides of a blank strip."""
    half, arc = random.uniform(0.12, 0.2), np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 60))
    layers = [
        (side * ring(half, radius, 0.04, arc), 0.0) for side in (1, -1) for radius in (0.12, 0.28, 0.44, 0.6)
    ]
    seen = np.add.outer([half, -half], [0.2j, -0.2j, 0.36j, -0.36j]).ravel()
    return Percept(layers, seen, around(half * SQUARE.real + 0.65j * SQUARE.imag))


def neon_grid(random: Random) -> Percept:
    """Van Tuijl's grid, whose lines are grey within a diamond."""
    step, width, radius = random.uniform(0.11, 0.15), 0.018, 0.62
    lines, places = [], step * np.arange(-9, 10)
    for way in 1, 1j:
        lines += [(bar(way * (at - 1.5j), way * (at + 1.5j), width), 0.0) for at in places]
    for way in 1, 1j:
        for at in places[np.abs(places) < radius]:
            lines.append(
                (bar(way * (at - 1j * (radius - abs(at))), way * (at + 1j * (radius - abs(at))), width), 0.65)
            )
    return Percept(lines, around(radius * spokes(4), 2)[1::2], around(radius * spokes(4)))


def shifted_rings(random: Random) -> Percept:
    """Rings whose two halves are out of step."""
    step, arc = random.uniform(0.09, 0.13), np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 90))
    radii = np.arange(step, 0.9, step)
    layers = [
        (side * ring(0, radius + side * step / 4, 0.02, arc), 0.0) for side in (1, -1) for radius in radii
    ]
    return Percept(layers, np.array([0.3j, 0.6j, -0.3j, -0.6j]), np.linspace(-1j, 1j, 200))


def spiky_sphere(random: Random) -> Percept:
    """Idesawa's cones round a ball."""
    count, radius = random.integers(8, 13), random.uniform(0.4, 0.5)
    cones = [(way * np.array([0.9, 0.9 * radius + 0.1j, 0.9 * radius - 0.1j]), 0.0) for way in spokes(count)]
    return Percept([*cones, (radius * CIRCLE, 1.0)], radius * spokes(2 * count)[1::2], radius * CIRCLE)


def striped_bar(random: Random) -> Percept:
    """A blank bar across thick stripes."""
    half, slant = random.uniform(0.12, 0.2), np.exp(1j * random.uniform(-0.4, 0.4))
    stripes = [(slant * bar(at - 0.6j, at + 0.6j, 0.11), 0.0) for at in np.arange(-2, 3) * 0.28]
    seen = np.add.outer(np.array([-0.14, 0.14]) / slant.real, [1j * half, -1j * half]).ravel()
    shape = 0.95 * SQUARE.real + 1j * half * SQUARE.imag
    return Percept([*stripes, (shape, 1.0)], seen, around(shape, 200))


def dotted(random: Random) -> Percept:
    count, radius = random.integers(16, 30), random.uniform(0.5, 0.7)
    dots = [(point + 0.025 * CIRCLE[::10], 0.0) for point in radius * spokes(count)]
    return Percept(dots, radius * spokes(2 * count)[1::2], radius * CIRCLE)


def dashed(random: Random) -> Percept:
    corners = 0.75 * spokes(random.integers(3, 5))
    points = around(corners, 11).reshape(len(corners), -1)
    ends = np.c_[points, np.roll(corners, -1)]
    layers = [(bar(start, stop, 0.025), 0.0) for start, stop in ends.reshape(-1, 2)]
    return Percept(layers, ((ends[:, 1:-1:2] + ends[:, 2::2]) / 2).ravel(), around(corners))


def texture_edge(random: Random) -> Percept:
    """Strokes that lean one way inside a square, and the other way outside."""
    steps = np.arange(-14.5, 15) * 0.1
    places = (steps + 1j * steps[:, None]).ravel() + random.normal(0, 0.008, (900, 2)) @ [1, 1j]
    halves = 0.03 * np.where(np.maximum(abs(places.real), abs(places.imag)) < 0.5, 1 + 1j, 1 - 1j)
    layers = [
        (bar(place - half, place + half, 0.016), 0.0) for place, half in zip(places, halves, strict=True)
    ]
    return Percept(layers, 0.5 * spokes(4), around(0.5 * SQUARE))


def inked_letter(random: Random) -> Percept:
    """Bregman's kind: a letter behind a stroke of ink."""
    level = random.uniform(-0.2, -0.05)
    layers = letters("U", 1.7, -0.69 + 0.62j, 0.55)
    edges = np.unique(layers[0][0].real[layers[0][0].imag < -0.6].round(3))
    return Percept(
        [*layers, (bar(level * 1j - 0.9, level * 1j + 0.9, 0.22), 0.0)], edges + level * 1j, kind="hidden"
    )


def poggendorff(random: Random) -> Percept:
    way, width = np.exp(1j * random.uniform(0.3, 0.7)), random.choice([2, 3, 5, 8]) / 150
    layers = [(bar(-0.9 * way, 0.9 * way, width), 0.0), (bar(-0.8j, 0.8j, 0.3), 0.5)]
    return Percept(layers, np.zeros(1, complex), kind="hidden")


def michotte(random: Random) -> Percept:
    """A triangle behind a bar."""
    corners, level = 0.8 * spokes(3), random.uniform(0.1, 0.25)
    seen = level + np.array([1j, -1j]) * (0.8 - level) / np.sqrt(3)
    return Percept([(corners, 0.5), (bar(level - 0.8j, level + 0.8j, 0.25), 0.0)], seen, kind="hidden")


def behind_fence(random: Random) -> Percept:
    radius, posts = random.uniform(0.6, 0.7), np.array([-0.36, 0, 0.36])
    seen = (posts + np.outer([1j, -1j], np.sqrt(radius**2 - posts**2))).ravel()
    layers = [(bar(post - 0.9j, post + 0.9j, 0.14), 0.0) for post in posts]
    return Percept([(radius * CIRCLE, 0.55), *layers], seen, kind="hidden")


def bold_text(random: Random) -> Percept:
    rows, size = ("THE FIELD", "is filled", "with HILLS"), random.uniform(0.22, 0.28)
    return Percept(
        [one for row, words in enumerate(rows) for one in letters(words, size, -0.8 + 0.4j * (row - 0.8))]
    )


def hermann(random: Random) -> Percept:
    steps, half = np.arange(-1.5, 2) * 0.34, random.uniform(0.11, 0.14)
    return Percept([(place + half * SQUARE, 0.0) for place in (steps + 1j * steps[:, None]).ravel()])


def whole_discs(random: Random) -> Percept:
    figure = kanizsa(random)
    return Percept(figure.layers[:-1])


CLASSICS: dict[str, Callable[[Random], Percept]] = {
    figure.__name__.replace("_", " "): figure
    for figure in (
        *(captioned, gregory, on_squares, schumann, neon_grid, shifted_rings, spiky_sphere, striped_bar),
        *(dotted, dashed, texture_edge, inked_letter, poggendorff, michotte, behind_fence),
        *(bold_text, hermann, whole_discs),
    )
}
