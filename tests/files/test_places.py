"""Files keep their place and their unit, as SimpleITK, rasterio, MorphIO and ome-types read them."""

import json

import morphio
import networkx as nx
import nibabel
import nrrd
import numpy as np
import ome_types
import pandas as pd
import pytest
import rasterio
import SimpleITK as itk
import tifffile
import zarr
from files.samples import copied
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from scipy.spatial.transform import Rotation

import napari_scf as scf
from napari_scf.io import images, open_image, tiff, write_image

TUBE = np.zeros((9, 20, 60), np.uint8)
TUBE[3:6, 8:11, 5:55] = 1
OBLIQUE = Rotation.from_euler("xz", [80, 30], degrees=True).as_matrix()
NORTH_UP = Affine(0.3, 0, 500_000, 0, -0.6, 4_000_000)


def save_scan(path, pixels=TUBE):
    image, count = itk.GetImageFromArray(pixels), pixels.ndim
    image.SetSpacing([0.5, 0.4, 0.8][:count])
    image.SetOrigin([100, -200, 300][:count])
    image.SetDirection((OBLIQUE if count == 3 else np.array([[0.8, -0.6], [0.6, 0.8]])).ravel().tolist())
    itk.WriteImage(image, path)
    return image


def corners(path):
    """Where ITK puts three pixels of the first slice, as (x, y, z) in millimetres."""
    image = itk.ReadImage(path)
    indices = np.array([(0, 0, 0), (7, 0, 0), (0, 5, 0)])[:, : image.GetDimension()]
    points = np.array([image.TransformIndexToPhysicalPoint(index) for index in indices.tolist()])
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])


def save_map(path, pixels, transform=NORTH_UP, crs="EPSG:32633", **options):
    bands = pixels.reshape(-1, *pixels.shape[-2:])
    size = dict(zip(["count", "height", "width"], bands.shape, strict=True))
    with rasterio.open(
        path, "w", "GTiff", **size, dtype=bands.dtype, transform=transform, crs=crs, **options
    ) as file:
        file.write(bands)


def road(no_data=255, dtype=np.uint8):
    pixels = TUBE[4].astype(dtype)
    pixels[:3] = no_data
    return pixels


@pytest.mark.parametrize("target", ["b.nii.gz", "b.nrrd"])
@pytest.mark.parametrize("source", ["a.nii.gz", "a.nrrd"])
@pytest.mark.parametrize("pixels", [TUBE, TUBE[4], TUBE[4:5]], ids=["volume", "plane", "slice"])
def test_converting_a_scan_does_not_move_it(tmp_path, source, target, pixels):
    save_scan(tmp_path / source, pixels)
    assert copied(tmp_path / source, tmp_path / target).unit == "millimeter"
    np.testing.assert_allclose(corners(tmp_path / target), corners(tmp_path / source), atol=1e-4)


@pytest.mark.parametrize("target", ["b.nii", "b.nrrd"])
@pytest.mark.parametrize("unit", ["micron", "meter", "unknown", "no place"])
def test_nifti_in_any_unit_keeps_its_size(tmp_path, unit, target):
    image = nibabel.Nifti1Image(TUBE.T, None)
    image.header.set_zooms([2, 3, 4])
    if unit != "no place":
        image.set_qform(nibabel.affines.from_matvec(OBLIQUE * [2, 3, 4], [50, 60, 70]), "scanner")
        image.header.set_xyzt_units(unit)
    image.to_filename(tmp_path / "a.nii")
    copied(tmp_path / "a.nii", tmp_path / target)
    np.testing.assert_allclose(corners(tmp_path / target), corners(tmp_path / "a.nii"), rtol=1e-5)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_a_microscopes_stack_is_upright_in_itk(tmp_path, name):
    write_image(tmp_path / name, TUBE, scf.Frame((2, 0.5, 0.25), (30, 20, 10), ["um"] * 3, "zyx"))
    microns = [(10, 20, 30), (11.75, 20, 30), (10, 22.5, 30)]
    np.testing.assert_allclose(1000 * corners(tmp_path / name), microns, rtol=1e-6)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
