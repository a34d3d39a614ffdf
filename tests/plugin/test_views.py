"""The ways to show a field, and where the layers lie."""

import dask.array as da
import numpy as np
import pytest

import napari_scf as scf
from napari_scf.core.angles import to_angles, turn
from napari_scf.plugin.fields.keypoints import read_layer
from napari_scf.plugin.fields.output.rendering import arrow_field, full_brightness
from napari_scf.solvers.grouping import group
from napari_scf.solvers.history import density_over_time
from tests.plugin.scenes import ENDS, SHAPE, add_ends, assert_shows, broken_line


def test_every_view_of_a_scaled_image(user):
    add_ends(user, scale=(0.5, 0.5), translate=(10, 20), units="um")
    user.settle()
    viewer, layers, fields = user.viewer, user.viewer.layers, scf.solve(ENDS, SHAPE)
    picture, sums = layers["Picture"], fields.completion.sum(0)
    top = np.unravel_index(sums[:, 32].argmax() * SHAPE[1] + 32, SHAPE)  # of the arch, which is level there
    assert layers["Completion"].units == picture.units
    np.testing.assert_array_equal(layers["Completion"].extent.world, picture.extent.world)
    assert 0.3 < sums[top] / layers["Completion"].contrast_limits[1] < 3
    viewer.scene.camera.zoom = zoom = 2 * viewer.scene.camera.zoom

    user.choose("Show", "Slider for θ")
    for name in "source", "sink", "completion":
        layer = layers[f"{name.title()} by heading"]
        np.testing.assert_array_equal(layer.data, getattr(fields, name))
        assert layer.blending == "additive"
    viewer.dims.set_current_step(0, 4)
    assert viewer.dims.axis_labels[0] == "θ = 40°"
    assert viewer.scene.camera.zoom == pytest.approx(zoom)

    user.choose("Show", "θ as hue")
    red, green, blue, opacity = layers["Orientation hue"].data[top]
    assert red == 255 and max(green, blue) < 30 and opacity > 100

    user.choose("Show", "θ as arrows")
    starts, steps = layers["Orientation arrows"].data.transpose(1, 0, 2)
    for side, slope in (starts[:, 1] < 20, 20), (starts[:, 1] > 44, -20):
        assert np.median(turn(0, 2 * to_angles(steps[side])) / 2) == pytest.approx(slope, abs=8)

    user.choose("Show", "Walks over time")
    density = density_over_time(ENDS, SHAPE)
    movie = layers["Walks over time"].data
    np.testing.assert_allclose(movie[12], density[12] / density[12].max(), rtol=1e-5)
    assert movie.shape == density.shape

    user.choose("Show", "Sums over θ")
    user.click("Log")
    assert layers["Completion"].data[top] == pytest.approx(np.log10(sums[top]), abs=1e-3)
    user.click("Log")
    user.click("Group cells 3 × 3", user.unfold("More settings"))
    np.testing.assert_allclose(layers["Completion"].data, group(fields).completion.sum(0))
    np.testing.assert_allclose(layers["Completion"].data_to_world((0, 0)), picture.data_to_world((1, 1)))
    assert picture.opacity == 1


def test_fields_and_arrows_follow_when_every_layer_is_turned(user):
    points = add_ends(user, translate=(5, 9))
    user.settle()
    for layer in user.viewer.layers:
        layer.rotate = 20
    shown, corner = user.dock.live.solved, points.data_to_world(SHAPE)
    user.until(lambda: user.dock.live.solved is not shown)
    assert_shows(user, ENDS)
    for layer in user.viewer.layers:
        np.testing.assert_allclose(layer.data_to_world(SHAPE), corner)


def test_an_earlier_image_is_uncovered_when_it_is_chosen(user):
    first = add_ends(user)
    user.settle()
    second = user.viewer.add_image(np.ones(SHAPE), name="Newer")
    theirs = user.dock.keypoints.add(ENDS[::-1], None)
    user.choose("Image", "Picture")
    assert_shows(user, ENDS)
    assert first.visible and not second.visible and not theirs.visible
    user.choose("Image", "Newer")
    assert second.visible and theirs.visible and not first.visible
    assert user.viewer.layers.index("Completion") > user.viewer.layers.index(second)


