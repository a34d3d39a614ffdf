"""Volumes, in slices and in the 3D view."""

import numpy as np
import pytest
from qtpy.QtCore import Qt
from scipy import ndimage

import napari_scf as scf
from napari_scf.plugin.common.app import PLUGIN
from tests.plugin.gaps.scenes import TUBES, through, tubes

GEOMETRY = {"scale": (2, 1, 1), "translate": (10, -5, 7), "axis_labels": tuple("zyx")}


def pieces(mask):
    return ndimage.label(mask, np.ones((3, 3, 3)))[1]


@pytest.fixture
def mask(user):
    yield user.viewer.add_labels(tubes(), **GEOMETRY)
    user.viewer.dims.ndisplay = 2


def test_a_stack_with_no_metadata_needs_its_axes_and_takes_a_voxel_size(user):
    layer = user.viewer.add_labels(tubes())
    user.click("Apply")
    assert "volume or separate planes" in user.reads and len(user.viewer.layers) == 1
    user.choose("Axes", "Volume (z, y, x)")
    user.type("Voxel size", "1, 2")
    assert "three numbers" in user.reads
    user.type("Voxel size", "1,5 1 1")
    assert tuple(layer.scale) == (1.5, 1, 1)
    np.testing.assert_array_equal(user.applied().data, scf.close_gaps(tubes(), spacing=(1.5, 1, 1)).mask)
    assert user.numbers["Pieces"] == [6, 3]
    user.choose("Axes", "Separate planes (t, y, x)")
    np.testing.assert_array_equal(user.applied().data, scf.close_gaps(tubes(), axes="tyx").mask)


def test_the_sample_closes_into_one_tree(user):
    _, mask = user.viewer.open_sample(PLUGIN, "broken_volume")
    user.choose("Steer by", "Stack")
    closed = user.applied().data
    assert user.numbers["Pieces"] == [pieces(mask.data), pieces(closed)]
    assert pieces(closed) < pieces(mask.data) / 3


def test_slices_show_the_bridges_that_they_cut_and_ends_are_picked_in_two_slices(user, mask):
    user.given(map(through, TUBES, (0.45, 0.5, 0.55)), **GEOMETRY)
    for z, y in TUBES:
        user.key("N")
        assert user.viewer.dims.current_step[0] == z
        np.testing.assert_array_equal([path[0, :2] for path in user.bridges.data], [(z, y)])
    user.key("R")
    user.key("B")
    for z in 8, 22:
        user.viewer.dims.set_current_step(0, z)
        user.tap(mask.data_to_world((z, 20, 62)))
    user.key(Qt.Key.Key_Return)
    closed = user.applied().data
    assert [closed[z, y, 40] for z, y in TUBES] == [1, 1, 0]
    assert closed[8:23, 20, 62].all() and user.numbers["Pieces"] == [6, 3]


def test_in_3d_next_clips_away_what_hides_the_bridge(user, mask):
    user.given(map(through, TUBES, (0.45, 0.5, 0.55)), **GEOMETRY)
    user.viewer.dims.ndisplay = 3
    user.viewer.scene.camera.set_view_direction((0, 0, 1), (1, 0, 0))  # along the tubes
    user.key("N")
    camera = user.viewer.scene.camera
    np.testing.assert_allclose(camera.center, mask.data_to_world((*TUBES[0], 39.5)))
    assert abs(camera.view_direction[2]) < 0.1

    def left(voxel):
        point = np.array(mask.data_to_world(voxel))
        return all((point - plane.position) @ plane.normal > 0 for plane in mask.experimental_clipping_planes)

    assert left((*TUBES[0], 30)) and not left((*TUBES[1], 30)) and not left((*TUBES[0], 0))
    user.key("F")
    field = user.viewer.layers["Field behind the bridge"]
    middle = field.data_to_world(ndimage.center_of_mass(field.data))
    np.testing.assert_allclose(middle, camera.center, atol=1)
    for key in "AAR":
        user.key(key)
    assert not mask.experimental_clipping_planes
    user.key("Z", Qt.KeyboardModifier.ControlModifier)
    assert left((*TUBES[2], 40)) and not left((*TUBES[0], 40))
    user.key(Qt.Key.Key_Escape)
    assert not mask.experimental_clipping_planes


def test_in_3d_the_measured_lines_are_clipped_with_the_volume(user, mask):
    user.given(map(through, TUBES, (0.45, 0.5, 0.55)), **GEOMETRY)
    user.viewer.dims.ndisplay = 3
    user.key("N")
    user.click("Apply")
    layers = [mask, user.viewer.layers["Centre lines"], user.viewer.layers["Junctions and tips"]]
    for _ in range(2):
        own, *others = ([side.position for side in one.experimental_clipping_planes] for one in layers)
        assert len(own) == 6 and others == [own, own]
        user.key("N")
    user.key(Qt.Key.Key_Escape)
    assert not any(layer.experimental_clipping_planes for layer in layers)


def test_in_3d_clicks_select_and_pick_the_nearest_curve_under_the_mouse(user, mask):
    user.given([through(TUBES[2], 0.7)], **GEOMETRY)
    user.viewer.dims.ndisplay = 3
    user.viewer.reset_view()
    user.viewer.scene.camera.set_view_direction((-1, 0, 0), (0, -1, 0))  # from the last slice
    user.key("B")
    for x in 33, 46:
        user.tap(mask.data_to_world((0, 20, x)))
    user.key(Qt.Key.Key_Return)
    user.key(Qt.Key.Key_Escape)
    user.viewer.scene.camera.set_view_direction((1, 0.5, 0.3), (0, -1, 0))
    for _ in range(2):
        user.tap(mask.data_to_world((*TUBES[2], 40)))
    closed = user.applied().data
    assert [closed[z, y, 40] for z, y in TUBES] == [0, 1, 0]
