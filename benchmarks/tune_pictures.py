"""Fit what `complete` knows of faint contours, on every second picture, and score it on the others.

    python -m benchmarks.tune_pictures edges:PHOTOGRAPHS ridges:VESSELS ... [--constants]

Each folder holds `images/`, and their true contours as `masks/*.png`. Generated pictures are always added.
The weights that it prints belong in `contours/faint_curves.py`.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.optimize import minimize
from scipy.special import log_expit
from skimage.io import imread

import napari_scf as scf
from napari_scf.contours import faint, faint_curves
from napari_scf.core.tasks import ignore_progress
from napari_scf.detect import edges, ridges
from napari_scf.detect.kinds import see_contours

from .pictures import broken_picture, is_true, near_truth

GENERATED = 80  # pictures of each kind
SHRINKAGE = 0.1  # pull on each weight towards 0
# The odds from the ends' alignment are a prior, which only evidence may raise. No crossing helps a curve.
BOUNDS = {"alignment": (1, 1), "one": (None, 0), "crossed": (None, 0)}
TUNED = {
    faint: ("SIGMA2", "UNSEEN", "DECAY", "SHELTER", "CROSSING", "FLOOR"),
    edges: ("PLAIN", "HALF_SURE", "LOCAL", "COLOUR_SHARE", "COLOUR_GAIN", "NEIGHBOURHOOD", "STRIPES"),
    ridges: ("PLAIN", "HALF_SURE", "LOCAL", "FLANK", "STRIDE", "CROSSWISE", "LOPSIDED", "WIDE_COST"),
}
Picture = tuple[np.ndarray, str, np.ndarray]  # the image, its kind, and what is near a true contour


def read_folder(argument: str) -> list[Picture]:
    kind, folder = argument.split(":", 1)
    return [
        (imread(file), kind, near_truth(imread(Path(folder, "masks", f"{file.stem}.png")) > 0))
        for file in sorted(Path(folder, "images").iterdir())
    ]


def fit_weights(sets: dict[str, list[Picture]]) -> dict[str, dict[str, float]]:
    """A logistic regression for each way of finding curves, in which every set counts alike."""
    rows: dict[str, list] = {way: [] for way in faint_curves.WEIGHTS}
    names = {}
    for label, pictures in sets.items():
        for image, kind, near in pictures:
            seen = faint.FaintPicture(see_contours(image, kind, None, "auto", ignore_progress), volumes=False)
            for way, (curves, _, cues) in seen.finder.guesses(seen.keypoints()).items():
                names[way] = list(cues)
                rows[way] += zip(
                    [label] * len(curves),
                    np.transpose([*cues.values()]),
                    (is_true(c, near) for c in curves),
                    strict=True,
                )
    weights = {}
    for way, found in rows.items():
        labels, cues, true = map(np.array, zip(*found, strict=True))
        _, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
        shares, signed = counts.mean() / counts[which], cues * np.where(true, 1, -1)[:, None]
        fit = minimize(
            lambda w, s=shares, x=signed: SHRINKAGE * (w @ w) - s @ log_expit(x @ w),
            0 * cues[0],
            bounds=[BOUNDS.get(name, (None, None)) for name in names[way]],
        )
        weights[way] = dict(zip(names[way], fit.x.round(2).tolist(), strict=True))
    return weights


def brightest_true(result: scf.Completion, near: np.ndarray) -> tuple[float, float]:
    """The true share of the field's brightest 1%, and of its brightest 0.5% off what is visible."""
    field, unseen = result.fields.completion[0], ndimage.distance_transform_edt(~result.visible) > 3
    shown = near.ravel()[np.argsort(field, None)[-near.size // 100 :]].mean()
    return shown, near[unseen][np.argsort(field[unseen])[-near.size // 200 :]].mean()


def tune_constants(sets: dict[str, list[Picture]]) -> None:
    """Say how each constant, a quarter lower and higher, changes the mean of `brightest_true`."""

    def score() -> np.ndarray:
        found = ([brightest_true(scf.complete(*one[:2]), one[2]) for one in set_] for set_ in sets.values())
        return np.mean([np.mean(scores, axis=0) for scores in found], axis=0)

    print("as they are:", (start := score()).round(3))
    for module, names in TUNED.items():
        for name in names:
            value = getattr(module, name)
            for factor in (0.75, 1.25):
                setattr(module, name, value * factor)
                print(
                    f"  {module.__name__}.{name} = {value * factor:.3g}: {(score() - start).round(3)}",
                    flush=True,
                )
            setattr(module, name, value)


def print_scores(sets: dict[str, list[Picture]]) -> None:
    print("Left out of the fit: the brightest pixels that are true, and curves that are true by confidence")
    for label, pictures in sets.items():
        results = [(scf.complete(image, kind), near) for image, kind, near in pictures]
        shown, unseen = np.mean([brightest_true(*result) for result in results], axis=0)
        sure, true = np.transpose(
            [(c.confidence, is_true(c.curve, near)) for r, near in results for c in r.curves]
        )
        bands = [(sure >= low) & (sure < high) for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 2))]
        curves = ", ".join(f"{true[band].sum():.0f} of {band.sum()}" for band in bands)
        print(f"  {label}: {shown:.2f}, unseen {unseen:.2f}; under 0.5, to 0.8, above: {curves}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", metavar="KIND:FOLDER")
    parser.add_argument(
        "--constants", action="store_true", help="try other constants for the walk and detectors"
    )
    arguments = parser.parse_args()
    sets = {Path(folder).name: read_folder(folder) for folder in arguments.folders}
    if arguments.constants:
        tune_constants({label: pictures[::2] for label, pictures in sets.items()})
    for kind in ("edges", "ridges"):
        drawn = (broken_picture(seed, kind) for seed in range(GENERATED))
        sets[f"generated {kind}"] = [(image, kind, near_truth(truth)) for image, truth in drawn]
    faint_curves.WEIGHTS.update(fit_weights({label: pictures[::2] for label, pictures in sets.items()}))
    print("WEIGHTS =", faint_curves.WEIGHTS)
    print_scores({label: pictures[1::2] for label, pictures in sets.items()})
