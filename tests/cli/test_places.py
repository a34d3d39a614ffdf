"""The command keeps places, units and names, and reads a folder of slices as a volume."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
from files.test_places import SEGMENTS, save_map, save_segments, segments_in

import napari_scf as scf


def summary():
    return pd.read_csv("out/close-gaps_summary.csv")


def test_a_map_is_measured_and_exported_on_the_map(run, mask):
    road = mask[:30] // 255
    road[:5] = road[:, :10] = 255
    save_map("roads.tif", road, nodata=255)
    run("close-gaps roads.tif -o out --export branches,regions")
    [row] = summary().itertuples()
    assert (row.unit, row.pieces_before, row.pieces_after) == ("meter", 2, 1)
    assert (row.length_after, row.length) == (pytest.approx(0.3 * 150, rel=0.05), pytest.approx(3.6, rel=0.3))
    with rasterio.open("roads.tif") as given:
        for name in "closed", "regions":
            with rasterio.open(f"out/roads_{name}.tif") as result:
                assert (result.crs, result.transform) == (given.crs, given.transform)
                np.testing.assert_array_equal(result.read_masks(), given.read_masks())
        [branch] = pd.read_csv("out/roads_branches.csv").itertuples()
        ends = sorted([(branch.first_x, branch.first_y), (branch.last_x, branch.last_y)])
        np.testing.assert_allclose(ends, [given.xy(15, 10), given.xy(15, 159)], atol=1)
    areas = pd.read_csv("out/roads_regions.csv")["area"]
    assert areas.sum() == pytest.approx(0.18 * 22 * 150, rel=0.02)


@pytest.mark.parametrize(
    ("option", "size", "unit"), [("", 1, "pixel"), ("--spacing 10 10", 10, "unnamed unit")]
)
def test_a_row_has_one_unit(run, mask, option, size, unit):
    iio.imwrite("one.png", mask[:30])
    run(f"close-gaps one.png -o out {option}")
    [row] = summary().itertuples()
    assert (row.unit, row.length_after) == (unit, pytest.approx(160 * size, rel=0.05))
    assert row.length == pytest.approx(12 * size, rel=0.3)


@pytest.mark.parametrize(
    ("option", "names"), [("", [0, 1, 2]), ("--class 0", [0, 1]), ("--class aorta", [0])]
)
def test_segments_stay_a_segmentation(run, option, names):
    save_segments(Path("heart.seg.nrrd"))
    run(f"close-gaps heart.seg.nrrd -o out --export fibres {option}")
    described = segments_in("out/heart_closed.seg.nrrd")[0]
    assert [one[0] for one in described] == [SEGMENTS[index][0] for index in names]
    assert not segments_in("out/heart_fibres.nrrd")[0]


@pytest.mark.parametrize("given", ["scan.1", "'scan.1/*.tif'"])
def test_a_folder_of_slices_is_one_volume(run, given):
    tube = np.zeros((12, 30, 70), np.uint8)
    tube[8:11, 14:17, :30] = tube[8:11, 14:17, 36:] = 255
    Path("scan.1").mkdir()
    for number, plane in enumerate(tube):
        tifffile.imwrite(f"scan.1/z{number}.tif", plane)
    run(f"close-gaps {given} --axes zyx -o out")
    assert summary()[["pieces_before", "pieces_after"]].values.tolist() == [[2, 1]]
    np.testing.assert_array_equal(tifffile.imread("out/scan.1_closed.ome.tif")[..., :28], tube[..., :28])
    run("close-gaps scan.1 --images scan.1 --axes zyx --review -o review")
    run("apply review -o final")
    assert pd.read_csv("final/apply_summary.csv")["pieces_after"].tolist() == [1]
    assert "folder of their own" in run("close-gaps 'scan.1/z1*' --axes zyx -o other", 2)


def test_a_saved_bridge_to_the_border_of_no_data_is_left_out(run, mask):
    road = mask[:30] // 255
    road[:, 140:150], road[:, 150:] = 0, 255
    save_map("roads.tif", road, nodata=255)
    bridges = [
        scf.Bridge(np.linspace((15, start), (15, stop), 9), stop - start, kind, 0.9, 3, (1, 1))
        for start, stop, kind in [(69.5, 81.5, "end-to-end"), (139.5, 149.5, "end-to-side")]
    ]
    scf.save("roads.scf", scf.Project(bridges=bridges, mask_path="roads.tif"))
    run("apply roads.scf -o out")
    assert tifffile.imread("out/roads_closed.tif")[15, [75, 145, 155]].tolist() == [1, 0, 255]


def test_skipped_files_are_named(run):
    Path("masks/c.bmp").touch()
    Path("masks/day2").mkdir()
    assert "Not read from masks: c.bmp, day2/." in run("close-gaps masks -o out")


def test_the_fields_of_a_map_lie_on_it(run):
    save_map("roads.tif", np.zeros((40, 64), np.uint8))
    Path("ends.csv").write_text("y,x,angle\n20,10,20\n20,54,160\n")
    run("solve roads.tif --keypoints ends.csv -o fields.tif")
    with rasterio.open("roads.tif") as given, rasterio.open("fields.tif") as made:
        assert (made.crs, made.transform, made.count) == (given.crs, given.transform, 3)
