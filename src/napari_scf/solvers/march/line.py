"""One step of a sweep: every heading of a sector crosses one line of pixels. See ``scheme``."""

from typing import NamedTuple

import numpy as np

from .blobs import Blobs, stamp
from .kernel import FAINTEST, kernel

PAD = 8  # pixels on each side of a line, for the taps of a move
ZERO, FAINT = np.float32(0), np.float32(FAINTEST)
BACKGROUND = np.float32(FAINTEST / 64)  # keeps the tridiagonal solve clear of denormals


class Course(NamedTuple):
    """What stays the same while a sector is swept."""

    scheme: np.ndarray
    blobs: Blobs
    extra_decay: np.ndarray  # (line, pixel) rates beyond the scheme's own, or empty
    step: int  # from one line to the next: 1 or -1


class Front(NamedTuple):
    """Padded working arrays over (heading, pixel)."""

    leaving: np.ndarray  # w; the rims' rows hold z, and the caller fills them
    entering: np.ndarray  # the right-hand side
    turning: np.ndarray  # z for the headings that other sectors need, after two rows of fluxes


def new_front(headings: int, pixels: int) -> Front:
    """A front with nothing in it."""
    width = -(-pixels // 16) * 16 + 2 * PAD
    return Front(*(_aligned(rows, width) for rows in (headings, headings, 4)))


def _aligned(rows: int, width: int) -> np.ndarray:
    room = np.zeros(rows * width + 8, np.float32)
    return room[-room.ctypes.data % 32 // 4 :][: rows * width].reshape(rows, width)


@kernel
def advance(
    course: Course, front: Front, line: int, start: int, size: int, without: int, inside: np.ndarray
) -> None:
    """Cross `size` pixels of a line, from `start`, leaving out the blobs of the place `without`.

    If `inside` has rows, it gets u for that many of the middle headings.
    """
    scheme, blobs = course.scheme, course.blobs
    leaving, entering, turning = front
    rim = len(scheme) - 1
    lit = blobs.spans[line, 0] < blobs.spans[line, 1]
    steered = len(course.extra_decay) > 0
    on = slice(PAD, PAD + size)

    for j in range(1, rim):
        _move(scheme[j], leaving[j], turning[0], entering[j, on])
        if lit:
            stamp(blobs, line, j, start, without, np.float32(1), entering[j, on])
        if steered:
            _fade(entering[j, on], course.extra_decay[line], start, 0, scheme[j].length)
        _eliminate(scheme[j], entering[j, on], leaving[j - 1, on], leaving[j, on])

    skipped = (len(scheme) - len(inside)) // 2
    for j in range(rim - 1, -1, -1):
        out, into = turning[(j + 1) % 2, on], turning[j % 2, on]
        here, above = scheme[j], scheme[j + 1]
        _turn(here, above, j == 0, j + 1 == rim, leaving[j, on], leaving[j + 1, on], entering[j, on],
              entering[j + 1, on], into)  # fmt: skip
        if j + 1 == rim:
            continue
        if 4 * (j + 1) == rim or 4 * (j + 1) == 3 * rim:
            _publish(above, leaving[j + 1, on], entering[j + 1, on], turning[2 + (2 * j > rim), on])
        if 0 <= j + 1 - skipped < len(inside):
            _combine(above.inverse, above.inverse, entering[j + 1, on], into, out, inside[j + 1 - skipped, :size])
        _combine(above.keep, above.spread, entering[j + 1, on], into, out, leaving[j + 1, on])
        if lit:
            stamp(blobs, line, j + 1, start, without, above.late, leaving[j + 1, on])
        if steered:
            jump = above.whole + (above.whole < 0)
            _fade(leaving[j + 1, on], course.extra_decay[line], start, jump, above.length)


@kernel
def _move(heading: np.record, padded: np.ndarray, flux: np.ndarray, out: np.ndarray) -> None:
    """Shift sideways. Nothing comes in over one end, and over the other the field goes on level."""
    size = len(out)
    for i in range(PAD):
        padded[i] = padded[PAD] if heading.toward < 0 else ZERO
        padded[PAD + size + i] = padded[PAD + size - 1] if heading.toward > 0 else ZERO
    a, b, c, d, e = heading.taps[0], heading.taps[1], heading.taps[2], heading.taps[3], heading.taps[4]
    w, gain = padded[PAD - heading.whole - 3 :], heading.gain
    for i in range(size + 1):
        passed = a * w[i] + b * w[i + 1] + c * w[i + 2] + d * w[i + 3] + e * w[i + 4]
        flux[i] = min(max(passed, ZERO), w[i + 2])
    for i in range(size):
        out[i] = gain * (w[i + 3] - flux[i + 1] + flux[i])


@kernel
def _fade(values: np.ndarray, rates: np.ndarray, start: int, jump: int, length: float) -> None:
    """Decay over half a step. A steep heading also meets the pixel that it jumps over."""
    first, last = max(0, -jump - start), min(len(values), len(rates) - jump - start)
    shown, here, beside = values[first:last], rates[start + first :], rates[start + first + jump :]
    for i in range(len(shown)):
        depth = (here[i] + beside[i]) * length * np.float32(0.25)
        faded = shown[i] / (np.float32(1) + depth * (np.float32(1) + depth * np.float32(0.5)))
        shown[i] = faded if depth < np.float32(1e6) else ZERO
    if jump:  # The pixel at the end has none beside it.
        for i in (0, len(values) - 1):
            values[i] = values[i] if rates[start + i] < np.float32(1e6) else ZERO


@kernel
def _eliminate(heading: np.record, entering: np.ndarray, below: np.ndarray, out: np.ndarray) -> None:
    lower, pivot = heading.lower, heading.pivot
    for i in range(len(out)):
        out[i] = (max(entering[i], BACKGROUND) - lower * below[i]) * pivot


@kernel
def _turn(
    here: np.record,
    above: np.record,
    rim_here: bool,
    rim_above: bool,
    z: np.ndarray,
    z_above: np.ndarray,
    entering: np.ndarray,
    entering_above: np.ndarray,
    flux: np.ndarray,
) -> None:
    """Finish z for one heading, and find what turns from it to the next."""
    upper, rate, cap, cap_above = here.upper, here.rate, here.cap, above.cap
    slack = np.float32(1e30) if rim_here else here.slack
    slack_above = np.float32(1e30) if rim_above else here.slack
    for i in range(len(z)):
        z_next = z_above[i]
        z_here = z[i] - upper * z_next
        least, most = -cap_above * entering_above[i] - slack_above, cap * entering[i] + slack
        flux[i] = min(max(rate * (z_here - z_next), least), most)
        z[i] = z_here


@kernel
def _publish(heading: np.record, z: np.ndarray, entering: np.ndarray, out: np.ndarray) -> None:
    """z rings far from a sharp beam. The neighbour must not take that for walks."""
    most, slack = np.float32(3) * heading.inverse, heading.slack
    for i in range(len(out)):
        out[i] = min(z[i], most * entering[i] + slack)


@kernel
def _combine(
    keep: float, spread: float, entering: np.ndarray, gained: np.ndarray, lost: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(out)):
        value = keep * entering[i] + spread * (gained[i] - lost[i])
        out[i] = value if value > FAINT else ZERO
