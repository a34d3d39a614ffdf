"""The classic figures of illusory and hidden contours.

Each figure is drawn at random within its kind, in a square from -1 to 1 of complex points. The contours
that count as seen are model-labelled, after the textbook percepts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import ndimage

from .drawings import bar, paint, pairs

Random = np.random.Generator
CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 181))
SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
NOWHERE = np.zeros(0, complex)


@dataclass(frozen=True)
class Percept:
    """Polygons with their greys, back to front, and what people see there.

    Sure curves of that `kind` must pass the `seen` points, and no illusory one may stray from the `outline`.
    """

    layers: list[tuple[np.ndarray, float]]
    seen: np.ndarray = field(default_factory=NOWHERE.copy)
    outline: np.ndarray = field(default_factory=NOWHERE.copy)
    kind: str = "illusory"
    ground: float = 1.0
    light: complex = 0  # the direction of the light, if it is shaded


def spokes(count: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(count) / count)


def around(corners: np.ndarray, steps: int = 60) -> np.ndarray:
    """Points along a closed polygon."""
    return np.linspace(corners, np.roll(corners, -1), steps, endpoint=False).T.ravel()


def kanizsa(random: Random, corners: int = 0, support: float = 0, mixed: bool = False) -> Percept:
    points = random.uniform(0.5, 0.58) * spokes(corners or random.integers(3, 7))
    radius = (support or random.uniform(0.42, 0.7)) * abs(points[1] - points[0]) / 2
    ground = 0.5 if mixed else 1.0
    discs = [(point + radius * CIRCLE, float(mixed and index % 2)) for index, point in enumerate(points)]
    return Percept([*discs, (points, ground)], around(points, 2)[1::2], around(points), ground=ground)


def discs_behind(random: Random) -> Percept:
    """A Kanizsa figure's discs go on behind it."""
    figure = kanizsa(random)
    rims = np.array([disc[np.abs(disc).argmin()] for disc, _ in figure.layers[:-1]])
    return replace(figure, seen=rims, kind="hidden")


def bowed(random: Random) -> Percept:
    """A square whose sides bow in and out."""
    t, bow = np.linspace(-1, 1, 61), random.uniform(0.05, 0.12)
    sides = np.array([0.42 * 1j**k * (1 + (-1) ** k * bow * (1 - t**2) + 1j * t) for k in range(4)])
    discs = [(0.42 * corner + 0.23 * CIRCLE, 0.0) for corner in SQUARE]
    return Percept([*discs, (sides.ravel(), 1.0)], sides[:, 30], sides.ravel())


def round_kanizsa(random: Random) -> Percept:
    """A white ellipse over discs."""
    count, squash = random.integers(4, 7), random.uniform(0.8, 1)
    outline, centres, seen = (
        0.55 * (z.real + 1j * squash * z.imag) for z in (CIRCLE, spokes(count), spokes(2 * count)[1::2])
    )
    discs = [(centre + 0.95 / count * CIRCLE, 0.0) for centre in centres]
    return Percept([*discs, (outline, 1.0)], seen, outline)


def over_outline(random: Random) -> Percept:
    """A white triangle over discs and an outline triangle."""
    points, width = 0.68 * spokes(3), random.uniform(0.015, 0.03)
    discs = [(point + random.uniform(0.17, 0.21) * CIRCLE, 0.0) for point in points]
    layers = [(-points * (1 + 1.5 * width), 0.0), (-points * (1 - 1.5 * width), 1.0), *discs, (points, 1.0)]
    return Percept(layers, around(points, 4).reshape(3, 4)[:, 1:].ravel(), around(points))


def ehrenstein(random: Random, count: int = 0) -> Percept:
    count = count or random.choice([4, 5, 6, 8, 12])
    radius, width = random.uniform(0.25, 0.42), random.uniform(0.02, 0.08)
    sticks = [(bar(radius * way, 0.88 * way, width), 0.0) for way in spokes(count)]
    return Percept(sticks, radius * spokes(2 * count)[1::2], radius * CIRCLE)


def lattice(random: Random) -> Percept:
    """A grid whose crossings are left out."""
    width, radius, nodes = random.uniform(0.015, 0.03), random.uniform(0.1, 0.15), 0.3 * SQUARE
    lines = [(bar(way * (0.3 - 0.62j), way * (0.3 + 0.62j), width), 0.0) for way in spokes(4)]
    holes = nodes[:, None] + radius * CIRCLE
    seen = nodes[:, None] + radius * SQUARE / abs(SQUARE)
    return Percept([*lines, *((hole, 1.0) for hole in holes)], seen.ravel(), holes.ravel())


