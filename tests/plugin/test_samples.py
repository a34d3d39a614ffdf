"""The samples, and `scf.show`."""

import numpy as np
import pytest
from npe2 import PluginManifest

import napari_scf as scf
from napari_scf.arrays.planes import stack_keypoints
from napari_scf.plugin.common.app import FIRST_SAMPLE, PLUGIN, open_dock
from napari_scf.plugin.common.tags import SAMPLE
from napari_scf.plugin.common.workspace import workspace_of
from napari_scf.plugin.fields.keypoints import read_layer
from napari_scf.reproduce.stimuli import STIMULI
from tests.plugin.scenes import ENDS, SHAPE, assert_shows
from tests.plugin.user import User, wait_until


def open_sample(viewer, key):
    viewer.open_sample(PLUGIN, key)
    wait_until(lambda: viewer.window.dock_widgets)
    user = User(open_dock(viewer))
    user.settle()
    return user


def test_every_stimulus_of_the_papers_is_a_sample_with_its_settings(viewer):
    samples = {
        sample.display_name: sample
        for sample in PluginManifest.from_distribution(PLUGIN).contributions.sample_data
    }
    for stimulus in STIMULI.values():
        (image, keywords, _), (positions, *_) = samples[stimulus.title].open()
        settings = keywords["metadata"][SAMPLE]
        assert image.shape == stimulus.shape
        np.testing.assert_array_equal(positions, stimulus.keypoints.positions)
        loaded = {name: getattr(settings, name) for name in stimulus.settings} | {"method": settings.solver}
        assert loaded == stimulus.settings


def test_samples_open_the_dock_and_solve_one_after_another(viewer):
    workspace_of(viewer).change(min_confidence=0.83)
    user = open_sample(viewer, FIRST_SAMPLE)
    completion = viewer.layers["Completion"]
    between_sticks = scf.stimuli.ehrenstein(6, radius=72).middles.round().astype(int)
    assert completion.data[*between_sticks.T].min() > completion.contrast_limits[1] / 2
    assert completion.data[128, 128] < completion.contrast_limits[1] / 100

    # The tutorial: the contour follows a long drag, and Reset leaves a detector that suits the sample.
    start, neighbour = user.dock.workspace.keypoints.data[:2].copy()
    user.drag(start, moved := start + (128 - start) * 30 / 72)
    across = np.linspace((128, 128), moved + neighbour - 128, 60).astype(int)
    assert completion.data[*across.T].max() > completion.contrast_limits[1] / 4
    user.click("Reset")
    user.click("Detect")
    assert "1 illusory" in user.reads

    user = open_sample(viewer, "photograph")
    photograph = viewer.layers["Coffee"]
    assert read_layer(user.dock.workspace.keypoints) == user.dock.live.solved.completion.keypoints
    assert "faint" in user.reads
    assert viewer.layers.index(completion) > viewer.layers.index(photograph)

    stimulus = STIMULI["s-curve"]
    user = open_sample(viewer, "paper_s_curve")
    expected = scf.solve(stimulus.keypoints, stimulus.shape, **stimulus.settings)
    np.testing.assert_array_equal(user.dock.live.solved.fields.completion, expected.completion)
    assert len(viewer.layers["Orientation arrows"].data) > 100
    assert not photograph.visible

    viewer.add_image(np.zeros((21, 41)))
    assert user.dock.workspace.settings == scf.Settings(min_confidence=0.83)
    assert viewer.scene.camera.center[-2:] == (10, 20)


def test_show_keeps_a_scripts_fields_until_something_changes(viewer):
    fields = scf.solve(ENDS, SHAPE, tau=33, angle_sd=10)
    scf.show(fields, ENDS)
    user = User(open_dock(viewer))
    assert_shows(user, ENDS, tau=33, angle_sd=10)
    assert read_layer(viewer.layers["Keypoints"]) == ENDS
    user.choose("Show", "Slider for θ")
    np.testing.assert_array_equal(viewer.layers["Sink by heading"].data, fields.sink)

    user.choose("Show", "Sums over θ")
    user.type("σ² (rad²/px)", "0.01")
    assert_shows(user, ENDS, tau=33, sigma2=0.01)

    scf.show(fields)
    assert_shows(user, ENDS, tau=33, angle_sd=10)
    with pytest.raises(ValueError, match="image has the shape"):
        scf.show(fields, image=np.zeros((5, 5)))


def test_show_takes_a_stack(viewer):
    keypoints = stack_keypoints([((0,), ENDS[0]), ((2,), ENDS)])
    fields = scf.solve(keypoints, (3, *SHAPE), volumes=False)
    scf.show(fields)
    np.testing.assert_array_equal(viewer.layers["Completion in the stack"].data, fields.completion[:, 0])
    assert viewer.dims.nsteps == (3, *SHAPE)


def test_show_with_no_screen_raises_an_error_and_leaves_the_process_alive(monkeypatch):
    monkeypatch.setattr("napari.current_viewer", lambda: None)
    monkeypatch.setattr("sys.platform", "linux")
    for name in "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(OSError, match="needs a screen"):
        scf.show(ENDS)


def test_the_console_has_scf(viewer, monkeypatch):
    pushed = {}
    monkeypatch.setattr(type(viewer), "update_console", lambda _, names: pushed.update(names))
    open_dock(viewer)
    assert pushed == {"scf": scf}
