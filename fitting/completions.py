"""Fit the walk of `complete` and its curves' confidence on generated scenes: python -m fitting.completions.

It writes contours/fitted.json, and scores it on other scenes, with the walk and without.
"""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import expit

from napari_scf.contours.picture import FITTED
from napari_scf.contours.reading import CUES, confidences_of, crest_lines
from napari_scf.contours.spans import spanned
from napari_scf.contours.walk import Walk
from napari_scf.core.tasks import ignore_progress
from napari_scf.detect.contours import see_contours
from napari_scf.detect.evidence import CURVE_KINDS, ContourEvidence

from . import surfaces
from .canvas import THIN, VISIBLE

SCENES = {  # the kinds of scene for each kind of picture, and how many
    "edges": ([surfaces.photograph] * 3 + [surfaces.occlusions, surfaces.broken_lines], 100),
    "ridges": ([surfaces.micrograph] * 2 + [surfaces.broken_lines], 75),
    "inducers": ([kind for kind, share in surfaces.KINDS.items() for _ in range(round(50 * share))], 160),
}
FIRST = Walk(sigma2=0.008, tau=20, in_view=2, absorption=0.2, power=1.6, thinning=1)
FACTORS = {
    "in_view": 2,
    "tau": 2,
    "sigma2": 2,
    "absorption": 2,
    "power": 1.25,
    "thinning": 2,
}  # the steps of the search
BASELINE = Path(__file__).with_name("baseline.json")  # the same for `without_walk`
AGAINST = ("rivals", "bending", "shortness")  # the cues that lower a confidence
GIVEN = 0.4  # the chance that occluders are given as `hidden`, if the scene does not say
GAIN = 0.01  # in F1, below which a step of the search may be luck
AWAY = -999, -999
NEAR = 3.5  # px from a true contour
ALONG = np.cos(2 * np.radians(35))  # of twice the angle to it


@dataclass(frozen=True)
class Case:
    """What the networks see of a scene, every contour in it, and the unseen points that should be found."""

    evidence: ContourEvidence
    contours: KDTree
    strengths: np.ndarray
    reaches: np.ndarray
    tangents: np.ndarray
    wanted: np.ndarray

    def truth(self, curve: np.ndarray) -> float:
        """The mean strength of the contours that a curve follows. To cross one does not count."""
        distances, nearest = self.contours.query(curve, 8)
        nearest = nearest.clip(0, len(self.tangents) - 1)
        turns = np.angle(np.gradient(curve @ [1j, 1])[:, None] * self.tangents[nearest].conj())
        return (
            (self.strengths[nearest] * (distances <= self.reaches[nearest]) * (np.cos(2 * turns) > ALONG))
            .max(1)
            .mean()
        )


def cases(kind: str, seed: int, count: int | None = None) -> list[Case]:
    makers, rng, found = SCENES[kind][0], np.random.default_rng([2, seed]), []
    while len(found) < (count or SCENES[kind][1]):
        scene = surfaces.make_scene(rng, makers[rng.integers(len(makers))])
        noise = rng.normal(0, rng.choice([0, 0.01, 0.03]), scene.known.shape)[..., None]
        hidden, truth = ~scene.known | (scene.cover > 0.5) & (rng.random() < GIVEN), scene.contours
        hidden = hidden if hidden.any() else None
        evidence = see_contours(scene.picture + noise, kind, None, "auto", hidden, ignore_progress)
        points, thin = np.c_[truth.points.imag, truth.points.real], np.abs(truth.widths) < THIN
        real = truth.widths < 0 if kind == "ridges" else thin == (truth.widths < 0)
        strengths = truth.strengths * (truth.kinds != VISIBLE) if kind == "inducers" else np.ones(len(points))
        real &= strengths > 0
        wanted = (
            real & (truth.kinds != VISIBLE) & (truth.strengths > 0.5) & (np.abs(points - 127.5).max(1) < 128)
        )
        reaches = NEAR + np.maximum(-truth.widths[real], 0) / 2
        case = Case(
            evidence,
            KDTree(np.r_[points[real], [AWAY]]),
            np.r_[strengths[real], 0],
            np.r_[reaches, 0],
            np.r_[truth.tangents[real], 0],
            points[wanted],
        )
        # Where a streaked ground is taken for the lines, a user would not go on to complete them.
        if (
            kind != "ridges"
            or np.mean(case.contours.query(np.r_[np.argwhere(evidence.visible), [AWAY]])[0] < 2 * NEAR) > 0.75
        ):
            found.append(case)
    return found


