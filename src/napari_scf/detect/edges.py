"""Keypoints on Canny edges: the ends of the chains, or oriented elements all along them."""

import numpy as np
from skimage.feature import canny

from ..core.angles import to_angles
from ..core.keypoints import Keypoints
from ..skeleton.thinning import skeletonize
from .ends import curve_ends
from .gradient import Gradient, measure_gradient
from .images import sample
from .tangents import left_of, length, unit

_FINEST_SCALE = 1.5  # px; finer edges are mostly texture
_STRONG = 0.3  # share of the strongest edges' gradient that a chain must reach somewhere
_SHORTEST = 8  # scales; a shorter chain has no heading to speak of
_SPACING = 5  # scales between elements


def edge_ends(grey: np.ndarray, scale: float | None) -> Keypoints:
    """Where chains of edge pixels stop."""
    gradient = measure_gradient(grey, scale, _FINEST_SCALE)
    shortest = _SHORTEST * gradient.scale
    return curve_ends(
        _edge_pixels(gradient),
        gradient.magnitude,
        shortest=shortest,
        spur=shortest / 2,
        slender=0,
        blur=gradient.scale,
    )


def edge_elements(grey: np.ndarray, scale: float | None) -> Keypoints:
    """Tangents at even steps along every chain, weighted by their contrast."""
    gradient = measure_gradient(grey, scale, _FINEST_SCALE)
    skeleton = skeletonize(_edge_pixels(gradient))
    spacing = _SPACING * gradient.scale
    picks = []
    for branch in skeleton.branches():
        if len(branch) >= spacing / 2:
            travelled = np.r_[0, length(np.diff(skeleton.pixels[branch], axis=0)).cumsum()]
            count = round(travelled[-1] / spacing)
            picks.extend(branch[np.searchsorted(travelled, (np.arange(count) + 0.5) * travelled[-1] / count)])
    points = skeleton.pixels[picks].astype(float)

    # Averaging along the edge evens out its staircase of pixels.
    along = left_of(unit(gradient.at(points)))
    steps = np.linspace(-0.4, 0.4, 7)[:, None, None] * spacing
    slopes = gradient.at(points + steps * along).mean(0)
    across = unit(slopes)
    before, here, after = (sample(gradient.magnitude, points + side * across) for side in (-1, 0, 1))
    crest = np.clip((after - before) / np.maximum(4 * here - 2 * before - 2 * after, 1e-9), -0.7, 0.7)
    weights = np.minimum(length(slopes) / (gradient.strong or 1), 1)
    return Keypoints(points + crest[:, None] * across, to_angles(left_of(across)), "through", weights)


def _edge_pixels(gradient: Gradient) -> np.ndarray:
    high = 8 * gradient.threshold(_STRONG)  # canny does not divide Sobel's weights by their sum.
    return canny(gradient.smooth, 0, high / 2, high, mode="nearest")
