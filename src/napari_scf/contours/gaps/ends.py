"""The tips of a mask's curves, with their headings and widths."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...angles import to_angles, to_steps
from ...detect.skeleton import THICKEST, Skeleton
from .canvas import Canvas

TRAIL = 40  # px of centre line that are read behind a tip
P = dict(mem=1.0, hook=1.0, memw=0.5, sd0=0.05, sdn=1.0, sdw=0.3, floor=0.001, k=1.0, pos=0.7, posw=0.1, nu=4.0, tau=20.0, side_sd=100.)


@dataclass(frozen=True)
class Ends:
    """One row for each end."""

    nodes: np.ndarray  # its pixel's index in the skeleton
    positions: np.ndarray  # where the centre line leaves the mask
    angles: np.ndarray  # pointing into the gap
    angle_sds: np.ndarray
    widths: np.ndarray
    tapers: np.ndarray  # the width at the tip, over the width behind it
    stems: np.ndarray  # length of the line behind it, as far as a junction

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: Any) -> "Ends":
        return Ends(*(values[index] for values in vars(self).values()))


def find_ends(canvas: Canvas, skeleton: Skeleton, sigma2: float) -> Ends:
    """Every free end, in raster order. A dot has two, which face opposite ways."""
    nodes = np.repeat(np.arange(len(skeleton.degrees)), np.maximum(2 - skeleton.degrees, 0))
    trails, counts = skeleton.trails(nodes, TRAIL)
    pixels = skeleton.pixels[nodes].astype(float)
    points = (skeleton.pixels[trails] - pixels[:, None]) * canvas.aspect
    behind = np.arange(TRAIL)
    valid = behind < counts[:, None]
    radius = (skeleton.radii[trails] * valid)[:, :12].sum(axis=1) / np.minimum(counts, 12)

    # A line through the trail. Its first pixels, which may hook into a corner of the tip, count for
    # little, and the rest are forgotten sooner the more the curves bend.
    memory = P["mem"] * (1 / (sigma2 + P["floor"])) ** (1 / 3) + P["memw"] * radius
    weights = valid * np.exp(-behind / memory[:, None])
    weights *= np.minimum((behind + 1) / (P["hook"] * radius[:, None] + 1), 1) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    middle = (weights * behind).sum(axis=1)
    centred = behind - middle[:, None]
    centre = (weights[..., None] * points).sum(axis=1)
    angles = to_angles(-((weights * centred)[..., None] * points).sum(axis=1))
    angles[counts == 1] = np.where(np.diff(nodes, prepend=-1) == 0, 180, 0)[counts == 1]
    steps = to_steps(angles)
    span = np.sqrt(12 * (weights * centred**2).sum(axis=1))
    noise = (P["sdn"] + P["sdw"] * radius) / (span + 0.3)
    angle_sds = np.degrees(np.sqrt(P["sd0"] ** 2 + noise**2 + sigma2 * middle * P["k"]))

    # The tip is where that line leaves the mask, or where the last pixel's own ray does.
    on_line = centre - (centre * steps).sum(axis=1, keepdims=True) * steps
    on_line *= canvas.covers(pixels, on_line[:, None])
    starts = canvas.moved(pixels, on_line)
    ahead = canvas.run(starts, steps, 2 * THICKEST, inside=True)
    positions = canvas.moved(starts, steps * ahead[:, None])

    across = sum(
        canvas.run(skeleton.pixels[trails[:, :16]], to_steps(angles + side)[:, None], THICKEST, inside=True)
        for side in (90, -90)
    )
    across = np.minimum(across, 2 * skeleton.radii[trails[:, :16]] * canvas.aspect.max() + 1)
    widths = (across * valid[:, :16]).sum(axis=1) / np.minimum(counts, 16)
    tapers = across[:, :3].mean(axis=1) / widths
    ends = Ends(nodes, positions, angles, angle_sds, widths, tapers, counts)

    # A curve that leaves the image does not end.
    margin = np.minimum(pixels, np.subtract(canvas.mask.shape, 1) - pixels).min(axis=1)
    return ends[(ahead < 2 * THICKEST) & (margin >= skeleton.radii[nodes] - 1)]
