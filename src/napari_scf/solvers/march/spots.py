"""Keep a source and a sink at one place from completing with each other on the spot.

That term can be 10¹² times the contour, so it cannot be found apart and subtracted. Instead the
few lines around the place are marched again without it. With p′ and q′ from that, the product
pq − (p − p′)(q − q′) cancels exactly in float64.
"""

import math

import numpy as np

from ...angles import turn
from ..method import Problem
from .blobs import blob_radius
from .headings import CORE
from .kernel import kernel
from .line import PAD, Front, advance
from .sweep import Sector, along, copy, restore

MARGIN = 4  # pixels along a line, past the blob, that the term reaches


def spot_width(problem: Problem) -> int:
    """Pixels along a line that hold a spot, and all walks that reach it from its first line."""
    return 6 * blob_radius(problem) + 2 * MARGIN + 4


def find_spots(problem: Problem, headings: int, quarter: int) -> np.ndarray:
    """(first line, last line, first pixel, place) of the places whose own term reaches this sector."""
    sources, sinks, radius = problem.sources, problem.sinks, blob_radius(problem)
    spread = math.hypot(
        min(problem.angle_sd, 360), math.degrees(math.sqrt(problem.sigma2 * radius)), 360 / headings
    )
    order = np.argsort(sinks.places, kind="stable")
    first, stop = (np.searchsorted(sinks.places[order], sources.places, side) for side in ("left", "right"))
    overlapping = np.zeros(len(sources), bool)
    for offset in range((stop - first).max(initial=0)):
        paired = np.flatnonzero(first + offset < stop)
        angles = np.array([sources.angles[paired], sinks.angles[order[first[paired] + offset]]])
        outside = np.maximum(abs(turn(90 * quarter, angles)) - CORE, 0)
        overlapping[paired] |= (abs(turn(*angles)) < 7 * spread) & (np.hypot(*outside) < 7 * spread)

    places, owners = np.unique(sources.places[overlapping], return_index=True)
    order = [along(quarter), 1 - along(quarter)]
    line, pixel = sources.positions[overlapping][owners][:, order].round().T
    lines, pixels = np.take(problem.shape, order)
    width = min(spot_width(problem), pixels)
    radius += len(places) < np.isin(sources.places, places).sum() and _scattered(problem)
    ends = (line + np.array([[-radius], [radius]])).clip(0, lines - 1)
    spots = np.column_stack([*ends, (pixel - width // 2).clip(0, pixels - width), places]).astype(np.int64)
    return spots[np.argsort(line, kind="stable")]


def _scattered(problem: Problem) -> bool:
    """Whether the keypoints of some place differ in position."""
    positions = np.vstack([problem.sources.positions, problem.sinks.positions])
    places = np.r_[problem.sources.places, problem.sinks.places]
    _, first, inverse = np.unique(places, return_index=True, return_inverse=True)
    return bool((positions != positions[first][inverse]).any())


@kernel
def multiply(
    forward: Sector,
    backward: Sector,
    first: int,
    p: np.ndarray,
    q: np.ndarray,
    front: Front,
    others: np.ndarray,
    own: np.ndarray,
) -> None:
    """Replace `p`, the source field on the lines from `first`, by its product with the sink field.

    `others` is room for both fields in one spot. `own` is float64 like `p`, and starts and ends as zeros.
    """
    spots, width = forward.spots, forward.saved_spots.shape[2]
    lowest = highest = 0
    for spot in range(len(spots)):
        lowest += spots[spot, 1] < first
        highest += spots[spot, 0] < first + len(p)

    for spot in range(lowest, highest):
        start, stop = max(spots[spot, 0], first), min(spots[spot, 1] + 1, first + len(p))
        _march_without(forward, spot, start, stop, front, others[0])
        _march_without(backward, spot, start, stop, front, others[1])
        on = slice(spots[spot, 2], spots[spot, 2] + width)
        for k in range(start - first, stop - first):
            for j in range(p.shape[1]):
                a, b, terms = p[k, j, on], q[k, j, on], own[k, j, on]
                a_others, b_others = others[0, k + first - start, j], others[1, k + first - start, j]
                for i in range(width):
                    terms[i] += max(np.float64(a[i]) - a_others[i], 0) * max(np.float64(b[i]) - b_others[i], 0)

    for k in range(len(p)):
        spotted = False
        for spot in range(lowest, highest):
            spotted |= spots[spot, 0] <= first + k <= spots[spot, 1]
        for j in range(p.shape[1]):
            a, b, terms = p[k, j], q[k, j], own[k, j]
            if spotted:
                for i in range(len(a)):
                    a[i] = max(np.float64(a[i]) * b[i] - terms[i], 0)
                    terms[i] = 0
            else:
                for i in range(len(a)):
                    a[i] *= b[i]


@kernel
def _march_without(sector: Sector, spot: int, start: int, stop: int, front: Front, out: np.ndarray) -> None:
    """The field of all other places, on a spot's lines from `start` to `stop`."""
    first, last, pixel, place = sector.spots[spot]
    width = sector.saved_spots.shape[2]
    restore(front, sector.saved_spots[spot])
    for line in range(first, stop) if sector.course.step > 0 else range(last, start - 1, -1):
        # The true rims hold this place's walks too, so the field is taken to go on level past them.
        copy(front.leaving[1, PAD:], front.leaving[0, PAD : PAD + width])
        copy(front.leaving[-2, PAD:], front.leaving[-1, PAD : PAD + width])
        inside = out[line - start] if start <= line < stop else out[0, :0]
        advance(sector.course, front, line, pixel, width, place, inside)
