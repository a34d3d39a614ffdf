"""The tangent at the end of a chain of points, from as much of the chain as is one line or arc."""

import numpy as np

from ..core.vectors import dot, length, unit

_FEWEST = 6  # points in a fit, unless the chain is shorter
_FEWEST_FOR_ARC = 10


def cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Positive where `other` points to the left of `one`, as displayed."""
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def left_of(vectors: np.ndarray) -> np.ndarray:
    return np.stack([-vectors[..., 1], vectors[..., 0]], axis=-1)


def end_tangents(
    chains: np.ndarray, counts: np.ndarray, near: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Extend each chain past its first point.

    Parameters
    ----------
    chains : (n, k, 2) array
        Of each chain, the first `counts` points are used. There must be at least two.
    near : (n, 2) array
        Where the tangents are wanted.
    tolerance : float
        The scatter, in px, that pixels and noise explain.

    Returns
    -------
    points, directions : (n, 2) arrays
        The fitted curve's point next to `near`, and its unit direction away from the chain.
    """
    points, directions = np.empty((2, len(chains), 2))
    pending, size = np.arange(len(chains)), chains.shape[1]
    while len(pending):
        used = np.minimum(counts[pending], size)
        point, direction, scatter = _fit(chains[pending, :size], used, near[pending], tolerance)
        points[pending], directions[pending] = point, direction
        pending = pending[(scatter > tolerance) & (size > _FEWEST)]
        size = max(size * 2 // 3, _FEWEST)
    return points, directions


def _fit(
    chains: np.ndarray, counts: np.ndarray, near: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit y = a + bx + c(x² + y²) along each chord. That is a circle, or with c = 0 a line."""
    first, last = chains[:, 0], chains[np.arange(len(chains)), counts - 1]
    middle, along, half = (first + last) / 2, unit(first - last), length(first - last) / 2
    offsets = chains - middle[:, None]
    x, y = dot(along[:, None], offsets), cross(along[:, None], offsets)
    used = np.arange(chains.shape[1]) < counts[:, None]
    terms = np.stack([np.ones_like(x), x, x**2 + y**2], axis=1) * used[:, None]
    normal, target = terms @ terms.mT + 1e-6 * np.eye(3), terms @ y[..., None]
    fit = np.linalg.solve(normal, target)
    straight = (np.abs(fit[:, 2, 0]) * half**2 < 1.5 * tolerance) | (counts < _FEWEST_FOR_ARC)
    fit[straight, :2] = np.linalg.solve(normal[straight, :2, :2], target[straight, :2])
    fit[straight, 2] = 0

    squares = (y * used - (fit.mT @ terms)[:, 0]) ** 2
    # A bend at the very end matters most, and would be lost in the mean of a long chain.
    scatter = np.sqrt(np.maximum(squares.sum(1) / counts, squares[:, :_FEWEST].mean(1) / 2))

    a, b, c = fit[..., 0].T
    x, y = dot(along, near - middle), cross(along, near - middle)
    slope = (b + 2 * c * x)[:, None] * along + (2 * c * y - 1)[:, None] * left_of(along)
    miss = (a + b * x + c * (x**2 + y**2) - y) / np.maximum(dot(slope, slope), 0.25)
    return near - miss[:, None] * slope, left_of(unit(slope)), scatter
