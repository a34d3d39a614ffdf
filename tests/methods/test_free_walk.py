"""The two methods that follow the continuous walk, against its closed-form moments and `march`."""

import numpy as np
import pytest

import napari_scf as scf
from napari_scf.core.angles import to_steps

METHODS = [scf.MonteCarlo(walks=100_000), scf.Convolution()]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


@each_method
def test_mean_heading_and_position(method):
    sigma2, tau, angle = 0.1, 5, 37
    source = scf.Keypoints([40.4, 39.8], angle, "source")
    fields = scf.solve(source, (81, 81), method, sigma2, tau, angle_sd=0)
    # E cos(turn) decays as exp(-σ² s / 2) along a path, whose length s has the mean τ.
    persistence = 1 / (1 + sigma2 * tau / 2)
    heading = fields.source.sum((1, 2)) @ to_steps(fields.angles) / tau
    position = np.tensordot(np.indices((81, 81)), fields.source.sum(0)) / fields.source.sum()
    np.testing.assert_allclose(heading, persistence * to_steps(angle), atol=0.01)
    np.testing.assert_allclose(position - [40.4, 39.8], tau * persistence * to_steps(angle), atol=0.05)


@each_method
@pytest.mark.parametrize("roles", ["end", ["source", "through", "sink"]])
def test_fields_agree_with_march(method, roles):
    keypoints = scf.Keypoints([[44, 10.5], [32.2, 32], [29, 54]], [37, 190, 0], roles, [1, 2, 1])
    found, expected = (scf.solve(keypoints, (64, 64), solver, 0.005, 15) for solver in (method, "march"))
    for name in "source", "sink", "completion":
        picture, exact = getattr(found, name).sum(0), getattr(expected, name).sum(0)
        assert abs(picture - exact).sum() < 0.08 * exact.sum()


@pytest.mark.parametrize("green", ["isotropic", "monte-carlo"])
def test_convolution_turns_any_green_s_function_exactly_by_quarters(green):
    def field(angle):
        source = scf.Keypoints([10, 10], angle, "source")
        return scf.solve(source, (21, 21), scf.Convolution(green), 0.05, 2, 8).source

    np.testing.assert_allclose(field(110), np.roll(np.rot90(field(20), axes=(1, 2)), 2, 0), atol=1e-6)
