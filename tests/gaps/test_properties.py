"""What holds for any mask."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_scf as scf
from napari_scf.contours.bridge import KINDS
from napari_scf.gaps import count_pieces, draw_bridges, find_bridges

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


@st.composite
def pictures(draw):
    """A label image of broken curves, blobs or speckle, and the grey picture that it was cut from."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.tuples(st.integers(1, 110), st.integers(1, 110)))

    def noise(grain):
        values = ndimage.gaussian_filter(random.normal(size=shape), grain, mode="constant")
        return values / np.abs(values).max()

    grey = -np.abs(noise(draw(st.sampled_from([0, 2, 6, 12]))))
    mask = (grey > -draw(st.floats(0.01, 0.4))) & (noise(4) > -0.2)
    return ndimage.label(mask, np.ones((3, 3)))[0], grey if draw(st.booleans()) else None


spacings = st.sampled_from([(1, 1), (1, 1), (2, 1), (1, 3.3)])


@seeded
@given(pictures(), spacings, st.floats(0, 80))
def test_bridges_only_add_pixels_and_never_add_pieces(picture, spacing, max_gap):
    mask, image = picture
    before = mask.copy()
    repair = scf.close_gaps(mask, image, max_gap, spacing=spacing)
    np.testing.assert_array_equal(mask, before)
    np.testing.assert_array_equal(repair.mask[mask > 0], mask[mask > 0])
    assert set(np.unique(repair.mask)) <= {0, *np.unique(mask)}
    assert count_pieces(repair.mask) <= count_pieces(mask)
    for bridge in repair.bridges:
        assert bridge.kind in KINDS
        assert 0 < bridge.confidence < 1
        assert np.linalg.norm(np.diff(bridge.ends, axis=0) * spacing) <= min(max_gap, bridge.length) + 0.1


@seeded
@given(pictures(), spacings, st.floats(0, 1))
def test_at_any_threshold_each_bridge_connects_the_labels_that_it_names(picture, spacing, least):
    mask, image = picture
    repair = scf.close_gaps(mask, image, spacing=spacing, min_confidence=least)
    pieces = ndimage.label(repair.mask, np.ones((3, 3)))[0]
    for bridge in repair.bridges:
        assert bridge.confidence >= least
        assert len(np.unique(pieces[np.isin(mask, bridge.labels)])) == 1


@pytest.mark.xfail(strict=True, reason="The network sees the image's border from far away.")
@settings(seeded, phases=[Phase.generate])
@given(pictures(), st.integers(1, 70), st.integers(1, 70))
def test_moving_a_mask_moves_its_bridges_exactly(picture, down, right):
    mask = np.pad(picture[0], 60)
    bridges = find_bridges(mask).bridges
    moved = find_bridges(np.pad(mask, ((down, 0), (right, 0)))).bridges
    assert len(moved) == len(bridges)
    np.testing.assert_array_equal(
        draw_bridges(mask, moved, origin=(down, right)), draw_bridges(mask, bridges)
    )
    window = draw_bridges(mask[down:, right:], bridges, origin=(down, right))
    np.testing.assert_array_equal(window, draw_bridges(mask, bridges)[down:, right:])


@settings(seeded, max_examples=12)
@given(pictures(), st.integers(1, 70), st.integers(1, 70))
def test_far_from_the_border_moving_a_mask_moves_its_bridges_exactly(picture, down, right):
    mask = np.pad(picture[0], 300)
    moved = scf.close_gaps(np.roll(mask, (down, right), axis=(0, 1))).mask
    np.testing.assert_array_equal(np.roll(moved, (-down, -right), axis=(0, 1)), scf.close_gaps(mask).mask)
