import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
import zarr

import napari_scf as scf
from napari_scf.io import open_image, write_image

ENDS = scf.Keypoints([[16, 5], [16, 27]], [20, 160])


@pytest.mark.parametrize("command", ["", "gui", "solve", "detect", "close-gaps", "apply", "reproduce"])
def test_help_has_examples(run, command):
    assert f"napari-scf {command}" in run(f"{command} --help").split("Examples:")[1]


def test_needs_neither_napari_nor_qt(run):
    script = """
import sys
sys.modules.update(dict.fromkeys(["napari", "qtpy", "PyQt6", "PySide6", "magicgui"]))
from napari_scf.cli import app
app()
"""
    subprocess.run(
        [sys.executable, "-c", script, "close-gaps", "masks", "-o", "out", "--overlay"], check=True
    )
    assert iio.imread("out/a_closed.png")[14:17].all()


def test_close_gaps_gives_the_librarys_result(run, mask):
    Path("photos").mkdir()
    photo = np.dstack([255 - mask] * 3)
    photo[14:17] = 0
    iio.imwrite("photos/a.jpg", photo)
    scf.Settings(max_gap=20, min_confidence=0.9).write("s.json")
    output = run("close-gaps masks --images photos -s s.json --min-confidence 0.1 --rois -o out", code=1)
    assert "b.png failed: The folder of --images must have one file of the same name" in output
    expected = scf.close_gaps(mask, iio.imread("photos/a.jpg"), 20, min_confidence=0.1)
    np.testing.assert_array_equal(iio.imread("out/a_closed.png"), expected.mask)
    assert expected.bridges
    for roi, bridge in zip(roifile.roiread("out/a_bridges.zip"), expected.bridges, strict=True):
        assert f"confidence: {bridge.confidence}" in roi.props


@pytest.mark.parametrize("suffix", ["tif", "zarr"])
def test_a_stack_keeps_its_calibration(run, mask, suffix):
    stack, frame = np.stack([mask, mask[::-1]]), scf.Frame((3, 1, 2), (), ["micrometer"] * 3, ["z", "y", "x"])
    write_image(f"s.ome.{suffix}", stack, frame)
    run(f"close-gaps s.ome.{suffix} --axes tyx -o out --overlay")
    closed = open_image(f"out/s_closed.ome.{suffix}")
    np.testing.assert_array_equal(closed.pixels, scf.close_gaps(stack, axes="tyx", spacing=(1, 2)).mask)
    assert closed.frame == frame


def test_masks_as_drawing_programs_save_them(run, mask):
    iio.imwrite("lossy.jpg", mask)
    iio.imwrite("ink.png", 255 - mask)
    iio.imwrite("red.png", np.dstack([mask, 0 * mask, 0 * mask, mask]))
    assert "Add --invert" in run("close-gaps ink.png -o out", code=1)
    for arguments in "lossy.jpg", "lossy.jpg --threshold 127", "ink.png --invert", "red.png":
        run(f"close-gaps {arguments} -o closed.png --overwrite")
        np.testing.assert_array_equal(iio.imread("closed.png") > 0, scf.close_gaps(mask).mask > 0)


