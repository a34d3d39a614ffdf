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
from scipy.spatial import KDTree
from scipy.special import logit
from sklearn.neural_network import MLPClassifier

from napari_scf.core.tasks import ignore_progress
from napari_scf.evidence.grid import within
from napari_scf.evidence.pictures import Picture
from napari_scf.gaps import weights
from napari_scf.gaps.candidates import Candidates
from napari_scf.gaps.cues import Cues
from napari_scf.gaps.curves import Curves
from napari_scf.gaps.learning import TOLERANCE, Truth
from napari_scf.gaps.options import Options
from napari_scf.gaps.search import link
from napari_scf.gaps.sight import Sight
from napari_scf.io.masks import CERTAINTY

from .drawings import drawings
from .scenes import Look, Stage, make_scene, micrograph
from .shapes import Figure, arbor, figure, log_uniform

COUNTS = {
    "planes": 900,
    "volumes": 130,
    "drawings": 1950,
    "cut volumes": 240,
    "specks": 120,
    "stains": 300,
    "arbors": 200,
}
TASKS = {
    "cut": 0.42,
    "faded": 0.19,
    "thresholded": 0.05,
    "map": 0.13,
    "both": 0.03,
    "picture": 0.16,
    "empty": 0.02,
}
CROWDING = {"faded": 0.2, "thresholded": 0.5, "map": 0.5}  # Most false alarms stay below a threshold.
MOST_ROWS = 1500  # from one scene
HARM = 0.6  # A wrong bridge counts as this power of what it paints astray, over what a right one paints.
BRANCH = 0.35  # A right branch counts for this, because it joins nothing.
CUSP = 70  # px; a short bridge between two tips may cut off so much of a sharp point
NOISE, SHARED_NOISE = 0.2, 0.4  # deviations that are added to each cue, and to those of the whole mask
MEMBERS, LAYERS, DRAWS = 6, (96, 48), 150_000  # perceptrons, their widths, and the rows in an epoch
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

    def verdicts(self, found: Candidates) -> np.ndarray:
        """Whether each path follows a missing curve, the share that strays, and whether it roughly does."""
        true, covers = self.truth.skeleton, self.curves.bitmap.covers
        paths, cusps = found.paths, (found.tips >= 0).all(axis=1) & (found.gaps < 5 * self.curves.scale)
        missing, added = np.flatnonzero(~covers(true.points)), ~covers(paths)
        away, nearest = KDTree(true.points[missing]).query(paths)
        useful = away <= np.append(true.widths[missing], 0)[nearest] / 2 + self.truth.tolerance
        strays = (added & ~useful).sum(axis=1) / np.maximum(added.sum(axis=1), 1)
        right = self.truth.holds(paths, CUSP * cusps) & (strays <= 0.3)
        roughly = self.truth.holds(paths, found.gaps / 2, 0.4) & (found.nodes[:, 1] >= 0)
        return np.column_stack([right, strays, roughly])


