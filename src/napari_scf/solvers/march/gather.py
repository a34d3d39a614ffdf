"""The last sweep: multiply the fields at the inner headings, and bin all three into planes.

A strip of lines at a time is marched again from its saved fronts, the source field one way and
the sink field the other. So no field is ever held whole at the inner headings.
"""

from typing import NamedTuple

import numpy as np

from ...tasks import Progress, thread_map
from ..method import Problem
from .headings import CORE, bin_shares
from .kernel import kernel
from .line import ZERO, Front, new_front
from .spots import multiply
from .sweep import STRIP, Sector, along, cross, restore

TASK_CELLS = 2**24  # Work between two chances to cancel.


class Bins(NamedTuple):
    """Where one sector's core goes."""

    fields: tuple[np.ndarray, np.ndarray, np.ndarray]
    scales: np.ndarray  # from the sweeps' units to each field's
    shares: np.ndarray  # (plane, heading)
    half_turn: int  # planes from a heading to its opposite, if that is filled in too; else -1
    across: bool  # whether lines are columns


class Room(NamedTuple):
    """One thread's working arrays."""

    front: Front
    spot_front: Front
    strips: np.ndarray
    others: np.ndarray
    own: np.ndarray
    plane: np.ndarray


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
    source, sink, completion = (np.empty((planes, *problem.shape), np.float32) for _ in range(3))
    thread_map(lambda part: part.fill(0), [h for f in (source, sink, completion) for h in np.array_split(f, 2, 1)], problem.threads)
    mirrored = sinks is sources and (planes == 1 or planes % 2 == 0)
    quarters = range(2 if mirrored else 4)
    core = headings * 2 * CORE // 360 + 1

    for quarter in quarters:
        shares = bin_shares(headings, 90 * quarter, planes)
        shares = shares[:, (shares.shape[1] - core) // 2 :][:, :core].copy()
        bins = Bins((source, sink, completion), scales, shares, planes // 2 if mirrored else -1, along(quarter) == 1)
        forward, backward = sources[quarter], sinks[quarter - 2]
        strips = len(forward.saved)
        tasks = min(strips, max(problem.threads, forward.saved.size * STRIP // TASK_CELLS))

        def work(task: int) -> None:
            progress((quarter + task / tasks) / len(quarters))
            room = _new_room(forward, core)
            _gather(forward, backward, strips * task // tasks, strips * (task + 1) // tasks, room, bins)

        thread_map(work, range(tasks), problem.threads)
    return source, sink, completion


def _new_room(sector: Sector, core: int) -> Room:
    _, fan, pixels = sector.saved.shape
    width = sector.saved_spots.shape[2]
    return Room(
        new_front(fan, pixels),
        new_front(fan, width),
        np.empty((2, STRIP, core, pixels), np.float32),
        np.empty((2, STRIP, core, width), np.float32),
        np.zeros((STRIP, core, pixels if len(sector.spots) else 0)),
        np.empty((STRIP, pixels + 16), np.float32),
    )


@kernel
def _gather(forward: Sector, backward: Sector, start: int, stop: int, room: Room, bins: Bins) -> None:
    for strip in range(start, stop):
        first = strip * STRIP
        count = min(STRIP, forward.rims.shape[1] - first)
        for field, sector in enumerate((forward, backward)):
            restore(room.front, sector.saved[strip])
            for k in range(count) if sector.course.step > 0 else range(count - 1, -1, -1):
                cross(sector, room.front, first + k, room.strips[field, k])
            _bin(room.strips[field, :count], first, field, 1 - field, room.plane, bins)
        p, q = room.strips[0, :count], room.strips[1, :count]
        multiply(forward, backward, first, p, q, room.spot_front, room.others, room.own)
        _bin(p, first, np.int64(2), np.int64(2), room.plane, bins)


@kernel
def _bin(strip: np.ndarray, first: int, field: int, opposite: int, sums: np.ndarray, bins: Bins) -> None:
    """Add a strip to one field and, turned by 180°, perhaps to another."""
    count, headings, pixels = strip.shape
    scale = np.float32(bins.scales[field])
    least = np.float32(min(2e-38 / bins.scales[field], 1e38))  # What is returned holds no denormal either.
    for plane, shares in enumerate(bins.shares):
        lowest, highest = headings, -1
        for j in range(headings):
            if shares[j] > 0:
                lowest, highest = min(lowest, j), j
        if highest < 0:
            continue
        for k in range(count):
            line = sums[k, :pixels]
            for i in range(pixels):
                line[i] = 0
            for j in range(lowest, highest + 1):
                share, values = shares[j], strip[k, j]
                for i in range(pixels):
                    line[i] += share * values[i]
            for i in range(pixels):
                line[i] = (line[i] if line[i] > least else ZERO) * scale
        _add(sums[:count], first, bins.across, bins.fields[field][plane])
        if bins.half_turn >= 0:
            _add(sums[:count], first, bins.across, bins.fields[opposite][(plane + bins.half_turn) % len(bins.shares)])


@kernel
def _add(lines: np.ndarray, first: int, across: bool, out: np.ndarray) -> None:
    if across:
        for i in range(len(out)):
            row = out[i, first:]
            for k in range(len(lines)):
                row[k] += lines[k, i]
    else:
        for k in range(len(lines)):
            row, line = out[first + k], lines[k]
            for i in range(len(row)):
                row[i] += line[i]
