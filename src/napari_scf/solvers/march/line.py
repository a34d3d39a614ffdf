"""One step of a sweep: every heading of a sector crosses one line of pixels. See ``scheme``."""

from typing import NamedTuple

import numpy as np

from .blobs import Blobs, stamp
from .kernel import FAINTEST, inlined, kernel
from .lanes import LANES, Lanes, larger, load, shifted, smaller, store, zero_unless_above
from .maps import Map, read
from .memory import PAD, padded, zeros

BLOCKED = 1e10  # stands for an infinite rate, which fast arithmetic does not allow
BACKGROUND = FAINTEST / 64  # keeps the tridiagonal solve clear of denormals


class Course(NamedTuple):
    """What stays the same while a sector is swept."""

    scheme: np.ndarray
    blobs: Blobs
    starts: Map  # walks that start outside the blobs
    extra_decay: Map  # rates beyond the scheme's own
    step: int  # from one line to the next: 1 or -1


class Front(NamedTuple):
    """Working arrays for one line."""

    leaving: np.ndarray  # gain × w over (parity of the line that it enters, heading, PAD + pixel)
    fresh: np.ndarray  # s over (heading, pixel); zero between steps
    halfway: np.ndarray  # for one set of lanes, r and then z of each heading; flat, for fixed offsets
    passed: np.ndarray  # what the last set of lanes passed on sideways; flat too
    handed: np.ndarray  # z at -30° and 30°


def new_front(headings: int, pixels: int) -> Front:
    """A front with nothing in it."""
    width = padded(pixels)
    shapes = (
        (2, headings, width + PAD + LANES),
        (headings, width),
        (headings * 2 * LANES,),
        (headings * LANES,),
        (2, width),
    )
    return Front(*map(zeros, shapes))


@kernel
def advance(
    course: Course,
    front: Front,
    line: int,
    start: int,
    size: int,
    without: int,
    rims: np.ndarray,
    inside: np.ndarray,
) -> None:
    """Cross `size` pixels of a line, from `start`, leaving out the blobs of the place `without`.

    `rims` is z at both rims. If `inside` has rows, it gets u.
    """
    scheme, before = course.scheme, front.leaving[line % 2]
    # Nothing comes in over one end of the line, and over the other the field goes on level.
    for j in range(1, len(scheme) - 1):
        store(before, (j, PAD - LANES), before[j, PAD] * (scheme[j].toward < 0))
        store(before, (j, PAD + size), before[j, PAD + size - 1] * (scheme[j].toward > 0))
    for j in range(1, len(scheme) - 1):
        store(front.passed, (j * LANES,), _passed(scheme[j], before, j, PAD - LANES)[1])
    # Most lines need none of the branches, and a copy of the loop without them is faster.
    steered, recording = len(course.extra_decay.values) > 0, len(inside) > 0
    dense = len(course.starts.values) > 0
    if dense:
        for j in range(1, len(scheme) - 1):
            for i in range(0, size, LANES):
                store(front.fresh, (j, i), read(course.starts, line, j, start + i))
    if stamp(course.blobs, line, start, size, without, front.fresh) or steered or dense:
        _cross(course, front, line, start, size, rims, inside, np.True_, steered, recording)
    else:
        _cross(course, front, line, start, size, rims, inside, np.False_, np.False_, recording)


@inlined
def _cross(
    course: Course,
    front: Front,
    line: int,
    start: int,
    size: int,
    rims: np.ndarray,
    inside: np.ndarray,
    lit: bool,
    steered: bool,
    recording: bool,
) -> None:
    scheme, rates, fresh, halfway = course.scheme, course.extra_decay, front.fresh, front.halfway
    before, after = front.leaving[line % 2], front.leaving[1 - line % 2]
    rim = len(scheme) - 1
    for i in range(0, size, LANES):
        here = start + i
        y = load(rims, (0, i))
        store(halfway, (LANES,), y)
        for j in range(1, rim):
            heading = scheme[j]
            held, passed = _passed(heading, before, j, PAD + i)
            right = held - passed + shifted(load(front.passed, (j * LANES,)), passed)
            store(front.passed, (j * LANES,), passed)
            if steered:
                extra = read(rates, line, j, here)
                unblocked = larger(1 - extra * (2 / BLOCKED), 0)
                right = _faded(right, heading.length * extra) + unblocked * load(fresh, (j, i))
            elif lit:
                right = right + load(fresh, (j, i))
            y = (right * heading.pivot + BACKGROUND) - heading.beside * y
            store(halfway, (2 * j * LANES,), right)
            store(halfway, ((2 * j + 1) * LANES,), y)

        heading, z = scheme[rim - 1], y - scheme[rim - 1].beside * load(rims, (1, i))
        most = heading.cap * load(halfway, (2 * (rim - 1) * LANES,)) + heading.slack
        gained = larger(heading.rate * (load(rims, (1, i)) - z), 0 - most)
        for j in range(rim - 1, 0, -1):
            heading, below, right = scheme[j], scheme[j - 1], load(halfway, (2 * j * LANES,))
            store(halfway, ((2 * j + 1) * LANES,), z)
            z_below = load(halfway, ((2 * j - 1) * LANES,)) - below.beside * z
            least = (0 - below.slack) - below.cap * load(halfway, ((2 * j - 2) * LANES,))
            lost = larger(smaller(heading.rate * (z - z_below), heading.cap * right + heading.slack), least)
            turned = gained - lost
            w = heading.keep * right + heading.spread * turned
            if lit:
                w = w + heading.late * load(fresh, (j, i))
                store(fresh, (j, i), 0)
            if steered:  # A steep heading also meets the pixel that it is about to jump over.
                both = read(rates, line, j, here) + read(rates, line, j, here + heading.jump)
                w = _faded(w, heading.length * 0.5 * both)
            store(after, (j, PAD + i), zero_unless_above(w, FAINTEST))
            if recording:
                store(inside, (j, i), zero_unless_above(heading.inverse * (right + turned), FAINTEST))
            z, gained = z_below, lost

        for side, j in enumerate((rim // 4, 3 * rim // 4)):
            # z rings far from a sharp beam. The neighbour must not take that for walks.
            most = 3 * scheme[j].inverse * load(halfway, (2 * j * LANES,)) + scheme[j].slack
            store(front.handed, (side, i), smaller(load(halfway, ((2 * j + 1) * LANES,)), most))


@kernel
def _passed(heading: np.record, w: np.ndarray, j: int, pixel: int) -> tuple[Lanes, Lanes]:
    """After the whole pixels of a move: what the lanes from `pixel` on hold, and what each passes on."""
    at, taps = pixel - heading.whole, heading.taps
    held = load(w, (j, at))
    behind = taps[0] * load(w, (j, at - 2)) + taps[1] * load(w, (j, at - 1))
    ahead = taps[3] * load(w, (j, at + 1)) + taps[4] * load(w, (j, at + 2))
    return held, smaller(larger(behind + taps[2] * held + ahead, 0), held)


@kernel
def _faded(values: Lanes, depth: Lanes) -> Lanes:
    """What is left after half of a step of this depth: exp(-depth / 2) to second order, or 0 at a barrier."""
    return values * larger(1 / (1 + depth * (0.5 + 0.125 * depth)) - 1e-9, 0)
