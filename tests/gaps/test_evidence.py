"""The networks and their grid: symmetry, resampling, raw pictures, and pixels with no data."""

import dask.array as da
import numpy as np
import pytest
from gaps.strokes import arc, broken_line, line, stroke
from scipy import ndimage
from skimage.transform import downscale_local_mean

import napari_scf as scf
from benchmarks.gaps import generated
from napari_scf.evidence.channels import INPUTS, ORIENTATIONS
from napari_scf.evidence.grid import Grid
from napari_scf.evidence.network import FOLDER, CurveEvidence
from napari_scf.evidence.pictures import Picture
from napari_scf.gaps import count_pieces

CURVES = arc(60), line(-90 - 30j, 85 + 40j)


def photograph(width, noise=0.1, zoom=1):
    """The curves under uneven light, and their mask."""
    truth = ndimage.zoom(stroke(*CURVES, width=width), zoom, order=0)
    light = np.linspace(0, 2, len(truth))
    grain = np.random.default_rng(0).normal(0, noise, truth.shape)
    return ndimage.gaussian_filter(truth * 1.0, 0.7) + light + grain, truth


@pytest.mark.parametrize("shape", [(32, 48), (16, 24, 16)])
def test_flipping_a_networks_input_flips_its_output(shape):
    inputs = np.random.default_rng(0).random((len(INPUTS), *shape), np.float32)
    seen = CurveEvidence.of(inputs)
    for axis in range(len(shape)):
        flipped = CurveEvidence.of(np.flip(inputs, axis + 1).copy())
        np.testing.assert_allclose(np.flip(flipped.centre, axis), seen.centre, atol=2e-3)
        np.testing.assert_allclose(np.flip(flipped.body, axis), seen.body, atol=2e-3)


@pytest.mark.parametrize("step", range(ORIENTATIONS))
def test_a_line_is_seen_in_its_own_orientation(step):
    picture = Picture.of(stroke(line(-80, 80), turn=np.pi * step / ORIENTATIONS) * 1.0, np.ones(2))
    window = picture.grid.window(picture.grid.whole)
    row, col = (np.rint(picture.grid.cells(np.array([100, 100]))).astype(int) - window[0]) // 2
    assert picture.see(window).orientations[:, row, col].argmax() == step


def test_the_networks_are_small_and_say_how_they_were_made():
    import onnxruntime

    files = sorted(FOLDER.glob("*.onnx"))
    assert sum(file.stat().st_size for file in files) < 10e6
    notes = [onnxruntime.InferenceSession(file).get_modelmeta().custom_metadata_map for file in files]
    assert [file.stem for file in files] == ["contours", "curves-2d", "curves-3d"]
    assert [note["command"].split()[2:4] for note in notes] == [
        ["fitting.networks", name] for name in ("contours", "curves-2d", "3")
    ]
    assert all(" from step 0" in note["commits"] for note in notes)


