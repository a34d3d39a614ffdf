"""The search through the evidence, against scikit-image's."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.graph import MCP_Geometric

from napari_scf.core.tasks import ignore_progress
from napari_scf.gaps import fronts
from napari_scf.gaps.curves import Curves
from napari_scf.gaps.sight import Sight


@pytest.mark.parametrize("shape", [(40, 60), (24, 24, 60)])
def test_fronts_from_a_later_bridge_take_each_cell_at_its_least_cost(shape, monkeypatch):
    monkeypatch.setattr(fronts, "_START", 0)
    mask = np.zeros(shape, bool)
    mask[..., :20][*(12,) * (len(shape) - 1)] = mask[..., 34:][*(12,) * (len(shape) - 1)] = True
    curves = Curves.of(ndimage.binary_dilation(mask), np.ones(len(shape)))
    sight = Sight.of(curves, None, None, ignore_progress)
    found = fronts.Fronts(sight)
    found.spread(curves)
    nodes = found.nodes[found.meetings()[:1]]
    assert len(set(curves.pieces.number[nodes[0]])) == 2
    path = np.linspace(*curves.skeleton.points[nodes[0]], 25)
    found.spread(curves := curves.bridged(path[None], nodes, np.ones(1), np.array([0.9])))

    cells = sight.cells - sight.cells.min(axis=0)
    tolls, rows = np.full(cells.max(axis=0) + 1, np.inf), sight.rows(curves.skeleton.points)
    tolls[*cells.T] = fronts._STEP_COST - np.log(sight.centre)
    costs = MCP_Geometric(tolls).find_costs(cells[np.r_[rows[rows >= 0], np.flatnonzero(sight.shown)]])[0]
    np.testing.assert_allclose(found._costs, costs[*cells.T], atol=1e-4)