def without_walk(evidence: ContourEvidence) -> np.ndarray:
    """The plain baseline: the evidence itself, in place of the field."""
    return evidence.chances.sum(0).clip(0, 1) ** 2


def logistic(cues: np.ndarray, right: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The coefficients of 1 and the cues. A curve is right if most of it is. A long one counts more."""
    right = np.interp(right, [0.1, 0.6], [0, 1])
    counts, terms = np.minimum(lengths, 60) / 20, np.c_[np.ones(len(cues)), cues]

    def loss(odds: np.ndarray) -> tuple[float, np.ndarray]:
        logits, slopes = terms @ odds, np.r_[0, odds[1:]]
        errors = np.logaddexp(0, logits) - right * logits
        return counts @ errors + slopes @ slopes / 2, (counts * (expit(logits) - right)) @ terms + slopes

    # The cues overlap, so a free fit would let some of them count the wrong way.
    bounds = [(None, None)] + [(None, 0) if name in AGAINST else (0, None) for name in CUES]
    return minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x


def scored(found: list[Case], walk: Walk | None, odds: np.ndarray | None = None) -> tuple[float, np.ndarray]:
    """F1 of the curves of confidence 0.5 or more, and the coefficients, which are fitted if not given."""
    seen = [spanned(case.evidence) if walk else case.evidence for case in found]
    read = [crest_lines(walk.fields(one).completion[0] if walk else without_walk(one), one) for one in seen]
    kinds, cues = (np.concatenate([one[part] for one in read]) for part in (1, 2))
    lengths, right = np.transpose(
        [(len(curve), case.truth(curve)) for case, one in zip(found, read, strict=True) for curve in one[0]]
    )
    if odds is None:
        hidden = kinds == CURVE_KINDS.index("hidden")
        odds = np.array([logistic(cues[some], right[some], lengths[some]) for some in (~hidden, hidden)])
    sure = confidences_of(kinds, cues, odds) >= 0.5
    reached, each = [], iter(sure)
    for case, (curves, _, _) in zip(found, read, strict=True):
        drawn = np.concatenate([[AWAY], *(curve for curve in curves if next(each))])
        if len(case.wanted):  # Each scene counts alike, so that long gratings do not decide.
            reached.append(np.mean(KDTree(drawn).query(case.wanted)[0] <= NEAR))
    recall, precision = np.mean(reached), (right * lengths)[sure].sum() / max(lengths[sure].sum(), 1)
    return float(2 * recall * precision / (recall + precision + 1e-9)), odds


def search(found: list[Case], walk: Walk, names: list[str]) -> tuple[Walk, np.ndarray]:
    """Change one parameter at a time, for as long as the score rises."""
    best, odds = scored(found, walk)
    for name in names:
        # The decay in view stays as it is when τ changes.
        together = [name, "in_view"] if name == "tau" and "in_view" in names else [name]
        for factor in FACTORS[name], 1 / FACTORS[name]:
            before = walk
            while True:
                other = replace(walk, **{one: getattr(walk, one) * factor for one in together})
                if (trial := scored(found, other))[0] <= best + GAIN:
                    break
                walk, (best, odds) = other, trial
            if walk != before:
                break
    return walk, odds


def main() -> None:
    fitted, baseline = {}, {}
    for kind in SCENES:
        training, testing = cases(kind, 0), cases(kind, 1, SCENES[kind][1] // 2)
        # An illusory contour is never in view, so only the other kinds have a decay for that.
        walk = replace(FIRST, in_view=1) if kind == "inducers" else FIRST
        walk, odds = search(training, walk, list(FACTORS)[kind == "inducers" :])
        fitted[kind] = {"walk": asdict(walk), "odds": odds.round(3).tolist()}
        bare = scored(training, None)[1]
        baseline[kind] = fitted[kind] | {"odds": bare.round(3).tolist()}
        ours, plain = scored(testing, walk, odds)[0], scored(testing, None, bare)[0]
        print(f"{kind}: F1 {ours:.3f} with the walk, and {plain:.3f} without. {walk}", flush=True)
    for path, numbers in (FITTED, fitted), (BASELINE, baseline):
        path.write_text(json.dumps(numbers) + "\n")


if __name__ == "__main__":
    main()
