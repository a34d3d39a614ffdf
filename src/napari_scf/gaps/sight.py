"""What the network sees around a mask's gaps. Only those cells are kept, so any mask fits in memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays.stacks import values_at
from ..core.tasks import Progress
from ..evidence.channels import channels
from ..evidence.grid import Box, Grid, within
from ..evidence.network import CurveEvidence
from ..evidence.pictures import Picture, known_cells
from .curves import Curves

FAINTEST = 0.02  # Less evidence than this counts as none.
_WIDTH = {2: 3.6, 3: 2.5}  # cells across the mean curve. Few, so that the network sees far.
_THINNEST = 1.6  # cells across the thinner curves, at least
_ZOOM_STEPS = 4  # to each doubling. Nearly equal masks get the same grid.
_AROUND = {2: (128, 160), 3: (20, 40)}  # cells around the mask that are looked at, and with a picture
_CREST = 0.7  # of the most evidence around a cell; less is the flank of a centre line
_SAMPLES = 4  # blocks from which a picture's colour and contrast are taken


@dataclass(frozen=True)
class Sight:
    """One row for each cell that is kept, in raster order.

    Attributes
    ----------
    centre
        The chance that a curve passes.
    nearby
        The most of that among the cell and its neighbours.
    shown
        Whether the mask is set.
    courses
        In a plane, the mean of exp(2iθ) over the orientations that a curve may have there. In a volume, 0.
    guided
        Whether the curves show in the picture, so that the network read it too.
    hidden
        The optional array that is set where there is no data.
    """

    grid: Grid
    cells: np.ndarray
    centre: np.ndarray
    nearby: np.ndarray
    shown: np.ndarray
    courses: np.ndarray
    guided: bool
    hidden: Any

    @classmethod
    def of(cls, curves: Curves, image: Any, hidden: Any, progress: Progress) -> "Sight":
        grid = _grid_of(curves)
        nodes = grid.nearest(curves.skeleton.points)
        tips = np.r_[grid.nearest(curves.tips.positions), nodes[~curves.pieces.solid]]  # A speck is all tip.
        boxes = _boxes_around(grid, nodes, _AROUND[len(grid.shape)][0])
        picture = None
        if image is not None and boxes:
            samples = sorted(boxes, key=lambda box: -np.prod(box[1] - box[0]))[:_SAMPLES]
            picture = Picture.along(image, curves.bitmap, grid, samples, hidden)
        if picture:
            boxes = _boxes_around(grid, nodes, _AROUND[len(grid.shape)][1])
        parts = [(nodes[:0], *np.empty((2, 0), np.float32), np.empty(0, bool), np.empty(0, np.int8))]
        for done, box in enumerate(boxes):
            progress(done / len(boxes))
            window = grid.window(box)
            mask = grid.read(curves.bitmap, window) * grid.inside(window)
            inputs = (
                picture.inputs(window, mask)
                if picture
                else channels(known_cells(grid, window, hidden), mask, None)
            )
            parts.append(_near_gaps(CurveEvidence.of(inputs), mask, tips, box, window))
        columns = list(map(np.concatenate, zip(*parts, strict=True)))
        parts.clear()  # In a large volume, this is gigabytes.
        order = np.lexsort(columns[0].T[::-1])
        cells, centre, nearby, shown, courses = (column[order] for column in columns)
        return cls(grid, cells, centre, nearby, shown, courses, picture is not None, hidden)

    def rows(self, points: np.ndarray) -> np.ndarray:
        """The row of the cell at each point, or -1."""
        keys = self._keys_of(self.grid.nearest(points))
        rows = np.searchsorted(self.keys[:-1], keys)
        return np.where(self.keys[rows] == keys, rows, -1) if len(self.keys) else np.full(keys.shape, -1)

    def at(self, column: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """One of the columns in some `rows`. It is 0 where no cell was kept."""
        return np.where(rows >= 0, column[rows], 0) if len(column) else np.zeros(rows.shape)

    def unseen(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is hidden."""
        if self.hidden is None:
            return np.zeros(points.shape[:-1], bool)
        pixels = np.rint(points / self.grid.aspect).astype(int).clip(0, np.subtract(self.grid.shape, 1))
        return values_at(self.hidden, pixels) != 0

    @cached_property
    def strides(self) -> np.ndarray:
        """Of the `keys`, along each axis."""
        return np.cumprod([1, *np.diff(self.grid.whole, axis=0)[0, :0:-1] + 2])[::-1]

    @cached_property
    def keys(self) -> np.ndarray:
        """Each cell's index in the flattened grid, which is padded by one."""
        return self._keys_of(self.cells)

    def _keys_of(self, cells: np.ndarray) -> np.ndarray:
        start, stop = self.grid.whole
        return (cells.clip(start, stop - 1) - start + 1) @ self.strides


def _grid_of(curves: Curves) -> Grid:
    """A grid that fits the curves' width, and is anchored at their centre of mass."""
    mask, widths = curves.bitmap, curves.skeleton.widths[curves.pieces.counted]
    zoom = min(widths.sum() / max(len(widths), 1) / _WIDTH[len(mask.shape)], curves.thin / _THINNEST)
    zoom = 2 ** (round(_ZOOM_STEPS * np.log2(max(zoom, 1))) / _ZOOM_STEPS)
    pixels = curves.skeleton.pixels[curves.pieces.counted]
    middle = pixels.sum(axis=0) / max(len(pixels), 1)
    return Grid(mask.shape, mask.aspect, zoom, np.floor(middle + 1 + 1e-9 * mask.lean).astype(int), mask.lean)


def _boxes_around(grid: Grid, nodes: np.ndarray, room: int) -> list[Box]:
    """Of each block, the part that is near the mask."""
    boxes, nodes = [], nodes[np.argsort(nodes[:, 0])]
    for block in grid.blocks(grid.whole):
        near = nodes[slice(*np.searchsorted(nodes[:, 0], block[:, 0] + [-room, room]))]
        near = near[((near >= block[0] - room) & (near < block[1] + room)).all(axis=1)]
        if len(near):
            boxes.append(np.clip([near.min(axis=0) - room, near.max(axis=0) + room + 1], *block))
    return boxes


def _near_gaps(
    evidence: CurveEvidence, mask: np.ndarray, tips: np.ndarray, box: Box, window: Box
) -> tuple[np.ndarray, ...]:
    """The columns of `Sight` for a box: cells near a tip, or near a centre line that the mask lacks."""
    centre = evidence.centre
    nearby = _widened(centre, 1)
    gaps = (centre >= np.maximum(_CREST * nearby, FAINTEST)) & ~_widened(mask > 0.15, 1)
    gaps[*(tips[((tips >= window[0]) & (tips < window[1])).all(axis=1)] - window[0]).T] = True
    core = within(box, window)
    cells = np.argwhere((_widened(gaps, 3) & (centre >= FAINTEST))[core]) + box[0]
    kept = tuple((cells - window[0]).T)
    courses = evidence.courses(*kept) if mask.ndim == 2 else np.zeros(len(cells), np.int8)
    return cells.astype(np.int32), centre[kept], nearby[kept], mask[kept] > 0.5, courses


def _widened(values: np.ndarray, radius: int) -> np.ndarray:
    """A maximum filter. For so small a box, this is several times quicker than SciPy's."""
    for axis in [*range(values.ndim)] * radius:
        narrow, values = np.moveaxis(values, axis, 0), values.copy()
        wide = np.moveaxis(values, axis, 0)
        np.maximum(wide[1:], narrow[:-1], out=wide[1:])
        np.maximum(wide[:-1], narrow[1:], out=wide[:-1])
    return values
