"""What the methods that step through time have in common.

The first few steps are taken apart for each place that is both a source and a sink, in a small
window. That splits the fields into a short and a long term, as in equation 3.1 of Williams et al.,
and lets the completion leave out just the product of each place's own short terms.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..tasks import Progress, part
from .blobs import REACH, Window, add_blobs, surroundings
from .density import EMPTY, Density, Rule, longest_walk
from .method import Method, Problem
from .tally import Group, Tally, groups, mirrored, short_length

CHECK_EVERY = 16  # steps between looks at how many walkers are left
SHORT_SHARE = 0.2  # of the progress


def whole(problem: Problem) -> Window:
    """The window that is the whole image."""
    return slice(0, problem.shape[0]), slice(0, problem.shape[1])


def normalised(problem: Problem) -> tuple[Problem, float]:
    """The problem with its largest weight made 1, so that "too small to matter" is relative, and that weight."""
    unit = float(np.max(np.r_[problem.sources.weights, problem.sinks.weights])) or 1.0
    sources, sinks = (replace(side, weights=side.weights / unit) for side in (problem.sources, problem.sinks))
    return replace(problem, sources=sources, sinks=sinks), unit


class Stepping(Method):
    """A method that applies one local rule again and again, and sums the densities."""

    @abstractmethod
    def rule(self, problem: Problem) -> Rule:
        """One time step on the image's own grid."""

    def short_steps(self, problem: Problem, rule: Rule) -> int:
        """The length of the short term."""
        return math.ceil(short_length(problem) / rule.length)

    def most_terms(self) -> float:
        """How many densities to sum at most, the first included."""
        return math.inf

    def density(self, window: Window, rule: Rule, backward: bool, threads: int) -> Density:
        """An empty density to step."""
        return Density(window, rule, backward, threads)

    def bytes_needed(self, problem: Problem) -> float:
        rows, cols = problem.shape
        m = problem.orientations
        return m * (3 * problem.plane_bytes + 8 * 4 * (rows + 8) * (cols + 4) + 40 * m)

    def run(self, problem: Problem, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        problem, unit = normalised(problem)
        rule, tally, parts = self.rule(problem), Tally(problem, unit), list(groups(problem))
        apart = not all(group.completes for group in parts)
        short = int(min(self.short_steps(problem, rule), self.most_terms())) if apart else 0
        directions = (False,) if mirrored(problem) else (False, True)
        densities = [self.density(whole(problem), rule, back, problem.threads) for back in directions]
        for index, group in enumerate(parts):
            report = part(progress, *SHORT_SHARE * np.array([index, index + 1]) / len(parts))
            self._short_term(group, short, problem, densities, tally, report)
        stops = np.linspace(SHORT_SHARE, 1, len(densities) + 1)
        totals = [
            self.long_term(density, short, problem, part(progress, *stops[index : index + 2]))
            for index, density in enumerate(densities)
        ]
        tally.add(whole(problem), totals, completes=True)
        return tally.fields

    def _short_term(
        self,
        group: Group,
        steps: int,
        problem: Problem,
        later: list[Density],
        tally: Tally,
        progress: Progress,
    ) -> None:
        """Take a group's first steps, tally them, and hand its walkers on to `later`."""
        progress(0)
        if steps == 0:
            for states, density in zip((group.sources, group.sinks), later, strict=False):
                add_blobs(density.values, density.window, states, problem)
            return
        rule = later[0].rule
        radius = steps * rule.length + REACH * math.hypot(problem.position_sd, math.sqrt(steps) / 2) + 1
        window = surroundings(np.r_[group.sources.positions, group.sinks.positions], radius, problem.shape)
        early = [self.density(window, rule, density.backward, problem.threads) for density in later]
        for states, density in zip((group.sources, group.sinks), early, strict=False):
            add_blobs(density.values, window, states, problem)
        for step in range(steps):
            for density in early:
                density.step()
            progress(step / steps)
            if step % CHECK_EVERY == CHECK_EVERY - 1 and not any(density.cells.any() for density in early):
                break
        tally.add(window, [density.total for density in early], group.completes)
        for density, rest in zip(later, early, strict=True):
            density.values[:, *window] += rest.values

    def long_term(self, density: Density, done: int, problem: Problem, progress: Progress) -> np.ndarray:
        """The sum of the densities from step `done` on."""
        for _ in self.history(density, done, problem, progress):
            pass
        return density.total

    def history(self, density: Density, done: int, problem: Problem, progress: Progress) -> Iterator[Density]:
        """Yield the density before each step from `done` on, until too few walkers are left to matter.

        However few they are, they first get the time to cross the image: a completion can rest on
        one walker in a billion.
        """
        stride = density.rule.length / 2**density.level
        crossing = math.hypot(*density.shape) / stride
        last = int(min(self.most_terms(), longest_walk(density.shape, stride)))
        left = first = density.mass()
        for step in range(done, last):
            if (step - done) % CHECK_EVERY == 0:
                left = density.mass()
                if left <= (EMPTY * first if step > crossing else 0):
                    return
            yield density
            density.step()
            progress(1 - (1 - step / last) ** 8 if last > 4 * crossing else step / last)

    def on_image(self, density: Density, problem: Problem) -> np.ndarray:
        """A density from `history`, summed over θ, on the image's grid."""
        return density.values.sum(0)
