"""The heading of an end, from the trail of centre line behind it."""

import numpy as np

from ..core.angles import to_angles

_SMOOTH = 0.35  # px² of scatter about a parabola, beyond which a curve winds rather than bends
_STRAIGHT = 0.92  # progress for each pixel travelled along a straight line's staircase


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean along each trail."""
    return np.einsum("...nk,nk->...n", values, weights) / weights.sum(axis=-1)


def fit_headings(
    trails: np.ndarray, behind: np.ndarray, weights: np.ndarray, widths: np.ndarray, sigma2: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a line to each trail of points: a point on it, its heading, and that heading's uncertainty."""
    memories = 0.7 * sigma2 ** (-1 / 3) + 0.3 * widths  # The more the curves bend, the sooner it forgets.
    weights = weights * np.minimum((behind + 1) / (widths[:, None] / 8 + 1), 1) ** 2
    ages = behind / memories[:, None]
    axes = _straightened(np.moveaxis(trails, -1, 0), behind, weights * np.exp(-ages / 4))
    weights *= np.exp(-ages)
    lags = mean(behind, weights)
    along = behind - lags[:, None]
    variances = mean(along**2, weights)
    centres = mean(axes, weights)
    slopes = mean(axes * along, weights) / np.maximum(variances, 1e-9)
    residuals = axes - centres[..., None] - slopes[..., None] * along
    scatter = np.sqrt(mean(residuals**2, weights).sum(axis=0))

    # The heading is unsure if the trail is short or noisy, if it is crooked, and by the walk's own turning.
    noise = (0.7 + 0.08 * widths + 1.5 * np.maximum(scatter - 0.3, 0)) / (np.sqrt(12 * variances) + 0.3)
    crooked = 1.4 * np.maximum(_STRAIGHT - np.hypot(*slopes), 0)
    sds = np.sqrt(0.04**2 + noise**2 + crooked**2 + 0.4 * sigma2 * lags)
    return centres.T, to_angles(-slopes.T), np.degrees(sds)


def _straightened(axes: np.ndarray, behind: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The trails without their steady curvature, as far as it stands out from their wiggles.

    A line fitted to an arc would give the heading of its middle, not of its tip.
    """

    def without(values: np.ndarray, term: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = mean(values * term, weights) / np.maximum(mean(term**2, weights), 1e-9)
        return values - share[..., None] * term, share

    terms = np.array([*axes, behind**2, behind])
    terms -= mean(terms, weights)[..., None]
    curved = without(terms[:3], terms[3])[0]
    wiggles, bends = without(curved[:2], curved[2])
    before, after = mean(curved[:2] ** 2, weights).sum(axis=0), mean(wiggles**2, weights).sum(axis=0)
    trust = np.maximum(1 - (after + 0.02) / (before + 1e-9), 0) / (1 + (after / _SMOOTH) ** 2)
    trust *= np.clip(behind.max(axis=1) / 20 - 0.5, 0, 1)  # Any short trail fits a parabola.
    return axes - (trust * bends)[..., None] * behind**2
