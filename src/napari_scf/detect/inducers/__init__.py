"""The points where one surface probably hides the outline of another.

A line's end gives one keypoint along its normal. A corner gives two, which carry each of its edges
on. Where one of those edges does run on, the corner is half of a T-junction, and only the stem counts.
Both are looked for on many level lines of the picture, and kept where the levels agree.
"""

import numpy as np

from ...core.angles import to_angles
from ...core.keypoints import Keypoints
from ...core.tasks import Progress
from ..images import sample
from .corners import corners
from .evidence import Evidence, Sightings
from .line_ends import line_ends
from .outlines import level_lines
from .votes import elect

_LEVELS = 16
_SHORTEST_OUTLINE = 24  # steps


def find_inducers(grey: np.ndarray, scale: float | None, progress: Progress) -> Keypoints:
    """The corners, line ends and T-junctions of a picture that runs from 0 to 1.

    The weights are 1, or 0 where an edge leads into its own shape.
    """
    evidence = Evidence(grey, scale)
    gradient = evidence.gradient
    if not gradient.strong:
        return Keypoints([], [])
    on_edges = gradient.smooth[gradient.magnitude > evidence.faintest / 2]
    levels, interval = np.linspace(on_edges.min(), on_edges.max(), _LEVELS + 2, retstep=True)
    found = []
    for done, level in enumerate(levels[1:-1]):
        progress(done / _LEVELS)
        if outlines := level_lines(gradient.smooth, level, evidence.step, _SHORTEST_OUTLINE):
            visible = sample(gradient.magnitude, outlines.points) > evidence.faintest / 2
            found += [line_ends(evidence, outlines, visible), *corners(evidence, outlines, visible)]
    if not found:
        return Keypoints([], [])
    sightings = Sightings(*map(np.concatenate, zip(*found, strict=True)))
    positions, directions, _, convex, widths = elect(sightings, evidence, float(interval))
    angles, roles = to_angles(directions) + 90 * (widths > 0), np.where(widths > 0, "through", "end")
    return Keypoints(positions, angles % 360, roles, convex)
