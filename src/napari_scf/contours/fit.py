"""Estimate the walk's σ² and τ from example curves."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of
from ..core import checks
from ..core.vectors import angle_between, points_at, unit
from ..detect.images import border_distance
from ..skeleton.graph import Skeleton
from ..skeleton.lines import skeletonize
from ..skeleton.masks import checked_mask, require_labels

_PRUNING = 0.5  # Light, because a gap beside a junction leaves only a stub.
_SCALES = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64])  # px
_LARGEST_TURN_VARIANCE = 0.35  # rad²; beyond it, turns are no longer small
_STRIDE = 3.5  # px
_FEWEST_TURNS = 8
_STRAIGHTEST = 1e-6  # rad²/px
_LONGEST_CURVES = 2e7  # px in all


@dataclass(frozen=True)
class Parameters:
    """The walk's parameters: `sigma2` in rad² per pixel, and `tau` in pixels."""

    sigma2: float
    tau: float


@dataclass(frozen=True)
class Turns:
    """What the fit needs to know of some curves."""

    # At each of the scales: the number of turns, and the sums of their sizes and of their squares.
    turns: np.ndarray = field(default_factory=lambda: np.zeros((3, len(_SCALES))))
    length: float = 0
    ends: int = 0

    def parameters(self, robust: bool = True) -> Parameters | None:
        """The best fit, or None if the curves are too short to show a turn.

        A `robust` fit goes by the mean size of a turn, which a mask's few sharp corners sway less
        than they do its square. It would miss the turns of a polygon, which are all corners.
        """
        counts = self.turns[0]
        sizes, squares = self.turns[1:] / np.maximum(counts, 1)
        variances = np.pi / 2 * sizes**2 if robust else squares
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
        terms, target = terms * weights[:, None], variances * weights
        sigma2, noise = np.linalg.lstsq(terms, target)[0]
        if noise < 0:
            sigma2 = terms[:, 0] @ target / (terms[:, 0] @ terms[:, 0])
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
    >>> round(fit.sigma2, 2), round(fit.tau, -1)
    (0.01, 400.0)
    """
    aspect = aspect_of(spacing)
    shape: tuple[int, ...] = getattr(curves, "shape", ())
    is_mask = len(shape) == 2 and shape[1] != 2
    if is_mask:
        values = checked_mask(curves, "curves")
        require_labels(values, "curves")
        mask = values != 0
        tally = turns_of_skeleton(skeletonize(mask, aspect, _PRUNING), mask.shape)
    else:
        lines = [line * aspect for line in _checked_curves(curves)]
        starts = np.cumsum([0, *map(len, lines)])[:-1]
        ends = 2 * sum((line[0] != line[-1]).any() for line in lines)
        tally = _tally(np.concatenate([np.empty((0, 2)), *lines]), starts, np.zeros(len(lines)), ends)
    fit = tally.parameters(robust=is_mask)
    if fit is None:
        raise ValueError("curves has nothing long enough to fit. Give curves of at least 20 px.")
    return fit


def turns_of_skeleton(skeleton: Skeleton, shape: tuple[int, ...]) -> Turns:
    """The tally of the centre lines of a mask of this shape."""
    tips = np.flatnonzero(skeleton.degrees == 1)
    trails, counts = skeleton.trails(tips, 16)
    inland = border_distance(skeleton.pixels[tips], shape) > skeleton.radii[tips] + 1
    bumps = (skeleton.degrees[trails[:, -1]] > 2) & (counts < 2 * skeleton.radii[trails[:, -1]] + 1)

    indices, starts = skeleton.joined_branches()
    # Thinning bends a line for about one width from each tip and junction.
    margins = 2 * skeleton.radii[indices[starts + np.diff(starts, append=len(indices)) // 2]]
    return _tally(skeleton.points[indices], starts, margins, (inland & ~bumps).sum())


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


def _tally(vertices: np.ndarray, starts: np.ndarray, margins: np.ndarray, ends: int) -> Turns:
    """The tally of lines laid end to end. Turns within a line's margin of either of its ends are left out."""
    turns = np.zeros((3, len(_SCALES)))
    if len(starts) == 0:
        return Turns(turns)
    # Distance is measured between vertices some pixels apart, because a staircase is longer than its line.
    stepped = _travelled(vertices, starts)
    kept = np.diff(stepped // _STRIDE, prepend=0) > 0
    kept[starts] = kept[starts - 1] = True
    travelled = np.interp(stepped, stepped[kept], _travelled(vertices[kept], np.cumsum(kept)[starts] - 1))
    length = float(travelled[-1])
    if length > _LONGEST_CURVES:
        raise ValueError(f"curves are {length:.3g} px long in all. Give at most {_LONGEST_CURVES:g} px.")
    places, bounds = np.arange(0.5, length), np.append(travelled[starts], length)
    lines = np.searchsorted(bounds, places, "right") - 1
    room = np.where(places - bounds[lines] >= margins[lines], bounds[lines + 1] - places - margins[lines], 0)
    points = points_at(places, travelled, vertices - vertices[0])
    sums = np.concatenate([np.zeros((1, points.shape[1])), np.cumsum(points, axis=0)])
    for index, scale in enumerate(_SCALES):
        stride = max(scale // 3, 1)
        firsts = np.flatnonzero(room > 3 * scale - 1)[::stride]
        blocks = np.diff(sums[firsts + scale * np.arange(4)[:, None]], axis=0)
        angles = angle_between(*unit(np.diff(blocks, axis=0))) / np.sqrt(
            points.shape[1] - 1
        )  # for each axis across
        turns[:, index] = [stride * np.sum(np.abs(angles) ** power) for power in range(3)]
    return Turns(turns, length, int(ends))


def _travelled(vertices: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The distance to each vertex along all the lines, with none between one line and the next."""
    steps = np.linalg.norm(np.diff(vertices, axis=0, prepend=vertices[:1]), axis=1)
    steps[starts] = 0
    return np.cumsum(steps)
