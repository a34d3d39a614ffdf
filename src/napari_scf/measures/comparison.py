"""`compare`: a mask scored against the truth, by its centre lines and by its numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..core import checks
from ..core.rows import ranges
from ..core.tasks import Progress, ignore_progress, part
from ..core.vectors import length
from .network import Measurements, measure, pooled

SCORES = "recall", "precision", "f1", "missed", "invented"
_LEAST_TOLERANCE = 2  # px; two people's tracings of a thin curve lie about this far apart


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    missed, invented
        The length of the true centre lines that the mask lacks, and of the mask's that the truth lacks.
    missed_points, invented_points : (n, axes) arrays
        Pixel coordinates along those.
    measured, truth : Measurements
    """

    missed: float
    invented: float
    missed_points: np.ndarray = field(repr=False)
    invented_points: np.ndarray = field(repr=False)
    measured: Measurements = field(repr=False)
    truth: Measurements = field(repr=False)

    @property
    def recall(self) -> float:
        """The share of the true centre lines that was found. NaN if there are none."""
        return pooled_scores([self])["recall"]

    @property
    def precision(self) -> float:
        """The share of the mask's centre lines that is true. NaN if there are none."""
        return pooled_scores([self])["precision"]

    @property
    def f1(self) -> float:
        """The harmonic mean of the two."""
        return pooled_scores([self])["f1"]

    @property
    def table(self) -> Any:
        """A DataFrame with each number beside the true one."""
        import pandas as pd

        sides = {"measured": self.measured, "truth": self.truth}
        return pd.DataFrame({name: pooled([one]) for name, one in sides.items()})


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
    try:
        true = measure(truth, spacing, within, progress=part(progress, 0.5, 1))
    except ValueError as error:
        raise type(error)(re.sub("^mask", "truth", str(error))) from None
    (points, lengths, _), (true_points, true_lengths, radii) = _steps(measured), _steps(true)
    least = max(_LEAST_TOLERANCE * min(true.spacing), *true.spacing)
    allowed = np.full(len(radii), tolerance, float) if tolerance else np.maximum(radii, least)
    allowed += 1e-6 * least  # A line exactly this far away counts, however it rounds.
    farthest = 1.01 * allowed.max(initial=0)
    found = KDTree(points).query(true_points, distance_upper_bound=farthest)[0] <= allowed
    distances, nearest = KDTree(true_points).query(points, distance_upper_bound=farthest)
    right = distances <= np.r_[allowed, 0][nearest]
    missed, invented = float(true_lengths[~found].sum()), float(lengths[~right].sum())
    places = true_points[~found] / true.spacing, points[~right] / true.spacing
    return Comparison(missed, invented, places[0], places[1], measured, true)


def pooled_scores(images: Sequence[Comparison]) -> dict[str, float]:
    """The `SCORES` of all the images of a series together."""
    missed, invented = sum(one.missed for one in images), sum(one.invented for one in images)
    recall = _share_right(missed, sum(one.truth.length for one in images))
    precision = _share_right(invented, sum(one.measured.length for one in images))
    f1 = 0.0 if 0 in (recall, precision) else 2 * recall * precision / (recall + precision)
    return dict(zip(SCORES, (recall, precision, f1, missed, invented), strict=True))


def _share_right(wrong: float, total: float) -> float:
    return round(1 - wrong / total, 12) + 0.0 if total else np.nan  # Rounded, so that none is exactly 0.


def _steps(numbers: Measurements) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre lines in steps of up to half a pixel: the middle, length and radius of each."""
    network = numbers.network
    pairs = network.pairs()
    starts, stops = network.points[pairs]
    counts = (2 * length(stops - starts) / min(numbers.spacing)).astype(int) + 1
    owners, steps = ranges(0 * counts, counts)
    strides = ((stops - starts) / counts[:, None])[owners]
    radii = network.widths[pairs].min(axis=0)[owners] / 2
    return starts[owners] + (steps[:, None] + 0.5) * strides, length(strides), radii
