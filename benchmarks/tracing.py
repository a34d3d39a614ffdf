"""The `Tracer` on generated fibres: how often two clicks are enough, and how long they take."""

import time

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from skimage.graph import MCP_Geometric

import napari_scf as scf
from napari_scf.core.vectors import evenly
from napari_scf.plugin.gaps.sample import tangle

TOLERANCE = 4  # px that a right trace may stray from its fibre
MOUSE_STEP = 10  # half pixels along a fibre, from one move to the next


def timed(work):
    """CPU seconds, of all threads."""
    start = time.process_time()
    work()
    return time.process_time() - start


def brightest_path(image, start, stop):
    """The shortest path on 1 / intensity."""
    search = MCP_Geometric(1 / (image + 1.0))
    start, stop = (tuple(np.round(end).astype(int)) for end in (start, stop))
    search.find_costs([start], [stop])
    return np.array(search.traceback(stop), float)


def right():
    ours, theirs = [], []
    for seed in range(1, 6):
        image, curves = tangle(seed=seed)
        tracer = scf.Tracer(image)
        for curve in curves:
            ends, tree = curve[[5, -5]], KDTree(curve)
            ours.append(tree.query(tracer.trace(ends).curve)[0].max() <= TOLERANCE)
            theirs.append(tree.query(brightest_path(image, *ends))[0].max() <= TOLERANCE)
    print(f"Right of {len(ours)} fibres: {np.mean(ours):.2f}. The brightest path: {np.mean(theirs):.2f}")


def live():
    image, curves = tangle(2048, 400)
    tracer, seconds = scf.Tracer(image), []
    print(f"The first click on 2048²: {timed(lambda: tracer.snap(curves[0][0])):.1f} s")

    def move(start, mouse):
        stretch = tracer.stretch(start, tracer.snap(mouse))
        return stretch.bridge, stretch.field()

    for curve in curves[:5]:
        seconds += [timed(lambda: move(curve[0], mouse)) for mouse in curve[20::MOUSE_STEP]]  # noqa: B023
    print(
        f"Following the mouse, with the field: {1 / np.mean(seconds):.0f} times a second "
        f"(median {1e3 * np.median(seconds):.0f} ms, slowest {1e3 * max(seconds):.0f} ms)"
    )


def volume():
    random, lines = np.random.default_rng(0), np.zeros((128, 192, 192), np.float32)
    along = np.linspace(0, 1, 200)[:, None]
    for _ in range(12):
        start, stop = random.uniform(0.1, 0.9, (2, 3)) * lines.shape
        lines[*evenly(start + along * (stop - start), 0.5).astype(int).T] = 1
    curve = evenly([20, 30, 30] + along * [80, 125, 125] + np.sin(6 * along) * [8, -8, 8], 0.5)
    lines[*curve.round().astype(int).T] = 1
    image = random.poisson(10 + 400 * gaussian_filter(lines, 1.3)).astype(np.uint16)
    tracer, ends = scf.Tracer(image, spacing=(1, 1, 1)), curve[[0, -1]]
    theirs = timed(lambda: brightest_path(image, *ends))
    first, later = (timed(lambda: tracer.trace(ends[::order])) for order in (1, -1))  # noqa: B023
    print(
        f"A trace of {len(curve) / 2:.0f} px in a volume, over MCP_Geometric's {theirs:.1f} s: "
        f"{first / theirs:.2f} the first time, and {later / theirs:.2f} once that part has been seen"
    )


def report():
    scf.Tracer(np.eye(32)).trace([(2, 2), (30, 30)])  # It compiles.
    right()
    live()
    volume()
