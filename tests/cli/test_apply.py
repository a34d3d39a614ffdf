"""A review meets its mask again, which may have changed."""

import shutil
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import napari_scf as scf
from napari_scf.io import Raster, open_image, write_image
from napari_scf.io.edits import Edits

VERSION_2 = Path(__file__).parents[1] / "files/data/version-2.scf"
ROWS = np.arange(15, 300, 30)


def row():
    return pd.read_csv("final/apply_summary.csv", keep_default_na=False).iloc[0]


@pytest.fixture
def lines(run):
    """Ten broken lines in a.png, and in a.scf a bridge for each, from the least confident to the most."""
    lines = np.zeros((300, 100), np.uint8)
    lines[ROWS] = 255
    lines[:, 45:55] = 0
    iio.imwrite("a.png", lines)
    bridges = [
        scf.Bridge(np.linspace((y, 44), (y, 55), 6), 11, "end-to-end", y / 300, 1, (255, 255)) for y in ROWS
    ]
    settings = scf.Settings(min_confidence=0.3)
    scf.save("a.scf", scf.Project(None, settings, bridges, mask_path="a.png", mask_shape=lines.shape))
    return lines


def test_the_summary_has_the_verdicts_and_the_confidence(run, lines):
    verdicts = ["accepted", "added", *["open"] * 5, *["rejected"] * 3]
    scf.save("a.scf", replace(scf.load("a.scf"), verdicts=verdicts))
    run("apply a.scf -o final --min-confidence 0.5")
    columns = ["bridges", "open", "accepted", "rejected", "added", "min_confidence"]
    assert row()[columns].tolist() == [4, 5, 1, 3, 1, 0.5]


def test_a_mask_of_another_shape_is_refused(run, lines):
    iio.imwrite("a.png", np.pad(lines, (0, 1)))
    assert "had shape (300, 100)" in run("apply a.scf -o final", code=1)


def test_a_bridge_whose_curve_was_erased_from_the_file_is_left_out(run, lines):
    lines[-30:, 50:] = 0
    iio.imwrite("a.png", lines)
    assert "left out: 1" in run("apply a.scf -o final --export rejected")
    assert (iio.imread("final/a_closed.png")[ROWS, 50] > 0).tolist() == [False] * 3 + [True] * 6 + [False]
    assert (row().bridges, row().adrift, len(pd.read_csv("final/a_rejected.csv"))) == (6, 1, 4)


def test_edits_come_first_however_many_bridges_they_cut_off(run, lines):
    edited = lines.copy()
    edited[150:], edited[5, 5:30] = 0, 7
    scf.save("a.scf", replace(scf.load("a.scf"), edits=Edits.between(Raster.of(lines), edited)))
    run("apply a.scf -o final")
    edited[ROWS[3:5]] = 255
    np.testing.assert_array_equal(iio.imread("final/a_closed.png"), edited)
    np.testing.assert_array_equal(iio.imread("a.png"), lines)
    assert (row().edited_pixels, row().pieces_before) == (5 * 90 + 25, 11)
    assert "has verdicts or edits" in run("close-gaps a.png --review -o . --overwrite", code=1)


@pytest.mark.parametrize(
    ("before", "option", "after", "used"),
    [
        (None, "", 0.5, 0.5),
        (None, "--spacing 3", None, 3),
        (None, "--spacing 3", 0.5, 0.5),
        (2, "", 0.5, 0.5),
        (2, "--spacing 3", 2, 3),
        (2, "--spacing 1", 2, 1),
    ],
)
def test_the_newest_pixel_size_is_used(run, mask, before, option, after, used):
    def write(size):
        write_image("a.ome.tif", mask, size and scf.Frame((size, size), units=["um", "um"]))

    write(before)
    run(f"close-gaps a.ome.tif --review -o out {option}")
    write(after)
    run("apply out -o final")
    assert open_image("final/a_closed.ome.tif").spacing == (used, used)


def test_a_review_of_version_2_is_applied_checked_and_takes_a_later_calibration(run, mask):
    """It is of `mask`, as a.ome.tif with no pixel size. The upper bridge is rejected."""
    shutil.copy(VERSION_2, "a.scf")
    write_image("a.ome.tif", np.pad(mask, (0, 1)))
    assert "had shape (60, 160)" in run("apply a.scf -o final", code=1)
    write_image("a.ome.tif", mask, scf.Frame((0.5, 0.5), units=["um", "um"]))
    run("apply a.scf -o final")
    closed = open_image("final/a_closed.ome.tif")
    assert (closed.spacing, closed.pixels[15, 76], closed.pixels[45, 76]) == ((0.5, 0.5), 0, 255)


def test_a_bleaching_film_is_cut_again_frame_by_frame(run, mask):
    film = [100 + share * ndimage.gaussian_filter(mask * 1.0, 0.7) for share in (1, 0.2)]
    write_image("a.tif", np.array(film, np.uint16), scf.Frame((1, 1, 1), axis_labels="tyx"))
    run("close-gaps a.tif --review -o out")
    run("apply out -o final")
    closed = open_image("final/a_closed.ome.tif").pixels
    np.testing.assert_array_equal(closed, open_image("out/a_closed.ome.tif").pixels)
    assert closed[:, 15].all() and " to " in row().threshold


def test_the_loops_of_a_tree_are_cut_once_that_is_accepted(run):
    ring = np.abs(np.hypot(*np.indices((80, 80)) - 40) - 25) < 2
    iio.imwrite("ring.png", 255 * ring.astype(np.uint8))
    run("close-gaps ring.png -o first --structure tree --review")
    [review] = Path("first").glob("*.scf")
    project = scf.load(review)
    assert scf.measure(iio.imread("first/ring_closed.png")).loops == 1
    verdicts = ["accepted" if bridge.kind == "cut" else "rejected" for bridge in project.bridges]
    scf.save(review, replace(project, verdicts=verdicts))
    run(f"apply {review} -o final")
    assert row()[["bridges", "accepted", "loops_before", "loops_after", "pieces_after"]].tolist() == [
        0,
        1,
        1,
        0,
        1,
    ]
    np.testing.assert_array_equal(iio.imread("ring.png") > 0, ring)
