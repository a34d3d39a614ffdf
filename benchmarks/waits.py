"""The waits that users meet, as ratios in one run: a usual solve, and the first call after installing."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import napari_scf as scf

from .measure import fastest
from .solver import ehrenstein, plain_numpy, random_keypoints

LAYOUTS = 50
RINGS = """
import numpy as np, napari_scf as scf
mask = np.hypot(*np.ogrid[-100:100, -100:100]) % 25 < {}
mask[95:105, 120:], mask[20:90, 99:102] = False, True
scf.measure(scf.close_gaps(mask).mask)
"""
FIRST_CALLS = {
    "`complete`": "import napari_scf as scf; scf.complete(scf.stimuli.kanizsa().image, 'inducers')",
    "`close_gaps` and `measure`, on curves 3 px wide": RINGS.format(3),
    "The same on curves 8 px wide": RINGS.format(8),
}


def cpu_seconds(code: str) -> float:
    """In a new process, with nothing compiled."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", f"{code}\nimport time; print(time.process_time())"]
        return float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def report() -> None:
    headline = [fastest(partial(ehrenstein, 256), 7) for _ in range(9)]
    best, baseline = float(np.median(headline)), plain_numpy(256)
    print(f"The six-stick figure: {best * 1e3:.1f} ms, {baseline / best:.0f} times as fast as plain NumPy.")

    usual = [fastest(partial(scf.solve, random_keypoints(seed), (256, 256)), 2) for seed in range(LAYOUTS)]
    figure = scf.stimuli.ehrenstein(6, radius=72, length=48)  # with the σ² of File > Open Sample
    solves = {
        "Two to six random ends, median": np.median(usual),
        "Nine in ten of them, at most": np.quantile(usual, 0.9),
        f"The slowest of the {LAYOUTS}": max(usual),
        "The first sample": fastest(partial(scf.solve, figure.keypoints, (256, 256), sigma2=0.015)),
    }
    print("\n| Solve on 256² | Time | Over the six-stick figure |\n|---|---|---|")
    for name, seconds in solves.items():
        print(f"| {name} | {seconds * 1e3:.0f} ms | {seconds / best:.1f} |")

    print("\n| First call after installing | CPU time | Over importing napari's viewer |\n|---|---|---|")
    for name, code in FIRST_CALLS.items():
        viewer = cpu_seconds("from napari import Viewer")
        seconds = cpu_seconds(code)
        viewer = (viewer + cpu_seconds("from napari import Viewer")) / 2
        print(f"| {name} | {seconds:.1f} s | {seconds / viewer:.1f} |", flush=True)
