"""What a mask is measured within, or against: a region of interest, or the true mask."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays.looks import looks_inverted
from ..core import checks
from ..core.rows import ranges
from .images import open_image
from .masks import to_mask
from .raster import Raster
from .rois import roi_outlines

ROI_SUFFIXES = ".roi", ".zip"


def read_region(path: Path, mask: Raster) -> Any:
    """The region in an image, or in Fiji's ROIs, in the shape of the mask. An ROI serves every slice."""
    if path.suffix.lower() in ROI_SUFFIXES:
        region = np.broadcast_to(filled(roi_outlines(path), mask.shape[-2:]), mask.shape)
    else:
        region = region_in(open_image(path), mask.shape)
    if not region.any():
        raise ValueError(f"The region in {path} is empty, or lies outside the mask.")
    return region


def region_in(image: Raster, shape: tuple[int, ...]) -> Any:
    """The bright part of an image, in a mask's shape. One plane or volume may serve them all."""
    if image.shape != shape[-len(image.shape) :]:
        raise ValueError(f"The region has shape {image.shape}, but the mask has {shape}. They must agree.")
    return np.broadcast_to(to_mask(image, invert=False).pixels != 0, shape)


def truth_in(image: Raster, shape: tuple[int, ...]) -> Any:
    """The curves of a true mask, be they bright or dark."""
    if image.shape != shape:
        raise ValueError(f"The truth has shape {image.shape}, but the mask has {shape}. They must agree.")
    bright = to_mask(image, invert=False).pixels
    return to_mask(image, invert=True).pixels if looks_inverted(bright) else bright


def filled(shapes: Iterable[Sequence[np.ndarray]], size: Sequence[int]) -> np.ndarray:
    """The pixels whose centres lie in any shape. Each is one or more (row, col) outlines, which may nest."""
    checks.require_memory(3.0 * size[0] * size[1], f"A region of shape {tuple(size)}", "Give it as a Zarr.")
    region = np.zeros(size, bool)
    for outlines in shapes:
        starts, stops = np.concatenate(outlines), np.concatenate([np.roll(one, -1, 0) for one in outlines])
        first, last = np.ceil(np.sort([starts[:, 0], stops[:, 0]], axis=0)).clip(0, size[0]).astype(int)
        sides, rows = ranges(first, last - first)
        steps = (stops - starts)[sides]
        cols = starts[sides, 1] + (rows - starts[sides, 0]) * steps[:, 1] / steps[:, 0]
        crossings = np.zeros((last.max() - first.min(), size[1] + 1), bool)
        np.logical_xor.at(crossings, (rows - first.min(), np.ceil(cols).clip(0, size[1]).astype(int)), True)
        region[first.min() : last.max()] |= np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return region
