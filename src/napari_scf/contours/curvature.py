"""Iterated curvature: Hu's (2003) third open question."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from ..core import checks
from ..core.angles import to_steps
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress, part
from ..solvers.method import METHODS, Method
from ..solvers.parameters import ORIENTATIONS, default_parameters
from ..solvers.solve import solve
from ..solvers.stepping.bent import Bent

FEWEST_ORIENTATIONS = 8  # With fewer, the planes say too little about a contour's direction.
MOST_PASSES = 100
SMOOTHING = 0.25  # of the keypoints' typical gap
SHARPEST = 0.25  # per px; a tighter bend cannot be told from a corner
FAINT = 1e-9  # of the strongest completion; where there is less, walkers go straight


def iterate_curvature(
    keypoints: Keypoints,
    shape: Sequence[int],
    method: str | Method = METHODS[0],
    *,
    passes: int = 3,
    smoothing: float | None = None,
    volumes: bool = True,
    progress: Progress = ignore_progress,
    **options: Any,
) -> Fields:
    """Solve, measure the completions' curvature, and solve again with that as the walk's mean turn.

    A plain walk pays for every bend, so it makes strongly curved completions faint and misshapen.
    Here it pays only for departing from the bend that the last pass found.

    Parameters
    ----------
    keypoints, shape, volumes, progress
        As for `solve`.
    method : str or Method
        The method of the first pass. The later ones step through time.
    passes : int
        The number of solves, the first included.
    smoothing : float, optional
        The distance in px over which the curvature is averaged. By default, a quarter of the
        keypoints' typical gap.
    **options
        The other keywords of `solve`, except `guide`, `barrier` and `tile`.

    Examples
    --------
    >>> ends = Keypoints([[40, 12], [40, 52]], [60, 120])
    >>> iterate_curvature(ends, (64, 64), passes=2).completion.shape
    (36, 64, 64)
    """
    passes = checks.count("passes", passes, high=MOST_PASSES)
    if smoothing is not None:
        smoothing = checks.number("smoothing", smoothing, above=True)
    if np.size(shape) > 2 or any(options.get(name) is not None for name in ("guide", "barrier", "tile")):
        raise ValueError("Iterated curvature takes the shape of one plane, and no guide, barrier or tile.")
    checks.count("orientations", options.get("orientations", ORIENTATIONS), FEWEST_ORIENTATIONS)
    for done in range(passes):
        report, last = part(progress, done / passes, (done + 1) / passes), done == passes - 1
        fields = solve(keypoints, shape, method, volumes=volumes or not last, progress=report, **options)
        if not last:
            smoothing = smoothing or SMOOTHING * default_parameters(keypoints, tuple(shape))[1]
            method = Bent(curvature_of(fields, smoothing))
    return fields


def curvature_of(fields: Fields, smoothing: float) -> np.ndarray:
    """The completions' mean curvature, as (2, rows, cols) vectors that point to the centre of each bend.

    Completed paths neither start nor end between keypoints. So the divergence of the tensor
    Σ C t tᵀ over their tangents t is Σ C κ n, the turning that keeps them on their course.
    """
    down, right = to_steps(fields.angles).T
    dd, dr, rr = np.tensordot(
        np.array([down**2, down * right, right**2], np.float32), fields.completion, 1
    ).astype(float)

    def slope(values: np.ndarray, axis: int) -> np.ndarray:
        return ndimage.correlate1d(values, [-0.5, 0, 0.5], axis)

    def averaged(values: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(values, min(smoothing, max(dd.shape)), mode="constant", axes=(-2, -1))

    turning = np.stack([slope(dd, 0) + slope(dr, 1), slope(dr, 0) + slope(rr, 1)])
    # Paths do start and end at keypoints, but that pulls along the tangent: keep only the part across.
    across = np.arctan2(2 * dr, dd - rr) / 2 + np.pi / 2
    normal = np.stack([np.cos(across), np.sin(across)])
    mass = averaged(dd + rr)
    curvature = averaged((turning * normal).sum(0) * normal) / (mass + FAINT * mass.max() + 1e-300)
    return curvature * SHARPEST / np.maximum(np.hypot(*curvature), SHARPEST)
