"""The joins worth weighing: from each end to the ends and the sides ahead of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...angles import to_angles, to_steps
from ...detect.skeleton import THICKEST, Skeleton
from ..likelihood import Join, join
from .canvas import Canvas
from .ends import Ends, P
from .guide import Guide

PARTNERS = 12  # ends that each end considers
_FAN = np.linspace(-87, 87, 30).reshape(5, 6)  # degrees; each row of rays gives one candidate


@dataclass(frozen=True)
class Candidates:
    """One row for each possible bridge."""

    first: np.ndarray  # index of the end that it leaves
    second: np.ndarray  # index of the end that it reaches, or -1 for a side
    nodes: np.ndarray  # the skeleton's pixel where it arrives
    targets: np.ndarray  # the position where it arrives

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, index: Any) -> "Candidates":
        return Candidates(*(values[index] for values in vars(self).values()))

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def walks(ends: Ends, first: np.ndarray, second: np.ndarray, offsets: np.ndarray, sigma2: float) -> Join:
    """The walk from each end to another, or to a side, which it may reach at any heading."""
    paired = second >= 0
    return join(
        offsets,
        ends.angles[first],
        np.where(paired, ends.angles[second] + 180, to_angles(offsets)),
        sigma2 * P.get("ks", 1.0) + P["floor"],
        P["pos"] + P["posw"] * np.where(paired, (ends.widths[first] + ends.widths[second]) / 2, ends.widths[first]),
        ends.angle_sds[first],
        np.where(paired, ends.angle_sds[second], P["side_sd"]),
    )


def end_to_end(canvas: Canvas, ends: Ends, sigma2: float, max_gap: float) -> Candidates:
    """Pairs of ends that roughly face each other."""
    ahead = canvas.moved(ends.positions, to_steps(ends.angles) * min(max_gap / 3, 15))
    near = canvas.nearest(ends.positions, ahead, PARTNERS, 1.5 * max_gap)
    first, rank = np.nonzero(near < len(ends))
    second = near[first, rank]
    first, second = np.divmod(np.unique(np.minimum(first, second) * len(ends) + np.maximum(first, second)), max(len(ends), 1))
    offsets = (ends.positions[second] - ends.positions[first]) * canvas.aspect
    distance = np.linalg.norm(offsets, axis=1)
    walk = walks(ends, first, second, offsets, sigma2)
    facing = (ends.nodes[first] != ends.nodes[second]) & (distance <= max_gap + 1) & (walk.length < 1.6 * distance + 3)
    return Candidates(first, second, ends.nodes[second], ends.positions[second])[facing]


def end_to_side(canvas: Canvas, skeleton: Skeleton, ends: Ends, sigma2: float, max_gap: float, guide: Guide | None) -> Candidates:
    """The likeliest place where each end meets the mask, in each of a few directions."""
    starts = canvas.moved(ends.positions, 0.75 * to_steps(ends.angles))[:, None, None]
    steps = to_steps(ends.angles[:, None, None] + _FAN)
    lengths = canvas.run(starts, steps, max_gap, inside=False)
    variance = np.radians(ends.angle_sds[:, None, None]) ** 2 + (sigma2 + P["floor"]) * lengths / 3 + 2 / (lengths + 1) ** 2
    cost = np.radians(_FAN) ** 2 / variance / 2 + P.get("near", 4.0) * np.log(lengths + 2)
    if guide is not None:
        samples = (steps * lengths[..., None])[..., None, :] * np.linspace(0.15, 0.85, 6)[:, None]
        cost -= P.get("raygain", 3.0) * guide.evidence(ends.positions, guide.floors(ends.positions), samples).mean(axis=-1)
    best = np.where(lengths < max_gap, cost, np.inf).argmin(axis=2)
    first, sector = np.nonzero((lengths < max_gap).any(axis=2))
    ray = first, sector, best[first, sector]
    targets = canvas.moved(starts[first, 0, 0], steps[ray] * (lengths[ray][:, None] + 0.25))
    nodes = canvas.nearest(skeleton.pixels, targets, 1, THICKEST)[:, 0]
    return Candidates(first, np.full(len(first), -1), nodes, targets)[nodes < len(skeleton.pixels)]
