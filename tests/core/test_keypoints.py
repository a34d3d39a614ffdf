import numpy as np
import pytest

import napari_scf as scf
from napari_scf.core.angles import to_angles, to_steps


def test_headings_turn_counter_clockwise_as_displayed():
    np.testing.assert_allclose(to_steps([0, 90, 180]), [[0, 1], [-1, 0], [0, -1]], atol=1e-15)
    np.testing.assert_allclose(to_angles([[-2, 2], [3, 0]]), [45, 270])


@pytest.mark.parametrize(
    ("role", "leaving", "arriving"),
    [("source", [30], []), ("sink", [], [30]), (None, [30], [210]), (" Through", [30, 210], [30, 210])],
)
def test_roles(role, leaving, arriving):
    sources, sinks = scf.Keypoints([[1, 2]], [30], role).states()
    assert (sources.angles.tolist(), sinks.angles.tolist()) == (leaving, arriving)


def test_keypoints_within_half_a_pixel_share_a_place():
    assert scf.Keypoints([[5, 5], [9, 9], [5.2, 5], [9, 9], [5, 6]], 0).places().tolist() == [0, 1, 0, 1, 4]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("positions", [[1, np.nan], [2, 2]]),
        ("positions", [[1, 2, 3], [4, 5, 6]]),
        ("positions", [[1, 2], [3]]),
        ("angles", [0, np.inf]),
        ("angles", [1, 2, 3]),
        ("roles", ["end", "tip"]),
        ("roles", ["end"] * 3),
        ("weights", [1, -1]),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        scf.Keypoints(**{"positions": [[1, 2], [3, 4]], "angles": [0, 90], name: value})
