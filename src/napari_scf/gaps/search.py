"""The search for the bridges of one plane or volume, from top to bottom.

1. Thin the mask, and find its ends (`curves`).
2. List the joins worth weighing (`candidates`), and screen them by their ends alone.
3. Survey the whole mask: how broken it is, and what its curves form (`survey`).
4. Judge the rest by their paths, the image, their rivals and the survey (`cues`, `guide`, `weights`).
5. Take the best at each end, add those to the lines, and look again from step 2. That finds the forks
   that meet a bridge, so a gap that swallowed several junctions closes as a whole.
6. With an image, trace the faint branches that are still missing (`faint`).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.special import expit

from ..contours.bridge import Bridge, curve_length, label_pair, ranked
from ..core.tasks import Progress, ignore_progress, part
from ..core.vectors import dot, length, unit
from .candidates import POINTS, Candidates, list_candidates, sources
from .choice import Chooser, Weighed
from .cues import Cues, cues_of_ends, cues_of_paths, cues_of_rivals
from .curves import Curves
from .guide import CUES as IMAGE_CUES
from .guide import Guide
from .options import LABEL_MODES, LEAST_CONFIDENCE, LONGEST_GAP, MIN_CONFIDENCE, Options, checked_arrays
from .repair import Proposal
from .survey import Survey, survey
from .weights import SUMMARY, Weights, summary

# The least confidence in each pass. Sure bridges go first, so that doubtful ones are judged beside them.
PASSES = (0.7, MIN_CONFIDENCE, MIN_CONFIDENCE, LEAST_CONFIDENCE)
HOPELESS = -4.5  # screened log odds that neither path nor image makes up for
_OBVIOUS = 1.0  # screened log odds
_BENT = 0.9  # cosine between a bridge's halves, below which its middle may be a lost junction
_SUREST = 0.999  # Only the mask itself is certain.
_SHORTEST_REACH, _REACH = 50, 14  # px, and widths of the curves
_BATCH = 50_000  # candidates at a time, to bound the memory


def find_bridges(
    mask: Any,
    image: Any = None,
    max_gap: float | None = None,
    *,
    spacing: ArrayLike | None = None,
    structure: str = "auto",
    weights: Weights | None = None,
    labels: str = LABEL_MODES[0],
    progress: Progress = ignore_progress,
) -> Proposal:
    """Every bridge with a confidence of at least 0.1 in one plane or one volume, the most confident first.

    The arguments are those of `close_gaps`, which draws the ones of at least its `min_confidence`.
    """
    mask, image = checked_arrays(mask, image)
    return search(
        mask, image, Options.checked(mask.ndim, max_gap, spacing, structure, weights, labels), progress
    )


def search(mask: Any, image: Any, options: Options, progress: Progress) -> Proposal:
    """`find_bridges` with checked arguments."""
    progress(0)
    curves = Curves.of(mask, options.aspect, part(progress, 0, 0.5))
    usual = usual_reach(curves)
    limit = usual if options.max_gap is None else options.max_gap
    tips, chooser, bridges = np.flatnonzero(sources(curves)), Chooser(curves, options, limit), []
    whole = guide = weighed = None
    for number, least in enumerate(PASSES):
        progress(0.5 + 0.4 * number / len(PASSES))
        if weighed is None:
            found, screened, cues = _screened(curves, tips, usual, limit, options.weights)
            if whole is None:
                within = length(found.offsets(curves)) <= usual
                whole = survey(curves, found[within], screened[within], options.structure)
                guide = guide_for(curves, image, found[within], screened[within])
            weighed = _judged(curves, found, screened, cues, usual, whole, guide, options.weights)
        assert whole is not None
        chosen = chooser.choose(curves, weighed, whole.structure, least)
        if len(chosen):
            bridges += _bridges(curves, chosen)
            hopeful = weighed.found[weighed.confidences > LEAST_CONFIDENCE / 4]
            curves, tips, weighed = *advanced(curves, chosen, hopeful), None
    assert whole is not None
    if guide is not None:
        from .faint import faint_branches  # It imports dask and the solver, which are slow.

        bridges += faint_branches(curves, guide, options, whole.structure, part(progress, 0.9, 1))
    progress(1.0)
    sure = any(bridge.confidence >= MIN_CONFIDENCE for bridge in bridges)
    return Proposal(ranked(bridges), whole.structure, not sure, limit, guide is not None)


def usual_reach(curves: Curves) -> float:
    """The default `max_gap`."""
    return float(np.clip(np.ceil(_REACH * curves.width / 10) * 10, _SHORTEST_REACH, LONGEST_GAP))


def guide_for(curves: Curves, image: Any, found: Candidates, screened: np.ndarray) -> Guide | None:
    """The guide, if there is an image and the curves show in it."""
    if image is None or not len(curves.skeleton):
        return None
    return Guide.of(curves, image, found[screened > _OBVIOUS].paths(curves)[:, POINTS // 2])


def paths_and_cues(curves: Curves, found: Candidates, guide: Guide | None) -> tuple[np.ndarray, Cues]:
    """Each candidate's path, and the cues along it."""
    paths, shown = found.paths(curves), dict.fromkeys(IMAGE_CUES, np.zeros(len(found)))
    if guide is not None:
        paths, shown = guide.follow(paths, found.widths(curves))
    return paths, cues_of_paths(curves, found, paths) | shown


