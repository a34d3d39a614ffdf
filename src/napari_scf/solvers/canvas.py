"""Run a method on a canvas that also holds the keypoints on the image's edge and just beyond it."""

import math
import warnings
from dataclasses import replace

import numpy as np

from ..core import checks
from ..core.tasks import Progress
from .method import Method, Problem
from .partners import HOPELESS, NEGLIGIBLE

FARTHEST = 256  # px beyond the image that a keypoint may lie, or the image's own size if that is more
WHOLE_BLOB = 2.5  # standard deviations. An edge that far away cuts off 0.6% of a keypoint.
GRID = 32  # px; tiles start on it, counted from the canvas's corner, so that coarser grids line up


def distances_beyond(positions: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How far each position lies outside an image, along the axis where that is farther."""
    return np.maximum(-0.5 - positions, positions - np.subtract(shape[-2:], 0.5)).max(1, initial=0)


def reach(problem: Problem, tau: float, unblocked: float = 1.0) -> float:
    """The length of the longest paths that matter, if none decays more slowly than with `tau`.

    The less likely the keypoints are to complete at all, the longer a path may be and still count.
    That is also so if a barrier leaves only the share `unblocked` of their direct paths.
    """
    lifetimes = NEGLIGIBLE - math.log(problem.partners.usual_strength)
    extent = math.hypot(*np.ptp(problem.positions, axis=0))
    detour = -tau * math.log(max(unblocked, math.exp(-HOPELESS)))
    return min(lifetimes * tau, NEGLIGIBLE * tau + extent) + detour + 4 * problem.position_sd + 1


def within_reach(problem: Problem, tau: float) -> Problem:
    """The problem without the keypoints that are too far off the image for walks of decay length `tau`."""
    sides = problem.sources, problem.sinks
    beyond = [distances_beyond(states.positions, problem.shape) for states in sides]
    farthest = min(reach(problem, tau), max(*problem.shape, FARTHEST))
    sources, sinks = (states[far <= farthest] for states, far in zip(sides, beyond, strict=True))
    near = replace(problem, sources=sources, sinks=sinks)
    if problem.joins_places and not near.joins_places:
        warnings.warn(
            f"Nothing completes: the other keypoints lie more than {farthest:.0f} px outside the image, "
            f"of shape {problem.shape}.",
            RuntimeWarning,
            stacklevel=3,
        )
    return near


def borders(problem: Problem) -> np.ndarray:
    """The pixels to add, over (before or after, axis), so that the canvas holds every keypoint's blob."""
    positions, sd, side = problem.positions, problem.position_sd, max(problem.shape)
    beyond = np.array([-0.5 - positions.min(0), positions.max(0) + 0.5 - problem.shape])
    cut = beyond > -max(WHOLE_BLOB * sd, 0.5 + sd)  # A narrow blob is shared with the next pixel.
    room = min(4 * sd + 2 + problem.tau / 2, max(side, FARTHEST))  # for paths to bulge on their way outside
    added = np.where(beyond > 0, np.ceil((beyond + room) / GRID) * GRID, math.ceil(min(4 * sd + 2, side)))
    return (added * cut).astype(int)


def run_on_canvas(
    solver: Method, problem: Problem, added: np.ndarray, progress: Progress
) -> list[np.ndarray]:
    """The three fields on the image, solved with `added` borders, in the planes that the problem asks for."""
    window: tuple[slice, ...] = np.s_[:, :]
    if added.any():
        shape, (before, after) = problem.shape, added
        window = tuple(map(slice, before, before + shape))
        widths = [(0, 0), *zip(before.tolist(), after.tolist(), strict=True)]
        sources, sinks = (
            replace(s, positions=s.positions + before) for s in (problem.sources, problem.sinks)
        )
        decay = problem.decay and replace(problem.decay, values=np.pad(problem.decay.values, widths, "edge"))
        canvas = tuple((before + shape + after).tolist())
        problem = replace(problem, shape=canvas, sources=sources, sinks=sinks, decay=decay)
        solver = solver.padded(widths)
    solver = solver.fixed_for(problem)
    checks.require_memory(
        solver.bytes_needed(problem),
        f"Solving shape {problem.shape} with {problem.orientations} orientations",
        "Use a smaller shape, fewer orientations, volumes=False for only the sums over θ, or tile=1024.",
    )
    fields = (field[:, *window] for field in solver.run(problem, progress))
    summed = (
        field if problem.volumes or len(field) == 1 else field.sum(0, keepdims=True) for field in fields
    )
    return list(map(np.ascontiguousarray, summed))
