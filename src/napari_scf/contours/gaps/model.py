"""Everything that closing gaps learns from the image as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...detect.skeleton import skeletonize
from ...tasks import Progress, ignore_progress
from ..fit import Parameters, tally_skeleton
from ..masks import aspect_of, checked_mask, require_labels
from .candidates import end_to_end, walks
from .canvas import Canvas
from .ends import find_ends
from .guide import Shading, background, brightness
from .options import MAX_GAP, checked_shapes

_WINDOW = 768  # px
_ENOUGH = 40_000  # px of centre line
_WITHOUT_CURVES = Parameters(sigma2=0.005, tau=MAX_GAP)


@dataclass(frozen=True)
class GapModel:
    """Statistics of a mask's intact curves.

    Attributes
    ----------
    sigma2, tau
        The walk's parameters, as `fit_parameters` finds them.
    width
        The curves' median width.
    broken
        The share of ends that clearly face another. Where it is low, most ends really are ends.
    shading
        How the curves show in the image, or None if they do not.
    """

    sigma2: float
    tau: float
    width: float
    broken: float
    shading: Shading | None = None


def estimate_model(
    mask: Any, image: Any = None, *, spacing: ArrayLike = (1, 1), progress: Progress = ignore_progress
) -> GapModel:
    """Measure the curves in a sample of windows.

    Parameters
    ----------
    mask, image : 2D arrays
        As for `close_gaps`. A lazy array is read one window at a time, and gives the same model.
    spacing, progress
        As for `close_gaps`.
    """
    aspect = aspect_of(spacing)
    mask, image = checked_shapes(mask, image)
    tallies, widths, shades, facing, seen = [], [], [], [], 0
    for done, window in _windows(mask.shape):
        progress(max(done, seen / _ENOUGH))
        values = checked_mask(mask[window])
        require_labels(values)
        if not values.any():
            continue
        canvas = Canvas(np.ascontiguousarray(values != 0), aspect)
        skeleton = skeletonize(canvas.mask)
        if len(skeleton.pixels) == 0:
            continue
        tallies.append(tally_skeleton(skeleton, values.shape, aspect))
        widths.append(2 * skeleton.radii - 1)
        sigma2 = (tallies[-1].parameters() or _WITHOUT_CURVES).sigma2
        ends = find_ends(canvas, skeleton, sigma2)
        pairs = end_to_end(canvas, ends, sigma2, MAX_GAP)
        offsets = (pairs.targets - ends.positions[pairs.first]) * aspect
        walk = walks(ends, pairs.first, pairs.second, offsets, sigma2)
        clear = pairs[walk.bending + 2 * walk.log_spread < 6]
        facing.append(np.isin(np.arange(len(ends)), [clear.first, clear.second]))
        if image is not None:
            grey, on = brightness(image[window]), skeleton.pixels[::8]
            floors, spreads = background(canvas, grey, on)
            shades.append([grey[tuple(on.T)] - floors, spreads])
        seen += len(skeleton.pixels)
        if seen >= _ENOUGH:
            break
    if not tallies:
        return GapModel(_WITHOUT_CURVES.sigma2, _WITHOUT_CURVES.tau, 1.0, 0.5)
    fit = sum(tallies[1:], tallies[0]).parameters() or _WITHOUT_CURVES
    faces = np.concatenate(facing)
    contrast, spread = np.median(np.concatenate(shades, axis=1), axis=1) if shades else (0, 0)
    return GapModel(
        fit.sigma2,
        fit.tau,
        float(np.concatenate(widths).mean()),
        float((faces.sum() + 2) / (len(faces) + 4)),
        Shading(float(contrast), float(spread / abs(contrast))) if contrast else None,
    )


def _windows(shape: tuple[int, ...]) -> Iterator[tuple[float, tuple[slice, ...]]]:
    """Windows that cover the shape, in an order that spreads any first few, each with the share before it."""
    counts = [-(-size // _WINDOW) for size in shape]
    total = counts[0] * counts[1]
    for done, index in enumerate(np.argsort(np.arange(total) * (5**0.5 - 1) / 2 % 1)):
        cell = zip(divmod(int(index), counts[1]), shape, counts, strict=True)
        yield done / total, tuple(slice(k * size // count, (k + 1) * size // count) for k, size, count in cell)
