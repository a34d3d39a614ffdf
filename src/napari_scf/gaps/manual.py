"""A bridge between two places that the user picks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of
from ..contours.bridge import Bridge, curve_length, label_pair
from ..contours.likelihood import join_steps, paths_of_steps
from ..core import checks
from ..core.vectors import length, unit
from .candidates import ANY_HEADING, POINTS
from .curves import Curves
from .options import LONGEST_GAP, checked_arrays

_SNAP = 8  # px
_MARGIN = 128  # px around the picks that are read, in a plane


@dataclass(frozen=True)
class _Place:
    """A tip, or a point on a side, which has no heading."""

    node: int
    position: np.ndarray
    width: float
    step: np.ndarray | None = None
    sd: float = ANY_HEADING


def bridge_between(
    mask: Any, start: ArrayLike, stop: ArrayLike, image: Any = None, *, spacing: ArrayLike | None = None
) -> Bridge:
    """The most likely bridge between two points of a plane or a volume. Its confidence is 1.

    Each point snaps to a tip within 8 px, or else to the side of a curve. The other arguments are
    those of `close_gaps`.
    """
    mask = checked_arrays(mask, image, None)[0]
    aspect, picks = aspect_of(spacing, mask.ndim), checks.finite_array("start and stop", [start, stop])
    if picks.shape != (2, mask.ndim) or np.ptp(picks, axis=0).max() > LONGEST_GAP:
        raise ValueError(
            f"start and stop must have {mask.ndim} coordinates, within {LONGEST_GAP} px of each other."
        )
    margin = _MARGIN / aspect / (mask.ndim - 1)
    corners = np.clip([picks.min(axis=0) - margin, picks.max(axis=0) + margin], 0, mask.shape).astype(int)
    window = tuple(slice(*span) for span in corners.T.tolist())
    curves = Curves.of(np.asarray(mask[window]), aspect)
    first, last = (_snapped(curves, (pick - corners[0]) * aspect) for pick in picks)
    if first.node == last.node:
        raise ValueError("Both points are at the same place. Pick one on each side of the gap.")

    offset, width = last.position - first.position, min(first.width, last.width)
    leaving = unit(offset) if first.step is None else first.step
    arriving = unit(offset) if last.step is None else -last.step
    walk = join_steps(offset, leaving, arriving, curves.sigma2, 1, first.sd, last.sd)
    paths = first.position + paths_of_steps(offset, walk.leaving, walk.arriving, POINTS)[None]
    kind = "end-to-side" if first.step is None or last.step is None else "end-to-end"
    labels = label_pair(*curves.labels[[first.node, last.node]])
    return Bridge(paths[0] / aspect + corners[0], float(curve_length(paths[0])), kind, 1.0, width, labels)


def _snapped(curves: Curves, pick: np.ndarray) -> _Place:
    tips, skeleton = curves.tips, curves.skeleton
    if (distances := length(tips.positions - pick)).min(initial=np.inf) <= _SNAP:
        tip = tips[distances.argmin()]
        return _Place(int(tip.nodes), tip.positions, float(tip.widths), tip.steps, float(tip.sds))
    clearances = length(skeleton.points - pick) - skeleton.widths / 2
    if not (clearances <= _SNAP).any():
        raise ValueError(f"There is no curve within {_SNAP} px of a picked point. Pick on or near a curve.")
    node = int(clearances.argmin())
    return _Place(node, skeleton.points[node], float(skeleton.widths[node]))
