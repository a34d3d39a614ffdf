"""Line art with one right repair, and the rules of each structure."""

import itertools

import numpy as np
import pytest
from gaps.strokes import MIDDLE, arc, broken_line, line, stroke
from scipy import ndimage
from skimage.measure import euler_number

import napari_scf as scf
from benchmarks.gaps import generated
from napari_scf.gaps import count_pieces

ROWS, COLS = np.indices((200, 200))
turns = pytest.mark.parametrize("turn", [0, 0.4, 2.3])


def places(turn):
    return (COLS + 1j * ROWS - MIDDLE) * np.exp(-1j * turn)


def outline(*corners):
    return np.concatenate(
        [line(one, other) for one, other in zip(corners, np.roll(corners, -1), strict=True)]
    )


def assert_mended(mask, truth, tolerance, **options):
    repaired = scf.close_gaps(mask, **options).mask
    regions = [
        np.count_nonzero(np.bincount(ndimage.label(~each)[0].ravel())[1:] > 40) for each in (repaired, truth)
    ]
    assert (count_pieces(repaired), regions[0]) == (count_pieces(truth), regions[1])
    assert ndimage.distance_transform_edt(~truth)[repaired].max() <= tolerance


@turns
@pytest.mark.parametrize("width", [1, 3])
def test_sharp_points_are_closed(turn, width):
    corners = np.tile([85, 40], 5) * np.exp(2j * np.pi * np.arange(10) / 10)
    truth = stroke(outline(*corners), width=width, turn=turn)
    assert_mended(truth & (np.abs(places(turn)[..., None] - corners[::2]).min(axis=-1) > 6), truth, 4)


@turns
def test_tips_at_a_corner_do_not_shoot_into_the_next_outline(turn):
    truth = stroke(
        outline(-40j, 20 + 30j, -20 + 30j),
        outline(-60 - 58j, 60 - 58j, 60 + 60j, -60 + 60j),
        width=1,
        turn=turn,
    )
    assert_mended(truth & (np.abs(places(turn) + 40j) > 6), truth, 3)


@turns
@pytest.mark.parametrize(("width", "gap", "slant"), [(16, 10, 0), (24, 6, 0.35), (35, 5, 0)])
def test_a_thick_stroke_is_mended_without_a_bulge(turn, width, gap, slant):
    truth = np.abs(places(turn).imag) < width / 2
    mask = truth & (np.abs(places(turn + slant).real) > gap / 2)
    assert (scf.close_gaps(mask).mask ^ truth).sum() < 0.3 * (truth ^ mask).sum()


@pytest.mark.parametrize(("dots", "width"), [(28, 3), (36, 5), (50, 1)])
def test_a_dotted_ring_closes(dots, width):
    mask = stroke(70 * np.exp(2j * np.pi * np.arange(dots) / dots).round(2), width=max(width, 1.5))
    assert_mended(mask, stroke(arc(70), width=width), 3)


FORKS = [side * (7 + line(0, 80) * np.exp(1j * tilt)) for side in (1, -1) for tilt in (1.05, -1.05)]


@pytest.mark.parametrize(
    ("walls", "radius"),
    [
        pytest.param(
            [np.concatenate([*FORKS, line(-7, 7)])],
            17,
            id="two forks",
        ),
        pytest.param([line(-85, 85), line(-9, -25 + 82j), line(9, 25 - 82j)], 19, id="two side branches"),
    ],
)
def test_a_gap_that_swallowed_two_junctions_closes_as_a_whole(walls, radius):
    truth = stroke(*walls, arc(84)) & (np.abs(places(0)) < 86)
    repair = scf.close_gaps(truth & (np.abs(places(0)) > radius), structure="regions")
    middle = ndimage.label(repair.mask & (np.abs(places(0)) < 25), np.ones((3, 3)))
    assert middle[1] == 1
    assert euler_number(repair.mask) == euler_number(truth)


@turns
def test_only_the_walls_of_regions_reach_the_border(turn):
    truth = stroke(*(line(0, 150) * np.exp(1j * way) for way in (0, 2.1, 4.2)), turn=turn / 5)
    mask = truth & (COLS < 195)
    assert_mended(mask, truth, 2, structure="regions")
    assert not scf.close_gaps(mask, structure="network").bridges


