"""A picture's gradient, at a scale and with thresholds that follow from its own blur and noise."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.vectors import dot, unit
from .images import sample

FINEST_SCALE = 1.0  # px
SIGNIFICANT = 5.5  # noise deviations, which pure noise passes in one pixel of millions
_CLEAR = 14  # noise deviations at which an edge is easily followed
_PLAIN = 8  # noise deviations at which edges are no longer only the peaks of the noise
_HALF_WIDTH = 1.177  # of a Gaussian at half its height, in standard deviations
_FLAT = 1e-6  # grey per px


@dataclass(frozen=True)
class Gradient:
    """The gradient of a picture that runs from 0 to 1.

    Attributes
    ----------
    smooth, vectors, magnitude
        The picture after smoothing, its (row, col) slopes in the first axis, and their length.
    scale
        Of the Gaussian smoothing, in px.
    noise
        Standard deviation of each slope where there is no edge.
    strong
        Magnitude of the strongest edges. It is 0 if nothing stands out from the noise.
    """

    smooth: np.ndarray
    vectors: np.ndarray
    magnitude: np.ndarray
    scale: float
    noise: float
    strong: float

    def threshold(self, share: float) -> float:
        """The magnitude that is above the noise, and at least this share of the strongest edges'."""
        return max(SIGNIFICANT * self.noise, share * self.strong, _FLAT)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The slopes at (..., 2) points, in the last axis."""
        return np.stack([sample(slope, points) for slope in self.vectors], axis=-1)

    def edge_width(self) -> float:
        """Standard deviation of the strong edges' profile, in px: the picture's blur with our own."""
        points = np.argwhere(self.magnitude > self.strong / 2)
        points = points[:: len(points) // 5000 + 1]
        across = unit(self.at(points))
        before, here, after = (sample(self.magnitude, points + side * across) for side in (-1, 0, 1))
        crest = (here >= before) & (here >= after)
        if not crest.any():
            return self.scale
        points, across, here = points[crest], across[crest], here[crest]
        # Noise sharpens each single profile, so the fall to half is read off their median.
        distances = self.scale * np.r_[0, np.geomspace(0.8, 16, 16)]
        slopes = self.at(points + np.multiply.outer(np.outer(distances, [-1, 1]), across))
        profile = np.minimum.accumulate(np.median(dot(slopes, across).mean(1) / here, axis=1))
        return max(float(np.interp(-0.5, -profile, distances)) / _HALF_WIDTH, self.scale)


def measure_gradient(
    grey: np.ndarray, scale: float | None, finest: float = FINEST_SCALE, clear: float = _CLEAR
) -> Gradient:
    """The gradient at `scale`, or else at the finest scale with edges `clear` times the noise."""
    best = _at_scale(grey, scale or finest)
    if scale:
        return best
    scale, coarsest = finest, min(*grey.shape, 512) / 64 + 1
    while best.strong < clear * best.noise and scale < coarsest:
        # No further than is needed, since smoothing rounds off small shapes.
        scale *= float(np.clip(clear * best.noise / (best.strong or _FLAT), 1.15, 1.4))
        coarser = _at_scale(grey, scale)
        if coarser.strong * best.noise > 1.05 * best.strong * coarser.noise:
            best = coarser
        elif best.strong > _PLAIN * best.noise:  # Thin lines gain nothing, and would be smoothed away.
            break
    if best.strong and (width := best.edge_width()) > 2.5 * best.scale:
        best = _at_scale(grey, width / 2)  # A wide edge's crest is too flat to follow at a fine scale.
    return best


def noise_level(vectors: np.ndarray, scale: float) -> float:
    """Standard deviation of the noise in a (2, rows, cols) gradient, from its quietest parts."""
    magnitude = np.hypot(*vectors)
    varying = magnitude[magnitude > _FLAT]  # Padding and saturation say nothing about the noise.
    if not varying.size:
        return 0.0
    quiet = np.quantile(varying, 0.1) / 0.459  # Rayleigh's distribution has a tenth below 0.459.
    # Dense stripes have no quiet part. But unlike noise, they hardly vary in one direction.
    side = min(round(12 * scale), *magnitude.shape)
    rows, cols = np.floor_divide(magnitude.shape, side)
    blocks = vectors[:, : rows * side, : cols * side].reshape(2, rows, side, cols, side)
    least, most = np.linalg.eigvalsh(np.einsum("arxcy,brxcy->rcab", blocks, blocks) / side**2).T
    least = least[most > _FLAT**2]
    return float(min(quiet, 6 * np.sqrt(abs(np.quantile(least, 0.25))))) if least.size else float(quiet)


def strongest(response: np.ndarray, floor: float) -> float:
    """The level of the strongest responses above `floor`, unmoved by a stray pixel. 0 if there are none."""
    above = response[response > max(floor, _FLAT)]
    return float(np.quantile(above, 0.98)) if above.size else 0.0


def slopes_of(smooth: np.ndarray) -> np.ndarray:
    """Sobel's (row, col) slopes per px, in the first axis."""
    return np.stack([ndimage.sobel(smooth, axis) / 8 for axis in (0, 1)])


def _at_scale(grey: np.ndarray, scale: float) -> Gradient:
    smooth = ndimage.gaussian_filter(grey, scale)
    vectors = slopes_of(smooth)
    magnitude, noise = np.hypot(*vectors), noise_level(vectors, scale)
    margin = math.ceil(2 * scale)  # Mirroring at the border makes the noise stronger there.
    strong = strongest(magnitude[margin:-margin, margin:-margin], SIGNIFICANT * noise)
    return Gradient(smooth, vectors, magnitude, scale, noise, strong)
