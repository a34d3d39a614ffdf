"""Bright or dark lines in a picture."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.compiled import compiled
from ..core.tasks import Progress
from .ends import curve_ends, joined
from .evidence import (
    ALONG,
    OrientedEvidence,
    blurred,
    main_colour,
    massive,
    surroundings,
    usual,
    weighted,
)
from .gradient import measure_gradient
from .tangents import left_of

# Lengths are multiples of the finest scale.
OCTAVES = (1, 2, 4)
SIGNS = {"auto": (1, -1), "bright": (1,), "dark": (-1,)}
FLANK = 2.2  # octaves from a line's middle to the ground on each side
STRIDE = 2.0  # between the five points that are averaged along a line, at the first octave
PLAIN = 1.9  # times the texture: the contrast of a line that is just seen
HALF_SURE = 2.0  # times that: the contrast of one whose certainty is a half
LOCAL = 0.5  # share of the texture that is the neighbourhood's, and not the whole picture's
NEIGHBOURHOOD = 48  # the side of the square within which texture is measured
CROSSWISE = 0.5  # share of the contrast at right angles that counts against a line, as in a spot
LOPSIDED = 0.62  # share of the difference between the flanks that counts against a line
WIDE_COST = 0.2  # A line must stand out more by this power of its octave, since shading looks like one.
DYNAMIC_RANGE = 16  # A line this many times fainter than the strongest is not plain to see, even on paper.
MASS = 9  # the least area of a line, times its excess of contrast
_WIDEST = 24  # Anything wider is a region.
_MOST_CONTRAST = 50  # even with no texture at all
_SLACK = 6  # times the usual detail, by which noise may hide a line's height
_RIM = 8  # times a line's height
_TWO_SIDED = 2.5  # Only lines beside lower steps than this say which polarity a picture has.
_CLEAR = 4  # contrast
_SHORTEST = 5
_FLAT = 1e-3  # of the picture's range


class _Lines(NamedTuple):
    contrast: np.ndarray
    mask: np.ndarray
    height: np.ndarray  # of each pixel above its surroundings
    score: float  # how much they stand out, all together


def see_ridges(
    planes: np.ndarray, scale: float | None, polarity: str, progress: Progress
) -> OrientedEvidence:
    """The lines. "auto" takes the polarity that stands out more, and the other too if it lies apart."""
    grey = main_colour(planes)
    scale = scale or measure_gradient(grey, None, clear=0).scale  # The octaves see through noise.
    signs = SIGNS[polarity]
    smooth = blurred(grey, scale)
    heights = np.array([height_above_ground(sign * smooth, np.full(2, scale)) for sign in signs])
    # Averaging would carry a strong line past its ends and sides. It counts only as high as it is here.
    ceilings = heights[:, None] + _SLACK * np.median(abs(smooth - blurred(smooth, 2 * scale))[::2, ::2])
    contrasts = np.zeros((len(signs), len(ALONG), *grey.shape), np.float32)
    for done, octave in enumerate(OCTAVES):
        progress(0.7 * done / len(OCTAVES))
        found, plain = _octave(grey, signs, scale, octave)
        np.minimum(found, ceilings, out=found)
        found /= np.maximum(plain, found.max((1, 2, 3), keepdims=True, initial=_FLAT) / _MOST_CONTRAST)
        np.maximum(contrasts, found, out=contrasts)
    steps = ndimage.morphological_gradient(smooth, round(_WIDEST * scale) | 1)
    lines = [_lines(*found, steps, scale) for found in zip(contrasts, heights, strict=True)]
    lines.sort(key=lambda found: -found.score)
    if len(lines) > 1 and not _independent(lines[0], lines[1], scale):
        lines.pop()
    tips = partial(curve_ends, shortest=_SHORTEST * scale, spur=5 * scale, slender=2, blur=scale)
    ends = joined(weighted(tips(found.mask, found.height), found.contrast, scale) for found in lines)
    contrast = reduce(np.maximum, (found.contrast for found in lines))
    visible = np.any([found.mask for found in lines], axis=0)
    return OrientedEvidence(contrast / (contrast + HALF_SURE), visible, ends, scale)


def _octave(
    grey: np.ndarray, signs: tuple[int, ...], scale: float, octave: int
) -> tuple[np.ndarray, np.ndarray]:
    """The (sign, θ, row, col) contrast of the lines of one width, and the contrast that is just seen.

    A line's contrast is the smaller of those with its two flanks. So a step, such as the rim of a
    retina, has none. Texture is what varies in every direction, which neither lines nor steps do.
    """
    smooth = blurred(grey, scale * octave)
    stations = np.arange(-2, 3)[:, None] * STRIDE * scale * octave**0.5
    found, texture = np.empty((len(signs), len(ALONG), *grey.shape), np.float32), np.full_like(grey, np.inf)
    for plane, along in enumerate(ALONG):
        middle = _mean_at(smooth, stations * along)
        flank = FLANK * scale * octave * left_of(along)[None]
        left, right = middle - _mean_at(middle, flank), middle - _mean_at(middle, -flank)
        np.minimum(texture, abs(left) + abs(right), out=texture)
        mean, lopsided = (left + right) / 2, LOPSIDED * abs(left - right)
        for oriented, sign in zip(found, signs, strict=True):
            np.subtract(sign * mean, lopsided, out=oriented[plane])
    texture = surroundings(texture, NEIGHBOURHOOD * scale)
    return found, PLAIN * octave**WIDE_COST * (LOCAL * texture + (1 - LOCAL) * usual(texture))


def _mean_at(plane: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each pixel, the mean of the values at these (rows, cols) from it. The border extends outwards."""
    margin = int(abs(offsets).max()) + 2
    mean = np.zeros_like(plane)
    _add_shifted(mean, np.pad(plane, margin, "edge"), offsets + margin)
    return mean


