"""The ends of the curves in a mask, a label image or a soft mask."""

from collections import defaultdict

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from ..core.keypoints import Keypoints
from .ends import curve_ends, joined
from .gradient import FINEST_SCALE, measure_gradient
from .images import normalized


def mask_ends(grey: np.ndarray) -> Keypoints:
    """Skeleton ends of `grey`, on its own scale. Labels that touch are separate curves."""
    labels = _thresholded(grey) if _is_shaded(grey) else grey
    layers = _layers(labels, labels != _background(labels))
    return joined(
        curve_ends(mask, mask.view(np.uint8), shortest=3, spur=3, slender=1.5)
        for mask in (layers == layer for layer in range(1, max(layers.max(), 1) + 1))
    )


def _is_shaded(grey: np.ndarray) -> bool:
    """Whether most values between the extremes lie on slopes, as in a soft mask, and not in patches."""
    between = (grey > grey.min()) & (grey < grey.max()) & (grey != _background(grey))
    if not between.any():
        return False
    return bool((ndimage.maximum_filter(grey, 3) > grey)[between].mean() > 0.5)


def _thresholded(grey: np.ndarray) -> np.ndarray:
    grey = normalized(grey)
    gradient = measure_gradient(grey, None)
    if not gradient.strong:
        return np.zeros(grey.shape, bool)
    if gradient.scale > FINEST_SCALE or gradient.noise > 0.015:  # The noise would speckle the mask.
        grey = gradient.smooth
    return grey > threshold_otsu(grey.ravel())


def _background(labels: np.ndarray) -> float:
    """The value that fills most of the image and of its border, as paper does, or else the lowest."""
    border = np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    usual = np.sort(border)[len(border) // 2]
    return usual if min((border == usual).mean(), (labels == usual).mean()) > 0.5 else labels.min()


def _layers(labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Number the labels from 1, with few numbers, so that no two that touch get the same."""
    names, index = np.unique(labels[inside], return_inverse=True)
    if len(names) < 2:
        return inside.view(np.uint8)
    ranks = np.zeros(labels.shape, np.int64)
    ranks[inside] = index + 1
    padded = np.pad(ranks, 1)
    lower = defaultdict(list)
    for other in (padded[1:-1, 2:], padded[2:, 2:], padded[2:, 1:-1], padded[2:, :-2]):
        touch = inside & (other > 0) & (other != ranks)
        for low, high in np.unique(np.sort([ranks[touch], other[touch]], axis=0), axis=1).T.tolist():
            lower[high].append(low)
    layers = [0] + [1] * len(names)
    for rank in sorted(lower):
        layers[rank] = min(set(range(1, len(lower[rank]) + 2)) - {layers[low] for low in lower[rank]})
    return np.array(layers, np.int32)[ranks]
