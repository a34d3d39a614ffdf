"""Curves between keypoints, with no mask."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from ..arrays.planes import StackKeypoints
from ..core import checks
from ..core.angles import to_angles, turn
from ..core.keypoints import Keypoints, States, require_keypoints
from ..solvers.parameters import ANGLE_SD, POSITION_SD, default_parameters
from .bridge import KINDS, Bridge, curve_length, ranked
from .likelihood import likely_paths, log_likelihood
from .pairing import beliefs, winners

_PARTNERS = 24
_POINTS = 65  # on each curve
_WIDEST_TURN = 120  # degrees between a keypoint's heading and the line to its partner
_CHANCE = 1e-7  # the likelihood of meeting a keypoint by accident, per τ² and radian
_ROUNDS = 32


def trace_curves(keypoints: Keypoints, sigma2: float | None = None, tau: float | None = None) -> list[Bridge]:
    """Pair up keypoints, and give the most likely curve for each pair.

    Parameters
    ----------
    keypoints : Keypoints
        Each takes at most one curve, and a ``"through"`` point one on each side. Keypoints that
        face away from all others take none.
    sigma2, tau : float, optional
        As for `solve`.

    Returns
    -------
    list of Bridge
        The most confident first. A confidence is the pair's share of the likelihood, against its
        rivals and against chance. It ranks the curves, and is not calibrated.

    Examples
    --------
    >>> (arc,) = trace_curves(Keypoints([[32, 10], [32, 54]], [20, 160]))
    >>> arc.curve[32].round()
    array([28., 32.])
    """
    require_keypoints(keypoints)
    if isinstance(keypoints, StackKeypoints):
        planes = map(tuple, np.unique(keypoints.planes, axis=0).tolist())
        traced = ((plane, trace_curves(keypoints.in_plane(plane), sigma2, tau)) for plane in planes)
        return [replace(bridge, plane=plane) for plane, bridges in traced for bridge in bridges]
    keypoints = keypoints[keypoints.weights > 0]
    sources, sinks = keypoints.states()
    if not sources or not sinks:
        return []
    usual_sigma2, usual_tau = default_parameters(keypoints, (1, 1))
    sigma2 = checks.number("sigma2", usual_sigma2 if sigma2 is None else sigma2)
    tau = checks.number("tau", usual_tau if tau is None else tau, above=True)

    sources, sinks, first, second = _pairs(keypoints, sources, sinks)
    offsets = sinks.positions - sources.positions
    odds = log_likelihood(offsets, sources.angles, sinks.angles, sigma2, tau, POSITION_SD, ANGLE_SD)
    odds += np.log(sources.weights * sinks.weights * tau**2 / keypoints.weights.max() ** 2 / _CHANCE)
    merits = beliefs(first, second, odds)
    bridges, left = [], np.arange(len(odds))
    for _ in range(_ROUNDS):
        chosen = left[winners(first[left], second[left], merits[left])]
        paths = likely_paths(offsets[chosen], sources.angles[chosen], sinks.angles[chosen], _POINTS)
        for index, path in zip(chosen, paths, strict=True):
            length = float(curve_length(path))
            chance = float(expit(merits[index]))
            bridges.append(Bridge(sources.positions[index] + path, length, KINDS[0], chance, width=1.0))
        left = left[~np.isin([first[left], second[left]], [first[chosen], second[chosen]]).any(axis=0)]
    return ranked(bridges)


def _pairs(
    keypoints: Keypoints, sources: States, sinks: States
) -> tuple[States, States, np.ndarray, np.ndarray]:
    """The source and the sink of each curve worth weighing, and the sides of keypoints that it would use."""
    count = min(_PARTNERS, len(sinks))
    nearest = KDTree(sinks.positions).query(sources.positions, np.arange(count) + 1)[1]
    sources, sinks = sources[np.repeat(np.arange(len(sources)), count)], sinks[nearest.ravel()]
    chords = to_angles(sinks.positions - sources.positions)
    facing = np.abs(turn(chords, [sources.angles, sinks.angles])).max(axis=0) <= _WIDEST_TURN
    first, second = (
        2 * states.owners + (np.abs(turn(keypoints.angles[states.owners], states.angles)) > 90)
        for states in (sources, sinks.reversed())
    )
    # A curve between two ends is found from both of them.
    kept = np.flatnonzero(facing & (sources.places != sinks.places))
    kept = kept[np.unique(np.sort([first[kept], second[kept]], axis=0), axis=1, return_index=True)[1]]
    return sources[kept], sinks[kept], first[kept], second[kept]
