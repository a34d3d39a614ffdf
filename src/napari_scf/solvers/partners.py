"""Which keypoints may complete with which, judged without a solve."""

import math
from typing import NamedTuple

import numpy as np

from ..core.angles import to_angles, turn
from ..core.keypoints import States
from .method import Problem

CANDIDATES = 32  # nearest sinks among which a source picks its partner
SAMPLE = 2000  # sources looked at
NEGLIGIBLE = 7  # A path that is so many times e less likely than the usual one is left out.
HOPELESS = 70  # A path that is so many times e less likely than a short straight one underflows.
VISIBLE = 3  # A path that is so many times e less likely than the likeliest still shows.


class Pairs(NamedTuple):
    """Over (source, candidate sink). Angles are radians."""

    distances: np.ndarray
    turns: np.ndarray  # from the source's heading to the sink's
    skews: np.ndarray  # from the chord to the mean of the two
    weights: np.ndarray  # the product of the two
    apart: np.ndarray  # whether they lie at different places

    @property
    def bends(self) -> np.ndarray:
        """The bending of the smoothest path, times its length. For a circular arc, the square of its turn."""
        return self.turns**2 + 12 * self.skews**2


def candidate_pairs(sources: States, sinks: States) -> Pairs:
    """A sample of the sources, each with its nearest sinks."""
    if len(sources) > SAMPLE:
        sources = sources[:: len(sources) // SAMPLE + 1]
    nearest: np.ndarray = np.arange(len(sinks))[None]
    if len(sinks) > CANDIDATES:
        from scipy.spatial import KDTree  # Slow to import, and not needed for a few keypoints.

        nearest = KDTree(sinks.positions).query(sources.positions, CANDIDATES)[1]
    steps = sinks.positions[nearest] - sources.positions[:, None]
    chords = to_angles(steps)
    first, last = np.radians([turn(chords, sources.angles[:, None]), turn(chords, sinks.angles[nearest])])
    weights = sources.weights[:, None] * sinks.weights[nearest]
    apart = sinks.places[nearest] != sources.places[:, None]
    return Pairs(np.hypot(steps[..., 0], steps[..., 1]), last - first, (first + last) / 2, weights, apart)


def _likelihoods(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair: its strength, from 0 to 1; the standard deviations that it bends by; and its steepness.

    The steepness is the rate per radian at which the walks along the path thin out with their heading.
    """
    pairs = candidate_pairs(problem.sources, problem.sinks)
    lengths = np.maximum(pairs.distances, 1) * (1 + pairs.bends / 20)  # An arc is longer than its chord.
    drift, blur = problem.sigma2 * lengths, math.radians(problem.angle_sd) ** 2 + 1e-12
    turning = pairs.turns / (drift + 2 * blur)
    skewing = pairs.skews / (drift / 12 + blur / 2 + 2 * (problem.position_sd / lengths) ** 2)
    squares = turning * pairs.turns + skewing * pairs.skews
    weights = pairs.weights * pairs.apart
    strengths = (
        weights / (weights.max(initial=0) or 1) * np.exp(-squares / 2 - lengths / max(problem.tau, 1e-9))
    )
    return strengths, np.sqrt(squares), abs(turning) + abs(skewing) / 2


def rarest_turn(problem: Problem) -> tuple[float, float]:
    """The standard deviations and the steepness of the hardest bend that shows in the completion."""
    strengths, deviations, steepness = _likelihoods(problem)
    shown = strengths > max(strengths.max(initial=0) * math.exp(-VISIBLE), math.exp(-HOPELESS))
    if not shown.any():
        return 0.0, 0.0
    hardest = np.argmax(np.where(shown, steepness * deviations, -1))
    return deviations.flat[hardest], steepness.flat[hardest]


def reach(problem: Problem, tau: float) -> float:
    """The length of the longest paths that matter, if none decays more slowly than with `tau`.

    The less likely the keypoints are to complete at all, the longer a path may be and still count.
    """
    strengths = _likelihoods(problem)[0]
    usual = strengths.max(1).mean() if strengths.size else 1
    lifetimes = NEGLIGIBLE - math.log(max(usual, math.exp(-HOPELESS)))
    positions = np.concatenate([problem.sources.positions, problem.sinks.positions])
    extent = math.hypot(*np.ptp(positions, axis=0))
    return min(lifetimes * tau, NEGLIGIBLE * tau + extent) + 4 * problem.position_sd + 1
