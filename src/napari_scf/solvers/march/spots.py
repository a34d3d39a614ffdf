"""Keep a source and a sink at one place from completing with each other on the spot.

That term can be 10¹² times the contour, so it cannot be found apart and subtracted. Instead the
few lines around the place, its spot, are marched again without it. With p′ and q′ from that, the product
pq − (p − p′)(q − q′) cancels exactly in float64.

In a small square round the place, the sectors' rims hold its own walks too. There the four sectors
settle rims without them among themselves, as they do on the whole image.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.angles import turn
from ...core.tasks import thread_map
from ..method import Problem
from .blobs import blob_radius
from .front import HANDED, Front, Spanned, clear, new_front, new_spanned, restore
from .headings import CORE
from .kernel import entry, kernel
from .lanes import LANES, load, smaller, store
from .line import Stride, advance, extend, moved
from .memory import PAD, empty, padded
from .sweep import STRIP, Sector, ordered

OVERLAP = 7  # standard deviations of heading within which a place's own term counts
STIFF = 7  # degrees turned in crossing a spot, below which its rims need no settling
CROWD, STIFF_IN_A_CROWD = 1000, 16  # With so many sources, straight gaps hide the error that this leaves.
MOST_PASSES = 12


class SpotRoom(NamedTuple):
    """One thread's working arrays."""

    front: Front
    rims: np.ndarray  # the two of a line, then a row to work in
    others: Spanned  # p′ and q′ over (field, line)
    products: np.ndarray  # pq without the own terms, in float64, over a whole strip
    mended: np.ndarray  # over (line, pixel // LANES), where `products` holds them


