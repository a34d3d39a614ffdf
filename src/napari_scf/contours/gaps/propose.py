"""Propose a bridge for every end that may have one."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import checks
from ...detect.skeleton import REACH, skeletonize
from ...tasks import Progress, ignore_progress, part
from ..masks import aspect_of, checked_mask
from .bridge import KINDS, Bridge, ranked
from .candidates import end_to_end, end_to_side
from .canvas import Canvas
from .cues import measure
from .draw import draw_bridges
from .ends import P, find_ends
from .guide import Guide, brightness
from .model import GapModel, estimate_model
from .odds import choose, weigh
from .options import LABEL_MODES, LONGEST_GAP, MAX_GAP, checked_shapes
from .pieces import DEPTH

# Each pass draws the bridges that it is this sure of, and the next sees them as part of the mask.
PASSES = [0.75, 0.5, 0.05]
LOG: Any = None


def reach(max_gap: float = MAX_GAP, spacing: ArrayLike = (1, 1)) -> int:
    """Given the model, a bridge depends only on the pixels within this many of its first end."""
    return math.ceil(len(PASSES) * (REACH + DEPTH + 4 * max_gap))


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
    """Every plausible bridge, doubtful ones included, the most confident first.

    The arguments are those of `close_gaps`, which draws the ones of at least its `min_confidence`.
    `model` is from `estimate_model`, and by default describes this mask and image.
    """
    aspect = aspect_of(spacing)
    max_gap = checks.number("max_gap", max_gap, high=LONGEST_GAP)
    equal = checks.choice("labels", labels, LABEL_MODES) == "equal"
    mask, image = checked_shapes(mask, image)
    values = checked_mask(mask)
    grey = None if image is None else brightness(image)
    model = model or estimate_model(values, grey, spacing=spacing, progress=part(progress, 0, 0.2))
    original = Canvas(np.ascontiguousarray(values != 0), aspect)
    guide = None if grey is None or model.shading is None else Guide(original, grey, model.shading)
    bridges: list[Bridge] = []
    for number, least in enumerate(PASSES):
        progress(0.2 + 0.8 * number / len(PASSES))
        canvas = Canvas(np.ascontiguousarray(values != 0), aspect)
        skeleton = skeletonize(canvas.mask)
        ends = find_ends(canvas, skeleton, model.sigma2)
        if len(ends) == 0:
            break
        found = end_to_end(canvas, ends, model.sigma2, max_gap) + end_to_side(canvas, skeleton, ends, model.sigma2, max_gap, guide)
        joined = np.column_stack([values[tuple(skeleton.pixels[nodes].T)] for nodes in (ends.nodes[found.first], found.nodes)])
        if equal:
            found, joined = found[joined[:, 0] == joined[:, 1]], joined[joined[:, 0] == joined[:, 1]]
        paths, widths, cues = measure(canvas, skeleton, ends, found, model, guide, original.mask)
        cues["pass"] = np.full(len(found), min(number, 1))
        confidences = weigh(found, cues, len(ends))
        chosen = choose(found, confidences, len(ends))
        if LOG is not None:
            LOG.append((number, canvas.mask, ends, found, paths, widths, cues, confidences, chosen))
        new = []
        for i in chosen[confidences[chosen] >= least]:
            curve = canvas.moved(ends.positions[found.first[i]], paths[i])
            length = np.linalg.norm(np.diff(paths[i], axis=0), axis=1).sum()
            kind = KINDS[0 if found.second[i] >= 0 else 1 + cues["fork"][i]]
            new.append(Bridge(curve, round(float(length), 3), kind, float(confidences[i]), round(float(widths[i]), 3), tuple(joined[i].tolist())))
        values = draw_bridges(values, new, spacing=spacing)
        bridges += new
    progress(1.0)
    return ranked(bridges)
