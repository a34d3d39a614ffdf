"""Curves between keypoints, with no picture and no mask."""

from dataclasses import replace

import numpy as np

from ..arrays.planes import StackKeypoints
from ..core import checks
from ..core.keypoints import Keypoints, require_keypoints
from ..detect.inducers.arms import Arms
from .bridge import Bridge, ranked
from .relatability import exits_of, possible_joins
from .rivalry import choose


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
    if not len(keypoints):
        return []
    arms = Arms.unknown(keypoints)
    exits = exits_of(keypoints, arms)
    joins = possible_joins(keypoints, exits, arms, sigma2, tau)
    return ranked(choose(keypoints, exits, joins).bridges("end-to-end"))
