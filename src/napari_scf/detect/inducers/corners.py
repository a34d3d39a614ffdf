"""Corners and T-junctions: places where an outline turns sharply between two arms."""

from typing import NamedTuple

import numpy as np

from ...core.vectors import dot, length, unit
from ..tangents import cross, end_tangents, left_of
from .evidence import LONGEST_ARM, PARALLEL, Evidence, Sightings
from .outlines import Outlines

LEAST_TURN = np.radians(30)
_LEAST_SHORT_TURN = np.radians(55)  # between short arms, whose directions are less sure
_CLEAR_TURN = np.radians(25)  # Less may be noise, or a step in a staircase of pixels.
_ROUNDED = 4  # steps on either side of a corner that blur has bent
_SHORTEST_ARM = 4  # steps


class _Arm(NamedTuple):
    point: np.ndarray  # on its tangent at the corner
    direction: np.ndarray  # towards the corner
    span: np.ndarray  # steps
    slope: np.ndarray
    clear: np.ndarray


def corners(evidence: Evidence, outlines: Outlines, visible: np.ndarray) -> list[Sightings]:
    """Where the arms' tangents meet, with a candidate for each arm whose edge stops there."""
    turns = _turns(outlines)
    index = _peaks(outlines, np.abs(turns), visible)
    stops = ~visible  # An arm ends at the next corner, or where its edge fades.
    stops[index] = np.abs(turns[index]) > _CLEAR_TURN
    arms = one, other = [_arm(evidence, outlines, turns, stops, index, side) for side in (-1, 1)]

    sine, cosine = cross(one.direction, -other.direction), dot(one.direction, -other.direction)
    advance = cross(other.point - one.point, -other.direction) / np.where(np.abs(sine) < 1e-6, 1, sine)
    points = one.point + advance[:, None] * one.direction
    least = np.where(np.minimum(one.span, other.span) < 4 * _ROUNDED, _LEAST_SHORT_TURN, LEAST_TURN)
    sharp = (cosine < np.cos(least)) & (cosine > -PARALLEL)
    # Blur cuts more off a sharper corner. What cuts off more than that is a bend.
    sharp &= length(points - outlines.points[index]) < evidence.step * (2 + 2.5 / np.sqrt(1.01 + cosine))
    sharp &= np.minimum(one.slope, other.slope) > evidence.faintest / 2

    found = []
    for arm in arms:
        runs_on = evidence.runs_on(points, arm.direction, range(4, 17))
        good = sharp & arm.clear & (arm.span >= _SHORTEST_ARM)
        good &= runs_on < np.maximum(arm.slope / 4, evidence.faintest / 2)
        found.append(Sightings(points, arm.direction, arm.slope, sine > 0, np.zeros(len(index))).take(good))
    return found


def _turns(outlines: Outlines) -> np.ndarray:
    """The turn to the left, in radians, from the chord before each point to the chord after it."""
    every = np.arange(len(outlines.points))
    before, after = (side * (outlines.at(every, side * _ROUNDED) - outlines.points) for side in (-1, 1))
    return np.arctan2(cross(before, after), dot(before, after))


def _peaks(outlines: Outlines, turns: np.ndarray, visible: np.ndarray) -> np.ndarray:
    """The points at which the outlines turn most, and much more than they do on either side."""
    index = np.flatnonzero(visible & (turns > 0.7 * LEAST_TURN))
    index = index[turns[index] >= turns[outlines.moved(index[:, None], np.arange(-3, 4))].max(1)]
    steps = np.arange(1, 2 * _ROUNDED + 1)
    flank = np.maximum(*(turns[outlines.moved(index[:, None], side * steps)].min(1) for side in (-1, 1)))
    return index[turns[index] - flank > 0.6 * LEAST_TURN]


def _arm(
    evidence: Evidence, outlines: Outlines, turns: np.ndarray, stops: np.ndarray, index: np.ndarray, side: int
) -> _Arm:
    steps = np.arange(1, LONGEST_ARM)
    free = ~stops[outlines.moved(index[:, None], side * steps)] & (
        steps <= outlines.room(index, side)[:, None]
    )
    span = np.cumprod(free, axis=1).sum(1)
    margin = np.clip((span - 3) // 2, 0, _ROUNDED)  # Of a short arm, only the middle is straight.
    chains = outlines.at(index[:, None], side * (margin[:, None] + steps))
    counts = np.maximum(span - 2 * margin, 3)
    point, direction = end_tangents(chains, counts, outlines.points[index], evidence.tolerance)

    # Blur spreads the turns at both ends into even that middle. The share is fitted to blurred notched discs.
    share = np.minimum(0.13 * np.exp(0.65 * (5 - span)), 0.18)
    spread = share * (turns[index] - turns[outlines.moved(index, side * (span + 1))])
    direction = unit(direction + side * spread[:, None] * left_of(direction))
    return _Arm(point, direction, span, *evidence.arm(chains[:, :3]))
