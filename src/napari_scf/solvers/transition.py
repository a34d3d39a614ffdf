"""Hu's (2003) local update with transition probabilities."""

from dataclasses import dataclass

from .stepping.lattice import Lattice
from .stepping.scheme import Stepping


@dataclass(frozen=True)
class Transition(Lattice, Stepping):
    """Turn, move to the neighbour in the new heading, decay: equation 6, summed over the steps.

    σ² and τ are per pixel, as for every method. Hu's, which are per step, are σ²·r and τ/r.

    Parameters
    ----------
    step : float
        The step size r, from just over 0.5 to 16 px. The default is equation 5's 1.3066.
    steps : int, optional
        The number of steps N. By default they go on to the steady state.
    bending : str or callable
        ``"folded"`` integrates a Gaussian over each heading (equation 4). ``"gaussian"`` (ψ²),
        ``"inverse-cosine"`` and ``"exponential-cosine"`` are the energies of a turn ψ in section
        4.1. A function takes an array of turns in radians and returns their energies.
    alpha, beta : float
        The weights of length and of bending in the energy. By default β is such that the turns
        have the variance σ².
    sharpness : float
        The K of the two cosine energies.

    References
    ----------
    Hu (2003), "Stochastic completion field with probabilistic transition", sections 3 and 4.

    Examples
    --------
    >>> from napari_scf import Keypoints, solve
    >>> fields = solve(Keypoints([1, 1], 0, "source"), (3, 3), Transition(step=1, steps=20),
    ...                sigma2=0.25, tau=10, orientations=8, position_sd=0, angle_sd=0)
    >>> visits = fields.source.sum(0)
    >>> print(f"{visits[1, 2] / visits[1, 1]:.3f}")
    0.638
    """

    name = "transition"
