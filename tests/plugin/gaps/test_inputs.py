"""Grey images, stacks and files as the input, and bridges that belong to one mask."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from qtpy.QtWidgets import QComboBox
from scipy import ndimage

import napari_scf as scf
from napari_scf import io
from napari_scf.plugin.common.app import open_path
from napari_scf.plugin.common.widgets import JobBar
from napari_scf.plugin.gaps import request
from tests.plugin.gaps.scenes import GAP, ROWS, SHAPE, broken_lines, whole_lines


def chances():
    """A network's output: the lines at 0.9, their gaps at 0.3, and one speck."""
    levels = 0.3 * whole_lines() + 0.6 * broken_lines()
    levels[80:82, 30:32] = 1
    return ndimage.gaussian_filter(levels, 0.5) + 0.05 * np.random.default_rng(0).random(SHAPE)


def mask_shown(user):
    return user.viewer.layers["Mask"].data > 0


def test_a_probability_map_gets_a_live_mask_and_steers_its_own_bridges(user):
    user.viewer.add_image(chances(), name="Chances")
    user.settle()
    level = float(user.dock.inputs.threshold.box.value)
    assert 0.25 < level < 0.7 and mask_shown(user)[ROWS, 50].all() and mask_shown(user)[80, 30]
    user.type("Threshold", "0.2")
    np.testing.assert_array_equal(mask_shown(user), chances() > 0.2)
    user.type("Threshold", "127")
    assert "leaves nothing" in user.reads and "Mask" not in user.viewer.layers
    user.type("Threshold", "0.5")
    user.type("Specks (px)", "4")
    np.testing.assert_array_equal(mask_shown(user), broken_lines())
    repair = scf.close_gaps(broken_lines(), chances())
    np.testing.assert_array_equal(user.applied().data, 255 * repair.mask)
    assert not user.dock.inputs.grey.header.isChecked()
    np.testing.assert_allclose(
        user.bridges.features["confidence"], [one.confidence for one in repair.bridges]
    )

    user.viewer.add_labels(broken_lines(), name="Labels")
    user.settle()
    assert (user.dock.workspace.settings.threshold, "Mask" in user.viewer.layers) == (None, False)
    user.choose("Input", "Chances")
    np.testing.assert_array_equal(mask_shown(user), broken_lines())


def test_ridges_find_dark_lines_on_uneven_light(user):
    user.viewer.add_image(np.linspace(0.3, 1, SHAPE[1]) - 0.2 * chances())
    user.settle()
    user.click("Find ridges, for a raw picture")
    found = mask_shown(user)
    assert found[ROWS, 20:130].all() and found[ROWS, 170:280].all() and found.mean() < 0.15


def test_the_threshold_of_ridges_is_a_live_certainty(user, monkeypatch):
    picture = 200 * chances() + np.random.default_rng(0).normal(0, 30, SHAPE)
    expected = scf.to_mask(picture, ridges=True, threshold=0.8).pixels > 0
    user.viewer.add_image(picture)
    user.settle()
    user.type("Threshold", "127")
    user.click("Find ridges, for a raw picture")
    assert float(user.dock.inputs.threshold.box.value) == 0.5
    usual = mask_shown(user)
    monkeypatch.delattr(request, "curve_certainty")  # The network must not run again.
    user.type("Threshold", "0.8")
    np.testing.assert_array_equal(mask_shown(user), expected)
    assert 0 < expected.sum() < usual.sum()


def test_a_last_axis_of_one_or_two_is_channels(user):
    user.viewer.add_image(broken_lines()[..., None])
    np.testing.assert_array_equal(user.applied().data, whole_lines()[..., None])
    assert user.viewer.dims.displayed == (0, 1)
    user.leave()
    user.viewer.add_image(np.dstack([1 - broken_lines(), broken_lines()]).astype(float))
    user.click("Find bridges")
    assert "2 channels" in user.reads
    user.type("Class", "1")
    user.tap((120, 150, 0))
    user.key("R")
    assert user.applied().data[ROWS, 150, 0].tolist() == [1, 0, 1]


def test_planes_are_those_that_a_rolled_viewer_shows(user, tmp_path):
    rows = [(40,), (), (), (120,), (200,)]
    film = np.dstack([broken_lines(some) for some in rows])
    user.viewer.add_labels(film)
    user.choose("Axes", "Separate planes (t, y, x)")
    user.viewer.dims.order = 2, 0, 1
    closed = np.dstack([whole_lines(some) for some in rows])
    np.testing.assert_array_equal(user.applied().data, closed)
    assert sorted(path[0, 2] for path in user.bridges.data) == [0, 3, 4]
    user.viewer.layers.save(tmp_path / "work.scf")
    user.leave()
    user.viewer.open(tmp_path / "work.scf", plugin="napari-scf")
    user.viewer.add_labels(film)
    np.testing.assert_array_equal(user.applied().data, closed)


