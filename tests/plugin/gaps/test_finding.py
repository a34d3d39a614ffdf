"""Find bridges, and Apply."""

import dask.array as da
import numpy as np
import pytest
from napari.layers import Labels, Shapes
from scipy import ndimage

import napari_scf as scf
from napari_scf.plugin.common.bridge_layer import REVIEW
from tests.plugin.gaps.scenes import GAP, ROWS, SHAPE, broken_lines, whole_lines


def pieces(mask):
    return ndimage.label(mask, np.ones((3, 3)))[1]


def test_the_sample_is_closed_as_the_library_closes_it(user):
    user.click("Try the sample")
    picture, mask = (layer.data.copy() for layer in user.viewer.layers)
    user.choose("Steer by", "Retina")
    user.click("Find bridges")
    assert isinstance(user.bridges, Shapes)
    repair, closed = scf.close_gaps(mask, picture), user.applied()
    assert user.bridges.features["kept"].sum() == len(repair.bridges) > 10
    assert isinstance(closed, Labels)
    np.testing.assert_array_equal(closed.data, repair.mask)
    np.testing.assert_array_equal(user.viewer.layers["Vessels"].data, mask)
    assert user.numbers["Pieces"] == [pieces(mask), pieces(closed.data)]


@pytest.mark.parametrize(
    "encode",
    [lambda m: m > 0, lambda m: m * 255, lambda m: m.astype(float), lambda m: np.dstack([m * 255] * 3)],
    ids=["bool", "255", "float", "rgb"],
)
def test_a_mask_opened_as_an_image_is_picked_and_closed_in_one_click(user, encode):
    user.viewer.add_image(np.random.default_rng(0).random(SHAPE))
    user.viewer.add_image(encode(broken_lines()))
    closed = user.applied().data
    np.testing.assert_array_equal(closed > 0, whole_lines())
    assert len(np.unique(closed)) == 2


def test_bad_input_is_explained(user):
    user.click("Find bridges")
    assert "Open a mask" in user.reads
    user.viewer.add_image(np.random.default_rng(0).random((50, 50)), name="Grey")
    user.viewer.add_labels(broken_lines())
    user.choose("Steer by", "Grey")
    user.click("Find bridges")
    assert "picture has shape (50, 50)" in user.reads
    user.type("Max gap (px)", "-3")
    assert "max_gap" in user.reads
    assert len(user.viewer.layers) == 2


def test_a_mask_with_dark_curves_is_pointed_out(user):
    user.viewer.add_image(255 * (1 - broken_lines()))
    user.click("Find bridges")
    assert "Invert" in user.reads and "--" not in user.reads
    user.choose("Invert", "Yes: the curves are dark")
    np.testing.assert_array_equal(user.applied().data, 255 * whole_lines())


def test_a_mask_with_no_gaps_comes_back_the_same(user):
    user.viewer.add_labels(whole_lines())
    user.click("Find bridges")
    assert "no gap" in user.reads
    np.testing.assert_array_equal(user.applied().data, whole_lines())


def test_bridges_follow_the_choices_and_keep_their_verdicts(user):
    user.viewer.add_labels(broken_lines())
    user.click("Find bridges")
    for row, key in (40, "R"), (120, "A"):
        user.tap((row, 150))
        user.key(key)
    user.type("Max gap (px)", "8")
    assert user.verdicts == {40: "rejected", 120: "accepted"}
    user.type("Max gap (px)", "60")
    assert user.verdicts == {40: "rejected", 120: "accepted", 200: "open"}
    user.click("Undo")
    user.click("Find bridges")
    assert user.verdicts == {40: "rejected", 120: "open", 200: "open"}
    assert len(user.bridges.data) == 3


def test_labels_are_named_kept_merged_or_left_apart(user):
    mask = broken_lines().astype(np.uint16) * 300
    mask[:80, GAP[1] :] //= 100
    user.viewer.add_labels(mask)
    user.click("Find bridges")
    user.tap((40, 150))
    assert "3 and 300" in user.dock.details.text() or "300 and 3" in user.dock.details.text()
    columns = [0, GAP[0] + 2, GAP[1] - 2, -1]
    for title, line in {
        "Keep both labels": [300, 300, 3, 3],
        "Merge joined labels": [3, 3, 3, 3],
        "Join only equal labels": [300, 0, 0, 3],
    }.items():
        user.choose("Labels", title)
        closed = user.applied().data
        assert closed[40, columns].tolist() == line
        assert closed.dtype == mask.dtype and closed[120].all()


