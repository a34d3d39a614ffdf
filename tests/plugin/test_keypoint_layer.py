"""Drawing, editing and adopting keypoints, with real mouse and key events."""

import numpy as np
import pytest
from napari._app_model import get_app_model
from qtpy.QtCore import Qt

import napari_scf as scf
from napari_scf.core.angles import to_angles, to_steps
from napari_scf.core.keypoints import ROLES
from napari_scf.plugin.common.app import open_dock
from napari_scf.plugin.fields.keypoints import read_layer, write_layer
from tests.plugin.scenes import ENDS, SHAPE, add_ends, assert_shows
from tests.plugin.user import User

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def test_draw_on_a_new_layer_from_the_file_menu(viewer):
    viewer.add_image(np.zeros(SHAPE), scale=(2, 2), translate=(100, -40))
    get_app_model().commands.execute_command("napari-scf.new_keypoints").result()
    user = User(open_dock(viewer))
    user.settle()
    assert "press, drag to aim" in user.reads
    centre = viewer.scene.camera.center

    user.drag((160, -16), (140, 4))
    assert "Add a second one" in user.reads
    user.choose("Role", "Through (cyan)")
    user.drag((160, 64), (150, 41), SHIFT)

    drawn = read_layer(viewer.layers["Keypoints"])
    np.testing.assert_allclose(drawn.positions, [[30, 12], [30, 52]], atol=0.2)
    assert drawn.angles.tolist() == [pytest.approx(45, abs=1), 150]
    assert drawn.roles.tolist() == ["through", "through"]
    assert viewer.scene.camera.center == centre
    assert_shows(user)


def test_move_turn_and_undo_each_as_one_step(user):
    layer = add_ends(user)
    user.settle()
    user.drag((30, 12), (20, 15))
    moved = read_layer(layer)
    np.testing.assert_allclose(moved.positions, [[20, 15], [30, 52]], atol=0.2)

    tip = user.viewer.layers["Keypoints arrows"].data[1].sum(0)
    user.drag(tip, (10, 52))
    turned = read_layer(layer)
    assert turned.angles.tolist() == [25, pytest.approx(90, abs=1)]
    assert_shows(user, turned)

    for before in moved, ENDS, ENDS:
        user.key(Qt.Key.Key_Z, CONTROL)
        assert read_layer(layer) == before
    assert_shows(user, ENDS)
    user.key(Qt.Key.Key_Z, CONTROL | SHIFT)
    user.click("Redo", user.unfold("Edit keypoints"))
    assert read_layer(layer) == turned


def test_keys_and_controls_edit_only_the_selection(user):
    layer = add_ends(user)
    user.unfold("Edit keypoints")
    user.drag((20, 40), (40, 60))  # A box around the second.
    user.key(Qt.Key.Key_F)
    user.key(Qt.Key.Key_BracketLeft)
    user.key(Qt.Key.Key_R)
    user.type("Weight", "2,5")
    edited = scf.Keypoints(ENDS.positions, [25, 340], ["end", "source"], [1, 2.5])
    assert read_layer(layer) == edited
    user.type("Weight", "-1")
    assert "weight must be" in user.reads

    user.key(Qt.Key.Key_C, CONTROL)
    user.key(Qt.Key.Key_V, CONTROL)
    assert read_layer(layer) == edited[[0, 1, 1]]
    user.drag((30, 12), (30, 12))
    user.key(Qt.Key.Key_Delete)
    assert read_layer(layer) == edited[[1, 1]]
    user.click("Undo")
    assert read_layer(layer) == edited[[0, 1, 1]]
    assert_shows(user)


def test_arrows_show_heading_and_role(user):
    add_ends(user, scf.Keypoints([[5, 5], [9, 9], [20, 20], [30, 30]], [0, 90, 200, 45], ROLES))
    user.settle()
    arrows = user.viewer.layers["Keypoints arrows"]
    np.testing.assert_allclose(to_angles(arrows.data[:, 1]), [0, 90, 200, 45, 225], atol=1e-3)
    assert len(np.unique(arrows.edge_color, axis=0)) == 4


def test_arrows_show_weight_and_shrink_in_a_crowd(user):
    layer = add_ends(user, scf.Keypoints(ENDS.positions, ENDS.angles, weights=[1, 0.25]))
    user.settle()
    arrows, layers = user.viewer.layers["Keypoints arrows"], user.viewer.layers
    heavy, light = np.linalg.norm(arrows.data[:, 1], axis=1)
    assert light == pytest.approx(heavy / 2) and layers["Source"].visible

    write_layer(layer, scf.Keypoints(np.argwhere(np.ones((16, 20))) * 3 + 1, 0))
    user.until(lambda: "Solved 320" in user.reads and len(arrows.data) == 320)
    assert np.linalg.norm(arrows.data[:, 1], axis=1).max() < 3 / 2  # of the 3 px between them
    assert not layers["Source"].visible and not layers["Sink"].visible


def test_an_edit_in_the_features_table_is_solved_or_explained(user):
    layer = add_ends(user)
    user.settle()
    layer.features.loc[0, "angle"] = np.nan
    user.until(lambda: "NaN" in user.reads)
    layer.features.loc[0, "angle"] = 10
    user.until(lambda: "Solved" in user.reads)
    assert_shows(user, scf.Keypoints(ENDS.positions, [10, 155]))


def test_adopted_layers_keep_their_place_in_the_world(user):
    viewer = user.viewer
    viewer.add_image(np.zeros(SHAPE), scale=(0.5, 0.5), units="um")
    world = ENDS.positions / 2
    viewer.add_points(world * 1000, features={"Angle": ENDS.angles}, units="nm", name="Spots")
    user.choose("Keypoints", "Spots")
    assert_shows(user, ENDS)

    viewer.add_vectors(np.stack([world, to_steps(ENDS.angles)], 1) / (1, 3), scale=(1, 3), units="um")
    user.choose("Keypoints", "Vectors")
    assert user.dock.workspace.keypoints.name == "Vectors keypoints"
    assert_shows(user, ENDS)
