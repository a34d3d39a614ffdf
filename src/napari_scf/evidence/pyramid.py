"""Show a picture to the network that sees the contours of surfaces. Training uses the same inputs.

It looks at a picture from coarse to fine, and at each size it is told what it saw at half that size.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from ..core.tasks import Progress, ignore_progress, part
from .channels import ORIENTATIONS
from .network import mean_course, run_network, unfolded

MAPS = ("visible", "illusory", "hidden", "cover")  # its outputs, which are also its last inputs
INPUT_COUNT = 5 + len(MAPS)  # after three colours, the slope, and which cells hold data
_STRIDE = 8  # cells of its coarsest level. Inputs are multiples of it.
_BLOCK, _MARGIN = 1024, 64  # cells along a part that is run at once, and around it
_SMALLEST = 40  # cells along the longer side of the first look, at most
_CREST = 7  # cells across the square in which a crest is looked for
_AGREED = 0.4  # of a coarser look's chance. At twice the size, the same contour has half of it.
_SHARP, _SURER = 0.4, 0.12  # It stands in for a chance below the first, and fully if that is the second less.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
_KNEE = 0.02  # of the picture's range: above it the slope is compressed

Window = tuple[slice, slice]


def see_surfaces(
    planes: np.ndarray, known: np.ndarray, progress: Progress = ignore_progress
) -> tuple[list[np.ndarray], np.ndarray]:
    """From the `opponents`: the `MAPS` at each size, coarsest first, and two planes of courses.

    Those are as in `mean_course`, for each 2 x 2 cells, of the visible and of the unseen contours.
    All are padded to a whole number of strides.
    """
    padding = [(0, -size % _STRIDE) for size in known.shape]
    planes, known = np.pad(planes, [(0, 0), *padding], "edge"), np.pad(known, padding, "edge")
    levels = []
    if max(known.shape) > _SMALLEST:
        levels = see_surfaces(*halved(planes, known), part(progress, 0, 0.25))[0]
    maps = np.empty((len(MAPS), *known.shape), np.float32)
    courses = np.empty((2, *np.floor_divide(known.shape, 2)), np.complex64)
    for window, core, inner in blocks(known.shape, _BLOCK, _MARGIN, part(progress, 0.25, 1)):
        hint = levels[-1][:, *_halves(window)] if levels else None
        odds = run_network("contours", contour_inputs(planes[:, *window], known[window], hint))
        for index in range(len(MAPS)):
            maps[index, *core] = unfolded(odds, index)[inner]
        fans = odds[4 * len(MAPS) :].reshape(2, ORIENTATIONS, *odds.shape[1:])
        courses[:, *_halves(core)] = mean_course(fans.swapaxes(0, 1)[..., *_halves(inner)])
    return [*levels, maps], courses


def sharpened(levels: list[np.ndarray]) -> np.ndarray:
    """One map at the finest size, in which a contour's height is its chance, however long its gap.

    The network spreads the chance of a long contour over all the places where it may run. So where a coarser
    look is surer, and the finer one agrees with it in sum, the coarser one's crest stands in.
    """
    result = levels[0]
    for coarse, fine in itertools.pairwise(levels):
        coarse, result = (doubled(plane)[: len(fine), : fine.shape[1]] for plane in (coarse, result))
        agreement = np.minimum(gaussian_filter(fine, 2, truncate=2.5) / (_AGREED * coarse + 1e-6), 1)
        peaks = maximum_filter(result, _CREST) + 1e-6
        crest = agreement * peaks * (result / peaks) ** 4  # It is half as wide.
        lack = np.clip((np.minimum(agreement * peaks, _SHARP) - maximum_filter(fine, _CREST)) / _SURER, 0, 1)
        result = fine + lack * (crest - fine)
    return result


def doubled(planes: np.ndarray) -> np.ndarray:
    """(..., row, col) values at twice the size, interpolated."""
    return gaussian_filter(planes.repeat(2, -2).repeat(2, -1), 1, truncate=2, axes=(-2, -1))


def blocks(shape: tuple[int, ...], side: int, margin: int, progress: Progress) -> Iterator[list[Window]]:
    """For each block of a plane: it with its margin, it alone, and where it lies within that margin."""
    spans = [
        [(max(start - margin, 0), start, min(start + side, size), size) for start in range(0, size, side)]
        for size in shape
    ]
    for done, block in enumerate(itertools.product(*spans)):
        progress(done / len(spans[0]) / len(spans[1]))
        first, start, stop, size = np.transpose(block)
        bounds = (first, np.minimum(stop + margin, size)), (start, stop), (start - first, stop - first)
        yield [(slice(low[0], high[0]), slice(low[1], high[1])) for low, high in bounds]


def _halves(window: Window) -> Window:
    rows, cols = (slice(span.start // 2, span.stop // 2) for span in window)
    return rows, cols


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
