"""σ² and τ where they are left out."""

import numpy as np
import pytest

import napari_scf as scf
from napari_scf.solvers.parameters import TURN_VARIANCE, default_parameters

SHAPE = (400, 400)


def test_tau_is_the_gap_and_not_the_length_of_the_pieces():
    dashes = scf.Keypoints([[9, col] for col in (0, 10, 60, 70, 120, 130)], [180, 0] * 3)
    assert default_parameters(dashes, SHAPE) == pytest.approx((TURN_VARIANCE / 50, 50), rel=1e-3)


def test_an_enlarged_figure_gets_an_enlarged_walk():
    random = np.random.default_rng(0)
    positions, angles = random.uniform(0, 200, (30, 2)), random.uniform(0, 360, 30)
    (sigma2, tau), larger = (default_parameters(scf.Keypoints(positions * z, angles), SHAPE) for z in (1, 3))
    assert larger == pytest.approx((sigma2 / 3, tau * 3))


def test_a_u_turn_gets_a_walk_that_can_take_it():
    completion = scf.solve(scf.Keypoints([[44, 40], [84, 40]], 0), (128, 128)).completion.sum(0)
    # Every completion crosses the middle row, near the top of a half circle of radius 20.
    assert completion[64].argmax() == pytest.approx(60, abs=5)
    assert completion[64].sum() > 0.005 * completion.sum()


@pytest.mark.parametrize(
    ("keypoints", "tau"),
    [
        (scf.Keypoints([[5, 5]], 0), 100),
        (scf.Keypoints([[5, 5], [5, 5]], [0, 90]), 100),
        (scf.Keypoints([[5, 5], [5, 35]], 0, "source"), 30),
        (scf.Keypoints([[5, 5], [5, 35]], 0, "sink", weights=0), 30),
        (scf.Keypoints([[5, 5], [5, 6]], [0, 180]), 8),
    ],
)
def test_keypoints_with_no_usual_gap(keypoints, tau):
    assert default_parameters(keypoints, SHAPE)[1] == pytest.approx(tau)


def test_distant_clusters_do_not_stretch_tau():
    stack = [[row, col] for col in (0, 300) for row in range(0, 80, 10)]
    assert default_parameters(scf.Keypoints(stack, [0] * 8 + [180] * 8), SHAPE)[1] == pytest.approx(1.5 * 20)
