"""The ends of lines: places where an outline turns back beside itself."""

import numpy as np

from ...core.angles import to_angles, to_steps
from ...core.vectors import dot, length, unit
from ..tangents import end_tangents, left_of
from .evidence import LONGEST_ARM, PARALLEL, Evidence, Sightings
from .outlines import Outlines

_CAPS = np.geomspace(6, 128, 14).round().astype(int)  # steps from a tip to where its sides are tested
_FALL = 0.22  # share of the slope at its sides, which ripples along a line do not reach
_BLURRED_CAP = 16  # steps
_SLANTS = np.arange(-49, 50, 7)  # degrees off square at which a line may end on an edge
_FADED = 0.6  # share of its contrast with which a line may go on, as behind a tinted film
_CLOSING = np.cos(np.radians(50))  # The sides of a short, blurred line already draw together there.


def line_ends(evidence: Evidence, outlines: Outlines, visible: np.ndarray) -> Sightings:
    """Each line's tip and axis, from the midline between its sides."""
    tips, caps = _tips(outlines, np.flatnonzero(visible), evidence.step)
    steps = (caps * 3 // 4)[:, None] + np.maximum(caps // 12, 1)[:, None] * np.arange(LONGEST_ARM)
    one, other = outlines.at(tips[:, None], steps), outlines.at(tips[:, None], -steps)
    widths = length(one - other)
    width = np.median(widths[:, :8], axis=1)
    alongside = (np.abs(widths / width[:, None] - 1) < 0.5) & (steps <= outlines.least_room(tips)[:, None])
    counts = np.maximum(np.cumprod(alongside, axis=1).sum(1), 4)
    points, axes = end_tangents((one + other) / 2, counts, outlines.points[tips], evidence.tolerance)

    (slope, clear), (other_slope, other_clear) = evidence.arm(one[:, :8]), evidence.arm(other[:, :8])
    slope, good = np.minimum(slope, other_slope), clear & other_clear
    points, falls = _steepest(evidence, points, axes, width)
    good &= (falls > _FALL * slope) & (_ahead(evidence, points, axes, width) < _FADED * slope)
    good[good] = ~_on_edge(evidence, points[good], width[good])
    return Sightings(points, axes, slope, np.ones(len(tips), bool), width).take(good)


def _steepest(
    evidence: Evidence, tips: np.ndarray, axes: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each line falls off most steeply, whatever the level and however it is cut, and that slope."""
    reach, axes = np.outer(3 * evidence.step + widths / 2, np.linspace(-1, 1, 41)), axes[:, None]
    points = tips[:, None] + reach[..., None] * axes
    falls = np.abs(dot(evidence.gradient.at(points), axes))
    pull = (falls / np.maximum(falls.max(1, keepdims=True), 1e-9)) ** 6 + 1e-9
    return tips + np.average(reach, 1, pull)[:, None] * axes[:, 0], falls.max(1)


def _ahead(evidence: Evidence, tips: np.ndarray, axes: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The slope with which a side of each line goes on. Those of an abutting grating slope the other way."""
    across = left_of(axes)[:, None]
    path = tips[:, None] + evidence.step * np.r_[-5, 3:9][:, None] * axes[:, None]
    sides = path + np.multiply.outer([0.5, -0.5], widths[:, None, None] * across)
    slopes = dot(evidence.gradient.at(sides), across)
    return np.median(slopes[..., 1:] * np.sign(slopes[..., :1]), axis=2).max(0)


def _on_edge(evidence: Evidence, tips: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Whether an unbroken edge runs past each tip. The line is then a T's stem, which its corners report."""
    normals = to_steps(to_angles(evidence.gradient.at(tips)) + _SLANTS[:, None])[..., None, :]
    beside = 0.7 * widths[:, None] + evidence.step * np.arange(4, 17, 2)
    top = tips[:, None] + np.hstack([beside, -beside])[..., None] * left_of(normals)
    slopes = dot(evidence.gradient.at(top), normals)
    least = np.maximum(slopes.min(2), -slopes.max(2))
    return (least > np.maximum(evidence.faintest, np.abs(slopes).max(2)) / 2).any(0)


def _tips(outlines: Outlines, index: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Those of the points where the outline turns back, and the steps that it takes to do so."""
    tips, caps = [], []
    claimed = np.zeros(len(outlines.points), bool)
    for cap in _CAPS:
        index = index[outlines.least_room(index) > 2 * cap]
        tip = index[~claimed[index]]
        tip = tip[length(outlines.at(tip, cap) - outlines.at(tip, -cap)) < 0.9 * cap * step]
        steps = cap * np.arange(1, 9) // 4
        one, other = outlines.at(tip[:, None], steps), outlines.at(tip[:, None], -steps)
        sides = [unit(side[:, -1] - side[:, 3]) for side in (one, other)]
        widths = length(one - other)
        short = (outlines.least_room(tip) < 3.5 * cap) & (widths[:, -1] < widths[:, 3]) & (cap < _BLURRED_CAP)
        good = dot(*sides) > np.where(short, _CLOSING, PARALLEL)
        good &= widths[:, :3].max(1) < 1.3 * widths[:, 3]  # A line that ends in a blob has no tip.
        # Nor has a lens or a crescent, which keeps widening.
        good &= short | (np.ptp(widths[:, 1:], axis=1) < 0.15 * widths[:, 3] + 2 * step)
        # At the tip itself, and nowhere else on the cap, the two sides are level with each other.
        good &= np.abs(dot(one[:, 3] - other[:, 3], unit(sides[0] + sides[1]))) < 1.2 * step
        claimed[outlines.moved(tip[good, None], np.arange(-cap, cap + 1))] = True
        tips.append(tip[good])
        caps.append(np.full(good.sum(), cap))
    return np.concatenate(tips), np.concatenate(caps)
