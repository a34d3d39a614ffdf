"""Sweep the sectors in turn until their rims agree."""

import math
import warnings

import numpy as np

from ...core.tasks import Progress, thread_map
from ..method import Problem
from .extrapolation import Extrapolation
from .front import Front, new_front
from .headings import REACH
from .lanes import LANES
from .memory import zeros
from .sweep import STRIP, Sector, sweep

ROUNDING = 1e-6  # A smaller change is float32 noise.
SLOW = 0.6  # Past this contraction, extrapolating pays for itself.
MOST_PASSES = 2000
FAINT = 1e-5  # share of the strongest completion, below which not even the log display shows one


def contraction(problem: Problem) -> float:
    """At most this share of the walks that one sector hands over are handed over again."""
    decay = 1 / problem.tau if problem.decay is None else float(problem.decay.values.min())
    # Walks also end at the border, which they reach in a straight line or by diffusion.
    decay += 1 / (min(problem.shape) * (1 + problem.sigma2 * min(problem.shape) / 10))
    reach = math.radians(REACH) * math.sqrt(2 * decay / max(problem.sigma2, 1e-12))
    return math.cosh(min(reach, 50) / 2) / math.cosh(min(reach, 50))


def settle(fields: list[list[Sector]], problem: Problem, progress: Progress) -> None:
    """Leave each field's four sectors with settled rims, and with saved fronts that match them."""
    bound = contraction(problem)
    # A completion may rest on walks too rare to count in the rims' sum: those that make a U-turn,
    # and those that meander all the way to a distant sink.
    fewest = 3 + min(round(2.5 * problem.sigma2 * problem.spacing), 40)
    rooms = [list(map(_room, field)) for field in fields]
    extrapolation, done, change, ratio = None, 0.0, 1.0, bound
    for passes in range(1, MOST_PASSES):
        before, change = change, _sweep_axis(fields, rooms, (passes - 1) % 2, problem.threads, hand_over=True)
        if problem.decay is not None and not extrapolation and before:  # Few walks meet the least decay.
            ratio = min(change / before, bound)
        error = change * ratio / (1 - ratio)
        if passes >= fewest and (error <= problem.tolerance or change <= ROUNDING):
            break
        if extrapolation and passes % 2 == 0:
            extrapolation.apply()
        elif ratio > SLOW and passes % 2 == 0 and passes > 2:
            ratio, extrapolation = bound, Extrapolation([field[q].rims for field in fields for q in (0, 2)])
        done = max(done, min(passes / fewest, math.log(min(error, 1) + 1e-30) / math.log(problem.tolerance)))
        progress(0.8 * done)
    else:
        warnings.warn(
            f"The walks turn too often to settle, and the fields may be {min(error, 1):.0%} off. "
            "Lower sigma2 or tau.",
            RuntimeWarning,
            stacklevel=9,
        )
    if extrapolation or change > problem.tolerance / 10 or _may_wind(problem):
        _sweep_axis(fields, rooms, passes % 2, problem.threads, hand_over=False)


def _may_wind(problem: Problem) -> bool:
    """Whether a completion may rest on walks that leave an axis's sectors and come back, however few."""
    if problem.decay is not None or problem.starts is not None:
        return True
    strengths, winding = problem.partners.strengths, problem.partners.pairs.winding
    return bool((winding[strengths >= FAINT * strengths.max(initial=0)] > math.pi / 2).any())


def _sweep_axis(
    fields: list[list[Sector]], rooms: list[list[tuple]], axis: int, threads: int, hand_over: bool
) -> float:
    """Sweep both ways along one axis. Returns the largest relative change of a field's rims."""
    tasks = []
    for field, room in zip(fields, rooms, strict=True):
        neighbours = field[axis - 1].rims, field[axis + 1].rims
        if not hand_over:
            neighbours = neighbours[0][:0], neighbours[1][:0]
        tasks += [
            (field[axis], *room[axis], neighbours),
            (field[axis + 2], *room[axis + 2], neighbours[::-1]),
        ]
    sums = thread_map(lambda task: sweep(*task), tasks, threads)
    pairs = zip(sums[::2], sums[1::2], strict=True)
    return max((one[0] + other[0]) / max(one[1] + other[1], 1e-6) for one, other in pairs)


def _room(sector: Sector) -> tuple[Front, np.ndarray]:
    _, headings, pixels = sector.saved.shape
    return new_front(headings, pixels), zeros((2, pixels // LANES, STRIP, LANES))
