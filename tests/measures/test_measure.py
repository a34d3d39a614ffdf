"""Counts and lengths of drawn figures, and the graph and tree that go with them."""

import networkx as nx
import numpy as np
import pytest
from skimage import draw

import napari_scf as scf
from benchmarks.measures import FIGURES, drawn, measured, ray


@pytest.mark.parametrize(
    "width, spacing", [(1, (1, 1)), (4, (1, 1)), (9, (1, 1)), (6, (2.5, 1)), (4, (1, 1, 1)), (6, (2, 1, 1))]
)
def test_counts_are_exact_and_lengths_within_3_percent(width, spacing):
    random = np.random.default_rng(width)
    for name in FIGURES:
        numbers, counts, length = measured(name, width, spacing, random)
        assert numbers.totals == {**counts, "length": pytest.approx(length, rel=0.03)}, name


@pytest.mark.parametrize("spacing", [(1, 1), (0.3, 0.9)])
def test_a_chain_of_pixels_has_the_length_of_its_line_at_any_angle(spacing):
    for degrees in range(0, 180, 7):
        stop = ray(degrees, 70)[1].round().astype(int)
        mask = np.zeros((150, 150), bool)
        mask[draw.line(75, 75, *stop + 75)] = True
        assert scf.measure(mask, spacing).length == pytest.approx(np.hypot(*stop * spacing), rel=0.02)


@pytest.mark.parametrize("width", [1, 2, 5, 8, 15])
def test_bars_with_square_ends_also_from_border_to_border(width):
    mask = np.zeros((200, 240), np.uint8)
    mask[100 : 100 + width] = mask[10:190, 60 : 60 + width] = 1
    numbers = scf.measure(mask)
    assert (numbers.branches, numbers.junctions, numbers.tips, numbers.loops) == (4, 1, 4, 0)
    assert numbers.length == pytest.approx(420, rel=0.03)
    np.testing.assert_allclose(numbers.table["width"], width, rtol=0.03)


def test_table_graph_and_tree_of_an_arc_on_a_stem():
    turns = np.linspace(0, np.pi, 99)
    arc = 60 + 40 * np.column_stack([-np.sin(turns), np.cos(turns)])
    mask = drawn([arc], 3, (130, 130)) | drawn([[[20, 60], [110, 60]]], 7, (130, 130))
    numbers = scf.measure(mask, 0.5)
    stem, *quarters = numbers.table.sort_values("width", ascending=False).itertuples()
    assert (stem.length, stem.width, stem.tortuosity) == pytest.approx((45, 3.5, 1), rel=0.04)
    for one in quarters:
        assert (one.length, one.width, one.tortuosity) == pytest.approx((10 * np.pi, 1.5, 1.11), rel=0.04)

    graph = nx.parse_graphml("".join(nx.generate_graphml(numbers.graph)))
    assert graph.size("length") == pytest.approx(numbers.length)
    [fork] = [graph.nodes[node] for node, degree in graph.degree if degree == 3]
    assert (fork["y"], fork["x"]) == pytest.approx((10, 30), abs=1)

    tree = numbers.swc.set_index("id")
    assert tree.index.tolist() == list(range(1, len(tree) + 1)) and (tree["parent"] < tree.index).all()
    assert tree.loc[1].tolist() == pytest.approx([0, 30, 55, 0, 1.75, -1], abs=0.3)
    places = tree[["x", "y", "z"]]
    steps = places[1:].to_numpy() - places.loc[tree["parent"][1:]].to_numpy()
    assert np.linalg.norm(steps, axis=1).sum() == pytest.approx(numbers.length)


def test_a_tree_opens_each_loop_and_has_a_root_for_each_piece():
    numbers, counts, length = measured("lasso and dash", 3, (1, 1, 1), np.random.default_rng(0))
    tree = numbers.swc
    assert (tree["parent"] == -1).sum() == counts["pieces"]
    assert len(tree) == pytest.approx(length, rel=0.1)


def test_pinholes_and_a_hollow_tube_make_no_loops():
    bar = np.pad(np.ones((9, 80), bool), 4)
    bar[8, 20:70:9] = False
    tube = drawn([[[10, 10, 10], [10, 10, 70]]], 11, (21, 21, 80))
    tube &= ~drawn([[[10, 10, 12], [10, 10, 68]]], 5, tube.shape)
    for mask in bar, tube:
        assert [*scf.measure(mask).totals.values()][1:] == [1, 1, 0, 2, 0]


@pytest.mark.parametrize("shape", [(20, 30), (4, 20, 30), (0, 5), (1, 1)])
def test_an_empty_mask_measures_as_zeros(shape):
    numbers = scf.measure(np.zeros(shape))
    assert set(numbers.totals.values()) == {0}
    assert len(numbers.table) == len(numbers.graph) == len(numbers.swc) == 0
    labels, table = scf.label_fibres(np.zeros(shape), return_table=True)
    assert labels.shape == shape and not labels.any() and table.empty


@pytest.mark.parametrize("function", [scf.measure, scf.label_regions, scf.label_fibres])
def test_bad_input_is_named(function):
    cases = {
        "one plane or one volume": (np.zeros((2, 3, 4, 5)), None),
        "grey image": (np.random.default_rng(0).random((20, 20)), None),
        "NaN": (np.full((9, 9), np.nan), None),
        "spacing": (np.eye(9), (1, 1, 1)),
    }
    for message, arguments in cases.items():
        with pytest.raises(ValueError, match=message):
            function(*arguments)
