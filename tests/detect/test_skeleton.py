import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import euler_number

from napari_scf.skeleton.lines import skeletonize
from napari_scf.skeleton.thinning import thin


@pytest.mark.parametrize("grain", [0, 1.5, 5])
def test_thinning_keeps_pieces_and_holes_and_measures_radii(grain):
    mask = np.pad(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(150, 150)), grain) > 0, 1)
    skeleton, thin = skeletonize(mask), np.zeros_like(mask)
    thin[*skeleton.pixels.T] = True
    assert ndimage.label(thin, np.ones((3, 3)))[1] == ndimage.label(mask, np.ones((3, 3)))[1]
    assert euler_number(thin) == euler_number(mask)
    np.testing.assert_allclose(skeleton.radii, ndimage.distance_transform_edt(mask)[*skeleton.pixels.T])


def test_a_loop_is_one_branch_and_a_cross_is_four():
    loop, cross = np.zeros((2, 41, 41), bool)
    loop[5:36, [5, 35]] = loop[[5, 35], 5:36] = cross[20, 5:36] = cross[5:36, 20] = True
    assert len(skeletonize(loop).branches()) == 1
    assert sum(len(branch) > 10 for branch in skeletonize(cross).branches()) == 4


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("width", [2, 3, 4, 6])
def test_a_bar_of_any_width_keeps_its_length_and_its_middle(axis, width):
    bar = np.zeros((20, 20, 60), bool)
    bar[5 : 5 + width, 5 : 5 + width, 5:55] = True
    skeleton = skeletonize(np.moveaxis(bar, 2, axis))
    assert sorted(skeleton.degrees)[:3] == [1, 1, 2]
    assert len(skeleton) >= 50 - width - 1
    assert np.delete(np.median(skeleton.points, axis=0), axis) == pytest.approx(4.5 + width / 2, abs=0.2)


def test_thinning_keeps_the_topology_of_a_volume_and_measures_unequal_voxels():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 40, 40)), 2)
    mask = ndimage.binary_fill_holes(np.pad(noise > 0.02, 1))
    skeleton, lines = thin(mask, np.array([2.0, 1, 1]), np.array([2.0, -3, 1])), np.zeros_like(mask)
    lines[*skeleton.pixels.T] = True
    assert euler_number(lines, 3) == euler_number(mask, 3)
    np.testing.assert_allclose(
        skeleton.radii, ndimage.distance_transform_edt(mask, (2, 1, 1))[*skeleton.pixels.T], rtol=1e-6
    )