def test_channels_of_an_ome_zarr_image_are_colours(run, mask):
    photo = np.stack([mask, mask, mask // 2])
    write_image("photo.zarr", photo[None, :, None])
    run("close-gaps masks/a.png --image photo.zarr -o closed.tif")
    expected = scf.close_gaps(mask, np.moveaxis(photo, 0, -1))
    np.testing.assert_array_equal(tifffile.imread("closed.tif"), expected.mask)


def test_the_overlay_marks_the_bridges(run):
    run("close-gaps masks/a.png -o out --overlay")
    picture = iio.imread("out/a_closed_overlay.png").astype(int)
    zoom = len(picture) // 60
    coloured = np.ptp(picture[zoom // 2 :: zoom, zoom // 2 :: zoom], axis=2) > 0
    assert coloured[15, 71:81].all()
    assert not coloured[15, :65].any()


def test_detect_then_solve_is_solve(run, mask):
    settings = scf.Settings(kind="mask", tau=30, orientations=8, guided=True)
    settings.write("s.json")
    run("detect masks -s s.json -o ends --overlay")
    assert scf.read_keypoints("ends/a_keypoints.csv") == scf.detect_keypoints(mask, "mask")
    run("solve masks --keypoints ends -s s.json --volumes -o given")
    run("solve masks -s s.json --volumes -o found --overlay")
    expected = scf.solve(settings.detect(mask), mask.shape, tau=30, orientations=8, guide=mask)
    for folder in "given", "found":
        np.testing.assert_array_equal(tifffile.imread(f"{folder}/a_fields.ome.tif")[2], expected.completion)


def test_solve_completes_a_picture_by_default(run):
    figure = scf.stimuli.kanizsa().image
    iio.imwrite("figure.png", (255 * figure).astype(np.uint8))
    run("solve figure.png --kind inducers -o out --overlay")
    expected = scf.complete(iio.imread("figure.png"), "inducers")
    assert len(pd.read_csv("out/figure_curves.csv")) == len(expected.curves) > 0
    np.testing.assert_array_equal(
        tifffile.imread("out/figure_fields.ome.tif")[2], expected.fields.completion[0]
    )


def test_solve_takes_fijis_lines_on_a_hyperstack(run):
    tifffile.imwrite("a.tif", np.zeros((2, 3, 32, 40), np.uint8), imagej=True, metadata={"axes": "TZYX"})
    line = roifile.ImagejRoi(
        roitype=roifile.ROI_TYPE.LINE, x1=5, y1=16, x2=9, y2=16, z_position=2, t_position=1
    )
    line.tofile("a.roi")
    run("solve a.tif --keypoints a.roi -o b.tif")
    assert np.argwhere(tifffile.imread("b.tif")[:, 0].any(axis=(2, 3))).tolist() == [[0, 1]]


def test_solve_a_table_or_a_project(run):
    expected = scf.solve(ENDS, (32, 40), tau=15, volumes=False).completion[0]
    scf.write_keypoints("ends.csv", ENDS)
    scf.save("work.scf", scf.Project(ENDS, scf.Settings(tau=15), shape=(32, 40)))
    assert "--shape" in run("solve ends.csv -o a.tif", code=1)
    run("solve ends.csv --shape 32x40 --tau 15 -o a.tif --overlay")
    run("solve work.scf -o b.zarr")
    np.testing.assert_array_equal(tifffile.imread("a.tif")[2], expected)
    np.testing.assert_array_equal(zarr.open_array("b.zarr/0")[2], expected)


def test_axes_of_length_one_are_not_a_stack(run, mask):
    write_image("slide.zarr", mask[None, None, None])
    scf.write_keypoints("ends.csv", ENDS)
    run("solve slide.zarr --keypoints ends.csv -o out")
    expected = scf.solve(ENDS, mask.shape, volumes=False).source[0]
    np.testing.assert_array_equal(zarr.open_array("out/slide_fields.ome.zarr/0")[0], expected)


def test_a_barrier_stops_paths(run):
    wall = np.zeros((32, 40), np.uint8)
    wall[:, 15:18] = 255
    iio.imwrite("wall.png", wall)
    scf.write_keypoints("ends.csv", ENDS[0])
    run("solve ends.csv --shape 32,40 --barrier wall.png -o a.tif")
    source = tifffile.imread("a.tif")[0]
    assert source[:, 20:].sum() < 1e-6 * source[:, :15].sum()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can lack a screen.")
def test_gui_says_so_if_there_is_no_screen(run, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "needs a screen" in run("gui", 2)


def test_gui_and_reproduce_hand_over(run, monkeypatch):
    calls = []
    monkeypatch.setattr("napari_scf.plugin.common.app.launch", calls.append)
    monkeypatch.setattr("napari_scf.reproduce.reproduce", lambda out, progress: [out / "index.md"])
    run("gui masks/a.png")
    assert calls == [[Path("masks/a.png")]]
    assert str(Path("figures/index.md")) in run("reproduce")


def test_solve_completes_behind_what_is_hidden(run):
    rows, cols = np.indices((90, 90))
    disc, hidden = np.hypot(rows - 45, cols - 45) < 30, abs(cols - 45) < 8
    scf.write_image("disc.png", np.uint8(200 * (disc & ~hidden)))
    scf.write_image("bar.png", np.uint8(255 * hidden))
    run("solve disc.png --hidden bar.png --tau 30 -o out.tif")
    expected = scf.complete(disc, hidden=hidden, tau=30)
    assert [curve.kind for curve in expected.curves[:2]] == ["hidden"] * 2
    np.testing.assert_allclose(
        tifffile.imread("out.tif")[2].squeeze(), expected.fields.completion[0], atol=1e-3
    )
