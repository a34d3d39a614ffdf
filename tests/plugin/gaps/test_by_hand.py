"""Tracing and cutting with the mouse, and what keeps a review readable."""

import numpy as np
import pandas as pd
import pytest
from gaps.strokes import arc, distances, line, rows_and_cols, stroke
from qtpy.QtCore import QEvent, Qt

import napari_scf as scf
from napari_scf.plugin.common.bridge_layer import REVIEW
from tests.plugin.gaps.scenes import ROWS, TUBES, across, broken_lines, through, tubes
from tests.plugin.user import LEFT, NO_KEY

RING = rows_and_cols(60 * np.exp(1j * np.arange(0, 6, 2)))


def review(user):
    return user.bridges.metadata[REVIEW]


@pytest.fixture
def tracing(user):
    """The user, about to trace a picture of a ring whose pixels measure 0.5 µm."""
    picture = stroke(arc(60)) + np.random.default_rng(0).normal(2, 0.1, (200, 200))
    user.viewer.add_image(picture, scale=(0.5, 0.5), units=("um", "um"))
    user.settle()
    user.click("Trace")
    return user


def test_the_curve_and_its_field_follow_the_mouse(tracing):
    for point in RING[1:]:  # a false start
        tracing.tap(point / 2)
    tracing._mouse(QEvent.Type.MouseButtonDblClick, RING[2] / 2, LEFT, LEFT, NO_KEY)
    tracing.release(RING[2] / 2)
    tracing.settle()
    assert len(review(tracing)) == 1
    tracing.key("Z", Qt.KeyboardModifier.ControlModifier)
    tracing.tap((RING[0] + (0, 2)) / 2)
    for angle in 1, -2:
        tracing.hover(rows_and_cols(60 * np.exp(1j * angle)) / 2)
        strokes, glow = (
            tracing.viewer.layers["Trace in hand"].data,
            tracing.viewer.layers["Field of the trace"],
        )
        curve = strokes[:-2, 0]  # The last two mark the click.
        assert distances(curve, arc(60, 0, angle)).max() < 2 and len(curve) == pytest.approx(
            60 * abs(angle), abs=5
        )
        assert glow.get_value(curve[len(curve) // 2] / 2, world=True) > 0.3
    tracing.key(Qt.Key.Key_Escape)
    assert not review(tracing) and "Trace in hand" not in tracing.viewer.layers


def test_an_outline_is_closed_measured_painted_and_exported(tracing, use, tmp_path):
    for point in RING[0], (100, 100):
        tracing.tap(np.divide(point, 2))
    tracing.key(Qt.Key.Key_Backspace)
    tracing.tap((-2, 50))
    assert "outside the image" in tracing.reads
    for point in *RING[1:], RING[0]:
        tracing.tap(point / 2)
    [trace] = review(tracing)
    assert distances(trace.curve, arc(60)).max() < 1.5 and np.array_equal(*trace.ends)
    assert f"Traced {trace.length / 2:.0f} µm" in tracing.reads
    tracing.unfold("Trace and cut")
    tracing.click("Traces to mask")
    painted = scf.measure(tracing.viewer.layers["Traced"].data)
    assert (painted.loops, painted.length) == (1, pytest.approx(2 * np.pi * 60, rel=0.02))
    use(tracing, "Traces as SWC…", tmp_path / "ring.swc")
    points = pd.read_csv(tmp_path / "ring.swc", sep=" ", comment="#", header=None)
    np.testing.assert_allclose(np.hypot(points[2] - 50, points[3] - 50), 30, atol=0.75)


def test_clicks_that_come_faster_than_the_work_are_all_kept(tracing):
    for start, stop in (RING[0], RING[1]), (RING[2], RING[0]):
        for point in start, stop, stop:
            tracing.press(point / 2)
            tracing.release(point / 2)
    tracing.settle()
    assert [trace.length for trace in review(tracing)] == pytest.approx([120, 137], abs=5)


def test_cuts_are_applied_undone_and_survive_a_search(user):
    trunk, limb, spur, speck = line(-99, 99), line(-30, -30 + 80j), line(40, 40 - 8j), line(-80, -70) - 80j
    mask = stroke(trunk, limb, spur, speck).astype(np.uint8)
    layer = user.viewer.add_labels(mask.copy())
    user.type("Max gap (px)", "5")
    user.click("Find bridges")
    user.unfold("Trace and cut")
    user.click("Prune")
    user.click("Keep")
    user.key("X")
    user.tap((20, 180))
    assert "no curve there" in user.reads
    user.tap((140, 71))
    user.click("Find bridges")
    user.applied()
    assert (user.numbers["Pieces"], user.numbers["Junctions"]) == ([2, 2], [2, 1])
    user.click("Undo")
    user.applied()
    user.unfold("Branches")
    table = user.dock.checks.table
    lengths = [float(table.model().index(row, 0).data()) for row in range(3)]
    table.selectRow(int(np.abs(np.subtract(lengths, 80)).argmin()))
    user.click("Delete branch")
    assert (user.applied().data != stroke(trunk)).sum() <= 6
    np.testing.assert_array_equal(layer.data, mask)


def test_a_tree_s_loop_is_put_up_for_review(user):
    user.viewer.add_labels(stroke(arc(50)).astype(np.uint8))
    user.choose("Structure", "Tree: neurons, roots, airways")
    user.applied()
    assert user.numbers["Loops"] == [1, 1]
    user.click("Next (N)")
    assert "weakest place" in user.dock.details.text()
    user.key("A")
    user.applied()
    assert user.numbers["Loops"] == [1, 0]


def test_the_surroundings_set_the_contrast_and_the_rest_stands_back(user):
    picture = broken_lines() * np.where(np.arange(240) < 80, 20.0, 1000)[:, None] + np.linspace(0, 2, 300)
    image = user.viewer.add_image(picture, contrast_limits=(0, 1000))
    mask = user.viewer.add_image(255 * broken_lines())
    user.given(across(row, 0.7) for row in ROWS)
    red, green, blue, _ = mask.colormap.map(1)[0]
    assert red > green > blue and mask.colormap.map(0)[0, 3] == 0
    user.tap((40, 150))
    assert image.contrast_limits == pytest.approx([1, 21], abs=0.5)
    assert user.bridges.edge_color[:, 3].max() < 0.4
    user.key(Qt.Key.Key_Escape)
    assert image.contrast_limits == [0, 1000] and user.bridges.edge_color[:, 3].min() == 1
    user.viewer.layers.remove(user.bridges)
    user.settle()
    assert mask.colormap.name == "gray"


def test_a_bridge_in_a_volume_is_shown_from_three_sides(user):
    geometry = {"scale": (1, 1, 1), "axis_labels": tuple("zyx")}
    user.viewer.add_labels(tubes(), **geometry)
    user.given([through(TUBES[2], 0.5)], **geometry)
    user.key("N")
    around = tubes()[:, 25:, 14:65]  # 20 voxels on each side
    assert user.dock.projections.isVisibleTo(user.dock)
    for axis, image in enumerate(user.dock.projections.images):
        np.testing.assert_array_equal(image > 0, around.max(axis))
