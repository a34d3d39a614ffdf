"""Scores, calibration and speed of `close_gaps`. docs/gap-model.md gives the method.

``python -m benchmarks.gaps FOLDER ...`` scores it on your own masks instead of on generated ones, and then
how much it learns from two of them. `trials.real` says what a folder holds.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage
from skimage import filters, io, measure, morphology

import napari_scf as scf
from fitting.drawings import Trial
from fitting.judge import plain_odds
from napari_scf.core.tasks import ignore_progress
from napari_scf.core.vectors import length
from napari_scf.detect.images import to_grey
from napari_scf.gaps import candidates, draw_bridges, learn_from_verdicts, search
from napari_scf.gaps.curves import Curves
from napari_scf.gaps.learning import Truth
from napari_scf.gaps.options import MIN_CONFIDENCE, Options
from napari_scf.gaps.sight import Sight
from napari_scf.skeleton.lines import skeletonize

from . import trials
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
    planes: int = 2, volumes: int = 1, structures: Iterable[str] = trials.TANGLES
) -> Iterator[Trial]:
    """Trials on generated curves. Those that fade stand for a network's output."""
    for trial in trials.tangles(np.random.default_rng(SEED), planes, volumes, structures):
        faded = "natural" if trial.image is None else "guided"
        yield replace(trial, kind=faded) if trial.kind == "faded" else trial


def _without(*sources: str):
    """Patches that empty some of the sources of candidates."""

    def emptied(source):
        return lambda *given: source(*given)[:0]

    return patch.multiple(candidates, **{name: emptied(getattr(candidates, name)) for name in sources})


def facing_odds(found: candidates.Candidates, cues: dict) -> np.ndarray:
    """The plain baseline: each tip with the nearest one that faces it, within about 45°."""
    facing = cues["walked"] & cues["to tip"] & (cues["facing"] > 0.7)
    return np.where(facing, 10 / (1 + length(found.chords)), -9)


STAGES = {
    "Everything": nullcontext,
    "No paths through the evidence": partial(_without, "_through_evidence"),
    "No paths of the walk": partial(_without, "_between_tips", "_ahead_of_tips"),
    "No straight links": partial(_without, "_to_nearest_pieces"),
    "No judge: the mean evidence": lambda: patch.object(search, "built_in_odds", plain_odds),
    "One pass: no forks": lambda: patch.object(search, "PASSES", (MIN_CONFIDENCE,)),
    "Nearest facing tip": lambda: patch.object(search, "built_in_odds", facing_odds),
}


def proposals(trial: Trial, stages: Iterable[str]) -> Iterator[list[scf.Bridge]]:
    """What `close_gaps` proposes in each of the `STAGES`. The network runs once."""
    curves = Curves.of(trial.mask, trial.aspect)
    sight = Sight.of(curves, trial.image, None, ignore_progress)
    options = Options.checked(trial.mask.ndim, None, trial.aspect, "auto", None, "keep")
    for stage in stages:
        with STAGES[stage]():
            proposal = search.link(curves, sight, options, search.built_in_odds, ignore_progress)
        yield proposal.bridges


def report_scores(given: Iterable[Trial], stages: Iterable[str] = ("Everything",)) -> None:
    """Print a row of F1 for each set, their means for each of the stages, and the calibration."""
    totals, verdicts = defaultdict(int), []
    for trial in given:
        if trial.kind not in KINDS:
            continue
        gaps = Gaps(trial)
        for stage, proposed in zip(stages, proposals(trial, stages), strict=True):
            bridges = [bridge for bridge in proposed if bridge.confidence >= MIN_CONFIDENCE]
            totals[stage, trial.kind, trial.name, trial.mask.ndim] += (
                np.array([len(bridges), gaps.length])
                if trial.kind == "intact"
                else gaps.counts(draw_bridges(trial.mask, bridges, spacing=trial.aspect))
            )
            if stage == "Everything":
                said = Truth(trial.truth, trial.aspect, trial.tolerance).verdicts(proposed)
                verdicts += [
                    (one.confidence, word == "accepted") for one, word in zip(proposed, said, strict=True)
                ]
    rows = defaultdict(lambda: defaultdict(list))
    for (stage, kind, name, dimensions), counts in totals.items():
        figure = 1e4 * counts[0] / counts[1] if kind == "intact" else scores(counts)[2]
        for row in [f"{stage}, {dimensions}D"] + [name] * (stage == "Everything"):
            rows[row][kind].append(figure)
    print("| Set |", " | ".join(KINDS[:-1]), "| strays |")
    for name, row in rows.items():
        print(
            f"| {name} |",
            " | ".join(f"{np.mean(row[kind]):.2f}" if kind in row else "" for kind in KINDS),
            "|",
        )
    report_calibration(verdicts)


def report_pictures(folder: Path) -> None:
    """Centre-line F1 and relative length from the raw pictures in ``images/``, beside Sato's filter."""
    rows = defaultdict(list)
    for file in sorted(folder.glob("images/*")):
        picture, truth = io.imread(file), io.imread(folder / "masks" / f"{file.stem}.png") > 0
        ridges = filters.sato(to_grey(picture), sigmas=[1, 2, 3])
        ours = scf.close_gaps(scf.to_mask(picture, ridges=True).pixels, picture).mask
        for name, mask in ("ours", ours), ("Sato", ridges > filters.threshold_otsu(ridges)):
            found = scf.compare(mask, truth)
            rows[name].append(
                (found.recall, found.precision, *(scf.measure(one).length for one in (mask, truth)))
            )
    for name, row in rows.items():
        recall, precision, span, true = np.nanmean(row, axis=0)
        f1 = 2 / (1 / recall + 1 / precision)
        print(f"  {folder.name}, raw, {name}: F1 {f1:.2f}, length {span / true:.2f}")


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
        trials.drawn(trials.trees((575, 575), random, 4), (575, 575), plane), plane, random
    )
    mesh = cut(trials.drawn(trials.streets((1500, 1500), random), (1500, 1500), plane), plane)
    tubes = [(points, 6.0) for points, _ in trials.streets((212, 256, 256), random)]
    capillaries = cut(trials.drawn(tubes, (212, 256, 256), space), space)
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
    report_scores(generated())
    report_speed()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    if not (folders := [folder.resolve() for folder in parser.parse_args().folders]):
        return report()
    report_scores(
        (trial for one in folders for trial in trials.from_folder(one, np.random.default_rng(SEED))), STAGES
    )
    for folder in folders:
        report_pictures(folder)
        if len(natural := [trial for trial in trials.real(folder) if trial.kind == "natural"]) > 2:
            report_learning(natural)
    return None


if __name__ == "__main__":
    main()
