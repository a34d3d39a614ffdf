"""Keypoints' accuracy, and contours in clutter."""

import numpy as np
from skimage import data

import napari_scf as scf
from napari_scf.core.angles import to_steps

from . import drawings
from .measure import fastest

SCENES = 30
CLUTTER = (96, 0), (96, 5), (96, 10), (216, 0), (400, 0)  # distractors, and degrees of jitter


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


def closed_curves() -> None:
    print(f"Share of the top 24 on the curve, in {SCENES} scenes: mean and least")
    for distractors, jitter in CLUTTER:
        scenes = (drawings.curve_in_clutter(seed, 24, distractors, jitter) for seed in range(SCENES))
        hits = [(np.argsort(-scf.saliency(scene))[:24] < 24).mean() for scene in scenes]
        print(f"  {distractors} distractors, jitter {jitter:2}°: {np.mean(hits):.2f}, {min(hits):.2f}")


def path_in_clutter(seed: int, bend: float) -> scf.Keypoints:
    """After Field, Hayes and Hess: 12 elements that turn by ±`bend`°, and one in each free grid cell."""
    random, cell = np.random.default_rng(seed), 32
    turns = bend * random.choice([-1, 1], 12) + random.uniform(-5, 5, 12)
    headings = random.uniform(0, 360) + turns.cumsum()
    steps = cell * random.uniform(0.85, 1.15, (12, 1)) * to_steps(headings)
    path = steps.cumsum(0) - steps / 2
    path += 8 * cell - path.mean(0)
    grid = cell * (np.indices((16, 16)).reshape(2, -1).T + random.uniform(0.15, 0.85, (256, 2)))
    grid = grid[np.linalg.norm(grid[:, None] - path, axis=-1).min(1) > 0.6 * cell]
    return scf.Keypoints(np.vstack([path, grid]), np.r_[headings, random.uniform(0, 180, len(grid))])


def open_paths() -> None:
    def found(scene: scf.Keypoints, elements: int) -> bool:
        """Whether a contour passes three quarters of the first elements."""
        curves = scf.salient_contours(scene)
        apart = (np.linalg.norm(scene.positions[:elements, None] - curve, axis=-1) for curve in curves)
        return any((distances.min(1) < 1e-6).mean() >= 0.75 for distances in apart)

    print(f"Scenes of {SCENES} in which salient_contours finds the contour")
    for bend in (0, 15, 30, 45):
        print(
            f"  open, bends of {bend:2}°: {sum(found(path_in_clutter(s, bend), 12) for s in range(SCENES))}"
        )
    for distractors, jitter in CLUTTER:
        hits = sum(found(drawings.curve_in_clutter(s, 24, distractors, jitter), 24) for s in range(SCENES))
        print(f"  closed, {distractors} distractors, jitter {jitter:2}°: {hits}")
    false = sum(bool(scf.salient_contours(path_in_clutter(seed, 0)[12:])) for seed in range(10 * SCENES))
    print(f"  distractors alone: a contour in {false} of {10 * SCENES}")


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
    closed_curves()
    open_paths()
    speed()


if __name__ == "__main__":
    report()
