"""Corners and T-junctions: places where an outline turns sharply between two arms."""

from typing import NamedTuple

import numpy as np

from ..tangents import cross, dot, end_tangents, length
from .evidence import CONCAVE_WEIGHT, LONGEST_ARM, PARALLEL, Candidates, Evidence
from .outlines import Outlines

LEAST_TURN = np.radians(30)
_LEAST_SHORT_TURN = np.radians(55)  # between short arms, whose directions are less sure
_ROUNDED = 4  # steps on either side of a corner that blur has bent
_SHORTEST_ARM = 5  # steps


class _Arm(NamedTuple):
    point: np.ndarray  # on its tangent at the corner
    direction: np.ndarray  # towards the corner
    span: np.ndarray  # steps
    straightness: np.ndarray  # its chord over its length
    slope: np.ndarray
    clear: np.ndarray


def corners(evidence: Evidence, outlines: Outlines, visible: np.ndarray) -> list[Candidates]:
    """Where the arms' tangents meet, with a candidate for each arm whose edge stops there."""
    index = _sharp_turns(outlines, visible)
    stops = ~visible  # An arm ends at the next corner, or where its edge fades.
    stops[index] = True
    arms = one, other = [_arm(evidence, outlines, index, stops, side) for side in (-1, 1)]

    sine, cosine = cross(one.direction, -other.direction), dot(one.direction, -other.direction)
    advance = cross(other.point - one.point, -other.direction) / np.where(np.abs(sine) < 1e-6, 1, sine)
    points = one.point + advance[:, None] * one.direction
    least = np.where(np.minimum(one.span, other.span) < 4 * _ROUNDED, _LEAST_SHORT_TURN, LEAST_TURN)
    sharp = (cosine < np.cos(least)) & (cosine > -PARALLEL)
    # Blur cuts more off a sharper corner. What cuts off more than that is a bend.
    sharp &= length(points - outlines.points[index]) < evidence.step * (2 + 2.5 / np.sqrt(1.01 + cosine))
    sharp &= np.minimum(one.slope, other.slope) > evidence.faintest / 2

    runs_on = [
        evidence.runs_on(points, arm.direction, range(4, 17))
        > np.maximum(arm.slope / 4, evidence.faintest / 2)
        for arm in arms
    ]
    found = []
    for arm, seen, junction in zip(arms, runs_on, runs_on[::-1], strict=True):
        weights = np.where((sine > 0) | junction, arm.straightness**2, CONCAVE_WEIGHT)
        good = sharp & arm.clear & (arm.span >= _SHORTEST_ARM) & ~seen
        found.append(Candidates(points, arm.direction, arm.slope, weights, np.zeros(len(index))).take(good))
    return found


def _sharp_turns(outlines: Outlines, visible: np.ndarray) -> np.ndarray:
    """The points at which the outlines turn most, and much more than they do on either side."""
    every = np.arange(len(outlines.points))
    before, after = (side * (outlines.at(every, side * _ROUNDED) - outlines.points) for side in (-1, 1))
    turn = np.abs(np.arctan2(cross(before, after), dot(before, after)))
    index = np.flatnonzero(visible & (turn > 0.7 * LEAST_TURN))
    index = index[turn[index] >= turn[outlines.moved(index[:, None], np.arange(-3, 4))].max(1)]
    steps = np.arange(1, 2 * _ROUNDED + 1)
    flank = np.maximum(*(turn[outlines.moved(index[:, None], side * steps)].min(1) for side in (-1, 1)))
    return index[turn[index] - flank > 0.6 * LEAST_TURN]


def _arm(evidence: Evidence, outlines: Outlines, index: np.ndarray, stops: np.ndarray, side: int) -> _Arm:
    steps = np.arange(1, LONGEST_ARM)
    free = ~stops[outlines.moved(index[:, None], side * steps)] & (
        steps <= outlines.room(index, side)[:, None]
    )
    span = np.cumprod(free, axis=1).sum(1)
    margin = np.clip((span - 3) // 2, 0, _ROUNDED)  # Of a short arm, only the middle is straight.
    chains = outlines.at(index[:, None], side * (margin[:, None] + steps))
    counts = np.maximum(span - 2 * margin, 3)
    tangent = end_tangents(chains, counts, outlines.points[index], evidence.tolerance)
    chord = length(chains[np.arange(len(index)), counts - 1] - chains[:, 0]) / evidence.step
    return _Arm(*tangent, span, np.minimum(chord / (counts - 1), 1), *evidence.arm(chains[:, :3]))
