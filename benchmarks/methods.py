"""Each method's error and speed, and what larger steps do to `transition`."""

from functools import partial

import numpy as np

import napari_scf as scf
from napari_scf.solvers.method import METHODS, Method

from .exact import CASES, errors
from .measure import fastest
from .solver import ehrenstein, plain_numpy

STEPS = 1.3066, 2, 3, 4, 6, 8


def print_errors(label: str, method: str | Method) -> None:
    """A table row of the completion's error in each case, and the source field's mean error."""
    completion, source = np.transpose([errors(case, method=method) for case in CASES.values()])
    print(f"| {label} |", *(f"{error:.1%} |" for error in (*completion, source.mean())))


def seconds(method: str | Method, repeats: int = 1, size: int = 256) -> float:
    return fastest(partial(ehrenstein, size, method=method, threads=1), repeats)


def report() -> None:
    print("| L1 error |", *(f"{name} |" for name in CASES), "source |")
    for name in METHODS:
        if name != "matrix":  # It gives the fields of `transition`, and some of the cases are too large.
            print_errors(name, name)
    for step in STEPS:
        print_errors(f"transition, r = {step:.2g}", scf.Transition(step))

    march = seconds("march", 5)
    for name in METHODS[1:]:
        size = 128 if name == "matrix" else 256
        time = seconds(name, 5 if name == "pyramid" else 1, size)
        print(
            f"{name} at {size}²: {time / (march if size == 256 else seconds('march', 5, size)):.1f} × march"
        )
    pyramid = seconds("pyramid", 10)
    print(f"pyramid: {pyramid * 1e3:.0f} ms, {plain_numpy(256) / pyramid:.0f} × as fast as plain NumPy")
    print(f"pyramid: {seconds('explicit', 2) / pyramid:.0f} × as fast as explicit")
    print(f"pyramid: {seconds('pyramid', 2, 1024) / pyramid:.1f} × the time for 16 × the cells")
    times = [seconds(scf.Transition(step), 2) for step in STEPS]
    for step, time in zip(STEPS, times, strict=True):
        print(f"transition, r = {step:.2g}: {time / times[0]:.2f} × the time of the default step")
