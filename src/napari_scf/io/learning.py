"""`learn_weights`, from masks with their truths or from reviewed files."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.axes import aspect_of, checked_axes
from ..contours.bridge import Bridge
from ..gaps import Weights, close_gaps, learn_from_verdicts
from ..gaps.learning import Truth
from .scf import load


def learn_weights(
    masks: Any,
    truths: Any = None,
    images: Any = None,
    *,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    structure: str = "auto",
) -> Weights:
    """Adapt the built-in weights to your kind of mask. Give the result to `close_gaps` as `weights`.

    Parameters
    ----------
    masks : list of arrays, or of paths
        Broken masks, or ``.scf`` files in which bridges were accepted or rejected.
    truths : list of arrays
        For each mask, the same curves unbroken. Files need none.
    images : list of arrays, optional
        For each mask, the image that will steer its bridges.
    axes, spacing, structure
        As for `close_gaps`.
    """
    bridges: list[Bridge] = []
    verdicts: list[str] = []
    if truths is None:
        for path in _listed(masks):
            if not isinstance(path, str | os.PathLike):
                raise ValueError("Give a truth for each mask, or else the paths of reviewed .scf files.")
            project = load(path)
            bridges += project.bridges
            verdicts += project.verdicts
        return learn_from_verdicts(bridges, verdicts)
    masks, truths = _listed(masks), _listed(truths)
    images = [None] * len(masks) if images is None else _listed(images)
    if list(map(np.shape, masks)) != list(map(np.shape, truths)) or len(images) != len(masks):
        raise ValueError("Each of masks needs one truth of its own shape, and one image if any has one.")
    for mask, truth, image in zip(masks, truths, images, strict=True):
        separate = checked_axes(np.shape(mask), axes, spacing).count("t")
        found = close_gaps(mask, image, axes=axes, spacing=spacing, structure=structure).proposed
        for plane in sorted({bridge.plane for bridge in found}):
            here = [bridge for bridge in found if bridge.plane == plane]
            bridges += here
            verdicts += Truth(
                np.asarray(truth)[plane], aspect_of(spacing, np.ndim(mask) - separate)
            ).verdicts(here)
    return learn_from_verdicts(bridges, verdicts)


def _listed(items: Any) -> Sequence[Any]:
    return [items] if isinstance(items, str | os.PathLike) or hasattr(items, "shape") else list(items)
