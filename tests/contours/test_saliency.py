"""Contours amid clutter."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, measure

import napari_scf as scf
from benchmarks.drawings import curve_in_clutter, pairs
from benchmarks.vision import path_in_clutter
from napari_scf.contours.links import link, principal_vector
from napari_scf.contours.saliency import closed_walk
from napari_scf.core.tasks import ignore_progress


def ring(count, radius, centre):
    bearings = np.arange(count) * 2 * np.pi / count
    return pairs(centre + radius * np.exp(1j * bearings)), 90 - np.degrees(bearings)


def scene(*rings, distractors=0, size=256):
    random = np.random.default_rng(1)
    clutter = random.uniform(0, size, (distractors, 2)), random.uniform(0, 360, distractors)
    return scf.Keypoints(*map(np.concatenate, zip(*rings, clutter, strict=True)))


@pytest.mark.parametrize(("distractors", "least"), [(96, 0.9), (216, 0.8)])
def test_the_top_24_lie_on_the_curve(distractors, least):
    for seed in range(100, 115):
        shares = scf.saliency(curve_in_clutter(seed, 24, distractors))
        assert (np.argsort(-shares)[:24] < 24).mean() >= least


def test_shares_are_those_of_the_dense_matrix():
    keypoints = curve_in_clutter(0, jitter=4)
    points, angles = np.tile(keypoints.positions, (2, 1)), np.r_[keypoints.angles, keypoints.angles + 180]
    offsets = points[:, None] - points
    matrix = np.exp(closed_walk(keypoints, None, None).log_likelihood(offsets, angles, angles[:, None]))
    matrix *= offsets.any(-1)
    # Walks that close after any number of steps, weighted so that the longest count most.
    walks = np.linalg.inv(np.eye(len(matrix)) - matrix / (np.linalg.eigvals(matrix).real.max() * (1 + 1e-8)))
    expected = walks.diagonal().reshape(2, -1).sum(0) / walks.trace()
    assert np.abs(scf.saliency(keypoints) - expected).sum() < 0.01


def test_the_eigenvector_settles_on_a_long_uneven_loop():
    (positions, angles), kept = ring(1200, 900, 0), np.r_[0:600:2, 600:1200:8]
    keypoints = scf.Keypoints(positions[kept], angles[kept])
    links = link(keypoints, closed_walk(keypoints, None, None).log_likelihood).in_loops()
    logs = principal_vector(links, ignore_progress)
    growth = links.matrix(np.exp(links.logs + logs[links.starts] - logs[links.stops])).sum(1)
    assert np.ptp(logs[::2]) > 50
    assert growth == pytest.approx(growth.mean(), rel=0.01)


def test_a_closed_curve_outdoes_an_open_one():
    line = np.column_stack([np.full(24, 220), 10 + 15 * np.arange(24)]), np.zeros(24)
    assert scf.saliency(scene(ring(24, 60, 190 + 100j), line, distractors=150, size=380))[:24].sum() > 0.95


def test_a_contour_turns_the_corners_of_a_square():
    image = np.pad(np.ones((70, 70)), 30)
    (curve,) = scf.salient_contours(scf.detect_keypoints(image, "elements"))
    assert np.abs(curve - 64.5).max(1) == pytest.approx(35, abs=3.75)  # half the elements' spacing


def test_direction_role_order_and_scale_change_nothing():
    keypoints = curve_in_clutter(1)
    other = scf.Keypoints(keypoints.positions * 7 - 50, keypoints.angles % 180, "through", 3)[::-1]
    assert scf.saliency(other)[::-1] == pytest.approx(scf.saliency(keypoints), abs=1e-5)


def test_weights_choose_between_equal_curves():
    twins = scene(ring(20, 40, 60 + 60j), ring(20, 40, 190 + 190j))
    twins.weights[:20] = 0.8
    assert scf.saliency(twins) == pytest.approx([0] * 20 + [1 / 20] * 20, abs=1e-4)


def test_a_small_curve_among_ten_thousand():
    shares = scf.saliency(scene(ring(24, 80, 900 + 900j), distractors=9976, size=2400))
    assert (np.argsort(-shares)[:24] < 24).mean() >= 0.9


@pytest.mark.parametrize("count", [0, 1, 2, 9])
def test_nothing_is_salient_where_no_walk_closes(count):
    line = scf.Keypoints([[5, 10 * index] for index in range(count)], 0)
    assert scf.saliency(line).tolist() == [0] * count
    assert len(scf.salient_contours(line)) == (count == 9)
    with pytest.raises(ValueError, match="No closed contour"):
        scf.salient_field(line, (10, 100))


def test_the_salient_field_lies_on_the_curve_and_the_plain_one_does_not():
    keypoints = scene(ring(24, 80, 128 + 128j), distractors=216)
    near = np.abs(np.hypot(*np.indices((256, 256)) - 128) - 80) < 4
    salient, plain = (
        f(keypoints, (256, 256), volumes=False).completion[0] for f in (scf.salient_field, scf.solve)
    )
    assert salient[near].sum() / salient.sum() > 0.98
    assert plain[near].sum() / plain.sum() < 0.6


def test_contours_come_one_after_another_and_stop_at_the_clutter():
    keypoints = scene(ring(18, 45, 190 + 180j), ring(28, 55, 70 + 70j), distractors=60)
    first, second = scf.salient_contours(keypoints)
    assert np.linalg.norm(first - [70, 70], axis=1) == pytest.approx(55, abs=1)
    assert np.linalg.norm(second - [180, 190], axis=1) == pytest.approx(45, abs=1)
    assert (first[0] == first[-1]).all()
    assert len(scf.salient_contours(keypoints, count=1)) == 1


@pytest.mark.parametrize("count", [10, 100, 1000])
def test_distractors_alone_form_no_contour(count):
    for seed in range(10):
        random = np.random.default_rng(seed)
        clutter = scf.Keypoints(random.uniform(0, 256, (count, 2)), random.uniform(0, 360, count))
        assert scf.salient_contours(clutter, count=3) == []


@pytest.mark.parametrize("bend", [0, 15])
def test_an_open_path_is_found_among_elements_as_dense_as_its_own(bend):
    for seed in range(8):
        keypoints = path_in_clutter(seed, bend)
        (curve,) = scf.salient_contours(keypoints)
        passed = np.linalg.norm(keypoints.positions[:, None] - curve, axis=-1).min(1) < 1e-6
        assert passed[:12].sum() >= 9
        assert passed[12:].sum() <= 4
        assert np.linalg.norm(curve[0] - curve[-1]) > 100


def test_contours_in_a_photograph_are_the_outlines_of_its_coins():
    coins = data.coins()
    curves = scf.salient_contours(scf.detect_keypoints(coins, "elements"), count=6)
    insides = np.array([measure.grid_points_in_poly(coins.shape, curve) for curve in curves])
    assert len(curves) == 6
    assert insides.sum(0).max() == 1
    for inside in insides:
        around = ndimage.binary_dilation(inside, iterations=4) & ~inside
        assert coins[inside].mean() > coins[around].mean() + 40


@pytest.mark.parametrize(
    ("name", "value"), [("sigma2", -1), ("tau", 0), ("count", 0), ("keypoints", [[1, 2]])]
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        scf.salient_contours(**{"keypoints": curve_in_clutter(0)} | {name: value})
