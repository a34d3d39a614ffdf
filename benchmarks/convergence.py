"""The runs behind the thresholds of `march`: the completion's error and the time as each one is varied.

The errors are in L1 over the whole image. Each is from the exact fields, or from a slower solve that does not
use the threshold.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from unittest import mock

import numpy as np

import napari_scf as scf
from napari_scf.core.angles import to_steps
from napari_scf.solvers.march import depth, headings, loops, method, refine, scheme, spots

from .exact import Case, between_places, exact_completion, exact_fields
from .solver import ehrenstein, random_keypoints, rare_turns

Solve = Callable[[], scf.Fields]
Trial = tuple[Solve, np.ndarray]  # with the right completion, summed over θ


def vary(module: ModuleType, name: str, values: list[float], trials: list[Trial]) -> None:
    """Print a row for a constant. The value in use is bold."""
    usual = getattr(module, name)
    patches = {value: mock.patch.object(module, name, value) for value in sorted({usual, *values})}
    _row(f"{module.__name__.rpartition('.')[2]}.{name}", usual, patches, trials)


def _row(title: str, usual: float, patches: dict, trials: list[Trial]) -> None:
    errors, seconds = {}, {}
    trials[0][0]()  # to load the kernels
    for value, patch in patches.items():
        start = time.process_time()
        with patch:
            errors[value] = [
                abs(solve().completion.sum(0) - right).sum() / right.sum() for solve, right in trials
            ]
        seconds[value] = time.process_time() - start
    for value, found in errors.items():
        shown = f"**{value:g}**" if value == usual else f"{value:g}"
        relative = seconds[value] / seconds[usual]
        print(f"| `{title}` | {shown} | {np.median(found):.2%} | {max(found):.2%} | {relative:.2f} |")


def _against(patch, solves: list[Solve]) -> list[Trial]:
    with patch:
        return [(solve, solve().completion.sum(0)) for solve in solves]


def _against_pairs(keypoints: scf.Keypoints, size: int, **options) -> Trial:
    solve = partial(scf.solve, keypoints, (size, size), scf.March(72), volumes=False, threads=1, **options)
    fields = solve()
    walk = {"sigma2": fields.sigma2, "tau": fields.tau, "volumes": False, "threads": 1}
    return solve, between_places(keypoints, (size, size), method=scf.March(72), **walk)[0]


def _settled_to(tolerance: float):
    settle = method.settle
    return mock.patch.object(
        method,
        "settle",
        lambda fields, problem, *rest: settle(fields, replace(problem, tolerance=tolerance), *rest),
    )


def report() -> None:
    print("| Threshold | Value | Median error | Worst | Time |\n|---|---|---|---|---|")
    options = {"volumes": False, "threads": 1}

    turns = [(partial(case.solve, **options), exact_completion(case)) for case in rare_turns(8)]
    vary(headings, "THINNING", [21, 84], turns)
    vary(refine, "RESOLVED", [2.5, 10, 1000], turns)
    vary(refine, "RARE", [2, 5], turns)
    vary(refine, "SHOWN", [1e-2, 0.1], turns)

    scattered = [random_keypoints(seed) for seed in range(15)]
    drafts = [partial(scf.solve, one, (256, 256), scf.March(draft=True), **options) for one in scattered[:10]]
    tolerances = {value: _settled_to(value) for value in (1e-4, 5e-4, 2e-3)}
    _row("Problem.tolerance", 5e-4, tolerances, _against(_settled_to(1e-6), drafts))

    stiff = [partial(ehrenstein, size, **options) for size in (192, 256, 384)]
    vary(depth, "SPARE", [1e-5], _against(mock.patch.object(depth, "STIFF", 0), stiff))
    vary(spots, "OVERLAP", [2, 4], _against(mock.patch.object(spots, "OVERLAP", 20), stiff))
    arcs = [Case(120, ((80, 10, turn),), ((80, 110, -turn),), 4e-4, 35) for turn in (10, 20, 30)]
    long_arcs = [(partial(case.solve, **options), exact_fields(case)[2].sum(0)) for case in arcs]
    vary(scheme, "MOST_TURNING", [0.05, 0.4], long_arcs)
    vary(headings, "BALANCED", [3, 6], long_arcs)

    pairs = [
        scf.Keypoints(40 + np.outer([-half, half], to_steps(40)), [45, 35], "through") for half in (3, 15)
    ]
    through = [_against_pairs(pair, 80, sigma2=one, tau=20) for pair in pairs for one in (4e-4, 0.002, 0.006)]
    vary(spots, "STIFF", [3, 16], through)

    with mock.patch.object(method, "finer_grid", lambda *_: None):  # It would differ between the solves.
        looping = [_against_pairs(one, 256) for one in scattered]
        vary(loops, "NEGLIGIBLE", [2e-4, 2e-2, 1e9], looping)
        vary(loops, "TOLERANCE", [1e-3, 2e-2], looping)
        vary(loops, "COARSE_SIDE", [15, 60], looping)
        random = np.random.default_rng(0)
        crowds = [scf.Keypoints(random.uniform(8, 72, (n, 2)), random.uniform(0, 360, n)) for n in (25, 40)]
        vary(loops, "GROUPS", [12, 48], [_against_pairs(one, 80, sigma2=0.1, tau=20) for one in crowds])
