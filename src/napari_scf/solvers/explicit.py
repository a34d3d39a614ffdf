"""The four-step upwind scheme of Williams and Jacobs (1997)."""

from dataclasses import dataclass

from .method import Problem
from .stepping.density import Rule
from .stepping.differences import Differences, upwind


@dataclass(frozen=True)
class Explicit(Differences):
    """Move along x, move along y, diffuse the heading, decay: once per pixel travelled.

    Each move blurs by |cos θ|(1 − |cos θ|) px², so contours along the grid's axes are favoured.

    Parameters
    ----------
    speed : float
        The paper's γ. The walk then has σ²/γ² and τγ.
    moonwalk : int, optional
        Steps for which a place does not complete with itself. 0 turns that off.

    References
    ----------
    Williams, Zweck, Wang and Thornber (1999), section 2.
    """

    name = "explicit"

    def rule(self, problem: Problem) -> Rule:
        return self.scheme(problem, upwind, implicit=False)
