"""One step of a sweep: every heading of a sector crosses one line of pixels. See ``scheme``."""

from typing import NamedTuple

import numpy as np

from .blobs import Blobs, stamp
from .front import FRESH, HANDED, Front, Spanned, clear_outside, next_span, set_span
from .headings import core
from .kernel import FAINTEST, inlined, kernel
from .lanes import LANES, Lanes, larger, load, load_windows, shifted, smaller, store, zero_unless_above
from .maps import Map, read
from .memory import PAD
from .scheme import TAPS

BLOCKED = 1e10  # stands for an infinite rate, which fast arithmetic does not allow
BACKGROUND = FAINTEST / 64  # keeps the tridiagonal solve clear of denormals


class Course(NamedTuple):
    """What stays the same while a sector is swept."""

    moves: np.ndarray
    turns: np.ndarray
    blobs: Blobs
    starts: Map  # walks that start outside the blobs
    extra_decay: Map  # rates beyond that of `turns`
    direction: int  # from one line to the next: 1 or -1
    negligible: np.float32  # Headings that hold less all along a set of lanes are passed over.


class Stride(NamedTuple):
    """Where a front advances."""

    line: int  # the middle one
    half: int  # lines on either side of that
    moved: int  # lines from the middle of the step before
    start: int  # the first pixel
    size: int
    without: int  # the place whose blobs are left out


@kernel
def advance(course: Course, front: Front, step: Stride, rims: np.ndarray, inside: Spanned) -> None:
    """Take one step. `rims` is z at both rims. If `inside` has rows, those of the core get u."""
    line, half, moved, start, size, without = step
    moves, before, fresh = course.moves[moved], front.rows[(line + half) % 2], front.rows[FRESH]
    extend(moves, before, size)
    steered, dense = len(course.extra_decay.values) > 0, len(course.starts.values) > 0
    if dense:
        for j in range(1, len(moves) - 1):
            for i in range(0, size, LANES):
                store(fresh, (j, PAD + i), read(course.starts, line, j, start + i))
    # On most lines no walk starts and none is steered. A copy of the loop without those branches is faster.
    if stamp(course.blobs, line, start, size, without, fresh) or steered or dense:
        _cross(course, front, step, rims, inside, True, steered)
    else:
        _cross(course, front, step, rims, inside, False, False)


@kernel
def extend(moves: np.ndarray, w: np.ndarray, size: int) -> None:
    """Nothing comes in over one end of a line, and over the other the field goes on level."""
    for j in range(1, len(moves) - 1):
        store(w, (j, PAD - LANES), w[j, PAD] * (moves[j].toward < 0))
        store(w, (j, PAD + size), w[j, PAD + size - 1] * (moves[j].toward > 0))


