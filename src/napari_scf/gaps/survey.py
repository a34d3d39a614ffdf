"""What the mask as a whole says: how broken it is, and what its curves form.

Only solid pieces count, so specks far from every curve change nothing.
"""

import numpy as np

from ..skeleton.graph import parts_of
from .candidates import Candidates
from .cues import Cues
from .curves import Curves

_FEW = 0.1  # A structure's rule is taken up if it forbids no more than this share of what the mask shows.
_ENOUGH = 4  # forks to call a mask a tree, or curves to call it fibres
_ENCLOSING = 0.75  # of the curves' length, at least, lies between regions where the curves are walls
_FREE_ENDS = 0.7  # for each loop. Walls have fewer, and with more the loops may be a tree's crossings.
_CROSSING = 3  # scales; two forks that are closer than this may be one crossing
_FRAGMENT = 0.4  # of the cue for a piece's length; about two scales
_SEVERAL = 10  # tips. Fewer mark a plain drawing, and more only a larger image.
_SHEET = 4  # times the volume of tubes round its centre lines; a mask of flattened tubes has about 2


def has_sheets(curves: Curves, area: int) -> bool:
    """Whether most of a volume's `area` lies far from any centre line."""
    skeleton = curves.skeleton
    if len(curves.bitmap.shape) < 3 or not len(skeleton):
        return False
    # Each node stands for a disc as thick as its steps, and each tip for half a ball.
    thickness = (
        skeleton.graph.sum(axis=1) + np.maximum(2 - skeleton.degrees, 0) * 4 / 3 * skeleton.radii
    ) / 2
    return bool(area * curves.bitmap.aspect.prod() > _SHEET * np.pi * skeleton.radii**2 @ thickness)


def survey(curves: Curves, found: Candidates, cues: Cues) -> Cues:
    """The cues that all candidates share, from the first ones."""
    tips = curves.tips
    weights = curves.pieces.solid[tips.nodes] * np.clip(
        tips.heights / curves.scale, 0, 1
    )  # A bump is hardly a tip.
    best, joining = np.zeros(len(tips) + 1), found.nodes[:, 1] >= 0
    np.maximum.at(best, found.tips[joining], cues["evidence"][joining, None])
    solid = curves.pieces.solid[found.nodes.clip(0)]
    likely = joining & (cues["evidence"] > 0.5) & solid.any(axis=1)
    sure = likely & solid.all(axis=1)
    extent = curves.pieces.solid.sum() / curves.scale + 30
    return {
        "broken": (best[:-1] @ weights + 0.5) / (weights.sum() + 1),
        "surely broken": ((best[:-1] > 0.7) @ weights + 0.3) / (weights.sum() + 1),
        "tips in all": np.log1p(min(weights.sum(), _SEVERAL)) / 3,
        "tip density": np.log((weights.sum() + 1) / extent) / 3,
        "usual gap": (cues["log length"][sure].sum() + 1) / (sure.sum() + 1),
        "fragments": ((cues["smallest piece"][likely] < _FRAGMENT).sum() + 0.2) / (likely.sum() + 1),
        "loop gaps": (cues["same piece"][sure].sum() + 0.5) / (sure.sum() + 2),
    }


def structure_of(mended: Curves) -> tuple[str, bool]:
    """What the curves form once their likely bridges are in, and whether that is clear."""
    skeleton, mask = mended.skeleton[np.flatnonzero(mended.pieces.solid)], mended.bitmap
    indices, starts = skeleton.joined_branches()
    if not len(starts):
        return "network", True
    sizes = np.diff(starts, append=len(indices))
    nodes, ends = np.unique(indices[np.stack([starts, starts + sizes - 1])], return_inverse=True)
    outer = mended.outer[mended.pieces.solid][nodes]

    def degrees_with(branches: np.ndarray) -> np.ndarray:
        return np.bincount(ends[:, branches].ravel(), minlength=len(nodes))

    kept = (sizes > 2 * mended.scale) | (skeleton.degrees[nodes][ends] > 1).all(axis=0)  # without spurs
    degrees, enclosing = degrees_with(kept), kept.copy()
    exits, tips = ((degrees == 1) & outer).sum(), ((degrees == 1) & ~outer).sum()
    loops, forks = (
        len(sizes) - len(nodes) + parts_of(len(nodes), *ends).max() + 1,
        (degrees - 2).clip(0).sum(),
    )
    while (dead := enclosing & ((degrees_with(enclosing) == 1) & ~outer)[ends].any(axis=0)).any():
        enclosing &= ~dead
    walled = sizes[enclosing].sum() >= _ENCLOSING * sizes[kept].sum() and tips <= _FREE_ENDS * (loops + exits)
    if loops and len(mask.shape) == 2 and walled:
        return "regions", True
    degrees[ends[:, (sizes < _CROSSING * mended.scale) & (degrees[ends] > 2).all(axis=0)]] = 4
    if tips + exits >= 2 * _ENOUGH and (degrees == 3).sum() <= _FEW * (tips + exits) / 2:
        return "fibres", True
    # Curves that leave the image may close their loops outside it.
    if forks >= _ENOUGH and loops <= _FEW / 2 * forks and exits <= _FEW * tips + 2:
        return "tree", True
    return "network", bool(forks < _ENOUGH or tips <= _FREE_ENDS * (loops + exits))
