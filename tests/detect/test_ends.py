"""The ends of masks, lines and edges, against strokes whose ends are known."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_scf as scf
from benchmarks.drawings import bar, degrade, misses, paint, stroke


def assert_ends(found, true, distance=1.0, turn=5):
    assert len(found) == len(true)
    distances, turns = misses(found, true)
    assert distances.max() < distance
    assert turns.max() < turn


@pytest.mark.parametrize("width", [1.5, 3, 4, 9, 14])
def test_mask_ends_are_at_the_tips_of_thick_and_thin_strokes(width):
    for seed in range(12):
        image, true = stroke(seed, width, smooth=False)
        assert_ends(scf.detect_keypoints(image > 0.5, "mask"), true)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("width", [1.5, 4, 10])
def test_ridge_ends_in_noise_and_uneven_light(width, sign):
    for seed in range(4):
        image, true = stroke(seed, width)
        image = sign * degrade(image, 0.5, 0.05, seed) + np.linspace(0, 0.5, 128)
        assert_ends(scf.detect_keypoints(image, "ridges"), true, distance=0.7)


@pytest.mark.parametrize("seed", [4, 19])
def test_a_wide_line_is_no_occluder(seed):
    image, true = stroke(seed, 15)
    assert_ends(scf.detect_keypoints(image, "ridges"), true)


@pytest.mark.parametrize(("polarity", "rows"), [("auto", {20, 60}), ("bright", {20}), ("dark", {60})])
def test_polarity_picks_the_lines(polarity, rows):
    image = np.zeros((80, 100))
    image[19:22, 10:90], image[59:62, 30:70] = 1, -1
    found = scf.detect_keypoints(image, "ridges", polarity=polarity)
    assert len(found) == 2 * len(rows)
    assert set(found.positions[:, 0].round()) == rows


def test_the_spaces_between_dark_lines_are_not_bright_lines():
    image = np.ones((100, 100))
    image[20:80, 20:81:10] = 0
    found = scf.detect_keypoints(image, "ridges")
    assert sorted(found.positions[:, 1].round()) == sorted(2 * list(range(20, 81, 10)))


@pytest.mark.xfail(strict=True, reason="The network takes the kinks of the ramps for edges too.")
def test_an_edge_ends_where_it_fades():
    rows, cols = np.indices((128, 128))
    image = np.clip(rows - 63.7, -0.5, 0.5) * np.clip((abs(cols - 64) - 12) / 20, 0, 1)
    found = scf.detect_keypoints(image, "edges")
    assert_ends(found, scf.Keypoints([[63.7, 46], [63.7, 82]], [0, 180]), distance=2, turn=2)
    assert found.positions[:, 0] == pytest.approx(63.7, abs=0.25)


def test_a_closed_edge_has_no_ends():
    disc = paint([64 + 64j + 40 * np.exp(1j * np.linspace(0, 2 * np.pi, 99))], 128)
    assert len(scf.detect_keypoints(degrade(disc, 1, 0.05), "edges")) == 0


@pytest.mark.parametrize("kind", ["mask", "ridges", "edges", "inducers"])
def test_ends_on_the_border_are_ignored(kind):
    for width, angle in zip([1.5, 4, 9, 16] * 2, np.radians([14, 21, 49, 77, 84, 91, 133, 175]), strict=True):
        reach = 200 * np.exp(1j * angle)
        image = paint([bar(60 + 70j - reach, 60 + 70j + reach, width)], 128, smooth=False)
        assert len(scf.detect_keypoints(image, kind)) == 0


def test_spurs_are_pruned_and_branches_are_not():
    mask = np.zeros((60, 100), bool)
    mask[28:33, 10:90] = mask[26:28, 20:80:9] = mask[33:50, 49:52] = True
    true = scf.Keypoints([[30, 9.5], [30, 89.5], [49.5, 50]], [180, 0, 270])
    assert_ends(scf.detect_keypoints(mask, "mask"), true)


def test_labels_that_touch_are_separate_curves():
    labels = np.zeros((40, 100), np.int32)
    labels[18:23, 10:50], labels[18:23, 50:90] = 7, 70_000
    true = scf.Keypoints([[20, 9.5], [20, 49.5], [20, 49.5], [20, 89.5]], [180, 0, 180, 0])
    assert_ends(scf.detect_keypoints(labels, "mask"), true)


def test_a_soft_mask_ends_where_it_falls_by_half():
    image, true = stroke(3, 5)
    assert_ends(scf.detect_keypoints(degrade(image, 1, 0.02), "mask"), true)


def test_a_limb_does_not_end_inside_a_solid_body():
    horse = ~data.horse()
    tips = scf.detect_keypoints(horse, "mask").positions
    outside = np.argwhere(~horse)
    assert len(tips) >= 4
    assert np.linalg.norm(tips[:, None] - outside, axis=-1).min(1).max() < 2


def test_elements_are_tangents_all_along_an_edge():
    rows, cols = np.indices((128, 128))
    found = scf.detect_keypoints(np.clip(40 - np.hypot(rows - 63.3, cols - 64.6), -0.5, 0.5), "elements")
    offsets = found.positions - [63.3, 64.6]
    bearings = np.degrees(np.arctan2(-offsets[:, 0], offsets[:, 1]))
    assert np.linalg.norm(offsets, axis=1) == pytest.approx(40, abs=0.2)
    assert (found.angles - bearings) % 180 == pytest.approx(90, abs=3)
    assert np.diff(np.sort(bearings)) == pytest.approx(11, abs=4)


@pytest.mark.parametrize("turns", range(4))
def test_uneven_light_makes_no_line_along_the_border(turns):
    lines = np.zeros((60, 90))
    lines[19:22] = lines[39:42] = 1
    image = np.rot90(degrade(np.linspace(0, 0.6, 90) - 0.4 * lines, 0, 0.02), turns)
    mask = np.rot90(scf.to_mask(image, ridges=True).pixels > 0, -turns)
    assert mask[lines > 0].all()
    assert not mask[~ndimage.binary_dilation(lines, iterations=2)].any()
