"""Keep a source and a sink at one place from completing with each other on the spot.

That term can be 10¹² times the contour, so it cannot be found apart and subtracted. Instead the
few lines around the place are marched again without it. With p′ and q′ from that, the product
pq − (p − p′)(q − q′) cancels exactly in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.angles import turn
from ..method import Problem
from .blobs import blob_radius
from .headings import CORE
from .kernel import kernel
from .lanes import LANES, load, smaller, store
from .line import Front, Stride, advance, extend, moved, new_front
from .memory import PAD, empty, padded
from .sweep import STRIP, Sector, restore

OVERLAP = 7  # standard deviations of heading within which a place's own term counts


class SpotRoom(NamedTuple):
    """One thread's working arrays."""

    front: Front
    rims: np.ndarray
    others: np.ndarray  # p′ and q′ over (field, line, heading, pixel)
    products: np.ndarray  # pq without the own terms, in float64, over a whole strip
    mended: np.ndarray  # over (line, pixel // LANES), where `products` holds them


def new_spot_room(sector: Sector) -> SpotRoom:
    """Room for the spots of a sector."""
    headings, width = len(sector.saved_spots), padded(sector.spot_width)
    pixels = padded(sector.pixels)
    products = np.empty((STRIP, headings, pixels if len(sector.spots) else 0))
    arrays = empty((2, width)), empty((2, STRIP, headings, width)), products
    return SpotRoom(new_front(headings, width), *arrays, np.empty((STRIP, pixels // LANES), bool))


def spot_width(problem: Problem) -> int:
    """Pixels along a line that hold a spot, and the walks that reach it from its first line."""
    return padded(5 * blob_radius(problem) + 12)


def find_spots(problem: Problem, headings: int) -> list[np.ndarray]:
    """For lines that are rows, and for columns, `Sector.spots`: the places whose own term reaches them."""
    sources, sinks, radius, width = problem.sources, problem.sinks, blob_radius(problem), spot_width(problem)
    turning = math.degrees(math.sqrt(problem.sigma2 * radius))
    overlap = OVERLAP * math.hypot(problem.angle_sd, turning, 360 / headings)
    order = sinks.places.argsort(kind="stable")
    first, stop = (sinks.places[order].searchsorted(sources.places, side) for side in ("left", "right"))
    owners = np.full((2, len(sources) and sources.places.max() + 1), -1)  # over (axis, place), a source there
    for offset in range((stop - first).max(initial=0)):
        paired = (first + offset < stop).nonzero()[0]
        angles = np.array([sources.angles[paired], sinks.angles[order[first[paired] + offset]]])
        from_axes = abs((angles[:, None] + [[0], [90]]) % 180 - 90)
        reached = (abs(turn(*angles)) < overlap) & (np.hypot(*np.maximum(from_axes - CORE, 0)) < overlap)
        axes, pairs = reached.nonzero()
        owners[axes, sources.places[paired[pairs]]] = paired[pairs]

    radius += 1  # The keypoints of one place may lie in neighbouring pixels.
    centres, found = sources.positions.round().astype(np.int64).T, []
    for axis, chosen in enumerate(owners):
        chosen = chosen[chosen >= 0]
        lines, pixels, line = problem.shape[axis], problem.shape[1 - axis], centres[axis, chosen]
        spots = np.array([line - radius, line + radius, centres[1 - axis, chosen] - width // 2])
        spots = np.minimum(np.maximum(spots, 0), [[lines - 1], [lines - 1], [max(pixels - width, 0)]])
        # Spots that overlap on the same lines share what is saved for them.
        keys = line * (pixels + width) + spots[2]
        order = keys.argsort()
        offsets = np.zeros_like(keys)
        offsets[1:] = np.minimum(keys[order[1:]] - keys[order[:-1]], width).cumsum()
        found.append(np.array([*spots[:, order], sources.places[chosen[order]], offsets]).T.copy())
    return found


@kernel
def remove_own_terms(
    forward: Sector, backward: Sector, first: int, p: np.ndarray, q: np.ndarray, room: SpotRoom
) -> None:
    """Find pq without the places' own terms, in the spots on the lines from `first`."""
    spots, width = forward.spots, forward.spot_width
    core = range((p.shape[1] - 1) // 8, p.shape[1] - (p.shape[1] - 1) // 8)
    room.mended[:] = False
    for spot in range(np.searchsorted(spots[:, 1], first), np.searchsorted(spots[:, 0], first + len(p))):
        start, stop = max(spots[spot, 0], first), min(spots[spot, 1] + 1, first + len(p))
        _march_without(forward, spot, start, stop, room, room.others[0])
        _march_without(backward, spot, start, stop, room, room.others[1])
        pixel = spots[spot, 2]
        for k in range(start - first, stop - first):
            for block in range(pixel // LANES, (pixel + width - 1) // LANES + 1):
                if not room.mended[k, block]:
                    room.mended[k, block], on = True, slice(block * LANES, (block + 1) * LANES)
                    for j in core:
                        _multiply(p[k, j, on], q[k, j, on], room.products[k, j, on])
            on, others = slice(pixel, pixel + width), room.others[:, k + first - start]
            for j in core:
                _subtract_own(p[k, j, on], q[k, j, on], others[0, j], others[1, j], room.products[k, j, on])


@kernel
def _multiply(p: np.ndarray, q: np.ndarray, out: np.ndarray) -> None:
    for i in range(LANES):
        out[i] = np.float64(p[i]) * q[i]


@kernel
def _subtract_own(
    p: np.ndarray, q: np.ndarray, p_others: np.ndarray, q_others: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(out)):
        out[i] -= max(np.float64(p[i]) - p_others[i], 0.0) * max(np.float64(q[i]) - q_others[i], 0.0)


@kernel
def _march_without(sector: Sector, spot: int, start: int, stop: int, room: SpotRoom, out: np.ndarray) -> None:
    """The field of all other places, on a spot's lines from `start` to `stop`."""
    first, last, pixel, place, offset = sector.spots[spot]
    moves, width = sector.course.moves[1], sector.spot_width
    lines = range(first, stop) if sector.course.direction > 0 else range(last, start - 1, -1)
    restore(room.front, lines.start, sector.saved_spots, offset, width)
    for line in lines:
        # The true rims hold this place's walks too. So the field is taken to go on level, but no higher.
        w = room.front.rows[line % 2]
        extend(moves, w, width)
        for side, j in enumerate((1, len(moves) - 2)):
            for i in range(0, width, LANES):
                level = moved(moves[j], w, j, PAD + i)
                store(room.rims, (side, i), smaller(level, load(sector.rims, (line, side, pixel + i))))
        inside = out[line - start] if start <= line < stop else out[0, :0]
        step = Stride(line, 0, 1, pixel, width, place)
        advance(sector.course, room.front, step, room.rims, inside)
