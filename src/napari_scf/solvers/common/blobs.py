"""Keypoints as Gaussian blobs on a grid of headings and pixels."""

import math

import numpy as np

from ...core.keypoints import States
from ..method import Problem

REACH = 4  # standard deviations
SAMPLED = 0.55  # cells; a narrower Gaussian, sampled, would lose its mean and variance

Window = tuple[slice, slice]


def whole(problem: Problem) -> Window:
    """The window that is the whole image."""
    return slice(0, problem.shape[0]), slice(0, problem.shape[1])


def blob_radius(problem: Problem) -> float:
    """The pixels beyond which a blob has no weight."""
    return max(math.ceil(REACH * problem.position_sd) + 0.5, 2)


def on_image(states: States, problem: Problem) -> States:
    """The states whose blobs put any weight on the image."""
    beyond = np.maximum(-states.positions, states.positions - np.subtract(problem.shape, 1)).max(axis=1)
    return states[(beyond < blob_radius(problem)) & (states.weights > 0)]


def surroundings(positions: np.ndarray, radius: float, shape: tuple[int, int]) -> Window:
    """The part of the image that holds every pixel within `radius` of the positions."""
    corners = np.ceil(positions.min(0) - radius), np.floor(positions.max(0) + radius) + 1
    (top, left), (bottom, right) = np.clip(corners, 0, shape).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def add_blobs(volume: np.ndarray, window: Window, states: States, problem: Problem) -> None:
    """Add the states' blobs to a (θ, row, col) volume that covers `window` of the image."""
    for position, angle, weight in zip(states.positions, states.angles, states.weights, strict=True):
        centre = position - [side.start for side in window]
        box = surroundings(centre[None], blob_radius(problem), volume.shape[1:])
        rows, cols = (
            profile(np.arange(side.start, side.stop) - at, problem.position_sd)
            for side, at in zip(box, centre, strict=True)
        )
        shares = heading_shares(angle, problem.angle_sd, len(volume))
        planes = np.flatnonzero(shares)
        volume[planes, *box] += (weight * shares[planes])[:, None, None] * np.outer(rows, cols)


def heading_shares(angle: float, sd: float, planes: int) -> np.ndarray:
    """The share of a blob in each heading plane."""
    centre, sd = angle * planes / 360, min(sd, 360) * planes / 360
    cells = np.arange(math.floor(centre - REACH * sd) - 1, math.ceil(centre + REACH * sd) + 2)
    return np.bincount(cells % planes, profile(cells - centre, sd), planes)


def profile(offsets: np.ndarray, sd: float) -> np.ndarray:
    """Shares at these offsets, with the blob's mean, and its variance or the least that the grid allows."""
    fraction = offsets[..., :1] % 1
    if sd >= SAMPLED:
        aliasing = 2 * math.exp(-2 * (math.pi * min(sd, 9)) ** 2) * np.cos(2 * np.pi * fraction)
        shares = np.exp(-0.5 * (offsets / sd) ** 2) / (sd * math.sqrt(2 * math.pi) * (1 + aliasing))
        return np.where(abs(offsets) < math.ceil(REACH * sd) + 0.499, shares, 0)
    side = np.maximum(sd**2 - fraction * (1 - fraction), 0) / 2
    before, here, after = (np.maximum(1 - abs(offsets + shift), 0).round(9) for shift in (-1, 0, 1))
    return side * (before + after) + (1 - 2 * side) * here
