"""Regions between the curves, and fibres through their crossings."""

import numpy as np
import pytest

import napari_scf as scf
from benchmarks.measures import RING, drawn, ray, tangle, whole_fibres
from napari_scf.contours.bridge import curve_length


def test_regions_have_their_areas_and_centres_in_the_image_s_units():
    walls = np.zeros((20, 30), bool)
    walls[4:15, 5:26] = True
    walls[5:14, 6:10] = walls[5:14, 13:25] = walls[8, 11] = False  # Two cells, and a pinhole in the wall.
    labels, table = scf.label_regions(walls, (2, 0.5), return_table=True)
    assert labels[[0, 8, 8, 8], [0, 7, 20, 11]].tolist() == [1, 2, 3, 0]
    assert table["area"].tolist() == [600 - 11 * 21, 36, 108]
    assert table.loc[1:, ["y", "x"]].to_numpy().tolist() == [[18, 3.75], [18, 9.25]]
    assert table["on_border"].tolist() == [True, False, False]


def test_a_thin_slanted_wall_parts_a_volume():
    z, y, _ = np.indices((10, 10, 4))
    _, table = scf.label_regions(z == y, (3, 1, 1), return_table=True)
    assert table["volume"].tolist() == [3 * 45 * 4] * 2


def test_closing_lines_part_the_regions_but_cannot_be_seen():
    closed = drawn([RING + 50], 3, (100, 100))
    art = closed.copy()
    art[44:56, :20] = False
    assert scf.label_regions(art).max() == 1
    labels = scf.label_regions(closed, lines=art)
    np.testing.assert_array_equal(labels == 0, art)
    np.testing.assert_array_equal(labels[~closed], scf.label_regions(closed)[~closed])
    assert labels[50, [4, 6]].tolist() == [1, 2]


def test_at_least_15_of_20_densely_crossing_fibres_are_whole():
    counts = []
    for seed in range(100, 104):
        masks = [drawn([fibre], 3, (512, 512)) for fibre in tangle(seed)]
        counts.append(whole_fibres(scf.label_fibres(np.any(masks, axis=0)), masks))
    assert min(counts) >= 15


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (2, 1), (2, 1, 1)])
def test_fibres_keep_their_lengths_through_shallow_crossings(spacing):
    strokes = [RING, ray(10, 70, -70), ray(30, 60, -60), ray(100, 55, -55) + (0, 20)]
    curves = [np.pad(stroke + 75, ((0, 0), (len(spacing) - 2, 0)), constant_values=9) for stroke in strokes]
    shape = (np.array([16, 150, 150])[-len(spacing) :] / spacing).astype(int)
    masks = [drawn([curve], 4, shape, spacing) for curve in curves]
    mask = np.any(masks, axis=0)
    mask[(2,) * mask.ndim] = True
    labels, table = scf.label_fibres(mask, spacing, return_table=True)
    assert whole_fibres(labels, masks) == 4
    np.testing.assert_array_equal(labels > 0, mask)
    assert labels[(2,) * mask.ndim] == 5
    np.testing.assert_allclose(table["length"], [*map(curve_length, curves), 0], rtol=0.03)
    np.testing.assert_allclose(table["width"][:4], 4, rtol=0.15)


@pytest.mark.parametrize("overlap", [-2, 0, 2])
def test_a_ring_that_grazes_a_line_does_not_turn_into_it(overlap):
    arc = 2 * RING[200:341] + (150 + overlap, 100)
    masks = [drawn([curve], 3, (140, 200)) for curve in (arc, ray(0, 95, -95) + (60, 100))]
    assert whole_fibres(scf.label_fibres(masks[0] | masks[1]), masks) == 2


def test_a_fibre_that_ends_on_another_stays_apart_and_a_thick_one_stays_single():
    masks = [drawn([ray(20, 70, -70) + 80], 9, (160, 160)), drawn([ray(80) + 80], 3, (160, 160))]
    labels = scf.label_fibres(masks[0] | masks[1])
    assert labels.max() == whole_fibres(labels, masks) == 2
