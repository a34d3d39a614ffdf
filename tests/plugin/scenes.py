"""Small inputs for the dock, and the library's own answer to compare the window with."""

import numpy as np

import napari_scf as scf
from napari_scf.plugin.common.placement import Placement
from napari_scf.plugin.fields.keypoints import read_layer

SHAPE = 48, 64
ENDS = scf.Keypoints([[30, 12], [30, 52]], [25, 155])


def add_ends(user, keypoints=ENDS, **image_options):
    """A blank image with keypoints on it. Returns the keypoint layer."""
    image = user.viewer.add_image(np.zeros(SHAPE), name="Picture", **image_options)
    return user.dock.keypoints.add(keypoints, Placement.of(image))


def broken_line(shape=SHAPE, row=24, gap=(24, 40)):
    """A mask of a level line from border to border, with one gap."""
    mask = np.zeros(shape, np.uint8)
    mask[row - 1 : row + 2] = 1
    mask[:, slice(*gap)] = 0
    return mask


def assert_shows(user, keypoints=None, shape=SHAPE, **options):
    """The three sum layers hold what `solve` gives for these keypoints, by default the dock's."""
    user.settle()
    keypoints = read_layer(user.dock.workspace.keypoints) if keypoints is None else keypoints
    fields = scf.solve(keypoints, shape, **options, volumes=False)
    assert fields.source.any()
    for name in "source", "sink", "completion":
        shown, expected = np.squeeze(user.viewer.layers[name.title()].data), getattr(fields, name)[0]
        np.testing.assert_allclose(shown, expected, rtol=1e-4, atol=1e-6 * expected.max())
