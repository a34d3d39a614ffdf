"""The field behind a bridge."""

import numpy as np
import pytest
from gaps.strokes import arc, stroke

import napari_scf as scf
from napari_scf.gaps import bridge_field


@pytest.mark.parametrize("rows", [1, 2])
def test_a_bridge_runs_along_the_ridge_of_its_field(rows):
    mask, spacing = stroke(arc(55, 0.35, 2 * np.pi - 0.35))[::rows], (rows, 1)
    (bridge,) = scf.close_gaps(mask, spacing=spacing).bridges
    field, origin = bridge_field(bridge, spacing=spacing)
    row, col = bridge.curve[len(bridge.curve) // 2] - origin
    assert field[round(row)].argmax() == pytest.approx(col, abs=1)
