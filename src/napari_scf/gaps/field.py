"""The completion field behind a bridge."""

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike
from scipy.ndimage import affine_transform
from scipy.spatial import KDTree

from ..arrays.axes import aspect_of
from ..contours.bridge import Bridge, curve_length
from ..core.angles import to_angles
from ..core.keypoints import Keypoints
from ..core.vectors import angle_between, points_at, unit
from ..skeleton.ends import USUAL_SIGMA2
from ..solvers.solve import solve

POSITION_SD, ANGLE_SD = 1.0, 4.0  # px and degrees; about how well a bridge's ends are known


def bridge_field(
    bridge: Bridge, *, spacing: ArrayLike | None = None, sigma2: float | None = None
) -> tuple[np.ndarray, tuple[int, ...]]:
    """The completion field between a bridge's ends, summed over headings, in a window around it.

    `sigma2` is the walk's. By default it is a usual one, or more if the bridge bends more.

    Returns
    -------
    field : float32 array
        On the mask's pixel grid. The window may reach past the mask's border.
    origin : indices
        Where the window's first pixel lies in the mask.
    """
    aspect = aspect_of(spacing, bridge.curve.shape[1])
    margin = (8 + bridge.length / 3) / aspect
    origin = np.floor(bridge.curve.min(axis=0) - margin).astype(int)
    shape = np.ceil(bridge.curve.max(axis=0) + margin).astype(int) - origin + 1
    curve = (bridge.curve - origin) * aspect
    # The walk's likeliest path is a cubic. A path through the evidence wiggles about one.
    cubic = polynomial.polyfit(np.linspace(0, 1, len(curve)), curve, min(len(curve) - 1, 3))
    steps = unit(polynomial.polyval([0, 1], polynomial.polyder(cubic)).T * [[1], [-1]])
    sigma2 = sigma2 or max(
        USUAL_SIGMA2, float(angle_between(steps[0], -steps[1])) ** 2 / (4 * bridge.length + 40)
    )
    if len(aspect) == 3:
        return _tube(curve, np.moveaxis(np.indices(shape), 0, -1) * aspect, sigma2), tuple(origin.tolist())
    walk = {"sigma2": sigma2, "tau": 100 + bridge.length, "position_sd": POSITION_SD, "angle_sd": ANGLE_SD}
    square = np.ceil(shape * aspect).astype(int).tolist()
    fields = solve(Keypoints(curve[[0, -1]], to_angles(steps)), square, volumes=False, **walk)  # type: ignore[arg-type]
    return affine_transform(fields.completion[0], aspect, output_shape=tuple(shape), order=1), tuple(
        origin.tolist()
    )


def _tube(curve: np.ndarray, points: np.ndarray, sigma2: float) -> np.ndarray:
    """The density of the walks between a curve's ends, in closed form.

    Across the curve, a walk's offset is an integrated Wiener process on each axis. Tied down at both ends
    it is Gaussian: a cubic through the ends' offsets and slopes, and a wobble that is largest in the middle.
    """
    span = max(float(curve_length(curve)), 1)
    t = np.linspace(0, 1, int(3 * span) + 2)
    middles = points_at(t, np.linspace(0, 1, len(curve)), curve)
    misses = np.array([[-1, -span, 1, 0], [0, -1, 0, 1]])  # of the walk, from (offset, slope) at each end
    noise = sigma2 * np.array([[span**3 / 3, span**2 / 2], [span**2 / 2, span]])
    known = np.diag(np.tile([POSITION_SD, np.radians(ANGLE_SD)], 2) ** -2)
    ends = np.linalg.inv(known + misses.T @ np.linalg.solve(noise, misses))
    cubics = np.column_stack(
        [1 - t**2 * (3 - 2 * t), span * t * (1 - t) ** 2, t**2 * (3 - 2 * t), -span * t**2 * (1 - t)]
    )
    variances = np.einsum("ti,ij,tj->t", cubics, ends, cubics) + sigma2 * (span * t * (1 - t)) ** 3 / 3
    away, nearest = KDTree(middles).query(points, distance_upper_bound=5 * np.sqrt(variances.max()))
    variance = np.append(variances, 1)[nearest]
    return (np.exp(-(away**2) / (2 * variance)) / (2 * np.pi * variance)).astype(np.float32)
