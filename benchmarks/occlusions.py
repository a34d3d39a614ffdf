"""Methods, bending costs and iterated curvature, scored on curves with a hidden stretch."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import napari_scf as scf
from napari_scf.core.angles import to_steps
from napari_scf.solvers.method import METHODS
from napari_scf.solvers.stepping.lattice import BENDING

SHAPE = 80, 80
GAP = 40  # px between the two ends
POINTS = 200
PASSES = 1, 3, 6


class Occlusion(NamedTuple):
    ends: scf.Keypoints
    hidden: np.ndarray


def occlusion(headings: np.ndarray) -> Occlusion:
    """The curve with these headings at even steps, scaled to the gap and centred in the image."""
    curve = np.cumsum(np.r_[[[0, 0]], to_steps((headings[1:] + headings[:-1]) / 2)], axis=0)
    curve *= GAP / np.hypot(*curve[-1])
    curve += np.divide(SHAPE, 2) - (curve.min(0) + curve.max(0)) / 2
    return Occlusion(scf.Keypoints(curve[[0, -1]], headings[[0, -1]] + [0, 180]), curve)


def circles(turns: tuple[int, ...], seed: int = 0) -> list[Occlusion]:
    """Circular arcs that turn by so many degrees, facing random ways."""
    starts = np.random.default_rng(seed).uniform(0, 360, len(turns))
    return [
        occlusion(start + turn * np.linspace(0, 1, POINTS)) for start, turn in zip(starts, turns, strict=True)
    ]


def spirals(turns: tuple[int, ...], seed: int = 1) -> list[Occlusion]:
    """Arcs of logarithmic spirals whose curvature triples across the gap."""
    starts = np.random.default_rng(seed).uniform(0, 360, len(turns))
    turned = -np.log(np.linspace(1, 1 / 3, POINTS)) / np.log(3)
    return [occlusion(start + turn * turned) for start, turn in zip(starts, turns, strict=True)]


def walks(count: int, seed: int = 2) -> list[Occlusion]:
    """Curves whose heading wanders by 25° across the gap."""
    rng = np.random.default_rng(seed)
    wander = np.cumsum(rng.normal(0, 25 / np.sqrt(POINTS), (count, POINTS)), axis=1)
    return [occlusion(headings) for headings in wander + rng.uniform(0, 360, (count, 1))]


def mean_score(solver: Callable[..., scf.Fields], occlusions: list[Occlusion]) -> np.ndarray:
    """The mean log-likelihood, distance, log₁₀ of the salience, and sharpness."""
    scores = [scf.score_field(solver(ends, SHAPE), hidden) for ends, hidden in occlusions]
    return np.mean(
        [(s.log_likelihood, s.distance, np.log10(s.salience), s.sharpness) for s in scores], axis=0
    )


def print_row(label: str, values: np.ndarray) -> None:
    print(f"| {label} |", *(f"{value:.2f} |" for value in values))


def report() -> None:
    columns = "log-likelihood | distance, px | log₁₀ salience | sharpness |"
    mixed = circles((30, 60, 90, 120)) + spirals((30, 60, 90, 120)) + walks(8)
    methods = {name: name for name in METHODS if name != "matrix"}  # It gives the fields of `transition`.
    methods |= {f"transition, {bending}": scf.Transition(bending=bending) for bending in BENDING}
    methods |= {f"transition, r = {step}": scf.Transition(step) for step in (2, 4)}
    print("| method |", columns)
    for label, method in methods.items():
        print_row(label, mean_score(partial(scf.solve, method=method), mixed))
    print_row("iterated curvature", mean_score(scf.iterate_curvature, mixed))

    print("| distance, px, and log-likelihood |", *(f"{passes} passes | |" for passes in PASSES))
    for family in circles, spirals:
        for turn in 45, 90, 135, 180:
            solvers = (partial(scf.iterate_curvature, passes=passes) for passes in PASSES)
            scores = np.array([mean_score(solver, family((turn,) * 2)) for solver in solvers])
            print_row(f"{family.__name__}, {turn}°", scores[:, 1::-1].ravel())
