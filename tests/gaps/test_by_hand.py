"""Bridges between picked points and the field behind a bridge."""

import numpy as np
import pytest
from gaps.strokes import arc, broken_line, line, stroke

import napari_scf as scf
from napari_scf.gaps import bridge_between, bridge_field, count_pieces, draw_bridges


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
    field, origin = bridge_field(bridge, spacing=spacing)
    row, col = bridge.curve[len(bridge.curve) // 2] - origin
    assert field[round(row)].argmax() == pytest.approx(col, abs=1)
