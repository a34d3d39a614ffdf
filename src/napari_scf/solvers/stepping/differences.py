"""The finite differences of Williams et al. (1999), and the options that their three methods share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import circulant

from ...core.angles import plane_angles, to_steps
from ..method import Problem, option
from .density import Rule
from .scheme import Stepping

LARGEST_ERROR = 0.25  # px² per step that upwind differences add, at worst
FASTEST = 1000.0


def upwind(speeds: np.ndarray) -> np.ndarray:
    """Steps 1 and 2: for each speed, the chances of moving by -1, 0 and 1."""
    return np.c_[np.maximum(-speeds, 0), 1 - abs(speeds), np.maximum(speeds, 0)]


def corrected_upwind(speeds: np.ndarray) -> np.ndarray:
    """Steps 1 to 4: the chances of moving by -2 to 2, with the variance topped up to a quarter."""
    side = (LARGEST_ERROR - abs(speeds) * (1 - abs(speeds)))[:, None] / 2
    moved = np.pad(upwind(speeds), ((0, 0), (2, 2)))
    return side * moved[:, :-2] + (1 - 2 * side) * moved[:, 1:-1] + side * moved[:, 2:]


def heading_diffusion(variance: float, planes: int, implicit: bool) -> np.ndarray:
    """Step 5: the matrix that adds `variance` to the heading.

    From λ = ½ on the explicit step diverges. It is then cut into shorter ones, or replaced by
    Crank–Nicolson, which in turn is cut into steps of λ ≤ 1 because longer ones go negative.
    """
    # Beyond 100 rad² every heading is equally likely to the last digit.
    lam = min(variance, 100) / (2 * (2 * np.pi / planes) ** 2)
    if lam < 0.5:
        return circulant(np.bincount(np.array([-1, 0, 1]) % planes, [lam, 1 - 2 * lam, lam], planes))
    parts = math.ceil(lam if implicit else 4 * lam)
    change = lam / parts * (2 * np.cos(2 * np.pi * np.fft.rfftfreq(planes)) - 2)
    gain = (1 + change / 2) / (1 - change / 2) if implicit else 1 + change
    return circulant(np.maximum(np.fft.irfft(gain**parts, planes), 0))


@dataclass(frozen=True)
class Differences(Stepping):
    """A finite-difference scheme for the Fokker–Planck equation."""

    speed: float = option(
        1.0,
        "Speed γ",
        "Stretches the walk for a figure this many times larger: σ² is divided by γ², and τ multiplied by γ.",
        min=1 / FASTEST,
        max=FASTEST,
    )
    moonwalk: int | None = option(
        None,
        "Moonwalk steps",
        "Steps for which a place does not complete with itself. 0 turns that off. "
        "Automatic is at least 10, and more for blurred keypoints.",
        min=0,
        max=1000,
    )

    def decay_length(self, problem: Problem) -> float:
        return problem.tau * self.speed

    def short_steps(self, problem: Problem, rule: Rule) -> int:
        return super().short_steps(problem, rule) if self.moonwalk is None else self.moonwalk

    def turns(self, problem: Problem, length: float, *, implicit: bool) -> np.ndarray:
        """The heading's diffusion, with Δt = `length`."""
        return heading_diffusion(problem.sigma2 / self.speed**2 * length, problem.orientations, implicit)

    def scheme(self, problem: Problem, advect: Callable[[np.ndarray], np.ndarray], *, implicit: bool) -> Rule:
        """One step of Δt = Δx = 1: `advect` along x and along y, diffuse the heading, decay."""
        down, right = to_steps(plane_angles(problem.orientations)).T
        turns, tau = self.turns(problem, 1, implicit=implicit), self.decay_length(problem)
        return Rule(advect(right)[:, None, :], advect(down)[:, :, None], turns, False, 1, tau)
