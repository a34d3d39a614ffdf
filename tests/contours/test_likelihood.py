import numpy as np
import pytest

from napari_scf.contours.likelihood import likely_paths, log_likelihood


@pytest.mark.parametrize(("aside", "heading"), [(0, 0), (3, -10), (3, 5), (-5, 20)])
def test_the_closed_form_matches_simulated_walks(aside, heading):
    sigma2, tau, ahead, count = 0.002, 50, 40, 400_000
    random = np.random.default_rng(0)
    rows, cols, headings, hits = np.zeros(count), np.zeros(count), np.zeros(count), 0.0
    for step in range(1, 48):
        turns = random.normal(0, np.sqrt(sigma2), count)
        rows -= np.sin(headings + turns / 2)
        cols += np.cos(headings + turns / 2)
        headings += turns
        there = (
            (abs(rows - aside) < 0.5) & (abs(cols - ahead) < 1) & (abs(headings - np.radians(heading)) < 0.04)
        )
        hits += there.sum() * np.exp(-step / tau)
    density = hits / count / (1 * 2 * 0.08)
    assert np.exp(log_likelihood([aside, ahead], 0, heading, sigma2, tau)) == pytest.approx(density, rel=0.12)


def test_a_symmetric_path_is_a_circular_arc():
    path = likely_paths([0, 40], 30, -30, 21)
    np.testing.assert_allclose(np.linalg.norm(path - (40 * np.cos(np.pi / 6), 20), axis=1), 40, atol=0.01)
