"""What the contour network reads. Training and inference both use these.

It looks at a picture from coarse to fine, and at each size it is told what it saw at half that size.
"""

import numpy as np

MAPS = ("visible", "illusory", "hidden", "cover")  # its outputs, which are also its last inputs
INPUT_COUNT = 5 + len(MAPS)  # after three colours, the slope, and which cells hold data
STRIDE = 8  # cells of its coarsest level. Inputs are multiples of it.
_OPPONENTS = np.float32([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]])
_KNEE = 0.02  # of the picture's range: above it the slope is compressed


def opponents(planes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Brightness and, if there are three planes, two hues. Each is 0 at its median, and where not known."""
    planes = np.einsum("ij,jrc->irc", _OPPONENTS, planes) if len(planes) == 3 else planes.copy()
    if (some := known[::3, ::3]).any():
        planes -= np.median(planes[:, ::3, ::3][:, some], axis=1)[:, None, None]
    return planes * known


def halved(planes: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same at half the size. An odd last row or column counts twice."""

    def summed(values: np.ndarray) -> np.ndarray:
        if any(odd := np.mod(known.shape, 2)):
            values = np.pad(values, [(0, 0), (0, odd[0]), (0, odd[1])], "edge")
        values = values[:, ::2] + values[:, 1::2]
        return values[..., ::2] + values[..., 1::2]

    counts = summed(known[None].astype(np.float32))[0]
    return summed(planes) * ((counts > 2) / np.maximum(counts, 1)), counts > 2


def contour_inputs(planes: np.ndarray, known: np.ndarray, coarser: np.ndarray | None) -> np.ndarray:
    """From the `opponents` in a window, and the `MAPS` of that window at half the size."""
    inputs = np.zeros((INPUT_COUNT, *known.shape), np.float32)
    inputs[: len(planes)], inputs[4] = 2 * planes, ~known
    for before, after in (np.s_[..., :-1, :], np.s_[..., 1:, :]), (np.s_[..., :-1], np.s_[..., 1:]):
        squares = np.square(planes[after] - planes[before]).sum(0) * (known[before] & known[after])
        inputs[3][before] += squares
        inputs[3][after] += squares
    inputs[3] = np.log1p(np.sqrt(inputs[3]) / _KNEE) / 2
    if coarser is not None:
        inputs[-len(MAPS) :] = 2 * np.sqrt(coarser).repeat(2, 1).repeat(2, 2)
    return inputs
