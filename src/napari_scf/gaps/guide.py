"""The picture or probability map, as evidence of where curves run."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays.stacks import values_at
from ..core.angles import plane_angles, to_steps
from ..core.compiled import compiled
from ..core.vectors import length, normals, unit
from ..detect.images import LUMINANCE
from .candidates import POINTS
from .cues import Cues, flanks_of
from .curves import Curves

CUES = (
    "guided",
    "noise",
    "trust",
    "evidence",
    "least evidence",
    "ridge",
    "least ridge",
    "flicker",
    "dip",
    "detour",
)
_RING = (to_steps(plane_angles(16))[:, None] * np.array([1.5, 2.75, 4])[:, None]).reshape(-1, 2)  # scales
_FAINTEST = 0.03  # of the curves' contrast; differences below it say nothing
_EVEN = 0.2  # of the curves' contrast, which speaks neither for a curve nor against
_SAMPLES = 2000  # places on the curves at which their contrast is measured
# For a plane and a volume: the lanes on each side of a path, their width as a share of the distance between
# its points, and the most lanes that it may change from one point to the next.
_LANES = {2: (14, 0.4, 3), 3: (5, 0.9, 1)}
_STIFFNESS = 1.0  # evidence that a slope of 45° costs at each point
_BATCH = 1_000_000  # samples at a time, to bound the memory


@dataclass(frozen=True)
class Guide:
    """An image beside its mask.

    Attributes
    ----------
    contrast
        The curves' brightness above the background, negative for dark curves.
    noise
        The background's spread, as a share of that.
    trust
        The share of obvious gaps in which the image shows something. Behind an occluder it shows nothing.
    """

    curves: Curves
    image: Any
    contrast: float = 1
    noise: float = 0
    trust: float = 1

    @classmethod
    def of(cls, curves: Curves, image: Any, gaps: np.ndarray) -> "Guide | None":
        """None if the curves do not show in the image. `gaps` are points in the obvious ones."""
        solid = curves.pieces.solid[curves.piece_of]
        points = curves.skeleton.points[solid | ~solid.any()]
        points, guide = points[:: len(points) // _SAMPLES + 1], cls(curves, image)
        floors, spreads = guide._background(points)
        contrast, noise = np.median(guide._read(points) - floors), np.median(spreads)
        if abs(contrast) <= noise / 5:
            return None
        gaps = gaps[:: len(gaps) // _SAMPLES + 1]
        shown = np.count_nonzero((guide._read(gaps) - guide._background(gaps)[0]) / contrast > _EVEN / 2)
        return replace(
            guide, contrast=contrast, noise=noise / abs(contrast), trust=(shown + 0.5) / (len(gaps) + 1)
        )

    def follow(self, paths: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, Cues]:
        """Move the paths sideways to where the image shows a curve, and give the image's cues for them."""
        count, _, _ = _LANES[paths.shape[-1]]
        size = _BATCH // (POINTS * (2 * count + 1) ** (paths.shape[-1] - 1))
        parts = [self._steer(paths[i : i + size]) for i in range(0, len(paths) or 1, size)]
        steered, detours = map(np.concatenate, zip(*parts, strict=True))
        return steered, self.cues(steered, widths) | {"detour": detours}

    def _steer(self, paths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        covers, floors = self.curves.bitmap.covers, self._background(paths[:, POINTS // 2])[0]
        count, width, swerve = _LANES[paths.shape[-1]]
        lanes = np.array(list(itertools.product(range(-count, count + 1), repeat=paths.shape[-1] - 1)), float)
        strides = length(paths[:, -1] - paths[:, 0]) / (POINTS - 1)
        across = (
            np.moveaxis(normals(unit(np.gradient(paths, axis=1))), 0, 2)
            * (width * strides)[:, None, None, None]
        )
        ribbon = paths[:, :, None] + lanes @ across
        # Other curves must not draw the path to themselves.
        gains = self._evidence(ribbon, floors) * (~covers(ribbon) | ~lanes.any(axis=1))
        after, before = np.nonzero(np.abs(lanes[:, None] - lanes).max(axis=2) <= swerve)
        costs = _STIFFNESS * (width * length(lanes[after] - lanes[before])) ** 2
        shifts = lanes[_best_lanes(gains, after, before, costs)]
        shifts[:, 1:-1] = (shifts[:, :-2] + 2 * shifts[:, 1:-1] + shifts[:, 2:]) / 4
        steered = paths + (shifts[:, :, None] @ across)[:, :, 0]

        return steered, length(shifts).mean(axis=1) * width

    def cues(self, paths: np.ndarray, widths: np.ndarray) -> Cues:
        """What the image shows along each path."""
        floors, open_ = self._background(paths[:, POINTS // 2])[0], 1.01 - self.curves.bitmap.covers(paths)
        flanks = np.moveaxis(flanks_of(paths, widths / 2 + 2 + self.curves.width / 4), 0, 2)
        on, weights = self._evidence(paths, floors), open_ / open_.sum(axis=1, keepdims=True)
        ridge, evidence = on - self._evidence(flanks, floors).mean(axis=2), (on * weights).sum(axis=1)
        ones = np.ones(len(paths))
        return {
            "guided": ones,
            "noise": ones * np.log(self.noise + _FAINTEST) / 3,
            "trust": ones * self.trust,
            "evidence": evidence,
            "least evidence": np.sort(on, axis=1)[:, :3].mean(axis=1),
            "ridge": (ridge * weights).sum(axis=1),
            "least ridge": np.sort(ridge[:, 2:-2], axis=1)[:, :3].mean(axis=1),
            "flicker": np.abs(np.diff(on, axis=1)).mean(axis=1),
            "dip": on[:, [0, -1]].min(axis=1) - evidence,
        }

    def _read(self, points: np.ndarray) -> np.ndarray:
        return brightness(values_at(self.image, self.curves.bitmap.pixels(points)), points.ndim - 1)

    def _background(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The median of the image off the mask around each point, and its interquartile range.

        It is taken within the slice, so that neither uneven light nor depth counts.
        """
        ring = points[:, None] + np.pad(_RING * self.curves.scale, ((0, 0), (points.shape[1] - 2, 0)))
        covered = self.curves.bitmap.covers(ring)
        covered &= ~covered.all(axis=1, keepdims=True)
        ordered, last = (
            np.sort(np.where(covered, np.inf, self._read(ring)), axis=1),
            (~covered).sum(axis=1) - 1,
        )
        ranks = np.column_stack([last // 4, last // 2, last - last // 2, last - last // 4])
        low, below, above, high = np.take_along_axis(ordered, ranks, axis=1).T
        return (below + above) / 2, high - low

    def _evidence(self, points: np.ndarray, floors: np.ndarray) -> np.ndarray:
        """Log odds of a curve at the points of each path. A noisy image gives little."""
        levels, doubt = (self._read(points).T - floors).T / self.contrast, self.noise + _FAINTEST
        return np.log((levels.clip(0, 1) + doubt) / (_EVEN + doubt))


def brightness(values: np.ndarray, axes: int) -> np.ndarray:
    """Of values with this many axes, and perhaps colours. Blending alpha would depend on the whole image."""
    if values.dtype.kind not in "buif" or not np.isfinite(values).all():
        raise ValueError("image has NaN or infinity, or values that are not numbers. Replace those pixels.")
    grey = values.astype(float) / 8  # So that sums of differences cannot overflow.
    if grey.ndim == axes:
        return grey
    return grey[..., :3] @ LUMINANCE if grey.shape[-1] >= 3 else grey[..., 0]


@compiled()
def _best_lanes(gains: np.ndarray, after: np.ndarray, before: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The Viterbi algorithm over the lanes beside each path, which starts and stops in the middle one."""
    count, points, lanes = gains.shape
    best, totals, previous = (
        np.full((count, points), lanes // 2),
        np.empty((points, lanes)),
        np.zeros((points, lanes), np.int64),
    )
    for i in range(count):
        totals.fill(-np.inf)
        totals[0, lanes // 2] = 0
        for j in range(1, points):
            for k in range(len(costs)):
                total = totals[j - 1, before[k]] - costs[k] + gains[i, j, after[k]]
                if total > totals[j, after[k]]:
                    totals[j, after[k]], previous[j, after[k]] = total, before[k]
        for j in range(points - 1, 1, -1):
            best[i, j - 1] = previous[j, best[i, j]]
    return best
