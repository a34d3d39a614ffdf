"""The folds for stimuli, closed shapes, fitting and scoring."""

import numpy as np
import pytest

import napari_scf as scf
from napari_scf.plugin.common.placement import Placement
from napari_scf.plugin.fields.dock.fit import shape_lines
from tests.plugin.scenes import ENDS, SHAPE, add_ends, assert_shows


def test_a_stimulus_follows_its_controls(user):
    user.unfold("Make a stimulus")
    user.type("Size (px)", "128")
    user.click("Make")
    user.type("Corners", "4")
    user.type("Rotation (°)", "15")
    figure = scf.stimuli.kanizsa(4, 128, rotation=15)
    np.testing.assert_allclose(user.viewer.layers["Kanizsa polygon"].data, 1 - figure.image)
    assert_shows(user, figure.keypoints, (128, 128))

    user.type("Misalign (°)", "180")
    faded = user.viewer.layers["Completion"]
    assert faded.data.max() < faded.contrast_limits[1] / 100
    user.click("Hold contrast", user.unfold("More settings"))
    assert faded.data.max() >= faded.contrast_limits[1]


def test_a_closed_shape_is_found_in_clutter(user):
    user.unfold("Make a stimulus")
    user.choose("Figure", "Contour in clutter")
    user.click("Make")
    figure, layers = scf.stimuli.clutter(), user.viewer.layers
    field = scf.salient_field(figure.keypoints, figure.image.shape, volumes=False)
    np.testing.assert_array_equal(layers["Completion"].data, field.completion[0])

    user.unfold("Closed shapes")
    user.click("Show saliency")
    np.testing.assert_array_equal(layers["Saliency"].features["saliency"], scf.saliency(figure.keypoints))
    user.click("Trace contours")
    user.click("Trace contours")
    [traced] = layers["Closed contours"].data
    assert np.linalg.norm(traced[:, None] - figure.contour, axis=-1).min(1).mean() < 2
    assert len(layers) == 8


def test_fit_score_and_iterate_in_the_pixels_of_a_scaled_image(user):
    add_ends(user, scale=(2, 2))
    user.unfold("Fit and score")
    user.click("Fit σ² and τ")
    assert "Choose a Shapes layer or a mask" in user.reads
    arch = np.array([[30, 12], [26, 24], [26, 40], [30, 52.0]])
    user.viewer.add_shapes([2 * arch], shape_type="path", name="Arch")
    user.choose("Curves", "Arch")
    user.click("Score")
    assert str(scf.score_field(scf.solve(ENDS, SHAPE, volumes=False), arch)) in user.reads

    user.click("Fit σ² and τ")
    fit = scf.fit_parameters([arch])
    assert_shows(user, sigma2=fit.sigma2, tau=fit.tau)

    ring = (np.abs(np.hypot(*np.mgrid[-24:24, -32:32]) - 20) < 1.5).astype(np.uint8)
    user.viewer.add_labels(ring, scale=(6, 6), name="Ring")
    user.choose("Curves", "Ring")
    user.click("Fit σ² and τ")
    assert user.dock.workspace.settings.sigma2 == pytest.approx(scf.fit_parameters(ring).sigma2 / 3)

    user.click("Reset")
    user.choose("Contours", "Iterated curvature")
    curved = scf.iterate_curvature(ENDS, SHAPE, volumes=False)
    np.testing.assert_array_equal(user.viewer.layers["Completion"].data, curved.completion[0])


def test_ellipses_and_polygons_are_read_as_closed_outlines():
    from napari.layers import Shapes

    box = np.array([[0, 0], [0, 40], [20, 40], [20, 0]])
    layer = Shapes([box, box], shape_type=["ellipse", "polygon"])
    ellipse, polygon = shape_lines(layer, Placement.of(layer))
    assert np.hypot(*((ellipse - (10, 20)) / (10, 20)).T) == pytest.approx(1)
    np.testing.assert_array_equal(ellipse[0], ellipse[-1])
    np.testing.assert_array_equal(polygon, box[[0, 1, 2, 3, 0]])
