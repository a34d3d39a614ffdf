"""What real masks hold besides clean strokes: rough and hollow tubes, bodies, trunks and tapers."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import napari_scf as scf
from benchmarks.measures import RING, balls, drawn, ray, shaped, shapes_in
from napari_scf.skeleton.lines import centre_lines

# A lumen that leaves across an edge of the volume is open at the side there, and its last part stays hollow.
_LOOSE = {"rough tube": 0.08, "flat swelling": 0.08, "hollow tube": 0.2}


@pytest.mark.parametrize("size, spacing", [(0.7, (1, 1)), (1.3, (2, 1)), (1.2, (1, 1, 1)), (1, (2, 1, 1))])
def test_counts_are_exact_and_lengths_are_those_of_the_axes(size, spacing):
    random = np.random.default_rng(0)
    for name in shapes_in(spacing):
        numbers, counts, length = shaped(name, size, spacing, random)
        tolerance = _LOOSE.get(name, 0.04)
        assert numbers.totals == {**counts, "length": pytest.approx(length, rel=tolerance)}, name
        places = np.concatenate(numbers.curves)
        assert places.min() >= 0 and (places < np.subtract(numbers.shape, 0.999)).all(), name


@pytest.mark.parametrize("radius, arms", [(8, 1), (12, 2), (20, 7), (150, 3)])
def test_a_body_of_any_size_is_the_root_of_its_tree(radius, arms):
    middle = np.full(2, radius + 50.0)
    neurites = [(middle, middle + ray(20 + 360 * k / arms, radius + 40)[1], 1.5, 1.5) for k in range(arms)]
    numbers = scf.measure(balls((2 * radius + 100,) * 2, 1, (middle, middle, radius, radius), *neurites), 0.5)
    assert numbers.length == pytest.approx(arms * (radius + 40) / 2, rel=0.03)
    assert numbers.junctions == (arms > 2)
    np.testing.assert_allclose(numbers.table["width"], 1.5, rtol=0.1 if arms > 2 else 1.5)
    root, *others = numbers.swc.itertuples()
    assert (root.type, root.parent) == (1, -1) and all(one.type == 0 and one.parent > 0 for one in others)
    assert (root.y, root.x, root.radius) == pytest.approx((*middle / 2, radius / 2), abs=0.6)
    if arms > 2:
        [body] = (node for _, node in numbers.graph.nodes(data=True) if node["body"])
        assert (body["kind"], body["radius"]) == ("junction", root.radius)


def test_a_river_wider_than_any_pen_has_its_length_and_width():
    numbers = scf.measure(np.pad(np.ones((200, 1500), bool), ((5, 5), (0, 0))))
    assert (numbers.branches, numbers.length, numbers.table["width"][0]) == pytest.approx(
        (1, 1499, 200), rel=0.002
    )


@pytest.mark.parametrize("width, spacing", [(3, (1, 1, 1)), (12, (1, 1, 1)), (8, (3, 1, 1)), (12, (1, 1))])
def test_a_small_ring_is_no_lumen_and_no_pinhole(width, spacing):
    ring = np.pad(RING / 45 * (3 + width) + 25, ((0, 0), (len(spacing) - 2, 0)), constant_values=24)
    numbers = scf.measure(drawn([ring], width, tuple(50 // np.array(spacing)), spacing), spacing)
    assert (numbers.loops, numbers.tips) == (1, 0)


def test_a_thin_arch_on_a_thick_trunk_is_a_loop():
    arch = np.array([[15, 15, 35], [15, 33, 35], [15, 33, 50], [15, 15, 50]])
    mask = drawn([arch], 2, (30, 40, 90)) | drawn([[[15, 15, 0], [15, 15, 89]]], 18, (30, 40, 90))
    assert [*scf.measure(mask).totals.values()][1:] == [1, 4, 2, 2, 1]


@pytest.mark.parametrize(
    "radius, rise, spacing", [(5, 0, (1, 1, 1)), (12, 25, (1, 1, 1)), (9, 30, (3, 1, 1))]
)
def test_a_vessel_s_wall_has_the_length_and_width_of_the_vessel(radius, rise, spacing):
    axis, shape = np.array([[30 - rise, 15, -60], [30 + rise, 15, 160]]), (60 // spacing[0], 31, 101)
    outer, inner = (balls(shape, spacing, (*axis, size, size)) for size in (radius, radius - 3))
    numbers = scf.measure(outer & ~inner, spacing)
    assert (numbers.branches, numbers.length) == pytest.approx((1, 100 * np.hypot(1, rise / 110)), rel=0.01)
    assert numbers.table["width"][0] == pytest.approx(2 * radius, rel=0.04)


def test_a_hollow_network_keeps_its_loop():
    curves = [np.pad(one + 55, ((0, 0), (1, 0)), constant_values=9) for one in (RING * 0.7, ray(0, 60, 32))]
    mask = drawn(curves, 13, (19, 110, 110)) & ~drawn(curves, 8, (19, 110, 110))
    mask[3, 55, 24:90:5] = False  # Pinholes in its wall open the lumen.
    numbers = scf.measure(mask)
    assert (numbers.branches, numbers.junctions, numbers.tips, numbers.loops) == (2, 1, 1, 1)
    assert numbers.coverage == mask.mean()


def test_a_stub_is_kept_for_closing_gaps_but_is_no_branch():
    mask = np.zeros((40, 100), np.uint8)
    mask[20:27], mask[15:20, 47:54] = 3, 5
    _, skeleton, labels = centre_lines(mask, np.ones(2))
    stub = KDTree(skeleton.points).query((17, 50))[1]
    assert (skeleton.degrees[stub], skeleton.stubs[stub], labels[stub]) == (1, True, 5)
    assert scf.measure(mask).totals == pytest.approx(scf.measure(mask == 3).totals, abs=0.5)


def test_lines_that_wind_about_in_a_wide_sheet_are_no_branches():
    random = np.random.default_rng(5)
    assert [shaped("flat swelling", size, (1, 1, 1), random)[0].tips for size in (1, 1.3) * 4] == [2] * 8


def test_a_rough_soma_has_no_loops():
    middle, random = np.full(3, 55.0), np.random.default_rng(0)
    mask = np.linalg.norm(np.indices((110,) * 3) - 55, axis=0) + random.normal(0, 0.7, (110,) * 3) < 40
    mask[54:57, 54:57] = mask[54:57, :55, 54:57] = True
    numbers = scf.measure(mask)
    assert (numbers.junctions, numbers.loops) == (1, 0)
    [soma] = numbers.swc.query("type == 1").itertuples()
    assert (soma.z, soma.y, soma.x, soma.radius) == pytest.approx((*middle, 40), abs=2.5)
