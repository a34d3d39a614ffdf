"""From a grey image or a volume to numbers, with a review in between."""

from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import networkx as nx
import nibabel
import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage

import napari_scf as scf
from napari_scf.io import images, open_image, write_image

MICRONS = scf.Frame((0.5, 0.5), units=["um", "um"])


def row(folder="out", command="close-gaps"):
    return pd.read_csv(f"{folder}/{command}_summary.csv", keep_default_na=False).iloc[0]


@pytest.fixture
def tube():
    """It runs along z, with a gap of 10 slices."""
    tube = np.repeat([np.hypot(*np.ogrid[-12:12, -12:12]) <= 2.5], 60, axis=0).astype(np.uint8)
    tube[25:35] = 0
    return tube


def test_a_probability_map_gives_numbers_in_its_units(run, mask):
    chances = ndimage.gaussian_filter(mask / 255, 0.7).astype(np.float32)
    chances[30, 10] = 1
    write_image("a.ome.tif", chances, MICRONS)
    run("close-gaps a.ome.tif --specks 2 --export branches,swc,graphml,fibres -o out")
    found = row()
    assert 0.3 < found.threshold < 0.7
    assert (found.pieces_before, found.pieces_after, found.unit) == (4, 2, "micrometer")
    assert (found.length_before, found.length_after) == pytest.approx(
        (160 - 21, 160), abs=8
    )  # 1 px at each end
    assert pd.read_csv("out/a_branches.csv").length.sum() == pytest.approx(found.length_after, rel=1e-4)
    assert pd.read_csv("out/a_fibres.csv").length.tolist() == pytest.approx([80, 80], rel=0.04)
    assert np.unique(tifffile.imread("out/a_fibres.ome.tif")).tolist() == [0, 1, 2]
    nodes = np.loadtxt("out/a.swc")
    assert ((nodes[:, 6] == -1).sum(), set(nodes[:, 3].round(1))) == (2, {7.5, 22.5})
    assert nx.number_connected_components(nx.read_graphml("out/a.graphml")) == 2


def test_the_regions_of_each_frame(run, mask):
    write_image("a.tif", np.stack([mask, 0 * mask]), scf.Frame((1, 1, 1), axis_labels="tyx"))
    assert "is a series" in run("close-gaps a.tif --export swc -o out", code=1)
    run("close-gaps a.tif --export regions,fills -o out")
    table = pd.read_csv("out/a_regions.csv")
    assert table.plane.tolist() == [0, 0, 0, 1]
    assert table.area.tolist() == [14 * 160, 27 * 160, 13 * 160, 60 * 160]
    np.testing.assert_array_equal(tifffile.imread("out/a_fills.ome.tif")[0] == 0, mask > 0)


def test_a_stack_that_names_no_axes_is_not_guessed(run, tube):
    tifffile.imwrite("a.tif", tube, photometric="minisblack")
    assert "--axes zyx for a volume, or --axes tyx" in run("close-gaps a.tif -o out", code=1)
    run("close-gaps a.tif --axes zyx --spacing 2 1 1 --structure tree -o out")
    closed = open_image("out/a_closed.ome.tif")
    assert (closed.axes, closed.spacing, row().structure) == ("zyx", (2, 1, 1), "tree")
    assert closed.pixels[:, 12, 12].all()


def test_a_nifti_volume_is_closed_in_place(run, tube):
    affine = np.array([[0, -0.5, 0, 9], [0.5, 0, 0, -3], [0, 0, 1, 4], [0, 0, 0, 1]])
    nibabel.Nifti1Image(tube.T, affine).to_filename("a.nii.gz")
    run("close-gaps a.nii.gz --rois --overlay -o out")
    closed = nibabel.load("out/a_closed.nii.gz")
    np.testing.assert_array_equal(closed.affine, affine)
    np.testing.assert_array_equal(np.transpose(closed.dataobj), scf.close_gaps(tube, spacing=(2, 1, 1)).mask)
    (ends,) = pd.read_csv("out/a_bridges.csv")[["z0", "z1"]].values
    assert min(ends) < 25 and max(ends) > 34


def test_a_files_pixel_size_beats_that_of_the_settings_but_not_the_option(run, mask):
    write_image("a.tif", mask, MICRONS)
    scf.Settings(spacing=(2, 2)).write("s.json")
    assert "file's pixel size" in run("close-gaps a.tif masks/b.png -s s.json -o out")
    assert pd.read_csv("out/close-gaps_summary.csv").length_after.tolist() == pytest.approx(
        [160, 640], rel=0.04
    )
    run("close-gaps a.tif --spacing 3,3 -o out --overwrite")
    assert open_image("out/a_closed.ome.tif").spacing == (3, 3)


def test_a_large_file_is_checked_closed_and_measured_in_parts(run, mask, monkeypatch):
    monkeypatch.setattr(images, "LARGEST_PLANE", 100)
    tifffile.imwrite("a.tif", 255 - mask, compression="zlib")
    assert "Add --invert" in run("close-gaps a.tif -o out", code=1)
    run("close-gaps a.tif --invert --no-steer -o out")
    np.testing.assert_array_equal(tifffile.imread("out/a_closed.ome.tif"), scf.close_gaps(mask).mask)
    assert (row().pieces_before, row().pieces_after) == (4, 2)


def test_steered_settings_need_their_picture(run):
    scf.Settings(steered=True).write("s.json")
    assert "Give it as --images" in run("close-gaps masks -s s.json -o out", code=1)
    run("close-gaps masks -s s.json --no-steer -o out")


def test_the_overlay_shows_the_picture(run):
    iio.imwrite("photo.png", np.tile(np.arange(160, dtype=np.uint8), (60, 1)))
    run("close-gaps masks/a.png --images photo.png --overlay -o out")
    top = iio.imread("out/a_closed_overlay.png")[0, :, 0]
    assert np.corrcoef(top, np.arange(len(top)))[0, 1] > 0.99


def test_a_whole_mask_is_called_so(run, mask):
    iio.imwrite("a.png", mask[:, :50])
    assert "looks whole" in run("close-gaps a.png -o out")


@pytest.mark.parametrize(("value", "word"), [(0, "empty"), (255, "full")])
def test_a_blank_mask_is_not_called_whole(run, mask, value, word):
    iio.imwrite("a.png", np.full_like(mask, value))
    run("close-gaps a.png -o out")
    assert row().message == f"The mask is {word}."


def test_a_review_is_applied_to_its_mask(run, mask):
    run("close-gaps masks/a.png --review -o out")
    review = scf.load("out/a.scf")
    assert review.mask_path == Path("masks/a.png").resolve()
    verdicts = ["rejected" if bridge.curve[0, 0] < 30 else "open" for bridge in review.bridges]
    scf.save("out/a.scf", replace(review, verdicts=verdicts))
    assert "has verdicts" in run("close-gaps masks/a.png --review -o out --overwrite", code=1)

    run("apply out -o final --export rejected")
    closed = iio.imread("final/a_closed.png")
    np.testing.assert_array_equal(closed[:30], mask[:30])
    np.testing.assert_array_equal(closed[30:], iio.imread("out/a_closed.png")[30:])
    assert pd.read_csv("final/a_rejected.csv").verdict.tolist() == ["rejected"]
    assert (row("final", "apply").bridges, row("final", "apply").pieces_after) == (1, 3)

    iio.imwrite("masks/a.png", np.roll(mask, 9, axis=0))
    assert "do not fit" in run("apply out -o final --resume", code=1)
