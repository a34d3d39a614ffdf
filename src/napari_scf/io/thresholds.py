"""The automatic threshold of a grey image: Otsu's, unless that only splits noise or picks hot pixels.

Everything here reads a lazy array chunk by chunk.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays.stacks import is_chunked

_BINS = 4096  # of the histogram
_SPECKLED = 0.5  # edges for each pixel; noise has up to 1, and a dense mesh of thin lines about 0.3
_LEAST_CONTRAST = 3  # Cutting normally distributed noise in two gives 2.65.
_LEAST_ELONGATION = 10  # widths that a curve is long; the peaks of smooth noise have 3 to 8
_LARGEST_OUTLIER = 16  # px in a plane, of a cluster of hot or dead pixels
_OUTNUMBERED = 10  # Curves have this many times more pixels than outliers do, as a dot's soft rim has not.
_MOST_TRIES = 8  # Outliers of very different values are set aside one group at a time.


class Split(NamedTuple):
    """A histogram cut in two. The smaller class is taken for the curves."""

    threshold: float
    pixels: int  # in the smaller class
    mean: float  # of the smaller class
    contrast: float  # between the two means, in standard deviations of the larger class

    @property
    def bright(self) -> bool:
        """Whether the curves are the class above the threshold."""
        return self.mean > self.threshold


def automatic_threshold(values: Any) -> tuple[float, bool]:
    """The threshold for one plane or volume, and whether anything but noise lies beyond it."""
    low, high = value_range(values)
    if low == high:
        return low, False
    first = split = otsu(values, low, high)
    for _ in range(_MOST_TRIES):
        cut = split.threshold
        if _OUTNUMBERED * split.pixels > values.size or not _only_specks((values > cut) == split.bright):
            break
        rest = _range_within(values, *((low, cut) if split.bright else (cut, high)))
        if rest[0] == rest[1]:
            break
        low, high = rest
        split = otsu(values, low, high)
    if split.pixels >= _OUTNUMBERED * first.pixels and _finds_curves(values, split):
        return split.threshold, True
    return first.threshold, _finds_curves(values, first)


def otsu(values: Any, low: float, high: float) -> Split:
    """The cut that leaves the least variance on its two sides, among the values from `low` to `high`."""
    from skimage.filters import threshold_otsu

    whole = values.dtype.kind != "f"
    bins = int(min(high - low + 1, _BINS)) if whole else _BINS
    bounds = np.linspace(low - whole / 2, high + whole / 2, bins + 1)
    count = partial(np.histogram, bins=bins, range=(bounds[0], bounds[-1]))
    counts = each_block(lambda block: count(block.view("u1") if block.dtype == bool else block)[0], values)
    counts, centres = counts.sum(axis=0), (bounds[1:] + bounds[:-1]) / 2
    cut = int(threshold_otsu(hist=(counts, np.arange(bins)))) + 1
    middle = (bounds[cut] + bounds[cut + np.argmax(counts[cut:] > 0)]) / 2  # of any empty bins
    few, many = sorted([np.s_[cut:], np.s_[:cut]], key=lambda side: counts[side].sum())
    mean, background = (np.average(centres[side], weights=counts[side]) for side in (few, many))
    spread = math.sqrt(np.average((centres[many] - background) ** 2, weights=counts[many]))
    contrast = abs(mean - background) / spread if spread else math.inf
    return Split(float(np.floor(middle) if whole else middle), int(counts[few].sum()), float(mean), contrast)


def _finds_curves(values: Any, split: Split) -> bool:
    if split.contrast < _LEAST_CONTRAST or edges(values > split.threshold) > _SPECKLED * values.size:
        return False
    # Probabilities that never reach a half look like a ridge filter's output. Only their shape tells.
    certain = 255 if values.dtype == np.uint8 else 1 if values.dtype.kind == "f" else None
    low, high = value_range(values)
    if certain is None or not (0 <= low < certain / 20 and high < certain / 2):
        return True
    cores = values >= split.mean if split.bright else values <= split.mean
    return bool(each_block(_elongation, cores).max() >= _LEAST_ELONGATION)


def _elongation(mask: np.ndarray) -> float:
    """The length over the width of the piece that a pixel lies in, on average."""
    from scipy import ndimage

    pieces, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    if not count:
        return 0
    sizes, rims = (np.bincount(pieces[part])[1:] for part in (mask, mask & ~ndimage.binary_erosion(mask)))
    lengths = [math.hypot(*(span.stop - span.start for span in box)) for box in ndimage.find_objects(pieces)]
    return float(np.average(lengths / ((2 * sizes / rims - 1) * (mask.ndim - 1)), weights=sizes))


def _only_specks(mask: Any) -> bool:
    """Plane by plane, since a camera's hot pixel is in every slice."""
    from scipy import ndimage

    touching = np.zeros((3,) * mask.ndim, bool)
    touching[(1,) * (mask.ndim - 2)] = True

    def largest(block: np.ndarray) -> int:
        return int(np.bincount(ndimage.label(block, touching)[0][block]).max(initial=0))

    return bool(each_block(largest, mask).max() <= _LARGEST_OUTLIER)


def _range_within(values: Any, low: float, high: float) -> tuple[float, float]:
    def ends(block: np.ndarray) -> tuple[float, float]:
        inside = block[(block >= low) & (block <= high)]
        return (inside.min(), inside.max()) if inside.size else (high, low)

    found = each_block(ends, values).astype(float)
    return float(found[:, 0].min()), float(found[:, 1].max())


def each_block(measure: Callable[[np.ndarray], Any], values: Any) -> np.ndarray:
    """A row for each chunk of a lazy array, or one for a NumPy array."""
    if not is_chunked(values):
        return np.array([measure(values)])
    import dask

    return np.array(dask.compute(*map(dask.delayed(measure), values.to_delayed().ravel())))


def value_range(values: Any) -> tuple[float, float]:
    """The least and the largest value."""
    ends = each_block(lambda block: (block.min(), block.max()), values).astype(float)
    if not np.isfinite(ends).all():
        raise ValueError("It has NaN or infinity. Replace them with 0, as numpy.nan_to_num does for NaN.")
    return float(ends.min()), float(ends.max())


def edges(mask: Any, within: Any = None) -> int:
    """The number of pairs of neighbours in a plane that differ, and that are both `within` some region."""
    count = 0
    for one, other in (np.s_[..., 1:, :], np.s_[..., :-1, :]), (np.s_[..., 1:], np.s_[..., :-1]):
        differ = mask[one] != mask[other]
        count += int(np.count_nonzero(differ if within is None else differ & within[one] & within[other]))
    return count
