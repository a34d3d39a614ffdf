"""Saving, importing and exporting from the docks."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
import zarr
from qtpy.QtWidgets import QMessageBox
from typer.testing import CliRunner

import napari_scf as scf
from napari_scf.cli import app
from napari_scf.plugin.common.app import GAPS_DOCK, open_dock
from napari_scf.plugin.fields.keypoints import read_layer
from tests.plugin.gaps.scenes import ROWS, Reviewing, across, broken_lines

ENDS = scf.Keypoints([[20, 10], [20, 50]], [20, 160])


@pytest.fixture
def reviewing(viewer):
    user = Reviewing(open_dock(viewer, GAPS_DOCK))
    viewer.add_labels(broken_lines())
    user.given(map(across, ROWS, (0.7, 0.95, 0.2)))
    yield user
    user.leave()


def test_imported_keypoints_lie_on_the_image(user, use, tmp_path):
    user.viewer.add_image(np.zeros((40, 64)), scale=(0.5, 0.25), translate=(3, 4))
    (path := tmp_path / "tips.csv").write_text("X;Y;Angle\n10;8;20,5\n")
    (plain := tmp_path / "plain.csv").write_text("y,x,angle\n8,10,20.5\n")
    for kind, position in enumerate([(8, 10), (16, 40)]):
        use(user, "Import…", plain, kind)
        layer = user.viewer.layers.selection.active
        assert read_layer(layer) == scf.Keypoints([position], 20.5)
        assert (tuple(layer.scale), tuple(layer.translate)) == ((0.5, 0.25), (3, 4))
    path.write_text("y,x,angle\n8,ten,20\n")
    use(user, "Import…", path)
    assert "tips.csv" in user.reads and "line 2" in user.reads


def test_keypoints_and_fields_are_exported(user, use, tmp_path):
    use(user, "Fields as OME-TIFF…", tmp_path / "none")
    assert "no fields" in user.reads
    user.viewer.add_image(np.zeros((40, 64)), scale=(0.5, 0.5), units=("um", "um"))
    user.dock.keypoints.add(ENDS, user.dock.keypoints.placement())
    user.until(lambda: "Completion" in user.viewer.layers)
    use(user, "Keypoints as CSV…", tmp_path / "ends")
    assert pd.read_csv(tmp_path / "ends.csv")[["y", "x", "angle"]].values.tolist() == [
        [20, 10, 20],
        [20, 50, 160],
    ]
    shown = user.viewer.layers["Completion"].data
    use(user, "Fields as OME-TIFF…", tmp_path / "fields")
    with tifffile.TiffFile(tmp_path / "fields.ome.tif") as tiff:
        np.testing.assert_array_equal(tiff.asarray()[2], shown)
        assert 'PhysicalSizeX="0.5"' in tiff.ome_metadata
    use(user, "Fields as OME-Zarr…", tmp_path / "fields")
    np.testing.assert_array_equal(zarr.open(tmp_path / "fields.ome.zarr")["0"][2], shown)
    use(user, "The same, with the fields…", tmp_path / "work")
    np.testing.assert_array_equal(scf.load(tmp_path / "work.scf").fields.completion[0], shown)


def test_the_kept_bridges_are_exported_and_all_are_saved(reviewing, use, tmp_path):
    reviewing.key("N")
    reviewing.key("R")
    use(reviewing, "Kept bridges as CSV…", tmp_path / "bridges.csv")
    assert pd.read_csv(tmp_path / "bridges.csv")[["y0", "confidence"]].values.tolist() == [[120, 0.95]]
    use(reviewing, "Kept bridges as Fiji ROIs…", tmp_path / "RoiSet.zip")
    [roi] = roifile.roiread(tmp_path / "RoiSet.zip")
    np.testing.assert_allclose(roi.coordinates().mean(axis=0), (149.5, 120), atol=0.51)
    use(reviewing, "Keypoints, bridges and settings…", tmp_path / "work.scf")
    assert scf.load(tmp_path / "work.scf").verdicts == ("rejected", "open", "open")
    reviewing.given([across(40, 0.5)], name="Newer")
    use(reviewing, "Keypoints, bridges and settings…", tmp_path / "work.scf")
    assert "1 bridge and the settings (not Bridges" in reviewing.reads


def test_no_file_is_replaced_unasked_and_a_failed_write_is_explained(reviewing, use, tmp_path, monkeypatch):
    (path := tmp_path / "bridges.csv").write_text("old")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
    use(reviewing, "Kept bridges as CSV…", tmp_path / "bridges")
    assert path.read_text() == "old"
    use(reviewing, "Kept bridges as CSV…", path / "below a file.csv")
    assert "bridges.csv" in reviewing.reads and "Saved" not in reviewing.reads


def test_saved_settings_give_the_same_mask_in_the_command_and_load_again(viewer, use, tmp_path):
    user = Reviewing(open_dock(viewer, GAPS_DOCK))
    user.click("Try the sample")
    mask = viewer.layers["Vessels"]
    mask.scale = 1.5, 1
    user.unfold("More settings")
    user.type("Max gap (px)", "17.5")
    user.dock.confidence.value = 0.25
    use(user, "Save settings…", settings := tmp_path / "settings.json")
    closed = user.applied().data
    assert not np.array_equal(closed, scf.close_gaps(mask.data).mask)

    iio.imwrite(tmp_path / "mask.png", mask.data)
    arguments = [
        "close-gaps",
        tmp_path / "mask.png",
        "--settings",
        settings,
        "--out",
        tmp_path / "closed.png",
    ]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    np.testing.assert_array_equal(iio.imread(tmp_path / "closed.png"), closed)

    user.type("Max gap (px)", "60")
    user.dock.confidence.value = 0.9
    use(user, "Load settings…", settings)
    assert (user.dock.max_gap.value, user.dock.confidence.value) == (17.5, 0.25)
    np.testing.assert_array_equal(user.applied().data, closed)
