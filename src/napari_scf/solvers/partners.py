"""Which keypoints may complete with which, judged without a solve."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.angles import to_angles, turn
from ..core.keypoints import States

CANDIDATES = 32  # nearest sinks among which a source picks its partner
SAMPLE = 2000  # sources looked at
NEGLIGIBLE = 7  # A path that is so many times e less likely than the usual one is left out.
HOPELESS = 70  # A path that is so many times e less likely than a short straight one underflows.
VISIBLE = 3  # A path that is so many times e less likely than the likeliest still shows.


class Pairs(NamedTuple):
    """Over (source, candidate sink). Angles are radians."""

    starts: np.ndarray  # over (source, 1, axis)
    steps: np.ndarray  # from there to the sink
    turns: np.ndarray  # from the source's heading to the sink's
    skews: np.ndarray  # from the chord to the mean of the two
    weights: np.ndarray  # the product of the two
    apart: np.ndarray  # whether they lie at different places

    @property
    def distances(self) -> np.ndarray:
        return np.hypot(self.steps[..., 0], self.steps[..., 1])

    @property
    def bends(self) -> np.ndarray:
        """The bending of the smoothest path, times its length. For a circular arc, the square of its turn."""
        return self.turns**2 + 12 * self.skews**2

    @property
    def winding(self) -> np.ndarray:
        """The radians that a path turns by, if a swing out and back counts double."""
        return abs(self.turns) + 6 * abs(self.skews)

    @property
    def own_weight(self) -> float:
        """That of the heaviest source and sink at one place, beside that of the heaviest two apart."""
        return self.weights[~self.apart].max(initial=0) / (self.weights[self.apart].max(initial=0) or 1)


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
    return Pairs(sources.positions[:, None], steps, last - first, (first + last) / 2, weights, apart)


@dataclass(frozen=True)
class Partners:
    """How likely a walk is to join each of the `candidate_pairs`."""

    pairs: Pairs
    strengths: np.ndarray  # from 0 to 1, which is a short straight gap
    lengths: np.ndarray  # of the path
    turning: np.ndarray  # The squares of the standard deviations that it turns by,
    skewing: np.ndarray  # and that it moves sideways by.
    steepness: np.ndarray  # the rate per radian at which the walks along it thin out with their heading

    @classmethod
    def of(cls, pairs: Pairs, sigma2: float, tau: float, position_sd: float, angle_sd: float) -> "Partners":
        lengths = np.maximum(pairs.distances, 1) * (1 + pairs.bends / 20)  # An arc is longer than its chord.
        drift, blur = sigma2 * lengths, math.radians(angle_sd) ** 2 + 1e-12
        by_turn = pairs.turns / (drift + 2 * blur)
        by_skew = pairs.skews / (drift / 12 + blur / 2 + 2 * (position_sd / lengths) ** 2)
        turning, skewing, weights = by_turn * pairs.turns, by_skew * pairs.skews, pairs.weights * pairs.apart
        chances = np.exp((turning + skewing) / -2 - lengths / max(tau, 1e-9))
        strengths = weights / (weights.max(initial=0) or 1) * chances
        return cls(pairs, strengths, lengths, turning, skewing, abs(by_turn) + abs(by_skew) / 2)

    @cached_property
    def rarest_turn(self) -> tuple[float, float]:
        """The standard deviations and the steepness of the hardest bend that shows in the completion."""
        shown = self.strengths > max(self.strengths.max(initial=0) * math.exp(-VISIBLE), math.exp(-HOPELESS))
        deviations, steepness = np.sqrt((self.turning + self.skewing)[shown]), self.steepness[shown]
        if not len(deviations):
            return 0.0, 0.0
        hardest = (steepness * deviations).argmax()
        return deviations[hardest], steepness[hardest]

    @cached_property
    def usual_strength(self) -> float:
        """The mean strength of a source's best completion."""
        return max(
            self.strengths.max(1).sum() / len(self.strengths) if self.strengths.size else 1,
            math.exp(-HOPELESS),
        )
