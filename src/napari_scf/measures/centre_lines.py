"""A mask as smooth curves between its tips and junctions. Lengths here are in pixels of the finest axis.

A chain of pixels is up to 8% longer than its line, bends towards every junction, and splits one
crossing into two forks. So each branch is smoothed, runs straight within its junctions, and forks
that make one crossing are merged.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from ..contours.bridge import curve_length
from ..core.vectors import unit
from ..skeleton.graph import Skeleton, graph_of, pruned
from ..skeleton.thinning import pinholes, skeletonize

_PRUNING = 2  # so that a branch must stick out by about the width of the curve that it leaves
_KNOT = 3  # steps. A cycle of branches this short goes round no hole.
_SMOOTHING = 5  # pixels of each axis, on either side of a point
_ARM = 12  # px of a branch that give its heading at a junction
_FLAT = 0.27  # widths that an end bulges beyond its corners. A round one does so by 0.5.
_LONGEST_OVERLAP = 8  # widths; two curves that cross at 15° share about this length


@dataclass(frozen=True)
class Branch:
    """A curve from one node to another, or round a loop and back.

    Attributes
    ----------
    nodes
        The indices of its first and last node.
    points : (n, axes) array
        About a pixel apart. They stop short of a junction, whose centre lies straight on.
    widths : (n,) array
    """

    nodes: tuple[int, int]
    points: np.ndarray
    widths: np.ndarray

    @property
    def width(self) -> float:
        return float(self.widths.mean())

    def towards(self, side: int) -> np.ndarray:
        """The points, in the order that ends at the first (0) or the last (1) node."""
        return self.points if side else self.points[::-1]


@dataclass(frozen=True)
class CentreLines:
    """The branches, and the position, radius and number of branch ends of each node."""

    branches: list[Branch]
    positions: np.ndarray
    radii: np.ndarray
    degrees: np.ndarray

    def curve(self, branch: Branch) -> np.ndarray:
        """All of a branch, from node to node."""
        return np.vstack([self.positions[branch.nodes[0]], branch.points, self.positions[branch.nodes[1]]])


def centre_lines(mask: np.ndarray, aspect: np.ndarray) -> CentreLines:
    """Trace a 2D or 3D bool mask."""
    mask = _without_hollows(mask) if mask.ndim == 3 else mask
    skeleton = pruned(_without_knots(skeletonize(mask, aspect, pruning=0)), 1)
    # Spurs are judged again by their true length, where thinning counts whole pixels.
    skeleton = pruned(replace(skeleton, pixels=skeleton.points.astype(float)), _PRUNING)
    paths = skeleton.branches()
    nodes, ends = np.unique(np.array([path[[0, -1]] for path in paths], int), return_inverse=True)
    branches = [
        _smooth_branch(skeleton, path, (int(first), int(last)), aspect)
        for path, (first, last) in zip(paths, ends.reshape(-1, 2), strict=True)
    ]
    lines = CentreLines(branches, skeleton.points[nodes], skeleton.radii[nodes], skeleton.degrees[nodes])
    return _merge_crossings(_fit_to_outline(lines, np.argwhere(mask) * aspect, aspect)) if paths else lines


def _heading(points: np.ndarray, span: int) -> np.ndarray:
    """The unit vector along the last `span` steps of a curve."""
    return unit(points[-1] - points[max(len(points) - 1 - span, 0)])


def _without_hollows(mask: np.ndarray) -> np.ndarray:
    """A volume with no tiny tunnels, which thin to loops, and no cavities, which thin to shells."""
    padded = np.pad(mask, 1)
    for axis in range(3):
        for plane in np.moveaxis(padded, axis, 0):
            plane[pinholes(plane)[0]] = True
    return ndimage.label(~padded)[0][1:-1, 1:-1, 1:-1] != 1


def _without_knots(skeleton: Skeleton) -> Skeleton:
    """Cut the tiny cycles that touching pixels make at a junction."""
    links = sorted((path for path in skeleton.branches() if len(path) <= _KNOT + 1), key=len)
    joined, graph = (
        DisjointSet(end for path in links for end in path[[0, -1]].tolist()),
        skeleton.graph.tocoo(),
    )
    cuts = [path[:2] for path in links if not joined.merge(*path[[0, -1]].tolist())]
    codes = [min(cut) * len(skeleton) + max(cut) for cut in cuts]
    kept = (graph.row < graph.col) & ~np.isin(graph.row.astype(int) * len(skeleton) + graph.col, codes)
    return replace(skeleton, graph=graph_of(skeleton.points, graph.row[kept], graph.col[kept]))


def _smooth_branch(
    skeleton: Skeleton, path: np.ndarray, nodes: tuple[int, int], aspect: np.ndarray
) -> Branch:
    """A path of pixels, smoothed, and without its ends, which bend to a junction or to a tip's corner."""
    points, ends = skeleton.points[path], path[[0, -1]]
    along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    start, stop = np.minimum(skeleton.radii[ends] * (skeleton.degrees[ends] != 2), along[-1] / 3)
    places = np.linspace(start, along[-1] - stop, int(along[-1] - start - stop) + 2)
    widths = np.interp(places, along, skeleton.widths[path])
    reaches = _SMOOTHING * aspect + widths.mean() / 2
    axes = [
        _smoothed(np.interp(places, along, axis), int(far))
        for axis, far in zip(points.T, reaches, strict=True)
    ]
    return Branch(nodes, np.column_stack(axes), widths)


