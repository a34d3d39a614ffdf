"""Random walks, one at a time: the method of Williams and Jacobs (1995), and Hu's check of equation 6."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.keypoints import States
from ..core.tasks import Progress
from .common.blobs import blob_radius, whole
from .common.headings import FEWEST_PLANES, rebinned, refined
from .common.sums import FieldSums, groups, mirrored, normalised, short_length
from .method import Problem, Volumes, option
from .stepping.lattice import Lattice
from .stepping.scheme import TRAPPED, longest_stay, rules_for
from .stepping.walks import ContinuousWalks, LatticeWalks, Visits, Walks

BATCH = 1000  # walks between reports of progress
LIFETIMES = 25  # A walk ends after so many τ, when it weighs 1e-11.
THINNING = 0.5  # If a field falls by exp(0.5) across a bin, the product of two bins is 2% too high.
FINEST = 4  # times FEWEST_PLANES. No walk that is drawn makes a turn that needs more.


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
        planes = self._counted(problem).orientations
        return planes * (13 * problem.plane_bytes + 60 * planes)

    def _counted(self, problem: Problem) -> Problem:
        """The problem with planes so fine that the two fields may be multiplied bin by bin."""
        if self.lattice:  # Its planes define the walk.
            return problem
        needed = 2 * np.pi * problem.partners.rarest_turn[1] / THINNING
        return refined(problem, FEWEST_PLANES * int(np.clip(math.ceil(needed / FEWEST_PLANES), 1, FINEST)))

    def run(self, problem: Problem, progress: Progress) -> Volumes:
        planes = problem.orientations
        problem, unit = normalised(self._counted(problem))
        running, parts, rng = (
            FieldSums(problem, unit),
            list(groups(problem)),
            np.random.default_rng(self.seed),
        )
        kinds = self._kinds(problem)
        sides = [(group.sources, group.sinks)[: len(kinds)] for group in parts]
        counts = [sum(map(len, side)) for side in zip(*sides, strict=True)]
        short = math.ceil(short_length(problem) / kinds[0].length)
        radius = short * math.ceil(kinds[0].length) + blob_radius(problem)
        late, done = np.zeros((len(kinds), problem.orientations, *problem.shape)), 0.0
        for group, states in zip(parts, sides, strict=True):
            rows, cols = window = group.window(radius, problem.shape)
            early = np.zeros(late[:, :, rows, cols].shape)
            for side, kind in enumerate(kinds):
                visits = Visits(early[side], rows.start, cols.start, short, late[side])
                for share in self._walk(kind, states[side], counts[side], visits, rng):
                    done += share / sum(counts)
                    progress(min(done, 1))
            running.add(window, list(early), group.completes)
        running.add(whole(problem), list(late), completes=True)
        return rebinned(running.fields, planes)

    def _walk(
        self, kind: Walks, states: States, sharing: int, visits: Visits, rng: np.random.Generator
    ) -> Iterator[float]:
        """Walk from states that are among `sharing` in all. Yields each batch's share of a state."""
        problem = kind.problem
        trapped = longest_stay(math.hypot(*problem.shape) / kind.length) if self.steps is None else math.inf
        terms = math.ceil(min(LIFETIMES * problem.tau / kind.length + 2, self.most_terms, trapped))
        for index in range(len(states)):
            walks = math.ceil(self.walks / sharing)
            for first in range(0, walks, BATCH):
                batch = min(BATCH, walks - first)
                if kind.walk(states[index : index + 1], batch, 1 / walks, terms, visits, rng) >= trapped:
                    raise ValueError(TRAPPED)
                yield batch / walks

    def _kinds(self, problem: Problem) -> list[Walks]:
        """The walks that leave the sources and, unless those can be mirrored, the walks from the sinks."""
        if not self.lattice:
            directions = [1] if mirrored(problem) else [1, -1]
            return [ContinuousWalks(problem, self.step, way) for way in directions]
        return [LatticeWalks(problem, rule) for rule in rules_for(problem, self.rule(problem))]
