"""The arithmetic of display: contrast, hue, arrows and strokes. Nothing here touches a viewer."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba
from skimage.measure import block_reduce

from ....contours.bridge import Bridge
from ....core.angles import plane_angles, to_steps
from ....core.plotting import CURVE_STYLES
from ....core.vectors import evenly
from ....reproduce.arrows import log_lengths

FAINTEST = 1e-30  # napari divides by the contrast range, in float32.
SAMPLES = 2**16  # enough values to set the contrast by
ARROW_CELLS = 40  # along the longer side
MOST_ARROWS = 10_000


class Contrast(NamedTuple):
    share: float  # of the mass that is drawn below full brightness
    root: int  # taken of the values, to give that mass
    decades: int  # shown by the log display


CONTRAST = {"source": Contrast(0.9, 1, 3), "sink": Contrast(0.9, 1, 3), "completion": Contrast(0.87, 3, 6)}


def full_brightness(field: np.ndarray, name: str) -> float:
    """The value below which a share of the named field's mass lies.

    The maximum sits on a keypoint, far above the contours, and a percentile of pixels depends on
    how much of the image is empty. A share of the mass lands on the contours in either case. A
    root keeps a few keypoints that almost touch, as in any photograph, from holding all the mass.
    """
    share, root, _ = CONTRAST[name]
    lit = field[field > field.max() * 1e-8]
    if lit.size == 0:
        return 1.0
    values = np.sort(lit[:: 1 + lit.size // SAMPLES])
    mass = np.cumsum(values ** (1 / root), dtype=float)
    return max(float(values[np.searchsorted(mass, share * mass[-1])]), FAINTEST)


def scaled(
    field: np.ndarray, name: str, log: bool, top: float | None
) -> tuple[np.ndarray, tuple[float, float]]:
    """The values to show, and their contrast limits. With `log`, those are powers of ten.

    `top` is the value to show at full brightness, if it is not to follow from the field.
    """
    top = top or full_brightness(field, name)
    if not log:
        return field, (0.0, top)
    high = math.log10(top) + 1
    return np.log10(np.maximum(field, np.finfo(np.float32).tiny)), (high - CONTRAST[name].decades, high)


def orientation_colours(degrees: np.ndarray) -> np.ndarray:
    """RGB from 0 to 1, once round the hues in 180°: red is level and cyan upright."""
    sixths = np.asarray(degrees, np.float32)[..., None] / 30 + np.array([0, 4, 2], np.float32)
    return np.clip(np.abs(sixths % 6 - 3) - 1, 0, 1)


def hue_picture(volume: np.ndarray, name: str, log: bool, top: float | None) -> np.ndarray:
    """RGBA bytes: each pixel's mean orientation as hue, and the sum over θ as opacity."""
    doubled = np.radians(2 * plane_angles(len(volume)))  # Opposite headings are one orientation.
    weights = np.array([np.cos(doubled), np.sin(doubled), np.ones_like(doubled)], np.float32)
    across, up, total = np.tensordot(weights, volume, 1)
    values, (low, high) = scaled(total, name, log, top)
    opacity = (np.clip(values, low, high) - low) / (high - low)
    return (255 * np.dstack([orientation_colours(np.degrees(np.arctan2(up, across)) / 2), opacity])).astype(
        "u1"
    )


def arrow_field(
    volume: np.ndarray, name: str, log: bool, top: float | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """An arrow for each heading in each cell of a coarse grid.

    Returns the (n, 2, 2) starts and steps in pixels, their colours, and their width.
    """
    cell = math.ceil(max(volume.shape[1:]) / ARROW_CELLS)
    pooled = block_reduce(volume, (1, cell, cell))
    top = top * cell if top else (pooled.max() or 1) if log else full_brightness(pooled, name)
    lengths = log_lengths(pooled / top) if log else np.minimum(pooled / top, 1)
    longest = np.argsort(lengths, axis=None)[-MOST_ARROWS:]
    longest = longest[lengths.flat[longest] > 0.1]
    planes, *cells = np.unravel_index(longest, lengths.shape)
    angles = plane_angles(len(volume))[planes]
    starts = np.column_stack(cells) * cell + (cell - 1) / 2
    steps = cell * lengths.flat[longest][:, None] * to_steps(angles)
    return np.stack([starts, steps], axis=1), orientation_colours(angles), cell / 14


def curve_strokes(curves: list[Bridge], width: float) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2, 2) starts and steps that draw curves, and their colours. A dash is 4 widths long."""
    strokes, colours = [np.empty((0, 2, 2))], [np.empty((0, 4))]
    for curve in curves:
        colour, dashes = CURVE_STYLES[curve.kind]
        points = evenly(curve.curve, 2 * width)
        steps = np.stack([points[:-1], np.diff(points, axis=0)], axis=1)
        strokes.append(steps if dashes == "-" else steps[np.arange(len(steps)) % 4 < 2])
        colours.append(np.tile(to_rgba(colour), (len(strokes[-1]), 1)))
    return np.concatenate(strokes), np.concatenate(colours)
