"""The coefficients that carry each heading of a sector across one step: a line of pixels, or several.

Along a heading φ from the axis, with v entering a step of n lines, w leaving it and
u = αw + (1 − α)v inside:

    cos φ (w − v) / n + u/τ − σ²/2 ∂θθ u = s

∂θθ is the fourth-order compact difference δ²z / Δθ², where u = z + δ²z / 12, so z takes one
tridiagonal solve. Between steps, w moves sideways by tan φ a line, with fifth-degree interpolation.
Both the turning and the move are written as fluxes, and no flux takes more than is there. So mass
is kept, and nothing turns negative.

Long steps are not only faster. The difference in θ makes rare turns too faint, a step makes them too
bright, and the two errors cancel where σ²/2 · n / (Δθ² cos φ) is 1/√20.
"""

import math
from functools import lru_cache

import numpy as np

from .headings import fan

TAPS = 5
UNLIMITED = 1e30
LONGEST_STEP = 5  # lines; it is odd, so that a step has a middle line
MOST_TURNING = 0.2  # in a long step along the axis: σ²/2 · n / Δθ²
MOST_DECAY = 0.15  # and n/τ

MOVE = np.dtype(
    [
        ("whole", "i4"),  # pixels of the move, rounded down
        ("jump", "i4"),  # and rounded towards zero
        ("toward", "i4"),  # its sign
        ("taps", "f4", TAPS),  # from w to the flux that makes the rest of the move
    ]
)

TURN = np.dtype(
    [
        ("length", "f4"),  # of the path across the step
        ("early", "f4"),  # The right-hand side is r = v + early × s.
        ("inside", "f4"),  # u = inside × r + inverse × what turns in
        ("inverse", "f4"),
        ("keep", "f4"),  # w = keep × r + spread × what turns in + late × s
        ("spread", "f4"),
        ("late", "f4"),
        ("pivot", "f4"),  # the factors of the tridiagonal solve
        ("beside", "f4"),
        ("rate", "f4"),  # from a difference in z to the flux that turns
        ("cap", "f4"),  # The flux to either side is at most cap × r + slack.
        ("slack", "f4"),
    ]
)


def longest_step(headings: int, sigma2: float, tau: float) -> int:
    """The most lines that an unsteered walk may cross at once."""
    turning = sigma2 / 2 / (2 * np.pi / headings) ** 2
    lines = min(MOST_TURNING / max(turning, 1e-9), MOST_DECAY * tau, LONGEST_STEP)
    return max(math.floor((lines - 1) / 2) * 2 + 1, 1)


@lru_cache(maxsize=8)
def build_moves(headings: int, side: int) -> np.ndarray:
    """Over (lines, heading of the fan), where the lines may be negative. Left turns move towards `side`."""
    lines = np.r_[: LONGEST_STEP + 1, -(LONGEST_STEP // 2) : 0]
    slopes = (side * np.outer(lines, np.tan(np.radians(fan(headings))))).round(12)
    moves = np.zeros(slopes.shape, MOVE)
    moves["whole"], moves["jump"], moves["toward"] = np.floor(slopes), np.trunc(slopes), np.sign(slopes)
    moves["taps"] = _flux_taps(slopes % 1)
    return moves


@lru_cache(maxsize=8)
def build_turns(headings: int, sigma2: float, decay: float, sharp: bool, longest: int) -> np.ndarray:
    """Over (n // 2, heading of the fan), for each odd step of n lines up to `longest`."""
    length = np.outer(np.arange(1, longest + 1, 2), 1 / np.cos(np.radians(fan(headings))))
    rim = length.shape[1] - 1
    rate = sigma2 / 2 / (2 * np.pi / headings) ** 2
    early = _early_share(decay * length, rate * length, sharp)
    gain = 1 / (length * (1 - early))
    loss = gain + decay
    spread = 1 / (loss * (1 - early))
    keep = gain * np.maximum(spread - early * length, 0)

    turns = np.zeros(length.shape, TURN)
    turns["length"], turns["early"], turns["late"] = length, 1 / gain, early * length
    turns["inside"], turns["inverse"], turns["keep"], turns["spread"] = gain / loss, 1 / loss, keep, spread
    turns["rate"], turns["cap"] = rate * (rate > 1e-12), keep / spread / 2
    # Fast turning is positive as it stands, and its fluxes rightly pass through a heading.
    turns["slack"] = UNLIMITED * (rate >= loss.max(1, keepdims=True) / 12)
    turns["slack"][:, [0, rim]] = UNLIMITED

    for step, gains, losses in zip(turns, gain.tolist(), loss.tolist(), strict=True):
        pivots, uppers = [0.0], [0.0]
        for j in range(1, rim):
            beside = losses[j] / 12 - rate
            pivot = 1 / (losses[j] - beside * (2 + uppers[-1]))
            pivots.append(gains[j] * pivot)
            uppers.append(beside * pivot)
        step["pivot"][:rim], step["beside"][:rim] = pivots, uppers
    return turns


def _early_share(depth: np.ndarray, turning: np.ndarray, sharp: bool) -> np.ndarray:
    """1 − α: the value near ½ that makes the decay exact, unless it must be smaller to keep w positive.

    A smaller one blurs the walks along their paths. Fast turning needs it only in a `sharp` field.
    """
    clipped = depth.clip(1e-4, 500)
    # From the diagonal of the tridiagonal system's inverse, for slow turning and for fast.
    slow, fast = depth + 2.7 * turning, depth + np.sqrt(np.maximum(4 * turning - 0.8, 4))
    bound = np.minimum(slow, fast if sharp else np.maximum(2, depth + 2.7 / 6))
    return 1 / np.maximum(1 / (1 / clipped - 1 / np.expm1(clipped)), bound)


def _flux_taps(fractions: np.ndarray) -> np.ndarray:
    """How much of each neighbour's value flows out of a pixel, in a move by Lagrange interpolation."""
    nodes = np.arange(TAPS + 1) - TAPS // 2 - 1
    powers = np.arange(TAPS + 1)
    coefficients = (-fractions[..., None]) ** powers @ np.linalg.inv(nodes[:, None] ** powers)
    return (coefficients.cumsum(-1)[..., :-1] - (nodes[:-1] >= 0)).round(9)
