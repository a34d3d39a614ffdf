"""Detect shows `complete`: its field on one scale, its curves by kind, and a word where there are none."""

import numpy as np
import pytest
from matplotlib.colors import to_rgba
from scipy.spatial import KDTree

import napari_scf as scf
from napari_scf.core.plotting import CURVE_STYLES
from napari_scf.plugin.common.app import open_dock
from napari_scf.plugin.common.bridge_layer import REVIEW
from napari_scf.plugin.fields.keypoints import read_layer, write_layer
from tests.plugin.scenes import ENDS, add_ends, broken_line
from tests.plugin.user import User, wait

KANIZSA = scf.stimuli.kanizsa(size=128).image


def assert_shows_completion(viewer, completion):
    np.testing.assert_allclose(viewer.layers["Completion"].data, completion.fields.completion.sum(0))
    np.testing.assert_array_equal(viewer.layers["Visible contours"].data, completion.visible)
    assert list(viewer.layers["Completion"].contrast_limits) == [0, 1]
    assert not viewer.layers["Source"].visible


def test_detect_shows_the_completion_and_edits_stay_live(user, monkeypatch):
    layers, expected = user.viewer.layers, scf.complete(KANIZSA, "inducers")
    user.viewer.add_image(KANIZSA)
    user.click("Detect")
    assert "“Illusory inducers” finds some" in user.reads
    assert_shows_completion(user.viewer, scf.complete(KANIZSA, "edges"))
    user.choose("Detector", "Illusory inducers")
    assert_shows_completion(user.viewer, expected)
    assert "3 illusory, 3 hidden" in user.reads

    strokes = layers["Completed curves"]
    for kind, inked in ("illusory", 1), ("hidden", 0.5):
        curves = [curve for curve in expected.curves if curve.kind == kind and curve.confidence >= 0.5]
        starts, steps = strokes.data[
            np.isclose(strokes.edge_color, to_rgba(CURVE_STYLES[kind][0])).all(1)
        ].swapaxes(0, 1)
        assert KDTree(np.concatenate([curve.curve for curve in curves])).query(starts)[0].max() < 1
        assert np.hypot(*steps.T).sum() == pytest.approx(inked * sum(c.length for c in curves), rel=0.15)

    monkeypatch.setattr(scf.Settings, "complete", None)  # The picture is not read again.
    start = expected.curves[0].curve[0]
    user.press(start)
    wait(12)
    user.move(start + 4)
    user.until(lambda: not layers["Completed curves"].visible)
    moved = read_layer(layers["Keypoints"])
    np.testing.assert_allclose(layers["Completion"].data, expected.sketch(moved, 1))
    user.release(start + 4)
    user.settle()
    assert layers["Completed curves"].visible
    assert read_layer(layers["Keypoints"]) != expected.keypoints
    assert_shows_completion(user.viewer, expected.with_keypoints(read_layer(layers["Keypoints"])))

    write_layer(layers["Keypoints"], scf.Keypoints([[5, 5], [5, 120]], [170, 10]))
    user.until(lambda: "Nothing completes" in user.reads)
    assert layers["Completion"].data.max() < 0.1 and "Completed curves" not in layers
    assert list(layers["Completion"].contrast_limits) == [0, 1]


def test_one_button_turns_the_field_into_curves(user):
    add_ends(user, scale=(2, 2))
    user.settle()
    user.click("Make curves")
    assert list(user.viewer.layers["Curves"].metadata[REVIEW]) == scf.trace_curves(ENDS)
    assert user.viewer.layers["Curves"].scale.tolist() == [2, 2]

    user.viewer.add_image(broken_line(), name="Line")
    user.choose("Detector", "Lines")
    user.click("Detect")
    user.click("Make curves")
    assert (
        list(user.dock.workspace.bridges.metadata[REVIEW])
        == scf.complete(broken_line(), "ridges").curves
        != []
    )

    user.viewer.add_image(KANIZSA)
    user.choose("Detector", "Illusory inducers")
    user.click("Detect")
    user.choose("Image", "Line")  # It comes back with its own detector.
    assert_shows_completion(user.viewer, scf.complete(broken_line(), "ridges"))


def test_show_takes_a_completion(viewer):
    completion = scf.complete(KANIZSA, "inducers")
    scf.show(completion)
    user = User(open_dock(viewer))
    user.settle()
    assert_shows_completion(viewer, completion)
    assert user.dock.workspace.settings == scf.Settings(kind="inducers", variant="picture")
    assert read_layer(viewer.layers["Keypoints"]) == completion.keypoints


def test_saved_keypoints_wait_for_their_picture(user, tmp_path):
    user.viewer.open_sample("napari-scf", "kanizsa")  # Its settings are the same, and must not go with it.
    user.settle()
    user.viewer.layers.clear()
    completion = scf.complete(KANIZSA, "inducers")
    settings = scf.Settings(kind="inducers", variant="picture")
    scf.save(tmp_path / "work.scf", scf.Project(completion.keypoints, settings, shape=KANIZSA.shape))
    user.viewer.open(tmp_path / "work.scf", plugin="napari-scf")
    user.until(lambda: "no picture to be true to" in user.reads)
    user.viewer.add_image(KANIZSA)
    user.until(lambda: "3 illusory" in user.reads)
    assert_shows_completion(user.viewer, completion)


def test_painting_an_occluder_and_changing_the_walk_are_live(user):
    layers, image = user.viewer.layers, broken_line()
    user.viewer.add_image(image, name="Line")
    user.choose("Detector", "Lines")
    user.click("Detect")
    assert "1 faint" in user.reads
    user.click("Paint")
    assert (layers.selection.active, layers["Hidden"].mode) == (layers["Hidden"], "paint")
    assert user.dock.workspace.image is layers["Line"]

    (gap,) = scf.complete(image, "ridges").curves
    layers["Hidden"].brush_size = gap.length + 8
    layers["Hidden"].paint(gap.ends.mean(0), 1)
    user.until(lambda: "1 hidden" in user.reads)
    keypoints, hidden = read_layer(layers["Keypoints"]), layers["Hidden"].data
    assert_shows_completion(user.viewer, scf.complete(image, "ridges", keypoints, hidden=hidden))
    assert layers.selection.active is layers["Hidden"]

    user.type("τ (px)", "7")
    assert_shows_completion(user.viewer, scf.complete(image, "ridges", keypoints, hidden=hidden, tau=7))
