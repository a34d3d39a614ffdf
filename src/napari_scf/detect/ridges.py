"""The ends of bright or dark lines."""

import numpy as np
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold

from ..keypoints import Keypoints
from ..tasks import Progress
from .ends import curve_ends
from .gradient import SIGNIFICANT, measure_gradient, noise_level, slopes_of, strongest

_OCTAVES = (1, 2, 4)  # multiples of the finest scale
_WIDEST = 24  # finest scales; anything wider is a region
_STRONG = 0.3  # share of the strongest lines' contrast that a line must reach somewhere
_SHORTEST = 8  # finest scales


def ridge_ends(grey: np.ndarray, scale: float | None, polarity: str, progress: Progress) -> Keypoints:
    """Where lines stop. With "auto", they are the lines that stand out more, or both if they are alike."""
    gradient = measure_gradient(grey, scale)
    scale, smooth = gradient.scale, gradient.smooth
    signs = {"auto": (1, -1), "bright": (1,), "dark": (-1,)}[polarity]
    lines = []
    for sign in signs:
        lines.append(_line_contrast(sign * grey, scale))
        progress(0.9 * len(lines) / len(signs))
    # The space between two dark lines is a bright line too, but it has the usual brightness.
    unusual = smooth - np.median(smooth)
    scores = [
        np.sum(contrast**2 * np.maximum(sign * unusual, 0), where=mask)
        for sign, (contrast, mask) in zip(signs, lines, strict=True)
    ]
    found = [
        curve_ends(mask, contrast, shortest=_SHORTEST * scale, spur=5 * scale, slender=3, blur=scale)
        for score, (contrast, mask) in zip(scores, lines, strict=True)
        if score >= 0.6 * max(scores)
    ]
    return Keypoints(
        np.vstack([ends.positions for ends in found]), np.hstack([ends.angles for ends in found])
    )


def _line_contrast(grey: np.ndarray, finest: float) -> tuple[np.ndarray, np.ndarray]:
    """How far each pixel of a bright line stands above both its sides, and the mask of those lines."""
    contrast, certain = np.zeros_like(grey), np.zeros(grey.shape, bool)
    for scale in finest * np.array(_OCTAVES, np.float32):
        smooth = ndimage.gaussian_filter(grey, scale)
        slopes = slopes_of(smooth)
        (rr, rc), cc = slopes_of(slopes[0]), slopes_of(slopes[1])[1]
        # The sharpest downward curvature, less any upward one: a saddle is the gap between two ends.
        mean, spread = (rr + cc) / 2, np.hypot((rr - cc) / 2, rc)
        response = 2 * scale**2 * (spread - mean - np.maximum(spread + mean, 0))
        noise = 2 * scale**2 * noise_level(np.stack([rr, cc]), scale)
        certain |= response > (SIGNIFICANT + 1) * noise
        np.maximum(contrast, response, out=contrast, where=response > SIGNIFICANT / 2 * noise)
        if scale == finest:
            # The bright side of an edge curves too. An opening keeps that side, and removes lines.
            height = ndimage.white_tophat(smooth, 2 * round(_WIDEST * finest / 2) + 1)
    contrast = np.minimum(contrast, np.maximum(height - np.quantile(height, 0.25), 0))
    high = max(_STRONG * strongest(contrast[certain], 0), 1e-4)
    seeded = np.where(certain, contrast, np.minimum(contrast, high))
    return contrast, apply_hysteresis_threshold(seeded, high / 2, high)
