"""What speaks for and against each candidate, free of scale and dimension. docs/gap-model.md explains it."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from ..contours.pairing import beliefs
from ..core.vectors import angle_between, dot, length, normals, unit
from .candidates import POINTS, Candidates, tangents
from .curves import Curves

Cues = dict[str, Any]  # an array with a value for each candidate, or one number for all
NO_RIVAL = -6.0  # log odds
_FAR = 200  # scales; a longer piece or way round says no more


def cues_of_ends(curves: Curves, found: Candidates) -> Cues:
    """The cues that need no path."""
    ends, scale, aspect = curves.ends, curves.scale, curves.bitmap.aspect
    offsets, walks, widths = found.offsets(curves), found.walks(curves), found.widths(curves)
    gaps, chords, paired, met = length(offsets), unit(offsets), found.second >= 0, found.nodes >= 0
    starts, one = ends.nodes[found.first], ends.steps[found.first]
    other = np.where(paired[:, None], ends.steps[found.second], 0)
    legs = length(found.kinks - ends.positions[found.first]), length(found.kinks - found.stops)
    along = np.where(paired[:, None], other, tangents(curves, found.nodes)) * met[:, None]
    cues = {
        "to tip": paired & ends.free[found.second],
        "to side": met & ~paired,
        "to border": ~met,
        "to bridge": met & (curves.certainties[found.nodes] < 1),
        "from bridge": curves.certainties[starts] < 1,
        "kinked": found.kinked,
        "legs": np.nan_to_num(np.log((legs[0] + legs[1] + 1) / (gaps + 1))),
        "uneven legs": np.nan_to_num(np.abs(legs[0] - legs[1]) / (legs[0] + legs[1])),
        "volume": len(aspect) - 2,
        "coarseness": np.log(aspect.max()),
        "coarse way": np.log(length(chords * aspect) + (gaps == 0)),
        "scale": np.log(scale),
        "winding": np.log(curves.sigma2 * scale),
        "log length": np.log((gaps + 1) / scale),
        "length": np.minimum(gaps / scale, 16) / 4,
        "slenderness": np.log((gaps + 1) / (widths + 1)),
        "bending": np.log1p(walks.bending),
        "spread": walks.log_spread / (len(aspect) - 1) - np.log(scale),
        "turn": dot(one, other),
        "arc": dot(one, other) - dot(one, chords) * dot(other, chords),
        "parallel": np.abs(dot(one, along)),
        "glancing": np.abs(dot(chords, along)),
        "way round": np.log(np.minimum(found.ways, _FAR * scale) / (gaps + scale)),
        "same piece": met & (curves.piece_of[starts] == curves.piece_of[found.nodes]),
        "width step": np.abs(np.log((ends.widths[found.first] + 1) / (found.far_widths(curves) + 1))),
    }
    of_ends, of_pieces = _of_each_end(curves), _of_each_piece(curves)
    sides = (
        ("near", found.first, starts, chords, True, True),
        ("far", found.second, found.nodes, -chords, paired, met),
    )
    for side, end, node, chord, is_end, is_met in sides:
        aims = {
            name: angle_between(getattr(ends, name)[end], chord)
            for name in ("steps", "near_steps", "far_steps")
        }
        aims["miss"] = np.log1p(
            gaps * np.sin(np.minimum(aims["steps"], np.pi / 2)) / (ends.widths[end] / 2 + 1)
        )
        own = aims | {name: cue[end] for name, cue in of_ends.items()}
        width = ends.widths[end] if side == "near" else found.far_widths(curves)
        piece = {name: cue[curves.piece_of[node]] for name, cue in of_pieces.items()}
        piece["width"] = np.log((width + 1) / (curves.width + 1))
        piece["width in piece"] = np.log((width + 1) / (curves.pieces.widths[curves.piece_of[node]] + 1))
        cues |= {f"{side} {name}": cue * is_end for name, cue in own.items()}
        cues |= {f"{side} {name}": cue * is_met for name, cue in piece.items()}
    return cues


def specks_around(curves: Curves) -> np.ndarray:
    """For each end, the number of ends of specks near it."""
    ends = curves.ends
    specks = ends.positions[ends.free & ~curves.pieces.solid[curves.piece_of[ends.nodes]]]
    return KDTree(specks, balanced_tree=False).query_ball_point(
        ends.positions, 8 * curves.scale, return_length=True
    )


def _of_each_end(curves: Curves) -> Cues:
    ends, scale = curves.ends, curves.scale
    return {
        "doubt": np.log(ends.sds),
        "taper": np.minimum(ends.tapers, 1.5),
        "face": np.minimum(ends.faces, 2),
        **{f"section {depth}": np.sqrt(section) for depth, section in enumerate(ends.sections.T)},
        "stem": np.log((np.minimum(ends.stems, 4 * scale) + 1) / scale),
        "height": np.log(np.clip(ends.heights, 0.5, 4 * scale) / scale),
        "straightness": ends.straightness,
        "hook": angle_between(ends.near_steps, ends.far_steps),
        "dot": curves.skeleton.degrees[ends.nodes] == 0,
        "room": np.log1p(np.clip(curves.bitmap.room(ends.positions, ends.steps) / scale, 0, 6)),
        "specks": np.log1p(specks_around(curves)),
    }


def _of_each_piece(curves: Curves) -> Cues:
    pieces = curves.pieces
    return {
        "piece length": np.log(np.minimum(pieces.lengths / curves.scale, _FAR) + 0.2),
        "piece tips": np.log1p(np.minimum(pieces.tips, 12)),
        "piece loops": np.log1p(np.minimum(pieces.loops, 3)),
        "piece leaves": pieces.leaves,
    }


def flanks_of(paths: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The paths moved by these distances to each of their two or four sides, in a new first axis."""
    across = normals(unit(np.gradient(paths, axis=1))) * distances[:, None, None]
    return paths + np.concatenate([across, -across])


