"""Random shapes, patterns, textures and lettering, for scenes of surfaces."""

from functools import cache

import numpy as np
from contourpy import contour_generator
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath, text_to_path
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from .canvas import SIZE, evenly, ribbon
from .shapes import log_uniform

CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)
SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
MIDDLE = SIZE / 2 * (1 + 1j)
PIXELS = (np.arange(SIZE) + 1j * np.arange(SIZE)[:, None]).astype(np.complex64)
_FACES = [  # They come with matplotlib.
    FontProperties(family=family, style=style, weight=weight)
    for family in ("DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono", "STIXGeneral")
    for style, weight in (("normal", "normal"), ("normal", "bold"), ("italic", "bold"))
]
_LETTERS = list("eeeettaaooiinnsshhrrdlcumwfgypbvk      .,12345ABCDEFGHIKLMNOPRSTUVWZ")
_TILE = 2 * SIZE  # px of each stored noise


def pick(rng: Generator, *choices):
    return choices[rng.integers(len(choices))]


def heading(rng: Generator) -> complex:
    """A random turn. Drawings are often upright."""
    return np.exp(1j * pick(rng, rng.uniform(0, 7), rng.integers(8) * np.pi / 4, rng.integers(4) * np.pi / 2))


def anywhere(rng: Generator, spread: float = 0.5, count: int | None = None):
    return MIDDLE + SIZE * (rng.uniform(-spread, spread, count) + 1j * rng.uniform(-spread, spread, count))


def spokes(count: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(count) / count)


def corners(rng: Generator) -> np.ndarray:
    """Of a convex polygon of about unit radius."""
    count = pick(rng, 3, 3, 3, 4, 4, 4, 4, 5, 6)
    points = spokes(count) * np.exp(1j * (np.pi / count + rng.normal(0, pick(rng, 0, 0, 0.15), count)))
    return points.real + 1j * points.imag * pick(rng, 1, 1, rng.uniform(0.45, 1))


def ellipse(rng: Generator) -> np.ndarray:
    return CIRCLE.real + 1j * CIRCLE.imag * pick(rng, 1, 1, rng.uniform(0.4, 1))


def blob(rng: Generator, roughness: float = 0.25, lobes: int = 5) -> np.ndarray:
    orders, circle = np.arange(2, lobes + 1), spokes(max(64, 6 * lobes))
    waves = rng.normal(0, roughness / orders) * np.exp(7j * rng.random(len(orders)))
    return circle * np.exp((circle[:, None] ** orders @ waves).real)


def curve(rng: Generator, bend: float | None = None) -> np.ndarray:
    """An open curve from -1 to 1: straight, bowed or wavy."""
    along = np.linspace(-1, 1, 64)
    bend = pick(rng, 0, 0, 0.3, 0.7) if bend is None else bend
    waves = log_uniform(rng, 1, 9)
    return along + 1j * bend * rng.uniform(0.2, 1) / waves * np.sin(waves * along + rng.uniform(0, 7))


def silhouette(rng: Generator) -> np.ndarray:
    """A shape with limbs and bays."""
    radii = np.hypot(*np.indices((48, 48)) - 23.5) / 22
    height = gaussian_filter(rng.normal(size=radii.shape), rng.uniform(1.6, 4))
    height = np.pad(height / height.std() + 1.3 - 4 * radii**3, 1, constant_values=-9)
    line = max(contour_generator(z=height).lines(0), key=len, default=np.eye(3, 2))
    points = (np.asarray(line)[:-1] @ [1, 1j] - 24.5 - 24.5j) / 19
    return points if _area(points) > 0 else points[::-1]


def _area(polygon: np.ndarray) -> float:
    return (polygon.conj() * np.roll(polygon, -1)).imag.sum() / 2


def form(rng: Generator) -> np.ndarray:
    """Any closed shape of about unit radius."""
    kind = pick(
        rng, "round", "round", "round", "polygon", "polygon", "polygon", "blob", "blob", "bar", "limbs"
    )
    if kind == "bar":
        return ribbon(curve(rng) * rng.uniform(1, 2), log_uniform(rng, 0.2, 0.9)) * heading(rng)
    return {"round": ellipse, "polygon": corners, "blob": blob, "limbs": silhouette}[kind](rng) * heading(rng)


def closed(polygon: np.ndarray) -> np.ndarray:
    """The line round a polygon, in steps so short that a stroke along it keeps its width."""
    return evenly(np.r_[polygon, polygon[0]], 1.5)


def sticks(middles: np.ndarray, halves: np.ndarray | complex, width: float) -> np.ndarray:
    return ribbon(np.stack([middles - halves, middles + halves], -1), width)


def stripes(phase: np.ndarray, period: float, width: float) -> np.ndarray:
    """Coverage by lines at each multiple of the period."""
    apart = np.abs(phase - np.float32(period) * np.rint(phase / np.float32(period)))
    return np.clip(np.float32(width / 2 + 0.5) - apart, 0, min(width, 1))


