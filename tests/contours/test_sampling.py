"""Random completions follow the field that they are drawn from."""

import numpy as np
import pytest

import napari_scf as scf

ENDS = scf.Keypoints([[50, 10], [50, 110]], [25, 155])


def test_samples_cross_the_middle_as_the_completion_field_does():
    fields = scf.solve(ENDS, (80, 120), sigma2=0.004)
    curves = scf.sample_completions(fields, ENDS, 400)
    crossings = np.array([curve[np.abs(curve[:, 1] - 60).argmin(), 0] for curve in curves])
    profile, rows = fields.completion.sum(0)[:, 60], np.arange(80)
    mean = np.average(rows, weights=profile)
    assert len(curves) == 400
    assert crossings.mean() == pytest.approx(mean, abs=1)
    assert crossings.std() == pytest.approx(np.average((rows - mean) ** 2, weights=profile) ** 0.5, rel=0.15)
    assert all(sorted(curve[[0, -1]].tolist()) == ENDS.positions.tolist() for curve in curves)


def test_the_seed_decides():
    fields = scf.solve(ENDS, (80, 120))
    one, same, other = (np.vstack(scf.sample_completions(fields, ENDS, 3, seed)) for seed in (1, 1, 2))
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


def test_samples_go_round_a_barrier():
    ends, barrier = scf.Keypoints([[40, 10], [40, 110]], [0, 180]), np.zeros((80, 120), bool)
    barrier[35:46, 55:66] = True
    curves = scf.sample_completions(scf.solve(ends, barrier.shape, sigma2=0.004, barrier=barrier), ends, 40)
    assert len(curves) == 40
    assert np.abs(np.vstack(curves) - [40, 60]).max(1).min() > 5


def test_a_lone_keypoint_has_no_completions_and_sums_are_refused():
    assert scf.sample_completions(scf.solve(ENDS[0], (80, 120)), ENDS[0]) == []
    with pytest.raises(ValueError, match="volumes=True"):
        scf.sample_completions(scf.solve(ENDS, (80, 120), volumes=False), ENDS)
