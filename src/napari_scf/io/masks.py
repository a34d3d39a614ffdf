"""From an image as it was drawn, predicted or photographed to a mask of curves on a background of 0."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays.axes import aspect_of
from ..arrays.looks import MOST_CLASSES, looks_grey, looks_inverted
from ..arrays.stacks import grey_shape, is_chunked, plane_of
from ..core import checks
from ..detect.images import LUMINANCE
from .raster import Raster, UnclearError
from .segments import chosen_segments
from .thresholds import automatic_threshold, each_block, edges, otsu, value_range

CERTAINTY = 0.5  # the default threshold with `ridges`: likelier a curve than not
_ON = np.uint8(255)  # of the curves in a mask that is made here
_ROUNDING = 0.02  # of their range, by which the sum of stored probabilities may vary
_SURELY_BACKGROUND = 0.9  # No curves cover this share of an image, whatever the user says.


def to_mask(
    image: Any,
    *,
    threshold: float | None = None,
    invert: bool | None = None,
    mask_class: int | str | None = None,
    specks: int = 0,
    ridges: bool = False,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
) -> Raster:
    """The curves of a mask, a drawing, a probability map or a micrograph.

    A mask or a label image stays as it is. Anything else becomes 0 and 255.

    Parameters
    ----------
    image : array or Raster
        Grey or in colour. On a transparent background, the curves are what is opaque.
    threshold : float, optional
        The level that divides the curves from the background. By default it is Otsu's, of each
        frame and channel by itself, and with any hot pixels left out. With `ridges` it is the least
        certainty, from 0 to 1, and 0.5 by default.
    invert : bool, optional
        Whether the curves are dark. If it is not given, a result that is mostly set is refused.
    mask_class : int or str, optional
        The channel that holds the curves, counted from 0, or else their value in a label image. Of a
        3D Slicer segmentation, also the name of a segment.
    specks : int
        Pieces of at most this many pixels are removed.
    ridges : bool
        For a raw picture: let a network find the curves by their shape, at any width and polarity.
    axes, spacing
        As for `close_gaps`, where the image does not say.

    Returns
    -------
    Raster
        The mask is its ``.pixels``, and the level that was used its ``.threshold``. If that differs
        within a series, it is a tuple, with NaN for each image that holds only noise and is left empty.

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
    raster = image if isinstance(image, Raster) else Raster.of(image, axes=axes or _axes_of(image, spacing))
    raster = raster if spacing is None else raster.with_spacing(spacing)
    if ridges:
        _checked_certainty(threshold)  # before the slow part
        return mask_of_certainty(curve_certainty(raster, invert, mask_class), threshold, specks)
    raster, label = _one_class(_in_colours(raster, mask_class, threshold is None), mask_class)
    values, used = _curves(raster, label, threshold, bool(invert))
    _check_polarity(replace(raster, pixels=values, threshold=used), invert)
    if raster.hidden is not None:
        values = values * ~raster.hidden
    return replace(raster, pixels=_without_specks(values, raster.axes, specks), threshold=used)


def curve_certainty(raster: Raster, invert: bool | None, mask_class: int | str | None) -> Raster:
    """The slow half of `to_mask` with `ridges`: the chance that each pixel is on a curve."""
    from ..evidence.pictures import Picture

    raster = _one_class(_in_colours(raster, mask_class, False), mask_class)[0]
    checks.require_memory(3 * np.prod(raster.shape, dtype=float), "Finding ridges", "Use a threshold.")
    chances, aspect = np.zeros(raster.shape, np.float16), aspect_of(raster.spacing, len(raster.spacing))
    for plane in raster.planes:
        pixels, hidden = plane_of(raster.pixels, plane), plane_of(raster.hidden, plane)
        chances[plane] = Picture.of(pixels, aspect, hidden, invert).certainty()
    return replace(raster, pixels=chances if raster.hidden is None else chances * ~np.asarray(raster.hidden))


def mask_of_certainty(chances: Raster, threshold: float | None, specks: int) -> Raster:
    """The quick half: the mask of what `curve_certainty` gave."""
    threshold = _checked_certainty(threshold)
    pixels = _without_specks((chances.pixels > threshold) * _ON, chances.axes, specks)
    return replace(chances, pixels=pixels, threshold=threshold)