def pattern(rng: Generator, period: float, kind: str | None = None):
    """A function from a shift, in periods, and a turn to the coverage of a regular or random pattern."""
    kinds = (
        *["grating"] * 7,
        "grid",
        "grid",
        "rings",
        "rings",
        "rays",
        "waves",
        "sticks",
        "sticks",
        "dots",
        "sine",
    )
    kind, way, centre = kind or pick(rng, *kinds), heading(rng), anywhere(rng, pick(rng, 0, 0.1, 0.5))
    width = pick(rng, 1, 2, period / 2, *rng.uniform(0.1, 0.35, 2) * period)
    width, jitter, swing = max(min(width, period / 2), 0.8), pick(rng, 0, 0.15, 0.4), rng.uniform(1, 6)
    if rng.random() < 0.3:  # Drawn pixel by pixel, as programs do.
        period, centre = max(round(period / 2), 2) * 2, np.round(centre)
        way = pick(rng, 1, 1j, 1 + 1j, 1 - 1j)
        width = pick(rng, 1, 1, min(width, period / 2))
    scatter, regular = pick(rng, 0, 0, 0.2, 3), rng.random() < 0.5

    def drawn(coverage, shift: float = 0, turn: float = 0) -> np.ndarray:
        turned = way * np.exp(1j * turn)
        if kind in ("sticks", "dots"):
            step = max(period, 6)
            count = int(SIZE / step) + 2
            places = (np.arange(count) + 1j * np.arange(count)[:, None] + shift * (1 + 1j)).ravel() - 1 - 1j
            places = step * (
                places + (jitter if regular else 0.4) * (rng.normal(size=(count**2, 2)) @ [1, 1j])
            )
            if kind == "dots":
                return coverage(places[:, None] + max(width / 2, 1) * spokes(8))
            halves = 0.4 * step * np.exp(1j * (np.angle(turned) + rng.normal(0, scatter, len(places))))
            return coverage(sticks(places, halves, min(width, step / 4)))
        points = (PIXELS - np.complex64(centre)) * np.complex64(turned)
        if kind == "rays":
            each = 2 * np.pi / round(400 / period)
            apart = np.abs((np.angle(points) / each + shift) % 1 - 0.5) * each * np.abs(points)
            return np.clip(width / 2 + 0.5 - apart, 0, 1)
        phase = np.abs(points) if kind == "rings" else points.real
        phase = (
            phase + np.float32(shift * period) + (swing * np.sin(points.imag / 14) if kind == "waves" else 0)
        )
        if kind == "sine":
            return (1 + np.sin(phase * np.float32(2 * np.pi / period))) / 2
        lines = stripes(phase, period, width)
        return (
            np.maximum(lines, stripes(points.imag + shift * period, period, width))
            if kind == "grid"
            else lines
        )

    return drawn


@cache
def _glyph(face: int, letter: str) -> tuple[list[np.ndarray], float]:
    font = _FACES[face].copy()
    font.set_size(100)
    polygons = [] if letter == " " else TextPath((0, 0), letter, prop=font).to_polygons()
    width = text_to_path.get_text_width_height_descent(letter, font, False)[0]
    return [polygon[:-1] @ [0.01, -0.01j] for polygon in polygons if len(polygon) > 3], max(width / 100, 0.3)


def lettering(rng: Generator, size: float, start: complex, length: float, rows: int = 1) -> list[np.ndarray]:
    """Rows of random words."""
    face, capitals, polygons = int(rng.integers(len(_FACES))), rng.random() < 0.3, []
    leading, tracking = rng.uniform(1, 1.6), pick(rng, 0, 0, 0.06, 0.15)
    for row in range(rows):
        at = 0.0
        while at * size < length:
            letter = pick(rng, *_LETTERS)
            glyph, width = _glyph(face, letter.upper() if capitals else letter)
            polygons += [start + size * (polygon + at + 1j * row * leading) for polygon in glyph]
            at += width + tracking
    return polygons


def turned(rng: Generator, polygons: list[np.ndarray]) -> list[np.ndarray]:
    """The polygons, half the time turned about the middle."""
    way = pick(rng, 1, np.exp(7j * rng.random()))
    return [MIDDLE + way * (polygon - MIDDLE) for polygon in polygons]


@cache
def _noise(index: int) -> np.ndarray:
    """One of many textures of unit variance: cloudy, grainy, streaked, spotted or veined."""
    rng, frequencies = np.random.default_rng([7, index]), np.fft.fftfreq(_TILE)
    waves = (frequencies[: _TILE // 2 + 1] + 1j * frequencies[:, None]) * np.exp(7j * rng.random())
    radii = np.hypot(waves.real, waves.imag * pick(rng, 1, 1, 1, 2, 5, 12)) + 1e-4
    peak = 1 / log_uniform(rng, 2.5, 30)
    spectrum = pick(
        rng,
        (radii + peak / 6) ** -rng.uniform(0.6, 1.8),
        (radii + peak / 3) ** -rng.uniform(0.8, 2),
        np.exp(-((radii / peak) ** 2)),
        np.exp(-((np.log(radii / peak) / rng.uniform(0.15, 0.6)) ** 2)),
    )
    noise = np.fft.irfft2(spectrum * np.fft.rfft2(rng.normal(size=(_TILE, _TILE))))
    noise /= noise.std()
    sharp = np.tanh(3 * (noise - rng.uniform(0, 1.3)))
    noise = pick(rng, noise, noise, noise, sharp, np.exp(-3 * np.abs(noise)), np.exp(0.7 * noise))
    return np.float32((noise - noise.mean()) / noise.std())


def texture(rng: Generator) -> np.ndarray:
    row, col = rng.integers(SIZE, size=2)
    return _noise(int(rng.integers(120)))[row : row + SIZE, col : col + SIZE] * np.float32(pick(rng, -1, 1))


def shading(rng: Generator) -> np.ndarray:
    """Smooth light and shade of about unit variance."""
    rows, cols = np.sin(
        np.arange(SIZE)[:, None] * rng.normal(0, 0.025, (2, 1, 4)) + 7 * rng.random((2, 1, 4))
    )
    return np.float32(rows) @ np.float32(cols.T)
