"""Scores, calibration and speed of `close_gaps`. docs/gap-model.md gives the method.

``python -m benchmarks.gaps FOLDER ...`` scores it on your own masks instead of on generated ones, and then
how much it learns from two of them. `fitting.trials.real` says what a folder holds.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import measure, morphology

import napari_scf as scf
from fitting import figures, trials
from fitting.trials import Trial
from napari_scf.gaps import learn_from_verdicts, weights
from napari_scf.gaps.learning import Truth
from napari_scf.skeleton.lines import skeletonize

from .measure import fastest, peak_memory

TOLERANCE = 3  # px from the true curve's edge
LONGEST = 45  # px of gap that count towards recall
BINS = (0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 1)
KINDS = ("cut", "few", "zoomed", "natural", "guided", "intact")
SEED = 2024  # not one of those that the weights are fitted with


class Gaps:
    """The stretches of true centre line that a trial's mask lacks, each with a corridor around it."""

    def __init__(self, trial: Trial) -> None:
        skeleton, missing = skeletonize(trial.truth, trial.aspect, 2), np.zeros(trial.mask.shape, np.float32)
        missing[*skeleton.pixels.T] = skeleton.radii * ~trial.mask[*skeleton.pixels.T]
        self.trial, self.length, stretches = trial, len(skeleton), measure.label(missing > 0)
        self.allowed, self.corridors = np.zeros(missing.shape, bool), []
        for number, box in enumerate(ndimage.find_objects(stretches), 1):
            reach = TOLERANCE * trial.zoom + np.median(missing[box][stretches[box] == number])
            window = tuple(
                slice(max(span.start - int(reach) - 1, 0), span.stop + int(reach) + 1) for span in box
            )
            stretch = stretches[window] == number
            shores = trial.mask[window] & ndimage.maximum_filter(stretch, 3)
            corridor = shores | (ndimage.distance_transform_edt(~stretch, trial.aspect) <= reach)
            self.allowed[window] |= corridor
            if max([span.stop - span.start for span in box] * trial.aspect) <= LONGEST * trial.zoom:
                self.corridors.append((window, corridor, shores))

    def open_joins(self, mask: np.ndarray) -> int:
        """How many more joins it would take to connect the shores within each corridor."""
        return sum(
            max(len(np.unique(measure.label(mask[window] & corridor)[shores])) - 1, 0)
            for window, corridor, shores in self.corridors
        )

    def counts(self, repaired: np.ndarray) -> np.ndarray:
        """Joins made and needed, and added pixels that are right and in all."""
        needed, added = self.open_joins(self.trial.mask), repaired & ~self.trial.mask
        right = (self.allowed | self.trial.truth)[added].sum()
        return np.array([needed - self.open_joins(repaired), needed, right, added.sum()])


def scores(counts: np.ndarray) -> tuple[float, float, float]:
    """Recall, precision and F1 from summed `Gaps.counts`."""
    recall, precision = counts[0] / max(counts[1], 1), counts[2] / max(counts[3], 1)
    return recall, precision, 2 * recall * precision / max(recall + precision, 1e-12)


def repair_of(trial: Trial, **options: object) -> scf.Repair:
    return scf.close_gaps(trial.mask, trial.image, spacing=trial.aspect, **options)


def generated(
    planes: int = 2, volumes: int = 1, structures: Iterable[str] = figures.TANGLES
) -> Iterator[Trial]:
    """Trials on generated curves. Those that fade stand for a network's output."""
    for trial in trials.tangles(np.random.default_rng(SEED), planes, volumes, structures):
        faded = "natural" if trial.image is None else "guided"
        yield replace(trial, kind=faded) if trial.kind == "faded" else trial


def report_scores(given: Iterable[Trial]) -> dict[str, list[tuple[float, bool]]]:
    """Print a row of F1 for each set. Returns each bridge's confidence, and whether it is right."""
    totals, verdicts = defaultdict(lambda: defaultdict(int)), defaultdict(list)
    for trial in given:
        if trial.kind not in KINDS:
            continue
        gaps, repair = Gaps(trial), repair_of(trial)
        totals[trial.name][trial.kind] += (
            np.array([len(repair.bridges), gaps.length])
            if trial.kind == "intact"
            else gaps.counts(repair.mask)
        )
        truth = Truth(trial.truth, trial.aspect, trial.tolerance)
        verdicts[trial.name] += [
            (bridge.confidence, verdict == "accepted")
            for bridge, verdict in zip(repair.proposed, truth.verdicts(repair.proposed), strict=True)
        ]
    for name, kinds in totals.items():
        cells = [f"{scores(kinds[kind])[2]:.2f}" if kind in kinds else "" for kind in KINDS[:-1]]
        print(
            f"| {name} |",
            " | ".join(cells),
            f"| {1e4 * kinds['intact'][0] / kinds['intact'][1]:.1f} |",
            flush=True,
        )
    return verdicts


