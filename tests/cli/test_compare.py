"""Regions of interest and true masks, as the command reads them."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from napari_scf.io import Raster
from napari_scf.io.regions import read_region


@pytest.fixture
def whole(mask):
    return np.broadcast_to(mask[:, :1], mask.shape)


def box(kind, top, left, bottom, right):
    return ImagejRoi(roitype=kind, top=top, left=left, bottom=bottom, right=right, name=kind.name)


@pytest.mark.parametrize("name", ["left.png", "left.roi"])
def test_only_the_region_is_measured_and_exported(run, name):
    iio.imwrite("left.png", np.tile(np.uint8(255) * (np.arange(160) < 50), (60, 1)))
    box(ROI_TYPE.RECT, 0, 0, 60, 50).tofile("left.roi")
    run(f"close-gaps masks/a.png --within {name} --spacing 2 2 --export branches -o out")
    [row] = pd.read_csv("out/close-gaps_summary.csv").itertuples()
    assert (row.area, row.coverage_after, row.pieces_before, row.tips_after) == (100 * 120, 0.1, 2, 0)
    assert row.length_density_after == pytest.approx(2 / 120, rel=0.02)
    assert pd.read_csv("out/a_branches.csv")["length"].tolist() == pytest.approx([99, 99], abs=0.5)


def test_the_areas_of_a_set_of_rois_are_joined(tmp_path):
    triangle = ImagejRoi.frompoints([[50, 10], [90, 10], [50, 50]], name="triangle")
    roiwrite(
        tmp_path / "set.zip", [box(ROI_TYPE.OVAL, 10, -10, 30, 30), triangle, box(ROI_TYPE.LINE, 0, 0, 9, 9)]
    )
    y, x = np.indices((40, 100)) + 0.5
    expected = (np.hypot((y - 20) / 10, (x - 10) / 20) < 1) | ((y > 10) & (x > 50) & (x + y < 100))
    region = read_region(tmp_path / "set.zip", Raster.of(np.zeros((5, 40, 100)), axes="zyx"))
    np.testing.assert_array_equal(region, [expected] * 5)


def test_a_bad_region_is_named_before_anything_is_written(run):
    iio.imwrite("blank.png", np.zeros((60, 160), np.uint8))
    iio.imwrite("small.png", np.full((9, 9), 255, np.uint8))
    box(ROI_TYPE.LINE, 0, 0, 9, 9).tofile("line.roi")
    for name, message in ("blank.png", "is empty"), ("small.png", "shape (9, 9)"), ("line.roi", "no area"):
        assert message in " ".join(run(f"close-gaps masks/a.png --within {name} -o out", code=1).split())
    assert not list(Path("out").glob("a_*"))


def test_results_are_scored_against_the_truths_of_their_masks_even_dark_ones(run, mask, whole):
    for folder in "truth", "results":
        Path(folder).mkdir()
    iio.imwrite("truth/a.png", whole)
    tifffile.imwrite("truth/b.tif", 255 - mask)
    iio.imwrite("results/a_closed.png", mask)
    iio.imwrite("results/b_closed.png", whole)
    assert "recall 0.88" in run("compare results --truth truth -o out")
    a, b = pd.read_csv("out/compare_summary.csv").itertuples()
    gaps = 13 + 31 - 4 * 2  # between the last pixels, less the tolerance at each end
    assert (a.missed, a.invented, b.missed, b.invented) == pytest.approx((gaps, 0, 0, gaps), abs=1.5)
    assert (a.pieces, a.pieces_truth, a.precision, b.recall) == (4, 2, 1, 1)
    assert pd.read_csv("out/b_closed_comparison.csv", index_col=0).loc["tips"].tolist() == [4, 8]


def test_a_series_is_pooled_and_a_truth_of_another_shape_is_refused(run, mask, whole):
    tifffile.imwrite("film.tif", np.stack([mask, whole]), imagej=True, metadata={"axes": "TYX"})
    tifffile.imwrite("true.tif", np.stack([whole, whole]), imagej=True, metadata={"axes": "TYX"})
    run("compare film.tif --truth true.tif --tolerance 0.5 -o score.csv")
    numbers = pd.read_csv("score.csv", index_col=0)["measured"]
    assert numbers["recall"] == pytest.approx(1 - 42 / (4 * 159), abs=0.003)
    assert "The truth has shape" in run("compare masks/a.png --truth true.tif -o out", code=1)
