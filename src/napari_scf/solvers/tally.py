"""The completion field as a running sum of products, with no place completing with itself.

The term to leave out can be a million times the rest, so it is never formed and subtracted.
Instead the fields arrive in parts, and each part is multiplied with the parts before it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from ..keypoints import States
from .blobs import Window, on_image
from .method import Problem

SMALLEST = float(np.finfo(np.float32).tiny)


class Group(NamedTuple):
    """Sources and sinks that are solved together, and whether they may complete with each other."""

    sources: States
    sinks: States
    completes: bool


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

    Their gap T is then √32 standard deviations, and its variance is 2 sd² + T/4 in the blurriest
    scheme. For points this is the 8 steps that Williams et al. found by trial.
    """
    return math.ceil(min(4 + math.hypot(4, 8 * problem.position_sd), 8 + math.hypot(*problem.shape)))


def mirrored(problem: Problem) -> bool:
    """Whether the sink field is the source field with its planes rolled by half a turn."""
    return problem.symmetric and problem.orientations % 2 == 0


class Tally:
    """Source, sink and completion, summed over parts whose weights were divided by `unit`."""

    def __init__(self, problem: Problem, unit: float) -> None:
        volume = problem.orientations, *problem.shape
        self.fields = np.zeros(volume, np.float32), np.zeros(volume, np.float32), np.zeros(volume, np.float32)
        self._unit = unit
        self._roll = problem.orientations // 2 if mirrored(problem) else 0

    def add(self, window: Window, parts: list[np.ndarray], completes: bool) -> None:
        """Add a part of the source field and of the sink field, or only the first if `mirrored`."""
        rows, cols = window
        _add(*self.fields, rows.start, cols.start, parts[0], parts[-1], self._roll, self._unit, completes)


@njit(
    "void(f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], i8, i8, f4[:, :, :], f4[:, :, :], i8, f8, f8)",
    cache=True,
    nogil=True,
    fastmath=True,
)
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
) -> None:
    planes, rows, cols = new_source.shape
    per_radian = planes / (2 * np.pi)
    for k in range(planes):
        for row in range(rows):
            p, q = new_source[k, row], new_sink[(k + roll) % planes, row]
            sources, sinks = source[k, top + row, left:], sink[k, top + row, left:]
            products = completion[k, top + row, left:]
            for i in range(cols):
                a, b = unit * p[i], unit * q[i]
                product = per_radian * (a * (sinks[i] + completes * b) + sources[i] * b)
                products[i] += product if product > SMALLEST else 0.0
                sources[i] += a
                sinks[i] += b
