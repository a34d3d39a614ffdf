"""The fields of the walks along chosen curves, on one absolute scale.

Each curve is solved alone, with the σ² and τ of its own gap, so short and long gaps show alike. As the
walk has no scale of its own, a long gap is solved small and enlarged.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..core.angles import to_angles, turn
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress
from ..detect.images import sample
from ..solvers.march import March
from ..solvers.method import METHODS
from ..solvers.parameters import ORIENTATIONS, TURN_VARIANCE
from ..solvers.solve import solve
from .bridge import Bridge
from .likelihood import likely_paths

_LONGEST = 32  # px across a gap as it is solved
_LIFE = 0.4  # τ, in gaps
_MARGIN = 0.75  # gaps round the two ends
_POSITION_SD = 0.8  # px as solved
_DEVIATIONS = 4  # that a curve's bend takes at most
_CORNER = 30  # degrees at one vertex
_WIDEST = 110  # degrees of turn in one leg


def curve_fields(
    curves: Sequence[Bridge], shape: tuple[int, ...], volumes: bool, progress: Progress
) -> Fields:
    """Fields whose completion, summed over θ, has a crest as high as each curve's confidence."""
    fields = np.zeros((3, ORIENTATIONS if volumes else 1, *shape), np.float32)
    walks = []
    for done, bridge in enumerate(curves):
        progress(done / len(curves))
        for leg in _legs(bridge.curve):
            walks.append(_add_leg(fields, leg, bridge.confidence))
    sigma2, tau = np.median(walks, axis=0) if walks else (TURN_VARIANCE / _LONGEST, _LIFE * _LONGEST)
    return Fields(fields[0], fields[1], fields[2], float(sigma2), float(tau), METHODS[0])


def _legs(curve: np.ndarray) -> list[np.ndarray]:
    """The curve, or its two halves if it has a corner there or turns further than a walk would."""
    headings = to_angles(np.diff(curve, axis=0))
    turns, middle = np.abs(turn(headings[:-1], headings[1:])), len(curve) // 2
    return (
        [curve[: middle + 1], curve[middle:]] if turns.max() > _CORNER or turns.sum() > _WIDEST else [curve]
    )


def _add_leg(fields: np.ndarray, leg: np.ndarray, confidence: float) -> tuple[float, float]:
    """Add the walks between a smooth curve's two ends, and return their σ² and τ."""
    zoom = max(float(np.hypot(*(leg[-1] - leg[0]))) / _LONGEST, 1)
    offset = np.round((leg[-1] - leg[0]) / zoom, 1)
    headings = np.round(to_angles([leg[1] - leg[0], leg[-2] - leg[-1]]))
    patch, start, sigma2, tau = _solved(*offset, *headings, fields.shape[1] > 1)
    window = [slice(None), slice(None)]
    # A matrix product would be shorter, but BLAS's threads then spin, and slow a drag.
    for axis, origin in enumerate(leg[0] - zoom * start, 2):
        size, whole = patch.shape[axis], fields.shape[axis]
        first, last = np.clip(np.ceil([origin, origin + zoom * (size - 1)]), 0, whole).astype(int)
        lower, share = np.divmod(((np.arange(first, last) - origin) / zoom).clip(0, size - 1.001), 1)
        below, above = (patch.take(lower.astype(int) + step, axis) for step in (0, 1))
        patch = below + (above - below) * share.astype(np.float32).reshape(-1, *[1] * (3 - axis))
        window.append(slice(first, last))
    fields[*window] += np.float32(confidence) * patch
    return sigma2 / zoom, tau * zoom


@lru_cache(maxsize=256)  # Moving one keypoint leaves the other curves as they are.
def _solved(
    rows: float, cols: float, leaving: float, returning: float, volumes: bool
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The three fields of two ends that lie (rows, cols) apart, the first end's place in them, σ² and τ."""
    offset, gap = np.array([rows, cols]), max(float(np.hypot(rows, cols)), 2.0)
    margin = np.ceil(_MARGIN * gap + 3)
    start = margin + np.ceil(np.maximum(-offset, 0))
    shape = (np.ceil(np.abs(offset)) + 2 * margin + 1).astype(int)
    first, last = np.radians(turn(to_angles(offset), [leaving, returning + 180]))
    sigma2 = max(TURN_VARIANCE, 4 * (first**2 + first * last + last**2) / _DEVIATIONS**2) / gap
    ends = Keypoints([start, start + offset], [leaving, returning])
    draft, tau = March(draft=True), _LIFE * gap
    fields = solve(ends, shape, draft, sigma2, tau, position_sd=_POSITION_SD, volumes=volumes, threads=1)
    path = start + likely_paths(offset, leaving, returning + 180, 9)
    crest = np.median(sample(fields.completion.sum(0), path)) or np.inf
    return np.stack([fields.source, fields.sink, fields.completion / crest]), start, sigma2, tau
