"""A real broken mask to try the dock on, which needs no download."""

from typing import Any

import numpy as np

from ..common.app import open_dock_soon
from . import DOCK


def broken_vessels() -> list[tuple[np.ndarray, dict[str, Any], str]]:
    """Part of scikit-image's retina (Mikael Häggström, CC0), and its vessels as a threshold finds them."""
    from skimage import data, filters, morphology

    green = data.retina()[330:930, 430:1130, 1]
    ridges = filters.sato(green / 255, sigmas=[2, 3])
    vessels = morphology.remove_small_objects(ridges > np.percentile(ridges, 93), max_size=12)
    open_dock_soon(DOCK)
    return [
        (green, {"name": "Retina", "contrast_limits": (20, 140)}, "image"),
        (vessels.astype(np.uint8), {"name": "Vessels"}, "labels"),
    ]
