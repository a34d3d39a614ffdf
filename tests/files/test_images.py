import json
from dataclasses import replace

import dask.array as da
import imageio.v3 as iio
import numpy as np
import ome_types
import pytest
import tifffile
import zarr
from files import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import napari_scf as scf
from napari_scf.io import images, ome_zarr, open_image, write_image

MICRONS = scf.Frame((0.5, 0.25), (10, 20), ("micrometer",) * 2)
PIXELS = np.random.default_rng(0).integers(0, 255, (3, 40, 50), np.uint8)


def read_image(path):
    raster = open_image(path)
    return raster.pixels, raster.frame


def channels(fields, axis=0):
    return np.stack([fields.source, fields.sink, fields.completion], axis)


def test_tifffile_reads_fields(tmp_path):
    fields = samples.small_fields()
    scf.write_fields(tmp_path / "a.ome.tif", fields, MICRONS)
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        assert tiff.series[0].axes == "CAYX"
        np.testing.assert_array_equal(tiff.asarray(), channels(fields))
        image = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
    pixels = image["Pixels"]
    assert (pixels["PhysicalSizeY"], pixels["PhysicalSizeX"], pixels["PhysicalSizeXUnit"]) == (
        0.5,
        0.25,
        "µm",
    )
    assert [channel["Name"] for channel in pixels["Channel"]] == ["source", "sink", "completion"]
    assert json.loads(image["Description"])["tau"] == 40


def test_zarr_reads_fields(tmp_path):
    fields = samples.small_fields()
    scf.write_fields(tmp_path / "a.ome.zarr", fields, replace(MICRONS, origin=(2, 4)))
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="r")
    np.testing.assert_array_equal(group["0"], channels(fields))
    (image,) = group.attrs["ome"]["multiscales"]
    assert [axis["name"] for axis in image["axes"]] == list(group["0"].metadata.dimension_names)
    assert group["0"].metadata.dimension_names == ("c", "theta", "y", "x")
    assert image["axes"][-1] == {"name": "x", "type": "space", "unit": "micrometer"}
    scale, shift = image["datasets"][0]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([1, 90, 0.5, 0.25], [0, 0, 11, 21])


@pytest.mark.parametrize(("label", "axes", "axis"), [("", "TCAYX", 1), ("z", "CZAYX", 0)])
def test_lazy_fields_of_a_stack(tmp_path, label, axes, axis):
    fields = samples.small_fields((2, 4, 1030, 7))
    lazy = replace(fields, source=da.from_array(fields.source, (1, 3, 500, 4)))
    scf.write_fields(tmp_path / "a.tif", lazy, scf.Frame((1, 1, 1), axis_labels=(label, "y", "x")))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.series[0].axes == axes
        np.testing.assert_array_equal(tiff.asarray(), channels(fields, axis))
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(
    arrays(
        st.sampled_from([bool, np.uint8, np.uint16, np.int32, np.int64, np.float32]),
        st.tuples(st.lists(st.integers(2, 3), max_size=3), st.integers(1, 9), st.integers(5, 9)).map(
            lambda sizes: (*sizes[0], *sizes[1:])
        ),
    ),
    st.sampled_from(["tif", "zarr"]),
    st.booleans(),
)
def test_images_round_trip(tmp_path_factory, pixels, suffix, lazy):
    path = tmp_path_factory.getbasetemp() / f"random.{suffix}"
    pixels = pixels >> 32 if pixels.dtype == np.int64 else pixels
    write_image(path, da.from_array(pixels, 4) if lazy else pixels, MICRONS)
    raster = open_image(path)
    read, frame = raster.restored(raster.pixels), raster.frame
    if suffix == "tif" and pixels.dtype in (bool, np.int64):  # OME and ImageJ lack these types.
        pixels = (pixels * 255 if pixels.dtype == bool else pixels).astype(read.dtype)
    np.testing.assert_array_equal(read, pixels, strict=True)
    assert (frame.scale[-2:], frame.units[-2:]) == (MICRONS.scale, MICRONS.units)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"compression": "lzw", "rowsperstrip": 7},
        {"tile": (16, 16)},
        {"tile": (2, 16, 16), "volumetric": True},
        {"planarconfig": "separate", "compression": "zlib", "rowsperstrip": 9},
    ],
    ids=str,
)
def test_large_tiffs_are_read_in_parts(tmp_path, monkeypatch, options):
    monkeypatch.setattr(images, "LARGEST_PLANE", 100)
    tifffile.imwrite(tmp_path / "a.tif", PIXELS * np.uint16(200), photometric="minisblack", **options)
    pixels, _ = read_image(tmp_path / "a.tif")
    assert isinstance(pixels, da.Array)
    np.testing.assert_array_equal(pixels[1:, 5:30, 17:], PIXELS[1:, 5:30, 17:] * np.uint16(200), strict=True)