def test_a_tree_gets_no_loop_and_fibres_no_fork():
    mask = stroke(arc(60, 0.15, 2 * np.pi - 0.15), line(-48, 0), line(12, 30))
    loops = {
        name: count_pieces(each) - euler_number(each)
        for name in ("network", "tree")
        for each in [scf.close_gaps(mask, structure=name).mask]
    }
    assert loops == {"network": 2, "tree": 0}
    assert count_pieces(scf.close_gaps(mask, structure="tree").mask) == 1
    assert [bridge.kind for bridge in scf.close_gaps(mask, structure="fibres").bridges] == ["end-to-end"] * 2


def test_auto_names_the_structure():
    branches = [
        line(-90, 90),
        *(line(start, start + 25 + 60j * (-1) ** (start // 25)) for start in range(-75, 60, 25)),
    ]
    grid = [line(start - 150j, start + 150j) * side for start in (-60, -20, 20, 60) for side in (1, 1j)]
    figures = {
        "tree": branches,
        "regions": grid,
        "fibres": [part for row in range(-80, 81, 20) for part in broken_line(15, 3, row)],
        "network": [arc(40), *(line(40, 90) * 1j**side for side in range(4))],
    }
    for name, curves in figures.items():
        repair = scf.close_gaps(stroke(*curves))
        assert (repair.structure, repair.looks_whole) == (name, name != "fibres")


@pytest.fixture(scope="module")
def broken():
    return [trial.mask for trial in generated(1, 0) if trial.kind == "cut"]


def test_max_gap_only_limits(broken):
    for mask in broken:
        usual, higher = (
            {
                hash(bridge): bridge.confidence
                for bridge in scf.close_gaps(mask, max_gap=gap, min_confidence=0.7).bridges
            }
            for gap in (None, 200)
        )
        assert len(usual.keys() - higher.keys()) <= 0.03 * len(usual)
        assert all(
            np.linalg.norm(np.diff(bridge.ends, axis=0)) <= 12
            for bridge in scf.close_gaps(mask, max_gap=12).bridges
        )


def test_far_specks_change_nothing(broken):
    for mask in broken:
        clean = np.pad(mask, ((0, 0), (0, 800)))
        specks = clean.copy()
        specks[:, -300:] = np.random.default_rng(0).random((len(mask), 300)) < 0.004
        np.testing.assert_array_equal(*(scf.close_gaps(each).mask[:, :600] for each in (clean, specks)))


def test_a_turn_changes_few_bridges(broken):
    moved = total = 0
    for mask in broken:
        bridges, turned = (
            scf.close_gaps(mask).bridges,
            ndimage.binary_dilation(np.rot90(scf.close_gaps(np.rot90(mask)).mask, -1), iterations=2),
        )
        moved += sum(
            not turned[*bridge.curve.round().astype(int).clip(0, len(mask) - 1).T].all() for bridge in bridges
        )
        total += len(bridges)
    assert moved < 0.1 * total


def test_a_chain_of_specks_closes_no_false_cell():
    ring = stroke(arc(80))
    for seed in range(4):
        specks = ndimage.binary_dilation(np.random.default_rng(seed).random(ring.shape) < 0.003)
        regions = np.bincount(ndimage.label(~scf.close_gaps(ring | specks).mask)[0].ravel())[1:]
        assert np.count_nonzero(regions > 40) == 2


@turns
def test_open_cusps_and_hooks_that_face_away_are_closed(turn):
    t, corners = np.linspace(0, 1, 150)[12:-12], 95 * np.exp(2j * np.pi * np.arange(8) / 7)
    arcs = [(1 - t) ** 2 * a + 0.3 * t * (1 - t) * (a + b) + t**2 * b for a, b in itertools.pairwise(corners)]
    hook = -9 + 6j * (1 - np.exp(-1j * np.linspace(2.5, 0, 20))) - 50j
    box = np.r_[
        hook, outline(-9 - 50j, -60 - 50j, -60 + 50j, 60 + 50j, 60 - 50j, 9 - 50j)[:-18], -hook.conj()
    ]
    for strokes in arcs, [box[:20], box[20:-20], box[-20:]]:
        mask = stroke(*strokes, width=1.5, turn=turn)
        assert not ndimage.binary_fill_holes(mask)[100, 100]
        assert ndimage.binary_fill_holes(scf.close_gaps(mask).mask)[100, 100]


def test_the_crumbs_of_a_fading_curve_are_joined_up():
    mask = stroke(*(line(-90, 0) + 1j * row for row in range(-80, 81, 40)), width=3)
    for row in range(20, 200, 40):
        mask[row, [115, 117, 120, 123, 125, 129]] = mask[row, 102:113:2] = True
    assert count_pieces(scf.close_gaps(mask).mask) == 5