def test_pixels_do_not_become_millimetres(tmp_path, name):
    write_image(tmp_path / name, TUBE, scf.Frame((1, 1, 1), axis_labels="zyx"))
    raster = open_image(tmp_path / name)
    assert (raster.frame.unit, raster.with_spacing((2, 1, 1)).frame.unit) == ("pixel", "unnamed unit")


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
@pytest.mark.parametrize("axes", ["tyx", "ytx", "yzx"])
def test_other_axes_do_not_move_a_scan(tmp_path, name, axes):
    save_scan(tmp_path / name)
    copied(tmp_path / name, result := tmp_path / f"b{name}", axes)
    np.testing.assert_array_equal(itk.GetArrayFromImage(itk.ReadImage(result)), TUBE)
    np.testing.assert_allclose(corners(result), corners(tmp_path / name), atol=1e-4)


def test_itk_reads_a_film_of_volumes(tmp_path):
    frame = scf.Frame((1, 2, 0.5, 0.25), (0, 30, 20, 10), ["s", "mm", "mm", "mm"], "tzyx")
    write_image(tmp_path / "a.nrrd", np.stack([TUBE] * 2), frame)
    np.testing.assert_allclose(corners(tmp_path / "a.nrrd"), [(10, 20, 30), (11.75, 20, 30), (10, 22.5, 30)])
    assert open_image(tmp_path / "a.nrrd").letters == "tzyx"


