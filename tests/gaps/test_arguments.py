"""Types, labels, spacing, options and bad input."""

import numpy as np
import pytest
from gaps.strokes import broken_line, line, stroke
from scipy import ndimage

import napari_scf as scf
from napari_scf.gaps import count_pieces

MASK = stroke(*broken_line(24, 3))
LABELS = np.where(np.arange(200) < 100, 7, 3).astype(np.uint16) * MASK


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(bool, 1), ("u1", 1), ("u1", 255), (">i4", -5), ("u8", 2**63 + 1), ("f4", 1), ("f8", 0.5)],
)
def test_a_mask_keeps_its_type_and_value(dtype, value):
    mask = np.asfortranarray(np.where(MASK, np.array(value, dtype), 0).astype(dtype))
    mask.flags.writeable = False
    repair = scf.close_gaps(mask)
    assert repair.mask.dtype == mask.dtype
    assert repair.bridges[0].labels == (value, value)
    np.testing.assert_array_equal(repair.mask, scf.close_gaps(MASK).mask * np.array(value, dtype))


def test_labels_are_kept_merged_or_only_joined_if_equal():
    kept = scf.close_gaps(LABELS)
    assert kept.bridges[0].labels == (7, 3)
    assert kept.mask[100, [90, 110]].tolist() == [7, 3]
    np.testing.assert_array_equal(scf.close_gaps(LABELS, labels="merge").mask, 3 * (kept.mask > 0))
    np.testing.assert_array_equal(scf.close_gaps(LABELS, labels="equal").mask, LABELS)
    assert len(scf.close_gaps(5 * MASK, labels="equal").bridges) == 1


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (1, 40), (40, 1), (90, 90)])
@pytest.mark.parametrize("value", [0, 1])
def test_blank_and_full_masks_come_back_identical(shape, value):
    mask = np.full(shape, value, np.uint8)
    repair = scf.close_gaps(mask)
    assert not repair.bridges
    np.testing.assert_array_equal(repair.mask, mask, strict=True)


def test_max_gap_is_the_longest_gap_closed():
    assert [len(scf.close_gaps(MASK, max_gap=gap).bridges) for gap in (0, 22, 27)] == [0, 0, 1]
    far = stroke(*broken_line(80, 3))
    assert [len(scf.close_gaps(far, max_gap=gap).bridges) for gap in (50, 120)] == [0, 1]


def test_spacing_sets_lengths_and_widths():
    # Every third row of a vertical line, which has a gap of 36 px.
    tall = stroke(*broken_line(36, 5), width=5, turn=np.pi / 2)[::3]
    (bridge,) = scf.close_gaps(tall, spacing=(0.6, 0.2)).bridges
    assert (bridge.length, bridge.width) == pytest.approx((36, 5), abs=3)
    assert not scf.close_gaps(tall, max_gap=25, spacing=(3, 1)).bridges
    assert scf.close_gaps(tall, max_gap=25).bridges


def test_a_slanted_bridge_on_unequal_pixels_fills_the_true_stroke():
    whole = stroke(line(-85, 85), width=9, turn=0.7)[::2]
    mask = stroke(*broken_line(30, 9), width=9, turn=0.7)[::2]
    assert (scf.close_gaps(mask, spacing=(2, 1)).mask ^ whole).sum() < 0.2 * (whole & ~mask).sum()


def test_pinholes_do_not_hide_a_tip():
    mask = stroke(*broken_line(30, 11), width=11)
    holes = ndimage.binary_erosion(mask, iterations=2) & (np.random.default_rng(0).random(mask.shape) < 0.1)
    assert scf.close_gaps(mask & ~holes).bridges == scf.close_gaps(mask).bridges != []


def test_speckle_is_mostly_left_alone_while_the_curve_in_it_is_mended():
    speckle = np.random.default_rng(0).random((400, 400)) < 0.01
    mask = speckle | np.pad(MASK, 100)
    repair = scf.close_gaps(mask)
    assert len(repair.bridges) < 0.1 * speckle.sum()
    assert sum(bridge.length > 6 for bridge in repair.bridges) < 0.01 * speckle.sum()
    pieces = ndimage.label(repair.mask, np.ones((3, 3)))[0]
    assert pieces[200, 130] == pieces[200, 270]


def test_progress_rises_to_one():
    shares = []
    assert count_pieces(scf.close_gaps(MASK, progress=shares.append).mask) == 1
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mask": ndimage.gaussian_filter(MASK * 1.0, 1)}, "Threshold it first"),
        ({"mask": ndimage.gaussian_filter(MASK * np.uint8(255), 1)}, "Threshold it first"),
        ({"mask": MASK + 1}, "background of 0"),
        ({"mask": np.where(MASK, 1, np.nan)}, "mask has NaN"),
        ({"mask": MASK[0]}, "mask must be a 2D array"),
        ({"mask": MASK.astype(str)}, "mask must hold"),
        ({"mask": np.broadcast_to(False, (10**6, 10**6))}, "GB of memory"),
        ({"image": MASK[1:]}, "image has shape"),
        ({"image": np.full(MASK.shape, np.inf)}, "image has NaN or infinity"),
        ({"max_gap": -1}, "max_gap"),
        ({"max_gap": np.nan}, "max_gap"),
        ({"max_gap": 1e9}, "max_gap"),
        ({"spacing": (1, 0)}, "spacing"),
        ({"spacing": (1, 1, 1)}, "spacing"),
        ({"min_confidence": 90}, "min_confidence"),
        ({"labels": "join"}, "keep, merge, equal"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        scf.close_gaps(**{"mask": MASK, **arguments})
