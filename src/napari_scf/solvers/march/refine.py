"""Solve rare turns again, more finely.

Such a turn rests on the steep tails of the fields. Too few headings make it too faint, and on a short
gap whole pixels make it too bright. So the places where contours show get a finer grid of their own.
Each is judged beside its own surroundings, so that a bright contour elsewhere changes nothing.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.keypoints import States
from ...core.tasks import Progress, part
from ..common.blobs import SAMPLED, Window, surroundings
from ..method import Problem
from ..partners import HOPELESS, VISIBLE
from .blobs import blob_radius
from .headings import headings_for, inner_headings, turn_step

# A pixel is fine enough, for an error of about 5%, where a bend of n standard deviations
# over L pixels has n^(10/3) / L below this. Sideways bending counts SIDEWAYS times.
RESOLVED, SIDEWAYS = 5, 3
RARE = 3  # standard deviations. A lesser bend is right on any gap.
MOST_ZOOM = 6
MOST_PIXELS = 1024**2  # in a finer grid
PIXELS_EACH = 200**2  # and for each source in it. A contour that needs more is long enough as it is.
SHOWN = 1e-3  # share of the brightest completion, or of an outshone turn in its own surroundings


def finer_grid(problem: Problem, headings: int) -> tuple[int, int] | None:
    """The pixels to a pixel's side, and the headings, that the turns need, if a first solve has too few."""
    return _grid_for_brightest(problem, headings) or (
        (MOST_ZOOM, headings) if len(_outshone(problem)) else None
    )


def _grid_for_brightest(problem: Problem, headings: int) -> tuple[int, int] | None:
    partners = problem.partners
    if problem.corners or partners.rarest_turn[0] < RARE:
        return None
    squares = partners.turning + partners.skewing
    needs = squares ** (2 / 3) * (partners.turning + SIDEWAYS * partners.skewing) / partners.lengths
    zoom = math.ceil(np.vdot(needs, partners.strengths) / partners.strengths.sum() / RESOLVED)
    needed = headings_for(turn_step(problem))
    return (min(zoom, MOST_ZOOM), max(needed, headings)) if zoom > 1 or needed > headings else None


def _outshone(problem: Problem) -> np.ndarray:
    """Over (turn, end, axis): rare turns that are faint in the whole, yet the best that their ends have."""
    partners, margin = problem.partners, math.exp(-VISIBLE)
    if problem.corners or not partners.strengths.size:
        return np.empty((0, 2, 2))
    best = np.arange(len(partners.strengths)), partners.strengths.argmax(1)
    strengths, squares = partners.strengths[best], partners.turning[best] + partners.skewing[best]
    rare = (squares >= RARE**2) & (strengths > math.exp(-HOPELESS)) & (strengths < margin * strengths.max())
    if not rare.any():
        return np.empty((0, 2, 2))
    ends = partners.pairs.starts + partners.pairs.steps[best][:, None] * [[0], [1]]
    places = np.unique(ends.round(3) @ [1, 1j], return_inverse=True)[1].reshape(-1, 2)
    strongest = np.zeros(places.max() + 1)
    np.maximum.at(strongest, places, strengths[:, None])
    return ends[rare & (strengths >= margin * strongest[places].max(1))]


def refine(
    completion: np.ndarray, problem: Problem, headings: int, solved: Callable, progress: Progress
) -> None:
    """Correct each contour of a completion that was `solved` with these headings, on the grid it needs."""
    from scipy import ndimage  # Slow to import, and seldom needed.

    total, radius = completion.sum(0), blob_radius(problem)
    shown = total > SHOWN * total.max()
    for ends in _outshone(problem):
        near = surroundings(ends, math.dist(*ends) + radius, problem.shape)
        peak = max(total[surroundings(end[None], radius, problem.shape)].max(initial=0) for end in ends)
        shown[near] |= total[near] > SHOWN * peak
    contours, count = ndimage.label(ndimage.maximum_filter(shown, 2 * radius + 3))
    for label, window in enumerate(ndimage.find_objects(contours), 1):
        own, alone = contours[window] == label, _enlarged(problem, window, 1)
        if not alone.joins_places or (finer := _grid_for_brightest(alone, headings)) is None:
            continue
        pixels = min(PIXELS_EACH * len(alone.sources), MOST_PIXELS)
        times = max(min(finer[0], math.isqrt(pixels // own.size)), 1)
        start, middle, stop = (label - np.array([1, 0.8, 0])) / count
        # Only the difference counts, since faint contours from keypoints elsewhere may pass here too.
        rest = completion[:, *window] - solved(alone, headings, part(progress, start, middle))
        inner = max(finer[1], inner_headings(alone))
        fine = solved(_enlarged(problem, window, times), inner, part(progress, middle, stop))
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