def test_a_format_with_no_direction_says_so(tmp_path):
    save_scan(tmp_path / "a.nrrd")
    with pytest.warns(UserWarning, match="cannot hold which way"):
        copied(tmp_path / "a.nrrd", tmp_path / "b.ome.tif")


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii"])
@pytest.mark.parametrize("pixels", [TUBE, TUBE[4:5]], ids=["volume", "slice"])
def test_a_network_lies_where_itk_has_its_mask(tmp_path, name, pixels):
    image = save_scan(tmp_path / name, pixels)
    raster = open_image(tmp_path / name)
    numbers = scf.measure(raster.pixels, raster.spacing)
    for suffix in "csv", "swc", "graphml":
        scf.write_measurements(tmp_path / f"a.{suffix}", numbers, raster.world_frame)
    table, graph = pd.read_csv(tmp_path / "a.csv"), nx.read_graphml(tmp_path / "a.graphml")
    assert {*table["unit"], graph.graph["unit"]} == {"millimeter"}
    assert "micrometer" in (tmp_path / "a.swc").read_text().splitlines()[0]
    swc = np.loadtxt(tmp_path / "a.swc")
    assert np.median(swc[:, 5]) == pytest.approx(700, abs=350)
    ends = table[[f"{end}_{axis}" for end in ("first", "last") for axis in "xyz"]].to_numpy().reshape(-1, 3)
    nodes = [[node[axis] for axis in "xyz"] for node in graph.nodes.values()]
    traced = morphio.Morphology(tmp_path / "a.swc", warning_handler=morphio.WarningHandlerCollector()).points
    for points in ends, nodes, traced / 1000:
        x, y, z = np.transpose(
            [image.TransformPhysicalPointToContinuousIndex(list(map(float, at))) for at in points]
        )
        np.testing.assert_allclose([x.min(), x.max()], [5, 54], atol=2)
        np.testing.assert_allclose(np.c_[y - 9, z - len(pixels) // 2], 0, atol=1.1)


def test_an_empty_network_is_written(tmp_path):
    numbers, frame = scf.measure(np.zeros((9, 9))), scf.Frame(units=["mm"] * 2)
    for suffix in "csv", "swc", "graphml":
        scf.write_measurements(tmp_path / f"a.{suffix}", numbers, frame)
    assert pd.read_csv(tmp_path / "a.csv").empty and not nx.read_graphml(tmp_path / "a.graphml")
    with pytest.raises(ValueError, match="measured with"):
        scf.write_measurements(tmp_path / "a.csv", numbers, scf.Frame((2, 2)))


@pytest.mark.parametrize(
    ("options", "unit"),
    [
        ({}, "meter"),
        ({"transform": Affine(0.24, 0.36, 500_000, 0.18, -0.48, 4_000_000)}, "meter"),
        ({"crs": "EPSG:2263"}, "foot"),
        ({"crs": "EPSG:2263", "geotiff_version": "1.1"}, "foot"),
        ({"crs": "EPSG:4326", "transform": Affine(1e-5 / 3, 0, 15, 0, -1e-5, 60)}, "degree"),
    ],
)
@pytest.mark.parametrize("pixel", ["Area", "Point"])
def test_a_map_and_its_bridges_keep_their_place(tmp_path, options, unit, pixel):
    save_map(tmp_path / "a.tif", road(), nodata=255, **options)
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.update_tags(AREA_OR_POINT=pixel)
    raster = copied(tmp_path / "a.tif", tmp_path / "b.tif")
    part = raster.cropped(np.s_[2:15, 7:40])
    write_image(tmp_path / "part.tif", part.pixels, part.stored, like=part.header)
    bridge = scf.Bridge(np.array([[9.0, 20], [9, 30]]), 10, "end-to-end", 0.9, 3, (1, 1))
    scf.write_bridges(tmp_path / "a.csv", [bridge], frame=raster.world_frame)
    [row] = pd.read_csv(tmp_path / "a.csv").itertuples()
    curve = [vertex.split() for vertex in row.world_curve.removeprefix("LINESTRING (")[:-1].split(",")]
    with rasterio.open(tmp_path / "a.tif") as given:
        for name, box, corner in ("b.tif", np.s_[:], (0, 0)), ("part.tif", np.s_[2:15, 7:40], (2, 7)):
            with rasterio.open(tmp_path / name) as result:
                assert (result.crs, result.nodata) == (given.crs, 255)
                assert result.xy(5, 6) == pytest.approx(given.xy(*np.add(corner, (5, 6))), rel=1e-13)
                np.testing.assert_array_equal(result.read(1), road()[box])
        np.testing.assert_allclose(np.array(curve, float), [given.xy(9, 20), given.xy(9, 30)], rtol=1e-11)
        assert (row.unit, row.world_length) == (unit, pytest.approx(10 * given.res[0]))


@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif"])
@pytest.mark.parametrize("bands", [1, 2])
def test_a_large_map_is_written_in_tiles(tmp_path, monkeypatch, name, bands):
    monkeypatch.setattr(images, "LARGEST_PLANE", 100)
    monkeypatch.setattr(tiff, "_LARGEST_STRIPPED", 100)
    monkeypatch.setattr(tiff, "_TILE", 16)
    save_map(tmp_path / "a.tif", pixels := np.stack([road()] * bands), nodata=255, interleave="band")
    copied(tmp_path / "a.tif", tmp_path / name)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / name), pixels.squeeze())
    with rasterio.open(tmp_path / name) as result:
        assert (result.transform, result.nodata, result.block_shapes[0]) == (NORTH_UP, 255, (16, 16))


def test_a_mask_band_marks_no_data(tmp_path):
    save_map(tmp_path / "a.tif", road(1))
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.write_mask(road() != 255)
    raster = copied(tmp_path / "a.tif", tmp_path / "b.tif")
    np.testing.assert_array_equal(raster.pixels, TUBE[4])
    with rasterio.open(tmp_path / "b.tif") as result:
        np.testing.assert_array_equal(result.read_masks(1) == 0, road() == 255)


