"""Curves for keypoints, bridges between picked points, and the field behind a bridge."""

import numpy as np
import pytest
from gaps.strokes import arc, broken_line, distances, line, rows_and_cols, stroke

import napari_scf as scf
from napari_scf.arrays.planes import StackKeypoints
from napari_scf.gaps import bridge_between, bridge_field, count_pieces, draw_bridges, estimate_model


def test_two_ends_on_a_circle_are_traced_along_it():
    (bridge,) = scf.trace_curves(scf.Keypoints(rows_and_cols(arc(40, -0.6, 0.6)[[0, -1]]), [-55.6, 55.6]))
    assert distances(bridge.curve, arc(40, -0.6, 0.6)).max() < 0.05
    assert bridge.length == pytest.approx(48, abs=0.1)


@pytest.mark.parametrize("angle", [0, 45, 90])
def test_a_pair_with_no_rival_is_sure_however_it_bends(angle):
    (bridge,) = scf.trace_curves(scf.Keypoints([[170, 100], [170, 200]], [angle, 180 - angle]))
    assert bridge.confidence > 0.9


@pytest.mark.parametrize("count", [4, 6, 12])
def test_through_points_close_a_circle(count):
    turns = np.arange(count) * 2 * np.pi / count
    keypoints = scf.Keypoints(rows_and_cols(50 * np.exp(1j * turns)), 90 - np.degrees(turns), "through")
    bridges = scf.trace_curves(keypoints)
    assert len(bridges) == count
    assert sum(bridge.length for bridge in bridges) == pytest.approx(100 * np.pi, rel=0.005)


def test_crossing_pairs_are_sure_and_rivals_are_doubtful():
    cross = scf.trace_curves(scf.Keypoints([[50, 10], [50, 90], [10, 50], [90, 50]], [0, 180, 270, 90]))
    assert [bridge.length for bridge in cross] == pytest.approx([80, 80])
    (fork,) = scf.trace_curves(scf.Keypoints([[50, 10], [45, 90], [55, 90]], [0, 187, 173]))
    assert fork.confidence == pytest.approx(0.5, abs=0.05)
    assert cross[0].confidence > 0.95


@pytest.mark.parametrize(
    "options",
    [{"angles": [180, 0]}, {"roles": "source"}, {"weights": [1, 0]}, {"positions": [[5, 5], [5, 5]]}],
)
def test_keypoints_that_cannot_meet_get_no_curve(options):
    assert (
        scf.trace_curves(scf.Keypoints(**{"positions": [[5, 5], [5, 45]], "angles": [0, 180], **options}))
        == []
    )


def test_a_source_reaches_a_sink_in_its_own_plane():
    keypoints = StackKeypoints([[5, 45], [5, 5], [5, 25]], 0, ["sink", "source", "sink"], planes=[2, 2, 0])
    (bridge,) = scf.trace_curves(keypoints)
    assert (bridge.plane, bridge.ends.tolist()) == ((2,), [[5, 5], [5, 45]])


def test_picks_snap_to_tips_and_sides():
    mask = stroke(*broken_line(80, 5), line(-85, 85) + 30j, width=5)
    across = bridge_between(mask, (103, 57), (98, 143))
    np.testing.assert_allclose(across.ends, [[100, 60], [100, 140]], atol=1)
    down = bridge_between(mask, (100, 60), (126, 90))
    np.testing.assert_allclose(down.ends, [[100, 60], [130, 90]], atol=1)
    assert (across.kind, down.kind) == ("end-to-end", "end-to-side")
    assert count_pieces(draw_bridges(mask, [across, down])) == 1


@pytest.mark.parametrize(
    ("stop", "message"),
    [((20, 20), "no curve"), ((-900, 0), "no curve"), ((101, 61), "same place"), ((1, np.nan), "NaN")],
)
def test_bad_picks_are_explained(stop, message):
    with pytest.raises(ValueError, match=message):
        bridge_between(stroke(*broken_line(80, 5), width=5), (100, 60), stop)


@pytest.mark.parametrize("rows", [1, 2])
def test_a_bridge_runs_along_the_ridge_of_its_field(rows):
    mask, spacing = stroke(arc(55, 0.35, 2 * np.pi - 0.35))[::rows], (rows, 1)
    (bridge,) = scf.close_gaps(mask, spacing=spacing).bridges
    field, origin = bridge_field(bridge, estimate_model(mask, spacing=spacing), spacing=spacing)
    row, col = bridge.curve[len(bridge.curve) // 2] - origin
    assert field[round(row)].argmax() == pytest.approx(col, abs=1)
