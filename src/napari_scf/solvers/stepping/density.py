"""A density of walkers over (θ, row, col), and the rule that steps it through time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..common.blobs import Window
from ..common.threads import spread, useful_threads
from . import stencils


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
    retraces: bool = False  # whether this is the `backward` of a rule

    @property
    def survival(self) -> float:
        """Hu's ρ."""
        return math.exp(-self.length / self.tau)

    @property
    def duration(self) -> float:
        """The path length of a walker during one step, allowing for decay: they add up to τ."""
        return -self.tau * math.expm1(-self.length / self.tau)

    @cached_property
    def backward(self) -> "Rule":
        """The rule of walkers that retrace a path, which gives the sink field.

        They keep their heading's plane but move against it, and turn the opposite way.
        """
        flip = -np.arange(len(self.turns))
        first, second = self.first[:, ::-1, ::-1], self.second[:, ::-1, ::-1]
        return replace(self, first=first, second=second, turns=self.turns[np.ix_(flip, flip)], retraces=True)

    @property
    def even_handed(self) -> bool:
        """Whether left and right turns are equally likely."""
        return np.allclose(self.turns, self.backward.turns, rtol=1e-6, atol=stencils.FAINT)

    @cached_property
    def turn_taps(self) -> stencils.Taps:
        counts, planes, weights = stencils.taps(self.survival * self.turns)
        return counts, stencils.BLOCK * planes, weights

    @cached_property
    def _move_taps(self) -> list[stencils.Taps]:
        return [stencils.taps(stencil.reshape(len(stencil), -1)) for stencil in (self.first, self.second)]

    def move_taps(self, width: int) -> list[stencils.Taps]:
        """The two stencils, for planes whose rows are `width` cells long."""
        tables = []
        for stencil, (counts, places, weights) in zip(
            (self.first, self.second), self._move_taps, strict=True
        ):
            rows, cols = (size // 2 - np.arange(size) for size in stencil.shape[1:])
            tables.append((counts, np.add.outer(rows * width, cols).ravel()[places], weights))
        return tables


class Density:
    """Walkers in a window of the image, or on a grid `2**level` times coarser.

    `values` are the walkers per image pixel now, and `total` their path length so far.
    """

    def __init__(self, window: Window, rule: Rule, threads: int, level: int = 0) -> None:
        self.window, self.rule, self.level = window, rule, level
        self.shape = rows, cols = tuple(side.stop - side.start for side in window)
        frame = max(*rule.first.shape[1:], *rule.second.shape[1:]) // 2
        padded = np.zeros((len(rule.turns), rows + 2 * (frame + 1), cols + frame), np.float32)
        self.values = padded[:, frame + 1 : frame + 1 + rows, :cols]
        self.total = np.zeros(self.values.shape, np.float32)
        self.threads = useful_threads(threads, padded.size)
        self._cells = padded.reshape(len(padded), -1)
        self._layout = cols + frame, frame
        self._moves = rule.move_taps(cols + frame)

    def step(self) -> None:
        """Count the walkers into the total, and advance them."""
        counted = self.total, self._cells, self.rule.duration
        spread(stencils.add, len(self._cells), self.threads, *counted, *self._layout)
        for action in (self.turn, self.move) if self.rule.turn_first else (self.move, self.turn):
            action()

    def move(self) -> None:
        spread(stencils.move, len(self._cells), self.threads, self._cells, *self._moves, *self._layout)

    def turn(self) -> None:
        blocks = math.ceil(self._cells.shape[1] / stencils.BLOCK)
        spread(stencils.turn, blocks, self.threads, self._cells, self.rule.turn_taps)

    def mass(self) -> float:
        """How many walkers are left."""
        return float(self._cells.sum()) * 4**self.level
