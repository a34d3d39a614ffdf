"""Single random walks, in the plane or on Hu's lattice."""

import math
from typing import NamedTuple

import numpy as np

from ...core.compiled import compiled
from ...core.keypoints import States
from ..common.blobs import add_blobs, blob_radius, surroundings
from ..method import Problem
from .density import Rule


class Visits(NamedTuple):
    """Where path length is counted: a walk's first `short` steps in a window, the others on the image."""

    early: np.ndarray
    top: int
    left: int
    short: int
    late: np.ndarray


class ContinuousWalks:
    """Hu's equation 1, in steps of `length` px. With `direction` -1, walkers go against their heading."""

    def __init__(self, problem: Problem, length: float, direction: int) -> None:
        self.problem, self.length, self.direction = problem, length, direction

    def walk(
        self, state: States, count: int, share: float, terms: int, visits: Visits, rng: np.random.Generator
    ) -> int:
        """Count walks that each carry `share` of one state. Returns the most steps that any took."""
        problem = self.problem
        spread = problem.position_sd, problem.position_sd, math.radians(min(problem.angle_sd, 360))
        starts = rng.normal([*state.positions[0], math.radians(state.angles[0])], spread, (count, 3))
        turn_sd = math.sqrt(min(problem.sigma2 * self.length, 100))
        weight = share * state.weights[0] * problem.tau
        decay = self.length / problem.tau
        return _walk_plane(starts, weight, self.direction * self.length, turn_sd, decay, terms, visits, rng)


class LatticeWalks:
    """Walks whose expected visits are those of a lattice `rule`."""

    def __init__(self, problem: Problem, rule: Rule) -> None:
        self.problem, self.rule, self.length = problem, rule, rule.length
        tables = rule.turns.T, rule.second.reshape(len(rule.turns), -1)
        sums = (np.cumsum(np.ascontiguousarray(table), axis=1) for table in tables)
        self._turns, self._moves = (table / table[:, -1:] for table in sums)

    def walk(
        self, state: States, count: int, share: float, terms: int, visits: Visits, rng: np.random.Generator
    ) -> int:
        """Count walks that each carry `share` of one state. Returns the most steps that any took."""
        problem = self.problem
        rows, cols = surroundings(state.positions, blob_radius(problem), problem.shape)
        blob = np.zeros((problem.orientations, rows.stop - rows.start, cols.stop - cols.start))
        add_blobs(blob, (rows, cols), state, problem)
        if not blob.any():
            return 0
        cells = np.unravel_index(rng.choice(blob.size, count, p=blob.ravel() / blob.sum()), blob.shape)
        starts = np.column_stack(cells) + [0, rows.start, cols.start]
        weight = share * blob.sum() * self.rule.duration
        return _walk_lattice(starts, weight, self._turns, self._moves, self.rule.survival, terms, visits, rng)


Walks = ContinuousWalks | LatticeWalks


@compiled(inline="always")
def _visit(visits: Visits, step: int, plane: int, row: float, col: float, weight: float) -> bool:
    """Count a walker in its pixel, and say whether it is still on the image."""
    if not (-0.5 <= row < visits.late.shape[1] - 0.5 and -0.5 <= col < visits.late.shape[2] - 0.5):
        return False
    i, j = int(row + 0.5), int(col + 0.5)
    near = 0 <= i - visits.top < visits.early.shape[1] and 0 <= j - visits.left < visits.early.shape[2]
    if step < visits.short and near:
        visits.early[plane, i - visits.top, j - visits.left] += weight
    else:
        visits.late[plane, i, j] += weight
    return True


@compiled()
def _walk_plane(
    starts: np.ndarray,
    weight: float,
    length: float,
    turn_sd: float,
    decay: float,
    terms: int,
    visits: Visits,
    rng: np.random.Generator,
) -> int:
    """Each step is straight, and is counted at its middle. `weight` is the path length of a whole life."""
    planes, loss_per_step, longest = len(visits.late), -math.expm1(-decay), 0
    for start in starts:
        row, col, heading, left = start[0], start[1], start[2], weight
        # A first step of random length keeps the visits from beating against the pixel grid.
        part = rng.random()
        since_turn, loss = part / 2, -math.expm1(-decay * part)
        for step in range(terms if _visit(visits, 0, 0, row, col, 0.0) else 0):
            heading += turn_sd * math.sqrt(since_turn) * rng.standard_normal()
            down, right = -part * length * math.sin(heading), part * length * math.cos(heading)
            plane = math.floor(heading * planes / math.tau + 0.5) % planes
            if not _visit(visits, step, plane, row + down / 2, col + right / 2, left * loss):
                break
            row, col, left = row + down, col + right, left * (1 - loss)
            part, since_turn, loss = 1.0, (part + 1) / 2, loss_per_step
            longest = max(longest, step + 1)
    return longest


@compiled()
def _walk_lattice(
    starts: np.ndarray,
    weight: float,
    turns: np.ndarray,
    moves: np.ndarray,
    survival: float,
    terms: int,
    visits: Visits,
    rng: np.random.Generator,
) -> int:
    """`turns` and `moves` hold each heading's cumulative chances."""
    side, longest = round(math.sqrt(moves.shape[1])), 0
    for start in starts:
        plane, row, col, left = start[0], start[1], start[2], weight
        for step in range(terms):
            if not _visit(visits, step, plane, row, col, left):
                break
            plane = _draw(turns[plane], rng.random())
            down, right = divmod(_draw(moves[plane], rng.random()), side)
            row, col, left = row + down - side // 2, col + right - side // 2, left * survival
            longest = max(longest, step + 1)
    return longest


@compiled(inline="always")
def _draw(cumulative: np.ndarray, chance: float) -> int:
    index = 0
    for edge in cumulative:
        index += edge <= chance
    return index
