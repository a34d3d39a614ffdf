"""What the networks see of a picture's contours, and the keypoints where those stop."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from skimage.morphology import remove_small_objects

from ..core.angles import to_angles, to_steps
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, part
from ..core.vectors import length, points_at, unit
from ..evidence.pictures import STARK, Picture
from ..evidence.pyramid import MAPS, doubled, halved, opponents, see_surfaces, sharpened
from ..skeleton.lines import skeletonize
from . import inducers
from .crests import Crests
from .ends import curve_ends
from .images import SMALLEST, as_picture, colour_planes, main_colour, sample

BYTES_PER_PIXEL = 160
CURVE_KINDS = ("faint", "illusory", "hidden")
SECTION = 2.76  # px; the sum of the chances across a sure contour, whose band is a Gaussian
_LEAST_WEIGHT = 0.01  # of an inducer at which the network sees no contour start
_HAZE = 0.05  # the chance that says nothing
_SURE = 0.5  # the chance of what is plain to see
_LINKED = 0.3  # A visible edge is likelier than this all along, and than `_SURE` somewhere.
_COVERED = 0.15  # An occluder is likelier than this all over, and than `_SURE` somewhere.
_ADRIFT = 0.4  # factor in the chance of a line that no visible one leads to
_SHORTEST = 12  # px. A shorter edge has no heading to speak of.
_RIM = 3  # px along the border. Lines that it cuts off induce nothing.
_SPACING = 7.5  # px between elements
_AHEAD = np.array([2, 4, 7, 11])  # px from a keypoint at which its contour is looked for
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


@dataclass(frozen=True, eq=False)
class ContourEvidence:
    """The contours of one picture.

    Attributes
    ----------
    chances : (3, row, col) array
        That a contour passes within about a pixel: one in view, however faint, an illusory and a hidden one.
    courses : (2, row / 2, col / 2) complex array
        The orientation of the first of those, and of the other two, as in `mean_course`.
    visible, covered : bool arrays
        The contours that are plain to see, and the pixels that hide the scene.
    ends : Keypoints
        Where visible contours stop.
    """

    chances: np.ndarray
    courses: np.ndarray
    visible: np.ndarray
    covered: np.ndarray
    ends: Keypoints


def see_contours(
    image: object,
    kind: str,
    scale: float | None,
    polarity: str,
    hidden: np.ndarray | None,
    progress: Progress,
) -> ContourEvidence:
    """The "edges", "ridges" or "inducers" of one picture. The values of `hidden` pixels are not read."""
    picture = as_picture(image, BYTES_PER_PIXEL, hidden)
    shape = picture.shape[:2]
    hidden = np.zeros(shape, bool) if hidden is None else hidden
    planes = colour_planes(picture)
    if min(shape) < SMALLEST or not planes.any():
        courses = np.zeros((2, *np.add(shape, 1) // 2), np.complex64)
        nothing = np.zeros((len(CURVE_KINDS), *shape), np.float32)
        return ContourEvidence(nothing, courses, nothing[0] > 0, hidden, Keypoints([], []))
    maps, courses = _surfaces(planes, kind, hidden, scale, part(progress, 0, 0.9 if kind == "edges" else 0.4))
    maps[MAPS.index("visible")] *= ~hidden
    cover = maps[MAPS.index("cover")] * ~hidden
    covered = hidden | _kept(cover > _COVERED, cover > _SURE)
    if kind == "ridges":
        return _lines_behind(planes, hidden, covered & ~hidden, scale, polarity, part(progress, 0.4, 1))
    chances = maps[: len(CURVE_KINDS)]
    chances *= chances.sum(0).max() > _SURE  # Noise has faint contours too, but they complete nothing.
    visible = _kept(Crests.of(chances[0], _LINKED).mask, chances[0] > _SURE)
    found = ContourEvidence(chances, courses, visible, covered, Keypoints([], []))
    if kind == "edges":
        shortest = _SHORTEST * max(scale or 1, 1)
        ends = curve_ends(visible, chances[0], shortest=shortest, spur=shortest / 2, slender=0, blur=1.5)
        return replace(found, ends=_weighted(ends, _highest(chances[0], ends, 180)))
    chances[0] = 0
    chances[:, :_RIM] = chances[:, -_RIM:] = chances[..., :_RIM] = chances[..., -_RIM:] = 0
    ends = inducers.find_inducers(main_colour(planes), scale, part(progress, 0.4, 1))
    ends = ends[sample(ndimage.maximum_filter(hidden, 3).view(np.uint8), ends.positions) == 0]
    unseen = ndimage.maximum_filter(chances[1] + chances[2], 3)
    # A contour may leave a line's end at any slant, but a corner only along its edge.
    unseen_near = ndimage.maximum_filter(unseen, 5)
    around = np.max([_highest(unseen_near, ends, turn) for turn in range(0, 360, 30)], axis=0)
    weights = np.where(ends.roles == "end", _highest(unseen, ends, 0), around)
    return replace(found, ends=_weighted(ends, weights))


def edge_elements(edges: ContourEvidence) -> Keypoints:
    """Tangents at even steps along every visible edge, weighted by its chance."""
    skeleton, elements = skeletonize(edges.visible), [np.zeros((0, 4))]
    crest = Crests.of(edges.chances[0], _LINKED).at(skeleton.pixels)
    for branch in skeleton.branches():
        travelled = np.r_[0, length(np.diff(crest[branch], axis=0)).cumsum()]
        if count := round(travelled[-1] / _SPACING):
            middles = (np.arange(count) + 0.5) * travelled[-1] / count
            before, here, after = (points_at(middles + step, travelled, crest[branch]) for step in (-4, 0, 4))
            elements.append(np.c_[here, after - before])
    points, tangents = np.hsplit(np.concatenate(elements), 2)
    return Keypoints(points, to_angles(tangents), "through", sample(edges.chances[0], points))


def _surfaces(
    planes: np.ndarray, kind: str, hidden: np.ndarray, scale: float | None, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The maps and the courses of `see_surfaces`, with no look that is finer than `scale`."""
    (rows, cols), known = hidden.shape, ~hidden
    planes, halvings = opponents(planes, known), max(round(np.log2(scale or 1)), 0)
    for _ in range(halvings):
        planes, known = halved(planes, known)
    levels, courses = see_surfaces(planes, known, progress)
    maps = levels[-1]
    for index in map(MAPS.index, CURVE_KINDS[1:] * (kind == "inducers")):
        maps[index] = sharpened([level[index] for level in levels])
    for _ in range(halvings):
        maps, courses = doubled(maps), doubled(courses)
    return maps[:, :rows, :cols], courses[:, : (rows + 1) // 2, : (cols + 1) // 2]


def _lines_behind(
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
    found = ndimage.maximum_filter(_kept(found, ndimage.minimum_filter(found, _NARROWEST)), 3)
    lines = _lines(planes, hidden | found, scale, polarity, part(progress, 0, 0.6))
    if not found.any():
        return lines
    arriving = _kept(lines.visible, ndimage.maximum_filter(found, 7))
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
        lines = replace(other, grid=replace(main.grid, zoom=zoom)).certainty() > _SURE
        depths = _heights(planes, other)
        apart = lines & (depths > _PLAIN) & ~ndimage.maximum_filter(maps[0] > _SURE, _WIDEST)
        if apart.sum() > max(_APART * lines.sum(), _PLAIN * np.sum(maps[0] > _SURE)):
            near = ndimage.maximum_filter(apart, _NARROWEST)
            maps, heights = np.where(near, other.curves(), maps), np.where(near, depths, heights)
    progress(0.9)
    # The certainty doubts short lines, which grain can mimic. But not those that tower above the grain.
    chance, grain = maps[1].clip(0, 1), np.median(heights)
    stark = heights > max(_SURE, STARK * grain)
    stark = _kept(stark & ndimage.maximum_filter(chance > _LINKED, 7), chance > _LINKED)
    # The network also fills gaps that hold only grain. Those are completed, not seen.
    shown = heights >= np.minimum(_ABOVE * grain, _PLAIN * ndimage.maximum_filter(heights, _WIDEST))
    visible = ((maps[0] > _SURE) & shown | stark) & ~covered
    visible = remove_small_objects(visible, max_size=_CRUMB, connectivity=2)
    chance *= np.where(_kept(chance > _COVERED, visible) | covered, 1, _ADRIFT) * visible.any()
    course = ((maps[2] + 1j * maps[3]) / (maps[1] + 1e-9))[::2, ::2]
    ends = curve_ends(visible, heights * ~covered, shortest=5, spur=5, slender=2, blur=1)
    chances = np.array([chance * ~covered, 0 * chance, chance * covered])
    ends = _weighted(ends, _highest(chance, ends, 180))
    return ContourEvidence(chances, np.array([course] * 2), visible, covered, ends)


def _heights(planes: np.ndarray, picture: Picture) -> np.ndarray:
    """How far the lines stand out from their surroundings."""
    grey = np.einsum("k,krc->rc", np.asarray(picture.colour, np.float32), planes)
    return ndimage.white_tophat(ndimage.gaussian_filter(grey, 1), round(_WIDEST * picture.grid.zoom) | 1)


def _kept(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The pieces of a mask that hold a seed."""
    pieces, count = ndimage.label(mask, np.ones((3, 3)))
    return (np.bincount(pieces[seeds & mask], minlength=count + 1) > 0)[pieces]


def _highest(chances: np.ndarray, ends: Keypoints, turn: float) -> np.ndarray:
    """The second highest chance ahead of each keypoint, if it is turned by so many degrees."""
    way = ends.positions + _AHEAD[:, None, None] * to_steps(ends.angles + turn)
    return np.sort(sample(chances, way), axis=0)[-2]


def _weighted(ends: Keypoints, weights: np.ndarray) -> Keypoints:
    weights = np.where(weights > _HAZE, np.minimum(weights, 1), _LEAST_WEIGHT * ends.weights)
    return Keypoints(ends.positions, ends.angles, ends.roles, weights)
