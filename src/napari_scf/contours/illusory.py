"""Illusory and hidden contours: the outlines of surfaces that hide others, and of those that they hide.

At a corner, either one edge belongs to a surface in front and the other passes behind it, or it is just
a corner. So illusory curves are chosen first, and each lets the other edge at its corners go on hidden.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree
from skimage.feature import canny

from ..core.angles import to_steps
from ..core.fields import Fields
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, ignore_progress
from ..core.vectors import dot, length, unit
from ..detect.images import normalized, sample
from ..detect.inducers import Evidence, find_inducers
from ..detect.inducers.arms import Arms, read_arms
from ..detect.tangents import cross, left_of
from .bridge import Bridge, ranked
from .curve_fields import curve_fields
from .relatability import Exits, Joins, exits_of, paths, possible_joins
from .rivalry import Chosen, best_of_pairs, choose

_MUST_GO_ON = 8  # factor in the odds of an edge that is known to pass behind something
_HOLLOW = np.radians(90)  # An edge that curls this far round a shape is that shape's, not a hole's.
_BLOCKING = 0.15  # slope across a curve, as a share of the strongest edges', that tells against it
_SHADING = 0.4  # share of its contrast by which a surface's grey changes across a gap
_CLEAR = 8  # steps from an edge or a thin line at which its blur has faded
_PROBES = 97  # points at which a curve is compared with the picture
_BATCH = 1000  # curves probed at once


class InducerPicture:
    """One plane, read once for any number of completions."""

    def __init__(self, image: ArrayLike, scale: float | None = None) -> None:
        self._evidence = Evidence(normalized(image), scale)

    def keypoints(self, progress: Progress = ignore_progress) -> Keypoints:
        """The inducers."""
        return find_inducers(self._evidence, progress)

    @cached_property
    def visible(self) -> np.ndarray:
        """The mask of the edges that are plain to see."""
        least = 8 * self._evidence.faintest  # canny does not divide Sobel's weights by their sum.
        return canny(self._evidence.gradient.smooth, 0, least, 2 * least, mode="nearest")

    def complete(
        self, keypoints: Keypoints, volumes: bool = False, progress: Progress = ignore_progress
    ) -> tuple[Fields, list[Bridge]]:
        """The curves between the keypoints, and the fields of the walks along them."""
        curves = self.curves(keypoints)
        return curve_fields(curves, self._evidence.gradient.smooth.shape, volumes, progress), curves

    def sketch(self, curves: list[Bridge], size: int) -> np.ndarray:
        """The completion along curves, in blocks of `size` pixels a side."""
        small = [replace(curve, curve=(curve.curve - (size - 1) / 2) / size) for curve in curves]
        shape = tuple(-(-side // size) for side in self._evidence.gradient.smooth.shape)
        return curve_fields(small, shape, False, ignore_progress).completion[0]

    def curves(self, keypoints: Keypoints) -> list[Bridge]:
        """The illusory and hidden curves, the most confident first."""
        if not len(keypoints):
            return []
        arms = read_arms(self._evidence, keypoints)
        ends = keypoints.roles != "through"
        hollow = ends * np.maximum(arms.turns() * arms.bodies, 0) / _HOLLOW
        exits, joins = self._joins(keypoints, ~arms.stems * np.exp(-(hollow**2)), arms)
        illusory = choose(keypoints, exits, joins, arms.partners)
        curves = _uncrossed(illusory).bridges("illusory")

        in_front = np.zeros(len(keypoints) + 1)
        in_front[illusory.owners] = illusory.confidences
        loose = ends & (arms.bodies == 0)  # T-junctions, and ends in the open
        behind = np.where(loose, 1 - in_front[:-1], in_front[arms.partners])
        if np.count_nonzero(behind) > 1:
            own_sides = replace(arms, bodies=-arms.bodies, far_ends=np.full(len(ends), -1))
            exits, joins = self._joins(
                keypoints, _MUST_GO_ON * np.where(loose, behind, behind > 0), own_sides
            )
            alike = self._alike(keypoints, arms, exits.owners[joins.exits])
            hidden = choose(keypoints, exits, replace(joins, odds=joins.odds * alike))
            hidden = replace(hidden, confidences=hidden.confidences * behind[hidden.owners].min(0))
            curves += _uncrossed(hidden).bridges("hidden")
        return ranked(curves)

    def _joins(self, keypoints: Keypoints, factors: np.ndarray, arms: Arms) -> tuple[Exits, Joins]:
        """The possible joins with the weights times `factors`. Crossing a visible edge is unlikely."""
        keypoints = Keypoints(
            keypoints.positions, keypoints.angles, keypoints.roles, keypoints.weights * factors
        )
        exits = exits_of(keypoints, arms)
        joins = possible_joins(keypoints, exits, arms)
        best = joins[best_of_pairs(joins.pairs, joins.odds * exits.priors[joins.exits].prod(0))]
        crossed = np.zeros(joins.pairs.max(initial=0) + 1)
        for start in range(0, len(best.pairs), _BATCH):
            some = best[start : start + _BATCH]
            ends = keypoints.positions[exits.owners[some.exits]]
            curves = paths(ends, exits.headings[some.exits], some.cornered, _PROBES)
            crossed[some.pairs] = self._crossed(curves)
        return exits, replace(joins, odds=joins.odds * np.exp(-crossed[joins.pairs]))

    def _crossed(self, curves: np.ndarray) -> np.ndarray:
        """How much visible edge runs across each curve, away from its ends: about 6 for one plain edge."""
        gradient, step, strides = self._evidence.gradient, self._evidence.step, np.gradient(curves, axis=1)
        along = unit(strides)
        # An edge that crosses shows on the curve and to both sides of it. One that ends there does not.
        slopes = gradient.at(curves + np.multiply.outer([-3, 0, 3], step * left_of(along)))
        slopes = np.abs(dot(slopes, along)) - np.abs(cross(slopes, along)) / 2 - gradient.noise
        slopes = np.minimum(maximum_filter1d(slopes[::2], 5).min(0), slopes[1])
        near, far = length(curves - curves[:, :1]), length(curves - curves[:, -1:])
        clear = np.minimum(near, far) > np.maximum(_CLEAR * step, (near + far) / 9)
        crossing = clear * np.clip(slopes / gradient.threshold(_BLOCKING), 0, 1.5) ** 2
        return (crossing * length(strides)).sum(1) / (2 * step)

    def _alike(self, keypoints: Keypoints, arms: Arms, pairs: np.ndarray) -> np.ndarray:
        """Near 1 where two edges have the same grey on one side, as parts of one surface's outline have."""
        evidence, points = self._evidence, arms.trails[:, 0]
        across = (
            _CLEAR * evidence.step * to_steps(keypoints.angles + np.where(keypoints.roles == "sink", -90, 90))
        )
        greys = sample(evidence.gradient.smooth, points + np.multiply.outer([1, -1], across))
        contrast = evidence.height(length(evidence.gradient.at(points)))[pairs].max(0) + 1e-9
        change = np.abs(greys[:, pairs[0]] - greys[::-1, pairs[1]]).min(0) / (_SHADING * contrast)
        return np.where(arms.lengths[pairs].all(0), np.exp(-(change**2)), 1)


def _uncrossed(chosen: Chosen) -> Chosen:
    """Where two curves of one kind cross, one lies behind the other, and either may be the one."""
    middles = chosen.curves[:, 4:-4]
    starts, strides = middles[:, :-1].reshape(-1, 2), np.diff(middles, axis=1).reshape(-1, 2)
    if not len(starts):
        return chosen
    nearest = KDTree(starts).query(starts, 8)[1]
    offsets, sines = starts[nearest] - starts[:, None], cross(strides[:, None], strides[nearest])
    shares = np.sign(sines) * [cross(offsets, strides[:, None]), cross(offsets, strides[nearest])]
    segment, rank = ((shares >= 0) & (shares <= np.abs(sines)) & (sines != 0)).all(0).nonzero()
    pairs = np.sort([segment, nearest[segment, rank]], axis=0) // (middles.shape[1] - 1)
    pairs = np.unique(pairs[:, pairs[0] != pairs[1]], axis=1)
    sure = chosen.confidences.copy()
    np.multiply.at(sure, pairs, 1 - chosen.confidences[pairs[::-1]] / 2)
    return replace(chosen, confidences=sure)
