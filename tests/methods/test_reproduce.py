"""The papers' figures, against what their text says of them."""

import csv

import numpy as np
import pytest
from imageio.v3 import imread

import napari_scf as scf
from napari_scf.reproduce import hu, reproduce, williams
from napari_scf.reproduce.arrows import log_lengths
from napari_scf.reproduce.stimuli import STIMULI
from napari_scf.solvers.grouping import group


def solved(key):
    stimulus = STIMULI[key]
    return scf.solve(stimulus.keypoints, stimulus.shape, **stimulus.settings)


def test_every_figure_and_table_is_written(tmp_path):
    reports = []
    index, *paths = reproduce(tmp_path / "new" / "folder", reports.append)
    expected = [f"williams-figure-{n}.png" for n in range(1, 8)] + [
        f"hu-figure-{n}.png" for n in range(5, 15)
    ]
    expected += ["williams-table-4.1.csv", "williams-levels.csv", "hu-table-1.csv", "hu-table-2.csv"]
    assert sorted(path.name for path in paths) == sorted(expected)
    assert reports == sorted(reports) and reports[-1] == 1
    for path in paths:
        if path.suffix == ".png":
            assert imread(path).std() > 5 and f"({path.name})" in index.read_text("utf-8")

    def rows(name):
        return list(csv.DictReader((index.parent / name).read_text("utf-8").splitlines()))

    assert all(row["printed"] == row["ours"] for row in rows("williams-table-4.1.csv"))
    for row in rows("hu-table-2.csv"):
        assert float(row["our matrix"]) == pytest.approx(float(row["printed THEO"]), rel=0.015, abs=5e-5)
    for row in rows("williams-levels.csv"):  # A contour must show below the printed clipping level.
        assert 0.25 < float(row["our pyramid"]) / float(row["printed clip"]) < 1
        assert float(row["our pyramid"]) < float(row["our explicit"])


@pytest.mark.parametrize(("key", "centre", "radius"), [("ehrenstein-6", 128, 100), ("arc", 294.3, 192)])
def test_williams_contours_are_circular(key, centre, radius):
    picture = williams.completion(STIMULI[key], STIMULI[key].settings["method"])
    cols = np.arange(60, 200, 10)
    assert np.hypot(picture[:128, cols].argmax(0) - centre, cols - 128) == pytest.approx(radius, rel=0.025)


def test_hu_s_source_narrows_with_less_variance_and_fades_with_less_tau():
    spread, narrow, brief = (solved(key).source.sum(0) for key in ("spread", "low-variance", "fast-decay"))
    assert narrow[8].sum() / narrow.sum() > 1.3 * spread[8].sum() / spread.sum()
    assert brief[8, 10] / brief[8, 1] < 1e-3 * spread[8, 10] / spread[8, 1]


def test_hu_s_completions_are_a_circle_an_arch_and_an_s():
    circle, arch, s_curve = (group(solved(key)).completion.sum(0) for key in ("circle", "arch", "s-curve"))
    radii = np.hypot(*(3 * np.indices(circle.shape) + 1 - np.reshape([16, 15], (2, 1, 1))))
    assert circle[abs(radii - 13) < 3].sum() > 0.9 * circle.sum()
    level = 25 // 3
    assert (arch.argmax(0)[3:13] <= level - 3).all()
    assert s_curve.argmax(0)[2] < level < s_curve.argmax(0)[13]


def test_hu_s_units_count_visits():
    visits = hu.probabilities(STIMULI["arch"], solved("arch"), "source")
    assert visits[2, 25, 1] == pytest.approx(1)


def test_equation_15():
    np.testing.assert_allclose(log_lengths([1, 1e-2, 1e-5, 1e-7, 0]), [0.8, 0.48, 0, 0, 0], atol=1e-12)
