"""Fit the judge that gives each bridge its confidence, on generated scenes: python -m fitting.judge

Run it again whenever a network or the candidates change. It takes about ten minutes on one core.
"""

import argparse
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, maximum_filter1d
from scipy.optimize import brentq
from scipy.spatial import KDTree
from scipy.special import expit, logit
from sklearn.neural_network import MLPClassifier

from napari_scf.core.tasks import ignore_progress
from napari_scf.core.vectors import length
from napari_scf.evidence.pictures import Picture
from napari_scf.gaps import weights
from napari_scf.gaps.candidates import Candidates
from napari_scf.gaps.cues import Cues
from napari_scf.gaps.curves import Curves
from napari_scf.gaps.learning import TOLERANCE, Truth, verdict_counts
from napari_scf.gaps.options import Options
from napari_scf.gaps.search import link
from napari_scf.gaps.sight import Sight
from napari_scf.io.masks import CERTAINTY

from .drawings import drawings
from .scenes import Look, make_scene
from .shapes import figure, log_uniform

COUNTS = {"planes": 1100, "volumes": 300, "drawings": 2600, "cut volumes": 380, "specks": 200}
TASKS = {
    "cut": 0.44,
    "faded": 0.18,
    "thresholded": 0.1,
    "map": 0.12,
    "both": 0.04,
    "picture": 0.08,
    "empty": 0.04,
}
CROWDING = {"faded": 0.3, "thresholded": 0.5, "map": 1}  # Most false alarms stay below a threshold.
MOST_ROWS = 150  # from one scene, so that a crowded one does not outvote the others
CUSP = 70  # px; a short bridge between two tips may cut off so much of a sharp point
SHARED_NOISE = 0.4  # deviations
MEMBERS, LAYERS = 4, (48, 32)
Examples = tuple[tuple[str, ...], np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Lesson:
    """A broken mask as the search sees it, and its truth, which has square pixels."""

    curves: Curves
    sight: Sight
    truth: Truth

    @classmethod
    def of(cls, truth, mask, image, hidden, aspect, tolerance) -> "Lesson":
        curves = Curves.of(mask if hidden is None else mask & ~hidden, aspect)
        return cls(
            curves, Sight.of(curves, image, hidden, ignore_progress), Truth(truth, aspect**0, tolerance)
        )

    def are_right(self, found: Candidates) -> np.ndarray:
        """Whether each path follows a true curve, along a stretch that the mask lacks."""
        true, covers = self.truth.skeleton, self.curves.bitmap.covers
        paths, cusps = (
            found.paths,
            (found.tips >= 0).all(axis=1) & (length(found.chords) < 3 * self.curves.scale),
        )
        missing, added = np.flatnonzero(~covers(true.points)), ~covers(paths)
        away, nearest = KDTree(true.points[missing]).query(paths)
        useful = added & (away <= np.append(true.widths[missing], 0)[nearest] / 2 + self.truth.tolerance)
        return self.truth.holds(paths, CUSP * cusps) & (useful.sum(axis=1) >= 0.7 * added.sum(axis=1))


def scene_lesson(rng: Generator, dimensions: int, cut: bool = False) -> Lesson:
    """A scene like those that the networks learn from, but larger, and as a user would have it."""
    size, task = {2: 352, 3: 88}[dimensions], rng.choice(list(TASKS), p=list(TASKS.values()))
    look = Look(
        False,
        rng.choice([0.8, 0.3, 0.15, 0.08, 0.04]) * (dimensions - 1)
        if task == "cut"
        else CROWDING.get(task, 1),
    )
    if cut:  # Few long gaps fit in a volume, so those get scenes of their own.
        size, task, look = 100, "cut", Look(False, rng.choice([0.3, 1, 2]))
    scene = make_scene(rng, figure(rng, dimensions, 1.1 * size), (size,) * dimensions, task, look)
    truth, mask, image, hidden = scene.body > 0.5, scene.mask, scene.picture, ~scene.known
    if dimensions == 2 and rng.random() < 0.06:
        hidden = np.abs((np.indices(truth.shape).T - size / 2) @ rng.normal(0, 0.7, 2)) < log_uniform(
            rng, 5, 40
        )
    if mask is None:
        mask = Picture.of(image, np.ones(dimensions), dark=False).certainty() > CERTAINTY
    mask, aspect = mask > 0.5, np.ones(dimensions)
    if dimensions == 3 and rng.random() < 0.5:
        aspect[0] = thickness = rng.choice([2, 3, 3, 5])
        mask = maximum_filter1d(mask, thickness | 1, 0)[::thickness]
        image, hidden = None if image is None else image[::thickness], hidden[::thickness]
    return Lesson.of(
        truth, mask, image, hidden if hidden.any() else None, aspect, TOLERANCE + (aspect[0] - 1) / 2
    )


def lessons(kind: str, count: int) -> Iterator[Lesson]:
    """So many of one of the kinds in `COUNTS`."""
    rng = np.random.default_rng([7, list(COUNTS).index(kind)])
    if kind == "drawings":
        for trial in drawings(rng, count):
            yield Lesson.of(trial.truth, trial.mask, trial.image, None, trial.aspect, trial.tolerance)
    elif kind == "specks":
        for shape in [(200, 200), (200, 200), (200, 200), (40, 48, 48)] * (count // 4):
            noise = gaussian_filter(rng.normal(size=shape), rng.choice([0, rng.uniform(0.5, 2.5)]))
            mask = noise > np.quantile(noise, 1 - log_uniform(rng, 0.001, 0.1))
            yield Lesson.of(mask < 0, mask, None, None, np.ones(len(shape)), TOLERANCE)
    else:
        yield from (
            scene_lesson(rng, 2 if kind == "planes" else 3, kind == "cut volumes") for _ in range(count)
        )


def plain_odds(found: Candidates, cues: Cues) -> np.ndarray:
    """The baseline: the mean evidence along a path."""
    return logit(np.clip(cues["evidence"], 0.01, 0.99))


def examples(lesson: Lesson) -> Examples:
    """The names of the cues, and the candidates of a search that chooses rightly, with their verdicts."""
    rows, verdicts, names = [], [], []
    most = MOST_ROWS * (len(lesson.curves.bitmap.shape) - 1) ** 2  # In a volume, few candidates are right.

    def teacher(found: Candidates, cues: Cues) -> np.ndarray:
        names[:], right = cues, lesson.are_right(found)
        rows.append(weights.table(cues, tuple(cues)))
        verdicts.append(right)
        return plain_odds(found, cues) + np.where(right, 3, -20)

    options = Options.checked(
        len(lesson.curves.bitmap.shape), None, lesson.curves.bitmap.aspect, "network", None, "keep"
    )
    link(lesson.curves, lesson.sight, options, teacher, ignore_progress)
    # A candidate that is passed over comes up in each pass. It counts once.
    table, right = np.vstack(rows), np.concatenate(verdicts)
    own = [names.index(name) for name in ("evidence", "log length", "winding")]
    kept = np.random.default_rng(0).permutation(np.unique(table[:, own], axis=0, return_index=True)[1])[:most]
    return tuple(names), table[kept], right[kept]


def fit(
    table: np.ndarray, right: np.ndarray, counts: np.ndarray, shared: np.ndarray, epochs: int = 25
) -> list[np.ndarray]:
    """The layers of `weights.read_judge`."""
    mean, sd, members = table.mean(axis=0), table.std(axis=0) + 0.05, []
    # Cues of the whole mask would let it learn each scene by heart, so those get noise.
    scaled, noise, rng = (table - mean) / sd, 0.1 + SHARED_NOISE * shared, np.random.default_rng(0)
    for seed in range(MEMBERS):
        model = MLPClassifier(LAYERS, alpha=0.03, batch_size=256, random_state=seed)
        for epoch in range(epochs):
            model.partial_fit(
                scaled + noise * rng.normal(size=scaled.shape),
                right,
                sample_weight=counts,
                classes=[False, True],
            )
            model._optimizer.learning_rate_init = 3e-3 * (1 - (epoch + 1) / epochs)
        layers = [np.vstack(layer) for layer in zip(model.coefs_, model.intercepts_, strict=True)]
        # The counts only rank short bridges before long ones. On the whole, confidences stay calibrated.
        odds = logit(model.predict_proba(scaled)[:, 1])
        open_ = np.abs(odds) < 3
        layers[-1][-1] += brentq(lambda shift: (expit(odds + shift) - right)[open_].sum(), -5, 5)  # noqa: B023
        layers[0][:-1] /= sd[:, None]
        layers[0][-1] -= mean @ layers[0][:-1]
        members.append(layers)
    return [np.float32(layer) for layer in zip(*members, strict=True)]


def write_judge(path: Path, given: Iterable[Examples], epochs: int = 25) -> None:
    """Fit on nine lessons in ten, and print the loss on the others."""
    names, tables, verdicts = zip(*given, strict=True)
    held = np.concatenate([np.full(len(right), number % 10 == 0) for number, right in enumerate(verdicts)])
    table, right = np.vstack(tables), np.concatenate(verdicts)
    lengths = (one[:, names[0].index("log length")] for one in tables)
    # A plain drawing has few candidates, but a wrong bridge in it is plain to see.
    counts = np.concatenate(
        [one * (MOST_ROWS / (len(one) + 5)) ** 0.5 for one in map(verdict_counts, verdicts, lengths)]
    )
    shared = np.all([(one == one[:1]).all(axis=0) for one in tables], axis=0)
    shared &= ~np.isin(names[0], ["guided", "volume"])
    layers = {
        f"layer {depth}": layer
        for depth, layer in enumerate(fit(table[~held], right[~held], counts[~held], shared, epochs))
    }
    commit = subprocess.getoutput("git log -1 --format=%h")
    np.savez_compressed(path, cues=names[0], made=f"python -m fitting.judge, at {commit}", **layers)
    cues = dict(zip(names[0], table[held].T, strict=True))
    for name, odds in ("evidence alone", plain_odds(None, cues)), ("judge", weights.perceptrons(path, cues)):
        loss = -np.log(expit(np.where(right[held], odds, -odds))).mean()
        print(f"{name}: a loss of {loss:.3f} on {held.sum()} of {len(held)} candidates")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--share", type=float, default=1, help="Of the usual number of scenes, to try an idea."
    )
    share = parser.parse_args().share
    given = (lesson for kind, count in COUNTS.items() for lesson in lessons(kind, int(share * count)))
    write_judge(weights.JUDGE, map(examples, given))


if __name__ == "__main__":
    main()