def segmented(rng: Generator, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """A mask with a real network's faults, and as its image nothing, the network's output or the picture."""
    seen = Picture.of(picture, np.ones(picture.ndim), dark=False)
    if rng.random() < 0.3:
        return seen.certainty() > CERTAINTY, picture
    window = seen.grid.window(seen.grid.whole)
    chances = seen.grid.write(seen.see(window).body[within(seen.grid.whole, window)])
    return chances > rng.uniform(0.4, 0.7), (None, None, chances)[rng.integers(3)]


def stain_lesson(rng: Generator) -> Lesson:
    dimensions, size = (2, 300) if rng.random() < 0.25 else (3, 88)
    shape = figure(rng, dimensions, 1.1 * size)
    return stained(rng, shape, size, rng.uniform(0.6, 1.2)) or stain_lesson(rng)


def arbor_lesson(rng: Generator) -> Lesson:
    """A whole tree, cut or stained. None of its pieces has a way in from outside the image."""
    dimensions, size = (2, 400) if rng.random() < 0.35 else (3, 136)
    shape = figure(rng, dimensions, 0.9 * size, arbor)
    if rng.random() < 0.35:
        return stained(rng, shape, size, 1) or arbor_lesson(rng)
    look = Look(False, rng.choice([0.03, 0.1, 0.3]))
    scene = make_scene(rng, shape, (size,) * dimensions, "cut", look)
    return Lesson.of(scene.body > 0.5, scene.mask > 0.5, None, None, np.ones(dimensions), TOLERANCE)


def stained(rng: Generator, shape: Figure, size: int, magnify: float) -> Lesson | None:
    """A micrograph under a plain threshold, which keeps only the brighter parts of the curves."""
    dimensions = shape.points.shape[1]
    thickness = rng.choice([1, 2, 3, 3, 4, 5]) if dimensions == 3 else 1
    stage = Stage(rng, shape, (size,) * dimensions, magnify, Look())
    if (stage.whole[1][::thickness] < 1).sum() < size:
        return None
    image, aspect = micrograph(stage, thickness), np.r_[thickness, np.ones(dimensions - 1)]
    ground = np.median(image)
    level = max(rng.uniform(0.25, 0.6), ground + rng.uniform(6, 8) * np.median(np.abs(image - ground)))
    guide = image if rng.random() < 0.45 else None
    return Lesson.of(stage.whole[0] > 0, image > level, guide, None, aspect, TOLERANCE + (thickness - 1) / 2)


def scene_lesson(rng: Generator, dimensions: int, cut: bool = False) -> Lesson:
    """A scene like those that the networks learn from, but larger, and as a user would have it."""
    size, task = {2: 352, 3: 88}[dimensions], rng.choice(list(TASKS), p=list(TASKS.values()))
    crowding = rng.choice([0.8, 0.3, 0.15, 0.08, 0.04]) if task == "cut" else CROWDING.get(task, 1)
    if cut:  # Few long gaps fit in a volume, so those get scenes of their own.
        size, task, crowding = 100, "cut", rng.choice([0.15, 0.5, 1, 2])
    look = Look(False, crowding, rng.choice([1, 1, rng.uniform(1, 1.8)]))
    scene = make_scene(rng, figure(rng, dimensions, 1.1 * size), (size,) * dimensions, task, look)
    truth, mask, image, hidden = scene.body > 0.5, scene.mask, scene.picture, ~scene.known
    if dimensions == 2 and rng.random() < 0.06:
        hidden = np.abs((np.indices(truth.shape).T - size / 2) @ rng.normal(0, 0.7, 2)) < log_uniform(
            rng, 5, 40
        )
    if mask is None:
        mask, image = segmented(rng, image)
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
    elif kind == "stains":
        yield from (stain_lesson(rng) for _ in range(count))
    elif kind == "arbors":
        yield from (arbor_lesson(rng) for _ in range(count))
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
    """The cues' names, and the candidates of a search that mostly chooses rightly, with their verdicts."""
    rows, verdicts, names = [], [], []

    def teacher(found: Candidates, cues: Cues) -> np.ndarray:
        names[:] = cues
        rows.append(weights.table(cues, tuple(cues)))
        verdicts.append(lesson.verdicts(found))
        return plain_odds(found, cues) + np.where(verdicts[-1][:, 0], 1.5, -1.5)

    options = Options.checked(
        len(lesson.curves.bitmap.shape), None, lesson.curves.bitmap.aspect, "network", None, "keep"
    )
    link(lesson.curves, lesson.sight, options, teacher, ignore_progress)
    # A candidate that is passed over comes up in each pass. It counts once.
    table = np.vstack(rows)
    own = [names.index(name) for name in ("evidence", "log length", "winding", "same piece")]
    kept = np.random.default_rng(0).permutation(np.unique(table[:, own], axis=0, return_index=True)[1])[
        :MOST_ROWS
    ]
    return tuple(names), table[kept], np.vstack(verdicts)[kept]


def counts_of(names: tuple[str, ...], table: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """How much each of a lesson's candidates counts as a wrong one, and as a right one.

    One that joins the right places by a somewhat wrong course counts as both.
    """
    cues, (right, strays, roughly) = dict(zip(names, table.T, strict=True)), verdicts.T
    areas = np.exp(cues["log length"] + cues["near width"] / 2)
    usual = areas[right > 0].mean() if right.any() else areas
    harms = np.clip(areas * np.maximum(strays, 0.3) / usual, 0.1, 8) ** HARM
    gains = np.maximum(right * np.where(cues["free"], BRANCH, 1), roughly * (1 - strays))
    # A plain drawing has few candidates, but a wrong bridge in it is plain to see. Volumes are scarce.
    share = (1 + cues["volume"]) / (len(table) + 5) ** 0.6
    return np.column_stack([(1 - right) * harms, gains]) * share[:, None]


def fit(table: np.ndarray, counts: np.ndarray, shared: np.ndarray, epochs: int) -> list:
    """The layers of `weights.read_judge`."""
    mean, sd, members, rng = table.mean(axis=0), table.std(axis=0) + 0.05, [], np.random.default_rng(0)
    # Cues of the whole mask would let it learn each scene by heart, so those get noise.
    scaled, noise = (table - mean) / sd, np.float32(NOISE + SHARED_NOISE * shared)
    for seed in range(MEMBERS):
        model = MLPClassifier(LAYERS, alpha=0.03, batch_size=512, learning_rate_init=5e-3, random_state=seed)
        for epoch in range(epochs):
            drawn = rng.choice(counts.size, min(DRAWS, len(table)), p=counts.ravel() / counts.sum())
            rows, right = np.divmod(drawn, 2)
            jitter = noise * rng.standard_normal((len(rows), len(noise)), np.float32)
            model.partial_fit(scaled[rows] + jitter, right > 0, classes=[False, True])
            model._optimizer.learning_rate_init = 5e-3 * (1 - (epoch + 1) / epochs)
        layers = [np.vstack(layer) for layer in zip(model.coefs_, model.intercepts_, strict=True)]
        layers[0][:-1] /= sd[:, None]
        layers[0][-1] -= mean @ layers[0][:-1]
        members.append(layers)
    return [np.float32(layer) for layer in zip(*members, strict=True)]


def write_judge(path: Path, given: Iterable[Examples], epochs: int = 32) -> None:
    """Fit on nine lessons in ten, and print the loss on the others."""
    names, tables, verdicts = zip(*given, strict=True)
    held = np.concatenate([np.full(len(one), number % 10 == 0) for number, one in enumerate(tables)])
    table = np.vstack(tables)
    counts = np.concatenate(list(map(counts_of, names, tables, verdicts)), dtype=float)
    shared = np.all([(one == one[:1]).all(axis=0) for one in tables], axis=0)
    shared &= ~np.isin(names[0], ["guided", "volume"])
    layers = {
        f"layer {depth}": layer
        for depth, layer in enumerate(fit(table[~held], counts[~held], shared, epochs))
    }
    commit = subprocess.getoutput("git log -1 --format=%h")
    np.savez_compressed(path, cues=names[0], made=f"python -m fitting.judge, at {commit}", **layers)
    cues = dict(zip(names[0], table[held].T, strict=True))
    for name, odds in ("evidence alone", plain_odds(None, cues)), ("judge", weights.perceptrons(path, cues)):
        loss = np.average(np.logaddexp(0, np.outer(odds, [1, -1])), weights=counts[held])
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
