"""Test pictures drawn with Pillow, independently of `napari_scf.stimuli`.

Points here are complex numbers, col + i·row.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import napari_scf as scf


@dataclass(frozen=True)
class Drawing:
    """A picture from 0 to 1, and the (row, col) of the middles of its illusory sides."""

    image: np.ndarray
    middles: np.ndarray


def pairs(points: np.ndarray) -> np.ndarray:
    """Complex points as (row, col)."""
    return np.stack([points.imag, points.real], axis=-1)


def paint(
    polygons: list[np.ndarray], size: int, smooth: bool = True, greys: list[float] | None = None
) -> np.ndarray:
    """Polygons on white, each over the one before: black unless `greys` says otherwise."""
    zoom = 5
    canvas = Image.new("F", (size * zoom, size * zoom), 1.0)
    for polygon, grey in zip(polygons, greys or [0.0] * len(polygons), strict=True):
        corners = (polygon + 0.5 + 0.5j) * zoom
        ImageDraw.Draw(canvas).polygon(list(zip(corners.real, corners.imag, strict=True)), fill=grey)
    return np.array(canvas.reduce(zoom)) if smooth else np.array(canvas)[2::zoom, 2::zoom]


def bar(start: complex, stop: complex, width: float, rounded: bool = False) -> np.ndarray:
    """The polygon of a straight stroke."""
    along = (stop - start) / abs(stop - start) * width / 2
    cap = along * np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 17 if rounded else 2))
    return np.r_[stop - rounded * along + cap, start + rounded * along - cap]


def degrade(image: np.ndarray, blur: float, noise: float, seed: int = 0) -> np.ndarray:
    return ndimage.gaussian_filter(image, blur) + np.random.default_rng(seed).normal(0, noise, image.shape)


def kanizsa(
    corners: int,
    size: int = 200,
    radius: float = 55,
    support: float = 0.5,
    rotation: float = 0,
    turned: float = 0,
    smooth: bool = True,
) -> Drawing:
    """Pac-men whose mouths are `turned` degrees away from the polygon's corners."""
    outward = np.exp(1j * (np.radians(rotation) + 2 * np.pi * np.arange(corners) / corners))
    centres = size / 2 * (1 + 1j) + radius * outward
    body = np.pi / 2 + np.pi / corners
    rim = (
        support
        * abs(centres[1] - centres[0])
        / 2
        * np.exp(1j * (np.linspace(-body, body, 200) + np.radians(turned)))
    )
    rims = centres[:, None] + outward[:, None] * rim
    image = paint(list(np.column_stack([centres, rims])), size, smooth)
    return Drawing(image, pairs((centres + np.roll(centres, 1)) / 2))


def ehrenstein(
    sticks: int,
    size: int = 200,
    radius: float = 40,
    length: float = 40,
    width: float = 3,
    rotation: float = 0,
    turned: float = 0,
    smooth: bool = True,
    rounded: bool = False,
) -> Drawing:
    """Radial sticks, each `turned` degrees about its own middle."""
    outward = np.exp(1j * (np.radians(rotation) + 2 * np.pi * np.arange(sticks) / sticks))
    centre = size / 2 * (1 + 1j)
    halves = outward * length / 2 * np.exp(1j * np.radians(turned))
    tips = centre + (radius + length / 2) * outward - halves
    bars = [bar(tip, tip + 2 * half, width, rounded) for tip, half in zip(tips, halves, strict=True)]
    middles = centre + radius * outward * np.exp(1j * np.pi / sticks)
    return Drawing(paint(bars, size, smooth), pairs(middles))


