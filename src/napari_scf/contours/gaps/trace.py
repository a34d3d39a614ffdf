"""Curves between places that the user picks."""

import numpy as np
from numpy.typing import ArrayLike

from ... import checks
from ...angles import to_angles
from ...detect.skeleton import skeletonize
from ...keypoints import Keypoints
from ...solvers.parameters import ANGLE_SD, POSITION_SD, default_parameters
from ..likelihood import join, likely_paths, log_likelihood
from ..masks import aspect_of, checked_mask
from .bridge import KINDS, Bridge


def trace_curves(keypoints: Keypoints, sigma2: float | None = None, tau: float | None = None) -> list[Bridge]:
    """Pair up keypoints, and give the most likely curve for each pair."""
    sources, sinks = keypoints.states()
    usual = default_parameters(keypoints, (1, 1))
    sigma2, tau = sigma2 or usual[0], tau or usual[1]
    offsets = sinks.positions - sources.positions[:, None]
    odds = log_likelihood(offsets, sources.angles[:, None], sinks.angles, sigma2, tau, POSITION_SD, ANGLE_SD)
    odds[sources.places[:, None] == sinks.places] = -np.inf
    bridges, used = [], set()
    for i, j in zip(*np.unravel_index(np.argsort(-odds, axis=None), odds.shape), strict=True):
        slots = {(sources.owners[i], round(sources.angles[i]) % 360), (sinks.owners[j], round(sinks.angles[j] + 180) % 360)}
        if np.isfinite(odds[i, j]) and not slots & used:
            used |= slots
            curve = sources.positions[i] + likely_paths(offsets[i, j], sources.angles[i], sinks.angles[j], 33)
            bridges.append(Bridge(curve, float(np.linalg.norm(np.diff(curve, axis=0), axis=1).sum()), KINDS[0], 1.0, 1.0))
    return bridges


def bridge_between(mask, start, stop, image=None, *, model=None, spacing=(1, 1)) -> Bridge:
    """The most likely bridge between two picked (row, col) points, each snapped to a nearby end or side."""
    from .canvas import Canvas
    from .ends import find_ends

    values = checked_mask(mask)
    canvas = Canvas(np.ascontiguousarray(values != 0), aspect_of(spacing))
    skeleton = skeletonize(canvas.mask)
    ends = find_ends(canvas, skeleton, 0.005)
    picked = ends[canvas.nearest(ends.positions, checks.finite_array("start and stop", [start, stop]), 1, np.inf)[:, 0]]
    offset = (picked.positions[1] - picked.positions[0]) * canvas.aspect
    walk = join(offset, picked.angles[0], picked.angles[1] + 180, 0.005, 1, *picked.angle_sds)
    curve = canvas.moved(picked.positions[0], likely_paths(offset, walk.leaving, walk.arriving, 17))
    return Bridge(curve, float(walk.length), KINDS[0], 1.0, float(picked.widths.min()), tuple(values[tuple(skeleton.pixels[picked.nodes].T)].tolist()))
