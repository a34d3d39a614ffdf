"""NIfTI and NRRD files keep their voxels, spacing and orientation."""

import nibabel
import nrrd
import numpy as np
import pytest
from files.samples import copied
from scipy.spatial.transform import Rotation

import napari_scf as scf
from napari_scf.io import open_image, write_image

VOXELS = np.random.default_rng(0).integers(0, 9, (7, 6, 3), np.int16)  # (x, y, z)
RAS = np.eye(4)
RAS[:3] = np.c_[
    Rotation.from_euler("xz", [80, 30], degrees=True).as_matrix() * [-0.5, 0.25, 2], [10, -20, 30]
]
LPS = np.diag([-1, -1, 1, 1]) @ RAS


def save_nifti(path, voxels=VOXELS):
    image = nibabel.Nifti1Image(voxels, RAS)
    image.header.set_xyzt_units("mm", "sec")
    image.set_sform(RAS, "mni")
    image.to_filename(path)


def save_nrrd(path):
    place = {"space directions": LPS[:3, :3].T, "space origin": LPS[:3, 3], "space units": ["mm"] * 3}
    nrrd.write(str(path), VOXELS, {"space": "left-posterior-superior"} | place)


@pytest.mark.parametrize("target", ["b.nii", "b.nii.gz", "b.nrrd"])
@pytest.mark.parametrize(("source", "save"), [("a.nii.gz", save_nifti), ("a.nrrd", save_nrrd)])
def test_oblique_volumes(tmp_path, source, save, target):
    save(tmp_path / source)
    raster = copied(tmp_path / source, tmp_path / target)
    assert (raster.axes, raster.unit, raster.shape) == ("zyx", "millimeter", (3, 6, 7))
    assert raster.spacing == pytest.approx((2, 0.25, 0.5))
    if target == "b.nrrd":
        voxels, header = nrrd.read(str(tmp_path / target))
        assert (header["space"], header["space units"]) == ("left-posterior-superior", ["mm"] * 3)
        np.testing.assert_allclose(
            np.c_[header["space directions"].T, header["space origin"]], LPS[:3], atol=1e-5
        )
    else:
        image = nibabel.load(tmp_path / target)
        voxels = np.asarray(image.dataobj)
        np.testing.assert_allclose(image.affine, RAS, atol=1e-5)
        assert image.header.get_xyzt_units()[0] == "mm"
        assert image.header["sform_code"] == (4 if save is save_nifti else 2)
    np.testing.assert_array_equal(voxels, VOXELS, strict=True)


@pytest.mark.parametrize(("voxels", "axes"), [(VOXELS[..., :1], "yx"), (np.stack([VOXELS] * 2, -1), "tzyx")])
def test_one_slice_and_a_series(tmp_path, voxels, axes):
    save_nifti(tmp_path / "a.nii", voxels)
    raster = copied(tmp_path / "a.nii", tmp_path / "b.nii")
    assert (raster.axes, raster.spacing[-2:]) == (axes, pytest.approx((0.25, 0.5)))
    np.testing.assert_array_equal(nibabel.load(tmp_path / "b.nii").dataobj, voxels)
    np.testing.assert_allclose(nibabel.load(tmp_path / "b.nii").affine, RAS, atol=1e-5)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd"])
@pytest.mark.parametrize("axes", ["yx", "zyx", "tyx", "zcyx"])
def test_a_microscopes_stack(tmp_path, name, axes):
    pixels = np.arange(2 * 3 * 6 * 7, dtype=np.uint8).reshape(2, 3, 6, 7)[(0,) * (4 - len(axes))]
    sizes = [{"z": 900, "y": 200, "x": 300}.get(axis, 1) for axis in axes]
    write_image(tmp_path / name, pixels, scf.Frame(sizes, (), ["nm"] * len(axes), axes))
    raster = open_image(tmp_path / name)
    assert raster.letters == axes.replace("zc", "cz")
    np.testing.assert_array_equal(raster.pixels, pixels.swapaxes(0, 1) if "c" in axes else pixels)
    nanometres = np.multiply(raster.spacing, {"micrometer": 1e3, "millimeter": 1e6}[raster.unit])
    assert nanometres == pytest.approx([size for size in sizes if size > 1])


def test_an_nrrd_that_names_no_axes(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS)
    assert open_image(tmp_path / "a.nrrd").letters == "?yx"
    nrrd.write(str(tmp_path / "a.nrrd"), VOXELS, {"spacings": [1, 2, 3]})
    assert open_image(tmp_path / "a.nrrd").spacing == (3, 2, 1)


@pytest.mark.parametrize(
    ("name", "save"), [("a.nii", save_nifti), ("a.nii.gz", save_nifti), ("a.nrrd", save_nrrd)]
)
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, save):
    save(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-40])
    with pytest.raises(ValueError, match=f"{name}: It is damaged"):
        open_image(tmp_path / name)
