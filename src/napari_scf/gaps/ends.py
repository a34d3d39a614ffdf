"""The places where a mask's curves may have been broken, with their headings and widths."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..contours.fit import PRUNING
from ..core.angles import to_angles, to_steps
from ..detect.images import border_distance
from .canvas import Canvas
from .graph import corners, surroundings
from .headings import fit_headings, mean
from .plane_thinning import THICKEST, Skeleton, skeletonize

TRAIL = 40  # pixels of centre line that are read behind an end
_FURTHEST_TIP = 1.5 * THICKEST  # px from the centre line's last pixel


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
    widths, tip_widths = mean(across, across * nearness), mean(across, real * np.exp(-behind / 1.5))

    # Thin parts of the trail, such as a hook into a corner of the tip, count for little.
    weights = real * np.minimum(across, 1.5 * widths[:, None]) ** 3
    centres, angles, angle_sds = fit_headings(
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


def _towards_neighbours(lines: Lines, nodes: np.ndarray) -> np.ndarray:
    """The heading from each of these pixels to the nearest other one, or 0 if there is none near."""
    pixels = lines.skeleton.pixels
    others = lines.canvas.nearest(pixels, pixels[nodes], 2, THICKEST)[:, 1]
    others = np.where(others < len(pixels), others, nodes)
    return to_angles((pixels[others] - pixels[nodes]) * lines.canvas.aspect)
