"""Curves through clicks, on drawings whose true curves are known."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import roifile
from gaps.strokes import arc, broken_line, distances, line, rows_and_cols, stroke
from scipy import ndimage
from scipy.spatial import KDTree

import napari_scf as scf
from napari_scf.gaps import apply_bridges, count_pieces

BOW = arc(90, 0.6, np.pi - 0.6) - 60j


def picture(*levels_and_masks):
    lines = sum(level * ndimage.gaussian_filter(mask.astype(float), 0.7) for level, mask in levels_and_masks)
    return lines + np.random.default_rng(0).normal(0, 0.03, lines.shape)


def ends(points):
    return rows_and_cols(points[[5, -6]])


@pytest.mark.parametrize(
    "shown",
    [
        lambda image: image,
        lambda image: np.uint8(200 - 100 * image),
        lambda image: 1e-6 * image + 5,
        lambda image: 0.5 - image[..., None] * [0.1, 0.4, 0],
    ],
    ids=["bright", "dark", "tiny", "coloured"],
)
def test_a_faint_fibre_is_kept_to_where_a_bright_one_is_a_short_cut(shown):
    image = picture((0.4, stroke(BOW)), (1, stroke(line(-95, 95) + 5j)))
    trace = scf.Tracer(shown(image)).trace(ends(BOW) + [[1, -1], [-2, 0]])
    assert distances(trace.curve, BOW).max() < 1.5
    assert trace.length == pytest.approx(90 * (np.pi - 1.2), rel=0.04)
    assert trace.kind == "traced" and trace.confidence > 0.7


def test_it_turns_at_a_fork_and_crosses_a_gap():
    side = line(0, 80 * np.exp(2j))
    image = picture((1, stroke(*broken_line(16, 3, shift=-40), side)))
    trace = scf.Tracer(image).trace(rows_and_cols([-80, side[-5]]))
    assert distances(trace.curve, np.r_[line(-85, 0), side]).max() < 2.5


def test_clicks_on_a_dark_line_among_bright_ones_follow_it():
    bright = stroke(*(line(-95, 95) + 1j * row for row in (-80, -60, -40, 60, 80)))
    trace = scf.Tracer(picture((1, bright), (-1, stroke(BOW)))).trace(ends(BOW))
    assert distances(trace.curve, BOW).max() < 1.5


@pytest.mark.parametrize("width", [3, 7, 15])
def test_a_trace_has_its_curve_s_width(width):
    trace = scf.Tracer(picture((1, stroke(BOW, width=width)))).trace(ends(BOW))
    assert trace.width == pytest.approx(width, rel=0.15, abs=0.7)


def test_an_outline_closes_along_an_edge_of_hue_alone():
    disc = np.hypot(*np.indices((200, 200)) - 100) < 60
    clicks = rows_and_cols(60 * np.exp(1j * np.array([0, 2, 4, 0])))
    trace = scf.Tracer(np.where(disc[..., None], [200, 100, 50], [50, 100, 200]), "edges").trace(clicks)
    np.testing.assert_array_equal(*trace.ends)
    assert distances(trace.curve, arc(60)).max() < 1.5
    assert trace.length == pytest.approx(2 * np.pi * 60, rel=0.02)


def test_a_gap_in_a_mask_is_bridged_and_not_gone_round():
    mask = stroke(arc(25, 0.4, 2 * np.pi - 0.4), line(-85, 85) + 50j, width=5)
    across = scf.Tracer(mask).trace(rows_and_cols(25 * np.exp([0.5j, -0.5j])))
    down = scf.Tracer(mask).trace(rows_and_cols([25j, 50j]))
    closed = apply_bridges(mask, [across, down])
    assert across.length < 30 and (count_pieces(closed), scf.measure(closed).loops) == (1, 1)


def test_clicks_beside_the_tips_of_a_tube_snap_to_its_axis():
    mask, spacing = np.zeros((15, 41, 80), bool), (2, 1, 1)
    mask[6:9, 18:23, :33] = mask[6:9, 18:23, 47:] = True
    trace = scf.Tracer(mask, spacing=spacing).trace([(8, 23, 32), (6, 17, 47)])
    assert np.abs((trace.curve[:, :2] - (7, 20)) * spacing[:2]).max() < 1.5
    np.testing.assert_allclose(trace.ends[:, 2], (32, 47), atol=3)
    numbers = scf.measure(apply_bridges(mask, [trace], spacing=spacing), spacing)
    assert (numbers.pieces, numbers.branches) == (1, 1)


def test_the_field_shows_a_rival_route_and_the_confidence_halves():
    tails = line(-90, -40), line(40, 90)
    upper, lower = (
        line(-40, 40) + sign * 10j * (1 + np.cos(np.linspace(-np.pi, np.pi, 242))) for sign in (-1, 1)
    )
    for routes, glow, confidence in ([upper], 0, 1), ([upper, lower], 1, 0.5):
        stretch = scf.Tracer(stroke(*tails, *routes).astype(float)).stretch((100, 15), (100, 185))
        field, corner, steps = stretch.field()
        places = (np.array([[80, 100], [120, 100], [100, 100]]) - corner) / steps
        above, below, between = ndimage.map_coordinates(field, places.T, order=1)
        assert (above > 0.1, below > 0.1, between > 0.01) == (True, glow, False)
        assert stretch.confidence == pytest.approx(confidence, abs=0.25)


def test_moving_the_stop_gives_what_a_fresh_tracer_does():
    image = picture((0.4, stroke(BOW)), (1, stroke(line(-95, 95) + 5j)))
    tracer, points = scf.Tracer(image), rows_and_cols(BOW)
    moved = [tracer.trace([points[0], stop]) for stop in points[[800, 900, 1190, 850]]]
    assert moved[2] == scf.Tracer(image).trace(points[[0, 1190]])


@pytest.mark.parametrize("noise", [0, 1])
def test_two_clicks_on_nothing_get_a_straight_line_and_no_confidence(noise):
    image = noise * np.random.default_rng(0).normal(size=(100, 100))
    trace = scf.Tracer(image).trace([(20, 20), (70, 80)])
    assert trace.confidence < 0.2 and trace.length < 1.1 * np.hypot(50, 60)


def test_a_helix_is_traced_in_a_volume_of_long_voxels():
    turns, spacing = np.linspace(0, 4, 400), np.array([2, 1, 1])
    helix = np.c_[6 + 9 * turns, 32 + 20 * np.sin(turns), 32 + 20 * np.cos(turns)]
    tree = KDTree(helix)
    volume = np.exp(
        -0.5
        * (
            tree.query(np.moveaxis(np.indices((24, 64, 64)), 0, -1) * spacing, distance_upper_bound=6)[0]
            / 1.5
        )
        ** 2
    )
    tracer = scf.Tracer(volume, spacing=0.3 * spacing)
    trace = tracer.trace(helix[[5, -5]] / spacing)
    assert tree.query(trace.curve * spacing)[0].max() < 1.5
    assert trace.length == pytest.approx(3.9 * np.hypot(9, 20), rel=0.05)
    sight = np.c_[np.arange(-10, 40, 0.5), np.tile(helix[200, 1:], (100, 1))]
    np.testing.assert_allclose(tracer.snap(sight) * spacing, helix[200], atol=2)


def test_a_lazy_image_is_read_only_around_the_trace():
    read, tile = set(), picture((1, stroke(BOW)))

    def block(block_id=None):
        read.add(block_id)
        return tile

    image = da.map_blocks(block, chunks=((200,) * 100,) * 2, meta=np.empty((0, 0)))
    trace = scf.Tracer(image).trace(ends(BOW) + 10_000)
    assert distances(trace.curve - 10_000, BOW).max() < 1.5
    assert np.abs(np.array(list(read)) - 50).max() <= 5
    with pytest.raises(ValueError, match="Add one between"):
        scf.Tracer(image).trace([(10_100, 10_100), (100, 100)])


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(9, 9), (-900, 0)], "outside the image"),
        ([(9, 9), (9, 9.2)], "same place"),
        ([(9, 9), (1, np.nan)], "NaN"),
        ([(9, 9)], "a start and a stop"),
        ([(1, 2, 3), (4, 5, 6)], "2 coordinates"),
    ],
)
def test_bad_clicks_are_explained(points, message):
    with pytest.raises(ValueError, match=message):
        scf.Tracer(np.zeros((30, 30))).trace(points)


def test_pixels_with_no_data_are_crossed():
    image = picture((1, stroke(BOW)))
    image[:, 90:110] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        scf.Tracer(image).trace(ends(BOW))
    assert distances(scf.Tracer(image, hidden=np.isnan(image)).trace(ends(BOW)).curve, BOW).max() < 2


def test_traces_are_saved_and_exported(tmp_path):
    curves = (
        [(10, 0), (10, 10), (10, 20)],
        [(30, 10), (11, 10)],
        [(0, 4), (20, 4)],
        [(50, 0), (60, 0), (60, 9), (50, 0)],
    )
    traces = [scf.Bridge(np.array(curve, float), 20, "traced", 0.8, 2) for curve in curves]
    scf.save(tmp_path / "a.scf", scf.Project(bridges=traces, verdicts=["added"] * 4))
    assert scf.load(tmp_path / "a.scf").kept_bridges == traces
    scf.write_bridges(tmp_path / "a.swc", traces[:3], frame=scf.Frame((0.5, 0.5), units=("um", "um")))
    swc = pd.read_csv(tmp_path / "a.swc", sep=" ", comment="#", header=None)
    assert swc[6].tolist() == [-1, 1, 2, 2, 4, -1, 6]  # The second is a branch, and the third only crosses.
    assert swc.loc[3, 2:5].tolist() == [5, 5.5, 0, 0.5]
    scf.write_bridges(tmp_path / "a.zip", traces)
    assert [roi.roitype.name for roi in roifile.roiread(tmp_path / "a.zip")] == ["POLYLINE"] * 3 + ["POLYGON"]
