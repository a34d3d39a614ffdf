"""Generated masks of curves, and two ways to break them."""

from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import Voronoi
from scipy.special import expit
from skimage.morphology import skeletonize

Stroke = tuple[np.ndarray, float]  # (x, y) points and a width


def fibres(side: int, random: np.random.Generator) -> list[Stroke]:
    """Smooth walks that cross one another, as neurites and filaments do."""
    strokes = []
    for _ in range(side**2 // 12_000):
        points = _walk(random.uniform(0, 2 * np.pi), random.uniform(100, 600), 0.003, random)
        strokes.append((points - points.mean(axis=0) + random.uniform(0, side, 2), random.uniform(1, 6)))
    return strokes


def trees(side: int, random: np.random.Generator) -> list[Stroke]:
    """Branches that get thinner and more winding at each fork, as vessels and roots do."""
    strokes = []
    buds = [(random.uniform(0, side, 2), random.uniform(0, 2 * np.pi), 7.0) for _ in range(side**2 // 50_000)]
    while buds:
        start, heading, width = buds.pop()
        points = start + _walk(heading, random.uniform(30, 100), 0.015 / width, random)
        strokes.append((points, width))
        if width > 1.6:
            heading, turn = np.angle((points[-1] - points[-2]) @ (1, 1j)), random.choice([-1, 1])
            buds.append((points[-1], heading + turn * random.uniform(0, 0.4), width * 0.75))
            buds.append((points[-1], heading - turn * random.uniform(0.5, 1.3), width * 0.45))
    return strokes


def mesh(side: int, random: np.random.Generator) -> list[Stroke]:
    """The bowed walls of cells, which never end."""
    cells = Voronoi(random.uniform(-100, side + 100, ((side + 200) ** 2 // 4000, 2)))
    along, strokes = np.linspace(0, 1, 12)[:, None], []
    for wall in cells.ridge_vertices:
        if -1 not in wall:
            start, stop = cells.vertices[wall]
            bow = random.normal(0, 0.05) * np.sin(np.pi * along) * (stop - start)[::-1] * (1, -1)
            strokes.append((start + along * (stop - start) + bow, random.uniform(2, 5)))
    return strokes


def _walk(heading: float, length: float, sigma2: float, random: np.random.Generator) -> np.ndarray:
    headings = heading + random.normal(0, np.sqrt(2 * sigma2), int(length / 2)).cumsum()
    return np.r_[[[0, 0]], 2 * np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)]


def drawn(strokes: list[Stroke], side: int) -> np.ndarray:
    """The strokes as a mask, drawn at three times the size so that any width is true."""
    canvas = Image.new("L", (3 * side, 3 * side))
    pen = ImageDraw.Draw(canvas)
    for points, width in strokes:
        for start, stop in pairwise(3 * points.clip(-side, 2 * side)):
            pen.line([*start, *stop], 255, max(round(3 * width), 4))
            pen.circle(tuple(stop), 1.5 * width - 0.5, 255)
    return np.array(canvas.reduce(3)) > 80


def erased(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The mask without some ellipses, 5 to 40 px across, that are centred on its curves."""
    canvas, taken = Image.fromarray(truth.astype(np.uint8)), np.empty((0, 3))
    pen, centres = ImageDraw.Draw(canvas), np.argwhere(skeletonize(truth))[:, ::-1]
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 48))
    for x, y in random.permutation(centres)[: len(centres) // 100]:
        radius = random.uniform(2.5, 20)
        if (np.hypot(*(taken[:, :2] - (x, y)).T) > taken[:, 2] + radius + 10).all():
            taken = np.r_[taken, [[x, y, radius]]]
            outline = (
                radius * (circle.real + 1j * random.uniform(0.6, 1) * circle.imag) * random.choice(circle)
            )
            pen.polygon(list(zip(x + outline.real, y + outline.imag, strict=True)), fill=0)
    return np.array(canvas) > 0


def faded(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A probability map in which the curves fade here and there, as in a network's output."""

    def noise(grain: float) -> np.ndarray:
        values = ndimage.gaussian_filter(random.normal(size=truth.shape), grain)
        return values / values.std()

    curves = np.minimum(2 * ndimage.gaussian_filter(truth.astype(float), 0.8), 1)
    return np.clip(curves * expit(2.4 + 1.8 * noise(6)) + 0.08 * noise(1.2), 0, 1)
