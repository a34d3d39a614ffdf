"""The dock's controls give what the library gives."""

import dataclasses

import numpy as np
from qtpy.QtWidgets import QAbstractButton, QCheckBox, QComboBox, QLabel, QLineEdit, QSlider, QWidget

import napari_scf as scf
from napari_scf.plugin.common.widgets import Fold
from napari_scf.plugin.fields.keypoints import read_layer
from napari_scf.solvers.method import METHODS, method_class
from tests.plugin.scenes import ENDS, SHAPE, add_ends, assert_shows, broken_line


def test_detect_then_tune_then_reset(user):
    user.click("Detect")
    assert "no image" in user.reads
    user.viewer.add_labels(broken_line())
    user.choose("Detector", "Ends in a mask")
    user.click("Detect")
    found = scf.detect_keypoints(broken_line(), "mask")
    assert "Found 2 keypoints." in user.reads
    assert_shows(user, found)
    automatic = scf.solve(found, SHAPE, volumes=False)
    assert user.control("τ (px)", QLineEdit).text() == f"{automatic.tau:.3g}"

    user.unfold("Walk and method")
    user.type("σ² (rad²/px)", "0.012345")
    user.control("τ (px)", QSlider).setValue(100)  # Half way from 1 to 2000, on a log scale.
    user.type("Orientations", "24")
    assert_shows(user, found, sigma2=0.012345, tau=44.7, orientations=24)
    assert user.control("Preset", QComboBox).currentText() == "Custom"
    user.control("τ (px)", QCheckBox).click()
    assert_shows(user, found, sigma2=0.012345, orientations=24)

    user.choose("Preset", "Medium gaps, 40 px")
    assert user.dock.workspace.settings.tau == 40
    user.click("Reset")
    assert user.dock.workspace.settings == scf.Settings(kind="mask")
    assert_shows(user, found)


def test_detecting_over_drawn_keypoints_can_be_undone(user):
    layer = add_ends(user)
    user.choose("Detector", "Ends in a mask")
    user.click("Detect")
    assert "found no keypoints" in user.reads
    user.viewer.layers["Picture"].data = broken_line()
    user.click("Detect")
    assert read_layer(layer) == scf.detect_keypoints(broken_line(), "mask")
    user.click("Undo", user.unfold("Edit keypoints"))
    assert read_layer(layer) == ENDS


def test_a_bad_number_is_explained_and_changes_nothing(user):
    user.type("τ (px)", "30")
    for text in "abc", "nan", "", "0":
        user.type("τ (px)", text or " ")
        assert user.dock.workspace.settings.tau == 30
        assert user.control("τ (px)", QLineEdit).text() == "30"
    assert "tau must be greater than 0" in user.reads


def test_each_method_shows_its_own_options(user):
    fold = user.unfold("Walk and method").findChildren(QWidget, "options")[0]
    for name in METHODS:
        user.choose("Method", name)
        texts = (part for kind in (QLabel, QCheckBox) for part in fold.findChildren(kind))
        shown = {part.text() for part in texts if part.isVisibleTo(user.dock)} - {"auto"}
        assert shown == {option.metadata["label"] for option in dataclasses.fields(method_class(name))}

    add_ends(user)
    user.choose("Method", "transition")
    user.type("Steps N", "50")
    assert_shows(user, method=scf.Transition(steps=50))
    user.type("Steps N", "2.5")
    assert "whole number" in user.reads


def test_a_guide_and_a_painted_barrier_steer_the_walks(user):
    add_ends(user)
    guide = user.viewer.layers["Picture"].data = broken_line()
    wall = user.viewer.add_labels(np.zeros(SHAPE, np.uint8), name="Wall")
    user.unfold("Walk and method")
    user.click("Follow bright pixels")
    user.choose("Barrier", "Wall")
    shown = user.dock.live.solved
    wall.paint((26, 32), 1)
    user.until(lambda: user.dock.live.solved is not shown)
    assert_shows(user, guide=guide, barrier=wall.data)

    user.type("Sharp corners", "0.5")
    assert_shows(user, guide=guide, barrier=wall.data, corners=0.5)

    user.choose("Method", "explicit")
    assert "takes no guide" in user.reads
    assert not user.viewer.layers["Completion"].data.any()


def test_it_fits_a_small_screen_and_explains_its_controls(user):
    user.viewer.add_image(np.zeros((2, 8, 8)), name="a very long name " * 20)
    user.settle()
    column = user.dock.scroller.widget()
    assert column.sizeHint().height() < 450  # It opens on a few controls.
    for fold in user.dock.findChildren(Fold):
        fold.header.setChecked(True)
    user.settle()
    assert column.minimumSizeHint().width() < user.dock.sizeHint().width() - 20
    for kind in QAbstractButton, QComboBox, QLineEdit:
        for control in column.findChildren(kind):
            row = control.parentWidget()
            if control.isVisibleTo(column):
                assert control.toolTip() or row.toolTip() or isinstance(row, Fold), control
