"""Which bridges are in doubt, which mask they belong to, and how verdicts carry over to a new search."""

import numpy as np

from napari_scf import Bridge, Project, Settings
from napari_scf.gaps.effects import network_effects
from napari_scf.gaps.relabelling import adrift, apply_bridges, belong_to
from napari_scf.gaps.review import Review
from tests.plugin.gaps.scenes import ROWS, across, broken_lines, straight, whole_lines

OLD = straight((10, 10), (10, 30))


def updated(verdict, *proposals, old=OLD):
    return dict(Review({old: verdict}).updated(proposals, lambda _: True))


def test_an_open_bridge_is_replaced_only_where_the_search_looked():
    elsewhere, new = straight((90, 10), (90, 30)), straight((11, 10), (10, 30))
    review = Review({OLD: "open", elsewhere: "open"}).updated([new], lambda bridge: bridge is OLD)
    assert dict(review) == {new: "open", elsewhere: "open"}


def test_a_rejected_bridge_does_not_come_back_moved_or_reversed():
    assert updated("rejected", straight((11, 31), (9, 10), 0.99)) == {OLD: "rejected"}


def test_a_rejected_bridge_does_not_come_back_further_along_a_side():
    old, new = (straight((10, 10), (row, 40), kind="end-to-side") for row in (10, 17))
    assert updated("rejected", new, old=old) == {old: "rejected"}


def test_the_ends_of_a_rejected_bridge_are_free_for_others():
    other = straight((10, 10), (25, 30))
    assert updated("rejected", other) == {other: "open", OLD: "rejected"}


def test_the_ends_of_an_accepted_bridge_are_taken():
    rival, onward = straight((10, 10), (25, 30)), straight((10, 31), (10, 50))  # The second leaves a dot.
    assert updated("accepted", rival, onward) == {onward: "open", OLD: "accepted"}


def test_a_verdict_holds_in_its_own_plane_only():
    old, new = (straight((10, 10), (10, 30), plane=(plane,)) for plane in (0, 1))
    assert updated("rejected", new, old=old) == {new: "open", old: "rejected"}


def test_a_search_that_finds_nothing_keeps_the_verdicts():
    assert updated("added") == {OLD: "added"}


def test_adding_a_bridge_replaces_its_like_and_rejects_its_rivals():
    rival, apart, new = straight((10, 10), (25, 30)), straight((90, 0), (90, 9)), straight((10, 30), (11, 10))
    review = Review(dict.fromkeys([OLD, rival, apart], "open"))
    assert dict(review.changed(review.adding(new))) == {rival: "rejected", apart: "open", new: "added"}


def test_the_dock_keeps_what_a_script_keeps():
    verdicts = ["open", "open", "open", "accepted", "rejected", "added"]
    bridges = [straight((i, 0), (i, 9), p) for i, p in enumerate([0.3, 0.6, 0.9, 0.1, 0.99, 0.1])]
    review = Review(dict(zip(bridges, verdicts, strict=True)))
    project = Project(settings=Settings(min_confidence=0.6), bridges=bridges, verdicts=verdicts)
    assert review.select(review.kept(0.6)) == project.kept_bridges == [bridges[i] for i in (1, 2, 3, 5)]


def test_the_effect_of_a_bridge_is_the_detour_or_the_part_cut_off_and_it_ranks_the_doubtful():
    mask = np.zeros((100, 900), np.uint8)
    mask[[20, 50], :] = mask[20:50, 100] = 1
    mask[20, 600:610] = mask[20, 870:880] = mask[50, 890:895] = 0
    trunk, twig = straight((20, 599), (20, 610), 0.8), straight((50, 889), (50, 895), 0.45)
    tail, rung = straight((20, 869), (20, 880), 0.5), straight((20, 140), (50, 140), 0.7, kind="end-to-side")
    mask[2:12, 605] = 1
    fork = straight((11, 605), (20, 605), 0.5, kind="fork")
    effects = network_effects(mask, bridges := [twig, tail, rung, trunk, fork])
    np.testing.assert_allclose([effects[one] for one in bridges], [4, 19, 110, 289, 9], atol=4)
    assert Review(dict.fromkeys(bridges, "open"), effects).in_doubt(0.4) == [trunk, rung]


def test_bridges_belong_to_the_mask_whose_gaps_they_span_and_take_its_labels():
    bridges, mask = [across(row, 0.5, plane=(1,)) for row in ROWS], broken_lines()
    assert belong_to(bridges, np.stack([0 * mask, mask]))
    for other in whole_lines(), 1 + 0 * mask, mask * (np.arange(300) < 150), mask[:, :100]:
        assert not belong_to(bridges, np.stack([other] * 2))
    np.testing.assert_array_equal(apply_bridges([mask, 7 * mask], bridges), [mask, 7 * whole_lines()])


def test_a_branch_that_goes_on_from_another_is_adrift_only_with_it():
    mask = np.zeros((40, 120), np.uint8)
    mask[20, :30], mask[35, :30] = 4, 9
    first, second, third = (
        Bridge(np.array([[20.0, start], [20, start + 25]]), 25, "branch", 0.9, 1, (4, 4))
        for start in (29, 54, 79)
    )
    assert adrift([third, second, first], mask) == []
    assert adrift([third, first], mask) == [third]
    assert adrift([first, second, third], mask * (mask == 9)) == [first, second, third]
    assert (apply_bridges(mask, [first, second, third])[20, :105] == 4).all()