def test_results_lie_over_a_scaled_and_turned_mask(user):
    geometry = {"scale": (1, 0.5), "translate": (7, -3), "rotate": 30, "units": ("um", "um")}
    mask = user.viewer.add_labels(broken_lines(), **geometry)
    closed = user.applied()
    np.testing.assert_array_equal(closed.data, scf.close_gaps(mask.data, spacing=(2, 1)).mask)
    user.tap(mask.data_to_world((120, 150)))
    user.key("R")
    assert user.verdicts[120] == "rejected"
    for layer in closed, user.bridges:
        np.testing.assert_allclose(layer.data_to_world((9, 5)), mask.data_to_world((9, 5)))
        assert layer.units == mask.units


def test_each_mask_has_its_own_bridges(user):
    for name, rows in ("One", (40,)), ("Two", (120, 200)):
        user.viewer.add_labels(broken_lines(rows), name=name)
        user.click("Find bridges")
    user.choose("Input", "One")
    assert user.viewer.layers.selection.active.name == "Bridges"
    np.testing.assert_array_equal(user.applied().data, whole_lines((40,)))


def test_a_stack_is_closed_plane_by_plane(user):
    rows = [(40,), (), (120, 200)]
    user.viewer.add_image(np.stack([100 * whole_lines(some) for some in rows]) + 20, name="Movie")
    user.viewer.add_labels(np.stack([broken_lines(some) for some in rows]))
    user.choose("Steer by", "Movie")
    user.click("Find bridges")
    assert "volume or separate planes" in user.reads and len(user.viewer.layers) == 2
    user.choose("Axes", "Separate planes (t, y, x)")
    user.click("Find bridges")
    assert sorted(path[0, 0] for path in user.bridges.data) == [0, 2, 2]
    np.testing.assert_array_equal(user.applied().data, [whole_lines(some) for some in rows])
    assert user.numbers["Pieces"] == [6, 3]

    user.viewer.dims.set_point(0, 2)
    user.click("This plane only")
    user.click("Find bridges")
    assert len(user.bridges.data) == 3
    closed = user.applied()
    np.testing.assert_array_equal(closed.data, [whole_lines(rows[2])])
    assert closed.translate[0] == 2


def test_of_a_huge_layer_only_the_view_is_read(user):
    corner, read = np.multiply(SHAPE, 100), set()

    def tile(block_id=None):
        read.add(block_id)
        return broken_lines()

    finest = da.map_blocks(tile, chunks=[(size,) * 200 for size in SHAPE], meta=np.empty((0, 0), np.uint8))
    user.viewer.add_labels([finest, da.zeros((480, 600), dtype=np.uint8)], multiscale=True)
    user.click("Find bridges")
    assert "Zoom in" in user.reads
    camera = user.viewer.scene.camera
    camera.center = tuple(corner + np.divide(SHAPE, 2))
    camera.zoom = max(user.viewer.canvas.size) / 230
    user.click("Find bridges")
    middles = [path.mean(axis=0) - corner for path in user.bridges.data]
    assert any(np.allclose(middle, (120, 149.5), atol=1) for middle in middles)

    user.tap(corner + (120, 150))
    user.key("F")
    camera.zoom *= 8  # As stepping does. Apply still covers what was searched.
    closed = user.applied()
    assert closed.get_value(corner + (120, 150), world=True) == 1
    assert 200 < max(closed.data.shape) < 240
    assert read and all(abs(row - 100) <= 1 and abs(col - 100) <= 1 for row, col in read)


def test_curves_are_traced_for_drawn_keypoints_and_follow_them(user):
    user.viewer.add_image(np.random.default_rng(0).random(SHAPE))
    user.click("Draw keypoints")
    user.drag((120, 100), (100, 120))
    user.drag((120, 200), (100, 180))
    user.dock.search.click()
    user.settle()
    [curve] = user.bridges.data
    np.testing.assert_allclose(sorted(curve[[0, -1]].tolist(), key=sum), [[120, 100], [120, 200]], atol=1)
    assert 90 < curve[:, 0].min() < 108  # A circular arc would reach row 99.

    keypoints = user.viewer.layers["Keypoints"]
    keypoints.data = keypoints.data + (50, 0)
    user.until(lambda: user.bridges.data[0][:, 0].min() > 140)
    drawn = user.applied().data
    assert drawn.shape == SHAPE and pieces(drawn) == 1 and drawn[169:172, 99:102].any()


def test_a_copy_of_the_bridges_has_verdicts_of_its_own(reviewing):
    from napari.layers._layer_actions import _duplicate_layer

    original = reviewing.bridges
    _duplicate_layer(reviewing.viewer.layers)
    reviewing.tap((120, 150))
    reviewing.key("R")
    assert reviewing.verdicts[ROWS[1]] == "rejected"
    assert set(original.metadata[REVIEW].values()) == {"open"}
