"""The places where a mask's curves may have been broken, with their headings and widths."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...angles import to_angles, to_steps
from ...detect.images import border_distance
from ...detect.skeleton import THICKEST, Skeleton, skeletonize
from ..fit import PRUNING
from .canvas import Canvas
from .graph import corners, surroundings

TRAIL = 40  # pixels of centre line that are read behind an end
_FURTHEST_TIP = 1.5 * THICKEST  # px from the centre line's last pixel
_SMOOTH = 0.35  # px² of scatter about a parabola, beyond which a curve winds rather than bends
_STRAIGHT = 0.92  # progress for each pixel travelled along a straight line's staircase


@dataclass(frozen=True)
class Lines:
    """A mask, its centre lines, and the mask's width at each of their pixels."""

    canvas: Canvas
    skeleton: Skeleton
    widths: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, aspect: np.ndarray, roughness: float = 0) -> "Lines":
        """Thin an array of labels. The rougher its outline, the longer the spurs that are pruned."""
        canvas = Canvas.of(values, aspect)
        skeleton = skeletonize(canvas.mask, PRUNING + roughness)
        return cls(canvas, skeleton, canvas.widths(skeleton.pixels))


@dataclass(frozen=True)
class Ends:
    """One row for each tip, and for each corner, which is what a fork leaves when it loses an arm."""

    nodes: np.ndarray  # its pixel's index in the skeleton
    free: np.ndarray  # whether it is a tip
    positions: np.ndarray  # where the centre line leaves the mask
    angles: np.ndarray  # pointing into the gap
    angle_sds: np.ndarray
    widths: np.ndarray
    tapers: np.ndarray  # the width at the tip, over the width behind it
    stems: np.ndarray  # pixels of line behind it, as far as a junction
    sizes: np.ndarray  # pixels of line behind it in all
    heights: np.ndarray  # how far it sticks out of the curve at that junction

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: Any) -> "Ends":
        return Ends(*(values[index] for values in vars(self).values()))


def find_ends(lines: Lines, sigma2: float) -> Ends:
    """Every end, in raster order. A dot has two, which face opposite ways."""
    canvas, skeleton = lines.canvas, lines.skeleton
    points = skeleton.pixels * canvas.aspect
    bent = corners(skeleton.neighbours, points, lines.widths)
    nodes = np.repeat(np.arange(len(points)), np.maximum(2 - skeleton.degrees, bent))
    trails, behind, beyond = surroundings(skeleton.neighbours, points, nodes, TRAIL)
    real, across = behind >= 0, lines.widths[trails]
    stems, sizes = (real & ~beyond).sum(axis=1), real.sum(axis=1)
    nearness = np.exp(-behind / 8) * np.minimum(behind + 1, 3) * np.where(beyond, 0.1, 1)
    widths, tip_widths = _mean(across, across * nearness), _mean(across, real * np.exp(-behind / 1.5))

    # Thin parts of the trail, such as a hook into a corner of the tip, count for little.
    weights = real * np.minimum(across, 1.5 * widths[:, None]) ** 3
    centres, angles, angle_sds = _headings(
        points[trails] - points[nodes, None], behind, weights, widths, sigma2
    )
    dots = np.flatnonzero(sizes == 1)
    angles[dots] = _towards_neighbours(lines, nodes[dots]) + 180 * (np.arange(len(dots)) % 2)

    # The tip is where the fitted line leaves the mask, or where the last pixel's own ray does.
    pixels, steps = skeleton.pixels[nodes].astype(float), to_steps(angles)
    sideways = centres - (centres * steps).sum(axis=1, keepdims=True) * steps
    starts = canvas.moved(pixels, sideways * canvas.covers(pixels, sideways[:, None]))
    ahead = canvas.run(starts, steps, _FURTHEST_TIP, inside=True)
    positions = canvas.moved(starts, steps * ahead[:, None])

    roots = trails[np.arange(len(nodes)), stems - 1]
    heights = (
        np.linalg.norm(points[nodes] - points[roots], axis=1) + skeleton.radii[nodes] - skeleton.radii[roots]
    )
    heights[stems == sizes] = np.inf

    # A stub's trail lies mostly inside the curve that it leaves, so it is measured across its face.
    inside = canvas.moved(positions, -steps * (0.5 + widths[:, None] / 4))
    faces = sum(canvas.run(inside, to_steps(angles + side), THICKEST, inside=True) for side in (90, -90))
    stubs = (stems < sizes) & (stems < widths + 8)
    tapers = tip_widths / widths
    widths = np.where(stubs, np.minimum(widths, np.maximum(faces, tip_widths)), widths)

    free = skeleton.degrees[nodes] < 2
    ends = Ends(nodes, free, positions, angles, angle_sds, widths, tapers, stems, sizes, heights)
    # A curve that leaves the image does not end.
    inland = border_distance(pixels, canvas.mask.shape) >= skeleton.radii[nodes] - 1
    return ends[inland & (ahead < _FURTHEST_TIP)]


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("...nk,nk->...n", values, weights) / weights.sum(axis=-1)


