"""`close_gaps` for a stack, plane by plane, and for a dask or zarr array, tile by tile."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.chunks import as_lazy
from ..arrays.stacks import MOST_COLOURS, each_plane, has_colours, is_chunked, plane_of
from ..core import checks
from ..core.tasks import Progress
from ..skeleton.masks import aspect_of
from .draw import draw_bridges
from .lazy import LazyRepair
from .options import LABEL_MODES, LONGEST_GAP, as_array
from .repair import Repair
from .tiles import Choices, Search


def close_gaps_by_parts(
    mask: Any,
    image: Any,
    max_gap: float,
    *,
    min_confidence: float,
    spacing: ArrayLike,
    labels: str,
    progress: Progress,
) -> Repair:
    """The arguments are those of `close_gaps`. A chunked mask gives a `LazyRepair`."""
    choices = Choices(
        checks.number("max_gap", max_gap, high=LONGEST_GAP),
        checks.number("min_confidence", min_confidence, high=1),
        aspect_of(spacing),
        checks.choice("labels", labels, LABEL_MODES),
    )
    mask, image = as_array(mask), as_array(image)
    _check_arrays(mask, image)
    planes = each_plane(mask.shape[:-2], progress)
    if is_chunked(mask):
        mask = as_lazy(mask)
        return LazyRepair(mask, [Search.of(at, mask[at], plane_of(image, at), choices) for at, _ in planes])
    checks.require_memory(2 * mask.nbytes, f"A mask of shape {mask.shape}", "Give it as a dask array.")
    closed, bridges = np.empty(mask.shape, mask.dtype), []
    for plane, share in planes:
        found = choices.find(plane_of(mask, plane), plane_of(image, plane), progress=share)
        closed[plane] = draw_bridges(plane_of(mask, plane), found, spacing=spacing, labels=labels)
        bridges += [replace(bridge, plane=plane) for bridge in found]
    return Repair(closed, bridges)


def _check_arrays(mask: Any, image: Any) -> None:
    if mask.ndim < 2 or not np.isfinite(mask.shape).all() or 0 in mask.shape:
        raise ValueError(f"mask must be an image or a stack of known size, not of shape {mask.shape}.")
    if mask.dtype.kind not in "buif":
        raise ValueError(f"mask must hold booleans or numbers, not {mask.dtype}.")
    if has_colours(mask.shape):
        raise ValueError(
            f"mask has shape {mask.shape}, as a colour image does. Pick one channel, as in mask[..., 0]. "
            "A stack has its rows and columns last."
        )
    colours = ((), *((count + 1,) for count in range(MOST_COLOURS)))
    if image is not None and image.shape not in [mask.shape + last for last in colours]:
        raise ValueError(
            f"image has shape {image.shape}, but the stack or lazy mask has {mask.shape}. Give an image "
            "of the mask's shape, grey or with its colours in the last axis."
        )
