import dask.array as da
import numpy as np
import pytest

import napari_scf as scf
from benchmarks.large import tiling_error

TOLERANCE = 0.01  # as docs/batch.md states it
SHAPE = (70, 330)
RANDOM = np.random.default_rng(0)
KEYPOINTS = scf.Keypoints(
    RANDOM.uniform(0, SHAPE, (120, 2)),
    RANDOM.uniform(0, 360, 120),
    RANDOM.choice(["end", "source", "sink", "through"], 120),
    RANDOM.uniform(0.5, 2, 120),
)


@pytest.mark.parametrize(
    "options", [{"orientations": 8}, {"volumes": False, "sigma2": 0.1, "tau": 6}], ids=str
)
def test_within_the_tolerance(options):
    assert tiling_error(KEYPOINTS, SHAPE, 60, **options) < TOLERANCE


def test_a_guide_keeps_the_scale_of_the_whole_image():
    shape = (30, 1000)
    keypoints = scf.Keypoints(KEYPOINTS.positions * (0.4, 3), KEYPOINTS.angles)
    guide, barrier = np.broadcast_to(np.linspace(0, 1, shape[1]), shape), np.zeros(shape, bool)
    barrier[:, 507] = True
    steering = {"guide": da.from_array(guide, 128), "barrier": barrier}
    assert tiling_error(keypoints, shape, 250, tau=6, volumes=False, **steering) < TOLERANCE


def test_an_oriented_guide_and_corners():
    guide = da.from_array(np.random.default_rng(0).random((6, *SHAPE)), 50)
    assert tiling_error(KEYPOINTS, SHAPE, 170, tau=2, guide=guide, corners=0.1, volumes=False) < TOLERANCE


def test_long_contours_count_where_no_short_one_completes():
    dashes = scf.Keypoints([[20, col] for col in (10, 16, 300, 306)], [180, 0] * 2)
    assert tiling_error(dashes, (40, 320), 64, sigma2=0.0005, tau=12, volumes=False) < TOLERANCE


def test_a_partner_past_the_edge():
    ends = scf.Keypoints([[20, 290], [14, 345]], [10, 180])
    assert tiling_error(ends, SHAPE, 100, tau=10, volumes=False) < TOLERANCE


def test_an_image_past_memory_is_solved_where_it_is_asked_for():
    near, offset = scf.Keypoints([[32, 10], [32, 54]], [20, 160]), 50_000
    far = scf.Keypoints(near.positions + offset, near.angles)
    options = {"sigma2": 0.01, "tau": 20, "volumes": False}
    fields = scf.solve(far, (60_000, 60_000), tile=1000, **options)
    assert fields.completion[:, :50, :50].max().compute() == 0
    small = scf.solve(scf.Keypoints(near.positions + 200, near.angles), (464, 464), **options).completion
    there = fields.completion[:, offset : offset + 64, offset : offset + 64]
    np.testing.assert_allclose(there, small[:, 200:264, 200:264], atol=TOLERANCE * small.max())


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        (SHAPE, {"tile": 0}, "tile must be"),
        (SHAPE, {"tile": 64, "guide": np.ones((3, 3))}, "guide must be"),
        ((10**6, 10**6), {"tile": 16}, "larger tile"),
        ((10**6, 10**6), {"tile": 10**4, "tau": 1e5}, "smaller tau"),
    ],
)
def test_bad_arguments_fail_at_once(shape, options, message):
    with pytest.raises(ValueError, match=message):
        scf.solve(KEYPOINTS, shape, **options)


def test_a_detour_round_a_barrier_is_not_left_out():
    ends, wall = scf.Keypoints([[20, 20], [40, 20]], 0), np.zeros((64, 256), bool)
    wall[30, :150] = True
    walk = {"sigma2": 0.05, "tau": 6, "barrier": wall, "volumes": False}
    whole = scf.solve(ends, wall.shape, **walk).completion
    tiled = scf.solve(ends, wall.shape, tile=32, **walk).completion.compute()
    assert whole[0, :, 150:].any()
    assert abs(tiled - whole).sum() < 0.01 * whole.sum()
