"""Hu's walk on the pixel lattice: the chances of each turn and each move."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from ...core import checks
from ...core.angles import plane_angles, to_steps, turn
from ..method import Method, Problem, option
from .density import Rule

FAIR_STEP = 1 / (2 * math.sin(math.pi / 8))  # Equation 5: all eight neighbours get equal arcs.
SHORTEST_RING = math.sqrt(0.5)  # A smaller circle runs partly through the walker's own pixel.
NEAREST_RING = 1.5  # Up to this step, a walker lands on one of its eight neighbours.
EPSILON = 1e-9  # of section 4.1

# Section 4.1: the energy of a turn ψ, given the sharpness K.
BENDING: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "gaussian": lambda psi, k: psi**2,
    "inverse-cosine": lambda psi, k: np.where(
        abs(psi) <= np.pi / 2, 1 / (k * abs(np.cos(psi)) + EPSILON), np.inf
    ),
    "exponential-cosine": lambda psi, k: np.exp(-k * np.cos(psi) + EPSILON),
}


def neighbour_arc(step: float) -> float:
    """Equation 3: the angle of the step's circle that lies in a pixel straight ahead."""
    return min(2 * math.asin(1 / (2 * step)), math.pi / 2)


def heading_edges(planes: int, step: float) -> np.ndarray:
    """Where each heading's interval starts, and the last one ends, in radians."""
    edges = (np.arange(planes + 1) - 0.5) * 2 * np.pi / planes
    if planes == 8 and step <= NEAREST_RING:  # Each heading is then one neighbour, and takes its arc.
        edges += (neighbour_arc(step) - np.pi / 4) / 2 * (-1) ** np.arange(1, 10)
    return edges


def folded_gaussian(variance: float, planes: int, step: float) -> np.ndarray:
    """Equation 4: the chance of heading i after heading j, at [i, j]."""
    sd = float(np.clip(math.sqrt(variance), 1e-9, 10))  # By 10 rad all headings are equally likely.
    folds = math.ceil(1 + 8 * sd / (2 * np.pi))
    # The intervals repeat with every second heading, so two columns give all the others.
    starts = np.radians(plane_angles(planes)[:2, None, None])
    edges = (heading_edges(planes, step) + 2 * np.pi * np.arange(-folds, folds + 1)[:, None] - starts) / sd
    # From whichever tail is nearer, so that small chances keep their digits.
    chances = np.where(edges[..., 1:] < 0, np.diff(ndtr(edges)), -np.diff(ndtr(-edges))).sum(1).clip(0)
    return np.stack([np.roll(chances[j % 2], j - j % 2) for j in range(planes)], axis=1)


def landings(planes: int, step: float) -> np.ndarray:
    """For each heading, the chance of landing on each pixel round the walker: (θ, rows, cols).

    A walker lands evenly along one pixel's arc of the step's circle, centred on its heading. That
    gives Hu's sure moves for 8 headings and even splits for 16, and extends to any count and step.
    """
    step = max(step, SHORTEST_RING)
    radius = math.ceil(step - 0.5)
    spread = min(neighbour_arc(step), np.pi / 4)
    if planes == 8 and step <= NEAREST_RING:
        step, spread = FAIR_STEP, np.pi / 4
    borders = (np.arange(-radius, radius) + 0.5) / step
    crossings = np.r_[np.arccos(borders), np.arcsin(borders)]
    crossings = np.r_[crossings, crossings + np.pi]
    chances = np.zeros((planes, 2 * radius + 1, 2 * radius + 1))
    for chance, heading in zip(chances, np.radians(plane_angles(planes)), strict=True):
        start = heading - spread / 2
        cuts = np.sort(np.r_[0, np.minimum((crossings - start) % (2 * np.pi), spread), spread])
        pixels = np.rint(step * to_steps(np.degrees(start + (cuts[1:] + cuts[:-1]) / 2))).astype(int)
        np.add.at(chance, tuple(np.clip(pixels + radius, 0, 2 * radius).T), np.diff(cuts) / spread)
    return chances


