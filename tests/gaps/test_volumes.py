"""Tubes in a volume, with equal and unequal voxels."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import euler_number

import napari_scf as scf
from napari_scf.gaps import bridge_field, count_pieces
from napari_scf.gaps.field import ANGLE_SD, POSITION_SD
from napari_scf.skeleton import masks

SIDE = 60


def tube(start, stop, radius=2.5, spacing=(1, 1, 1), gap=0):
    """The voxels within `radius` of a line, but for a gap in its middle."""
    start, stop = np.array([start, stop], float)
    offsets = (
        np.stack(np.meshgrid(*(np.arange(0, SIDE, step) for step in spacing), indexing="ij"), -1)
        - (start + stop) / 2
    )
    span = np.linalg.norm(stop - start)
    along = offsets @ (stop - start) / span
    return ((offsets**2).sum(-1) - along**2 <= radius**2) & (abs(along) <= span / 2) & (abs(along) >= gap / 2)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
@pytest.mark.parametrize(
    "ends", [((3, 30, 30), (57, 30, 30)), ((29.5, 29.5, 3), (29.5, 29.5, 57)), ((8, 10, 6), (50, 48, 54))]
)
def test_a_gap_in_any_direction_gets_a_tube_of_the_right_radius(ends, spacing):
    truth, mask = (tube(*ends, 3, spacing, gap) for gap in (0, 14))
    repair = scf.close_gaps(mask, spacing=spacing)
    (bridge,) = repair.bridges
    assert count_pieces(repair.mask) == 1
    assert bridge.length == pytest.approx(14, abs=3.5)
    assert (repair.mask ^ truth).sum() < 0.5 * (truth ^ mask).sum()


def test_tubes_that_pass_each_other_stay_apart():
    ends = ((14, 6, 6), (30, 54, 54)), ((26, 6, 54), (42, 54, 6))
    whole, mask = (np.any([tube(*each, gap=gap) for each in ends], axis=0) for gap in (0, 12))
    assert scf.close_gaps(whole, axes="zyx").looks_whole
    repair = scf.close_gaps(mask, axes="ZYX")
    assert count_pieces(repair.mask) == len(repair.bridges) == 2
    assert ndimage.distance_transform_edt(~whole)[repair.mask].max() < 2


def test_axes_are_never_guessed():
    with pytest.raises(ValueError, match="axes='zyx'.*axes='tyx'"):
        scf.close_gaps(np.zeros((9, 9, 9), bool))
    for options in (
        {"axes": "zxy"},
        {"axes": "yx"},
        {"axes": "tyx", "spacing": (1, 1, 1)},
        {"axes": "zyx", "spacing": (1, 1)},
    ):
        with pytest.raises(ValueError, match="axes must be|spacing must be"):
            scf.close_gaps(np.zeros((9, 9, 9), bool), **options)


def test_a_series_of_volumes_with_labels():
    mask = tube((3, 30, 30), (57, 30, 30), gap=12) * np.where(np.arange(SIDE) < 30, 4, 9)[:, None, None]
    repair = scf.close_gaps(np.stack([mask * 0, mask]), axes="tzyx", labels="merge")
    assert [(bridge.plane, sorted(bridge.labels)) for bridge in repair.bridges] == [((1,), [4, 9])]
    assert np.unique(repair.mask).tolist() == [0, 4]


def test_the_image_steers_a_bridge_out_of_its_plane():
    ends = (30, 30, 3), (30, 30, 57)
    mask = tube(*ends, 1.5, gap=24)
    hidden = tube((30, 30, 18), (35, 30, 30), 1.5) | tube((35, 30, 30), (30, 30, 42), 1.5)
    image = ndimage.gaussian_filter(np.maximum(mask, 0.5 * hidden), 0.7)
    repair = scf.close_gaps(mask, image, axes="zyx")
    assert count_pieces(repair.mask) == 1
    assert np.flatnonzero(repair.mask[:, 30, 30]).mean() == pytest.approx(34.5, abs=1.5)


def test_a_volume_that_cannot_fit_is_refused_with_the_way_out():
    with pytest.raises(ValueError, match="GB of memory.*dask"):
        scf.close_gaps(np.broadcast_to(False, (10**4,) * 3), axes="zyx")


def test_the_field_is_that_of_random_walks_in_space():
    span, sigma2, count, random = 30, 0.004, 400_000, np.random.default_rng(0)
    points, steps = (
        random.normal(0, POSITION_SD, (count, 3)),
        random.normal(0, np.radians(ANGLE_SD), (count, 3)),
    )
    points[:, 2], steps[:, 2], passes = 0, 1, {}
    for slice_ in range(1, span + 1):
        steps += random.normal(0, np.sqrt(sigma2), (count, 3))
        steps /= np.linalg.norm(steps, axis=1, keepdims=True)
        points += steps / np.maximum(steps[:, 2:], 0.3)
        passes[slice_] = points[:, :2].copy()
    arrived = np.exp(
        -(points[:, :2] ** 2).sum(1) / 2 / POSITION_SD**2
        - (steps[:, :2] ** 2).sum(1) / 2 / np.radians(ANGLE_SD) ** 2
    )

    bridge = scf.Bridge(np.linspace([0, 0, 0], [0, 0, span], 17), span, "end-to-end", 1, 1)
    field, origin = bridge_field(bridge, sigma2=sigma2)
    for slice_ in (5, 15):
        section = field[:, :, slice_ - origin[2]]
        edges = [
            np.arange(size + 1) + start - 0.5 for size, start in zip(section.shape, origin, strict=False)
        ]
        walks = np.histogram2d(*passes[slice_].T, edges, weights=arrived / arrived.sum())[0]
        assert abs(section - walks).sum() < 0.12


@pytest.mark.parametrize("shape", [(30, 30), (12, 12, 12)])
def test_the_euler_number_is_that_of_scikit_image(shape):
    mask = np.random.default_rng(0).random(shape) < 0.4
    assert masks.euler_number(mask) == euler_number(mask, len(shape))
