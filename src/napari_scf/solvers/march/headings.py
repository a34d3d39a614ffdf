"""The headings used inside, and how they add up to the planes that are returned."""

import math

import numpy as np

from ...core.angles import plane_angles, turn
from ..method import Problem
from .kernel import kernel

REACH = 60  # degrees from its axis to a sector's rim
CORE = 45  # degrees from its axis within which a sector supplies the result
GRAIN = 12  # With a multiple of this many headings, the rims fall on headings.
FEWEST, MOST = 24, 360
# Walks that bend by n standard deviations come out within about 4% if, from one heading to the
# next, they thin out by no more than exp(THINNING / n²).
THINNING = 42
BALANCED = 1.85  # σ between headings at which the errors of rare turns cancel; see ``scheme``


def along(quarter: int) -> int:
    """The coordinate that numbers the lines of the sector around `quarter` × 90°."""
    return 1 - quarter % 2


def inner_headings(problem: Problem) -> int:
    """Enough headings to resolve a beam of walks and its rare turns, and to keep it from splitting."""
    length = min(max(problem.spacing, problem.tau), max(problem.shape))
    beam = math.sqrt(problem.sigma2 * length + math.radians(min(problem.angle_sd, 360)) ** 2)
    step = turn_step(problem)
    balanced = BALANCED * math.sqrt(problem.sigma2)
    step = balanced if step < balanced else min(step, 0.29 * beam)
    step = min(step, max(math.radians(5), 0.9 * math.sqrt(problem.sigma2)))
    if problem.decay is not None:
        step = min(step, 2 * math.pi / problem.decay.headings)
    return headings_for(step)


def turn_step(problem: Problem) -> float:
    """The radians between headings that the rarest turn needs. A corner outshines any."""
    deviations, steepness = (0, 0) if problem.corners else problem.partners.rarest_turn
    return THINNING / (deviations**2 * steepness + 1e-9)


def headings_for(step: float) -> int:
    """The fewest headings that lie at most `step` radians apart."""
    return max(GRAIN * math.ceil(2 * math.pi / max(step, 2 * math.pi / MOST) / GRAIN - 0.01), FEWEST)


def first_heading(headings: int, quarter: int) -> int:
    """Which of all the headings is the first of the fan around `quarter` × 90°."""
    return (90 * quarter - REACH) % 360 * headings // 360


def fan(headings: int) -> np.ndarray:
    """A sector's headings, in degrees from its axis. The first and the last are its rims."""
    return np.arange(headings * 2 * REACH // 360 + 1) * (360 / headings) - REACH


@kernel
def core(rows: int) -> tuple[int, int]:
    """The first and the last of the headings that supply the result, in a fan of so many."""
    return (rows - 1) // 8, rows - 1 - (rows - 1) // 8


def bin_shares(headings: int, quarter: int, planes: int) -> np.ndarray:
    """(plane, heading of the fan): integrals over each bin's part of the core, by linear interpolation."""
    step = 360 / headings
    centres = turn(90 * quarter, plane_angles(planes))
    borders = centres[:, None, None] + np.array([-180, 180]) / planes + np.array([[-360], [0], [360]])
    offsets = ((borders.clip(-CORE, CORE)[..., None] - fan(headings)) / step).clip(-1, 1)
    areas = offsets * (1 - abs(offsets) / 2)
    return (areas[:, :, 1] - areas[:, :, 0]).sum(1).round(9).astype(np.float32)
