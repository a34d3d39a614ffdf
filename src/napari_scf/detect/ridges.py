"""The ends of bright or dark lines."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold

from ..core.keypoints import Keypoints
from ..core.tasks import Progress
from .ends import curve_ends, joined
from .gradient import SIGNIFICANT, measure_gradient, noise_level, slopes_of, strongest

# Lengths are multiples of the finest scale.
_OCTAVES = (1, 2, 4)
_WIDEST = 24  # Anything wider is a region.
_SHORTEST = 5
_STRONG = 0.3  # share of the strongest lines' contrast that a line must reach somewhere
_FAINT = 3  # noise deviations, which a line must keep up over...
_FAINT_AREA = 40  # ...this many squares of its scale, unless it is significant at one point


class _Lines(NamedTuple):
    mask: np.ndarray
    height: np.ndarray  # of each pixel above its surroundings
    score: float  # how much they stand out, all together


def ridge_ends(grey: np.ndarray, scale: float | None, polarity: str, progress: Progress) -> Keypoints:
    """Where lines stop. "auto" takes the polarity that stands out more, and the other if it lies apart."""
    scale = measure_gradient(grey, scale).scale
    signs = {"auto": (1, -1), "bright": (1,), "dark": (-1,)}[polarity]
    lines = []
    for sign in signs:
        lines.append(_bright_lines(sign * grey, scale))
        progress(0.9 * len(lines) / len(signs))
    lines.sort(key=lambda found: -found.score)
    if len(lines) > 1 and not _independent(lines[0], lines[1], scale):
        lines.pop()
    return joined(
        curve_ends(mask, height, shortest=_SHORTEST * scale, spur=5 * scale, slender=2, blur=scale)
        for mask, height, _ in lines
    )


def _independent(main: _Lines, other: _Lines, scale: float) -> bool:
    """Whether the other lines count too. Those that hug the main lines are only the spaces beside them."""
    beside = ndimage.maximum_filter(main.mask, round(_WIDEST * scale / 2) | 1)
    return other.score > 0.1 * main.score and other.mask[beside].sum() < 0.4 * other.mask.sum()


def _bright_lines(grey: np.ndarray, finest: float) -> _Lines:
    height = _height(ndimage.gaussian_filter(grey, finest), finest)
    contrast, certain, score = np.zeros_like(grey), np.zeros(grey.shape, bool), 0.0
    for octave in _OCTAVES:
        response, sure = _crests(grey, finest * octave)
        np.minimum(response, height, out=response)
        np.maximum(contrast, response, out=contrast)
        certain |= sure
        # Lines are narrower than the spaces between them.
        score += float(np.sum(response, where=sure)) / octave**2
    high = max(_STRONG * strongest(contrast[certain], 0), 1e-4)
    mask = apply_hysteresis_threshold(np.where(certain, contrast, np.minimum(contrast, high)), high / 2, high)
    # Cut off the skirts of strong lines, which would fill their small gaps.
    mask &= height > 0.4 * ndimage.maximum_filter(height, 2 * round(2.5 * finest) + 1)
    return _Lines(mask, height, score)


def _height(smooth: np.ndarray, finest: float) -> np.ndarray:
    """Brightness above the surroundings. Neither an edge's bright side nor a space between lines has any."""
    opened = ndimage.white_tophat(smooth, 2 * round(_WIDEST * finest / 2) + 1)
    opened -= np.quantile(opened, 0.25)
    stride = round(_WIDEST * finest / 3)
    medians = ndimage.median_filter(smooth[::stride, ::stride], 9, mode="mirror")
    usual = ndimage.affine_transform(medians, np.eye(2) / stride, 0, smooth.shape, order=1, mode="nearest")
    return np.maximum(np.minimum(opened, smooth - usual), 0)


def _crests(grey: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The contrast of the bright lines of one scale, and where it cannot be noise."""
    slopes = slopes_of(ndimage.gaussian_filter(grey, scale))
    (rr, rc), cc = slopes_of(slopes[0]), slopes_of(slopes[1])[1]
    # The sharpest downward curvature, less any upward one: a saddle is the gap between two ends.
    mean, spread = (rr + cc) / 2, np.hypot((rr - cc) / 2, rc)
    curvature = spread - mean - np.maximum(spread + mean, 0)
    noise = noise_level(np.stack([rr, cc]), scale)
    patches = ndimage.label(curvature > _FAINT * noise)[0]
    long = np.bincount(patches.ravel()) > _FAINT_AREA * scale**2
    long[0] = False
    sure = long[patches] | (curvature > (SIGNIFICANT + 1) * noise)
    return np.where(curvature > 2 * noise, 2 * scale**2 * curvature, 0), sure
