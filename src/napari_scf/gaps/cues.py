"""What a candidate's confidence rests on: the evidence along it, the walk, and what it would join."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import logit

from ..contours.bridge import curve_length
from ..core.vectors import dot, length, normals, unit
from .candidates import BORDER, FREE, POINTS, STRAIGHT, WALK, WIDEST_LOOP, Candidates
from .curves import Curves
from .sight import FAINTEST, Sight

Cues = dict[str, Any]
_FLANK = 2.5  # cells from a path, where the evidence of a curve along it has fallen off
_CROWD, _LONELY = 6, 15  # specks around a place, and the scales beyond which they do not count
_LONGEST_PIECE = 40  # scales; any longer piece counts the same


def cues_of(curves: Curves, sight: Sight, found: Candidates) -> Cues:
    """A column for each cue."""
    scale, spans, met = curves.scale, curve_length(found.paths), found.nodes[:, 1] >= 0
    rows, tangents = sight.rows(found.paths), found.tangents
    centre, nearby = sight.at(sight.centre, rows), sight.at(sight.nearby, rows)
    across = _FLANK * sight.grid.zoom * normals(tangents[:, ::3])
    flanks = sight.at(sight.centre, sight.rows(found.paths[:, ::3] + np.stack([across, -across])))
    aims = np.append(curves.tips.tangents, np.zeros_like(tangents[:1, 0]), axis=0)[found.tips]
    facing = dot(aims[:, 0] - aims[:, 1], unit(found.chords))
    shares, odds = found.shares, logit(nearby.clip(FAINTEST / 2, 0.99)) / 3
    evidence, leaving = (centre * shares).sum(axis=1), odds[:, [POINTS // 6, -1 - POINTS // 6]]
    walks, widths, nodes = found.walks(curves), found.end_widths(curves), found.nodes.clip(0)
    likelihood = -walks.bending / 2 - walks.log_spread / (sight.cells.shape[1] - 1) + np.log(scale)
    likelihood, numbers = np.maximum(likelihood, -12), curves.pieces.number[nodes]
    apart, added = met & (numbers[:, 0] != numbers[:, 1]), spans * (1 - found.covered.mean(axis=1))
    cost = np.log1p(added / sight.grid.zoom * (-np.log(centre.clip(FAINTEST / 2, 0.9)) * shares).sum(axis=1))
    furthest = np.where(met[:, None], found.paths[:, POINTS // 2], found.paths[:, -1])  # from its ends
    pieces = np.log1p(np.minimum(curves.pieces.length[nodes] / scale, _LONGEST_PIECE))
    pieces[~met, 1] = np.log1p(_LONGEST_PIECE)
    stems = np.log1p(np.append(curves.tips.heights, 0)[found.tips].clip(0, 8 * scale) / scale)
    return {
        "evidence": evidence,
        "mean odds": (odds * shares).sum(axis=1),
        "least odds": np.where(found.covered, 2, odds).min(axis=1),
        "off the crest": ((nearby - centre) * shares).sum(axis=1),
        "flanks": flanks.mean(axis=(0, 1, 3)),
        "aligned": found.alignment(sight),
        "weaker end": leaving.min(axis=1),
        "stronger end": leaving.max(axis=1),
        "evidence lead": _leads(found.tips, found.nodes, evidence, 0).min(axis=1),
        "covered": found.covered.mean(axis=1),
        "unseen": found.unseen,
        "walked": found.shapes == WALK,
        "straight": found.shapes == STRAIGHT,
        "cost": cost,
        "cheapest link": apart
        * _leads(np.where(apart[:, None], numbers, -1), numbers, -cost, -5).max(axis=1),
        "cheapest from tip": _leads(found.tips, found.nodes, -cost, -5).min(axis=1),
        "crowd of specks": _crowd(curves, found.paths[:, POINTS // 2]),
        "clear": (curves.tree.query(furthest)[0] + 1) / (spans / np.where(met, 2, 1) + curves.scale),
        "between sides": found.between_sides(curves),
        "likelihood": likelihood / 4,
        "bending": np.log1p(walks.bending),
        "likelihood lead": _leads(found.tips, found.nodes, likelihood, -12).min(axis=1) / 4,
        "facing": facing / 2,
        "converging": np.arcsinh(8 * facing) / 2,
        "side by side": dot(aims[:, 0], aims[:, 1]),
        "log length": np.log((found.gaps + 1) / scale),
        "cells": np.log1p(spans / sight.grid.zoom),
        "winding": np.log((spans + 1) / (length(found.chords) + 1)),
        "from tip": found.tips[:, 0] >= 0,
        "to tip": found.tips[:, 1] >= 0,
        "shorter stem": stems.min(axis=1),
        "longer stem": stems.max(axis=1),
        "to side": met & (found.tips[:, 1] < 0),
        "to border": found.nodes[:, 1] == BORDER,
        "free": found.nodes[:, 1] == FREE,
        "to bridge": (np.where(found.nodes >= 0, curves.certainties[nodes], 1) < 1).sum(axis=1),
        "same piece": met & ~apart,
        "short loop": np.log(np.minimum(found.ways / (length(found.chords) + 2 * scale), 4) / 4),
        "small loop": np.log(np.minimum(found.ways / (WIDEST_LOOP * scale), 1)),
        "smallest piece": pieces.min(axis=1) / 3,
        "stranded": (curves.stranded[nodes] & (found.nodes >= 0)).sum(axis=1),
        "largest piece": pieces.max(axis=1) / 3,
        "near width": np.log((widths[:, 0] + 1) / (curves.width + 1)),
        "width step": np.abs(np.log((widths[:, 0] + 1) / (widths[:, 1] + 1))),
        "guided": sight.guided,
        "volume": sight.cells.shape[1] - 2,
    }


def _crowd(curves: Curves, places: np.ndarray) -> np.ndarray:
    """How closely specks lie around each place, from 0 to 1. In a crowd, rows of them arise by chance."""
    specks = np.flatnonzero(~curves.pieces.solid)
    pieces = np.unique(curves.pieces.number[specks], return_inverse=True)[1]
    middles = [np.bincount(pieces, axis) / np.bincount(pieces) for axis in curves.skeleton.points[specks].T]
    away = KDTree(np.transpose(middles)).query(places, _CROWD)[0]
    return np.maximum(1 - away[:, _CROWD // 2 :] / (_LONELY * curves.scale), 0).mean(axis=1)


def _leads(stakes: np.ndarray, goals: np.ndarray, scores: np.ndarray, alone: float) -> np.ndarray:
    """At each end, how far a candidate is ahead of the best that has the same stake there, and another goal.

    Both have a column for each end. An end with no stake, which is -1, has no rival.
    """
    row, side = np.nonzero(stakes >= 0)
    stake, others, leads = stakes[row, side], goals[row, 1 - side], np.repeat(scores[:, None] - alone, 2, 1)
    order = np.lexsort((-scores[row], stake))
    best = order[np.searchsorted(stake[order], stake)]
    elsewhere, runners_up = others != others[best], np.full(stake.max(initial=0) + 1, float(alone))
    np.maximum.at(runners_up, stake[elsewhere], scores[row[elsewhere]])
    leads[row, side] = scores[row] - np.where(elsewhere, scores[row[best]], runners_up[stake])
    return leads
