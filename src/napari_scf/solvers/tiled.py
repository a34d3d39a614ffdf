"""`solve` tile by tile.

Each tile is solved with a margin and the keypoints in it. The margin is as long as any path that
matters beside those between the keypoints' likeliest partners.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import numpy as np
from dask.graph_manipulation import clone
from scipy.spatial import KDTree

from ..arrays.chunks import as_lazy
from ..arrays.tiling import Box, Tile, Tiling, Windows, result
from ..core import checks
from ..core.fields import FIELD_NAMES, Fields
from ..core.keypoints import States
from ..core.tasks import ignore_progress
from .canvas import GRID, borders, reach, run_on_canvas
from .method import Method, Problem
from .steering import decay_rates, longest_tau

_SMALLEST_TILE = 16  # px
_PROBED = 32  # pairs between which a barrier is looked for


def solve_tiled(solver: Method, problem: Problem, tile: int, guide: Any, barrier: Any) -> Fields:
    """Lazy fields, in chunks of `tile` pixels a side. `problem.decay` is not used."""
    tiling = Tiling(problem.shape, checks.count("tile", tile, _SMALLEST_TILE))
    guide, barrier = as_lazy(guide), as_lazy(barrier)
    solver = solver.fixed_for(problem)
    tau = solver.decay_length(problem)
    unblocked = 1.0 if barrier is None else _unblocked(problem, barrier)
    longest = reach(replace(problem, tau=tau), longest_tau(tau, guide), unblocked)
    margin = math.ceil(min(longest + GRID / 4, 1e9))
    problem = replace(problem, threads=1 if tiling.counts != (1, 1) else problem.threads)
    widest = np.minimum(problem.shape, tiling.side + 2 * margin + GRID).tolist()
    checks.require_memory(
        solver.bytes_needed(replace(problem, shape=tuple(widest))),
        f"A tile of {tiling.side} px with its margin of {margin:,} px",
        "Use a smaller tau or tile, fewer orientations, or volumes=False.",
    )
    # From a clone, or every chunk would stay in memory until its tile is solved.
    limits = None if guide is None else dask.delayed(((copy := clone(guide)).min(), copy.max()))
    planes = Windows(guide, first=np.ndim(guide) // 3), Windows(barrier)
    added = np.minimum(borders(problem), math.ceil(margin / GRID) * GRID)
    trees = [KDTree(states.positions) for states in (problem.sources, problem.sinks)]

    def task(tile: Tile) -> tuple[Any, ...]:
        core = tiling.box(tile)
        window = tiling.box(tile, margin)
        window = Box(np.maximum(window.start - (window.start + added[0]) % GRID, 0), window.stop)
        sources, sinks = map(partial(_seen, core, margin, window), (problem.sources, problem.sinks), trees)
        part = replace(problem, shape=window.shape, sources=sources, sinks=sinks)
        steering = (plane.read(window) for plane in planes)
        sides = added * [window.start == 0, window.stop == problem.shape]
        return partial(_solve, solver, part, sides, core.within(window)), *steering, result(limits)

    chunks = (len(FIELD_NAMES),), (problem.orientations if problem.volumes else 1,), *tiling.chunks
    source, sink, completion = tiling.array("solve", task, [guide, barrier, limits], chunks, np.float32)
    return Fields(source, sink, completion, problem.sigma2, problem.tau, solver.name)


def _unblocked(problem: Problem, barrier: Any) -> float:
    """The share of the strongest completions that have no barrier on their chord."""
    pairs, strengths = problem.partners.pairs, problem.partners.strengths
    strongest = np.unravel_index(strengths.argsort(axis=None)[-_PROBED:], strengths.shape)
    if not strengths[strongest].any():
        return 1.0
    chords = []
    for start, step in zip(pairs.starts[strongest[0], 0], pairs.steps[strongest], strict=True):
        points = np.linspace(start, start + step, math.ceil(np.hypot(*step)) + 1).round().astype(int)
        thick = np.concatenate([points, points + (0, 1), points + (1, 0)])  # No diagonal wall slips through.
        chords.append(thick.clip(0, np.subtract(problem.shape, 1)))
    walls = np.split(
        barrier.vindex[*np.concatenate(chords).T].compute(), np.cumsum(list(map(len, chords)))[:-1]
    )
    return float(np.average([not wall.any() for wall in walls], weights=strengths[strongest]))


def _seen(core: Box, margin: int, window: Box, states: States, tree: KDTree) -> States:
    """The states within a margin of a tile, on the image or not, in the pixels of its window."""
    start, stop = core.start - margin, core.stop + margin - 1
    near = states[
        np.sort(np.array(tree.query_ball_point((start + stop) / 2, max(stop - start) / 2, np.inf), int))
    ]
    near = near[((near.positions >= start) & (near.positions <= stop)).all(1)]
    return replace(near, positions=near.positions - window.start)


def _solve(
    solver: Method,
    problem: Problem,
    added: np.ndarray,
    core: tuple[slice, ...],
    guide: Any,
    barrier: Any,
    limits: Any,
) -> np.ndarray:
    planes = problem.orientations if problem.volumes else 1
    block = np.zeros((len(FIELD_NAMES), planes, *(span.stop - span.start for span in core)), np.float32)
    if len(problem.sources) or len(problem.sinks):
        if guide is not None or barrier is not None:
            problem = replace(problem, decay=decay_rates(problem.shape, problem.tau, guide, barrier, limits))
        block[:] = [field[:, *core] for field in run_on_canvas(solver, problem, added, ignore_progress)]
    return block
