"""The depth: a threshold below which the sweeps skip a field's values, which saves much of their work.

It is per pixel and inner heading, as a share of the keypoints' total weight.
"""

import math

import numpy as np

from ..method import Problem, Volumes
from .kernel import FAINTEST, UNIT

DEEPEST = FAINTEST / UNIT
SHALLOWEST = 1e-12  # far below anything that is displayed
SPARE = 1e-3  # Dropping walks this much rarer than a completion's own changes it by about 0.01%.
THINNED = 1e-3  # share of a beam in one pixel and heading, with room to spare
STIFF = 0.1  # σ²·τ, above which walks take nearly every heading everywhere, and there is little to skip
UNSURE = 1e-11  # The strength of a weaker completion is often guessed far too high.


def guessed_depth(problem: Problem) -> float:
    """What is negligible beside every keypoint's best completion, as far as can be told without a solve."""
    strengths, steered = problem.partners.strengths, problem.starts is not None or problem.decay is not None
    every_pair = strengths.size and strengths.shape == (len(problem.sources), len(problem.sinks))
    if steered or not every_pair or problem.sigma2 * problem.tau > STIFF:
        return DEEPEST
    crossing = math.exp(-math.hypot(*problem.shape) / problem.tau)  # Only turns may make a walk too rare.
    weakest = min(strengths.max(0).min(), strengths.max(1).min(), crossing) / len(problem.sources)
    return min(SPARE * THINNED * weakest, SHALLOWEST) if weakest > UNSURE else DEEPEST


def deep_enough(depth: float, fields: Volumes, problem: Problem, headings: int) -> bool:
    """Whether the walks that reach each keypoint are far above a depth. A border can make them rarer."""
    if depth <= DEEPEST:
        return True
    rows, cols = np.minimum(problem.positions + 0.5, np.subtract(problem.shape, 1)).astype(np.int64).T
    source, sink, completion = np.array([field[:, rows, cols] for field in fields], float).sum(1)
    # The completion over one field is the other one, in the headings where the first lies.
    own = np.maximum(source * problem.sinks.weights.sum(), sink * problem.sources.weights.sum())
    return bool((completion >= depth / SPARE * headings / (2 * np.pi) * own).all())