def _checked_certainty(threshold: float | None) -> float:
    if threshold is not None and not 0 < checks.number("threshold", threshold, -np.inf) < 1:
        cause = f"With ridges, the threshold is a certainty, not {threshold:g}."
        raise UnclearError(f"{cause} Give one between 0 and 1, or leave it automatic.", "threshold")
    return CERTAINTY if threshold is None else float(threshold)


def _axes_of(image: Any, spacing: Sequence[float] | None) -> str | None:
    """Three spacings mean a volume, as they do to `close_gaps`."""
    return "zyx".rjust(len(grey_shape(np.shape(image))), "t") if np.size(spacing) == 3 else None  # type: ignore[arg-type]


def _in_colours(raster: Raster, mask_class: int | str | None, may_be_labels: bool) -> Raster:
    """A palette's numbers count if they are labels, and else its colours."""
    if raster.pixels.dtype.kind not in "buif":
        raise ValueError(f"An image must hold real numbers or booleans, not {raster.pixels.dtype}.")
    if not raster.rgb or "indices" not in raster.header:
        return raster
    if mask_class is not None or (raster.header["labels"] and may_be_labels):
        return replace(raster, pixels=raster.header["indices"])
    return replace(raster, header={})


def _curves(raster: Raster, label: int | None, threshold: float | None, dark: bool) -> tuple[Any, Any]:
    """The mask, and the threshold or thresholds at which it was cut."""
    # Where opacity or a colour table makes the curves look dark, their values are high all the same.
    values, coded = raster.pixels, "colours" in raster.header
    used: Any = None
    if raster.rgb:
        values, coded = _without_colours(values, dark, threshold is None)
    if label is not None:
        return _of_label(values, label), None
    if threshold is not None:
        used = checks.number("threshold", threshold, -np.inf)
        values = _cut(values, used, dark and not coded)
    elif (each := _automatic_thresholds(values, raster)) is not None:
        cuts = each.astype(values.dtype) if values.dtype.kind == "f" else each  # as a given one is
        values = (values <= cuts if dark and not coded else values > cuts) * _ON
        used = each.flat[0].item() if (each == each.flat[0]).all() else tuple(each.ravel().tolist())
    elif dark and not coded:  # Flat inks on paper, or else the zeros between labels.
        low, high = value_range(values)
        if on_paper := looks_inverted(values == high):
            _check_classes(values)
        used = otsu(values, low, high).threshold if on_paper else low
        values = _cut(values, used, dark)
    return (values == 0) * _ON if dark and coded and looks_inverted(values) else values, used


def _automatic_thresholds(values: Any, raster: Raster) -> np.ndarray | None:
    """For a grey image, a threshold for each frame and channel, in a shape that broadcasts against it."""
    letters = np.array(list(raster.letters))
    separate = np.isin(letters, ["t", "c", "z"] if raster.flat else ["t", "c"])
    channels = np.moveaxis(values, raster.letters.index("c"), 0) if "c" in letters else [values]
    if not any(grey := list(map(_is_grey, channels))):
        return None
    _check_classes(values)
    thresholds = np.zeros(np.where(separate, values.shape, 1))
    found = np.ones(thresholds.shape, bool)
    for index in np.ndindex(thresholds.shape):
        image = values[tuple(at if apart else slice(None) for at, apart in zip(index, separate, strict=True))]
        if grey[index[raster.letters.index("c")] if "c" in letters else 0]:
            thresholds[index], found[index] = automatic_threshold(image)
        else:  # a channel of labels beside grey ones
            thresholds[index] = value_range(image)[0]
    if not found.any():
        cause = f"The automatic threshold, {thresholds.max():g}, only splits the noise."
        raise UnclearError(f"{cause} If it has curves, give a --threshold, or add --ridges.", "threshold")
    if not found.all():
        empty = f"{np.count_nonzero(~found)} of its {found.size} images show only noise, and are left empty."
        warnings.warn(f"{empty} If they have curves, give a threshold.", stacklevel=4)
    return np.where(found, thresholds, np.nan)


