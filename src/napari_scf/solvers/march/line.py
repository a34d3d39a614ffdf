"""One step of a sweep: every heading of a sector crosses one line of pixels. See ``scheme``."""

from typing import NamedTuple

import numpy as np

from .blobs import Blobs, stamp
from .kernel import FAINTEST, inlined, kernel
from .lanes import LANES, Lanes, larger, load, load_windows, shifted, smaller, store
from .maps import Map, read
from .memory import PAD, empty, padded
from .scheme import TAPS

BLOCKED = 1e10  # stands for an infinite rate, which fast arithmetic does not allow
BACKGROUND = FAINTEST / 64  # keeps the tridiagonal solve clear of denormals
FRESH, HANDED = 2, 3


class Course(NamedTuple):
    """What stays the same while a sector is swept."""

    moves: np.ndarray
    turns: np.ndarray
    blobs: Blobs
    starts: Map  # walks that start outside the blobs
    extra_decay: Map  # rates beyond that of `turns`
    direction: int  # from one line to the next: 1 or -1


class Front(NamedTuple):
    """Working arrays for one step."""

    # Over (part, heading, PAD + pixel). Parts 0 and 1 hold w, by the parity of the line that it enters.
    # FRESH is s, which is zero between steps. The first two rows of HANDED are z at -30° and 30°.
    rows: np.ndarray
    # For one set of lanes: r, z and what was passed on sideways, for each heading. Flat, for fixed offsets.
    lanes: np.ndarray


def new_front(headings: int, pixels: int) -> Front:
    """Room for a front, which must be cleared before use."""
    return Front(empty((4, headings, PAD + padded(pixels) + PAD)), empty((3 * headings * LANES,)))


@kernel
def clear(front: Front) -> None:
    """Leave nothing in a front."""
    for array in front.rows.reshape(-1), front.lanes:
        for i in range(len(array)):
            array[i] = 0


class Stride(NamedTuple):
    """Where a front advances."""

    line: int  # the middle one
    half: int  # lines on either side of that
    moved: int  # lines from the middle of the step before
    start: int  # the first pixel
    size: int
    without: int  # the place whose blobs are left out


@kernel
def advance(course: Course, front: Front, step: Stride, rims: np.ndarray, inside: np.ndarray) -> None:
    """Take one step. `rims` is z at both rims. If `inside` has rows, those of the core get u."""
    line, half, moved, start, size, without = step
    moves, before, fresh = course.moves[moved], front.rows[(line + half) % 2], front.rows[FRESH]
    extend(moves, before, size)
    for j in range(1, len(moves) - 1):
        front.lanes[(3 * j + 3) * LANES - 1] = _passed_in(moves[j], before[j])
    steered, dense = len(course.extra_decay.values) > 0, len(course.starts.values) > 0
    if dense:
        for j in range(1, len(moves) - 1):
            for i in range(0, size, LANES):
                store(fresh, (j, PAD + i), read(course.starts, line, j, start + i))
    # Most lines need none of the branches, and a copy of the loop without them is faster.
    if stamp(course.blobs, line, start, size, without, fresh) or steered or dense:
        _cross(course, front, step, rims, inside, np.True_, steered)
    else:
        _cross(course, front, step, rims, inside, np.False_, np.False_)


@kernel
def extend(moves: np.ndarray, w: np.ndarray, size: int) -> None:
    """Nothing comes in over one end of a line, and over the other the field goes on level."""
    for j in range(1, len(moves) - 1):
        store(w, (j, PAD - LANES), w[j, PAD] * (moves[j].toward < 0))
        store(w, (j, PAD + size), w[j, PAD + size - 1] * (moves[j].toward > 0))


