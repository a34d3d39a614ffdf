"""The last sweep: multiply the fields at the inner headings, and bin all three into planes.

A strip of lines at a time is marched again from its saved fronts, the source field one way and
the sink field the other. So no field is ever held whole at the inner headings.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.tasks import Progress, thread_map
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

    fields: np.ndarray  # (field, plane, row, col)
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
    # One block, which the allocator keeps for the next solve. Three would go back to the system.
    fields = empty((3, planes, *problem.shape))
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
        # A plane that this sector reaches from both sides has no first part to store.
        fields[:, reached & opposite & ~filled] = 0
        filled = filled | (reached & opposite)
        bins = Bins(fields, scales, shares, filled, planes // 2 if mirrored else -1, along(quarter) == 1)
        saved = sources[quarter].saved
        tasks = min(len(saved), problem.threads * (1 + saved.size * STRIP // TASK_CELLS))
        thread_map(partial(work, quarter, bins, tasks), range(tasks), problem.threads)
        filled = filled | reached | opposite
    return fields[SOURCE], fields[SINK], fields[COMPLETION]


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
    scale, mirrored = bins.scales[field], bins.half_turn >= 0
    least = min(LEAST_NORMAL / max(scale, 1e-300), 1e38)  # What is returned holds no denormal either.
    for plane, shares in enumerate(bins.shares):
        lowest, highest = headings, -1
        for j in range(headings):
            if shares[j] > 0:
                lowest, highest = min(lowest, j), j
        if highest < 0:
            continue
        out = bins.fields[field, plane]
        turned = (plane + bins.half_turn) % len(bins.shares)
        opposite = bins.fields[field if field == COMPLETION else 1 - field, turned]
        for k in range(count):
            for block in range(len(tiles)):
                i = block * LANES
                total = zero_unless_above(0, 0)
                if field == COMPLETION:
                    for j in range(lowest, highest + 1):
                        total = total + shares[j] * load(values, (k, j, i)) * load(factors, (k, j, i))
                else:
                    for j in range(lowest, highest + 1):
                        total = total + shares[j] * load(values, (k, j, i))
                store(tiles, (block, k, 0), zero_unless_above(total, least) * scale)
        if bins.across:
            for tile in tiles:
                transpose(tile)
        _put(tiles, out, first, bins.across, bins.filled[plane])
        if mirrored:
            _put(tiles, opposite, first, bins.across, bins.filled[turned])


@kernel
def _put(tiles: np.ndarray, out: np.ndarray, first: int, across: bool, add: bool) -> None:
    """Store or add the part of the tiles that lies on the image."""
    for block, tile in enumerate(tiles):
        row, col = (block * LANES, first) if across else (first, block * LANES)
        rows, cols = min(LANES, out.shape[0] - row), min(LANES, out.shape[1] - col)
        if cols == LANES and not add:
            for k in range(rows):
                store(out, (row + k, col), load(tile, (k, 0)))
        elif cols == LANES:
            for k in range(rows):
                store(out, (row + k, col), load(tile, (k, 0)) + load(out, (row + k, col)))
        else:
            for k, i in np.ndindex(rows, cols):
                out[row + k, col + i] = tile[k, i] + out[row + k, col + i] if add else tile[k, i]
