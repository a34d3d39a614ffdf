"""Paint bridges into a mask."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import DisjointSet

from ..arrays.axes import aspect_of
from ..arrays.stacks import is_chunked
from ..contours.bridge import Bridge, ranked
from ..core import checks
from ..core.compiled import compiled
from ..skeleton.masks import checked_mask
from .options import LABEL_MODES

_TIE = -1e-6  # px; halfway between two pixels, a curve takes the one that a `Bitmap` reads


def draw_bridges(
    mask: ArrayLike,
    bridges: Iterable[Bridge],
    *,
    spacing: ArrayLike | None = None,
    labels: str = LABEL_MODES[0],
    origin: ArrayLike = 0,
) -> np.ndarray:
    """A copy of a plane or a volume with the bridges painted on its background, as strokes or tubes.

    Parameters
    ----------
    mask : 2D or 3D array
    bridges : Bridges
        Each half takes the label at its own end. Where bridges overlap, the more confident shows.
    spacing, labels
        As for `close_gaps`.
    origin : indices
        Where the mask's first pixel lies, if it is a window of the image that the bridges belong to.
    """
    painted, ordered = checked_mask(mask).copy(), ranked(bridges)
    aspect = aspect_of(spacing, painted.ndim)
    if any(bridge.curve.shape[1] != painted.ndim for bridge in ordered):
        raise ValueError(
            f"The bridges do not have the {painted.ndim} axes of a mask of shape {painted.shape}."
        )
    if ordered:
        curves, widths = (
            [bridge.curve - origin for bridge in ordered],
            np.array([bridge.width for bridge in ordered]),
        )
        pixels, halves = paint(painted != 0, curves, widths, aspect)
        painted.flat[pixels] = np.array([bridge.labels for bridge in ordered], painted.dtype).ravel()[halves]
    if checks.choice("labels", labels, LABEL_MODES) == "merge":
        return relabel(painted, merged_labels(ordered))
    return painted


class Painter:
    """Paints bridges into any block of the array that they belong to."""

    def __init__(self, bridges: Sequence[Bridge], aspect: np.ndarray, merge: bool) -> None:
        self._aspect, self._bridges = aspect, defaultdict(list)
        for bridge in bridges:
            self._bridges[bridge.plane].append(bridge)
        self._changes = {plane: merged_labels(some) for plane, some in self._bridges.items() if merge}
        self._boxes = {
            plane: np.array(
                [
                    (bridge.curve.min(axis=0) - bridge.width - 1, bridge.curve.max(axis=0) + bridge.width + 1)
                    for bridge in some
                ]
            )
            for plane, some in self._bridges.items()
        }

    def painted(self, mask: Any) -> Any:
        """A painted copy of the array, which is lazy if the array is."""
        if not is_chunked(mask):
            return self._block(np.asarray(mask), np.zeros(mask.ndim, int))
        import dask

        from ..arrays.chunks import as_lazy

        lazy = as_lazy(mask)
        return lazy.map_blocks(
            Painter._lazy_block,
            dask.delayed(self, traverse=False),
            meta=np.empty((0,) * mask.ndim, mask.dtype),
        )

    @staticmethod
    def _lazy_block(block: np.ndarray, painter: "Painter", block_info: Any = None) -> np.ndarray:
        return painter._block(block, np.array(block_info[0]["array-location"])[:, 0])

    def _block(self, block: np.ndarray, start: np.ndarray) -> np.ndarray:
        painted, separate = block.copy(), block.ndim - len(self._aspect)
        origin, stop = start[separate:], (start + block.shape)[separate:]
        for index in np.ndindex(*block.shape[:separate]):
            if (plane := tuple((start[:separate] + index).astype(int).tolist())) in self._boxes:
                near = ((self._boxes[plane][:, 0] < stop) & (self._boxes[plane][:, 1] > origin)).all(axis=1)
                bridges = [self._bridges[plane][row] for row in np.flatnonzero(near)]
                drawn = draw_bridges(block[index], bridges, spacing=self._aspect, origin=origin)
                painted[index] = relabel(drawn, self._changes[plane]) if self._changes.get(plane) else drawn
        return painted


def paint(
    taken: np.ndarray, curves: Sequence[np.ndarray], widths: np.ndarray, aspect: np.ndarray
) -> np.ndarray:
    """Set the pixels under each curve. Returns the new ones' flat indices, and their half curves."""
    lacking = 3 - taken.ndim  # A plane is a volume of one slice.
    vertices = np.pad(checks.finite_array("bridges", np.concatenate(curves)), ((0, 0), (lacking, 0)))
    starts, sizes = np.cumsum([0, *map(len, curves)]), np.r_[np.ones(lacking), aspect]
    return _paint(
        taken.reshape((1,) * lacking + taken.shape), vertices, starts, widths.astype(float), sizes
    ).T