def wide_cross(random: Random) -> Percept:
    """Koffka's cross with arms so wide that the disc becomes a square."""
    radius = random.uniform(0.28, 0.38)
    width = radius * random.uniform(1.1, 1.45)
    arms = [(bar(radius * way, 0.88 * way, width), 0.0) for way in spokes(4)]
    return Percept(arms, radius * SQUARE, around(radius * SQUARE))


def varin(random: Random, neon: bool = False) -> Percept:
    """Rings at a square's corners, whose inner quarters are blank or grey."""
    radii = np.linspace(0.3, 0.09, random.integers(3, 5))
    half, inner = random.uniform(0.011, 0.016), random.uniform(0.55, 0.7) if neon else 1.0
    layers = []
    for corner in SQUARE:
        quarter = -corner / abs(corner) * np.exp(1j * np.linspace(-np.pi / 4, np.pi / 4, 40))
        for radius in radii:
            for shape, grey in (CIRCLE, 0.0), (quarter, inner):
                ring = np.r_[(radius + half + 0.003 * (grey == 1)) * shape, (radius - half) * shape[::-1]]
                layers.append((0.45 * corner + ring, grey))
    return Percept(layers + [(0.45 * SQUARE, 1.0)] * (not neon), 0.45 * spokes(4), around(0.45 * SQUARE))


def gratings(random: Random, wavy: bool = False) -> Percept:
    """Two gratings that abut out of step, on a slanted or wavy border."""
    period, width = random.uniform(0.11, 0.16), random.uniform(0.015, 0.025)
    slant, height, phase = random.uniform(-0.85, 0.85), random.uniform(0.1, 0.2), random.uniform(0, 7)

    def border(y: np.ndarray) -> np.ndarray:
        return (height * np.sin(3 * y + phase) if wavy else slant * y) + 1j * y

    tips = border(np.arange(-1.5, 1.5, period / 2))
    lines = [(bar(tip, tip + 4 * (-1) ** index, width), 0.0) for index, tip in enumerate(tips)]
    return Percept(lines, border(np.linspace(-0.5, 0.5, 9)), border(np.linspace(-1.5, 1.5, 400)))


def grating_disc(random: Random) -> Percept:
    """A disc of grating that is out of step with the grating round it."""
    period, width, radius = random.uniform(0.09, 0.12), random.uniform(0.015, 0.02), random.uniform(0.5, 0.7)
    rows = np.arange(-1.5, 1.5, period) + random.uniform(0, period)
    layers = [(bar(1j * row - 2, 1j * row + 2, width), 0.0) for row in rows] + [(radius * CIRCLE, 1.0)]
    for row in rows[np.abs(rows + period / 2) < radius - width] + period / 2:
        half = np.sqrt(radius**2 - row**2)
        layers.append((bar(1j * row - half, 1j * row + half, width), 0.0))
    return Percept(layers, radius * spokes(12)[spokes(12).imag ** 2 < 0.9], radius * CIRCLE)


def occlusion(random: Random, shaded: bool = False) -> Percept:
    """A disc, bar, line or square that is partly behind something else."""
    grey, size, tilt = random.uniform(0.4, 0.6), random.uniform(0.42, 0.55), random.uniform(-0.5, 0.5)
    post = bar(-0.85j, 0.85j, random.uniform(0.25, 0.4))
    way, middle = np.exp(1j * tilt), -0.15 - 0.15j
    back, front, seen = [
        (size * CIRCLE, post, size * np.array([1j, -1j])),
        (bar(-0.85 * way, 0.85 * way, size / 2), post, size / 4 * way * np.array([1j, -1j])),
        (bar(-0.85 * way, 0.85 * way, 0.025), post, np.zeros(1)),
        (middle + size * CIRCLE, middle + 0.38 * (SQUARE + 1 + 1j), middle + size * CIRCLE[[15, 22, 30]]),
        (0.8 * size * SQUARE, 0.8 * size * (1 + 1j) + 0.3 * CIRCLE, 0.8 * size * SQUARE[:1]),
    ][random.integers(5)]
    greys = (grey, 0.0) if random.random() < 0.5 else (0.0, grey)
    return Percept(
        [*zip((back, front), greys, strict=True)],
        seen,
        kind="hidden",
        light=shaded * np.exp(7j * random.random()),
    )


def line_drawing(random: Random) -> Percept:
    """An outline circle behind an outline square."""
    radius, width, middle = random.uniform(0.42, 0.55), random.uniform(0.015, 0.025), -0.15 - 0.15j
    shapes = (middle, radius, CIRCLE), (middle + 0.38 + 0.38j, 0.38, SQUARE)
    layers = [
        (at + (size + (0.5 - grey) * width) * shape, grey)
        for at, size, shape in shapes
        for grey in (0.0, 1.0)
    ]
    return Percept(layers, middle + radius * CIRCLE[[15, 22, 30]], kind="hidden")


