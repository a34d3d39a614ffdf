"""Scans, maps and stacks are drawn in shape, and what is made of them keeps their place."""

import imageio.v3 as iio
import nibabel
import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import zarr
from files.test_places import OBLIQUE, save_map, save_segments, segments_in
from napari.layers import Image, Labels
from napari.plugins._npe2 import get_readers
from qtpy.QtWidgets import QFileDialog

import napari_scf as scf
from napari_scf.io import ome_zarr
from napari_scf.plugin.common import rasters
from napari_scf.plugin.common.app import GAPS_DOCK, PLUGIN, open_dock, open_path
from napari_scf.plugin.common.workspace import workspace_of
from tests.plugin.gaps.scenes import ROWS, TUBES, VOLUME, Reviewing, across, broken_lines, through, tubes
from tests.plugin.user import wait

TURNS = {
    "axial": np.eye(3),
    "sagittal": np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]]),
    "coronal": np.array([[-1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "oblique": OBLIQUE,
}


@pytest.fixture
def reviewing(viewer):
    user = Reviewing(open_dock(viewer, GAPS_DOCK))
    yield user
    user.leave()


def save_nifti(path, pixels, turn, first=(0, 0, 0)):
    affine = nibabel.affines.from_matvec(turn * [0.5, 0.5, 2], [60, 140, -120])
    affine[:, 3] = affine @ [*first, 1]
    nibabel.save(nibabel.Nifti1Image(pixels.T, affine), path)
    return affine


@pytest.mark.parametrize("turn", TURNS)
def test_every_slice_of_a_scan_is_drawn_and_a_part_lies_on_it(viewer, tmp_path, turn):
    picture = np.random.default_rng(0).integers(1, 999, VOLUME, np.int16)
    save_nifti(tmp_path / "scan.nii.gz", picture, TURNS[turn])
    save_nifti(tmp_path / "part.nii", tubes()[4:, 5:, 6:].astype(float), TURNS[turn], (6, 5, 4))
    assert PLUGIN in get_readers(str(tmp_path / "scan.nii.gz"))
    scan, part = viewer.open([tmp_path / "scan.nii.gz", tmp_path / "part.nii"], plugin=PLUGIN)
    assert (type(scan), type(part), str(scan.units[-1])) == (Image, Labels, "millimeter")
    assert viewer.dims.nsteps == VOLUME
    np.testing.assert_allclose(part.data_to_world((0, 0, 0)), scan.data_to_world((4, 5, 6)), atol=1e-3)
    if turn in ("sagittal", "coronal"):  # The rows run towards the head.
        assert scan.data_to_world((0, 9, 0))[1] < scan.data_to_world((0, 0, 0))[1]
    shown = []
    for step in range(VOLUME[0]):
        viewer.dims.set_current_step(0, step)
        shown.append(scan._slice.image.raw)
    assert np.array_equal(shown, picture) or np.array_equal(shown, picture[::-1])


def test_a_review_of_a_sagittal_scan_is_exported_in_its_world(reviewing, use, tmp_path):
    affine = save_nifti(path := tmp_path / "scan.nii.gz", tubes(), TURNS["sagittal"])
    frames, bridges = {"bridges": scf.open_image(path).frame}, [through(tube, 0.9) for tube in TUBES]
    scf.save(tmp_path / "a.scf", scf.Project(bridges=bridges, frames=frames, mask_path=path))
    mask, layer = reviewing.viewer.open(tmp_path / "a.scf", plugin=PLUGIN)
    reviewing.applied()
    np.testing.assert_allclose(layer.data_to_world((3, 4, 5)), mask.data_to_world((3, 4, 5)))
    use(reviewing, "Repaired mask…", tmp_path / "closed")
    np.testing.assert_allclose(nibabel.load(tmp_path / "closed.nii.gz").affine, affine, atol=1e-5)
    use(reviewing, "Branches as CSV…", tmp_path / "branches")
    lps = pd.read_csv(tmp_path / "branches.csv")[["first_x", "first_y", "first_z"]].to_numpy()
    starts = nibabel.affines.apply_affine(np.linalg.inv(affine), lps * [-1, -1, 1])[:, :0:-1]
    assert sorted(map(tuple, starts.round())) == sorted(TUBES)


def test_a_map_that_napari_opened_is_exported_beside_it(reviewing, tmp_path, monkeypatch):
    pixels = broken_lines()
    pixels[:9] = 255
    save_map(tmp_path / "roads.tif", pixels, nodata=255)
    reviewing.viewer.open(tmp_path / "roads.tif")
    reviewing.given([across(row, 0.9) for row in ROWS])
    reviewing.applied()
    assert reviewing.numbers["Pieces"] == [6, 3]
    assert reviewing.numbers["Length (m)"][1] == pytest.approx(3 * 300 * 0.3, rel=0.02)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda parent, title, offered, kind: (offered, kind))
    reviewing.dock._export("Repaired mask")
    reviewing.until((tmp_path / "roads_closed.tif").exists)
    with rasterio.open(tmp_path / "roads.tif") as given, rasterio.open(tmp_path / "roads_closed.tif") as made:
        assert (made.crs, made.transform) == (given.crs, given.transform)
        np.testing.assert_array_equal(made.read_masks(), given.read_masks())


@pytest.mark.parametrize("names", [["stack.tif", "plain.tif"], ["plain.tif", "stack.tif"]])
def test_a_z_stack_that_napari_opened_is_not_squashed(viewer, tmp_path, names):
    said = {"axes": "ZYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(tmp_path / "stack.tif", tubes(), imagej=True, resolution=(4, 4), metadata=said)
    tifffile.imwrite(tmp_path / "plain.tif", tubes())
    workspace_of(viewer)
    viewer.open([tmp_path / name for name in names])
    assert [tuple(layer.scale) for layer in viewer.layers] == [(2, 0.25, 0.25)] * 2
    assert [rasters.raster_of(viewer.layers[name]).unit for name in ("stack", "plain")] == [
        "micrometer",
        "pixel",
    ]


@pytest.mark.parametrize("names", [["a.scf", "a.png"], ["a.png", "a.scf"]])
def test_saved_keypoints_lie_on_their_image_wherever_it_is_drawn(viewer, tmp_path, names):
    iio.imwrite(tmp_path / "a.png", np.zeros((40, 64), np.uint8))
    frames = dict.fromkeys(["image", "keypoints"], scf.Frame((-2, -2), (30, 40)))
    scf.save(tmp_path / "a.scf", scf.Project(scf.Keypoints([[5, 6]], 0), shape=(40, 64), frames=frames))
    workspace_of(viewer)
    for name in names:
        viewer.open(tmp_path / name, plugin=PLUGIN if name == "a.scf" else "napari")
        wait(5)
    assert tuple(viewer.layers["Keypoints"].data_to_world((5, 6))) == (5, 6)


def test_segments_have_their_colours_and_one_is_chosen_by_name(reviewing, use, tmp_path):
    save_segments(tmp_path / "heart.seg.nrrd")
    [layer] = reviewing.viewer.open(tmp_path / "heart.seg.nrrd", plugin=PLUGIN)
    assert layer.features.values.tolist() == [[1, "Aorta"], [3, "Gefäß"], [4, "Stent"]]
    assert layer.get_color(4).tolist() == [0, 0, 1, 1]
    reviewing.click("Find bridges")
    assert "“Stent”" in reviewing.reads
    reviewing.type("Class", "stent")
    reviewing.applied()
    use(reviewing, "Repaired mask…", tmp_path / "closed")
    assert segments_in(tmp_path / "closed.seg.nrrd")[0] == [("Stent", 0, 1, "0 0 1")]


def test_a_large_zarr_opens_with_its_levels_and_its_labels(viewer, tmp_path, monkeypatch):
    monkeypatch.setattr(ome_zarr, "_SMALLEST_LEVEL", 200)
    monkeypatch.setattr(rasters, "LARGEST_SIDE", 200)
    frame, path = scf.Frame((2, 3), (10, 20), ["um"] * 2), tmp_path / "slide.ome.zarr"
    scf.write_image(path, np.random.default_rng(0).random((240, 300)), frame)
    zarr.create_group(path / "labels")
    scf.write_image(path / "labels/lines.zarr", broken_lines(), frame)
    image, labels = viewer.open(path, plugin=PLUGIN)
    assert (type(image), type(labels), image.level_shapes.tolist()) == (
        Image,
        Labels,
        [[240, 300], [120, 150]],
    )
    assert tuple(labels.data_to_world((1, 1))) == tuple(image.data_to_world((1, 1))) == (12, 23)


def test_the_gui_command_opens_a_scan_s_mask_in_the_gap_dock(viewer, tmp_path):
    scf.write_image(tmp_path / "a.nii", tubes(), scf.Frame((2, 1, 1), axis_labels="zyx"))
    open_path(viewer, tmp_path / "a.nii")
    [dock] = viewer.window.dock_widgets.values()
    assert dock.controller.choice.source.layer is viewer.layers["a"]
