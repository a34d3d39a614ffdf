"""The threshold, keys, clicks and napari's own tools."""

import numpy as np
from qtpy.QtCore import Qt

from napari_scf.plugin.common import bridge_layer
from napari_scf.plugin.gaps import reviewer
from tests.plugin.gaps.scenes import GAP, ROWS, across, broken_lines, straight, whole_lines
from tests.plugin.user import wait

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def centre(user):
    return np.round(user.viewer.scene.camera.center[-2:], 1).tolist()


def test_colour_shows_confidence_and_the_threshold_filters_at_once(reviewing):
    layer = reviewing.bridges
    green = layer.edge_color[:, 1]
    assert green[2] < green[0] < green[1]
    reviewing.dock.confidence.value = 0.6
    assert layer.edge_color[:, 3].tolist() == [1, 1, 0]
    assert reviewing.dock.tally.text() == "2 of 3 bridges kept, 1 in doubt."
    reviewing.tap((200, 150))
    assert "Confidence" not in reviewing.dock.details.text()
    np.testing.assert_array_equal(reviewing.applied().data[ROWS, 150], [1, 1, 0])


def test_keys_step_through_the_doubtful_ones_with_the_view_following(reviewing):
    overview, zoom = centre(reviewing), reviewing.viewer.scene.camera.zoom
    for key, row in ("N", 200), ("N", 40), ("N", 200), ("P", 40), ("R", 200):
        reviewing.key(key)
        assert centre(reviewing) == [row, 149.5]
        np.testing.assert_allclose(reviewing.viewer.layers["Under review"].data, [[row, 149.5]])
    reviewing.key("A")
    assert reviewing.verdicts == {40: "rejected", 120: "open", 200: "accepted"}
    assert (centre(reviewing), reviewing.viewer.scene.camera.zoom) == (overview, zoom)
    assert reviewing.bridges.mode == "pan_zoom"
    reviewing.key("N")  # Asked again, it goes on to those that are not in doubt.
    assert centre(reviewing) == [120, 149.5]

    reviewing.dock.confidence.value = 1
    np.testing.assert_array_equal(reviewing.applied().data[ROWS, 150], [0, 0, 1])


def test_undo_and_redo(reviewing):
    for text in "Next (N)", "Reject (R)", "Accept (A)":
        reviewing.click(text)
    reviewing.key("Z", CTRL)
    assert reviewing.verdicts == {40: "open", 120: "open", 200: "rejected"}
    assert centre(reviewing) == [40, 149.5]
    for _ in range(2):
        reviewing.click("Undo")
    assert set(reviewing.verdicts.values()) == {"open"}
    reviewing.key("Z", CTRL | SHIFT)
    assert reviewing.verdicts == {40: "open", 120: "open", 200: "rejected"}


def test_a_click_selects_and_further_clicks_flip(reviewing):
    reviewing.viewer.layers.selection.active = reviewing.viewer.layers["Mask"]
    before = centre(reviewing)
    for verdict in "open", "rejected", "accepted":
        reviewing.tap((121, 145))
        assert reviewing.verdicts == {40: "open", 120: verdict, 200: "open"}
    assert "Confidence 0.95" in reviewing.dock.details.text()
    assert centre(reviewing) == before


def test_panning_and_painting_are_not_verdicts(reviewing):
    reviewing.tap((120, 150))
    mask = reviewing.viewer.layers.selection.active = reviewing.viewer.layers["Mask"]
    mask.mode = "erase"
    reviewing.tap((120, 150))
    mask.mode = "pan_zoom"
    reviewing.drag((120, 150), (150, 170))
    assert set(reviewing.verdicts.values()) == {"open"}


def test_a_bridge_is_added_by_picking_two_ends(user):
    user.viewer.add_labels(broken_lines() * 7)
    user.type("Max gap (px)", "8")
    user.click("Find bridges")
    user.key("B")
    user.tap((40, 138))
    user.key(Qt.Key.Key_Escape)
    user.click("Trace (B)")
    user.tap((122, GAP[0] - 3))
    user.tap((119, GAP[1] + 2))
    user.key(Qt.Key.Key_Return)
    assert user.verdicts == {120: "added"}
    user.click("Find bridges")
    np.testing.assert_array_equal(user.applied().data, 7 * (broken_lines() | whole_lines((120,))))
    user.click("Undo")
    assert user.verdicts == {}


