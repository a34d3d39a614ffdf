import numpy as np
import pytest
from scipy import ndimage

import napari_scf as scf


def walks(sigma2, tau, count, step=0.5, seed=0):
    """Simulated walks, whose lifetimes are the quantiles of an exponential distribution."""
    random = np.random.default_rng(seed)
    for length in -tau * np.log((np.arange(count) + 0.5) / count):
        turns = random.normal(0, np.sqrt(sigma2 * step), round(length / step) + 1)
        headings = random.uniform(0, 2 * np.pi) + turns.cumsum()
        yield step * np.column_stack([np.sin(headings), np.cos(headings)]).cumsum(axis=0)


def mask_of(curves, side, seed=0):
    random, mask = np.random.default_rng(seed), np.zeros((side, side), bool)
    for curve in curves:
        pixels = np.round(curve + random.uniform(0, side, 2)).astype(int) % side
        mask[*pixels.T] = True
    return mask


@pytest.mark.parametrize(("sigma2", "tau"), [(0.0005, 200), (0.005, 80), (0.02, 40), (0.1, 25)])
@pytest.mark.parametrize("step", [0.5, 2])
def test_simulated_walks_give_back_their_parameters(sigma2, tau, step):
    fit = scf.fit_parameters(list(walks(sigma2, tau, 500, step)))
    assert (fit.sigma2, fit.tau) == pytest.approx((sigma2, tau), rel=0.15)


@pytest.mark.parametrize("sigma2", [0.0005, 0.005, 0.02])
def test_rounding_to_pixels_does_not_inflate_sigma2(sigma2):
    fit = scf.fit_parameters([curve.round() for curve in walks(sigma2, 150, 300, step=1)])
    assert (fit.sigma2, fit.tau) == pytest.approx((sigma2, 150), rel=0.15)


@pytest.mark.parametrize(("sigma2", "thickening"), [(0.001, 0), (0.005, 1), (0.015, 0)])
def test_a_mask_of_walks_gives_back_their_parameters(sigma2, thickening):
    mask = mask_of(walks(sigma2, 100, 300), 1600)
    fit = scf.fit_parameters(ndimage.maximum_filter(mask, 1 + 2 * thickening))
    assert (fit.sigma2, fit.tau) == pytest.approx((sigma2, 100), rel=0.15)


def test_a_few_clicks_along_each_curve_are_enough():
    clicked = [curve[::12] for curve in walks(0.003, 200, 200, step=1)]
    assert scf.fit_parameters(clicked).sigma2 == pytest.approx(0.003, rel=0.15)


@pytest.mark.parametrize("slope", [0, 0.1, 0.4, 1])
def test_a_staircase_is_straight(slope):
    curve = np.column_stack([(slope * np.arange(300)).round(), np.arange(300)]).astype(int)
    mask = np.zeros((320, 320), bool)
    mask[*(curve + 10).T] = True
    assert scf.fit_parameters(mask).sigma2 < 1e-4
    assert scf.fit_parameters(curve).sigma2 < 1e-4


def test_spacing_undoes_a_squeeze():
    curves = list(walks(0.005, 80, 50))
    squeezed = scf.fit_parameters([curve / (2, 1) for curve in curves], spacing=(2, 1))
    assert squeezed == scf.fit_parameters(curves)


@pytest.mark.parametrize(
    ("curves", "message"),
    [
        ([], "nothing long enough"),
        (np.zeros((50, 50)), "nothing long enough"),
        ([[[0, 0], [1, 1]]], "nothing long enough"),
        ([[[0, 0], [np.nan, 50]]], "NaN"),
        ([np.zeros((9, 3))], r"\(n, 2\)"),
        ([[[0, 0], [0, 1e12]]], "px long in all"),
        (np.random.default_rng(0).random((50, 50)), "Threshold it first"),
        (5, "list of"),
    ],
)
def test_bad_curves_are_explained(curves, message):
    with pytest.raises(ValueError, match=message):
        scf.fit_parameters(curves)
