"""`March`: put the steps together."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from numba.extending import is_jitted

from ...core.tasks import Progress, part
from ..method import Method, Problem, Volumes, option
from .corners import PLANES, add_corners
from .depth import DEEPEST, deep_enough, guessed_depth
from .extrapolation import HISTORY
from .gather import gather
from .headings import FEWEST, GRAIN, fan, inner_headings
from .loops import COARSE_HEADINGS, loops_may_show, remove_loops
from .refine import MOST_PIXELS, finer_grid, refine
from .settle import SLOW, contraction, settle
from .spots import find_spots, settle_spots, spot_passes, spot_width, square_side
from .sweep import STRIP, new_field, sweep

FASTEST_TURNING = 2.0  # rad²/px. Past this, a walk forgets its heading within one pixel.
SHORTEST_TAU = 1e-3  # px. Below this, a walk ends in the pixel where it starts.


@dataclass(frozen=True)
class March(Method):
    """The steady state of the walk, marched across the image. It is the most exact and the fastest.

    Parameters
    ----------
    headings : int, optional
        Number of headings used inside, rounded up to a multiple of 12. By default it follows from σ², τ
        and the turns that the keypoints need. More are slower, and resolve narrower beams. Rare turns are
        solved again with as many as they need.
    draft : bool
        Whether to solve only once, which can be several times as fast. A place may then complete with itself
        by a loop, and a rare turn on a short gap may be several times too bright or too faint.
    """

    name: ClassVar[str] = "march"
    steerable: ClassVar[bool] = True

    headings: int | None = option(
        None, "Inner headings", "Headings used inside. More resolve narrower beams.", min=FEWEST, max=1440
    )
    draft: bool = option(False, "Draft", "Quicker where walks loop or turns are rare, and less exact there.")

    def _headings(self, problem: Problem) -> int:
        return GRAIN * math.ceil(self.headings / GRAIN) if self.headings else inner_headings(problem)

    def fixed_for(self, problem: Problem) -> "March":
        return self if self.headings else replace(self, headings=self._headings(_resolvable(problem)))

    def bytes_needed(self, problem: Problem) -> float:
        problem = _resolvable(problem)
        headings = self._headings(problem)
        rows = len(fan(headings))
        planes = 8 + 4 * rows / STRIP
        planes += 5 * sum(len(maps.values) for maps in (problem.decay, problem.starts) if maps is not None)
        planes += 6 * PLANES * (problem.corners > 0)
        planes += 4 * (2 * HISTORY + 3) * (contraction(problem) > SLOW)
        looped, finer = (
            (False, None) if self.draft else (loops_may_show(problem), finer_grid(problem, headings))
        )
        planes *= 1 if problem.symmetric and not looped else 2
        planes += 3 * (problem.orientations if problem.volumes else 1) * (1 + looped)
        rooms = 16 * STRIP * rows * max(problem.shape) * min(problem.threads, max(problem.shape) / STRIP + 1)
        states = len(problem.sources) + len(problem.sinks)
        spots = rows * min(8 * states * spot_width(problem), 8 * problem.plane_bytes)
        spots += 16 * states * square_side(problem) ** 2 * (spot_passes(problem) > 0)
        pixels = math.prod(problem.shape)
        again = min(finer[0] ** 2 * pixels, max(MOST_PIXELS, pixels)) if finer else 0
        return 4 * planes * (pixels + again) + rooms + spots

    def run(self, problem: Problem, progress: Progress) -> Volumes:
        if not is_jitted(sweep):
            raise ValueError("The march method runs only compiled. Unset NUMBA_DISABLE_JIT.")
        first = self.fixed_for(problem)
        if self.draft:
            return first._with_corners(problem, progress)
        headings = first._headings(problem)
        if finer_grid(problem, headings) is None:
            return first._without_loops(problem, progress)

        def solved(piece: Problem, inner: int, share: Progress) -> np.ndarray:
            return March(inner)._without_loops(piece, share)[2]

        fields = first._without_loops(problem, part(progress, 0, 0.5))
        refine(fields[2], problem, headings, solved, part(progress, 0.5, 1))
        return fields

    def _without_loops(self, problem: Problem, progress: Progress) -> Volumes:
        if not loops_may_show(problem):
            return self._with_corners(problem, progress)
        fields = self._with_corners(problem, part(progress, 0, 0.5))
        coarse = March(COARSE_HEADINGS)._with_corners
        remove_loops(fields[2], problem, self._with_corners, coarse, part(progress, 0.5, 1))
        return fields

    def _with_corners(self, problem: Problem, progress: Progress) -> Volumes:
        march = partial(self._march, completes=problem.joins_places or problem.starts is not None)
        if not problem.corners:
            return march(problem, progress)
        problem = add_corners(problem, march, part(progress, 0, 0.7))
        return march(problem, part(progress, 0.7, 1))

    def _march(self, problem: Problem, progress: Progress, completes: bool) -> Volumes:
        lifetime = problem.tau
        problem = _resolvable(problem)
        headings = self._headings(problem)
        spots, width = find_spots(problem, headings), spot_width(problem)
        ways = [False] if problem.symmetric else [False, True]

        def solved(depth: float) -> Volumes:
            made = [new_field(problem, way, headings, spots, width, depth) for way in ways]
            settle([field for field, _ in made], problem, part(progress, 0, 0.7))
            fields = [settle_spots(field, problem) for field, _ in made]
            source, sink = (unit * lifetime / problem.tau for _, unit in (made[0], made[-1]))
            scales = np.array([source, sink, source * sink * headings / (2 * np.pi) * completes])
            return gather(fields[0], fields[-1], problem, headings, scales, part(progress, 0.7, 1))

        depth = guessed_depth(problem)
        volumes = solved(depth)
        if deep_enough(depth, volumes, problem, headings):
            return volumes
        del volumes  # Make room for the next.
        return solved(DEEPEST)


def _resolvable(problem: Problem) -> Problem:
    """The problem itself or, if it plays out within a pixel, a slower one with the same fields.

    The walks' mean square displacement and their mean heading are kept. Their number is not, so
    the fields must be scaled by the ratio of the two τ.
    """
    sigma2, tau, angle_sd = problem.sigma2, problem.tau, problem.angle_sd
    if sigma2 > FASTEST_TURNING:
        square = tau / (1 / tau + sigma2 / 2)  # half the mean square displacement
        sigma2 = FASTEST_TURNING
        tau = square * sigma2 / 4 + math.hypot(square * sigma2 / 4, math.sqrt(square))
    tau = max(tau, SHORTEST_TAU)
    if (sigma2, tau) == (problem.sigma2, problem.tau):
        return problem
    forgotten = math.log1p(problem.sigma2 * problem.tau / 2) - math.log1p(sigma2 * tau / 2)
    angle_sd = math.hypot(angle_sd, math.degrees(math.sqrt(2 * max(forgotten, 0))))
    decay = problem.decay and replace(problem.decay, values=problem.decay.values * (problem.tau / tau))
    return replace(problem, sigma2=sigma2, tau=tau, angle_sd=angle_sd, decay=decay)
