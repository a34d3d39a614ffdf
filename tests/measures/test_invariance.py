"""How a mask is stored, turned, padded or tiled changes nothing."""

import itertools

import dask.array as da
import networkx as nx
import numpy as np
import pytest
from scipy import ndimage

import napari_scf as scf
from benchmarks.measures import RING, drawn, ray
from napari_scf.arrays import tiling
from napari_scf.skeleton.lines import centre_lines

CASES = [(seed, spacing) for seed in (0, 1) for spacing in ((1, 1), (1, 2.5), (1, 1, 1), (2, 1, 1))]


def ragged(seed, axes):
    """Winding curves of many widths, with rough outlines, holes and specks. They keep off the border."""
    random, shape = np.random.default_rng(seed), (90, 110) if axes == 2 else (26, 40, 48)
    fields = [ndimage.gaussian_filter(random.normal(size=shape), 5) for _ in range(axes - 1)]
    near = np.linalg.norm([field / field.std() for field in fields], axis=0)
    return np.pad(near + random.normal(0, 0.1, shape) < 0.35, 12)


def stored_otherwise(values):
    """The same values, laid out in other ways."""
    spread = np.repeat(values, 2, axis=-1)[..., ::2]
    frozen = np.flip(np.flip(values).copy())
    frozen.flags.writeable = False
    return [np.asfortranarray(values), spread, frozen, values.astype(values.dtype.newbyteorder())]


def as_other_types(mask):
    return [
        mask.astype(kind) * kind(value) for kind, value in ((np.uint8, 255), (np.int64, 7), (np.float32, 1))
    ]


def turns(axes):
    """Some of the ways to transpose and flip."""
    orders = list(itertools.permutations(range(axes)))
    return zip(
        itertools.cycle(orders[::-1]), [(), *itertools.combinations(range(axes), axes - 1), (0,), (1,)]
    )


ON_MASKS = {
    "measure": lambda mask: scf.measure(mask).table.to_numpy(float),
    "compare": lambda mask: scf.compare(mask, mask[::-1], within=mask[:, ::-1]).table.to_numpy(),
    "label_regions": scf.label_regions,
    "label_fibres": scf.label_fibres,
    "close_gaps": lambda mask: scf.close_gaps(mask).mask != 0,
    "to_mask": lambda mask: scf.to_mask(mask).pixels != 0,
    "fit_parameters": lambda mask: scf.fit_parameters(mask).sigma2,
}
ON_PICTURES = {
    "to_mask": lambda picture: scf.to_mask(picture).pixels,
    "ridges": lambda picture: scf.to_mask(picture, ridges=True).pixels,
    "detect_keypoints": lambda picture: scf.detect_keypoints(picture, "ridges").positions,
    "complete": lambda picture: np.concatenate([one.curve for one in scf.complete(picture, "ridges").curves]),
    "close_gaps": lambda picture: scf.close_gaps(picture > 120, picture).mask,
}


@pytest.fixture(scope="module")
def strokes():
    mask = drawn([RING + 50, ray(30, 40, -30) + 48], 5, (100, 104))
    mask[40:50, :20] = mask[48, 48] = False
    return mask


@pytest.mark.parametrize("name", ON_MASKS)
def test_a_mask_s_layout_and_type_change_nothing(name, strokes):
    expected = ON_MASKS[name](strokes)
    for mask in *stored_otherwise(strokes.astype(np.uint16)), *as_other_types(strokes), strokes.T.copy().T:
        np.testing.assert_array_equal(ON_MASKS[name](mask), expected)


@pytest.mark.parametrize("name", ON_PICTURES)
def test_a_picture_s_layout_and_type_change_nothing(name, strokes):
    picture = (20 + 200 * ndimage.gaussian_filter(strokes * 1.0, 1)).astype(np.uint16)
    expected = ON_PICTURES[name](picture)
    for other in *stored_otherwise(picture), picture.astype(np.uint8), picture.astype(float):
        np.testing.assert_allclose(ON_PICTURES[name](other), expected, atol=1e-3)


@pytest.mark.parametrize("seed, spacing", CASES)
def test_flips_transposes_and_padding_give_the_very_same_branches(seed, spacing):
    mask, columns = ragged(seed, len(spacing)), ["length", "width", "tips", "piece"]
    numbers = scf.measure(mask, spacing)
    assert numbers.junctions > 3
    for order, flips in turns(mask.ndim):
        turned = np.pad(np.flip(mask, flips).transpose(order), (seed, 9))
        other = scf.measure(turned, np.take(spacing, order))
        assert other.totals == pytest.approx(numbers.totals, rel=1e-6)
        np.testing.assert_allclose(other.table[columns], numbers.table[columns], rtol=1e-4)


@pytest.mark.parametrize("function", [scf.label_regions, scf.label_fibres])
def test_flips_and_transposes_give_the_same_labelled_parts(function, strokes):
    mask = strokes | drawn([ray(100, 47, -47) + 50], 3, strokes.shape)
    labels = function(mask)
    for order, flips in turns(2):
        turned = function(np.flip(mask, flips).transpose(order))
        pairs = np.unique([np.flip(labels, flips).transpose(order).ravel(), turned.ravel()], axis=1)
        assert pairs.shape[1] == labels.max() + 1 == turned.max() + 1 > 2


@pytest.mark.parametrize("seed, spacing", CASES)
def test_the_numbers_agree_with_the_graph_the_tree_and_the_pixels(seed, spacing):
    mask = ragged(seed, len(spacing))
    numbers = scf.measure(mask, spacing)
    graph, degrees = numbers.graph, np.array([degree for _, degree in numbers.graph.degree])
    assert numbers.pieces == ndimage.label(mask, np.ones((3,) * mask.ndim))[1]
    assert numbers.pieces == nx.number_connected_components(graph) == (numbers.swc["parent"] < 0).sum()
    assert numbers.loops == graph.number_of_edges() - len(graph) + numbers.pieces
    assert (numbers.tips, numbers.junctions) == ((degrees == 1).sum(), (degrees > 2).sum())
    assert graph.size("length") == pytest.approx(numbers.length)


@pytest.mark.parametrize("seed, spacing", CASES[:4])
def test_tiles_give_the_same_lines_labels_and_numbers(seed, spacing, monkeypatch):
    monkeypatch.setitem(tiling.WORK_SIDES, len(spacing), 32)
    mask, aspect = ragged(seed, len(spacing)), np.array(spacing, float)
    region = np.indices(mask.shape).sum(axis=0) > 50
    tiled = scf.measure(da.from_array(mask, 21), spacing, da.from_array(region, 17))
    whole = scf.measure(mask, spacing, region)
    assert (tiled.totals, tiled.coverage) == (whole.totals, whole.coverage)
    labels = ndimage.label(mask, np.ones((3,) * mask.ndim))[0]
    _, skeleton, found = centre_lines(da.from_array(labels, 21), aspect)
    given = labels[*skeleton.pixels.T]  # It is 0 in a pinhole.
    assert found.all() and (found == given)[given > 0].all()
    np.testing.assert_array_equal(found, centre_lines(labels, aspect).labels)


def test_a_lake_that_is_wider_than_a_tile_is_one_body(monkeypatch):
    monkeypatch.setitem(tiling.WORK_SIDES, 2, 128)
    mask = np.hypot(*np.indices((400, 420)) - 200) < 120
    mask[199:202] = mask[:200, 199:202] = True
    assert scf.measure(da.from_array(mask, 100)).totals == scf.measure(mask).totals
    assert (scf.measure(mask).junctions, scf.measure(mask).tips) == (1, 3)
