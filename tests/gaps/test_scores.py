"""The scorer, the scores on curves that the weights were not fitted on, and learning."""

from dataclasses import replace

import imageio.v3 as iio
import numpy as np
import pytest
from gaps.strokes import broken_line, line, stroke

import napari_scf as scf
from benchmarks import trials
from benchmarks.gaps import Gaps, generated, repair_of, report_scores, scores
from fitting import judge
from napari_scf.gaps import learn_from_verdicts, weights
from napari_scf.gaps.learning import Truth

DEAD_ENDS = pytest.mark.xfail(strict=True, reason="The dead ends of a network are taken for gaps.")
SCORED = pytest.mark.parametrize("scored", ["without_network", pytest.param("repairs", marks=DEAD_ENDS)])


def test_the_scorer_counts_joins_and_stray_pixels():
    mask = stroke(*broken_line(20, 1), *broken_line(20, 1, row=40), width=1)
    truth = stroke(line(-85, 85), line(-85, 85) + 40j, width=1)
    gaps, half = Gaps(trials.Trial("", "", truth, mask, np.ones(2))), mask | stroke(line(-85, 85), width=1)
    assert scores(gaps.counts(truth)) == (1, 1, 1)
    half[20, :19] = True
    assert scores(gaps.counts(half))[:2] == (0.5, 0.5)


@pytest.fixture(scope="module")
def repairs():
    return [(trial, repair_of(trial)) for trial in generated(1, 0)]


@pytest.fixture(scope="module")
def without_network(repairs):
    """The trials of the network come last."""
    return repairs[: len(list(generated(1, 0, ["fibres", "tree", "regions"])))]


@pytest.mark.parametrize(
    ("scored", "kind"),
    [
        *(("without_network", kind) for kind in ("cut", "few", "zoomed")),
        *(("repairs", kind) for kind in ("cut", "zoomed")),
        pytest.param("repairs", "few", marks=DEAD_ENDS),
    ],
)
def test_generated_curves_score_well_at_any_scale_and_density(request, scored, kind):
    repairs = request.getfixturevalue(scored)
    assert (
        scores(sum(Gaps(trial).counts(repair.mask) for trial, repair in repairs if trial.kind == kind))[2]
        > 0.78
    )


@SCORED
def test_intact_curves_get_few_bridges(request, scored):
    repairs = request.getfixturevalue(scored)
    intact = [
        (len(repair.bridges), Gaps(trial).length) for trial, repair in repairs if trial.kind == "intact"
    ]
    bridges, length = np.sum(intact, axis=0)
    assert bridges <= 4e-4 * length


@SCORED
def test_confident_bridges_are_right_more_often(request, scored):
    repairs = request.getfixturevalue(scored)
    confidences = np.array([bridge.confidence for _, repair in repairs for bridge in repair.proposed])
    right = (
        np.concatenate(
            [
                Truth(trial.truth, trial.aspect, trial.tolerance).verdicts(repair.proposed)
                for trial, repair in repairs
            ]
        )
        == "accepted"
    )
    assert right[confidences > 0.85].mean() > 0.9
    assert right[confidences < 0.4].mean() < 0.6


def test_a_folder_of_masks_is_scored(tmp_path, capsys):
    iio.imwrite(tmp_path / "line.png", np.uint8(255) * stroke(line(-95, 95), line(-95j, 95j)))
    report_scores(trials.from_folder(tmp_path, np.random.default_rng(0)))
    assert f"| {tmp_path.name} | 1.00 |" in capsys.readouterr().out


def test_the_fitting_script_makes_a_judge_that_closes_a_gap(tmp_path, monkeypatch):
    lessons = [*judge.lessons("planes", 12), *judge.lessons("drawings", 26)]
    judge.write_judge(tmp_path / "new.npz", map(judge.examples, lessons))
    shipped = scf.close_gaps(stroke(*broken_line(10, 3))).bridges
    monkeypatch.setattr(weights, "JUDGE", tmp_path / "new.npz")
    assert scf.close_gaps(stroke(*broken_line(10, 3))).bridges != shipped
    assert len(scf.close_gaps(stroke(*broken_line(10, 3))).bridges) == 1
    assert not scf.close_gaps(stroke(line(-80, -20), line(30 + 25j, 30 + 85j))).bridges


def dashes(seed):
    """Rows with a short gap that is a fault, and a long one that is real."""
    shifts = np.random.default_rng(seed).uniform(-8, 8, 9)
    rows = [(shift + 20j * (row - 4)) for row, shift in enumerate(shifts)]
    mask = stroke(*(part + row for row in rows for part in (line(-85, -45), line(-37, 20), line(48, 85))))
    return mask, stroke(*(part + row for row in rows for part in (line(-85, 20), line(48, 85))))


def test_weights_learn_which_gaps_a_user_wants_closed(tmp_path):
    masks, truths = zip(*map(dashes, range(6)), strict=True)
    learnt, (mask, _) = scf.learn_weights(masks, truths), dashes(9)
    before, after = (scf.close_gaps(mask, weights=each).bridges for each in (None, learnt))
    assert sum(bridge.length > 15 for bridge in before) > 2 * sum(bridge.length > 15 for bridge in after)
    assert sum(bridge.length < 15 for bridge in after) == 9

    for number, (mask, truth) in enumerate(zip(masks, truths, strict=True)):
        bridges = scf.close_gaps(mask).proposed
        scf.save(
            tmp_path / f"{number}.scf",
            scf.Project(bridges=bridges, verdicts=Truth(truth, np.ones(2)).verdicts(bridges)),
        )
    assert scf.learn_weights(sorted(tmp_path.iterdir())).corrections == pytest.approx(
        learnt.corrections, abs=1e-3
    )


def test_ten_careless_verdicts_change_little(repairs):
    trial, repair = next(pair for pair in repairs if pair[0].kind == "cut" and len(pair[1].proposed) > 30)
    careless = learn_from_verdicts(repair.proposed[::3][:10], ["accepted", "rejected"] * 5)
    before, after = (
        scores(Gaps(trial).counts(each.mask))[2] for each in (repair, repair_of(trial, weights=careless))
    )
    assert after > before - 0.03


def test_there_must_be_something_to_learn_from():
    mask = stroke(*broken_line(20, 3))
    (bridge,) = scf.close_gaps(mask).bridges
    for call in (
        lambda: learn_from_verdicts([bridge], ["open"]),
        lambda: learn_from_verdicts([replace(bridge, cues={})], ["accepted"]),
    ):
        with pytest.raises(ValueError, match="nothing to learn"):
            call()
    with pytest.raises(ValueError, match="truth of its own shape"):
        scf.learn_weights(mask, mask[1:])