def _smoothed(values: np.ndarray, reach: int) -> np.ndarray:
    """A Savitzky-Golay filter, which does not shrink a bend. scipy's takes 20 times as long on one branch."""
    if len(values) <= 2 * reach + 1:
        return _parabola_fit(len(values)) @ values
    fit = _parabola_fit(size := 2 * reach + 1)
    middle = np.correlate(values, fit[reach])
    return np.concatenate([fit[:reach] @ values[:size], middle, fit[reach + 1 :] @ values[-size:]])


@cache
def _parabola_fit(count: int) -> np.ndarray:
    powers = np.vander(np.linspace(-1, 1, count), 3)
    return powers @ np.linalg.pinv(powers)


def _fit_to_outline(lines: CentreLines, pixels: np.ndarray, aspect: np.ndarray) -> CentreLines:
    """Take each width from the area beside the branch, and each tip from the pixels beyond it."""
    points = np.concatenate([branch.points for branch in lines.branches])
    widest = max(branch.widths.max() for branch in lines.branches) + aspect.max()
    distances, owners = KDTree(points).query(pixels, distance_upper_bound=2 * widest)
    own = distances < np.concatenate([*(1.5 * b.widths + aspect.max() for b in lines.branches), [0]])[owners]
    pixels = pixels[own][np.argsort(owners[own], kind="stable")]
    firsts = np.r_[0, np.bincount(owners[own], minlength=len(points)).cumsum()]  # of each point's pixels
    positions, branches, start = lines.positions.copy(), [], 0
    for branch in lines.branches:
        stop = start + len(branch.points)
        if (stride := curve_length(branch.points) / (stop - start - 1)) * (
            stop - start - 2
        ) > 2 * aspect.max():
            sections = np.diff(firsts[start + 1 : stop]) * aspect.prod() / stride
            blur = (_SMOOTHING * aspect.max() + branch.width) / 2
            sections = np.pad(ndimage.gaussian_filter1d(sections, blur), 1, "edge")
            branch = replace(branch, widths=sections if len(aspect) == 2 else 2 * np.sqrt(sections / np.pi))
        for side, index in enumerate((start, stop - 1)):
            if lines.degrees[branch.nodes[side]] == 1:
                beyond = pixels[firsts[index] : firsts[index + 1]]
                positions[branch.nodes[side]] = _tip(branch, side, beyond, aspect.max())
        branches.append(branch)
        start = stop
    return replace(lines, branches=branches, positions=positions)


def _tip(branch: Branch, side: int, beyond: np.ndarray, grain: float) -> np.ndarray:
    """As far as a pen of the branch's width must go to cover these pixels: a round or a flat one."""
    points = branch.towards(side)
    onwards, offsets = _heading(points, _ARM), beyond - points[-1]
    ahead = offsets @ onwards
    aside = (offsets**2).sum(axis=1) - ahead**2
    covered = np.sqrt(np.maximum((branch.width / 2) ** 2 - aside, 0))
    flat, rounded = ahead.max(initial=0), (ahead - covered).max(initial=0)
    is_flat = flat - rounded < _FLAT * branch.width or branch.width < 1.25 * grain  # or too thin to be round
    return points[-1] + onwards * (flat if is_flat else rounded)


def _merge_crossings(lines: CentreLines) -> CentreLines:
    """Make one junction of those that overlap, or whose other branches all point to one place."""
    arms: list[list[tuple[Branch, int]]] = [[] for _ in lines.degrees]
    for branch in lines.branches:
        for side, node in enumerate(branch.nodes):
            arms[node].append((branch, side))

    def is_within_crossing(link: Branch) -> bool:
        nodes = list(link.nodes)
        if lines.degrees[nodes].min() < 3:
            return False
        if (length := curve_length(lines.curve(link))) < lines.radii[nodes].sum():
            return True
        others = [(arm, side) for node in nodes for arm, side in arms[node] if arm is not link]
        width = max((arm.width for arm, _ in others), default=0)
        if length > _LONGEST_OVERLAP * width:
            return False
        offsets = lines.positions[nodes].mean(axis=0) - [arm.towards(side)[-1] for arm, side in others]
        headings = np.array([_heading(arm.towards(side), int(_ARM + length)) for arm, side in others])
        ahead = np.maximum((offsets * headings).sum(axis=1, keepdims=True), 0)
        return bool(np.linalg.norm(offsets - ahead * headings, axis=1).mean() < 0.5 + width / 5)

    merged = DisjointSet(range(len(arms)))
    by_length = sorted(lines.branches, key=lambda branch: len(branch.points))
    gone = {id(link) for link in by_length if is_within_crossing(link) and merged.merge(*link.nodes)}
    _, new, sizes = np.unique([merged[node] for node in range(len(arms))], False, True, True)
    branches = [
        replace(one, nodes=tuple(new[[*one.nodes]].tolist())) for one in lines.branches if id(one) not in gone
    ]
    positions = np.column_stack([np.bincount(new, axis) / sizes for axis in lines.positions.T])
    degrees = np.bincount([node for branch in branches for node in branch.nodes])
    return CentreLines(branches, positions, np.bincount(new, lines.radii) / sizes, degrees)
