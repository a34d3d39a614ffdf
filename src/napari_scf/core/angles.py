"""The one place where headings meet (row, col) steps.

Headings are degrees, counter-clockwise as displayed: 0 is right and 90 is up.
"""

import numpy as np
from numpy.typing import ArrayLike


def to_steps(angles: ArrayLike) -> np.ndarray:
    """Unit (row, col) steps along the headings, in a new last axis."""
    radians = np.radians(angles)
    return np.stack([-np.sin(radians), np.cos(radians)], axis=-1)


def to_angles(steps: ArrayLike) -> np.ndarray:
    """Headings, from 0 to 360, of the (row, col) steps in the last axis."""
    steps = np.asarray(steps, float)
    return np.degrees(np.arctan2(-steps[..., 0], steps[..., 1])) % 360


def turn(start: ArrayLike, stop: ArrayLike) -> np.ndarray:
    """The shortest turn from one heading to another, from -180 to 180."""
    return (np.subtract(stop, start) + 180) % 360 - 180


def plane_angles(orientations: int) -> np.ndarray:
    """The heading of each plane of a field."""
    return np.arange(orientations) * (360 / orientations)
