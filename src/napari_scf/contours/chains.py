"""The chains of elements that stand out from clutter, open or closed, as curves."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import norm

from ..core import checks
from ..core.angles import to_angles, turn
from ..core.keypoints import Keypoints, require_keypoints
from ..core.tasks import Progress, ignore_progress, part
from .likelihood import likely_paths
from .links import Links, link, state_angles

_USUAL_MOST = 10  # contours, where no count is given
_POINTS_PER_LINK = 12

# The step from one element of a contour to the next. Lengths are in the spacing of all elements.
_STEPS = (0.8, 1.8)  # Its median is each of these in turn: a contour's elements are dense or sparse.
_STEP_SD = 0.5  # of its log
_TURN_SDS = np.radians([12, 32])  # Contours are straightish or winding, and their elements lie
_SKEW_SDS = np.radians([5, 15])  # exactly or roughly on one circle.
_CORNER = 0.02  # the chance of any other step
_CROWD = 8  # neighbours from which the density of elements is judged
_CLAIMED = 0.12  # on either side of a contour, within which elements belong to it

_FALSE_ALARMS = 0.01  # contours that random elements may form by chance, in a scene
_MOST_SHARED = 0.2  # of a contour's elements, with better contours
_CLOSURE = 6  # log odds that a loop may lose in closing
_LUCK = 0.7  # log odds a link, with which chance draws out an open contour's ends
_LONGEST = 128  # links looked ahead
_TRIES = 10  # paths looked at for each contour wanted


def salient_contours(
    keypoints: Keypoints,
    count: int | None = None,
    sigma2: float | None = None,
    tau: float | None = None,
    *,
    progress: Progress = ignore_progress,
) -> list[np.ndarray]:
    """The chains of keypoints that are too smooth to be chance. Random keypoints give none.

    Parameters
    ----------
    keypoints, progress
        As in `saliency`.
    count : int, optional
        The most contours to find. Ten by default.
    sigma2, tau : float, optional
        As in `solve`. By default, only the keypoints' spacing sets a scale.

    Returns
    -------
    list of (n, 2) arrays
        Smooth curves of (row, col) points, the likeliest first. A closed one ends with its first point.

    References
    ----------
    Field, Hayes and Hess (1993), "Contour integration by the human visual system".

    Examples
    --------
    >>> from napari_scf import stimuli
    >>> len(salient_contours(stimuli.clutter().keypoints))
    1
    """
    require_keypoints(keypoints)
    most = _USUAL_MOST if count is None else checks.count("count", count)
    sigma2 = None if sigma2 is None else checks.number("sigma2", sigma2)
    tau = np.inf if tau is None else checks.number("tau", tau, above=True)
    places = keypoints.positions[np.unique(keypoints.places())]
    if len(places) < 3:
        return []
    crowd = min(_CROWD, len(places) - 1)
    areas = np.pi * KDTree(places).query(keypoints.positions, [crowd + 1])[0][:, 0] ** 2 / crowd
    spacing = np.sqrt(np.median(areas))
    found = []
    for done, step in enumerate(_STEPS):
        links = link(keypoints, partial(_log_step, usual=step * spacing, sigma2=sigma2, tau=tau))
        # Against chance, which puts an element of any orientation in each of those areas.
        links.logs[:] += np.log(np.pi * np.minimum(areas[links.starts // 2], areas[links.stops // 2]))
        share = part(progress, done / len(_STEPS), (done + 1) / len(_STEPS))
        found += _contours(keypoints, links, most, _CLAIMED * spacing, share)
    curves, taken = [], np.zeros(len(keypoints), bool)
    for _, curve, claimed in sorted(found, key=lambda contour: -contour[0]):
        if taken[claimed].mean() < _MOST_SHARED:
            curves.append(curve)
            taken |= claimed
    progress(1.0)
    return curves[:most]


def _contours(
    keypoints: Keypoints, links: Links, most: int, width: float, progress: Progress
) -> list[tuple[float, np.ndarray, np.ndarray]]:
    """The log odds, curve and keypoints of the best contour, then of the best that is left, and so on."""
    # Of random paths from any one state, at most 1 in k reach odds of k.
    least = np.log(links.states / _FALSE_ALARMS)
    found: list[tuple[float, np.ndarray, np.ndarray]] = []
    for _ in range(_TRIES * most):
        if not len(links) or len(found) == most:
            break
        progress(len(found) / most)
        path = _best_path(links)
        loop = path.starts[0] == path.stops[-1]
        # Out and back along one open contour is a loop too, but it is the outline of nothing.
        if not loop or _worst_run(path) < -_CLOSURE or len(np.unique(path.starts // 2)) < len(path):
            path = _best_run(path, loop)
        curve = _curve(keypoints, path)
        claimed = KDTree(curve).query(keypoints.positions)[0] <= width
        if path.logs.sum() >= least:
            found.append((path.logs.sum(), curve, claimed))
        elif not loop:
            break
        links = links[~claimed[links.starts // 2] & ~claimed[links.stops // 2]]
    return found


def _log_step(
    offsets: np.ndarray,
    leaving: np.ndarray,
    arriving: np.ndarray,
    usual: float,
    sigma2: float | None,
    tau: float,
) -> np.ndarray:
    """The log density, per px² and radian, of a contour's next element."""
    lengths = np.hypot(*offsets.T)
    first, last = np.radians(turn(to_angles(offsets), [leaving, arriving]))
    turn_sds = _TURN_SDS[:, None] if sigma2 is None else np.sqrt(sigma2 * lengths + _SKEW_SDS[0] ** 2)[None]
    smooth = (
        2
        * norm.pdf(last - first, 0, turn_sds).mean(0)
        * norm.pdf(last + first, 0, _SKEW_SDS[:, None]).mean(0)
    )
    far = norm.logpdf(np.log(lengths / usual), 0, _STEP_SD) - 2 * np.log(lengths) - lengths / tau
    return far + np.log(smooth + _CORNER / np.pi**2)


