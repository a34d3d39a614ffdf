"""`learn_weights`, from masks with their truths or from reviewed files."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..arrays.axes import aspect_of, checked_axes
from ..contours.bridge import Bridge
from ..gaps import Weights, close_gaps, learn_from_verdicts
from ..gaps.learning import Truth
from ..gaps.relabelling import by_plane
from ..gaps.review import ACCEPTED
from .scf import load

_NEAR = 2  # px; two drawings of one curve may differ by this much
_LEAST_AGREEMENT = 0.3  # A poor segmentation has more, and the truth of another picture has about 0.


def learn_weights(
    masks: Any,
    truths: Any = None,
    images: Any = None,
    *,
    axes: str | None = None,
    spacing: ArrayLike | None = None,
    structure: str = "auto",
) -> Weights:
    """Adapt the bridges' confidences to your masks. Give the result to `close_gaps` as `weights`.

    Parameters
    ----------
    masks : list of arrays, or of paths
        Broken masks, or ``.scf`` files in which bridges were accepted or rejected.
    truths : list of arrays
        For each mask, the same curves unbroken. Files need none. One that misses its mask is refused.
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
    for number, (mask, truth) in enumerate(zip(masks, truths, strict=True)):
        _check_match(np.asarray(mask) != 0, np.asarray(truth) != 0, number)
    for mask, truth, image in zip(masks, truths, images, strict=True):
        aspect = aspect_of(spacing, len(checked_axes(np.shape(mask), axes, spacing).lstrip("t")))
        found = close_gaps(mask, image, axes=axes, spacing=spacing, structure=structure).proposed
        for plane, here in sorted(by_plane(found).items()):
            bridges += here
            verdicts += Truth(np.asarray(truth)[plane], aspect).verdicts(here)
    if bridges and ACCEPTED not in verdicts:
        raise ValueError(
            f"The truths hold none of the {len(bridges)} bridges found, which would teach it to draw none. "
            "Give the broken masks first, and then the unbroken ones."
        )
    return learn_from_verdicts(bridges, verdicts)


def _check_match(mask: np.ndarray, truth: np.ndarray, number: int) -> None:
    """Refuse a truth that is of something else. By it, nearly every bridge would be wrong."""
    if not mask.any():
        return
    # The share of the mask that lies on the truth, beyond what chance would put there, as in Cohen's kappa.
    near = ndimage.maximum_filter(truth, 2 * _NEAR + 1, axes=(-2, -1))
    near = truth if near.mean() > 0.5 else near  # In a dense mesh, everything is near.
    share, chance = near[mask].mean(), near.mean()
    if share - chance <= _LEAST_AGREEMENT * (1 - chance):
        raise ValueError(
            f"truths[{number}] does not match masks[{number}]: it covers {share:.0%} of the mask, and "
            f"{chance:.0%} of the image. Check their order, and that it is not flipped, shifted or inverted."
        )


def _listed(items: Any) -> Sequence[Any]:
    return [items] if isinstance(items, str | os.PathLike) or hasattr(items, "shape") else list(items)
