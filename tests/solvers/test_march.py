"""The default solver against independent answers and against symmetries."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_scf as scf
from benchmarks.exact import Case, between_places, errors, exact_completion, exact_fields
from napari_scf.core.angles import to_steps
from napari_scf.solvers.march import method, settle, sweep

NAMES = "source", "sink", "completion"
BEND = Case(64, ((44.3, 14.6, 50),), ((22.8, 47.1, 5),), 0.006, 12)
WALK = {"sigma2": 0.004, "tau": 30, "position_sd": 1.5}
MIXED = scf.Keypoints(
    [[20.3, 14.6], [31.0, 52.2], [45.7, 30.1], [12.2, 40.4]],
    [-20, 160, 70, 200],
    ["source", "end", "through", "sink"],
    [1, 2, 0.5, 3],
)
SHAPE = 57, 70


def distance(found, expected):
    return abs(found - expected).sum(dtype=float) / expected.sum(dtype=float)


def ehrenstein(sticks, turned=0):
    around = np.arange(sticks) * 360 / sticks + turned
    return scf.Keypoints(128 + 100 * to_steps(around), around + 90, "through")


@pytest.mark.parametrize("case", [BEND, replace(BEND, sigma2=0.3, tau=6)], ids=["stiff", "meandering"])
def test_sums_match_the_exact_fields(case):
    assert max(errors(case)) < 0.01


@pytest.mark.parametrize("turned", [0, 40, 100])
def test_long_steps_match_single_ones(turned, monkeypatch):
    ends = scf.Keypoints(70 + np.outer([-50, 50], to_steps(turned)), [turned + 15, turned + 165])
    walk = {"sigma2": 0.0004, "tau": 160, "volumes": False}
    found = scf.solve(ends, (140, 145), **walk)
    monkeypatch.setattr(sweep, "longest_step", lambda *_: 1)
    expected = scf.solve(ends, (140, 145), **walk)
    for name in NAMES:
        assert 0 < distance(getattr(found, name), getattr(expected, name)) < 0.01, name


@pytest.mark.parametrize("turn", [80, 110], ids=["6 deviations", "8 deviations"])
def test_rare_turns_are_as_bright_as_the_exact_ones(turn):
    case = Case(96, ((60, 8, turn / 2),), ((60, 88, -turn / 2),), 0.0006, 12)
    middle = np.s_[:, 40:57]  # Near the keypoints, the exact fields are below float64's noise.
    found, exact = case.solve().completion.sum(0)[middle].sum(), exact_completion(case)[middle].sum()
    assert found / exact == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(("leaving", "arriving"), [(78, -12), (73, 73), (103, 33)], ids=["arc", "s", "hook"])
def test_rare_turns_on_short_gaps_match_the_exact_ones(leaving, arriving):
    case = Case(48, ((27.3, 19.2, leaving),), ((20.8, 29.3, arriving),), 0.007, 4, position_sd=1)
    found, exact = case.solve().completion.sum(0), exact_completion(case)
    assert distance(found, exact) < 0.1


@pytest.mark.parametrize("other", [(280, 240), (110, 20)], ids=["far", "near"])
@pytest.mark.parametrize(("gap", "angle"), [(12, 30), (12, 22), (25, 40)])
def test_a_bright_contour_elsewhere_leaves_a_rare_turn_as_it_is(gap, angle, other):
    four = scf.Keypoints(
        [[60, 20], [60, 20 + gap], other, np.add(other, (0, 30))], [angle, 180 - angle, 0, 180]
    )
    walk = {"sigma2": 0.002, "tau": 20, "volumes": False}
    found, alone = (scf.solve(some, (320, 320), **walk).completion[0, :75, :60] for some in (four, four[:2]))
    assert distance(found, alone) < 0.03


def test_refining_a_turn_keeps_a_faint_contour_that_leads_up_to_it():
    keypoints = scf.Keypoints(
        [[40, 90], [40, 102], [52, 8]], [40, -40, 0], ["through", "sink", "source"], [1, 1, 1e-6]
    )
    walk = {"sigma2": 0.005, "tau": 12, "volumes": False}
    found, draft = (
        scf.solve(keypoints, (70, 120), scf.March(draft=d), **walk).completion[0] for d in (False, True)
    )
    assert found[:, 96].sum() < 0.9 * draft[:, 96].sum()
    np.testing.assert_allclose(found[:, 70:85].sum(0), draft[:, 70:85].sum(0), rtol=0.05)


@pytest.mark.parametrize(
    ("positions", "angles", "walk"),
    [
        ([[50, 20], [50, 110]], [0, 180], {}),
        ([[70, 20], [50, 110]], [60, 130], {}),
        ([[50, 20], [50, 110]], [40, 220], {"sigma2": 0.01, "tau": 10}),
        ([[50, 20], [50, 110]], [40, 220], {"sigma2": 0.01, "tau": 10, "position_sd": 0, "angle_sd": 0}),
        ([[50, 20], [50, 110]], [0, 180], {"sigma2": 0.3, "tau": 20}),
        ([[80, 40], [80, 90]], [80, 100], {"sigma2": 0.003, "tau": 40}),
        ([[0, 10], [0, 120]], [35, 145], {"sigma2": 0.0005, "tau": 100}),
    ],
    ids=["straight", "arc", "s-curve", "points", "meandering", "u-turn", "cut off by the border"],
)
def test_the_walks_that_are_passed_over_change_nothing(positions, angles, walk, monkeypatch):
    solve = partial(scf.solve, scf.Keypoints(positions, angles), (100, 130), **walk)
    found = solve()
    monkeypatch.setattr(method, "guessed_depth", lambda _: 0.0)
    monkeypatch.setattr(settle, "_may_wind", lambda _: True)
    expected = solve()
    for name in NAMES:
        assert distance(getattr(found, name), getattr(expected, name)) < 3e-4, name


def test_a_far_contour_completes_beside_near_ones():
    cols, walk = [10, 20, 220, 230], {"sigma2": 0.002, "tau": 6, "volumes": False}
    row = scf.Keypoints([[40, col] for col in cols], 0, ["source", "sink"] * 2)
    found, alone = (scf.solve(some, (80, 240), **walk).completion[0, :, 120] for some in (row, row[[0, 3]]))
    assert found.sum() / alone.sum() == pytest.approx(1, abs=0.02)


def test_every_plane_matches_the_exact_fields_in_scale_too():
    fields = BEND.solve()
    for name, exact in zip(NAMES, exact_fields(BEND), strict=True):
        assert distance(getattr(fields, name), exact) < 0.04, name


@pytest.mark.parametrize("sigma2", [0, 0.001, 0.1, 0.6, 50])
@pytest.mark.parametrize("tau", [1e-6, 0.3, 4])
@pytest.mark.parametrize("blur", [0, 1])
def test_one_source_sums_to_tau(sigma2, tau, blur):
    start = scf.Keypoints([[40.3, 39.6]], 33, "source", 2)
    fields = scf.solve(start, (81, 79), sigma2=sigma2, tau=tau, position_sd=blur, angle_sd=3 * blur)
    assert fields.source.sum(dtype=float) == pytest.approx(2 * tau, rel=0.01)


def test_walks_that_forget_their_heading_spread_by_diffusion():
    start = scf.Keypoints([[40, 40]], 0, "source")
    source = scf.solve(start, (81, 81), sigma2=20, tau=300, volumes=False).source[0]
    squares = ((np.indices(source.shape) - 40) ** 2).sum(0)
    assert np.average(squares, weights=source) == pytest.approx(2 + 4 * 300 / 20, rel=0.03)


@pytest.mark.parametrize("orientations", [8, 36])
def test_quarter_turn(orientations):
    rows, cols = MIXED.positions.T
    turned = scf.Keypoints(np.c_[SHAPE[1] - 1 - cols, rows], MIXED.angles + 90, MIXED.roles, MIXED.weights)
    before = scf.solve(MIXED, SHAPE, orientations=orientations, **WALK)
    after = scf.solve(turned, SHAPE[::-1], orientations=orientations, **WALK)
    for name in NAMES:
        expected = np.roll(np.rot90(getattr(before, name), axes=(1, 2)), orientations // 4, 0)
        assert distance(getattr(after, name), expected) < 1e-3


def test_mirror():
    rows, cols = MIXED.positions.T
    mirrored = scf.Keypoints(np.c_[SHAPE[0] - 1 - rows, cols], -MIXED.angles, MIXED.roles, MIXED.weights)
    before, after = scf.solve(MIXED, SHAPE, **WALK), scf.solve(mirrored, SHAPE, **WALK)
    for name in NAMES:
        assert distance(getattr(after, name), getattr(before, name)[-np.arange(36), ::-1]) < 1e-4


def test_swapping_sources_and_sinks():
    before = BEND.solve()
    (row, col, leaving), (to_row, to_col, arriving) = BEND.sources + BEND.sinks
    after = replace(
        BEND, sources=((to_row, to_col, arriving + 180),), sinks=((row, col, leaving + 180),)
    ).solve()
    assert distance(after.source, np.roll(before.sink, 18, 0)) < 1e-5
    assert distance(after.completion, np.roll(before.completion, 18, 0)) < 1e-5


def test_a_gap_is_as_likely_at_any_angle():
    gaps = (scf.Keypoints(48 + np.outer([-24, 24], to_steps(a)), [a, a + 180]) for a in range(0, 50, 7))
    totals = [scf.solve(gap, (96, 96), **WALK).completion.sum(dtype=float) for gap in gaps]
    assert max(totals) / min(totals) < 1.01


@pytest.mark.parametrize("sticks", [4, 6])
@pytest.mark.parametrize("turned", [0, 38])
def test_ehrenstein_figures_show_a_ring_and_no_spike(sticks, turned):
    figure = ehrenstein(sticks, turned)
    picture = scf.solve(figure, (256, 256), sigma2=0.0004, tau=160, volumes=False).completion[0]
    radii = np.hypot(*(np.indices(picture.shape) - 128))
    assert picture[abs(radii - 100) < 12].sum() > 0.98 * picture.sum()
    middles = 128 + np.arange(85, 110)[:, None, None] * to_steps(figure.angles - 90 + 180 / sticks)
    assert picture[*middles.round().astype(int).T].max(1).min() > picture.max() / 6


@pytest.mark.parametrize("gap", [5, 30])
@pytest.mark.parametrize("sigma2", [0.0004, 0.003, 0.01, 0.03, 0.1, 0.3])
def test_completion_is_the_sum_over_pairs_of_different_places(gap, sigma2):
    walk = {"sigma2": sigma2, "tau": 20, "method": scf.March(72)}
    diagonal = scf.Keypoints(40 + np.outer([-gap / 2, gap / 2], to_steps(40)), [45, 35], "through")
    found = scf.solve(diagonal, (80, 80), **walk).completion
    assert distance(found, between_places(diagonal, (80, 80), **walk)) < 0.002


@pytest.mark.parametrize("role", ["end", "through"])
@pytest.mark.parametrize("count", [2, 6])
@pytest.mark.parametrize("seed", range(6))
def test_no_place_completes_with_itself_under_the_defaults(role, count, seed, monkeypatch):
    monkeypatch.setattr(method, "finer_grid", lambda *_: None)  # It would differ between the solves.
    random = np.random.default_rng(seed)
    keypoints = scf.Keypoints(random.uniform(36, 60, (count, 2)), random.uniform(0, 360, count), role)
    found = scf.solve(keypoints, (96, 96), scf.March(72), volumes=False)
    walk = {"sigma2": found.sigma2, "tau": found.tau, "method": scf.March(72), "volumes": False}
    assert distance(found.completion, between_places(keypoints, (96, 96), **walk)) < 0.02


def test_a_heavy_keypoint_does_not_loop_back_to_itself():
    ends = scf.Keypoints([[60, 50], [60, 70]], [0, 180], weights=[1e4, 1])
    walk = {"sigma2": 0.025, "tau": 20, "volumes": False}
    found = scf.solve(ends, (120, 120), **walk).completion
    assert distance(found, between_places(ends, (120, 120), **walk)) < 0.01
    assert distance(scf.solve(ends, (120, 120), scf.March(draft=True), **walk).completion, found) > 0.1


@pytest.mark.parametrize(
    ("positions", "angles", "role", "walk"),
    [
        ([[64, 40], [50, 90], [90, 70]], [10, 170, 80], "through", {"sigma2": 0.03, "tau": 40}),
        ([[60, 45], [70, 85]], [45, 135], "end", {"sigma2": 0.025, "tau": 40}),
        ([[3, 60], [40, 100]], [300, 170], "end", {"sigma2": 0.04, "tau": 40}),
    ],
    ids=["through", "ends", "beside the border"],
)
def test_faint_loops_are_taken_out_of_every_plane_and_of_the_sum(positions, angles, role, walk):
    keypoints, shape = scf.Keypoints(positions, angles, role), (120, 140)
    found, expected = scf.solve(keypoints, shape, **walk).completion, between_places(keypoints, shape, **walk)
    draft = scf.solve(keypoints, shape, scf.March(draft=True), **walk).completion
    assert distance(found, expected) < min(0.005, distance(draft, expected) / 2)
    assert distance(found.sum(0), scf.solve(keypoints, shape, volumes=False, **walk).completion[0]) < 1e-5
    assert ((found == 0) | (found > 1e-38)).all()


@pytest.mark.parametrize("orientations", [7, 8])
@pytest.mark.parametrize("last", ["end", "sink"])
def test_bright_loops_are_left_out_whether_or_not_the_fields_mirror_each_other(orientations, last):
    keypoints = scf.Keypoints([[50, 44], [44, 56], [6, 6]], [150, 20, 135], ["end", "end", last])
    walk = {"sigma2": 0.04, "tau": 14, "orientations": orientations, "method": scf.March(48)}
    found, expected = scf.solve(keypoints, (96, 96), **walk), between_places(keypoints, (96, 96), **walk)
    assert distance(found.completion, expected) < 0.01


def test_loops_do_not_come_back_when_two_places_must_share_a_group():
    random, walk = np.random.default_rng(0), {"sigma2": 0.1, "tau": 30, "volumes": False}
    crowd = scf.Keypoints(random.uniform(8, 56, (25, 2)), random.uniform(0, 360, 25))
    found, expected = scf.solve(crowd, (64, 64), **walk).completion, between_places(crowd, (64, 64), **walk)
    assert distance(found, expected) < 0.003


def test_no_place_in_a_crowd_loops_back_to_itself():
    random = np.random.default_rng(0)
    positions = 12 + 20 * np.indices((6, 6)).reshape(2, -1).T + random.uniform(-3, 3, (36, 2))
    crowd, walk = scf.Keypoints(positions, random.uniform(0, 360, 36)), {"sigma2": 0.2, "tau": 10}
    found = scf.solve(crowd, (124, 124), volumes=False, **walk).completion
    assert distance(found, between_places(crowd, (124, 124), volumes=False, **walk)) < 0.01


def test_crowded_places_complete_only_with_each_other():
    positions = np.array([[row, col] for row in (18, 25, 40, 47, 66) for col in (20, 29)], float)
    angles, walk = np.linspace(-20, 25, 10), {"sigma2": 0.004, "tau": 20, "method": scf.March(72)}
    both = scf.Keypoints([*positions, *positions], [*angles, *angles], ["source"] * 10 + ["sink"] * 10)
    alone = (scf.Keypoints(positions, angles, np.where(one, "source", "sink")) for one in np.eye(10))
    expected = sum(scf.solve(keypoints, (90, 50), **walk).completion for keypoints in alone)
    assert distance(scf.solve(both, (90, 50), **walk).completion, expected) < 0.01


def test_one_place_completes_with_nothing():
    twice = scf.Keypoints([[20, 20], [20.1, 20]], 10, ["source", "sink"])
    fields = scf.solve(twice, (40, 40), **WALK)
    assert fields.source.any()
    assert not fields.completion.any()


@pytest.mark.parametrize("orientations", [1, 2, 3, 7, 8, 100])
@pytest.mark.parametrize("keypoints", [MIXED, MIXED[1:3]], ids=["directed", "symmetric"])
def test_sums_do_not_depend_on_the_planes(keypoints, orientations):
    sums = scf.solve(keypoints, SHAPE, volumes=False, **WALK)
    fields = scf.solve(keypoints, SHAPE, orientations=orientations, **WALK)
    for name in NAMES:
        assert distance(getattr(fields, name).sum(0), getattr(sums, name)[0]) < 1e-5


def test_fields_of_separate_keypoints_add_up():
    whole = scf.solve(MIXED, SHAPE, method=scf.March(72), **WALK).source
    parts = sum(scf.solve(MIXED[i], SHAPE, method=scf.March(72), **WALK).source for i in range(len(MIXED)))
    assert distance(whole, parts) < 1e-3


@st.composite
def problems(draw):
    shape = draw(st.tuples(st.integers(1, 50), st.integers(1, 50)))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    count = draw(st.integers(1, 6))
    positions = random.uniform(-0.5, np.subtract(shape, 0.5), (count, 2))
    positions[1:] += draw(st.sampled_from([0, 0, 4, -1e6]))
    roles = random.choice(draw(st.sampled_from([["end", "through"], ["source", "sink", "through"]])), count)
    options = {
        "sigma2": draw(st.sampled_from([None, 0, 1e-5, 0.003, 0.08, 0.6, 1e4])),
        "tau": draw(st.sampled_from([None, 1e-3, 0.7, 20, 300])),
        "orientations": draw(st.integers(1, 40)),
        "position_sd": draw(st.sampled_from([0, 0.3, 1.5, 100])),
        "angle_sd": draw(st.sampled_from([0, 3, 1000])),
        "guide": random.random(shape) if draw(st.booleans()) else None,
        "barrier": random.random(shape) < 0.1 if draw(st.booleans()) else None,
    }
    return positions, random.uniform(-720, 720, count), roles, random.uniform(0, 3, count), shape, options


@pytest.mark.filterwarnings("ignore:Nothing completes")
@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(problems())
def test_fields_are_finite_positive_linear_and_the_same_on_any_threads(problem):
    *keypoints, weights, shape, options = problem
    one = scf.solve(scf.Keypoints(*keypoints, weights), shape, threads=1, **options)
    many = scf.solve(scf.Keypoints(*keypoints, weights), shape, threads=3, **options)
    heavier = scf.solve(scf.Keypoints(*keypoints, 4 * weights), shape, **options)
    for name, factor in zip(NAMES, (4, 4, 16), strict=True):
        field = getattr(one, name)
        assert (field.dtype, field.shape) == (np.float32, (options["orientations"], *shape))
        assert np.isfinite(field).all()
        assert ((field == 0) | (field > 1e-38)).all()
        np.testing.assert_array_equal(getattr(many, name), field)
        np.testing.assert_allclose(getattr(heavier, name), factor * field, rtol=1e-5, atol=1e-35)
