"""Keep a place from completing with itself by a loop.

``spots`` removes a place's own term where it is largest. Walks that turn freely also come back from afar.
Such loops are long and smooth, so a coarse grid measures them. Faint ones are taken out as measured. A place
with bright ones is solved apart, with only the other places' sinks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...core.keypoints import States
from ...core.tasks import Progress, part
from ..common.blobs import SAMPLED
from ..method import Oriented, Problem, Volumes

TEARDROP = 28  # rad²: the bending, times the length, of the smoothest path back to its start
TRIANGLE = 0.03  # share of the paths with two corners that lead back to their start
NEGLIGIBLE = 2e-3  # share of the completion below which loops are left in
TOLERANCE = 4e-3  # error that taking them out on a coarse grid may leave
COARSE_ERROR = 0.015  # Pixels n times as wide misplace about n² times this share of the loops, up to half.
COARSE_SIDE = 29  # the fewest coarse pixels along the image
COARSE_TURNING = 0.15  # the most rad² in a coarse pixel
COARSE_HEADINGS = 36
WALL = 4  # coarse pixels between two copies of the image, which no blob spans
GROUPS = 24  # With more places than this, distant ones are solved as a group, and do not complete together.
NEIGHBOURS = 3 * GROUPS  # places that are looked at in choosing a group
LEAST_KEPT = 1e-6  # Coarse fields cannot tell a smaller share of a completion from none.
TINY = np.finfo(np.float32).tiny

Solver = Callable[[Problem, Progress], Volumes]  # It keeps the loops.


def loops_may_show(problem: Problem) -> bool:
    """Whether loops matter beside the contours between places, if the border cuts none of them off."""
    partners, sigma2, tau = problem.partners, max(problem.sigma2, 1e-12), problem.tau
    loop = math.exp(-math.sqrt(2 * TEARDROP / max(sigma2 * tau, 1e-9))) + TRIANGLE * problem.corners**2
    share = partners.pairs.own_weight * loop * len(partners.strengths) / (partners.strengths.sum() + 1e-200)
    if share < NEGLIGIBLE or not problem.joins_places or not (places := len(_shared(problem))):
        return False
    reach = min(tau, math.sqrt(2 * tau / sigma2))
    lost_within_groups = (1 / GROUPS - 1 / places) * math.exp(-problem.spacing / reach)
    return share > lost_within_groups


def remove_loops(
    completion: np.ndarray, problem: Problem, solve: Solver, solve_coarse: Solver, progress: Progress
) -> None:
    """Correct a completion in place."""
    groups = _groups(problem)
    loops, contours = np.full(groups.max() + 1, np.inf), 0.0
    shrink = min(max(problem.shape) / COARSE_SIDE, COARSE_TURNING / max(problem.sigma2, 1e-12))
    finest = max(math.sqrt(len(loops) + 1), problem.position_sd)  # A finer grid would save no time.
    # Corners make loops of any size, and a guide or a barrier may be too thin for a coarse grid.
    while shrink > finest and not problem.corners and problem.decay is None:
        whole, own = _coarse_completions(problem, groups, shrink, solve_coarse, part(progress, 0, 0))
        loops = own.sum((1, 2, 3), dtype=float)
        contours = max(completion.sum(dtype=float) - 1.5 * loops.sum(), 0)  # The loops may be underestimated.
        share = loops.sum() / contours if contours else math.inf
        if share <= NEGLIGIBLE:
            return
        if share * min(COARSE_ERROR * shrink**2, 0.5) <= TOLERANCE:
            _dim(completion, own.sum(0), whole)
            return
        shrink = 0.9 * min(shrink, math.sqrt(TOLERANCE / COARSE_ERROR / share))

    sources, sinks, planes = problem.sources, problem.sinks, len(completion)
    mirrored = problem.symmetric and (planes == 1 or planes % 2 == 0)
    brightest, completion[:] = np.argsort(-loops), 0
    for n, group in enumerate(brightest):
        if loops[brightest[n:]].sum() <= NEGLIGIBLE * max(contours, completion.sum(dtype=float)):
            break
        here, others = groups[sources.places] == group, sinks[groups[sinks.places] != group]
        if len(others):
            report = part(progress, n / (len(loops) + 1), (n + 1) / (len(loops) + 1))
            completion += solve(replace(problem, sources=sources[here], sinks=others), report)[2]
        sources, sinks = sources[~here], others if mirrored else sinks
    if mirrored:  # The contours that arrive at those groups are the ones that leave them, reversed.
        completion += np.roll(completion, planes // 2, 0)
    if (rest := replace(problem, sources=sources, sinks=sinks)).joins_places:
        completion += solve(rest, part(progress, len(loops) / (len(loops) + 1), 1))[2]


@dataclass(frozen=True)
class _Copies(Problem):
    spacing: float = 0.0  # as within one copy


def _coarse_completions(
    problem: Problem, groups: np.ndarray, shrink: float, solve: Solver, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The completion of all places, over (θ, row, col), and that of each group alone, over (group, …).

    One solve gives them all, on copies of the image that lie side by side, with walls between them.
    """
    shrink = max(problem.shape) / math.ceil(
        max(problem.shape) / shrink - 1e-9
    )  # for a whole number of pixels
    rows, cols = shape = [max(round(side / shrink), 1) for side in problem.shape]
    copies, tau = groups.max() + 2, problem.tau / shrink

    def copied(states: States) -> States:
        index = np.r_[: len(states), np.flatnonzero(groups[states.places] >= 0)]
        copy = (groups[states.places[index]] + 1) * (np.arange(len(index)) >= len(states))
        states = states[index]
        positions = (states.positions + 0.5) * shape / problem.shape - 0.5 + np.outer(copy, [0, cols + WALL])
        return replace(states, positions=positions, places=2 * states.places + (copy > 0))

    rates = np.full((rows, copies, cols + WALL), 1 / tau, np.float32)
    rates[..., cols:] = np.inf
    coarse = _Copies(
        (rows, rates[0].size),
        copied(problem.sources),
        copied(problem.sinks),
        sigma2=problem.sigma2 * shrink,
        tau=tau,
        orientations=problem.orientations,
        position_sd=max(problem.position_sd / shrink, SAMPLED),
        angle_sd=problem.angle_sd,
        volumes=problem.volumes,
        threads=problem.threads,
        decay=Oriented(rates.reshape(1, rows, -1), 180),
        spacing=problem.spacing / shrink,
    )
    completions = solve(coarse, progress)[2].reshape(-1, *rates.shape)[..., :cols].transpose(2, 0, 1, 3)
    return completions[0], completions[1:]


