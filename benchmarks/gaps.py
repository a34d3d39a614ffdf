"""Scores, calibration and speed of `close_gaps`. docs/gap-model.md gives the method.

``python -m benchmarks.gaps FOLDER ...`` scores it on your own masks instead of on generated ones.
A folder holds unbroken masks, itself or in ``masks/``. A segmentation in ``predicted/`` and its
map in ``probability/``, under the same file name, are scored too.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import draw, measure, morphology

import napari_scf as scf
from napari_scf.core.angles import to_steps
from napari_scf.detect.images import to_grey
from napari_scf.gaps import MIN_CONFIDENCE, draw_bridges, propose_bridges

from . import networks
from .measure import fastest, peak_memory

TOLERANCE = 3  # px from the true curve's edge
LONGEST = 45  # px of gap that count towards recall
BINS = (0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 1)


@dataclass(frozen=True)
class Trial:
    """A broken mask, and the truth."""

    name: str
    kind: str
    truth: np.ndarray
    mask: np.ndarray
    image: np.ndarray | None = None


class Gaps:
    """The stretches of true centre line that a mask lacks, each with a corridor of its own around it."""

    def __init__(self, truth: np.ndarray, mask: np.ndarray) -> None:
        stretches = measure.label(morphology.skeletonize(truth) & ~mask)
        distances, nearest = ndimage.distance_transform_edt(stretches == 0, return_indices=True)
        half_widths = ndimage.distance_transform_edt(truth)[*nearest]
        self.mask = mask
        self.corridors = stretches[*nearest] * (distances <= half_widths + TOLERANCE)
        sizes = [max(span.stop - span.start for span in box) for box in ndimage.find_objects(stretches)]
        self.shores = mask & (distances < 1.5) & (np.array([np.inf, *sizes]) <= LONGEST)[self.corridors]

    def open_joins(self, mask: np.ndarray) -> int:
        """How many more joins it would take to connect the shores within each corridor."""
        pieces = measure.label(self.corridors * mask)
        return len(np.unique(pieces[self.shores])) - len(np.unique(self.corridors[self.shores]))

    def counts(self, repaired: np.ndarray) -> np.ndarray:
        """Joins made and needed, and added pixels in a corridor and in all."""
        needed, added = self.open_joins(self.mask), repaired & ~self.mask
        return np.array(
            [needed - self.open_joins(repaired), needed, (self.corridors[added] > 0).sum(), added.sum()]
        )

    def holds(self, bridge: scf.Bridge) -> bool:
        """Whether nine tenths of a bridge's curve lie in a corridor or in the mask."""
        rows, cols = np.clip(np.round(bridge.curve), 0, np.subtract(self.mask.shape, 1)).astype(int).T
        return ((self.corridors[rows, cols] > 0) | self.mask[rows, cols]).mean() >= 0.9


def scores(counts: np.ndarray) -> tuple[float, float, float]:
    """Recall, precision and F1 from summed `Gaps.counts`."""
    recall, precision = counts[0] / max(counts[1], 1), counts[2] / max(counts[3], 1)
    return recall, precision, 2 * recall * precision / max(recall + precision, 1e-12)


def straight_joins(mask: np.ndarray) -> np.ndarray:
    """The usual method: a straight line between ends that face each other within 45°, nearest first."""
    ends, joined, used = scf.detect_keypoints(mask, kind="mask"), mask.copy(), set()
    pairs = KDTree(ends.positions).query_pairs(LONGEST, output_type="ndarray")
    chords = np.diff(ends.positions[pairs], axis=1)
    lengths = np.linalg.norm(chords, axis=2)
    facing = ((to_steps(ends.angles[pairs]) * chords).sum(axis=2) * (1, -1) > lengths / np.sqrt(2)).all(
        axis=1
    )
    for pair in pairs[facing][np.argsort(lengths[facing, 0])].tolist():
        if used.isdisjoint(pair):
            used.update(pair)
            tips = ends.positions[pair] - to_steps(ends.angles[pair])
            joined[draw.line(*np.clip(tips.round(), 0, np.subtract(mask.shape, 1)).astype(int).ravel())] = (
                True
            )
    return joined


PEERS = {
    "straight joins": straight_joins,
    "closing": lambda mask: mask | morphology.isotropic_closing(mask, 3),
}


