"""The coefficients that carry each heading of a sector across one line of pixels.

Along a heading φ from the axis, with v entering a pixel, w leaving it and u = αw + (1 − α)v inside:

    cos φ (w − v) + u/τ − σ²/2 ∂θθ u = s

∂θθ is the fourth-order compact difference δ²z / Δθ², where u = z + δ²z / 12, so z takes one
tridiagonal solve. Between lines, w moves sideways by tan φ. Both the turning and the move are
written as fluxes, and no flux takes more than is there: mass is kept, and nothing turns negative.
"""

import numpy as np

from .headings import fan

TAPS = 5
UNLIMITED = 1e30
STENCIL_CENTRE = 2.7  # of the compact difference, where the plain one has 2

SCHEME = np.dtype(
    [("whole", "i4"), ("toward", "i4"), ("taps", "f4", TAPS)]  # the move: whole pixels, sign, flux of the rest
    + [(name, "f4") for name in ("length", "gain", "inverse", "keep", "spread", "late")]  # the balance
    + [(name, "f4") for name in ("lower", "pivot", "upper", "rate", "cap", "slack")]  # the turning
)


def build_scheme(headings: int, sigma2: float, decay: float, side: int) -> np.ndarray:
    """One record per heading of the fan. Positive turns move along the line in the direction `side`."""
    angles = np.radians(fan(headings))
    length = 1 / np.cos(angles)
    rate = sigma2 / 2 / (2 * np.pi / headings) ** 2
    # 1 − α makes the decay exact, unless it must be smaller to keep w positive.
    depth = np.clip(decay * length, 1e-4, 500)
    early = np.minimum(1 / depth - 1 / np.expm1(depth), 1 / (length * (decay + STENCIL_CENTRE * rate)))
    alpha = 1 - early
    loss = 1 / (length * alpha) + decay

    scheme = np.zeros(len(angles), SCHEME)
    slopes = side * np.tan(angles).round(12)
    scheme["whole"], scheme["toward"] = np.floor(slopes), np.sign(slopes)
    scheme["taps"] = _flux_taps(slopes % 1)
    scheme["length"], scheme["gain"], scheme["inverse"] = length, 1 / (length * alpha), 1 / loss
    scheme["spread"], scheme["late"] = 1 / (loss * alpha), early * length
    keep = np.maximum(1 / (loss * alpha) - early * length, 0)
    scheme["keep"], scheme["cap"] = keep, keep * loss * alpha / 2
    scheme["rate"] = rate if rate > 1e-12 else 0
    # Fast turning is positive as it stands, and its fluxes rightly pass through a heading.
    scheme["slack"] = UNLIMITED if rate >= loss.max() / 12 else 0

    beside, upper = loss / 12 - rate, 0.0
    for j in range(1, len(angles) - 1):
        pivot = 1 / (loss[j] - beside[j] * (2 + upper))
        upper = beside[j] * pivot
        scheme["pivot"][j], scheme["upper"][j] = pivot, upper
    scheme["lower"] = beside
    return scheme


def _flux_taps(fractions: np.ndarray) -> np.ndarray:
    """Weights of the pixels around one, for what it passes on in a move by Lagrange interpolation."""
    nodes = np.arange(TAPS + 1) - TAPS // 2 - 1
    powers = np.arange(TAPS + 1)
    weights = (-fractions[:, None]) ** powers @ np.linalg.inv(nodes[:, None] ** powers)
    return weights.cumsum(1)[:, :-1] - (nodes[:-1] >= 0)