def test_control_points_and_bands_are_kept(tmp_path):
    points = [GroundControlPoint(row, col, 5 + col, 9 - row) for row, col in [(0, 0), (0, 9), (9, 0)]]
    save_map(tmp_path / "a.tif", TUBE[2:4], None, gcps=points)
    copied(tmp_path / "a.tif", tmp_path / "b.tif")
    with rasterio.open(tmp_path / "b.tif") as result:
        assert [(one.row, one.col, one.x, one.y) for one in result.gcps[0]] == [
            (one.row, one.col, one.x, one.y) for one in points
        ]
        np.testing.assert_array_equal(result.read(), TUBE[2:4])


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("value", "dtype", "grey"),
    [
        (255, "u1", 0),
        (-1, "i2", 0),
        (255, "u1", 200),
        (np.nan, "f4", 1),
        (-9999, "f4", 1),
        (-3.4e38, "f4", 1),
    ],
)
def test_no_data_is_no_curve(tmp_path, monkeypatch, value, dtype, grey, lazy):
    monkeypatch.setattr(images, "LARGEST_PLANE", 100 if lazy else 10**6)
    pixels = TUBE[4] * 1.0
    if grey:
        pixels = grey * (0.8 * pixels + np.random.default_rng(0).uniform(0, 0.1, pixels.shape))
    pixels[:3] = value
    save_map(tmp_path / "a.tif", pixels.astype(dtype), nodata=value)
    mask = scf.to_mask(open_image(tmp_path / "a.tif"))
    np.testing.assert_array_equal(mask.pixels != 0, TUBE[4])
    np.testing.assert_array_equal(mask.hidden, road() == 255)
    write_image(tmp_path / "b.tif", mask.pixels, mask.stored, like=mask.header)
    with rasterio.open(tmp_path / "b.tif") as result:
        read = result.read(1, masked=True)
    np.testing.assert_array_equal(read.mask, road() == 255)
    np.testing.assert_array_equal(read.filled(0) != 0, TUBE[4])


@pytest.mark.parametrize("value", [0, 255])
def test_no_data_is_of_no_class(tmp_path, value):
    classes = np.where(road() == 255, value, 2 + TUBE[4]).astype(np.uint8)
    classes[:, 40:][classes[:, 40:] == 2] = 1
    save_map(tmp_path / "a.tif", classes, nodata=value)
    for wanted in 2, 3:
        mask = scf.to_mask(open_image(tmp_path / "a.tif"), mask_class=wanted, invert=False)
        np.testing.assert_array_equal(mask.pixels != 0, classes == wanted)
        np.testing.assert_array_equal(mask.hidden, classes == value)


@pytest.mark.parametrize("value", [0, 255])
def test_no_data_may_be_a_masks_background(tmp_path, value):
    pixels = np.where(TUBE[4], 1, value).astype(np.uint8)
    save_map(tmp_path / "a.tif", pixels, nodata=value)
    raster = copied(tmp_path / "a.tif", tmp_path / "b.tif")
    assert raster.hidden is None
    np.testing.assert_array_equal(raster.pixels, TUBE[4])
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif"), pixels)


@pytest.mark.parametrize("depths", [[30, 32, 34], [30, 28, 26], [30]])
def test_stage_positions_are_kept(tmp_path, depths):
    planes = [{"PositionX": 1.5, "PositionXUnit": "mm", "PositionY": -20, "PositionZ": z} for z in depths]
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    tifffile.imwrite(
        tmp_path / "a.ome.tif",
        TUBE[: len(depths)],
        photometric="minisblack",
        metadata={"axes": "ZYX", "Plane": planes, **sizes},
    )
    copied(tmp_path / "a.ome.tif", tmp_path / "b.ome.tif")
    with tifffile.TiffFile(tmp_path / "b.ome.tif") as file:
        ome_types.validate_xml(file.ome_metadata)
        planes = ome_types.from_xml(file.ome_metadata).images[0].pixels.planes
    places = [(one.position_x, one.position_y, one.position_z, one.position_x_unit.value) for one in planes]
    assert places == [(pytest.approx(1500), -20, z, "µm") for z in depths]


def test_imagejs_origin_is_kept_and_its_results_are_measured_from_it(tmp_path):
    said = {"axes": "ZYX", "unit": "um", "spacing": 2, "xorigin": 10, "yorigin": -4.5, "zorigin": 1}
    tifffile.imwrite(tmp_path / "a.tif", TUBE, imagej=True, resolution=(2, 2), metadata=said)
    raster = copied(tmp_path / "a.tif", tmp_path / "b.tif")
    assert raster.frame.translate == (-2, 2.25, -5)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert [file.imagej_metadata[f"{axis}origin"] for axis in "xyz"] == [10, -4.5, 1]
    (tmp_path / "lines.csv").write_text(" ,X,Y,Angle,Length\n1,1,5.25,30,4\n")
    assert scf.read_keypoints(tmp_path / "lines.csv", image=raster).positions.tolist() == [[6, 12]]


