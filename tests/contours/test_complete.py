"""`complete` on edges and lines: what it shows is in the picture."""

import json
import pickle

import numpy as np
import pytest
from scipy import ndimage
from scipy.stats import spearmanr
from skimage import data
from skimage.measure import block_reduce

import napari_scf as scf
from benchmarks.drawings import degrade
from benchmarks.pictures import broken_picture, is_true, near_truth
from fitting import completions
from napari_scf.contours import walk
from napari_scf.contours.picture import FITTED
from napari_scf.detect import suggest_kind
from napari_scf.evidence import pyramid

each_kind = pytest.mark.parametrize("kind", ["edges", "ridges"])


def broken_line(gap=20, offset=0, zoom=1, arm=50):
    image = np.zeros((60 * zoom, (2 * arm + gap + 20) * zoom))
    image[30 * zoom - 1 : 30 * zoom + 2, 10 * zoom : (10 + arm) * zoom] = 1
    image[30 * zoom + offset - 1 : 30 * zoom + offset + 2, -(10 + arm) * zoom : -10 * zoom] = 1
    return image


def best(image, keypoints=None):
    return max((curve.confidence for curve in scf.complete(image, "ridges", keypoints).curves), default=0)


def sure(result):
    return [curve for curve in result.curves if curve.confidence >= 0.5]


def test_a_blank_gap_is_spanned_and_lit():
    result = scf.complete(broken_line(), "ridges")
    (curve,) = result.curves
    assert (curve.kind, curve.confidence > 0.85) == ("faint", True)
    assert np.sort(curve.ends[:, 1]) == pytest.approx([59.5, 79.5], abs=0.5)
    assert result.fields.completion[0, 30, 15:125].min() > 0.7
    assert result.fields.completion[0, :22].max() < 0.01
    assert result.visible[30].nonzero()[0] == pytest.approx(np.r_[10:60, 80:130], abs=1)
    assert result.keypoints == scf.detect_keypoints(broken_line(), "ridges")


def test_confidence_ignores_size_and_falls_with_misalignment_and_less_support():
    assert best(broken_line(zoom=4)) == pytest.approx(best(broken_line()), abs=0.05)
    assert best(broken_line()) > best(broken_line(offset=5)) > best(broken_line(offset=12))
    assert best(broken_line(40)) > best(broken_line(40, arm=15)) + 0.1


@pytest.mark.parametrize("kind", ["ring", "arc"])
def test_a_gap_in_a_round_line_is_closed_along_it(kind):
    places = np.arange(100) - 50 + 1j * (np.arange(100)[:, None] - 50)
    angles = abs(np.angle(places))
    line = (
        np.clip(2 - abs(abs(places) - 30), 0, 1) * (angles > 0.45) * (angles < (4 if kind == "ring" else 2))
    )
    curve = scf.complete(degrade(line, 0.5, 0.03), "ridges").curves[0]
    assert curve.confidence > 0.5 and curve.length == pytest.approx(27, abs=3)
    assert np.hypot(*(curve.curve - 50).T) == pytest.approx(30, abs=1.5)


def faint_detour():
    """The completion of a line whose middle is faint and swerves, and the line's row in each column."""
    rows, cols = np.indices((80, 160))
    detour = np.clip((cols - 50) / 60, 0, 1)
    middle = 50 - 12 * np.sin(np.pi * detour) ** 2
    line = np.clip(2 - abs(rows - middle), 0, 1) * np.where(abs(cols - 80) < 25, 0.04, 1)
    return scf.complete(degrade(line, 0, 0.005), "ridges"), middle[0]


@pytest.mark.xfail(strict=True, reason="Most of the detour counts as visible, between two short curves.")
def test_a_curve_follows_a_faint_detour():
    result, middle = faint_detour()
    (curve,) = sure(result)
    assert curve.length > 45
    assert curve.curve[:, 0] == pytest.approx(np.interp(curve.curve[:, 1], range(160), middle), abs=2.5)


def test_a_faint_detour_is_seen_or_completed_all_along():
    result, middle = faint_detour()
    points = np.vstack([np.argwhere(result.visible), *(curve.curve for curve in sure(result))])
    assert set(points[:, 1].round()) >= set(range(160))
    assert points[:, 0] == pytest.approx(np.interp(points[:, 1], range(160), middle), abs=2.5)