def generated(images: int = 4, side: int = 600) -> Iterator[Trial]:
    """Trials on generated curves."""
    random = np.random.default_rng(0)
    for kind in (networks.fibres, networks.trees, networks.mesh):
        for _ in range(images):
            truth = networks.drawn(kind(side, random), side)
            probability = networks.faded(truth, random)
            yield Trial(kind.__name__, "cut", truth, networks.erased(truth, random))
            yield Trial(kind.__name__, "natural", truth, probability > 0.5)
            yield Trial(kind.__name__, "guided", truth, probability > 0.5, probability)


def from_folder(folder: Path) -> Iterator[Trial]:
    """Trials on the PNG and TIFF masks in a folder."""
    masks, random = folder / "masks" if (folder / "masks").is_dir() else folder, np.random.default_rng(0)
    files = sorted(file for file in masks.glob("*") if file.suffix.lower() in (".png", ".tif", ".tiff"))
    if not files:
        raise SystemExit(f"There are no PNG or TIFF masks in {masks}.")
    for file in files:
        truth = to_grey(iio.imread(file)) > 0
        yield Trial(folder.name, "cut", truth, networks.erased(truth, random))
        if (predicted := folder / "predicted" / file.name).exists():
            mask = to_grey(iio.imread(predicted)) > 0
            yield Trial(folder.name, "natural", truth, mask)
            if (probability := folder / "probability" / file.name).exists():
                yield Trial(folder.name, "guided", truth, mask, iio.imread(probability))


def report_scores(trials: Iterable[Trial]) -> None:
    """Print the scores of `close_gaps` and its peers, and how often its bridges are right."""
    totals, verdicts = defaultdict(int), defaultdict(list)
    for trial in trials:
        gaps, bridges = Gaps(trial.truth, trial.mask), propose_bridges(trial.mask, trial.image)
        ours = draw_bridges(trial.mask, [bridge for bridge in bridges if bridge.confidence >= MIN_CONFIDENCE])
        repairs = ours, *(peer(trial.mask) for peer in PEERS.values())
        totals[trial.kind, trial.name] += np.array([gaps.counts(repaired) for repaired in repairs])
        for kind in (trial.kind, "all"):
            verdicts[kind] += [(bridge.confidence, gaps.holds(bridge)) for bridge in bridges]

    print("| Set | Kind | Joins | Recall | Precision | F1 |", *(f"F1 of {name} |" for name in PEERS))
    for (kind, name), (ours, *peers) in sorted(totals.items()):
        figures = *scores(ours), *(scores(counts)[2] for counts in peers)
        print(f"| {name} | {kind} | {ours[1]} |", *(f"{figure:.2f} |" for figure in figures))
    print(
        "\n| Share right (bridges) |",
        *(f"{low} to {high} |" for low, high in pairwise(BINS)),
    )
    for kind, pairs in sorted(verdicts.items()):
        confidences, right = np.reshape(pairs, (-1, 2)).T
        counts, hits = (np.histogram(confidences, BINS, weights=weights)[0] for weights in (None, right))
        cells = (
            f"{hit / count:.2f} ({count}) |" if count else "|"
            for hit, count in zip(hits, counts, strict=True)
        )
        print(f"| {kind} |", *cells)


def report_speed() -> None:
    """Print time and memory, with the time of thinning the same mask in scikit-image for scale."""
    random = np.random.default_rng(0)
    vessels = networks.faded(networks.drawn(networks.trees(575, random), 575), random)
    roads = networks.erased(networks.drawn(networks.fibres(1500, random)[::2], 1500), random)
    speckle = random.random((1150, 1150)) < 0.02
    cases = {
        "trees": (vessels > 0.5, None),
        "trees, guided": (vessels > 0.5, vessels),
        "fibres": (roads, None),
        "fibres, 10 times the area": (np.tile(roads, (2, 5)), None),
        "speckle, 5,000 ends": (speckle[:115], None),
        "speckle, 50,000 ends": (speckle, None),
    }
    print("\n| Mask | Shape | Seconds | Times skeletonize | Peak MB |")
    for name, (mask, image) in cases.items():
        work = partial(scf.close_gaps, mask, image)
        seconds, thinning = fastest(work, 2), fastest(partial(morphology.skeletonize, mask), 2)
        megabytes = peak_memory(work) / 1e6
        print(f"| {name} | {mask.shape} | {seconds:.3f} | {seconds / thinning:.0f} | {megabytes:.0f} |")


def report() -> None:
    report_scores(generated())
    report_speed()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    if folders := parser.parse_args().folders:
        report_scores(trial for folder in folders for trial in from_folder(folder.resolve()))
    else:
        report()
