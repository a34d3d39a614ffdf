"""What `solve` promises whatever the walk: its checks, its memory, and its progress."""

import os
import subprocess
import sys

import numpy as np
import pytest

import napari_scf as scf
from benchmarks.measure import peak_memory
from napari_scf.core import checks

ENDS = scf.Keypoints([[32, 10], [32, 54]], [20, 160])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[
            (name, bad)
            for name in ("sigma2", "tau", "position_sd", "angle_sd")
            for bad in (np.nan, np.inf, -1)
        ],
        ("tau", 0),
        ("sigma2", "small"),
        ("orientations", 0),
        ("orientations", 2.5),
        ("method", "marsh"),
        ("shape", (64,)),
        ("shape", (64, 0)),
        ("shape", 64),
        ("guide", np.zeros((3, 3))),
        ("guide", np.full((64, 64), np.nan)),
        ("barrier", np.zeros((3, 3))),
        ("guide", np.zeros((64, 64, 3))),
        ("corners", 4),
        ("threads", 0),
        ("keypoints", [[1, 2]]),
        ("keypoints", ENDS[:0]),
        ("keypoints", scf.Keypoints([[500, 3]], 0)),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        scf.solve(**{"keypoints": ENDS, "shape": (64, 64), name: value})


def test_weights_too_small_for_the_completion_are_refused():
    with pytest.raises(ValueError, match="weights"):
        scf.solve(scf.Keypoints(ENDS.positions, ENDS.angles, weights=1e-20), (64, 64))


def test_a_request_past_memory_is_refused_with_its_size_and_a_remedy():
    with pytest.raises(ValueError, match=r"needs [\d,.]+ GB.*volumes=False"):
        scf.solve(ENDS, (300_000, 300_000))


def test_a_container_caps_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "CONTAINER_CAP", tmp_path / "memory.max")
    checks.CONTAINER_CAP.write_text("max\n")
    assert checks.free_memory() > 10**8
    checks.CONTAINER_CAP.write_text("400000000\n")
    with pytest.raises(ValueError, match="memory"):
        scf.solve(ENDS, (1024, 1024))


def test_memory_stays_near_what_is_returned():
    scf.solve(ENDS, (64, 64))
    volumes = 3 * 36 * 512 * 512 * 4
    walk = {"sigma2": 0.002, "tau": 50, "threads": 2}
    assert volumes < peak_memory(lambda: scf.solve(ENDS, (512, 512), **walk)) < 1.4 * volumes
    assert peak_memory(lambda: scf.solve(ENDS, (512, 512), volumes=False, **walk)) < 0.25 * volumes


def test_the_result_says_which_parameters_were_used():
    fields = scf.solve(ENDS, (64, 64))
    again = scf.solve(ENDS, (64, 64), sigma2=fields.sigma2, tau=fields.tau)
    np.testing.assert_array_equal(fields.completion, again.completion)
    larger = scf.solve(scf.Keypoints(2 * ENDS.positions, ENDS.angles), (128, 128))
    assert (larger.sigma2, larger.tau) == pytest.approx((fields.sigma2 / 2, fields.tau * 2))


def test_progress_rises_to_one_and_can_cancel():
    shares = []
    scf.solve(ENDS, (64, 64), threads=1, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < 0.5 < shares[-2] < shares[-1] == 1

    def cancel(done):
        if done > 0.7:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        scf.solve(ENDS, (64, 64), progress=cancel)


def test_keypoints_far_off_the_image_change_nothing():
    more = scf.Keypoints([*ENDS.positions, [5000, 10], [5000, 23]], [*ENDS.angles, 0, 180])
    found, expected = scf.solve(more, (64, 64)), scf.solve(ENDS, (64, 64))
    assert found.tau == expected.tau
    np.testing.assert_array_equal(found.completion, expected.completion)


@pytest.mark.parametrize("method", ["march", "isotropic"])
@pytest.mark.parametrize("cut", [np.s_[:, :40], np.s_[:, 25:]], ids=["right", "left"])
def test_a_partner_past_the_edge_completes_as_on_a_larger_image(cut, method):
    whole = scf.solve(ENDS, (64, 64), method, volumes=False)
    expected = whole.completion[0][cut]
    moved = scf.Keypoints(ENDS.positions - [0, cut[1].start or 0], ENDS.angles)
    found = scf.solve(moved, expected.shape, method, volumes=False)
    assert found.tau == pytest.approx(whole.tau)
    np.testing.assert_allclose(found.completion[0], expected, atol=0.01 * expected.max())


@pytest.mark.parametrize(
    "options", [{}, {"position_sd": 0}, {"position_sd": 3}, {"method": "isotropic"}, {"tile": 32}], ids=str
)
@pytest.mark.parametrize("inside", [2.6, 1.5, 0.5, 0, -0.01])
@pytest.mark.parametrize("axis", [0, 1], ids=["bottom", "left"])
def test_a_keypoint_on_the_edge_completes_as_on_a_larger_image(axis, inside, options):
    """It lies `inside` the image's edge, and points away from it."""
    walk = {"sigma2": 0.005, "tau": 30, "volumes": False, **options}
    along = np.array([0, 40]) + inside - 0.5
    positions, angles = (
        (np.c_[[32, 32], along], [10, 170]) if axis else (np.c_[63 - along, [32, 32]], [100, 260])
    )
    found = np.asarray(scf.solve(scf.Keypoints(positions, angles), (64, 64), **walk).completion)
    larger = np.asarray(scf.solve(scf.Keypoints(positions + 32, angles), (128, 128), **walk).completion)
    assert abs(found - larger[:, 32:96, 32:96]).sum() < 0.02 * found.sum()


WITHOUT_JIT = """
import numpy as np, pytest, napari_scf as scf
line = np.zeros((9, 30), bool)
line[3:6] = True
assert scf.measure(line).totals["pieces"] == 1
with pytest.raises(ValueError, match="Unset NUMBA_DISABLE_JIT"):
    scf.solve(scf.Keypoints([[4, 4]], 0), (9, 9))
"""


def test_with_numba_turned_off_all_but_the_vector_kernels_run():
    subprocess.run(
        [sys.executable, "-c", WITHOUT_JIT], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True
    )


def test_a_partner_out_of_reach_is_reported():
    with pytest.warns(RuntimeWarning, match="outside the image"):
        scf.solve(scf.Keypoints([[32, 10], [32, 5000]], [0, 180]), (64, 64))


@pytest.mark.parametrize("weight", [1e-15, 1e12])
def test_the_completion_scales_with_any_weight(weight):
    found = scf.solve(scf.Keypoints(ENDS.positions, ENDS.angles, weights=weight), (64, 64), volumes=False)
    expected = scf.solve(ENDS, (64, 64), volumes=False).completion
    np.testing.assert_allclose(
        found.completion.astype(float) / weight**2, expected, atol=1e-3 * expected.max()
    )
