"""What the networks read and write. Training and inference both use these."""

import numpy as np
from scipy.ndimage import uniform_filter

INPUTS = ("mask", "mask known", "local contrast", "overall contrast", "picture known")
ORIENTATIONS = 8  # over half a turn, from the column axis towards the row axis; planes only
STRIDE = {2: 16, 3: 8}  # px of the coarsest level, by dimension. Inputs are multiples of it.
BACKGROUND = {2: 31, 3: 17}  # px across the box whose mean is a picture's background
_FLOOR = 0.01  # of the curves' contrast: fainter detail is not amplified any further
_KNEE = 0.1  # of the curves' contrast: above it the overall contrast is compressed


def detail_of(picture: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The picture less its background, and 0 where it is not known."""
    return (picture - _local_mean(picture, known)) * known


def channels(
    known: np.ndarray, mask: np.ndarray | None, detail: np.ndarray | None, contrast: float = 1
) -> np.ndarray:
    """The `INPUTS`, from the share of each pixel that is set and from a picture's detail.

    `contrast` is the detail of a strong curve. It is negative if the curves are dark.
    """
    inputs = np.zeros((len(INPUTS), *known.shape), np.float32)
    if mask is not None:
        inputs[0], inputs[1] = mask * known, known
    if detail is not None:
        detail = detail / np.float32(contrast)
        # The mean of roots is little moved by a strong edge nearby.
        level = _local_mean(np.sqrt(np.abs(detail)), known) ** 2 + _FLOOR
        inputs[2], inputs[3], inputs[4] = (
            np.arcsinh(detail / level) / 2,
            np.arcsinh(detail / _KNEE) / 2,
            known,
        )
    return inputs


def _local_mean(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    sums, counts = (
        uniform_filter(array, BACKGROUND[known.ndim], np.float32, mode="constant")
        for array in (values * known, known.astype(np.float32))
    )
    return sums / np.maximum(counts, 1e-4)
