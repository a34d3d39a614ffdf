"""The last sweep: multiply the fields at the inner headings, and bin all three into planes.

A strip of lines at a time is marched again from its saved fronts, the source field one way and
the sink field the other. So no field is ever held whole at the inner headings.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.tasks import Progress, thread_map
from ..method import Problem, Volumes
from .front import Front, Spanned, clear, new_front, new_spanned, restore
from .headings import along, bin_shares
from .kernel import entry, inlined, kernel
from .lanes import CACHE_LINE, LANES, larger, load, store, stream, transpose, zero_unless_above
from .line import Stride, advance
from .memory import empty
from .spots import SpotRoom, new_spot_room, remove_own_terms, shared_span
from .sweep import STRIP, Sector, ordered

TASK_CELLS = 2**25  # work between two chances to cancel
SOURCE, SINK, COMPLETION = range(3)
LEAST_NORMAL = float(np.finfo(np.float32).tiny)


class Bins(NamedTuple):
    """Where one sector's core goes."""

    fields: np.ndarray  # (field, plane, row, col)
    roots: np.ndarray  # of the factors from the sweeps' units to each field's, which may not fit float32
    least: np.ndarray  # for each field, what would then be denormal
    shares: np.ndarray  # (plane, heading)
    filled: np.ndarray  # which planes hold an earlier sector's part
    half_turn: int  # planes from a heading to its opposite, if that is filled in too; else -1
    across: bool  # whether lines are columns


class Room(NamedTuple):
    """One thread's working arrays."""

    front: Front
    strips: Spanned  # the two fields, over (field, line)
    tiles: np.ndarray