def _headings(
    trails: np.ndarray, behind: np.ndarray, weights: np.ndarray, widths: np.ndarray, sigma2: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a line to each trail of points: a point on it, its heading, and that heading's uncertainty."""
    memories = 0.7 * sigma2 ** (-1 / 3) + 0.3 * widths  # The more the curves bend, the sooner it forgets.
    weights = weights * np.minimum((behind + 1) / (widths[:, None] / 8 + 1), 1) ** 2
    axes = _straightened(
        np.moveaxis(trails, -1, 0), behind, weights * np.exp(-behind / (4 * memories[:, None]))
    )
    weights *= np.exp(-behind / memories[:, None])
    lags = _mean(behind, weights)
    along = behind - lags[:, None]
    variances = _mean(along**2, weights)
    centres = _mean(axes, weights)
    slopes = _mean(axes * along, weights) / np.maximum(variances, 1e-9)
    scatter = np.sqrt(
        _mean((axes - centres[..., None] - slopes[..., None] * along) ** 2, weights).sum(axis=0)
    )

    noise = (0.7 + 0.08 * widths + 1.5 * np.maximum(scatter - 0.3, 0)) / (np.sqrt(12 * variances) + 0.3)
    crooked = 1.4 * np.maximum(_STRAIGHT - np.hypot(*slopes), 0)
    sds = np.sqrt(0.04**2 + noise**2 + crooked**2 + 0.4 * sigma2 * lags)
    return centres.T, to_angles(-slopes.T), np.degrees(sds)


def _straightened(axes: np.ndarray, behind: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The trails without their steady curvature, as far as it stands out from their wiggles.

    A line fitted to an arc would give the heading of its middle, not of its tip.
    """

    def without(values: np.ndarray, term: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = _mean(values * term, weights) / np.maximum(_mean(term**2, weights), 1e-9)
        return values - share[..., None] * term, share

    terms = np.array([*axes, behind**2, behind])
    terms -= _mean(terms, weights)[..., None]
    curved = without(terms[:3], terms[3])[0]
    wiggles, bends = without(curved[:2], curved[2])
    before, after = _mean(curved[:2] ** 2, weights).sum(axis=0), _mean(wiggles**2, weights).sum(axis=0)
    trust = np.maximum(1 - (after + 0.02) / (before + 1e-9), 0) / (1 + (after / _SMOOTH) ** 2)
    trust *= np.clip(behind.max(axis=1) / 20 - 0.5, 0, 1)  # Any short trail fits a parabola.
    return axes - (trust * bends)[..., None] * behind**2


def _towards_neighbours(lines: Lines, nodes: np.ndarray) -> np.ndarray:
    """The heading from each of these pixels to the nearest other one, or 0 if there is none near."""
    pixels = lines.skeleton.pixels
    others = lines.canvas.nearest(pixels, pixels[nodes], 2, THICKEST)[:, 1]
    others = np.where(others < len(pixels), others, nodes)
    return to_angles((pixels[others] - pixels[nodes]) * lines.canvas.aspect)