def cues_of_paths(curves: Curves, found: Candidates, paths: np.ndarray) -> Cues:
    """The cues from the mask along each path."""
    ends, skeleton, widths, gaps = (
        curves.ends,
        curves.skeleton,
        found.widths(curves),
        length(found.offsets(curves)),
    )
    inner = paths[:, 2:-2]
    crossed = curves.bitmap.run(inner[:, :-1], np.diff(inner, axis=1) / 4, 4, inside=False) < np.inf
    beside = curves.bitmap.covers(flanks_of(inner[:, ::2], widths / 2 + 1.5 + curves.width / 4))
    # What erased a stretch of one curve has usually erased its neighbours too.
    middles = paths[:, POINTS // 2]
    away, nearest = curves.tree.query(middles)
    clearances = np.maximum(away - skeleton.radii[nearest], 0)

    # A third tip that points at the middle makes it a junction.
    tips = np.flatnonzero(ends.free)
    near = KDTree(ends.positions[tips], balanced_tree=False).query(middles, np.arange(5) + 1)[1]
    thirds = np.r_[tips, 0][near]
    offsets = middles[:, None] - ends.positions[thirds]
    others = (near < len(tips)) & (thirds != found.first[:, None]) & (thirds != found.second[:, None])
    spans = length(offsets) / (gaps[:, None] / 2 + curves.scale)
    aimed = others * np.exp(4 * (dot(unit(offsets), ends.steps[thirds]) - 1) - spans**2 / 4)
    return {
        "crosses": crossed.any(axis=1),
        "covered": crossed.mean(axis=1),
        "crowded": beside.mean(axis=(0, 2)),
        "clearance": np.minimum((clearances + 1) / (gaps / 2 + 1), 1.5),
        "room at the middle": np.log((clearances + 1) / (widths + 1)),
        "bridge at the middle": curves.certainties[nearest] < 1,
        "third arm": aimed.max(axis=1),
        "more arms": aimed.sum(axis=1) - aimed.max(axis=1),
        "tips around": (others * np.exp(-(spans**2))).sum(axis=1),
    }


def cues_of_rivals(curves: Curves, found: Candidates, odds: np.ndarray) -> Cues:
    """The cues from the screened log odds of the candidates around each one."""
    ends, count, paired = curves.ends, len(found), found.second >= 0
    # The shapes of one pair of ends are no rivals.
    targets = np.where(paired, found.second, len(ends) + np.arange(count))
    _, firsts, pair = np.unique(
        found.first * (len(ends) + count) + targets, return_index=True, return_inverse=True
    )
    best = _best(pair, odds, len(firsts))
    first, second = found.first[firsts], found.second[firsts]
    both = np.r_[first, np.where(second < 0, len(ends), second)]
    near, far = _best_other(both, np.r_[best, best]).reshape(2, -1)[:, pair]

    # A piece that has other good bridges needs this one less, and a fragment with none is suspect.
    at_end = _best(both, np.r_[best, best], len(ends) + 1)[:-1]
    piece_of = curves.piece_of[ends.nodes]
    elsewhere = _best_other(piece_of, at_end)
    wanted = np.bincount(piece_of, expit(at_end))[piece_of] - expit(at_end)
    return {
        "screened": odds,
        "other shape": odds - best[pair],
        "belief": np.maximum(beliefs(first, second, 2 * best)[pair] / 2, 2 * NO_RIVAL),
        "near rival": near,
        "far rival": np.where(paired, far, NO_RIVAL),
        "near elsewhere": elsewhere[found.first],
        "far elsewhere": np.where(paired, elsewhere[found.second], 0),
        "near wanted": np.log1p(np.minimum(wanted[found.first], 4)),
        "far wanted": np.log1p(np.minimum(wanted[found.second], 4)) * paired,
    }


def _best(groups: np.ndarray, odds: np.ndarray, count: int) -> np.ndarray:
    """The highest odds in each group."""
    best = np.full(count, NO_RIVAL)
    np.maximum.at(best, groups, odds)
    return best


def _best_other(groups: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """For each row, the highest odds among the other rows of its group."""
    order = np.lexsort((-odds, groups))
    leads = np.zeros(len(odds), bool)
    leads[order] = np.diff(groups[order], prepend=-1) > 0
    count = groups.max(initial=0) + 1
    return np.where(
        leads, _best(groups[~leads], odds[~leads], count)[groups], _best(groups, odds, count)[groups]
    )
