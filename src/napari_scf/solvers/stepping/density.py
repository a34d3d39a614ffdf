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
        return replace(self, first=first, second=second, turns=self.turns[np.ix_(flip, flip)])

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
        self.shape = tuple(side.stop - side.start for side in window)
        frame = max(*rule.first.shape[1:], *rule.second.shape[1:]) // 2
        self._above, self._width = frame + 1, self.shape[1] + frame
        self._cells, self.values = self._framed(len(rule.turns))
        self._moves = rule.move_taps(self._width)
        self.total = np.zeros(self.values.shape, np.float32)
        self.threads = useful_threads(threads, self._cells.size)

    def _framed(self, planes: int) -> tuple[np.ndarray, np.ndarray]:
        """Zeros as the kernels take them, and a (plane, row, col) view of the part inside the frame."""
        rows, cols = self.shape
        framed = np.zeros((planes, rows + 2 * self._above, self._width), np.float32)
        return framed.reshape(planes, -1), framed[:, self._above : self._above + rows, :cols]

    def step(self, rows: slice = slice(None)) -> None:
        """Count the walkers into the total, and advance them. Any that move out of `rows` are lost."""
        top, bottom, _ = rows.indices(self.shape[0])
        start, stop = (self._above + top) * self._width, (self._above + bottom) * self._width
        span = start, stop, self._width, self.shape[1]
        counted = self.total, top, self._cells, self.rule.duration
        spread(stencils.add, len(self._cells), self.threads, *counted, span)
        self._advance(span)

    def _advance(self, span: stencils.Span) -> None:
        for action in (self._turn, self._move) if self.rule.turn_first else (self._move, self._turn):
            action(span)

    def _move(self, span: stencils.Span) -> None:
        spread(stencils.move, len(self._cells), self.threads, self._cells, *self._moves, span)

    def _turn(self, span: stencils.Span) -> None:
        spread(stencils.turn, stencils.blocks(span), self.threads, self._cells, self.rule.turn_taps, span)

    def mass(self) -> float:
        """How many walkers are left."""
        return float(self._cells.sum()) * 4**self.level
