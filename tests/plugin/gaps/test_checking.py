"""Seeing and checking the numbers: the graph's layers, its table, a region, a truth, and the trend."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.backend_bases import MouseEvent
from qtpy.QtCore import Qt

from napari_scf.plugin.gaps.graph import ERRORS, LINES, NODES, SELECTED
from tests.plugin.gaps.scenes import ROWS, SHAPE, TUBES, across, broken_lines, through, tubes, whole_lines


def strokes(layer):
    """The length of a Vectors layer's strokes, by their row."""
    rows, lengths = layer.data[:, 0, -2].round(), np.linalg.norm(layer.data[:, 1], axis=1)
    return {row: lengths[rows == row].sum() for row in np.unique(rows)}


def test_the_measured_lines_let_the_picture_show_while_a_bridge_is_reviewed(user):
    user.viewer.add_image(np.random.default_rng(0).random(SHAPE))
    user.viewer.add_labels(broken_lines(), name="Mask")
    user.given(map(across, ROWS, (0.7, 0.95, 0.5)))
    user.applied()
    for key, opacity in ("N", 0.3), ("M", 0), ("M", 0.3), (Qt.Key.Key_Escape, 1):
        user.key(key)
        assert [user.viewer.layers[name].opacity for name in (LINES, NODES)] == [opacity] * 2


def test_apply_shows_the_graph_and_a_row_of_the_table_selects_its_branch(user):
    mask = broken_lines()
    mask[40:121, 49:52], mask[197:204, 200:] = 1, 0
    user.viewer.add_labels(mask, name="Mask", scale=(2, 2), units=("um", "um"))
    user.given(map(across, ROWS, (0.7, 0.95, 0.5)), scale=(2, 2), units=("um", "um"))
    user.applied()
    lines, nodes = user.viewer.layers[LINES], user.viewer.layers[NODES]
    assert 2 * sum(strokes(lines).values()) == pytest.approx(user.numbers["Length (µm)"][1], abs=2)
    junctions = sorted(map(tuple, nodes.data[(nodes.face_color == nodes.face_color[0]).all(axis=1)]))
    np.testing.assert_allclose(junctions, [(40, 50), (120, 50)], atol=1)
    assert len(nodes.data) == 2 + 6

    user.unfold("Branches")
    user.choose("Colour by", "Piece")
    assert len(np.unique(lines.edge_color, axis=0)) == 2
    table = user.dock.checks.table
    assert float(table.model().index(2, 0).data()) == pytest.approx(2 * 199, abs=2)  # The longest come first.
    table.selectRow(2)
    assert strokes(user.viewer.layers[SELECTED]) == {200: pytest.approx(199, abs=1)}
    np.testing.assert_allclose(user.viewer.scene.camera.center[-2:], (400, 199), atol=3)

    user.dock.workspace.change(min_confidence=0.6)
    user.settle()
    assert "out of date" in lines.name
    user.applied()
    assert lines.name == LINES and strokes(lines)[200] == pytest.approx(139 + 39, abs=2)
    assert SELECTED not in user.viewer.layers
    user.choose("Colour by", "Hide the lines")
    assert lines not in user.viewer.layers and nodes not in user.viewer.layers
    user.choose("Colour by", "Width")


def test_a_volume_s_graph_lies_in_its_tubes(user):
    user.viewer.add_labels(tubes(), name="Mask", axis_labels=tuple("zyx"))
    user.given([through(tube, 0.9) for tube in TUBES], scale=(1, 1, 1))
    user.applied()
    assert set(map(tuple, user.viewer.layers[LINES].data[:, 0, :2].round())) == set(TUBES)


def test_the_numbers_and_the_exports_follow_a_drawn_region(reviewing, use, tmp_path):
    user = reviewing
    user.applied()
    shapes = user.viewer.add_shapes(name="Field", scale=(2, 2))
    user.choose("Within", "Field")
    assert "is empty" in user.reads and "Out of date" in user.dock.numbers.text()
    shapes.add_rectangles([[4.75, 49.75], [39.75, 99.75]])
    user.settle()
    assert user.numbers["Area (px²)"] == [70 * 100] * 2 and "is empty" not in user.reads
    assert (user.numbers["Pieces"], user.numbers["Tips"]) == ([2, 1], [2, 0])
    assert user.numbers["Coverage"] == pytest.approx([240 / 7000, 300 / 7000], rel=1e-3)
    use(user, "Branches as CSV…", tmp_path / "branches")
    assert pd.read_csv(tmp_path / "branches.csv")["length"].tolist() == pytest.approx([100], abs=0.5)
    user.viewer.layers.remove(shapes)
    user.settle()
    assert user.numbers["Pieces"] == [6, 3]


def test_a_mask_that_is_opened_as_the_region_or_the_truth_does_not_stay_the_input(reviewing):
    user = reviewing
    user.applied()
    top = np.zeros(SHAPE, np.uint8)
    top[:160] = 1
    user.viewer.add_labels(top, name="Top")
    user.settle()
    user.choose("Within", "Top")
    assert user.dock.source.value.name == "Mask" and user.numbers["Pieces"] == [4, 2]

    user.viewer.add_labels(whole_lines((40, 80)), name="Traced")
    user.settle()
    user.unfold("Compare")
    user.choose("Truth", "Traced")
    before, after, truth = user.dock.checks.doubts.scores
    assert (after["recall"], after["precision"]) == pytest.approx((0.5, 0.5), abs=0.002)
    assert before["missed"] == pytest.approx(299 + 21 - 4, abs=1) and truth["pieces"] == 2
    assert "Recall" in user.dock.checks.scores.text()
    assert set(user.viewer.layers[ERRORS].data[:, 0].round()) == {80, 120}

    user.viewer.add_labels(np.eye(9, dtype=np.uint8), name="Small")
    user.settle()
    user.choose("Truth", "Small")
    assert "The truth has shape (9, 9)" in user.reads and ERRORS not in user.viewer.layers


def test_the_trend_has_the_numbers_at_each_confidence_and_a_click_picks_one(reviewing):
    user = reviewing
    fold = user.unfold("Numbers by confidence")
    user.settle()
    length, pieces, _ = user.dock.checks.plot.figure.axes
    assert pieces.lines[0].get_ydata().tolist() == [3] * 11 + [4] * 4 + [5] * 5 + [6]
    assert length.lines[0].get_ydata()[[0, -1]] == pytest.approx([3 * 299, 3 * 278], abs=1)
    user.tap((120, 150))
    user.key("R")
    canvas = user.dock.checks.plot
    assert canvas.figure.axes[1].lines[0].get_ydata().tolist() == [4] * 11 + [5] * 4 + [6] * 6
    at = canvas.figure.axes[1].transData.transform((0.8, 5))
    canvas.callbacks.process("button_press_event", MouseEvent("button_press_event", canvas, *at, 1))
    assert user.dock.confidence.value == pytest.approx(0.8, abs=0.011)
    fold.header.setChecked(False)
