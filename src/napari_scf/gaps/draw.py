"""Paint bridges into a mask."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import DisjointSet

from ..contours.bridge import Bridge, ranked
from ..core import checks
from ..core.compiled import compiled
from ..skeleton.masks import aspect_of, checked_mask
from .options import LABEL_MODES


def draw_bridges(
    mask: ArrayLike,
    bridges: Iterable[Bridge],
    *,
    spacing: ArrayLike = (1, 1),
    labels: str = LABEL_MODES[0],
    origin: Sequence[int] = (0, 0),
) -> np.ndarray:
    """A copy of the mask with the bridges painted on its background.

    Parameters
    ----------
    mask : 2D array
    bridges : Bridges
        Each half takes the label at its own end. Where bridges overlap, the more confident shows.
    spacing, labels
        As for `close_gaps`.
    origin : (row, col)
        Where the mask's first pixel lies, if it is a window of the image that the bridges belong to.
    """
    painted, aspect = checked_mask(mask).copy(), aspect_of(spacing)
    ordered = ranked(bridges)
    if ordered:
        curves = checks.finite_array("bridges", np.concatenate([bridge.curve for bridge in ordered])) - origin
        starts = np.cumsum([0, *(len(bridge.curve) for bridge in ordered)])
        widths = np.array([bridge.width for bridge in ordered], float)
        rows, cols, halves = _paint(np.ascontiguousarray(painted != 0), curves, starts, widths, aspect).T
        painted[rows, cols] = np.array([bridge.labels for bridge in ordered], painted.dtype).ravel()[halves]
    if checks.choice("labels", labels, LABEL_MODES) == "merge":
        return relabel(painted, merged_labels(ordered))
    return painted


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
    """Take the free pixels under each curve. Returns their row, col, and the half curve that took them."""
    pixels = [0][:0]
    for bridge in range(len(widths)):
        radius = widths[bridge] / 2
        for i in range(starts[bridge], starts[bridge + 1] - 1):
            half = 2 * bridge + (2 * i + 1 >= starts[bridge] + starts[bridge + 1] - 1)
            y, x = curves[i, 0], curves[i, 1]
            down, right = (curves[i + 1, 0] - y) * aspect[0], (curves[i + 1, 1] - x) * aspect[1]
            squared = max(down**2 + right**2, 1e-12)
            top, bottom = min(y, curves[i + 1, 0]) - radius - 1, max(y, curves[i + 1, 0]) + radius + 2
            left, last = min(x, curves[i + 1, 1]) - radius - 1, max(x, curves[i + 1, 1]) + radius + 2
            for row in range(int(max(top, 0)), int(min(bottom, taken.shape[0]))):
                for col in range(int(max(left, 0)), int(min(last, taken.shape[1]))):
                    dy, dx = (row - y) * aspect[0], (col - x) * aspect[1]
                    along = min(max((dy * down + dx * right) / squared, 0), 1)
                    dy, dx = dy - along * down, dx - along * right
                    # However thin, a curve takes the pixels whose inner diamond it crosses, which connect.
                    under = dy**2 + dx**2 < radius**2 or abs(dy) / aspect[0] + abs(dx) / aspect[1] <= 0.71
                    if under and not taken[row, col]:
                        taken[row, col] = True
                        pixels.extend([row, col, half])
    return np.array(pixels).reshape(-1, 3)
