"""Finer heading planes than a result has, for methods that would blur coarse ones."""

import math
from dataclasses import replace

import numpy as np

from ..method import Problem, Volumes

FEWEST_PLANES = 72


def refined(problem: Problem, fewest: int = FEWEST_PLANES) -> Problem:
    """The problem with enough planes, a multiple of its own."""
    return replace(problem, orientations=problem.orientations * math.ceil(fewest / problem.orientations))


def rebinned(fields: tuple[np.ndarray, ...], planes: int) -> Volumes:
    """Source, sink and completion, each summed into a whole number of times fewer heading bins."""
    fine = len(fields[0])
    if fine == planes:
        return fields[0], fields[1], fields[2]
    apart = (np.arange(fine) - fine // planes * np.arange(planes)[:, None]) % fine
    overlaps = [np.clip((fine / planes + 1) / 2 - distance, 0, 1) for distance in (apart, fine - apart)]
    source, sink, completion = (
        np.tensordot(np.add(*overlaps, dtype=np.float32), field, 1) for field in fields
    )
    return source, sink, completion
