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
from .headings import CORE, along
from .kernel import kernel
from .lanes import LANES, load, store
from .line import Front, advance, new_front
from .memory import PAD, empty, padded
from .sweep import STRIP, Sector, restore

OVERLAP = 7  # standard deviations of heading within which a place's own term counts


class SpotRoom(NamedTuple):
    """One thread's working arrays."""

    front: Front
    rims: np.ndarray
    others: np.ndarray  # p′ and q′ over (field, line, heading, pixel)
    own: np.ndarray  # float64 over a whole strip; zero between uses


def new_spot_room(sector: Sector) -> SpotRoom:
    """Room for the spots of a sector."""
    _, headings, width = sector.saved_spots.shape
    own = np.zeros((STRIP, headings, sector.pixels if len(sector.spots) else 0))
    return SpotRoom(new_front(headings, width), empty((2, width)), empty((2, STRIP, headings, width)), own)


def spot_width(problem: Problem) -> int:
    """Pixels along a line that hold a spot, and the walks that reach it from its first line."""
    return padded(6 * blob_radius(problem) + 12)


def find_spots(problem: Problem, headings: int) -> list[np.ndarray]:
    """For each sector, (first line, last line, first pixel, place) where a place's own term reaches it."""
    sources, sinks, radius = problem.sources, problem.sinks, blob_radius(problem)
    turning = math.degrees(math.sqrt(problem.sigma2 * radius))
    overlap = OVERLAP * math.hypot(problem.angle_sd, turning, 360 / headings)
    order = sinks.places.argsort(kind="stable")
    first, stop = (sinks.places[order].searchsorted(sources.places, side) for side in ("left", "right"))
    reached = np.zeros((len(sources), 4), bool)
    for offset in range((stop - first).max(initial=0)):
        paired = (first + offset < stop).nonzero()[0]
        angles = np.array([sources.angles[paired], sinks.angles[order[first[paired] + offset]]])[..., None]
        outside = np.maximum(abs(turn(90 * np.arange(4), angles)) - CORE, 0)
        reached[paired] |= (abs(turn(*angles)) < overlap) & (np.hypot(*outside) < overlap)

    radius += 1  # The keypoints of one place may lie in neighbouring pixels.
    sectors = []
    for quarter in range(4):
        places, owners = np.unique(sources.places[reached[:, quarter]], return_index=True)
        centres = sources.positions[reached[:, quarter]][owners].round()
        line, pixel = centres[:, along(quarter)], centres[:, 1 - along(quarter)]
        lines, pixels = problem.shape[along(quarter)], problem.shape[1 - along(quarter)]
        width = min(spot_width(problem), pixels)
        ends = (line + np.array([[-radius], [radius]])).clip(0, lines - 1)
        spots = np.array([*ends, (pixel - width // 2).clip(0, pixels - width), places], np.int64).T
        sectors.append(spots[line.argsort(kind="stable")])
    return sectors


@kernel
def remove_own_terms(
    forward: Sector, backward: Sector, first: int, p: np.ndarray, q: np.ndarray, room: SpotRoom
) -> None:
    """Change the two fields on the lines from `first`, so that their product lacks each place's own term."""
    spots, width = forward.spots, min(forward.saved_spots.shape[2], forward.pixels)
    rim, lowest, highest = p.shape[1] - 1, 0, 0
    for spot in range(len(spots)):
        lowest += spots[spot, 1] < first
        highest += spots[spot, 0] < first + len(p)

    for summing in (True, False):
        for spot in range(lowest, highest):
            start, stop = max(spots[spot, 0], first), min(spots[spot, 1] + 1, first + len(p))
            if summing:
                _march_without(forward, spot, start, stop, room, room.others[0])
                _march_without(backward, spot, start, stop, room, room.others[1])
            on = slice(spots[spot, 2], spots[spot, 2] + width)
            for k in range(stop - start):
                for j in range(rim // 8, rim - rim // 8 + 1):  # all that the core draws on
                    a, b, own = (
                        p[start - first + k, j, on],
                        q[start - first + k, j, on],
                        room.own[start - first + k, j, on],
                    )
                    if summing:
                        _add_own_term(a, b, room.others[0, k, j], room.others[1, k, j], own)
                    else:
                        _subtract(a, b, own)


@kernel
def _add_own_term(
    p: np.ndarray, q: np.ndarray, p_others: np.ndarray, q_others: np.ndarray, own: np.ndarray
) -> None:
    for i in range(len(own)):
        own[i] += max(np.float64(p[i]) - p_others[i], 0.0) * max(np.float64(q[i]) - q_others[i], 0.0)


@kernel
def _subtract(p: np.ndarray, q: np.ndarray, own: np.ndarray) -> None:
    for i in range(len(own)):
        p[i], q[i], own[i] = max(np.float64(p[i]) * q[i] - own[i], 0.0), 1, 0


@kernel
def _march_without(sector: Sector, spot: int, start: int, stop: int, room: SpotRoom, out: np.ndarray) -> None:
    """The field of all other places, on a spot's lines from `start` to `stop`."""
    first, last, pixel, place = sector.spots[spot]
    _, headings, width = sector.saved_spots.shape
    lines = range(first, stop) if sector.course.step > 0 else range(last, start - 1, -1)
    restore(room.front, lines.start, sector.saved_spots[spot])
    for line in lines:
        # The true rims hold this place's walks too, so the field is taken to go on level past them.
        for rim, j in enumerate((1, headings - 2)):
            for i in range(0, width, LANES):
                store(
                    room.rims,
                    (rim, i),
                    load(room.front.leaving, (line % 2, j, PAD + i)) / sector.course.scheme[j].gain,
                )
        inside = out[line - start] if start <= line < stop else out[0, :0]
        advance(sector.course, room.front, line, pixel, min(width, sector.pixels), place, room.rims, inside)