SEGMENTS = [("Aorta", 0, 1, "1 0 0"), ("Gefäß", 0, 3, "0 1 0"), ("Stent", 1, 1, "0 0 1")]


def save_segments(path):
    """Two layers as Slicer saves them, in which the stent overlaps the aorta."""
    layers = np.stack([TUBE + 3 * np.roll(TUBE, 6, axis=1), np.roll(TUBE, 1, axis=1)], axis=-1)
    fields = {
        "space": "left-posterior-superior",
        "kinds": ["list", *["domain"] * 3],
        "space directions": np.r_[np.full((1, 3), np.nan), np.eye(3)],
    }
    nrrd.write(str(path), layers, fields, index_order="C")
    text = "".join(
        f"\nSegment{index}_{key}:={said}"
        for index, segment in enumerate(SEGMENTS)
        for key, said in zip(["Name", "Layer", "LabelValue", "Color"], segment, strict=True)
    )
    path.write_bytes(path.read_bytes().replace(b"\n\n", f"{text}\n\n".encode(), 1))
    return layers


def segments_in(path):
    image, keys = itk.ReadImage(path), ["Name", "Layer", "LabelValue", "Color"]
    count = sum(key.endswith("_Name") for key in image.GetMetaDataKeys())
    fields = [[image.GetMetaData(f"Segment{index}_{key}") for key in keys] for index in range(count)]
    described = [(name, int(layer), int(value), colour) for name, layer, value, colour in fields]
    return described, itk.GetArrayFromImage(image)


@pytest.mark.parametrize(("wanted", "index"), [(None, None), (1, 2), ("stent", 2), ("Gefäß", 1)])
def test_segments_keep_their_names_and_one_can_be_chosen(tmp_path, wanted, index):
    layers, expected = save_segments(tmp_path / "a.seg.nrrd"), SEGMENTS
    mask = scf.to_mask(open_image(tmp_path / "a.seg.nrrd"), mask_class=wanted)
    write_image(tmp_path / "b.seg.nrrd", mask.restored(mask.pixels), mask.stored, like=mask.header)
    if wanted:
        name, layer, value, colour = SEGMENTS[index]
        layers, expected = (layers[..., layer] == value) * value, [(name, 0, value, colour)]
    described, voxels = segments_in(tmp_path / "b.seg.nrrd")
    assert described == expected
    np.testing.assert_array_equal(voxels, layers)


def test_a_missing_segment_is_answered_with_their_list(tmp_path):
    save_segments(tmp_path / "a.seg.nrrd")
    with pytest.raises(ValueError, match="“Aorta”, “Gefäß”, “Stent”"):
        scf.to_mask(open_image(tmp_path / "a.seg.nrrd"), mask_class=2)


def test_zarr_labels_stay_labels(tmp_path):
    from yaozarrs import v05

    write_image(tmp_path / "a.zarr", TUBE, scf.Frame((2, 1, 1), (5, 6, 7), ["um"] * 3, "zyx"))
    group = zarr.open_group(tmp_path / "a.zarr", mode="r+")
    kept = {
        "colors": [{"label-value": 1, "rgba": [9, 8, 7, 255]}],
        "properties": [{"label-value": 1, "name": "axon"}],
    }
    group.attrs["ome"] = group.attrs["ome"] | {"image-label": kept | {"source": {"image": "../../"}}}
    copied(tmp_path / "a.zarr", tmp_path / "b.zarr")
    written = json.loads((tmp_path / "b.zarr/zarr.json").read_text())["attributes"]["ome"]
    v05.LabelImage.model_validate(written)
    assert (written["image-label"], written["multiscales"]) == (kept, group.attrs["ome"]["multiscales"])
