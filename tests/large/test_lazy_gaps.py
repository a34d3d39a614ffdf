"""Tiles are made small here, so that a strip has many seams."""

import itertools
import weakref

import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from scipy import ndimage

import napari_scf as scf
from benchmarks import trials
from benchmarks.large import broken_curves
from napari_scf.arrays import tiling
from napari_scf.evidence import grid
from napari_scf.gaps import fronts

MAX_GAP = 24
TILE = 200
MASK = broken_curves((300, 1500), spacing=15)


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setitem(tiling.WORK_SIDES, 2, TILE)
    monkeypatch.setitem(tiling.WORK_SIDES, 3, 48)
    monkeypatch.setitem(grid.BLOCKS, 2, (256, 48))


def assert_same(lazy, whole):
    assert isinstance(lazy.mask, da.Array)
    np.testing.assert_array_equal(lazy.mask, whole.mask, strict=True)
    assert list(lazy.bridges) == list(whole.bridges)


def test_identical_across_seams():
    whole = scf.close_gaps(MASK, max_gap=MAX_GAP)
    assert sum((np.ptp(bridge.ends // TILE, axis=0) > 0).any() for bridge in whole.bridges) >= 3
    mask = da.from_array(MASK, 200).rechunk((97, 61))
    lazy = scf.close_gaps(mask, max_gap=MAX_GAP).persist()
    assert lazy.mask.chunks == mask.chunks
    assert_same(lazy, whole)


def test_identical_with_an_image_spacing_and_merged_labels():
    mask = ndimage.label(MASK[:120].T, np.ones((3, 3)))[0]
    grey = ndimage.gaussian_filter(np.random.default_rng(0).random(mask.shape) + (mask > 0), 1.5)
    image = np.dstack([grey, grey, grey / 2])
    options = {"max_gap": MAX_GAP, "spacing": (1, 1.5), "labels": "merge"}
    whole = scf.close_gaps(mask, image, **options)
    assert len(np.unique(whole.mask)) < mask.max()
    assert_same(
        scf.close_gaps(da.from_array(mask, 200), da.from_array(image, (333, 50, 1)), **options), whole
    )


@pytest.mark.parametrize("chunks", [-1, (1, -1), (13, 29), ((5, 90, 5), (1, 298, 1))], ids=str)
def test_any_chunks(chunks):
    mask = MASK[:100, :300] > 0
    assert_same(scf.close_gaps(da.from_array(mask, chunks)), scf.close_gaps(mask))


def test_a_zarr_array_is_lazy_too():
    mask = MASK[:100, :300]
    assert_same(scf.close_gaps(zarr.create_array({}, data=mask, chunks=(40, 40))), scf.close_gaps(mask))


@pytest.mark.parametrize("structure", ["auto", "tree"])
def test_identical_in_a_volume(structure):
    random, aspect = np.random.default_rng(0), np.array([2.0, 1, 1])
    strokes = trials.trees((100, 120, 120), random)
    truth = trials.drawn(strokes, (100, 120, 120), aspect)
    mask = trials.cut(truth, np.concatenate([points for points, _ in strokes]), aspect, 20, random)
    whole = scf.close_gaps(mask, spacing=aspect, structure=structure)
    assert len(whole.bridges) > 5
    assert_same(scf.close_gaps(da.from_array(mask, 32), spacing=aspect, structure=structure), whole)


def test_identical_where_curves_are_thicker_than_the_first_margin():
    mask = ndimage.zoom(MASK[:50, :70], 12, order=0)
    assert_same(scf.close_gaps(da.from_array(mask, 256)), scf.close_gaps(mask))


def test_nothing_is_read_until_it_is_used_and_then_the_search_runs_once():
    def load(block_id=None):
        read.append(block_id)
        return MASK[:100, :500]

    read = []
    repair = scf.close_gaps(da.map_blocks(load, chunks=((100,), (500,) * 8), meta=np.empty((0, 0), np.uint8)))
    assert read == []
    assert repair.bridges
    repair.mask[:, :TILE].compute()
    assert sorted(read) == [(0, 0)] + [(0, across) for across in range(8)]


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (da.zeros((9, 9)), {"max_gap": np.nan}, "max_gap"),
        (da.zeros((9, 9)), {"labels": "join"}, "labels"),
        (da.zeros((9, 9)), {"image": np.zeros((9, 8))}, "image has shape"),
        (da.zeros(9), {}, "mask must be"),
        (da.zeros((9, 9), dtype=complex), {}, "mask must hold"),
        (da.zeros((10**7, 10**7), chunks=10**6), {}, "tiles"),
    ],
)
def test_bad_arguments_fail_at_once(mask, options, message):
    with pytest.raises(ValueError, match=message):
        scf.close_gaps(mask, **options)


@pytest.mark.parametrize("labels", ["keep", "merge"])
def test_the_mask_is_never_held_whole(labels):
    def load():
        chunk = np.zeros((8, TILE), np.uint8)
        held[next(numbers)] = chunk
        most.append(len(held))
        return chunk

    held, numbers, most = weakref.WeakValueDictionary(), itertools.count(), []
    mask = da.map_blocks(load, chunks=((8,), (TILE,) * 60), meta=np.empty((0, 0), np.uint8), name="load")
    with dask.config.set(num_workers=2):
        assert not scf.close_gaps(mask.rechunk(300), max_gap=MAX_GAP, labels=labels).mask.any()
    assert max(most) < 30


def test_what_all_chunks_share_is_not_repeated_for_each_tile():
    def middle(brightest):
        calls.append(1)
        return np.float64(brightest / 2)

    picture, calls = MASK[:60, :1000], []
    smooth = da.from_array(picture, 100).map_overlap(
        ndimage.maximum_filter, depth=1, boundary="reflect", size=3
    )
    threshold = da.from_delayed(dask.delayed(middle)(smooth.max()), (), float)
    whole = ndimage.maximum_filter(picture, 3) > 127
    np.testing.assert_array_equal(scf.close_gaps(smooth > threshold).mask, scf.close_gaps(whole).mask)
    assert len(calls) == 2  # to search and to paint; not for 5 tiles each


def test_evidence_that_is_searched_in_batches_gives_the_same_mask(monkeypatch):
    whole = scf.close_gaps(MASK.T[:600])
    monkeypatch.setattr(fronts, "_BATCH", 500)
    parted = scf.close_gaps(MASK.T[:600])
    assert len(whole.bridges) > 20
    np.testing.assert_array_equal(parted.mask, whole.mask)
