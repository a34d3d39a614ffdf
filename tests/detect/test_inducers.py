"""From a picture to its illusory contour, on figures that `stimuli` did not draw."""

import numpy as np
import pytest

import napari_scf as scf
from benchmarks import drawings
from benchmarks.drawings import bar, contrast, degrade, misses, paint

SQUARE = np.array([0, 1, 1 + 1j, 1j])


def box(left, top, width, height):
    return left + 1j * top + SQUARE.real * width + 1j * SQUARE.imag * height


def assert_found(image, true, roles):
    found = scf.detect_keypoints(image, "inducers")
    assert list(found.roles) == [roles] * len(true)
    distances, turns = misses(found, true)
    assert distances.max() < 1
    assert turns.max() < 3


@pytest.mark.parametrize("smooth", [True, False])
def test_a_corner_carries_on_both_its_edges(smooth):
    corners = 64 + 64j + 45 * np.exp(1j * np.radians([10, 130, 250]))
    sides = np.r_[corners - np.roll(corners, 1), corners - np.roll(corners, -1)]
    true = scf.Keypoints(drawings.pairs(np.tile(corners, 2)), -np.angle(sides, deg=True))
    assert_found(paint([corners], 128, smooth), true, "end")


@pytest.mark.parametrize("width", [1.5, 4, 14])
def test_a_line_end_gives_its_normal(width):
    image, ends = drawings.stroke(0, width)
    assert_found(image, scf.Keypoints(ends.positions, ends.angles + 90), "through")


def test_a_t_junction_carries_on_only_the_hidden_edge():
    image = paint([box(-9, 40, 150, 40), box(50, -9, 30, 150)], 128, greys=[0.5, 0])
    assert_found(image, scf.Keypoints([[40, 50], [80, 50], [40, 80], [80, 80]], [0, 0, 180, 180]), "end")


def test_a_line_that_passes_behind_a_bar_completes_there():
    image = paint([bar(-9 + 44j, 137 + 84j, 3), box(44, -9, 40, 150)], 128)
    assert contrast(image, np.array([[64, 64]])) > 50


def test_a_disc_induces_nothing():
    disc = paint([64 + 64j + 25 * np.exp(1j * np.linspace(0, 2 * np.pi, 99))], 128, smooth=False)
    assert len(scf.detect_keypoints(degrade(disc, 0, 0.1), "inducers")) == 0


@pytest.mark.parametrize("size", [200, 320])
@pytest.mark.parametrize("seed", range(100, 112))
def test_random_figures_complete_with_the_defaults(seed, size):
    figure = drawings.random_figure(seed, size)
    assert contrast(figure.image, figure.middles).min() >= 15


@pytest.mark.parametrize("corners", [3, 4])
@pytest.mark.parametrize("turned", [90, 180])
def test_sides_vanish_with_the_discs_turned_away(corners, turned):
    facing, away = (drawings.kanizsa(corners, rotation=17, turned=turn) for turn in (0, turned))
    assert contrast(facing.image, facing.middles).min() >= 15
    assert contrast(away.image, away.middles).max() < 1.5


@pytest.mark.parametrize(("sticks", "width"), [(4, 3), (6, 18), (24, 1.5)])
def test_the_inner_circle_outweighs_the_outer(sticks, width):
    figure = drawings.ehrenstein(sticks, 256, radius=50, length=55, width=width, rotation=8)
    outer = 128 + (figure.middles - 128) * 105 / 50
    inside, outside = np.split(contrast(figure.image, np.vstack([figure.middles, outer])), 2)
    assert inside.min() >= max(15, 5 * outside.max())


def test_hot_and_dead_pixels_do_not_hide_the_figure():
    figure, random = drawings.kanizsa(3), np.random.default_rng(0)
    image = np.where(random.random(figure.image.shape) < 0.01, 1 - figure.image, figure.image)
    assert contrast(image, figure.middles).min() >= 15


def test_the_circle_vanishes_with_the_sticks_turned_aslant():
    figure = drawings.ehrenstein(8, turned=45)
    assert contrast(figure.image, figure.middles).max() < 1
