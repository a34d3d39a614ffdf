"""Read the completed curves from a field: its crests, where no contour is plain to see."""

from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import expit

from ..core.angles import to_steps
from ..core.keypoints import Keypoints
from ..core.tasks import available_threads, thread_map
from ..core.vectors import dot, length, normals, unit
from ..detect.crests import Crests
from ..detect.evidence import CURVE_KINDS, SECTION, ContourEvidence
from ..detect.images import sample
from .bridge import Bridge, curve_length
from .paths import follow_crests

CUES = (
    "field",
    "weakest field",
    "evidence",
    "weakest evidence",
    "sure evidence",
    "spread evidence",
    "support",
    "joins",
    "rivals",
    "bending",
    "shortness",
    "covered",
)
FLOOR = 0.004  # of the field
_LEAST = 0.1  # confidence of a curve that is kept
_CROSSING = 0.1  # the chance of an illusory contour that does so
_FEWEST = 4, 9  # points clear of stronger curves, of one that meets a contour at both ends, and of others
_ACROSS = np.arange(-6, 7, 1.5)  # px beside a curve over which evidence is summed
_SHORT = 8  # px
_BESIDE = np.argwhere(np.ones((3, 3))).reshape(-1, 1, 1, 1, 2) - 1
_BEYOND = np.array([3, 5, 7])  # px past a curve's end, at which it may meet a contour
_REACH, _JOINT = 8, 5  # px from a keypoint within which a curve may start there, and that are then redrawn
_LEAVES = np.cos(np.radians(35))  # between its heading and the way to the curve


def read_curves(field: np.ndarray, evidence: ContourEvidence, coefficients: np.ndarray) -> list[Bridge]:
    """The curves, most confident first. `coefficients` are as in `confidences_of`."""
    curves, kinds, cues = crest_lines(field, evidence)
    confidences = confidences_of(kinds, cues, coefficients)
    kept = np.argsort(-confidences)[: np.sum(confidences >= _LEAST)]
    return [
        Bridge(
            curve,
            float(curve_length(curve)),
            CURVE_KINDS[kinds[index]],
            float(confidences[index]),
            width=1.0,
            cues=dict(zip(CUES, cues[index].tolist(), strict=True)),
        )
        for index, curve in zip(kept, _attached([curves[one] for one in kept], evidence.ends), strict=True)
    ]