@pytest.mark.parametrize(
    "opener", [open_path, lambda viewer, path: viewer.open(path)], ids=["gui", "dropped"]
)
def test_a_file_s_axes_pixel_size_and_palette_are_used(user, tmp_path, opener):
    film = np.stack([broken_lines(), whole_lines()])
    metadata = {"axes": "TYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "film.tif", film, imagej=True, resolution=(2, 2), metadata=metadata)
    opener(user.viewer, tmp_path / "film.tif")
    np.testing.assert_array_equal(user.applied().data, [whole_lines()] * 2)
    assert user.numbers["Length (µm)"][1] == pytest.approx(6 * 300 / 2, rel=0.03)
    assert user.dock.workspace.settings.spacing == (0.5, 0.5)
    user.leave()

    labels = broken_lines() * np.repeat([1, 2, 3], 80).astype(np.uint8)[:, None]
    picture = Image.fromarray(labels)
    picture.putpalette([0, 0, 0, 200, 0, 0, 0, 102, 0, 0, 0, 255])
    picture.save(tmp_path / "labels.png")
    opener(user.viewer, tmp_path / "labels.png")
    assert user.applied().data[ROWS, 150].tolist() == [1, 2, 3]
    assert user.dock.workspace.settings.spacing is None


def test_an_ome_zarr_opens_with_its_labels(user, tmp_path):
    frame = io.Frame((0.5, 0.25), units=("micrometer",) * 2)
    io.write_image(path := tmp_path / "cells.ome.zarr", chances(), frame)
    (path / "labels").mkdir()
    io.write_image(path / "labels" / "walls.zarr", broken_lines(), frame)
    open_path(user.viewer, path)
    assert [tuple(layer.scale) for layer in user.viewer.layers] == [(0.5, 0.25)] * 2
    np.testing.assert_array_equal(user.applied().data[ROWS, 150], 1)


def test_bridges_are_not_painted_into_the_next_mask(user):
    user.viewer.add_labels(broken_lines(), name="Mask")
    user.click("Find bridges")
    user.viewer.layers.remove("Mask")
    following = broken_lines()
    following[:, GAP[1] :] = 0  # The first bridges start from its curves too.
    user.viewer.add_labels(following, name="Mask")
    np.testing.assert_array_equal(user.applied().data, following)


def test_painting_takes_effect_and_outdates_the_result(user):
    mask = user.viewer.add_labels(broken_lines(), name="Mask")
    first = user.applied()
    user.tap((200, 150))
    user.key("A")
    assert first.name == "Mask closed"
    user.viewer.layers.selection.active = mask
    mask.mode, mask.brush_size = "erase", 9
    user.tap((40, 60))
    assert len(user.bridges.data) == 4
    assert first.name == "Mask closed (out of date)" and "Out of date" in user.dock.numbers.text()
    mask.undo()
    user.settle()
    assert len(user.bridges.data) == 3

    mask.data[190:, GAP[1] :] = 0  # as from the console, with no event
    second = user.applied()
    assert second.data[ROWS, 150].tolist() == [1, 1, 0] and "Left out 1 accepted bridge" in user.reads
    user.dock.confidence.value = 1
    user.settle()
    assert "(out of date)" in second.name


def test_the_structure_is_reported_and_can_be_chosen(user):
    ring = np.hypot(*np.indices(SHAPE) - 120.0)
    ring = (abs(ring - 80) < 1.6).astype(np.uint8)
    user.viewer.add_labels(ring)
    user.click("Find bridges")
    assert "looks whole" in user.reads and f"“{scf.close_gaps(ring).structure}”" in user.reads
    assert user.dock.max_gap.value is None and float(user.dock.max_gap.box.value) > 0
    ring = ring * (np.abs(np.arange(SHAPE[0]) - 40)[:, None] > 2)
    user.viewer.layers[0].data = ring
    box = user.control("Structure", QComboBox)
    for title, count in ("Regions", 1), ("Tree", 0):
        user.choose("Structure", next(text for text in map(box.itemText, range(5)) if title in text))
        assert len(user.bridges.data) == count


def test_a_raw_picture_is_pointed_to_find_ridges_once(user):
    user.viewer.add_image(200 - 100.0 * broken_lines() + np.random.default_rng(0).normal(0, 5, SHAPE))
    user.click("Find bridges")
    bars = user.dock.findChildren(JobBar)
    user.until(lambda: sum("tick “Find ridges”" in bar.text.text() for bar in bars) == 1)
    assert user.reads.count("tick “Find ridges”") == 2  # The mask and the search have both failed.
