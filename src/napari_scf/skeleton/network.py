"""Centre lines as smooth curves between tips and junctions. Lengths are in pixels of the finest axis.

Thinning splits one crossing into two forks, and a soma into many. They are merged, and each smooth branch
runs straight on to the middle.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from ..core.compiled import compiled
from ..core.rows import ranges
from ..core.vectors import dot, length, unit
from .bitmap import STRIDE, Bitmap
from .branches import ARM, Branches
from .graph import MOST_NODES, Skeleton, distance, graph_of, search
from .lines import CentreLines
from .pruning import with_blobs_as_dots
from .thinning import THICKEST

_WIDE = 0.85  # of the radius at a fork; the nodes of the curve that runs through it
_TOUCHING = 2  # px between two forks that are one, wherever their arms point
_LONGEST_OVERLAP = 8  # widths; two curves that cross at 15° share about this length
_SMALLEST_BODY = 3  # px of radius
_BODY_CORE = 1.6  # radii from its centre, within which forks are the body's own, as in an ellipse of 2 to 1
_LONGEST_BODY = 2.5  # radii from its centre, within which every arm has narrowed to half


@dataclass(frozen=True)
class CurveNetwork(Skeleton):
    """A skeleton whose nodes lie about a pixel apart on smooth curves, with none inside a junction.

    A width is the area beside the curve over its length or, in a volume, the diameter of that cross-section.
    """

    bodies: np.ndarray  # marks the centre of each soma, lake or swelling over twice as wide as its arms
    exits: np.ndarray  # marks where a curve leaves the region of interest

    @classmethod
    def of(cls, lines: CentreLines) -> "CurveNetwork":
        """The smooth form of these lines, without their stubs."""
        bitmap, marked = lines.bitmap, lines.skeleton
        skeleton = _with_mouths_squared(with_blobs_as_dots(marked[np.flatnonzero(~marked.stubs)]))
        centres = np.full(len(skeleton), -1)
        if len(wide := np.flatnonzero(skeleton.radii >= _SMALLEST_BODY)):
            widest = wide[np.argsort(-skeleton.radii[wide], kind="stable")]
            _bodies(*skeleton.links[:2], skeleton.points, skeleton.radii, widest, centres)
        branches = Branches.of(skeleton, bitmap, centres)
        places = branches.with_tips(skeleton, bitmap)
        merged, kept = _merged(branches, _spreads(branches, skeleton, centres), places)
        forks = np.flatnonzero((centres >= 0) & (skeleton.degrees > 2))
        places[merged[forks]] = skeleton.points[centres[forks]]

        # The dots and the branches' ends come first, and then the points along each branch.
        nodes = np.flatnonzero(skeleton.degrees == 0)
        nodes, ends = np.unique(np.r_[nodes, merged[branches.ends[kept].ravel()]], return_inverse=True)
        ends = ends[len(ends) - 2 * kept.sum() :].reshape(-1, 2)
        owners, own = ranges(branches.spans[kept, 0], branches.counts[kept])
        outer = len(nodes) + np.searchsorted(own, branches.spans[kept])
        inner = len(nodes) + np.flatnonzero(np.diff(owners) == 0)
        widths = np.r_[skeleton.widths[nodes] * (skeleton.degrees[nodes] == 0), branches.widths[own]]
        np.maximum.at(widths, ends, widths[outer])
        corner = np.subtract(bitmap.shape, 1) * bitmap.aspect
        points = np.r_[places[nodes], branches.points[own]].clip(0, corner)
        radii, bodies = np.r_[skeleton.radii[nodes], branches.radii[own]], np.zeros(len(points), bool)
        if len(peaks := np.unique(centres[centres >= 0])):
            nearest = KDTree(points, balanced_tree=False).query(skeleton.points[peaks])[1]
            bodies[nearest], radii[nearest] = True, skeleton.radii[peaks]
        graph = graph_of(points, np.r_[ends.ravel(), inner], np.r_[outer.ravel(), inner + 1])
        return cls(bitmap.pixels(points), points, radii, widths, graph, bodies, np.zeros(len(points), bool))

    def within(self, region: Bitmap) -> "CurveNetwork":
        """The part on a region. A curve that crosses the region's edge, or stops at it, has an exit."""
        inside, pairs = region.covers(self.points), self.pairs()
        cut = pairs[:, inside[pairs[0]] != inside[pairs[1]]]
        near, far = np.where(inside[cut[0]], cut, cut[::-1])
        starts, offsets = self.points[near], self.points[far] - self.points[near]
        reaches = region.run(starts, unit(offsets), length(offsets), True) + STRIDE / 2
        points = np.r_[self.points, starts + unit(offsets) * np.minimum(reaches, length(offsets))[:, None]]

        tips = np.flatnonzero(self.degrees == 1)
        onwards = unit(self.points[tips] - self.points[self.trails(tips, ARM)[0][:, -1]])
        beyond = self.widths[tips] / 2 + length(onwards * region.aspect) + 1
        exits, places = self.exits.copy(), self.points[tips]
        room = np.minimum(region.room(places, onwards), region.run(places, onwards, beyond, True))
        exits[tips] |= room < beyond

        own, added = np.where(self.degrees[near] > 2, far, near), np.ones(len(near), bool)
        graph = graph_of(points, *np.c_[pairs, [near, len(self) + np.arange(len(near))]])
        radii, widths = (np.r_[column, column[own]] for column in (self.radii, self.widths))
        bodies, exits = np.r_[self.bodies, ~added], np.r_[exits, added]
        whole = CurveNetwork(region.pixels(points), points, radii, widths, graph, bodies, exits)
        return whole[np.flatnonzero(np.r_[inside, added])]

    @cached_property
    def paths(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes along all branches, with those at both ends, and the branch of each of these."""
        nodes, starts = self.joined_branches()
        return nodes, np.repeat(np.arange(len(starts)), np.diff(starts, append=len(nodes)))

    @cached_property
    def ends(self) -> np.ndarray:
        """The first and the last node of each branch, in shape (branches, 2)."""
        nodes, owners = self.paths
        return np.c_[nodes[np.diff(owners, prepend=-1) != 0], nodes[np.diff(owners, append=-1) != 0]]

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of each branch."""
        nodes, owners = self.paths
        return np.bincount(owners[1:], length(np.diff(self.points[nodes], axis=0)) * (np.diff(owners) == 0))

    @cached_property
    def mean_widths(self) -> np.ndarray:
        """Of each branch, outside its junctions."""
        nodes, owners = self.paths
        own = self.degrees[nodes] < 3
        return np.bincount(owners, self.widths[nodes] * own) / np.bincount(owners, own)

    @property
    def tips(self) -> np.ndarray:
        """Whether each node is a free end."""
        return (self.degrees == 1) & ~self.exits


def _with_mouths_squared(skeleton: Skeleton) -> Skeleton:
    """Join each thin branch of a wide curve to the node nearest its mouth. Inside, its line drifts aslant."""
    path, starts = skeleton.joined_branches()
    stops, columns = np.r_[starts, len(path)][1:] - 1, (skeleton.points, skeleton.radii)
    arms = np.r_[np.c_[starts, stops], np.c_[stops, starts]]
    forks = path[arms[:, 0]]
    arms = arms[(skeleton.degrees[forks] > 2) & (skeleton.radii[forks] >= _SMALLEST_BODY)]
    if not len(arms):
        return skeleton
    inner, mouths, feet = _mouths(*skeleton.links, *columns, path, arms)
    graph = graph_of(skeleton.points, *np.c_[skeleton.pairs(), [mouths, feet]].astype(int))
    joined = replace(skeleton, graph=graph)[np.flatnonzero(~inner)]
    # A fork at the very end of a curve may have lost all its branches.
    if not len(bare := np.flatnonzero((joined.degrees == 1) & (skeleton.degrees[~inner] > 2))):
        return joined
    trails = joined.trails(bare, 2 * THICKEST)[0]
    return joined[np.setdiff1d(np.arange(len(joined)), trails[trails != trails[:, -1:]])]


def _spreads(branches: Branches, skeleton: Skeleton, centres: np.ndarray) -> np.ndarray:
    """For each branch within one junction, how far apart that junction's forks may lie. For the others, 0.

    Two forks are one if they lie in one body, or if their other arms point to one place, or nearly so and
    are too close to tell apart.
    """
    nodes, counts = branches.ends.ravel(), branches.counts
    links = np.flatnonzero((skeleton.degrees[branches.ends] > 2).all(axis=1))
    pairs, by_node = branches.ends[links], np.argsort(nodes, kind="stable")
    forks = skeleton.points[pairs]
    apart = np.maximum(length(forks[:, 0] - forks[:, 1]), counts[links] - 2)
    sides, arms = ranges(np.searchsorted(nodes[by_node], pairs.ravel()), skeleton.degrees[pairs.ravel()])
    others = by_node[arms] // 2 != links[sides // 2]
    sides, arms = sides[others], by_node[arms[others]]
    means = np.add.reduceat(branches.widths, branches.spans[:, 0]) / counts
    owners, widths = sides // 2, means[arms // 2]
    thinnest, widest = np.full(pairs.size, np.inf), np.zeros(len(links))
    np.minimum.at(thinnest, sides, widths)
    np.maximum.at(widest, owners, widths)

    offsets = forks.mean(axis=1)[owners] - branches.points[branches.spans.ravel()[arms]]
    headings = branches.headings(arms, ARM + apart[owners].astype(int))
    misses = length(offsets - dot(offsets, headings).clip(0)[:, None] * headings)
    aimed = np.bincount(owners, misses / (0.5 + widths / 5) - 1, len(links)) < 0
    astray = np.bincount(owners, (misses > 1 + widths / 2) & (counts[arms // 2] > ARM / 2), len(links)) > 0
    near = np.minimum(0.6 * thinnest.reshape(-1, 2) + 0.75, skeleton.radii[pairs]).sum(axis=1)
    cases = [
        (centres[pairs[:, 0]] == centres[pairs[:, 1]]) & (centres[pairs[:, 0]] >= 0),
        aimed & (apart < _LONGEST_OVERLAP * widest) & (means[links] > widest / 2),  # It holds both curves.
        (apart < near) & (~astray | (apart < _TOUCHING)),
    ]
    spreads = np.zeros(len(counts))
    spreads[links] = np.select(cases, [np.inf, np.maximum(1.5 * apart, near) + 1, near])
    return spreads


def _merged(branches: Branches, spreads: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The node that stands for each, and which branches are left. It moves in `places` to its forks' middle.

    Forks in a row may each be near the next, so it is their groups' middles that must be close.
    """
    links, kept = np.flatnonzero(spreads), np.ones(len(spreads), bool)
    groups = DisjointSet(np.unique(branches.ends[links]).tolist())
    for link in links[np.argsort(branches.counts[links], kind="stable")]:
        pair = [groups[node] for node in branches.ends[link].tolist()]
        if pair[0] != pair[1] and length(np.subtract(*places[pair])) < spreads[link]:
            middle = np.average(places[pair], 0, list(map(groups.subset_size, pair)))
            groups.merge(*pair)
            places[groups[pair[0]]], kept[link] = middle, False
    merged = np.arange(len(places))
    merged[list(groups)] = [groups[node] for node in groups]
    return merged, kept


@compiled()
def _mouths(
    starts: np.ndarray,
    others: np.ndarray,
    lengths: np.ndarray,
    points: np.ndarray,
    radii: np.ndarray,
    path: np.ndarray,
    arms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which nodes lie between a fork and a mouth, the mouths, and the nearest wide node to each.

    An arm is its first and last index in `path`. Its mouth is where it is thin, and has stopped narrowing.
    """
    inner, mouths, feet = np.zeros(len(radii), np.bool_), [0][:0], [0][:0]
    for first, last in arms:
        fork, way = path[first], 1 if last > first else -1
        for i in range(first + 2 * way, first + way * min(abs(last - first) // 2, int(2 * radii[fork])), way):
            here, ahead = path[i], path[i + 2 * way]
            steady = radii[here] - radii[ahead] < distance(points, here, ahead) / 4
            if steady and radii[here] < radii[fork] / 2:
                for k in range(first + way, i, way):
                    inner[path[k]] = True
                mouths.append(here)
                feet.append(fork)
                break
    found, travelled = np.empty(MOST_NODES, np.int32), np.full(len(radii), np.inf, np.float32)
    for i, mouth in enumerate(mouths):
        fork = feet[i]
        reach = distance(points, fork, mouth) - 0.5  # It must not go out by the mouth.
        for node in found[: search(starts, others, lengths, fork, reach, found, travelled)]:
            travelled[node] = np.inf
            wide = not inner[node] and radii[node] > _WIDE * radii[fork]
            if wide and distance(points, mouth, node) < distance(points, mouth, feet[i]):
                feet[i] = node
    return inner, np.array(mouths), np.array(feet)


@compiled()
def _bodies(
    starts: np.ndarray,
    others: np.ndarray,
    points: np.ndarray,
    radii: np.ndarray,
    widest: np.ndarray,
    centres: np.ndarray,
) -> None:
    """Fill in the centre of the body that each node lies in. The candidates come `widest` first."""
    seen = np.full(len(radii), -1)
    for centre in widest:
        if seen[centre] >= 0:
            continue
        inside, done, narrows, compact = [centre], 0, starts[centre + 1] == starts[centre], True
        seen[centre] = centre
        while done < len(inside):
            node, done = inside[done], done + 1
            for other in others[starts[node] : starts[node + 1]]:
                far = distance(points, centre, other) / radii[centre]
                if seen[other] == centre:
                    continue
                if radii[other] <= radii[centre] / 2 and far >= 1:
                    narrows = True
                elif seen[other] >= 0 or far > _LONGEST_BODY:
                    compact = False
                else:
                    seen[other] = centre
                    inside.append(np.int64(other))
        for node in inside:
            if narrows and compact and distance(points, centre, node) < _BODY_CORE * radii[centre]:
                centres[node] = centre
