"""`measure` and `label_fibres` on drawings whose lengths, counts and fibres are known."""

import numpy as np
from scipy.spatial import KDTree

import napari_scf as scf
from napari_scf.contours.bridge import curve_length
from napari_scf.measures.centre_lines import evenly


def drawn(curves, width, shape, spacing=1):
    """A mask of polylines drawn with a round pen. All but `shape` is in the units of `spacing`."""
    from skimage.morphology import dilation

    spacing = np.ones(len(shape)) * spacing
    points = np.concatenate([evenly(curve, 0.2) for curve in curves])
    mask, pixels = np.zeros(shape, bool), np.round(points / spacing).astype(int)
    mask[*pixels[((pixels >= 0) & (pixels < shape)).all(axis=1)].T] = True
    near = dilation(mask, np.ones(2 * np.ceil(width / 2 / spacing).astype(int) + 1, bool))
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
    return scf.measure(mask, spacing), counts, sum(map(curve_length, strokes))


def tangle(seed, size=300, turning=0.006):
    """20 smooth fibres through the middle of an image. `turning` is their usual curvature, in rad/px."""
    from scipy.ndimage import gaussian_filter1d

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