def matched_beta(energies: np.ndarray, turns: np.ndarray, variance: float) -> float:
    """The β at which turns with these energies have this variance, or come closest to it."""
    allowed = np.isfinite(energies)
    excess, squares = energies[allowed] - energies[allowed].min(), turns[allowed] ** 2

    def surplus(log_beta: float) -> float:
        return float(softmax(-math.exp(log_beta) * excess) @ squares) - variance

    low, high = -15.0, 60.0
    if surplus(low) * surplus(high) < 0:
        return math.exp(brentq(surplus, low, high))
    return math.exp(min(low, high, key=lambda log_beta: abs(surplus(log_beta))))


@dataclass(frozen=True)
class Lattice(Method):
    """The options of Hu's walk, which `Transition` describes."""

    step: float = option(
        FAIR_STEP,
        "Step size r",
        "Pixels per step. Up to 1.5 a walker lands on one of its eight neighbours; beyond, on a larger ring.",
        min=0.5,
        above=True,
        max=16.0,
    )
    steps: int | None = option(
        None, "Steps N", "Number of steps. Automatic goes on to the steady state.", min=0, max=1_000_000
    )
    bending: str | Callable[[np.ndarray], np.ndarray] = option(
        "folded",
        "Bending cost",
        "The cost of a turn: the folded Gaussian of σ², or one of Hu's three energies.",
        choices=("folded", *BENDING),
        function=True,
    )
    alpha: float = option(
        0.0, "Length weight α", "Energy per pixel moved. It favours moves along the axes.", min=0.0, max=10.0
    )
    beta: float | None = option(
        None,
        "Bending weight β",
        "Weight of the bending cost. Automatic gives the turns the variance σ².",
        min=0.0,
        max=1e9,
    )
    sharpness: float = option(
        1.0, "Sharpness K", "The K of the two cosine bending costs.", min=0.001, max=20.0
    )

    @property
    def length(self) -> float:
        """The pixels travelled in one step. Even the shortest step reaches a neighbour."""
        return max(self.step, 1.0)

    @property
    def most_terms(self) -> float:
        return math.inf if self.steps is None else self.steps + 1

    def chances(self, sigma2: float, orientations: int) -> tuple[np.ndarray, np.ndarray]:
        """The chance of heading i after j, at [i, j], and of each move (θ, rows, cols) along the new heading.

        Equations 13 and 14 make the chance of both together proportional to exp(-α ds - β bend).
        """
        variance = checks.number("sigma2", sigma2) * self.length
        planes = checks.count("orientations", orientations)
        moves = landings(planes, self.step)
        moves *= np.exp(-self.alpha * np.hypot(*(np.indices(moves.shape[1:]) - moves.shape[1] // 2)))
        ease = moves.sum((1, 2))
        turns = softmax(np.log(ease)[:, None] - self._turn_energies(variance, planes), axis=0)
        return turns, moves / ease[:, None, None]

    def _turn_energies(self, variance: float, planes: int) -> np.ndarray:
        turns = np.radians(turn(0, plane_angles(planes)))
        if self.bending == "folded":
            with np.errstate(divide="ignore"):
                energies = -np.log(folded_gaussian(variance, planes, self.step))
            beta = 1.0 if self.beta is None else self.beta
        else:
            bends = self._bends(turns)
            energies = bends[np.subtract.outer(np.arange(planes), np.arange(planes))]
            beta = matched_beta(bends, turns, variance) if self.beta is None else self.beta
        return np.multiply(beta, energies, out=energies, where=np.isfinite(energies))

    def _bends(self, turns: np.ndarray) -> np.ndarray:
        if isinstance(self.bending, str):
            return BENDING[self.bending](turns, self.sharpness)
        bends = np.array(self.bending(turns.copy()), float)
        if bends.shape != turns.shape or not np.isfinite(bends.min()):
            raise ValueError(
                "bending must take an array of turns in radians and return one energy for each. "
                "Infinity forbids a turn; NaN, or forbidding all turns, is not allowed."
            )
        return bends

    def rule(self, problem: Problem) -> Rule:
        """Equation 6."""
        turns, moves = self.chances(problem.sigma2, problem.orientations)
        return Rule(np.ones((len(turns), 1, 1)), moves, turns, True, self.length, problem.tau)
