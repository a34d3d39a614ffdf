"""The six-step scheme of Williams et al. (1999), on one level."""

from dataclasses import dataclass

from .method import Problem
from .stepping.density import Rule
from .stepping.differences import Differences, corrected_upwind


@dataclass(frozen=True)
class Isotropic(Differences):
    """The explicit scheme, with its blur topped up to ¼ px² per step in every direction.

    Parameters
    ----------
    speed : float
        The paper's γ. The walk then has σ²/γ² and τγ.
    moonwalk : int, optional
        Steps for which a place does not complete with itself (equation 3.1). 0 turns that off.

    References
    ----------
    Williams, Zweck, Wang and Thornber (1999), section 3.
    """

    name = "isotropic"

    def rule(self, problem: Problem) -> Rule:
        return self.scheme(problem, corrected_upwind, implicit=True)
