"""Arrow lengths that show many decades of probability at once."""

import numpy as np
from numpy.typing import ArrayLike

SCALE = 0.2  # share of the length lost per decade
LENGTH = 0.8  # px


def log_lengths(values: ArrayLike, scale: float = SCALE, length: float = LENGTH) -> np.ndarray:
    """Hu's equation 15: ``(1 + scale * log10(values)) * length``, and never below zero.

    A value of 1 gets the full length, so divide a field by its largest value first.

    Examples
    --------
    >>> log_lengths([1, 0.1, 1e-9, 0], scale=0.25, length=2).tolist()
    [2.0, 1.5, 0.0, 0.0]
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.fmax(1 + scale * np.log10(values), 0) * length
