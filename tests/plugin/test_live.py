"""Live solving: the newest request wins, and nothing that happens in mid-run does harm."""

import numpy as np
import pytest
from qtpy.QtWidgets import QComboBox, QLineEdit, QSlider

import napari_scf as scf
from napari_scf.plugin.common.app import open_dock
from napari_scf.plugin.common.widgets import JobBar
from napari_scf.plugin.fields.dock import FieldsDock
from napari_scf.plugin.fields.keypoints import read_layer, write_layer
from tests.plugin.scenes import ENDS, add_ends, assert_shows
from tests.plugin.user import User, wait


def test_keypoints_that_cannot_complete_get_a_plain_message(user):
    layer = add_ends(user)
    assert_shows(user)
    cases = {
        "There is no sink": scf.Keypoints(ENDS.positions, 0, "source"),
        "1 more lie outside": scf.Keypoints([[9, 9], [900, 9]], 0),
        "off the image": scf.Keypoints(ENDS.positions + 500, 0),
        "no keypoints": ENDS[:0],
    }
    for message, keypoints in cases.items():
        write_layer(layer, keypoints)
        user.settle()
        assert message in user.reads
        assert read_layer(layer) == keypoints
    assert not user.viewer.layers["Source"].data.any()
    assert "Keypoints arrows" not in user.viewer.layers


def test_without_live_it_waits_for_solve(user):
    layer = add_ends(user)
    user.settle()
    user.click("Live", user.unfold("More settings"))
    moved = scf.Keypoints(ENDS.positions - 5, ENDS.angles)
    write_layer(layer, moved)
    assert_shows(user, ENDS)
    assert "Press Solve" in user.reads
    user.click("Solve")
    assert_shows(user, moved)


def test_a_long_run_shows_progress_and_can_be_cancelled(user, gate):
    add_ends(user)
    [bar] = [bar for bar in user.dock.findChildren(JobBar) if bar.jobs is user.dock.live.jobs]
    user.until(lambda: bar.cancel.isVisibleTo(user.dock) and bar.bar.value() == 50)
    user.click("Cancel")
    assert user.reads == "Cancelled."
    assert "Completion" not in user.viewer.layers
    gate.opened.set()
    user.click("Solve", user.unfold("More settings"))
    assert_shows(user)


def test_the_newest_request_wins_through_renaming(user, gate):
    layer = add_ends(user)
    gate.await_solve()
    layer.name, user.viewer.layers["Picture"].name = "<b>Mine</b>", "Renamed"
    for tau in 10, 20, 30:
        user.dock.workspace.change(tau=tau)
    gate.await_solve()  # The first solve gave way by itself.
    gate.opened.set()
    assert_shows(user, ENDS, tau=30)
    assert user.control("Keypoints", QComboBox).currentText() == "<b>Mine</b>"
    assert user.control("Image", QComboBox).currentText() == "Renamed"


@pytest.mark.parametrize("name", ["Picture", "Keypoints", "Completion"])
def test_a_layer_deleted_in_mid_run(user, gate, name):
    gate.opened.set()
    layer = add_ends(user)
    user.settle()
    gate.opened.clear()
    gate.reached.clear()
    user.dock.workspace.change(tau=30)
    gate.await_solve()
    user.viewer.layers.remove(name)
    gate.opened.set()
    user.settle()

    assert read_layer(layer) == ENDS
    completion = user.viewer.layers["Completion"]
    if name == "Keypoints":
        assert "no keypoints" in user.reads
        assert not completion.data.any()
        assert "Keypoints arrows" not in user.viewer.layers
    else:
        assert ("no image" in user.reads) == (name == "Picture")
        moved = scf.Keypoints(ENDS.positions - completion.translate, ENDS.angles)
        assert_shows(user, moved, completion.data.shape, tau=30)


def test_closing_the_dock_stops_the_run_and_reopening_resumes_it(user, gate):
    add_ends(user)
    gate.await_solve()
    user.viewer.window.remove_dock_widget(user.dock)
    user.settle()
    assert "Completion" not in user.viewer.layers
    gate.opened.set()
    user = User(open_dock(user.viewer))
    assert_shows(user, ENDS)

    user.viewer.layers.clear()
    add_ends(user)  # The same request as before, but its layers are gone.
    assert_shows(user, ENDS)


def test_two_docks_share_their_settings_and_layers(user, gate):
    second = User(FieldsDock(user.viewer))
    user.viewer.window.add_dock_widget(second.dock, name="Second")
    second.type("τ (px)", "25")
    assert user.control("τ (px)", QLineEdit).text() == "25"
    add_ends(user)
    gate.await_solve()
    user.viewer.window.remove_dock_widget(user.dock)
    gate.opened.set()
    assert_shows(second, ENDS, tau=25)
    assert len(user.viewer.layers) == 6


def test_a_drag_on_a_large_image_is_previewed_coarsely_and_refined_on_release(user):
    shape, ends = (300, 450), scf.Keypoints([[200, 200], [200, 400]], [20, 160])
    user.viewer.add_image(np.zeros(shape), scale=(2, 2), translate=(7, 9))
    layer = user.dock.keypoints.add(ends, user.dock.keypoints.placement())
    user.settle()
    completion, source = user.viewer.layers["Completion"], user.viewer.layers["Source"]
    user.press(layer.data_to_world((200, 200)))
    wait(12)
    user.move(stop := layer.data_to_world((180, 200)))
    user.until(lambda: completion.data.shape == (150, 225))
    assert not source.visible
    middle = np.array([completion.data[:, 150].argmax(), 150])
    crest, height = completion.data_to_world(middle), completion.data[*middle]

    user.release(stop)
    assert_shows(user, shape=shape)
    assert source.visible and layer.shown.all()
    np.testing.assert_allclose(
        crest, completion.data_to_world((completion.data[:, 300].argmax(), 300)), atol=4
    )
    assert height == pytest.approx(completion.data[:, 300].max(), rel=0.15)


def test_a_held_slider_gives_drafts_and_its_release_the_exact_fields(user):
    add_ends(user)
    user.type("σ² (rad²/px)", "0.2")
    slider = user.control("σ² (rad²/px)", QSlider)
    slider.setSliderDown(True)
    assert_shows(user, sigma2=0.2, method=scf.March(draft=True))
    draft = user.viewer.layers["Completion"].data.sum()
    slider.setSliderDown(False)
    assert_shows(user, sigma2=0.2)
    assert user.viewer.layers["Completion"].data.sum() < 0.9 * draft


def test_fields_update_in_place_and_keep_what_the_user_did_to_them(user):
    from napari.layers._layer_actions import _duplicate_layer

    add_ends(user)
    user.settle()
    layers = user.viewer.layers
    completion, kept = layers["Completion"], layers["Completion"].data.copy()
    layers.selection.active = completion
    _duplicate_layer(layers)
    completion.name, completion.colormap = "Mine", "green"
    before = list(layers)
    user.type("τ (px)", "10")

    assert list(layers) == before
    assert completion.colormap.name == "green"
    assert completion.data.sum() < kept.sum() / 2
    np.testing.assert_array_equal(layers["Completion copy"].data, kept)
