"""Edges in a picture: the ends of their chains, or oriented elements all along them."""

from typing import NamedTuple

import numpy as np

from ..core.angles import to_angles
from ..core.keypoints import Keypoints
from ..core.vectors import length
from ..skeleton.lines import skeletonize
from .ends import curve_ends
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
from .images import sample
from .tangents import left_of

# Lengths are multiples of the finest scale.
OCTAVES = (1, 2, 4)
PLAIN = 1.4  # times the texture: the slope of an edge that is just seen
HALF_SURE = 1.2  # times that: the contrast of one whose certainty is a half
LOCAL = 0.7  # share of the texture that is the neighbourhood's, and not the whole picture's
COLOUR_SHARE = 1.5  # Hue varies less than brightness, but tells more. It is amplified to this share of it,
COLOUR_GAIN = 8.0  # by at most this much.
NEIGHBOURHOOD = 32  # the side of the square within which texture is measured
STRIPES = 9.0  # Texture is at most this many times the slope along the edges, so clean stripes have none.
DYNAMIC_RANGE = 6  # An edge this many times fainter than the strongest is not plain to see, even on paper.
MASS = 0.8  # the least length of an edge, times its excess of contrast
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.5, -0.5, 0], [0.25, 0.25, -0.5]], np.float32)
_CLEAR = 6  # noise deviations of the edges at the finest scale; the coarser octaves do the rest
_SHORTEST = 12  # A shorter chain has no heading to speak of.
_SPACING = 7.5  # between elements
_FLAT = 1e-6  # of the picture's range, per px


class _Edges(NamedTuple):
    contrast: np.ndarray
    chains: np.ndarray
    slope: np.ndarray  # across the edges, over all colours
    doubled: np.ndarray  # the direction across them at twice its angle, so that a mean needs no sign
    scale: float


def see_edges(planes: np.ndarray, scale: float | None) -> OrientedEvidence:
    """The edges, and where their chains stop."""
    edges = _find_edges(planes, scale)
    shortest = _SHORTEST * edges.scale
    ends = curve_ends(
        edges.chains, edges.slope, shortest=shortest, spur=shortest / 2, slender=0, blur=1.5 * edges.scale
    )
    certainty = edges.contrast / (edges.contrast + HALF_SURE)
    return OrientedEvidence(certainty, edges.chains, weighted(ends, edges.contrast, edges.scale), edges.scale)


def edge_elements(planes: np.ndarray, scale: float | None) -> Keypoints:
    """Tangents at even steps along every chain, weighted by their contrast."""
    edges = _find_edges(planes, scale)
    skeleton = skeletonize(edges.chains)
    spacing = _SPACING * edges.scale
    picks = []
    for branch in skeleton.branches():
        if len(branch) >= spacing / 2:
            travelled = np.r_[0, length(np.diff(skeleton.pixels[branch], axis=0)).cumsum()]
            count = round(travelled[-1] / spacing)
            picks.extend(branch[np.searchsorted(travelled, (np.arange(count) + 0.5) * travelled[-1] / count)])
    points = skeleton.pixels[picks].astype(float)

    # Averaging along the edge evens out its staircase of pixels.
    steps = np.linspace(-0.4, 0.4, 7)[:, None, None] * spacing
    nearby = points + steps * left_of(_across(edges.doubled, points[None]))
    across = _across(edges.doubled, nearby)
    before, here, after = (sample(edges.slope, points + side * across) for side in (-1, 0, 1))
    crest = np.clip((after - before) / np.maximum(4 * here - 2 * before - 2 * after, 1e-9), -0.7, 0.7)
    weights = np.minimum(here / np.quantile(here, 0.9), 1) if len(here) else 1
    return Keypoints(points + crest[:, None] * across, to_angles(left_of(across)), "through", weights)


def _find_edges(planes: np.ndarray, scale: float | None) -> _Edges:
    """Canny's steps, on the slope of all colours in multiples of the texture around it."""
    scale = scale or measure_gradient(main_colour(planes), None, clear=_CLEAR).scale
    planes = planes if len(planes) == 1 else np.tensordot(_OPPONENTS, planes, 1)
    tensors = [_structure(planes, scale, octave) for octave in OCTAVES]
    tensor, fine = np.mean(tensors, axis=0), tensors[0] + tensors[1]  # The coarsest would merge close edges.
    total, doubled = fine[0], fine[1:]
    tensor *= np.minimum(total / (tensor[0] + _FLAT), 1)  # Nor may it widen them.

    # The slope across each orientation, less that along it.
    doubles = np.radians(2 * to_angles(ALONG))
    mixes = np.stack([np.ones_like(doubles), np.cos(doubles), np.sin(doubles)], axis=1, dtype=np.float32)
    contrast = np.tensordot(mixes, tensor, 1)
    np.sqrt(np.maximum(contrast / 2, 0, out=contrast), out=contrast)
    contrast = np.maximum(contrast - np.roll(contrast, len(ALONG) // 2, axis=0), 0)

    slope, strength = np.sqrt(total), contrast.max(0)
    points = np.argwhere(strength > 1)
    across, here = _across(doubled, points[None]), slope[*points.T]
    off_crest = (here < sample(slope, points + across)) | (here < sample(slope, points - across))
    strength[*points[off_crest].T] = 0
    return _Edges(contrast, massive(strength > 1, strength, MASS * scale), slope, doubled, scale)


def _structure(planes: np.ndarray, scale: float, octave: int) -> np.ndarray:
    """Di Zenzo's tensor, in which 1 is an edge that is just seen: the squared slope, and `doubled`."""
    slopes = np.array(np.gradient(blurred(planes, scale * octave), axis=(1, 2)))
    variation = np.hypot(*slopes[..., ::3, ::3]).mean((1, 2)) + _FLAT
    slopes[:, 1:] *= np.clip(COLOUR_SHARE * variation[0] / variation[1:], 1, COLOUR_GAIN)[:, None, None]
    down, right = slopes
    tensor = np.array([down**2 + right**2, down**2 - right**2, 2 * down * right]).sum(1)
    tensor = blurred(tensor, 0.7 * scale * octave)

    slope = np.sqrt(tensor[0])
    along = np.sqrt(np.maximum(tensor[0] - np.sqrt(tensor[1] ** 2 + tensor[2] ** 2), 0) / 2)
    texture = np.minimum(*(surroundings(part, NEIGHBOURHOOD * scale) for part in (slope, STRIPES * along)))
    plain = PLAIN * (LOCAL * texture + (1 - LOCAL) * usual(texture))
    return tensor / np.maximum(plain, max(slope.max() / DYNAMIC_RANGE, _FLAT)) ** 2


def _across(doubled: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Unit steps across the edges, from the mean over the first axis of `points`."""
    cosine, sine = (sample(part, points).mean(0) for part in doubled)
    half = np.arctan2(sine, cosine) / 2
    return np.stack([np.cos(half), np.sin(half)], axis=-1)
