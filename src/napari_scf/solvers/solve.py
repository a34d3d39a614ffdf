"""`solve`: check the arguments, fill in the defaults, and run a method."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.stacks import solve_stack
from ..core import checks
from ..core.fields import Fields
from ..core.keypoints import Keypoints, require_keypoints
from ..core.tasks import Progress, available_threads, ignore_progress
from .canvas import borders, run_on_canvas, within_reach
from .method import METHODS, Method, Problem, method_class
from .parameters import (
    ANGLE_SD,
    MOST_CORNERS,
    MOST_ORIENTATIONS,
    ORIENTATIONS,
    POSITION_SD,
    default_parameters,
)
from .steering import decay_rates, longest_tau, require_steering

LARGEST_BLUR = 1e6
# Past these, a completion could overflow float32.
LARGEST_WEIGHT, LARGEST_SIGMA2, LARGEST_TAU = 1e12, 1e9, 1e30
SMALLEST_WEIGHT = 1e-16  # Below this, it would underflow.


def solve(
    keypoints: Keypoints,
    shape: Sequence[int],
    method: str | Method = METHODS[0],
    sigma2: float | None = None,
    tau: float | None = None,
    orientations: int = ORIENTATIONS,
    position_sd: float = POSITION_SD,
    angle_sd: float = ANGLE_SD,
    guide: ArrayLike | None = None,
    *,
    barrier: ArrayLike | None = None,
    corners: float = 0.0,
    volumes: bool = True,
    tile: int | None = None,
    threads: int | None = None,
    progress: Progress = ignore_progress,
) -> Fields:
    """Compute how likely a contour is to pass through each position and heading.

    Parameters
    ----------
    keypoints : Keypoints
        Where contours start and stop. They may lie beyond the image, by up to its own size.
    shape : (rows, cols)
        Size of the image. Paths that leave it are lost. With `StackKeypoints` it may be that of
        a stack, which is solved plane by plane into fields of (t, θ, row, col).
    method : str or Method
        A method's name, or an object that carries its options, such as ``Pyramid()``.
    sigma2 : float, optional
        Variance that the heading gains per pixel travelled, in rad². By default it follows from
        the keypoints' spacing.
    tau : float, optional
        Decay length in pixels. By default it follows from the keypoints' spacing.
    orientations : int
        Number of heading planes returned.
    position_sd, angle_sd : float
        Size of each keypoint's Gaussian blob, in pixels and degrees. Zero means a point.
    guide : array of `shape`, or over (θ, row, col), optional
        Evidence of contours, on any scale. Paths decay ten times more slowly where it is
        brightest than where it is darkest. Plane k of m is for the heading 360·k/m, as in a field.
    barrier : array of `shape`, optional
        Paths stop at its non-zero pixels.
    corners : float
        The mean number of corners that a path turns in τ pixels. At a corner the heading jumps
        by 45° to 135°, either way. Try 0.1. A solve then takes several times as long.
    volumes : bool
        If False, each field has one plane, the sum over θ. That saves time and memory.
    tile : int, optional
        Solve in squares of this many pixels a side. The fields are then lazy dask arrays, and
        `guide` and `barrier` may be lazy too.
    threads : int, optional
        All available cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the share done. It can cancel the solve by raising an exception.

    References
    ----------
    Williams, Zweck, Wang and Thornber (1999), "Computing stochastic completion fields in
    linear-time using a resolution pyramid".

    Examples
    --------
    >>> ends = Keypoints([[32, 10], [32, 54]], [20, 160])
    >>> solve(ends, (64, 64)).completion.shape
    (36, 64, 64)
    """
    solver = method if isinstance(method, Method) else method_class(method)()
    if np.ndim(shape) == 1 and len(shape) > 2:
        walk: dict[str, Any] = {
            "sigma2": sigma2,
            "tau": tau,
            "position_sd": position_sd,
            "angle_sd": angle_sd,
            "corners": corners,
        }
        output: dict[str, Any] = {"orientations": orientations, "volumes": volumes, "tile": tile}
        solve_plane = partial(solve, method=solver, threads=threads, **walk, **output)
        return solve_stack(solve_plane, keypoints, shape, guide, barrier, progress)
    size = _checked_shape(shape)
    all_inside = _checked_inside(keypoints, size).all()
    if sigma2 is None or tau is None:
        usual_sigma2, usual_tau = default_parameters(keypoints, size)
        sigma2 = usual_sigma2 if sigma2 is None else sigma2
        tau = usual_tau if tau is None else tau
    tau = checks.number("tau", tau, high=LARGEST_TAU, above=True)
    corners = checks.number("corners", corners, high=MOST_CORNERS)
    steered = guide is not None or barrier is not None
    if (steered or corners) and not solver.steerable:
        raise ValueError(f"The {solver.name} method takes no guide, barrier or corners. Use method='march'.")
    require_steering(size, guide, barrier)
    problem = Problem(
        size,
        *keypoints.states(),
        sigma2=checks.number("sigma2", sigma2, high=LARGEST_SIGMA2),
        tau=tau,
        orientations=checks.count("orientations", orientations, high=MOST_ORIENTATIONS),
        position_sd=checks.number("position_sd", position_sd, high=LARGEST_BLUR),
        angle_sd=checks.number("angle_sd", angle_sd, high=LARGEST_BLUR),
        corners=corners,
        volumes=volumes,
        threads=available_threads() if threads is None else checks.count("threads", threads, high=1024),
    )
    if not all_inside:
        problem = within_reach(problem, longest_tau(tau, guide))
    if tile is not None:
        from .tiled import solve_tiled  # It imports dask, which is slow.

        return solve_tiled(solver, problem, tile, guide, barrier)
    if steered:
        cells = math.prod(size if guide is None else np.shape(guide))
        checks.require_memory(32 * cells, f"Steering over shape {size}", "Crop the image, or use tile=1024.")
        problem = replace(problem, decay=decay_rates(size, tau, guide, barrier))
    source, sink, completion = run_on_canvas(solver, problem, borders(problem), progress)
    progress(1.0)
    return Fields(source, sink, completion, problem.sigma2, problem.tau, solver.name)


def _checked_shape(shape: Sequence[int]) -> tuple[int, int]:
    if np.ndim(shape) != 1 or len(shape) != 2:
        raise ValueError(f"shape must be (rows, cols), not {shape!r}.")
    return checks.count("shape", shape[0]), checks.count("shape", shape[1])


def _checked_inside(keypoints: Keypoints, shape: tuple[int, int]) -> np.ndarray:
    """Which keypoints lie on the image. Unusable ones are refused."""
    require_keypoints(keypoints)
    if len(keypoints) == 0:
        raise ValueError("There are no keypoints. Detect or draw some first.")
    if not (inside := keypoints.inside(shape)).any():
        raise ValueError(
            f"All the keypoints lie outside the image, of shape {shape}. Positions are (row, col) in pixels."
        )
    largest = keypoints.weights.max()
    checks.number("The largest of the weights", largest, SMALLEST_WEIGHT * (largest > 0), LARGEST_WEIGHT)
    return inside
