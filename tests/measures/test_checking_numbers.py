"""Regions of interest, comparisons with a truth, and their figures."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import napari_scf as scf
from benchmarks.measures import RING, drawn, ray

SHAPE = 120, 140
CROSS = drawn([ray(0, 50, -50) + 60, ray(90, 50, -50) + 60], 5, SHAPE)
ROWS, COLS = np.indices(SHAPE)


def test_a_region_cuts_curves_without_giving_them_tips():
    region = (COLS < 80) & (ROWS >= 30)
    numbers = scf.measure(CROSS, 0.5, within=region)
    expected = {
        "length": (69.5 + 80.5) / 2,
        "pieces": 1,
        "branches": 4,
        "junctions": 1,
        "tips": 2,
        "loops": 0,
    }
    assert numbers.totals == pytest.approx(expected, rel=0.01)
    assert (numbers.area, numbers.coverage) == (80 * 90 / 4, CROSS[region].mean())
    assert numbers.densities["length"] == numbers.length / 1800
    exits = numbers.nodes.query("kind == 'exit'").sort_values("x")
    np.testing.assert_allclose(exits[["y", "x"]], [[14.75, 30], [30, 39.75]], atol=0.1)
    assert numbers.table["tips"].sum() == 2 and np.allclose(numbers.table["width"], 2.5, rtol=0.05)


def test_a_region_opens_a_ring_and_parts_what_is_joined_outside_it():
    ring = drawn([RING + 60], 3, SHAPE)
    half, strip = (scf.measure(ring, within=region) for region in (ROWS > 60, abs(ROWS - 60) < 10))
    assert [*half.totals.values()] == pytest.approx([45 * np.pi - 1, 1, 1, 0, 0, 0], rel=0.01)
    assert (strip.pieces, strip.branches, strip.tips) == (2, 2, 0)


def test_curves_that_the_field_of_view_cuts_off_have_no_tips():
    view = np.hypot(ROWS - 60, COLS - 75) < 45
    assert (scf.measure(CROSS & view).tips, scf.measure(CROSS & view, within=view).tips) == (4, 1)


def test_one_plane_is_the_region_of_every_slice():
    volume = np.pad([CROSS] * 3, ((2, 2), (0, 0), (0, 0)))
    numbers = scf.measure(volume, (2, 1, 1), within=COLS < 40)
    assert (numbers.length, numbers.tips, numbers.area) == pytest.approx((29.5, 1, 14 * 120 * 40), abs=2.1)


def test_a_region_with_no_curve_measures_as_zeros():
    numbers = scf.measure(CROSS, within=ROWS < 4)
    assert set(numbers.totals.values()) == {0} and numbers.table.empty and numbers.swc.empty


def test_a_comparison_counts_lines_and_not_their_thickness():
    mask = drawn([ray(0, 50, -50) + 61, ray(90, 20, -50) + 60], 2, SHAPE)
    mask[20, 90:131] = True
    score = scf.compare(mask, CROSS, 2)
    assert (score.missed, score.invented) == pytest.approx((2 * 27.5, 2 * 40), abs=3)
    assert (score.recall, score.precision) == pytest.approx((1 - 27.5 / 200, 1 - 40 / 210), abs=0.01)
    assert score.f1 == pytest.approx(0.835, abs=0.01)
    assert score.table.loc["pieces"].tolist() == [2, 1]
    assert scf.compare(mask, CROSS, 2, tolerance=1).recall < 0.5
    assert scf.compare(mask, CROSS, within=(ROWS > 30) & (ROWS < 70)).f1 == 1

    ax = scf.plot(score, CROSS, Figure().subplots())
    missed, invented = (dots.get_offsets() for dots in ax.collections[1:])
    assert np.ptp(missed[:, 0]) < 1 and missed[:, 1].min() > 81 and np.allclose(invented[:, 1], 20, atol=0.5)


def test_an_empty_or_a_full_mask_scores_badly():
    empty = scf.compare(0 * CROSS, CROSS)
    assert (empty.recall, empty.f1) == (0, 0) and np.isnan(empty.precision)
    assert scf.compare(np.ones(SHAPE), CROSS).recall < 0.3


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: scf.measure(CROSS, within=0 * CROSS), "within is empty"),
        (lambda: scf.measure(CROSS, within=CROSS.T), "within has shape"),
        (lambda: scf.measure(CROSS, within=np.full(SHAPE, np.nan)), "within has NaN"),
        (lambda: scf.compare(CROSS, CROSS.T), "truth has shape"),
        (lambda: scf.compare(CROSS, ROWS * COLS / 7), "truth looks like a grey image"),
        (lambda: scf.compare(CROSS, CROSS, tolerance=0), "tolerance"),
        (lambda: scf.plot(scf.measure(CROSS), colour_by="age"), "colour_by"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_figure_has_each_branch_in_its_colour_and_the_nodes_on_their_pixels():
    numbers = scf.measure(
        drawn([ray(0, 50, -50) + (120, 60), ray(90, 100, -100) + (120, 60)], 6, (120, 90), (2, 1)), (2, 1)
    )
    ax = scf.plot(numbers, ax=Figure().subplots(), colour_by="length")
    lines, junctions, tips, _ = ax.collections
    assert sorted(lines.get_array()) == pytest.approx([29, 50, 100, 100], abs=2.5)
    np.testing.assert_allclose(junctions.get_offsets(), [[60, 60]], atol=0.5)
    np.testing.assert_allclose(max(tips.get_offsets().tolist()), [89, 60], atol=0.5)
    assert (ax.get_xlim(), ax.get_aspect()) == ((-0.5, 89.5), 2)
    assert not scf.plot(scf.measure(0 * CROSS), ax=Figure().subplots()).collections[0].get_segments()