def test_the_grid_averages_fine_pixels_and_interpolates_coarse_ones():
    values = np.random.default_rng(0).random((12, 18))
    coarse = Grid(values.shape, np.ones(2), 3, np.array([6, 3]))
    np.testing.assert_allclose(coarse.read(values, coarse.whole), downscale_local_mean(values, 3), rtol=1e-5)
    fine = Grid(values.shape, np.array([4.0, 1]), 1, np.array([5, 7]))
    expected = ndimage.zoom(values, (4, 1), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(fine.read(values, fine.whole), expected, rtol=1e-5)
    np.testing.assert_allclose(fine.write(expected), downscale_local_mean(expected, (4, 1)), rtol=1e-5)


@pytest.mark.parametrize(
    ("width", "zoom", "sign"), [(1.5, 1, 1), (3, 1, -1), (9, 1, 1), (7, 3, -1), (12, 3, 1)]
)
def test_raw_curves_are_found_at_any_width_and_polarity(width, zoom, sign):
    picture, truth = photograph(width, zoom=zoom)
    score = scf.compare(scf.to_mask(sign * picture, ridges=True).pixels, truth)
    assert min(score.recall, score.precision) > 0.95


def test_raw_curves_of_another_hue_but_the_same_brightness_are_found():
    truth = stroke(*CURVES)
    colours = np.where(truth[..., None], (200, 76, 100), (100, 127, 100)).astype(np.uint8)
    assert scf.compare(scf.to_mask(colours, ridges=True).pixels, truth).recall > 0.95


@pytest.mark.parametrize("kind", ["blank", "white", "smooth", "smoother", "blobs"])
@pytest.mark.parametrize("shape", [(256, 256), (48, 48, 48)])
def test_a_picture_without_curves_gives_none(kind, shape):
    random = np.random.default_rng(1)
    noise = random.normal(size=shape)
    blobs = ndimage.distance_transform_edt(random.random(shape) > 20 / noise.size) < 5
    pictures = {"blank": noise * 0 + 7, "white": noise, "blobs": blobs + 0.05 * noise}
    pictures |= {"smooth": ndimage.gaussian_filter(noise, 2), "smoother": ndimage.gaussian_filter(noise, 5)}
    assert not scf.to_mask(pictures[kind], ridges=True, spacing=(1,) * len(shape)).pixels.any()


def test_with_ridges_the_threshold_is_a_certainty():
    picture = photograph(2, noise=0.5)[0]
    loose, usual, strict = (scf.to_mask(picture, ridges=True, threshold=level) for level in (0.1, None, 0.9))
    assert usual.threshold == 0.5
    assert (loose.pixels >= usual.pixels).all() and (usual.pixels >= strict.pixels).all()
    assert loose.pixels.sum() > usual.pixels.sum() > strict.pixels.sum()
    with pytest.raises(ValueError, match="a certainty, not 127"):
        scf.to_mask(picture, ridges=True, threshold=127)


def test_a_stored_grey_level_beside_ridges_still_has_no_effect():
    assert scf.Settings.from_dict({"ridges": True, "threshold": 127}).threshold is None
    assert scf.Settings.from_dict({"ridges": True, "threshold": 0.3}).threshold == 0.3


@pytest.mark.parametrize("lazy", [False, True])
def test_curves_pass_under_a_hidden_seam_that_is_longer_than_any_gap(lazy):
    truth, hidden = (
        stroke(*(line(-95, 95) + row * 1j for row in (-50, 0, 50)), turn=0.2),
        np.zeros((200, 200), bool),
    )
    hidden[:, 65:135] = True
    assert not scf.close_gaps(truth & ~hidden).bridges
    # What a file holds where it has no data is not a curve.
    given = (da.from_array(array, 64) if lazy else array for array in (truth | hidden, hidden))
    repair = scf.close_gaps(next(given), hidden=next(given))
    assert len(repair.bridges) == 3
    assert all(truth[*bridge.curve.round().astype(int).T].all() for bridge in repair.bridges)
    np.testing.assert_array_equal(repair.mask, truth | hidden)


def test_a_picture_may_hold_anything_where_it_is_hidden():
    mask, hidden = stroke(*broken_line(20, 3)), np.zeros((200, 200), bool)
    hidden[:, 92:108] = True
    picture = ndimage.gaussian_filter(mask * 1.0, 0.7)
    first, second = (
        scf.close_gaps(mask, np.where(hidden, fill, picture), hidden=hidden) for fill in (np.nan, 1e6)
    )
    assert first.bridges == second.bridges
    assert count_pieces(first.mask) == 1
    with pytest.raises(ValueError, match="hidden must be an array of the mask's shape"):
        scf.close_gaps(mask, hidden=hidden[1:])


@pytest.mark.parametrize("thickness", [1, 3])
def test_a_slanted_tube_crosses_a_blank_slice(thickness):
    z, y, x = np.indices((60, 24, 100))
    mask = (np.hypot(y - 12, (z - 30) * 0.87 - (x - 50) * 0.5) < 4)[::thickness].copy()
    mask[30 // thickness] = False
    assert count_pieces(scf.close_gaps(mask, spacing=(thickness, 1, 1)).mask) == 1


def test_a_torn_sheet_does_not_look_whole():
    z, y, x = np.indices((30, 70, 70))
    sheet = (np.abs(z - 15 - 4 * np.sin(y / 12)) < 1.5) & (np.hypot(y - 35, x - 35) > 9)
    with pytest.warns(UserWarning, match="sheets.*not repaired"):
        repair = scf.close_gaps(sheet, axes="zyx")
    assert not repair.looks_whole


@pytest.mark.parametrize("value", [False, True])
def test_an_empty_or_a_full_mask_does_not_look_whole(value):
    assert not scf.close_gaps(np.full((40, 50), value)).looks_whole
    assert scf.close_gaps(np.stack([np.full((200, 200), value), stroke(arc(50))]), axes="tyx").looks_whole


@pytest.mark.parametrize("share", [0.002, 0.02, 0.08])
@pytest.mark.parametrize("grain", [0, 1.2])
def test_noise_specks_get_no_confident_bridges(share, grain):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(250, 250)), grain)
    assert not scf.close_gaps(noise > np.quantile(noise, 1 - share), min_confidence=0.7).bridges


def test_a_flip_moves_hardly_any_bridge():
    moved = total = 0
    for trial in generated(1, 1, ["tree"]):
        if trial.kind in ("cut", "natural", "guided"):
            mask, image = (None if one is None else one[..., 1:] for one in (trial.mask, trial.image))
            bridges = scf.close_gaps(mask, image, spacing=trial.aspect).bridges
            flipped = scf.close_gaps(
                *(None if one is None else one[..., ::-1] for one in (mask, image)), spacing=trial.aspect
            )
            middles = np.array([bridge.curve.mean(axis=0) for bridge in flipped.bridges]).reshape(
                -1, mask.ndim
            )
            middles[:, -1] = mask.shape[-1] - 1 - middles[:, -1]
            moved += sum(
                np.abs(middles - one.curve.mean(axis=0)).max(axis=1).min(initial=9) > 1 for one in bridges
            )
            total += len(bridges)
    assert moved < 0.03 * total