@inlined
def _cross(
    course: Course,
    front: Front,
    step: Stride,
    rims: np.ndarray,
    inside: Spanned,
    starting: bool,
    steered: bool,
) -> None:
    line, parity, lanes, rates = step.line, (step.line + step.half) % 2, front.lanes, course.extra_decay
    moves, turns = course.moves[step.moved], course.turns[step.half]
    before, after, fresh = front.rows[parity], front.rows[1 - parity], front.rows[FRESH]
    rim, fast = len(turns) - 1, turns[1].slack > 0
    first_kept, last_kept = core(len(turns)) if len(inside.values) else (rim, 0)
    low, high = rim, rim - 1
    for i in range(0, step.size, LANES):
        here, block, last_low, last_high = step.start + i, i // LANES, low, high
        low, high = next_span(front, parity, moves, rims, i, course.negligible, starting, fast)
        set_span(after, PAD + i, front.spans[1 - parity, block + 1], low, high)
        if len(inside.values):
            set_span(inside.values, i, inside.spans[block], max(low, first_kept), min(high, last_kept))
        if starting:
            clear_outside(fresh, PAD + i, 1, rim - 1, low, high)
        if low > high:
            for side in range(2):
                store(front.rows, (HANDED, side, PAD + i), 0)
            continue
        for first, last in (low, min(last_low - 1, high)), (max(last_high + 1, low), high):
            for j in range(first, last + 1):  # The lanes before these passed over this heading.
                lanes[(3 * j + 3) * LANES - 1] = _passed_into(moves[j], before[j], PAD + i)

        y, above = load(rims, (0, i)) * (low == 1), load(rims, (1, i)) * (high == rim - 1)
        store(lanes, (3 * (low - 1) * LANES,), 0)
        store(lanes, ((3 * low - 2) * LANES,), y)
        for j in range(low, high + 1):
            heading, at = turns[j], 3 * j * LANES
            held, passed = _passed_on(moves[j], before, j, PAD + i)
            right = held - passed + shifted(load(lanes, (at + 2 * LANES,)), passed)
            if steered:
                extra = read(rates, line, j, here)
                unblocked = larger(1 - extra * (2 / BLOCKED), 0) * heading.early
                right = _faded(right, heading.length * extra) + unblocked * load(fresh, (j, PAD + i))
            elif starting:
                right = right + heading.early * load(fresh, (j, PAD + i))
            y = (right * heading.pivot + BACKGROUND) - heading.beside * y
            store(lanes, (at,), right)
            store(lanes, (at + LANES,), y)
            store(lanes, (at + 2 * LANES,), passed)

        heading, right = turns[high], load(lanes, (3 * high * LANES,))
        z, most = y - heading.beside * above, heading.cap * right + heading.slack
        gained = larger(heading.rate * (above - z), 0 - most)
        for j in range(high, low - 1, -1):
            heading, below, at = turns[j], turns[j - 1], 3 * j * LANES
            right_below = load(lanes, (at - 3 * LANES,))
            z_below = load(lanes, (at - 2 * LANES,)) - below.beside * z
            most_below = below.cap * right_below + below.slack
            lost = larger(smaller(heading.rate * (z - z_below), most), 0 - most_below)
            turned = gained - lost
            w = (heading.keep * right - FAINTEST) + heading.spread * turned
            if starting:
                w = w + heading.late * load(fresh, (j, PAD + i))
                store(fresh, (j, PAD + i), 0)
            if steered:  # A steep heading also meets the pixel that it is about to jump over.
                both = read(rates, line, j, here) + read(rates, line, j, here + moves[j].jump)
                w = _faded(w, heading.length * 0.5 * both)
            if first_kept <= j <= last_kept:
                u = (heading.inside * right - FAINTEST) + heading.inverse * turned
                store(inside.values, (j, i), larger(u, 0))
            store(after, (j, PAD + i), larger(w, 0))
            store(lanes, (at + LANES,), z)
            z, gained, right, most = z_below, lost, right_below, most_below

        for side, j in enumerate((rim // 4, 3 * rim // 4)):
            # z rings far from a sharp beam. The neighbour must not take that for walks.
            most = 3 * turns[j].inside * load(lanes, (3 * j * LANES,)) + turns[j].slack
            z = smaller(load(lanes, ((3 * j + 1) * LANES,)), most)
            store(front.rows, (HANDED, side, PAD + i), z if low <= j <= high else zero_unless_above(0, 0))


@kernel
def _passed_on(move: np.record, w: np.ndarray, j: int, pixel: int) -> tuple[Lanes, Lanes]:
    """After the whole pixels of a move: what the lanes from `pixel` on hold, and what each passes on."""
    a, b, held, d, e = load_windows(w, (j, pixel - move.whole - 2))
    taps = move.taps
    flux = taps[0] * a + taps[1] * b + taps[2] * held + taps[3] * d + taps[4] * e
    return held, smaller(larger(flux, 0), held)


@kernel
def _passed_into(move: np.record, w: np.ndarray, pixel: int) -> np.float32:
    """What the pixel before this one passes on."""
    first, flux = np.uint64(pixel - 3 - move.whole), np.float32(0)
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
