"""Hu's second level of quantisation: blocks of pixels as one."""

from dataclasses import replace

import numpy as np

from ..core import checks
from ..core.fields import Fields

ON_THE_SPOT = 0.5  # A block whose completion is less than this share of its product had the rest left out.


def group(fields: Fields, size: int = 3) -> Fields:
    """Sum the source and sink fields over blocks of `size` × `size` pixels, then multiply them.

    This is section 5.4 of Hu (2003). Walks that pass each other within a block now complete,
    which fills in the sparse field of a lattice. Where the solver left out a place's completion
    with itself, the same share is left out again.

    Returns
    -------
    Fields
        On a grid `size` times coarser, whose pixel (i, j) is centred on
        ``(i, j) * size + (size - 1) / 2``. The last blocks may be partly off the image.

    Examples
    --------
    >>> from napari_scf import Keypoints, solve
    >>> group(solve(Keypoints([[16, 4], [16, 28]], [0, 180]), (32, 32), "transition")).source.shape
    (36, 11, 11)
    """
    size = checks.count("size", size)
    planes = fields.source.shape[-3]
    if planes == 1:
        raise ValueError("Grouping multiplies the fields heading by heading. Solve with volumes=True.")

    def blocks(field: np.ndarray) -> np.ndarray:
        for axis in (-2, -1):
            field = np.add.reduceat(field, range(0, field.shape[axis], size), axis)
        return field

    per_radian = np.float32(planes / (2 * np.pi))
    kept = blocks(fields.completion.sum(-3, keepdims=True))
    product = (
        blocks(np.einsum("...kij,...kij->...ij", fields.source, fields.sink)[..., None, :, :]) * per_radian
    )
    share = np.divide(kept, product, out=np.ones_like(kept), where=kept < ON_THE_SPOT * product)
    source, sink = blocks(fields.source), blocks(fields.sink)
    return replace(fields, source=source, sink=sink, completion=source * sink * (share * per_radian))
