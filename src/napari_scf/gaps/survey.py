"""What the mask as a whole says: how broken it is, how long its gaps are, and what its curves form.

Only solid pieces count, so specks far from every curve change nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from ..contours.pairing import winners
from ..core.vectors import length
from ..skeleton.pruning import pruned
from .candidates import Candidates
from .cues import Cues, specks_around
from .curves import Curves
from .options import STRUCTURES

_FEW = 0.1  # A structure's rule is taken up if it forbids no more than this share of what the mask shows.
_FREE_ENDS = 0.45  # for each enclosed region, at most, where the curves are walls
_ENOUGH = 4  # forks to call a mask a tree, or bridges to call it fibres
_CROSSING = 3  # scales; two forks that are closer than this may be one crossing


@dataclass(frozen=True)
class Survey:
    """The `structure`, the log of a usual `gap` in scales, and other `statistics` of a mask."""

    structure: str
    gap: float
    statistics: dict[str, float]

    def cues(self, log_lengths: np.ndarray) -> Cues:
        """The same for candidates of these lengths."""
        kinds = {name: self.structure == name for name in STRUCTURES[1:]}
        return self.statistics | kinds | {"usual gap": self.gap, "longer than usual": log_lengths - self.gap}


def survey(curves: Curves, found: Candidates, odds: np.ndarray, structure: str) -> Survey:
    """From the first candidates and their screened log odds. With "auto", the structure is inferred."""
    ends, pieces, scale = curves.ends, curves.pieces, curves.scale
    found, chances = found[found.nodes >= 0], expit(odds[found.nodes >= 0])
    solid = pieces.solid[curves.piece_of[ends.nodes]]
    tips = solid * ends.free * np.clip(ends.heights / scale, 0, 1)  # A bump is hardly a tip.
    best, paired = np.zeros(len(ends)), found.second >= 0
    np.maximum.at(best, np.r_[found.first, found.second[paired]], np.r_[chances, chances[paired]])

    won = winners(found.first, found.second, chances)
    won = won[solid[found.first[won]] | pieces.solid[curves.piece_of[found.nodes[won]]]]
    weights, gaps = chances[won] ** 2, np.log((length(found[won].offsets(curves)) + 1) / scale)
    gap, extent = _mean(gaps, weights, 1), pieces.lengths[pieces.solid].sum() / scale + 30
    loops = int(pieces.loops[pieces.solid].sum())
    statistics = {
        "broken": _mean(best, tips, 0.5),
        "surely broken": _mean(best > 0.8, tips, 0.3),
        "gap spread": np.sqrt(_mean((gaps - gap) ** 2, weights, 0.3)),
        "tips in all": np.log1p(min(tips.sum(), 100)),
        "tip density": np.log((tips.sum() + 1) / extent),
        "bump density": np.log(((solid * ends.free - tips).sum() + 1) / extent),
        "orphans": np.log(((pieces.solid & ~pieces.leaves).sum() + 0.3) / (tips.sum() + 1)),
        "loop density": np.log((loops + 1) / extent),
        "specks near tips": _mean(np.log1p(specks_around(curves)), tips, 0),
        "tip width": _mean(np.log((ends.widths + 1) / (curves.width + 1)), tips, 0),
        "tip taper": _mean(ends.tapers, tips, 1),
    }
    if structure == "auto":
        structure = _structure(curves, found[won[chances[won] > 0.5]], tips, best, loops)
    return Survey(structure, gap, statistics)


def _mean(values: np.ndarray, weights: np.ndarray, usual: float) -> float:
    """The weighted mean, as if one more sample had the usual value."""
    return float((values @ weights + usual) / (weights.sum() + 1))


def _structure(curves: Curves, sure: Candidates, tips: np.ndarray, best: np.ndarray, open_loops: int) -> str:
    """What the mask would be with its sure bridges. `best` is the chance that each end has a bridge."""
    pieces = curves.pieces
    joins = curves.piece_of[curves.ends.nodes[sure.first]], curves.piece_of[sure.nodes]
    left = connected_components(coo_array((np.ones(len(sure)), joins), (len(pieces),) * 2), directed=False)[0]
    loops = open_loops + len(sure) - (len(pieces) - left)
    if loops and len(curves.bitmap.shape) == 2 and tips @ (1 - best) <= _FREE_ENDS * loops:
        return "regions"
    waiting = tips * best
    waiting[np.r_[sure.first, sure.second[sure.second >= 0]]] = 0
    sides = int(np.count_nonzero((sure.second < 0) | ~curves.ends.free[sure.second]))
    forks, crossings = _junctions(curves)
    if len(sure) >= _ENOUGH and forks + sides + waiting.sum() <= _FEW * tips.sum():
        return "fibres"
    forks += 2 * crossings + sides
    return "tree" if forks >= _ENOUGH and loops <= _FEW / 2 * forks else "network"


def _junctions(curves: Curves) -> tuple[int, int]:
    """The forks of three lines, and the crossings, which thinning leaves as two forks close together."""
    skeleton = pruned(curves.skeleton, shortest=2 * curves.scale)
    indices, starts = skeleton.joined_branches()
    sizes = np.diff(starts, append=len(indices))
    ends = indices[np.stack([starts, starts + sizes - 1])]
    short = (sizes < _CROSSING * curves.scale) & (skeleton.degrees[ends] > 2).all(axis=0)
    forks = skeleton.degrees == 3
    forks[ends[:, short]] = False
    return int(forks.sum()), int((np.maximum(skeleton.degrees - 2, 0).sum() - forks.sum()) // 2)
