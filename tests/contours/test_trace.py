"""Curves between bare keypoints."""

import numpy as np
import pytest

import napari_scf as scf
from benchmarks import percepts
from napari_scf.arrays.planes import StackKeypoints
from napari_scf.core.angles import to_steps


def sureness(angles, gap=100, **options):
    curves = scf.trace_curves(scf.Keypoints([[170, 100], [170, 100 + gap]], angles, **options))
    return max((curve.confidence for curve in curves), default=0)


def test_two_ends_on_a_circle_are_traced_along_it():
    (bridge,) = scf.trace_curves(scf.Keypoints(40 * to_steps([0, 70]), [90, -20]))
    assert np.linalg.norm(bridge.curve, axis=1) == pytest.approx(40, abs=0.05)
    assert bridge.length == pytest.approx(40 * np.radians(70), abs=0.1)


@pytest.mark.parametrize("count", [4, 6, 12])
def test_through_points_close_a_circle(count):
    bearings = np.arange(count) * 360 / count
    bridges = scf.trace_curves(scf.Keypoints(50 * to_steps(bearings), bearings + 90, "through"))
    assert [bridge.confidence > 0.5 for bridge in bridges] == [True] * count
    assert sum(bridge.length for bridge in bridges) == pytest.approx(100 * np.pi, rel=0.005)


def test_confidence_falls_with_the_bend_and_not_with_the_size():
    small, large = ([sureness([angle, 180 - angle], gap) for angle in (0, 20, 45, 90)] for gap in (10, 1000))
    assert small == pytest.approx(large)
    assert (np.diff(small) < 0).all()
    assert small[0] > 0.95
    assert small[-1] < 0.2  # a U-turn
    assert sureness([35, 215]) < 0.1  # Parallel ends that are offset.


def test_weights_and_a_given_walk_count():
    assert sureness([0, 180], weights=0.01) < 0.5 < sureness([0, 180], weights=0.1)
    ends = scf.Keypoints([[0, 0], [0, 100]], [10, 190])
    assert scf.trace_curves(ends)
    assert not scf.trace_curves(ends, tau=10)
    assert not scf.trace_curves(ends, sigma2=1e-5)


def test_neighbours_settle_the_headings_of_through_points():
    points = np.outer(np.arange(9), 10 * to_steps(40))
    bridges = scf.trace_curves(scf.Keypoints(points, 0, "through"))
    inner = [bridge.curve for bridge in bridges if bridge.confidence > 0.5]
    assert len(inner) >= 6
    assert np.abs(np.vstack(inner) @ to_steps(130)).max() < 0.4


def test_crossing_pairs_are_sure_and_rivals_are_doubtful():
    cross = scf.trace_curves(scf.Keypoints([[50, 10], [50, 90], [10, 50], [90, 50]], [0, 180, 270, 90]))
    assert [bridge.length for bridge in cross] == pytest.approx([80, 80])
    assert cross[1].confidence > 0.9
    (fork,) = scf.trace_curves(scf.Keypoints([[50, 10], [45, 90], [55, 90]], [0, 187, 173]))
    assert fork.confidence == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_inducers_of_crosses_get_little(seed):
    keypoints = scf.detect_keypoints(percepts.trial("crosses", seed)[0], "inducers")
    assert all(curve.confidence < 0.5 for curve in scf.trace_curves(keypoints))


@pytest.mark.parametrize(
    "options",
    [
        {"roles": "source"},
        {"roles": "sink"},
        {"weights": 0},
        {"angles": [180, 0]},
        {"positions": [[5, 5]] * 2},
    ],
)
def test_keypoints_that_cannot_meet_get_no_curve(options):
    assert not scf.trace_curves(
        scf.Keypoints(**{"positions": [[5, 5], [5, 45]], "angles": [0, 180], **options})
    )


def test_a_source_reaches_a_sink_in_its_own_plane():
    keypoints = StackKeypoints([[5, 45], [5, 5], [5, 25]], 0, ["sink", "source", "sink"], planes=[2, 2, 0])
    (bridge,) = scf.trace_curves(keypoints)
    assert (bridge.plane, bridge.ends.tolist()) == ((2,), [[5, 5], [5, 45]])
