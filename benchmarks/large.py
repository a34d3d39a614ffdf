"""Memory and time of closing a large mask from Zarr to Zarr, and the error of solving in tiles.

``python -m benchmarks.large 10000 20000`` closes square masks with these sides instead, and
``python -m benchmarks.large --cubes 1000`` a volume.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import psutil
import zarr
from PIL import Image, ImageDraw

import napari_scf as scf

from . import trials

SIDES = (6000, 12000)
THREADS = 2
PATCH, CUBE = 1000, 250  # px


def broken_curves(shape: tuple[int, int], seed: int = 0, spacing: float = 75) -> np.ndarray:
    """A 0/255 mask of wandering curves about `spacing` px apart, with a gap every 200 px or so."""
    random = np.random.default_rng(seed)
    canvas = Image.new("L", shape[::-1])
    pen = ImageDraw.Draw(canvas)
    for _ in range(round(shape[0] * shape[1] / spacing / 600)):
        heading = random.uniform(0, 2 * np.pi) + random.normal(0, 0.05, 300).cumsum()
        points = 2 * np.column_stack([np.cos(heading), np.sin(heading)]).cumsum(axis=0)
        points += random.uniform(0, shape[::-1]) - points[150]
        width = int(random.integers(2, 6))
        for piece in np.split(points, np.sort(random.choice(np.arange(30, 280, 30), 3, replace=False))):
            pen.line(piece[random.integers(3, 16) :].ravel().tolist(), 255, width)
    return np.array(canvas)


def write_volume(path: Path, side: int) -> None:
    """Broken capillaries, the same in each patch."""
    random, size, aspect = np.random.default_rng(0), (CUBE,) * 3, np.ones(3)
    tubes = [(points, 6.0) for points, _ in trials.streets(size, random)]
    patch = trials.cut(
        trials.drawn(tubes, size, aspect),
        np.concatenate([points for points, _ in tubes]),
        aspect,
        40,
        random,
    )
    mask = zarr.create_array(path, shape=(side,) * 3, chunks=size, dtype="uint8")
    for block in np.ndindex(*mask.cdata_shape):
        mask.blocks[block] = patch[tuple(map(slice, mask.blocks[block].shape))]


def write_mask(path: Path, side: int) -> None:
    """Different curves in each patch."""
    mask = zarr.create_array(path, shape=(side, side), chunks=(PATCH, PATCH), dtype="uint8")
    for seed, block in enumerate(np.ndindex(*mask.cdata_shape)):
        mask.blocks[block] = broken_curves(mask.blocks[block].shape, seed)


def close_file(side: int, axes: str = "yx") -> tuple[float, float, int, int]:
    """Seconds, CPU seconds, most resident bytes, and bridges, of the whole command."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (write_mask if axes == "yx" else write_volume)(folder / "mask.zarr", side)
        arguments = [
            "close-gaps",
            "mask.zarr",
            "-o",
            "closed.zarr",
            "--axes",
            axes,
            "--threads",
            str(THREADS),
        ]
        command = [sys.executable, "-c", "from napari_scf.cli import app; app()", *arguments]
        start, peak, used = time.perf_counter(), 0, 0.0
        with psutil.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            while process.poll() is None:
                peak, used = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
                time.sleep(0.01)
            if process.returncode:
                raise RuntimeError(process.stderr.read())
        seconds = time.perf_counter() - start
        return seconds, used, peak, len((folder / "closed_bridges.csv").read_text().splitlines()) - 1


def tiling_error(keypoints: scf.Keypoints, shape: tuple[int, int], tile: int, **options: object) -> float:
    """The largest L1 difference between a tiled and an untiled field, as a share of the field."""
    whole = scf.solve(keypoints, shape, **options)
    tiled = scf.solve(keypoints, shape, tile=tile, **options)
    pairs = zip(
        (whole.source, whole.sink, whole.completion),
        dask.compute(tiled.source, tiled.sink, tiled.completion),
        strict=True,
    )
    return max(float(abs(one - other).sum() / one.sum()) for one, other in pairs)


def report(sides: tuple[int, ...] = SIDES) -> None:
    close_file(200)  # compiles
    print(f"close-gaps, Zarr to Zarr, {THREADS} threads, start-up included")
    print("| Side | Bridges | Peak memory | Seconds | Seconds per megapixel | CPU seconds per megapixel |")
    print("|---|---|---|---|---|---|")
    for side in sides:
        seconds, used, peak, bridges = close_file(side)
        rates = " | ".join(f"{time / side**2 * 1e6:.3f}" for time in (seconds, used))
        print(f"| {side:,} | {bridges:,} | {peak / 1e9:.2f} GB | {seconds:.0f} | {rates} |", flush=True)

    random, shape = np.random.default_rng(0), (300, 1200)
    keypoints = scf.Keypoints(random.uniform(0, shape, (1000, 2)), random.uniform(0, 360, 1000))
    guide = random.random(shape) * np.linspace(0, 1, shape[1])
    cases = {
        "defaults": {},
        "nearly straight walks": {"sigma2": 0.0005, "tau": 20},
        "tangled walks": {"sigma2": 0.3, "tau": 15},
        "a guide": {"sigma2": 0.01, "tau": 5, "guide": guide},
    }
    print(f"\nL1 difference of tiles of 300 px from the untiled fields, 1,000 keypoints on {shape}")
    for name, options in cases.items():
        print(f"{name}: {tiling_error(keypoints, shape, 300, volumes=False, **options):.3%}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--cubes"]:
        for cube in sys.argv[2:]:
            seconds, _, peak, bridges = close_file(int(cube), "zyx")
            print(f"{cube}³: {bridges:,} bridges, {peak / 1e9:.2f} GB, {seconds:.0f} s")
    else:
        report(tuple(map(int, sys.argv[1:])) or SIDES)
