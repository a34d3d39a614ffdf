"""Whether `complete` sees what people see in the classic figures, with the walk and without it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from skimage import data

import napari_scf as scf
from napari_scf.contours.walk import Walk

from .classics import CLASSICS
from .drawings import degrade
from .figures import FIGURES, drawn

SURE = 0.5
TRIALS = range(1000, 1008)


def trial(name: str, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, str]:
    """A figure of random size, turn, contrast, blur and noise, what is seen in it, and of what kind."""
    random = np.random.default_rng(seed)
    percept, size = (FIGURES | CLASSICS)[name](random), int(random.uniform(200, 400))
    image, seen, outline = drawn(percept, size, random.uniform(0, 2 * np.pi))
    noise = random.choice([0, 0.02, 0.05]) / (1 + abs(percept.light))
    image = degrade(image, random.choice([0, 0.5, 1]), noise, seed)
    return 0.5 + random.choice([-1, 1]) * random.uniform(0.2, 1) * (image - 0.5), seen, outline, percept.kind


def faults(
    curves: list[scf.Bridge], seen: np.ndarray, outline: np.ndarray, kind: str, reach: float
) -> tuple[int, int]:
    """How many seen points no sure curve reaches, and how many sure illusory curves are false."""
    sure = [curve for curve in curves if curve.confidence >= SURE]
    points = np.vstack([np.empty((0, 2)), *(curve.curve for curve in sure if curve.kind == kind)])
    middles = np.reshape(
        [curve.curve[len(curve.curve) // 2] for curve in sure if curve.kind == "illusory"], (-1, 2)
    )
    missed = cdist(seen, points).min(1, initial=np.inf) > reach
    # A contour through line ends rounds off a corner.
    false = cdist(middles, outline).min(1, initial=np.inf) > 2 * reach
    return int(missed.sum()), int(false.sum())


def passes(name: str, seed: int) -> bool:
    """Whether the figure completes as people see it, to within 1/64 of its size."""
    image, *seen = trial(name, seed)
    return not any(faults(scf.complete(image, "inducers").curves, *seen, len(image) / 64))


def confidence(figure: scf.stimuli.Figure) -> float:
    """The mean over a figure's gaps of the confidence of the illusory curve there."""
    curves = [curve for curve in scf.complete(figure.image, "inducers").curves if curve.kind == "illusory"]
    reach = np.linalg.norm(figure.middles[1] - figure.middles[0]) / 4
    near = np.array([cdist(figure.middles, curve.curve).min(1) < reach for curve in curves] or [[False]])
    return float((near.T * ([curve.confidence for curve in curves] or 0)).max(1).mean())


def square(side: float = 120, **options: float) -> scf.stimuli.Figure:
    return scf.stimuli.kanizsa(4, round(2.2 * side), radius=side / np.sqrt(2), rotation=10, **options)


def grating_recall(pitch: int, direction: tuple[int, int]) -> float:
    """The share of a horse's outline that is found, where two gratings of thin lines abut along it."""
    horse = ndimage.zoom(~data.horse(), 0.7, order=0)
    phase = np.tensordot(direction, np.indices(horse.shape), 1) + horse * (pitch // 2)
    curves = scf.complete(phase % pitch == 0, "inducers").curves
    points = np.vstack([[-99, -99], *(curve.curve for curve in curves if curve.confidence >= SURE)])
    return float(np.mean(KDTree(points).query(np.argwhere(horse & ~ndimage.binary_erosion(horse)))[0] <= 3))


@contextmanager
def without_walk() -> Iterator[None]:
    """The plain baseline: curves are read from the evidence itself, with a confidence fitted to that."""
    from fitting import completions

    def fields(walk: Walk, evidence, *_) -> scf.Fields:
        return scf.Fields(*[completions.without_walk(evidence)[None]] * 3, walk.sigma2, walk.tau, "none")

    bare = patch.multiple(
        "napari_scf.contours.picture", FITTED=completions.BASELINE, spanned=lambda seen: seen
    )
    with bare, patch.object(Walk, "fields", fields):
        yield


def report() -> None:
    for title, mode in ("With the walk", nullcontext), ("Without it", without_walk):
        with mode():
            for figures in FIGURES, CLASSICS:
                counts = {name: sum(passes(name, seed) for seed in TRIALS) for name in figures}
                print(
                    f"{title}, {sum(counts.values())} of {len(counts) * len(TRIALS)} drawings pass: {counts}"
                )
            directions = (1, 0), (0, 1), (1, 1), (1, -1)
            recalls = {
                pitch: np.mean([grating_recall(pitch, way) for way in directions])
                for pitch in range(4, 15, 2)
            }
            print(
                "Gratings round a horse, by pitch:",
                *(f"{pitch}: {one:.2f};" for pitch, one in recalls.items()),
            )
    print("Confidence of a Kanizsa square's sides")
    for name, values in (
        ("side", (35, 70, 120, 250, 500)),
        ("support", (0.2, 0.35, 0.5, 0.7)),
        ("misalignment", (5, 10, 15, 20)),
    ):
        print(f"  {name}:", *(f"{value}: {confidence(square(**{name: value})):.2f};" for value in values))


if __name__ == "__main__":
    report()