def crosses(random: Random) -> Percept:
    """A square's edges on crosses, which need no square to explain them."""
    width, arm = random.uniform(0.08, 0.2), random.uniform(0.18, 0.24)
    centres, ways = (0.36 + width / 2) * SQUARE, (arm + width / 2) * np.array([1, 1j])
    return Percept([(bar(centre - way, centre + way, width), 0.0) for centre in centres for way in ways])


def notched(centre: complex, radius: float, facing: complex, half_mouth: float) -> np.ndarray:
    rim = facing * np.exp(1j * np.linspace(half_mouth, 2 * np.pi - half_mouth, 120))
    return centre + radius * np.r_[0, rim]


def outlines(random: Random) -> Percept:
    """Kanizsa's discs drawn as outlines."""
    points, width = 0.58 * spokes(random.integers(3, 5)), random.uniform(0.015, 0.025)
    shapes = [notched(point, 0.24, -point / 0.58, np.pi / 2 - np.pi / len(points)) for point in points]
    edges = [edge for shape in shapes for edge in zip(shape, np.roll(shape, 1), strict=True)]
    joints = [(point + width / 2 * CIRCLE[::15], 0.0) for point in np.concatenate(shapes)]
    return Percept([(bar(*edge, width), 0.0) for edge in edges] + joints)


def turned_away(random: Random) -> Percept:
    points, turn = 0.58 * spokes(random.integers(3, 5)), np.exp(1j * random.uniform(1.6, 4.7))
    half_mouth = np.pi / 2 - np.pi / len(points)
    return Percept([(notched(point, 0.22, -turn * point / 0.58, half_mouth), 0.0) for point in points])


def blocks(random: Random) -> Percept:
    """Two or four squares in line."""
    half = random.uniform(0.14, 0.24)
    return Percept([(0.38 * corner + half * SQUARE, 0.0) for corner in SQUARE[: random.choice([2, 4])]])


def sticks(random: Random) -> Percept:
    """Twenty sticks dropped at random."""
    middles = random.uniform(-0.9, 0.9, (20, 2)) @ [1, 1j]
    halves = random.uniform(0.08, 0.2, 20) * np.exp(1j * random.uniform(0, 7, 20))
    return Percept(
        [(bar(start, stop, 0.02), 0.0) for start, stop in np.c_[middles - halves, middles + halves]]
    )


FIGURES: dict[str, Callable[[Random], Percept]] = {
    "Kanizsa polygons": kanizsa,
    "mixed contrast": partial(kanizsa, mixed=True),
    "bowed sides": bowed,
    "ellipse over discs": round_kanizsa,
    "over an outline": over_outline,
    "Ehrenstein": ehrenstein,
    "Ehrenstein lattice": lattice,
    "wide Koffka cross": wide_cross,
    "Varin": varin,
    "neon Varin": partial(varin, neon=True),
    "slanted gratings": gratings,
    "wavy gratings": partial(gratings, wavy=True),
    "grating disc": grating_disc,
    "discs behind": discs_behind,
    "occlusions": occlusion,
    "shaded occlusions": partial(occlusion, shaded=True),
    "line drawings": line_drawing,
    "crosses": crosses,
    "outline inducers": outlines,
    "turned away": turned_away,
    "blocks": blocks,
    "random sticks": sticks,
}


def drawn(percept: Percept, size: int, turn: float = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture, turned by so many radians, and the (row, col) of its seen points and its outline."""

    def placed(points: np.ndarray) -> np.ndarray:
        return size / 2 * (points * np.exp(1j * turn) + 1 + 1j)

    shapes, greys = zip((2 * SQUARE, percept.ground), *percept.layers, strict=True)
    image = paint(list(map(placed, shapes)), size, greys=list(greys))
    if percept.light:  # Each surface bulges, and is lit from one side.
        points = (np.arange(size) + 1j * np.arange(size)[:, None]) * 2 / size - 1 - 1j
        image = 0.85 + 0.1 * (points * percept.light).real
        for shape, mean in zip(shapes[1:], [0.48, 0.17], strict=True):
            cover = 1 - paint([placed(shape)], size)
            bulge = np.gradient(ndimage.gaussian_filter(cover, size / 12))
            shade = ((bulge[1] + 1j * bulge[0]) * percept.light).real
            image += cover * (mean * (1 + 0.42 * shade / np.abs(shade).max()) - image)
    return image, pairs(placed(percept.seen)), pairs(placed(percept.outline))
