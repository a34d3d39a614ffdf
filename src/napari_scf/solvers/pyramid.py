"""The linear-time resolution pyramid of Williams et al. (1999)."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..core.compiled import compiled
from ..core.tasks import Progress, part
from .common.threads import spread, useful_threads
from .isotropic import Isotropic
from .method import Problem, option
from .stepping.density import Density, Rule

PAPER_TOLERANCE = 0.005  # 18 steps per level
NARROWEST = 8  # cells; on a coarser grid the border would be too far from where it belongs


@cache
def steps_for(tolerance: float, size: int = 256) -> int:
    """Theorem 4.1: the steps after which reduction loses less than `tolerance`, relative and in L².

    Examples
    --------
    >>> steps_for(0.01)
    16
    """
    waves = np.arange(-size // 2, size // 2)
    gain = (np.cos(2 * np.pi * waves / size) + 3) / 4
    kept = abs(waves) <= size / 4
    for steps in itertools.count(1):
        power = gain ** (2 * steps)
        if power[kept].sum() / power.sum() > math.sqrt(1 - tolerance**2 / 2):
            break
    return steps


@dataclass(frozen=True)
class Pyramid(Isotropic):
    """The isotropic scheme, with Δx and Δt doubled whenever its blur allows.

    Parameters
    ----------
    speed, moonwalk
        As for `Isotropic`. The first level lasts at least `moonwalk` steps.
    steps_per_level : int, optional
        The paper's c. By default it follows from `tolerance`.
    tolerance : float
        The relative error allowed in each reduction, by theorem 4.1.

    References
    ----------
    Williams, Zweck, Wang and Thornber (1999), sections 3 and 4.
    """

    name = "pyramid"

    steps_per_level: int | None = option(
        None,
        "Steps per level",
        "Steps taken before the grid is halved (c). Automatic follows from the tolerance.",
        min=6,
        max=1000,
    )
    tolerance: float = option(
        PAPER_TOLERANCE,
        "Tolerance",
        "Relative error allowed when the grid is halved. Used when steps per level is automatic.",
        min=1e-6,
        max=0.2,
    )

    @property
    def _steps(self) -> int:
        return self.steps_per_level or steps_for(self.tolerance)

    def short_steps(self, problem: Problem, rule: Rule) -> int:
        """By default the whole first level, if a window round each source is less to step than the image."""
        steps = super().short_steps(problem, rule)
        sparse = len(problem.sources) * (2 * self._steps) ** 2 < math.prod(problem.shape)
        return max(steps, self._steps) if self.moonwalk is None and sparse else steps

    def history(self, density: Density, done: int, problem: Problem, progress: Progress) -> Iterator[Density]:
        while min(density.shape) >= 2 * NARROWEST:
            report = part(progress, 1 - 0.25**density.level, 1 - 0.25 ** (density.level + 1))
            for step in range(done, self._steps):
                yield density
                density.step()
                report(step / self._steps)
            length = 2 * density.rule.length  # With Δx doubled too, the moves stay the same in cells.
            rule = replace(density.rule, length=length, turns=self.turns(problem, length, implicit=True))
            density, done = reduced(density, rule), 0
        yield from super().history(density, done, problem, part(progress, 1 - 0.25**density.level, 1))

    def long_term(self, density: Density, done: int, problem: Problem, progress: Progress) -> np.ndarray:
        totals = {0: density.total}
        for current in self.history(density, done, problem, progress):
            totals[current.level] = current.total
        for level in range(max(totals), 0, -1):
            threads = useful_threads(problem.threads, totals[level - 1].size)
            spread(add_projection, problem.orientations, threads, totals[level - 1], totals[level])
        return density.total

    def on_image(self, density: Density, problem: Problem) -> np.ndarray:
        shapes = [problem.shape]
        for _ in range(density.level):
            shapes.append(coarser(shapes[-1]))
        picture = super().on_image(density, problem)[None]
        for shape in reversed(shapes[:-1]):
            coarse, picture = picture, np.zeros((1, *shape), np.float32)
            add_projection(picture, coarse, 0, 1)
        return picture[0]


def coarser(shape: tuple[int, ...]) -> tuple[int, int]:
    """Every second row and column, and one past an even side, so that projection has both neighbours."""
    return shape[0] // 2 + 1, shape[1] // 2 + 1


def reduced(fine: Density, rule: Rule) -> Density:
    """The density on the next level, where it follows `rule`."""
    rows, cols = coarser(fine.shape)
    coarse = Density((slice(0, rows), slice(0, cols)), rule, fine.threads, fine.level + 1)
    samples = fine.values[:, ::2, ::2]
    coarse.values[:, : samples.shape[1], : samples.shape[2]] = samples
    return coarse


@compiled(fastmath=True)
def add_projection(fine: np.ndarray, coarse: np.ndarray, low: int, high: int) -> None:
    """Add the linear interpolation of coarse planes `low` to `high` to the fine ones."""
    rows, cols = fine.shape[1:]
    line = np.empty(coarse.shape[2], np.float32)
    half = np.float32(0.5)
    for k in range(low, high):
        for row in range(rows):
            above, below, out = coarse[k, row // 2], coarse[k, (row + 1) // 2], fine[k, row]
            for i in range(len(line)):
                line[i] = half * (above[i] + below[i])
            for i in range(cols // 2):
                out[2 * i] += line[i]
                out[2 * i + 1] += half * (line[i] + line[i + 1])
            if cols % 2:
                out[cols - 1] += line[cols // 2]
