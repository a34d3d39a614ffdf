"""The picture or probability map, as evidence of where curves run."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import convolve1d

from ..core.angles import plane_angles, to_steps
from ..core.compiled import compiled
from ..detect.images import to_grey
from .canvas import Canvas, nearest_pixel

_RING = (to_steps(plane_angles(16))[:, None] * np.array([6, 12, 18])[:, None]).reshape(-1, 2)  # px
_FAINTEST = 0.03  # of the curves' contrast; differences below it say nothing
_EVEN = 0.2  # of the curves' contrast, which speaks neither for a curve nor against
_LANES = 14  # on each side of a path
_LANE = 0.4  # a lane's width, as a share of the distance between a path's points
_SWERVE = 3  # lanes from one point to the next
_STIFFNESS = 1.0  # evidence that a slope of 45° costs at each point


@dataclass(frozen=True)
class Shading:
    """How curves show in an image.

    Attributes
    ----------
    contrast
        Their brightness above the background, negative for dark curves.
    noise
        The background's spread, as a share of that.
    trust
        1, or less if even obvious gaps are blank in the image, as they are behind an occluder.
    """

    contrast: float
    noise: float
    trust: float


def brightness(image: Any) -> np.ndarray:
    """One grey plane. Alpha is left out, because blending it would depend on the whole image."""
    colours = np.asarray(image)
    if colours.ndim == 3:
        colours = colours[..., : 3 if colours.shape[2] >= 3 else 1]
    grey = np.ascontiguousarray(to_grey(colours))
    grey /= 8  # So that sums of differences cannot overflow.
    return grey


def background(canvas: Canvas, grey: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of the image off the mask around each position, and its interquartile range."""
    ring = np.broadcast_to(_RING, (len(positions), *_RING.shape))
    values, covered = canvas.read(grey, positions, ring), canvas.covers(positions, ring)
    covered &= ~covered.all(axis=1, keepdims=True)
    ordered = np.sort(np.where(covered, np.inf, values), axis=1)
    last = (~covered).sum(axis=1) - 1
    ranks = np.column_stack([last // 4, last // 2, last - last // 2, last - last // 4])
    low, below, above, high = np.take_along_axis(ordered, ranks, axis=1).T
    return (below + above) / 2, high - low


def normals(paths: np.ndarray) -> np.ndarray:
    """Unit vectors across the paths, at each of their points."""
    tangents = np.gradient(paths, axis=1)
    return tangents[..., ::-1] * (-1, 1) / np.maximum(np.hypot(tangents[..., :1], tangents[..., 1:]), 1e-9)


@dataclass(frozen=True)
class Guide:
    """An image beside its mask. Paths are offsets from their `starts`."""

    canvas: Canvas
    grey: np.ndarray
    shading: Shading

    def evidence(self, starts: np.ndarray, paths: np.ndarray) -> np.ndarray:
        """Log odds of a curve at each point, (n, ..., 2), of the paths. A noisy image gives little."""
        levels = (
            self.canvas.read(self.grey, starts, paths).T - self._floors(starts)
        ).T / self.shading.contrast
        return _evidence.py_func(levels, self.shading.noise)

    def steer(self, starts: np.ndarray, paths: np.ndarray) -> np.ndarray:
        """Move the paths' points sideways, to the most evidence for the least swerving."""
        strides = np.linalg.norm(paths[:, -1], axis=1) / (paths.shape[1] - 1)
        across = normals(paths) * (_LANE * strides)[:, None, None]
        canvas, shading = self.canvas, self.shading
        ribbon = starts, paths / canvas.aspect, across / canvas.aspect
        lanes = _best_lanes(
            canvas.mask, self.grey, *ribbon, self._floors(starts), shading.contrast, shading.noise
        )
        lanes[:, 1:-1] = convolve1d(lanes, [0.25, 0.5, 0.25], axis=1)[:, 1:-1]
        return paths + across * lanes[..., None]

    def _floors(self, starts: np.ndarray) -> np.ndarray:
        """The background's level at each start, so that uneven lighting does not count."""
        new = np.diff(starts, axis=0, prepend=np.inf).any(axis=1)  # Paths from one tip come together.
        return background(self.canvas, self.grey, starts[new])[0][np.cumsum(new) - 1]


@compiled()
def _evidence(levels: Any, noise: float) -> Any:
    doubt = noise + _FAINTEST
    return np.log((np.minimum(np.maximum(levels, 0), 1) + doubt) / (_EVEN + doubt))


@compiled()
def _best_lanes(
    mask: np.ndarray,
    grey: np.ndarray,
    starts: np.ndarray,
    paths: np.ndarray,
    across: np.ndarray,
    floors: np.ndarray,
    contrast: float,
    noise: float,
) -> np.ndarray:
    """The Viterbi algorithm over lanes beside each path, which starts and stops in the middle one."""
    points = paths.shape[1]
    lanes = np.zeros((len(paths), points))
    totals, previous = np.empty((points, 2 * _LANES + 1)), np.zeros((points, 2 * _LANES + 1), np.int64)
    for i in range(len(paths)):
        totals[0, _LANES], before = 0, 0
        for j in range(1, points):
            widest = min(_LANES, _SWERVE * j, _SWERVE * (points - 1 - j))
            for lane in range(-widest, widest + 1):
                best = -np.inf
                for last in range(max(lane - _SWERVE, -before), min(lane + _SWERVE, before) + 1):
                    total = totals[j - 1, _LANES + last] - _STIFFNESS * (_LANE * (lane - last)) ** 2
                    if total > best:
                        best, previous[j, _LANES + lane] = total, last
                row = nearest_pixel(starts[i, 0], paths[i, j, 0] + lane * across[i, j, 0], mask.shape[0])
                col = nearest_pixel(starts[i, 1], paths[i, j, 1] + lane * across[i, j, 1], mask.shape[1])
                if lane == 0 or not mask[row, col]:  # Other curves must not draw the path to themselves.
                    best += _evidence((grey[row, col] - floors[i]) / contrast, noise)
                totals[j, _LANES + lane] = best
            before = widest
        for j in range(points - 1, 1, -1):
            lanes[i, j - 1] = previous[j, _LANES + int(lanes[i, j])]
    return lanes
