"""The completion field behind a bridge."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import affine_transform

from ..arrays.axes import aspect_of
from ..contours.bridge import Bridge
from ..core.angles import to_angles
from ..core.keypoints import Keypoints
from ..solvers.solve import solve
from .model import GapModel


def bridge_field(
    bridge: Bridge,
    model: GapModel = GapModel(),
    *,
    spacing: ArrayLike | None = None,  # noqa: B008
) -> tuple[np.ndarray, tuple[int, int]]:
    """The completion field between a bridge's ends, summed over θ, in a window around it.

    Returns
    -------
    field : 2D float32 array
        On the mask's pixel grid. The window may reach past the mask's border.
    origin : (row, col)
        Where the window's first pixel lies in the mask.
    """
    aspect = aspect_of(spacing)
    margin = (8 + bridge.length / 3) / aspect
    origin = np.floor(bridge.curve.min(axis=0) - margin).astype(int)
    shape = np.ceil(bridge.curve.max(axis=0) + margin).astype(int) - origin + 1
    curve = (bridge.curve - origin) * aspect
    ends = Keypoints(curve[[0, -1]], to_angles(curve[[1, -2]] - curve[[0, -1]]))
    square = np.ceil(shape * aspect).astype(int).tolist()
    sigma2 = max(model.sigma2, model.wander)  # A mask of straight lines has a σ² of almost 0.
    fields = solve(ends, square, sigma2=sigma2, tau=model.tau, angle_sd=8, volumes=False)
    field = affine_transform(fields.completion[0], aspect, output_shape=tuple(shape), order=1)
    return field, (int(origin[0]), int(origin[1]))