def curve_in_clutter(
    seed: int, elements: int = 24, distractors: int = 96, jitter: float = 0
) -> scf.Keypoints:
    """Tangents of a random ellipse with lobes, then clutter. Each points forwards or backwards at random."""
    random = np.random.default_rng(seed)
    t = np.linspace(0, 2 * np.pi, 2001)
    lobes = 1 + sum(random.uniform(0, 0.3) / k * np.cos(k * t + random.uniform(0, 7)) for k in (2, 3, 4))
    curve = lobes * (np.cos(t) + 1j * random.uniform(0.6, 1) * np.sin(t))
    curve = 0.5 + 0.5j + curve * random.uniform(0.2, 0.4) * np.exp(1j * random.uniform(0, 7))
    travelled = np.abs(np.diff(curve)).cumsum()
    picks = np.searchsorted(travelled, np.arange(elements) / elements * travelled[-1])
    tangents = -np.angle(np.diff(curve)[picks], deg=True) + random.normal(0, jitter, elements)
    positions = np.vstack([pairs(curve[picks]), random.random((distractors, 2))]) * random.uniform(100, 1000)
    angles = np.r_[tangents, random.uniform(0, 180, distractors)]
    return scf.Keypoints(positions, angles + 180 * random.integers(2, size=len(angles)))


def stroke(seed: int, width: float, smooth: bool = True) -> tuple[np.ndarray, scf.Keypoints]:
    """A white arc or straight line on black, cut square, and its exact ends."""
    random = np.random.default_rng(seed)
    distances = np.linspace(-1, 1, 80) * random.uniform(30, 45)
    curvature = 1 / random.uniform(30, 80) if seed % 2 else 1e-6
    tangents = np.exp(1j * (random.uniform(0, 7) + curvature * distances))
    middle = (tangents - tangents[40]) / (1j * curvature) + random.uniform(63, 65) * (1 + 1j)
    side = 1j * tangents * width / 2
    ends = scf.Keypoints(pairs(middle[[0, -1]]), -np.angle(tangents[[0, -1]] * [-1, 1], deg=True))
    return 1 - paint([np.r_[middle + side, (middle - side)[::-1]]], 128, smooth), ends


def misses(found: scf.Keypoints, true: scf.Keypoints) -> tuple[np.ndarray, np.ndarray]:
    """For each true keypoint, the distance in px and the turn in degrees to its best match."""
    distances = np.linalg.norm(true.positions[:, None] - found.positions, axis=-1)
    period = np.where(found.roles == "through", 180, 360)
    turns = np.abs((true.angles[:, None] - found.angles + period / 2) % period - period / 2)
    best = np.arange(len(true)), (distances + turns / 5).argmin(1)
    return distances[best], turns[best]


def contrast(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The completion at exactly these points, over the image's mean, with nothing set but the kind."""
    keypoints = scf.detect_keypoints(image, kind="inducers")
    if not len(keypoints):
        return np.zeros(len(points))
    completion = scf.solve(keypoints, image.shape, volumes=False).completion[0]
    return ndimage.map_coordinates(completion, points.T, order=1) / (completion.mean() or 1)


def random_figure(seed: int, size: int, turned: float = 0) -> Drawing:
    """A Kanizsa triangle or square for an even seed, and an Ehrenstein figure for an odd one."""
    random = np.random.default_rng([seed, size])
    common = {"rotation": random.uniform(0, 360), "turned": turned, "smooth": random.random() < 0.5}
    if seed % 2 == 0:
        radius, support = random.uniform(0.2, 0.29) * size, random.uniform(0.35, 0.75)
        drawing = kanizsa(3 + seed // 2 % 2, size, radius, support, **common)
        finest = size / 40
    else:
        sticks, radius = int(random.choice([4, 5, 6, 8, 12, 16])), random.uniform(0.12, 0.28) * size
        length = random.uniform(0.15 * size, 0.46 * size - radius)
        finest = width = random.uniform(1.2, min(size / 30, 2.5 * radius / sticks) + 1)
        drawing = ehrenstein(sticks, size, radius, length, width, rounded=random.random() < 0.3, **common)
    blur, noise = min(random.choice([0, 0.7, 1.5, 2.5]), finest * 0.7), random.choice([0, 0.03, 0.1, 0.15])
    image = degrade(drawing.image, blur, noise, seed)
    return Drawing(1 - image if random.random() < 0.5 else image, drawing.middles)
