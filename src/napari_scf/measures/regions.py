"""The cells or grains between the curves of a mask."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from .masks import by_axis, pixel_sizes, set_pixels


def label_regions(
    mask: ArrayLike,
    spacing: ArrayLike | None = None,
    *,
    lines: ArrayLike | None = None,
    return_table: bool = False,
) -> Any:
    """Label each region between the curves, from 1. The curves and their pinholes are 0.

    Parameters
    ----------
    mask : 2D or 3D array
        Non-zero on the curves, or on the walls in a volume.
    spacing : one number for each axis, optional
        The pixel's size, for the table.
    lines : array, optional
        The mask before its gaps were closed. Only these lines stay 0. The closing ones still part the
        regions, but are shared out between them and cannot be seen.
    return_table : bool
        Whether to return a DataFrame too, with each region's ``label``, ``area`` (``volume`` in 3D),
        centre, and whether it is cut by the image's border.

    Examples
    --------
    >>> label_regions([[0, 0, 1, 0]]).tolist()
    [[1, 1, 0, 2]]
    """
    sizes, labels = pixel_sizes(mask, spacing), _between(set_pixels(mask))
    walls, count = labels == 0, int(labels.max(initial=0))
    if lines is not None:
        from skimage.segmentation import watershed

        if np.shape(lines) != walls.shape:
            raise ValueError(f"lines has shape {np.shape(lines)}, but mask has {walls.shape}.")
        closing = walls & (_between(set_pixels(lines, "lines")) > 0)
        flooded = closing | (ndimage.binary_dilation(closing) & ~walls)
        labels[closing] = watershed(np.zeros(walls.shape, np.uint8), labels, mask=flooded)[closing]
    return (labels, _table(labels, count, sizes)) if return_table else labels


def _between(walls: np.ndarray) -> np.ndarray:
    """The regions, without those that are too small to hold a pixel that touches no wall."""
    labels = ndimage.label(~walls)[0]
    kept = np.bincount(labels.ravel(), minlength=1) > 3**walls.ndim - 2
    kept[_rim(labels)], kept[0] = True, False
    return (np.cumsum(kept, dtype=labels.dtype) * kept)[labels]


def _rim(labels: np.ndarray) -> np.ndarray:
    sides = [labels.take([0, -1], axis).ravel() for axis in range(labels.ndim) if labels.size]
    return np.concatenate([labels.ravel()[:0], *sides])


def _table(labels: np.ndarray, count: int, sizes: np.ndarray) -> Any:
    import pandas as pd

    names, grid = np.arange(1, count + 1), np.ix_(*map(np.arange, labels.shape))
    pixels = np.bincount(labels.ravel(), minlength=count + 1)[1:]
    sums = [np.bincount(labels.ravel(), np.broadcast_to(axis, labels.shape).ravel())[1:] for axis in grid]
    columns = {"label": names, "area" if labels.ndim == 2 else "volume": pixels * sizes.prod()}
    centres = by_axis(np.column_stack(sums) / pixels[:, None] * sizes)
    return pd.DataFrame(columns | centres | {"on_border": np.isin(names, _rim(labels))})
