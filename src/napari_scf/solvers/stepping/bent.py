"""A walk whose mean turn depends on where it is. `iterate_curvature` supplies the turns."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.angles import plane_angles, to_steps
from ...core.compiled import compiled
from ...core.tasks import Progress
from ..common.blobs import Window
from ..common.headings import rebinned, refined
from ..common.threads import spread
from ..method import Problem, Volumes
from .density import Density, Rule
from .differences import heading_diffusion
from .scheme import Stepping
from .stencils import BLOCK, TINY, Span, blocks

LONGEST_STEP = 3  # px


@dataclass(frozen=True, eq=False)
class Bent(Stepping):
    """Walkers that turn, per pixel, by the part of `curvature` that points to their left.

    `curvature` is (2, rows, cols): at each pixel, a (row, col) vector that points to the centre of
    the bend and is 1 / radius long. Walkers then follow the same bend in both directions.
    """

    name = "iterated-curvature"

    curvature: np.ndarray

    def padded(self, widths: list[tuple[int, int]]) -> "Bent":
        return Bent(np.pad(self.curvature, widths, "edge"))

    def rule(self, problem: Problem) -> Rule:
        # Each move blurs as much whatever its length, so it is as long as the keypoints' blobs can cover.
        length = int(np.clip(2 * problem.position_sd, 1, LONGEST_STEP))
        steps = length * to_steps(plane_angles(problem.orientations))
        down, right = np.maximum(1 - abs(steps.T[..., None] - np.arange(-length, length + 1)), 0)
        rest = problem.sigma2 * length - _variance_with_bend(problem, length)
        turns = heading_diffusion(rest, problem.orientations, implicit=True)
        return Rule(right[:, None, :], down[:, :, None], turns, False, length, problem.tau)

    def density(self, window: Window, rule: Rule, problem: Problem) -> Density:
        return _BentDensity(window, rule, problem, self.curvature)

    def bytes_needed(self, problem: Problem) -> float:
        return super().bytes_needed(refined(problem)) + 3 * problem.orientations * problem.plane_bytes

    def run(self, problem: Problem, progress: Progress) -> Volumes:
        return rebinned(super().run(refined(problem), progress), problem.orientations)


def _variance_with_bend(problem: Problem, length: float) -> float:
    """The part of a step's heading variance that `_bend` adds, which stays stable up to a plane squared."""
    return min(problem.sigma2 * length, (2 * np.pi / problem.orientations) ** 2)


class _BentDensity(Density):
    """Takes half of each step's turn before the move and half after, so that no heading lags."""

    def __init__(self, window: Window, rule: Rule, problem: Problem, curvature: np.ndarray) -> None:
        super().__init__(window, rule, problem.threads)
        plane = 2 * np.pi / problem.orientations
        bends = curvature[:, *window] * rule.length / 2 / plane
        self._repeats = max(math.ceil(2 * np.hypot(*bends).max(initial=0)), 1)
        self._bends, inside = self._framed(2)
        inside[:] = bends / self._repeats
        self._variance = _variance_with_bend(problem, rule.length) / 2 / plane**2 / self._repeats
        # From the moves themselves, because walkers that retrace a path go against their heading.
        offsets = np.linspace(-1, 1, rule.first.shape[2])
        self._lefts = np.array([-rule.first[:, 0] @ offsets, rule.second[:, :, 0] @ offsets], np.float32)

    def _advance(self, span: Span) -> None:
        self._bend(span)
        super()._advance(span)
        self._bend(span)

    def _bend(self, span: Span) -> None:
        arguments = self._cells, self._bends, self._lefts, self._variance, span
        for _ in range(self._repeats):
            spread(_bend, blocks(span), self.threads, *arguments)


@compiled(fastmath=True)
def _bend(
    density: np.ndarray,
    bends: np.ndarray,
    lefts: np.ndarray,
    variance: float,
    span: Span,
    low: int,
    high: int,
) -> None:
    """Move walkers to the planes on either side, in blocks `low` to `high`.

    The move has the bend as its mean. Its variance is `variance`, or the least that the planes allow.
    """
    planes = len(density)
    ups, downs = np.empty((planes, BLOCK), np.float32), np.empty((planes, BLOCK), np.float32)
    for block in range(low, high):
        start = span[0] + block * BLOCK
        size = min(BLOCK, span[1] - start)
        down_bends, right_bends = bends[0, start:], bends[1, start:]
        for k in range(planes):
            walkers, up, down, a, b = density[k, start:], ups[k], downs[k], lefts[0, k], lefts[1, k]
            for i in range(size):
                mean = a * down_bends[i] + b * right_bends[i]
                moving = max(np.float32(variance) + mean * mean, abs(mean))
                up[i] = np.float32(0.5) * walkers[i] * (moving + mean)
                down[i] = np.float32(0.5) * walkers[i] * (moving - mean)
        for k in range(planes):
            walkers, up, down = density[k, start:], ups[k], downs[k]
            from_below, from_above = ups[k - 1], downs[(k + 1) % planes]
            for i in range(size):
                value = walkers[i] - up[i] - down[i] + from_below[i] + from_above[i]
                walkers[i] = value if value > TINY else np.float32(0)