def _check_classes(values: Any) -> None:
    low, high = value_range(values)
    few = values.dtype.kind != "f" and low > 0 and high - low < MOST_CLASSES
    if few and np.any((values > low) & (values < high)):
        advice = f"Choose the class of the curves, as in --class {high:g}."
        raise UnclearError(f"It holds the classes {low:g} to {high:g}, and no 0. {advice}", "mask_class")


def blank_state(mask: Any) -> str:
    """The word "empty" or "full" for a mask that is so, and else nothing."""
    return "empty" if not mask.any() else "full" if mask.all() else ""


def _one_class(raster: Raster, wanted: int | str | None) -> tuple[Raster, int | None]:
    """The channel to use, and the label that is still to be picked from it."""
    if "segments" in raster.header:
        return chosen_segments(raster, wanted), None
    if isinstance(wanted, str):
        raise UnclearError(f"It has no named segments, so give a number, not {wanted!r}.", "mask_class")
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
    swing = np.ptp(value_range(pixels[(slice(None),) * (axis % pixels.ndim) + (-1,)]))
    return bool(np.ptp(value_range(pixels.sum(axis, dtype=np.float32))) < _ROUNDING * swing)


def _without_colours(pixels: Any, dark: bool, may_be_labels: bool) -> tuple[Any, bool]:
    """One value for each pixel, and whether that is its opacity."""
    colours = pixels[..., :3]
    grey = colours.min(axis=-1) if dark else colours.max(axis=-1)  # Ink of any hue stands out in these.
    luminance = (colours * np.array(LUMINANCE, np.float32)).sum(axis=-1)
    if colours.dtype.kind != "f":  # Rounded up, so that no colour turns into the background.
        luminance = np.ceil(luminance - 0.01).astype(colours.dtype)
    # As red on white is, when its curves are taken for bright.
    washed_out = np.ptp(value_range(grey)) < np.ptp(value_range(luminance)) / 2
    if washed_out or (may_be_labels and not dark and not _is_grey(luminance)):
        grey = luminance
    if pixels.shape[-1] == 3 or (opacity := value_range(pixels[..., 3]))[0] == opacity[1]:
        return grey, False
    # The drawing is where more of the edges are: it may also be a page with transparent margins.
    opaque = pixels[..., 3] > opacity[1] / 2
    if edges(opaque) >= edges(grey > np.mean(value_range(grey)), opaque):
        return pixels[..., 3], True
    return np.where(opaque, grey, value_range(grey)[1] if dark else 0).astype(grey.dtype), False


def _is_grey(values: Any) -> bool:
    grey, used = each_block(lambda block: (looks_grey(block), block.any()), values).sum(axis=0)
    return bool(grey > used / 2)


def _cut(values: Any, threshold: float, dark: bool) -> Any:
    low, high = value_range(values)
    if low == high:  # A blank image has no curves.
        return np.zeros_like(values, np.uint8)
    if not low <= threshold < high:
        left = "nothing" if (threshold >= high) != dark else "everything"
        cause = f"A threshold of {threshold:g} leaves {left}, since the values go from {low:g} to {high:g}."
        raise UnclearError(f"{cause} Leave it automatic.", "threshold")
    return (values <= threshold if dark else values > threshold) * _ON


def _of_label(values: Any, label: int) -> Any:
    low, high = value_range(values)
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


def _without_specks(mask: Any, axes: str, largest: int) -> Any:
    if not checks.count("specks", largest, low=0):
        return mask
    if is_chunked(mask):  # A piece that reaches past this margin is no speck.
        depth = tuple(np.minimum(mask.shape, [largest * (axis != "t") for axis in axes]).tolist())
        clean = partial(_without_specks, axes=axes, largest=largest)
        return mask.map_overlap(clean, depth, boundary="none", meta=mask._meta)
    from scipy import ndimage

    touching = np.zeros((3,) * len(axes), bool)
    touching[(1,) * axes.count("t")] = True
    pieces = ndimage.label(mask, touching)[0]
    return mask * (np.bincount(pieces.ravel()) > largest)[pieces]