def _best_path(links: Links) -> Links:
    """The path with the best odds, by dynamic programming. A loop gains on each lap, and wins."""
    states, firsts = np.unique(links.starts, return_index=True)  # Links are sorted by their starts.
    worth = np.zeros(links.states)
    for _ in range(_LONGEST):
        merits = links.logs + worth[links.stops]
        worth[states] = np.maximum(np.maximum.reduceat(merits, firsts), 0)
    order = np.argsort(merits)
    onward = dict(zip(links.starts[order].tolist(), order.tolist(), strict=True))
    state = int(links.starts[order[-1]])
    path: dict[int, int] = {}
    while state not in path and (worth[state] > 0 or not path):
        path[state] = onward[state]
        state = int(links.stops[onward[state]])
    return links[np.array([*path.values()][[*path].index(state) if state in path else 0 :])]


def _worst_run(loop: Links) -> float:
    """The lowest log odds of any stretch of a loop."""
    sums = np.tile(loop.logs, 2).cumsum()
    return float((sums - np.maximum.accumulate(sums)).min())


def _best_run(path: Links, loop: bool) -> Links:
    """The stretch with the best odds that passes no keypoint twice, without the luck at its ends."""
    order = np.tile(np.arange(len(path)), 1 + loop)
    sums = np.r_[0, (path.logs[order] - _LUCK).cumsum()]
    stop = max(int((sums - np.minimum.accumulate(sums)).argmax()), 1)
    order = order[sums[:stop].argmin() : stop]
    passed = np.r_[path.starts[order[0]], path.stops[order]] // 2
    again = np.setdiff1d(np.arange(len(passed) + 1), np.unique(passed, return_index=True)[1])[0]
    return path[order[: again - 1]]


def _curve(keypoints: Keypoints, path: Links) -> np.ndarray:
    starts, stops = keypoints.positions[path.starts // 2], keypoints.positions[path.stops // 2]
    headings = state_angles(keypoints)
    arcs = likely_paths(stops - starts, headings[path.starts], headings[path.stops], _POINTS_PER_LINK + 1)
    return np.vstack([*(starts[:, None] + arcs[:, :-1]), stops[-1:]])
