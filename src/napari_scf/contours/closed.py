"""The most salient closed contours, as a completion field and as curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..core import checks
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress, part
from ..solvers.solve import solve
from .likelihood import likely_paths
from .links import Links, link, principal_vector, shares, state_angles
from .saliency import closed_walk, saliency

_FAINTEST_SHARE = 1e-4  # of the largest; a keypoint with less would not show in the field
_USUAL_MOST = 10  # contours, where no count is given
_WEAKEST = 0.15  # of the first contour's likelihood per link; loops through clutter alone have less
_MOST_RETRACED = 0.2  # share of a contour that may be passed in both directions
_TRIES = 5  # closed walks looked at for each contour wanted
_TO_GO = 0.8  # share of the progress left after each walk, since their number is not known
_POINTS_PER_LINK = 12
_CLAIMED = 6  # position deviations on either side of a contour, within which keypoints belong to it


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


def salient_contours(
    keypoints: Keypoints,
    count: int | None = None,
    sigma2: float | None = None,
    tau: float | None = None,
    *,
    progress: Progress = ignore_progress,
) -> list[np.ndarray]:
    """The most salient closed contour, then the most salient among the keypoints left, and so on.

    Parameters
    ----------
    keypoints, sigma2, tau, progress
        As in `saliency`.
    count : int, optional
        The most contours to find. By default, up to ten that are not much less likely than the first.

    Returns
    -------
    list of (n, 2) arrays
        Smooth curves of (row, col) points. The last point of each repeats its first.

    Examples
    --------
    >>> from napari_scf import stimuli
    >>> len(salient_contours(stimuli.clutter().keypoints))
    1
    """
    walk = closed_walk(keypoints, sigma2, tau)
    most = _USUAL_MOST if count is None else checks.count("count", count)
    links = link(keypoints, walk)
    curves: list[np.ndarray] = []
    least = -np.inf
    for tried in range(_TRIES * most):
        if not len(links) or len(curves) == most:
            break
        loop = _best_loop(links, part(progress, 1 - _TO_GO**tried, 1 - _TO_GO ** (tried + 1)))
        if loop.logs.mean() < least:
            break
        curve = _curve(keypoints, loop)
        # Out and back along one open edge is a closed walk too, but it is the outline of nothing.
        retraced = loop.starts[np.isin(loop.starts ^ 1, loop.starts)] // 2
        if len(retraced) > _MOST_RETRACED * len(loop):
            free = ~np.isin(np.arange(len(keypoints)), retraced)
        else:
            free = KDTree(curve).query(keypoints.positions)[0] > _CLAIMED * walk.position_sd
            if count is None and not curves:
                least = loop.logs.mean() + np.log(_WEAKEST)
            curves.append(curve)
        links = links[free[links.starts // 2] & free[links.stops // 2]].in_loops()
    progress(1.0)
    return curves


def _best_loop(links: Links, progress: Progress) -> Links:
    """From the most salient keypoint, take the link that most closed walks take until the path closes."""
    logs = principal_vector(links, progress)
    order = np.argsort(links.logs + logs[links.stops ^ 1])
    onward = dict(zip(links.starts[order].tolist(), order.tolist(), strict=True))
    state, path = 2 * int(shares(logs).argmax()), {}
    while state not in path:
        path[state] = onward[state]
        state = int(links.stops[onward[state]])
    return links[np.array([*path.values()][[*path].index(state) :])]


def _curve(keypoints: Keypoints, loop: Links) -> np.ndarray:
    starts, stops = keypoints.positions[loop.starts // 2], keypoints.positions[loop.stops // 2]
    headings = state_angles(keypoints)
    paths = likely_paths(stops - starts, headings[loop.starts], headings[loop.stops], _POINTS_PER_LINK + 1)
    return np.vstack([*(starts[:, None] + paths[:, :-1]), starts[:1]])
