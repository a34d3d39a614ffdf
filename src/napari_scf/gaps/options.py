"""The defaults of closing gaps, and checks of its arguments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of
from ..arrays.stacks import MOST_COLOURS
from ..core import checks
from .weights import Weights

LONGEST_GAP = 1000  # px
MIN_CONFIDENCE = 0.4  # About half the F1 that is reached, which is where a threshold gives the best F1.
LEAST_CONFIDENCE = 0.1  # of any bridge that is proposed
STRUCTURES = ("auto", "network", "tree", "regions", "fibres")
LABEL_MODES = ("keep", "merge", "equal")


@dataclass(frozen=True)
class Options:
    """The checked arguments of a search."""

    max_gap: float | None
    aspect: np.ndarray
    structure: str
    weights: Weights
    labels: str

    @classmethod
    def checked(
        cls,
        dimensions: int,
        max_gap: float | None,
        spacing: ArrayLike | None,
        structure: str,
        weights: Weights | None,
        labels: str,
    ) -> "Options":
        if not isinstance(weights, Weights | None):
            raise ValueError(f"weights must come from learn_weights, not be a {type(weights).__name__}.")
        return cls(
            None if max_gap is None else checks.number("max_gap", max_gap, high=LONGEST_GAP),
            aspect_of(spacing, dimensions),
            checks.choice("structure", structure, STRUCTURES),
            weights or Weights(),
            checks.choice("labels", labels, LABEL_MODES),
        )


def checked_arrays(mask: Any, image: Any, hidden: Any, most_axes: float = 3) -> tuple[Any, Any, Any]:
    """The three as arrays that match. Lazy ones are not read."""
    mask, image, hidden = (
        values if values is None or hasattr(values, "shape") else np.asarray(values)
        for values in (mask, image, hidden)
    )
    if mask is None or not 2 <= mask.ndim <= most_axes or not np.isfinite(mask.shape).all():
        raise ValueError(
            f"mask must be a 2D array or a volume, of known size, not of shape {np.shape(mask)}."
        )
    if mask.dtype.kind not in "buif":
        raise ValueError(f"mask must hold booleans or numbers, not {mask.dtype}.")
    colours = ((), *((count + 1,) for count in range(MOST_COLOURS)))
    if image is not None and image.shape not in [mask.shape + last for last in colours]:
        raise ValueError(
            f"image has shape {image.shape}, but mask has {mask.shape}. Give the picture that the mask "
            "was made from, grey or with its colours in the last axis."
        )
    if hidden is not None and (hidden.shape != mask.shape or hidden.dtype.kind not in "buif"):
        raise ValueError(
            f"hidden must be an array of the mask's shape, {mask.shape}, that is set where there is no data. "
            f"It has shape {hidden.shape} and holds {hidden.dtype}."
        )
    return mask, image, hidden