@pytest.mark.parametrize("planes, order", [(5, (2, 0, 1)), (1, (0, 1, 2))])
def test_rows_and_columns_need_not_be_the_last_axes(user, planes, order):
    user.viewer.add_image(np.stack([broken_line()] * planes, axis=-1), rgb=False, scale=(2, 3, 1))
    user.viewer.dims.order = order
    user.choose("Detector", "Ends in a mask")
    user.click("Detect")
    assert_shows(user, scf.detect_keypoints(broken_line(), "mask"))
    assert user.viewer.layers["Completion"].scale[-2:].tolist() == [2, 3]
    if planes > 1:
        user.viewer.dims.order = order
        user.until(lambda: "rolled" in user.reads)
        user.viewer.dims.order = 0, 1, 2


def test_log_arrows_lose_a_fifth_of_their_length_for_each_decade():
    volume = np.zeros((4, 3, 3), np.float32)
    volume[0, 0, 0], volume[1, 2, 2] = 50, 0.5
    arrows, _, _ = arrow_field(volume, "source", log=True, top=None)
    np.testing.assert_allclose(arrows, [[[2, 2], [-0.48, 0]], [[0, 0], [0, 0.8]]], atol=1e-6)


def test_one_bright_spot_does_not_hide_the_contours():
    field = np.zeros((200, 200), np.float32)
    field[10::20], field[5, 5:9] = 1, 1e4
    assert full_brightness(field, "completion") == 1


def test_a_stack_is_solved_plane_by_plane_and_keeps_its_slider(user):
    viewer = user.viewer
    stack = np.stack([broken_line(row=row) for row in (12, 24, 36)])
    viewer.add_image(stack, scale=(0.1, 1, 1), axis_labels=("t", "y", "x"))
    user.choose("Detector", "Ends in a mask")
    user.click("Detect")
    viewer.dims.set_current_step(0, 2)
    user.settle()
    assert "no keypoints in this plane" in user.reads
    user.click("Detect in every plane")
    user.click("Detect")
    assert read_layer(viewer.layers["Keypoints"]).planes.ravel().tolist() == [0, 0, 1, 1, 2, 2]
    for plane in 0, 2:
        viewer.dims.set_current_step(0, plane)
        assert_shows(user, scf.detect_keypoints(stack[plane], "mask"))
        assert viewer.layers["Completion"].translate[0] == pytest.approx(0.1 * plane)

    user.choose("Show", "Slider for θ")
    assert viewer.dims.nsteps[:2] == (36, 3)
    assert viewer.dims.current_step[1] == 2 and viewer.dims.axis_labels[1] == "t"
    assert viewer.layers["Completion by heading"].get_value(viewer.dims.point[:2] + (36, 32), world=True) > 0


@pytest.mark.filterwarnings("ignore:Inconsistent units")
def test_theta_leaves_the_slider_of_another_layer_alone(user):
    add_ends(user)
    user.choose("Show", "Slider for θ")
    user.viewer.add_labels(np.zeros((5, 8, 8), int))
    user.until(lambda: user.viewer.dims.ndim == 4)
    user.viewer.dims.set_current_step((0, 1), (2, 4))
    user.settle()
    assert user.viewer.dims.nsteps[:2] == (36, 5)
    assert user.viewer.layers["Source by heading"].get_value((20, 4, 30, 12), world=True) > 0
    assert user.viewer.layers["Source by heading"].thumbnail[..., :3].any()


def test_only_the_visible_part_of_a_huge_layer_is_read(user):
    read, side = set(), 2**16

    def tile(block, block_id=None):
        read.add(block_id)
        return broken_line(block.shape, 1000, (1010, 1030)) if block_id == (10, 20) else block

    finest = da.zeros((side, side), chunks=2048, dtype="u1").map_blocks(tile, meta=np.empty((0, 0), "u1"))
    levels = [finest, *(da.zeros((side >> k, side >> k), dtype="u1") for k in (4, 8))]
    user.viewer.add_image(levels, contrast_limits=(0, 1))
    read.clear()  # napari reads what the last test's view showed, before it fits the view to the image.
    user.choose("Detector", "Ends in a mask")
    user.click("Detect")
    assert "Zoom in" in user.reads
    gap = np.array([10 * 2048 + 1000, 20 * 2048 + 1020])
    user.viewer.scene.camera.center, user.viewer.scene.camera.zoom = gap, 8
    user.click("Detect")

    found = read_layer(user.viewer.layers["Keypoints"])
    np.testing.assert_allclose(found.positions - gap, [[0, -10.5], [0, 9.5]], atol=0.5)
    completion = user.viewer.layers["Completion"]
    assert max(completion.data.shape) < 200
    assert_shows(
        user, scf.Keypoints(found.positions - completion.translate, found.angles), completion.data.shape
    )
    assert read == {(10, 20)}
