"""What `complete` sees in the classic figures."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage import data

import napari_scf as scf
from benchmarks import figures, percepts
from benchmarks.percepts import confidence, square
from napari_scf import stimuli
from napari_scf.core.angles import to_steps
from napari_scf.core.vectors import evenly


@pytest.fixture(scope="module")
def triangle():
    return scf.complete(stimuli.kanizsa(size=160, rotation=15).image, "inducers")


def of_kind(result, kind):
    return [curve for curve in result.curves if curve.kind == kind]


@pytest.mark.parametrize("name", [name for name in figures.FIGURES if name != "random sticks"])
def test_figures_complete_as_people_see_them(name, request):
    reason = "One of its four corners is turned inwards."
    request.applymarker(pytest.mark.xfail(name == "wide Koffka cross", reason=reason, strict=True))
    assert percepts.passes(name, seed=1)


def test_confidence_follows_support_and_alignment_but_not_size():
    assert confidence(square(70)) == pytest.approx(confidence(square(250)), abs=0.05)
    weak, fair, strong = (confidence(square(90, support=support)) for support in (0.25, 0.4, 0.7))
    assert 0.3 < weak < fair - 0.1 < strong - 0.15
    slight, plain, gross = (confidence(square(90, misalignment=turn)) for turn in (4, 10, 20))
    assert slight > 0.8 > plain > 0.1 > gross


def test_a_triangle_has_three_sides_in_front_and_three_rims_behind(triangle):
    assert [curve.kind for curve in triangle.curves].count("illusory") == 3
    centres = stimuli.kanizsa(size=160, rotation=15).contour
    rims = np.vstack([curve.curve for curve in of_kind(triangle, "hidden")])
    assert len(of_kind(triangle, "hidden")) == 3
    assert cdist(rims, centres).min(1) == pytest.approx(20 * np.sin(np.pi / 3), abs=0.4)


@pytest.mark.xfail(strict=True, reason="A curve goes round corners, where the field is dim.")
def test_the_field_is_as_high_as_the_confidence_on_curves_and_dark_elsewhere():
    image = figures.drawn(figures.varin(np.random.default_rng(0)), 200)[0]  # short and long gaps
    result = scf.complete(image, "inducers")
    (field,) = result.fields.completion
    for curve in result.curves:
        crest = ndimage.map_coordinates(field, curve.curve[16:-16].T, order=1)
        assert crest == pytest.approx(curve.confidence, abs=0.3)
    points = np.vstack([curve.curve for curve in result.curves])
    assert cdist(np.argwhere(field > 0.02), points).min(1).max() < 5


def test_the_field_is_that_of_random_walks():
    ends = scf.Keypoints([[40, 25], [34, 56]], [25, 175])
    fields = scf.complete(np.zeros((80, 80)), "inducers", ends, sigma2=0.004, tau=15, volumes=True).fields
    walks = scf.solve(ends, (80, 80), "monte-carlo", 0.004, 15)
    for name in "source", "completion":
        assert np.corrcoef(getattr(fields, name).ravel(), getattr(walks, name).ravel())[0, 1] > 0.97


def test_the_detected_keypoints_give_the_same_result(triangle):
    again = scf.complete(triangle.image, "inducers", triangle.keypoints)
    assert again.curves == triangle.curves
    assert np.array_equal(again.fields.completion, triangle.fields.completion)


def test_the_result_follows_edited_keypoints(triangle):
    keypoints = triangle.keypoints[:]
    side = of_kind(triangle, "illusory")[0].curve
    ahead = keypoints.positions + 8 * to_steps(keypoints.angles)
    one = cdist(ahead, side).min(1).argmin()
    keypoints.positions[one] += 3
    moved = of_kind(triangle.with_keypoints(keypoints), "illusory")
    assert cdist(keypoints.positions[[one]], np.vstack([curve.ends for curve in moved])).min() < 1e-6
    keypoints.angles[one] += 90
    assert (
        sum(curve.confidence > 0.5 for curve in of_kind(triangle.with_keypoints(keypoints), "illusory")) == 2
    )


def test_exact_keypoints_serve_as_well_as_detected_ones():
    for figure in stimuli.kanizsa(size=128), stimuli.ehrenstein(6, size=128):
        result = scf.complete(figure.image, "inducers", figure.keypoints)
        assert percepts.faults(
            result.curves,
            figure.middles,
            evenly(np.vstack([figure.contour, figure.contour[:1]])),
            "illusory",
            1,
        ) == (0, 0)


@pytest.mark.parametrize(
    "image", [np.zeros((64, 64)), np.eye(2), np.eye(1, 40), np.random.default_rng(0).random((128, 128))]
)
def test_nothing_completes_in_a_blank_or_in_noise(image):
    result = scf.complete(image, "inducers")
    assert (len(result.keypoints), result.curves, result.fields.completion.any()) == (0, [], False)


def test_keypoints_off_the_picture_are_traced_and_leave_it_dark():
    result = scf.complete(np.zeros((32, 32)), "inducers", scf.Keypoints([[500, 0], [500, 90]], [0, 180]))
    assert (len(result.curves), result.fields.completion.any()) == (1, False)


def test_a_photograph_stays_dark():
    result = scf.complete(data.coins(), "inducers")
    assert len(result.keypoints) > 300
    assert (result.fields.completion > 0.5).mean() < 0.002
