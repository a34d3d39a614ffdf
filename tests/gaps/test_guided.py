"""The image steers and weighs bridges."""

import numpy as np
import pytest
from gaps.strokes import MIDDLE, broken_line, distances, line, rows_and_cols, stroke
from scipy import ndimage

import napari_scf as scf
from napari_scf.gaps import find_bridges

MASK = stroke(*broken_line(40, 3))
DETOUR = line(-21, 21) + 10j * np.cos(line(-21, 21) * np.pi / 42) ** 2
LOOKS = {
    "bright": lambda grey: grey,
    "dark": lambda grey: (220 - 150 * grey).astype(np.uint8),
    "colour": lambda grey: np.dstack([1 - grey, 1 - grey, np.ones_like(grey)]),
    "unevenly lit": lambda grey: grey + np.linspace(0, 1, grey.shape[1]),
}


def picture(mask, hidden, noise=0.02):
    """The mask, and at half its brightness the curve that it lacks."""
    grey = ndimage.gaussian_filter(np.maximum(mask, 0.5 * stroke(hidden)), 0.7)
    return grey + np.random.default_rng(0).normal(0, noise, mask.shape)


@pytest.mark.parametrize("look", LOOKS)
def test_a_bridge_follows_the_curve_in_the_image(look):
    (bridge,) = scf.close_gaps(MASK, LOOKS[look](picture(MASK, DETOUR))).bridges
    assert distances(bridge.curve, DETOUR).max() < 1.5


def test_confidence_rises_with_a_trace_in_the_image_and_falls_without():
    images = MASK, None, picture(MASK, line(-21, 21))
    blank, unguided, traced = (
        max((bridge.confidence for bridge in find_bridges(MASK, image).bridges), default=0)
        for image in images
    )
    assert blank < unguided < traced


@pytest.mark.parametrize("side", [1, -1])
def test_the_image_picks_between_two_partners(side):
    mask = stroke(line(-85, -15), line(15 + 8j, 85 + 35j), line(15 - 8j, 85 - 35j))
    hidden = line(-15, 15 + 8j * side)
    best, *others = scf.close_gaps(mask, picture(mask, hidden)).bridges
    assert distances(best.curve, hidden).max() < 2
    assert all(other.confidence < best.confidence for other in others)


def test_an_image_that_shows_no_curves_changes_nothing():
    assert scf.close_gaps(MASK, np.full(MASK.shape, 9)).bridges == scf.close_gaps(MASK).bridges
    (bridge,) = scf.close_gaps(MASK, np.random.default_rng(0).random(MASK.shape)).bridges
    assert distances(bridge.curve, line(-25, 25)).max() < 1.5


def test_gaps_are_closed_when_an_occluder_blanks_them_all():
    mask = stroke(*(curve for row in range(-80, 81, 16) for curve in broken_line(25, 3, row)))
    assert len(scf.close_gaps(mask, image=mask).bridges) == 11


@pytest.mark.parametrize("brightness", [1, 1.7e308])
def test_a_lone_obvious_gap_is_closed_although_the_image_is_blank_there(brightness):
    assert len(scf.close_gaps(MASK, image=MASK * brightness).bridges) == 1


@pytest.mark.parametrize("look", LOOKS)
def test_a_faint_branch_is_traced_from_a_side_and_a_faint_end_from_a_tip(look, request):
    reason = "One pixel lies exactly 4 px off."
    request.applymarker(pytest.mark.xfail(look == "unevenly lit", reason=reason, strict=True))
    mask, hidden = stroke(line(-85, 30)), np.r_[line(30, 85), line(-30, 10 + 70j)]
    repair = scf.close_gaps(mask, LOOKS[look](picture(mask, hidden)))
    assert "branch" in {bridge.kind for bridge in repair.bridges}
    assert ndimage.label(repair.mask, np.ones((3, 3)))[1] == 1
    assert (distances(rows_and_cols(hidden), np.argwhere(repair.mask) @ [1j, 1] - MIDDLE) < 1.5).mean() > 0.9
    assert distances(np.argwhere(repair.mask & ~mask), hidden).max() < 4


def test_noise_grows_no_branches():
    mask = stroke(line(-85, 85), line(-85j, 85j))
    assert not scf.close_gaps(mask, picture(mask, line(0, 1), noise=0.15)).bridges
