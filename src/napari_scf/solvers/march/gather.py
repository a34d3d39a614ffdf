"""The last sweep: multiply the fields at the inner headings, and bin all three into planes.

A strip of lines at a time is marched again from its saved fronts, the source field one way and
the sink field the other. So no field is ever held whole at the inner headings.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...tasks import Progress, thread_map
from ..method import Problem
from .headings import along, bin_shares
from .kernel import entry, kernel
from .lanes import LANES, load, store, transpose, zero_unless_above
from .line import Front, new_front
from .memory import empty
from .spots import SpotRoom, new_spot_room, remove_own_terms
from .sweep import STRIP, Sector, cross, ordered, restore

TASK_CELLS = 2**25  # work between two chances to cancel
SOURCE, SINK, COMPLETION = np.arange(3)
LEAST_NORMAL = float(np.finfo(np.float32).tiny)


class Bins(NamedTuple):
    """Where one sector's core goes."""

    fields: tuple[np.ndarray, ...]
    scales: np.ndarray  # from the sweeps' units to each field's
    shares: np.ndarray  # (plane, heading)
    filled: np.ndarray  # which planes hold an earlier sector's part
    half_turn: int  # planes from a heading to its opposite, if that is filled in too; else -1
    across: bool  # whether lines are columns


class Room(NamedTuple):
    """One thread's working arrays."""

    front: Front
    spots: SpotRoom
    strips: np.ndarray
    tiles: np.ndarray


def gather(
    sources: list[Sector],
    sinks: list[Sector],
    problem: Problem,
    headings: int,
    scales: np.ndarray,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three fields. `sinks` hold the walks that run backwards from the sinks."""
    planes = problem.orientations if problem.volumes else 1
    source, sink, completion = fields = tuple(empty((planes, *problem.shape)) for _ in range(3))
    mirrored = sinks is sources and (planes == 1 or planes % 2 == 0)
    quarters = 2 if mirrored else 4
    filled = np.zeros(planes, bool)

    def work(quarter: int, bins: Bins, tasks: int, task: int) -> None:
        progress((quarter + task / tasks) / quarters)
        forward = sources[quarter]
        strips, fan, pixels = forward.saved.shape
        arrays = empty((2, STRIP, fan, pixels | LANES)), empty((pixels // LANES, STRIP, LANES))
        room = Room(new_front(fan, pixels), new_spot_room(forward), *arrays)
        _gather(forward, sinks[quarter - 2], strips * task // tasks, strips * (task + 1) // tasks, room, bins)

    for quarter in range(quarters):
        shares = bin_shares(headings, quarter, planes)
        reached = shares.any(1)
        opposite = np.roll(reached, planes // 2) & mirrored
        for field in fields:  # A plane that this sector reaches from both sides has no first part to store.
            field[reached & opposite & ~filled] = 0
        filled = filled | (reached & opposite)
        bins = Bins(fields, scales, shares, filled, planes // 2 if mirrored else -1, along(quarter) == 1)
        saved = sources[quarter].saved
        tasks = min(len(saved), problem.threads * (1 + saved.size * STRIP // TASK_CELLS))
        thread_map(partial(work, quarter, bins, tasks), range(tasks), problem.threads)
        filled = filled | reached | opposite
    return source, sink, completion


@entry
def _gather(forward: Sector, backward: Sector, start: int, stop: int, room: Room, bins: Bins) -> None:
    for strip in range(start, stop):
        first = strip * STRIP
        count = min(STRIP, forward.lines - first)
        p, q = room.strips[0, :count], room.strips[1, :count]
        for sector, values, field in ((forward, p, SOURCE), (backward, q, SINK)):
            lines = ordered(first, first + count - 1, sector.course.step)
            restore(room.front, lines.start, sector.saved[strip])
            for line in lines:
                cross(sector, room.front, line, values[line - first])
            _bin(values, values, first, field, room.tiles, bins)
        remove_own_terms(forward, backward, first, p, q, room.spots)
        _bin(p, q, first, COMPLETION, room.tiles, bins)


@kernel
def _bin(
    values: np.ndarray, factors: np.ndarray, first: int, field: int, tiles: np.ndarray, bins: Bins
) -> None:
    """Add a strip, times `factors` for the completion, to one field and perhaps to its opposite."""
    count, headings, _ = values.shape
    scale = bins.scales[field]
    least = min(LEAST_NORMAL / max(scale, 1e-300), 1e38)  # What is returned holds no denormal either.
    for plane, shares in enumerate(bins.shares):
        lowest, highest = headings, -1
        for j in range(headings):
            if shares[j] > 0:
                lowest, highest = min(lowest, j), j
        if highest < 0:
            continue
        out = bins.fields[field][plane]
        turned = (plane + bins.half_turn) % len(bins.shares)
        opposite = bins.fields[field if field == COMPLETION else 1 - field][turned]
        for k in range(count):
            for block in range(len(tiles)):
                total = zero_unless_above(0, 0)
                for j in range(lowest, highest + 1):
                    term = shares[j] * load(values, (k, j, block * LANES))
                    total = total + (
                        term * load(factors, (k, j, block * LANES)) if field == COMPLETION else term
                    )
                store(tiles, (block, k, 0), zero_unless_above(total, least) * scale)
        if bins.across:
            for tile in tiles:
                transpose(tile)
        _put(tiles, out, first, bins.across, bins.filled[plane])
        if bins.half_turn >= 0:
            _put(tiles, opposite, first, bins.across, bins.filled[turned])


@kernel
def _put(tiles: np.ndarray, out: np.ndarray, first: int, across: bool, add: bool) -> None:
    """Store or add, row by row, the part of the tiles that lies on the image."""
    rows, cols = out.shape
    for row in range(rows) if across else range(first, min(first + STRIP, rows)):
        for col in range(first, first + 1) if across else range(0, cols, LANES):
            block, k = (row if across else col) // LANES, row % LANES
            if col + LANES > cols:
                for i in range(cols - col):
                    out[row, col + i] = tiles[block, k, i] + out[row, col + i] if add else tiles[block, k, i]
            elif add:
                store(out, (row, col), load(tiles, (block, k, 0)) + load(out, (row, col)))
            else:
                store(out, (row, col), load(tiles, (block, k, 0)))
