"""A guide image and a barrier mask, as a decay rate for each pixel and heading."""

import numpy as np
from numpy.typing import ArrayLike

from ..core import checks
from .method import Oriented

RELIEF = 0.9  # share of the decay that the strongest evidence removes


def decay_rates(
    shape: tuple[int, int],
    tau: float,
    guide: ArrayLike | None,
    barrier: ArrayLike | None,
    limits: tuple[float, float] | None = None,
) -> Oriented:
    """1/τ where the guide is darkest, a tenth of that where it is brightest, infinity on the barrier.

    For a tile, `limits` are the darkest and the brightest values of the whole guide.
    """
    evidence = checks.finite_array("guide", np.zeros(shape) if guide is None else guide).reshape(-1, *shape)
    half = len(evidence) // 2
    undirected = half == 0 or np.array_equal(evidence[:half], evidence[half:])
    if undirected:
        evidence = evidence[half:]
    low, high = map(float, limits or (evidence.min(), evidence.max()))
    rates = ((1 - RELIEF * (evidence - low) / (high - low or 1)) / tau).astype(np.float32)
    if barrier is not None:
        rates[:, _sealed(checks.finite_array("barrier", barrier) != 0)] = np.inf
    return Oriented(rates, 180 if undirected else 360)


def longest_tau(tau: float, guide: ArrayLike | None) -> float:
    """The decay length where the guide, if there is one, is brightest."""
    return tau if guide is None else tau / (1 - RELIEF)


def require_steering(shape: tuple[int, int], guide: ArrayLike | None, barrier: ArrayLike | None) -> None:
    """Refuse a guide or a barrier of another shape. A lazy one is not read."""
    if guide is not None and (np.shape(guide)[-2:] != shape or np.ndim(guide) > 3 or 0 in np.shape(guide)):
        raise ValueError(
            f"guide must be one grey plane of shape {shape}, or such planes over (θ, row, col), "
            f"not {np.shape(guide)}."
        )
    if barrier is not None and np.shape(barrier) != shape:
        raise ValueError(f"barrier must be one plane of shape {shape}, not {np.shape(barrier)}.")


def _sealed(wall: np.ndarray) -> np.ndarray:
    """Fill in the corners where a wall's pixels touch only diagonally, which a path could slip through."""
    corners = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]
    a, b, c, d = (wall[corner] for corner in corners)
    leaky = (a == c) & (b == d) & (a != b)
    sealed = wall.copy()
    for corner in corners:
        sealed[corner] |= leaky
    return sealed