def test_the_field_behind_a_bridge_lies_along_it(reviewing):
    reviewing.key("F")
    for row in 120, 40:
        reviewing.tap((row, 150))
        field = reviewing.viewer.layers["Field behind the bridge"]
        rows, cols = np.indices(field.data.shape)
        middle = [np.average(axis, weights=field.data) for axis in (rows, cols)]
        np.testing.assert_allclose(field.data_to_world(middle), (row, 149.5), atol=0.5)
        assert field.visible
    reviewing.key("F")
    assert not field.visible


def test_napari_tools_reject_draw_and_reshape(user):
    user.viewer.add_labels(9 * broken_lines())
    user.given(across(row, 0.7) for row in ROWS)
    layer = user.bridges
    layer.selected_data = {0}
    layer.remove_selected()
    user.settle()
    layer.add_lines([[121, 50], [199, 50]], edge_width=3)
    user.settle()
    layer.mode = "select"
    user.drag((200, 150), (220, 150))
    layer.features.loc[1, "verdict"] = "rejected"
    closed = user.applied().data
    assert user.verdicts == {40: "rejected", 120: "rejected", 160: "added", 220: "added"}
    assert closed[[40, 120, 200, 220], 150].tolist() == [0, 0, 0, 9]
    assert (closed[120:200, 50] == 9).all()
    for _ in range(4):
        user.click("Undo")
    assert user.verdicts == dict.fromkeys(ROWS, "open")


def test_stepping_moves_to_the_plane_of_the_bridge(user):
    geometry = {"scale": (5, 1, 1), "translate": (100, 0, 0)}
    user.viewer.add_labels(np.stack([broken_lines()] * 4), **geometry)
    user.given([across(40, 0.5, plane=(3,)), across(120, 0.8, plane=(1,))], **geometry)
    for depth, row in (115, 40), (105, 120):
        user.key("N")
        assert (user.viewer.dims.point[0], centre(user)[0]) == (depth, row)
    user.tap((40, 150))
    assert "Confidence 0.80" in user.dock.details.text()


def test_of_very_many_bridges_those_in_view_are_drawn_and_all_are_applied(user, monkeypatch):
    for module in bridge_layer, reviewer:
        monkeypatch.setattr(module, "MOST_DRAWN", 2)
    user.viewer.add_labels(broken_lines())
    user.given(map(across, ROWS, (0.95, 0.95, 0.5)))
    assert list(user.verdicts) == [40, 120]
    user.key("N")
    assert 200 in user.verdicts and 40 not in user.verdicts
    np.testing.assert_array_equal(user.applied().data[ROWS, 150], 1)


def test_filters_and_the_lasso_choose_what_one_verdict_is_for(user):
    user.viewer.add_labels(broken_lines())
    short = straight((80, 20), (80, 23), 0.6, kind="branch")
    user.given([*map(across, ROWS, (0.7, 0.95, 0.5)), short])
    user.key("L")
    centre_before = centre(user)
    user.press((10, 120))
    for corner in (10, 180), (150, 180), (150, 120):
        wait(20)
        user.move(corner)
    user.release((150, 120))
    user.key("R")
    assert user.verdicts == {40: "rejected", 120: "rejected", 200: "open", 80: "open"}
    assert centre(user) == centre_before
    user.key("Z", CTRL)

    user.unfold("Filter and learn")
    user.type("Up to (px)", "3")
    assert (user.bridges.edge_color[:, 3] > 0).tolist() == [False, False, False, True]
    user.click("Select all shown")
    user.key("A")
    user.type("Up to (px)", " ")
    user.choose("Kind", "end-to-end")
    user.click("Step through all unjudged ones")
    for key in "NAAR":
        user.key(key)
    assert user.verdicts == {40: "accepted", 120: "rejected", 200: "accepted", 80: "accepted"}