def test_the_field_of_coins_is_their_outlines_and_not_their_engravings():
    coins = data.coins()
    field = scf.complete(coins).fields.completion[0]
    solid = ndimage.binary_opening(coins - ndimage.grey_opening(coins, 81) > 45, iterations=2)
    solid = ndimage.binary_fill_holes(ndimage.binary_closing(solid, iterations=3))
    outline = solid & ~ndimage.binary_erosion(solid)
    assert (ndimage.distance_transform_edt(~outline)[field > 0.5] <= 4).mean() > 0.9
    assert (ndimage.maximum_filter(field, 5)[outline] > 0.5).mean() > 0.8


@pytest.mark.xfail(strict=True, reason="The field of one vessel reaches into the macula.")
def test_nothing_crosses_a_retinas_macula_or_runs_along_its_rim():
    retina = data.retina()[::3, ::3]
    result = scf.complete(retina, "ridges")
    field, inside = result.fields.completion[0], ndimage.distance_transform_edt(retina[..., 0] > 40)
    assert result.visible.mean() > 0.03
    assert field[220:250, 220:250].max() < 0.3
    assert (field[inside < 4] > 0.5).mean() < 0.002


@each_kind
def test_likely_curves_in_generated_pictures_are_true(kind):
    verdicts = []
    for seed in range(1000, 1008):
        image, truth = broken_picture(seed, kind)
        curves = scf.complete(image, kind).curves
        verdicts += [is_true(curve.curve, near_truth(truth)) for curve in curves if curve.confidence >= 0.8]
    assert len(verdicts) >= 5
    assert np.mean(verdicts) >= 0.8


@each_kind
def test_contours_of_colour_alone_are_seen(kind):
    radii = np.hypot(*np.indices((80, 80)) - 40)
    shape = radii < 25 if kind == "edges" else abs(radii - 25) < 2
    image = np.where(shape[..., None], [0.7154, 0, 0.5], [0, 0.2125, 0.5])  # equally bright
    visible = scf.complete(degrade(image, 0, 0.01), kind).visible
    assert visible.sum() > 120
    assert radii[visible] == pytest.approx(25, abs=3)


