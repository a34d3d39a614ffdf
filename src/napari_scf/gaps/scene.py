"""A mask with its ends, and the shape that a bridge between them would take."""

from dataclasses import dataclass

import numpy as np

from ..contours.likelihood import Join, likely_paths
from .candidates import Candidates
from .canvas import Canvas
from .ends import Ends, Lines
from .graph import routes
from .guide import Guide
from .model import GapModel

POINTS = 17  # on each path


@dataclass(frozen=True)
class Scene:
    """`lines` and `ends` are those of the `original` mask with the bridges so far."""

    lines: Lines
    ends: Ends
    original: Canvas
    guide: Guide | None
    model: GapModel
    max_gap: float

    def walks(self, found: Candidates) -> Join:
        """The random walk along each candidate."""
        return found.walks(self.ends, self.model.wander)

    def paths(self, found: Candidates) -> np.ndarray:
        """Each candidate's most likely path, as offsets from its tip."""
        walks = self.walks(found)
        paths = likely_paths(found.offsets, walks.leaving, walks.arriving, POINTS)
        return self.guide.steer(self.ends.positions[found.first], paths) if self.guide else paths

    def widths(self, found: Candidates) -> np.ndarray:
        """The width of each bridge. It is that of the thinner end, or a little more between two tips."""
        near = self.ends.widths[found.first]
        far = np.where(found.second >= 0, self.ends.widths[found.second], self.lines.widths[found.nodes])
        thinner = np.minimum(near, far)
        return thinner + self.to_tip(found) * np.minimum(np.abs(near - far), thinner) / 4

    def pixels(self, found: Candidates) -> np.ndarray:
        """The centre lines' pixels that each candidate joins, as (row or col, near or far, candidate)."""
        return self.lines.skeleton.pixels[np.column_stack([self.ends.nodes[found.first], found.nodes])].T

    def ways_round(self, found: Candidates) -> np.ndarray:
        """The steps along the centre lines between each candidate's ends, as far as `routes` looks."""
        return routes(self.lines.skeleton.neighbours, self.ends.nodes[found.first], found.nodes)

    def to_tip(self, found: Candidates) -> np.ndarray:
        """Which candidates arrive at a tip."""
        return (found.second >= 0) & self.ends.free[found.second]

    def to_bridge(self, found: Candidates) -> np.ndarray:
        """Which candidates arrive on an earlier bridge."""
        arrival = self.ends.positions[found.first], found.offsets
        painted = self.lines.canvas.covers(*arrival) & ~self.original.covers(*arrival)
        return painted | ~self.original.mask[tuple(self.pixels(found)[:, 1])]