def report_calibration(verdicts: list[tuple[float, bool]]) -> None:
    confidences, right = np.reshape(verdicts, (-1, 2)).T
    counts, hits = (np.histogram(confidences, BINS, weights=counted)[0] for counted in (None, right))
    print("\n| Confidence |", *(f"{low} to {high} |" for low, high in pairwise(BINS)))
    print(
        "| Right (bridges) |",
        *(f"{hit / max(count, 1):.2f} ({count}) |" for hit, count in zip(hits, counts, strict=True)),
    )


def report_learning(given: list[Trial]) -> None:
    """F1 on all but the first two masks, after learning from those two in three ways."""
    taught, others, random = given[:2], [Gaps(trial) for trial in given[2:]], np.random.default_rng(SEED)
    bridges, verdicts = [], []
    for trial in taught:
        bridges += (found := repair_of(trial).proposed)
        verdicts += Truth(trial.truth, trial.aspect).verdicts(found)
    some = random.permutation(len(bridges))[:50]
    learnt = {
        "built in": None,
        "two truths": learn_from_verdicts(bridges, verdicts),
        "50 verdicts": learn_from_verdicts([bridges[row] for row in some], [verdicts[row] for row in some]),
        "10 at random": learn_from_verdicts(
            [bridges[row] for row in some[:10]],
            random.choice(["accepted", "rejected"], len(some[:10])).tolist(),
        ),
    }
    cells = []
    for name, each in learnt.items():
        counts = sum(gaps.counts(repair_of(gaps.trial, weights=each).mask) for gaps in others)
        cells.append(f"{name} {scores(counts)[2]:.3f}")
    print(f"  F1 of {given[0].name}, {given[0].kind}:", ", ".join(cells), flush=True)


def report_speed() -> None:
    """Print time and memory, with the time of a library's function on the same mask for scale."""
    random, plane, space = np.random.default_rng(SEED), np.ones(2), np.array([2.0, 1, 1])

    def cut(truth: np.ndarray, aspect: np.ndarray) -> np.ndarray:
        return trials.cut(truth, skeletonize(truth, aspect).points, aspect, 150, random)

    vessels = trials.faded(
        figures.drawn(figures.trees((575, 575), random, 4), (575, 575), plane), plane, random
    )
    mesh = cut(figures.drawn(figures.streets((1500, 1500), random), (1500, 1500), plane), plane)
    tubes = [(points, 6.0) for points, _ in figures.streets((212, 256, 256), random)]
    capillaries = cut(figures.drawn(tubes, (212, 256, 256), space), space)
    cases = {
        "vessels": (vessels > 0.5, None, plane),
        "vessels, guided": (vessels > 0.5, vessels, plane),
        "mesh": (mesh, None, plane),
        "speckle, 50,000 ends": (random.random((1150, 1150)) < 0.02, None, plane),
        "capillaries": (capillaries, None, space),
        "capillaries, ten times": (np.tile(capillaries, (1, 2, 5)), None, space),
    }
    print("\n| Mask | Shape | Seconds | Times skeletonize, or the distance transform in 3D | Bytes a pixel |")
    for name, (mask, image, aspect) in cases.items():
        work = partial(scf.close_gaps, mask, image, spacing=aspect)
        peer = (
            morphology.skeletonize
            if mask.ndim == 2
            else partial(ndimage.distance_transform_edt, sampling=aspect)
        )
        seconds, other = (fastest(each, int(mask.size < 1e7)) for each in (work, partial(peer, mask)))
        held = peak_memory(work) / mask.size
        print(
            f"| {name} | {mask.shape} | {seconds:.2f} | {seconds / other:.1f} | {held:.0f} |",
            flush=True,
        )


def report() -> None:
    print("| Set |", " | ".join(KINDS[:-1]), "| strays |")
    report_calibration(sum(report_scores(generated()).values(), []))
    report_speed()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--left-out", type=Path, help="use the weights that fitting.gaps --leave-out wrote there"
    )
    options, verdicts = parser.parse_args(), []
    if not options.folders:
        return report()
    print("| Set |", " | ".join(KINDS[:-1]), "| strays |")
    for folder in map(Path.resolve, options.folders):
        if options.left_out:
            weights.BUILT_IN = options.left_out / f"{folder.name}.npz"
        given = list(trials.from_folder(folder, np.random.default_rng(SEED)))
        verdicts += report_scores(given)[folder.name]
        if len(natural := [trial for trial in given if trial.kind == "natural"]) > 2:
            report_learning(natural)
    return report_calibration(verdicts)


if __name__ == "__main__":
    main()
