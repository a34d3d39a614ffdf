"""The evidence for a picture's lines, in view and behind occluders."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from skimage.morphology import remove_small_objects

from ..core.tasks import Progress, part
from ..core.vectors import length, unit
from ..evidence.pictures import STARK, Picture
from .ends import curve_ends
from .evidence import COVERED, LINKED, SURE, ContourEvidence, chance_ahead, seeded, weighted

_ADRIFT = 0.4  # factor in the chance of a line that no visible one leads to
_GLANCE = 256  # cells along a picture when the other polarity is tried, if half its size allows
_APART = 0.5  # of its lines must lie clear of the others. The spaces beside lines are no lines.
_PLAIN = 0.2  # the least share of the others' height, and of their area, that they must have
_ABOVE = 2.5  # times the usual height of the grain, from which any line shows
_CRUMB = 12  # pixels
_NARROWEST = 11  # px across an occluder of lines, somewhere
_HUE = np.cos(np.radians(35))  # between the colours of a trunk and of the other lines
_TRUNK_STRENGTHS, _TRUNK_WIDTH = (0.7, 4), 4  # times their contrast, and their width
_ROUND = 0.25  # of its contrast, by which it varies inside. An occluder is flatter.
_WIDEST = 25  # px across a line


def lines_behind(
    planes: np.ndarray,
    hidden: np.ndarray,
    found: np.ndarray,
    scale: float | None,
    polarity: str,
    progress: Progress,
) -> ContourEvidence:
    """The lines, given what is `hidden` and the occluders that were `found`.

    A line looks like an occluder too. So only those count that are wide, unlike the lines, and met by some.
    """
    found = ndimage.maximum_filter(seeded(found, ndimage.minimum_filter(found, _NARROWEST)), 3)
    lines = _lines(planes, hidden | found, scale, polarity, part(progress, 0, 0.6))
    if not found.any():
        return lines
    arriving = seeded(lines.visible, ndimage.maximum_filter(found, 7))
    met = (arriving & ~ndimage.maximum_filter(found, _WIDEST)).any()
    occluders = found & ~_trunks(planes, found, lines.visible, hidden) if met else np.zeros_like(found)
    if np.array_equal(occluders, found):
        return lines
    return _lines(planes, hidden | occluders, scale, polarity, part(progress, 0.6, 1))


@np.errstate(invalid="ignore")  # A piece with nothing around it is no trunk.
def _trunks(planes: np.ndarray, found: np.ndarray, lines: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The pieces of `found` that are round, of the lines' colour, and only somewhat stronger and wider."""
    pieces, count = ndimage.label(found)
    pieces[lines] = count + 1
    around = ndimage.maximum_filter(pieces, _NARROWEST) * ~(found | lines | hidden)
    numbers, depths = np.arange(count + 1) + 1, ndimage.distance_transform_edt(pieces > 0)
    own, grounds = (
        np.transpose([ndimage.mean(plane, where, numbers) for plane in planes]) for where in (pieces, around)
    )
    contrasts, widths = own - grounds, ndimage.mean(depths, pieces, numbers)
    strengths = contrasts @ contrasts[-1] / (contrasts[-1] @ contrasts[-1])
    grey = np.einsum("k,krc->rc", unit(contrasts[-1]), planes)
    spreads = ndimage.standard_deviation(grey, pieces * (depths > 3), numbers) / length(contrasts)
    alike = (unit(contrasts) @ unit(contrasts[-1]) > _HUE) & (widths < _TRUNK_WIDTH * widths[-1])
    alike &= spreads > _ROUND
    alike &= (strengths > _TRUNK_STRENGTHS[0]) & (strengths < _TRUNK_STRENGTHS[1])
    return np.r_[False, alike][pieces] & found


def _lines(
    planes: np.ndarray, covered: np.ndarray, scale: float | None, polarity: str, progress: Progress
) -> ContourEvidence:
    """What the network of `to_mask` sees. "auto" takes both polarities, if their lines lie apart."""
    dark = None if polarity == "auto" else polarity == "dark"
    main = Picture.of(np.moveaxis(planes, 0, -1), np.ones(2), covered if covered.any() else None, dark)
    main = replace(main, grid=replace(main.grid, zoom=max(main.grid.zoom, scale or 1)))
    progress(0.3)
    maps, heights = main.curves(), _heights(planes, main)
    if dark is None and main.colour is not None:
        other = replace(main, colour=-main.colour)
        zoom = np.clip(np.sqrt(covered.size) / _GLANCE, main.grid.zoom, 2 * main.grid.zoom)
        lines = replace(other, grid=replace(main.grid, zoom=zoom)).certainty() > SURE
        depths = _heights(planes, other)
        apart = lines & (depths > _PLAIN) & ~ndimage.maximum_filter(maps[0] > SURE, _WIDEST)
        if apart.sum() > max(_APART * lines.sum(), _PLAIN * np.sum(maps[0] > SURE)):
            near = ndimage.maximum_filter(apart, _NARROWEST)
            maps, heights = np.where(near, other.curves(), maps), np.where(near, depths, heights)
    progress(0.9)
    # The certainty doubts short lines, which grain can mimic. But not those that tower above the grain.
    chance, grain = maps[1].clip(0, 1), np.median(heights)
    stark = heights > max(SURE, STARK * grain)
    stark = seeded(stark & ndimage.maximum_filter(chance > LINKED, 7), chance > LINKED)
    # The network also fills gaps that hold only grain. Those are completed, not seen.
    shown = heights >= np.minimum(_ABOVE * grain, _PLAIN * ndimage.maximum_filter(heights, _WIDEST))
    visible = ((maps[0] > SURE) & shown | stark) & ~covered
    visible = remove_small_objects(visible, max_size=_CRUMB, connectivity=2)
    chance *= np.where(seeded(chance > COVERED, visible) | covered, 1, _ADRIFT) * visible.any()
    course = ((maps[2] + 1j * maps[3]) / (maps[1] + 1e-9))[::2, ::2]
    ends = curve_ends(visible, heights * ~covered, shortest=5, spur=5, slender=2, blur=1)
    chances = np.array([chance * ~covered, 0 * chance, chance * covered])
    ends = weighted(ends, chance_ahead(chance, ends, 180))
    return ContourEvidence(chances, np.array([course] * 2), visible, covered, ends)


def _heights(planes: np.ndarray, picture: Picture) -> np.ndarray:
    """How far the lines stand out from their surroundings."""
    grey = np.einsum("k,krc->rc", np.asarray(picture.colour, np.float32), planes)
    return ndimage.white_tophat(ndimage.gaussian_filter(grey, 1), round(_WIDEST * picture.grid.zoom) | 1)
