"""A mask of the thin lines in a raw micrograph, or of the tubes and sheets in a volume."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.stats import median_abs_deviation

from ..arrays.axes import aspect_of
from ..core import checks
from ..core.tasks import ignore_progress
from .evidence import massive
from .images import evened
from .kinds import POLARITIES, checked_options, see_contours
from .ridges import DYNAMIC_RANGE, SIGNS, height_above_ground, on_crests

_PLAIN = 4  # deviations of the noise: the height of a tube that is just seen
_MASS = 4  # the least volume of a tube, in cubes of the scale, times its excess of height
_BYTES_PER_VOXEL = 48


def ridge_mask(
    image: ArrayLike,
    spacing: ArrayLike | None = None,
    *,
    scale: float | None = None,
    polarity: str = POLARITIES[0],
) -> np.ndarray:
    """The pixels of the lines that stand out from their surroundings, however uneven the light.

    Parameters
    ----------
    image : array
        One grey or RGB(A) picture or, if `spacing` has three values, one grey (z, y, x) volume.
    spacing : sequence of float, optional
        A voxel's size.
    scale, polarity
        As in `detect_keypoints`. In a volume, "auto" takes only the polarity that stands out more.
    """
    scale, polarity = checked_options(scale, polarity)
    if np.shape(spacing) != (3,):  # type: ignore[arg-type]
        return see_contours(image, "ridges", scale, polarity, ignore_progress).visible
    if np.ndim(image) != 3:
        raise ValueError(
            f"With three spacings, image must be one grey volume, not of shape {np.shape(image)}."
        )
    checks.require_memory(_BYTES_PER_VOXEL * math.prod(np.shape(image)), "Finding ridges", "Crop the volume.")
    scales = (scale or 1) / aspect_of(spacing, 3)
    smooth = ndimage.gaussian_filter(evened(checks.finite_array("image", image)), scales)
    detail = (smooth - ndimage.uniform_filter(smooth, np.ceil(12 * scales).astype(int) | 1)).ravel()
    # Thin structures make a long tail on their own side.
    sign = max(SIGNS[polarity], key=lambda sign: sign * np.mean(detail**3))
    height = height_above_ground(sign * smooth, scales)
    plain = max(_PLAIN * median_abs_deviation(detail[::7], scale="normal"), height.max() / DYNAMIC_RANGE)
    contrast = height * on_crests(height, scales) / (plain or 1)
    return massive(contrast > 1, contrast, _MASS * scales.prod())
