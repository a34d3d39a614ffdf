"""The same picture gives the same keypoints, and a bad one a clear error."""

import numpy as np
import pytest
from skimage import color, data

import napari_scf as scf
from benchmarks.drawings import ehrenstein
from napari_scf.detect import KINDS

each_kind = pytest.mark.parametrize("kind", KINDS)


def assert_same(one, other):
    np.testing.assert_allclose(one.positions, other.positions, atol=0.02)
    np.testing.assert_allclose(np.exp(1j * np.radians(one.angles - other.angles)), 1, atol=0.01)


@each_kind
def test_number_type_range_and_channels_change_nothing(kind):
    grey = data.camera()[90:220, 200:360]
    expected = scf.detect_keypoints(grey, kind)
    assert len(expected) > 3
    wide, unit = grey.astype(np.uint16), (grey / 255).astype(np.float32)
    for image in (
        wide * 257,
        wide * 16 + 100,
        unit,
        grey * 1e-9 - 1e-7,
        color.gray2rgb(grey),
        color.gray2rgba(unit),
    ):
        assert_same(scf.detect_keypoints(image, kind), expected)


@pytest.mark.parametrize("kind", ["ridges", "mask", "inducers"])
def test_a_drawing_in_booleans_or_in_the_alpha_channel(kind):
    paper = ehrenstein(5, 96, 15, 25, smooth=False).image > 0.5
    expected = scf.detect_keypoints(paper.astype(np.uint8) * 255, kind)
    assert len(expected) == 10
    ink = np.zeros((96, 96, 4), np.uint8)
    ink[~paper, 3] = 255
    assert_same(scf.detect_keypoints(paper, kind), expected)
    assert_same(scf.detect_keypoints(ink, kind), expected)


@each_kind
def test_blank_tiny_and_pure_noise_images_have_no_keypoints(kind):
    noise = np.random.default_rng(0).normal(size=(200, 200))
    for image in np.zeros((40, 40)), np.ones((40, 40), bool), np.ones((1, 1)), np.eye(3), noise:
        assert len(scf.detect_keypoints(image, kind)) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.full((9, 9), np.nan)}, "image has NaN"),
        ({"image": np.zeros(9)}, "image must be"),
        ({"image": np.zeros((0, 9))}, "image must be"),
        ({"image": "picture.png"}, "image must be"),
        ({"image": np.zeros((9, 9), complex)}, "real numbers"),
        ({"image": np.broadcast_to(0, (10**6, 10**6))}, "GB of memory"),
        ({"kind": "corners"}, "kind must be one of"),
        ({"polarity": "grey"}, "polarity must be one of"),
        ({"scale": 0}, "scale must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        scf.detect_keypoints(**{"image": np.zeros((9, 9))} | arguments)


def test_a_larger_scale_ignores_fine_detail():
    photograph = data.camera()[:256, 128:384]
    assert 0 < len(scf.detect_keypoints(photograph, scale=4)) < len(scf.detect_keypoints(photograph)) / 2