def _dim(completion: np.ndarray, loops: np.ndarray, whole: np.ndarray) -> None:
    """Take out the share that loops have in the coarse completion, in each plane and in the sum over θ."""
    loops, whole = (np.concatenate([planes, planes.sum(0, keepdims=True)]) for planes in (loops, whole))
    kept = np.maximum(1 - loops / (np.maximum(whole, loops) + TINY), LEAST_KEPT)
    before, after, share = _neighbours(kept.shape[2], completion.shape[2])
    kept = kept.take(before, 2) * (1 - share) + kept.take(after, 2) * share
    before, after, share = _neighbours(kept.shape[1], completion.shape[1])
    slopes, total = np.diff(kept, axis=1, append=kept[:, -1:]), completion.sum(0)
    for plane, values, slope in zip((*completion, total), kept, slopes, strict=True):
        plane *= values[before] + slope[before] * share[:, None]
    factors = total / (completion.sum(0) + TINY)  # So the sum does not depend on the number of planes.
    for plane in completion:
        plane *= factors
        plane *= plane > TINY


def _neighbours(coarse: int, fine: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coarse pixels on either side of each fine one, and the second's share in linear interpolation."""
    before, share = np.divmod(np.clip((np.arange(fine) + 0.5) * coarse / fine - 0.5, 0, coarse - 1), 1)
    return before.astype(int), np.minimum(before + 1, coarse - 1).astype(int), share.astype(np.float32)


def _shared(problem: Problem) -> np.ndarray:
    """The places that have both a source and a sink."""
    return np.intersect1d(problem.sources.places, problem.sinks.places)


def _groups(problem: Problem) -> np.ndarray:
    """Each place's group, or -1 if it cannot loop. It joins the group whose nearest member is farthest."""
    sources, shared = problem.sources, _shared(problem)
    groups = np.full(max(sources.places.max(), problem.sinks.places.max()) + 1, -1)
    groups[shared] = np.minimum(np.arange(len(shared)), GROUPS)
    if len(shared) > GROUPS:
        from scipy.spatial import KDTree  # Slow to import, and not needed for a few keypoints.

        places, first = np.unique(sources.places, return_index=True)
        positions = sources.positions[first[places.searchsorted(shared)]]
        distances, nearest = KDTree(positions).query(positions, min(NEIGHBOURS, len(positions)))
        for index in range(GROUPS, len(shared)):
            clear = np.full(GROUPS + 1, np.inf)
            np.minimum.at(clear, groups[shared[nearest[index]]], distances[index])
            groups[shared[index]] = clear[:GROUPS].argmax()
    return groups
