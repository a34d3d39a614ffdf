"""The coefficients that carry each heading of a sector across one line of pixels.

Along a heading φ from the axis, with v entering a pixel, w leaving it and u = αw + (1 − α)v inside:

    cos φ (w − v) + u/τ − σ²/2 ∂θθ u = s

∂θθ is the fourth-order compact difference δ²z / Δθ², where u = z + δ²z / 12, so z takes one
tridiagonal solve. Between lines, w moves sideways by tan φ, with fifth-degree interpolation. Both
the turning and the move are written as fluxes, and no flux takes more than is there. So mass is
kept, and nothing turns negative.
"""

from functools import lru_cache

import numpy as np

from .headings import fan

TAPS = 5
UNLIMITED = 1e30

SCHEME = np.dtype(
    [
        ("whole", "i4"),  # pixels of the move, rounded down
        ("jump", "i4"),  # and rounded towards zero
        ("toward", "i4"),  # its sign
        ("taps", "f4", TAPS),  # from w to the flux that makes the rest of the move
        ("length", "f4"),  # of the path across a pixel
        ("gain", "f4"),  # from v to the right-hand side, r = cos φ v / α + s
        ("inverse", "f4"),  # u = inverse × (r + what turns in)
        ("keep", "f4"),  # gain × w = keep × r + spread × what turns in + late × s
        ("spread", "f4"),
        ("late", "f4"),
        ("pivot", "f4"),  # the factors of the tridiagonal solve
        ("beside", "f4"),
        ("rate", "f4"),  # from a difference in z to the flux that turns
        ("cap", "f4"),  # The flux to either side is at most cap × r + slack.
        ("slack", "f4"),
    ]
)


@lru_cache(maxsize=8)
def build_scheme(headings: int, sigma2: float, decay: float, sharp: bool, side: int) -> np.ndarray:
    """One record per heading of the fan. Positive turns move along the line in the direction `side`."""
    angles = np.radians(fan(headings))
    rim = len(angles) - 1
    length = 1 / np.cos(angles)
    rate = sigma2 / 2 / (2 * np.pi / headings) ** 2
    early = _early_share(decay * length, rate * length, sharp)
    gain = 1 / (length * (1 - early))
    loss = gain + decay

    scheme = np.zeros(len(angles), SCHEME)
    slopes = side * np.tan(angles).round(12)
    scheme["whole"], scheme["jump"], scheme["toward"] = np.floor(slopes), np.trunc(slopes), np.sign(slopes)
    scheme["taps"] = _flux_taps(slopes % 1)
    scheme["length"], scheme["gain"], scheme["inverse"] = length, gain, 1 / loss
    spread = 1 / (loss * (1 - early))
    keep = np.maximum(spread - early * length, 0)
    scheme["keep"], scheme["spread"], scheme["late"] = gain * keep, gain * spread, gain * early * length
    scheme["rate"], scheme["cap"] = rate * (rate > 1e-12), keep / spread / 2
    # Fast turning is positive as it stands, and its fluxes rightly pass through a heading.
    scheme["slack"] = UNLIMITED * (rate >= loss.max() / 12)
    scheme["slack"][[0, rim]] = UNLIMITED

    beside, upper = loss / 12 - rate, 0.0
    for j in range(1, rim):
        pivot = 1 / (loss[j] - beside[j] * (2 + upper))
        upper = beside[j] * pivot
        scheme["pivot"][j], scheme["beside"][j] = pivot, upper
    return scheme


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
    """Weights of the pixels around one, for what it passes on in a move by Lagrange interpolation."""
    nodes = np.arange(TAPS + 1) - TAPS // 2 - 1
    powers = np.arange(TAPS + 1)
    weights = (-fractions[:, None]) ** powers @ np.linalg.inv(nodes[:, None] ** powers)
    return (weights.cumsum(1)[:, :-1] - (nodes[:-1] >= 0)).round(9)
