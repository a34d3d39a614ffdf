"""What a picture's gradient says about a possible inducer."""

from typing import NamedTuple

import numpy as np

from ...core.vectors import dot, length, unit
from ..gradient import measure_gradient
from ..images import sample
from ..tangents import cross

LONGEST_ARM = 96  # steps of an outline that give a direction
PARALLEL = np.cos(np.radians(22))  # between the sides of a line
_CLEAR = 18  # noise deviations at which a short edge's direction is good to a few degrees
_FAINTEST = 0.12  # share of the strongest edges' gradient that an arm needs


class Sightings(NamedTuple):
    """Inducers as seen on single level lines."""

    positions: np.ndarray
    directions: np.ndarray  # out of a corner along one of its edges, or out of a line's end
    slopes: np.ndarray  # across the edges that lead there
    convex: np.ndarray  # False where the edge leads into its shape's own body
    widths: np.ndarray  # of a line, in px; 0 for a corner

    def take(self, index: np.ndarray) -> "Sightings":
        return Sightings(*(values[index] for values in self))


class Evidence:
    """The gradient of a picture that runs from 0 to 1, and the units in which its edges are judged.

    Attributes
    ----------
    step
        Half the edges' width, in px. Lengths are counted in steps, so that blur changes nothing.
    tolerance
        The scatter of a smooth outline, in px.
    faintest
        The least slope of an edge that counts.
    """

    def __init__(self, grey: np.ndarray, scale: float | None) -> None:
        gradient = measure_gradient(grey, scale, clear=_CLEAR)
        width = gradient.edge_width()
        self.gradient = gradient
        self.step = width / 2
        self.tolerance = 0.4 + width * (0.05 + 2 * gradient.noise / (gradient.strong or np.inf))
        self.faintest = gradient.threshold(_FAINTEST)

    def arm(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The edge's slope along (n, k, 2) points, and whether they lie near the crest of a clear edge."""
        slopes = self.gradient.at(points)
        across = 2.5 * self.step * unit(slopes)
        beside = np.maximum(*(sample(self.gradient.magnitude, points + side * across) for side in (-1, 1)))
        slope = length(slopes).mean(1)
        return slope, slope > np.maximum(beside.mean(1), self.faintest)

    def height(self, slopes: np.ndarray) -> np.ndarray:
        """The difference in grey across edges with these slopes."""
        return slopes * 2 * self.step * np.sqrt(2 * np.pi)

    def runs_on(self, starts: np.ndarray, directions: np.ndarray, steps: range) -> np.ndarray:
        """The slope of a visible edge that carries on from `starts`, less that along it."""
        ahead = directions[..., None, :]
        slopes = self.gradient.at(starts[..., None, :] + self.step * np.array(steps)[:, None] * ahead)
        return np.median(np.abs(cross(ahead, slopes)) - np.abs(dot(ahead, slopes)), axis=-1)
