"""Cuts, on drawings that can be drawn again without the part that is cut."""

from dataclasses import replace

import numpy as np
import pytest
from gaps.strokes import arc, line, rows_and_cols, stroke
from scipy import ndimage

import napari_scf as scf
from napari_scf.gaps import Review, apply_bridges, count_pieces
from napari_scf.measures.cuts import Cutter

TRUNK, LIMB, SPUR = line(-85, 85), line(-30, -10 + 60j), line(40, 40 - 14j)
DASH, DOT = line(-80, -50) - 60j, line(60, 60) + 60j


def tree(*twigs, turn=0):
    return stroke(TRUNK, width=9, turn=turn) | stroke(*twigs, turn=turn)


def assert_alike(mask, wanted):
    """Only where a branch left its trunk may a few pixels differ."""
    assert (mask != wanted).sum() <= 5 and count_pieces(mask) == count_pieces(wanted)


@pytest.mark.parametrize("turn", [0, 0.6])
def test_a_branch_a_piece_or_the_spurs_go_and_nothing_else(turn):
    mask = tree(LIMB, SPUR, DASH, DOT, turn=turn)
    cutter, given = Cutter(mask), mask.copy()
    for cuts, left in (
        (cutter.at(rows_and_cols(LIMB[99], turn), "branch"), (SPUR, DASH, DOT)),
        (cutter.at(rows_and_cols(DASH[9], turn), "piece"), (LIMB, SPUR, DOT)),
        (cutter.at(rows_and_cols(DOT[0], turn)), (LIMB, SPUR, DASH)),
        (cutter.spurs(20), (LIMB, DASH, DOT)),
        (cutter.all_but_largest(2), (LIMB, SPUR, DASH)),
    ):
        assert_alike(apply_bridges(mask, cuts), tree(*left, turn=turn))
    whole = cutter.at(rows_and_cols(0), "piece")
    np.testing.assert_array_equal(apply_bridges(mask, whole), stroke(DASH, DOT, turn=turn))
    np.testing.assert_array_equal(mask, given)


@pytest.mark.parametrize("width", [1, 3, 15])
def test_a_link_is_cut_through_and_its_close_neighbour_is_spared(width):
    neighbour = stroke(TRUNK + (width / 2 + 4) * 1j, turn=0.4)
    mask = stroke(TRUNK, width=width, turn=0.4) | neighbour
    cut = apply_bridges(mask, Cutter(mask).at((100, 100)))
    assert count_pieces(cut) == 3 and cut[neighbour].all()
    assert np.abs(np.argwhere(mask != cut) - 100).max() <= width + 3


def test_a_tube_is_cut_in_a_volume_of_long_voxels():
    mask = np.zeros((30, 20, 20), np.uint8)
    mask[:, 8:13, 8:13] = 7
    cut = apply_bridges(mask, Cutter(mask, (4, 1, 1)).at((15, 10, 10)), spacing=(4, 1, 1))
    assert not cut[15].any() and (cut[:12] == mask[:12]).all() and (cut[19:] == mask[19:]).all()


def test_each_loop_is_offered_where_it_is_thinnest_or_faintest_and_waits_for_a_verdict():
    mask = stroke(arc(50, 1.2, 2 * np.pi + 0.8), line(-90, 50), width=7) | stroke(arc(50), width=3)
    picture = mask.astype(float)
    picture[:70, 95:105] *= 0.2
    cuts = Cutter(mask).loops(5 - picture)
    middles = sorted(cut.curve.mean(axis=0).tolist() for cut in cuts)
    np.testing.assert_allclose(middles, rows_and_cols([-50j, 50 * np.exp(1j)]), atol=6)
    review = Review(dict.fromkeys(cuts, "open"))
    assert not review.kept(0).any() and set(review.in_doubt(0.4)) == set(cuts)
    review = review.changed(review.judging(cuts, keep=True)).updated(
        Cutter(mask).loops(picture), lambda _: True
    )
    assert list(review.values()) == ["accepted"] * 2
    opened = scf.measure(apply_bridges(mask, review.select(review.kept(1))))
    assert (opened.loops, opened.pieces) == (0, 1)


def test_a_cut_outlasts_a_file_a_search_and_a_lower_threshold(tmp_path):
    mask = tree(DASH)
    [cut] = Cutter(mask).all_but_largest(1)
    bridge = replace(cut, kind="end-to-end", runs=None)
    review = Review({cut: "added"}).updated([bridge], lambda _: True)
    assert dict(review) == {bridge: "open", cut: "added"}
    scf.save(tmp_path / "a.scf", scf.Project(bridges=list(review), verdicts=list(review.values())))
    kept = scf.load(tmp_path / "a.scf").kept_bridges
    assert kept == [bridge, cut]
    grown = ndimage.binary_dilation(mask)
    np.testing.assert_array_equal(apply_bridges(grown, kept), ndimage.binary_dilation(stroke(TRUNK, width=9)))


def test_a_later_trace_paints_over_a_cut_and_a_later_cut_takes_a_trace():
    mask = stroke(TRUNK)
    [cut], trace = Cutter(mask).at((100, 100)), scf.Bridge(rows_and_cols([-9, 9]), 18, "traced", 1, 3)
    assert [count_pieces(apply_bridges(mask, order)) for order in ([cut, trace], [trace, cut])] == [1, 2]


def test_a_cut_works_in_a_window_of_its_mask():
    mask = tree(LIMB)
    cuts, window = Cutter(mask).at(rows_and_cols(LIMB[99]), "branch"), np.s_[120:140, 80:120]
    assert (
        mask[window].any()
        and not apply_bridges(mask[window], [cut.shifted((-120, -80)) for cut in cuts]).any()
    )


def test_nothing_to_cut():
    cutter = Cutter(np.zeros((20, 20)))
    assert cutter.spurs(9) == cutter.all_but_largest(1) == cutter.loops(np.ones((20, 20))) == []
    with pytest.raises(ValueError, match="no curve there"):
        cutter.at((5, 5))
