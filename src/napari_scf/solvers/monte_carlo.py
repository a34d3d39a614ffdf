"""Random walks, one at a time: the method of Williams and Jacobs (1995), and Hu's check of equation 6."""

import math
from dataclasses import dataclass

import numpy as np

from ..tasks import Progress
from .common.blobs import blob_radius, whole
from .common.tally import Tally, groups, mirrored, normalised, short_length
from .method import Problem, option
from .stepping.lattice import Lattice
from .stepping.scheme import TRAPPED, longest_stay, rules_for
from .stepping.walks import ContinuousWalks, LatticeWalks, Visits

BATCH = 1000  # walks between reports of progress
LIFETIMES = 25  # A walk ends after so many τ, when it weighs 1e-11.


@dataclass(frozen=True)
class MonteCarlo(Lattice):
    """Simulate walks, and count the path length in each pixel and heading.

    Walks are not killed at random: they lose weight as they go, which keeps distant pixels sampled.

    Parameters
    ----------
    step, steps, bending, alpha, beta, sharpness
        As for `Transition`. Continuous walks use only the first two.
    lattice : bool
        Walk from pixel to pixel with the chances of `Transition`, not continuously.
    walks : int
        The number of walks for each of the source and sink fields, shared among the keypoints.
    seed : int
        The same seed gives the same fields.

    References
    ----------
    Hu (2003), "Stochastic completion field with probabilistic transition", sections 2.1 and 5.1.
    """

    name = "monte-carlo"

    lattice: bool = option(False, "On the lattice", "Walk from pixel to pixel as Hu does, not continuously.")
    walks: int = option(
        200_000, "Walks", "Walks for each field. Four times as many halve the noise.", min=1, max=10**9
    )
    seed: int = option(0, "Seed", "The same seed gives the same fields.", min=0, max=2**31 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.lattice and (self.bending != Lattice.bending or self.alpha or self.beta is not None):
            raise ValueError("bending, alpha and beta apply only to walks on the lattice. Set lattice=True.")

    def bytes_needed(self, problem: Problem) -> float:
        return problem.orientations * (13 * problem.plane_bytes + 60 * problem.orientations)

    def run(self, problem: Problem, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        problem, unit = normalised(problem)
        tally, parts, rng = Tally(problem, unit), list(groups(problem)), np.random.default_rng(self.seed)
        kinds = self._kinds(problem)
        length = kinds[0].length
        wanted = min(LIFETIMES * problem.tau / length + 2, self.most_terms)
        trapped = longest_stay(math.hypot(*problem.shape) / length) if self.steps is None else math.inf
        terms = math.ceil(min(wanted, trapped))
        short = math.ceil(min(short_length(problem) / length, terms))
        counts = [max(sum(len(group[side]) for group in parts), 1) for side in range(len(kinds))]
        late = np.zeros((len(kinds), problem.orientations, *problem.shape))
        done = 0.0
        for group in parts:
            window = group.window(short * math.ceil(length) + blob_radius(problem), problem.shape)
            early = np.zeros((*late.shape[:2], *(side.stop - side.start for side in window)))
            for side, (kind, states) in enumerate(zip(kinds, (group.sources, group.sinks), strict=False)):
                visits = Visits(early[side], window[0].start, window[1].start, short, late[side])
                walks = math.ceil(self.walks / counts[side])
                for index in range(len(states)):
                    for first in range(0, walks, BATCH):
                        batch = min(BATCH, walks - first)
                        if (
                            kind.walk(states[index : index + 1], batch, 1 / walks, terms, visits, rng)
                            >= trapped
                        ):
                            raise ValueError(TRAPPED)
                        done += batch / walks
                        progress(min(done / sum(counts), 1))
            tally.add(window, list(early), group.completes)
        tally.add(whole(problem), list(late), completes=True)
        return tally.fields

    def _kinds(self, problem: Problem) -> list[LatticeWalks] | list[ContinuousWalks]:
        """The walks that leave the sources and, unless those can be mirrored, the walks from the sinks."""
        if not self.lattice:
            directions = [1] if mirrored(problem) else [1, -1]
            return [ContinuousWalks(problem, self.step, way) for way in directions]
        return [LatticeWalks(problem, rule) for rule in rules_for(problem, self.rule(problem))]
