"""What is painted by hand, in the mask under review or in the result."""

import imageio.v3 as iio
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import napari_scf as scf
from napari_scf import io
from napari_scf.cli import app
from tests.plugin.gaps.scenes import ROWS, broken_lines


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 0, result.output


def paint(layer, box, label):
    where = np.zeros(layer.data.shape, bool)
    where[box] = True
    layer.data_setitem(np.nonzero(where), label)


def with_palette(path, pixels):
    picture = Image.fromarray(pixels)
    picture.putpalette([0, 0, 0, 200, 0, 0])
    picture.save(path)


@pytest.mark.parametrize("write", [iio.imwrite, with_palette])
def test_apply_gives_what_the_dock_showed_of_an_edited_mask(user, use, tmp_path, write):
    for name in "ab":
        write(tmp_path / f"{name}.png", broken_lines())
    run("close-gaps", tmp_path, "-o", tmp_path / "out", "--review")
    use(user, "Review a folder…", tmp_path / "out")
    user.tap((40, 150))
    user.key("A")
    mask = user.viewer.layers["a mask"]
    paint(mask, np.s_[30:50, 150:], 0)  # one side of the accepted bridge
    paint(mask, np.s_[190:210, 50:62], 0)  # a new gap
    edited = mask.data.copy()
    user.click("▶")  # before the new search has even begun
    assert user.dock.file.text().startswith("2 of 2")

    user.click("◀")
    np.testing.assert_array_equal(user.viewer.layers["a mask"].data, edited)
    shown = user.applied().data
    assert shown[ROWS, 150].tolist() == [0, 1, 1] and shown[200].all()
    user.click("▶")
    run("apply", tmp_path / "out", "-o", tmp_path / "final")
    np.testing.assert_array_equal(io.to_mask(io.open_image(tmp_path / "final/a_closed.png")).pixels, shown)
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), broken_lines())
    assert not scf.load(tmp_path / "out/b.scf").edits


def test_saved_work_brings_back_the_edits_and_the_pixel_size(user, tmp_path):
    path, microns = tmp_path / "a.ome.tif", scf.Frame((2, 2), units=["um", "um"])
    io.write_image(path, broken_lines(), microns)
    run("close-gaps", path, "-o", tmp_path / "out", "--review", "--spacing", 3)
    mask, bridges = user.viewer.open(tmp_path / "out/a.scf", plugin="napari-scf")
    user.settle()
    paint(mask, np.s_[:80], 0)
    user.settle()
    bridges.save(str(tmp_path / "work.scf"))
    user.leave()
    mask, _ = user.viewer.open(tmp_path / "work.scf", plugin="napari-scf")
    user.settle()
    np.testing.assert_array_equal(mask.data, broken_lines(ROWS[1:]))
    assert mask.scale.tolist() == [3, 3]


def test_a_mask_of_another_shape_is_refused_even_after_a_save(user, use, tmp_path):
    iio.imwrite(tmp_path / "a.png", broken_lines())
    run("close-gaps", tmp_path, "-o", tmp_path / "out", "--review")
    iio.imwrite(tmp_path / "a.png", np.pad(broken_lines(), (0, 9)))
    use(user, "Review a folder…", tmp_path / "out")
    user.click("Apply")
    assert "do not fit" in user.reads
    user.click("▶")
    assert scf.load(tmp_path / "out/a.scf").mask_shape == broken_lines().shape


def test_a_review_of_all_channels_is_left_as_it_is_with_a_reason(user, use, tmp_path):
    io.write_image(
        tmp_path / "a.tif", np.stack([broken_lines()] * 2), scf.Frame((1, 1, 1), axis_labels="cyx")
    )
    run("close-gaps", tmp_path, "-o", tmp_path / "out", "--review")
    before = scf.load(tmp_path / "out/a.scf")
    use(user, "Review a folder…", tmp_path / "out")
    assert "with --class" in user.reads
    user.click("▶")
    after = scf.load(tmp_path / "out/a.scf")
    assert (after.bridges, after.mask_shape) == (before.bridges, before.mask_shape)
    run("apply", tmp_path / "out", "-o", tmp_path / "final")


def test_the_numbers_and_exports_follow_painting_in_the_result(reviewing, use, tmp_path):
    closed = reviewing.applied()
    reviewing.click("Label fibres")
    fibres = reviewing.viewer.layers["Mask fibres"]
    paint(closed, np.s_[:, 50:60], 0)
    reviewing.settle()
    assert reviewing.numbers["Pieces"] == [6, 6] and "Out of date" not in reviewing.dock.numbers.text()
    assert (closed.name, fibres.name) == ("Mask closed", "Mask fibres (out of date)")
    use(reviewing, "Repaired mask…", tmp_path / "mask.tif")
    np.testing.assert_array_equal(io.open_image(tmp_path / "mask.tif").pixels, closed.data)
    closed.undo()
    reviewing.settle()
    assert reviewing.numbers["Pieces"] == [6, 3]


@pytest.mark.parametrize(("value", "word"), [(0, "empty"), (1, "full")])
def test_a_blank_mask_is_not_called_whole(user, value, word):
    user.viewer.add_labels(np.full((60, 60), value))
    user.click("Find bridges")
    assert user.reads == f"Found no gap to bridge. The mask is {word}."
