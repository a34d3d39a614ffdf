"""What every published method must have in common with the default one."""

import dataclasses
import json

import numpy as np
import pytest

import napari_scf as scf
from napari_scf.core.angles import to_steps
from napari_scf.solvers.method import METHODS, method_class

EXACT = [scf.Explicit(), scf.Isotropic(), scf.Pyramid(), scf.Transition(), scf.Matrix(), scf.Convolution()]
SAMPLED = [scf.MonteCarlo(walks=20_000), scf.MonteCarlo(lattice=True, walks=20_000)]
ENDS = scf.Keypoints([[14, 6], [12.3, 30.5]], [15, 170])


def each(methods):
    return pytest.mark.parametrize("method", methods, ids=lambda method: method.name)


def volumes(fields):
    return np.array([fields.source, fields.sink, fields.completion])


@each(EXACT + SAMPLED)
@pytest.mark.parametrize(("sigma2", "orientations"), [(0.01, 8), (0.01, 15), (0.6, 16)])
def test_one_source_sums_to_tau(method, sigma2, orientations):
    source = scf.Keypoints([24.3, 23.6], 25, "source", 2)
    fields = scf.solve(source, (49, 47), method, sigma2, 4, orientations)
    assert fields.source.sum() == pytest.approx(2 * 4, rel=0.02)
    assert fields.source.min() >= 0
    assert not fields.sink.any() and not fields.completion.any()


@each(EXACT + SAMPLED)
@pytest.mark.parametrize("angle", [90, 225])
def test_sources_lead_and_sinks_trail_their_heading(method, angle):
    both = scf.Keypoints([[20, 20], [20, 20]], angle, ["source", "sink"])
    fields = scf.solve(both, (41, 41), method, 0.001, 3, 16)
    for field, sign in (fields.source, 1), (fields.sink, -1):
        assert fields.angles[field.sum((1, 2)).argmax()] == angle
        centre = np.tensordot(np.indices((41, 41)), field.sum(0)) / field.sum() - 20
        np.testing.assert_allclose(centre / np.hypot(*centre), sign * to_steps(angle), atol=0.03)


@each(EXACT + SAMPLED)
def test_completion_is_the_product_of_the_densities(method):
    directed = scf.Keypoints(ENDS.positions, [15, 350], ["source", "sink"], [2, 3])
    fields = scf.solve(directed, (27, 37), method, 0.01, 20, 72)
    product = fields.source.astype(float) * fields.sink * 72 / (2 * np.pi)
    np.testing.assert_allclose(fields.completion, product, rtol=1e-5, atol=1e-30)
    assert product.sum() > 0.1


@each(EXACT + SAMPLED)
@pytest.mark.parametrize("blob", [(0, 0), (1.5, 3)])
@pytest.mark.parametrize("orientations", [16, 15])
def test_no_keypoint_completes_with_itself(method, blob, orientations):
    fields = scf.solve(
        scf.Keypoints([20, 20], 30, "through"), (41, 41), method, 0.002, 20, orientations, *blob
    )
    assert fields.completion.sum() < 1e-6 * (fields.source * fields.sink).sum()


@each(EXACT + SAMPLED)
def test_close_keypoints_still_complete_with_each_other(method):
    positions = [[12, 8], [12, 16]]
    ends = scf.solve(scf.Keypoints(positions, [0, 180]), (25, 25), method, 0.01, 10, 16)
    one_way = scf.solve(scf.Keypoints(positions, 0, ["source", "sink"]), (25, 25), method, 0.01, 10, 16)
    assert ends.completion.sum() == pytest.approx(2 * one_way.completion.sum(), rel=0.05)


@each(EXACT + SAMPLED)
def test_nothing_wraps_around(method):
    fields = scf.solve(scf.Keypoints([12, 36], 0, "source"), (25, 40), method, 0.001, 50, 16)
    assert fields.source[..., :10].sum() < 1e-6


def test_the_sum_of_simulated_walks_does_not_depend_on_the_planes():
    ends = scf.Keypoints([[24, 6], [24, 42]], [20, 160])
    expected = scf.solve(ends, (32, 48)).completion.sum()
    for orientations in 8, 36, 144:
        fields = scf.solve(ends, (32, 48), scf.MonteCarlo(walks=40_000), orientations=orientations)
        assert fields.completion.sum() == pytest.approx(expected, rel=0.06)


@pytest.mark.filterwarnings("ignore:Nothing completes")
@each(EXACT + SAMPLED)
@pytest.mark.parametrize(
    "extreme",
    [
        {"sigma2": 0},
        {"sigma2": 1e9, "tau": 1e9, "orientations": 4},
        {"tau": 1e-300},
        {"orientations": 1},
        {"position_sd": 100, "angle_sd": 1e6},
        {"keypoints": scf.Keypoints([0, 0], 0), "shape": (1, 1)},
        {"keypoints": scf.Keypoints([[3, 3], [900, 3]], 0, weights=[0, 1e12])},
    ],
    ids=str,
)
def test_extreme_settings_stay_finite_and_non_negative(method, extreme):
    usual = {"keypoints": scf.Keypoints([[5, 2], [4, 14]], [0, 180]), "shape": (9, 17), "orientations": 8}
    found = volumes(scf.solve(method=method, **{**usual, **extreme}))
    assert found.dtype == np.float32
    assert np.isfinite(found).all() and found.min() >= 0


@each([scf.Explicit(), scf.Pyramid(), scf.Transition(steps=30)])
def test_threads_do_not_change_the_result(method):
    keypoints = scf.Keypoints([[40, 30], [70, 90], [100, 40]], [0, 100, 200], "through")
    one, three = (volumes(scf.solve(keypoints, (150, 141), method, 0.01, 3, threads=n)) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


@each(EXACT + SAMPLED)
def test_progress_rises_and_can_cancel(method):
    reports = []
    scf.solve(ENDS, (27, 37), method, orientations=16, progress=reports.append)
    assert len(set(reports)) > 4 and reports[0] >= 0 and reports[-1] == 1
    assert (np.diff(reports) > -1e-9).all()

    def cancel(done):
        if 0.3 < done < 1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        scf.solve(ENDS, (27, 37), method, orientations=16, progress=cancel)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_is_found_by_name_and_refuses_what_cannot_fit(name):
    assert method_class(name).name == name
    with pytest.raises(ValueError, match="shape"):
        scf.solve(ENDS, (10**6, 10**6), name)


@pytest.mark.parametrize("name", METHODS)
def test_options_are_checked_and_named(name):
    kind = method_class(name)
    for option in dataclasses.fields(kind):
        for bad in np.nan, -1, "nonsense":
            with pytest.raises(ValueError, match=option.name):
                kind(**{option.name: bad})


def test_options_become_plain_values():
    method = scf.MonteCarlo(step=np.float32(1), walks=np.float64(10), lattice=np.True_, bending=" Gaussian")
    assert scf.MonteCarlo(**json.loads(json.dumps(vars(method)))) == method
    assert (method.walks, method.bending) == (10, "gaussian")
