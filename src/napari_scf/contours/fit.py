"""Estimate the walk's σ² and τ from example curves."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from .. import checks
from ..angles import to_angles, turn
from ..detect.skeleton import Skeleton, skeletonize
from .masks import aspect_of, checked_mask, require_labels

_SCALES = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])  # px
_LARGEST_TURN_VARIANCE = 0.35  # rad²; beyond it, turns are no longer small
_FEWEST_TURNS = 8
_STRAIGHTEST = 1e-6  # rad²/px
_LONGEST_CURVES = 1e8  # px in all


@dataclass(frozen=True)
class Parameters:
    """The walk's parameters: `sigma2` in rad² per pixel, and `tau` in pixels."""

    sigma2: float
    tau: float


@dataclass(frozen=True)
class Tally:
    """What the fit needs to know of some curves. Tallies add, so that a large mask can be read in parts."""

    turns: np.ndarray  # at each of the scales: their number, and the sum of their squares
    length: float = 0
    ends: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.turns + other.turns, self.length + other.length, self.ends + other.ends)

    def parameters(self) -> Parameters | None:
        """The best fit, or None if the curves are too short to show a turn."""
        counts, squares = self.turns
        variances = squares / np.maximum(counts, 1)
        usable = np.flatnonzero(counts > 0)
        if len(usable) == 0:
            return None
        good = (counts >= _FEWEST_TURNS * _SCALES) & (variances <= _LARGEST_TURN_VARIANCE)
        # The finest scales are mostly staircase, which is not quite white noise.
        used = np.flatnonzero(good)[-6:] if good.sum() >= 3 else usable[:4]
        scales, variances = _SCALES[used], np.maximum(variances[used], 1e-12)
        # A walk's turn between blocks of h px has the variance 11/20 σ² h; that of noise falls as 1/h³.
        terms = np.column_stack([0.55 * scales, scales**-3.0])
        weights = np.sqrt(counts[used] / scales) / variances
        sigma2 = nnls(terms * weights[:, None], variances * weights)[0][0]
        # Each walk has two ends. Curves that close, or leave the image, add length but no end.
        return Parameters(max(float(sigma2), _STRAIGHTEST), self.length / max(self.ends / 2, 1))


def fit_parameters(curves: Iterable[ArrayLike] | np.ndarray, spacing: ArrayLike = (1, 1)) -> Parameters:
    """Estimate σ² and τ from example curves.

    The variance of a walk's turn grows with the distance over which it is measured, while that of
    a pixel staircase falls. Fitting both over several distances separates them. τ is the length
    of curve for each pair of free ends.

    Parameters
    ----------
    curves : sequence of (n, 2) arrays, or a 2D mask
        (row, col) vertices, such as a Shapes layer's ``data``. A mask is thinned first.
    spacing : (row, col)
        The pixel's size. Only the ratio matters: results are in pixels of the finer axis.

    Examples
    --------
    >>> heading = np.cumsum(np.random.default_rng(0).normal(0, 0.1, (50, 400)), axis=1)
    >>> walks = np.stack([np.sin(heading), np.cos(heading)], axis=-1).cumsum(axis=1)
    >>> fit = fit_parameters(walks)
    >>> round(fit.sigma2, 2), round(fit.tau)
    (0.01, 399)
    """
    aspect = aspect_of(spacing)
    if len(getattr(curves, "shape", ())) == 2 and curves.shape[1] != 2:  # type: ignore[attr-defined]
        values = checked_mask(curves, "curves")
        require_labels(values, "curves")
        mask = values != 0
        tally = tally_skeleton(skeletonize(mask), mask.shape, aspect)
    else:
        lines = [line * aspect for line in _checked_curves(curves)]
        tally = _tally(lines, ends=2 * sum((line[0] != line[-1]).any() for line in lines))
    fit = tally.parameters()
    if fit is None:
        raise ValueError("curves has nothing long enough to fit. Give curves of at least 20 px.")
    return fit


def tally_skeleton(skeleton: Skeleton, shape: tuple[int, ...], aspect: np.ndarray) -> Tally:
    """The tally of the centre lines of a mask of this shape."""
    margin = np.minimum(skeleton.pixels, np.subtract(shape, 1) - skeleton.pixels).min(axis=1)
    ends = (skeleton.degrees == 1) & (margin > skeleton.radii + 1)
    lines = []
    for branch in skeleton.branches():
        # Every third pixel, because a staircase is up to 8% longer than its line.
        if len(branch) > 2:
            lines.append(skeleton.pixels[np.append(branch[:-1:3], branch[-1])] * aspect)
    return _tally(lines, int(ends.sum()))


def _checked_curves(curves: Iterable[ArrayLike] | np.ndarray) -> list[np.ndarray]:
    if not isinstance(curves, Iterable):
        raise ValueError(f"curves must be a list of (n, 2) arrays or a mask, not {type(curves).__name__}.")
    lines = [checks.finite_array("curves", curve) for curve in curves]
    if lines and all(line.shape == (2,) for line in lines):  # One curve, given by itself.
        lines = [np.array(lines)]
    for line in lines:
        if line.ndim != 2 or line.shape[1] != 2:
            raise ValueError(
                f"Each of curves must be (row, col) vertices, of shape (n, 2), not {line.shape}. "
                "Give a mask as a 2D NumPy array."
            )
    return [line for line in lines if len(line) > 1]


def _tally(lines: list[np.ndarray], ends: int) -> Tally:
    turns = np.zeros((2, len(_SCALES)))
    if not lines:
        return Tally(turns)
    # All lines are resampled at once, laid end to end with a step of no length between them.
    vertices = np.concatenate(lines)
    firsts = np.cumsum([0, *map(len, lines)])
    steps = np.linalg.norm(np.diff(vertices, axis=0), axis=1)
    steps[firsts[1:-1] - 1] = 0
    travelled = np.r_[0, np.cumsum(steps)]
    if travelled[-1] > _LONGEST_CURVES:
        raise ValueError(f"curves are {travelled[-1]:.3g} px long in all. Give at most {_LONGEST_CURVES:g} px.")
    places = np.arange(0.5, travelled[-1])
    owners = np.searchsorted(travelled[firsts[:-1]], places, "right")
    points = np.column_stack([np.interp(places, travelled, axis) for axis in (vertices - vertices[0]).T])
    sums = np.concatenate([np.zeros((1, 2)), np.cumsum(points, axis=0)])
    for index, scale in enumerate(_SCALES):
        starts = np.flatnonzero(owners[: 1 - 3 * scale] == owners[3 * scale - 1 :])[::2]
        blocks = np.diff(sums[starts + scale * np.arange(4)[:, None]], axis=0)
        angles = np.radians(turn(*to_angles(np.diff(blocks, axis=0))))
        turns[:, index] = 2 * len(angles), 2 * np.sum(angles**2)
    return Tally(turns, float(travelled[-1]), int(ends))
