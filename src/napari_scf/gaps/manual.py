"""A bridge between two places that the user picks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..contours.bridge import KINDS, Bridge, curve_length, label_pair
from ..contours.likelihood import join, likely_paths
from ..core import checks
from ..core.angles import to_angles
from ..skeleton.masks import aspect_of, checked_mask
from .candidates import ANY_HEADING
from .ends import Ends, Lines, find_ends
from .guide import Guide, brightness
from .model import GapModel, estimate_model
from .options import LONGEST_GAP, checked_shapes
from .pieces import without_pinholes
from .plane_thinning import REACH
from .scene import POINTS

_SNAP = 8  # px


@dataclass(frozen=True)
class _Place:
    """A tip, or a point on a side, which has no `angle`."""

    node: int
    position: np.ndarray
    width: float
    angle: float | None = None
    angle_sd: float = ANY_HEADING


def bridge_between(
    mask: Any,
    start: ArrayLike,
    stop: ArrayLike,
    image: Any = None,
    *,
    model: GapModel | None = None,
    spacing: ArrayLike = (1, 1),
) -> Bridge:
    """The most likely bridge between two (row, col) points. Its confidence is 1.

    Each point snaps to a tip within 8 px, or else to the side of a curve. The other arguments are
    those of `propose_bridges`.
    """
    mask, image = checked_shapes(mask, image)
    picks = checks.finite_array("start and stop", [start, stop])
    if picks.shape != (2, 2) or np.ptp(picks, axis=0).max() > LONGEST_GAP:
        raise ValueError(f"start and stop must be (row, col) points within {LONGEST_GAP} px of each other.")
    model = model or estimate_model(mask, image, spacing=spacing)
    corners = np.clip([picks.min(axis=0) - REACH, picks.max(axis=0) + REACH], 0, mask.shape).astype(int)
    window = tuple(slice(*span) for span in corners.T.tolist())
    values = without_pinholes(checked_mask(mask[window]))
    lines = Lines.of(values, aspect_of(spacing), model.roughness)
    ends = find_ends(lines, model.wander)
    first, last = (_snapped(lines, ends[ends.free], pick - corners[0]) for pick in picks)
    if first.node == last.node:
        raise ValueError("Both points are at the same place. Pick one on each side of the gap.")

    offset = (last.position - first.position) * lines.canvas.aspect
    chord = float(to_angles(offset))
    leaving = chord if first.angle is None else first.angle
    arriving = chord if last.angle is None else last.angle + 180
    walk = join(offset, leaving, arriving, model.wander, 1, first.angle_sd, last.angle_sd)
    paths = likely_paths(offset, walk.leaving, walk.arriving, POINTS)[None]
    if image is not None and model.shading:
        guide = Guide(lines.canvas, brightness(image[window]), model.shading)
        paths = guide.steer(first.position[None], paths)
    return Bridge(
        lines.canvas.moved(first.position, paths[0]) + corners[0],
        length=float(curve_length(paths[0])),
        kind=KINDS[first.angle is None or last.angle is None],
        confidence=1.0,
        width=min(first.width, last.width),
        labels=label_pair(*values[*lines.skeleton.pixels[[first.node, last.node]].T]),
    )


def _snapped(lines: Lines, tips: Ends, pick: np.ndarray) -> _Place:
    canvas, pixels = lines.canvas, lines.skeleton.pixels
    tip = canvas.nearest(tips.positions, pick[None], 1, _SNAP).item()
    if tip < len(tips):
        return _Place(
            tips.nodes[tip],
            tips.positions[tip],
            float(tips.widths[tip]),
            tips.angles[tip],
            tips.angle_sds[tip],
        )
    clearances = np.linalg.norm((pixels - pick) * canvas.aspect, axis=1) - lines.widths / 2
    if not (clearances <= _SNAP).any():
        raise ValueError(f"There is no curve within {_SNAP} px of a picked point. Pick on or near a curve.")
    node = int(clearances.argmin())
    return _Place(node, pixels[node].astype(float), float(lines.widths[node]))
