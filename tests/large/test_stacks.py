from dataclasses import replace

import dask.array as da
import numpy as np
import pytest

import napari_scf as scf
from benchmarks.large import broken_curves

STACK = np.stack([broken_curves((90, 140), seed, spacing=10) for seed in range(4)]).reshape(2, 2, 90, 140)
STACK[0, 1] = 0
ENDS = scf.StackKeypoints([[16, 5], [16, 27], [5, 9], [20, 9]], [20, 160, 270, 90], planes=[0, 0, 2, 2])


@pytest.mark.parametrize("kind", [np.asarray, lambda stack: da.from_array(stack, (2, 1, 50, 50))])
def test_gaps_are_closed_plane_by_plane(kind):
    repair, bridges = scf.close_gaps(kind(STACK), axes="ttyx"), []
    for plane in np.ndindex(2, 2):
        alone = scf.close_gaps(STACK[plane])
        np.testing.assert_array_equal(repair.mask[plane], alone.mask, strict=True)
        bridges += [replace(bridge, plane=plane) for bridge in alone.bridges]
    assert bridges
    assert list(repair.bridges) == bridges


def test_keypoints_are_found_plane_by_plane():
    keypoints = scf.detect_keypoints(STACK, "mask")
    assert len(keypoints) > 0
    for plane in np.ndindex(2, 2):
        assert keypoints.in_plane(plane) == scf.detect_keypoints(STACK[plane], "mask")


@pytest.mark.parametrize("tile", [None, 32])
def test_fields_are_solved_plane_by_plane(tile):
    guide, done = np.random.default_rng(0).random((3, 32, 32)), []
    fields = scf.solve(ENDS, guide.shape, orientations=8, guide=guide, tile=tile, progress=done.append)
    assert fields.completion.shape == (3, 8, 32, 32)
    assert not fields.source[1].any()
    assert done == sorted(done)
    for plane in 0, 2:
        alone = scf.solve(ENDS.in_plane(plane), (32, 32), orientations=8, guide=guide[plane])
        np.testing.assert_allclose(fields.completion[plane], alone.completion, rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scf.solve(ENDS, (32, 32)), "several planes"),
        (lambda: scf.solve(ENDS, (2, 32, 32)), "outside the shape"),
        (lambda: scf.solve(ENDS, (3, 32, 32), guide=np.ones((32, 32))), "guide must have the stack's shape"),
        (lambda: scf.solve(ENDS.in_plane(0), (32, 32, 3)), r"colour image use shape\[:2\]"),
        (lambda: scf.solve(ENDS, (10**9, 32, 32)), "planes"),
        (lambda: scf.solve(ENDS, (10**5, 256, 256)), "GB of memory"),
        (lambda: scf.close_gaps(np.zeros((50, 50, 3), bool)), "colour image"),
        (lambda: scf.close_gaps(STACK, STACK[0, 0]), "image has shape"),
        (lambda: scf.StackKeypoints([1, 2], 0, planes=[-1]), "planes must be indices"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