def new_spot_room(sector: Sector) -> SpotRoom:
    """Room for the spots of a sector."""
    headings, width = len(sector.saved_spots), padded(sector.spot_width)
    pixels = padded(sector.pixels)
    products = np.empty((STRIP, headings, pixels if len(sector.spots) else 0))
    arrays = empty((3, width)), new_spanned(2, STRIP, headings, width), products
    return SpotRoom(new_front(headings, width), *arrays, np.empty((STRIP, pixels // LANES), bool))


def spot_width(problem: Problem) -> int:
    """Pixels along a line that hold a spot, and the walks that reach it from its first line."""
    return padded(5 * blob_radius(problem) + 12)


def square_side(problem: Problem) -> int:
    """The most lines in a spot, and pixels across the square in its middle."""
    return min(2 * blob_radius(problem) + 3, max(problem.shape))


def spot_passes(problem: Problem) -> int:
    """How often the sectors take turns in settling a spot's rims."""
    turning = math.degrees(math.sqrt(problem.sigma2 * 2 * (blob_radius(problem) + 1)))
    stiff = turning < (STIFF_IN_A_CROWD if len(problem.sources) > CROWD else STIFF)
    return 0 if stiff else min(2 + int(turning / 20), MOST_PASSES)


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

    if spot_passes(problem):
        owners[:] = owners.max(0)

    radius += 1  # The keypoints of one place may lie in neighbouring pixels.
    centres, found = sources.positions.round().astype(np.int64).T, []
    for axis, chosen in enumerate(owners):
        chosen = chosen[chosen >= 0]
        lines, pixels = problem.shape[axis], problem.shape[1 - axis]
        line, pixel = centres[axis, chosen], centres[1 - axis, chosen]
        spots = np.array([line - radius, line + radius, pixel - width // 2, pixel - radius, pixel + radius])
        ends = [[lines - 1], [lines - 1], [max(pixels - width, 0)], [pixels - 1], [pixels - 1]]
        spots = np.minimum(np.maximum(spots, 0), ends)
        # Spots that overlap on the same lines share what is saved for them.
        keys = line * (pixels + width) + spots[2]
        order = keys.argsort()
        offsets = np.zeros_like(keys)
        offsets[1:] = np.minimum(keys[order[1:]] - keys[order[:-1]], width).cumsum()
        spots = spots[:, order]
        found.append(np.array([*spots[:3], sources.places[chosen[order]], offsets, *spots[3:]]).T.copy())
    return found


def settle_spots(field: list[Sector], problem: Problem) -> list[Sector]:
    """The sectors of a settled field, with their `spot_rims`."""
    passes, count = spot_passes(problem), len(field[0].spots)
    if not (passes and count):
        return field
    side = square_side(problem)
    field = [sector._replace(spot_rims=np.full((count, side, 2, side), -1, np.float32)) for sector in field]
    twins = np.array([sector.spots[:, 3].argsort() for sector in field[:2]])
    rooms = list(map(new_spot_room, field))

    def work(quarter: int) -> None:
        neighbours = field[quarter - 1].spot_rims, field[quarter - 3].spot_rims
        _cross_spots(field[quarter], twins[quarter % 2], neighbours, twins[1 - quarter % 2], rooms[quarter])

    for n in range(passes):
        thread_map(work, (n % 2, n % 2 + 2), problem.threads)
    return field


@entry
def _cross_spots(
    sector: Sector, spots: np.ndarray, neighbours: tuple, twins: np.ndarray, room: SpotRoom
) -> None:
    """Cross each spot, and fill in the neighbours' rims in its twin, which is theirs at the same place."""
    clear(room.front)
    for n, spot in enumerate(spots):
        first, last, pixel, _, offset, left, right = sector.spots[spot]
        lines = ordered(first, last, sector.course.direction)
        restore(room.front, lines.start, sector.saved_spots, offset, sector.spot_width)
        for line in lines:
            _step_without(sector, spot, line, room, 0, -1)
            for side, rims in enumerate(neighbours):
                for i in range(left, right + 1):
                    handed = room.front.rows[HANDED, side, PAD + i - pixel]
                    rims[twins[n], i - left, 1 - side, line - first] = max(handed, 0)


@kernel
def remove_own_terms(
    forward: Sector, backward: Sector, first: int, count: int, strips: Spanned, room: SpotRoom
) -> None:
    """Find pq without the places' own terms, in the spots on `count` lines from `first`."""
    spots, width = forward.spots, forward.spot_width
    p, q = strips.values[0, :count], strips.values[1, :count]
    room.mended[:] = False
    for spot in range(len(spots)):
        if spots[spot, 1] < first or spots[spot, 0] >= first + count:
            continue
        start, stop = max(spots[spot, 0], first), min(spots[spot, 1] + 1, first + len(p))
        _march_without(forward, spot, start, stop, room, 0)
        _march_without(backward, spot, start, stop, room, 1)
        pixel = spots[spot, 2]
        for k in range(start - first, stop - first):
            others = room.others.values[:, k + first - start]
            for block in range(pixel // LANES, (pixel + width - 1) // LANES + 1):
                whole = slice(block * LANES, (block + 1) * LANES)
                on = slice(max(whole.start, pixel), min(whole.stop, pixel + width))
                in_spot = slice(on.start - pixel, on.stop - pixel)
                low, high = shared_span(strips.spans[:, k, block])
                for j in range(low, high + 1):
                    if not room.mended[k, block]:
                        _multiply(p[k, j, whole], q[k, j, whole], room.products[k, j, whole])
                    p_others, q_others = others[0, j, in_spot], others[1, j, in_spot]
                    _subtract_own(p[k, j, on], q[k, j, on], p_others, q_others, room.products[k, j, on])
                room.mended[k, block] = True


@kernel
def shared_span(spans: np.ndarray) -> tuple[int, int]:
    """The headings in which a set of lanes holds both fields."""
    return max(spans[0, 0], spans[1, 0]), min(spans[0, 1], spans[1, 1])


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
def _march_without(sector: Sector, spot: int, start: int, stop: int, room: SpotRoom, field: int) -> None:
    """The field of all other places, on a spot's lines from `start` to `stop`."""
    first, last, _, _, offset, _, _ = sector.spots[spot]
    lines = range(first, stop) if sector.course.direction > 0 else range(last, start - 1, -1)
    restore(room.front, lines.start, sector.saved_spots, offset, sector.spot_width)
    for line in lines:
        _step_without(sector, spot, line, room, field, line - start if start <= line < stop else -1)


@kernel
def _step_without(sector: Sector, spot: int, line: int, room: SpotRoom, field: int, k: int) -> None:
    """Cross a line of a spot. Unless `k` is -1, that line of one of the room's `others` gets the result."""
    first, _, pixel, place, _, left, right = sector.spots[spot]
    moves, width, w = sector.course.moves[1], sector.spot_width, room.front.rows[line % 2]
    extend(moves, w, width)
    for side, j in enumerate((1, len(moves) - 2)):
        for i in range(0, width, LANES):
            whole = load(sector.rims, (line, side, pixel + i))
            store(room.rims, (side, i), whole)
            # Until a rim is settled, the field is taken to go on level towards it, but no higher.
            store(room.rims, (2, i), smaller(moved(moves[j], w, j, PAD + i), whole))
        for i in range(left, right + 1):
            settled = sector.spot_rims[spot, line - first, side, i - left] if len(sector.spot_rims) else -1
            room.rims[side, i - pixel] = settled if settled >= 0 else room.rims[2, i - pixel]
    inside = Spanned(room.others.values[field, k, : len(moves) * (k >= 0)], room.others.spans[field, k])
    advance(sector.course, room.front, Stride(line, 0, 1, pixel, width, place), room.rims, inside)