def test_a_large_tiff_in_colour(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "LARGEST_PLANE", 100)
    tifffile.imwrite(tmp_path / "a.tif", PIXELS.transpose(1, 2, 0), tile=(16, 32), compression="zlib")
    raster = open_image(tmp_path / "a.tif")
    assert raster.rgb
    np.testing.assert_array_equal(raster.pixels[7, ::-3, 1], PIXELS[1, 7, ::-3])


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float16])
@pytest.mark.parametrize("unit", ["um", "micron", "µm"])
def test_ome_xml_is_valid(tmp_path, dtype, unit):
    turned = [[1, 0, 0, 0], [0, 0, -2, 0], [0, 3, 0, 0], [0, 0, 0, 1]]
    write_image(
        tmp_path / "a.ome.tif", PIXELS.astype(dtype), scf.Frame((4, 1, 1), (), [unit] * 3, "tyx", turned)
    )
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        ome_types.validate_xml(tiff.ome_metadata)
        pixels = ome_types.from_xml(tiff.ome_metadata).images[0].pixels
    assert (pixels.physical_size_y, pixels.physical_size_x, pixels.physical_size_x_unit.value) == (3, 2, "µm")
    assert (pixels.time_increment, pixels.type.value) == (None, "float" if dtype is np.float16 else "uint8")


def test_an_axis_of_length_is_the_depth_of_fields(tmp_path):
    fields = samples.small_fields((2, 1, 6, 7))
    scf.write_fields(tmp_path / "a.tif", fields, scf.Frame((4, 1, 1), units=["um"] * 3))
    assert open_image(tmp_path / "a.tif").spacing == (4, 1, 1)


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
def test_a_result_keeps_imagejs_calibration_and_inverted_lut(tmp_path, name):
    said = {"axes": "TZYX", "unit": "micron", "spacing": 3, "finterval": 5, "tunit": "min"}
    options = {"imagej": True, "resolution": (4, 2), "photometric": "miniswhite", "metadata": said}
    tifffile.imwrite(tmp_path / "a.tif", np.stack([PIXELS] * 2), **options)
    raster = open_image(tmp_path / "a.tif")
    write_image(tmp_path / name, raster.pixels, raster.stored, like=raster.header)
    assert open_image(tmp_path / name).frame == scf.Frame((5, 3, 0.5, 0.25), (), ["min", *["um"] * 3], "tzyx")
    with tifffile.TiffFile(tmp_path / name) as tiff:
        assert (tiff.is_imagej, tiff.is_ome) == (name == "b.tif", name != "b.tif")
        assert tiff.pages[0].colormap[:, [0, 255]].tolist() == [[65535, 0]] * 3


def test_imagej_calibration(tmp_path):
    metadata = {"axes": "ZYX", "unit": "micron", "spacing": 3}
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, imagej=True, resolution=(4, 2), metadata=metadata)
    assert read_image(tmp_path / "a.tif")[1] == scf.Frame(
        (3, 0.5, 0.25), (), ["micrometer"] * 3, ["z", "y", "x"]
    )


def test_ome_zarr_version_4(tmp_path):
    axes = [{"name": "time", "type": "time"}, *({"name": name, "unit": "nanometer"} for name in "yx")]
    level = {"path": "s0", "coordinateTransformations": [{"type": "scale", "scale": [1, 8, 4]}]}
    attributes = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": [level]}]}
    zarr.create_group(tmp_path / "a.zarr", zarr_format=2, attributes=attributes).create_array(
        "s0", data=PIXELS
    )
    pixels, frame = read_image(tmp_path / "a.zarr")
    zarr.create_group(tmp_path / "a.zarr/labels/cells", zarr_format=2, attributes=attributes).create_array(
        "s0", data=PIXELS
    )
    assert [open_image(path).header["labels"] for path in images.label_paths(tmp_path / "a.zarr")] == [True]
    np.testing.assert_array_equal(pixels, PIXELS)
    assert frame == scf.Frame((1, 8, 4), (), ["pixel", "nanometer", "nanometer"], ["t", "y", "x"])


def test_a_large_zarr_gets_coarser_levels(tmp_path, monkeypatch):
    monkeypatch.setattr(ome_zarr, "_SMALLEST_LEVEL", 20)
    write_image(tmp_path / "a.zarr", PIXELS[0], MICRONS)
    group = zarr.open_group(tmp_path / "a.zarr", mode="r")
    coarsest = group.attrs["ome"]["multiscales"][0]["datasets"][-1]
    np.testing.assert_array_equal(group[coarsest["path"]], PIXELS[0, ::4, ::4])
    assert coarsest["coordinateTransformations"][0]["scale"] == [2, 1]


@pytest.mark.parametrize("options", [{}, {"ome": True}, {"imagej": True}, {"metadata": None}], ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_that_is_cut_short_is_refused(tmp_path, options, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PIXELS, photometric="minisblack", compression=compression, **options)
    path.write_bytes(path.read_bytes()[:4700])
    with pytest.raises(ValueError, match="a.tif: It is damaged"):
        read_image(path)


def test_png_keeps_labels(tmp_path):
    write_image(tmp_path / "a.png", PIXELS[0] * np.uint16(250))
    np.testing.assert_array_equal(iio.imread(tmp_path / "a.png"), PIXELS[0] * np.uint16(250), strict=True)
    with pytest.raises(ValueError, match="PNG cannot hold int32"):
        write_image(tmp_path / "a.png", PIXELS[0].astype(np.int32))


def test_a_folder_that_is_not_a_zarr_is_not_replaced(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr" / "thesis.txt").write_text("mine")
    with pytest.raises(ValueError, match="is not a Zarr"):
        write_image(tmp_path / "a.zarr", PIXELS)
    assert (tmp_path / "a.zarr" / "thesis.txt").read_text() == "mine"
