"""The walk that carries a picture's evidence across its gaps.

Walks start wherever there is evidence, along its orientation. They are absorbed there as fast as they
start, so on a sure contour the source and the sink fields are about 1, however it winds. Past its end
they run free.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter

from ..core.fields import Fields
from ..core.tasks import Progress, available_threads, ignore_progress, thread_map
from ..detect.evidence import ContourEvidence
from ..evidence.pyramid import Window, blocks
from ..solvers.dense import solve_dense
from ..solvers.method import METHODS
from ..solvers.parameters import ORIENTATIONS

PLANES = 12  # orientations over half a turn
_HALF_LIT = 0.15  # The completion c is given as c / (c + this), so that it runs from 0 to 1.
_CREST = 7  # px across the square in which a crest is looked for
_FAINTEST = 0.03  # chance. Every pixel has a little.
_BLOCK, _MARGIN = 1024, 64  # px along a part that is solved at once, and around it
_MENDED = 192  # px along a part that is solved again after an edit


@dataclass(frozen=True)
class Walk:
    """`python -m fitting.completions` fits these.

    Attributes
    ----------
    sigma2, tau
        As in `solve`.
    in_view
        How many times as fast walks decay where nothing hides the picture.
    absorption
        Their rate of decay, per px, on a sure contour.
    power
        Of the evidence, in the walks that start.
    thinning
        The power of its share of the nearest crest, by which it is multiplied first.
    """

    sigma2: float
    tau: float
    in_view: float
    absorption: float
    power: float
    thinning: float

    def fields(
        self, evidence: ContourEvidence, volumes: bool = False, progress: Progress = ignore_progress
    ) -> Fields:
        """The fields of the whole picture, solved in blocks."""
        shape = evidence.visible.shape
        fields = np.zeros((3, ORIENTATIONS if volumes else 1, *shape), np.float32)
        for window, core, inner in blocks(shape, _BLOCK, _MARGIN, progress):
            fields[..., *core] = self._solved(evidence, window, volumes, np.float32(1))[..., *inner]
        return Fields(fields[0], fields[1], fields[2], self.sigma2, self.tau, METHODS[0])

    def solve_again(self, fields: np.ndarray, evidence: ContourEvidence, left: np.ndarray) -> None:
        """Mend the three fields where only a share of the evidence is `left`. Walks end there instead."""
        for window, core, inner in blocks(left.shape, _MENDED, _MARGIN, ignore_progress):
            if left[window].min() < 1:
                solved = self._solved(evidence, window, fields.shape[1] > 1, left[window])
                fields[..., *core] = solved[..., *inner]

    def _solved(self, evidence: ContourEvidence, window: Window, volumes: bool, left: Any) -> np.ndarray:
        chances, covered = evidence.chances[:, *window], evidence.covered[window]
        plain = evidence.visible[window] & (chances[0] > 0)
        starts = np.zeros((PLANES, covered.size), np.float32)
        rates = np.where(covered, np.float32(1 / self.tau), np.float32(self.in_view / self.tau))
        decay = (rates + (1 - left)).ravel()
        layers = chances[0] * np.maximum(left, plain), (chances[1] + chances[2]) * left
        courses = evidence.courses[:, window[0].start // 2 :, window[1].start // 2 :]
        for indices, chance, shares in thread_map(
            self._oriented, zip(layers, courses, strict=True), available_threads()
        ):
            decay[indices] += self.absorption * chance**2
            starts[:, indices] += (self.absorption + rates.ravel()[indices]) * chance**self.power * shares
        if not starts.any():
            return np.zeros((3, ORIENTATIONS if volumes else 1, *covered.shape), np.float32)
        starts, decay = starts.reshape(-1, *covered.shape), decay.reshape(covered.shape)
        walks = solve_dense(starts, decay, self.sigma2, orientations=ORIENTATIONS, volumes=volumes)
        return np.array([walks.source, walks.sink, walks.completion / (walks.completion.sum(0) + _HALF_LIT)])

    def _oriented(self, layer: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From chances and courses: the flat indices of the evidence, it thinned, and its planes' shares."""
        chances, courses = layer
        rows, cols = np.nonzero(chances > _FAINTEST)
        chance, course = chances[rows, cols], courses[rows // 2, cols // 2]
        chance = (
            np.minimum(chance, 1) * (chance / maximum_filter(chances, _CREST)[rows, cols]) ** self.thinning
        )
        # A von Mises density. The network's steps of 22.5° shorten a sure course to about 0.95.
        concentration = 0.5 / np.maximum(0.97 - np.abs(course), 0.06)
        doubles = np.arange(PLANES, dtype=np.float32)[:, None] * (2 * np.pi / PLANES)
        shares = np.exp(concentration * (np.cos(doubles + np.angle(course)) - 1))
        return rows * chances.shape[1] + cols, chance, shares / shares.sum(0)
