"""Random figures made of curves, in a plane or a volume: the truth of every training scene.

Lengths are in pixels of the networks' grid. A figure is centred on the origin.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, gaussian_filter1d, zoom
from scipy.spatial import KDTree, Voronoi

from napari_scf.core.vectors import length, unit

STEP = 2.0  # px between a curve's points
Curve = tuple[np.ndarray, np.ndarray | float]  # points, and their radii


@dataclass(frozen=True)
class Figure:
    """Curves, point by point. `curve` numbers the curve of each, and `arc` is its way along that curve."""

    kind: str
    points: np.ndarray
    radii: np.ndarray
    curve: np.ndarray
    arc: np.ndarray


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wobble(rng: Generator, shape: int | tuple[int, ...], steps: float) -> np.ndarray:
    """Noise of unit variance that is smooth over so many steps of the first axis."""
    return gaussian_filter1d(rng.normal(size=shape), steps, axis=0) * np.sqrt(3.5 * steps)


def resampled(points: np.ndarray) -> np.ndarray:
    arc = np.r_[0, length(np.diff(points, axis=0)).cumsum()]
    at = np.linspace(0, arc[-1], max(round(arc[-1] / STEP), 1) + 1)
    return np.column_stack([np.interp(at, arc, column) for column in points.T])


def walk(
    rng: Generator, start: np.ndarray, tangent: np.ndarray, span: float, turning: float, jag: float = 0
) -> np.ndarray:
    """A curve whose heading drifts by `turning` a step, and zigzags about that by `jag`."""
    count, dimensions = max(int(span / STEP), 2), len(start)
    turns = turning * wobble(rng, (count, dimensions), rng.uniform(1, 4)) * 0.5
    tangents = np.empty((count, dimensions))
    for step, turn in enumerate(turns):
        tangent = tangent + turn
        tangents[step] = tangent = tangent / np.sqrt(tangent @ tangent)
    tangents = unit(tangents + jag * wobble(rng, (count, dimensions), rng.uniform(0.5, 3)))
    return start + STEP * np.vstack([np.zeros(dimensions), tangents.cumsum(axis=0)])


def turned(rng: Generator, tangent: np.ndarray, angle: float) -> np.ndarray:
    """The tangent, turned by an angle to a random side."""
    side = rng.normal(size=len(tangent))
    return np.cos(angle) * tangent + np.sin(angle) * unit(side - side @ tangent * tangent)


def warped(rng: Generator, points: np.ndarray, wavelength: float, strain: float) -> np.ndarray:
    """The points, moved by a smooth random field."""
    waves = rng.normal(size=(points.shape[-1], 12)) * 2 * np.pi / wavelength / np.sqrt(points.shape[-1])
    moves = rng.normal(size=(12, points.shape[-1])) * strain * wavelength / 15
    return points + np.sin(points @ waves + rng.uniform(0, 7, 12)) @ moves


def trees(rng: Generator, dimensions: int, size: float, trunks: int | None = None) -> Iterator[Curve]:
    """Vessels, neurites, roots and cracks: trunks that taper, fork and bear twigs."""
    turning, jag = log_uniform(rng, 0.04, 0.3), rng.choice([0, 0, 0.15, 0.3, 0.55])
    thickest = log_uniform(rng, 0.7, 4.5 if dimensions == 2 else 3.5)
    apart = log_uniform(rng, 14, 70) + 5 * thickest
    taper, shy, drawn = rng.choice([1, 1, 0.5, 0.1]), rng.random() < 0.8, np.empty((0, dimensions))
    growing = []
    for _ in range(trunks or rng.integers(1, 6 if dimensions == 2 else 12)):
        tangent = unit(rng.normal(size=dimensions))
        start = rng.uniform(-0.35, 0.35, dimensions) * size - 0.6 * size * tangent
        growing.append((start, tangent, thickest * rng.uniform(0.6, 1), size * rng.uniform(0.8, 1.6), 0))
    for number, (start, tangent, radius, span, depth) in enumerate(growing):
        points = walk(rng, start, tangent, span, turning / max(radius, 1) ** 0.5, jag / max(radius, 1) ** 0.5)
        if shy and depth and len(points) > 8:  # A twig seldom ends just before another curve.
            clear = KDTree(drawn).query(points)[0] > min(apart / 2.5, 12)
            close = np.flatnonzero(clear[:-1] & ~clear[1:])
            if len(close) and rng.random() < 0.7:
                points = points[: max(close[0], 4)]
            elif clear.any():
                points = points[: max(np.flatnonzero(clear)[-1], 4)]
        radii = radius * np.linspace(1, 1 - taper * rng.uniform(0.2, 0.7), len(points))
        yield points, radii
        drawn = np.vstack([drawn, points[::2]])
        if number > 70:
            return
        forks = rng.integers(
            1, len(points), rng.poisson(STEP * len(points) / apart / (1 + depth / 2)) if depth < 3 else 0
        )
        for fork in forks[np.abs(points[forks]).max(axis=1) < 0.6 * size]:
            onward = turned(rng, unit(points[fork] - points[max(fork - 3, 0)]), rng.uniform(0.45, 1.7))
            reach = min(apart * log_uniform(rng, 0.4, 4), 0.8 * span)
            growing.append(
                (points[fork], onward, radii[fork] * (1 - taper * rng.uniform(0.1, 0.7)), reach, depth + 1)
            )


def arbor(rng: Generator, dimensions: int, size: float) -> Iterator[Curve]:
    """One whole tree with many twigs, such as a neuron, shrunk to fit the box."""
    while len(curves := list(trees(rng, dimensions, 2 * size, trunks=1))) < 10:
        pass
    everywhere = np.vstack([points for points, _ in curves])
    middle, shrink = everywhere.mean(axis=0), size / np.ptp(everywhere, axis=0).max()
    for points, radii in curves:
        yield resampled(shrink * (points - middle)), shrink**0.5 * np.mean(radii)


def walls(rng: Generator, dimensions: int, size: float) -> Iterator[Curve]:
    """The walls between cells or grains, from a honeycomb to a section through neuropil."""
    across = log_uniform(rng, 13, 70)
    count = int(1.7 * size / across) + 3
    seeds = np.indices((count, count)).reshape(2, -1).T - count / 2
    seeds = (seeds + np.outer(seeds[:, 1] % 2, [0.5, 0])) * [1, 0.87]
    seeds = (seeds + rng.normal(0, rng.uniform(0.06, 0.45), seeds.shape)) * across
    if uneven := rng.random() < 0.5:  # A few large cells among small ones.
        for centre in rng.uniform(-size / 2, size / 2, (rng.integers(1, 8), 2)):
            seeds = np.vstack([seeds[length(seeds - centre) > across * rng.uniform(0.8, 2)], centre])
    cells = Voronoi(seeds)
    ridges = np.array(cells.ridge_vertices)
    ends = cells.vertices[ridges[(ridges >= 0).all(axis=1)]]
    ends = ends[np.abs(ends).max(axis=(1, 2)) < 0.8 * size] * [1, rng.choice([1, rng.uniform(1, 2)])]
    lines = np.linspace(ends[:, 0], ends[:, 1], 12, axis=1)
    if uneven or rng.random() < 0.5:
        lines = warped(rng, lines, 3.5 * across, rng.uniform(0.1, 0.55))
        lines = warped(rng, lines, 1.2 * across, rng.uniform(0, 0.35))
    radius, spread = rng.uniform(0.4, 1 + across / 30), rng.choice([0, 0.15, 0.3])
    for line in lines[rng.random(len(lines)) >= rng.choice([0, 0, 0.04, 0.12])]:
        points = resampled(line)
        swell = 1 + 2 * spread * rng.random() * np.linspace(-1, 1, len(points)) ** 4
        yield points, radius * np.exp(rng.normal(0, spread)) * swell


def capillaries(rng: Generator, dimensions: int, size: float) -> Iterator[Curve]:
    """A bed of winding tubes that meet in threes, and never end."""
    apart = log_uniform(rng, 18, 42)
    nodes = rng.uniform(-0.75, 0.75, (int((1.5 * size / apart) ** dimensions) + 6, dimensions)) * size
    near = KDTree(nodes).query(nodes, 6)[1]
    degrees, pairs = np.zeros(len(nodes)), set()
    for rank in range(1, 6):
        for one, other in enumerate(near[:, rank]):
            if max(degrees[one], degrees[other]) < 3 and (other, one) not in pairs:
                pairs.add((one, other))
                degrees[[one, other]] += 1
    ends = nodes[np.array(sorted(pairs))]
    lines = warped(rng, np.linspace(ends[:, 0], ends[:, 1], 16, axis=1), 2.6 * apart, rng.uniform(0.3, 0.8))
    radius = rng.uniform(0.9, 1 + apart / 16)
    for line in lines[np.abs(lines).max(axis=2).min(axis=1) < 0.6 * size]:
        yield resampled(line), radius * np.exp(rng.normal(0, 0.15))
    if rng.random() < 0.3:
        tangent = unit(rng.normal(size=dimensions))
        yield walk(rng, rng.normal(0, 15, dimensions) - size * tangent, tangent, 2 * size, 0.04), 2.2 * radius


def fibres(rng: Generator, dimensions: int, size: float) -> Iterator[Curve]:
    """Filaments that cross but do not fork, aligned or not."""
    radius, turning = log_uniform(rng, 0.4, 2.6), log_uniform(rng, 0.01, 0.25)
    jag, grain = (
        rng.choice([0, 0, 0, 0.3, 0.6]),
        rng.choice([0, 0, 3, 12]) * unit(rng.normal(size=dimensions)),
    )
    for _ in range(int(log_uniform(rng, 1, 30))):
        tangent, span = unit(rng.normal(size=dimensions) + grain), size * log_uniform(rng, 0.25, 2)
        start = rng.uniform(-0.4, 0.4, dimensions) * size - span / 2 * tangent
        points = walk(rng, start, tangent, span, turning, jag)
        yield points, radius * rng.uniform(0.8, 1.25)
        if turning < 0.05 and rng.random() < 0.2:  # Some run side by side.
            yield points + turned(rng, tangent, np.pi / 2) * (2 * radius + log_uniform(rng, 1.2, 8)), radius


def roads(rng: Generator, dimensions: int, size: float) -> Iterator[Curve]:
    """Streets that leave each other at right angles, and end at the next one or blindly."""
    radius, turning, laid = rng.uniform(0.9, 2.8), rng.choice([0, 0.015, 0.05, 0.09]), []
    for number in range(rng.integers(3, 36)):
        if number < 2:
            tangent = unit(rng.normal(size=2))
            points = walk(
                rng, rng.uniform(-0.3, 0.3, 2) * size - size * tangent, tangent, 2 * size, turning / 2
            )
        else:
            street = laid[rng.integers(len(laid))]
            at = rng.integers(len(street) - 1)
            angle = np.pi / 2 + rng.normal(0, rng.choice([0.02, 0.1, 0.5]))
            tangent = turned(rng, unit(street[at + 1] - street[at]), angle)
            points = walk(rng, street[at], tangent, log_uniform(rng, 16, size), turning * rng.uniform(0, 2))
            away = KDTree(np.vstack(laid)).query(points)[0]
            met = np.flatnonzero(away[6:] < 1.2) + 6
            if len(met) and rng.random() < 0.7:
                points, away = points[: met[0] + 1], away[: met[0] + 1]
            elif 1.2 < away[-1] < 7:
                continue
            if np.median(away) < 2 * radius + 1.5:
                continue
        laid.append(points)
        yield points, radius
        if number == 0 and rng.random() < 0.2:  # a dual carriageway
            yield points + turned(rng, tangent, np.pi / 2) * (2 * radius + rng.uniform(1, 6)), radius


def outlines(rng: Generator, dimensions: int, size: float) -> Iterator[Curve]:
    """Line art: closed outlines with straight or bowed sides, corners, points and cusps.

    Each side is a curve of its own, so that a gap can open at a corner.
    """
    radius = log_uniform(rng, 0.35, 2.2)
    for _ in range(rng.integers(1, 9)):
        centre, reach = rng.uniform(-0.4, 0.4, 2) * size, log_uniform(rng, 12, 0.55 * size)
        count, style = rng.integers(3, 10), rng.choice(["round", "polygon", "star", "bowed"])
        count *= {"round": 12, "star": 2}.get(style, 1)
        angles = (np.arange(count) + rng.normal(0, 0.15 * (style != "round"), count)) * 2 * np.pi / count
        reaches = np.where((np.arange(count) % 2 > 0) & (style == "star"), rng.uniform(0.25, 0.7), 1) * reach
        corners = np.column_stack([np.cos(angles), rng.uniform(0.6, 1) * np.sin(angles)]) * reaches[:, None]
        bow = rng.choice([rng.uniform(0.1, 0.8), rng.uniform(1.1, 1.6)]) if style == "bowed" else 1
        t = np.linspace(0, 1, 24)[:, None]
        for nested in (1, rng.uniform(0.4, 0.85))[: 1 + (rng.random() < 0.25)]:
            if style == "round":
                ring = warped(rng, nested * corners, 2 * reach, rng.choice([0, 0.4]))
                yield resampled(centre + np.vstack([ring, ring[:1]])), radius
                continue
            for a, b in zip(nested * corners, nested * np.roll(corners, 1, axis=0), strict=True):
                yield resampled(centre + (1 - t) ** 2 * a + t * (1 - t) * bow * (a + b) + t**2 * b), radius


def level_lines(rng: Generator, dimensions: int, size: float) -> Iterator[Curve]:
    """Curves that run side by side and never meet, as on a map or a fingertip."""
    count = int(1.4 * size / 4)
    height = zoom(gaussian_filter(rng.normal(size=(count, count)), rng.uniform(4, 12)), 2, order=1)
    if rng.random() < 0.5:  # Creases bend all the lines at once.
        height = np.abs(height)
    height /= np.hypot(*np.gradient(height)).mean() / 2
    height += rng.choice([0, 1.5]) * 2 * np.arange(2 * count)
    radius = log_uniform(rng, 0.35, 1.8)
    apart, lines = 4 * radius + log_uniform(rng, 5, 30), contour_generator(z=height)
    for level in np.arange(height.min() + apart / 2, height.max(), apart):
        for line in lines.lines(level):
            yield resampled(2 * np.asarray(line) - 2 * count), radius


Maker = Callable[[Generator, int, float], Iterator[Curve]]
KINDS: dict[int, dict[Maker, float]] = {
    2: {
        trees: 0.34,
        walls: 0.22,
        fibres: 0.11,
        roads: 0.15,
        outlines: 0.11,
        level_lines: 0.04,
        capillaries: 0.03,
    },
    3: {trees: 0.45, capillaries: 0.35, fibres: 0.2},
}


def figure(rng: Generator, dimensions: int, size: float, maker: Maker | None = None) -> Figure:
    """A random figure that fills a box of about this size."""
    makers = KINDS[dimensions]
    maker = maker or list(makers)[rng.choice(len(makers), p=list(makers.values()))]
    curves = list(maker(rng, dimensions, size))
    if not curves:
        return figure(rng, dimensions, size, maker)
    counts = [len(points) for points, _ in curves]
    return Figure(
        maker.__name__,
        np.vstack([points for points, _ in curves]),
        np.concatenate([np.broadcast_to(radii, len(points)) for points, radii in curves]),
        np.repeat(np.arange(len(curves)), counts),
        STEP * np.concatenate([np.arange(count) for count in counts]),
    )