def _screened(
    curves: Curves, tips: np.ndarray, usual: float, limit: float, weights: Weights
) -> tuple[Candidates, np.ndarray, Cues]:
    """The candidates that stand a chance, with their log odds and cues. A higher limit only adds to them."""
    found = list_candidates(curves, tips, usual)
    if limit > usual:
        longer = list_candidates(curves, tips, limit)
        found += longer[length(longer.offsets(curves)) > usual]
    parts = []
    for start in range(0, len(found) or 1, _BATCH):
        some = found[start : start + _BATCH]
        cues = cues_of_ends(curves, some)
        odds = weights.screen(cues)
        kept = odds > HOPELESS
        parts.append(
            (
                some[kept],
                odds[kept],
                {name: np.broadcast_to(np.float32(cue), len(kept))[kept] for name, cue in cues.items()},
            )
        )
    founds, odds_, cues_ = zip(*parts, strict=True)
    return (
        Candidates.joined(founds),
        np.concatenate(odds_),
        {name: np.concatenate([some[name] for some in cues_]) for name in cues_[0]},
    )


def _judged(
    curves: Curves,
    found: Candidates,
    screened: np.ndarray,
    cues: Cues,
    usual: float,
    whole: Survey,
    guide: Guide | None,
    weights: Weights,
) -> Weighed:
    rivals = cues_of_rivals(curves, found, screened)
    within = length(found.offsets(curves)) <= usual
    if not within.all():  # Longer candidates must not sway the usual ones.
        for name, cue in cues_of_rivals(curves, found[within], screened[within]).items():
            rivals[name] = rivals[name].copy()
            rivals[name][within] = cue
    cues = cues | rivals | whole.cues(cues["log length"])
    parts = []
    for start in range(0, len(found) or 1, _BATCH):
        rows = slice(start, start + _BATCH)
        paths, along = paths_and_cues(curves, found[rows], guide)
        some = {name: cue[rows] if np.ndim(cue) else cue for name, cue in cues.items()} | along
        notes = summary(some, weights.judge(some))
        confidences = _SUREST * expit(weights.corrected(notes))
        parts.append(
            Weighed(found[rows], paths, found[rows].widths(curves), confidences, notes)[
                confidences > LEAST_CONFIDENCE / 4
            ]
        )
    return Weighed.joined(parts)


def advanced(curves: Curves, chosen: Weighed, hopeful: Candidates) -> tuple[Curves, np.ndarray]:
    """The lines with the chosen bridges, and the tips that are worth another look."""
    found = chosen.found
    joins, taken = (
        np.column_stack([curves.ends.nodes[found.first], found.nodes]),
        np.r_[found.first, found.second],
    )
    legs = unit(np.diff(chosen.paths[:, :: POINTS // 2], axis=1))
    bent = dot(legs[:, 0], legs[:, 1]) < _BENT
    later = curves.bridged(chosen.paths, joins, chosen.widths, chosen.confidences, taken, bent)
    ends = later.ends
    waiting = np.isin(
        ends.nodes, curves.ends.nodes[np.r_[hopeful.first, hopeful.second[hopeful.second >= 0]]]
    )
    fresh = KDTree(chosen.paths[:, ::4].reshape(-1, chosen.paths.shape[-1]), balanced_tree=False)
    waiting |= np.isfinite(
        fresh.query(ends.positions + 2 * later.scale * ends.steps, distance_upper_bound=4 * later.scale)[0]
    )
    return later, np.flatnonzero(waiting & sources(later))


def _bridges(curves: Curves, chosen: Weighed) -> list[Bridge]:
    found, starts = chosen.found, curves.ends.nodes[chosen.found.first]
    stops = np.where(found.nodes < 0, starts, found.nodes)
    kinds = np.select(
        [
            np.minimum(curves.certainties[starts], curves.certainties[stops]) < 1,
            found.nodes < 0,
            (found.second >= 0) & curves.ends.free[found.second],
        ],
        ["fork", "end-to-border", "end-to-end"],
        "end-to-side",
    )
    columns = (
        curve_length(chosen.paths).round(3),
        kinds,
        chosen.confidences,
        chosen.widths.round(3),
        curves.labels[starts],
        curves.labels[stops],
        chosen.notes.round(3),
    )
    rows = zip(
        (chosen.paths / curves.bitmap.aspect).round(8), *(column.tolist() for column in columns), strict=True
    )
    return [
        Bridge(
            curve,
            span,
            kind,
            chance,
            width,
            label_pair(near, far),
            cues=dict(zip(SUMMARY, notes, strict=True)),
        )
        for curve, span, kind, chance, width, near, far, notes in rows
    ]
