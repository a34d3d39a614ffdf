"""Each kind of gap, at several widths and headings."""

import numpy as np
import pytest
from gaps.strokes import arc, broken_line, distances, line, stroke
from scipy import ndimage

import napari_scf as scf
from napari_scf.gaps import count_pieces

pytestmark = pytest.mark.parametrize(
    ("width", "turn"), [(1, 0), (1, 0.5), (3, 2), (7, 0), (7, 0.9), (13, 0.3)]
)


def ragged(mask):
    """With a quarter of the pixels around the outline added."""
    return mask | ndimage.binary_dilation(mask) & (np.random.default_rng(0).random(mask.shape) < 0.25)


@pytest.mark.parametrize("gap", [4, 20, 45])
def test_a_straight_gap_gets_a_straight_bridge_of_the_same_width(width, turn, gap):
    mask = stroke(*broken_line(gap, width), width=width, turn=turn)
    whole = stroke(line(-85, 85), width=width, turn=turn)
    repair = scf.close_gaps(mask)
    (bridge,) = repair.bridges
    assert count_pieces(repair.mask) == 1
    assert bridge.kind == "end-to-end"
    assert bridge.length == pytest.approx(gap, abs=2.5)
    assert bridge.width == pytest.approx(width, abs=1.1)
    assert distances(bridge.curve, line(-85, 85), turn).max() < 1 + width / 10
    assert (repair.mask ^ whole).sum() < 0.5 * (whole & ~mask).sum() + gap


def test_a_bridge_bends_with_a_ring(width, turn):
    repair = scf.close_gaps(stroke(arc(55, (36 + width) / 55), width=width, turn=turn))
    (bridge,) = repair.bridges
    assert distances(bridge.curve, arc(55)).max() < 2  # The chord would be 3 px off.
    assert ndimage.label(~repair.mask)[1] == 2


@pytest.mark.parametrize("gap", [14, 32])
def test_an_end_meets_a_side(width, turn, gap):
    repair = scf.close_gaps(stroke(line(-85, 85), line((gap + width) * 1j, 85j), width=width, turn=turn))
    (bridge,) = repair.bridges
    assert bridge.kind == "end-to-side"
    assert distances(bridge.curve, line(0, 85j), turn).max() < 2
    assert count_pieces(repair.mask) == 1


@pytest.mark.parametrize("arms", [(0, 90, 180), (0, 145, 215), (0, 120, 240)])
def test_a_swallowed_fork_is_restored(width, turn, arms):
    curves = [line(12 + width / 2, 85) * np.exp(1j * np.radians(arm)) for arm in arms]
    repair = scf.close_gaps(stroke(*curves, width=width, turn=turn))
    assert count_pieces(repair.mask) == 1
    assert sorted(bridge.kind for bridge in repair.bridges) == ["end-to-end", "fork"]
    trunk, fork = sorted(repair.bridges, key=lambda bridge: bridge.kind)
    assert fork.confidence <= trunk.confidence


def test_a_sharp_corner_is_closed(width, turn):
    arm = line(8 + width / 2, 85)
    assert count_pieces(scf.close_gaps(stroke(arm, 1j * arm, width=width, turn=turn)).mask) == 1


def test_a_bridge_passes_over_another_curve(width, turn):
    (bridge,) = scf.close_gaps(
        stroke(*broken_line(36, width), line(-85j, 85j), width=width, turn=turn)
    ).bridges
    assert bridge.kind == "end-to-end"


def test_a_swallowed_crossing_is_crossed(width, turn):
    across = np.exp(1.2j)
    curves = broken_line(26, width)
    repair = scf.close_gaps(stroke(*curves, *(curve * across for curve in curves), width=width, turn=turn))
    assert len(repair.bridges) == 2
    for whole in (line(-85, 85), line(-85, 85) * across):
        assert min(distances(bridge.curve, whole, turn).max() for bridge in repair.bridges) < 2


@pytest.mark.parametrize("length", [2, 8])
def test_a_chain_of_fragments_becomes_one_curve(width, turn, length):
    step = length + width + 9
    links = [line(start, start + length) for start in np.arange(-1.5, 2) * step]
    mask = stroke(line(-95, length - 2.5 * step), *links, line(2.5 * step, 95), width=width, turn=turn)
    assert count_pieces(mask) == 6
    assert count_pieces(scf.close_gaps(mask).mask) == 1


def test_hooked_tips_are_joined(width, turn):
    tip, hook = 14 + width / 2, line(0, 3 + width / 2) * np.exp(1j)
    mask = stroke(*broken_line(28, width), hook - tip, tip - hook, width=width, turn=turn)
    assert count_pieces(scf.close_gaps(mask).mask) == 1


def test_ragged_tips_are_joined(width, turn):
    mask = ragged(stroke(*broken_line(30, width), width=width, turn=turn))
    assert count_pieces(scf.close_gaps(mask).mask) == 1


@pytest.mark.parametrize("shift", [0, 8, 16])
def test_close_parallel_curves_are_mended_but_not_fused(width, turn, shift):
    apart = width + 4
    mask = stroke(*broken_line(24, width), *broken_line(24, width, apart, shift), width=width, turn=turn)
    repair = scf.close_gaps(mask)
    assert count_pieces(repair.mask) == len(repair.bridges) == 2
    for row in (0, apart):
        whole = line(-85, 85) + 1j * row
        assert min(distances(bridge.curve, whole, turn).max() for bridge in repair.bridges) < 1 + width / 10


@pytest.mark.parametrize(
    "figure",
    [
        lambda apart: [line(-80, 60), line(-60, 80) + 1j * apart, line(-80, 60) + 2j * apart],
        lambda apart: [line(-80, 60), line(-80, 60) + 1j * apart],
        lambda apart: [line(-80, -20), line(30 + 25j, 30 + 85j)],
        lambda apart: [arc(50), arc(50 + apart), line(-50, 50)],
        lambda apart: [
            line(start - 150j, start + 150j) * side for start in (-apart, 0, 60) for side in (1, 1j)
        ],
    ],
    ids=["staggered ends", "level ends", "ends that miss", "rings", "grid"],
)
def test_a_figure_without_gaps_comes_back_identical(width, turn, figure):
    mask = stroke(*figure(width + 3), width=width, turn=turn)
    repair = scf.close_gaps(mask)
    assert not repair.bridges
    np.testing.assert_array_equal(repair.mask, mask)


def test_ragged_rings_are_not_fused(width, turn):
    mask = ragged(stroke(arc(50), arc(58 + width), width=width, turn=turn))
    assert count_pieces(scf.close_gaps(mask).mask) == 2
