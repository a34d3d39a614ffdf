"""Propose a bridge for every tip that may have one."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..contours.bridge import KINDS, Bridge, curve_length, label_pair, ranked
from ..contours.pairing import beliefs, winners
from ..core import checks
from ..core.tasks import Progress, ignore_progress, part
from ..skeleton.masks import aspect_of, checked_mask
from .candidates import LOOK_AHEAD, Candidates, end_to_end, end_to_side
from .canvas import Canvas
from .cues import confidence, cues_of_ends, cues_of_forks, cues_of_paths, log_odds
from .draw import draw_bridges
from .ends import Lines, find_ends
from .graph import DEPTH
from .guide import Guide, brightness
from .model import GapModel, estimate_model
from .options import LABEL_MODES, LONGEST_GAP, MAX_GAP, MIN_CONFIDENCE, checked_shapes
from .pieces import PINHOLE, without_pinholes
from .plane_thinning import REACH, THICKEST
from .repair import Proposal
from .scene import POINTS, Scene

# The least confidence in each pass. The second sees the bridges of the first as part of the mask, so
# it finds the forks that meet them, and the next link of each chain.
_PASSES = (MIN_CONFIDENCE, 0.1)
_HOPELESS = -6  # log odds that no image makes up for
_BATCH = 8192  # paths at a time


def reach(max_gap: float = MAX_GAP) -> int:
    """Given the model, a bridge depends only on the pixels within this many of its first end."""
    of_end = PINHOLE + REACH + DEPTH + 2 * THICKEST
    # The choice looks at rivals of rivals four gaps away, their third arms, and the partners of those.
    of_pass = of_end + 6 * max(max_gap, LOOK_AHEAD + 1) + LOOK_AHEAD
    painted = 1.5 * max_gap + THICKEST
    return math.ceil(len(_PASSES) * of_pass + painted)


def propose_bridges(
    mask: ArrayLike,
    image: ArrayLike | None = None,
    max_gap: float = MAX_GAP,
    *,
    model: GapModel | None = None,
    spacing: ArrayLike = (1, 1),
    labels: str = LABEL_MODES[0],
    progress: Progress = ignore_progress,
) -> list[Bridge]:
    """Every bridge with a confidence of at least 0.1, the most confident first.

    The arguments are those of `close_gaps`, which draws the ones of at least its `min_confidence`.
    `model` is from `estimate_model`, and by default describes this mask and image.
    """
    aspect = aspect_of(spacing)
    max_gap = checks.number("max_gap", max_gap, high=LONGEST_GAP)
    equal = checks.choice("labels", labels, LABEL_MODES) == "equal"
    mask, image = checked_shapes(mask, image)
    values = checked_mask(mask)
    grey = None if image is None else brightness(image)
    model = model or estimate_model(values, image, spacing=spacing, progress=part(progress, 0, 0.2))
    if values.all() or not values.any():
        return []
    values = without_pinholes(values)
    original = Canvas.of(values, aspect)
    guide = Guide(original, grey, model.shading) if grey is not None and model.shading else None
    bridges: list[Bridge] = []
    for number, least in enumerate(_PASSES):
        share = part(part(progress, 0.2, 1), number / len(_PASSES), (number + 1) / len(_PASSES))
        share(0)
        painted = draw_bridges(values, bridges, spacing=spacing)
        lines = Lines.of(painted, aspect, model.roughness)
        scene = Scene(lines, find_ends(lines, model.wander), original, guide, model, max_gap)
        found, odds = _weighed(scene, painted if equal else None, share)
        chosen = _chosen(scene, found, odds, least)
        bridges += _bridges(scene, found[chosen], confidence(odds[chosen], model), painted, bridges)
    progress(1.0)
    return ranked(bridges)


def _weighed(scene: Scene, labels: np.ndarray | None, progress: Progress) -> tuple[Candidates, np.ndarray]:
    """The candidates that stand a chance, and their log odds. With `labels`, only those within one label."""
    walk = scene.ends, scene.model.wander, scene.max_gap
    found = end_to_end(scene.lines.canvas, *walk) + end_to_side(scene.lines, *walk)
    found = found[np.argsort(found.first, kind="stable")]
    ways_round = scene.ways_round(found)
    odds = log_odds(cues_of_ends(scene, found, ways_round))

    near, far = np.moveaxis(scene.pixels(found), 1, 0)
    # A bridge that is hardly shorter than the way round joins nothing.
    direct = 1.5 * np.hypot(*(far - near)) + scene.ends.widths[found.first] + 3
    kept = (odds > _HOPELESS) & ((ways_round > direct) | (ways_round == DEPTH)) & scene.original.mask[*near]
    if labels is not None:
        kept &= labels[*near] == labels[*far]
    found, odds = found[kept], odds[kept]
    odds += log_odds(cues_of_forks(found, odds, len(scene.ends)))
    for start in range(0, len(found), _BATCH):
        progress(0.5 + start / len(found) / 2)
        odds[start : start + _BATCH] += log_odds(cues_of_paths(scene, found[start : start + _BATCH]))
    return found, odds


def _chosen(scene: Scene, found: Candidates, odds: np.ndarray, least: float) -> np.ndarray:
    """Indices of the candidates that win their ends, of those with at least this confidence."""
    # The odds are those of lying near the true curve, which a bridge to a close neighbour does too.
    # To tell partners apart they are sharpened, and the walk's bending counts once more.
    sharpened = 2 * odds + 3 - np.log1p(scene.walks(found).bending / 4)
    merits = beliefs(found.first, found.second, sharpened)
    sure = np.flatnonzero(confidence(odds, scene.model) >= least)
    return sure[winners(found.first[sure], found.second[sure], merits[sure])]


def _bridges(
    scene: Scene, found: Candidates, confidences: np.ndarray, labels: np.ndarray, earlier: list[Bridge]
) -> list[Bridge]:
    canvas, paths, forks = scene.lines.canvas, scene.paths(found), scene.to_bridge(found)
    curves = canvas.moved(scene.ends.positions[found.first, None], paths)
    if forks.any():  # A fork must not outlast the bridge that it meets when doubtful ones are dropped.
        points = np.concatenate([bridge.curve for bridge in earlier])
        met = canvas.nearest(points, curves[forks, -1], 1, np.inf)[:, 0] // POINTS
        confidences[forks] = np.minimum(confidences[forks], [earlier[index].confidence for index in met])
    columns = (
        curve_length(paths).round(3),
        np.array(KINDS)[np.where(forks, 2, ~scene.to_tip(found))],
        confidences.round(6),
        scene.widths(found).round(3),
        *labels[*scene.pixels(found)],
    )
    rows = zip(curves, *(column.tolist() for column in columns), strict=True)
    return [
        Bridge(curve, length, kind, chance, width, label_pair(near, far))
        for curve, length, kind, chance, width, near, far in rows
    ]


def find_bridges(
    mask: Any,
    image: Any = None,
    max_gap: float | None = None,
    *,
    spacing: ArrayLike | None = None,
    structure: str = "auto",
    weights: Any = None,
    labels: str = LABEL_MODES[0],
    progress: Progress = ignore_progress,
) -> Proposal:
    """The proposal for one plane or volume."""
    max_gap, spacing = MAX_GAP if max_gap is None else max_gap, (1, 1) if spacing is None else spacing
    model = estimate_model(mask, image, spacing=spacing)
    bridges = propose_bridges(
        mask, image, max_gap, model=model, spacing=spacing, labels=labels, progress=progress
    )
    return Proposal(
        bridges, "network" if structure == "auto" else structure, not bridges, max_gap, bool(model.shading)
    )
