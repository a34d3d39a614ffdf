"""The defaults of closing gaps, and checks of its arguments."""

from typing import Any

import numpy as np

MAX_GAP = 50.0  # px
LONGEST_GAP = 1000  # px
MIN_CONFIDENCE = 0.4
STRUCTURES = ("auto", "network", "tree", "regions", "fibres")
LABEL_MODES = ("keep", "merge", "equal")


def as_array(values: Any) -> Any:
    """Nested lists as an array. None and arrays, lazy ones too, stay as they are."""
    return values if values is None or hasattr(values, "shape") else np.asarray(values)


def checked_shapes(mask: Any, image: Any) -> tuple[Any, Any]:
    """The mask and the image as arrays that match. Lazy ones are not read."""
    mask, image = as_array(mask), as_array(image)
    if np.ndim(mask) != 2:
        raise ValueError(
            f"mask must be a 2D array, not of shape {np.shape(mask)}. Pick one plane or channel."
        )
    if image is not None and (
        image.shape[:2] != mask.shape or image.shape[2:] not in ((), (1,), (2,), (3,), (4,))
    ):
        raise ValueError(
            f"image has shape {image.shape}, but mask has {mask.shape}. Give the picture that the mask "
            "was made from, grey or with its colours in the last axis."
        )
    return mask, image
