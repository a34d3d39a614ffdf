"""The search for the bridges of one plane or volume, from top to bottom.

1. Thin the mask, and find its tips (`curves`).
2. Ask the network where curves run that the mask lacks (`sight`).
3. List the paths through that evidence (`fronts`), the random walk's, and the shortest (`candidates`).
4. Give each a confidence (`cues`, `survey`, `weights`).
5. Take the best at each place (`choice`), add those to the lines, and look again from step 3. That finds
   the forks that meet a bridge, so a gap that swallowed several junctions closes as a whole.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ..arrays.stacks import is_chunked
from ..contours.bridge import Bridge, curve_length, label_pair, ranked
from ..core.tasks import Progress, ignore_progress, part
from .candidates import BORDER, FREE, Candidates, list_candidates
from .choice import Chooser, Judged
from .cues import Cues, cues_of
from .curves import Curves
from .fronts import Fronts
from .options import LABEL_MODES, LEAST_CONFIDENCE, LONGEST_GAP, MIN_CONFIDENCE, Options, checked_arrays
from .repair import SHEETS, UNCLEAR, Proposal
from .sight import Sight
from .survey import has_sheets, structure_of, survey
from .weights import SUMMARY, Weights, built_in_odds, summary

# The least confidence in each pass. Sure bridges go first, so that doubtful ones are judged beside them.
PASSES = (0.7, MIN_CONFIDENCE, MIN_CONFIDENCE, MIN_CONFIDENCE, LEAST_CONFIDENCE)
_DOUBT = 3  # less log odds for a bridge that the structure speaks against
_NEARLY = 2.5  # scales between twigs that nearly touch
_WIDE_LOOP = 0.4  # of that doubt, where the loop would be a wide one
_MANY_SPECKS, _CHANCE_CHAIN = 10, 24  # So many loose specks make rows of fewer scales than this by chance.
_SUREST = 0.999  # Only the mask itself is certain.
_SHORTEST_REACH, _REACH = 50, 14  # px, and widths of the curves

Judge = Callable[[Candidates, Cues], np.ndarray]  # the log odds that each candidate is right


def find_bridges(
    mask: Any,
    image: Any = None,
    max_gap: float | None = None,
    *,
    hidden: Any = None,
    spacing: ArrayLike | None = None,
    structure: str = "auto",
    weights: Weights | None = None,
    labels: str = LABEL_MODES[0],
    progress: Progress = ignore_progress,
) -> Proposal:
    """Every bridge with a confidence of at least 0.1 in one plane or one volume, the most confident first.

    The arguments are those of `close_gaps`, which draws the ones of at least its `min_confidence`.
    """
    mask, image, hidden = checked_arrays(mask, image, hidden)
    options = Options.checked(mask.ndim, max_gap, spacing, structure, weights, labels)
    return search(mask, image, hidden, options, progress)


def search(mask: Any, image: Any, hidden: Any, options: Options, progress: Progress) -> Proposal:
    """`find_bridges` with checked arguments."""
    progress(0)
    if hidden is not None:
        mask = (mask if is_chunked(mask) else np.asarray(mask)) * (hidden == 0)
    curves = Curves.of(mask, options.aspect, part(progress, 0, 0.2))
    sight = Sight.of(curves, image, hidden, part(progress, 0.2, 0.8))
    return link(curves, sight, options, built_in_odds, part(progress, 0.8, 1))


def link(curves: Curves, sight: Sight, options: Options, judge: Judge, progress: Progress) -> Proposal:
    """Steps 3 to 5."""
    usual, area = usual_reach(curves), int(np.bitwise_count(curves.bitmap.bits).sum())
    blank, sheets = area in (0, math.prod(curves.bitmap.shape)), has_sheets(curves, area)
    limit = usual if options.max_gap is None else options.max_gap
    chooser, bridges = Chooser(curves, options.labels == "equal", sight.grid.zoom), []
    structure, clear, whole = options.structure, True, dict[str, Any]()
    given, fronts, starts = curves, Fronts(sight), list[int]()
    listed = 0.0  # the reach within which the candidates are up to date
    for number, least in enumerate(PASSES):
        progress(number / len(PASSES))
        mended = curves  # in the end, with all but the unlikely bridges
        # Longer gaps than usual wait for the last passes, so that a high limit does not sway the others.
        if listed != (reach := usual if number < len(PASSES) - 2 else max(usual, limit)):
            found, listed = list_candidates(curves, fronts, reach), reach
            cues = cues_of(curves, sight, found)
            whole = whole or survey(curves, found, cues)
            odds = judge(found, cues | whole)
            if structure == "auto":
                likely = chooser.choose(curves, _judged(curves, found, cues, odds, options), "network", 0.5)
                structure, clear = structure_of(_with(curves, likely))
            odds -= _DOUBT * _doubts(curves, found, cues | whole, structure, clear)
            judged = _judged(curves, found, cues, odds, options)[found.gaps <= limit]
        if len(chosen := chooser.choose(curves, judged, structure, least)):
            bridges += _bridges(curves, chosen)
            starts += chosen.found.nodes[:, 0].tolist()
            curves, listed = _with(curves, chosen), 0
    bridges = _without_chance_rows(bridges, starts, given, mended)
    progress(1.0)
    broken = sheets or any(bridge.confidence >= MIN_CONFIDENCE for bridge in bridges)
    remarks = (UNCLEAR,) * (not clear) + (SHEETS,) * sheets
    return Proposal(ranked(bridges), structure, None if blank else not broken, limit, sight.guided, remarks)


def _doubts(curves: Curves, found: Candidates, cues: Cues, structure: str, clear: bool) -> np.ndarray:
    """How far the layout of the curves speaks against each candidate, from 0 to about 1."""
    # In a tree, twigs that nearly touch would close loops. But a crumbling mask has such gaps too.
    twigs = (cues["same piece"] & (found.gaps < _NEARLY * curves.scale)) * (1 - cues["fragments"])
    twigs *= np.where(np.isfinite(found.ways), 1, _WIDE_LOOP)
    # Curves that pass each other in a gap blur together. Only walls are likely to link there.
    rungs = cues["between sides"] & (cues["to bridge"] == 2) & (structure != "regions")
    return twigs * (not clear) + rungs * (not cues["guided"])


def _without_chance_rows(
    bridges: list[Bridge], starts: list[int], given: Curves, mended: Curves
) -> list[Bridge]:
    """Where most specks stay loose they are noise, so trust bridges less that join only a few of them."""
    specks, pieces = len(np.unique(given.pieces.number[~given.pieces.solid])), mended.pieces
    if specks < max(_MANY_SPECKS, 2 * sum(bridge.confidence >= MIN_CONFIDENCE for bridge in bridges)):
        return bridges
    trusts = np.minimum(pieces.length[starts] / (_CHANCE_CHAIN * given.scale), 1)
    trusts[np.isin(pieces.number[starts], pieces.number[np.flatnonzero(given.pieces.solid)])] = 1
    trusted = (
        replace(one, confidence=one.confidence * trust)
        for one, trust in zip(bridges, trusts.tolist(), strict=True)
    )
    return [bridge for bridge in trusted if bridge.confidence >= LEAST_CONFIDENCE]


def _judged(curves: Curves, found: Candidates, cues: Cues, odds: np.ndarray, options: Options) -> Judged:
    notes = summary(cues, odds)
    return Judged(found, found.widths(curves), _SUREST * expit(options.weights.corrected(notes)), notes)


def usual_reach(curves: Curves) -> float:
    """The default `max_gap`."""
    return float(np.clip(np.ceil(_REACH * curves.width / 10) * 10, _SHORTEST_REACH, LONGEST_GAP))


def _with(curves: Curves, chosen: Judged) -> Curves:
    found = chosen.found
    return (
        curves.bridged(found.paths, found.nodes, chosen.widths, chosen.confidences) if len(found) else curves
    )


def _bridges(curves: Curves, chosen: Judged) -> list[Bridge]:
    found = chosen.found
    nodes = found.joined_nodes
    kinds = np.select(
        [
            found.nodes[:, 1] == FREE,
            (curves.certainties[nodes] < 1).any(axis=1),
            found.nodes[:, 1] == BORDER,
            ((found.tips >= 0) | (curves.skeleton.degrees[nodes] == 0)).all(axis=1),
        ],
        ["branch", "fork", "end-to-border", "end-to-end"],
        "end-to-side",
    )
    columns = (
        curve_length(found.paths).round(3),
        kinds,
        chosen.confidences,
        chosen.widths.round(3),
        curves.labels[nodes],
        chosen.notes.round(3),
    )
    rows = zip(
        (found.paths / curves.bitmap.aspect).round(8), *(column.tolist() for column in columns), strict=True
    )
    return [
        Bridge(
            curve, span, kind, chance, width, label_pair(*labels), cues=dict(zip(SUMMARY, notes, strict=True))
        )
        for curve, span, kind, chance, width, labels, notes in rows
    ]
