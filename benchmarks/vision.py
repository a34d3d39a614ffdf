"""Keypoints' accuracy, illusory contours from pixels, and closed curves in clutter."""

import numpy as np
from skimage import data

import napari_scf as scf

from . import drawings
from .measure import fastest

SIZES = (96, 128, 200, 256, 400)
FIGURES = 24  # of each kind and size
SCENES = 30


def ends() -> None:
    print("Ends of 20 strokes: mean error, and strokes with other than two ends")
    for kind, noise in ("mask", 0), ("ridges", 0), ("ridges", 0.1):
        for width in (1.5, 5, 15):
            errors, wrong = [], 0
            for seed in range(20):
                image, true = drawings.stroke(seed, width, smooth=kind != "mask")
                found = scf.detect_keypoints(drawings.degrade(image, 0, noise, seed), kind)
                errors.append(drawings.misses(found, true))
                wrong += len(found) != 2
            distance, turn = np.mean(errors, axis=(0, 2))
            print(f"  {kind:6} noise {noise:3}, width {width:3}: {distance:.2f} px, {turn:.1f}°, {wrong}")


def illusory_contours() -> None:
    print(f"Weakest side's middle over the mean, in {FIGURES} figures: median, and how many reach 15")
    for name, first in ("Kanizsa", 0), ("Ehrenstein", 1):
        for size in SIZES:
            figures = (drawings.random_figure(seed, size) for seed in range(first, 2 * FIGURES, 2))
            ratios = np.array([drawings.contrast(figure.image, figure.middles).min() for figure in figures])
            print(f"  {name:10} {size} px: {np.median(ratios):5.0f}, {(ratios >= 15).sum()}")
    figures = (drawings.random_figure(seed, 256, turned=180) for seed in range(0, 2 * FIGURES, 2))
    strongest = max(drawings.contrast(figure.image, figure.middles).max() for figure in figures)
    print(f"  Kanizsa turned away, 256 px: at most {strongest:.2g}")


def closed_curves() -> None:
    print(f"Share of the top 24 on the curve, in {SCENES} scenes: mean and least")
    for distractors, jitter in (96, 0), (96, 5), (96, 10), (216, 0), (400, 0):
        scenes = (drawings.curve_in_clutter(seed, 24, distractors, jitter) for seed in range(SCENES))
        hits = [(np.argsort(-scf.saliency(scene))[:24] < 24).mean() for scene in scenes]
        print(f"  {distractors} distractors, jitter {jitter:2}°: {np.mean(hits):.2f}, {min(hits):.2f}")


def speed() -> None:
    small, large = (
        drawings.curve_in_clutter(0, count // 30, count - count // 30) for count in (1000, 10_000)
    )
    few, many = (fastest(lambda scene=scene: scf.saliency(scene), 1) for scene in (small, large))
    print(f"Saliency of 10,000 keypoints: {many:.2f} s, {many / few:.0f} times that of 1,000")
    photograph = data.camera()
    for kind in ("edges", "ridges", "inducers", "elements"):
        seconds = fastest(lambda kind=kind: scf.detect_keypoints(photograph, kind), 1)
        print(f"Detecting {kind} in a 512 x 512 photograph: {seconds * 1e3:.0f} ms")


def report() -> None:
    ends()
    illusory_contours()
    closed_curves()
    speed()


if __name__ == "__main__":
    report()