def gather(
    sources: list[Sector],
    sinks: list[Sector],
    problem: Problem,
    headings: int,
    scales: np.ndarray,
    progress: Progress,
) -> Volumes:
    """The three fields. `sinks` hold the walks that run backwards from the sinks."""
    planes = problem.orientations if problem.volumes else 1
    # One block, which the allocator keeps for the next solve. Three would go back to the system.
    fields = empty((3, planes, *problem.shape))
    mirrored = sinks is sources and (planes == 1 or planes % 2 == 0)
    roots = np.sqrt(scales).astype(np.float32)
    least = np.minimum(LEAST_NORMAL / np.maximum(scales, 1e-300), 1e38).astype(np.float32)
    blank, stages = _plan(headings, planes, mirrored)
    fields[:, blank] = 0
    count = sum(map(len, stages))

    def work(task: tuple[int, np.ndarray, np.ndarray, int, int]) -> None:
        quarter, shares, filled, start, stop = task
        forward = sources[quarter]
        strips, fan, pixels = forward.saved.shape
        progress((quarter + start / strips) / count)
        arrays = new_spanned(2, STRIP, fan, pixels + CACHE_LINE // 4), empty((3, LANES, LANES))
        room = Room(new_front(fan, pixels), *arrays)
        # Without keypoints there are no spots, and with None their kernels are not even compiled.
        spots = new_spot_room(forward) if len(problem.positions) else None
        bins = Bins(
            fields, roots, least, shares, filled, planes // 2 if mirrored else -1, along(quarter) == 1
        )
        _gather(forward, sinks[quarter - 2], start, stop, room, spots, bins)

    for stage in stages:
        tasks = []
        for quarter, shares, filled in stage:
            saved = sources[quarter].saved
            parts = min(len(saved), problem.threads * (1 + saved.size * STRIP // TASK_CELLS))
            edges = (len(saved) * part // parts for part in range(parts + 1))
            tasks += [(quarter, shares, filled, *strips) for strips in pairwise(edges)]
        tasks.sort(key=lambda task: task[3])  # Writes across rows are slow, and more so side by side.
        thread_map(work, tasks, problem.threads)
    return fields[SOURCE], fields[SINK], fields[COMPLETION]


@lru_cache(maxsize=8)
def _plan(headings: int, planes: int, mirrored: bool) -> tuple[np.ndarray, list[list[tuple]]]:
    """The planes that must start at zero, and (quarter, shares, filled) in stages that share no plane."""
    blank, filled = np.zeros((2, planes), bool)
    stages: list[list[tuple]] = [[]]
    for quarter in range(2 if mirrored else 4):
        shares = bin_shares(headings, quarter, planes)
        reached = shares.any(1)
        opposite = np.roll(reached, planes // 2) & mirrored
        if (filled & (reached | opposite)).any():
            stages.append([])
        # A plane that this sector reaches from both sides has no first part to store.
        blank |= reached & opposite & ~filled
        stages[-1].append((quarter, shares, filled | (reached & opposite)))
        filled = filled | reached | opposite
    return blank.nonzero()[0], stages


@entry
def _gather(
    forward: Sector, backward: Sector, start: int, stop: int, room: Room, spots: SpotRoom | None, bins: Bins
) -> None:
    clear(room.front)
    if spots is not None:
        clear(spots.front)
    for strip in range(start, stop):
        first = strip * STRIP
        count = min(STRIP, len(forward.busy) - first)
        values, spans = room.strips
        _march_strip(forward, strip, room.front, Spanned(values[0, :count], spans[0]))
        _march_strip(backward, strip, room.front, Spanned(values[1, :count], spans[1]))
        if spots is not None:
            remove_own_terms(forward, backward, first, count, room.strips, spots)
        for plane in range(len(bins.shares)):
            _bin(values[0, :count], values[1, :count], first, plane, room, spots, bins)


@kernel
def _march_strip(sector: Sector, strip: int, front: Front, out: Spanned) -> None:
    first = strip * STRIP
    lines = ordered(first, first + len(out.values) - 1, sector.course.direction)
    restore(front, lines.start, sector.saved[strip], 0, sector.pixels)
    for line in lines:
        inside = Spanned(out.values[line - first], out.spans[line - first])
        advance(sector.course, front, Stride(line, 0, 1, 0, sector.pixels, -1), sector.rims[line], inside)


@kernel
def _bin(
    p: np.ndarray, q: np.ndarray, first: int, plane: int, room: Room, spots: SpotRoom | None, bins: Bins
) -> None:
    """Add a strip to one plane of each field, and perhaps to the opposite plane.

    It goes a tile at a time: a square if that must be transposed, and otherwise a run along one line.
    """
    shares, tiles = bins.shares[plane], room.tiles
    blocks = (bins.fields.shape[2 if bins.across else 3] + LANES - 1) // LANES
    lowest, highest = len(shares), -1
    for j in range(len(shares)):
        if shares[j] > 0:
            lowest, highest = min(lowest, j), j
    down, right = (1, 0) if bins.across else (0, 1)
    opposite = (plane + bins.half_turn) % len(bins.shares)
    for line in range(0, len(p) if highest >= 0 else 0, LANES if down else 1):
        for block in range(0, blocks, LANES if right else 1):
            for n in range(len(p) if down else min(LANES, blocks - block)):
                k, i = line + n * down, (block + n * right) * LANES
                source = sink = completion = zero_unless_above(0, 0)
                spans = room.strips.spans[:, k, block + n * right]
                low, high = min(spans[0, 0], spans[1, 0]), max(spans[0, 1], spans[1, 1])
                for j in range(max(lowest, low), min(highest, high) + 1):
                    a, b = shares[j] * load(p, (k, j, i)), load(q, (k, j, i))
                    source, sink, completion = source + a, sink + shares[j] * b, completion + a * b
                if spots is not None and spots.mended[k, block + n * right]:
                    completion = zero_unless_above(0, 0)
                    low, high = shared_span(spans)
                    for j in range(max(lowest, low), min(highest, high) + 1):
                        completion = completion + shares[j] * larger(load(spots.products, (k, j, i)), 0)
                for field, values in enumerate((source, sink, completion)):
                    root = bins.roots[field]
                    store(tiles, (field, n, 0), zero_unless_above(values, bins.least[field]) * root * root)
            row, col = (block * LANES, first) if down else (first + line, block * LANES)
            for field in range(3):
                tile = tiles[field]
                if down:
                    transpose(tile)
                _put(tile, bins.fields[field, plane], row, col, down, bins.filled[plane])
                if bins.half_turn >= 0:
                    out = bins.fields[field if field == COMPLETION else 1 - field, opposite]
                    _put(tile, out, row, col, down, bins.filled[opposite])


@inlined
def _put(tile: np.ndarray, out: np.ndarray, row: int, col: int, down: int, add: bool) -> None:
    """Store or add the part of a tile that lies on the image. Its sets of lanes run down, or along a row."""
    rows, cols = out.shape
    count = min(LANES, rows - row if down else (cols - col + LANES - 1) // LANES)
    if cols % LANES == 0 and not add:
        for n in range(count):
            stream(out, (row + n * down, col + n * (1 - down) * LANES), load(tile, (n, 0)))
        return
    for n in range(count):
        at = row + n * down, col + n * (1 - down) * LANES
        if at[1] + LANES <= cols:
            store(out, at, load(tile, (n, 0)) + load(out, at) if add else load(tile, (n, 0)))
        else:
            for i in range(cols - at[1]):
                out[at[0], at[1] + i] = tile[n, i] + out[at[0], at[1] + i] if add else tile[n, i]
