"""A density of walkers over (θ, row, col), and the rule that steps it through time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..tasks import thread_map
from . import stencils
from .blobs import Window

THREAD_CELLS = 500_000  # With fewer than this each, threads cost more than they save.
EMPTY = 1e-5  # share of the walkers that is not worth following, once they could have crossed the image
MOST_CROSSINGS = 8  # With next to no decay and a wild heading, walkers would take forever to leave.
FEWEST_LIMIT = 1000  # steps; in a small image, following them for longer costs nothing


@dataclass(frozen=True, eq=False)
class Rule:
    """One time step: a move, a turn, and decay.

    A move is two stencils in turn. Each is (θ, rows, cols): for every heading, the chance of each
    displacement, with none at the middle. The first has one row.
    """

    first: np.ndarray
    second: np.ndarray
    turns: np.ndarray  # the chance of heading i after heading j, at [i, j]
    turn_first: bool
    length: float  # px travelled
    tau: float

    @property
    def survival(self) -> float:
        return math.exp(-self.length / self.tau)

    @property
    def duration(self) -> float:
        """The path length of a walker during one step, allowing for decay: they add up to τ."""
        return -self.tau * math.expm1(-self.length / self.tau)

    @cached_property
    def turn_taps(self) -> stencils.Taps:
        return stencils.taps(self.survival * self.turns, stencils.BLOCK * np.arange(len(self.turns)))


def longest_walk(shape: tuple[int, ...], stride: float) -> int:
    """The most steps of `stride` pixels for which walkers are followed."""
    return max(math.ceil(MOST_CROSSINGS * math.hypot(*shape) / stride), FEWEST_LIMIT)


class Density:
    """Walkers in a window of the image, or on a grid `2**level` times coarser.

    `values` are the walkers per image pixel now, and `total` their path length so far. Walkers
    that go `backward` keep their heading's plane but move against it, which gives the sink field.
    """

    def __init__(self, window: Window, rule: Rule, backward: bool, threads: int = 1, level: int = 0) -> None:
        self.window, self.rule, self.backward, self.level = window, rule, backward, level
        self.shape = rows, cols = tuple(side.stop - side.start for side in window)
        self._frame = frame = max(*rule.first.shape[1:], *rule.second.shape[1:]) // 2
        self._width = cols + frame
        padded = len(rule.turns), rows + 2 * (frame + 1), self._width
        inner = np.s_[:, frame + 1 : frame + 1 + rows, :cols]
        now, summed = np.zeros(padded, np.float32), np.zeros(padded, np.float32)
        self.values, self.total = now[inner], summed[inner]
        self.cells, self.total_cells = now.reshape(len(now), -1), summed.reshape(len(now), -1)
        self.threads = max(min(threads, now.size // THREAD_CELLS), 1)
        self._moves = self._move_taps(rule.first), self._move_taps(rule.second)

    def _move_taps(self, stencil: np.ndarray) -> stencils.Taps:
        rows, cols = (np.arange(size) - size // 2 for size in stencil.shape[1:])
        offsets = np.add.outer(rows * self._width, cols).ravel()
        return stencils.taps(stencil.reshape(len(stencil), -1), offsets if self.backward else -offsets)

    def step(self) -> None:
        """Count the walkers into the total, and advance them."""
        planes, cells = self.cells.shape
        self._share(stencils.add, planes, self.total_cells, self.cells, np.float32(self.rule.duration))
        if self.rule.turn_first:
            self._share(stencils.turn, cells, self.cells, self.rule.turn_taps)
        self._share(stencils.move, planes, self.cells, *self._moves, self._width, self._frame)
        if not self.rule.turn_first:
            self._share(stencils.turn, cells, self.cells, self.rule.turn_taps)

    def _share(self, kernel: Callable[..., None], count: int, *arguments: object) -> None:
        """Run a kernel from 0 to `count`, in parts whose edges cannot change its rounding."""
        if self.threads == 1:
            return kernel(*arguments, 0, count)
        unit = stencils.BLOCK if kernel is stencils.turn else 1
        size = unit * math.ceil(count / unit / self.threads)
        starts = range(0, count, size)
        thread_map(lambda start: kernel(*arguments, start, min(start + size, count)), starts, self.threads)
        return None

    def mass(self) -> float:
        """How many walkers are left."""
        return float(self.cells.sum()) * 4**self.level
