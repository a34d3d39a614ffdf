"""`close_gaps`: a broken mask in, the repaired mask and its bridges out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.stacks import is_chunked
from ..core import checks
from ..core.tasks import Progress, ignore_progress
from .draw import draw_bridges
from .options import LABEL_MODES, MAX_GAP, MIN_CONFIDENCE
from .propose import propose_bridges
from .repair import Repair


def close_gaps(
    mask: Any,
    image: Any = None,
    max_gap: float | None = None,
    *,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    structure: str = "auto",
    weights: Any = None,
    min_confidence: float = MIN_CONFIDENCE,
    labels: str = LABEL_MODES[0],
    progress: Progress = ignore_progress,
) -> Repair:
    """Bridge the gaps in a mask of curves, such as vessels, neurites, membranes, cracks or roads.

    Parameters
    ----------
    mask : array
        Bool, 0/1, 0/255 or labels, with 0 as the background. A stack is closed plane by plane,
        and a dask or zarr array tile by tile.
    image : array, optional
        The picture, grey or RGB, or a network's probability map. It steers and weighs each
        bridge, whether the curves are bright or dark.
    max_gap : float
        The longest gap to close, in pixels.
    spacing : (row, col)
        The pixel's size. Only the ratio matters: lengths are in pixels of the finer axis.
    min_confidence : float
        Bridges less likely than this to be right are left out. None is below 0.1.
    labels : {"keep", "merge", "equal"}
        ``"keep"`` gives each half of a bridge the label at its end. ``"merge"`` then gives joined
        labels the smallest of their values, which is the only way that an input pixel changes.
        ``"equal"`` joins only equal labels.
    progress : callable, optional
        Called with the share done. It can cancel the work by raising an exception.

    Returns
    -------
    Repair
        ``.mask`` has the input's shape and dtype. ``.bridges`` lists what was added.

    Examples
    --------
    >>> mask = np.zeros((40, 120), bool)
    >>> mask[19:22, :45] = mask[19:22, 70:] = True
    >>> repair = close_gaps(mask)
    >>> len(repair.bridges), bool(repair.mask[19:22].all())
    (1, True)
    """
    max_gap, spacing = MAX_GAP if max_gap is None else max_gap, (1, 1) if spacing is None else spacing
    shared: dict[str, Any] = {"spacing": spacing, "labels": labels}
    if np.ndim(mask) > 2 or is_chunked(mask):
        from .parts import close_gaps_by_parts  # It imports dask, which is slow.

        return close_gaps_by_parts(
            mask, image, max_gap, min_confidence=min_confidence, progress=progress, **shared
        )
    least = checks.number("min_confidence", min_confidence, high=1)
    proposed = propose_bridges(mask, image, max_gap, progress=progress, **shared)
    bridges = [bridge for bridge in proposed if bridge.confidence >= least]
    return Repair(draw_bridges(mask, bridges, **shared), bridges)
