"""`close_gaps`: a broken mask in, the repaired mask and its bridges out."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import checked_axes
from ..arrays.looks import looks_inverted
from ..arrays.planes import Plane
from ..arrays.stacks import each_plane, has_colours, is_chunked, plane_of
from ..core import checks
from ..core.tasks import Progress, ignore_progress
from .draw import Painter
from .options import LABEL_MODES, MIN_CONFIDENCE, Options, checked_arrays
from .repair import SHEETS, LazyRepair, Repair, looks_whole
from .search import search
from .weights import Weights


def close_gaps(
    mask: Any,
    image: Any = None,
    max_gap: float | None = None,
    *,
    hidden: Any = None,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    structure: str = "auto",
    weights: Weights | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    labels: str = LABEL_MODES[0],
    progress: Progress = ignore_progress,
) -> Repair:
    """Bridge the gaps in a mask of curves, such as vessels, neurites, membranes, cracks or roads.

    Parameters
    ----------
    mask : array
        Bool, 0/1, 0/255 or labels, with 0 as the background. A dask or zarr array is read in tiles.
    image : array, optional
        The picture, grey or RGB, or a network's probability map. It steers and weighs each
        bridge, whether the curves are bright or dark.
    max_gap : float, optional
        The longest gap to close, in pixels. By default 14 widths of the mask's curves, and at least 50.
        Hidden pixels do not count. It is only a limit.
    hidden : array, optional
        Set where there is no data, as in a blank slice, a seam or a map's border. Curves may pass through
        those pixels unseen, and do not end there.
    axes : str, optional
        ``"zyx"`` is a volume, ``"tyx"`` a series of planes and ``"tzyx"`` one of volumes. More than
        two axes need this, or three values of `spacing`.
    spacing : sequence, optional
        The pixel's size along each axis of space. Only the ratios matter: lengths are in pixels of
        the finest axis.
    structure : {"auto", "network", "tree", "regions", "fibres"}
        What the curves form. A network has forks and loops. In a tree no bridge makes a loop. The walls
        of regions may reach the border. Fibres join only end to end. By default it is inferred.
    weights : Weights, optional
        From `learn_weights`.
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
        ``.mask`` has the input's shape and dtype. ``.bridges`` lists what was added, ``.structure`` is
        the one used, and ``.looks_whole`` says that no likely gap was found.

    Examples
    --------
    >>> mask = np.zeros((40, 120), bool)
    >>> mask[19:22, :45] = mask[19:22, 70:] = True
    >>> repair = close_gaps(mask)
    >>> len(repair.bridges), bool(repair.mask[19:22].all())
    (1, True)
    """
    mask, image, hidden = checked_arrays(mask, image, hidden, np.inf)
    if has_colours(mask.shape):
        raise ValueError(
            f"mask has shape {mask.shape}, as a colour image does. Pick one channel, as in mask[..., 0]. "
            "A stack has its rows and columns last."
        )
    separate = checked_axes(mask.shape, axes, spacing).count("t")
    options = Options.checked(mask.ndim - separate, max_gap, spacing, structure, weights, labels)
    least = checks.number("min_confidence", min_confidence, high=1)
    repair = partial(
        _repair, mask, image, hidden, options, least, list(each_plane(mask.shape[:separate], progress))
    )
    if is_chunked(mask):
        from ..arrays.tiling import Tiling  # It imports dask, which is slow.

        Tiling.for_work(mask.shape[separate:])  # Refuses now what has too many tiles.
        return LazyRepair(repair)
    checks.require_memory(
        2 * mask.nbytes, f"A mask of shape {mask.shape}", "Give it as a dask or zarr array."
    )
    if looks_inverted(mask):
        warnings.warn("Most of the mask is set. If its curves are the zeros, give mask == 0.", stacklevel=2)
    return repair()


def _repair(
    mask: Any,
    image: Any,
    hidden: Any,
    options: Options,
    least: float,
    planes: Sequence[tuple[Plane, Progress]],
) -> Repair:
    found = {
        plane: search(plane_of(mask, plane), plane_of(image, plane), plane_of(hidden, plane), options, share)
        for plane, share in planes
    }
    proposed = [
        replace(bridge, plane=plane) for plane, proposal in found.items() for bridge in proposal.bridges
    ]
    bridges = [bridge for bridge in proposed if bridge.confidence >= least]
    structure = Counter(proposal.structure for proposal in found.values()).most_common(1)[0][0]
    if any(SHEETS in proposal.remarks for proposal in found.values()):
        warnings.warn(SHEETS, stacklevel=3)
    painter = Painter(bridges, options.aspect, options.labels == "merge")
    return Repair(
        painter.painted(mask),
        bridges,
        structure,
        looks_whole(found.values()),
        proposed,
        list(dict.fromkeys(remark for proposal in found.values() for remark in proposal.remarks)),
    )
