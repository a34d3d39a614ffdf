"""A guide image and a barrier mask, as a decay rate for each pixel."""

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks

RELIEF = 0.9  # share of the decay that the strongest evidence removes


def decay_rates(
    shape: tuple[int, int],
    tau: float,
    guide: ArrayLike | None,
    barrier: ArrayLike | None,
    limits: tuple[float, float] | None = None,
) -> np.ndarray:
    """1/τ where the guide is darkest, a tenth of that where it is brightest, infinity on the barrier.

    For a tile, `limits` are the darkest and the brightest values of the whole guide.
    """
    rates = np.full(shape, 1 / tau, np.float32)
    if guide is not None:
        evidence = _plane("guide", guide, shape)
        low, high = map(float, limits or (evidence.min(), evidence.max()))
        if high > low:
            rates *= 1 - RELIEF * (evidence - low) / (high - low)
    if barrier is not None:
        rates[_sealed(_plane("barrier", barrier, shape) != 0)] = np.inf
    return rates


def require_plane(name: str, image: ArrayLike, shape: tuple[int, int]) -> None:
    """Refuse a guide or a barrier of another shape. A lazy one is not read."""
    if np.shape(image) != shape:
        raise ValueError(f"{name} must be one grey plane of shape {shape}, not {np.shape(image)}.")


def _plane(name: str, image: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    require_plane(name, image, shape)
    return checks.finite_array(name, image)


def _sealed(wall: np.ndarray) -> np.ndarray:
    """Fill in the corners where a wall's pixels touch only diagonally, which a path could slip through."""
    corners = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]
    a, b, c, d = (wall[corner] for corner in corners)
    leaky = (a == c) & (b == d) & (a != b)
    sealed = wall.copy()
    for corner in corners:
        sealed[corner] |= leaky
    return sealed
