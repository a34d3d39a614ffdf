"""Faint contours: the walk that sees the picture.

Walks start wherever the picture shows a contour. They last along faint ones, and soon die where it
shows none or another crosses. Their field does not depend on the keypoints, so it is solved once.
"""

import numpy as np
from scipy import ndimage
from skimage.measure import block_reduce

from ..core.angles import plane_angles, turn
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress
from ..detect.evidence import OrientedEvidence
from ..solvers.dense import solve_dense
from ..solvers.method import METHODS
from ..solvers.parameters import ORIENTATIONS
from .bridge import Bridge, ranked
from .curve_fields import curve_fields
from .faint_curves import FaintCurves

# Lengths are multiples of the evidence's scale. `python -m benchmarks.tune_pictures` tunes these.
SIGMA2 = 0.02  # rad² per unit length
UNSEEN = 0.25  # the walks that start off the visible contours, beside those that start on them
DECAY = 0.15  # per unit length, where the picture shows nothing
SHELTER = 0.45  # the certainty at which that would fall to nothing
CROSSING = 0.5  # more decay, across a certain contour
FLOOR = 0.05  # the certainty that is left to a completion where the picture shows nothing
_FREER = 3  # times σ², for a curve that takes each likeliest turn, which would else cut corners
_SLOWEST = 0.02  # decay
_HALF_LIT = 0.4  # the completion whose crest is shown as a half, on the compressed scale
_COMPRESSION = 0.7  # power
_CREST = 5  # how far to each side a crest is looked for
_THINNING = 0.25  # share of the crest that each pixel is measured against
_LIKELY = 0.5  # confidence from which a curve across a blank gap lights the field
_DIMMED = 0.3  # brightness of the completion under the curves of a sketch


class FaintPicture:
    """One plane's edges or lines and the walks along them, for any number of completions."""

    def __init__(
        self, evidence: OrientedEvidence, volumes: bool, progress: Progress = ignore_progress
    ) -> None:
        self.visible, self._ends = evidence.visible, evidence.ends
        walks = _walks(evidence.certainty, evidence.visible, evidence.scale, True, progress)
        self._sigma2, self._tau = walks.sigma2, walks.tau
        both_ways = walks.sink.reshape(2, *evidence.certainty.shape) * (evidence.certainty + FLOOR) ** 2
        self.finder = FaintCurves(evidence, both_ways.reshape(walks.sink.shape), _FREER * walks.sigma2)

        total = walks.completion.sum(0)
        self._lit = _lit(total, evidence.certainty, evidence.scale)
        self._backdrops: dict[int, np.ndarray] = {}
        shares = _bin_shares(len(walks.sink), ORIENTATIONS if volumes else 1)
        self._fields = [
            np.tensordot(shares, field, 1) for field in (walks.source, walks.sink, walks.completion)
        ]
        self._fields[-1] *= self._lit / (total + 1e-30)

    def keypoints(self, progress: Progress = ignore_progress) -> Keypoints:
        """The ends of the visible contours."""
        return self._ends

    def complete(
        self, keypoints: Keypoints, volumes: bool = False, progress: Progress = ignore_progress
    ) -> tuple[Fields, list[Bridge]]:
        """The curves from the keypoints, and the fields with the walks across their gaps added."""
        followed, spans = self.finder.chosen(keypoints)
        sure = [span for span in spans if span.confidence >= _LIKELY]
        gaps = curve_fields(sure, self.visible.shape, volumes, progress)
        added = gaps.source, gaps.sink, gaps.completion * (1 - self._lit)
        source, sink, completion = map(np.add, self._fields, added)
        return Fields(source, sink, completion, self._sigma2, self._tau, METHODS[0]), ranked(followed + spans)

    def curves(self, keypoints: Keypoints) -> list[Bridge]:
        """Only the curves."""
        followed, spans = self.finder.chosen(keypoints)
        return followed + spans

    def sketch(self, curves: list[Bridge], size: int) -> np.ndarray:
        """The likely curves as lines over the dimmed completion, in blocks of `size` pixels a side."""
        if size not in self._backdrops:
            self._backdrops[size] = _DIMMED * block_reduce(self._lit, size, np.max)
        picture = self._backdrops[size].copy()
        points = np.concatenate([np.empty((0, 2)), *(c.curve for c in curves if c.confidence >= _LIKELY)])
        blocks = ((points + 0.5) // size).astype(int).clip(0, np.subtract(picture.shape, 1))
        picture[*blocks.T] = 1
        return picture


def _walks(
    certainty: np.ndarray, visible: np.ndarray, scale: float, volumes: bool, progress: Progress
) -> Fields:
    if not visible.any():  # Noise has faint contours too, but they complete nothing.
        nothing = np.zeros((2 * len(certainty), *visible.shape), np.float32)
        return Fields(nothing, nothing, nothing, SIGMA2 / scale, scale / _SLOWEST, METHODS[0])
    starts = certainty * certainty * certainty / scale
    decay = np.maximum(DECAY / scale * (1 - certainty / SHELTER), _SLOWEST / scale)
    decay += CROSSING * np.roll(starts, len(starts) // 2, axis=0)
    starts *= np.where(ndimage.maximum_filter(visible, 3), 1, np.float32(UNSEEN))
    return solve_dense(starts, decay, SIGMA2 / scale, volumes=volumes, progress=progress)


def _lit(completion: np.ndarray, certainty: np.ndarray, scale: float) -> np.ndarray:
    """From 0 to 1. Each contour is scaled by its own crest, so that strong ones do not swell."""
    compressed = (completion * (certainty.max(0) + FLOOR)) ** _COMPRESSION
    crests = ndimage.maximum_filter(compressed, 2 * round(_CREST * scale) + 1)
    level = compressed / (compressed + _THINNING * (crests - compressed) + _HALF_LIT)
    return level * level * (3 - 2 * level)  # This darkens the faint mesh that noise leaves.


def _bin_shares(planes: int, wanted: int) -> np.ndarray:
    """(wanted, planes): the share of each heading bin that lies in each of the wanted ones."""
    apart = np.abs(turn(plane_angles(wanted)[:, None], plane_angles(planes)))
    overlaps = np.clip(180 / planes + 180 / wanted - apart, 0, 360 / max(planes, wanted))
    return (overlaps / overlaps.sum(0)).astype(np.float32)
