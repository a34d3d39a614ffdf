"""The three schemes of Williams et al. (1999)."""

import numpy as np
import pytest

import napari_scf as scf
from napari_scf.core.angles import plane_angles, to_steps
from napari_scf.solvers.history import density_over_time, has_steps
from napari_scf.solvers.pyramid import steps_for
from napari_scf.solvers.stepping.differences import heading_diffusion

POINTS = {"position_sd": 0, "angle_sd": 0}


def ring(sticks, radius, centre):
    around = plane_angles(sticks)
    return scf.Keypoints((centre + radius * to_steps(around)).round(), around + 90, "through")


def printed_scheme(start, sigma2, tau, steps, isotropic):
    """The sum of the densities by the paper's steps, in its own (θ, y, x) with y upward."""
    p, total = start.copy(), 0
    lam = sigma2 / (2 * (2 * np.pi / len(p)) ** 2)
    for _ in range(steps):
        total += p
        for plane, theta in zip(p, np.radians(plane_angles(len(p))), strict=True):
            for axis, speed in (1, np.cos(theta)), (0, np.sin(theta)):
                behind, ahead = np.roll(plane, 1, axis), np.roll(plane, -1, axis)
                plane -= speed * (plane - behind if speed > 0 else ahead - plane)
                extra = isotropic * (0.25 - abs(speed) * (1 - abs(speed))) / 2
                plane += extra * (np.roll(plane, 1, axis) - 2 * plane + np.roll(plane, -1, axis))
        p = (lam * np.roll(p, 1, 0) + (1 - 2 * lam) * p + lam * np.roll(p, -1, 0)) * np.exp(-1 / tau)
    return total * tau * (1 - np.exp(-1 / tau))


