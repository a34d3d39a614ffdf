"""The .scf reader and writer, through napari."""

from dataclasses import replace

import numpy as np
import pytest
from napari.layers import Layer
from napari.plugins._npe2 import get_readers
from napari.plugins.io import save_layers

import napari_scf as scf
from napari_scf.arrays.planes import StackKeypoints
from napari_scf.io import Frame
from napari_scf.plugin.common.app import GAPS_DOCK, open_dock
from napari_scf.plugin.common.workspace import workspace_of
from napari_scf.plugin.files.hooks import read_layers
from tests.plugin.gaps.scenes import ROWS, Reviewing, across, broken_lines
from tests.plugin.user import User, wait

GEOMETRY = {"scale": (0.3, 0.6), "translate": (5, -7), "units": ("um", "um"), "rotate": 20}
SETTINGS = scf.Settings(sigma2=0.0123456789, tau=41, orientations=12, max_gap=33.3, min_confidence=0.625)
ENDS = scf.Keypoints([[20.1, 10.7], [20.3, 50.9]], [20.5, 160.25], ["end", "through"], [1, 0.3])


def drop(viewer, path):
    """What napari does with a dropped file."""
    viewer.window._qt_viewer._qt_open([str(path)], stack=False)
    wait(5)


def start_afresh(viewer):
    viewer.layers.clear()
    wait(5)
    viewer.window.remove_dock_widget("all")
    workspace_of(viewer).settings = scf.Settings()
    wait(5)


def test_files_that_napari_reads_well_are_not_claimed(viewer):
    assert list(get_readers("work.scf")) == list(get_readers("WORK.SCF")) == ["napari-scf"]
    for name in "a.csv", "a.tif", "a.png", "a.zip", "a.json":
        assert "napari-scf" not in get_readers(name)


def test_a_review_is_saved_and_goes_on_where_it_stopped(viewer, tmp_path):
    user = Reviewing(open_dock(viewer, GAPS_DOCK))
    user.dock.workspace.settings = SETTINGS
    mask = viewer.add_labels(broken_lines(), **GEOMETRY)
    bridges = [across(row + 1 / 3, p) for row, p in zip(ROWS, (0.7, 0.95, 0.65), strict=True)]
    user.given(bridges, name="Mine", **GEOMETRY)
    for key in "NRA":
        user.key(key)
    closed, corner = user.applied().data, mask.data_to_world((9, 5))
    viewer.layers.save(tmp_path / "one.scf")
    saved = scf.load(tmp_path / "one.scf")
    assert (saved.bridges, saved.verdicts) == (tuple(bridges), ("accepted", "open", "rejected"))

    start_afresh(viewer)
    drop(viewer, tmp_path / "one.scf")
    [dock] = viewer.window.dock_widgets.values()
    user, [layer] = Reviewing(dock), viewer.layers
    assert (layer.name, tuple(layer.scale), layer.units) == ("Mine", GEOMETRY["scale"], mask.units)
    np.testing.assert_allclose(layer.data_to_world((9, 5)), corner)
    assert dock.max_gap.value == 33.3 and dock.workspace.settings == replace(SETTINGS, spacing=(0.3, 0.6))
    viewer.layers.save(tmp_path / "two.scf")
    assert scf.load(tmp_path / "two.scf") == saved

    viewer.add_labels(broken_lines(), **GEOMETRY)
    np.testing.assert_array_equal(user.applied().data, closed)
    assert viewer.layers[-1] is layer
    user.tap(layer.data_to_world((120, 150)))
    user.key("R")
    assert user.verdicts == {40: "accepted", 120: "rejected", 200: "rejected"}
    user.leave()


@pytest.mark.parametrize("with_fields", [False, True])
def test_keypoints_come_back_editable_with_the_same_fields(user, viewer, tmp_path, with_fields):
    viewer.add_image(np.zeros((40, 64)), **GEOMETRY)
    workspace = user.dock.workspace
    workspace.settings = SETTINGS
    keypoints = user.dock.keypoints.add(ENDS, user.dock.keypoints.placement())
    user.until(lambda: "Completion" in viewer.layers)
    field = viewer.layers["Completion"]
    save_layers(str(tmp_path / "one.scf"), list(viewer.layers) if with_fields else [keypoints])
    saved = scf.load(tmp_path / "one.scf")
    assert (saved.keypoints, saved.settings, saved.fields is not None) == (ENDS, SETTINGS, with_fields)

    start_afresh(viewer)
    drop(viewer, tmp_path / "one.scf")
    user = User(*viewer.window.dock_widgets.values())
    user.until(lambda: "Completion" in viewer.layers)
    np.testing.assert_array_equal(viewer.layers["Completion"].data, field.data)
    np.testing.assert_allclose(viewer.layers["Completion"].data_to_world((9, 5)), field.data_to_world((9, 5)))
    viewer.layers.save(tmp_path / "two.scf")
    again = scf.load(tmp_path / "two.scf")
    assert (again.keypoints, again.frames["keypoints"]) == (ENDS, saved.frames["keypoints"])

    user.drag(keypoints.data_to_world(ENDS.positions[0]), keypoints.data_to_world((30, 10)))
    np.testing.assert_allclose(viewer.layers["Keypoints"].data[0], (30, 10), atol=0.5)
    user.until(lambda: not np.array_equal(viewer.layers["Completion"].data, field.data))


def test_a_script_s_stack_passes_through_the_layers_unchanged(viewer, tmp_path):
    keypoints = StackKeypoints(ENDS.positions, ENDS.angles, planes=[1, 1])
    frame = Frame((2, 0.5, 0.5), (0, 1, 2), ("second", "micrometer", "micrometer"), "tyx")
    project = scf.Project(
        keypoints,
        SETTINGS,
        [across(20, 0.5, plane=(2,))],
        ["added"],
        SETTINGS.solve(keypoints, (3, 40, 64)),
        frames={"keypoints": replace(frame, name="Tips"), "bridges": replace(frame, name="Links")}
        | {"fields": replace(frame, plane=(0,))},
    )
    scf.save(tmp_path / "one.scf", project)
    layers = [Layer.create(*data) for data in read_layers(str(tmp_path / "one.scf"))]
    np.testing.assert_allclose(layers[0].data, project.fields.completion.sum(1))
    save_layers(str(tmp_path / "two.scf"), layers)
    assert scf.load(tmp_path / "two.scf") == project


def test_a_file_of_only_settings_sets_the_docks(user, viewer, tmp_path):
    scf.save(tmp_path / "one.scf", scf.Project(settings=SETTINGS))
    drop(viewer, tmp_path / "one.scf")
    assert user.dock.workspace.settings == SETTINGS and not viewer.layers


def test_a_truncated_file_is_named_as_such(viewer, tmp_path):
    scf.save(path := tmp_path / "one.scf", scf.Project(ENDS))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="truncated"):
        drop(viewer, path)


def test_layers_that_a_file_cannot_hold_are_refused_and_the_old_file_stays(user, viewer, tmp_path):
    (path := tmp_path / "one.scf").write_text("old")
    viewer.add_points([[1, 2]])
    with pytest.raises(RuntimeError, match="have none"):
        viewer.layers.save(path)
    for name in "First", "Second":
        user.dock.keypoints.add(ENDS, None, name=name)
    with pytest.raises(RuntimeError, match="First, Second"):
        viewer.layers.save(path)
    assert path.read_text() == "old"
