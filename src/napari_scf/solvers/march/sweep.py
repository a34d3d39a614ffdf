"""A sector, and its sweep across the image."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..method import Problem
from .blobs import blob_radius, lay_out
from .front import HANDED, Front, Spanned, clear, save
from .headings import along
from .kernel import UNIT, entry, kernel
from .lanes import LANES, Lanes, added_up, all_below, larger, load, store, transpose, zero_unless_above
from .line import BLOCKED, Course, Stride, advance, moved
from .maps import NO_MAP, lay_out_map
from .memory import PAD, empty, padded, zeros
from .scheme import build_moves, build_turns, longest_step

SHARP = 0.9  # px. Narrower blobs leave steps in a field, as barriers do.
STRIP = LANES  # lines between two saved fronts


class Sector(NamedTuple):
    """One field's headings around one axis. Arrays run over lines and pixels in the image's own order."""

    course: Course
    pixels: int
    busy: np.ndarray  # for each line, whether it is so near a keypoint that it needs a step of its own
    rims: np.ndarray  # z at -60° and 60°, from the neighbours, over (line, rim, pixel)
    saved: np.ndarray  # the front as it enters each strip
    spots: np.ndarray  # a row for each: first and last line, first pixel, place, offset, left and right pixel
    spot_width: int
    saved_spots: np.ndarray  # the front as it enters each spot, over (heading, offset + pixel)
    spot_rims: np.ndarray = np.empty((0, 0, 0, 0), np.float32)  # over (spot, line, rim, pixel of the square)


def new_field(
    problem: Problem, backward: bool, headings: int, spots: list[np.ndarray], spot_width: int, depth: float
) -> tuple[list[Sector], float]:
    """The four sectors of the source field or of the reversed sink field, not yet swept, and their unit."""
    states, dense = (
        (problem.sinks.reversed(), problem.stops) if backward else (problem.sources, problem.starts)
    )
    total = states.weights.sum() + (0 if dense is None else float(dense.values.sum())) or 1.0
    blobs = lay_out(replace(states, weights=states.weights / total * UNIT), problem, headings)
    starts = extra = [NO_MAP] * 4
    decay, sharp = 1 / problem.tau, problem.position_sd < SHARP
    longest = longest_step(headings, problem.sigma2, problem.tau)
    if dense is not None:
        starts, longest = lay_out_map(dense, headings, 180 * backward, UNIT / total), 1
    if problem.decay is not None:
        rates = problem.decay.values
        decay, sharp = min(float(rates.min()), decay), sharp or bool(rates.max() == np.inf)
        beyond = replace(problem.decay, values=np.minimum(rates - decay, BLOCKED))
        extra, longest = lay_out_map(beyond, headings, 180 * backward), 1
    turns, busy = build_turns(headings, problem.sigma2, decay, sharp, longest), _busy_lines(problem)

    sectors, fan, negligible = [], turns.shape[1], np.float32(depth * UNIT)
    for quarter in range(4):
        axis, moves = along(quarter), build_moves(headings, side=-1 if quarter < 2 else 1)
        lines, pixels = problem.shape[axis], problem.shape[1 - axis]
        direction = 1 if quarter in (0, 3) else -1
        course = Course(moves, turns, blobs[quarter], starts[quarter], extra[quarter], direction, negligible)
        rims = zeros((padded(lines), 2, padded(pixels)))
        saved = empty((len(rims) // STRIP, fan, padded(pixels)))
        width = min(spot_width, pixels)
        saved_spots = empty((fan, spots[axis][:, 4].max(initial=0) + padded(width)))
        sectors.append(Sector(course, pixels, busy[axis], rims, saved, spots[axis], width, saved_spots))
    return sectors, total / UNIT


def _busy_lines(problem: Problem) -> list[np.ndarray]:
    """For each axis, the lines that hold a blob or a spot, or that lead into one."""
    radius, busy = blob_radius(problem) + 2, []
    for centres, size in zip(np.sort(problem.positions.round().T), problem.shape, strict=True):
        lines = np.arange(size)
        busy.append(centres.searchsorted(lines - radius) < centres.searchsorted(lines + radius, "right"))
    return busy


@kernel
def ordered(first: int, last: int, direction: int) -> range:
    """The numbers from `first` to `last`, in the order in which a sweep meets them."""
    return range(first, last + 1) if direction > 0 else range(last, first - 1, -1)


@entry
def sweep(sector: Sector, front: Front, tiles: np.ndarray, neighbours: tuple) -> tuple[float, float]:
    """Cross the image, and fill in the neighbours' rims, unless those are empty.

    Returns how much they changed, and their size. `tiles` is zeros over (2, pixels / LANES, STRIP, LANES).
    """
    clear(front)
    change = total = zero_unless_above(0, 0)
    course, spots = sector.course, sector.spots
    direction, half = course.direction, 0
    spot, side = (0, 0) if direction > 0 else (len(spots) - 1, 1)
    for strip in ordered(0, len(sector.saved) - 1, direction):
        first = strip * STRIP
        lines = ordered(first, min(first + STRIP, len(sector.busy)) - 1, direction)
        line = lines.start
        save(front, line, 0, sector.saved[strip], 0, sector.pixels)
        if not len(neighbours[0]) and lines.stop in (-1, len(sector.busy)) and not 0 <= spot < len(spots):
            break  # Nothing is left to save.
        while line != lines.stop:
            while 0 <= spot < len(spots) and spots[spot, side] == line:
                save(front, line, spots[spot, 2], sector.saved_spots, spots[spot, 4], sector.spot_width)
                spot += direction
            before, half = half, _longest_half(sector, line, abs(lines.stop - line))
            line += half * direction
            step = Stride(line, half, before + 1 + half, 0, sector.pixels, -1)
            advance(course, front, step, sector.rims[line], Spanned(sector.saved[0, :0], front.spans[0]))
            if len(neighbours[0]):
                _spread_handed(sector, front, line - first, half, tiles)
            line += (half + 1) * direction
        change, total = _hand_over(tiles, first, neighbours, change, total)
    return added_up(change), added_up(total)


@kernel
def _longest_half(sector: Sector, line: int, left: int) -> int:
    """Half of the longest step from a line. The last line `left` in a strip is always a step of its own."""
    free, most = 0, min(2 * len(sector.course.turns), left) - 1
    while free < most and not sector.busy[line + free * sector.course.direction]:
        free += 1
    return max(free - 1, 0) // 2


@kernel
def _spread_handed(sector: Sector, front: Front, middle: int, half: int, tiles: np.ndarray) -> None:
    """Carry z at -30° and 30° along those headings, from the middle of a step to each of its lines."""
    handed, moves, rim = front.rows[HANDED], sector.course.moves, front.rows.shape[1] - 1
    for side, j in enumerate((rim // 4, 3 * rim // 4)):
        store(handed, (side, PAD - LANES), handed[side, PAD])
        store(handed, (side, PAD + sector.pixels), handed[side, PAD + sector.pixels - 1])
        for block in range(tiles.shape[1]):
            at = PAD + block * LANES
            near = larger(load(handed, (side, at - LANES // 2)), load(handed, (side, at + LANES // 2)))
            if all_below(near, sector.course.negligible):
                continue
            for lines in range(-half, half + 1):
                values = moved(moves[lines, j], handed, side, at) if lines else load(handed, (side, at))
                store(tiles, (side, block, middle + lines * sector.course.direction, 0), values)


@kernel
def _hand_over(
    tiles: np.ndarray, first: int, neighbours: tuple, change: Lanes, total: Lanes
) -> tuple[Lanes, Lanes]:
    """Turn a strip's lines into the neighbours' pixels, clear the tiles, and add to the two sums."""
    for side, rims in enumerate(neighbours):
        for block in range(len(rims) // LANES):
            tile = tiles[side, block]
            transpose(tile)
            for k in range(LANES):
                at = block * LANES + k, 1 - side, first
                new, old = load(tile, (k, 0)), load(rims, at)
                change, total = change + larger(new - old, old - new), total + larger(new, 0 - new)
                store(rims, at, new)
                store(tile, (k, 0), 0)
    return change, total