@pytest.mark.parametrize("step", [1, 2])
def test_a_retinas_thick_vessels_are_no_occluders(step):
    retina = data.retina()[330:1080:step, 150:1080:step]
    green = ndimage.gaussian_filter(retina[..., 1] / 255, 2 / step)
    depths = ndimage.black_tophat(green, 30 // step | 1)
    darkest = depths > np.quantile(depths, 0.98)
    assert scf.complete(retina, "ridges").visible[darkest].mean() > 0.95


def test_a_crack_fainter_than_the_grain_of_its_ground_is_found():
    crack = np.zeros((120, 200))
    crack[59:62, 30:170] = 1
    result = scf.complete(degrade(-crack, 0, 1), "ridges")
    assert result.visible[58:63, 30:170].any(0).mean() > 0.8
    assert np.quantile(result.fields.completion[0, :50], 0.99) < 0.3
    assert result.fields.completion[0, 60, 40:160].mean() > 0.8


@pytest.mark.parametrize("kind", ["edges", "ridges", "inducers"])
def test_blank_tiny_and_noise_pictures_give_an_empty_result(kind):
    random = np.random.default_rng(0)
    for image in (
        np.zeros((40, 50)),
        np.ones((1, 1)),
        random.normal(size=(150, 150)),
        random.random((90, 90, 3)),
    ):
        result = scf.complete(image, kind)
        assert (len(result.keypoints), result.curves) == (0, [])
        assert result.fields.completion.shape == (1, *image.shape[:2])
        assert not result.fields.completion.any()


def test_keypoints_decide_the_curves():
    result = pickle.loads(pickle.dumps(scf.complete(broken_line(), "ridges")))
    drawn = scf.Keypoints([[8, 30], [8, 100]], [0, 180])
    edited, afresh = result.with_keypoints(drawn), scf.complete(broken_line(), "ridges", drawn)
    assert [curve.ends.tolist() for curve in sure(edited)] == [drawn.positions.tolist()]
    assert edited.fields.completion[0, 8, 65] > 0.8 > 0.01 > result.fields.completion[0, 8, 65]
    assert np.array_equal(edited.fields.completion, afresh.fields.completion)
    assert result.with_keypoints(scf.Keypoints([], [])).curves == []
    doubtful = result.with_keypoints(scf.Keypoints(drawn.positions, drawn.angles, weights=0.05))
    assert doubtful.curves[0].confidence < edited.curves[0].confidence - 0.2


@pytest.mark.xfail(
    strict=True, reason="The weight enters the odds once, so the confidence falls by only 0.07."
)
def test_a_weight_of_a_fifth_lowers_the_confidence_plainly():
    drawn = [[8, 30], [8, 100]], [0, 180]
    full, doubtful = (best(broken_line(), scf.Keypoints(*drawn, weights=weight)) for weight in (1, 0.2))
    assert doubtful < full - 0.2


def test_a_visible_line_stays_lit_when_its_only_curve_is_withdrawn():
    result = scf.complete(broken_line(), "ridges")
    moved = result.keypoints[:]
    moved.positions[np.hypot(*(moved.positions - (30, 60)).T).argmin()] += 9, 0
    for field in result.with_keypoints(moved).fields.completion[0], result.sketch(moved, 1):
        assert field[30, 110] == pytest.approx(result.fields.completion[0, 30, 110], abs=0.02)


def test_volumes_sum_to_the_same_field_and_hold_the_heading():
    flat, volume = (
        scf.complete(broken_line().T, "ridges", volumes=v).fields.completion for v in (False, True)
    )
    assert volume.sum(0) == pytest.approx(flat[0], abs=0.01)
    assert set(np.argsort(-volume[:, 30, 30])[:2]) == {9, 27}


def test_a_stack_is_completed_plane_by_plane():
    stack = np.stack([0 * broken_line(), broken_line()])
    result, alone = scf.complete(stack, "ridges"), scf.complete(stack[1], "ridges")
    assert np.array_equal(result.fields.completion, [0 * alone.fields.completion, alone.fields.completion])
    assert [curve.plane for curve in result.with_keypoints(result.keypoints).curves] == [(1,)]
    assert result.keypoints.in_plane(1) == alone.keypoints
    assert np.array_equal(result.visible[1], alone.visible)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.full((9, 9), np.nan)}, "image has NaN"),
        ({"image": np.broadcast_to(0, (10**6, 10**6))}, "GB of memory"),
        ({"image": np.broadcast_to(0, (10**5, 999, 999))}, "GB of memory"),
        ({"image": np.zeros((2, 9, 9)), "keypoints": scf.Keypoints([[1, 1]], 0)}, "StackKeypoints"),
        ({"keypoints": [[1, 1]]}, "keypoints must be"),
        ({"hidden": np.zeros((9, 8))}, "hidden must have the image's shape"),
        ({"tau": 0}, "tau must be"),
        ({"sigma2": -1}, "sigma2 must be"),
        ({"kind": "mask"}, "kind must be one of"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        scf.complete(**{"image": np.zeros((9, 9))} | arguments)


def test_another_detector_is_suggested_only_if_it_finds_something():
    assert suggest_kind(broken_line(), "edges", among=("edges", "ridges")) == "ridges"
    assert suggest_kind(np.zeros((30, 30)), "edges") is None


BORDER = pytest.mark.xfail(strict=True, reason="One voxel at the border has a certainty of only 0.47.")


@pytest.mark.parametrize("sign", [1, pytest.param(-1, marks=BORDER)])
def test_the_mask_of_a_tube_in_uneven_light_and_unequal_voxels(sign):
    z, y, x = np.indices((16, 48, 64))
    radii = np.hypot(3 * (z - 8), y - 12 - x / 3)
    mask = (
        scf.to_mask(degrade(sign * (radii < 3.5) + x / 40, 0.5, 0.1), ridges=True, spacing=(3, 1, 1)).pixels
        > 0
    )
    assert mask[radii < 2].all()
    assert radii[mask].max() < 7


@pytest.mark.parametrize("size", [1, 4])
def test_a_sketch_shows_the_curves_of_the_moved_keypoints_and_keeps_the_others(size):
    result = scf.complete(np.tile(broken_line(), (4, 3)), "ridges")
    moved = result.keypoints[:]
    moved.positions[np.hypot(*(moved.positions - (30, 60)).T).argmin()] += 9, 0
    edited = result.with_keypoints(moved)
    before, after = (block_reduce(one.fields.completion[0], size, np.max) for one in (result, edited))
    sketch = result.sketch(moved, size)
    assert np.array_equal(result.sketch(result.keypoints, size), before)
    assert np.abs(sketch - after)[60 // size :].max() < 0.01
    new, old = (38 // size, 63 // size), (30 // size, 60 // size)
    assert min(sketch[new], after[new]) > 0.4 > 0.05 > before[new]
    assert max(sketch[old], after[old]) < 0.3 < 0.7 < before[old]


def test_a_sketch_of_inducers_is_their_completion_in_larger_pixels():
    result = scf.complete(scf.stimuli.kanizsa(size=512).image, "inducers")
    fewer = result.keypoints[:-1]
    expected = block_reduce(result.with_keypoints(fewer).fields.completion[0], 2, np.max)
    assert abs(result.sketch(fewer, 2) - expected).sum() < 0.1 * expected.sum()


def behind_bar(width):
    """A slanted line behind a grey bar, the bar's mask, and the line's row in each column."""
    rows, cols = np.indices((110, 160))
    middle, bar = 55 + 0.3 * (cols - 80), abs(cols - 80) < 14
    return np.where(bar, 0.5, 1 - np.clip(width / 2 + 0.5 - abs(rows - middle), 0, 1)), bar, middle[0]


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("width", [2, 3, 5, 8])
def test_a_line_goes_on_behind_a_bar(width, given):
    image, bar, middle = behind_bar(width)
    (curve,) = [
        one for one in sure(scf.complete(image, "ridges", hidden=bar if given else None)) if one.length > 10
    ]
    assert curve.kind == "hidden"
    assert np.sort(curve.ends[:, 1]) == pytest.approx([66, 94], abs=4)
    assert curve.curve[:, 0] == pytest.approx(np.interp(curve.curve[:, 1], range(160), middle), abs=2)


@pytest.mark.parametrize("kind", ["edges", "inducers"])
def test_an_outline_goes_on_behind_hidden_pixels_whatever_they_hold(kind):
    rows, cols = np.indices((140, 140))
    disc, hidden = np.clip(45 - np.hypot(rows - 70, cols - 70), 0, 1), abs(cols - 70) < 12
    result = scf.complete(np.where(hidden, np.nan, disc), kind, hidden=hidden)
    assert [curve.kind for curve in sure(result)] == ["hidden"] * 2
    for curve in sure(result):
        assert curve.length > 20
        assert np.hypot(*(curve.curve - 70).T) == pytest.approx(44.5, abs=2)
    other = scf.complete(np.where(hidden, 1e6 * rows, disc), kind, hidden=hidden)
    assert (other.curves, other.keypoints) == (result.curves, result.keypoints)
    stack = scf.complete(np.stack([disc, disc]), kind, hidden=np.stack([~disc.any() & hidden, hidden]))
    assert [curve.plane for curve in sure(stack)] == [(1,), (1,)]


def test_keypoints_that_were_detected_before_hiding_leave_the_hidden_curves():
    image, bar, _ = behind_bar(3)
    plain = scf.complete(image, "ridges", hidden=np.roll(bar, 45))
    again = scf.complete(image, "ridges", scf.detect_keypoints(image, "ridges"), hidden=np.roll(bar, 45))
    assert again.curves == plain.curves
    assert len(sure(plain)) == 2


def test_the_completion_is_the_compressed_product_of_the_source_and_the_sink():
    fields = scf.complete(scf.stimuli.kanizsa(size=128).image, "inducers", volumes=True).fields
    product, total = (fields.source * fields.sink).sum(0) * 36 / (2 * np.pi), fields.completion.sum(0)
    assert total.max() > 0.7
    assert spearmanr(product[total > 0.01], total[total > 0.01]).statistic > 0.99
    assert fields.sink == pytest.approx(np.roll(fields.source, 18, 0), abs=1e-4)


def test_the_given_walk_is_used_and_cues_give_the_confidence():
    image = scf.stimuli.kanizsa(size=128).image
    short, long = (scf.complete(image, "inducers", sigma2=0.002, tau=tau) for tau in (3, 100))
    assert (long.fields.sigma2, long.fields.tau) == (0.002, 100)
    assert np.sum(long.fields.source > 0.01) > 3 * np.sum(short.fields.source > 0.01)
    odds = json.loads(FITTED.read_text())["inducers"]["odds"]
    for curve in long.curves:
        logit = np.dot(odds[curve.kind == "hidden"], [1, *curve.cues.values()])
        assert curve.confidence == pytest.approx(1 / (1 + np.exp(-logit)))


def test_blocks_give_the_whole_pictures_result(monkeypatch):
    image = data.camera()[60:300, 100:360]
    whole = scf.complete(image).fields.completion
    monkeypatch.setattr(pyramid, "_BLOCK", 128)
    monkeypatch.setattr(walk, "_BLOCK", 128)
    assert np.abs(scf.complete(image).fields.completion - whole).max() < 0.05


def test_the_fitting_script_gives_odds_that_rank_a_true_curve_over_a_false_one():
    found = completions.cases("edges", seed=5, count=8)
    score, odds = completions.scored(found, completions.FIRST)
    assert score > completions.scored(found, completions.FIRST, -odds)[0] + 0.1
