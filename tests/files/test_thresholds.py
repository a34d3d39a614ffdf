"""The automatic threshold neither invents curves nor loses them."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from scipy.special import expit

from napari_scf.io import Raster, UnclearError, to_mask

RINGS = np.isin(np.hypot(*np.ogrid[-60:60, -60:60]) // 3, [8, 16])
lazily = pytest.mark.parametrize(
    "lazy", [np.asarray, lambda pixels: da.from_array(pixels, 70)], ids=["", "lazy"]
)


def micrograph(brightness=300, seed=0):
    noise = np.random.default_rng(seed).normal(1000, 4, RINGS.shape)
    return (brightness * ndimage.gaussian_filter(RINGS * 1.0, 0.7) + noise).astype(np.uint16)


def smooth_noise(shape, width):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), width)
    return noise / noise.std()


def assert_rings(mask):
    assert np.count_nonzero((np.asarray(mask) > 0) != RINGS) < 0.03 * RINGS.sum()


@pytest.mark.parametrize(("shape", "width"), [((200, 200), 1), ((200, 200), 4), ((30, 60, 60), 2)])
@pytest.mark.parametrize(
    "stored",
    [
        lambda noise: expit(noise / 2 - 6),
        lambda noise: expit(1.2 * noise - 7).astype(np.float32),
        lambda noise: (255 * expit(0.7 * noise - 4)).astype(np.uint8),
        lambda noise: noise - 6,
        lambda noise: (1000 + 20 * noise).astype(np.uint16),
    ],
    ids=["probabilities", "with a long tail", "in 8 bits", "logits", "an empty field of view"],
)
def test_noise_is_not_made_into_curves(shape, width, stored):
    with pytest.raises(UnclearError, match="only splits the noise"):
        to_mask(stored(smooth_noise(shape, width)))


@lazily
def test_a_dim_picture_is_not_taken_for_an_empty_probability_map(lazy):
    assert_rings(to_mask(lazy(micrograph() / 65535)).pixels)


@lazily
@pytest.mark.parametrize("dark", [False, True])
@pytest.mark.parametrize("values", [[65535], [65535, 30000, 9000, 5000], [1e12], [-1e6, 1e6]], ids=str)
@pytest.mark.parametrize("size", [1, 2])
def test_hot_and_dead_pixels_change_nothing_else(lazy, dark, values, size):
    image = micrograph(-300 if dark else 300).astype(np.result_type(np.uint16, *values))
    for number, value in enumerate(values):
        image[2 : 2 + size, 5 * number : 5 * number + size] = value
    assert_rings(to_mask(lazy(image), invert=dark).pixels)


def test_a_hot_pixel_in_every_slice():
    stack = np.stack([micrograph(seed=seed) for seed in range(20)])
    stack[:, 3, 3] = 65535
    assert_rings(to_mask(Raster.of(stack, axes="zyx")).pixels[9])


@pytest.mark.parametrize("noise", [0, 0.01])
def test_small_dots_are_not_hot_pixels(noise):
    dots = np.zeros(RINGS.shape)
    dots[60, 10::10] = 1
    dots = ndimage.gaussian_filter(dots, 1.2)
    dots = dots / dots.max() + np.random.default_rng(0).normal(0, noise, dots.shape)
    mask = to_mask(dots)
    assert 0.2 < mask.threshold < 0.5 and ndimage.label(mask.pixels)[1] == 11


@lazily
@pytest.mark.parametrize("axes", ["tyx", "cyx"])
def test_each_frame_and_channel_has_its_own_level(lazy, axes):
    images = [micrograph(brightness) for brightness in (3000, 300, 60)]
    mask = to_mask(Raster.of(lazy(np.stack(images)), axes=axes))
    assert mask.threshold == tuple(to_mask(image).threshold for image in images)
    for plane in mask.pixels:
        assert_rings(plane)


def test_a_frame_of_noise_is_left_empty_and_the_slices_of_a_volume_share_a_level():
    stack = np.stack([micrograph(), micrograph(0)])
    with pytest.warns(UserWarning, match="1 of its 2 images"):
        film = to_mask(Raster.of(stack, axes="tyx"))
    volume = to_mask(Raster.of(stack, axes="zyx"))
    for mask in film, volume:
        assert_rings(mask.pixels[0])
        assert not mask.pixels[1].any()
    assert np.isnan(film.threshold[1]) and 1100 < volume.threshold < 1200


def test_a_channel_of_labels_beside_a_grey_one_loses_none():
    labels = ndimage.label(RINGS)[0] ** 6
    for plane in to_mask(Raster.of(np.stack([labels, micrograph()]), axes="cyx")).pixels:
        assert_rings(plane)
