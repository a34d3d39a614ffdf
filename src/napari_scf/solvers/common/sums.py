"""The completion field as a running sum of products, with no place completing with itself.

The term to leave out can be a million times the rest, so it is never formed and subtracted.
Instead the fields arrive in parts, and each part is multiplied with the parts before it.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.compiled import compiled
from ...core.keypoints import States
from ..method import Problem
from .blobs import Window, on_image, surroundings
from .threads import spread, useful_threads

SMALLEST = float(np.finfo(np.float32).tiny)


class Group(NamedTuple):
    """Sources and sinks that are solved together, and whether they may complete with each other."""

    sources: States
    sinks: States
    completes: bool

    def window(self, radius: float, shape: tuple[int, int]) -> Window:
        """The part of the image within `radius` of its states."""
        return surroundings(np.concatenate([self.sources.positions, self.sinks.positions]), radius, shape)


def groups(problem: Problem) -> Iterator[Group]:
    """Each place that has both a source and a sink, then all other states as one group."""
    sources, sinks = on_image(problem.sources, problem), on_image(problem.sinks, problem)
    shared = np.intersect1d(sources.places, sinks.places)
    for place in shared:
        yield Group(sources[sources.places == place], sinks[sinks.places == place], False)
    rest = Group(sources[~np.isin(sources.places, shared)], sinks[~np.isin(sinks.places, shared)], True)
    if len(rest.sources) or len(rest.sinks):
        yield rest


def short_length(problem: Problem) -> int:
    """Pixels that walkers must travel before a source and a sink at one place stop overlapping.

    Their gap T is then six standard deviations, and its variance is 2 sd² + T/4 in the blurriest
    scheme. For points that is 9 px. Williams et al. found 8 by trial, but their faintest figure needs 10.
    """
    gap = 4.5 + math.sqrt(4.5**2 + 72 * problem.position_sd**2)
    return max(math.ceil(min(gap, math.hypot(*problem.shape))), 10)


def mirrored(problem: Problem) -> bool:
    """Whether the sink field is the source field with its planes rolled by half a turn."""
    return problem.symmetric and problem.orientations % 2 == 0


def normalised(problem: Problem) -> tuple[Problem, float]:
    """The problem with its largest weight made 1, so that "too small to matter" is relative; that weight."""
    unit = float(np.max(np.r_[problem.sources.weights, problem.sinks.weights])) or 1.0
    sources, sinks = (replace(side, weights=side.weights / unit) for side in (problem.sources, problem.sinks))
    return replace(problem, sources=sources, sinks=sinks), unit


class FieldSums:
    """Source, sink and completion, summed over parts whose weights were divided by `unit`."""

    def __init__(self, problem: Problem, unit: float) -> None:
        # One block costs far fewer page faults than three.
        source, sink, completion = np.zeros((3, problem.orientations, *problem.shape), np.float32)
        self.fields = source, sink, completion
        self._unit, self._threads = unit, problem.threads

    def add(self, window: Window, parts: list[np.ndarray], completes: bool) -> None:
        """Add a part of the source field and of the sink field, or only the first if `mirrored`."""
        source, sink = (np.ascontiguousarray(part, np.float32) for part in (parts[0], parts[-1]))
        roll = len(source) // 2 if len(parts) == 1 else 0
        corner = window[0].start, window[1].start
        threads = useful_threads(self._threads, source.size)
        arguments = *self.fields, *corner, source, sink, roll, self._unit, float(completes)
        spread(_add, len(source), threads, *arguments)


@compiled(fastmath=True)
def _add(
    source: np.ndarray,
    sink: np.ndarray,
    completion: np.ndarray,
    top: int,
    left: int,
    new_source: np.ndarray,
    new_sink: np.ndarray,
    roll: int,
    unit: float,
    completes: float,
    low: int,
    high: int,
) -> None:
    planes, rows, cols = new_source.shape
    per_radian = planes / (2 * np.pi)
    for k in range(low, high):
        for row in range(rows):
            p, q = new_source[k, row], new_sink[(k + roll) % planes, row]
            sources, sinks = source[k, top + row][left:], sink[k, top + row][left:]
            products = completion[k, top + row][left:]
            for i in range(cols):
                a, b = unit * p[i], unit * q[i]
                product = per_radian * (a * (sinks[i] + completes * b) + sources[i] * b)
                products[i] += np.float32(product if product > SMALLEST else 0.0)
            # Apart, because a loop that writes three arrays does not vectorise.
            for i in range(cols):
                sources[i] += np.float32(unit) * p[i]
            for i in range(cols):
                sinks[i] += np.float32(unit) * q[i]
