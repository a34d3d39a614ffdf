"""Pictures and broken masks to try the dock on, which need no download."""

from typing import Any

import numpy as np

from ..common.app import GAPS_DOCK, open_dock_soon

Layers = list[tuple[np.ndarray, dict[str, Any], str]]

SHAPE, VOXEL = (64, 192, 192), (2.0, 1.0, 1.0)  # µm


def broken_vessels() -> Layers:
    """Part of scikit-image's retina (Mikael Häggström, CC0), and its vessels as a threshold finds them."""
    from skimage import data, filters, morphology

    green = data.retina()[330:930, 430:1130, 1]
    ridges = filters.sato(green / 255, sigmas=[2, 3])
    vessels = morphology.remove_small_objects(ridges > np.percentile(ridges, 93), max_size=12)
    open_dock_soon(GAPS_DOCK)
    return [
        (green, {"name": "Retina", "contrast_limits": (20, 140)}, "image"),
        (vessels.astype(np.uint8), {"name": "Vessels"}, "labels"),
    ]


def broken_volume() -> Layers:
    """A simulated z-stack of a tree of vessels with dim stretches, and the mask that a threshold makes."""
    from scipy import ndimage

    random, tubes = np.random.default_rng(0), np.zeros(SHAPE, np.float32)
    size = np.multiply(SHAPE, VOXEL)
    growing = [(size * (0.5, 0.03, 0.5), np.array([0.0, 1, 0]), 4.0)]  # start, heading, radius
    while growing:
        position, heading, radius = growing.pop(0)
        length, turn = int(random.uniform(36, 56)), random.normal(0, 0.012, 3)
        dim = range(start := int(random.uniform(0.3, 0.5) * length), start + int(random.uniform(8, 14)))
        dim = dim if random.random() < 0.6 else range(0)
        for step in range(length):
            heading = (heading + turn) / np.linalg.norm(heading + turn)
            position = position + heading
            _add_ball(tubes, position, radius, 0.3 if step in dim else 1)
        if radius > 1.9 and (np.abs(position / size - 0.5) < 0.45).all():
            aside = np.cross(heading, random.normal((1, 0, 0), 0.5))
            aside = 0.7 * aside / np.linalg.norm(aside)
            growing += [(position, heading + sign * aside, 0.8 * radius) for sign in (-1, 1)]
    image = ndimage.gaussian_filter(tubes + random.normal(0, 0.15, SHAPE), np.divide(1.0, VOXEL))
    geometry = {"scale": VOXEL, "units": ("um",) * 3, "axis_labels": tuple("zyx")}
    open_dock_soon(GAPS_DOCK)
    return [
        (image.astype(np.float32), {"name": "Stack", "contrast_limits": (0, 1), **geometry}, "image"),
        ((image > 0.45).astype(np.uint8), {"name": "Tubes", **geometry}, "labels"),
    ]


def crossing_fibres() -> Layers:
    """A simulated micrograph to trace."""
    open_dock_soon(GAPS_DOCK)
    return [(tangle()[0], {"name": "Fibres"}, "image")]


def tangle(side: int = 384, count: int = 14, seed: int = 0) -> tuple[np.ndarray, list[np.ndarray]]:
    """Photon counts of fibres that differ in brightness and fade for a stretch, and their curves."""
    from scipy import ndimage

    random, image, curves = np.random.default_rng(seed), np.zeros((side, side)), []
    for _ in range(count):
        turns = ndimage.gaussian_filter1d(random.normal(0, 0.03, 600), 20)
        headings = random.uniform(0, 2 * np.pi) + turns.cumsum()
        points = np.c_[np.sin(headings), np.cos(headings)].cumsum(axis=0) / 2
        points += random.uniform(0.2, 0.8, 2) * side - points.mean(axis=0)
        inside = ndimage.label((np.abs(points - side / 2) < side / 2 - 4).all(axis=1))[0]
        curves.append(points := points[inside == np.bincount(inside)[1:].argmax() + 1])
        lit = np.abs(np.arange(len(points)) - random.uniform(0.2, 0.8) * len(points)) > 10
        np.add.at(image, tuple(points[lit].round().astype(int).T), random.uniform(0.3, 1))
    return random.poisson(10 + 60 * ndimage.gaussian_filter(image, 1.3)).astype(np.uint16), curves


def _add_ball(volume: np.ndarray, centre: np.ndarray, radius: float, level: float) -> None:
    low, high = (np.clip((centre + side) // VOXEL, 0, SHAPE).astype(int) for side in (-radius, radius + 2))
    box = tuple(map(slice, low, high))
    distances = np.linalg.norm(np.moveaxis(np.mgrid[box], 0, -1) * VOXEL - centre, axis=-1)
    volume[box] = np.maximum(volume[box], level * (distances <= radius))
