"""Guides, barriers, corners and dense starts, against simulated walks."""

import numpy as np
import pytest
from scipy import ndimage

import napari_scf as scf
from napari_scf.core.angles import plane_angles, to_steps
from napari_scf.solvers.dense import solve_dense

SHAPE = 48, 56
WALK = {"sigma2": 0.02, "tau": 15, "position_sd": 1.5}
WALKS = 30_000
STEP = 0.4  # px


def simulated(position, heading, rates, sigma2=WALK["sigma2"], corner_rate=0, direction=1):
    """Mean path length in each quarter turn and pixel. Walks fade at `rates`, over (θ, row, col)."""
    random = np.random.default_rng(0)
    weight, total = np.full(len(heading), STEP / len(heading)), np.zeros((4, *SHAPE))
    position = position - direction * STEP / 2 * to_steps(heading)
    while len(weight):
        position = position + direction * STEP * to_steps(heading)
        pixel = position.round().astype(int)
        alive = ((pixel >= 0) & (pixel < SHAPE)).all(1) & (weight > 1e-8)
        position, heading, weight, pixel = position[alive], heading[alive], weight[alive], pixel[alive]
        plane, share = np.divmod(heading * len(rates) / 360, 1)
        below, above = (rates[(plane.astype(int) + k) % len(rates), *pixel.T] for k in (0, 1))
        half = np.exp(-STEP / 2 * ((1 - share) * below + share * above))
        np.add.at(total, ((heading / 90).round().astype(int) % 4, *pixel.T), weight * half)
        weight *= half**2
        heading = heading + np.degrees(random.normal(0, np.sqrt(sigma2 * STEP), len(heading)))
        turning = np.flatnonzero(random.random(len(heading)) < corner_rate * STEP)
        heading[turning] += random.uniform(45, 135, len(turning)) * random.choice([-1, 1], len(turning))
    return total


def blob(row, col, heading):
    *position, heading = np.random.default_rng(1).normal([row, col, heading], [1.5, 1.5, 3], (WALKS, 3)).T
    return np.transpose(position), heading


def distance(found, expected):
    """In L1, after a blur that hides the noise of the walks."""
    return abs(ndimage.gaussian_filter(found - expected, (0, 1.5, 1.5))).sum() / expected.sum()


def test_guide_barrier_and_border():
    guide, barrier = np.zeros((2, *SHAPE))
    guide[10:24], barrier[26:40, 30] = 7, 1
    walks = simulated(*blob(30, 12, 25), np.where(barrier, 1e9, np.where(guide, 0.1, 1) / 15)[None])
    start = scf.Keypoints([[30, 12]], 25, "source")
    fields = scf.solve(start, SHAPE, orientations=4, guide=guide, barrier=barrier, **WALK)
    assert distance(fields.source, walks) < 0.04


@pytest.mark.parametrize("lobes", [1, 2], ids=["directed", "undirected"])
def test_an_oriented_guide_steers_both_fields(lobes):
    rows, cols = np.indices(SHAPE)
    guide = (1 + np.cos(lobes * np.radians(plane_angles(18)[:, None, None] - 3 * cols + rows))) / 2
    rates, end = (1 - 0.9 * guide) / 5, scf.Keypoints([[34, 14]], 35)
    fields = scf.solve(end, SHAPE, orientations=4, guide=3 * guide - 1, **WALK | {"tau": 5})
    assert distance(fields.source, simulated(*blob(34, 14, 35), rates)) < 0.03
    assert distance(fields.sink, simulated(*blob(34, 14, 215), rates, direction=-1)) < 0.03


def test_a_guide_that_is_the_same_at_every_heading_is_a_plain_one():
    guide, ends = np.random.default_rng(0).random(SHAPE), scf.Keypoints([[30, 12], [20, 44]], [25, 190])
    plain, oriented = (scf.solve(ends, SHAPE, guide=g, **WALK).completion for g in (guide, [guide] * 7))
    assert distance(oriented, plain) < 1e-3


@pytest.mark.parametrize("planes", [8, 12])
def test_walks_that_start_wherever_there_is_evidence(planes):
    rows, cols = np.indices(SHAPE) - np.array([24, 28])[:, None, None]
    tangents = np.radians(plane_angles(2 * planes))[:, None, None] - np.arctan2(-cols, -rows)
    evidence = np.exp(-((np.hypot(rows, cols) - 16) ** 2) / 4) * np.cos(tangents) ** 8 * (cols < 10)
    rates, random = 0.3 - 0.28 * evidence, np.random.default_rng(1)
    cells = random.choice(evidence.size, 2 * WALKS, p=evidence.ravel() / evidence.sum())
    plane, *pixel = np.unravel_index(cells, evidence.shape)
    position = np.transpose(pixel) + random.uniform(-0.5, 0.5, (len(cells), 2))
    walks = evidence.sum() * simulated(position, plane * 180 / planes, rates)

    fields = solve_dense(evidence[:planes], rates[:planes], WALK["sigma2"], orientations=4)
    assert distance(fields.source, walks) < 0.05
    assert distance(fields.sink, np.roll(walks, 2, 0)) < 0.05
    fine = solve_dense(evidence[:planes], rates[:planes], WALK["sigma2"], orientations=72)
    assert distance(fine.completion, fine.source * fine.sink * 72 / (2 * np.pi)) < 0.1


def test_no_evidence_gives_no_field():
    assert not solve_dense(np.zeros((12, 20, 30)), np.zeros((20, 30)), 0.02).source.any()


@pytest.mark.parametrize("corners", [0.3, 2])
def test_corners(corners):
    walk, rates = WALK | {"sigma2": 0.004, "corners": corners}, np.full((1, *SHAPE), 1 / 15)
    fields = scf.solve(scf.Keypoints([[30, 18]] * 2, 25, ["source", "sink"]), SHAPE, orientations=4, **walk)
    for field, direction in (fields.source, 1), (fields.sink, -1):
        assert distance(field, simulated(*blob(30, 18, 25), rates, 0.004, corners / 15, direction)) < 0.04


@pytest.mark.parametrize("role", ["end", "through"])
def test_ends_at_a_right_angle_complete_through_their_corner(role):
    ends = scf.Keypoints([[12, 12], [42, 42]], [0, 90], role)
    picture = scf.solve(ends, SHAPE, sigma2=2e-4, tau=40, corners=0.1, volumes=False).completion[0]
    legs = np.zeros(SHAPE, bool)
    legs[8:17, 8:47] = legs[8:47, 38:47] = True
    assert picture[legs].sum() > 0.95 * picture.sum()
    assert picture[12, 38] > picture.max() / 4


@pytest.mark.parametrize("heading", [0, 40, 55, 90, 130])
@pytest.mark.parametrize("wall", ["row", "column", "diagonal"])
def test_nothing_passes_a_wall_one_pixel_thick(wall, heading):
    rows, cols = np.indices((48, 48))
    side = {"row": 20 - rows, "column": cols - 28, "diagonal": cols - rows - 6}[wall]
    start = scf.Keypoints([[32, 16]], heading, "source")
    source = scf.solve(start, side.shape, sigma2=0.03, tau=40, barrier=side == 0).source.sum(0)
    assert source[side < 0].sum() > 5
    assert source[side >= 0].sum() == 0
