"""`measure` and `label_fibres` on drawings whose lengths, counts and fibres are known."""

from functools import cache
from itertools import cycle

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, label, maximum_filter
from scipy.spatial import KDTree

import napari_scf as scf
from napari_scf.contours.bridge import curve_length
from napari_scf.core.vectors import evenly, length
from napari_scf.measures.network import TOTALS


def drawn(curves, width, shape, spacing=1):
    """A mask of polylines drawn with a round pen. All but `shape` is in the units of `spacing`."""
    spacing = np.ones(len(shape)) * spacing
    points = np.concatenate([evenly(curve, 0.2) for curve in curves])
    mask, pixels = np.zeros(shape, bool), np.round(points / spacing).astype(int)
    mask[*pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)].T] = True
    near = maximum_filter(mask, 2 * np.ceil(width / 2 / spacing).astype(int) + 1)
    mask[near] |= KDTree(points).query(np.argwhere(near) * spacing)[0] <= width / 2
    return mask


def ray(degrees, far=60, near=0):
    return np.outer([near, far], [np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


RING = 45 * np.column_stack([np.sin(np.radians(np.arange(361))), np.cos(np.radians(np.arange(361)))])
WAVE = np.column_stack([12 * np.sin(np.linspace(0, 12, 200)), np.linspace(-60, 60, 200)])
GRID = [np.array(line) for at in (-30, 0, 30) for line in ([[at, -50], [at, 50]], [[-50, at], [50, at]])]
# The strokes of each figure, and its pieces, branches, junctions, tips and loops.
FIGURES = {
    "line": ([ray(0, 60, -60)], (1, 1, 0, 2, 0)),
    "wave": ([WAVE], (1, 1, 0, 2, 0)),
    "ring": ([RING], (1, 1, 0, 0, 1)),
    "T": ([ray(0, 60, -60), ray(90)], (1, 3, 1, 3, 0)),
    "Y": ([ray(0), ray(150), ray(210)], (1, 3, 1, 3, 0)),
    "cross": ([ray(0, 60, -60), ray(90, 60, -60)], (1, 4, 1, 4, 0)),
    "cross at 50°": ([ray(0, 60, -60), ray(50, 60, -60)], (1, 4, 1, 4, 0)),
    "cross at 30°": ([ray(0, 60, -60), ray(30, 60, -60)], (1, 4, 1, 4, 0)),
    "star": ([ray(turn, 60, -60) for turn in (0, 60, 120)], (1, 6, 1, 6, 0)),
    "H": ([ray(0, 12, -12), ray(90, 50, -50) + (0, 12), ray(90, 50, -50) - (0, 12)], (1, 5, 2, 4, 0)),
    "theta": ([RING, ray(0, 45, -45)], (1, 3, 2, 0, 2)),
    "lasso and dash": ([RING, ray(0, 68, 45), ray(90, 20, -20)], (2, 3, 1, 3, 1)),
    "grid": (GRID, (1, 24, 9, 12, 4)),
}


def measured(name, width, spacing, random):
    """A figure turned at random: its measurements, their right counts, and its true length."""
    strokes, counts = FIGURES[name]
    turn = np.linalg.qr(random.normal(size=(len(spacing),) * 2))[0][:2]
    curves = [stroke @ turn for stroke in strokes]
    corner = np.concatenate(curves).min(axis=0) - width - 2 * np.array(spacing) - random.random(len(spacing))
    shape = tuple(((np.concatenate(curves).max(axis=0) - corner + width) / spacing).astype(int) + 3)
    mask = drawn([curve - corner for curve in curves], width, shape, spacing)
    return (
        scf.measure(mask, spacing),
        dict(zip(TOTALS[1:], counts, strict=True)),
        sum(map(curve_length, strokes)),
    )


def balls(shape, spacing, *chains):
    """A mask of chains of balls. Each is two points and their two radii, in the units of `spacing`."""
    grid = np.moveaxis(np.indices(shape, np.float32), 0, -1) * np.float32(spacing)
    mask = np.zeros(shape, bool)
    for start, stop, first, last in chains:
        step, offsets = np.float32(stop - start), grid - np.float32(start)
        along = np.clip(offsets @ step / max(step @ step, 1e-9), 0, 1)
        mask |= length(offsets - along[..., None] * step) <= first + along * (last - first)
    return mask


def _rough(draw, size, random):
    tube = gaussian_filter(draw((-40, 0, 40, 0, 6 * size, 6 * size)) * 1.0, 1.5)
    labels = label(tube + random.normal(0, 0.15, tube.shape) > 0.5, np.ones((3,) * tube.ndim))[0]
    return labels == np.bincount(labels[labels > 0]).argmax()


def _pinholed(draw, size, random):
    holes = ((x, 0, x, 0, 1.5 * size, 1.5 * size) for x in range(-32, 33, 16))
    return draw((-40, 0, 40, 0, 8 * size, 8 * size)) & ~draw(*holes)


def _through(draw, size, random):
    return draw((-200, 0, 200, 0, 7 * size, 7 * size))


def _hollow(draw, size, random):
    return _through(draw, size, random) & ~_through(draw, size - 0.35, random)


def _soma(draw, size, random):
    arms = [(0, 0, *ray(degrees, 45)[1], 1.5, 1.5) for degrees in range(0, 360, 72)]
    return draw((0, 0, 0, 0, 14 * size, 14 * size), *arms)


def _spiny(draw, size, random):
    twigs = [(x, 0, x, 30 * (-1) ** k, 1.5, 1.5) for k, x in enumerate(range(-25, 26, 10))]
    return draw((-46, 0, 46, 0, 8 * size, 8 * size), *twigs)


def _flat(draw, size, random):
    chords = [size * np.array([np.sqrt(200 - y * y), y]) for y in range(-12, 13, 2)]
    return draw((-48, 0, 48, 0, 2.5, 2.5), *((-x, y, x, y, 3, 3) for x, y in chords))


def _taper(draw, size, random):
    return draw((-35, 0, 50, 0, 13 * size, 1.5))


def _swollen(draw, size, random):
    return draw((-45, 0, 45, 0, 3, 3), (0, 0, 0, 0, 13 * size, 13 * size))


# What draws each, the length of its axes unless it crosses the image, and its branches, junctions and tips.
SHAPES = {
    "rough tube": (_rough, 80, (1, 0, 2)),
    "pinholes": (_pinholed, 80, (1, 0, 2)),
    "slanted exits": (_through, None, (1, 0, 2)),
    "hollow tube": (_hollow, None, (1, 0, 2)),
    "soma": (_soma, 5 * 45, (5, 1, 5)),
    "spiny trunk": (_spiny, 92 + 6 * 30, (13, 6, 8)),
    "flat swelling": (_flat, 96, (1, 0, 2)),
    "taper": (_taper, 85, (1, 0, 2)),
    "aneurysm": (_swollen, 90, (1, 0, 2)),
}


def shapes_in(spacing):
    return [name for name in SHAPES if len(spacing) == 3 or name != "hollow tube"]


def shaped(name, size, spacing, random):
    """One of the `SHAPES`, turned at random: its measurements, their right counts, and its true length."""
    turn = np.linalg.qr(random.normal(size=(len(spacing),) * 2))[0][:2]
    middle = 50 * length(turn.T) + 12 * size + random.random(len(spacing))
    shape = (2 * middle / spacing).astype(int)

    def draw(*chains):
        placed = ((middle + one[:2] @ turn, middle + one[2:4] @ turn, *one[4:]) for one in chains)
        return balls(shape, spacing, *placed)

    maker, total, counts = SHAPES[name]
    walls = np.sort(np.array([-middle, (shape - 1) * spacing - middle]) / turn[0], axis=0)
    return (
        scf.measure(maker(draw, size, random), spacing),
        dict(zip(TOTALS[1:], (1, *counts, 0), strict=True)),
        total or walls[1].min() - walls[0].max(),
    )


def tangle(seed, size=512, turning=0.004):
    """20 smooth fibres through the middle of an image. `turning` is their usual curvature, in rad/px."""
    random, fibres = np.random.default_rng(seed), []
    for _ in range(20):
        turns = gaussian_filter1d(random.normal(size=size), size / 12, mode="wrap")
        headings = np.cumsum(turning * turns / turns.std()) + random.uniform(0, np.pi)
        points = np.column_stack([np.sin(headings), np.cos(headings)]).cumsum(axis=0)
        points += random.uniform(0.2, 0.8, 2) * size - points[size // 2]
        outside = (
            np.flatnonzero(np.r_[True, (np.abs(points - size / 2) > size / 2 - 6).any(axis=1), True]) - 1
        )
        fibres.append(points[outside[outside < size // 2][-1] + 1 : outside[outside > size // 2][0]])
    return fibres


def whole_fibres(labels, masks):
    """How many of the masks have one label on 90% of their own pixels, and that label on little else."""
    alone, count = np.sum(masks, axis=0) == 1, 0
    for mask in masks:
        votes = np.bincount(labels[mask & alone])
        count += votes.max() >= 0.9 * max(votes.sum(), np.count_nonzero(labels[alone] == votes.argmax()))
    return int(count)


# The side of the image, the fibres' usual curvature, and their widths in turn.
TANGLES = (512, 0.004, (3,)), (512, 0.004, (2, 3, 4, 5)), (300, 0.006, (3,))
PENS = [((1, 1), 1), ((1, 1), 3), ((1, 1), 9), ((2.5, 1), 6), ((1, 1, 1), 3), ((1, 1, 1), 7), ((3, 1, 1), 6)]


@cache
def tangled(seed, size, turning, widths):
    fibres = tangle(seed, size, turning)
    return [drawn([fibre], width, (size, size)) for fibre, width in zip(fibres, cycle(widths))]


def whole_counts(seeds, *kind):
    tangles = (tangled(seed, *kind) for seed in seeds)
    return np.array([whole_fibres(scf.label_fibres(np.any(masks, axis=0)), masks) for masks in tangles])


def _accuracy(runs):
    exact = sum(counts.items() <= numbers.totals.items() for numbers, counts, _ in runs)
    errors = np.abs([numbers.length / total - 1 for numbers, _, total in runs])
    return f"{exact} of {len(runs)}, mean {errors.mean():.1%}, most {errors.max():.1%}"


def report() -> None:
    random = np.random.default_rng(100)
    print(f"{len(FIGURES)} figures, each turned 3 ways: those with all counts exact, and the error in length")
    for spacing, width in PENS:
        runs = [measured(name, width, spacing, random) for name in FIGURES for _ in range(3)]
        print(f"  {width} px, spacing {spacing}: {_accuracy(runs)}")
    print("The same for the shapes of real masks, at 3 sizes, each turned 2 ways")
    for spacing in (1, 1), (2, 1), (1, 1, 1), (2, 1, 1):
        runs = [
            shaped(name, size, spacing, random) for name in shapes_in(spacing) for size in (0.7, 1, 1.3) * 2
        ]
        print(f"  spacing {spacing}: {_accuracy(runs)}")
    print("Fibres whole, of 20, over 20 seeds")
    for size, turning, widths in TANGLES:
        counts = whole_counts(range(100, 120), size, turning, widths)
        tangled.cache_clear()
        print(
            f"  {size}², widths {widths}, curvature {turning}: mean {counts.mean():.1f}, "
            f"least {counts.min()}, and 15 or more in {np.mean(counts >= 15):.0%}"
        )


def tune() -> None:
    """Halve and double each constant of `label_fibres` in turn, and keep what helps."""
    from napari_scf.measures import fibres, touching

    def score():
        return np.mean([whole_counts(range(8), *kind) for kind in TANGLES])

    print(f"{(best := score()):.2f} fibres whole")
    constants = [(module, name) for module in (fibres, touching) for name in vars(module) if name.isupper()]
    for module, name in [(module, name) for module, name in constants if name[0] != "_"]:
        usual = getattr(module, name)
        for value in usual / 2, usual * 2:
            kept = getattr(module, name)
            setattr(module, name, value)
            print(f"{(now := score()):.2f} with {name} = {value}", flush=True)
            if now > best + 0.2:
                best = now
            else:
                setattr(module, name, kept)


if __name__ == "__main__":
    tune()
