"""The benchmark's scorer, and the scores on its generated curves."""

import imageio.v3 as iio
import numpy as np
import pytest
from gaps.strokes import broken_line, line, stroke

import napari_scf as scf
from benchmarks.gaps import Gaps, from_folder, generated, report_scores, scores, straight_joins


def test_the_scorer_counts_joins_and_stray_pixels():
    mask = stroke(*broken_line(20, 1), *broken_line(20, 1, row=40), width=1)
    truth = stroke(line(-85, 85), line(-85, 85) + 40j, width=1)
    gaps, half = Gaps(truth, mask), mask | stroke(line(-85, 85), width=1)
    assert scores(gaps.counts(truth)) == (1, 1, 1)
    half[20, :19] = True
    assert scores(gaps.counts(half))[:2] == (0.5, 0.5)


@pytest.fixture(scope="module")
def trials():
    return [
        (trial, Gaps(trial.truth, trial.mask), scf.close_gaps(trial.mask, trial.image))
        for trial in generated(1)
    ]


def test_every_generated_set_scores_well_above_straight_joins(trials):
    for trial, gaps, repair in trials:
        ours, theirs = (scores(gaps.counts(mask))[2] for mask in (repair.mask, straight_joins(trial.mask)))
        assert ours > max(theirs + 0.05, 0.75), (trial.name, trial.kind)


def test_confident_bridges_are_right_more_often(trials):
    verdicts = [
        (bridge.confidence, gaps.holds(bridge)) for _, gaps, repair in trials for bridge in repair.bridges
    ]
    confidences, right = np.transpose(verdicts)
    assert right[confidences > 0.85].mean() > 0.9
    assert 0.35 < right[confidences < 0.6].mean() < 0.75


def test_a_folder_of_masks_is_scored(tmp_path, capsys):
    iio.imwrite(tmp_path / "line.png", np.uint8(255) * stroke(line(-95, 95), line(-95j, 95j)))
    report_scores(from_folder(tmp_path))
    assert f"| {tmp_path.name} | cut |" in capsys.readouterr().out