def count_pieces(mask: Any) -> int:
    """The number of connected pieces, whatever their labels. Diagonal neighbours connect."""
    from scipy.ndimage import label  # Slow to import, and not needed to close gaps.

    return int(label(checked_mask(mask) != 0, np.ones((3,) * np.ndim(mask)))[1])


def merged_labels(bridges: Iterable[Bridge]) -> dict[int, int]:
    """For each label that bridges connect to a smaller one, the smallest of those."""
    pairs = {bridge.labels for bridge in bridges}
    groups = DisjointSet(label for pair in pairs for label in pair)
    for pair in pairs:
        groups.merge(*pair)
    return {label: least for least, *others in map(sorted, groups.subsets()) for label in others}


def relabel(mask: np.ndarray, changes: Mapping[int, int]) -> np.ndarray:
    """A copy of the mask with some labels replaced."""
    old, new = np.array(sorted(changes.items()), mask.dtype).reshape(-1, 2).T
    changed, result = np.isin(mask, old), mask.copy()
    result[changed] = new[np.searchsorted(old, mask[changed])]
    return result


@compiled()
def _paint(
    taken: np.ndarray, curves: np.ndarray, starts: np.ndarray, widths: np.ndarray, aspect: np.ndarray
) -> np.ndarray:
    pixels, (_, rows, cols) = [0][:0], taken.shape
    low, high, step, offset = np.empty(3, np.int64), np.empty(3, np.int64), np.empty(3), np.empty(3)
    for bridge in range(len(widths)):
        radius = widths[bridge] / 2
        for i in range(starts[bridge], starts[bridge + 1] - 1):
            half, squared, longest = (
                2 * bridge + (2 * i + 1 >= starts[bridge] + starts[bridge + 1] - 1),
                1e-12,
                0,
            )
            for axis in range(3):
                one, other, room = curves[i, axis], curves[i + 1, axis], radius / aspect[axis] + 1
                low[axis] = min(max(min(one, other) - room, 0), taken.shape[axis])
                high[axis] = min(max(max(one, other) + room + 1, 0), taken.shape[axis])
                step[axis] = other - one
                squared += (step[axis] * aspect[axis]) ** 2
                longest = axis if abs(step[axis]) > abs(step[longest]) else longest
            for z in range(low[0], high[0]):
                for y in range(low[1], high[1]):
                    for x in range(low[2], high[2]):
                        if taken[z, y, x]:
                            continue
                        offset[0], offset[1], offset[2] = z - curves[i, 0], y - curves[i, 1], x - curves[i, 2]
                        along = away = aside = 0.0
                        for axis in range(3):
                            along += offset[axis] * step[axis] * aspect[axis] ** 2 / squared
                        # However thin, a curve takes the pixel nearest to it at each step, and those connect.
                        nearest = min(max(offset[longest] / (step[longest] or 1e-12), 0), 1)
                        for axis in range(3):
                            away += ((offset[axis] - min(max(along, 0), 1) * step[axis]) * aspect[axis]) ** 2
                            aside = max(aside, abs(offset[axis] - nearest * step[axis] + _TIE))
                        if away < radius**2 or aside <= 0.5:
                            taken[z, y, x] = True
                            pixels.append((z * rows + y) * cols + x)
                            pixels.append(half)
    return np.array(pixels).reshape(-1, 2)
