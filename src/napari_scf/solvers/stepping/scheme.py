"""What the methods that step through time have in common.

The first few steps are taken apart for each place that is both a source and a sink, in a small
window. That splits the fields into a short and a long term, as in equation 3.1 of Williams et al.,
and lets the completion leave out just the product of each place's own short terms.
"""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.tasks import Progress, part, thread_map
from ..common.blobs import Window, add_blobs, blob_radius, whole
from ..common.sums import FieldSums, Group, groups, mirrored, normalised, short_length
from ..method import Method, Problem, Volumes
from .density import Density, Rule

EMPTY = 1e-5  # share of the walkers that is not worth following, once they could have crossed the image
CHECK_EVERY = 16  # steps between looks at how many walkers are left
SPREAD = 2  # px per √step: four standard deviations of the blurriest rule
SMALL_WINDOW = 32  # px travelled; up to this each thread takes a window, and beyond it they share one
SHORT_SHARE = 0.2  # of the progress
TRAPPED = "The walkers neither decay nor leave the image. Use a smaller tau, or set the number of steps."


def longest_stay(crossing: float) -> int:
    """The steps after which even walkers that forget their heading at once have left the image."""
    return math.ceil(1000 + 20 * crossing**2)


def rules_for(problem: Problem, rule: Rule) -> list[Rule]:
    """The rule of the source field and, unless that can be mirrored, the rule of the sink field."""
    return [rule] if mirrored(problem) and rule.even_handed else [rule, rule.backward]


class Stepping(Method):
    """A method that applies one local rule again and again, and sums the densities."""

    @abstractmethod
    def rule(self, problem: Problem) -> Rule:
        """One time step on the image's own grid."""

    def short_steps(self, problem: Problem, rule: Rule) -> int:
        """The length of the short term."""
        return math.ceil(short_length(problem) / rule.length)

    @property
    def most_terms(self) -> float:
        """How many densities to sum at most, the first included."""
        return math.inf

    def density(self, window: Window, rule: Rule, problem: Problem) -> Density:
        """An empty density to step."""
        return Density(window, rule, problem.threads)

    def bytes_needed(self, problem: Problem) -> float:
        rows, cols = problem.shape
        m = problem.orientations
        # Each direction has a density and a total, on the whole image and in a window as large.
        densities = 4 if mirrored(problem) else 8
        return m * (3 * problem.plane_bytes + densities * 4 * (rows + 8) * (cols + 4) + 60 * m)

    def run(self, problem: Problem, progress: Progress) -> Volumes:
        problem, unit = normalised(problem)
        rules, running = rules_for(problem, self.rule(problem)), FieldSums(problem, unit)
        densities = [self.density(whole(problem), rule, problem) for rule in rules]
        done = self._short_term(densities, problem, running, part(progress, 0, SHORT_SHARE))
        stops = itertools.pairwise(np.linspace(SHORT_SHARE, 1, len(densities) + 1))
        totals = [
            self.long_term(density, done, problem, part(progress, *stop))
            for density, stop in zip(densities, stops, strict=True)
        ]
        running.add(whole(problem), totals, completes=True)
        return running.fields

    def _short_term(
        self, densities: list[Density], problem: Problem, running: FieldSums, progress: Progress
    ) -> int:
        """Sum each group's first steps, and hand its walkers to `densities`. Returns the steps taken."""
        rules, parts = [density.rule for density in densities], list(groups(problem))
        steps = int(min(self.short_steps(problem, rules[0]), self.most_terms))
        if all(group.completes for group in parts):
            steps = 0
        together = problem.threads if steps * rules[0].length <= SMALL_WINDOW else 1
        for first in range(0, len(parts), together):
            batch = parts[first : first + together]
            threads = problem.threads if len(batch) > 1 else 1
            inner = replace(problem, threads=problem.threads // threads)
            report = partial(progress, first / len(parts))
            set_out = partial(self._set_out, steps, rules, inner, report)
            for group, early in zip(batch, thread_map(set_out, batch, threads), strict=True):
                if steps:
                    running.add(early[0].window, [density.total for density in early], group.completes)
                for density, walkers in zip(densities, early, strict=True):
                    density.values[:, *walkers.window] += walkers.values
        return steps

    def _set_out(
        self, steps: int, rules: list[Rule], problem: Problem, report: Callable[[], None], group: Group
    ) -> list[Density]:
        """The group's walkers for each rule after `steps` steps, in a window that holds them."""
        # The walkers spread from step to step, so the early steps can skip the outer rows.
        taken = np.arange(steps + 1)
        radii = np.ceil(taken * round(rules[0].length) + np.hypot(blob_radius(problem), SPREAD * taken**0.5))
        start, window = (group.window(radius, problem.shape) for radius in radii[[0, -1]])
        top, bottom = start[0].start - window[0].start, start[0].stop - window[0].start
        densities = [self.density(window, rule, problem) for rule in rules]
        for states, density in zip((group.sources, group.sinks), densities, strict=False):
            add_blobs(density.values, window, states, problem)
            for grown in (radii[1:] - radii[0]).astype(int).tolist():
                report()
                density.step(slice(max(top - grown, 0), bottom + grown))
        return densities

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
        crossing = math.hypot(*density.shape) * 2**density.level / density.rule.length
        left = first = density.mass()
        for step in itertools.count(done):
            if (step - done) % CHECK_EVERY == CHECK_EVERY - 1:
                left = min(density.mass(), left)
            if step >= self.most_terms or left <= (EMPTY * first if step > crossing else 0):
                return
            if step - done > longest_stay(crossing) and self.most_terms == math.inf:
                raise ValueError(TRAPPED)
            yield density
            density.step()
            emptied = math.log(first / left) / -math.log(EMPTY)
            progress(max(step / self.most_terms, (min(step / crossing, 1) + min(emptied, 1)) / 2))

    def on_image(self, density: Density, problem: Problem) -> np.ndarray:
        """A density from `history`, summed over θ, on the image's grid."""
        return density.values.sum(0)