@compiled(fastmath=True)
def _add_shifted(mean: np.ndarray, padded: np.ndarray, offsets: np.ndarray) -> None:
    """Five times as fast as scipy's correlate, which would take most of the detector's time."""
    for row in range(len(mean)):
        line = mean[row]
        for index in range(len(offsets)):
            down, right = offsets[index, 0], offsets[index, 1]
            for top in range(int(down), int(down) + 2):
                for left in range(int(right), int(right) + 2):
                    share = np.float32((1 - abs(top - down)) * (1 - abs(left - right)) / len(offsets))
                    values = padded[row + top, left:]
                    for col in range(len(line)):
                        line[col] += share * values[col]


def _lines(contrast: np.ndarray, height: np.ndarray, steps: np.ndarray, scale: float) -> _Lines:
    contrast = np.maximum(contrast - CROSSWISE * np.roll(contrast, len(contrast) // 2, axis=0), 0)
    # What glows beside a far higher step is a rim, or the ringing of a sharpened edge.
    crests = on_crests(height, np.full(2, scale)) & (height > steps / _RIM)
    strength = contrast.max(0) * crests
    strength /= max(strength.max() / DYNAMIC_RANGE, 1)
    # Tight bends and junctions have no one orientation, but they are as high as the clearest lines.
    clear = height[strength > _CLEAR]
    high = height > (0.7 * np.median(clear) if clear.size else np.inf)
    mask = massive((strength > 1) | (crests & high), strength, MASS * scale**2)
    return _Lines(contrast, mask, height, float(strength[mask & (height > steps / _TWO_SIDED)].sum()))


def _independent(main: _Lines, other: _Lines, scale: float) -> bool:
    """Whether the other lines count too. Those that hug the main lines are only the spaces beside them."""
    beside = ndimage.maximum_filter(main.mask, round(_WIDEST * scale / 2) | 1)
    return other.score > 0.2 * main.score and other.mask[beside].sum() < 0.4 * other.mask.sum()


def height_above_ground(smooth: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Brightness above the surroundings. Neither an edge's bright side nor a space between lines has any."""
    opened = ndimage.white_tophat(smooth, 2 * np.round(_WIDEST * scales / 2).astype(int) + 1)
    opened -= np.quantile(opened, 0.25)
    counts = np.ceil(smooth.shape / np.ceil(_WIDEST * scales / 3)) + 1
    few = ndimage.zoom(smooth, counts / smooth.shape, order=0, mode="nearest")
    medians = ndimage.median_filter(few, 9, mode="nearest")  # Mirroring would make a line of a slope.
    ground = ndimage.zoom(medians, smooth.shape / counts, order=1, mode="nearest")
    return np.maximum(np.minimum(opened, smooth - ground), 0)


def on_crests(height: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """All but the skirts of lines, which would widen them and fill their small gaps."""
    return height > 0.4 * ndimage.maximum_filter(height, 2 * np.round(2.5 * scales).astype(int) + 1)
