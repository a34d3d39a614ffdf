"""Curves between keypoints, with no picture and no mask."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from ..arrays.planes import StackKeypoints
from ..core import checks
from ..core.angles import to_angles, turn
from ..core.keypoints import SAME_PLACE, Keypoints, require_keypoints
from ..core.vectors import dot, length, unit
from ..detect.images import sample
from .bridge import Bridge, curve_length, ranked
from .likelihood import join, likely_paths
from .pairing import beliefs, winners

_ALIGNED = 48  # the odds of two ends that face each other
GAP_VARIANCE = 0.34  # rad² across any gap, so that a quarter of a circle is likely, and a half is not
_NEIGHBOURS = 32
_IN_LINE, _ASLANT = (
    np.cos(np.radians(35)),
    20,
)  # A row bends less than this, and a heading is more degrees off it.
_HEAVIEST = 1e4  # weight; more would only cost precision
_LEAST = 0.1  # confidence of a curve that is kept
_POINTS = 65  # on each curve


def trace_curves(keypoints: Keypoints, sigma2: float | None = None, tau: float | None = None) -> list[Bridge]:
    """Pair up keypoints, and give the most likely curve for each pair.

    Parameters
    ----------
    keypoints : Keypoints
        Each takes at most one curve, and a ``"through"`` point one on each side. The odds of a
        curve grow with the geometric mean of its two weights.
    sigma2, tau : float, optional
        As for `solve`. Left out, each gap sets its own, so that size does not matter.

    Returns
    -------
    list of Bridge
        The most confident first. A confidence weighs a curve against its rivals and against no curve
        at all: 0.98 for two ends that face each other, and under 0.2 for a U-turn.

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
    sigma2 = None if sigma2 is None else checks.number("sigma2", sigma2)
    tau = None if tau is None else checks.number("tau", tau, above=True)
    return ranked(paired(keypoints, sigma2, tau)[0])


def paired(
    keypoints: Keypoints,
    sigma2: float | None,
    tau: float | None,
    variance: float = GAP_VARIANCE,
    guide: np.ndarray | None = None,
) -> tuple[list[Bridge], np.ndarray]:
    """The curves of `trace_curves`, and the (2, n) keypoints that they join.

    With no `sigma2`, the heading gains this `variance` across any gap. A `guide` is a plane of factors in
    the odds, of which a curve takes the least on its way.
    """
    pairs, between = _neighbours(keypoints)
    if not len(between):
        return [], pairs
    starts, stops = keypoints.positions[pairs]
    offsets, roles, angles = stops - starts, keypoints.roles[pairs], _settled(keypoints)[pairs]
    # Each is the heading out of a keypoint, by the side that faces the other.
    away = np.abs(turn(to_angles([offsets, -offsets]), angles)) > 90
    turned = np.where(roles == "through", away, roles == "sink")
    leaving, returning = angles + 180 * turned
    gaps = length(offsets)
    walk = join(
        offsets, leaving, returning + 180, variance / gaps if sigma2 is None else sigma2 + 1e-3 / gaps
    )
    cues = {
        "bending": -walk.bending / 2,
        "weights": np.log(np.minimum(keypoints.weights[pairs], _HEAVIEST)).mean(0),
        "clutter": -2 * np.log1p(between),
        "decay": -walk.length / (tau or np.inf),
    }
    if guide is not None:
        ways = starts[:, None] + likely_paths(offsets, leaving, returning + 180, 9)
        cues["guide"] = np.log(sample(guide, ways).min(1) + 1e-9)
    sides = 2 * pairs + turned
    odds = beliefs(sides[0], sides[1], np.log(_ALIGNED) + sum(cues.values()))
    won = winners(sides[0], sides[1], odds)
    won = won[expit(odds[won]) >= _LEAST]
    curves = starts[won, None] + likely_paths(offsets[won], leaving[won], returning[won] + 180, _POINTS)
    return [
        Bridge(
            curve,
            size,
            "end-to-end",
            float(expit(odds[index])),
            1.0,
            cues={name: float(cue[index]) for name, cue in cues.items()},
        )
        for curve, size, index in zip(curves, curve_length(curves).tolist(), won, strict=True)
    ], pairs[:, won]


def _neighbours(keypoints: Keypoints) -> tuple[np.ndarray, np.ndarray]:
    """The (2, n) pairs of keypoints that are near, and the number of other places in each gap."""
    used = np.flatnonzero(keypoints.weights > 0)
    if len(used) < 2:
        return np.zeros((2, 0), int), np.zeros(0)
    points, roles = keypoints.positions[used], keypoints.roles[used]
    nearest = KDTree(points).query(points, min(_NEIGHBOURS, len(used)))[1]
    own, count = np.arange(len(used))[:, None], len(used)
    one, other = np.divmod(np.unique(np.minimum(own, nearest) * count + np.maximum(own, nearest)), count)
    gaps = length(points[one] - points[other])
    places = KDTree(keypoints.positions[np.unique(keypoints.places())])
    between = places.query_ball_point((points[one] + points[other]) / 2, 0.45 * gaps, return_length=True)
    kept = (gaps > SAME_PLACE) & ~((roles[one] == roles[other]) & np.isin(roles[one], ("source", "sink")))
    backwards = (roles[one] == "sink") | (roles[other] == "source")
    return used[np.where(backwards, [other, one], [one, other])[:, kept]], between[kept]


def _settled(keypoints: Keypoints) -> np.ndarray:
    """The headings. "through" points in a row take the row's: a contour may cross lines' ends aslant."""
    angles, through = keypoints.angles.copy(), np.flatnonzero(keypoints.roles == "through")
    if len(through) > 2:
        points = keypoints.positions[through]
        nearest = KDTree(points).query(points, [2, 3])[1].T
        one, other = unit(points[nearest] - points)
        row = to_angles(one + np.sign(dot(one, other))[:, None] * other)
        aslant = np.abs(turn(2 * row, 2 * angles[through])) > 2 * _ASLANT
        moved = (np.abs(dot(one, other)) > _IN_LINE) & aslant
        angles[through[moved]] = row[moved]
    return angles
