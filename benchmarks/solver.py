"""Error, speed and memory of the default solver."""

import subprocess
import sys
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import napari_scf as scf
from napari_scf.core.angles import plane_angles, to_steps

from .exact import CASES, Case, errors, exact_completion
from .measure import fastest, peak_memory

PLANES = 36


def ehrenstein(size: int, **options) -> scf.Fields:
    """The six-stick figure, scaled from its published size of 256 px."""
    scale, around = size / 256, np.arange(6) * 60
    sticks = scf.Keypoints(scale * (128 + 100 * to_steps(around)), around + 90, "through")
    return scf.solve(sticks, (size, size), sigma2=0.0004 / scale, tau=160 * scale, **options)


@cache
def plain_numpy(size: int) -> float:
    """Seconds for the explicit scheme of 1997: `size` steps for each of two fields, from one timed step."""
    density, total = np.ones((2, PLANES, size, size), np.float32)
    moves = to_steps(plane_angles(PLANES)).tolist()

    def step() -> None:
        for plane, move in zip(density, moves, strict=True):
            for axis, speed in enumerate(move):
                plane += abs(speed) * (np.roll(plane, int(np.copysign(1, speed)), axis) - plane)
        density[:] += 0.0066 * (np.roll(density, 1, 0) + np.roll(density, -1, 0) - 2 * density)
        density[:] *= 0.994
        total[:] += density

    return 2 * size * fastest(step, 5 if size < 1000 else 1)


def floor(size: int) -> float:
    """Seconds to allocate and fill the three arrays that a solve returns."""
    return fastest(lambda: [np.ones((PLANES, size, size), np.float32) for _ in range(3)])


def rotation(**options) -> float:
    """Largest over smallest total completion of a straight gap of 60 px, turned through 90°."""
    gaps = (scf.Keypoints(64 + np.outer([-30, 30], to_steps(a)), [a, a + 180]) for a in range(0, 90, 7))
    solve = partial(scf.solve, shape=(128, 128), sigma2=0.0025, tau=40, **options)
    totals = [solve(gap).completion.sum(dtype=float) for gap in gaps]
    return max(totals) / min(totals)


def rare_turns(count: int = 16) -> Iterator[Case]:
    """Random gaps of 10 to 60 px. They bend by 60° to 110°, which is four to seven standard deviations."""
    random = np.random.default_rng(0)
    for _ in range(count):
        gap, chord, bend, share, deviations = random.uniform([10, 0, 60, 0.5, 4], [60, 360, 110, 1, 7])
        size, first, last = round(2 * gap + 20), share * bend, (share - 1) * bend
        start, stop = size / 2 + np.outer([-gap / 2, gap / 2], to_steps(chord))
        sigma2 = 4 * np.radians(1) ** 2 * (first**2 + first * last + last**2) / deviations**2 / gap
        yield Case(size, ((*start, chord + first),), ((*stop, chord + last),), sigma2, gap / 3, 1)


def whole_error(case: Case) -> float:
    """The completion's error, with no scaling and no pixel left out."""
    exact = exact_completion(case)
    return abs(case.solve().completion.sum(0) - exact).sum() / exact.sum()


def random_keypoints(seed: int) -> scf.Keypoints:
    """Two to six ends on 256²."""
    random, count = np.random.default_rng(seed), 2 + seed % 5
    return scf.Keypoints(random.uniform(16, 240, (count, 2)), random.uniform(0, 360, count))


def import_seconds() -> float:
    code = "import time; start = time.perf_counter(); import napari_scf; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


def report() -> None:
    print("| Case | Completion error | Source error |\n|---|---|---|")
    for name, case in CASES.items():
        print("| {} | {:.2%} | {:.2%} |".format(name, *errors(case)))
    rare = list(map(whole_error, rare_turns()))
    print(f"\nRare turns: median error {np.median(rare):.1%}, worst {max(rare):.1%}.")
    print(f"\nRotation: {rotation():.4f}. Import: {import_seconds() * 1e3:.0f} ms.\n")

    print(
        "| Size | Two threads | One thread | Sums only | × plain NumPy | × the floor |"
        + "\n"
        + "|---" * 6
        + "|"
    )
    for size in (128, 256, 512, 1024, 2048):
        runs = {"threads": 2}, {"threads": 1}, {"threads": 2, "volumes": False}
        times = [fastest(partial(ehrenstein, size, **run), 15 if size < 1000 else 2) for run in runs]
        cells = " | ".join(f"{seconds * 1e3:,.{int(seconds < 0.01)}f} ms" for seconds in times)
        print(f"| {size}² | {cells} | {plain_numpy(size) / times[0]:,.0f} | {times[0] / floor(size):.0f} |")

    print("\n| Keypoints on 1024² | `end` | `through` |\n|---|---|---|")
    random = np.random.default_rng(0)
    solve = partial(scf.solve, shape=(1024, 1024), sigma2=0.003, tau=30, threads=2)
    for count in (100, 10_000, 100_000):
        scattered = random.uniform(0, 1023, (count, 2)), random.uniform(0, 360, count)
        times = [fastest(partial(solve, scf.Keypoints(*scattered, role)), 1) for role in ("end", "through")]
        print(f"| {count:,} | " + " | ".join(f"{seconds:.2f} s" for seconds in times) + " |")

    ends, guide = scf.Keypoints([[60, 60], [190, 190]], [0, 90]), random.random((PLANES, 256, 256))
    extras = {
        "a guide": {"guide": guide[0]},
        "an oriented guide": {"guide": guide},
        "corners": {"corners": 0.1},
    }
    draft = partial(scf.solve, ends, (256, 256), scf.March(draft=True))
    for name, extra in extras.items():
        print(f"A draft with {name}: {fastest(partial(draft, **extra)) / fastest(draft):.1f} × the time")

    returned = 3 * 4 * PLANES * 2048**2
    whole, sums = (peak_memory(partial(ehrenstein, 2048, volumes=volumes)) for volumes in (True, False))
    print(f"\nPeak memory at 2048²: {whole / 1e9:.2f} GB, {whole / returned:.2f} × the result.")
    print(f"Sums only: {sums / 1e9:.2f} GB.")
