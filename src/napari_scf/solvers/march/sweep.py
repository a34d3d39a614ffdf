"""A sector, and its sweep across the image."""

from typing import NamedTuple

import numpy as np

from ...keypoints import States
from ..method import Problem
from .blobs import lay_out
from .kernel import kernel
from .line import PAD, Course, Front, advance
from .scheme import build_scheme

STRIP = 16  # lines between two saved fronts
BLOCKED = 1e9  # stands for an infinite rate, which fast arithmetic does not allow


class Sector(NamedTuple):
    """One field's headings around one axis. Arrays run over (line, pixel) in the image's own order."""

    course: Course
    rims: np.ndarray  # z at -60° and 60°, from the neighbours
    saved: np.ndarray  # the front as it enters each strip
    spots: np.ndarray  # (first line, last line, first pixel, place), sorted
    saved_spots: np.ndarray  # the front as it enters each spot


def along(quarter: int) -> int:
    """The coordinate that numbers the lines of the sector around `quarter` × 90°."""
    return 1 - quarter % 2


def new_sector(
    problem: Problem, states: States, headings: int, quarter: int, spots: np.ndarray, spot_width: int
) -> Sector:
    """A sector that has not been swept yet."""
    lines, pixels = problem.shape[along(quarter)], problem.shape[1 - along(quarter)]
    decay, extra = 1 / problem.tau, np.empty((0, 0), np.float32)
    if problem.decay is not None:
        decay = min(float(problem.decay.min()), decay)
        extra = np.minimum((problem.decay.T if along(quarter) else problem.decay) - decay, BLOCKED, order="C")
    scheme = build_scheme(headings, problem.sigma2, decay, side=-1 if quarter < 2 else 1)
    blobs = lay_out(states, problem, headings, 90 * quarter, along(quarter))
    return Sector(
        Course(scheme, blobs, extra, step=1 if quarter in (0, 3) else -1),
        np.zeros((2, lines, pixels), np.float32),
        np.zeros((-(-lines // STRIP), len(scheme), pixels), np.float32),
        spots,
        np.zeros((len(spots), len(scheme), min(spot_width, pixels)), np.float32),
    )


@kernel
def copy(source: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` from the start of `source`."""
    for i in range(len(out)):
        out[i] = source[i]


@kernel
def restore(front: Front, saved: np.ndarray) -> None:
    """Put a saved front back."""
    for j in range(len(saved)):
        copy(saved[j], front.leaving[j, PAD : PAD + saved.shape[1]])


@kernel
def _save(front: Front, start: int, saved: np.ndarray) -> None:
    for j in range(len(saved)):
        copy(front.leaving[j, PAD + start :], saved[j])


@kernel
def cross(sector: Sector, front: Front, line: int, inside: np.ndarray) -> None:
    """Advance over the whole of one line."""
    pixels = sector.rims.shape[2]
    copy(sector.rims[0, line], front.leaving[0, PAD : PAD + pixels])
    copy(sector.rims[1, line], front.leaving[-1, PAD : PAD + pixels])
    advance(sector.course, front, line, np.int64(0), pixels, np.int64(-1), inside)


@kernel
def sweep(sector: Sector, front: Front, below: np.ndarray, above: np.ndarray, block: np.ndarray) -> tuple:
    """Cross the image, and hand z at -30° and 30° to the neighbours' rims, unless those are empty.

    Returns how much the rims changed, and their sum. `block` is room for (2, STRIP, pixels).
    """
    _, lines, pixels = sector.rims.shape
    step, strips = sector.course.step, len(sector.saved)
    entries = sector.spots[:, 0 if step > 0 else 1]
    spot = 0 if step > 0 else len(entries) - 1
    change = total = 0.0
    restore(front, sector.saved[0 if step > 0 else -1])  # Nothing enters the first strip.
    for strip in range(strips)  if step > 0 else range(strips - 1, -1, -1):
        first, count = strip * STRIP, min(STRIP, lines - strip * STRIP)
        _save(front, np.int64(0), sector.saved[strip])
        for k in range(count) if step > 0 else range(count - 1, -1, -1):
            while 0 <= spot < len(entries) and entries[spot] == first + k:
                _save(front, sector.spots[spot, 2], sector.saved_spots[spot])
                spot += step
            cross(sector, front, first + k, block[0, :0])
            copy(front.turning[2, PAD:], block[0, k, :pixels])
            copy(front.turning[3, PAD:], block[1, k, :pixels])
        for side, rim in enumerate((below, above)):
            for i in range(len(rim)):
                out = rim[i, first : first + count]
                changed = summed = np.float32(0)
                for k in range(count):
                    value = block[side, k, i]
                    changed += abs(value - out[k])
                    summed += abs(value)
                    out[k] = value
                change += changed
                total += summed
    return change, total