def confidences_of(kinds: np.ndarray, cues: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """A logistic model. Its coefficients, of 1 and the `CUES`, have a second row for hidden curves."""
    rows = coefficients[(kinds == CURVE_KINDS.index("hidden")).astype(int)]
    return expit(rows[:, 0] + dot(rows[:, 1:], cues))


def crest_lines(
    field: np.ndarray, evidence: ContourEvidence
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Each stretch of crest of one kind, the index of that kind, and its `CUES`."""
    jobs: list[Any] = [partial(Crests.of, field, FLOOR), partial(_kinds, evidence)]
    crests, kinds = thread_map(lambda job: job(), jobs, available_threads())
    order = np.argsort(-crests.logs.flat[crests.indices], kind="stable")
    seeds, headings = crests.points[order] @ [1j, 1], crests.normals[order] @ [1, -1j]
    points, paths = follow_crests(np.ascontiguousarray(crests.logs), np.log(FLOOR), kinds, seeds, headings)
    lines = np.split(np.c_[points.imag, points.real], paths[:, 0].cumsum())
    kept = np.flatnonzero(paths[:, 0] - paths[:, 4] >= np.where(paths[:, 2:4].all(1), *_FEWEST))
    curves = [_smoothed(lines[index]) for index in kept]
    cues = _cues(curves, paths[kept, 2:], field, evidence) if curves else np.zeros((0, len(CUES)))
    return curves, paths[kept, 1], cues


def _kinds(evidence: ContourEvidence) -> np.ndarray:
    """The index of the kind of a curve through each pixel, or -1 on what is plain to see."""
    seen, illusory, hidden = evidence.chances
    behind = (ndimage.uniform_filter(hidden - illusory - seen, 3) > 0) | evidence.covered
    if seen.any():
        return np.where(ndimage.maximum_filter(evidence.visible, 3), np.int8(-1), 2 * behind.view(np.int8))
    # An illusory contour may cross a visible one, as at the ends of lines.
    return np.where(evidence.visible & (illusory < _CROSSING), np.int8(-1), 1 + behind.view(np.int8))


def _attached(curves: list[np.ndarray], keypoints: Keypoints) -> list[np.ndarray]:
    """The curves, drawn up to the ends that they leave. Crests are bent there by the others that meet."""
    ends = keypoints[keypoints.roles == "end"]
    if not curves or not len(ends):
        return curves
    tree, headings = KDTree(ends.positions), to_steps(ends.angles)
    for _ in range(2):
        curves = [curve[::-1] for curve in curves]
        inner = np.array([curve[min(_REACH, len(curve) // 2)] for curve in curves])
        distances, near = tree.query([curve[0] for curve in curves], 4, distance_upper_bound=_REACH)
        near = near.clip(0, len(ends) - 1)
        cosines = dot(unit(inner[:, None] - ends.positions[near]), headings[near]) * np.isfinite(distances)
        for row in np.flatnonzero(cosines.max(1) > _LEAVES):
            curve, start = curves[row], ends.positions[near[row, cosines[row].argmax()]]
            clear = dot(curve[: len(curve) // 2] - start, unit(inner[row] - start)) >= _JOINT
            first = np.r_[clear, True].argmax()
            steps = max(round(float(length(curve[first] - start))), 1)
            curves[row] = np.r_[np.linspace(start, curve[first], steps, endpoint=False), curve[first:]]
    return curves


def _smoothed(points: np.ndarray) -> np.ndarray:
    for _ in range(2):
        points[1:-1] = (points[:-2] + points[1:-1] + points[2:]) / 3
    return points


def _cues(
    curves: list[np.ndarray], ends: np.ndarray, field: np.ndarray, evidence: ContourEvidence
) -> np.ndarray:
    counts, points = np.array([len(curve) for curve in curves]), np.concatenate(curves)
    firsts, lasts = counts.cumsum() - counts, counts.cumsum() - 1
    ahead, behind = (
        np.clip(np.arange(len(points)) + step, firsts.repeat(counts), lasts.repeat(counts))
        for step in (3, -3)
    )
    tangents, chance = unit(points[ahead] - points[behind]), evidence.chances.sum(0)
    crest, seen = np.sqrt(sample(field, points)), sample(chance, points)
    spread = sample(chance, points + _ACROSS[:, None, None] * normals(tangents)).sum(0) * np.diff(_ACROSS)[0]
    beyond = points[[firsts, lasts]] + _BEYOND[:, None, None, None] * [-tangents[firsts], tangents[lasts]]
    met = sample(np.maximum(chance, evidence.visible), beyond + _BESIDE).max(0)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, firsts) / counts

    def weakest(values: np.ndarray) -> np.ndarray:
        inner = np.clip(np.arange(len(points)), (firsts + 2).repeat(counts), (lasts - 2).repeat(counts))
        return np.minimum.reduceat(values[inner], firsts)

    return np.column_stack(
        [
            mean(crest),
            weakest(crest),
            mean(np.sqrt(seen)),
            weakest(np.sqrt(seen)),
            mean(np.minimum(seen, 1) ** 4),
            mean(np.minimum(spread / SECTION, 1)),
            np.minimum(met.mean(0), 1).min(0),
            ends[:, :2].min(1),
            ends[:, 2] / counts,
            mean(length(tangents[ahead] - tangents[behind])),
            np.exp(-counts / _SHORT),
            mean(sample(evidence.covered.view(np.uint8), points)),
        ]
    )
