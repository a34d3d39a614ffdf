"""Numbers that judge a completion field: Hu's (2003) fourth open question."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..core import checks
from ..core.fields import Fields

FLOOR = 1e-9  # per px; the least density that a point is given, so that one miss does not decide the mean
SMOOTHING = 1.0  # px; evens out a lattice and sampling noise before ridges and slopes are taken
RIDGE_SHARE = 0.1  # of the highest value across the contour, below which a bump is not a ridge
PIXEL_VARIANCE = 1 / 12  # px²; no ridge is narrower than its pixels
SAMPLES = 500  # along the contour


@dataclass(frozen=True)
class Score:
    """How strong and sharp a completion is and, given a contour, how well it predicts it.

    Attributes
    ----------
    log_likelihood : float or None
        The mean, along the contour, of ln(completion × contour length / total completion). It is 0
        if the whole field lies on the contour's pixels, and ln(1 / 2.5 s) for a Gaussian ridge of
        standard deviation s px that is centred on it. Higher is better.
    distance : float or None
        The mean distance in px from the contour to the field's ridge, measured across the contour
        and up to half its length.
    salience : float
        The total completion: how likely the keypoints are to be joined, times the length of the join.
    sharpness : float
        1 / s, per px, for ridges whose cross-section has the standard deviation s.
    """

    log_likelihood: float | None
    distance: float | None
    salience: float
    sharpness: float

    def __str__(self) -> str:
        text = f"Salience {self.salience:.3g}, sharpness {self.sharpness:.2f} /px"
        if self.distance is None:
            return text
        return f"{text}, log-likelihood {self.log_likelihood:.2f}, {self.distance:.2f} px from the ridge"


def score_field(fields: Fields, contour: ArrayLike | Sequence[ArrayLike] | None = None) -> Score:
    """Score a completion field, summed over θ, on its own or against a known contour.

    Parameters
    ----------
    fields : Fields
        The result of `solve` for one plane.
    contour : (n, 2) array, or a list of them, optional
        The (row, col) vertices of the curves that the field should complete. Give only the hidden
        parts: the field does not cover what was visible.

    Examples
    --------
    >>> from napari_scf import Keypoints, solve
    >>> fields = solve(Keypoints([[32, 10], [32, 54]], [0, 180]), (64, 64))
    >>> round(score_field(fields, [[34, 10], [34, 54]]).distance)
    2
    """
    if not isinstance(fields, Fields) or fields.completion.ndim != 3:
        raise ValueError("fields must be the result of solve for one plane.")
    picture = np.asarray(fields.completion).sum(0, dtype=float)
    salience = float(picture.sum())
    if salience == 0:
        raise ValueError(
            "The completion is zero everywhere. Add a source and a sink, or raise sigma2 or tau."
        )
    picture /= salience
    smooth = ndimage.gaussian_filter(picture, SMOOTHING, mode="nearest")
    if contour is None:
        return Score(None, None, salience, _sharpness(smooth))
    points, normals, length = _samples(contour)
    if not ((points >= -0.5) & (points <= np.subtract(picture.shape, 0.5))).all(axis=1).any():
        raise ValueError(
            f"contour lies outside the field, of shape {picture.shape}. Give (row, col) in pixels."
        )
    log_likelihood = np.log(np.maximum(length * _values(picture, points), FLOOR)).mean()
    reach = math.ceil(min(length / 2, math.hypot(*picture.shape)))
    distance = _ridge_distances(smooth, points, normals, reach).mean()
    return Score(float(log_likelihood), float(distance), salience, _sharpness(smooth))


def _values(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(picture, np.moveaxis(points, -1, 0), order=1, mode="grid-constant")


def _sharpness(smooth: np.ndarray) -> float:
    """Across a Gaussian ridge of unit mass, the slope's magnitude adds up to √(2/π) / s."""
    padded = np.pad(smooth, 1)
    slope = (
        np.hypot(np.diff(padded[1:] + padded[:-1], axis=1), np.diff(padded[:, 1:] + padded[:, :-1], axis=0))
        / 2
    )
    variance = 2 / np.pi / slope.sum() ** 2 - SMOOTHING**2
    return 1 / math.sqrt(max(variance, PIXEL_VARIANCE))


def _samples(contour: Any) -> tuple[np.ndarray, np.ndarray, float]:
    """Points evenly spaced along the curves, the unit normals there, and the curves' length."""
    several = np.iterable(contour) and all(np.ndim(curve) == 2 for curve in contour)
    curves = [checks.finite_array("contour", curve) for curve in (contour if several else [contour])]
    if not curves or any(curve.ndim != 2 or curve.shape[1] != 2 for curve in curves):
        raise ValueError("contour must be (row, col) vertices of shape (n, 2), or a list of such arrays.")
    starts = np.concatenate([curve[:-1] for curve in curves])
    steps = np.concatenate([np.diff(curve, axis=0) for curve in curves])
    lengths = np.hypot(*steps.T)
    if not lengths.any():
        raise ValueError("contour has no length. Give at least two different vertices.")
    ends = np.cumsum(lengths)
    along = (np.arange(SAMPLES) + 0.5) / SAMPLES * ends[-1]
    segments = np.searchsorted(ends, along)
    tangents = steps[segments] / lengths[segments, None]
    points = starts[segments] + tangents * (along - (ends - lengths)[segments])[:, None]
    return points, tangents[:, ::-1] * [1, -1], float(ends[-1])


def _ridge_distances(smooth: np.ndarray, points: np.ndarray, normals: np.ndarray, reach: int) -> np.ndarray:
    """How far along each normal, either way, the nearest ridge lies; `reach` if there is none."""
    offsets = np.arange(-reach - 1, reach + 2)
    profiles = _values(smooth, points[:, None] + offsets[:, None] * normals[:, None])
    before, here, after = profiles[:, :-2], profiles[:, 1:-1], profiles[:, 2:]
    peaks = (here > before) & (here >= after) & (here >= RIDGE_SHARE * profiles.max(1, keepdims=True))
    # The vertex of the parabola through a peak and its neighbours.
    shifts = np.divide(after - before, 2 * (2 * here - before - after), out=np.zeros_like(here), where=peaks)
    return np.min(abs(offsets[1:-1] + shifts), axis=1, where=peaks, initial=reach)
