"""From an image as it was drawn, predicted or photographed to a mask of curves on a background of 0."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays.looks import MOST_CLASSES, looks_grey, looks_inverted
from ..arrays.stacks import each_plane, is_chunked
from ..core import checks
from ..detect.images import LUMINANCE
from .raster import Raster, UnclearError

_ON = np.uint8(255)  # of the curves in a mask that is made here
_BINS = 4096  # of the histogram, so that one hot pixel does not squeeze the rest into a few
_ROUNDING = 0.02  # of their range, by which the sum of stored probabilities may vary
_SPECKLED = 0.5  # edges for each pixel; noise has up to 1, and a dense mesh of thin lines about 0.3
_SURELY_BACKGROUND = 0.9  # No curves cover this share of an image, whatever the user says.


def to_mask(
    image: Any,
    *,
    threshold: float | None = None,
    invert: bool | None = None,
    mask_class: int | None = None,
    specks: int = 0,
    ridges: bool = False,
) -> Raster:
    """The curves of a mask, a drawing, a probability map or a micrograph.

    A mask or a label image stays as it is. Anything else becomes 0 and 255.

    Parameters
    ----------
    image : array or Raster
        Grey or in colour. On a transparent background, the curves are what is opaque.
    threshold : float, optional
        The level that divides the curves from the background. By default it is Otsu's.
    invert : bool, optional
        Whether the curves are dark. If it is not given, a result that is mostly set is refused.
    mask_class : int, optional
        The channel that holds the curves, counted from 0, or else their value in a label image.
    specks : int
        Pieces of at most this many pixels are removed.
    ridges : bool
        Find thin lines by their shape, as the "ridges" detector does, in place of a threshold.

    Returns
    -------
    Raster
        The mask is its ``.pixels``, and the level that was used its ``.threshold``.

    Raises
    ------
    ValueError
        If the image could mean several masks, or if the choices leave nothing or everything.

    Examples
    --------
    >>> chances = np.array([[0.1, 0.2, 0.9, 0.1], [0.0, 0.1, 0.8, 0.3]])
    >>> to_mask(chances).pixels
    array([[  0,   0, 255,   0],
           [  0,   0, 255,   0]], dtype=uint8)
    """
    raster = image if isinstance(image, Raster) else Raster.of(image)
    if raster.pixels.dtype.kind not in "buif":
        raise ValueError(f"An image must hold real numbers or booleans, not {raster.pixels.dtype}.")
    if "indices" in raster.header:  # A palette's numbers count if they are labels, and else its colours.
        if mask_class is not None or (raster.header["labels"] and threshold is None and not ridges):
            raster = replace(raster, pixels=raster.header["indices"])
        else:
            raster = replace(raster, header={})
    raster, label = _one_class(raster, mask_class)
    if ridges:
        values, level = _ridges(raster, invert), None
    else:
        values, level = _curves(raster, label, threshold, bool(invert))
        _check_polarity(replace(raster, pixels=values, threshold=level), invert)
    if checks.count("specks", specks, low=0):
        values = _without_specks(values, raster.axes, specks)
    return replace(raster, pixels=values, threshold=level)


def _curves(
    raster: Raster, label: int | None, threshold: float | None, dark: bool
) -> tuple[Any, float | None]:
    """The mask, and the level at which it was cut."""
    # Where opacity or a colour table makes the curves look dark, their values are high all the same.
    values, coded, level = raster.pixels, "colours" in raster.header, None
    if raster.rgb:
        values, coded = _without_colours(values, dark, threshold is None)
    if label is not None:
        return _of_label(values, label), None
    if threshold is not None:
        level = checks.number("threshold", threshold, -np.inf)
    elif _is_grey(values):
        level = _otsu(values)
        if _edges(values > level) > _SPECKLED * values.size:
            advice = "Give a --threshold, or add --ridges."
            raise UnclearError(
                f"The automatic threshold, {level:g}, only splits the noise. {advice}", "threshold"
            )
    elif dark and not coded:  # Flat inks on paper, or else the zeros between labels.
        low, high = _range(values)
        level = _otsu(values) if looks_inverted(values == high) else low
    if level is not None:
        values = _cut(values, level, dark and not coded)
    return (values == 0) * _ON if dark and coded and looks_inverted(values) else values, level


def _each_block(measure: Callable[[np.ndarray], Any], values: Any) -> np.ndarray:
    """A row for each chunk of a lazy array, or one for a NumPy array."""
    if not is_chunked(values):
        return np.array([measure(values)])
    import dask

    return np.array(dask.compute(*map(dask.delayed(measure), values.to_delayed().ravel())))


def _one_class(raster: Raster, wanted: int | None) -> tuple[Raster, int | None]:
    """The channel to use, and the label that is still to be picked from it."""
    pixels = raster.pixels
    if raster.rgb:
        count, unclear = pixels.shape[-1], wanted is None and _holds_classes(pixels, -1)
    elif "c" in raster.letters:
        axis = raster.letters.index("c")
        count = pixels.shape[axis]
        unclear = wanted is None and (raster.stored.axis_labels[-1] == "c" or _holds_classes(pixels, axis))
    else:
        return raster, wanted
    if unclear or (wanted or 0) >= count:
        advice = f"Choose the class of the curves, from --class 0 to --class {count - 1}."
        raise UnclearError(f"It has {count} channels. {advice}", "mask_class")
    if wanted is None:
        return raster, None
    return replace(raster, pixels=pixels[..., wanted]) if raster.rgb else raster.channel(wanted), None


def _holds_classes(pixels: Any, axis: int) -> bool:
    """Whether the channels vary but always have one sum, as one-hot masks and probabilities do."""
    swing = np.ptp(_range(pixels[(slice(None),) * (axis % pixels.ndim) + (-1,)]))
    return bool(np.ptp(_range(pixels.sum(axis, dtype=np.float32))) < _ROUNDING * swing)


def _without_colours(pixels: Any, dark: bool, may_be_labels: bool) -> tuple[Any, bool]:
    """One value for each pixel, and whether that is its opacity."""
    colours = pixels[..., :3]
    grey = colours.min(axis=-1) if dark else colours.max(axis=-1)  # Ink of any hue stands out in these.
    luminance = (colours * np.array(LUMINANCE, np.float32)).sum(axis=-1)
    if colours.dtype.kind != "f":  # Rounded up, so that no colour turns into the background.
        luminance = np.ceil(luminance - 0.01).astype(colours.dtype)
    washed_out = np.ptp(_range(grey)) < np.ptp(_range(luminance)) / 2  # as red on white is, taken for bright
    if washed_out or (may_be_labels and not dark and not _is_grey(luminance)):
        grey = luminance
    if pixels.shape[-1] == 3 or (opacity := _range(pixels[..., 3]))[0] == opacity[1]:
        return grey, False
    # The drawing is where more of the edges are: it may also be a page with transparent margins.
    opaque = pixels[..., 3] > opacity[1] / 2
    if _edges(opaque) >= _edges(grey > np.mean(_range(grey)), opaque):
        return pixels[..., 3], True
    return np.where(opaque, grey, _range(grey)[1] if dark else 0).astype(grey.dtype), False


def _edges(mask: Any, within: Any = None) -> int:
    """The number of pairs of neighbours in a plane that differ, and that are both `within` some region."""
    count = 0
    for one, other in (np.s_[..., 1:, :], np.s_[..., :-1, :]), (np.s_[..., 1:], np.s_[..., :-1]):
        differ = mask[one] != mask[other]
        count += int(np.count_nonzero(differ if within is None else differ & within[one] & within[other]))
    return count


def _range(values: Any) -> tuple[float, float]:
    ends = _each_block(lambda block: (block.min(), block.max()), values).astype(float)
    if not np.isfinite(ends).all():
        raise ValueError("It has NaN or infinity. Replace them with 0, as numpy.nan_to_num does for NaN.")
    return float(ends.min()), float(ends.max())


def _is_grey(values: Any) -> bool:
    grey, used = _each_block(lambda block: (looks_grey(block), block.any()), values).sum(axis=0)
    return bool(grey > used / 2)


def _otsu(values: Any) -> float:
    """The level that leaves the least variance on its two sides."""
    from skimage.filters import threshold_otsu

    low, high = _range(values)
    if low == high:
        return low
    whole = values.dtype.kind != "f"
    bins = int(min(high - low + 1, _BINS)) if whole else _BINS
    edges = np.linspace(low - whole / 2, high + whole / 2, bins + 1)
    count = partial(np.histogram, bins=bins, range=(edges[0], edges[-1]))
    counts = _each_block(lambda block: count(block.view("u1") if block.dtype == bool else block)[0], values)
    counts = counts.sum(axis=0)
    if whole and low > 0 and high - low < MOST_CLASSES and np.count_nonzero(counts) > 2:
        advice = f"Choose the class of the curves, as in --class {high:g}."
        raise UnclearError(f"It holds the classes {low:g} to {high:g}, and no 0. {advice}", "mask_class")
    below = int(threshold_otsu(hist=(counts, np.arange(bins))))
    above = below + 1 + int(np.argmax(counts[below + 1 :] > 0))
    level = (edges[below + 1] + edges[above]) / 2  # the middle of any empty bins
    return float(np.floor(level) if whole else level)


def _cut(values: Any, level: float, dark: bool) -> Any:
    low, high = _range(values)
    if low == high:  # A blank image has no curves.
        return np.zeros_like(values, np.uint8)
    if not low <= level < high:
        raise UnclearError(
            f"A threshold of {level:g} leaves {'nothing' if (level >= high) != dark else 'everything'}, "
            f"since the values go from {low:g} to {high:g}. Leave it automatic.",
            "threshold",
        )
    return (values <= level if dark else values > level) * _ON


def _of_label(values: Any, label: int) -> Any:
    low, high = _range(values)
    if _is_grey(values) and (high - low >= MOST_CLASSES or np.any(values % 1)):
        raise UnclearError("It is a grey image with one channel, so it has no classes.", "mask_class")
    if low < high and not np.any(values == label):
        raise UnclearError(f"It has no class {label}: its values go from {low:g} to {high:g}.", "mask_class")
    return (values == label) * _ON


def _check_polarity(raster: Raster, invert: bool | None) -> None:
    channels = range(raster.shape[raster.letters.index("c")]) if "c" in raster.letters else ()
    for mask in [raster.channel(index).pixels for index in channels] or [raster.pixels]:
        if invert is None and looks_inverted(mask):
            advice = "Add --invert if its curves are dark, or else --no-invert."
            advice += "" if raster.threshold is None else " For a raw photograph or micrograph, add --ridges."
            raise UnclearError(f"Most of the mask is set. {advice}", "invert")
        if invert and looks_inverted(mask, _SURELY_BACKGROUND):
            raise UnclearError(
                "Nearly all of it is dark, so its curves are not. Leave out --invert.", "invert"
            )


def _ridges(raster: Raster, dark: bool | None) -> np.ndarray:
    from ..detect.ridge_mask import ridge_mask

    polarity = {None: "auto", True: "dark", False: "bright"}[dark]
    checks.require_memory(math.prod(raster.shape), "Finding ridges", "Use a threshold.")
    mask = np.zeros(raster.shape, np.uint8)
    for plane, _ in each_plane(raster.shape[: raster.axes.count("t")]):
        mask[plane] = ridge_mask(raster.pixels[plane], raster.spacing, polarity=polarity) * _ON
    return mask


def _without_specks(mask: Any, axes: str, largest: int) -> Any:
    if is_chunked(mask):  # A piece that reaches past this margin is no speck.
        depth = tuple(
            0 if axis == "t" else min(largest, size) for axis, size in zip(axes, mask.shape, strict=True)
        )
        clean = partial(_without_specks, axes=axes, largest=largest)
        return mask.map_overlap(clean, depth, boundary="none", meta=mask._meta)
    from scipy import ndimage

    touching = np.zeros((3,) * len(axes), bool)
    touching[(1,) * axes.count("t")] = True
    pieces = ndimage.label(mask, touching)[0]
    return mask * (np.bincount(pieces.ravel()) > largest)[pieces]
