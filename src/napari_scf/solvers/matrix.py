"""Hu's (2003) overall transition matrix: its steady state, its N-step sum, and its stability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gmres, splu

from ..core import checks
from ..core.angles import to_steps
from ..core.tasks import Progress
from .method import Problem
from .stepping.density import Density
from .stepping.scheme import TRAPPED
from .stepping.stencils import FAINT
from .transition import Transition

MOST_STATES = 1_000_000
MOST_ENTRIES = 30_000_000
RESIDUAL = 1e-13  # relative; float32 fields show nothing of it within six decades of their peak
RESTART, MOST_RESTARTS = 20, 200


@dataclass(frozen=True)
class Matrix(Transition):
    """The walk of `Transition`, with the same options, as one sparse matrix M over all states.

    With `steps` it sums the powers of ρM up to N (equation 12). Without, it solves for the steady
    state (I − ρM)⁻¹ V(0). It refuses more than a million states (rows × cols × orientations), or
    30 million entries in M.

    References
    ----------
    Hu (2003), "Stochastic completion field with probabilistic transition", section 3.4.
    """

    name = "matrix"

    def spectral_radius(self, shape: Sequence[int], sigma2: float, tau: float, orientations: int) -> float:
        """The stability test: the largest |ρλ| over the eigenvalues λ of M. Below 1 is stable.

        It is the share of walkers that survive each step in the long run, which power iteration
        finds to about three digits. Eigenvalue routines do not: M is far from normal.

        Examples
        --------
        >>> Matrix(step=1).spectral_radius((3, 3), sigma2=0.25, tau=10, orientations=8) < 1
        True
        """
        rows, cols = (checks.count("shape", side) for side in shape)
        survival = math.exp(-self.length / checks.number("tau", tau, above=True))
        turns, moves = self.chances(sigma2, orientations)
        _check_size(turns, moves, (rows, cols))
        matrix = _assemble(turns, moves, (rows, cols))
        walkers, rate = np.ones(matrix.shape[0]), 0.0
        for doublings in range(6, 14):
            growth = 0.0
            for _ in range(2**doublings):
                walkers = matrix @ (walkers / walkers.sum())
                if not walkers.any():
                    return 0.0
                growth += math.log(walkers.sum())
            last, rate = rate, math.exp(growth / 2**doublings)
            if abs(rate - last) < 1e-4 * rate:
                break
        return survival * rate

    def bytes_needed(self, problem: Problem) -> float:
        entries = _check_size(*self.chances(problem.sigma2, problem.orientations), problem.shape)
        krylov = 2 * (RESTART + 30) * problem.orientations * problem.plane_bytes
        return super().bytes_needed(problem) + krylov + 60 * entries

    def long_term(self, density: Density, done: int, problem: Problem, progress: Progress) -> np.ndarray:
        rule, walkers = density.rule, density.values.ravel().astype(float)
        if not walkers.any():
            return density.total
        matrix = rule.survival * _assemble(rule.turns, rule.second, problem.shape)
        if self.steps is None:
            total = _steady_state(matrix, walkers, _downstream(rule.second, problem.shape), progress)
        else:
            total = _sum_of_powers(matrix, walkers, self.steps + 1 - done, progress)
        return rule.duration * total.reshape(density.total.shape)


def _check_size(turns: np.ndarray, moves: np.ndarray, shape: tuple[int, int]) -> int:
    """Refuse a matrix too large to solve, and otherwise return its number of entries."""
    pixels = shape[0] * shape[1]
    states, entries = len(turns) * pixels, int((turns > FAINT).sum(1) @ (moves > FAINT).sum((1, 2))) * pixels
    if states > MOST_STATES or entries > MOST_ENTRIES:
        raise checks.TooLargeError(
            f"The matrix method solves at most {MOST_STATES:,} states and {MOST_ENTRIES:,} entries. "
            f"A shape of {shape} with {len(turns)} orientations has {states:,} and {entries:,}. "
            "Use method='transition', which gives the same fields."
        )
    return entries


def _assemble(turns: np.ndarray, moves: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """M, over states in the order (θ, row, col). Moves off the image have no entry."""
    pixels = np.arange(shape[0] * shape[1]).reshape(shape)
    radius = moves.shape[1] // 2
    origins = np.pad(pixels, radius, constant_values=-1)
    starts, stops, chances = [], [], []
    for k, row, col in np.argwhere(moves > FAINT):
        before = origins[2 * radius - row :, 2 * radius - col :][: shape[0], : shape[1]]
        starts.append(before[before >= 0] + k * pixels.size)
        stops.append(pixels[before >= 0] + k * pixels.size)
        chances.append(np.full(len(stops[-1]), moves[k, row, col]))
    places = np.concatenate(stops).astype(np.int32), np.concatenate(starts).astype(np.int32)
    move = sparse.csr_array((np.concatenate(chances), places), shape=(len(turns) * pixels.size,) * 2)
    return move @ sparse.kron(sparse.csr_array(turns * (turns > FAINT)), sparse.eye_array(pixels.size), "csr")


def _sum_of_powers(
    matrix: sparse.csr_array, walkers: np.ndarray, terms: int, progress: Progress
) -> np.ndarray:
    """Equation 12 as its sum, because its closed form is a difference and loses the small values."""
    total = np.zeros_like(walkers)
    for term in range(terms):
        if walkers.max() < np.finfo(np.float32).tiny:
            break
        total += walkers
        walkers = matrix @ walkers
        progress(term / terms)
    return total


def _downstream(moves: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The states in an order that walkers follow for as long as they stay within a quadrant of headings."""
    offsets = np.indices(moves.shape[1:]) - moves.shape[1] // 2
    axes = to_steps([0, 90, 180, 270]).round()
    quadrants = np.argmax(np.tensordot(moves, offsets, ((1, 2), (1, 2))) @ axes.T, axis=1)
    ahead = np.tensordot(axes[quadrants], np.indices(shape), 1)
    return np.argsort((ahead + 2 * max(shape) * quadrants[:, None, None]).ravel(), kind="stable")


def _steady_state(
    matrix: sparse.csr_array, walkers: np.ndarray, order: np.ndarray, progress: Progress
) -> np.ndarray:
    """Solve (I − matrix) x = walkers by GMRES.

    In `order` most of the system is triangular. Solving that part, which adds no entries, carries
    walkers across the image in one iteration. A full LU factorisation would fill up.
    """
    system = sparse.eye_array(len(order), format="csr") - matrix[order][:, order]
    progress(0)
    lower = splu(sparse.tril(system, format="csc"), "NATURAL", diag_pivot_thresh=0, relax=1, panel_size=1)
    solution, unfinished = gmres(
        system,
        walkers[order],
        rtol=RESIDUAL,
        restart=RESTART,
        maxiter=MOST_RESTARTS,
        M=LinearOperator(system.shape, lower.solve, dtype=float),
        callback=lambda residual: progress(math.log(np.clip(residual, RESIDUAL, 1), RESIDUAL)),
        callback_type="pr_norm",
    )
    if unfinished:
        raise ValueError(TRAPPED)
    return np.maximum(solution, 0)[np.argsort(order)]