@inlined
def _cross(
    course: Course, front: Front, step: Stride, rims: np.ndarray, inside: np.ndarray, lit: bool, steered: bool
) -> None:
    line, parity = step.line, (step.line + step.half) % 2
    moves, turns, rates, lanes = (
        course.moves[step.moved],
        course.turns[step.half],
        course.extra_decay,
        front.lanes,
    )
    before, after, fresh = front.rows[parity], front.rows[1 - parity], front.rows[FRESH]
    rim = len(turns) - 1
    margin = rim // 8 if len(inside) else rim  # headings outside the core
    for i in range(0, step.size, LANES):
        here = step.start + i
        y = load(rims, (0, i))
        store(lanes, (LANES,), y)
        for j in range(1, rim):
            heading, at = turns[j], 3 * j * LANES
            held, passed = _passed_on(moves[j], before, j, PAD + i)
            right = held - passed + shifted(load(lanes, (at + 2 * LANES,)), passed)
            if steered:
                extra = read(rates, line, j, here)
                unblocked = larger(1 - extra * (2 / BLOCKED), 0) * heading.early
                right = _faded(right, heading.length * extra) + unblocked * load(fresh, (j, PAD + i))
            elif lit:
                right = right + heading.early * load(fresh, (j, PAD + i))
            y = (right * heading.pivot + BACKGROUND) - heading.beside * y
            store(lanes, (at,), right)
            store(lanes, (at + LANES,), y)
            store(lanes, (at + 2 * LANES,), passed)

        heading, right = turns[rim - 1], load(lanes, (3 * (rim - 1) * LANES,))
        z, most = y - heading.beside * load(rims, (1, i)), heading.cap * right + heading.slack
        gained = larger(heading.rate * (load(rims, (1, i)) - z), 0 - most)
        for j in range(rim - 1, 0, -1):
            heading, below, at = turns[j], turns[j - 1], 3 * j * LANES
            right_below = load(lanes, (at - 3 * LANES,))
            z_below = load(lanes, (at - 2 * LANES,)) - below.beside * z
            most_below = below.cap * right_below + below.slack
            lost = larger(smaller(heading.rate * (z - z_below), most), 0 - most_below)
            turned = gained - lost
            w = (heading.keep * right - FAINTEST) + heading.spread * turned
            if lit:
                w = w + heading.late * load(fresh, (j, PAD + i))
                store(fresh, (j, PAD + i), 0)
            if steered:  # A steep heading also meets the pixel that it is about to jump over.
                both = read(rates, line, j, here) + read(rates, line, j, here + moves[j].jump)
                w = _faded(w, heading.length * 0.5 * both)
            if margin <= j <= rim - margin:
                u = (heading.inside * right - FAINTEST) + heading.inverse * turned
                store(inside, (j, i), larger(u, 0))
            store(after, (j, PAD + i), larger(w, 0))
            store(lanes, (at + LANES,), z)
            z, gained, right, most = z_below, lost, right_below, most_below

        for side, j in enumerate((rim // 4, 3 * rim // 4)):
            # z rings far from a sharp beam. The neighbour must not take that for walks.
            most = 3 * turns[j].inside * load(lanes, (3 * j * LANES,)) + turns[j].slack
            store(front.rows, (HANDED, side, PAD + i), smaller(load(lanes, ((3 * j + 1) * LANES,)), most))


@kernel
def _passed_on(move: np.record, w: np.ndarray, j: int, pixel: int) -> tuple[Lanes, Lanes]:
    """After the whole pixels of a move: what the lanes from `pixel` on hold, and what each passes on."""
    a, b, held, d, e = load_windows(w, (j, pixel - move.whole - 2))
    taps = move.taps
    flux = taps[0] * a + taps[1] * b + taps[2] * held + taps[3] * d + taps[4] * e
    return held, smaller(larger(flux, 0), held)


@kernel
def _passed_in(move: np.record, w: np.ndarray) -> float:
    """What the pixel before the first passes on."""
    first, flux = np.uint64(PAD - 3 - move.whole), np.float32(0)
    for tap in range(TAPS):
        flux += move.taps[tap] * w[first + np.uint64(tap)]
    return min(max(flux, np.float32(0)), w[first + np.uint64(2)])


@kernel
def moved(move: np.record, w: np.ndarray, j: int, pixel: int) -> Lanes:
    """What the lanes from `pixel` on hold after a move."""
    held, passed = _passed_on(move, w, j, pixel)
    return held - passed + _passed_on(move, w, j, pixel - 1)[1]


@kernel
def _faded(values: Lanes, depth: Lanes) -> Lanes:
    """What is left after half of a step of this depth: exp(-depth / 2) to second order, or 0 at a barrier."""
    return values * larger(1 / (1 + depth * (0.5 + 0.125 * depth)) - 1e-9, 0)
