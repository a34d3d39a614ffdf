"""The generated figures have the geometry that was asked for."""

import numpy as np
import pytest

import napari_scf as scf
from benchmarks.drawings import contrast, misses
from napari_scf import stimuli


@pytest.mark.parametrize("corners", [3, 4, 6])
def test_kanizsa_support_is_the_share_of_each_side_that_discs_cover(corners):
    figure = stimuli.kanizsa(corners, 200, radius=60, support=0.4, rotation=23)
    side = 120 * np.sin(np.pi / corners)
    mouth = np.pi - 2 * np.pi / corners
    assert (1 - figure.image).sum() == pytest.approx(
        corners * (0.2 * side) ** 2 * (np.pi - mouth / 2), rel=0.01
    )
    gaps = np.linalg.norm(figure.middles[:, None] - figure.keypoints.positions, axis=-1).min(1)
    assert gaps == pytest.approx(0.3 * side)


def test_ehrenstein_sticks_have_their_length_and_width():
    figure = stimuli.ehrenstein(5, 128, radius=20, length=30, width=2.5, rotation=11)
    assert (1 - figure.image).sum() == pytest.approx(5 * 30 * 2.5, rel=0.01)
    assert np.linalg.norm(figure.keypoints.positions - 63.5, axis=1) == pytest.approx(20)


@pytest.mark.parametrize("make", [stimuli.kanizsa, stimuli.ehrenstein])
@pytest.mark.parametrize("misalignment", [0, 25])
def test_the_true_keypoints_are_those_in_the_picture(make, misalignment):
    figure = make(rotation=40, misalignment=misalignment)
    distances, turns = misses(scf.detect_keypoints(figure.image, "inducers"), figure.keypoints)
    assert distances.max() < 0.7
    assert turns.max() < 2


@pytest.mark.parametrize("make", [stimuli.kanizsa, stimuli.ehrenstein])
def test_the_usual_figures_complete_when_blurred_and_noisy(make):
    figure = make().degraded(blur=1.5, noise=0.1)
    assert contrast(figure.image, figure.middles).min() >= 15


def test_clutter_misalignment_turns_only_the_curve_off_its_tangents():
    aligned, turned = (stimuli.clutter(12, 30, wobble=0, misalignment=turn).keypoints for turn in (0, 20))
    rows, cols = (aligned.positions[:12] - 127.5).T
    assert (aligned.angles[:12] - np.degrees(np.arctan2(-rows, cols))) % 180 == pytest.approx(90, abs=0.1)
    assert np.abs((turned.angles - aligned.angles + 180) % 360 - 180) == pytest.approx([20] * 12 + [0] * 30)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (stimuli.kanizsa, "support", 1.5),
        (stimuli.kanizsa, "corners", 2),
        (stimuli.ehrenstein, "width", np.nan),
        (stimuli.ehrenstein, "size", 10**7),
        (stimuli.clutter, "distractors", -1),
    ],
)
def test_bad_arguments_are_named(make, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value})
