"""A sector, and its sweep across the image."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..method import Problem
from .blobs import lay_out
from .headings import along
from .kernel import UNIT, entry, kernel
from .lanes import LANES, larger, load, store, transpose
from .line import BLOCKED, Course, Front, advance
from .maps import NO_MAP, lay_out_map
from .memory import PAD, empty, padded, zeros
from .scheme import build_scheme

SHARP = 0.9  # px. Narrower blobs leave steps in a field, as barriers do.
STRIP = LANES  # lines between two saved fronts


class Sector(NamedTuple):
    """One field's headings around one axis. Arrays run over lines and pixels in the image's own order."""

    course: Course
    lines: int
    pixels: int
    rims: np.ndarray  # z at -60° and 60°, from the neighbours, over (line, rim, pixel)
    saved: np.ndarray  # the front as it enters each strip
    spots: np.ndarray  # (first line, last line, first pixel, place), sorted
    saved_spots: np.ndarray  # the front as it enters each spot


def new_field(
    problem: Problem, backward: bool, headings: int, spots: list[np.ndarray], spot_width: int
) -> tuple[list[Sector], float]:
    """The four sectors of the source field or of the reversed sink field, not yet swept, and their unit."""
    states, dense = (
        (problem.sinks.reversed(), problem.stops) if backward else (problem.sources, problem.starts)
    )
    total = states.weights.sum() + (0 if dense is None else float(dense.values.sum())) or 1.0
    states = replace(states, weights=states.weights / total * UNIT)
    starts = extra = [NO_MAP] * 4
    if dense is not None:
        starts = lay_out_map(dense, headings, 180 * backward, UNIT / total)
    decay, sharp = 1 / problem.tau, problem.position_sd < SHARP
    if problem.decay is not None:
        rates = problem.decay.values
        decay, sharp = min(float(rates.min()), decay), sharp or bool(rates.max() == np.inf)
        beyond = replace(problem.decay, values=np.minimum(rates - decay, BLOCKED))
        extra = lay_out_map(beyond, headings, 180 * backward)
    sectors = []
    for quarter, blobs in enumerate(lay_out(states, problem, headings)):
        lines, pixels = problem.shape[along(quarter)], problem.shape[1 - along(quarter)]
        scheme = build_scheme(headings, problem.sigma2, decay, sharp, side=-1 if quarter < 2 else 1)
        course = Course(scheme, blobs, starts[quarter], extra[quarter], step=1 if quarter in (0, 3) else -1)
        rims = zeros((padded(lines), 2, padded(pixels)))
        saved = empty((len(rims) // STRIP, len(scheme), padded(pixels)))
        saved_spots = empty((len(spots[quarter]), len(scheme), padded(min(spot_width, pixels))))
        sectors.append(Sector(course, lines, pixels, rims, saved, spots[quarter], saved_spots))
    return sectors, total / UNIT


@kernel
def ordered(first: int, last: int, step: int) -> range:
    """The numbers from `first` to `last`, in the order in which a sweep meets them."""
    return range(first, last + 1) if step > 0 else range(last, first - 1, -1)


@kernel
def restore(front: Front, line: int, saved: np.ndarray) -> None:
    """Put back the front that was saved as it entered a line."""
    for j in range(len(saved)):
        for i in range(0, saved.shape[1], LANES):
            store(front.leaving, (line % 2, j, PAD + i), load(saved, (j, i)))


@kernel
def _save(front: Front, line: int, start: int, saved: np.ndarray) -> None:
    for j in range(len(saved)):
        for i in range(0, saved.shape[1], LANES):
            store(saved, (j, i), load(front.leaving, (line % 2, j, PAD + start + i)))


@kernel
def cross(sector: Sector, front: Front, line: int, inside: np.ndarray) -> None:
    """Advance over the whole of one line."""
    advance(sector.course, front, line, np.int64(0), sector.pixels, np.int64(-1), sector.rims[line], inside)


@kernel
def _has_input(sector: Sector, line: int) -> bool:
    """Whether any walk starts on a line, or enters over a rim."""
    spans, found = sector.course.blobs.spans, 0
    for value in sector.rims[line].flat:
        found += value > 0
    return found > 0 or spans[line, 0] < spans[line, 1] or len(sector.course.starts.values) > 0


@entry
def sweep(sector: Sector, front: Front, neighbours: tuple, tiles: np.ndarray, sums: np.ndarray) -> None:
    """Cross the image with an empty front, and fill in the neighbours' rims, unless those are empty.

    `tiles` is room for (2, pixels / LANES, STRIP, LANES). The two rows of `sums` gain how much the
    rims changed, and their size.
    """
    step, spots, reached = sector.course.step, sector.spots, False
    spot, side = (0, 0) if step > 0 else (len(spots) - 1, 1)
    for strip in ordered(np.int64(0), len(sector.saved) - 1, step):
        first = strip * STRIP
        lines = ordered(first, min(first + STRIP, sector.lines) - 1, step)
        _save(front, lines.start, np.int64(0), sector.saved[strip])
        for line in lines:
            while 0 <= spot < len(spots) and spots[spot, side] == line:
                _save(front, line, spots[spot, 2], sector.saved_spots[spot])
                spot += step
            reached = reached or _has_input(sector, line)
            if reached:
                cross(sector, front, line, front.fresh[:0])
            for rim in range(2):
                for block in range(tiles.shape[1]):
                    store(tiles, (rim, block, line - first, 0), load(front.handed, (rim, block * LANES)))
        for rim, rims in enumerate(neighbours):
            for block in range(len(rims) // LANES):
                tile = tiles[rim, block]
                transpose(tile)
                for k in range(LANES):
                    at = block * LANES + k, 1 - rim, first
                    new, old = load(tile, (k, 0)), load(rims, at)
                    store(rims, at, new)
                    store(sums, (0, 0), load(sums, (0, 0)) + larger(new - old, old - new))
                    store(sums, (1, 0), load(sums, (1, 0)) + larger(new, 0 - new))
                    store(tile, (k, 0), 0)
