"""The joins worth weighing: from each tip to the ends and the sides ahead of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..contours.likelihood import Join, join
from ..core.angles import to_angles, to_steps
from .canvas import Canvas
from .ends import Ends, Lines
from .plane_thinning import THICKEST

LOOK_AHEAD = 12  # px from a tip, around which it seeks partners
_PARTNERS = 16
_FAN = np.linspace(-87, 87, 30).reshape(5, 6)  # degrees; each row of rays gives one candidate
ANY_HEADING = 100  # degrees of uncertainty


@dataclass(frozen=True)
class Candidates:
    """One row for each possible bridge."""

    first: np.ndarray  # index of the tip that it leaves
    second: np.ndarray  # index of the end that it reaches, or -1 for a side
    nodes: np.ndarray  # the skeleton's pixel where it arrives
    offsets: np.ndarray  # from where it leaves to where it arrives

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, index: Any) -> "Candidates":
        return Candidates(*(values[index] for values in vars(self).values()))

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def walks(self, ends: Ends, sigma2: float) -> Join:
        """The random walk along each. It may reach a side at any heading."""
        first, second, paired = self.first, self.second, self.second >= 0
        widths = (ends.widths[first] + ends.widths[np.where(paired, second, first)]) / 2
        return join(
            self.offsets,
            ends.angles[first],
            np.where(paired, ends.angles[second] + 180, to_angles(self.offsets)),
            sigma2,
            0.7 + widths / 10,
            ends.angle_sds[first],
            np.where(paired, ends.angle_sds[second], ANY_HEADING),
        )


def end_to_end(canvas: Canvas, ends: Ends, sigma2: float, max_gap: float) -> Candidates:
    """Each tip, with the ends that roughly face it."""
    tips = np.flatnonzero(ends.free)
    ahead = canvas.moved(ends.positions[tips], to_steps(ends.angles[tips]) * LOOK_AHEAD)
    near = canvas.nearest(ends.positions, ahead, _PARTNERS, max(max_gap, LOOK_AHEAD + 1))
    tip, rank = np.nonzero(near < len(ends))
    first, second = tips[tip], near[tip, rank]
    backwards = ends.free[second] & (second < first)  # Two tips may list each other.
    keys = np.where(backwards, second * len(ends) + first, first * len(ends) + second)
    first, second = np.divmod(np.unique(keys), max(len(ends), 1))
    offsets = (ends.positions[second] - ends.positions[first]) * canvas.aspect
    within = (np.linalg.norm(offsets, axis=1) <= max_gap) & (ends.nodes[first] != ends.nodes[second])
    found = Candidates(first, second, ends.nodes[second], offsets)[within]
    return found[found.walks(ends, sigma2).length < 1.6 * np.linalg.norm(found.offsets, axis=1) + 3]


def end_to_side(lines: Lines, ends: Ends, sigma2: float, max_gap: float) -> Candidates:
    """The likeliest place where each tip meets the mask, in each of a few directions."""
    canvas, tips = lines.canvas, np.flatnonzero(ends.free)
    starts = canvas.moved(ends.positions[tips], to_steps(ends.angles[tips]) / 2)
    steps = to_steps(ends.angles[tips, None, None] + _FAN)
    lengths = canvas.run(starts[:, None, None], steps, max_gap, inside=False)
    variances = np.radians(ends.angle_sds[tips, None, None]) ** 2 + sigma2 * lengths + 2 / (lengths + 1) ** 2
    costs = np.radians(_FAN) ** 2 / variances / 2 + 4 * np.log(lengths + 2)
    hits = lengths < max_gap - 1
    tip, sector = np.nonzero(hits.any(axis=2))
    ray = tip, sector, np.where(hits, costs, np.inf)[tip, sector].argmin(axis=1)
    first, targets = tips[tip], canvas.moved(starts[tip], steps[ray] * (lengths[ray][:, None] + 0.25))

    nodes = canvas.nearest(lines.skeleton.pixels, targets, 1, THICKEST)[:, 0]
    # A ray that lands on another end repeats that pair.
    rivals = canvas.nearest(ends.positions, targets, 1, np.inf)[:, 0]
    clearance = np.linalg.norm((ends.positions[rivals] - targets) * canvas.aspect, axis=1)
    new = (clearance > ends.widths[rivals] / 2 + 2) | (ends.nodes[rivals] == ends.nodes[first])
    offsets = (targets - ends.positions[first]) * canvas.aspect
    return Candidates(first, np.full(len(first), -1), nodes, offsets)[new & (nodes < len(lines.widths))]
