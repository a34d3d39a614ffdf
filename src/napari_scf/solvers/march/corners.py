"""Rare large turns: the prior that allows corners.

A walk that turns a corner ends, and a new one starts from there. So the fields are those of a
shorter-lived walk that also starts wherever corners are turned. Each round finds one more corner.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.angles import plane_angles, turn
from ...core.tasks import Progress
from ..method import Oriented, Problem

# Degrees, all equally likely. With gentler or sharper turns, a keypoint would complete with itself.
GENTLEST, SHARPEST = 45, 135
PLANES = 24  # headings in which the walks leave their corners
FEWEST_ROUNDS = 2  # A completion may rest on two corners, however rare they are.
TOLERANCE = 3e-3  # share of the walks that is left out


def add_corners(problem: Problem, march: Callable, progress: Progress) -> Problem:
    """A problem without corners that has the same fields. `march` solves those."""
    rate = problem.corners / problem.tau
    decay = problem.decay and replace(problem.decay, values=problem.decay.values + rate)
    problem = replace(problem, corners=0.0, tau=problem.tau / (1 + problem.corners), decay=decay)
    turns = abs(turn(plane_angles(PLANES)[:, None], plane_angles(PLANES)))
    chances = np.sign(turns - GENTLEST) - np.sign(turns - SHARPEST)
    rates = (rate * chances / chances.sum(0)).astype(np.float32)

    # Round n leaves out the walks with more than n corners, whose number falls geometrically.
    rounds, length, gain, missing = 0, 0.0, math.inf, 1.0
    while rounds < FEWEST_ROUNDS or missing > TOLERANCE:
        done = math.log(max(min(missing, 1), TOLERANCE)) / math.log(TOLERANCE) * rounds / (rounds + 1)
        fields = march(
            replace(problem, orientations=PLANES, volumes=True), lambda _, done=done: progress(done)
        )[:2]
        starts, stops = (Oriented(np.tensordot(rates, field, 1)) for field in fields)
        problem = replace(problem, starts=starts, stops=stops)
        total = sum(float(field.sum()) for field in fields)
        rounds, length, gain, ratio = rounds + 1, total, total - length, (total - length) / (gain or 1)
        missing = 1.0 if rounds == 1 else gain * ratio**2 / max(1 - ratio, TOLERANCE) / (length or 1)
    return problem