@pytest.mark.parametrize("method", ["explicit", "isotropic"])
def test_fields_follow_the_printed_steps(method):
    start = np.zeros((12, 61, 61))
    start[2, 30, 30] = 1
    expected = printed_scheme(start, 0.1, 1.5, 28, method == "isotropic")[:, ::-1]
    fields = scf.solve(scf.Keypoints([30, 30], 60, "source"), (61, 61), method, 0.1, 1.5, 12, **POINTS)
    np.testing.assert_allclose(fields.source, expected, rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("angle", [0, 30, 60, 140, 250])
@pytest.mark.parametrize("method", ["explicit", "isotropic"])
def test_mean_and_variance_of_each_step(method, angle):
    source = scf.Keypoints([20, 20], angle, "source")
    last = density_over_time(source, (41, 41), method, steps=8, sigma2=0, tau=1e9, **POINTS)[8]
    offsets, step = np.indices(last.shape) - 20, to_steps(angle)
    mean = np.tensordot(offsets, last)
    variance = np.tensordot(offsets**2, last) - mean**2
    np.testing.assert_allclose(mean / 8, step, atol=1e-5)
    expected = abs(step) * (1 - abs(step)) if method == "explicit" else 0.25
    np.testing.assert_allclose(variance / 8, expected, atol=1e-4)


def test_table_4_1():
    assert [steps_for(e) for e in (0.11, 0.08, 0.05, 0.03, 0.02, 0.01, 0.005)] == [8, 9, 11, 12, 14, 16, 18]


def test_a_tolerance_stands_for_its_steps_per_level():
    by_tolerance, by_steps, usual = (
        scf.solve(ring(4, 20, 32), (64, 64), method, orientations=16, **POINTS).source
        for method in (scf.Pyramid(tolerance=0.05), scf.Pyramid(steps_per_level=11), "pyramid")
    )
    np.testing.assert_array_equal(by_tolerance, by_steps)
    assert not np.array_equal(by_steps, usual)


def test_crank_nicolson_takes_over_at_one_half():
    second = np.roll(np.eye(36), 1, 0) - 2 * np.eye(36) + np.roll(np.eye(36), -1, 0)
    for lam in 0.49, 0.51, 1:
        found = heading_diffusion(2 * lam * (2 * np.pi / 36) ** 2, 36, implicit=True)
        implicit = np.linalg.solve(np.eye(36) - lam / 2 * second, np.eye(36) + lam / 2 * second)
        np.testing.assert_allclose(found, np.eye(36) + lam * second if lam < 0.5 else implicit, atol=1e-12)


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("variance", [0.001, 0.04, 0.6])
def test_heading_diffusion_adds_its_variance_at_any_lambda(variance, implicit):
    chances = heading_diffusion(variance, 36, implicit)[:, 18]
    assert chances.min() >= 0 and chances.sum() == pytest.approx(1)
    assert chances @ np.radians(plane_angles(36) - 180) ** 2 == pytest.approx(variance, rel=0.01)


@pytest.mark.parametrize("shape", [(96, 96), (83, 110)])
@pytest.mark.parametrize("roles", ["through", ["source", "sink"] * 3])
def test_pyramid_stays_close_to_isotropic(shape, roles):
    sticks = ring(6, 32, 41)
    keypoints = scf.Keypoints(sticks.positions, sticks.angles, roles)
    pyramid, single = (scf.solve(keypoints, shape, name, 0.01, 30) for name in ("pyramid", "isotropic"))
    for name in "source", "sink", "completion":
        found, expected = getattr(pyramid, name).sum(0), getattr(single, name).sum(0)
        assert abs(found - expected).sum() < 0.1 * expected.sum()


def test_pyramid_conserves_mass_through_four_levels():
    fields = scf.solve(scf.Keypoints([150, 140], 40, "source"), (301, 290), "pyramid", 0.6, 80, 16)
    assert fields.source.sum() == pytest.approx(80, rel=0.01)
    assert fields.source.min() >= 0


@pytest.mark.parametrize("kind", [scf.Isotropic, scf.Pyramid])
def test_moonwalking_shows_without_removal_and_is_gone_with_it(kind):
    kept, removed = (
        scf.solve(ring(6, 40, 48), (97, 97), method, 0.001, 64, **POINTS).completion.sum(0)
        for method in (kind(moonwalk=0), kind())
    )
    contour, beside = removed[:20, 48].max(), (48, 89)  # The keypoint at (48, 88) heads up.
    assert kept[beside] > 100 * contour
    assert removed[beside] < 2 * contour
    assert kept[:20, 48].max() == pytest.approx(contour, rel=0.01)


def test_removal_is_equation_3_1():
    start = np.zeros((8, 61, 61))
    start[[1, 5], 30, 30] = 1
    whole, short = (printed_scheme(start, 0.05, 2, steps, True)[:, ::-1] for steps in (29, 3))
    long = whole - short
    expected = short * np.roll(long, 4, 0) + long * np.roll(whole, 4, 0)
    through = scf.Keypoints([30, 30], 45, "through")
    found = scf.solve(through, (61, 61), scf.Isotropic(moonwalk=3), 0.05, 2, 8, **POINTS).completion
    np.testing.assert_allclose(found, expected * 8 / (2 * np.pi), rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize("kind", [scf.Explicit, scf.Pyramid])
def test_speed_rescales_the_walk(kind):
    fast = scf.solve(ring(4, 15, 20), (41, 41), kind(speed=2), 0.04, 10, 16)
    plain = scf.solve(ring(4, 15, 20), (41, 41), kind(), 0.01, 20, 16)
    np.testing.assert_array_equal(fast.completion, plain.completion)


@pytest.mark.parametrize("method", ["explicit", "isotropic", "transition", "matrix"])
def test_frames_add_up_to_the_source_field(method):
    solver = {"transition": scf.Transition(step=1), "matrix": scf.Matrix(step=1)}.get(method, method)
    keypoints, walk = scf.Keypoints([12, 4], 10, weights=3), {"sigma2": 0.02, "tau": 3, "orientations": 16}
    frames = density_over_time(keypoints, (25, 33), solver, steps=60, **walk)
    source = scf.solve(keypoints, (25, 33), solver, **walk).source.sum(0)
    np.testing.assert_allclose(frames.sum(0) * 3 * (1 - np.exp(-1 / 3)), source, atol=1e-4)
    assert has_steps(solver)


def test_pyramid_frames_lengthen_from_level_to_level():
    walk = {"sigma2": 0.001, "tau": 1e9, "steps": 30}
    frames = density_over_time(scf.Keypoints([24, 10], 0), (49, 80), "pyramid", **walk).sum(1)
    np.testing.assert_allclose(frames.sum(1), 1, atol=0.01)
    assert frames[[18, 30]] @ np.arange(80) == pytest.approx([10 + 18, 10 + 18 + 2 * 12], abs=1)


def test_frames_are_refused_where_there_are_none():
    assert not has_steps("march")
    with pytest.raises(ValueError, match="no time steps"):
        density_over_time(ring(4, 5, 8), (16, 16), "march")
    with pytest.raises(ValueError, match="one plane"):
        density_over_time(ring(4, 5, 8), (3, 16, 16))
    with pytest.raises(ValueError, match="memory"):
        density_over_time(ring(4, 5, 8), (16, 16), steps=10**12)
