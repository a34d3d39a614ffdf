"""The result of a solve."""

from dataclasses import dataclass

import numpy as np

from .angles import plane_angles
from .plotting import Displayed

FIELD_NAMES = ("source", "sink", "completion")


@dataclass(frozen=True, eq=False, repr=False)
class Fields(Displayed):
    """Three float32 arrays over (θ, row, col), never negative, and the settings behind them.

    With ``volumes=False`` each has one plane, which holds the sum over θ. Those of a stack are
    (t, θ, row, col), and those solved in tiles are dask arrays.

    Attributes
    ----------
    source
        Expected path length, in each pixel and heading bin, of the walks that leave the keypoints.
    sink
        The same for the walks that go on to reach a keypoint.
    completion
        The product of the two as densities per radian, integrated over each heading bin.
    sigma2, tau
        The values used, also where they were left to follow from the keypoints. For a stack,
        the medians over its planes.
    method
        The method's name.
    """

    source: np.ndarray
    sink: np.ndarray
    completion: np.ndarray
    sigma2: float
    tau: float
    method: str

    @property
    def angles(self) -> np.ndarray:
        """The heading of each plane, in degrees."""
        return plane_angles(self.source.shape[-3])

    def __repr__(self) -> str:
        return f"<Fields {self.source.shape} by {self.method}, sigma2={self.sigma2:.3g}, tau={self.tau:.3g}>"
