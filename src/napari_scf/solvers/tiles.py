"""`solve` tile by tile.

Each tile is solved with a margin and the keypoints in it. Only paths that stray beyond the margin are
lost, and the share of paths that live that long falls as exp(-margin/τ).
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import numpy as np
from scipy.spatial import KDTree

from ..arrays.chunks import as_lazy
from ..arrays.tiling import Box, Tile, Tiling, Windows, result
from ..core import checks
from ..core.fields import FIELD_NAMES, Fields
from ..core.keypoints import States
from ..core.tasks import ignore_progress
from .method import Method, Problem
from .steering import RELIEF, decay_rates

DECAY_LENGTHS = 7  # in the margin
_GRID = 32  # px; windows start on it, so that a method's coarser grids line up with the untiled ones
_SMALLEST_TILE = 16  # px


def solve_tiles(solver: Method, problem: Problem, tile: int, guide: Any, barrier: Any) -> Fields:
    """Lazy fields, in chunks of `tile` pixels a side. `problem.decay` is not used."""
    tiling = Tiling(problem.shape, checks.count("tile", tile, _SMALLEST_TILE))
    guide, barrier = as_lazy(guide), as_lazy(barrier)
    solver = solver.fixed_for(problem)
    longest_tau = solver.decay_length(problem) / (1 if guide is None else 1 - RELIEF)
    margin = _margin(problem, longest_tau)
    problem = replace(problem, threads=1 if tiling.counts != (1, 1) else problem.threads)
    widest = np.minimum(problem.shape, tiling.side + 2 * margin + _GRID).tolist()
    checks.require_memory(
        solver.bytes_needed(replace(problem, shape=tuple(widest))),
        f"A tile of {tiling.side} px with its margin of {margin:,} px",
        "Use a smaller tau or tile, fewer orientations, or volumes=False.",
    )
    limits = None if guide is None else dask.delayed((guide.min(), guide.max()))
    planes = Windows(guide), Windows(barrier)
    trees = [KDTree(states.positions) for states in (problem.sources, problem.sinks)]

    def task(tile: Tile) -> tuple[Any, ...]:
        core = tiling.box(tile)
        window = _aligned(tiling.box(tile, margin))
        sources, sinks = map(partial(_seen, window), (problem.sources, problem.sinks), trees)
        part = replace(problem, shape=window.shape, sources=sources, sinks=sinks)
        steering = (plane.read(window) for plane in planes)
        return partial(_solve, solver, part, core.within(window)), *steering, result(limits)

    chunks = (len(FIELD_NAMES),), (problem.orientations if problem.volumes else 1,), *tiling.chunks
    source, sink, completion = tiling.array("solve", task, [guide, barrier, limits], chunks, np.float32)
    return Fields(source, sink, completion, problem.sigma2, problem.tau, solver.name)


def _margin(problem: Problem, tau: float) -> int:
    """Far enough for the paths that bridge a typical gap, even if it is much longer than `tau`."""
    positions = np.unique(np.vstack([problem.sources.positions, problem.sinks.positions]), axis=0)
    gap = np.median(KDTree(positions).query(positions, [2])[0]) if len(positions) > 1 else 0
    return math.ceil(min(DECAY_LENGTHS * tau + gap + 4 * problem.position_sd + _GRID / 4, max(problem.shape)))


def _aligned(box: Box) -> Box:
    return Box(box.start // _GRID * _GRID, box.stop)


def _seen(window: Box, states: States, tree: KDTree) -> States:
    """The states in and just around a window, in its own pixels."""
    centre, radius = (window.start + window.stop) / 2, max(window.shape) / 2 + _GRID
    near = states[np.sort(np.array(tree.query_ball_point(centre, radius, p=np.inf), int))]
    return replace(near, positions=near.positions - window.start)


def _solve(
    solver: Method, problem: Problem, core: tuple[slice, ...], guide: Any, barrier: Any, limits: Any
) -> np.ndarray:
    planes = problem.orientations if problem.volumes else 1
    block = np.zeros((len(FIELD_NAMES), planes, *(span.stop - span.start for span in core)), np.float32)
    if len(problem.sources) or len(problem.sinks):
        if guide is not None or barrier is not None:
            problem = replace(problem, decay=decay_rates(problem.shape, problem.tau, guide, barrier, limits))
        for out, field in zip(block, solver.run(problem, ignore_progress), strict=True):
            out[:] = field[:, *core] if problem.volumes else field[:, *core].sum(axis=0)
    return block
