"""`compare`: a mask scored against the truth, by its centre lines and by its numbers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..core import checks
from ..core.rows import ranges
from ..core.tasks import Progress, ignore_progress, part
from ..core.vectors import length
from .network import Measurements, measure

_LEAST_TOLERANCE = 2  # px; two people's tracings of a thin curve lie about this far apart


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    recall
        The share of the true centre lines that was found. NaN if there are none.
    precision
        The share of the mask's centre lines that is true. NaN if there are none.
    missed, invented
        The length of the rest of each.
    missed_points, invented_points : (n, axes) arrays
        Pixel coordinates along those.
    measured, truth : Measurements
    """

    recall: float
    precision: float
    missed: float
    invented: float
    missed_points: np.ndarray = field(repr=False)
    invented_points: np.ndarray = field(repr=False)
    measured: Measurements = field(repr=False)
    truth: Measurements = field(repr=False)

    @property
    def f1(self) -> float:
        """The harmonic mean of recall and precision."""
        if 0 in (self.recall, self.precision):
            return 0.0
        return 2 * self.recall * self.precision / (self.recall + self.precision)

    @property
    def table(self) -> Any:
        """A DataFrame with each number beside the true one."""
        import pandas as pd

        sides = {"measured": self.measured, "truth": self.truth}
        return pd.DataFrame({name: one.totals | {"coverage": one.coverage} for name, one in sides.items()})


def compare(
    mask: ArrayLike,
    truth: ArrayLike,
    spacing: ArrayLike | None = None,
    *,
    within: ArrayLike | None = None,
    tolerance: float | None = None,
    progress: Progress = ignore_progress,
) -> Comparison:
    """Score a mask of curves against a true one of the same shape.

    Parameters
    ----------
    mask, truth, spacing, within, progress
        As for `measure`.
    tolerance : float, optional
        How far apart two centre lines may lie and still be the same, in the units of ``spacing``. By default
        it is the true curve's radius there, and at least 2 px and one slice.

    Examples
    --------
    >>> truth = np.zeros((20, 120), bool)
    >>> truth[10, 10:111] = True
    >>> score = compare(truth & (np.arange(120) < 59), truth)
    >>> round(score.recall, 2), score.precision
    (0.5, 1.0)
    """
    if np.shape(truth) != np.shape(mask):
        raise ValueError(
            f"truth has shape {np.shape(truth)}, but the mask has {np.shape(mask)}. They must agree."
        )
    if tolerance is not None:
        checks.number("tolerance", tolerance, above=True)
    measured = measure(mask, spacing, within, progress=part(progress, 0, 0.5))
    true = measure(truth, spacing, within, progress=part(progress, 0.5, 1))
    (points, lengths, _), (true_points, true_lengths, radii) = _steps(measured), _steps(true)
    least = max(_LEAST_TOLERANCE * min(true.spacing), *true.spacing)
    allowed = np.full(len(radii), tolerance) if tolerance else np.maximum(radii, least)
    allowed += 1e-6 * least  # A line exactly this far away counts, however it rounds.
    farthest = 1.01 * allowed.max(initial=0)
    found = KDTree(points).query(true_points, distance_upper_bound=farthest)[0] <= allowed
    distances, nearest = KDTree(true_points).query(points, distance_upper_bound=farthest)
    right = distances <= np.r_[allowed, 0][nearest]
    recall, precision = (
        float(np.average(hits, weights=weights)) if len(hits) else np.nan
        for hits, weights in ((found, true_lengths), (right, lengths))
    )
    missed, invented = float(true_lengths[~found].sum()), float(lengths[~right].sum())
    places = true_points[~found] / true.spacing, points[~right] / true.spacing
    return Comparison(recall, precision, missed, invented, places[0], places[1], measured, true)


def _steps(numbers: Measurements) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre lines in steps of up to half a pixel: the middle, length and radius of each."""
    network = numbers.network
    pairs = network.pairs()
    starts, stops = network.points[pairs]
    counts = (2 * length(stops - starts) / min(numbers.spacing)).astype(int) + 1
    owners, steps = ranges(0 * counts, counts)
    strides = ((stops - starts) / counts[:, None])[owners]
    radii = network.widths[pairs].min(axis=0)[owners] / 2
    return starts[owners] + (steps[:, None] + 0.5) * strides, length(strides) + 1e-12, radii
