"""One mask, in the forms that people keep it in."""

import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import napari_scf as scf
from napari_scf.io import Raster, UnclearError, open_image, to_mask, write_image

LINES = np.zeros((60, 90), bool)
LINES[14:17, 5:40] = LINES[14:17, 50:85] = LINES[30:55, 44:47] = True
SOFT = np.where(LINES, 0.9, 0.3 * ndimage.gaussian_filter(LINES * 1.0, 1))
LABELS = ndimage.label(LINES)[0].astype(np.uint8)


def paint(curve, background, dtype=np.uint8):
    return np.where(LINES[..., None], curve, background).astype(dtype)


def page():
    """Black on white, with transparent margins."""
    pixels = paint((0, 0, 0, 255), (255, 255, 255, 255))
    pixels[:2] = 0
    return pixels


FORMS = {
    "black on clear": (paint((0, 0, 0, 255), (0, 0, 0, 0)), {}),
    "black on clear, called dark": (paint((0, 0, 0, 255), (0, 0, 0, 0)), {"invert": True, "threshold": 127}),
    "black on clear white": (paint((0, 0, 0, 255), (255, 255, 255, 0)), {}),
    "page with clear margins": (page(), {"invert": True}),
    "opaque": (paint((255, 255, 255, 255), (0, 0, 0, 255)), {}),
    "red on white": (paint((255, 0, 0), (255, 255, 255)), {"invert": True}),
    "yellow on white": (paint((255, 255, 0), (255, 255, 255)), {"invert": True, "threshold": 127}),
    "blue on black": (paint((0, 0, 255), (0, 0, 0)), {"threshold": 127}),
    "pencil": ((250 - 200 * SOFT).astype(np.uint8), {"invert": True}),
    "two inks": (np.array([255, 0, 0, 70], np.uint8)[LABELS], {"invert": True}),
    "zeros between labels": (~LINES * (1 + np.arange(90) // 30), {"invert": True}),
    "dark bool": (~LINES, {"invert": True}),
    "probabilities": (SOFT.astype(np.float32), {}),
    "16 bits": ((60_000 * SOFT + 900).astype(np.uint16), {}),
    "logits": (20 * SOFT - 9, {}),
    "classes 1 and 2": (1 + LINES.astype(np.uint8), {}),
    "one of three classes": (np.where(LINES, 2, 1 + 2 * np.tri(60, 90, dtype=int)), {"mask_class": 2}),
    "softmax": (np.dstack([1 - SOFT, SOFT]), {"mask_class": 1}),
    "one-hot": (paint((0, 0, 1), (1, 0, 0)), {"mask_class": 2}),
    "one channel": (LINES[..., None], {}),
    "specks": (LINES | (np.arange(5400).reshape(60, 90) // 3 == 150), {"specks": 3}),
}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_mask(name, lazy):
    pixels, choices = FORMS[name]
    mask = to_mask(da.from_array(pixels, (32, 46, 4)[: pixels.ndim]) if lazy else pixels, **choices).pixels
    assert isinstance(mask, da.Array) == lazy
    np.testing.assert_array_equal(mask != 0, LINES)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("pixels", "choices", "setting"),
    [
        (~LINES, {}, "invert"),
        (255 - 200 * SOFT, {}, "invert"),
        (paint((255, 0, 0), (255, 255, 255)), {}, "invert"),
        (LINES, {"invert": True}, "invert"),
        (SOFT, {"threshold": 127}, "threshold"),
        (np.random.default_rng(0).normal(LINES * 1.0), {}, "threshold"),
        (SOFT + 1, {"threshold": 0.5}, "threshold"),
        (1 + LINES, {"threshold": 127}, "threshold"),
        (np.where(LINES, 2, 1 + 2 * np.tri(60, 90, dtype=int)), {}, "mask_class"),
        (LABELS, {"mask_class": 7}, "mask_class"),
        (SOFT, {"mask_class": 1}, "mask_class"),
        (np.dstack([1 - SOFT, SOFT]), {}, "mask_class"),
        (np.dstack([1 - SOFT, SOFT]), {"mask_class": 2}, "mask_class"),
        (paint((0, 0, 255), (255, 0, 0)), {}, "mask_class"),
        (paint((0, 0, 0, 1), (1, 0, 0, 0), float), {}, "mask_class"),
    ],
)
def test_what_is_unclear_names_the_setting_that_settles_it(pixels, choices, setting, lazy):
    with pytest.raises(UnclearError) as raised:
        to_mask(da.from_array(pixels) if lazy else pixels, **choices)
    assert raised.value.setting == setting


def test_labels_and_blank_images_pass():
    assert to_mask(LABELS).threshold is None
    np.testing.assert_array_equal(to_mask(LABELS).pixels, LABELS, strict=True)
    assert not to_mask(0 * SOFT, threshold=0.5).pixels.any()
    assert not to_mask(np.full((9, 9, 3), 255, np.uint8), invert=True).pixels.any()


def test_the_automatic_threshold_is_otsus():
    grey = np.random.default_rng(0).normal(60 + 100 * LINES, 18).clip(0, 255).astype(np.uint8)
    levels = np.arange(grey.min(), grey.max())
    spreads = [sum(side.size * side.var() for side in (grey[grey <= t], grey[grey > t])) for t in levels]
    assert to_mask(grey).threshold == levels[np.argmin(spreads)]


def test_the_soft_edges_of_a_wide_stroke_are_not_labels():
    stroke = ndimage.gaussian_filter(255.0 * (np.hypot(*np.ogrid[-100:100, -100:100]) // 30 == 2), 0.5)
    assert np.unique(to_mask(stroke.round().astype(np.uint8)).pixels).tolist() == [0, 255]


def test_specks_are_counted_in_the_volume_or_in_each_plane():
    column = np.zeros((6, 9, 9), bool)
    column[:, 4, 4] = True
    assert to_mask(Raster.of(column, axes="zyx"), specks=5).pixels.sum() == 6
    assert to_mask(Raster.of(column, axes="tyx"), specks=5).pixels.sum() == 0


def test_a_short_line_that_towers_above_the_noise_is_kept():
    noise = np.random.default_rng(0).normal(0, 0.02, LINES.shape)
    mask = to_mask(noise - 0.4 * ndimage.gaussian_filter(LINES * 1.0, 1), ridges=True)
    assert (mask.pixels[30:55, 45] > 0).mean() > 0.9


@pytest.mark.xfail(strict=True, reason="A line that stops 5 px from the border is drawn on to it.")
def test_ridges_under_uneven_light():
    noise = np.random.default_rng(0).normal(0, 0.02, LINES.shape)
    mask = to_mask(
        np.linspace(0, 0.6, 90) - 0.4 * ndimage.gaussian_filter(LINES * 1.0, 1) + noise, ridges=True
    )
    assert (mask.pixels[LINES] > 0).mean() > 0.95
    assert not mask.pixels[ndimage.distance_transform_edt(~LINES) > 3].any()


def indexed(path, indices, colours):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(np.ravel(colours).tolist())
    picture.save(path)
    return open_image(path)


@pytest.mark.parametrize("background", [0, 255])
def test_a_palette_keeps_its_labels_and_colours(tmp_path, background):
    colours = [[background] * 3, [128, 0, 0], [0, 0, 128], [0, 0, 129]]
    mask = to_mask(indexed(tmp_path / "a.png", LABELS, colours))
    write_image(tmp_path / "b.png", mask.pixels, like=mask.header)
    with Image.open(tmp_path / "b.png") as written:
        np.testing.assert_array_equal(written, LABELS)
        np.testing.assert_array_equal(written.convert("RGB"), np.array(colours)[LABELS])


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [1, 2, 0]])
def test_a_drawing_with_a_palette_in_any_order(tmp_path, order):
    colours = np.zeros((3, 3), int)
    colours[order] = [255, 255, 255], [0, 0, 0], [255, 0, 0]
    drawing = indexed(tmp_path / "a.png", np.array(order)[LABELS.clip(0, 2)], colours)
    np.testing.assert_array_equal(to_mask(drawing, invert=True).pixels != 0, LINES)


@pytest.mark.parametrize("layout", [{"planarconfig": "contig"}, {}], ids=str)
def test_classes_in_a_tiffs_last_axis(tmp_path, layout):
    tifffile.imwrite(tmp_path / "a.tif", paint((0, 255), (255, 0)), photometric="minisblack", **layout)
    mask = to_mask(open_image(tmp_path / "a.tif"), mask_class=1)
    write_image(tmp_path / "b.tif", mask.restored(mask.pixels), mask.stored)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif"), 255 * LINES)


@pytest.mark.parametrize(
    ("shape", "labels", "given", "arranged", "axes"),
    [
        ((30, 40), None, "zyx", (30, 40), "yx"),
        ((30, 40, 1), None, None, (30, 40), "yx"),
        ((1, 1, 30, 40), None, None, (30, 40), "yx"),
        ((1, 6, 30, 40), None, "zyx", (6, 30, 40), "zyx"),
        ((30, 40, 6), None, "yxz", (6, 30, 40), "zyx"),
        ((30, 40, 6), ["row", "col", "Time"], None, (6, 30, 40), "tyx"),
        ((5, 6, 2, 30, 40), "tzcyx", None, (5, 2, 6, 30, 40), "ttzyx"),
        ((6, 30, 40), "zyx", "tyx", (6, 30, 40), "tyx"),
        ((6, 2, 30, 40), "zcyx", "tyx", (2, 6, 30, 40), "ttyx"),
    ],
)
def test_axes(shape, labels, given, arranged, axes):
    pixels = np.arange(np.prod(shape)).reshape(shape)
    raster = Raster.of(pixels, labels and scf.Frame((1,) * len(shape), axis_labels=labels), axes=given)
    assert (raster.shape, raster.axes) == (arranged, axes)
    np.testing.assert_array_equal(raster.restored(raster.pixels), pixels, strict=True)


def test_units_say_what_an_axis_is_and_a_scale_does_not():
    stack = np.zeros((6, 30, 40))
    volume = Raster.of(stack, scf.Frame((2, 500, 250), units=["microns", "nm", "nm"]))
    assert (volume.axes, volume.spacing, volume.unit) == ("zyx", (2000, 500, 250), "nanometer")
    assert Raster.of(stack, scf.Frame((2, 1, 1), units=["sec", "um", "um"])).axes == "tyx"
    with pytest.raises(UnclearError, match="zyx for a volume.*tyx for planes"):
        Raster.of(stack, scf.Frame((2, 1, 1))).axes  # noqa: B018
    with pytest.raises(UnclearError, match="not the distance between slices"):
        Raster.of(stack, scf.Frame((1, 0.2, 0.2), (), ["pixel", "um", "um"], "zyx")).spacing  # noqa: B018
