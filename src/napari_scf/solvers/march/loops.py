"""Keep a place from completing with itself by a loop.

``spots`` removes a place's own term where it is largest. Walks that turn freely also come back from
afar. Where that would show, the sources of a few places at a time are solved with the other places' sinks.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.tasks import Progress, part
from ..method import Problem, Volumes

TEARDROP = 28  # rad²: the bending, times the length, of the smoothest path back to its start
TRIANGLE = 0.03  # share of the paths with two corners that lead back to their start
SHOWING = 2e-3  # strength of a loop beside a source's completions. It makes up a few times that of the field.
GROUPS = 24  # With more places than this, those of a group lie far apart, and do not complete together.
SHOWING_IN_A_CROWD = 2e-2  # So loops must outweigh what is then lost.
NEIGHBOURS = 3 * GROUPS  # places that are looked at in choosing a group


def loops_show(problem: Problem) -> bool:
    """Whether loops would be seen beside the contours between different places."""
    partners, sigma2, tau = problem.partners, max(problem.sigma2, 1e-12), problem.tau
    loop = math.exp(-math.sqrt(2 * TEARDROP / max(sigma2 * tau, 1e-9))) + TRIANGLE * problem.corners**2
    share = partners.pairs.own_weight * loop * len(partners.strengths) / (partners.strengths.sum() + 1e-200)
    if share < SHOWING or not problem.joins_places or not (places := len(_shared(problem))):
        return False
    # Where walks pass many places, their loops to the others outshine that to their own.
    sparse = problem.spacing > min(tau, math.sqrt(2 * tau / sigma2)) / 2
    return places <= GROUPS or (sparse and share > SHOWING_IN_A_CROWD)


def without_loops(problem: Problem, run: Callable, progress: Progress) -> Volumes:
    """The three fields. `run` solves a problem, loops and all."""
    sources, sinks, shared = problem.sources, problem.sinks, _shared(problem)
    places, first = np.unique(sources.places, return_index=True)
    groups = np.full(max(places[-1], sinks.places.max()) + 1, -1)
    groups[shared] = _scattered_groups(sources.positions[first[places.searchsorted(shared)]])
    leaving, arriving = groups[sources.places], groups[sinks.places]
    used = np.unique(leaving)
    edges = np.linspace(0, 1, len(used) + 2)
    source, sink, completion = run(problem, part(progress, 0, edges[1]))
    completion[:] = 0
    for group, start, stop in zip(used, edges[1:], edges[2:], strict=False):
        others = sinks[(arriving != group) | (group < 0)]
        if len(others):
            apart = replace(problem, sources=sources[leaving == group], sinks=others)
            completion += run(apart, part(progress, start, stop))[2]
    return source, sink, completion


def _shared(problem: Problem) -> np.ndarray:
    """The places that have both a source and a sink."""
    return np.intersect1d(problem.sources.places, problem.sinks.places)


def _scattered_groups(positions: np.ndarray) -> np.ndarray:
    """A group for each position: the one whose nearest member so far is the farthest."""
    if len(positions) <= GROUPS:
        return np.arange(len(positions))
    from scipy.spatial import KDTree  # Slow to import, and not needed for a few keypoints.

    groups = np.full(len(positions), GROUPS)
    distances, nearest = KDTree(positions).query(positions, min(NEIGHBOURS, len(positions)))
    for index in range(len(positions)):
        clear = np.full(GROUPS + 1, np.inf)
        np.minimum.at(clear, groups[nearest[index]], distances[index])
        groups[index] = clear[:GROUPS].argmax()
    return groups
