import numpy as np
import pytest

import napari_scf as scf
from napari_scf.core.angles import to_steps

CENTRE, RADIUS = 50, 30


def fields_of(picture):
    volume = picture[None].astype(np.float32)
    return scf.Fields(volume, volume, volume, 1, 1, "drawn")


def ring(sd, height=1.0):
    radii = np.hypot(*(np.indices((101, 101)) - CENTRE))
    return fields_of(height * np.exp(-0.5 * ((radii - RADIUS) / sd) ** 2))


def circle(radius):
    return CENTRE + radius * to_steps(np.linspace(0, 360, 200))


@pytest.mark.parametrize("sd", [1.5, 4])
@pytest.mark.parametrize("offset", [0, 1.3, -4])
def test_a_gaussian_ring_scores_its_closed_form(sd, offset):
    score = scf.score_field(ring(sd, 1e-12), circle(RADIUS + offset))
    density = np.exp(-0.5 * (offset / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
    assert score.log_likelihood == pytest.approx(np.log(density * (1 + offset / RADIUS)), rel=0.06)
    assert score.distance == pytest.approx(abs(offset), abs=0.06)
    assert score.salience == pytest.approx(1e-12 * 2 * np.pi * RADIUS * sd * np.sqrt(2 * np.pi), rel=1e-3)
    assert score.sharpness == pytest.approx(1 / sd, rel=0.08)


def test_few_vertices_several_curves_and_repeats_give_the_same_score():
    fields = scf.solve(scf.Keypoints([[30, 10], [30, 54]], [15, 165]), (64, 64))
    whole = scf.score_field(fields, [[29, 10], [29, 54]])
    parts = scf.score_field(fields, [np.array([[29, 10], [29, 20], [29, 20]]), [[29, 20], [29, 54]]])
    assert vars(parts) == pytest.approx(vars(whole))
    assert "log-likelihood" in str(whole)


def test_without_a_contour_there_is_salience_and_sharpness():
    aligned, skewed = (
        scf.score_field(scf.solve(scf.Keypoints([[32, 10], [32, 54]], [angle, 180]), (64, 64), sigma2=sigma2))
        for angle, sigma2 in ((0, 0.002), (30, 0.01))
    )
    assert aligned.salience > skewed.salience and aligned.sharpness > skewed.sharpness
    assert aligned.distance is None and "likelihood" not in str(aligned)


def test_a_complete_miss_stays_finite():
    score = scf.score_field(ring(1), [[48, 48], [48, 52]])
    assert score.log_likelihood == pytest.approx(np.log(1e-9)) and score.distance == 2


@pytest.mark.parametrize(
    "contour",
    [[], 3, "ring", [[1, 2]], [[1, 2], [1, 2]], [[1, 2, 3]] * 2, [[0, np.nan], [1, 1]], circle(500)],
)
def test_a_bad_contour_is_refused(contour):
    with pytest.raises(ValueError, match="contour"):
        scf.score_field(ring(2), contour)


def test_an_empty_field_is_refused():
    with pytest.raises(ValueError, match="zero everywhere"):
        scf.score_field(ring(2, 0))
