import numpy as np
import pytest

import napari_scf as scf
from napari_scf.contours.curvature import curvature_of
from napari_scf.core.angles import to_steps
from napari_scf.solvers.stepping.bent import Bent

SHAPE, CENTRE, RADIUS = (56, 56), np.array([32, 28]), 18


def arc(turn):
    """The ends of an arc over the top of the circle, and the arc."""
    around = np.linspace(90 + turn / 2, 90 - turn / 2, 100)
    curve = CENTRE + RADIUS * to_steps(around)
    return scf.Keypoints(curve[[0, -1]], around[[0, -1]] + [-90, 90]), curve


def test_curvature_points_to_the_centre_of_an_arc():
    ends, curve = arc(100)
    curvature = curvature_of(scf.solve(ends, SHAPE), 3)
    points = curve[30:71:10].round().astype(int)
    np.testing.assert_allclose(curvature[:, *points.T].T, (CENTRE - points) / RADIUS**2, atol=0.2 / RADIUS)


@pytest.mark.parametrize("position_sd", [0, 1.5])
def test_walkers_follow_a_given_bend_in_both_directions(position_sd):
    inward = CENTRE[:, None, None] - np.indices(SHAPE)
    bent = Bent(inward / np.maximum(np.hypot(*inward), 1) / RADIUS)
    both = scf.Keypoints([[14, 28], [14, 28]], 0, ["source", "sink"])
    fields = scf.solve(both, SHAPE, bent, 0.0005, 1000, position_sd=position_sd, angle_sd=0)
    assert fields.source.sum(0)[32, 29:].argmax() + 29 == pytest.approx(28 + RADIUS, abs=1)
    assert fields.sink.sum(0)[32, :28].argmax() == pytest.approx(28 - RADIUS, abs=1)


@pytest.mark.parametrize("sigma2", [0.01, 0.6])
def test_the_bent_walk_conserves_mass(sigma2):
    curvature = np.random.default_rng(0).uniform(-0.15, 0.15, (2, *SHAPE))
    source = scf.solve(scf.Keypoints([28, 28], 10, "source"), SHAPE, Bent(curvature), sigma2, 3).source
    assert source.sum() == pytest.approx(3, rel=0.01) and source.min() >= 0


def test_passes_bring_a_half_circle_closer_and_make_it_stronger():
    ends, curve = arc(180)
    plain, iterated = (scf.score_field(scf.iterate_curvature(ends, SHAPE, passes=n), curve) for n in (1, 4))
    assert iterated.distance < 0.75 * plain.distance
    assert iterated.salience > 100 * plain.salience


def test_one_pass_is_solve_and_sums_are_sums():
    ends, reports = arc(90)[0], []
    np.testing.assert_array_equal(
        scf.iterate_curvature(ends, SHAPE, "pyramid", passes=1).completion,
        scf.solve(ends, SHAPE, "pyramid").completion,
    )
    sums = scf.iterate_curvature(ends, SHAPE, passes=2, volumes=False, guide=None, progress=reports.append)
    expected = scf.iterate_curvature(ends, SHAPE, passes=2).completion.sum(0, keepdims=True)
    np.testing.assert_allclose(sums.completion, expected)
    assert reports[-1] == 1


@pytest.mark.parametrize(
    ("name", "bad"), [("passes", 0), ("smoothing", np.nan), ("orientations", 4), ("guide", np.ones(SHAPE))]
)
def test_bad_arguments_are_named(name, bad):
    with pytest.raises(ValueError, match=name):
        scf.iterate_curvature(arc(90)[0], SHAPE, **{name: bad})
