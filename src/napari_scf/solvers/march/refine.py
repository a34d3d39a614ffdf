"""Solve rare turns again, more finely.

Such a turn rests on the steep tails of the fields. Too few headings make it too faint, and on a short
gap whole pixels make it too bright. So the places where contours show get a finer grid of their own.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.keypoints import States
from ...core.tasks import Progress, part
from ..common.blobs import SAMPLED, Window
from ..method import Problem
from .blobs import blob_radius
from .headings import headings_for, turn_step

# A pixel is fine enough, for an error of about 5%, where a bend of n standard deviations
# over L pixels has n^(10/3) / L below this. Sideways bending counts SIDEWAYS times.
RESOLVED, SIDEWAYS = 5, 3
RARE = 3  # standard deviations. A lesser bend is right on any gap.
MOST_ZOOM = 6
MOST_PIXELS = 1024**2  # in a finer grid
PIXELS_EACH = 200**2  # and for each source in it. A contour that needs more is long enough as it is.
SHOWN = 1e-3  # share of the brightest completion


def finer_grid(problem: Problem, headings: int) -> tuple[int, int] | None:
    """The pixels to a pixel's side, and the headings, that the turns need, if a first solve has too few."""
    partners = problem.partners
    if problem.corners or partners.rarest_turn[0] < RARE:
        return None
    squares = partners.turning + partners.skewing
    needs = squares ** (2 / 3) * (partners.turning + SIDEWAYS * partners.skewing) / partners.lengths
    zoom = math.ceil(np.vdot(needs, partners.strengths) / partners.strengths.sum() / RESOLVED)
    needed = headings_for(turn_step(problem))
    return (min(zoom, MOST_ZOOM), max(needed, headings)) if zoom > 1 or needed > headings else None


def refine(
    completion: np.ndarray, problem: Problem, zoom: int, first: Callable, finer: Callable, progress: Progress
) -> None:
    """Correct each contour of the completion that `first` found, by `finer` on `zoom` times the pixels."""
    from scipy import ndimage  # Slow to import, and seldom needed.

    total = completion.sum(0)
    shown = ndimage.maximum_filter(total > SHOWN * total.max(), 2 * blob_radius(problem) + 3)
    contours, count = ndimage.label(shown)
    for label, window in enumerate(ndimage.find_objects(contours), 1):
        own, alone = contours[window] == label, _enlarged(problem, window, 1)
        if not alone.joins_places:
            continue
        pixels = min(PIXELS_EACH * len(alone.sources), MOST_PIXELS)
        times = max(min(zoom, math.isqrt(pixels // own.size)), 1)
        start, middle, stop = (label - np.array([1, 0.8, 0])) / count
        # Only the difference counts, since faint contours from keypoints elsewhere may pass here too.
        rest = completion[:, *window] - first(alone, part(progress, start, middle))[2]
        fine = finer(_enlarged(problem, window, times), part(progress, middle, stop))[2]
        centres = fine[:, times // 2 :: times, times // 2 :: times] * np.float32(times**2)
        np.copyto(completion[:, *window], rest * (rest >= np.finfo(np.float32).tiny) + centres, where=own)


def _enlarged(problem: Problem, window: Window, zoom: int) -> Problem:
    """A part of the problem. The walk has no scale of its own, so the contours are the same."""
    start, stop = np.array([(side.start, side.stop) for side in window]).T

    def within(states: States) -> States:
        states = states[((states.positions >= start - 0.5) & (states.positions <= stop - 0.5)).all(1)]
        return replace(states, positions=zoom * (states.positions - start) + zoom // 2)

    decay = problem.decay and replace(
        problem.decay, values=problem.decay.values[:, *window].repeat(zoom, 1).repeat(zoom, 2) / zoom
    )
    return replace(
        problem,
        shape=tuple((zoom * (stop - start)).tolist()),
        sources=within(problem.sources),
        sinks=within(problem.sinks),
        sigma2=problem.sigma2 / zoom,
        tau=problem.tau * zoom,
        position_sd=max(problem.position_sd, SAMPLED * (zoom > 1)) * zoom,
        decay=decay,
    )
