"""What the networks see of a picture's contours, and the keypoints where those stop."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..core.angles import to_angles
from ..core.keypoints import Keypoints
from ..core.tasks import Progress, part
from ..core.vectors import length, points_at
from ..evidence.pyramid import MAPS, doubled, halved, opponents, see_surfaces, sharpened
from ..skeleton.lines import skeletonize
from . import inducers
from .crests import Crests
from .ends import curve_ends
from .evidence import COVERED, CURVE_KINDS, LINKED, SURE, ContourEvidence, chance_ahead, seeded, weighted
from .images import SMALLEST, as_picture, colour_planes, main_colour, sample
from .lines import lines_behind

BYTES_PER_PIXEL = 160
_SHORTEST = 12  # px. A shorter edge has no heading to speak of.
_RIM = 3  # px along the border. Lines that it cuts off induce nothing.
_SPACING = 7.5  # px between elements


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
    covered = hidden | seeded(cover > COVERED, cover > SURE)
    if kind == "ridges":
        return lines_behind(planes, hidden, covered & ~hidden, scale, polarity, part(progress, 0.4, 1))
    chances = maps[: len(CURVE_KINDS)]
    chances *= chances.sum(0).max() > SURE  # Noise has faint contours too, but they complete nothing.
    visible = seeded(Crests.of(chances[0], LINKED).mask, chances[0] > SURE)
    found = ContourEvidence(chances, courses, visible, covered, Keypoints([], []))
    if kind == "edges":
        shortest = _SHORTEST * max(scale or 1, 1)
        ends = curve_ends(visible, chances[0], shortest=shortest, spur=shortest / 2, slender=0, blur=1.5)
        return replace(found, ends=weighted(ends, chance_ahead(chances[0], ends, 180)))
    chances[0] = 0
    chances[:, :_RIM] = chances[:, -_RIM:] = chances[..., :_RIM] = chances[..., -_RIM:] = 0
    ends = inducers.find_inducers(main_colour(planes), scale, part(progress, 0.4, 1))
    ends = ends[sample(ndimage.maximum_filter(hidden, 3).view(np.uint8), ends.positions) == 0]
    unseen = ndimage.maximum_filter(chances[1] + chances[2], 3)
    # A contour may leave a line's end at any slant, but a corner only along its edge.
    unseen_near = ndimage.maximum_filter(unseen, 5)
    around = np.max([chance_ahead(unseen_near, ends, turn) for turn in range(0, 360, 30)], axis=0)
    weights = np.where(ends.roles == "end", chance_ahead(unseen, ends, 0), around)
    return replace(found, ends=weighted(ends, weights))


def edge_elements(edges: ContourEvidence) -> Keypoints:
    """Tangents at even steps along every visible edge, weighted by its chance."""
    skeleton, elements = skeletonize(edges.visible), [np.zeros((0, 4))]
    crest = Crests.of(edges.chances[0], LINKED).at(skeleton.pixels)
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
