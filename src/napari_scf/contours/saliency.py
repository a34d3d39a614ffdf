"""How much each keypoint takes part in smooth closed contours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..core import checks
from ..core.fields import Fields
from ..core.keypoints import Keypoints, require_keypoints
from ..core.tasks import Progress, ignore_progress, part
from ..solvers.solve import solve
from .links import ClosedWalk, link, principal_vector, shares

# The walk, in units of the keypoints' spacing. It is stiffer than that of `solve`, to pass clutter by.
_TURN_VARIANCE = 0.02  # rad²
_DECAY_LENGTH = 4.0
_POSITION_SD = 0.05
_ANGLE_SD = 4.0  # degrees
_FAINTEST_SHARE = 1e-4  # of the largest; a keypoint with less would not show in the field


def saliency(
    keypoints: Keypoints,
    sigma2: float | None = None,
    tau: float | None = None,
    *,
    progress: Progress = ignore_progress,
) -> np.ndarray:
    """Each keypoint's share of the closed random walks through the keypoints.

    This is Williams and Thornber's measure, from the principal eigenvector of the matrix of
    keypoint-to-keypoint likelihoods.

    Parameters
    ----------
    keypoints : Keypoints
        Walks pass each of them in both directions, whatever its role. A weight multiplies the
        likelihood of each walk that passes.
    sigma2, tau : float, optional
        As in `solve`. By default they follow from the keypoints' spacing.
    progress : callable, optional
        Called with the share done. It can cancel the work by raising an exception.

    Returns
    -------
    (n,) array
        The shares add up to 1, or are all 0 if no walk closes. Nearly all of it goes to the one
        best contour. `salient_contours` finds others, and open ones.

    Examples
    --------
    >>> from napari_scf import stimuli
    >>> shares = saliency(stimuli.clutter(elements=24, distractors=96).keypoints)
    >>> bool(shares[:24].sum() > 0.9)
    True
    """
    links = link(keypoints, closed_walk(keypoints, sigma2, tau).log_likelihood).in_loops()
    found = shares(principal_vector(links, progress)) if len(links) else np.zeros(len(keypoints))
    progress(1.0)
    return found


def salient_field(
    keypoints: Keypoints,
    shape: Sequence[int],
    sigma2: float | None = None,
    tau: float | None = None,
    *,
    progress: Progress = ignore_progress,
    **options: Any,
) -> Fields:
    """The completion field of the keypoints, each weighted by its `saliency`.

    Parameters
    ----------
    keypoints, sigma2, tau, progress
        As in `saliency`.
    shape, **options
        As in `solve`.

    Examples
    --------
    >>> from napari_scf import stimuli
    >>> salient_field(stimuli.clutter().keypoints, (256, 256), volumes=False).completion.shape
    (1, 256, 256)
    """
    weights = saliency(keypoints, sigma2, tau, progress=part(progress, 0, 0.3))
    if not weights.any():
        raise ValueError("No closed contour passes through these keypoints. Add more, or raise sigma2.")
    weights /= weights.max()
    salient = Keypoints(keypoints.positions, keypoints.angles, "through", weights)[weights > _FAINTEST_SHARE]
    return solve(salient, shape, sigma2=sigma2, tau=tau, progress=part(progress, 0.3, 1), **options)


def closed_walk(keypoints: Keypoints, sigma2: float | None, tau: float | None) -> ClosedWalk:
    """Check the arguments of `saliency`, and fill in what is left out."""
    require_keypoints(keypoints)
    spacing = _spacing(keypoints.positions[np.unique(keypoints.places())])
    return ClosedWalk(
        _TURN_VARIANCE / spacing if sigma2 is None else checks.number("sigma2", sigma2),
        _DECAY_LENGTH * spacing if tau is None else checks.number("tau", tau, above=True),
        _POSITION_SD * spacing,
        _ANGLE_SD,
    )


def _spacing(places: np.ndarray) -> float:
    """The usual distance between neighbours, from the fourth nearest, which close pairs do not sway."""
    if len(places) < 2:
        return 1.0
    return float(np.median(KDTree(places).query(places, [min(5, len(places))])[0])) / 2.3
