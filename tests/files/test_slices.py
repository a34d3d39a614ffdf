"""A folder of slices is one stack."""

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile

from napari_scf.io import images, open_image

STACK = np.random.default_rng(0).integers(0, 255, (12, 20, 30), np.uint8)


def save(folder, names):
    for name, plane in zip(names, STACK, strict=False):
        iio.imwrite(folder / name, plane)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("pattern", ["z{}.png", "cell2_Z{:03}_c1.tif", "{0}_{0}7.png"])
def test_slices_are_in_the_order_of_their_numbers(tmp_path, monkeypatch, pattern, lazy):
    monkeypatch.setattr(images, "LARGEST_STACK", 100 if lazy else 10**6)
    save(tmp_path, map(pattern.format, range(12)))
    (tmp_path / "notes.txt").write_text("")
    raster = open_image(tmp_path, "zyx")
    assert (raster.axes, isinstance(raster.pixels, np.ndarray)) == ("zyx", not lazy)
    np.testing.assert_array_equal(raster.pixels, STACK)


def test_the_distance_between_slices_is_not_guessed(tmp_path):
    for number, plane in enumerate(STACK):
        tifffile.imwrite(
            tmp_path / f"{number}.tif", plane, imagej=True, resolution=(2, 2), metadata={"unit": "um"}
        )
    with pytest.raises(ValueError, match="distance between slices"):
        _ = open_image(tmp_path, "zyx").spacing


@pytest.mark.parametrize("names", [["z1.png", "z2.png", "preview.png"], ["z1c1.png", "z1c2.png", "z2c1.png"]])
def test_two_series_are_not_mixed(tmp_path, names):
    save(tmp_path, names)
    with pytest.raises(ValueError, match="does not follow"):
        open_image(tmp_path, "zyx")


def test_a_missing_an_odd_and_a_damaged_slice_are_named(tmp_path):
    save(tmp_path, ["z1.png", "z2.png", "z4.png"])
    with pytest.warns(UserWarning, match="missing after z2.png"):
        open_image(tmp_path)
    iio.imwrite(tmp_path / "z3.png", STACK[0, :9])
    with pytest.raises(ValueError, match=r"z3.png holds uint8 of shape \(9, 30\)"):
        open_image(tmp_path)
    (tmp_path / "z3.png").write_text("damaged")
    with pytest.raises(ValueError, match="z3.png: It is damaged"):
        open_image(tmp_path)
