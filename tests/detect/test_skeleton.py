import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import euler_number

from napari_scf.skeleton.thinning import skeletonize


@pytest.mark.parametrize("grain", [0, 1.5, 5])
def test_thinning_keeps_pieces_and_holes_and_measures_radii(grain):
    mask = np.pad(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(150, 150)), grain) > 0, 1)
    skeleton, thin = skeletonize(mask), np.zeros_like(mask)
    thin[*skeleton.pixels.T] = True
    assert ndimage.label(thin, np.ones((3, 3)))[1] == ndimage.label(mask, np.ones((3, 3)))[1]
    assert euler_number(thin) == euler_number(mask)
    np.testing.assert_allclose(skeleton.radii, ndimage.distance_transform_edt(mask)[thin])


def test_a_loop_is_one_branch_and_a_cross_is_four():
    loop, cross = np.zeros((2, 41, 41), bool)
    loop[5:36, [5, 35]] = loop[[5, 35], 5:36] = cross[20, 5:36] = cross[5:36, 20] = True
    assert len(skeletonize(loop).branches()) == 1
    assert sum(len(branch) > 10 for branch in skeletonize(cross).branches()) == 4
